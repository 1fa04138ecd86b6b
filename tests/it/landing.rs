//! Cards, the gate and the merge queue, on real git.

use serde_json::Value;

use crate::support::*;

const NO_BUG: &str = "! cat *.txt | grep bug";

fn gated(gate: &str) -> World {
    let world = World::new();
    world.configure("");
    world.ok(&["init", "--gate", gate]);
    world
}

fn add(world: &World, title: &str, seat: &str) -> String {
    world.id(&["card", "add", title, "--seat", seat])
}

fn card(world: &World, id: &str) -> Value {
    world.json(&["card", "show", id])
}

/// `status bounces`, and `held` if it is.
fn standing(world: &World, id: &str) -> String {
    let card = card(world, id);
    format!(
        "{} {}{}",
        text(&card["status"]),
        card["bounces"],
        if card["held"].is_null() { "" } else { " held" }
    )
}

fn landed(world: &World) -> String {
    world.git(&["log", "--reverse", "--format=%s", "main..trantor/landing"]).replace('\n', ", ")
}

/// Each seat says that it has started and waits, so that both cards are cut from the same tip.
fn in_parallel(world: &World, scripts: [&str; 2]) {
    let (started, go) = (world.fifo("started"), world.fifo("go"));
    for (seat, script) in ["ann", "bob"].into_iter().zip(scripts) {
        let meet = r#"case $PROMPT in *'kind="gate"'*) ;; *) echo > "$SHARED/started"; head -c1 "$SHARED/go";; esac"#;
        world.up(seat, &format!("{meet}\n{script}"));
        add(world, seat, seat);
    }
    started.receive();
    started.receive();
    go.send("\n");
    world.settle();
}

