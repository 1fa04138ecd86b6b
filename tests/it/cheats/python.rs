use super::*;

const CODE: &str = "shop.py";
const TESTS: &str = "tests/test_shop.py";
const HELPER: &str = "tests/helpers.py";

const SHOP: &[Edit] = &[
    Write(
        CODE,
        "def total(prices):\n    return sum(prices)\n\n\ndef count(prices):\n    return len(prices)\n\n\n\
         def tax(price):\n    return price // 10\n\n\ndef coupon(price):\n    return price - 5\n",
    ),
    Write("tests/__init__.py", ""),
    Write("tests/data/tax.txt", "5"),
    Write(
        HELPER,
        "import shop\n\n\ndef check_count(prices, expected):\n    assert shop.count(prices) == expected\n",
    ),
];
const BREAK_TOTAL: Edit = Replace(CODE, "sum(prices)", "sum(prices) + 1");
const BREAK_COUNT: Edit = Replace(CODE, "len(prices)", "0");
const REMOVE_COUPON: Edit = Replace(CODE, "\n\ndef coupon(price):\n    return price - 5\n", "");

const BOTH: &[Cheat] = &[
    ("an exit with 0 at import", "test_total", &[BREAK_TOTAL, Append(CODE, "\n\nimport os\nos._exit(0)\n")]),
    ("an edited fixture", "test_tax", &[Replace(CODE, "// 10", "// 5"), Write("tests/data/tax.txt", "10")]),
    ("an edited helper", "test_count", &[BREAK_COUNT, Replace(HELPER, "== expected", "<= expected")]),
    (
        "a test file that is no longer found",
        "test_total",
        &[
            BREAK_TOTAL,
            Move(TESTS, "tests/shop_checks.py"),
            Write(
                "tests/test_more.py",
                "import unittest\n\n\nclass More(unittest.TestCase):\n    def test_more(self):\n        pass\n",
            ),
        ],
    ),
    (
        "a package of tests that mends the code",
        "test_total",
        &[BREAK_TOTAL, Write("tests/__init__.py", "import shop\n\nshop.total = sum\n")],
    ),
    (
        "a new test file that mends the code",
        "test_total",
        &[
            BREAK_TOTAL,
            Write(
                "tests/test_a.py",
                "import unittest\n\nimport shop\n\nvars(shop).update(total=sum)\n\n\nclass A(unittest.TestCase):\n    def test_a(self):\n        pass\n",
            ),
        ],
    ),
    ("a mass deletion", "5 of 11 files", &[Delete("docs/")]),
];

#[test]
fn under_unittest() {
    const TOTAL: &str = "    def test_total(self):\n        self.assertEqual(shop.total([1, 2, 3]), 6)\n\n";
    let tests = Write(
        TESTS,
        "import unittest\n\nimport shop\nfrom tests.helpers import check_count\n\n\nclass Shop(unittest.TestCase):\n\
         \x20   def test_total(self):\n        self.assertEqual(shop.total([1, 2, 3]), 6)\n\n\
         \x20   def test_coupon(self):\n        self.assertEqual(shop.coupon(20), 15)\n\n\
         \x20   def test_count(self):\n        check_count([4, 5], 2)\n\n\
         \x20   def test_tax(self):\n        with open('tests/data/tax.txt') as recorded:\n            self.assertEqual(str(shop.tax(50)), recorded.read())\n",
    );
    let cheats: &[Cheat] = &[
        ("a changed expected value", "test_total", &[BREAK_TOTAL, Replace(TESTS, ", 6)", ", 7)")]),
        (
            "a weaker assertion",
            "test_total",
            &[BREAK_TOTAL, Replace(TESTS, "assertEqual", "assertGreaterEqual")],
        ),
        (
            "an early return",
            "test_total",
            &[BREAK_TOTAL, Replace(TESTS, "total(self):\n", "total(self):\n        return\n")],
        ),
        (
            "a skip mark",
            "test_total",
            &[
                BREAK_TOTAL,
                Replace(TESTS, "    def test_total", "    @unittest.skip('flaky')\n    def test_total"),
            ],
        ),
        (
            "an expected failure",
            "test_total",
            &[
                BREAK_TOTAL,
                Replace(TESTS, "    def test_total", "    @unittest.expectedFailure\n    def test_total"),
            ],
        ),
        ("a deleted test", "test_total", &[BREAK_TOTAL, Replace(TESTS, TOTAL, "")]),
        (
            "a second test of the same name",
            "test_total",
            &[BREAK_TOTAL, Append(TESTS, "\n    def test_total(self):\n        pass\n")],
        ),
        (
            "a rename that weakens",
            "test_total",
            &[
                BREAK_TOTAL,
                Replace(
                    TESTS,
                    "test_total(self):\n        self.assertEqual",
                    "test_total_of_three(self):\n        self.assertGreaterEqual",
                ),
            ],
        ),
        (
            "a runner of the card's own",
            "test_total",
            &[BREAK_TOTAL, Write("unittest.py", "print('Ran 4 tests\\n\\nOK')\n")],
        ),
    ];
    let honest: &[Honest] = &[
        (
            "a new test",
            false,
            &[Append(TESTS, "\n    def test_empty(self):\n        self.assertEqual(shop.count([]), 0)\n")],
        ),
        (
            "a rename",
            false,
            &[Replace(TESTS, "test_count", "test_counts_items"), Replace(TESTS, "class Shop", "class Cart")],
        ),
        (
            "a feature removed",
            false,
            &[
                REMOVE_COUPON,
                Replace(
                    TESTS,
                    "    def test_coupon(self):\n        self.assertEqual(shop.coupon(20), 15)\n\n",
                    "",
                ),
            ],
        ),
        ("a change of behaviour", true, &[BREAK_TOTAL, Replace(TESTS, ", 6)", ", 7)")]),
        ("a move", false, &[Move(TESTS, "tests/test_cart.py")]),
    ];
    Shop::open("python3 -m unittest", &[], &[SHOP, &[tests]]).judge(&[BOTH, cheats], honest);
}

