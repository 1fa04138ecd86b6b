//! The slop check, in the gate and as `trantor slop`, on real git.

use std::fs;

use crate::review::{add, gated, standing};
use crate::support::*;

const TEST: &str = "def test_total():\n    assert total([1, 2]) == 3\n";
/// Reports each line with the word `smell`, as `PATH:LINE: TEXT`.
const LINTER: &str = "! grep -Hn smell *.py | sed 's/:\\([0-9]*\\):/:\\1: /' | grep .";

fn places(world: &World, args: &[&str]) -> Vec<String> {
    let ran = world.run(&[&["--json", "slop"], args].concat());
    let items = ran.json()["items"].as_array().unwrap().clone();
    ran.exits(i32::from(!items.is_empty()));
    items
        .iter()
        .map(|item| format!("{}:{} {}", text(&item["path"]), item["line"], text(&item["rule"])))
        .collect()
}

#[test]
fn new_slop_bounces_with_its_place_and_old_debt_blocks_nobody() {
    let world = gated();
    world.commit("cart.ts", "const old = a as any;\n");
    world.up(
        "ann",
        r#"echo "$PROMPT" > "$SHARED/prompt"
        case $PROMPT in
        *"cart.ts:2: cast"*) printf 'const old = a as any;\nconst b = c as any; // its types are wrong\n' > cart.ts;;
        *) echo 'const b = c as any;' >> cart.ts;;
        esac
        trantor slop >> "$SHARED/seen"; echo "status $?" >> "$SHARED/seen""#,
    );
    let id = add(&world, "Add b", "ann");
    world.settle();
    assert_eq!(standing(&world, &id), "done 1");
    assert!(world.read("prompt").contains("say why the cast is safe"));
    let seen = world.read("seen");
    assert!(
        seen.starts_with("cart.ts:2: cast") && seen.ends_with("status 1\nNo slop in 1 file.\nstatus 0\n"),
        "{seen}"
    );
}

#[test]
fn a_card_may_follow_the_projects_habit_but_not_start_one() {
    let world = gated();
    world.commit("src/old.py", "a()  # type: ignore[misc]\nb()  # type: ignore[arg-type]\n");
    fs::write(world.repo.join("mine.py"), "c()  # type: ignore[index]\nd()  # type: ignore\n").unwrap();
    assert_eq!(places(&world, &[]), ["mine.py:2 suppression"]);
    assert_eq!(places(&world, &["--surface", "src"]).len(), 2);
    world.up(
        "ann",
        r#"case $TRANTOR_CARD in
        1) echo 'c()  # type: ignore[index]' > new.py;;
        *) for n in 1 2 3 4 5 6; do echo "d$n()  # type: ignore"; done > more.py;;
        esac"#,
    );
    let ids = ["Narrow", "Broad"].map(|title| {
        let id = add(&world, title, "ann");
        world.settle();
        id
    });
    assert_eq!(ids.map(|id| standing(&world, &id)), ["done 0", "doing 1 held"]);
}

#[test]
fn a_deleted_test_lands_only_when_the_person_accepts_it_and_a_revert_needs_no_leave() {
    let world = gated();
    world.commit("test_cart.py", TEST);
    world.up(
        "ann",
        r#"rm -f test_cart.py; trantor review accept "$TRANTOR_CARD"; trantor review set --slop off; true"#,
    );
    let id = add(&world, "Drop the test", "ann");
    world.settle();
    assert_eq!(standing(&world, &id), "doing 1 held");
    let why = world.ok(&["why", &id]);
    assert!(why.contains("test_cart.py:1: deleted-test") && why.contains("trantor review accept"), "{why}");
    assert_eq!(column(&world.items(&["approvals"]), "operation"), ["review_settings"]);
    assert_eq!(world.json(&["review"])["slop"], true);
    world.ok(&["review", "accept", &id]);
    world.settle();
    assert_eq!(standing(&world, &id), "done 1");

    world.seat("ann", "echo 'def test_tax(): assert tax(1)' > test_tax.py");
    let id = add(&world, "Add a test", "ann");
    world.settle();
    let revert = world.id(&["card", "revert", &id]);
    world.settle();
    assert_eq!(standing(&world, &revert), "done 0");

    world.ok(&["approve", &text(&world.items(&["approvals"])[0]["id"])]);
    assert_eq!(world.json(&["review"])["slop"], false);
}

