//! The main job, from the places and states that people really start it in.

use std::fs;

use crate::support::*;

/// Plans one card for `ann`, and signs off when everything has settled.
const LEAD: &str = r#"case $PROMPT in
    *"has settled"*) echo "All finished.";;
    *'kind="goal"'*) trantor card add "Write a" --seat ann >/dev/null;;
    esac"#;
const RUN: [&str; 5] = ["run", "make a", "--lead", "lead", "--yes"];

fn crewed() -> World {
    let world = World::new();
    world.seat("lead", LEAD);
    world.seat("ann", "echo 1 > a.txt; trantor report --cost-usd 0.25");
    world
}

#[test]
fn first_use_needs_no_set_up_and_leaves_a_dirty_tree_as_it_is() {
    let world = crewed();
    world.commit("Makefile", "test:\n\ttest ! -e unsaved.txt\n");
    fs::write(world.repo.join("README.md"), "staged").unwrap();
    world.git(&["add", "README.md"]);
    fs::write(world.repo.join("unsaved.txt"), "").unwrap();
    let before = (world.git(&["status", "--porcelain"]), world.git(&["rev-parse", "HEAD"]));

    let said = world.ok(&RUN);
    for expected in ["uncommitted changes", "make test", "All finished.", "$0.25"] {
        assert!(said.contains(expected), "{expected}: {said}");
    }
    assert_eq!((world.git(&["status", "--porcelain"]), world.git(&["rev-parse", "HEAD"])), before);
    assert!(world.ok(&["diff"]).contains("+++ b/a.txt"));
    world.ok(&["merge"]);
    assert_eq!(
        (world.git(&["show", "main:a.txt"]), world.git(&["status", "--porcelain"])),
        ("1".into(), before.0)
    );
}

#[test]
fn a_path_with_spaces_and_no_git_identity_just_work() {
    let mut world = crewed();
    world.repo = world.repository("My Shop (é)");
    fs::remove_file(world.path("user/.gitconfig")).unwrap();
    world.ok(&RUN);
    assert_eq!(world.git(&["show", "trantor/landing:a.txt"]), "1");
}

#[test]
fn no_repository_no_commits_and_no_cli_are_each_named_with_the_fix() {
    let mut world = crewed();
    let missing = world.run(&["run", "make a", "--yes"]).exits(1);
    assert!(
        missing.contains("no seat can lead") && missing.contains("claude") && missing.contains("codex"),
        "{missing}"
    );
    world.repo = world.path("plain");
    fs::create_dir(&world.repo).unwrap();
    assert!(world.run(&RUN).exits(1).contains("git init"));
    world.git(&["init", "-q"]);
    assert!(world.run(&RUN).exits(1).contains("no commits"));
    assert!(world.items(&["turns"]).is_empty() && !world.repo.join(".trantor").exists());
}

#[test]
fn started_from_a_git_hook_it_still_works_in_the_right_repository() {
    let world = crewed();
    let other = world.repository("other").join(".git");
    world.seat("ann", "git rev-parse --absolute-git-dir > a.txt");
    Running::start(world.command(&RUN).env("GIT_DIR", &other).env("GIT_INDEX_FILE", other.join("index")))
        .finish()
        .ok();
    assert!(world.git(&["show", "trantor/landing:a.txt"]).contains("seat-ann"));
}

#[test]
fn a_moved_checkout_keeps_its_board_and_a_copy_does_not_take_it() {
    let mut world = crewed();
    world.ok(&["card", "add", "Remember me"]);
    Running::start(world.program("cp").arg("-r").arg(&world.repo).arg(world.path("copy"))).finish().ok();
    let copied =
        Running::start(world.command(&["init", "--json"]).current_dir(world.path("copy"))).finish().json();
    assert_eq!(copied["id"], "shop-2");
    fs::rename(&world.repo, world.path("moved")).unwrap();
    world.repo = world.path("moved");
    assert_eq!(world.json(&["init"])["id"], "shop");
}

#[test]
fn a_failing_test_committed_by_the_person_is_built_on_and_never_landed_red() {
    let world = crewed();
    world.ok(&["init", "--gate", "test ! -e wants-a || test -e a.txt"]);
    world.commit("wants-a", "");
    world.ok(&RUN);
    assert!(world.ok(&["inbox"]).contains("is red before any card"));
    let tips = world.git(&["reflog", "show", "--format=%H", "trantor/landing"]);
    assert!(!tips.contains(&world.git(&["rev-parse", "main"])));
    assert_eq!(world.git(&["ls-tree", "--name-only", "trantor/landing"]), "README.md\na.txt\nwants-a");
}

#[test]
fn on_a_red_tip_cards_run_one_at_a_time_until_one_turns_it_green() {
    let world = crewed();
    world.seat("bob", "cp a.txt b.txt");
    world.seat("lead", "trantor card add A --seat ann; trantor card add B --seat bob");
    world.ok(&["init", "--gate", "test -e a.txt"]);
    world.ok(&RUN);
    assert_eq!(column(&world.items(&["turns", "--seat", "bob"]), "outcome"), ["ok"]);
}

#[test]
fn a_card_held_on_a_red_tip_lands_once_another_has_turned_it_green() {
    let world = crewed();
    world.seat("bob", "touch b.txt");
    world.seat("lead", "trantor card add Harmless --seat bob; trantor card add Fix --seat ann");
    world.ok(&["init", "--gate", "test -e a.txt"]);
    world.ok(&RUN);
    assert_eq!(column(&world.items(&["card", "list"]), "bounces"), ["1", "0"]);
}

