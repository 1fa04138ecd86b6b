//! Providers, their listings, and seats on their APIs, with a scripted model on loopback.

use serde_json::{Value, json};

use crate::scripted_model::{Conversation, ScriptedModel, Step, Vendor};
use crate::support::*;

const KEY: &str = "acme-secret-key";

fn with_provider(
    dialect: &str,
    script: impl Fn(&Conversation) -> Step + Send + Sync + 'static,
) -> (World, ScriptedModel) {
    let (world, model) = (World::new(), ScriptedModel::start(script));
    world.ok(&["init"]);
    world.ok(&["provider", "add", "acme", "--key", KEY, "--base-url", &model.url(), "--dialect", dialect]);
    (world, model)
}

fn say(text: &str) -> Step {
    Step::Text(text.to_owned())
}

fn whoami(talk: &Conversation) -> Step {
    talk.tool_results.first().map_or(Step::Relay("relay_whoami", json!({})), |me| say(me))
}

/// Sends a message and returns the turn that it starts, once that has ended.
fn turn(world: &World, seat: &str, text: &str) -> Value {
    let earlier = world.items(&["turns", "--seat", seat]).len();
    world.ok(&["send", seat, text]);
    world.until("the turn ends", || {
        world
            .items(&["turns", "--seat", seat])
            .into_iter()
            .nth(earlier)
            .filter(|turn| turn["outcome"] != "running")
    })
}

pub fn files_with(folder: &std::path::Path, secret: &str) -> Vec<String> {
    let mut found = Vec::new();
    for entry in folder.read_dir().unwrap().map(Result::unwrap) {
        let kind = entry.file_type().unwrap();
        if kind.is_dir() {
            found.extend(files_with(&entry.path(), secret));
        } else if kind.is_file()
            && String::from_utf8_lossy(&std::fs::read(entry.path()).unwrap_or_default()).contains(secret)
        {
            found.push(entry.file_name().into_string().unwrap());
        }
    }
    found
}

#[test]
fn a_listing_is_read_to_its_last_page_and_brings_prices_and_picks() {
    let (world, _model) = with_provider("openai", whoami);
    let models = world.items(&["models", "acme"]);
    assert_eq!(column(&models, "id"), ["acme-small", "acme-chat", "acme-large"]);
    let picks = |at: usize| models[at]["picked_for"].as_array().unwrap().clone();
    assert!(picks(0).contains(&json!("easy")) && picks(1).is_empty() && picks(2).contains(&json!("hard")));

    let prices = world.items(&["prices"]);
    let large = prices.iter().find(|price| price["model"] == "acme-large").unwrap();
    assert_eq!(
        [&large["input"], &large["output"], &large["window"]],
        [&json!(10.0), &json!(50.0), &json!(200_000)]
    );
    assert!(large["origin"] == "listed by acme" && text(&large["date"]).parse::<jiff::civil::Date>().is_ok());

    for (difficulty, model) in [("easy", "acme/acme-small"), ("hard", "acme/acme-large")] {
        assert_eq!(world.json(&["up", "http:acme", "--difficulty", difficulty])["seats"][0]["model"], model);
    }
    world.ok(&["provider", "remove", "acme"]);
    assert!(!world.ok(&["prices"]).contains("acme") && !world.ok(&["provider", "list"]).contains("acme"));
}

#[test]
fn a_failed_listing_blocks_neither_the_provider_nor_its_seat() {
    let (world, model) = (World::new(), ScriptedModel::start(whoami));
    let nowhere = format!("{}/nowhere", model.url());
    let added = world.ok(&["provider", "add", "local", "--base-url", &nowhere, "--models", "one,two"]);
    assert!(added.contains("2 models") && added.contains("HTTP 404"), "{added}");
    assert_eq!(column(&world.items(&["models"]), "id"), ["one", "two"]);
    assert_eq!(world.json(&["up", "http:local"])["seats"][0]["model"], "local/one");

    world.ok(&["provider", "add", "local", "--base-url", &model.url()]);
    let turn = turn(&world, "http", "Who are you?");
    assert_eq!((&turn["outcome"], &turn["cost_usd"]), (&json!("ok"), &Value::Null));
}

#[test]
fn bad_settings_are_refused_and_a_seat_cannot_touch_providers() {
    let world = World::new();
    for bad in [
        ["--base-url", "api.example.com"],
        ["--base-url", "http://me:hunter2@localhost"],
        ["--key", "two words"],
    ] {
        let ran = world.run(&[&["provider", "add", "acme"], &bad[..]].concat());
        assert!(ran.stderr.contains(&bad[0][2..]) && !ran.stderr.contains("hunter2"), "{}", ran.stderr);
    }
    assert!(!world.ok(&["provider", "list"]).contains("acme"));
    world.up("nosy", "trantor provider list 2>&1; trantor models 2>&1; true");
    turn(&world, "nosy", "Look around.");
    assert_eq!(world.ok(&["logs", "nosy"]).matches("only the person can").count(), 2);
}

