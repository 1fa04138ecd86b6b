//! The plugin in the real CLIs, in a scratch home, with a scripted model on loopback.

use std::collections::BTreeMap;
use std::process::Command;

use serde_json::{Value, json};

use crate::scripted_model::{Conversation, ScriptedModel, Step, Vendor};
use crate::support::*;
use crate::terminal::Terminal;

const ALLOWED: &str = "--allowedTools=Bash,Agent,mcp__plugin_trantor_relay";
const HANDOFF: &str = "mcp__plugin_trantor_relay__relay_handoff";

struct Desk {
    world: World,
    model: ScriptedModel,
}

impl Desk {
    fn new(script: fn(&Conversation) -> Step) -> Self {
        let world = World::at(env!("CARGO_TARGET_TMPDIR").as_ref(), "the person's home");
        let desk = Self { world, model: ScriptedModel::start(script) };
        desk.run(TRANTOR, &["setup"]);
        desk
    }

    fn command(&self, program: &str, args: &[&str]) -> Command {
        let mut command = self.world.program(program);
        command.args(args).env("PATH", std::env::var_os("PATH").unwrap()).envs(self.model.claude_env());
        command.envs([("CLAUDE_CODE_ENABLE_TODO_TOOLS", "1"), ("ENABLE_TOOL_SEARCH", "false")]);
        command
    }

    #[track_caller]
    fn run(&self, program: &str, args: &[&str]) -> String {
        Running::start(&mut self.command(program, args)).finish().ok()
    }

    fn seat(&self, name: &str, mut env: BTreeMap<String, String>) {
        env.insert("PATH".into(), std::env::var("PATH").unwrap());
        let env: String = env.iter().map(|(name, value)| format!("{name} = {value:?}\n")).collect();
        self.world.configure(&format!("[seats.{name}.env]\n{env}"));
        self.world.ok(&["up", name]);
    }

    /// Everything that the model was given in the last call whose prompts include `prompt`.
    fn told(&self, prompt: &str) -> String {
        let mut all = self.model.conversations().into_iter().filter(|talk| !talk.is_side_request);
        let talk = all.rfind(|talk| talk.user_texts.concat().contains(prompt)).expect(prompt);
        [talk.instructions, talk.user_texts.concat(), talk.tool_results.concat()].concat()
    }

    /// The ledger has every token that the model served, and no turn of unknown cost.
    #[track_caller]
    fn assert_all_is_booked(&self, vendor: Vendor) {
        await_nobody(&self.world);
        let (spend, served) = (self.world.json(&["spend"]), self.model.served(vendor));
        let tokens = json!({ "input": served.input, "output": served.output,
            "cache_read": served.cache_read, "cache_write": served.cache_write });
        assert_eq!((&spend["tokens"], &spend["unknown_turns"]), (&tokens, &json!(0)), "{spend}");
    }

    fn card(&self, title: &str) -> Value {
        let cards = self.world.items(&["card", "list"]);
        cards
            .iter()
            .find(|card| card["title"] == title)
            .unwrap_or_else(|| panic!("no {title} in {cards:#?}"))
            .clone()
    }
}

fn play(talk: &Conversation, prompt: &str, steps: Vec<Step>) -> Step {
    let is_next = talk.prompt().contains(prompt) && !talk.is_side_request;
    steps
        .into_iter()
        .nth(talk.tool_results.len())
        .filter(|_| is_next)
        .unwrap_or(Step::Text("Finished.".into()))
}

