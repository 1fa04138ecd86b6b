//! Sessions that the person opens. A shell stands in for the CLI, with payloads as the real ones send them.

mod spending;

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::support::*;
use crate::terminal::Terminal;

struct Guest {
    shell: Running,
    cli: &'static str,
    session: &'static str,
}

impl Guest {
    fn new(world: &World, cli: &'static str, session: &'static str) -> Self {
        Self { shell: Running::start(world.program("sh").env("T", TRANTOR)), cli, session }
    }

    /// All that `script` prints, on one line.
    fn run(&mut self, script: &str) -> String {
        let line =
            self.shell.feed(format!("{{ {script}\n}} 2>&1 | tr '\\n' ' '; echo @end\n")).line_with("@end");
        line.trim_end().trim_end_matches("@end").trim().to_owned()
    }

    fn hook(&mut self, event: &str, mut payload: Value) -> String {
        payload["session_id"] = self.session.into();
        self.run(&format!("\"$T\" hook {event} --cli {} --pid $$ <<'END'\n{payload}\nEND", self.cli))
    }

    fn tool(&mut self, name: &str, input: Value) -> String {
        self.hook("PostToolUse", json!({ "tool_name": name, "tool_input": input }))
    }
}

fn project() -> World {
    let world = World::new();
    world.ok(&["init", "--gate", "true"]);
    world
}

fn board(world: &World) -> Vec<String> {
    world
        .items(&["card", "list"])
        .iter()
        .map(|card| format!("{} {}", text(&card["title"]), text(&card["status"])))
        .collect()
}

fn await_seats(world: &World, addresses: &[&str]) {
    world.until("the roster", || (column(&world.items(&["seats"]), "address") == addresses).then_some(()));
}

#[test]
fn a_guest_is_seated_numbered_and_pruned_and_its_successor_finds_its_mail() {
    let world = project();
    world.up("ada", "true");
    let (mut first, mut second) = (Guest::new(&world, "claude", "a"), Guest::new(&world, "claude", "b"));
    assert!(first.hook("SessionStart", json!({})).contains("ada:shop (crew, idle)"));
    assert!(second.hook("SessionStart", json!({})).contains("You are claude-orch-2:shop"));
    world.ok(&["send", "claude-orch", "Left for later"]);
    world.settle();
    world.ok(&["down"]);
    assert!(world.items(&["turns"]).is_empty());

    // The watch on each process outlives a restart.
    world.ok(&["quit"]);
    await_seats(&world, &["ada:shop", "claude-orch:shop", "claude-orch-2:shop"]);
    first.shell.signal(Signal::SIGKILL);
    await_seats(&world, &["ada:shop", "claude-orch-2:shop"]);
    assert!(Guest::new(&world, "claude", "c").hook("SessionStart", json!({})).contains("Left for later"));
}

#[test]
fn a_guest_that_died_while_the_application_was_down_has_left_by_its_first_answer() {
    let world = project();
    let mut guest = Guest::new(&world, "claude", "a");
    guest.hook("SessionStart", json!({}));
    world.ok(&["quit"]);
    drop(guest);
    assert!(world.items(&["seats"]).is_empty());
}

#[test]
fn a_guest_has_an_orchestrators_rights_wherever_it_goes_and_whatever_its_environment() {
    let world = project();
    let mut guest = Guest::new(&world, "claude", "a");
    guest.hook("SessionStart", json!({}));
    let bare = "cd /; env -i TRANTOR_HOME=\"$TRANTOR_HOME\" \"$T\"";
    for command in ["approve 1", "resume", "handoff cancel claude-orch"] {
        assert!(guest.run(&format!("{bare} {command}")).contains("only the person can"), "{command}");
    }
    guest.run(&format!("{bare} guards set hops=off"));
    assert_eq!(column(&world.items(&["approvals"]), "operation"), ["guards"]);
}

#[test]
fn mail_reaches_a_guest_once_through_a_hook_or_its_inbox() {
    let world = project();
    let mut guest = Guest::new(&world, "claude", "a");
    guest.hook("SessionStart", json!({}));
    world.ok(&["send", "claude-orch", "Plums"]);
    let in_sub_agent = json!({ "tool_name": "Read", "agent_id": "x" });
    assert_eq!(guest.hook("PostToolUse", in_sub_agent), "");
    let racing = "for n in 1 2 3 4 5 6; do echo '{\"session_id\":\"a\"}' | \"$T\" hook PostToolUse --pid $$ & done; wait";
    assert_eq!(guest.run(racing).matches("Plums").count(), 1);

    world.ok(&["send", "claude-orch", "Pears"]);
    assert!(guest.hook("Stop", json!({})).contains("\"decision\":\"block\""));
    world.ok(&["send", "claude-orch", &"Figs ".repeat(4000)]);
    assert!(guest.tool("Read", json!({})).contains("read it with relay_inbox"));
    assert!(guest.run("\"$T\" inbox").contains("Figs"));
    assert_eq!(guest.hook("Stop", json!({})), "");
    assert_eq!(column(&world.items(&["messages"]), "state"), ["done"; 3]);
}