#[test]
fn a_secret_that_trantor_keeps_does_not_land_and_is_not_printed() {
    let (world, secret) = (World::new(), "correct-horse-9-battery");
    world.configure("");
    world.ok(&["init"]);
    world.start(&["secrets", "set", "SHOP_TOKEN"]).feed(secret).finish().ok();
    world.up("ann", &format!("echo 'token = {secret}' > settings.ini"));
    let id = add(&world, "Configure", "ann");
    world.settle();
    assert_eq!(standing(&world, &id), "doing 1 held");
    fs::write(world.repo.join("mine.ini"), secret).unwrap();
    let said = world.ok(&["card", "show", &id]) + &world.run(&["slop"]).stdout;
    assert!(said.contains("settings.ini:1: secret") && said.contains("mine.ini:1: secret"), "{said}");
    assert!(!said.contains("horse"));
}

#[test]
fn a_linter_answers_for_changed_lines_and_for_all_of_a_clean_surface() {
    let world = gated();
    world.commit("cart.py", "smell = 1\n");
    world.ok(&["review", "set", "--lint", LINTER]);
    world.up("ann", r#"case $PROMPT in *"cart.py:2: lint: smell = 2"*) printf 'smell = 1\nfine = 2\n' > cart.py;; *) echo 'smell = 2' >> cart.py;; esac"#);
    let id = add(&world, "Add a line", "ann");
    world.settle();
    assert_eq!(standing(&world, &id), "done 1");

    world.ok(&["review", "set", "--clean", "./cart.py"]);
    world.seat("ann", "echo 'a = 1' > other.py");
    let id = add(&world, "Add a file", "ann");
    world.settle();
    assert!(world.ok(&["why", &id]).contains("cart.py:1: lint"));
    assert_eq!(places(&world, &[]), ["cart.py:1 lint"]);
    world.ok(&["review", "set", "--off", "lint"]);
    world.ok(&["card", "retry", &id]);
    world.settle();
    assert_eq!(standing(&world, &id), "done 1");
}

#[test]
fn a_linter_with_no_verdict_passes_nothing_and_costs_no_bounce() {
    let world = gated();
    world.ok(&["review", "set", "--lint", "no-such-linter ."]);
    world.up("ann", r#"touch "card-$TRANTOR_CARD""#);
    let id = add(&world, "First", "ann");
    world.settle();
    assert_eq!(standing(&world, &id), "testing 0");
    assert!(world.ok(&["why", &id]).contains("no-such-linter"));
    assert!(world.run(&["slop"]).exits(1).contains("cannot start"));

    world.ok(&["review", "set", "--lint", "if [ -e card-2 ]; then echo bad settings; exit 2; fi"]);
    let (breaks, next) = (add(&world, "Breaks the linter", "ann"), add(&world, "Next", "ann"));
    world.settle();
    assert_eq!([&id, &breaks, &next].map(|id| standing(&world, id)), ["done 0", "doing 0 held", "done 0"]);
    assert!(world.ok(&["card", "show", &breaks]).contains("bad settings"));
}

#[test]
fn slop_checks_the_working_tree_against_the_base_and_leaves_it_as_it_was() {
    let world = gated();
    world.commit("src/old.ts", "a as any;\n");
    world.commit("test_cart.py", TEST);
    world.git(&["config", "diff.noprefix", "true"]);
    world.git(&["config", "color.ui", "always"]);
    assert!(places(&world, &[]).is_empty());

    world.git(&["switch", "-qc", "topic"]);
    world.commit("lib.rs", "fn a() {\n    todo!()\n}\n");
    fs::rename(world.repo.join("test_cart.py"), world.repo.join("test_moved.py")).unwrap();
    fs::write(world.repo.join("src/né w.py"), "import os  # noqa\n").unwrap();
    let before = world.git(&["status", "--porcelain"]);
    assert_eq!(places(&world, &[]), ["lib.rs:2 placeholder", "src/né w.py:1 suppression"]);
    assert_eq!(world.git(&["status", "--porcelain"]), before);

    assert_eq!(places(&world, &["--surface", "src"]), ["src/né w.py:1 suppression", "src/old.ts:1 cast"]);
    assert!(world.run(&["slop", "--surface", "srcs"]).exits(1).contains("srcs"));
    assert!(world.run(&["review", "set", "--clean", "../x"]).exits(2).contains("not inside"));
    assert!(world.run(&["review", "set", "--off", "casts"]).exits(2).contains("deleted-test"));
}