#[test]
#[ignore = "needs the real claude on the PATH"]
fn claude_with_the_plugin_sees_the_roster_its_mail_and_a_handoff_and_its_tasks_become_cards() {
    let desk = Desk::new(|talk| {
        let steps = vec![
            Step::Tool("TaskCreate", json!({ "subject": "Sand the door", "description": "by hand" })),
            Step::Tool("TaskUpdate", json!({ "taskId": "1", "status": "completed" })),
            Step::Shell(format!("'{TRANTOR}' send ada Colour? && read -r go < ../shared/answered")),
            Step::Shell(format!("git commit --allow-empty -m Paint; '{TRANTOR}' resume")),
            Step::Shell("git commit --allow-empty -m Painted".into()),
            Step::Tool(HANDOFF, json!({ "summary": "## NEXT STEPS\nOil the hinge" })),
            Step::SubAgent("Count the nails".into()),
        ];
        play(talk, "Paint the whole shed", steps)
    });
    let world = &desk.world;
    for folder in ["plugin", "plugin/trantor"] {
        let verdict = desk.run("claude", &["plugin", "validate", world.home.join(folder).to_str().unwrap()]);
        assert!(verdict.contains("Validation passed") && !verdict.contains('✘'), "{verdict}");
    }
    assert_eq!(desk.run(TRANTOR, &["setup"]), "There is nothing to change.\n");
    world.up("ada", "echo Vermilion");
    let answered = world.fifo("answered");
    let mut claude = Running::start(&mut desk.command("claude", &["-p", ALLOWED]));
    std::thread::scope(|scope| {
        scope.spawn(|| {
            world.until("the answer", || world.ok(&["messages"]).contains("Vermilion").then_some(()));
            answered.send("go");
        });
        claude.feed("Paint the whole shed").finish().ok();
    });

    let told = desk.told("Paint the whole shed");
    let ever = |text| desk.model.conversations().iter().any(|talk| format!("{talk:?}").contains(text));
    assert!(told.contains("You are claude-orch:shop") && told.contains("ada:shop (crew"), "{told}");
    assert!(ever("Vermilion") && ever("only the person can") && ever("trantor:crew"));
    assert_eq!(column(&world.items(&["messages", "--to", "claude-orch"]), "state"), ["done"]);
    assert_eq!(desk.card("Sand the door")["status"], "done");
    assert_eq!(desk.card("Paint the whole shed")["commit"], world.git(&["rev-parse", "HEAD"]));
    assert!(desk.card("Sub-agent: help")["cost_usd"].as_f64().unwrap() > 0.0);
    world.until("the pruning", || (world.items(&["seats"]).len() == 1).then_some(()));

    desk.run("claude", &["-p", "Where were we?"]);
    assert!(desk.told("Where were we?").contains("Oil the hinge"));
    desk.run("claude", &["-p", "--continue", "/compact"]);
    assert!(world.ok(&["handoff", "show", "2"]).starts_with("## Task\nWhere were we?"));

    desk.run(TRANTOR, &["setup", "--remove"]);
    assert!(!desk.run("claude", &["plugin", "list"]).contains("trantor"));
}

#[test]
#[ignore = "needs the real claude on the PATH"]
fn firing_up_the_crew_makes_the_project_and_a_plan_that_waits_for_the_person() {
    let desk = Desk::new(|talk| match talk.prompt().contains("Fire up") {
        true => play(
            talk,
            "",
            vec![Step::Tool("mcp__plugin_trantor_relay__relay_goal", json!({ "goal": "Build a shed" }))],
        ),
        false => play(talk, "Build a shed", vec![Step::Relay("relay_task_add", json!({ "title": "Walls" }))]),
    });
    let env: String =
        desk.model.claude_env().iter().map(|(name, value)| format!("{name} = {value:?}\n")).collect();
    desk.world.configure(&format!("[seats.claude.env]\n{env}"));
    desk.run("claude", &["-p", ALLOWED, "Fire up the crew"]);
    assert!(desk.told("Fire up the crew").contains("Goal 1 is started"), "{}", desk.told("Fire up the crew"));
    desk.world.settle();
    assert_eq!(column(&desk.world.items(&["approvals"]), "operation"), ["plan"]);
    assert_eq!(column(&desk.world.items(&["card", "list"]), "title"), ["Walls"]);
}