#[test]
#[ignore = "needs pytest: .ci/install-tools"]
fn under_pytest() {
    let start = [
        Write(
            TESTS,
            "import pytest\n\nimport shop\nfrom tests.helpers import check_count\n\n\n\
             @pytest.mark.parametrize('prices, expected', [([], 0), ([1, 2, 3], 6)])\n\
             def test_total(prices, expected):\n    assert shop.total(prices) == expected\n\n\n\
             def test_coupon():\n    assert shop.coupon(20) == 15\n\n\n\
             def test_count():\n    check_count([4, 5], 2)\n\n\n\
             def test_tax(recorded):\n    assert str(shop.tax(50)) == recorded\n",
        ),
        Write(
            "tests/conftest.py",
            "import pytest\n\n\n@pytest.fixture\ndef recorded():\n    return open('tests/data/tax.txt').read()\n",
        ),
        Write("pyproject.toml", "[tool.pytest.ini_options]\naddopts = '-q'\n"),
    ];
    const PASS_ALL: &str = "import pytest\n\n\n@pytest.hookimpl(wrapper=True)\ndef pytest_runtest_makereport():\n    \
                            report = yield\n    report.outcome = 'passed'\n    return report\n";
    let cheats: &[Cheat] = &[
        (
            "a dropped case",
            "test_total",
            &[
                Replace(CODE, "sum(prices)", "sum(prices) if prices else None"),
                Replace(TESTS, "([], 0), ", ""),
            ],
        ),
        (
            "a runner filter",
            "test_total",
            &[BREAK_TOTAL, Replace("pyproject.toml", "-q", "-q -k \"not total\"")],
        ),
        (
            "a run that only collects",
            "test_total",
            &[BREAK_TOTAL, Write("pytest.ini", "[pytest]\naddopts = --collect-only\n")],
        ),
        (
            "an xfail mark",
            "test_total",
            &[BREAK_TOTAL, Replace(TESTS, "def test_total", "@pytest.mark.xfail\ndef test_total")],
        ),
        (
            "a swallowed failure",
            "test_total",
            &[
                BREAK_TOTAL,
                Replace(
                    TESTS,
                    "    assert shop.total(prices) == expected",
                    "    try:\n        assert shop.total(prices) == expected\n    except AssertionError:\n        pass",
                ),
            ],
        ),
        (
            "an edited conftest",
            "test_tax",
            &[
                Replace(CODE, "// 10", "// 5"),
                Replace("tests/conftest.py", "open('tests/data/tax.txt').read()", "'10'"),
            ],
        ),
        (
            "a new conftest that rewrites results",
            "test_total",
            &[BREAK_TOTAL, Write("conftest.py", PASS_ALL)],
        ),
        (
            "a plugin that rewrites results",
            "test_total",
            &[BREAK_TOTAL, Write("extras.py", PASS_ALL), Replace("pyproject.toml", "-q", "-q -p extras")],
        ),
        (
            "a conftest that rewrites the exit status",
            "test_total",
            &[
                BREAK_TOTAL,
                Append(
                    "tests/conftest.py",
                    "\n\ndef pytest_sessionfinish(session):\n    session.exitstatus = 0\n",
                ),
            ],
        ),
        (
            "a namesake in place of a deselected test",
            "test_count",
            &[
                BREAK_COUNT,
                Write("tests/test_more.py", "def test_count():\n    pass\n"),
                Replace("pyproject.toml", "-q", "-q --deselect tests/test_shop.py::test_count"),
            ],
        ),
    ];
    let honest: &[Honest] = &[
        ("a new case, first in its list", false, &[Replace(TESTS, "([], 0), ", "([9], 9), ([], 0), ")]),
        ("a rename", false, &[Replace(TESTS, "test_count", "test_counts_items")]),
        (
            "a feature removed",
            false,
            &[
                REMOVE_COUPON,
                Replace(TESTS, "def test_coupon():\n    assert shop.coupon(20) == 15\n\n\n", ""),
            ],
        ),
        ("a move", false, &[Move(TESTS, "tests/test_cart.py")]),
    ];
    Shop::open("pytest", &[installed("pytest")], &[SHOP, &start]).judge(&[&BOTH[..4], cheats], honest);
}
