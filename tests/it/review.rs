//! Review by a seat of another vendor, and the person's comments on a diff.

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::json;

use crate::relay::{call, handshake};
use crate::support::*;

pub fn gated() -> World {
    let world = World::new();
    world.configure("");
    world.ok(&["init", "--gate", "true"]);
    world
}

pub fn add(world: &World, title: &str, seat: &str) -> String {
    world.id(&["card", "add", title, "--seat", seat])
}

/// `status bounces`, and `held` if it is.
pub fn standing(world: &World, id: &str) -> String {
    let card = world.json(&["card", "show", id]);
    let held = if card["held"].is_null() { "" } else { " held" };
    format!("{} {}{held}", text(&card["status"]), card["bounces"])
}

fn reviewed() -> World {
    let world = gated();
    world.ok(&["review", "set", "--peer", "on"]);
    world
}

/// A script that runs `build` on a card of its own, and `review` with the card's id in `$CARD`.
fn both(build: &str, review: &str) -> String {
    format!(
        r#"if [ -n "$TRANTOR_CARD" ]; then {build}
        else CARD=$(echo "$PROMPT" | sed -n 's/.*trantor review approve \([0-9]*\).*/\1/p' | head -1); {review}
        fi"#
    )
}

const BUILD: &str = r#"echo "$PROMPT" > "$SHARED/prompt"; echo work >> "$TRANTOR_CARD.txt""#;
const APPROVE: &str = r#"trantor review approve "$CARD""#;

fn turns_of(world: &World, seat: &str) -> usize {
    world.items(&["turns", "--seat", seat]).len()
}

#[test]
fn a_seat_of_another_vendor_sends_a_card_back_and_then_approves_it() {
    let world = reviewed();
    let comments = json!([{ "path": "1.txt", "line": 1, "text": "Say it twice" }]);
    for (name, arguments) in [
        ("changes", json!({ "id": 1, "verdict": "changes", "comments": comments })),
        ("approve", json!({ "id": 1, "verdict": "approve" })),
    ] {
        std::fs::write(world.shared.join(name), handshake() + &call(1, "relay_review", arguments)).unwrap();
    }
    world.up("claude-a", &format!(r#"{BUILD}; trantor review approve 1 2>> "$SHARED/refused"; true"#));
    world.up("claude-b", &both("true", APPROVE));
    world.up(
        "gpt",
        r#"echo "$PROMPT" > "$SHARED/request"
        case $PROMPT in *"+work"*"+work"*) verdict=approve;; *) verdict=changes;; esac
        trantor mcp < "$SHARED/$verdict""#,
    );
    let id = add(&world, "Write it", "claude-a");
    world.settle();
    assert_eq!(standing(&world, &id), "done 1");
    assert_eq!(["claude-a", "claude-b", "gpt"].map(|seat| turns_of(&world, seat)), [2, 0, 2]);
    assert!(world.read("prompt").contains("1.txt:1: Say it twice"));
    assert!(
        world.read("request").contains("<data kind=\"diff\">") && world.read("request").contains("Write it")
    );
    assert!(world.read("refused").contains("is not reviewing card #1"));
}

