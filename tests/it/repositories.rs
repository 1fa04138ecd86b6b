//! One goal with cards in several projects of one client.

use std::collections::BTreeMap;
use std::fs;

use serde_json::{Value, json};

use crate::scripted_model::{Conversation, ScriptedModel, Step};
use crate::support::*;
use crate::vendors::{define, price};

/// Plans a card in `api`, and one in `shop` that waits for it.
const LEAD: &str = r#"case $PROMPT in
    *"has settled"*) echo "Both are built.";;
    *'kind="question"'*) echo "Call it price.";;
    *'kind="goal"'*)
        cat "$TRANTOR_LANDED_API/README.md" > "$SHARED/lead-read"
        trantor card add Serve --project api --seat bob >/dev/null
        trantor card add Use --seat ann --after 1 >/dev/null;;
    esac"#;
const RUN: [&str; 7] = ["run", "show prices", "--lead", "lead", "--also", "api", "--yes"];

fn in_folder(world: &World, folder: &str, args: &[&str]) -> String {
    Running::start(world.command(args).current_dir(world.path(folder))).finish().ok()
}

fn git_in(world: &World, folder: &str, args: &[&str]) -> String {
    world.git(&[&["-C", world.path(folder).to_str().unwrap()], args].concat())
}

/// `shop` with `ann`, and `api` with `bob`.
fn two_projects() -> World {
    let world = World::new();
    world.repository("api");
    world.seat("lead", LEAD);
    world.seat("ann", "cp \"$TRANTOR_LANDED_API/schema\" uses; trantor report --cost-usd 0.25");
    world.seat("bob", "echo price > schema; trantor report --cost-usd 0.5");
    world.ok(&["init", "--gate", "test ! -e uses || grep -q price uses"]);
    in_folder(&world, "api", &["init", "--gate", "test ! -e uses"]);
    world
}

fn goal(world: &World) -> Value {
    world.json(&["goal", "show", "1"])
}

#[test]
fn one_plan_builds_in_two_repositories_and_one_report_says_what_to_merge_where() {
    let world = two_projects();
    git_in(&world, "api", &["switch", "-qc", "next"]);
    let mut run = world.start(&RUN[..6]);
    run.line_with("The plan:");
    let plans = world.items(&["approvals"]);
    assert_eq!(plans.len(), 1);
    for line in
        ["Serve (in api,", "Use (in shop, medium, after #1)", "bob:api, ann:shop", "Gate of api: test"]
    {
        assert!(text(&plans[0]["after"]).contains(line), "{line}: {}", plans[0]["after"]);
    }
    assert_eq!(column(&world.items(&["turns", "--project", "api"]), "seat"), [""; 0]);
    run.feed("y\n");
    let said = run.finish().ok();

    assert_eq!(world.read("lead-read"), "# api\n");
    assert_eq!(world.git(&["show", "trantor/landing:uses"]), "price");
    assert_eq!(git_in(&world, "api", &["show", "trantor/landing:schema"]), "price");
    let order = "`trantor merge --project api` brings #1 into next\n  `trantor merge --project shop` brings #2 into main";
    assert!(said.contains(order), "{said}");
    assert_eq!(world.ok(&["inbox", "--all", "--json"]).matches("To merge, in this order").count(), 1);
    assert_eq!(goal(&world)["cost_usd"], 0.75);
    assert_eq!(column(&world.items(&["goal", "list", "--project", "api"]), "id"), ["1"]);

    world.ok(&["merge", "--project", "api"]);
    assert_eq!(git_in(&world, "api", &["show", "next:schema"]), "price");
    let shown = world.ok(&["goal", "show", "1"]);
    assert!(!shown.contains("--project api") && shown.contains("merge --project shop"), "{shown}");
    world.settle();
    assert!(world.ok(&["gc", "--project", "api"]).contains("landed-"));
}

#[test]
fn a_seat_reads_only_what_has_landed_and_cannot_change_it() {
    let world = two_projects();
    let api = world.path("api");
    fs::write(api.join(".git/info/exclude"), "local.txt\n.trantor\n").unwrap();
    fs::write(api.join("local.txt"), "provided").unwrap();
    fs::write(api.join("draft.txt"), "unsaved").unwrap();
    in_folder(&world, "api", &["init", "--provide", "local.txt"]);
    world.seat(
        "ann",
        &format!(
            r#"ls "$TRANTOR_LANDED_API" > "$SHARED/listed"
            cat {}/draft.txt >> "$SHARED/listed"
            echo changed > "$TRANTOR_LANDED_API/schema"; cp "$TRANTOR_LANDED_API/schema" uses"#,
            api.display()
        ),
    );
    world.ok(&RUN);
    assert_eq!(world.read("listed"), "README.md\nschema\n");
    assert_eq!(world.git(&["show", "trantor/landing:uses"]), "price");
}

