//! While the person is away: schedules, the phone and the digest.

mod ntfy;
mod phone;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::json;

use crate::support::*;
use crate::terminal::Terminal;

const LEAD: &str = r#"case $PROMPT in
    *"has settled"*) echo "All finished.";;
    *'kind="goal"'*) test -e a.txt && echo "Nothing to do." || trantor card add "Write a" --seat ann >/dev/null;;
    esac"#;

fn crewed() -> World {
    let world = World::new();
    world.seat("lead", LEAD);
    world.seat("ann", "echo 1 > a.txt; trantor report --cost-usd 0.25");
    world
}

fn sigkill(world: &World) {
    let pid = Pid::from_raw(world.json(&["status"])["pid"].as_i64().unwrap() as i32);
    kill(pid, Signal::SIGKILL).unwrap();
}

/// Stands in for time that passes while the application is not running.
fn meanwhile(world: &World, sql: &str) {
    world.ok(&["quit"]);
    rusqlite::Connection::open(world.home.join("state/trantor.db")).unwrap().execute_batch(sql).unwrap();
}

const MISS_A_WEEK: &str = "UPDATE schedules SET next = next - 7 * 86400000";

fn await_goal(world: &World, number: usize, state: &str) {
    world.until(state, || {
        world.items(&["goal", "list"]).get(number - 1).filter(|goal| goal["state"] == state).map(drop)
    });
}

#[test]
fn a_missed_run_happens_once_asks_for_its_plan_and_the_next_finds_nothing_to_do() {
    let world = crewed();
    let add = ["--json", "schedule", "add", "30 2 * * *", "make a", "--lead", "lead"];
    let added = Running::start(world.command(&add).env("TZ", "JST-9")).finish().json();
    assert!(text(&added["next"]).ends_with("T17:30:00.000Z"), "{added}");
    assert_eq!((&added["cron"], &added["ceiling_usd"]), (&json!("30 2 * * *"), &json!(25.0)));

    meanwhile(&world, MISS_A_WEEK);
    await_goal(&world, 1, "proposed");
    assert!(text(&world.items(&["schedule", "list"])[0]["next"]).ends_with("T17:30:00.000Z"));
    assert!(world.run(&["schedule", "run", "1"]).exits(1).contains("has not ended"));
    let digest = world.json(&["digest"]);
    assert_eq!((&digest["needs_you"][0]["kind"], &digest["landed"]), (&json!("approval"), &json!([])));
    world.ok(&["approve", &text(&digest["needs_you"][0]["id"])]);
    await_goal(&world, 1, "done");
    world.ok(&["inbox", "--read"]);

    world.ok(&["schedule", "run", "1"]);
    await_goal(&world, 2, "done");
    assert_eq!((world.items(&["inbox"]), world.items(&["goal", "list"]).len()), (vec![], 2));
    let page = world.ok(&["digest"]);
    for said in ["1 card landed, for $0.25", "1 scheduled run found nothing", "#1 Write a", "Nothing waits"] {
        assert!(page.contains(said), "{said}: {page}");
    }
    world.ok(&["schedule", "rm", "1"]);
    assert!(world.items(&["schedule", "list"]).is_empty());
}

#[test]
fn a_goal_for_later_outlasts_a_crash_and_greets_the_person_who_comes_back() {
    let world = crewed();
    world.ok(&["run", "make a", "--lead", "lead", "--yes", "--at", "1h"]);
    sigkill(&world);
    world.ok(&["run", "make a", "--lead", "lead", "--yes", "--at", "1s"]);
    await_goal(&world, 1, "done");
    assert_eq!(column(&world.items(&["schedule", "list"]), "id"), ["1"]);

    let mut terminal = Terminal::attach(&world, 80, 24);
    assert!(!terminal.shows("Done 1").text().contains("While you were away"));
    drop(terminal);
    meanwhile(&world, "UPDATE visit SET seen_at = seen_at - 8 * 3600000");
    Terminal::attach(&world, 80, 24).shows("While you were away").shows("#1 Write a").shows("$0.25");
}

#[test]
fn the_digest_names_each_thing_that_waits_with_a_command_that_settles_it() {
    let world = World::new();
    world.ok(&["init", "--gate", "true"]);
    world.up("ann", "echo a > a.txt");
    world.up("bob", "echo b > a.txt");
    world.up("cy", r#"trantor card move "$TRANTOR_CARD" failed --note "no spec""#);
    world.up("di", r#"case $PROMPT in *Blue*) ;; *) trantor ask --person "Colour?" --choice Blue;; esac"#);
    world.ok(&["card", "add", "Hard", "--seat", "cy"]);
    world.ok(&["card", "add", "Twice", "--attempts", "2", "--seat", "ann", "--seat", "bob"]);
    world.ok(&["send", "di", "paint"]);
    world.settle();
    let needs = || world.json(&["digest"])["needs_you"].as_array().unwrap().clone();
    assert_eq!(column(&needs(), "kind"), ["question", "held_card", "pick"]);
    assert_eq!(world.items(&["waiting"])[0]["choices"], json!(["Blue"]));

    world.seat("cy", "echo c > c.txt");
    for command in column(&needs(), "command") {
        world.ok(&command.replace("\"TEXT\"", "Blue").split(' ').skip(1).collect::<Vec<_>>());
    }
    world.ok(&["card", "pick", "2", "ann"]);
    world.settle();
    assert!(needs().is_empty());
    assert_eq!(column(world.json(&["digest"])["landed"].as_array().unwrap(), "title"), ["Hard", "Twice"]);
}

#[test]
fn a_wrong_time_lead_or_server_is_refused_with_the_fix_and_stores_nothing() {
    let world = crewed();
    for (args, status, said) in [
        (&["schedule", "add", "every night", "x"][..], 2, "30 2 * * MON-FRI"),
        (&["schedule", "add", "0 0 30 2 *", "x"], 2, "no day that exists"),
        (&["schedule", "add", "@daily", " "], 2, "empty"),
        (&["schedule", "add", "@daily", "x", "--lead", "laed"], 1, "laed"),
        (&["schedule", "add", "@daily", "x", "--also", "nope"], 1, "no project"),
        (&["schedule", "run", "7"], 1, "schedule list"),
        (&["run", "x", "--at", "2001-01-01 10:00"], 2, "in the past"),
        (&["phone", "on"], 2, "could press the buttons"),
        (&["phone", "on", "--server", "ftp://example.com"], 2, "https://ntfy.example.com"),
        (&["phone", "on", "--server", "https://me:hush@example.com"], 2, "--secret"),
    ] {
        let refusal = world.run(args).exits(status);
        assert!(refusal.contains(said) && !refusal.contains("hush"), "{args:?}: {refusal}");
    }
    assert!(world.items(&["schedule", "list"]).is_empty() && world.json(&["phone"])["topic"].is_null());
}