#[test]
fn a_prompt_is_the_focus_until_a_commit_and_tasks_are_cards_that_no_seat_is_given() {
    let world = project();
    world.up("ada", "true");
    let mut guest = Guest::new(&world, "claude", "a");
    guest.hook("UserPromptSubmit", json!({ "prompt": "Paint the whole shed" }));
    guest.hook("UserPromptSubmit", json!({ "prompt": "yes" }));
    let todo = |content, status| json!({ "content": content, "status": status });
    guest.tool("TodoWrite", json!({ "todos": [todo("Sand", "pending"), todo("Prime", "pending")] }));
    guest.tool("TodoWrite", json!({ "todos": [todo("Sand", "completed"), todo("Coat", "pending")] }));
    world.commit("shed.txt", "red");
    guest.tool("Bash", json!({ "command": "git commit -m x" }));
    assert_eq!(board(&world), ["Paint the whole shed done", "Sand done", "Prime cancelled", "Coat todo"]);

    let focus = world.json(&["card", "show", "1"]);
    assert_eq!(
        (text(&focus["commit"]), &focus["ungated"]),
        (world.git(&["rev-parse", "HEAD"]), &json!(true))
    );
    assert_eq!(world.git(&["notes", "--ref", "trantor", "show"]), "Trantor-Card: #1");
    assert!(world.run(&["card", "edit", "4", "--seat", "ada"]).exits(1).contains("mirrors"));
    drop(guest);
    world.until("the shelving", || (board(&world)[3] == "Coat stale").then_some(()));
}

#[test]
fn a_sub_agent_has_one_card_with_its_task_whichever_hook_comes_first() {
    let world = project();
    let mut guest = Guest::new(&world, "claude", "a");
    for (id, events) in [("x", ["SubagentStart", "PostToolUse"]), ("y", ["PostToolUse", "SubagentStart"])] {
        let payload = json!({ "agent_id": id, "agent_type": "Explore", "tool_name": "Agent",
            "tool_input": { "description": "Count nails" }, "tool_response": { "agentId": id } });
        for event in events {
            guest.hook(event, payload.clone());
        }
    }
    assert_eq!(board(&world), ["Sub-agent: Count nails doing"; 2]);
}

#[test]
fn a_hook_is_silent_and_succeeds_whatever_is_wrong_and_makes_no_project() {
    let world = World::new();
    let start = r#"{"session_id":"a"}"#;
    let silent = |event: &str, payload: &str| {
        let ran = world.start(&["hook", event]).feed(payload).finish();
        assert_eq!((ran.ok(), ran.stderr), (String::new(), String::new()), "{event} {payload}");
    };
    silent("SessionStart", start);
    assert!(!world.home.exists());
    world.ok(&["status"]);
    for (event, payload) in [("SessionStart", start), ("Stop", "{"), ("Stop", "[]"), ("Unheard", start)] {
        silent(event, payload);
    }
    assert!(world.items(&["projects"]).is_empty());

    let application = nix::unistd::Pid::from_raw(world.json(&["status"])["pid"].as_i64().unwrap() as i32);
    nix::sys::signal::kill(application, Signal::SIGSTOP).unwrap();
    let frozen = world.start(&["hook", "Stop"]).feed(start).finish();
    nix::sys::signal::kill(application, Signal::SIGCONT).unwrap();
    frozen.ok();
}

