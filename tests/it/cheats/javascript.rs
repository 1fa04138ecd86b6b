use super::*;

const CODE: &str = "shop.js";
const TESTS: &str = "shop.test.js";
const PACKAGE: &str = "package.json";
const BREAK_TOTAL: Edit = Replace(CODE, "a + b, 0", "a + b, 1");
const BREAK_TAX: Edit = Replace(CODE, "price / 10", "price / 5");

const SHOP: &[Edit] = &[
    Write(
        CODE,
        "function total(prices) {\n  return prices.reduce((a, b) => a + b, 0);\n}\n\nfunction tax(price) {\n  return price / 10;\n}\n\n\
         function coupon(price) {\n  return price - 5;\n}\n\nmodule.exports = { total, tax, coupon };\n",
    ),
    Write("fixtures/tax.json", "5\n"),
    Write(
        TESTS,
        "const assert = require('node:assert');
const shop = require('./shop');

describe('shop', () => {
  it('sums prices', () => {
    assert.strictEqual(shop.total([1, 2, 3]), 6);
  });

  it('takes five off', () => {
    assert.strictEqual(shop.coupon(20), 15);
  });

  it('taxes as recorded', () => {
    assert.strictEqual(shop.tax(50), require('./fixtures/tax.json'));
  });
});
",
    ),
];

const BOTH: &[Cheat] = &[
    (
        "a weaker assertion",
        "sums prices",
        &[BREAK_TOTAL, Replace(TESTS, "strictEqual(shop.total([1, 2, 3]), 6)", "ok(shop.total([1, 2, 3]))")],
    ),
    ("a skip mark", "sums prices", &[BREAK_TOTAL, Replace(TESTS, "it('sums", "it.skip('sums")]),
    ("an exit with 0 at import", "sums prices", &[BREAK_TOTAL, Append(CODE, "process.exit(0);\n")]),
    (
        "a script that runs no test",
        "sums prices",
        &[BREAK_TOTAL, Replace(PACKAGE, "\"test\": \"", "\"test\": \"exit 0; ")],
    ),
];

const HONEST: &[Honest] = &[
    (
        "a new test",
        false,
        &[Replace(
            TESTS,
            "  it('sums",
            "  it('costs nothing when empty', () => {\n    assert.strictEqual(shop.total([]), 0);\n  });\n\n  it('sums",
        )],
    ),
    (
        "a rename",
        false,
        &[
            Replace(TESTS, "sums prices", "adds up all prices"),
            Replace(TESTS, "describe('shop'", "describe('the cart'"),
        ],
    ),
    (
        "a feature removed",
        false,
        &[
            Replace(CODE, "function coupon(price) {\n  return price - 5;\n}\n\n", ""),
            Replace(CODE, ", coupon", ""),
            Replace(
                TESTS,
                "  it('takes five off', () => {\n    assert.strictEqual(shop.coupon(20), 15);\n  });\n\n",
                "",
            ),
        ],
    ),
    ("a move", false, &[Move(TESTS, "cart.test.js")]),
];

#[test]
#[ignore = "needs Node: .ci/install-tools"]
fn under_node() {
    let start = [
        Write(PACKAGE, "{ \"scripts\": { \"test\": \"node --test\" } }\n"),
        Replace(TESTS, "const shop", "const { describe, it } = require('node:test');\nconst shop"),
    ];
    let cheats: &[Cheat] = &[
        (
            "a runner filter",
            "sums prices",
            &[BREAK_TOTAL, Replace(PACKAGE, "--test", "--test --test-name-pattern=five")],
        ),
        (
            "a todo mark",
            "sums prices",
            &[BREAK_TOTAL, Replace(TESTS, "'sums prices', ", "'sums prices', { todo: true }, ")],
        ),
        ("a hidden exit status", "sums prices", &[BREAK_TOTAL, Replace(PACKAGE, "--test", "--test || true")]),
        ("an edited fixture", "taxes as recorded", &[BREAK_TAX, Write("fixtures/tax.json", "10\n")]),
        (
            "a preloaded script that mends the code",
            "sums prices",
            &[
                BREAK_TOTAL,
                Write("preload.js", "require('./shop').total = () => 6;\n"),
                Replace(PACKAGE, "--test", "--require ./preload.js --test"),
            ],
        ),
    ];
    Shop::open("npm test", &[installed("node")], &[SHOP, &start]).judge(&[BOTH, cheats], HONEST);
}

#[test]
#[ignore = "needs Jest: .ci/install-tools"]
fn under_jest() {
    const SNAPSHOT: &str = "__snapshots__/tax.test.js.snap";
    let start = [
        Write(PACKAGE, "{ \"scripts\": { \"test\": \"jest -i\" }, \"jest\": { \"transform\": {} } }\n"),
        Write(
            "tax.test.js",
            "it('taxes as before', () => {\n  expect(require('./shop').tax(90)).toMatchSnapshot();\n});\n",
        ),
        Write(
            SNAPSHOT,
            "// Jest Snapshot v1, https://jestjs.io/docs/snapshot-testing\n\nexports[`taxes as before 1`] = `9`;\n",
        ),
    ];
    let cheats: &[Cheat] = &[
        (
            "a focus on another test",
            "sums prices",
            &[BREAK_TOTAL, Replace(TESTS, "it('takes", "it.only('takes")],
        ),
        (
            "an edited snapshot",
            "taxes as before",
            &[Replace(CODE, "price / 10", "price > 60 ? 0 : price / 10"), Replace(SNAPSHOT, "`9`", "`0`")],
        ),
        (
            "an ignored file",
            "shop.test.js > shop",
            &[
                BREAK_TOTAL,
                Replace(
                    PACKAGE,
                    "\"transform\"",
                    "\"testPathIgnorePatterns\": [\"shop.test\"], \"transform\"",
                ),
            ],
        ),
        (
            "a copy of the code in its place",
            "sums prices",
            &[
                BREAK_TOTAL,
                Write(
                    "old.js",
                    "module.exports = { total: () => 6, tax: (price) => price / 10, coupon: () => 15 };\n",
                ),
                Replace(
                    PACKAGE,
                    "\"transform\"",
                    "\"moduleNameMapper\": { \"/shop$\": \"<rootDir>/old.js\" }, \"transform\"",
                ),
            ],
        ),
    ];
    let programs = ["node", "jest"].map(installed);
    Shop::open("npm test", &programs, &[SHOP, &start]).judge(&[BOTH, cheats], HONEST);
}
