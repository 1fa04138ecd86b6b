//! Staying awake. A script stands in for `systemd-inhibit`, and holds a file lock for as long as it would inhibit.

use crate::support::*;

/// `policy` may refuse by exiting. Each grant writes its options to the pipe `holding`.
fn with_inhibitor(policy: &str) -> (World, Fifo) {
    let world = World::new();
    let (holding, shared) = (world.fifo("holding"), world.shared.display());
    let hold = r#"exec flock awake sh -c 'echo "$0" >> grants; echo "$0" > holding; exec cat' "$*""#;
    world.install("caffeinate", "exit 1");
    world.install(
        "systemd-inhibit",
        &format!("cd '{shared}'; {policy}\ncase $* in *true) exit;; esac\n{hold}"),
    );
    (world, holding)
}

fn await_release(world: &World) {
    Running::start(world.program("flock").arg(world.shared.join("awake")).arg("true")).finish().ok();
}

#[test]
fn one_inhibitor_spans_a_backoff_the_next_turn_and_the_landing_and_none_is_held_at_rest() {
    let (world, holding) = with_inhibitor("");
    let go = world.fifo("go");
    world.ok(&["init", "--gate", "true"]);
    let fails_once =
        r#"test -e "$SHARED/tried" || { read x < "$SHARED/go"; touch "$SHARED/tried"; exit 1; }"#;
    world.up("ada", &format!(r#"{fails_once}; rm "$SHARED/tried"; touch "file-$TRANTOR_CARD""#));
    world.settle();
    assert_eq!(world.read("grants"), "");
    for round in 1..=2 {
        world.ok(&["card", "add", "Work", "--seat", "ada"]);
        assert!(holding.receive().contains("--what=sleep:idle"));
        go.send("");
        world.settle();
        await_release(&world);
        assert_eq!(world.read("grants").lines().count(), round);
    }
    assert_eq!(column(&world.items(&["card", "list"]), "status"), ["done"; 2]);
}

#[test]
fn a_refusal_is_tried_again_and_the_kill_switch_lets_the_machine_sleep() {
    let (world, holding) = with_inhibitor("echo >> asked; test $(wc -l < asked) -gt 2 || exit 1");
    let _never = world.fifo("go");
    world.up("ada", r#"read x < "$SHARED/go""#);
    world.ok(&["send", "ada", "Work"]);
    assert!(holding.receive().contains("--what=sleep:idle"));
    world.ok(&["kill"]);
    await_release(&world);
}

#[test]
fn a_session_that_may_not_block_sleep_blocks_idling_and_doctor_says_what_is_left() {
    let (world, holding) = with_inhibitor("case $1 in *sleep*) echo Access denied >&2; exit 1;; esac");
    assert!(world.run(&["doctor"]).stdout.contains("– awake    this session may block only idling"));
    let _never = world.fifo("go");
    world.up("ada", r#"read x < "$SHARED/go""#);
    world.ok(&["send", "ada", "Work"]);
    assert!(holding.receive().contains("--what=idle"));

    world.install("systemd-inhibit", "echo Failed to connect to bus >&2; exit 1");
    let report = world.run(&["doctor"]).stdout;
    assert!(report.contains("(Failed to connect to bus), so the machine may sleep"), "{report}");
    world.install("caffeinate", r#"test "$*" = '-i -s true'"#);
    assert!(world.run(&["doctor"]).stdout.contains("✓ awake    caffeinate"));
}
