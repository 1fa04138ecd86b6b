//! What guests spend. Shells stand in for the CLIs, and write logs as the real ones do.

use std::io::Write;
use std::path::Path;

use serde_json::{Value, json};

use super::Guest;
use crate::support::*;

/// The model `acme` costs a dollar for each thousand tokens out.
fn priced() -> World {
    let world = World::new();
    world.ok(&["init", "--gate", "true"]);
    world.ok(&["prices", "set", "acme", "--input", "0", "--output", "1000"]);
    world
}

fn call(id: &str, model: &str, dollars: i64) -> Value {
    let message = json!({ "id": id, "model": model, "usage": { "output_tokens": dollars * 1000 } });
    json!({ "type": "assistant", "timestamp": jiff::Timestamp::now().to_string(), "message": message })
}

fn append(log: &Path, record: Value) {
    std::fs::create_dir_all(log.parent().unwrap()).unwrap();
    writeln!(std::fs::File::options().create(true).append(true).open(log).unwrap(), "{record}").unwrap();
}

fn spend(world: &World) -> (Option<f64>, Option<i64>) {
    let spend = world.json(&["spend"]);
    (spend["cost_usd"].as_f64(), spend["unknown_turns"].as_i64())
}

#[test]
fn a_guests_calls_are_booked_once_a_turn_for_each_prompt_through_racing_hooks_and_a_restart() {
    let world = priced();
    let (mut guest, log) = (Guest::new(&world, "claude", "a"), world.path("a.jsonl"));
    let payload = json!({ "session_id": "a", "transcript_path": log, "prompt": "Go on" });
    append(&log, call("earlier", "acme", 50));
    guest.hook("SessionStart", payload.clone());
    append(&log, call("one", "acme", 1));
    append(&world.path("a/subagents/agent-x.jsonl"), call("helper", "acme", 2));
    guest.run(&format!(
        "for n in 1 2 3 4; do echo '{payload}' | \"$T\" hook PostToolUse --pid $$ & done; wait"
    ));
    assert_eq!(spend(&world), (Some(3.0), Some(0)));

    world.ok(&["quit"]);
    append(&log, call("two", "acme", 4));
    world.ok(&["status"]);
    guest.hook("UserPromptSubmit", payload.clone());
    append(&log, call("three", "acme", 8));
    guest.hook("Stop", payload);
    let turns = world.items(&["turns"]);
    assert_eq!(column(&turns, "seat"), ["claude-orch:shop"; 2]);
    assert_eq!(Vec::from_iter(turns.iter().map(|turn| turn["cost_usd"].as_f64())), [Some(7.0), Some(8.0)]);
}

#[test]
fn a_guest_that_reaches_the_daily_ceiling_stops_the_crew_and_is_not_kept_going_by_mail() {
    let world = priced();
    world.ok(&["guards", "set", "client_day_usd=20"]);
    let (started, _never) = (world.fifo("started"), world.fifo("never"));
    world.up("ada", r#"echo > "$SHARED/started"; read x < "$SHARED/never""#);
    world.ok(&["send", "ada", "Work"]);
    started.receive();
    let (mut guest, log) = (Guest::new(&world, "claude", "a"), world.path("a.jsonl"));
    guest.hook("SessionStart", json!({}));
    append(&log, call("one", "acme", 21));
    guest.hook("PostToolUse", json!({ "transcript_path": log }));
    world.settle();
    assert_eq!(column(&world.items(&["turns", "--seat", "ada"]), "failure"), ["ceiling"]);
    assert!(world.ok(&["why", "ada"]).contains("client_day_usd"));
    world.ok(&["send", "claude-orch", "More work"]);
    assert_eq!(guest.hook("Stop", json!({})), "");
}

#[test]
fn a_guests_turn_with_no_log_no_count_or_no_price_is_unknown_and_never_free() {
    let world = priced();
    let (mut guest, log) = (Guest::new(&world, "claude", "a"), world.path("a.jsonl"));
    for (turns, record) in (1..).zip([None, Some(call("one", "acme", 0)), Some(call("two", "unheard-of", 1))])
    {
        guest.hook("UserPromptSubmit", json!({ "transcript_path": log }));
        record.into_iter().for_each(|record| append(&log, record));
        guest.hook("Stop", json!({ "transcript_path": log }));
        assert_eq!(spend(&world), (None, Some(turns)));
    }
}

#[test]
fn one_codex_process_that_serves_two_projects_is_booked_to_each() {
    let world = priced();
    let other = world.repository("mill");
    Running::start(world.command(&["init"]).current_dir(&other)).finish().ok();
    let mut codex = Guest::new(&world, "codex", "");
    for (session, cwd, dollars) in [("a", &world.repo, 1), ("b", &other, 2), ("c", &world.shared, 4)] {
        let log = world.path(&format!("rollout-{session}.jsonl"));
        let payload = json!({ "cwd": cwd, "transcript_path": log });
        codex.session = session;
        codex.hook("SessionStart", payload.clone());
        let used =
            json!({ "thread_id": session, "model": "acme", "usage": { "output_tokens": dollars * 1000 } });
        append(&log, json!({ "type": "token_usage_record", "payload": used }));
        codex.hook("Stop", payload);
    }
    for (project, dollars) in [("shop", 1.0), ("mill", 2.0)] {
        let turns = world.items(&["turns", "--project", project]);
        assert_eq!(Vec::from_iter(turns.iter().map(|turn| turn["cost_usd"].as_f64())), [Some(dollars)]);
    }
}

#[test]
fn the_last_call_of_a_guest_that_is_killed_is_booked() {
    let world = priced();
    let (mut guest, log) = (Guest::new(&world, "claude", "a"), world.path("a.jsonl"));
    std::fs::write(&log, "").unwrap();
    guest.hook("SessionStart", json!({ "transcript_path": log }));
    append(&log, call("one", "acme", 3));
    drop(guest);
    super::await_seats(&world, &[]);
    assert_eq!(spend(&world), (Some(3.0), Some(0)));
}