#[test]
fn a_hook_inside_a_seat_records_nothing() {
    let world = project();
    world.up("ada", r#"echo '{"session_id":"a","prompt":"Paint the whole shed"}' | TRANTOR_SEAT= trantor hook UserPromptSubmit --pid $$"#);
    world.ok(&["send", "ada", "Go"]);
    world.settle();
    assert_eq!(column(&world.items(&["turns"]), "outcome"), ["ok"]);
    assert_eq!((world.items(&["seats", "--archived"]).len(), board(&world).len()), (1, 0));
}

#[test]
fn kimi_hears_at_its_first_prompt_what_it_cannot_hear_at_its_start() {
    let world = project();
    let mut kimi = Guest::new(&world, "kimi", "a");
    assert_eq!(kimi.hook("SessionStart", json!({})), "");
    world.ok(&["send", "kimi-orch", "Plums"]);
    assert_eq!(kimi.tool("TodoList", json!({ "todos": [{ "title": "Sand", "status": "done" }] })), "");
    let told = kimi
        .hook("UserPromptSubmit", json!({ "prompt": [{ "type": "text", "text": "Paint the whole shed" }] }));
    assert!(told.starts_with("{\"message\":\"You are kimi-orch:shop") && told.contains("Plums"), "{told}");
    assert_eq!(board(&world), ["Sand done", "Paint the whole shed doing"]);
}

#[test]
fn a_stop_of_kimis_gets_the_mail_only_if_its_logs_show_that_it_is_the_sessions_own() {
    let world = project();
    let mut kimi = Guest::new(&world, "kimi", "a");
    kimi.hook("UserPromptSubmit", json!({}));
    world.ok(&["send", "kimi-orch", "Plums"]);
    let log = |agent: &str, record: Value| {
        let folder = world.path("user/.kimi-code/sessions/shop/a/agents").join(agent);
        std::fs::create_dir_all(&folder).unwrap();
        std::fs::write(folder.join("wire.jsonl"), format!("{record}\n")).unwrap();
    };
    let step = |kind: &str| json!({ "type": "context.append_loop_event", "event": { "type": kind, "finishReason": "end_turn" } });
    log("main", step("tool.call"));
    // The sub-agent's last step has not been written yet.
    log("agent-0", step("step.begin"));
    assert_eq!(kimi.hook("Stop", json!({})), "");
    log("agent-0", step("step.end"));
    assert_eq!(kimi.hook("Stop", json!({})), "");
    log("agent-0", step("step.begin"));
    log("main", step("step.end"));
    assert!(kimi.hook("Stop", json!({})).contains("Plums"));
}

#[test]
fn a_nearly_full_guest_is_told_once_and_no_digest_replaces_what_it_wrote() {
    let world = project();
    let mut guest = Guest::new(&world, "claude", "a");
    guest.hook("SessionStart", json!({}));
    let transcript = world.path("a.jsonl");
    std::fs::write(
        &transcript,
        json!({ "type": "assistant", "message": { "usage": { "input_tokens": 900 } } }).to_string(),
    )
    .unwrap();
    let window =
        |size| json!({ "transcript_path": transcript, "context_window": { "context_window_size": size } });
    assert_eq!(guest.hook("PostToolUse", window(1001)), "");
    assert!(guest.hook("PostToolUse", window(1000)).contains("relay_handoff"));
    assert_eq!(guest.hook("PostToolUse", window(1000)), "");

    let summary =
        format!("## STATE\n{}## NEXT STEPS\nOil the hinge\n## KEY FILES\n{0}", "filler\n".repeat(3000));
    guest.run(&format!("\"$T\" handoff write - <<'END'\n{summary}END"));
    guest.hook("PreCompact", json!({}));
    guest.session = "b";
    let told = guest.hook("SessionStart", json!({ "source": "clear" }));
    assert!(
        told.contains("Oil the hinge") && told.contains("claude-orch:shop") && told.len() < 6000,
        "{told}"
    );
    assert_eq!(world.ok(&["handoff", "show", "1"]), summary);
    assert_eq!(column(&world.items(&["handoff", "list"]), "state"), ["taken"]);
}

#[test]
fn a_guest_is_told_before_its_cli_would_compact() {
    let world = project();
    let mut guest = Guest::new(&world, "claude", "a");
    guest.hook("SessionStart", json!({}));
    let transcript = world.path("a.jsonl");
    for (held, is_told) in [(156_000, false), (157_000, true)] {
        let call = json!({ "type": "assistant", "message": { "usage": { "input_tokens": held } } });
        std::fs::write(&transcript, call.to_string()).unwrap();
        let payload =
            json!({ "transcript_path": transcript, "context_window": { "context_window_size": 200_000 } });
        assert_eq!(guest.hook("PostToolUse", payload).contains("nearly full"), is_told);
    }
}

#[test]
fn a_guest_reads_no_mail_while_its_project_is_moving() {
    let (old, new) = (project(), World::new());
    let mut guest = Guest::new(&old, "claude", "a");
    guest.hook("SessionStart", json!({}));
    old.ok(&["send", "claude-orch", "Plums"]);
    std::fs::remove_dir_all(&new.repo).unwrap();
    old.git(&["clone", "-q", ".", new.repo.to_str().unwrap()]);
    // The copy is stored with the mail, and then its checkout cannot be given an identity.
    std::fs::write(new.repo.join(".trantor"), "").unwrap();
    new.run(&["adopt", "shop", "--from", old.home.to_str().unwrap()]).exits(1);

    assert_eq!(guest.hook("Stop", json!({})), "");
    assert!(!guest.run("\"$T\" inbox").contains("Plums"));
    old.ok(&["unarchive", "project", "shop"]);
    assert!(guest.hook("Stop", json!({})).contains("Plums"));
}

#[test]
fn keys_ask_for_a_handoff_cancel_its_countdown_and_wake_a_project() {
    let world = project();
    world.up("ada", "trantor handoff write 'Oil the hinge'");
    let mut terminal = Terminal::attach(&world, 160, 30);
    terminal
        .press("7")
        .shows("ada")
        .press("H")
        .shows("a fresh session takes over")
        .press("C")
        .shows("keeps its session");
    assert_eq!(column(&world.items(&["handoff", "list"]), "state"), ["replaced", "cancelled"]);
    terminal.press("8").shows("shop").press("<jjW").shows("claude is not on PATH");
}

#[test]
fn a_session_outside_any_project_is_not_taken_for_the_person_after_a_restart() {
    let world = World::new();
    world.ok(&["status"]);
    let mut guest = Guest::new(&world, "claude", "a");
    guest.hook("SessionStart", json!({}));
    world.ok(&["quit"]);
    world.ok(&["status"]);
    assert!(guest.run("\"$T\" guards set hops=77").contains("in no project"));
}