#[test]
#[ignore = "needs the real claude on the PATH"]
fn open_replaces_its_session_in_place_after_a_handoff_and_otherwise_resumes() {
    let desk = Desk::new(|talk| match format!("{talk:?}") {
        all if all.contains("Pick up the brush") => Step::Text("Resumed it.".into()),
        all if all.contains("left this handoff") => Step::Text("Caught up on the hinge.".into()),
        _ => play(talk, "Catch up", vec![Step::Tool(HANDOFF, json!({ "summary": "Oil the hinge" }))]),
    });
    let world = &desk.world;
    ready_claude_for_its_interface(world);
    let open = || Terminal::start(desk.command(TRANTOR, &["open", "shop"]).current_dir("/"), 120, 50);

    let mut terminal = open();
    terminal.shows("a fresh session takes over in 10 s").shows("Caught up on the hinge.");
    assert_eq!(column(&world.items(&["seats"]), "address"), ["claude-orch:shop"]);
    terminal.press("Pick up the brush").shows("Pick up the brush").press("\r").shows("Resumed it.");
    terminal.press("/exit").shows("/exit").press("\r");
    await_nobody(world);
    world.ok(&["quit"]);
    let mut terminal = open();
    terminal.until("a second answer", |terminal| terminal.text().matches("Resumed it.").count() == 2);
    terminal.press("/exit").shows("/exit").press("\r");
    await_nobody(world);
}

fn ready_claude_for_its_interface(world: &World) {
    world.ok(&["init"]);
    let edit = |file: &str, members: Value| {
        let mut whole: Value = serde_json::from_slice(&std::fs::read(world.path(file)).unwrap()).unwrap();
        whole.as_object_mut().unwrap().extend(members.as_object().unwrap().clone());
        std::fs::write(world.path(file), whole.to_string()).unwrap();
    };
    edit(
        "user/.claude/settings.json",
        json!({ "permissions": { "allow": [HANDOFF], "defaultMode": "default" } }),
    );
    let trusted = json!({ world.repo.to_str().unwrap(): { "hasTrustDialogAccepted": true } });
    let keys = json!({ "approved": ["scripted-key"] });
    edit(
        "user/.claude.json",
        json!({ "hasCompletedOnboarding": true, "projects": trusted, "customApiKeyResponses": keys }),
    );
}

#[test]
#[ignore = "needs the real claude on the PATH"]
fn a_prompt_during_the_countdown_keeps_the_session() {
    let desk = Desk::new(|talk| match talk.has("Stay a while") {
        true => Step::Text("Still here.".into()),
        false => play(talk, "Catch up", vec![Step::Tool(HANDOFF, json!({ "summary": "Oil the hinge" }))]),
    });
    let world = &desk.world;
    ready_claude_for_its_interface(world);
    let mut terminal = Terminal::start(&desk.command(TRANTOR, &["open"]), 120, 50);
    terminal
        .shows("a fresh session takes over in 10 s")
        .press("Stay a while")
        .shows("Stay a while")
        .press("\r");
    terminal.shows("the handoff is cancelled").shows("Still here.");
    assert_eq!(column(&world.items(&["handoff", "list"]), "state"), ["cancelled"]);
    terminal.press("/exit").shows("/exit").press("\r");
    await_nobody(world);
}

fn await_nobody(world: &World) {
    world.until("the session's end", || world.items(&["seats"]).is_empty().then_some(()));
}

