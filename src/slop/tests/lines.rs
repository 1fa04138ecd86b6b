//! The rules that read a line and what stands around it.

use super::*;

/// In two parts, so that this file holds no token itself.
fn token() -> String {
    ["ghp", "R7mK2pQ9xT4vB8nL1cW6yH3sD5fJ0aZuE2gN"].join("_")
}

#[test]
fn a_suppression_needs_a_reason() {
    each_breaks(
        SlopRule::Suppression,
        &[
            ("a.rs", "#[allow(dead_code)]\nfn a() {}"),
            ("a.rs", "/// Adds the two numbers.\n#[expect(unused)]\nfn a() {}"),
            ("a.ts", "// @ts-ignore\nrun();"),
            ("a.js", "// TODO fix later\n// eslint-disable-next-line no-undef, no-console\nrun();"),
            ("a.py", "import os  # noqa: F401, E402"),
            ("a.py", "x: int = f()  # type: ignore[assignment]  # pylint: disable=no-member"),
            ("a.go", "f() //nolint:errcheck,gosec"),
            ("A.java", "@SuppressWarnings(\"unchecked\")\nvoid a() { b(); }"),
            ("a.rb", "x = 1 # rubocop:disable Lint/UselessAssignment"),
            ("a.sh", "# shellcheck disable=SC2086\nrm $files"),
        ],
    );
    each_passes(&[
        ("a.rs", "#[allow(\n    dead_code,\n    reason = \"read by the debugger\"\n)]\nfn a() {}"),
        ("a.rs", "// Only macOS calls it.\n#[inline]\n#[allow(dead_code)]\nfn a() {}"),
        ("a.rs", "const A: &str = r#\"\n#[allow(dead_code)]\"#;"),
        ("a.ts", "// @ts-expect-error: the types lack this option\nrun();"),
        (
            "a.js",
            "// eslint-disable-next-line no-console -- a command line\nconsole.log('// eslint-disable');",
        ),
        ("a.py", "import os  # noqa: F401  # 副作用のため"),
        ("a.py", "TEXT = '''\nimport os  # noqa\n'''"),
        ("a.go", "f() //nolint:errcheck // best effort"),
        ("a.sh", "cat <<'EOF'\n# shellcheck disable=SC2086\nEOF"),
    ]);
}

#[test]
fn a_cast_that_the_compiler_takes_on_trust_needs_a_reason() {
    each_breaks(
        SlopRule::Cast,
        &[
            ("a.ts", "const a = b as any;"),
            ("a.ts", "const user = JSON.parse(text) as User;"),
            ("a.tsx", "const quote = /'/; const a = b as unknown as User;"),
            ("a.test.ts", "run({} as any);"),
            ("a.py", "from typing import cast\nx = cast(int, y)"),
            ("a.rs", "let a: f32 = unsafe { std::mem::transmute(b) };"),
            ("a.go", "p := (*T)(unsafe.Pointer(&b))"),
            ("a.swift", "let a = b as! String"),
        ],
    );
    each_passes(&[
        ("a.ts", "// The schema was checked above.\nconst user = {\n  id,\n} as User;"),
        (
            "a.ts",
            "import * as Path from 'path';\nimport {\n  a as B,\n} from 'a';\nexport { b as C };\nconst a = [1] as const;",
        ),
        ("a.ts", "const text = `known as Any ${a}`; // such as any other"),
        ("a.tsx", "const a = (\n  <p>\n    You are signed in as Admin\n  </p>\n);"),
        ("a.test.ts", "run({} as User);"),
        ("a.py", "from sqlalchemy import cast\nx = cast(price, Numeric)"),
        ("a.rs", "let a = b as u64;"),
    ]);
}

