use super::*;

impl Project {
    #[track_caller]
    fn in_gate_tree(&self, script: &str) -> String {
        self.sh(&self.ws.tree_path(names::Slot::Gate(0)), script, &[])
    }

    async fn passes(&self, commit: &str, command: &str) {
        assert_eq!(self.gate(commit, &spec(command)).await, Verdict::Green, "{command}");
    }
}

#[tokio::test]
async fn only_the_caches_of_tools_that_track_their_inputs_stay() {
    let p = Project::with(
        "mkdir rs jvm mvn; touch rs/Cargo.toml jvm/build.gradle mvn/pom.xml gone.c
         printf 'target\nbuild\nout\n.*_cache\n__pycache__\nnode_modules\n.own\n' >> .gitignore",
    )
    .await;
    let lasting = ".own/CACHEDIR.TAG jvm/build/A.class rs/target/debug/deps/a";
    let (configured, installed) = ("out/CMakeCache.txt", "node_modules/a/i.js");
    let litter =
        ".pytest_cache/CACHEDIR.TAG __pycache__/a.pyc build/a mvn/target/classes/A.class rs/target/tmp/a";
    let all = [lasting, configured, installed, litter].join(" ");
    let make = format!("for f in {all}; do mkdir -p $(dirname $f); touch $f; done; chmod 0 build");
    for (id, script, staying) in [
        (1, "echo two > a.txt", format!("{lasting} {configured} {installed}")),
        (2, "rm gone.c", format!("{lasting} {installed}")),
        (3, "echo {} > package.json", lasting.to_owned()),
    ] {
        p.passes(&p.at(LANDING), &make).await;
        p.passes(&p.build(id, script).await, "true").await;
        assert_eq!(
            p.in_gate_tree(&format!("for f in {all}; do test ! -e $f || echo $f; done | xargs")),
            staying
        );
    }
}

#[tokio::test]
async fn a_tool_that_compares_seconds_sees_each_switch() {
    let p = Project::new().await;
    let (tip, card) = (p.at(LANDING), p.build(1, "echo two > a.txt").await);
    let build = "mkdir -p cache; touch cache/CACHEDIR.TAG
        test $(date -r a.txt +%s) -le $(date -r cache/out +%s || echo 0) || cp a.txt cache/out";
    for (commit, word) in [(&tip, "one"), (&card, "two"), (&tip, "one")] {
        p.passes(commit, &format!("{build}; grep {word} cache/out")).await;
    }
}

#[tokio::test]
async fn a_provided_folder_and_a_submodule_keep_nothing_that_a_run_adds() {
    let mut p = Project::with(
        "(git init -q ../lib; cd ../lib; echo '*.o' > .gitignore; git add .; git commit -qm L)
         git -c protocol.file.allow=always submodule -q add ../lib lib; mkdir cache; touch cache/given",
    )
    .await;
    p.ws.provided = vec!["cache".into()];
    let gate = "test -e cache/given -a ! -e cache/added -a ! -e lib/a.o && touch cache/added lib/a.o";
    for _ in 0..2 {
        p.passes(&p.at(LANDING), gate).await;
    }
}

#[tokio::test]
async fn cargo_builds_only_what_changed_and_nothing_stale_is_left() {
    let mut p = Project::with(
        r#"printf 'target\nCargo.lock\nmade.rs\n' >> .gitignore; mkdir -p src/bin dep/src
        printf '[package]\nname = "app"\nedition = "2021"\n[dependencies]\ndep.path = "dep"\n' > Cargo.toml
        printf '[package]\nname = "dep"\nedition = "2021"\n' > dep/Cargo.toml; touch dep/src/lib.rs
        echo 'fn main() { println!("cargo:rerun-if-changed=build.rs"); std::fs::write("src/made.rs", "").unwrap() }' > build.rs
        echo 'mod made; fn main() { println!("one") }' > src/main.rs; echo 'fn main() {}' > src/bin/old.rs"#,
    )
    .await;
    // The toolchain's own folder, since rustup's proxies need the real home.
    let tools = Path::new(env!("CARGO")).parent().unwrap();
    p.ws.env.insert("PATH".into(), format!("{}:/usr/bin:/bin", tools.display()));
    p.ws.sandbox = None;
    let card = p.build(1, "rm src/bin/old.rs; sed s/one/two/ src/main.rs > new; mv new src/main.rs").await;
    p.passes(&p.at(LANDING), "cargo build --offline && target/debug/old").await;
    let incremental = "cargo build --offline -v 2>&1 | grep 'Fresh.* dep'";
    p.passes(&card, &format!("{incremental} && target/debug/app | grep two && test ! -e target/debug/old"))
        .await;
    p.passes(&p.at(LANDING), &format!("{incremental} && target/debug/app | grep one && target/debug/old"))
        .await;
}