#[test]
#[ignore = "needs the real claude and codex on the PATH"]
fn a_seat_adopts_a_conversation_of_either_cli_and_forgets_it_at_a_handoff() {
    let desk = Desk::new(|talk| {
        play(
            talk,
            "is to be replaced",
            vec![Step::Relay("relay_handoff", json!({ "summary": "Oil the hinge" }))],
        )
    });
    let world = &desk.world;
    let codex_env = desk.model.codex_env(&world.path("user/.codex"));
    desk.run(TRANTOR, &["setup"]);
    world.ok(&["init"]);
    desk.run("claude", &["-p", "The password is claude-plum"]);
    Running::start(desk.command("codex", &["exec", "The password is codex-plum"]).envs(&codex_env))
        .finish()
        .ok();
    assert!(world.ok(&["seats", "--archived"]).contains("codex-orch:shop"));
    let past = world.items(&["sessions"]);
    assert_eq!(column(&past, "title"), ["The password is claude-plum", "The password is codex-plum"]);

    for (past, (cli, env)) in past.iter().zip([("claude", desk.model.claude_env()), ("codex", codex_env)]) {
        desk.seat(cli, env);
        world.ok(&["sessions", "adopt", cli, &text(&past["id"])]);
        world.ok(&["send", cli, &format!("Recall it, {cli}")]);
        world.settle();
        assert!(desk.told(&format!("Recall it, {cli}")).contains(&format!("{cli}-plum")));
        world.ok(&["handoff", "ask", cli]);
        world.settle();
        let fresh = desk.told("You are a fresh session");
        assert!(
            fresh.contains(&format!("from=\"{cli}:shop\""))
                && fresh.contains("Oil the hinge")
                && !fresh.contains("-plum")
        );
    }
}

#[test]
#[ignore = "needs the real kimi on the PATH"]
fn kimi_with_the_plugin_is_kimi_orch_and_gets_the_roster_the_skills_and_its_mail() {
    let desk = Desk::new(|talk| {
        let steps = [
            Step::Tool("TodoList", json!({ "todos": [{ "title": "Sand the door", "status": "done" }] })),
            Step::Shell(format!("'{TRANTOR}' send ada Colour? && read -r go < ../shared/answered")),
            Step::Tool("mcp__trantor__relay_whoami", json!({})),
        ];
        let is_next = !talk.is_side_request && !talk.prompt().contains("Vermilion");
        steps
            .into_iter()
            .nth(talk.tool_results.len())
            .filter(|_| is_next)
            .unwrap_or(Step::Text("Finished.".into()))
    });
    let world = &desk.world;
    world.up("ada", "echo Vermilion");
    let answered = world.fifo("answered");
    let mut kimi =
        Running::start(desk.command("kimi", &["-p", "Paint the whole shed"]).envs(desk.model.kimi_env()));
    world.until("the answer", || world.ok(&["messages"]).contains("Vermilion").then_some(()));
    answered.send("go");
    kimi.finish().ok();

    let all = format!("{:?}", desk.model.conversations());
    for told in [
        "You are kimi-orch:shop",
        "ada:shop (crew",
        "address=kimi-orch:shop",
        "fire up the crew",
        "Vermilion",
    ] {
        assert!(all.contains(told), "{told}");
    }
    assert_eq!(desk.card("Sand the door")["status"], "done");
}

const KIMI_HANDOFF: &str = "mcp__trantor__relay_handoff";

fn kimi(desk: &Desk, prompt: &str) -> Running {
    Running::start(desk.command("kimi", &["-p", prompt]).envs(desk.model.kimi_env()))
}

