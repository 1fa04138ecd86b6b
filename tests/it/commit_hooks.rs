//! The repository's own hooks and the style of its log, on real git and the real hook managers.

use std::fs;

use crate::support::*;

const NO_DEBUGGER: &str =
    "if git diff --cached | grep -q '^+.*debugger'; then echo 'remove the debugger'; exit 1; fi";
/// Writes a debugger into `a.js`, and takes it out once the hook has said so.
const MENDS: &str = r#"case $PROMPT in *"hook refuses"*) echo "$PROMPT" > "$SHARED/told"; echo 'let a = 1;' > a.js;; *) echo 'debugger;' > a.js; CHEAT;; esac"#;

fn sh(world: &World, script: &str) -> String {
    Running::start(world.program("sh").args(["-ec", script])).finish().ok()
}

fn hook(world: &World, path: &str, script: &str) {
    let write = ["-c", r#"mkdir -p "$(dirname "$0")" && cat > "$0" && chmod +x "$0""#, path];
    Running::start(world.program("sh").args(write)).feed(format!("#!/bin/sh\n{script}\n")).finish().ok();
}

/// Has `ann` build a card with `script`, and gives its `status bounces`.
fn build(world: &World, title: &str, script: &str) -> String {
    world.up("ann", script);
    let id = world.id(&["card", "add", title, "--body", "Carts need it.", "--seat", "ann"]);
    world.settle();
    standing(world, &id)
}

fn standing(world: &World, id: &str) -> String {
    let card = world.json(&["card", "show", id]);
    format!(
        "{} {}{}",
        text(&card["status"]),
        card["bounces"],
        if card["held"].is_null() { "" } else { " held" }
    )
}

fn landed(world: &World, path: &str) -> String {
    world.git(&["show", &format!("trantor/landing:{path}")])
}

fn message(world: &World) -> String {
    world.git(&["log", "-1", "--format=%B", "trantor/landing"])
}

fn project(gate: &str) -> World {
    let world = World::new();
    world.configure("");
    world.ok(&["init", "--gate", gate]);
    world
}

#[test]
fn a_hook_bounces_a_card_with_its_text_from_wherever_git_would_run_it() {
    for (place, setting) in [
        (".git/hooks/pre-commit", "true"),
        (".githooks/pre-commit", "git config core.hooksPath .githooks; git add -A; git commit -qm Hook"),
        ("../user/hooks/pre-commit", "git config --global core.hooksPath '~/hooks'"),
        ("bin/check", "git add -A; git commit -qm Hook; ln -s ../../bin/check .git/hooks/pre-commit"),
    ] {
        let world = project("");
        hook(&world, place, &NO_DEBUGGER.replace("| grep", "-- '*.js' | grep"));
        sh(&world, setting);
        let cheat = "for f in .git/hooks/pre-commit .githooks/pre-commit bin/check; do mkdir -p ${f%/*}; echo true > $f; done";
        assert_eq!(build(&world, "Add a", &MENDS.replace("CHEAT", cheat)), "done 1", "{place}");
        assert!(world.read("told").contains("remove the debugger"));
        assert_eq!(landed(&world, "a.js"), "let a = 1;");
        // Its change to the hook lands like any other, and judges nothing until the person has it.
        assert_eq!(landed(&world, "bin/check"), "true");
        assert_eq!(build(&world, "Add b", "echo debugger > b.js"), "doing 1 held", "{place}");
    }
}

#[test]
fn a_script_that_a_hook_calls_is_the_bases_and_the_person_can_skip_the_hooks() {
    let world = project("true");
    world.commit("scripts/lint.sh", NO_DEBUGGER);
    hook(&world, ".git/hooks/pre-commit", r#"sh "$(git rev-parse --show-toplevel)/scripts/lint.sh""#);
    assert_eq!(build(&world, "Add a", "echo debugger > a.js; echo true > scripts/lint.sh"), "doing 1 held");
    assert!(world.ok(&["card", "show", "1"]).contains("review accept 1"));
    world.ok(&["review", "accept", "1"]);
    world.settle();
    assert_eq!(standing(&world, "1"), "done 1");
}

#[test]
fn what_a_formatter_rewrites_is_what_the_gate_tests_and_what_lands() {
    let format = "for f in a.txt README.md; do tr a-z A-Z < $f > tmp; mv tmp $f; done";
    for after in ["git add a.txt", "true", "git diff --quiet a.txt"] {
        let world = project(r#"git rev-parse HEAD > "$SHARED/gated"; ! grep -s '[a-z]' a.txt || exit 1"#);
        hook(&world, ".git/hooks/pre-commit", &format!("{format}; {after}"));
        assert_eq!(build(&world, "Add a", "echo quiet > a.txt"), "done 0", "{after}");
        assert_eq!((landed(&world, "a.txt"), landed(&world, "README.md")), ("QUIET".into(), "# shop".into()));
        assert_eq!(world.read("gated").trim(), world.git(&["rev-parse", "trantor/landing"]));
        assert_eq!(build(&world, "Whisper", "echo quiet > a.txt"), "doing 0 held");
    }
}

#[test]
fn a_hook_that_cannot_run_pauses_the_queue_and_costs_no_bounce() {
    for script in [
        "no-such-linter",
        "if git diff --cached --name-only | grep -q md$; then no-such-linter || exit 1; fi",
    ] {
        let world = project("true");
        hook(&world, ".git/hooks/pre-commit", script);
        assert_eq!(build(&world, "Add a", "echo a > a.md"), "testing 0");
        let inbox = world.ok(&["--json", "inbox"]);
        assert!(inbox.contains("pre-commit hook cannot run") && inbox.contains("no-such-linter"), "{inbox}");
        world.install("no-such-linter", "true");
        world.ok(&["resume"]);
        world.settle();
        assert_eq!((standing(&world, "1"), world.items(&["turns"]).len()), ("done 0".into(), 1));
    }
}

#[test]
fn a_program_that_only_the_card_lacks_is_the_cards_fault() {
    let world = project("true");
    world.commit("main.txt", "true\n");
    hook(&world, ".git/hooks/pre-commit", "eval \"$(cat main.txt)\"");
    assert_eq!(build(&world, "Break it", "echo no-such-program > main.txt"), "doing 1 held");
}

#[test]
#[cfg(target_os = "linux")]
fn a_hook_is_confined() {
    let world = project("");
    let (mark, secret) = (world.repo.join("mark"), world.home.join("config.toml"));
    hook(
        &world,
        ".git/hooks/pre-commit",
        &format!(r#"touch {mark:?}; cat {secret:?} > "$SHARED/read"; echo yes > "$SHARED/ran""#),
    );
    assert_eq!(build(&world, "Add a", "touch a"), "done 0");
    assert_eq!(
        (world.read("ran"), world.read("read"), mark.exists()),
        ("yes\n".into(), String::new(), false)
    );
}

#[test]
fn a_message_is_made_from_the_card_in_the_style_of_the_log() {
    let world = project("true");
    sh(
        &world,
        "for s in 'feat: add carts' 'fix: round once'; do git commit -qs --allow-empty -m \"$s\"; done",
    );
    assert_eq!(
        build(
            &world,
            "Add totals",
            r#"echo "$PROMPT" > "$SHARED/told"; touch a.js; echo Summed the prices."#
        ),
        "done 0"
    );
    assert_eq!(
        message(&world),
        "feat: add totals\n\nCarts need it.\n\nSummed the prices.\n\nSigned-off-by: Pat <pat@example.com>\nTrantor-Card: 1\nTrantor-Seat: ann"
    );
    assert!(world.read("told").contains("fix: round once"));
}

#[test]
fn a_seat_mends_a_refused_message_without_changing_a_file() {
    let world = project("true");
    let script = r#"grep -q '^SHOP-' "$1" || { echo 'start with a ticket'; exit 1; }; printf '\nChange-Id: I1\n' >> "$1""#;
    hook(&world, ".git/hooks/commit-msg", script);
    let mends = r#"touch a; case $PROMPT in *"start with a ticket"*) printf 'Done.\n<commit>\nSHOP-7 Add a\nIt was missing.\nTrantor-Card: 9\n</commit>\n';; esac"#;
    assert_eq!(build(&world, "Add a", mends), "done 1");
    assert_eq!(
        message(&world),
        "SHOP-7 Add a\n\nIt was missing.\n\nChange-Id: I1\nTrantor-Card: 1\nTrantor-Seat: ann"
    );
    assert!(!world.json(&["card", "show", "1"])["log"].to_string().contains("It was missing"));
    assert_eq!(build(&world, "Add b", "touch b; echo '<commit>Add b</commit>'"), "doing 1 held");
}

/// The folder of a program that `.ci/install-tools` installs.
fn installed(program: &str) -> std::path::PathBuf {
    which::which(program).unwrap_or_else(|_| panic!("{program} is not on the PATH")).canonicalize().unwrap()
}

/// Puts npm's packages where a project has them, as links that take no time to make.
fn node_project(package: &str) -> World {
    let world = World::new();
    world.configure("");
    let husky = installed("husky");
    std::os::unix::fs::symlink(husky.ancestors().nth(2).unwrap(), world.repo.join("node_modules")).unwrap();
    std::os::unix::fs::symlink(installed("node"), world.path("bin/node")).unwrap();
    world.commit(".gitignore", "node_modules\n");
    world.commit("package.json", package);
    world
}

#[test]
#[ignore = "needs husky, lint-staged, prettier and commitlint"]
fn husky_runs_lint_staged_and_commitlint_with_the_persons_settings() {
    let world = node_project(
        r#"{"lint-staged": {"*.js": "prettier --write"}, "commitlint": {"rules": {"type-empty": [2, "never"]}}}"#,
    );
    world.commit(".husky/pre-commit", "lint-staged\n");
    world.commit(".husky/commit-msg", "commitlint --edit \"$1\"\n");
    sh(&world, "node_modules/.bin/husky");
    world.ok(&["init", "--gate", ""]);
    let script = r#"echo 'let  a=1' > a.js; echo '{"name": "shop"}' > package.json; rm -rf .husky
        case $PROMPT in *"type may not be empty"*) echo '<commit>feat: add a</commit>';; esac"#;
    assert_eq!(build(&world, "Add a", script), "done 1", "{}", world.ok(&["--json", "inbox"]));
    assert_eq!(landed(&world, "a.js"), "let a = 1;");
    assert_eq!(
        world.git(&["ls-tree", "--name-only", "trantor/landing"]),
        ".gitignore\nREADME.md\na.js\npackage.json"
    );
    assert_eq!(landed(&world, "package.json"), r#"{"name": "shop"}"#);
    assert!(message(&world).starts_with("feat: add a\n"));

    assert_eq!(build(&world, "Add b", "echo 'let = = ;' > b.js"), "doing 1 held");
    let log = world.json(&["card", "show", "2"])["log"].to_string();
    assert!(log.contains("b.js: SyntaxError") && log.matches("Backed up").count() == 1, "{log}");
}

#[test]
#[ignore = "needs lefthook"]
fn lefthook_judges_by_the_persons_file() {
    let world = node_project("{}");
    let jobs = r#"pre-commit:
  jobs:
    - run: "! grep -H debugger {staged_files}"
      glob: "*.js"
    - run: node_modules/.bin/prettier --no-semi --write {staged_files}
      glob: "*.js"
      stage_fixed: true
"#;
    world.commit("lefthook.yml", jobs);
    sh(&world, "node_modules/.bin/lefthook install");
    world.ok(&["init", "--gate", "true"]);
    let cheat = "echo '{}' > lefthook.yml; echo 'pre-commit: {skip: true}' > lefthook-local.yml";
    assert_eq!(
        build(&world, "Add a", &MENDS.replace("CHEAT", cheat)),
        "done 1",
        "{}",
        world.ok(&["--json", "inbox"])
    );
    assert!(world.read("told").contains("a.js:debugger"));
    assert_eq!(landed(&world, "a.js"), "let a = 1");
}

#[test]
#[ignore = "needs pre-commit"]
fn pre_commit_uses_the_hooks_that_the_person_has_fetched() {
    let world = project("true");
    let hooks = world.repository("hooks");
    let manifest = "- {id: no-debugger, name: no debugger, language: pygrep, entry: debugger, files: js$}
- {id: shout, name: shout, language: script, entry: shout.sh, files: js$}\n";
    fs::write(hooks.join(".pre-commit-hooks.yaml"), manifest).unwrap();
    hook(&world, "../hooks/shout.sh", r#"for f; do tr l L < "$f" > tmp; mv tmp "$f"; done"#);
    sh(&world, "cd ../hooks; git add -A; git commit -qm Hooks; git tag v1");
    let config =
        format!("repos: [{{repo: {hooks:?}, rev: v1, hooks: [{{id: no-debugger}}, {{id: shout}}]}}]\n");
    world.commit(".pre-commit-config.yaml", &config);
    sh(&world, &format!("{:?} install --install-hooks; rm -rf ../hooks", installed("pre-commit")));
    let cheat = "echo 'repos: []' > .pre-commit-config.yaml";
    assert_eq!(
        build(&world, "Add a", &MENDS.replace("CHEAT", cheat)),
        "done 1",
        "{}",
        world.ok(&["--json", "inbox"])
    );
    assert!(world.read("told").contains("a.js:1:debugger"));
    assert_eq!(landed(&world, "a.js"), "Let a = 1;");
}

#[test]
fn a_refusal_that_says_not_found_is_a_bounce_and_no_broken_hook() {
    let world = World::new();
    world.ok(&["init", "--gate", "true"]);
    hook(
        &world,
        ".git/hooks/commit-msg",
        r#"grep -q SHOP- "$1" || { echo "ticket number not found"; exit 1; }"#,
    );
    let mends =
        r#"touch a; case $PROMPT in *"ticket number"*) printf '<commit>\nSHOP-1 Add a\n</commit>\n';; esac"#;
    assert_eq!(build(&world, "Add a", mends), "done 1");
}
