//! The five real CLIs with the person's and the project's instructions, skills, deny rules and MCP servers.

use serde_json::json;

use super::real::{say, seated, shell, steps};
use super::scripted_model::Step;
use super::*;

const ALL: [Driver; 5] = [Driver::Claude, Driver::Codex, Driver::OpenCode, Driver::Kimi, Driver::Gemini];

impl Seat {
    fn skill(&self, folder: &str, name: &str) {
        self.write(
            &format!("{folder}/{name}/SKILL.md"),
            &format!("---\nname: {name}\ndescription: Use {name}.\n---\nSteps.\n"),
        );
    }

    fn append(&self, name: &str, text: &str) {
        self.write(name, &(setup::text(&self.path(name)) + text));
    }
}

#[tokio::test]
#[ignore = "needs all five CLIs on PATH"]
async fn the_instructions_and_skills_of_the_person_and_the_project_apply() {
    for (driver, home, notes, project_skills) in [
        (Driver::Claude, ".claude", "CLAUDE.md", ".claude"),
        (Driver::Codex, ".codex", "AGENTS.md", ".agents"),
        (Driver::OpenCode, ".config/opencode", "AGENTS.md", ".opencode"),
        (Driver::Kimi, ".kimi-code", "AGENTS.md", ".kimi-code"),
        (Driver::Gemini, ".gemini", "GEMINI.md", ".gemini"),
    ] {
        let (mut seat, model) = seated(driver, |_| say("Done."));
        seat.write(&format!("home/{home}/{notes}"), "persons-notes");
        seat.write("tree/AGENTS.md", "agents-notes");
        seat.append(&format!("tree/{notes}"), "\nproject-notes");
        seat.skill(&format!("tree/{project_skills}/skills"), "project-skill");
        seat.skill("home/dotfiles", "persons-skill");
        fs::create_dir_all(seat.path(&format!("home/{home}/skills"))).unwrap();
        let link = seat.path(&format!("home/{home}/skills/persons-skill"));
        std::os::unix::fs::symlink(seat.path("home/dotfiles/persons-skill"), link).unwrap();
        seat.confine();
        seat.turn().await.report();
        let heard = format!("{:?}", model.conversations());
        for words in [
            "persons-notes",
            "agents-notes",
            "project-notes",
            "project-skill",
            "persons-skill",
            "You are crew.",
        ] {
            assert!(heard.contains(words), "{driver} did not hear {words}");
        }
    }
}