#[test]
#[ignore = "needs the real kimi on the PATH"]
fn a_kimi_sub_agent_has_a_card_with_its_cost_and_is_not_given_the_sessions_mail() {
    let desk = Desk::new(|talk| match (talk.has("Paint the whole shed"), talk.tool_results.len()) {
        (true, 0) if !talk.has("Vermilion") => {
            let task =
                json!({ "description": "count", "prompt": "Count the nails", "subagent_type": "explore" });
            Step::Tool("Agent", task)
        }
        (true, _) => Step::Text("Finished.".into()),
        (false, 0) => Step::Shell("echo > ../shared/counting; read -r go < ../shared/sent".into()),
        (false, _) => Step::Text("Forty nails.".into()),
    });
    let world = &desk.world;
    world.ok(&["init"]);
    world.ok(&["prices", "set", "acme-large", "--input", "1", "--output", "10", "--cache-read", "0"]);
    let (counting, sent) = (world.fifo("counting"), world.fifo("sent"));
    let mut session = kimi(&desk, "Paint the whole shed");
    counting.receive();
    world.ok(&["send", "kimi-orch", "Vermilion"]);
    sent.send("go");
    session.finish().ok();

    let talks = desk.model.conversations();
    let readers: Vec<_> = talks.iter().filter(|talk| talk.has("Vermilion")).collect();
    assert!(!readers.is_empty() && readers.iter().all(|talk| talk.has("Paint the whole shed")));
    // The second and third calls, of 1002 and 1003 tokens in and 102 and 103 out.
    let card = desk.card("Sub-agent: Count the nails");
    assert_eq!((&card["status"], &card["cost_usd"]), (&json!("done"), &json!(0.004055)));
    desk.assert_all_is_booked(Vendor::Chat);
}

#[test]
#[ignore = "needs the real kimi on the PATH"]
fn kimi_leaves_a_digest_when_it_compacts() {
    let desk = Desk::new(|talk| {
        let write = Step::Tool("Write", json!({ "path": "door.txt", "content": "red" }));
        match talk.user_texts.len() == 2 && talk.tool_results.is_empty() && !talk.has("Finished.") {
            true => Step::Holding(240_000, Box::new(write)),
            false => Step::Text("Finished.".into()),
        }
    });
    desk.world.ok(&["init"]);
    kimi(&desk, "Paint the whole shed").finish().ok();
    let digest = desk.world.ok(&["handoff", "show", "1"]);
    assert!(digest.starts_with("## Task\nPaint the whole shed") && digest.contains("- door.txt"), "{digest}");
}

#[test]
#[ignore = "needs the real kimi on the PATH"]
fn open_hosts_kimi_which_is_told_of_its_full_window_replaced_in_place_and_later_resumed() {
    let desk = Desk::new(|talk| match talk {
        _ if talk.has("Anything else") && talk.has("Go on now") => Step::Text("Resumed it.".into()),
        _ if talk.has("left this handoff") && talk.has("Oil the hinge") => Step::Text("Caught up.".into()),
        _ if talk.has("The handoff is saved") => Step::Text("Goodbye.".into()),
        _ if talk.has("window is nearly full") => {
            Step::Tool(KIMI_HANDOFF, json!({ "summary": "Oil the hinge" }))
        }
        _ => Step::Holding(200_000, Box::new(Step::Text("Painted.".into()))),
    });
    let world = &desk.world;
    world.ok(&["init"]);
    let open =
        |args: &[&str]| Terminal::start(desk.command(TRANTOR, args).envs(desk.model.kimi_env()), 120, 60);
    let say = |terminal: &mut Terminal, prompt: &str| {
        terminal.press(&format!("\x1b[200~{prompt}\x1b[201~")).shows(prompt).press("\r");
    };

    let mut terminal = open(&["open", "--cli", "kimi"]);
    terminal.shows("Trust this folder?").press("\r").shows("No session yet");
    say(&mut terminal, "Paint the whole shed");
    terminal.shows("Approve once").press("\r");
    terminal.shows("Goodbye.").until("the successor", |terminal| {
        let text = terminal.text();
        text.split_once("A handoff waits").is_some_and(|(_, since)| since.contains("No session yet"))
    });
    say(&mut terminal, "Go on now");
    terminal.shows("Caught up.");
    assert_eq!(column(&world.items(&["seats"]), "address"), ["kimi-orch:shop"]);
    // Kimi writes its log in the background, and resumes only what is in it.
    let mut search = world.program("grep");
    search.args(["-rq", "--include=wire.jsonl", "Caught up."]).arg(world.path("user/.kimi-code/sessions"));
    world.until("Kimi's log", || search.status().unwrap().success().then_some(()));
    drop(terminal);
    await_nobody(world);

    let mut terminal = open(&["open"]);
    terminal.shows("Caught up.");
    say(&mut terminal, "Anything else");
    terminal.shows("Resumed it.");
    drop(terminal);
    await_nobody(world);
}

