//! The person's message to a turn that is running.
//!
//! The real CLIs talk to a scripted model on loopback. The races that they cannot be made to lose on cue
//! are played by shell scripts that speak their protocols.

use std::sync::{Mutex, mpsc};

use serde_json::{Value, json};

use crate::attachments::{PNG, write};
use crate::real_crew::world_with;
use crate::scripted_model::{Conversation, ScriptedModel, Step, Vendor};
use crate::support::*;

const WORDS: &str = "Make it blue";
const BOTH: [(&str, Vendor); 2] = [("claude", Vendor::Anthropic), ("codex", Vendor::OpenAi)];

fn steered(world: &World) -> Value {
    world.items(&["messages"]).into_iter().find(|message| message["text"] == WORDS).expect("the message")
}

fn outcomes(world: &World) -> Vec<String> {
    column(&world.items(&["turns"]), "outcome")
}

fn answers(world: &World) -> Vec<String> {
    let mut mail = world.items(&["messages", "--to", "human"]);
    mail.retain(|message| message["kind"] == "report");
    column(&mail, "text")
}

/// Claude Code puts a message that comes in mid-turn in a block of its own kind.
fn has_heard(talk: &Conversation) -> bool {
    talk.body.to_string().contains(WORDS)
}

/// A model whose script can stop at a point, and the test's side of that.
fn pausing(
    script: impl Fn(&Conversation, &dyn Fn()) -> Step + Send + Sync + 'static,
) -> (ScriptedModel, impl Fn(&dyn Fn())) {
    let ((arrive, arrived), (release, released)) = (mpsc::channel(), mpsc::channel::<()>());
    let released = Mutex::new(released);
    let model = ScriptedModel::start(move |talk| match talk.is_side_request {
        true => Step::Text("A title".into()),
        false => script(talk, &|| {
            arrive.send(()).unwrap();
            let _ = released.lock().unwrap().recv();
        }),
    });
    (model, move |meanwhile: &dyn Fn()| {
        arrived.recv_timeout(DEADLINE).expect("a model call");
        meanwhile();
        release.send(()).unwrap();
    })
}

/// Only the message ends this work.
fn works_until_told(talk: &Conversation, pause: &dyn Fn()) -> Step {
    if talk.tool_results.len() == 1 {
        pause();
    }
    Step::Shell(format!("echo red > colour # {}", talk.tool_results.len()))
}

#[test]
#[ignore = "needs the real claude and codex on the PATH"]
fn a_message_and_its_image_reach_a_running_turn_which_answers_it_once() {
    for (cli, vendor) in BOTH {
        let (model, at_pause) = pausing(|talk, pause| match has_heard(talk) {
            true if talk.body.to_string().contains("echo blue") => Step::Text("It is blue now.".into()),
            true => Step::Shell("echo blue > colour".into()),
            false => works_until_told(talk, pause),
        });
        let world = world_with(&model);
        world.ok(&["up", cli]);
        world.ok(&["card", "add", "Paint it", "--seat", cli]);
        let image = write(&world, "swatch.png", &PNG);
        at_pause(&|| assert_eq!(world.json(&["send", cli, WORDS, "--attach", &image])["steers"], true));
        world.settle();
        assert_eq!(outcomes(&world), ["ok"], "{}", world.ok(&["logs", cli]));
        assert_eq!(world.git(&["show", "trantor/landing:colour"]), "blue");
        assert_eq!(
            (text(&steered(&world)["state"]), answers(&world)),
            ("done".into(), vec!["It is blue now.".into()])
        );
        assert!(model.conversations().last().unwrap().body.to_string().contains("iVBORw0KGgo"), "{cli}");
        assert_eq!(world.items(&["turns"])[0]["output_tokens"], model.served(vendor).output);
    }
}

