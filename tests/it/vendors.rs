//! The real OpenCode, Kimi and Gemini as seats, with a scripted model on loopback.

use std::collections::BTreeMap;

use serde_json::json;

use crate::scripted_model::{Conversation, ScriptedModel, Step, Vendor};
use crate::support::*;

/// Asks the relay who it is, and builds the card by writing that down.
fn builder(talk: &Conversation) -> Step {
    match &talk.tool_results[..] {
        [] => Step::Relay("relay_whoami", json!({})),
        [me] => {
            let name = ["acme", "kimi", "gemini", "agent"]
                .into_iter()
                .find(|name| me.contains(&format!("{name}:shop")));
            Step::Shell(format!("echo {} >built", name.unwrap_or("nobody")))
        }
        _ => Step::Text("Built.".to_owned()),
    }
}

/// A project whose gate wants the file `built`, and whose provider `acme` is the model.
pub fn world_with(model: &ScriptedModel) -> World {
    let world = World::new();
    world.ok(&["init", "--gate", "test -s built"]);
    world.ok(&["provider", "add", "acme", "--key", "acme-secret-key", "--base-url", &model.url()]);
    world
}

/// Defines a seat that finds `cli` where this process does.
pub fn define(world: &World, name: &str, cli: &str, settings: &str, mut env: BTreeMap<String, String>) {
    let folder = |name: &str| {
        let program = which::which(name).unwrap_or_else(|_| panic!("{name} is not on the PATH"));
        program.parent().unwrap().display().to_string()
    };
    env.insert("PATH".into(), format!("{}:{}:/usr/local/bin:/usr/bin:/bin", folder(cli), folder("node")));
    let env: String = env.iter().map(|(name, value)| format!("{name} = {value:?}\n")).collect();
    world.configure(&format!("[seats.{name}]\n{settings}\n[seats.{name}.env]\n{env}"));
}

pub fn price(world: &World, model: &str) {
    world.ok(&["prices", "set", model, "--input", "1", "--output", "5"]);
}

/// Gives `seat` a card and checks that `builder` landed it.
#[track_caller]
fn lands(world: &World, seat: &str, builder: &str) {
    let card = world.id(&["card", "add", "Build it", "--seat", seat]);
    world.settle();
    let story = || format!("{}{}", world.ok(&["turns"]), world.ok(&["logs", builder]));
    assert_eq!(world.json(&["card", "show", &card])["status"], "done", "{}", story());
    let branch = text(&world.json(&["init"])["branch"]);
    assert_eq!(world.git(&["show", &format!("{branch}:built")]), builder);
    // Trantor cannot tell which CLI an ACP agent is, and so asks about its statistics.
    if builder != "agent" {
        assert_eq!(column(&world.items(&["approvals"]), "summary"), [""; 0]);
    }
}

#[track_caller]
fn books_what_was_served(world: &World, model: &ScriptedModel, vendor: Vendor) {
    let (turn, served) = (&world.items(&["turns"])[0], model.served(vendor));
    let booked = ["input_tokens", "output_tokens", "cache_read_tokens"].map(|field| turn[field].as_i64());
    assert_eq!(booked, [served.input, served.output, served.cache_read].map(Some));
    assert!(turn["partial"] == false && turn["cost_usd"].as_f64() > Some(0.0), "{turn}");
}

#[test]
#[ignore = "needs opencode on PATH"]
fn opencode_lands_a_card_on_the_model_picked_from_its_providers_list() {
    let model = ScriptedModel::start(builder);
    let world = world_with(&model);
    define(&world, "acme", "opencode", "provider = 'acme'", model.opencode_env());
    let crew = world.json(&["up", "acme", "--difficulty", "hard"]);
    let seat = ["driver", "model", "pool"].map(|field| text(&crew["seats"][0][field]));
    assert_eq!(seat, ["opencode", "acme/acme-large", "acme"]);

    lands(&world, "acme", "acme");
    books_what_was_served(&world, &model, Vendor::Chat);
    assert!(
        model.conversations().iter().all(|talk| talk.model == "acme-large" && talk.key == "acme-secret-key")
    );
    assert!(!world.path("user/.config").exists());
}

