//! A disk that is really full: a small tmpfs in a mount namespace of the test's own.
#![cfg(target_os = "linux")]

use super::*;

/// Set for the copy of the test that runs inside the namespace.
const SMALL_DISK: &str = "TRANTOR_TEST_SMALL_DISK";

/// Runs the calling test again, inside the namespace, where this gives it a world on the small disk.
fn on_a_small_disk(test: &str) -> Option<World> {
    if let Some(disk) = std::env::var_os(SMALL_DISK) {
        return Some(World::at(disk.as_ref(), "trantor"));
    }
    let disk = tempfile::tempdir().unwrap();
    let mut inside = Command::new("unshare");
    inside.args([
        "--map-root-user",
        "--mount",
        "sh",
        "-c",
        r#"mount -t tmpfs -o size=48m tmpfs "$0" && exec "$@""#,
    ]);
    inside.arg(disk.path()).arg(std::env::current_exe().unwrap()).env(SMALL_DISK, disk.path());
    let ran = inside.args(["--ignored", "--exact", &format!("faults::disk::{test}")]).output().unwrap();
    let said = String::from_utf8_lossy(&[ran.stdout, ran.stderr].concat()).into_owned();
    assert!(said.contains("1 passed"), "{said}");
    None
}

fn fill(world: &World) {
    let mut filler = std::fs::File::options().create(true).append(true).open(world.path("filler")).unwrap();
    while filler.write_all(&[7; 4096]).is_ok() {}
}

fn free(world: &World) {
    std::fs::remove_file(world.path("filler")).unwrap();
}

#[test]
#[ignore = "needs unshare and a kernel that allows a mount namespace"]
fn a_full_disk_refuses_mail_by_name_leaves_the_switch_working_and_loses_nothing() {
    let Some(world) =
        on_a_small_disk("a_full_disk_refuses_mail_by_name_leaves_the_switch_working_and_loses_nothing")
    else {
        return;
    };
    let (begun, _never) = (world.fifo("begun"), world.fifo("never"));
    world.up("ear", "true");
    world.up(
        "ann",
        r#"[ -e work ] || { echo kept > work; echo $$ > "$SHARED/begun"; read _ < "$SHARED/never"; }"#,
    );
    world.ok(&["card", "add", "Work", "--seat", "ann"]);
    let pid = world.process(&begun.receive());

    fill(&world);
    let mut sends = (0..).map(|count| world.run(&["send", "ear", &format!("letter {count}")]));
    let stored = sends
        .by_ref()
        .position(|ran| ran.code != Some(0) && ran.exits(1).contains("the disk is full"))
        .unwrap();
    assert_eq!(card(&world, "1").0, "doing");
    world.ok(&["kill"]);
    assert!(!std::path::Path::new(&format!("/proc/{pid}")).exists());
    let application = world.json(&["status"])["pid"].as_i64().unwrap() as i32;
    nix::sys::signal::kill(nix::unistd::Pid::from_raw(application), nix::sys::signal::SIGKILL).unwrap();
    let restart = world.run(&["status"]);
    assert!(restart.code == Some(0) || restart.stderr.contains("space"), "{restart:?}");

    free(&world);
    assert_eq!(world.json(&["status"])["killed"], true);
    world.ok(&["resume"]);
    world.settle();
    assert_landed(&world, "1");
    assert_eq!(world.git(&["show", "trantor/landing:work"]), "kept");
    assert_eq!(column(&world.items(&["messages", "--to", "ear"]), "state"), vec!["done"; stored]);
}

#[test]
#[ignore = "needs unshare and a kernel that allows a mount namespace"]
fn a_turn_and_a_gate_that_meet_a_full_disk_go_on_unaided_and_cost_no_bounce() {
    let Some(world) =
        on_a_small_disk("a_turn_and_a_gate_that_meet_a_full_disk_go_on_unaided_and_cost_no_bounce")
    else {
        return;
    };
    let (begun, go) = (world.fifo("begun"), world.fifo("go"));
    let pause = r#"echo $$ > "$SHARED/begun"; read _ < "$SHARED/go""#;
    world.up("ann", &format!("[ -e work ] || {{ echo kept > work; {pause}; }}"));
    let gate =
        format!(r#"[ -e work ] && mkdir "$SHARED/once" && {{ {pause}; }}; head -c 200000 /dev/zero > built"#);
    world.ok(&["init", "--gate", &gate]);
    world.ok(&["card", "add", "Work", "--seat", "ann"]);
    for _turn_then_gate in 0..2 {
        begun.receive();
        fill(&world);
        go.send("");
        // It ends without a sign, since nothing can be stored or logged.
        std::thread::sleep(Duration::from_secs(3));
        assert_ne!(card(&world, "1").0, "done");
        free(&world);
    }
    world
        .until("the card is settled", || (card(&world, "1") != ("testing".into(), "0".into())).then_some(()));
    assert_landed(&world, "1");
    assert_eq!(world.git(&["show", "trantor/landing:work"]), "kept");
}

#[test]
#[ignore = "needs unshare and a kernel that allows a mount namespace"]
fn a_card_whose_tests_fill_the_disk_is_held_after_three_tries_and_the_next_card_lands() {
    let Some(world) =
        on_a_small_disk("a_card_whose_tests_fill_the_disk_is_held_after_three_tries_and_the_next_card_lands")
    else {
        return;
    };
    world.up("ann", r#"echo built > "card-$TRANTOR_CARD""#);
    // It leaves less than the floor, and enough to store that.
    let greedy = r#"cd "$SHARED"; head -c $(($(df -k --output=avail . | tail -1) - 900))K /dev/zero > junk"#;
    world.ok(&["init", "--gate", &format!("test ! -e card-1 || {{ {greedy}; exit 1; }}")]);
    world.ok(&["card", "add", "Greedy", "--seat", "ann"]);
    for tries in 1..=3 {
        world.until("the gate has ended on a low disk", || {
            let events = column(&world.items(&["events"]), "kind");
            let begun = events.iter().filter(|kind| *kind == "gate.started").count();
            (begun == tries && world.json(&["status"])["busy"] == false).then_some(())
        });
        assert_eq!(world.json(&["card", "show", "1"])["held"].is_string(), tries == 3);
        world.ok(&["quit"]);
        std::fs::remove_file(world.shared.join("junk")).unwrap();
    }
    assert!(world.ok(&["inbox"]).contains("is held: its gate ended on a full disk 3 times"));
    assert_eq!(card(&world, "1"), ("doing".into(), "0".into()));
    world.ok(&["card", "add", "Modest", "--seat", "ann"]);
    world.settle();
    assert_landed(&world, "2");
}