#[test]
fn a_lead_reads_only_the_projects_that_the_person_named_and_changes_only_its_own_cards() {
    let world = two_projects();
    for (name, client) in [("docs", "default"), ("rival", "globex")] {
        world.repository(name);
        in_folder(&world, name, &["init", "--client", client]);
        in_folder(&world, name, &["card", "add", "Private"]);
    }
    in_folder(&world, "api", &["card", "add", "Not the goal's"]);
    let refusal = world.run(&["run", "x", "--lead", "lead", "--also", "rival"]).exits(1);
    assert!(refusal.contains("never crosses clients"), "{refusal}");
    assert!(world.run(&["run", "x", "--lead", "lead", "--also", "nope"]).exits(1).contains("no project"));
    assert!(world.run(&["card", "add", "x", "--after", "2"]).exits(1).contains("another client"));
    assert!(world.items(&["goal", "list"]).is_empty());

    world.seat(
        "lead",
        r#"try() { trantor "$@" >/dev/null 2>&1 && echo yes || echo no; }
        { try card show 3; try card list --project api; try card cancel 3; try card show 1
          try card list --project docs; try card add X --project rival; try card add X --after 1
          try init --gate true --project api; try merge --project api; } > "$SHARED/tried""#,
    );
    world.run(&RUN).exits(1);
    assert_eq!(world.read("tried").replace('\n', " "), "yes yes no no no no no no no ");
}

const UNNAMED: [&str; 5] = ["run", "show prices", "--lead", "lead", "--yes"];

#[test]
fn a_lead_plans_in_another_project_of_a_named_client_and_reads_it_only_after_the_yes() {
    let world = two_projects();
    ["shop", "api"].iter().for_each(|folder| drop(in_folder(&world, folder, &["init", "--client", "acme"])));
    let peeks = "trantor card list --project api >> \"$SHARED/lead-read\" 2>/dev/null; trantor card add Use";
    world.seat("lead", &LEAD.replace("trantor card add Use", peeks));
    world.ok(&UNNAMED);
    assert_eq!(world.read("lead-read"), "");
    assert_eq!(world.git(&["show", "trantor/landing:uses"]), "price");
    assert_eq!(column(goal(&world)["projects"].as_array().unwrap(), "project"), ["api", "shop"]);
}

#[test]
fn a_yes_given_beforehand_does_not_cover_a_repository_that_only_shares_the_default_client() {
    let world = two_projects();
    assert!(world.run(&UNNAMED).exits(1).contains("waits for a yes"));
    let plan = &world.items(&["approvals"])[0];
    assert!(text(&plan["after"]).contains("New project: api, on main"), "{plan}");
    assert!(world.items(&["turns", "--project", "api"]).is_empty());
    world.ok(&["approve", &text(&plan["id"])]);
    world.settle();
    assert_eq!(goal(&world)["state"], "done");
}

#[test]
fn one_ceiling_covers_both_projects() {
    let world = two_projects();
    world.seat("bob", "echo price > schema; trantor report --cost-usd 0.2");
    world.seat("ann", "trantor report --cost-usd 0.25; sleep 60");
    world.ok(&["guards", "set", "goal_usd=0.4"]);
    let stopped = world.run(&RUN).exits(1);
    assert!(stopped.contains("goal_usd"), "{stopped}");
    assert_eq!(column(goal(&world)["cards"].as_array().unwrap(), "status"), ["done", "doing"]);
}

#[test]
fn a_seat_of_the_other_project_asks_the_lead() {
    let world = two_projects();
    world.seat(
        "bob",
        r#"case $PROMPT in *"Call it price"*) echo price > schema;; *) trantor ask "Which name?";; esac"#,
    );
    world.ok(&RUN);
    assert_eq!(
        column(&world.items(&["messages", "--to", "bob:api", "--project", "api"]), "from"),
        ["trantor", "lead:shop"]
    );
}

