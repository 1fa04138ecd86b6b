//! Gemini CLI: a home of the seat's own, and the chat file in which it records each call.
//!
//! Only its settings file can turn hooks off and bound its retries, so the seat gets one of its own, with
//! the person's way of signing in and links to their credentials.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::journal::{Journal, Record, Tails, count, entries};
use super::{relay_server, text};
use crate::model::{ContextWindow, DiskAccess, Driver, ModelUsage, Tokens};
use crate::seats::TurnSpec;
use crate::seats::confine::{self, GEMINI_SIGN_IN};
use crate::term::Launch;

const HOME: [&str; 2] = ["gemini", ".gemini"];
/// Its file tools refuse any path outside the working folder.
const READS: &[&str] = &["glob", "grep_search", "list_directory", "read_file", "read_many_files"];
const WRITES: &[&str] = &[
    "list_background_processes",
    "read_background_output",
    "replace",
    "run_shell_command",
    "write_file",
    "write_todos",
];
const WEB: &[&str] = &["google_web_search", "web_fetch"];
/// Named one by one, because a rule for all tools would deny the relay's too.
const NEVER: &[&str] =
    &["activate_skill", "ask_user", "enter_plan_mode", "invoke_agent", "save_memory", "update_topic"];

pub fn launch(spec: &TurnSpec, mut args: Vec<OsString>) -> Result<Launch, String> {
    let theirs = confine::cli_home(Driver::Gemini, &spec.env).unwrap_or_default();
    let home = confine::own_folder(spec, &HOME)?;
    confine::write_in(&home, "settings.json", &settings(spec, &theirs).to_string())?;
    confine::write_in(&home, "GEMINI.md", &spec.job.instructions)?;
    confine::link_in(&home, &theirs, &[GEMINI_SIGN_IN, &[".env"]].concat())?;
    let policies = confine::own_folder(spec, &[HOME[0], HOME[1], "policies"])?;
    confine::write_in(&policies, "seat.toml", &policy(spec.job.disk))?;
    // It starts no MCP server in a folder that it does not trust.
    args.extend(
        ["--skip-trust", "--allowed-mcp-server-names=relay", "--approval-mode=default"].map(Into::into),
    );
    args.extend(spec.job.agent.model.iter().map(|model| format!("--model={model}").into()));

    let mut launch = spec.launch(args)?;
    launch.env.insert("GEMINI_CLI_HOME".to_owned(), spec.scratch.join(HOME[0]).display().to_string());
    launch.env.insert("GEMINI_CLI_NO_RELAUNCH".to_owned(), "true".to_owned());
    Ok(launch)
}

fn settings(spec: &TurnSpec, theirs: &Path) -> Value {
    let theirs = std::fs::read_to_string(theirs.join("settings.json")).unwrap_or_default();
    let uncommented: Vec<_> = theirs.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
    let theirs: Value = serde_json::from_str(&uncommented.join("\n")).unwrap_or_default();
    let mut relay = relay_server(spec);
    relay["trust"] = json!(true);
    let mut settings = json!({
        "mcpServers": { "relay": relay },
        // The engine does the long waiting, with the seat free.
        "general": { "maxAttempts": 2, "enableAutoUpdate": false },
        "hooksConfig": { "enabled": false },
        "advanced": { "ignoreLocalEnv": true },
    });
    for (section, name) in [("security", "auth"), ("model", "name"), ("privacy", "usageStatisticsEnabled")] {
        if let Some(value) = theirs[section].get(name) {
            settings[section][name] = value.clone();
        }
    }
    settings
}

fn policy(disk: DiskAccess) -> String {
    let (reads, writes, web) = match disk {
        DiskAccess::None => ("deny", "deny", "deny"),
        DiskAccess::Read => ("allow", "deny", "ask_user"),
        DiskAccess::Write => ("allow", "allow", "ask_user"),
    };
    let rule = |(tools, decision): (&[&str], &str)| {
        format!(
            "[[rule]]\ntoolName = {tools:?}\ndecision = \"{decision}\"\nallowRedirection = true\npriority = 900\n"
        )
    };
    [(READS, reads), (WRITES, writes), (WEB, web), (NEVER, "deny")].map(rule).join("\n")
}

pub struct Chats {
    projects: PathBuf,
    tails: Tails,
}

impl Chats {
    pub fn of(spec: &TurnSpec) -> Self {
        Self { projects: spec.scratch.join(HOME.join("/")).join("tmp"), tails: Tails::default() }
    }
}

impl Journal for Chats {
    /// It compacts at half of it.
    fn window(&self, reported: Option<i64>) -> Option<ContextWindow> {
        reported.map(|size| ContextWindow { size, compacts_at: Some(size / 2) })
    }

    fn read(&mut self, session: &str, record: &mut Record) {
        let ending = format!("-{session:.8}.jsonl");
        let chats = entries(&self.projects).flat_map(|project| entries(&project.join("chats")));
        for chat in chats.filter(|chat| chat.to_string_lossy().ends_with(&ending)) {
            // A message is written again each time it changes.
            for (_, message) in self.tails.read(&chat) {
                if message["tokens"].is_object() {
                    record.call(text(&message["id"]), usage(&message));
                } else if message["type"] == "gemini" {
                    record.answer_without_count(text(&message["id"]));
                }
            }
        }
    }
}

pub fn usage(message: &Value) -> ModelUsage {
    let used = |name: &str| count(&message["tokens"][name]);
    let tokens = Tokens {
        input: (used("input") - used("cached")).max(0) + used("tool"),
        output: used("output") + used("thoughts"),
        cache_read: used("cached"),
        cache_write: 0,
    };
    let model = text(&message["model"]).to_owned();
    ModelUsage { model, tokens, reported_cost: None }
}
