//! Claude Code's arguments: which tools exist, which need no approval, and whose settings apply.

use std::ffi::OsString;

use serde_json::json;

use crate::model::{DiskAccess, Driver};
use crate::seats::session::Session;
use crate::seats::{TurnSpec, confine};
use crate::term::Launch;

/// A project's settings can hold a key that moves a subscription to paid billing, and a seat can edit
/// them. The person's own are kept, because they may be how the CLI signs in.
const ISOLATION: &str = "--setting-sources user --strict-mcp-config";
const HEADLESS: &str = "--print --input-format stream-json --output-format stream-json --verbose \
                        --include-partial-messages --permission-prompt-tool stdio";

const ENVIRONMENT: &[(&str, &str)] = &[
    // Tells the end of a turn from a result that a background sub-agent will follow up.
    ("CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS", "1"),
    // With `--add-dir`, brings back the project's CLAUDE.md, which goes with its settings.
    ("CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD", "1"),
    // The engine does the long waiting, with the seat free.
    ("CLAUDE_CODE_MAX_RETRIES", "4"),
];

struct Allowance {
    exist: &'static str,
    /// Allowed anywhere. Inside the working folder, reading is always allowed and `mode` decides on edits.
    unasked: &'static str,
    mode: &'static str,
}

fn allowance(disk: DiskAccess) -> Allowance {
    match disk {
        DiskAccess::None => Allowance { exist: "", unasked: "mcp__relay", mode: "manual" },
        DiskAccess::Read => {
            Allowance { exist: "Glob,Grep,Read,WebFetch,WebSearch", unasked: "mcp__relay", mode: "manual" }
        }
        DiskAccess::Write => Allowance {
            exist: "Agent,Bash,Edit,Glob,Grep,NotebookEdit,Read,TaskStop,WebFetch,WebSearch,Write",
            unasked: "mcp__relay,Agent,Bash,Glob,Grep,Read,TaskStop",
            mode: "acceptEdits",
        },
    }
}

fn words(text: &str) -> Vec<OsString> {
    text.split(' ').map(Into::into).collect()
}

pub fn headless_args() -> Vec<OsString> {
    [words(HEADLESS), words(ISOLATION), words("--settings {\"disableAllHooks\":true}")].concat()
}

pub fn headless(spec: &TurnSpec, resume: Option<&str>) -> Result<Launch, String> {
    let mut args = words(HEADLESS);
    args.extend(resume.map(|id| format!("--resume={id}").into()));
    launch(spec, args)
}

pub fn interactive(spec: &TurnSpec, session: Option<Session>) -> Result<(Launch, Session), String> {
    let (flag, session) = match session.filter(|session| has_transcript(spec, &session.id)) {
        Some(session) => ("--resume", session),
        None => ("--session-id", Session::new(spec, uuid::Uuid::new_v4().to_string())),
    };
    Ok((launch(spec, vec![format!("{flag}={}", session.id).into()])?, session))
}

/// A take-over that was left without a word has an id and nothing to resume.
fn has_transcript(spec: &TurnSpec, id: &str) -> bool {
    let projects = confine::cli_home(Driver::Claude, &spec.env).map(|home| home.join("projects"));
    let mut folders = projects.and_then(|projects| projects.read_dir().ok()).into_iter().flatten().flatten();
    folders.any(|folder| folder.path().join(format!("{id}.jsonl")).exists())
}

fn launch(spec: &TurnSpec, mut args: Vec<OsString>) -> Result<Launch, String> {
    let Allowance { exist, unasked, mode } = allowance(spec.job.disk);
    // `alwaysLoad` makes the first model call wait for the relay, and keeps its tools in plain view.
    let relay = json!({ "command": spec.relay.to_string_lossy(), "args": ["mcp"], "alwaysLoad": true });
    // An `ask` rule outranks an `allow` rule in the person's settings.
    let mut settings =
        json!({ "disableAllHooks": true, "permissions": { "ask": ["WebFetch", "WebSearch"] } });
    if spec.confined() {
        settings["sandbox"] = json!({ "enabled": false });
    }
    let options: [(&str, OsString); 7] = [
        ("--tools", exist.into()),
        ("--allowedTools", unasked.into()),
        ("--permission-mode", mode.into()),
        ("--mcp-config", json!({ "mcpServers": { "relay": relay } }).to_string().into()),
        ("--settings", settings.to_string().into()),
        ("--add-dir", spec.cwd.clone().into()),
        (
            "--append-system-prompt-file",
            confine::write_scratch(spec, "instructions.md", &spec.job.instructions)?.into(),
        ),
    ];
    args.extend(words(ISOLATION));
    args.extend(options.into_iter().flat_map(|(flag, value)| [flag.into(), value]));
    args.extend(spec.job.agent.model.iter().map(|model| format!("--model={model}").into()));

    let mut launch = spec.launch(args)?;
    for (name, value) in ENVIRONMENT {
        launch.env.entry((*name).to_owned()).or_insert_with(|| (*value).to_owned());
    }
    Ok(launch)
}