#[test]
fn an_http_seat_calls_the_relay_remembers_and_books_what_was_served_in_both_dialects() {
    for (dialect, vendor) in [("anthropic", Vendor::Anthropic), ("openai", Vendor::Chat)] {
        let (world, model) = with_provider(dialect, whoami);
        assert!(column(&world.items(&["models"]), "id").contains(&"acme-large".to_owned()));
        world.ok(&["prices", "set", "acme-large", "--provider", "acme", "--input", "1", "--output", "5"]);
        world.ok(&["up", "http:acme/acme-large"]);
        let turns = [turn(&world, "http", "First."), turn(&world, "http", "Second.")];

        assert_eq!(column(&turns, "outcome"), ["ok", "ok"], "{turns:?}");
        assert!(text(&world.items(&["inbox"])[0]["text"]).contains("http:shop"));
        let sum = |field: &str| turns.iter().map(|turn| turn[field].as_i64().unwrap()).sum::<i64>();
        let served = model.served(vendor);
        assert_eq!(
            ["input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens"].map(sum),
            [served.input, served.output, served.cache_read, served.cache_write]
        );
        let last = model.conversations().pop().unwrap();
        assert!(last.user_texts[0].contains("First.") && last.user_texts[1].contains("Second."));
        assert!(last.key == KEY && last.tools.iter().all(|tool| tool.starts_with("relay_")));
        assert_eq!(files_with(&world.home, KEY), ["secrets.json"]);
    }
}

#[test]
fn a_model_that_has_only_the_responses_api_works_and_a_long_prompt_costs_its_tier() {
    let message =
        "Function tools are not supported for gpt-5.6 in /v1/chat/completions. Please use /v1/responses.";
    let (world, model) = with_provider("openai", move |talk| match talk.vendor {
        Vendor::Chat => Step::Refusal { status: 400, message, retry_after: None },
        _ => Step::Holding(if talk.tool_results.is_empty() { 0 } else { 300_000 }, Box::new(whoami(talk))),
    });
    world.ok(&["provider", "add", "openai", "--key", KEY, "--base-url", &model.url()]);
    world.ok(&["up", "http:openai/gpt-5.6"]);
    let turn = turn(&world, "http", "Who are you?");
    assert!(text(&world.items(&["inbox"])[0]["text"]).contains("http:shop"), "{turn}");

    // The second and the fourth request were served. A long prompt doubles input, and output by half.
    let input = |fresh: f64, cached: f64| fresh * 5.0 + cached * 0.5 + 30.0 * 6.25;
    let cost = input(1002.0, 200.0) + 102.0 * 30.0 + 2.0 * input(1004.0, 300_200.0) + 1.5 * 104.0 * 30.0;
    assert!((turn["cost_usd"].as_f64().unwrap() - cost / 1e6).abs() < 1e-6, "{turn}");
    let [first, last] = [1, 3].map(|at| model.conversations()[at].body.clone());
    assert!(last["store"] == false && last["prompt_cache_key"].is_string(), "{last}");
    assert_eq!(first["prompt_cache_key"], last["prompt_cache_key"]);
}

#[test]
fn a_seat_on_anthropics_api_marks_its_instructions_and_its_history_for_the_cache() {
    let (world, model) = with_provider("anthropic", whoami);
    world.ok(&["prices", "set", "acme-large", "--provider", "acme", "--input", "1", "--output", "5"]);
    world.ok(&["up", "http:acme/acme-large"]);
    turn(&world, "http", "Who are you?");
    let body = model.conversations().pop().unwrap().body;
    let marked = [&body["system"][0], &body["messages"][2]["content"][0]];
    assert!(marked.iter().all(|block| block["cache_control"]["type"] == "ephemeral"), "{body}");
    assert_eq!(body.to_string().matches("cache_control").count(), 2);
}

#[test]
fn an_http_seat_gets_no_card_and_a_model_without_tools_no_role_that_needs_them() {
    let (world, model) = with_provider("openai", |_| say("Only words."));
    let refused = world.run(&["up", "http:acme/acme-chat", "--role", "orchestrator"]);
    assert!(format!("{}{}", refused.stdout, refused.stderr).contains("cannot call tools"));

    world.ok(&["up", "http:acme/acme-chat"]);
    assert!(world.run(&["card", "add", "Build", "--seat", "http"]).stderr.contains("no tools for files"));
    let card = world.id(&["card", "add", "Anyone"]);
    assert_eq!(turn(&world, "http", "Talk.")["outcome"], "ok");
    assert_eq!(world.json(&["card", "show", &card])["status"], "todo");
    assert_eq!(model.conversations()[0].tools, [""; 0]);
}

