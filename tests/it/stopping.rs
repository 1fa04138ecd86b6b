//! The kill switch, `stop`, `quit` and SIGKILL: processes end, and work is kept.

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::support::*;

/// Starts a child in a session of its own that ignores SIGTERM, says both pids, and hangs, once.
const STUBBORN: &str = r#"
    [ -e "$SHARED/calm" ] && exit 0
    echo half-done > draft.txt
    setsid sh -c 'trap "" TERM HUP; echo $$ > "$SHARED/pids"; sleep 600' &
    echo $$ > "$SHARED/pids"; sleep 600"#;

fn is_alive(pid: &str) -> bool {
    std::fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
}

/// A world whose seat `ann` is stuck in a turn, and that turn's processes.
fn stuck(work: &[&str]) -> (World, [String; 2]) {
    let world = World::new();
    let pids = world.fifo("pids");
    world.up("ann", STUBBORN);
    world.ok(work);
    let pids = [pids.receive(), pids.receive()].map(|pid| world.process(&pid));
    std::fs::write(world.shared.join("calm"), "").unwrap();
    (world, pids)
}

fn sigkill(world: &World) {
    kill(Pid::from_raw(world.json(&["status"])["pid"].as_i64().unwrap() as i32), Signal::SIGKILL).unwrap();
}

fn outcomes(world: &World) -> Vec<String> {
    column(&world.items(&["turns"]), "outcome")
}

#[test]
fn the_switch_ends_whole_trees_keeps_the_mail_and_outlasts_a_restart() {
    let (world, pids) = stuck(&["send", "ann", "work"]);
    world.ok(&["kill"]);
    assert!(!pids.iter().any(|pid| is_alive(pid)));
    assert_eq!(column(&world.items(&["messages", "--to", "ann"]), "state"), ["pending"]);
    sigkill(&world);
    world.settle();
    assert_eq!(
        (world.json(&["status"])["killed"].as_bool(), outcomes(&world)),
        (Some(true), vec!["interrupted".into()])
    );
    world.ok(&["resume"]);
    world.settle();
    assert_eq!(outcomes(&world), ["interrupted", "ok"]);
}

#[test]
fn the_switch_ends_a_gate_and_the_card_lands_after_it_with_no_bounce() {
    let world = World::new();
    let pids = world.fifo("pids");
    world.up("ann", "echo 1 > a.txt");
    world.ok(&[
        "init",
        "--gate",
        r#"[ ! -e a.txt -o -e "$SHARED/calm" ] || { echo $$ > "$SHARED/pids"; sleep 600; }"#,
    ]);
    world.ok(&["card", "add", "A", "--seat", "ann"]);
    let gate = world.process(&pids.receive());
    world.ok(&["kill"]);
    assert!(!is_alive(&gate));
    world.settle();
    assert_eq!(world.json(&["card", "show", "1"])["status"], "testing");
    std::fs::write(world.shared.join("calm"), "").unwrap();
    world.ok(&["resume"]);
    world.settle();
    let card = world.json(&["card", "show", "1"]);
    assert_eq!((text(&card["status"]), text(&card["bounces"])), ("done".into(), "0".into()));
}

#[test]
fn a_stopped_seat_rests_until_it_is_spoken_to() {
    let (world, pids) = stuck(&["send", "ann", "work"]);
    world.ok(&["stop", "ann"]);
    world.settle();
    assert!(!pids.iter().any(|pid| is_alive(pid)));
    assert_eq!(outcomes(&world), ["interrupted"]);
    world.ok(&["send", "ann", "go on"]);
    world.settle();
    assert_eq!(column(&world.items(&["messages", "--to", "ann"]), "state"), ["done"; 2]);
}

#[test]
fn quit_ends_the_turn_and_the_next_start_goes_on_from_its_edits() {
    let (world, pids) = stuck(&["card", "add", "Draft", "--seat", "ann"]);
    world.ok(&["quit"]);
    assert!(!pids.iter().any(|pid| is_alive(pid)));
    assert_eq!(world.git(&["show", "trantor/card/1:draft.txt"]), "half-done");
    world.settle();
    assert_eq!(outcomes(&world), ["interrupted", "ok"]);
}

#[test]
fn after_sigkill_no_process_is_left_and_the_next_start_lands_the_card() {
    let (world, pids) = stuck(&["card", "add", "Draft", "--seat", "ann"]);
    sigkill(&world);
    world.settle();
    assert!(!pids.iter().any(|pid| is_alive(pid)));
    assert_eq!(outcomes(&world), ["orphaned", "ok"]);
    assert_eq!(world.git(&["show", "trantor/landing:draft.txt"]), "half-done");
}

#[test]
fn down_keeps_uncommitted_work_and_gc_frees_none_of_it() {
    let (world, _) = stuck(&["card", "add", "Draft", "--seat", "ann"]);
    world.ok(&["down"]);
    world.settle();
    world.ok(&["gc"]);
    assert_eq!(world.git(&["show", "trantor/card/1:draft.txt"]), "half-done");
    world.ok(&["up", "ann"]);
    world.settle();
    assert_eq!(world.git(&["show", "trantor/landing:draft.txt"]), "half-done");
    world.ok(&["down"]);
    world.ok(&["gc"]);
    assert_eq!(world.git(&["branch", "--list", "trantor/card/*"]), "");
    assert!(!std::path::Path::new(&text(&world.items(&["seats"])[0]["worktree"])).exists());
}

/// Each life of the application is a little longer than the last, so the cuts fall on different steps.
#[test]
fn a_crew_killed_again_and_again_loses_nothing_and_lands_each_card_once() {
    let world = World::new();
    world.up("ear", "true");
    for seat in ["ann", "bob"] {
        world.up(seat, r#"echo "$TRANTOR_CARD" > "file-$TRANTOR_CARD"; trantor send ear "built $TRANTOR_CARD" >/dev/null"#);
    }
    world.ok(&["init", "--gate", "test -e README.md"]);
    world.ok(&["card", "add", "One", "--seat", "ann"]);
    world.ok(&["card", "add", "Two", "--seat", "bob"]);
    world.ok(&["card", "add", "Three", "--seat", "ann", "--after", "2"]);
    let mut sent = Vec::new();
    for round in 0..24 {
        sent.push(world.id(&["send", "ear", &format!("letter {round}")]));
        // Polling the status is what lets a varying amount of work happen before the kill.
        (0..round * 2).take_while(|_| world.json(&["status"])["busy"] == true).for_each(drop);
        sigkill(&world);
    }
    world.settle();
    assert_eq!(column(&world.items(&["card", "list"]), "status"), ["done"; 3]);
    assert_eq!(world.git(&["rev-list", "--count", "main..trantor/landing"]), "3");
    let mail = world.items(&["messages", "--to", "ear"]);
    assert_eq!(column(&mail, "state"), ["done"; 27]);
    assert!(sent.iter().all(|id| column(&mail, "id").contains(id)));
    assert!(outcomes(&world).contains(&"orphaned".to_owned()));
}

#[test]
fn an_application_whose_socket_is_deleted_stops_so_that_the_switch_still_works() {
    let (world, pids) = stuck(&["send", "ann", "work"]);
    std::fs::remove_file(world.home.join("socket")).unwrap();
    world.ok(&["kill"]);
    assert!(!pids.iter().any(|pid| is_alive(pid)));
}