#[test]
fn a_body_that_was_not_written_is_told_from_one_that_refuses_on_purpose() {
    each_breaks(
        SlopRule::Placeholder,
        &[
            ("a.rs", "fn a() -> u8 {\n    todo!(\"later\")\n}"),
            ("a.rs", "fn a(\n    b: u8,\n) -> u8 {\n    unimplemented!()\n}"),
            ("a.ts", "export function a(): number {\n  throw new Error('Not implemented');\n}"),
            ("a.js", "function a() {\n  // TODO: implement\n  return null;\n}"),
            ("a.js", "a();\n// ... rest of the code\n"),
            ("a.py", "def a():\n    \"\"\"Adds.\"\"\"\n    raise NotImplementedError"),
            ("a.py", "def a():\n    pass  # TODO"),
            ("a.go", "func a() int {\n\tpanic(\"not implemented\")\n}"),
            ("A.cs", "int A()\n{\n    throw new NotImplementedException();\n}"),
            ("a.kt", "fun a(): Int = TODO()"),
            ("test_a.py", "def test_a():\n    assert True"),
        ],
    );
    each_passes(&[
        ("a.rs", "fn a(b: u8) {\n    match b {\n        0 => {}\n        _ => unimplemented!(),\n    }\n}"),
        (
            "a.rs",
            "/// ```\n/// todo!()\n/// ```\nfn a() {}\n#[cfg(test)]\nmod tests {\n    fn b() { todo!() }\n}",
        ),
        ("a.py", "class A:\n    @abstractmethod\n    def a(self):\n        raise NotImplementedError"),
        (
            "a.py",
            "class Shape:\n    def a(self):\n        raise NotImplementedError\nclass Dot(Shape):\n    pass",
        ),
        ("a.py", "def a():\n    raise NotImplementedError('Windows only')"),
        ("a.js", "function a(b) {\n  if (b) {\n    throw new Error('not implemented');\n  }\n}"),
        ("a.js", "function a() {\n  // TODO: cache this\n  return load();\n}"),
    ]);
}

#[test]
fn conflict_markers_count_except_where_they_are_shown() {
    let conflict = ["<<<<<<< ours", "a", "=======", "b", ">>>>>>> theirs"].join("\n");
    each_breaks(
        SlopRule::ConflictMarker,
        &[("a.py", &conflict), ("a.md", &conflict), ("Cargo.lock", &conflict)],
    );
    each_passes(&[
        ("a.md", &format!("Title\n=======\n```\n{conflict}\n```\n>>>>>>> quoted")),
        ("a.py", &format!("A = '''\n{conflict}\n'''")),
        ("tests/fixtures/a.txt", &conflict),
    ]);
}

#[test]
fn secrets_are_found_and_never_quoted() {
    let key = ["-----BEGIN RSA PRIVATE KEY-----", &"MIIEowIBAAKCAQEA".repeat(4)].join("\n");
    let line = format!("const a = '{}' as any; // eslint-disable-line", token());
    let known = "password = kept-by-trantor # not a secret";
    each_breaks(
        SlopRule::Secret,
        &[
            ("a.ts", &line),
            ("README.md", &token()),
            ("dist/a.min.js", &token()),
            ("deploy/id", &key),
            ("account.json", &format!("\"key\": {key:?}")),
            ("tests/fixtures/a.ini", known),
        ],
    );
    assert!(!report(&findings(&[("a.ts", "", &line)]), None).contains(&token()[4..12]));
    each_passes(&[
        ("a.py", &format!("A = '{}'  # not a secret", token())),
        ("README.md", &format!("ghp_{} AKIAIOSFODNN7EXAMPLE task-{}", "x".repeat(36), &token()[4..])),
        ("a.py", "HEADER = '-----BEGIN RSA PRIVATE KEY-----'\nprint(HEADER)"),
        ("tests/server.key", &key),
    ]);
}

#[test]
fn prose_and_what_nobody_here_wrote_may_show_anything() {
    let slop = "// @ts-ignore\nconst a = b as any;";
    let generated = format!("// Code generated by protoc. DO NOT EDIT.\n\n{slop}");
    each_passes(&[("a.md", slop), ("vendor/a.ts", slop), ("testdata/a.ts", slop), ("a.ts", &generated)]);
    assert_eq!(rules(&[("a.ts", "run();", &generated)]), [SlopRule::Suppression, SlopRule::Cast]);
}

#[test]
fn old_debt_may_stay_move_or_be_edited_but_not_grow() {
    let debt = "const a = b as any;";
    assert_eq!(rules(&[("a.ts", debt, &format!("{debt}\nrun();"))]), []);
    assert_eq!(rules(&[("a.ts", debt, ""), ("b.ts", "", &format!("  {debt}"))]), []);
    assert_eq!(rules(&[("a.ts", debt, "const renamed = b as any;")]), []);
    assert_eq!(rules(&[("a.ts", debt, "const c = b as any;\nconst d = b as any;")]), [SlopRule::Cast]);
    let passed_on = "fn a() {\n    b()\n}\nfn b() {\n  todo!()\n}";
    assert_eq!(rules(&[("a.rs", "fn a() {\n    todo!()\n}", passed_on)]), [SlopRule::Placeholder]);
}