#[test]
fn a_model_that_turns_out_to_have_no_tools_talks_without_them_unless_its_role_needs_them() {
    let refusal = Step::Refusal { status: 400, message: "it does not support tools", retry_after: None };
    let (world, _model) =
        with_provider("openai", move |talk| if talk.tools.is_empty() { say("Hi.") } else { refusal.clone() });
    world.ok(&["up", "http:acme/acme-small"]);
    assert_eq!(turn(&world, "http", "Talk.")["outcome"], "ok");
    world.ok(&["up", "http-2:acme/acme-small", "--role", "scribe"]);
    assert_eq!(turn(&world, "http-2", "Write it down.")["failure"], "config");
}

#[test]
fn a_call_that_could_pass_a_ceiling_is_not_made_and_goes_on_once_the_limit_is_raised() {
    for guard in ["turn_usd", "client_day_usd"] {
        let (world, model) = with_provider("openai", whoami);
        // 8000 tokens of output alone would cost $0.40.
        world.ok(&["guards", "set", &format!("{guard}=0.3")]);
        world.ok(&["up", "http:acme/acme-large"]);
        let held = turn(&world, "http", "Think hard.");
        world.settle();
        assert_eq!((&held["failure"], &held["cost_usd"]), (&json!("ceiling"), &json!(0.0)));
        assert_eq!((model.conversations().len(), world.items(&["turns"]).len()), (0, 1));
        assert!(world.ok(&["inbox"]).contains(&format!("closed by {guard}")));

        world.ok(&["guards", "set", &format!("{guard}=5")]);
        world.settle();
        assert_eq!(column(&world.items(&["turns"]), "outcome"), ["failed", "ok"]);
    }
}

#[test]
fn each_refusal_gets_its_class_in_both_dialects() {
    for dialect in ["anthropic", "openai"] {
        let (world, _model) = with_provider(dialect, |talk| match &*talk.model {
            "cut" => Step::Cut,
            status => Step::HttpError(status.parse().unwrap()),
        });
        world.ok(&["provider", "add", "acme", "--plan", "flat"]);
        for (at, (model, class)) in
            [("401", "auth"), ("429", "quota"), ("529", "backend"), ("cut", "backend")].iter().enumerate()
        {
            let seat = format!("http-{at}");
            world.ok(&["up", &format!("{seat}:acme/{model}")]);
            let turn = turn(&world, &seat, "Try.");
            assert_eq!((text(&turn["failure"]).as_str(), turn["partial"] == true), (*class, *model == "cut"));
            world.ok(&["down", &seat]);
        }
    }
}

#[test]
fn retry_after_sets_when_the_seat_tries_again() {
    let refusal = Step::Refusal { status: 429, message: "slow down", retry_after: Some(7200) };
    let (world, _model) = with_provider("openai", move |_| refusal.clone());
    world.ok(&["up", "http:acme/acme-small"]);
    assert_eq!(turn(&world, "http", "Try.")["failure"], "quota");
    let why = text(&world.json(&["why", "http"])["reason"]);
    let again = why
        .split([' ', ';', ','])
        .find_map(|word| word.trim_end_matches('.').parse::<jiff::Timestamp>().ok());
    assert!(again.expect(&why).as_second() > jiff::Timestamp::now().as_second() + 3600, "{why}");
}

#[test]
fn a_history_that_does_not_fit_loses_its_middle_and_the_agent_is_told() {
    let (world, model) = with_provider("openai", whoami);
    world.configure("[seats.small]\ndriver = 'http'\nprovider = 'acme'\nmodel = 'acme-small'\nwindow = 24000\noutput_cap = 1000");
    world.ok(&["up", "small"]);
    for mark in ["one", "two", "three", "four"] {
        assert_eq!(
            turn(&world, "small", &format!("mark-{mark} {}", "filler ".repeat(2500)))["outcome"],
            "ok"
        );
    }
    let prompts = model.conversations().pop().unwrap().user_texts;
    assert!(prompts[0].contains("mark-one") && prompts[0].contains("from the middle of this conversation"));
    assert!(prompts.last().unwrap().contains("mark-four") && !prompts.concat().contains("mark-two"));
}

#[test]
fn the_kill_switch_ends_a_call_that_hangs() {
    let (world, model) = with_provider("openai", |_| Step::Hang);
    world.ok(&["up", "http:acme/acme-small"]);
    world.ok(&["send", "http", "Go."]);
    world.until("the call is made", || model.conversations().pop());
    world.ok(&["kill"]);
    assert_eq!(world.items(&["turns"])[0]["outcome"], "interrupted");
}
