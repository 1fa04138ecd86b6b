//! What a released version offered and stored must keep working. The files in `tests/fixtures` are
//! added to and never edited.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::support::*;

/// Fields whose value depends on the moment or the machine, or is advice that may be reworded.
const UNPINNED: [&str; 8] =
    ["idle", "pid", "version", "last_event", "worktree", "reason", "reasons", "plans"];

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
}

/// Every command below `path`, and every flag of each, as `--help` shows them.
fn commands(world: &World, path: &[&str], found: &mut BTreeSet<String>) {
    let help = world.ok(&[path, &["-h"]].concat());
    let name = [&["trantor"], path].concat().join(" ");
    let section = |title: &str| {
        let lines = help.lines().skip_while(|line| *line != title).skip(1);
        // Deeper indentation continues a description.
        lines
            .take_while(|line| !line.is_empty())
            .filter(|line| !line.starts_with("       "))
            .collect::<Vec<_>>()
    };
    let flags = section("Options:")
        .into_iter()
        .filter_map(|line| line.split_whitespace().find(|word| word.starts_with("--")));
    let own =
        flags.filter(|flag| path.is_empty() || !["--json", "--project", "--limit", "--help"].contains(flag));
    found.extend(own.map(|flag| format!("{name} {}", flag.split(['.', '[']).next().unwrap())));
    for command in section("Commands:").into_iter().filter_map(|line| line.split_whitespace().next()) {
        if command != "help" {
            commands(world, &[path, &[command]].concat(), found);
        }
    }
    found.insert(name);
}

fn tools(world: &World, found: &mut BTreeSet<String>) {
    let client = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "0"}});
    let mut relay = world.start(&["mcp"]);
    for message in [
        json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": client}),
        json!({"jsonrpc": "2.0", "method": "notifications/initialized"}),
        json!({"jsonrpc": "2.0", "id": 2, "method": "tools/list"}),
    ] {
        relay.feed(format!("{message}\n"));
    }
    let listed: Value = serde_json::from_str(&relay.line_with("inputSchema")).unwrap();
    for tool in listed["result"]["tools"].as_array().unwrap() {
        let arguments = tool["inputSchema"]["properties"].as_object().into_iter().flatten();
        found.extend(arguments.map(|(argument, _)| format!("{} {argument}", text(&tool["name"]))));
        found.insert(text(&tool["name"]));
    }
}

#[test]
fn every_promised_command_flag_and_tool_exists_and_every_new_one_is_on_record() {
    let (world, mut offered) = (World::new(), BTreeSet::new());
    commands(&world, &[], &mut offered);
    tools(&world, &mut offered);
    let promised = std::fs::read_to_string(fixture("surface.txt")).unwrap();
    let promised: BTreeSet<_> = promised.lines().map(str::to_owned).collect();
    let lines = |one: &BTreeSet<String>, other| one.difference(other).cloned().collect::<Vec<_>>().join("\n");
    assert!(
        promised.is_subset(&offered),
        "programs may depend on these, so bring them back:\n{}",
        lines(&promised, &offered)
    );
    assert!(
        offered.is_subset(&promised),
        "add these to tests/fixtures/surface.txt:\n{}",
        lines(&offered, &promised)
    );
}

/// `now` has all that `then` had. It may have more fields, and more items at the end of a list.
fn assert_keeps(then: &Value, now: &Value, path: &str) {
    match then {
        Value::Object(fields) => {
            for (field, value) in fields {
                let current = now.get(field).unwrap_or_else(|| panic!("{path}.{field} is gone"));
                if !UNPINNED.contains(&field.as_str()) {
                    assert_keeps(value, current, &format!("{path}.{field}"));
                }
            }
        }
        Value::Array(items) => {
            items
                .iter()
                .enumerate()
                .for_each(|(i, item)| assert_keeps(item, &now[i], &format!("{path}[{i}]")));
        }
        _ => assert_eq!(then, now, "{path}"),
    }
}

#[test]
fn a_home_of_format_1_opens_whole_and_answers_as_it_did() {
    answers_as_it_did("format-1");
}

#[test]
fn a_home_of_format_2_opens_whole_and_answers_as_it_did() {
    answers_as_it_did("format-2");
}

fn answers_as_it_did(format: &str) {
    let (world, fixture) = (World::new(), |name: &str| fixture(format).join(name));
    let state = world.home.join("state");
    std::fs::create_dir_all(&state).unwrap();
    let dump = std::fs::read_to_string(fixture("database.sql")).unwrap();
    rusqlite::Connection::open(state.join("trantor.db")).unwrap().execute_batch(&dump).unwrap();
    std::fs::copy(fixture("config.toml"), world.home.join("config.toml")).unwrap();
    std::fs::write(state.join("switch.pulled"), "").unwrap();

    let answers = std::fs::read_to_string(fixture("answers.jsonl")).unwrap();
    for line in answers.lines() {
        let (command, then): (String, Value) = serde_json::from_str(line).unwrap();
        assert_keeps(&then, &world.json(&command.split(' ').collect::<Vec<_>>()), &command);
    }
    assert_eq!(world.json(&["status"])["killed"], true);
}
