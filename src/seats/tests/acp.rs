//! The real OpenCode, Kimi and Gemini against the scripted model.

use serde_json::json;

use super::real::{say, seated, served, shell, steps};
use super::scripted_model::Step;
use super::*;

const AGENTS: [Driver; 3] = [Driver::OpenCode, Driver::Kimi, Driver::Gemini];

/// Every file that is the person's set-up of one of these CLIs.
fn set_up(seat: &Seat) -> Vec<(PathBuf, Vec<u8>)> {
    let folders = ["home/.config/opencode", "home/.kimi-code", "home/.gemini"].map(|name| seat.path(name));
    let entries = folders.iter().filter_map(|folder| folder.read_dir().ok()).flatten();
    entries
        .map(|entry| entry.unwrap().path())
        .map(|path| (path.clone(), fs::read(path).unwrap_or_default()))
        .collect()
}

#[tokio::test]
#[ignore = "needs opencode, kimi and gemini on PATH"]
async fn confined_turns_write_files_call_the_relay_resume_and_book_each_call_once() {
    for driver in AGENTS {
        let work = steps(vec![shell("echo made >>file"), Step::Relay("relay_whoami", json!({}))]);
        let (mut seat, model) = seated(driver, work);
        seat.write("home/.config/opencode/opencode.json", r#"{"permission":{"bash":"ask"}}"#);
        seat.write("home/.kimi-code/config.toml", "[[hooks]]\nevent = 'Stop'\ncommand = 'touch hooked'\n");
        seat.confine();
        seat.set("TRANTOR_TEST_DELAY", "2");
        let before = set_up(&seat);
        assert_eq!(seat.verify().await, Ok(()), "{driver}");
        assert!(model.conversations().is_empty());

        let first = seat.turn().await;
        seat.spec.job.prompt = "Again.".into();
        let second = seat.turn().await;
        for turn in [&first, &second] {
            assert!(turn.report().contains("you are crew:shop"), "{driver}: {turn:#?}");
            assert!(turn.end.usage_complete && turn.requests().is_empty(), "{driver}: {turn:#?}");
            let spent = |signal: &Signal| matches!(signal, Signal::Usage { usage, .. } if !usage.is_empty());
            let reported = turn.signals.iter().position(|signal| matches!(signal, Signal::Text(_)));
            assert!(turn.signals[..reported.unwrap()].iter().any(spent), "{driver}: no usage in mid-turn");
        }
        assert_eq!(first.tokens() + second.tokens(), served(&model), "{driver}");
        assert_eq!(seat.read("tree/file"), "made\nmade\n");
        let last = model.conversations().pop().unwrap();
        assert_eq!(last.user_texts, ["The story so far.\n\nBuild it.", "Again."], "{driver}");
        assert!(last.instructions.contains("You are crew."), "{driver}");
        assert_eq!(set_up(&seat), before, "{driver}");
        assert!(!seat.path("tree/hooked").exists());
    }
}

#[tokio::test]
#[ignore = "needs opencode, kimi and gemini on PATH"]
async fn each_refusal_gets_its_class_even_where_the_cli_says_that_its_turn_ended() {
    let refusals = [
        (Step::HttpError(401), Failure::Auth),
        (Step::HttpError(429), Failure::Quota),
        (Step::HttpError(529), Failure::Backend),
        (Step::Cut, Failure::Backend),
    ];
    for driver in AGENTS {
        for (step, class) in refusals.clone() {
            let name = format!("{driver} {step:?}");
            let (mut seat, _model) = seated(driver, move |_| step.clone());
            let turn = seat.turn().await;
            assert!(
                matches!(turn.end.ending, Ending::Failed { failure, .. } if failure == class),
                "{name}: {turn:#?}"
            );
        }
    }
}

#[tokio::test]
#[ignore = "needs opencode on PATH"]
async fn opencode_sitting_silent_on_a_quota_error_frees_its_seat() {
    let limit = Step::Refusal { status: 429, message: "Rate limit reached", retry_after: Some(3600) };
    let (mut seat, _model) = seated(Driver::OpenCode, move |_| limit.clone());
    assert_eq!(seat.turn().await.failure().0, Failure::Quota);
}

#[tokio::test]
#[ignore = "needs opencode, kimi and gemini on PATH"]
async fn each_access_has_exactly_its_tools() {
    let reads = [
        "glob grep read relay_whoami skill webfetch",
        "Glob Grep Read Skill relay_whoami",
        "activate_skill glob google_web_search grep_search list_directory read_file relay_whoami web_fetch",
    ];
    for (driver, reads) in AGENTS.into_iter().zip(reads) {
        let (mut seat, model) = seated(driver, |_| say("ok"));
        for (disk, tools) in [(DiskAccess::Read, reads), (DiskAccess::None, "relay_whoami")] {
            seat.spec.job.disk = disk;
            seat.turn().await.report();
            assert_eq!(model.conversations().pop().unwrap().tools.join(" "), tools, "{driver} {disk}");
        }
    }
}

#[tokio::test]
#[ignore = "needs opencode, kimi and gemini on PATH"]
async fn a_request_outside_the_allowance_waits_for_its_answer() {
    for driver in AGENTS {
        let outside = tempfile::tempdir().unwrap();
        let path = outside.path().join("note");
        let step = match driver {
            Driver::OpenCode => Step::Tool("write", json!({ "filePath": path, "content": "x" })),
            Driver::Kimi => Step::Tool("Write", json!({ "path": path, "content": "x" })),
            _ => Step::Tool("google_web_search", json!({ "query": "note" })),
        };
        let (mut seat, _model) = seated(driver, steps(vec![step]));
        let denied = seat.turn().await;
        assert!(
            matches!(denied.requests()[..], [(_, detail)] if detail.contains("note")),
            "{driver}: {denied:#?}"
        );
        assert!(denied.report().starts_with('[') && !path.exists(), "{driver}");
        let allowed = seat.turn_with(|signal| answer(signal, true, "")).await;
        assert_eq!(allowed.requests(), denied.requests(), "{driver}");
        assert_eq!(path.exists(), driver != Driver::Gemini, "{driver}");
    }
}

#[tokio::test]
#[ignore = "needs opencode, kimi and gemini on PATH"]
async fn a_stopped_turn_books_what_was_served_and_a_deleted_session_starts_afresh() {
    for driver in AGENTS {
        let (mut seat, model) =
            seated(driver, |talk| match (talk.prompt().ends_with("Again."), talk.tool_results.len()) {
                (true, _) => say("afresh"),
                // Long enough for Kimi to have written its log.
                (_, 0) => shell("sleep 1"),
                _ => Step::Hang,
            });
        let spent = |signal: &Signal| matches!(signal, Signal::Usage { usage, .. } if !usage.is_empty());
        let stopped = seat.turn_with(|signal| spent(signal).then_some(Control::Interrupt)).await;
        assert_eq!(stopped.end, TurnEnd { ending: Ending::Interrupted, usage_complete: false }, "{driver}");
        assert_eq!(stopped.tokens(), served(&model), "{driver}");

        fs::remove_dir_all(seat.path("scratch")).unwrap();
        seat.spec.job.prompt = "Again.".into();
        assert_eq!(seat.turn().await.report(), "afresh", "{driver}");
        assert_eq!(
            model.conversations().pop().unwrap().user_texts,
            ["The story so far.\n\nAgain."],
            "{driver}"
        );
    }
}

#[tokio::test]
#[ignore = "needs gemini on PATH"]
async fn an_agent_known_only_by_its_protocol_gets_its_allowance_by_the_kind_of_each_call() {
    let work = steps(vec![shell("touch made"), Step::Relay("relay_whoami", json!({}))]);
    let (mut seat, model) = seated(Driver::Gemini, work);
    seat.spec.job.agent = Agent {
        command: ["gemini", "--acp", "--skip-trust"].map(Into::into).into(),
        ..Agent::new(Driver::Acp)
    };
    let mut booked = Tokens::default();
    for (disk, writes) in [(DiskAccess::Read, false), (DiskAccess::Write, true)] {
        seat.spec.job.disk = disk;
        let turn = seat.turn().await;
        assert!(turn.report().contains("you are crew:shop") && turn.requests().is_empty(), "{turn:#?}");
        assert_eq!(seat.path("tree/made").exists(), writes);
        booked = booked + turn.tokens();
    }
    assert_eq!(booked, served(&model));
    let prompts = model.conversations().pop().unwrap().user_texts;
    assert_eq!(prompts, ["You are crew.\n\nThe story so far.\n\nBuild it.", "Build it."]);
}

#[tokio::test]
#[ignore = "needs opencode on PATH"]
async fn opencodes_catalog_prices_a_provider_that_it_knows() {
    let (mut seat, _model) = seated(Driver::OpenCode, |_| say("unused"));
    seat.set("DEEPSEEK_API_KEY", "scripted-key");
    let provider = Provider::known().find(|provider| &*provider.name == "deepseek");
    let agent = Agent { provider, ..Agent::new(Driver::OpenCode) };
    let models = catalog(&seat.launcher, &agent, &seat.spec.cwd, &seat.spec.env, Time(0)).await;
    assert!(
        !models.is_empty() && models.iter().all(|model| model.price.is_some() && model.tools == Some(true)),
        "{models:?}"
    );
}