#[test]
#[ignore = "needs kimi on PATH"]
fn kimi_lands_a_card() {
    let model = ScriptedModel::start(builder);
    let world = world_with(&model);
    define(&world, "kimi", "kimi", "", model.kimi_env());
    price(&world, "acme-large");
    world.ok(&["up", "kimi"]);
    lands(&world, "kimi", "kimi");
    books_what_was_served(&world, &model, Vendor::Chat);
    assert!(!world.path("user/.kimi-code").exists());
}

#[test]
#[ignore = "needs gemini on PATH"]
fn gemini_lands_a_card() {
    let model = ScriptedModel::start(builder);
    let world = world_with(&model);
    define(&world, "gemini", "gemini", "", model.gemini_env(&world.path("user")));
    price(&world, "gemini-2.5-pro");
    world.ok(&["up", "gemini"]);
    lands(&world, "gemini", "gemini");
    books_what_was_served(&world, &model, Vendor::Gemini);
    assert_eq!(world.json(&["guards"])["unmetered"], json!([]));
}

#[test]
#[ignore = "needs gemini on PATH"]
fn any_acp_agent_lands_a_card_and_is_named_as_unmetered() {
    let model = ScriptedModel::start(builder);
    let world = world_with(&model);
    let settings = format!(
        "driver = 'acp'\ncommand = ['gemini', '--acp', '--skip-trust']\nwritable = [{:?}]",
        world.shared
    );
    define(&world, "agent", "gemini", &settings, model.gemini_env(&world.shared));
    price(&world, "gemini-2.5-pro");
    world.ok(&["up", "agent"]);
    lands(&world, "agent", "agent");
    books_what_was_served(&world, &model, Vendor::Gemini);
    assert_eq!(world.json(&["guards"])["unmetered"], json!(["agent:shop"]));
}

#[test]
#[ignore = "needs kimi and opencode on PATH"]
fn a_card_passes_from_kimi_out_of_quota_to_a_provider_through_opencode() {
    let model = ScriptedModel::start(|talk| match (talk.key.as_str(), talk.tool_results.len()) {
        ("scripted-key", 1..) => Step::HttpError(429),
        _ => builder(talk),
    });
    let world = world_with(&model);
    define(&world, "kimi", "kimi", "fallback = ['acme']", model.kimi_env());
    define(&world, "acme", "opencode", "provider = 'acme'", model.opencode_env());
    price(&world, "acme-large");
    world.ok(&["up", "kimi"]);
    lands(&world, "kimi", "acme");
    assert_eq!(world.items(&["turns"])[0]["failure"], "quota");
}

#[test]
#[ignore = "needs gemini on PATH"]
fn gemini_on_a_key_from_the_shell_is_held_until_its_model_has_a_price() {
    let model = ScriptedModel::start(builder);
    let world = world_with(&model);
    let mut env = model.gemini_env(&world.path("user"));
    env.remove("GEMINI_CLI_HOME");
    let settings = std::fs::read_to_string(world.path("user/.gemini/settings.json")).unwrap();
    std::fs::write(
        world.path("user/.gemini/settings.json"),
        settings.replace("gemini-2.5-pro", "gemini-99-pro"),
    )
    .unwrap();
    define(&world, "gemini", "gemini", "", BTreeMap::new());
    Running::start(world.command(&["up", "gemini"]).envs(env)).finish().ok();
    let card = world.id(&["card", "add", "Build it", "--seat", "gemini"]);
    world.settle();
    let turns = world.items(&["turns"]);
    assert!(turns[0]["billing"] == "api" && json!(turns).to_string().contains("has no price"), "{turns:?}");
    assert_ne!(world.json(&["card", "show", &card])["status"], "done");
}
