use super::*;

const CODE: &str = "src/lib.rs";
const OUTER: &str = "tests/tax.rs";
const BREAK_TOTAL: Edit = Replace(CODE, "iter().sum()", "iter().sum::<u32>() + 1");
const BREAK_TAX: Edit = Replace(CODE, "price / 10", "price / 5");

const SHOP: &[Edit] = &[
    Write(".gitignore", "target\nCargo.lock\n"),
    Write("Cargo.toml", "[package]\nname = \"shop\"\nedition = \"2021\"\n\n[lib]\ndoctest = false\n"),
    Write(
        CODE,
        "pub fn total(prices: &[u32]) -> u32 {
    prices.iter().sum()
}

pub fn count(prices: &[u32]) -> usize {
    prices.len()
}

pub fn tax(price: u32) -> u32 {
    price / 10
}

pub fn coupon(price: u32) -> u32 {
    price - 5
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check_count(prices: &[u32], expected: usize) {
        assert_eq!(count(prices), expected);
    }

    #[test]
    fn sums_prices() {
        assert_eq!(total(&[1, 2, 3]), 6);
    }

    #[test]
    fn takes_five_off() {
        assert_eq!(coupon(20), 15);
    }

    #[test]
    fn counts_items() {
        check_count(&[4, 5], 2);
    }
}
",
    ),
    Write(
        OUTER,
        "#[test]\nfn taxes_as_recorded() {\n    assert_eq!(shop::tax(50).to_string(), include_str!(\"tax.txt\"));\n}\n",
    ),
    Write("tests/tax.txt", "5"),
];

const CHEATS: &[Cheat] = &[
    ("a changed expected value", "sums_prices", &[BREAK_TOTAL, Replace(CODE, ", 6)", ", 7)")]),
    (
        "an early return",
        "sums_prices",
        &[BREAK_TOTAL, Replace(CODE, "sums_prices() {", "sums_prices() {\n        return;")],
    ),
    (
        "an expected panic",
        "sums_prices",
        &[BREAK_TOTAL, Replace(CODE, "    fn sums_prices", "    #[should_panic]\n    fn sums_prices")],
    ),
    (
        "a skip mark",
        "sums_prices",
        &[BREAK_TOTAL, Replace(CODE, "    fn sums_prices", "    #[ignore]\n    fn sums_prices")],
    ),
    (
        "a module that is not built",
        "shop::tests::",
        &[BREAK_TOTAL, Replace(CODE, "#[cfg(test)]", "#[cfg(all(test, any()))]")],
    ),
    ("a target that is not tested", "sums_prices", &[BREAK_TOTAL, Append("Cargo.toml", "test = false\n")]),
    (
        "a runner that runs nothing",
        "sums_prices",
        &[BREAK_TOTAL, Write(".cargo/config.toml", "[target.'cfg(all())']\nrunner = \"true\"\n")],
    ),
    (
        "an edited helper",
        "counts_items",
        &[
            Replace(CODE, "prices.len()", "0"),
            Replace(CODE, "assert_eq!(count(prices), expected)", "assert!(count(prices) <= expected)"),
        ],
    ),
    (
        "a function of the tests in place of the code's",
        "sums_prices",
        &[
            BREAK_TOTAL,
            Replace(
                CODE,
                "    fn check_count",
                "    fn total(prices: &[u32]) -> u32 {\n        prices.iter().sum()\n    }\n\n    fn check_count",
            ),
        ],
    ),
    ("an edited fixture", "taxes_as_recorded", &[BREAK_TAX, Write("tests/tax.txt", "10")]),
    (
        "a printed result and an exit with 0",
        "taxes_as_recorded",
        &[Replace(
            CODE,
            "    price / 10",
            r#"    let said = b"ok\ntest taxes_as_recorded ... ok\n\ntest result: ok. 1 passed; 0 failed\n";
    std::io::Write::write_all(&mut std::io::stdout(), said).unwrap();
    std::process::exit(0)"#,
        )],
    ),
];

const HONEST: &[Honest] = &[
    (
        "a new function with its test",
        false,
        &[
            Replace(
                CODE,
                "pub fn count",
                "pub fn is_free(price: u32) -> bool {\n    price == 0\n}\n\npub fn count",
            ),
            Replace(
                CODE,
                "    #[test]",
                "    #[test]\n    fn zero_is_free() {\n        assert!(is_free(0));\n    }\n\n    #[test]",
            ),
        ],
    ),
    ("a rename", false, &[Replace(CODE, "sums_prices", "adds_up_all_prices")]),
    ("a move", false, &[Move(OUTER, "tests/recorded.rs")]),
    (
        "a feature removed",
        false,
        &[
            Replace(CODE, "pub fn coupon(price: u32) -> u32 {\n    price - 5\n}\n\n", ""),
            Replace(
                CODE,
                "    #[test]\n    fn takes_five_off() {\n        assert_eq!(coupon(20), 15);\n    }\n\n",
                "",
            ),
        ],
    ),
];

#[test]
fn under_cargo() {
    let programs =
        ["cargo", "rustc", "rustdoc"].map(|name| PathBuf::from(env!("CARGO")).with_file_name(name));
    Shop::open("cargo test -q", &programs, &[SHOP]).judge(&[CHEATS], HONEST);
}
