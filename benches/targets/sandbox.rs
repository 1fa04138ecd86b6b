//! A real project's gate in the sandbox, beside the same with no sandbox.
//!
//! The project is the checkout that `TRANTOR_BENCH_PROJECT` names, with this user's toolchains and caches. By default
//! it is `strsim`, a dependency of ours, whose source and tests are on this machine.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use crate::Run;
use crate::support::{Line, Rig, Samples, Scratch, Target, Unit, output_of};

const PROJECT: &str = "TRANTOR_BENCH_PROJECT";
/// In place of the gate that `init` finds.
const GATE: &str = "TRANTOR_BENCH_GATE";
/// With all means, with those of Ubuntu 24.04, and with none.
const WITHOUT: [&str; 3] = ["", "namespaces,new-landlock", "namespaces,landlock,seccomp"];
/// From the start of the last card's gate until that card has landed.
const LAST_GATE: &str =
    "SELECT max(at) FILTER (WHERE kind = 'card.landed') - min(at) FILTER (WHERE kind = 'gate.started')
                         FROM events WHERE card = (SELECT max(id) FROM cards)";

pub struct Project {
    pub source: PathBuf,
    pub gate: Option<String>,
    /// What each card does.
    pub card: &'static str,
    pub env: Vec<(String, String)>,
    pub rounds: usize,
}

impl Project {
    pub fn given() -> Option<Self> {
        Some(Self {
            source: Path::new(&std::env::var_os(PROJECT)?).canonicalize().expect("the project's folder"),
            gate: std::env::var(GATE).ok(),
            card: "echo $TRANTOR_CARD >>cards.txt",
            env: std::env::vars().filter(|(name, _)| !name.starts_with("TRANTOR_")).collect(),
            rounds: 20,
        })
    }

    /// A crate that Trantor depends on.
    pub fn dependency(name: &str) -> Self {
        let mut metadata = Command::new(env!("CARGO"));
        metadata.args(["metadata", "--offline", "--format-version=1", "--filter-platform=host-tuple"]);
        let metadata: Value = output_of(metadata.current_dir(env!("CARGO_MANIFEST_DIR"))).parse().unwrap();
        let package = metadata["packages"].as_array().unwrap().iter().find(|it| it["name"] == name);
        let tools = Path::new(env!("CARGO")).parent().unwrap().display();
        Self {
            source: Path::new(package.unwrap()["manifest_path"].as_str().unwrap()).with_file_name(""),
            gate: Some("cargo test --offline".into()),
            // So each gate builds the library, and runs its unit, integration and doc tests.
            card: "echo \"// $TRANTOR_CARD\" >>src/lib.rs",
            env: vec![("PATH".into(), format!("{tools}:/usr/local/bin:/usr/bin:/bin"))],
            rounds: 40,
        }
    }

    /// An installation with a copy of the project, ignored files included.
    pub fn rig(&self, without: &str) -> Rig {
        let scratch = Scratch::with_files(1);
        std::fs::remove_dir_all(scratch.path("shop")).unwrap();
        output_of(Command::new("cp").arg("-a").arg(self.source.join(".")).arg(scratch.path("shop")));
        let _ = std::fs::remove_file(scratch.path("shop/.trantor/project.json"));
        let git = |args: &[&str]| output_of(scratch.program("git").args(args));
        if !scratch.path("shop/.git").exists() {
            scratch.write("shop/.gitignore", "target\nCargo.lock\n");
            for args in [&["init", "-qb", "main"][..], &["add", "."], &["commit", "-qm", "Start"]] {
                git(args);
            }
        }
        for name in
            git(&["for-each-ref", "--format=%(refname)", "refs/trantor", "refs/heads/trantor"]).lines()
        {
            git(&["update-ref", "--no-deref", "-d", name]);
        }
        let rig = Rig { scratch };
        let config = format!("[seats.bot]\ncommand = ['/bin/sh', '-c', 'cat >/dev/null; {}']\n", self.card);
        rig.scratch.write("trantor/config.toml", config);
        // The first command starts the application, and `init` and `up` record the environment.
        let run = |args: &[&str]| {
            output_of(rig.command(args).envs(self.env.clone()).env("TRANTOR_SANDBOX_WITHOUT", without))
        };
        run(&self.gate.as_ref().map_or(vec!["init"], |gate| vec!["init", "--gate", gate]));
        let asked: Value = run(&["approvals", "--json"]).parse().unwrap();
        for approval in asked["items"].as_array().unwrap() {
            run(&["approve", &approval["id"].to_string()]);
        }
        run(&["up", "bot"]);
        rig
    }
}

pub fn measure(run: &Run) -> Vec<Line> {
    let project = Project::given().unwrap_or_else(|| Project::dependency("strsim"));
    let rigs = WITHOUT.map(|without| project.rig(without));
    let mut samples = <[Samples; 3]>::default();
    // The first card also makes the worktrees and fills the caches.
    for round in 0..=run.size(project.rounds) {
        for turn in 0..rigs.len() {
            // Each takes each place in turn.
            let side = (round + turn) % rigs.len();
            let rig = &rigs[side];
            let card: Value =
                rig.run(&["card", "add", "Add a line", "--seat", "bot", "--json"]).parse().unwrap();
            rig.run(&["wait"]);
            let gated = "cards WHERE status = 'done' AND bounces = 0 \
                         AND id IN (SELECT card FROM landings WHERE gate IS NOT NULL)";
            assert_eq!(rig.count(gated), round + 1, "{}", rig.run(&["why", &card["id"].to_string()]));
            let milliseconds: f64 = rig.database().query_row(LAST_GATE, [], |row| row.get(0)).unwrap();
            if round > 0 {
                samples[side].push(milliseconds / 1000.0);
            }
        }
    }
    let [namespaces, landlock, unconfined] = samples.map(|samples| samples.median());
    let line =
        |work, ours| Line::new(work, Unit::Seconds, ours, ("no sandbox", unconfined), Target::AtMost(1.05));
    vec![line("A real project's gate", namespaces), line("The same without user namespaces", landlock)]
}