#[test]
#[ignore = "needs the real claude and codex on the PATH"]
fn a_message_that_comes_during_the_last_answer_gets_the_next_turn() {
    for (cli, _) in BOTH {
        let (model, at_pause) = pausing(|talk, pause| match (has_heard(talk), talk.tool_results.len()) {
            (true, _) => Step::Text("Next time.".into()),
            (false, 0) => Step::Shell("echo red > colour".into()),
            (false, _) => (pause(), Step::Text("It is red.".into())).1,
        });
        let world = world_with(&model);
        world.ok(&["up", cli]);
        world.ok(&["card", "add", "Paint it", "--seat", cli]);
        at_pause(&|| drop(world.ok(&["send", cli, WORDS])));
        world.settle();
        assert_eq!((outcomes(&world), answers(&world)), (vec!["ok".into(); 2], vec!["Next time.".into()]));
        assert_eq!(model.conversations().iter().filter(|talk| has_heard(talk)).count(), 1);
        assert!(world.ok(&["card", "show", "1"]).contains("It is red."));
    }
}

#[test]
#[ignore = "needs the real claude and codex on the PATH"]
fn a_message_that_a_killed_turn_had_read_goes_back_and_is_answered_once() {
    for (cli, _) in BOTH {
        let has_hung = Mutex::new(false);
        let (model, at_pause) = pausing(move |talk, pause| match has_heard(talk) {
            true if !std::mem::replace(&mut has_hung.lock().unwrap(), true) => (pause(), Step::Hang).1,
            true => Step::Text("Blue it is.".into()),
            false => works_until_told(talk, pause),
        });
        let world = world_with(&model);
        world.ok(&["up", cli]);
        world.ok(&["send", cli, "Paint it"]);
        at_pause(&|| drop(world.ok(&["send", cli, WORDS])));
        at_pause(&|| drop(world.ok(&["kill"])));
        assert_eq!(steered(&world)["state"], "pending");
        world.ok(&["resume"]);
        world.settle();
        assert_eq!(outcomes(&world), ["interrupted", "ok"]);
        assert_eq!(
            (text(&steered(&world)["state"]), answers(&world)),
            ("done".into(), vec!["Blue it is.".into()])
        );
    }
}