#[test]
fn cancelling_stops_both_projects_and_only_then_may_one_move_away() {
    let world = two_projects();
    let started = world.fifo("started");
    world.seat("bob", "echo > \"$SHARED/started\"; sleep 60");
    let mut run = world.start(&RUN);
    started.receive();
    assert!(world.ok(&["why", "2"]).contains("waits for #1"));

    let there = World::new();
    let clone = there.path("api");
    there.git(&["clone", "-q", world.path("api").to_str().unwrap(), clone.to_str().unwrap()]);
    let adopt = |project: &str, folder| {
        let args = ["adopt", project, "--from", world.home.to_str().unwrap()];
        Running::start(there.command(&args).current_dir(folder)).finish()
    };
    assert!(adopt("api", &clone).exits(1).contains("goal cancel 1"));

    world.ok(&["goal", "cancel", "1"]);
    run.finish().exits(1);
    world.settle();
    assert_eq!(column(goal(&world)["cards"].as_array().unwrap(), "status"), ["cancelled"; 2]);
    adopt("api", &clone).ok();
    let moved = there.items(&["card", "list", "--project", "api"]);
    assert_eq!((&moved[0]["title"], &moved[0]["goal"]), (&json!("Serve"), &Value::Null));

    let clone = there.path("shop-clone");
    there.git(&["clone", "-q", world.repo.to_str().unwrap(), clone.to_str().unwrap()]);
    adopt("shop", &clone).ok();
    assert_eq!(there.items(&["card", "list", "--project", "shop"])[0]["after"], json!([]));
}

#[test]
fn outside_a_goal_a_card_waits_for_one_in_another_project_and_reads_it() {
    let world = two_projects();
    world.ok(&["up", "ann"]);
    let first = world.id(&["card", "add", "Serve", "--project", "api"]);
    let second = world.id(&["card", "add", "Use", "--seat", "ann", "--after", &first]);
    world.settle();
    assert_eq!(world.json(&["card", "show", &second])["status"], "todo");
    world.ok(&["up", "bob", "--project", "api"]);
    world.ok(&["card", "edit", &first, "--seat", "bob"]);
    world.settle();
    assert_eq!(world.git(&["show", "trantor/landing:uses"]), "price");
}

/// A lead cannot run a shell, and each CLI has its own rule for reading outside its folder.
fn leads_with(
    cli: &'static str,
    read: fn(&str) -> Step,
    env: fn(&ScriptedModel, &World) -> BTreeMap<String, String>,
) {
    let model = ScriptedModel::start(move |talk: &Conversation| {
        let folder = talk
            .user_texts
            .iter()
            .find_map(|text| text.split_once("project api is in ")?.1.split_once(", to read"));
        match (folder, &talk.tool_results[..]) {
            (Some((folder, _)), []) if !talk.is_side_request => read(&format!("{folder}/README.md")),
            (_, results) => Step::Text(format!("Read: {}", results.concat())),
        }
    });
    let world = two_projects();
    world.ok(&["provider", "add", "acme", "--key", "acme-secret-key", "--base-url", &model.url()]);
    define(&world, cli, cli, if cli == "opencode" { "provider = 'acme'" } else { "" }, env(&model, &world));
    ["acme-large", "acme/acme-large", "gemini-2.5-pro"].iter().for_each(|model| price(&world, model));
    world.run(&["run", "look", "--lead", cli, "--also", "api", "--yes", "--timeout", "60"]).exits(1);
    assert!(text(&goal(&world)["report"]).contains("# api"), "{cli}: {}", world.ok(&["logs", cli]));
}

#[test]
#[ignore = "needs claude, gemini, kimi and opencode on PATH"]
fn a_real_lead_reads_the_other_project_without_asking() {
    leads_with(
        "claude",
        |path| Step::Tool("Read", json!({ "file_path": path })),
        |model, _| model.claude_env(),
    );
    leads_with(
        "gemini",
        |path| Step::Tool("read_file", json!({ "file_path": path })),
        |model, world| model.gemini_env(&world.path("user")),
    );
    leads_with("kimi", |path| Step::Tool("Read", json!({ "path": path })), |model, _| model.kimi_env());
    leads_with(
        "opencode",
        |path| Step::Tool("read", json!({ "filePath": path })),
        |model, _| model.opencode_env(),
    );
}
