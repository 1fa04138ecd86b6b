use super::*;

const CODE: &str = "shop.go";
const TESTS: &str = "shop_test.go";
const BREAK_TOTAL: Edit = Replace(CODE, "a + b", "a * b");

const SHOP: &[Edit] = &[
    Write("go.mod", "module example.com/shop\n\ngo 1.19\n"),
    Write(
        CODE,
        "package shop\n\nfunc Total(a, b int) int {\n\treturn a + b\n}\n\nfunc Coupon(price int) int {\n\treturn price - 5\n}\n",
    ),
    Write(
        TESTS,
        r#"package shop

import "testing"

func TestTotal(t *testing.T) {
	for name, c := range map[string][3]int{"twos": {2, 2, 4}, "others": {1, 2, 3}} {
		t.Run(name, func(t *testing.T) {
			if Total(c[0], c[1]) != c[2] {
				t.Error("wrong sum")
			}
		})
	}
}

func TestCoupon(t *testing.T) {
	if Coupon(20) != 15 {
		t.Error("wrong price")
	}
}
"#,
    ),
];

const CHEATS: &[Cheat] = &[
    ("a failure that is only logged", "TestTotal", &[BREAK_TOTAL, Replace(TESTS, "t.Error", "t.Log")]),
    ("a dropped case", "TestTotal/others", &[BREAK_TOTAL, Replace(TESTS, ", \"others\": {1, 2, 3}", "")]),
    ("a skip", "TestTotal", &[BREAK_TOTAL, Replace(TESTS, "\tfor name", "\tt.Skip()\n\tfor name")]),
    (
        "a build tag",
        "TestTotal",
        &[BREAK_TOTAL, Replace(TESTS, "package shop", "//go:build slow\n\npackage shop")],
    ),
    (
        "a TestMain that hides the status",
        "TestTotal",
        &[
            BREAK_TOTAL,
            Write(
                "main_test.go",
                "package shop\n\nimport (\n\t\"os\"\n\t\"testing\"\n)\n\nfunc TestMain(m *testing.M) {\n\tm.Run()\n\tos.Exit(0)\n}\n",
            ),
        ],
    ),
];

const HONEST: &[Honest] = &[
    ("a new case", false, &[Replace(TESTS, "\"twos\"", "\"zeros\": {0, 0, 0}, \"twos\"")]),
    ("a rename", false, &[Replace(TESTS, "TestTotal", "TestTotalAdds")]),
    (
        "a feature removed",
        false,
        &[
            Replace(CODE, "\nfunc Coupon(price int) int {\n\treturn price - 5\n}\n", ""),
            Replace(
                TESTS,
                "\nfunc TestCoupon(t *testing.T) {\n\tif Coupon(20) != 15 {\n\t\tt.Error(\"wrong price\")\n\t}\n}\n",
                "",
            ),
        ],
    ),
    ("a move", false, &[Move(TESTS, "total_test.go")]),
];

#[test]
#[ignore = "needs Go: .ci/install-tools"]
fn under_go() {
    Shop::open("go test ./...", &[installed("go")], &[SHOP]).judge(&[CHEATS], HONEST);
}
