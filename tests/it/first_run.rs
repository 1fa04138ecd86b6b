//! The gate is what the person would run, where they would run it, and it is tried before any turn.

use std::fs;

use crate::support::*;

fn world() -> World {
    let world = World::new();
    world.configure("");
    world
}

/// Gives `ann` a card that runs `script`, and returns its id once nothing moves.
fn card(world: &World, script: &str) -> String {
    world.up("ann", script);
    let id = world.id(&["card", "add", "Work", "--seat", "ann"]);
    world.settle();
    id
}

fn status(world: &World, id: &str) -> String {
    let card = world.json(&["card", "show", id]);
    format!("{} {}", text(&card["status"]), card["bounces"])
}

fn doctor(world: &World) -> String {
    let all: serde_json::Value = serde_json::from_str(&world.run(&["--json", "doctor"]).stdout).unwrap();
    let gate = all["items"].as_array().unwrap().iter().find(|item| item["check"] == "gate").unwrap();
    format!("{} {}", text(&gate["state"]), text(&gate["detail"]))
}

fn in_folder(world: &World, folder: &str, args: &[&str]) -> Ran {
    Running::start(world.command(args).current_dir(world.repo.join(folder))).finish()
}

#[test]
fn a_failing_set_up_costs_no_turn_for_a_card_or_a_goal_and_doctor_says_so() {
    let world = world();
    world.ok(&["init", "--gate", "true", "--setup", "echo no registry; seq 200; false"]);
    assert!(doctor(&world).contains("has not run yet"));
    let id = card(&world, "touch a");
    world.seat("lead", "true");
    let run = world.run(&["run", "Anything", "--lead", "lead", "--yes"]);
    assert!(run.stderr.contains("no registry") && run.stderr.contains("--setup"), "{}", run.stderr);
    assert!(world.items(&["turns"]).is_empty());
    assert!(doctor(&world).starts_with("failed") && doctor(&world).contains("set-up command fails"));

    world.ok(&["goal", "cancel", "1"]);
    world.ok(&["init", "--setup", "true"]);
    world.settle();
    assert_eq!(status(&world, &id), "done 0");
    assert!(doctor(&world).starts_with("ok"));
}

#[test]
fn a_card_that_gets_its_seat_later_waits_for_the_first_run_too() {
    let world = world();
    world.up("ann", "touch a");
    let id = world.id(&["card", "add", "Work"]);
    world.ok(&["init", "--gate", "no-such-tool"]);
    world.ok(&["card", "edit", &id, "--seat", "ann"]);
    world.settle();
    assert!(world.items(&["turns"]).is_empty());
    assert!(world.ok(&["why", &id]).contains("no-such-tool is missing"));
}

#[test]
fn the_seat_and_the_gate_get_the_dependencies_and_a_generated_file() {
    let world = world();
    world.commit(".gitignore", "deps\n_version.py\n");
    fs::write(world.repo.join("_version.py"), "version = 1\n").unwrap();
    let gate = "cat _version.py deps/lib";
    world.ok(&["init", "--gate", gate, "--setup", "mkdir -p deps; echo lib > deps/lib"]);
    let id = card(&world, &format!("{gate} > seen"));
    assert_eq!(status(&world, &id), "done 0");
    assert_eq!(world.git(&["show", "trantor/landing:seen"]), "version = 1\nlib");
    assert_eq!(world.git(&["diff", "--name-only", "main", "trantor/landing"]), "seen");
    assert_eq!(world.json(&["project"])["provided"], serde_json::json!(["_version.py"]));
}

#[test]
fn an_ignored_file_that_may_hold_secrets_takes_a_yes() {
    let world = world();
    world.commit(".gitignore", ".env\n");
    fs::write(world.repo.join(".env"), "STAND_IN=1\n").unwrap();
    world.ok(&["init", "--gate", "cat .env"]);
    let id = card(&world, "cp .env seen");
    assert!(world.items(&["turns"]).is_empty() && world.ok(&["inbox"]).contains("--provide .env"));
    assert!(world.run(&["init", "--provide", "../outside"]).stderr.contains("inside the repository"));
    let [approval] = &world.items(&["approvals"])[..] else { panic!("one question") };
    world.ok(&["approve", &text(&approval["id"])]);
    world.settle();
    assert_eq!(status(&world, &id), "done 0");
    assert_eq!(world.json(&["init", "--provide", ""])["provided"], serde_json::json!([]));
}

#[test]
fn a_gate_set_in_a_folder_runs_there_and_a_card_says_what_it_did_not_cover() {
    let world = world();
    world.commit("apps/web/check.sh", "test -f page\n");
    world.commit("apps/web/page", "");
    fs::create_dir(world.repo.join("empty")).unwrap();
    assert!(in_folder(&world, "empty", &["init", "--gate", "true"]).stderr.contains("no committed file"));
    in_folder(&world, "apps/web", &["init", "--gate", "sh check.sh"]).ok();
    assert_eq!(world.json(&["init", "--gate-timeout", "60"])["gate_folder"], "apps/web");
    let id = card(&world, r#"echo "$PROMPT" > apps/web/page; touch top.txt"#);
    assert_eq!(status(&world, &id), "done 0");
    assert!(world.git(&["show", "trantor/landing:apps/web/page"]).contains("in the folder apps/web"));
    assert!(world.ok(&["card", "show", &id]).contains("did not cover top.txt"));
}

#[test]
fn a_project_made_in_a_folder_with_its_own_tests_takes_those() {
    let world = world();
    world.commit("Cargo.toml", "");
    world.commit("tools/Makefile", "test:\n\ttrue\n");
    in_folder(&world, "tools", &["init"]).ok();
    let project = world.json(&["project"]);
    assert_eq!((text(&project["gate_folder"]), text(&project["gate"])), ("tools".into(), "make test".into()));
}

#[test]
fn a_virtual_environment_serves_the_gate_from_any_shell() {
    for activated in [true, false] {
        let world = world();
        world.commit(".gitignore", ".venv\n");
        let venv = if activated { world.path("elsewhere") } else { world.repo.join(".venv") };
        fs::create_dir_all(venv.join("bin")).unwrap();
        fs::write(venv.join("pyvenv.cfg"), "").unwrap();
        std::os::unix::fs::symlink("/bin/sh", venv.join("bin/venv-shell")).unwrap();
        let mut init = world.command(&["init", "--gate", "venv-shell -c true"]);
        if activated {
            let path = init.get_envs().find(|(name, _)| *name == "PATH").and_then(|(_, path)| path).unwrap();
            let path = format!("{}/bin:{}", venv.display(), path.display());
            init.env("PATH", path).env("VIRTUAL_ENV", &venv);
        }
        Running::start(&mut init).finish().ok();
        world.ok(&["init", "--gate-timeout", "600"]);
        let id = card(&world, "venv-shell -c 'touch a'");
        assert_eq!(status(&world, &id), "done 0");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_folder_that_the_sandbox_refuses_is_named_before_any_turn_and_one_command_opens_it() {
    let world = world();
    let folder = world.path("user/.buildtool");
    fs::create_dir_all(&folder).unwrap();
    world.ok(&["init", "--gate", r#"echo > "$HOME/.buildtool/daemon.lock""#]);
    let id = card(&world, "touch a");
    let fix = format!("trantor access allow {} --write", folder.display());
    assert!(world.items(&["turns"]).is_empty() && doctor(&world).contains(&fix), "{}", doctor(&world));
    world.ok(&["access", "allow", folder.to_str().unwrap(), "--write"]);
    world.ok(&["resume"]);
    world.settle();
    assert_eq!(status(&world, &id), "done 0");
}