#[test]
fn unassigned_cards_spread_over_the_crew_and_run_in_parallel() {
    let world = crewed();
    let (started, go) = (world.fifo("started"), world.fifo("go"));
    world.seat("lead", "trantor card add A; trantor card add B");
    for seat in ["ann", "bob"] {
        world.up(
            seat,
            r#"echo "$TRANTOR_SEAT" > "$SHARED/started"; head -c1 "$SHARED/go"; touch "f$TRANTOR_CARD""#,
        );
    }
    let mut run = world.start(&RUN);
    assert_ne!(started.receive(), started.receive());
    go.send("\n");
    run.finish().ok();
}

#[test]
fn a_goal_with_no_cards_is_not_a_success() {
    let world = crewed();
    world.seat("lead", "echo It is all done already.");
    let ran = world.run(&RUN);
    assert!(format!("{}{}", ran.exits(1), ran.stdout).contains("no cards"));
}

#[test]
fn the_lead_restarts_a_held_card_once_and_then_only_the_person_can() {
    let world = crewed();
    world.seat("lead", r#"case $PROMPT in *"is held"*|*"has settled"*) trantor card retry 1 || true;; *) trantor card add A --seat ann;; esac"#);
    world.seat("ann", "true");
    let ran = world.run(&RUN);
    assert!(format!("{}{}", ran.exits(1), ran.stdout).contains("trantor card retry 1"));
    assert_eq!(world.items(&["turns", "--seat", "ann"]).len(), 2);
    world.seat("ann", "touch a");
    world.ok(&["card", "retry", "1"]);
    world.settle();
    assert_eq!(world.json(&["goal", "show", "1"])["state"], "done");
}

#[test]
fn a_seats_question_goes_to_the_lead_and_its_answer_comes_back() {
    let world = crewed();
    world.seat(
        "lead",
        r#"case $PROMPT in *"what colour"*) echo "use blue";; *) trantor card add A --seat ann;; esac"#,
    );
    world.seat(
        "ann",
        r#"case $PROMPT in *"use blue"*) echo blue > a.txt;; *) trantor ask "what colour?";; esac"#,
    );
    world.ok(&RUN);
    assert_eq!(world.git(&["show", "trantor/landing:a.txt"]), "blue");
}

#[test]
fn cards_read_ungated_until_the_lead_proposes_a_gate_with_a_plan() {
    let world = crewed();
    world.ok(&RUN);
    world.seat("lead", r#"case $PROMPT in *"has settled"*) ;; *) trantor goal propose-gate "test -e a.txt"; trantor card add B --seat ann;; esac"#);
    world.seat("ann", "touch b.txt");
    assert!(world.start(&RUN[..4]).feed("y\n").finish().ok().contains("New gate: test -e a.txt"));
    assert_eq!(column(&world.items(&["card", "list"]), "ungated"), ["true", "false"]);
}

#[test]
fn cancelling_a_goal_ends_its_turns_and_lands_nothing() {
    let world = crewed();
    let started = world.fifo("started");
    world.seat("ann", r#"touch a.txt; echo > "$SHARED/started"; sleep 600"#);
    let mut run = world.start(&RUN);
    started.receive();
    world.ok(&["goal", "cancel", "1"]);
    run.finish().exits(1);
    world.settle();
    assert_eq!(column(&world.items(&["card", "list"]), "status"), ["cancelled"]);
    assert_eq!(world.git(&["rev-parse", "trantor/landing"]), world.git(&["rev-parse", "main"]));
}

#[test]
fn a_goal_whose_gate_lacks_its_program_takes_no_turn_until_that_is_mended() {
    for has_new_commit in [false, true] {
        let world = crewed();
        world.ok(&["init", "--gate", "no-such-runner --all"]);
        if has_new_commit {
            world.commit("notes", "");
        }
        let said = world.run(&RUN).exits(1);
        assert!(said.contains("no-such-runner") && said.contains("`trantor init --gate`"), "{said}");
        assert!(world.items(&["turns"]).is_empty());
        world.ok(&["init", "--gate", "true"]);
        world.settle();
        assert_eq!(world.git(&["show", "trantor/landing:a.txt"]), "1");
    }
}

#[test]
fn a_goal_may_write_the_script_that_its_gate_lacks() {
    let world = crewed();
    world.seat("ann", "echo true > test.sh; chmod +x test.sh");
    world.ok(&["init", "--gate", "./test.sh"]);
    world.ok(&RUN);
}

#[test]
fn a_goal_that_is_repeated_after_its_gate_could_not_start_is_built_once() {
    let world = crewed();
    world.ok(&["init", "--gate", "no-such-runner"]);
    world.run(&RUN).exits(1);
    world.run(&RUN).exits(1);
    world.ok(&["init", "--gate", "true"]);
    world.settle();
    assert_eq!(column(&world.items(&["goal", "list"]), "state"), ["cancelled", "done"]);
    assert_eq!(world.items(&["card", "list"]).len(), 1);
}

#[test]
fn half_a_plan_is_not_built_when_its_lead_changes_role() {
    let world = crewed();
    let (begun, _never) = (world.fifo("begun"), world.fifo("never"));
    world.seat(
        "lead",
        r#"trantor card add Half --seat ann; echo > "$SHARED/begun"; read _ < "$SHARED/never""#,
    );
    world.ok(&["init", "--gate", "true"]);
    let mut run = world.start(&RUN);
    begun.receive();
    world.ok(&["up", "lead", "--role", "worker"]);
    run.finish().exits(1);
    world.settle();
    assert_eq!(column(&world.items(&["goal", "list"]), "state"), ["cancelled"]);
    assert_eq!(world.json(&["card", "show", "1"])["status"], "cancelled");
}