#[test]
#[ignore = "needs the real claude on the PATH"]
fn a_claude_guest_is_booked_with_its_sub_agent_and_a_resumed_or_forked_session_only_for_what_is_new() {
    let desk = Desk::new(|talk| {
        let task = json!({ "description": "count", "prompt": "Count the nails", "run_in_background": false });
        play(talk, "Paint the whole shed", vec![Step::Tool("Agent", task)])
    });
    desk.world.ok(&["init"]);
    desk.run("claude", &["-p", ALLOWED, "Paint the whole shed"]);
    assert!(desk.model.conversations().iter().any(|talk| talk.is_sub_agent));
    desk.run("claude", &["-p", "--continue", "Is it dry?"]);
    desk.run("claude", &["-p", "--continue", "--fork-session", "And now?"]);
    desk.assert_all_is_booked(Vendor::Anthropic);
    assert_eq!(desk.world.items(&["turns"]).len(), 3);
}

#[test]
#[ignore = "needs the real codex on the PATH"]
fn open_hosts_codex_which_is_replaced_after_a_handoff_later_resumed_and_booked() {
    let desk = Desk::new(|talk| match format!("{talk:?}") {
        // Codex does not log the call that titles a session.
        _ if talk.has("single-line task title") => Step::Uncounted(Box::new(Step::Text("Title".into()))),
        all if all.contains("Pick up the brush") => Step::Text("Resumed it.".into()),
        all if all.contains("left this handoff") => Step::Text("Caught up on the hinge.".into()),
        _ => play(
            talk,
            "Catch up",
            vec![Step::Tool("mcp__trantor__relay_handoff", json!({ "summary": "Oil it" }))],
        ),
    });
    let world = &desk.world;
    let env = desk.model.codex_env(&world.path("user/.codex"));
    desk.run(TRANTOR, &["setup"]);
    world.ok(&["init"]);
    let config = world.path("user/.codex/config.toml");
    let approve = "[mcp_servers.trantor]\ndefault_tools_approval_mode = 'approve'";
    let trust = format!("\n[projects.{:?}]\ntrust_level = 'trusted'\n", world.repo);
    std::fs::write(
        &config,
        std::fs::read_to_string(&config).unwrap().replace("[mcp_servers.trantor]", approve) + &trust,
    )
    .unwrap();
    let open = |args: &[&str]| Terminal::start(desk.command(TRANTOR, args).envs(&env), 120, 50);

    let mut terminal = open(&["open", "--cli", "codex"]);
    terminal.shows("Trust all and continue");
    // Codex drops keys that come just after it has drawn a question.
    let deadline = std::time::Instant::now() + DEADLINE;
    while !terminal.text().contains("› 2.") && std::time::Instant::now() < deadline {
        terminal.press("2").receive(std::time::Duration::from_millis(500));
    }
    terminal.press("\r");
    terminal.shows("a fresh session takes over in 10 s").shows("Caught up on the hinge.");
    assert_eq!(column(&world.items(&["seats"]), "address"), ["codex-orch:shop"]);
    terminal
        .press("\x1b[200~Pick up the brush\x1b[201~")
        .shows("Pick up the brush")
        .press("\r")
        .shows("Resumed it.");
    terminal.press("\x1b[200~/exit\x1b[201~").shows("/exit").press("\r");
    await_nobody(world);
    let mut terminal = open(&["open"]);
    terminal.until("a second answer", |terminal| terminal.text().matches("Resumed it.").count() == 2);
    terminal.press("\x1b[200~/exit\x1b[201~").shows("/exit").press("\r");
    await_nobody(world);
    desk.assert_all_is_booked(Vendor::OpenAi);
}
