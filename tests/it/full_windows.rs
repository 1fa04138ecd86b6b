//! The real CLIs as seats whose window fills in the middle of a turn, with a scripted model on loopback.

use serde_json::json;

use crate::real_crew;
use crate::scripted_model::{ScriptedModel, Step};
use crate::support::*;
use crate::vendors::{define, price, world_with};

const WARNING: &str = "your context window is nearly full";

/// Repeats `work` while holding `held` tokens, so only the warning can end its first turn.
fn tireless(held: i64, work: Step, on_warning: Step) -> ScriptedModel {
    ScriptedModel::start(move |talk| {
        if talk.has("left this handoff") {
            let finish = talk.tool_results.is_empty().then(|| Step::Shell("echo successor > built".into()));
            finish.unwrap_or(Step::Text("Complete.".into()))
        } else if talk.is_side_request || talk.has("The handoff is saved") {
            Step::Text("Goodbye.".into())
        } else if talk.has(WARNING) {
            on_warning.clone()
        } else {
            // OpenCode stops a model that repeats a call exactly.
            let work = match &work {
                Step::Shell(command) => Step::Shell(format!("{command} # {}", talk.tool_results.len())),
                Step::Relay(tool, _) => {
                    Step::Relay(tool, json!({ "query": format!("nail{}", talk.tool_results.len()) }))
                }
                other => other.clone(),
            };
            Step::Holding(held, Box::new(work))
        }
    })
}

fn hand_off() -> Step {
    Step::Relay("relay_handoff", json!({ "summary": "Oil the hinge" }))
}

fn shell_work() -> Step {
    Step::Shell("echo half > built".into())
}

fn relay_work() -> Step {
    Step::Relay("relay_search", json!({}))
}

/// Returns the one handoff.
#[track_caller]
fn a_successor_finishes_the_card(world: &World, seat: &str) -> serde_json::Value {
    world.ok(&["up", seat]);
    let name = seat.split(':').next().unwrap();
    world.ok(&["card", "add", "Build it", "--seat", name]);
    world.settle();
    let story = || format!("{}{}", world.ok(&["turns"]), world.ok(&["logs", name]));
    assert_eq!(column(&world.items(&["turns"]), "outcome"), ["ok", "ok"], "{}", story());
    assert_eq!(world.git(&["show", "trantor/landing:built"]), "successor");
    let mut handoffs = world.items(&["handoff", "list"]);
    handoffs.retain(|handoff| handoff["state"] != "replaced");
    assert_eq!(column(&handoffs, "state"), ["taken"]);
    handoffs.remove(0)
}

#[test]
#[ignore = "needs the real claude and codex on the PATH"]
fn claude_hears_it_before_it_would_compact() {
    let model = tireless(160_000, shell_work(), hand_off());
    let world = real_crew::world_with(&model);
    assert_eq!(a_successor_finishes_the_card(&world, "claude:claude-haiku-4-5")["text"], "Oil the hinge");
}

#[test]
#[ignore = "needs the real claude and codex on the PATH"]
fn a_seat_that_hears_it_and_only_stops_does_not_hand_in_half_its_card() {
    let model = tireless(160_000, shell_work(), Step::Text("Stopped halfway.".into()));
    let world = real_crew::world_with(&model);
    let digest = a_successor_finishes_the_card(&world, "claude:claude-haiku-4-5");
    assert!(digest["authored"] == false && text(&digest["text"]).contains("Stopped halfway."), "{digest}");
}

#[test]
#[ignore = "needs the real claude and codex on the PATH"]
fn codex_hears_it_at_nine_tenths() {
    let model = tireless(86_000, shell_work(), hand_off());
    let world = real_crew::world_with(&model);
    // Codex reports 95% of this as its window.
    let config = world.path("user/.codex/config.toml");
    let settings = format!("model_context_window = 100000\n{}", std::fs::read_to_string(&config).unwrap());
    std::fs::write(config, settings).unwrap();
    assert_eq!(a_successor_finishes_the_card(&world, "codex")["text"], "Oil the hinge");
}

#[test]
#[ignore = "needs kimi on PATH"]
fn kimi_hears_it_with_its_next_relay_tool() {
    let model = tireless(200_000, relay_work(), hand_off());
    let world = world_with(&model);
    define(&world, "kimi", "kimi", "", model.kimi_env());
    price(&world, "acme-large");
    assert_eq!(a_successor_finishes_the_card(&world, "kimi")["text"], "Oil the hinge");
}

#[test]
#[ignore = "needs gemini on PATH"]
fn gemini_hears_it_with_its_next_relay_tool() {
    let model = tireless(480_000, relay_work(), hand_off());
    let world = world_with(&model);
    define(&world, "gemini", "gemini", "", model.gemini_env(&world.path("user")));
    price(&world, "gemini-2.5-pro");
    assert_eq!(a_successor_finishes_the_card(&world, "gemini")["text"], "Oil the hinge");
}

#[test]
#[ignore = "needs opencode on PATH"]
fn opencode_hears_it_with_its_next_relay_tool() {
    let model = tireless(180_000, relay_work(), hand_off());
    let world = world_with(&model);
    define(&world, "acme", "opencode", "provider = 'acme'\nmodel = 'acme-small'", model.opencode_env());
    assert_eq!(a_successor_finishes_the_card(&world, "acme")["text"], "Oil the hinge");
}