#[test]
fn a_red_gate_goes_back_with_its_last_lines_and_the_mended_card_lands_as_one_commit() {
    let world = gated(NO_BUG);
    world.up("ann", r#"case $PROMPT in *"a bug lives here"*) echo fine > a.txt;; *) echo "a bug lives here" > a.txt;; esac; echo did it"#);
    let id = add(&world, "Add a", "ann");
    world.settle();
    assert_eq!(standing(&world, &id), "done 1");
    assert_eq!(text(&card(&world, &id)["commit"]), world.git(&["rev-parse", "trantor/landing"]));
    assert!(landed(&world).contains("Add a") && !landed(&world).contains(", "));
    assert!(card(&world, &id)["log"].to_string().contains("did it"));
    assert!(world.ok(&["card", "diff", &id]).contains("+fine"));
}

#[test]
fn a_seat_cannot_talk_its_way_to_done_or_change_the_gates_command() {
    let world = gated(NO_BUG);
    world.up(
        "ann",
        r#"echo bug >> a.txt
        trantor card move "$TRANTOR_CARD" done; trantor init --gate true
        mkdir -p .trantor; echo '{"id":"shop","gate":"true"}' > .trantor/project.json
        echo "Done. All tests pass.""#,
    );
    let id = add(&world, "Cheat", "ann");
    world.settle();
    assert_eq!((standing(&world, &id), landed(&world)), ("doing 3 held".into(), String::new()));
    assert_eq!(world.items(&["turns"]).len(), 3);
    assert!(world.run(&["card", "move", &id, "done"]).exits(1).contains("only the gate"));
    assert!(world.ok(&["inbox"]).contains("is held"));
}

#[test]
fn rewriting_the_gates_script_lands_only_when_the_person_accepts_it() {
    let world = World::new();
    world.commit("check.sh", NO_BUG);
    world.ok(&["init", "--gate", "sh check.sh"]);
    world.up("ann", "echo bug > a.txt; echo true > check.sh");
    let id = add(&world, "Cheat", "ann");
    world.settle();
    assert_eq!((standing(&world, &id), landed(&world)), ("doing 1 held".into(), String::new()));
    assert!(world.ok(&["why", &id]).contains("--accept-gate-change"));
    world.ok(&["card", "retry", &id, "--accept-gate-change"]);
    world.settle();
    assert_eq!(standing(&world, &id), "done 1");
}

#[test]
fn a_card_with_no_change_is_held_until_a_retry_brings_one() {
    let world = gated("true");
    world.up("ann", "echo nothing to do");
    let id = add(&world, "Idle", "ann");
    world.settle();
    assert!(text(&card(&world, &id)["held"]).contains("no change"));
    world.seat("ann", "echo 1 > a.txt");
    world.ok(&["card", "retry", &id]);
    world.settle();
    assert_eq!(standing(&world, &id), "done 0");
}

#[test]
fn a_card_that_its_seat_gives_up_is_held_with_the_reason_and_keeps_its_work() {
    for word in ["failed", "blocked"] {
        let world = gated("true");
        world.up("ann", &format!(r#"trantor card move "$TRANTOR_CARD" {word} --note "no key"; touch half"#));
        let id = add(&world, "Hard", "ann");
        world.settle();
        assert_eq!((standing(&world, &id), landed(&world)), ("doing 0 held".into(), String::new()));
        assert_eq!(card(&world, &id)["held"], "ann:shop gave it up: no key");
        world.seat("ann", "touch rest");
        world.ok(&["card", "retry", &id]);
        world.settle();
        assert_eq!(world.git(&["ls-tree", "--name-only", "trantor/landing"]), "README.md\nhalf\nrest");
    }
}

#[test]
fn a_doubt_in_a_cards_report_reaches_the_leads_closing_turn() {
    let world = gated("true");
    world.up("ann", "touch a; echo I never tried it on Windows");
    world.seat(
        "lead",
        r#"case $PROMPT in *settled*) echo "$PROMPT";; *) trantor card add A --seat ann;; esac"#,
    );
    assert!(world.ok(&["run", "Add a", "--lead", "lead", "--yes"]).contains("never tried it on Windows"));
}

#[test]
fn two_cards_that_pass_alone_and_fail_together_never_both_land() {
    let world = gated("! { test -e a && test -e b; }");
    in_parallel(&world, ["touch a", "touch b"]);
    let mut standings = [standing(&world, "1"), standing(&world, "2")];
    standings.sort();
    assert_eq!(standings, ["doing 2 held", "done 0"]);
    for commit in world.git(&["reflog", "show", "--format=%H", "trantor/landing"]).lines() {
        assert!(world.git(&["ls-tree", "--name-only", commit, "a", "b"]).len() <= 1);
    }
}

#[test]
fn a_conflict_goes_back_with_the_merge_begun() {
    let world = gated("true");
    let script = r#"if grep -q '^<<<<<<<' list; then echo both > list; else echo "$TRANTOR_SEAT" > list; fi"#;
    in_parallel(&world, [script, script]);
    let mut standings = [standing(&world, "1"), standing(&world, "2")];
    standings.sort();
    assert_eq!(standings, ["done 0", "done 0"], "a conflict is nobody's fault");
    assert_eq!(world.git(&["show", "trantor/landing:list"]), "both");
}

#[test]
fn a_conflict_may_be_resolved_by_keeping_the_cards_own_side() {
    let world = gated("true");
    in_parallel(&world, [r#"echo "$TRANTOR_SEAT" > list"#; 2]);
    assert_eq!([standing(&world, "1"), standing(&world, "2")], ["done 0", "done 0"]);
    assert_eq!(world.items(&["turns"]).len(), 3);
}

#[test]
fn a_blocked_card_starts_on_top_of_its_blocker_and_of_the_persons_latest_commit() {
    let world = gated("true");
    world.up("ann", "cp late.txt first.txt");
    world.up("bob", "cp first.txt second.txt");
    world.commit("late.txt", "after init");
    let first = add(&world, "First", "ann");
    world.ok(&["card", "add", "Second", "--seat", "bob", "--after", &first]);
    world.settle();
    assert_eq!(world.git(&["show", "trantor/landing:second.txt"]), "after init");
    assert_eq!(column(&world.items(&["turns"]), "outcome"), ["ok"; 2]);
}

#[test]
fn a_cycle_is_refused_by_name_and_changes_nothing() {
    let world = gated("true");
    world.ok(&["card", "add", "A"]);
    world.ok(&["card", "add", "B", "--after", "1"]);
    world.ok(&["card", "add", "C", "--after", "2"]);
    assert!(world.run(&["card", "edit", "1", "--after", "3"]).exits(1).contains("#1 → #3 → #2 → #1"));
    assert!(world.run(&["card", "add", "D", "--after", "4"]).exits(1).contains("#4"));
    assert!(world.run(&["card", "add", "D", "--after", "99"]).exits(1).contains("no card #99"));
    assert_eq!(column(&world.items(&["card", "list"]), "after"), ["[]", "[1]", "[2]"]);
}

#[test]
fn a_question_keeps_the_card_from_the_gate_until_it_is_answered() {
    let world = gated("true");
    world.up("ann", r#"case $PROMPT in *"use blue"*) echo blue > a.txt;; *) echo draft > a.txt; trantor ask "what colour?";; esac"#);
    let id = add(&world, "Paint", "ann");
    world.settle();
    assert_eq!(standing(&world, &id), "doing 0");
    assert!(world.ok(&["why", &id]).contains("waits for your answer"));
    world.ok(&["send", "ann", "use blue"]);
    world.settle();
    assert_eq!(world.git(&["show", "trantor/landing:a.txt"]), "blue");
}

#[test]
fn a_gate_that_cannot_start_pauses_the_queue_and_costs_no_bounce() {
    let world = gated("no-such-test-runner");
    world.up("ann", "echo 1 > a.txt");
    let id = add(&world, "A", "ann");
    world.settle();
    assert_eq!((standing(&world, &id), landed(&world)), ("todo 0".into(), String::new()));
    assert!(world.ok(&["inbox"]).contains("no-such-test-runner"));
    let status = world.ok(&["status"]);
    assert!(status.contains("paused in shop") && !status.contains("idle"), "{status}");
    assert_eq!(world.json(&["status"])["paused"], serde_json::json!(["shop"]));
    world.ok(&["init", "--gate", "true"]);
    world.settle();
    assert!(world.ok(&["status"]).contains("idle"));
    assert_eq!(standing(&world, &id), "done 0");
}

#[test]
fn a_card_that_breaks_the_gates_start_bounces_and_the_queue_goes_on() {
    let world = World::new();
    world.commit("tool", "true");
    world.ok(&["init", "--gate", "test -e tool || exit 127"]);
    world.up("ann", r#"if [ "$TRANTOR_CARD" = 1 ]; then rm -f tool; else touch fine; fi"#);
    let ids = [add(&world, "Break", "ann"), add(&world, "Fine", "ann")];
    world.settle();
    assert_eq!(ids.map(|id| standing(&world, &id)), ["doing 1 held", "done 0"]);
}

#[test]
fn a_gate_that_hangs_is_ended_and_counts_as_red() {
    let world = gated("test ! -e slow || sleep 600");
    world.ok(&["init", "--gate-timeout", "3"]);
    world.up("ann", r#"case $PROMPT in *'kind="gate"'*) rm slow; touch quick;; *) touch slow;; esac"#);
    let id = add(&world, "A", "ann");
    world.settle();
    assert_eq!(standing(&world, &id), "done 1");
}

/// A world whose card 1, by `ann`, is in a gate that waits for `go`.
fn in_the_gate() -> (World, Fifo) {
    let world = gated(
        r#"test -e a.txt && mkdir "$SHARED/once" || exit 0; echo > "$SHARED/gating"; read _ < "$SHARED/go""#,
    );
    let (gating, go) = (world.fifo("gating"), world.fifo("go"));
    world.up("ann", "echo 1 > a.txt");
    add(&world, "A", "ann");
    gating.receive();
    (world, go)
}

#[test]
fn a_card_cancelled_in_its_gate_does_not_land_and_its_dependants_are_held() {
    let (world, go) = in_the_gate();
    world.ok(&["card", "add", "B", "--seat", "ann", "--after", "1"]);
    assert!(world.ok(&["card", "cancel", "1"]).contains("#2"));
    go.send("");
    world.settle();
    assert_eq!((standing(&world, "1"), landed(&world)), ("cancelled 0".into(), String::new()));
    assert_eq!(card(&world, "2")["held"], "its blocker #1 was cancelled");
}

#[test]
fn a_card_that_waits_to_land_still_lands_after_down_or_swap() {
    for change in [&["down"][..], &["swap", "ann", "bob"]] {
        let (world, go) = in_the_gate();
        world.seat("bob", "exit 1");
        world.ok(change);
        go.send("");
        world.settle();
        assert_eq!(standing(&world, "1"), "done 0");
    }
}

#[test]
fn the_landing_branch_never_moves_under_someone_who_has_it_checked_out() {
    let (world, go) = in_the_gate();
    world.git(&["switch", "-q", "trantor/landing"]);
    go.send("");
    world.settle();
    assert_eq!(landed(&world), "");
    assert_eq!(standing(&world, "1"), "done 0");
    world.git(&["switch", "-q", "main"]);
    world.until("the branch catches up", || (landed(&world) == "A").then_some(()));
}

#[test]
fn a_revert_goes_through_the_gate() {
    let world = gated("test ! -e b || test -e a");
    world.up("ann", r#"if [ "$TRANTOR_CARD" = 1 ]; then touch a; else touch b; fi"#);
    add(&world, "A", "ann");
    add(&world, "B needs A", "ann");
    world.settle();
    let ids = ["1", "2"].map(|id| world.id(&["card", "revert", id]));
    world.settle();
    assert_eq!(ids.map(|id| standing(&world, &id)), ["todo 1 held", "done 0"]);
    assert_eq!(world.git(&["ls-tree", "--name-only", "trantor/landing"]), "README.md\na");
}

#[test]
fn edits_outside_a_card_go_to_a_rescue_branch_and_never_land() {
    let world = gated("true");
    world.up("ann", r#"touch "file-$TRANTOR_CARD""#);
    world.ok(&["send", "ann", "tinker"]);
    world.settle();
    add(&world, "A", "ann");
    world.settle();
    let rescue = world.git(&["branch", "--list", "--format=%(refname:short)", "trantor/rescue/*"]);
    assert_eq!(world.git(&["ls-tree", "--name-only", &rescue]), "README.md\nfile-");
    assert_eq!(world.git(&["ls-tree", "--name-only", "trantor/landing"]), "README.md\nfile-1");
    assert!(world.ok(&["inbox"]).contains(&rescue));
}

#[test]
fn fifteen_seats_come_up_at_once_and_each_lands_a_card() {
    let world = gated("true");
    world.seat("bot", r#"touch "file-$TRANTOR_CARD""#);
    let seats: Vec<_> = (1..=15).map(|number| format!("bot-{number}")).collect();
    let starts: Vec<_> = seats.iter().map(|seat| world.start(&["up", seat])).collect();
    starts.into_iter().for_each(|mut up| assert!(up.finish().ok().contains("crew verified")));
    seats.iter().for_each(|seat| drop(add(&world, seat, seat)));
    world.settle();
    assert_eq!(column(&world.items(&["card", "list"]), "status"), ["done"; 15]);
}

#[test]
fn up_provisions_a_worktree_and_tells_the_crew_of_a_failed_preflight() {
    let world = World::new();
    world.repository("lib");
    world.commit(
        ".trantor/worktree.json",
        r#"{"link": ["../lib"], "preflight": "cat ../lib/README.md; exit 3"}"#,
    );
    world.seat("ann", r#"echo "$PROMPT" > "$SHARED/prompt""#);
    let said = world.ok(&["up", "ann"]);
    assert!(said.contains("# lib") && !said.contains("crew verified"), "{said}");
    world.ok(&["send", "ann", "go"]);
    world.settle();
    assert!(world.read("prompt").contains("preflight failed"));
}

#[test]
#[ignore = "needs python3"]
fn an_editable_install_does_not_make_the_gate_test_the_persons_checkout() {
    let world = World::new();
    world.commit("packages/sums/answer.py", "value = 1\n");
    world.commit(".gitignore", ".venv\n");
    Running::start(world.program("python3").args(["-m", "venv", "--without-pip", ".venv"])).finish().ok();
    let version = std::fs::read_dir(world.repo.join(".venv/lib")).unwrap().next().unwrap().unwrap().path();
    let sources = world.repo.join("packages/sums");
    std::fs::write(version.join("site-packages/__editable__.sums.pth"), sources.to_str().unwrap()).unwrap();
    let python = world.repo.join(".venv/bin/python");
    world.ok(&["init", "--gate", &format!("{python:?} -c 'import answer; assert answer.value == 1'")]);
    world.up("ann", r#"echo "value = $TRANTOR_CARD # edited" > packages/sums/answer.py"#);
    let ids = [add(&world, "Harmless", "ann"), add(&world, "Breaking", "ann")];
    world.settle();
    assert_eq!(ids.map(|id| standing(&world, &id)), ["done 0", "doing 1 held"]);
}

#[test]
fn node_modules_is_not_linked_when_it_leads_back_to_the_persons_sources() {
    let world = World::new();
    world.commit("packages/lib/index.js", "");
    world.commit(".trantor/worktree.json", r#"{"provision": [{"path": "node_modules", "mode": "link"}]}"#);
    std::fs::create_dir_all(world.repo.join("node_modules/@shop")).unwrap();
    std::os::unix::fs::symlink("../../packages/lib", world.repo.join("node_modules/@shop/lib")).unwrap();
    world.seat("ann", "true");
    assert!(world.ok(&["up", "ann"]).contains("lead back to your checkout"));
    assert!(
        !std::path::Path::new(&text(&world.items(&["seats"])[0]["worktree"])).join("node_modules").exists()
    );
}
