//! A card's way through a real project's gate in the sandbox, beside the same with no sandbox.
//!
//! The project is `strsim`, a dependency of ours, so its source and tests are on this machine.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use crate::Run;
use crate::support::{Line, Rig, Samples, Scratch, Target, Unit, output_of, timed};

/// The card changes the library, so each gate builds it and runs its unit, integration and doc tests.
const GATE: &str = "cargo test --offline";
const CARD: &str = "cat >/dev/null; echo \"// $TRANTOR_CARD\" >>src/lib.rs";

fn project_source() -> PathBuf {
    let mut metadata = Command::new(env!("CARGO"));
    metadata.args(["metadata", "--offline", "--format-version=1", "--filter-platform=host-tuple"]);
    let metadata: Value = output_of(metadata.current_dir(env!("CARGO_MANIFEST_DIR"))).parse().unwrap();
    let package = metadata["packages"].as_array().unwrap().iter().find(|package| package["name"] == "strsim");
    Path::new(package.unwrap()["manifest_path"].as_str().unwrap()).with_file_name(".")
}

fn rig(source: &Path, without: &str) -> Rig {
    let scratch = Scratch::with_files(1);
    output_of(scratch.program("cp").arg("-r").arg(source).arg("."));
    scratch.write("shop/.gitignore", "target\nCargo.lock\n");
    for args in [&["add", "."][..], &["commit", "-qm", "Add the project"]] {
        output_of(scratch.program("git").args(args));
    }
    let rig = Rig { scratch };
    let path =
        format!("{}:/usr/local/bin:/usr/bin:/bin", Path::new(env!("CARGO")).parent().unwrap().display());
    // The first command starts the application, and `init` and `up` record the PATH.
    let run = |args: &[&str]| {
        output_of(rig.command(args).env("PATH", &path).env("TRANTOR_SANDBOX_WITHOUT", without))
    };
    run(&["status"]);
    rig.run(&["init", "--gate", GATE]);
    let asked: Value = run(&["approvals", "--json"]).parse().unwrap();
    for approval in asked["items"].as_array().unwrap() {
        run(&["approve", &approval["id"].to_string()]);
    }
    rig.seat(1, CARD, 1);
    run(&["up", "bot-1"]);
    rig
}

pub fn measure(run: &Run) -> Vec<Line> {
    let source = project_source();
    let rigs =
        ["", "namespaces,new-landlock", "namespaces,landlock,seccomp"].map(|without| rig(&source, without));
    let mut samples = <[Samples; 3]>::default();
    let rounds = run.size(40);
    // The first card also makes the worktrees.
    for round in 0..=rounds {
        for (rig, samples) in rigs.iter().zip(&mut samples) {
            let seconds = timed(|| {
                rig.run(&["card", "add", "Add a comment", "--seat", "bot-1"]);
                rig.run(&["wait"]);
            });
            if round > 0 {
                samples.push(seconds);
            }
        }
    }
    for rig in &rigs {
        assert_eq!(
            rig.count("cards WHERE status = 'done' AND bounces = 0"),
            rounds + 1,
            "a card did not land"
        );
    }
    let [namespaces, landlock, unconfined] = samples.map(|samples| samples.median());
    let line =
        |work, ours| Line::new(work, Unit::Seconds, ours, ("no sandbox", unconfined), Target::AtMost(1.05));
    vec![
        line("A card through a real project's gate", namespaces),
        line("The same without user namespaces", landlock),
    ]
}