#[tokio::test]
#[ignore = "needs claude, codex, opencode and gemini on PATH"]
async fn the_deny_rules_of_the_persons_checkout_hold_whatever_the_worktree_says() {
    for (driver, file, rule) in [
        (
            Driver::Claude,
            ".claude/settings.local.json",
            r#"{"permissions": {"deny": ["Bash(touch denied*)"]}}"#,
        ),
        (
            Driver::Codex,
            ".codex/rules/team.rules",
            r#"prefix_rule(pattern = ["touch", "denied"], decision = "forbidden")"#,
        ),
        (Driver::OpenCode, "opencode.json", r#"{"permission": {"bash": {"touch denied*": "deny"}}}"#),
        (
            Driver::Gemini,
            ".gemini/policies/team.toml",
            "[[rule]]\ntoolName = 'run_shell_command'\ncommandPrefix = 'touch denied'\ndecision = 'deny'\npriority = 0\n",
        ),
    ] {
        let (mut seat, _model) = seated(driver, steps(vec![shell("touch denied"), shell("touch allowed")]));
        seat.write(&format!("checkout/{file}"), rule);
        seat.write(&format!("tree/{file}"), "");
        seat.spec.job.agent.checkout = Some(seat.path("checkout"));
        seat.confine();
        let turn = seat.turn().await;
        assert!(
            !seat.path("tree/denied").exists() && seat.path("tree/allowed").exists(),
            "{driver}: {turn:?}"
        );
    }
}

#[tokio::test]
#[ignore = "needs claude on PATH"]
async fn a_path_in_a_projects_rule_for_claude_starts_at_the_worktree() {
    let (mut seat, _model) =
        seated(Driver::Claude, steps(vec![Step::Tool("Read", json!({ "file_path": "keys/live" }))]));
    seat.write("tree/keys/live", "the-live-key");
    seat.write("tree/.claude/settings.json", r#"{"permissions": {"deny": ["Read(/keys/**)"]}}"#);
    let turn = seat.turn().await;
    assert!(turn.report().contains("denied") && !turn.report().contains("the-live-key"), "{turn:?}");
}

#[tokio::test]
#[ignore = "needs all five CLIs on PATH"]
async fn a_seat_gets_the_servers_that_the_person_chose_and_starts_no_other() {
    for driver in ALL {
        let tool = match driver {
            Driver::OpenCode => "docs_relay_whoami",
            Driver::Gemini => "mcp_docs_relay_whoami",
            _ => "mcp__docs__relay_whoami",
        };
        let (mut seat, _model) = seated(driver, steps(vec![Step::Tool(tool, json!({}))]));
        let (program, mark) = (fixture("relay.cjs"), seat.path("tree/started"));
        let env = json!({ "TRANTOR_SEAT": "${DOCS_TOKEN}" });
        let usual = json!({ "mcpServers": { "docs": { "command": program, "args": ["mcp"], "env": env },
            "other": { "command": "touch", "args": [mark], "env": { "KEY": "of-the-other" } } } });
        match driver {
            Driver::Claude => seat.write("home/.claude.json", &usual.to_string()),
            Driver::Kimi => seat.write("home/.kimi-code/mcp.json", &usual.to_string()),
            Driver::Gemini => {
                let mut settings = setup::read(&seat.path("home/.gemini/settings.json"));
                setup::overlay(&mut settings, usual);
                seat.write("home/.gemini/settings.json", &settings.to_string());
            }
            Driver::Codex => {
                let servers = toml::to_string(&json!({ "mcp_servers": usual["mcpServers"] })).unwrap();
                seat.append("home/.codex/config.toml", &servers);
            }
            _ => {
                let docs = json!({ "type": "local", "command": [program, "mcp"], "environment": { "TRANTOR_SEAT": "{env:DOCS_TOKEN}" } });
                let other = json!({ "type": "local", "command": ["touch", mark], "environment": { "KEY": "of-the-other" } });
                seat.write(
                    "home/.config/opencode/opencode.json",
                    &json!({ "mcp": { "docs": docs, "other": other } }).to_string(),
                );
            }
        }
        seat.export(&[("DOCS_TOKEN", "reader")]);
        seat.spec.job.agent.mcp = vec!["dogs".into()];
        assert!(seat.verify().await.is_err_and(|reason| reason.contains("it has docs, other")), "{driver}");
        seat.spec.job.agent.mcp = vec!["docs".into()];
        seat.confine();
        let turn = seat.turn().await;
        // Codex and Kimi do not expand a variable there.
        let answer =
            if matches!(driver, Driver::Codex | Driver::Kimi) { "you are" } else { "you are reader" };
        assert!(turn.report().contains(answer) && turn.requests().is_empty(), "{driver}: {turn:?}");
        let mut search = std::process::Command::new("grep");
        search.args(["-rq", "of-the-other"]).arg(seat.path("scratch"));
        assert!(!mark.exists() && !search.status().unwrap().success(), "{driver}");
    }
}

#[tokio::test]
#[ignore = "needs claude and codex on PATH"]
async fn a_session_in_the_persons_own_folder_is_continued_in_the_seats() {
    for (driver, folder) in [(Driver::Claude, "claude/projects"), (Driver::Codex, "codex/sessions")] {
        let (mut seat, _model) = seated(driver, |talk| say(&talk.user_texts.len().to_string()));
        seat.turn().await.report();
        fs::create_dir_all(seat.path(&format!("home/.{driver}"))).unwrap();
        fs::rename(seat.path(&format!("scratch/{folder}")), seat.path(&format!("home/.{folder}"))).unwrap();
        fs::remove_dir_all(seat.path(&format!("scratch/{driver}"))).unwrap();
        assert_eq!(seat.turn().await.report(), "2", "{driver}");
    }
}

#[test]
fn a_seat_reads_no_sign_in_and_no_other_vendors_set_up() {
    let homes = [".claude", ".codex", ".config/opencode", ".kimi-code", ".gemini"];
    let private = [
        ".claude/.credentials.json",
        ".claude.json",
        ".claude/projects/a",
        ".codex/auth.json",
        ".codex/sessions/a",
        ".kimi-code/credentials/kimi-code.json",
        ".local/share/opencode/auth.json",
    ];
    for (driver, own) in ALL.into_iter().zip(homes) {
        let seat = Seat::new(driver);
        homes.iter().for_each(|home| seat.skill(&format!("home/{home}/skills"), "one"));
        private.iter().for_each(|file| seat.write(&format!("home/{file}"), "{}"));
        let needs = needs(&seat.spec.job.agent, &seat.spec.cwd, &seat.spec.env);
        let reads =
            |file: &str| needs.readable.iter().any(|open| seat.path("home").join(file).starts_with(open));
        assert!(!private.iter().any(|file| reads(file)), "{driver}: {needs:?}");
        for home in homes {
            // OpenCode reads Claude Code's skills by design.
            let expected = home == own || driver == Driver::OpenCode && home == ".claude";
            assert_eq!(reads(&format!("{home}/skills/one/SKILL.md")), expected, "{driver} {home}");
        }
    }
}