/// Up to a tool call in its first turn, where it takes the message as `$steer` and does `$SHARED/then`.
/// A later turn answers at once.
const CLAUDE: &str = r#"
[ "$1" = --version ] && { echo 2.1.358; exit; }
result() { echo '{"type":"result","subtype":"success","is_error":'${2:-false}',"result":"'"$1"'"}'; }
idle() { echo '{"type":"system","subtype":"session_state_changed","state":"idle"}'; }
started() { echo '{"type":"command_lifecycle","state":"started",'"$(echo "$steer" | grep -o '"uuid":"[^"]*"' | sed s/uuid/command_uuid/)}"; }
read -r _; echo '{"type":"control_response","response":{"request_id":"init","response":{"account":{"subscriptionType":"max"}}}}'
read -r prompt || exit 0
echo '{"type":"system","subtype":"init","capabilities":["msg_lifecycle_v1"],"mcp_servers":[{"name":"relay","status":"connected"}]}'
mkdir "$SHARED/first" 2>&- || { printf '%s\n' "$prompt" >> "$SHARED/later"; result Later.; idle; exit; }
echo '{"type":"assistant","message":{"id":"m","model":"claude-haiku-4-5","content":[{"name":"Bash","input":{}}]}}'
echo > "$SHARED/at-work"; read -r steer; . "$SHARED/then""#;

const CODEX: &str = r#"
[ "$1" = --version ] && { echo codex-cli 0.177.3; exit; }
tell() { printf '{"method":"%s","params":{"threadId":"t",%s}}\n' "$1" "$2"; }
result() { tell item/started '"item":{"type":"agentMessage"}'; tell item/completed '"item":{"type":"agentMessage","text":"'"$1"'"}'; }
idle() { tell turn/completed '"turn":{"status":"completed"}'; }
started() { tell item/started '"item":{"type":"userMessage","content":'"$(printf %s "$steer" | grep -o '\[{.*}\]')}"; }
read -r _; echo '{"id":"initialize","result":{}}'
read -r _; read -r _; read -r _
echo '{"id":"config/read","result":{"config":{}}}'; echo '{"id":"account/read","result":{"account":{"type":"chatgpt"}}}'
read -r _ || exit 0; echo '{"id":"thread","result":{"thread":{"id":"t"},"model":"gpt-5"}}'
read -r prompt; tell turn/started '"turn":{"id":"u"}'
mkdir "$SHARED/first" 2>&- || { printf '%s\n' "$prompt" >> "$SHARED/later"; result Later.; idle; exit; }
tell item/started '"item":{"type":"commandExecution","id":"c","status":"inProgress"}'
echo > "$SHARED/at-work"; read -r steer; . "$SHARED/then""#;

/// Gives each turn's outcome, the person's answers, and how often a later prompt had the message.
fn played(cli: &str, script: &str, then: &str) -> (Vec<String>, Vec<String>, usize) {
    let world = World::new();
    let (at_work, shared) = (world.fifo("at-work"), json!(world.shared));
    world.install(cli, script);
    std::fs::write(world.shared.join("then"), then).unwrap();
    world.configure(&format!(
        "[seats.{cli}]\nenv = {{ SHARED = {shared}, ANTHROPIC_API_KEY = 'made-up', CODEX_API_KEY = 'made-up' }}\nwritable = [{shared}]"
    ));
    world.ok(&["up", cli]);
    world.ok(&["send", cli, "Paint it"]);
    at_work.receive();
    world.ok(&["send", cli, WORDS]);
    world.settle();
    assert_eq!(steered(&world)["state"], "done", "{}", world.ok(&["logs", cli]));
    (outcomes(&world), answers(&world), world.read("later").matches(WORDS).count())
}

#[track_caller]
fn assert_plays(cli: &str, script: &str, then: &str, outcomes: &[&str], answers: &[&str]) {
    let (seen_outcomes, seen_answers, repeats) = played(cli, script, then);
    assert_eq!(seen_outcomes, outcomes, "{cli}: {then}");
    assert_eq!(seen_answers, answers, "{cli}: {then}");
    assert_eq!(repeats, outcomes.len() - 1, "{cli}: {then}");
}

#[test]
fn a_message_that_the_cli_refused_or_never_read_gets_the_next_turn() {
    let refuses = r#"echo '{"id":"steer-2","error":{"code":-32600,"message":"no active turn to steer"}}'"#;
    for (cli, script, then) in [
        ("claude", CLAUDE, "result Red.; idle".to_owned()),
        ("codex", CODEX, format!("{refuses}; result Red.; idle")),
        ("codex", CODEX, "result Red.; started; idle".to_owned()),
    ] {
        assert_plays(cli, script, &then, &["ok", "ok"], &["Red.", "Later."]);
    }
}

#[test]
fn a_message_that_crosses_the_last_answer_is_answered_in_that_turn_and_both_answers_are_kept() {
    let both = &["Red.\n\nBlue."];
    assert_plays("claude", CLAUDE, "result Red.; idle; started; result Blue.; idle", &["ok"], both);
    assert_plays("codex", CODEX, "result Red.; started; result Blue.; idle", &["ok"], both);
}

#[test]
fn a_turn_that_crashes_or_fails_consumes_nothing_whether_or_not_it_had_read_the_message() {
    assert_eq!(played("claude", CLAUDE, "started; exit 1").2, 1);
    assert_eq!(played("codex", CODEX, "started; result Blue.; exit 1").2, 1);
    let (outcomes, answers, repeats) =
        played("claude", CLAUDE, "result Overloaded true; started; result Blue.; idle");
    assert_eq!((&*outcomes[0], repeats), ("failed", 1));
    assert!(!answers.concat().contains("Blue."));
}

#[test]
fn a_seat_whose_program_takes_no_message_gets_it_in_its_next_turn() {
    let world = World::new();
    let (at_work, go) = (world.fifo("at-work"), world.fifo("go"));
    world.up(
        "ann",
        r#"case $PROMPT in *blue*) echo Blue.;; *) echo > "$SHARED/at-work"; read _ < "$SHARED/go";; esac"#,
    );
    world.ok(&["send", "ann", "Paint it"]);
    at_work.receive();
    assert_eq!(world.json(&["send", "ann", WORDS])["steers"], false);
    assert_eq!(steered(&world)["state"], "pending");
    go.send("");
    world.settle();
    assert_eq!((outcomes(&world).len(), answers(&world)), (2, vec!["Blue.".into()]));
}