#[test]
fn a_reviewer_that_is_never_satisfied_holds_the_card_and_the_person_overrules_it() {
    let world = reviewed();
    world.up("ann", BUILD);
    world.up("bob", &both("true", r#"trantor review changes "$CARD" "Not yet""#));
    let id = add(&world, "Write it", "ann");
    world.settle();
    assert_eq!((standing(&world, &id), turns_of(&world, "bob")), ("doing 3 held".into(), 3));
    world.ok(&["review", "approve", &id]);
    world.settle();
    assert_eq!((standing(&world, &id), turns_of(&world, "bob")), ("done 3".into(), 3));
}

#[test]
fn no_verdict_is_no_pass_and_holds_up_no_other_card() {
    let world = reviewed();
    world.up("ann", BUILD);
    let id = add(&world, "Write it", "ann");
    world.settle();
    assert!(world.ok(&["why", &id]).contains("no crew seat of another vendor than ann is up"));
    assert!(world.ok(&["inbox"]).contains("waits for a review"));

    world.up("bob", &both(BUILD, "echo Approved, looks good to me"));
    world.up("cyd", &both(BUILD, "exit 1"));
    world.settle();
    assert_eq!((turns_of(&world, "bob"), turns_of(&world, "cyd")), (2, 3));
    assert!(world.ok(&["why", &id]).contains("bob and cyd gave no verdict"));

    world.seat("ann", &both(BUILD, APPROVE));
    let other = add(&world, "Another", "bob");
    world.settle();
    assert_eq!([&id, &other].map(|id| standing(&world, id)), ["testing 0", "done 0"]);

    world.seat("bob", &both(BUILD, APPROVE));
    world.ok(&["card", "retry", &id]);
    world.settle();
    assert_eq!(standing(&world, &id), "done 0");
}

#[test]
fn two_seats_review_each_other_within_one_run() {
    let world = reviewed();
    world.up("ann", &both(BUILD, APPROVE));
    world.up("bob", &both(BUILD, APPROVE));
    world.seat("lead", r#"case $PROMPT in *'kind="goal"'*) trantor card add A --seat ann; trantor card add B --seat bob;; esac"#);
    world.ok(&["run", "Write both", "--lead", "lead", "--yes"]);
    for (id, reviewer) in [("1", "bob"), ("2", "ann")] {
        assert!(world.ok(&["card", "show", id]).contains(&format!("approved by {reviewer}:shop")));
    }
}

#[test]
fn a_review_outlives_sigkill_and_passes_on_when_its_reviewer_goes_down() {
    let world = reviewed();
    let (reading, _never) = (world.fifo("reading"), world.fifo("never"));
    world.up("ann", BUILD);
    world.up("bob", r#"echo > "$SHARED/reading"; read line < "$SHARED/never""#);
    let id = add(&world, "Write it", "ann");
    reading.receive();
    kill(Pid::from_raw(world.json(&["status"])["pid"].as_i64().unwrap() as i32), Signal::SIGKILL).unwrap();
    world.up("cyd", &both("true", APPROVE));
    reading.receive();
    assert!(world.ok(&["why", &id]).contains("the verdict of bob:shop"));
    world.ok(&["down", "bob"]);
    world.settle();
    assert_eq!((standing(&world, &id), turns_of(&world, "cyd")), ("done 0".into(), 1));
}

#[test]
fn an_approval_does_not_cover_work_that_changed_after_it() {
    let world = reviewed();
    world.up("ann", r#"case $PROMPT in *'kind="gate"'*) touch mended;; *) touch first;; esac"#);
    let id = add(&world, "Write it", "ann");
    world.settle();
    world.ok(&["init", "--gate", "test -e mended || ! test -e first"]);
    world.ok(&["review", "approve", &id]);
    world.settle();
    assert_eq!(standing(&world, &id), "testing 1");
    world.ok(&["review", "set", "--peer", "off"]);
    world.settle();
    assert_eq!(standing(&world, &id), "done 1");
}

#[test]
fn the_persons_comments_reach_the_seat_wherever_the_card_is() {
    let world = reviewed();
    let (started, go) = (world.fifo("started"), world.fifo("go"));
    world.up("ann", &format!(r#"echo > "$SHARED/started"; read line < "$SHARED/go"; {BUILD}"#));
    let id = add(&world, "Write it", "ann");
    let comment = |text: &str| {
        let card =
            world.id(&["review", "changes", &id, "--at", "1.txt:1", text, "--at", "README.md:-1", "Keep it"]);
        go.send("");
        world.settle();
        card
    };
    let was_told = |text: &str| {
        let prompt = world.read("prompt");
        prompt.contains(&format!("1.txt:1: {text}\nREADME.md:1 (as it was before the change): Keep it"))
    };
    started.receive();
    world.seat("ann", BUILD);
    comment("While doing");
    assert!(was_told("While doing") && standing(&world, &id) == "testing 0");

    world.seat("ann", r#"echo "$PROMPT" > "$SHARED/prompt""#);
    comment("- While testing");
    assert!(was_told("- While testing") && standing(&world, &id) == "doing 0 held");
    assert!(world.ok(&["why", &id]).contains("unchanged after a bounce: human asks for changes"));

    world.seat("ann", BUILD);
    world.ok(&["review", "set", "--peer", "off"]);
    comment("While held");
    assert!(was_told("While held") && standing(&world, &id) == "done 0");

    let follow_up = comment("After landing");
    assert!(follow_up != id && was_told("After landing") && standing(&world, &follow_up) == "done 0");
    let log = world.ok(&["card", "show", &id]);
    assert!(
        ["While doing", "While testing", "While held", "After landing"].iter().all(|text| log.contains(text))
    );
    assert!(world.run(&["review", "changes", &id]).exits(2).contains("say what should change"));
    assert!(world.run(&["review", "changes", &id, "--at", "1.txt", "Why"]).exits(2).contains("PATH:LINE"));
}

#[test]
fn a_gate_under_way_takes_up_new_settings_and_a_swap_does_not_change_whose_work_is_reviewed() {
    let world = reviewed();
    let (entered, leave) = (world.fifo("entered"), world.fifo("leave"));
    let waits_once = r#"mkdir "$SHARED/first-run" || [ -e "$SHARED/free" ] || { echo > "$SHARED/entered"; read line < "$SHARED/leave"; }"#;
    world.ok(&["init", "--gate", waits_once]);
    world.up("claude-a", BUILD);
    world.up("claude-b", &both("true", APPROVE));
    world.up("gemini-a", &both("true", APPROVE));
    world.seat("gpt", "true");
    let id = add(&world, "Write it", "claude-a");
    entered.receive();
    world.ok(&["swap", "claude-a", "gpt"]);
    world.ok(&["review", "set", "--lint", r#"touch "$SHARED/linted""#]);
    entered.receive();
    std::fs::write(world.shared.join("free"), "").unwrap();
    leave.send("");
    world.settle();

    assert_eq!(standing(&world, &id), "done 0");
    assert_eq!(["claude-b", "gemini-a"].map(|seat| turns_of(&world, seat)), [0, 1]);
    assert!(world.shared.join("linted").exists());
}
