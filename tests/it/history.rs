//! The person's history is theirs: what they remove stays gone, and what they take is taken once.

use serde_json::json;

use crate::support::*;

/// The lead makes one card named after the goal's last word. `ann` writes that file, and resolves a conflict.
fn crew(gate: &str) -> World {
    let world = World::new();
    world.seat(
        "lead",
        r#"name=$(echo "$PROMPT" | sed -n 's/.*make \([a-z0-9]*\).*/\1/p' | tail -1)
        case $PROMPT in *'kind="goal"'*) trantor card add "write $name" --seat ann;; esac; echo fine"#,
    );
    world.ok(&["init", "--gate", gate]);
    world.up(
        "ann",
        r#"name=$(trantor card show "$TRANTOR_CARD" | sed -n 's/.*write \([a-z0-9]*\).*/\1/p' | head -1)
        case $PROMPT in *"fit again"*) echo resolved > "$name";; *) echo card > "$name";; esac"#,
    );
    world
}

fn goal(world: &World, name: &str) -> String {
    world.ok(&["run", &format!("make {name}"), "--lead", "lead", "--yes", "--timeout", "80"])
}

fn sh(world: &World, script: &str) {
    Running::start(world.program("sh").args(["-ec", script])).finish().ok();
}

fn files(world: &World, commit: &str) -> String {
    world.git(&["ls-tree", "--name-only", commit]).replace('\n', " ")
}

fn waiting(world: &World) -> Vec<String> {
    column(world.json(&["diff"])["commits"].as_array().unwrap(), "card")
}

fn has_ever_had(world: &World, commit: &str, file: &str) -> bool {
    !world.git(&["log", "--full-history", "--oneline", commit, "--", file]).is_empty()
}

#[test]
fn a_commit_that_was_rebased_away_stays_gone() {
    let world = crew("true");
    world.commit("dump", "secret");
    goal(&world, "one");
    world.ok(&["merge"]);
    goal(&world, "two");
    world.git(&["rebase", "-q", "--onto", "main~2", "main~1"]);
    // With no command of Trantor's, so that `git merge trantor/landing` is safe too.
    world.until("the lane is rebuilt", || (!has_ever_had(&world, "trantor/landing", "dump")).then_some(()));
    goal(&world, "three");
    let merged = world.json(&["merge"]);
    assert_eq!((&merged["into"], &merged["cards"]), (&json!("main"), &json!([2, 3])));
    assert_eq!(files(&world, "main"), "README.md one three two");
    assert!(!has_ever_had(&world, "main", "dump"));
    assert_eq!(world.json(&["card", "show", "2"])["commit"], world.git(&["rev-parse", "main^"]));
}

#[test]
fn a_merge_right_after_a_rewrite_brings_the_cards_alone_even_with_the_switch_pulled() {
    let world = crew("true");
    world.commit("dump", "secret");
    goal(&world, "one");
    world.ok(&["kill"]);
    world.git(&["reset", "-q", "--hard", "HEAD^"]);
    assert!(!world.ok(&["diff"]).contains("secret"));
    let said = world.ok(&["merge"]);
    assert!(said.contains("into main") && said.contains("#1 ") && said.contains("has not run"), "{said}");
    assert!(files(&world, "main") == "README.md one" && !has_ever_had(&world, "main", "dump"));
}

#[test]
fn a_squashed_card_is_taken_and_a_later_edit_to_it_stays() {
    let world = crew("true");
    goal(&world, "one");
    assert_eq!(world.json(&["project"])["unmerged"], 1);
    sh(&world, "git merge -q --squash trantor/landing; git commit -qm Squashed");
    world.commit("one", "edited");
    world.until("the Board hears of it", || (world.json(&["project"])["unmerged"] == 0).then_some(()));
    assert!(waiting(&world).is_empty());
    goal(&world, "two");
    world.ok(&["merge"]);
    assert_eq!(world.git(&["show", "main:one"]), "edited");
}

#[test]
fn a_goal_builds_on_the_branch_that_is_checked_out_and_each_base_keeps_its_own_work() {
    let world = crew("true");
    goal(&world, "one");
    world.git(&["switch", "-qc", "fix/#12"]);
    world.commit("mine", "");
    goal(&world, "two");
    assert_eq!(files(&world, "trantor/landing"), "README.md mine two");
    assert!(world.ok(&["merge"]).contains("Landed for main: #1"));
    assert_eq!(files(&world, "HEAD"), "README.md mine two");
    world.git(&["switch", "-q", "main"]);
    assert_eq!(waiting(&world), ["1"]);

    world.ok(&["init", "--base", "main"]);
    assert_eq!(files(&world, "trantor/landing"), "README.md one");
    world.git(&["switch", "-q", "fix/#12"]);
    goal(&world, "three");
    assert!(world.ok(&["merge"]).contains("into main"));
    assert_eq!(files(&world, "main"), "README.md one three");
    world.ok(&["init", "--base", "HEAD"]);
    goal(&world, "four");
    assert_eq!(files(&world, "trantor/landing"), "README.md four mine two");
}

#[test]
fn a_card_is_not_built_for_a_branch_that_the_person_has_left_and_deleted() {
    let world = crew("true");
    world.git(&["switch", "-qc", "topic"]);
    goal(&world, "one");
    world.ok(&["quit"]);
    sh(&world, "git merge -q trantor/landing; git switch -q main; git merge -q topic; git branch -qd topic");
    let diff = world.json(&["diff"]);
    assert_eq!((&diff["into"], &diff["elsewhere"]), (&json!("main"), &json!([])));
    world.ok(&["card", "add", "write two", "--seat", "ann"]);
    world.settle();
    assert_eq!(files(&world, "trantor/landing"), "README.md one two");
    assert_eq!(world.json(&["merge"])["cards"], json!([2]));
}

#[test]
fn a_card_in_hand_stays_with_its_base_when_that_changes() {
    let world = crew("true");
    let (started, go) = (world.fifo("started"), world.fifo("go"));
    world.seat("ann", r#"echo > "$SHARED/started"; head -c1 "$SHARED/go"; touch slow"#);
    world.ok(&["card", "add", "Slow", "--seat", "ann"]);
    started.receive();
    world.git(&["branch", "other"]);
    world.ok(&["init", "--base", "other"]);
    go.send("\n");
    world.settle();
    assert_eq!(files(&world, "trantor/landing"), "README.md");
    world.ok(&["init", "--base", "main"]);
    assert_eq!(files(&world, "trantor/landing"), "README.md slow");
}

#[test]
fn a_seat_resolves_a_conflict_with_the_base_and_the_goal_goes_on() {
    let world = crew("true");
    goal(&world, "one");
    world.commit("one", "mine");
    assert_eq!(world.json(&["diff"])["conflicting"], json!([1]));
    goal(&world, "two");
    assert_eq!(world.json(&["merge"])["cards"], json!([1, 2]));
    assert_eq!(world.git(&["show", "main:one"]), "resolved");
    assert_eq!(column(&world.items(&["goal", "list"]), "state"), ["done"; 2]);
}

#[test]
fn a_merge_that_conflicts_changes_nothing_and_has_a_seat_resolve_it() {
    let world = crew("true");
    goal(&world, "one");
    world.commit("one", "mine");
    assert!(world.run(&["merge"]).exits(1).contains("#1 now conflicts"));
    assert_eq!(world.git(&["show", "main:one"]), "mine");
    world.settle();
    world.ok(&["merge"]);
    assert_eq!(world.git(&["show", "main:one"]), "resolved");
}

#[test]
fn a_landed_card_that_the_base_turns_red_is_found_and_mended_alone() {
    let world = crew("! { test -e strict && grep card two; }");
    ["one", "two", "three"].into_iter().for_each(|name| drop(goal(&world, name)));
    world.commit("strict", "");
    goal(&world, "four");
    assert_eq!(column(&world.items(&["card", "list"]), "bounces"), ["0", "1", "0", "0"]);
    assert_eq!(waiting(&world), ["1", "2", "3", "4"]);
    assert_eq!(world.git(&["show", "trantor/landing:two"]), "resolved");
}

#[test]
fn a_landing_branch_that_was_deleted_or_moved_is_restored_and_gc_frees_nothing_that_waits() {
    let world = crew("true");
    goal(&world, "one");
    for harm in ["git branch -qD trantor/landing", "git branch -f trantor/landing main"] {
        sh(&world, &format!("{harm}; git reflog expire --expire=all --all; git gc -q --prune=now"));
        world.ok(&["gc"]);
        assert_eq!(files(&world, "trantor/landing"), "README.md one");
    }
    sh(
        &world,
        "git switch -q trantor/landing; touch stray; git add stray; git commit -qm Stray; git switch -q main",
    );
    world.ok(&["merge"]);
    assert_eq!(files(&world, "main"), "README.md one");
    assert!(world.ok(&["inbox"]).contains("trantor/rescue/yours/"));
}

#[test]
fn a_commit_that_is_removed_while_the_gate_runs_on_it_stays_gone() {
    let world = crew(r#"test -e dump || exit 0; echo > "$SHARED/gating"; head -c1 "$SHARED/go""#);
    let (gating, go) = (world.fifo("gating"), world.fifo("go"));
    goal(&world, "one");
    world.commit("dump", "secret");
    let mut run = world.start(&["run", "make two", "--lead", "lead", "--yes"]);
    gating.receive();
    world.git(&["reset", "-q", "--hard", "HEAD^"]);
    go.send("\n");
    run.finish().ok();
    assert!(!world.git(&["log", "--walk-reflogs", "--name-only", "trantor/landing"]).contains("dump"));
}

#[test]
fn a_card_that_was_merged_from_its_own_branch_is_taken() {
    let world = crew("true");
    goal(&world, "one");
    world.ok(&["quit"]);
    sh(&world, "git merge -q trantor/card/1; git rm -q one; git commit -qm Gone");
    assert!(waiting(&world).is_empty());
}

#[test]
fn a_commit_that_is_taken_apart_and_made_again_costs_no_turn_and_changes_no_card() {
    let world = crew("true");
    world.commit("one", "mine");
    goal(&world, "one");
    world.git(&["reset", "-q", "--soft", "HEAD^"]);
    world.until("it is displaced", || (world.json(&["card", "show", "1"])["status"] == "todo").then_some(()));
    world.settle();
    world.git(&["commit", "-qm", "Reworded"]);
    assert!(world.run(&["merge"]).exits(1).contains("trantor wait"));
    world.settle();
    world.ok(&["merge"]);
    assert_eq!(
        (world.git(&["show", "main:one"]), world.items(&["turns", "--seat", "ann"]).len()),
        ("card".into(), 1)
    );
}

#[test]
fn a_project_in_a_linked_worktree_leaves_the_cards_of_its_sibling_alone() {
    let world = crew("true");
    goal(&world, "one");
    world.git(&["worktree", "add", "-q", "../linked"]);
    Running::start(world.command(&["init"]).current_dir(world.path("linked"))).finish().ok();
    assert_eq!(files(&world, "trantor/card/1"), "README.md one");
}

#[test]
fn after_gc_no_ref_has_a_commit_that_the_person_removed() {
    let world = crew("true");
    world.commit("dump", "secret");
    goal(&world, "one");
    world.ok(&["merge"]);
    world.git(&["rebase", "-q", "--onto", "main~2", "main~1"]);
    world.ok(&["diff"]);
    world.settle();
    world.ok(&["gc"]);
    assert!(!has_ever_had(&world, "--all", "dump"));
}

#[test]
fn a_squashed_card_can_be_reverted() {
    let world = crew("true");
    goal(&world, "one");
    sh(&world, "git merge -q --squash trantor/landing; git commit -qm Squashed");
    world.ok(&["card", "revert", "1"]);
    world.settle();
    world.ok(&["merge"]);
    assert_eq!(files(&world, "main"), "README.md");
}

#[test]
#[ignore = "needs ssh-agent"]
fn a_key_that_only_an_agent_holds_signs_and_without_it_nothing_is_spent() {
    let world = crew("true");
    let socket = world.path("agent");
    let mut agent = Running::start(world.program("ssh-agent").arg("-Da").arg(&socket));
    agent.line_with("SSH_AUTH_SOCK");
    let with_agent = |mut command: std::process::Command| {
        Running::start(command.env("SSH_AUTH_SOCK", &socket)).finish().ok()
    };
    let mut add_key = world.program("sh");
    add_key.args([
        "-ec",
        "ssh-keygen -qt ed25519 -N '' -f ~/key; ssh-add -q ~/key; rm ~/key
         git config commit.gpgsign true; git config gpg.format ssh; git config user.signingkey ~/key.pub",
    ]);
    with_agent(add_key);
    let run = ["run", "make one", "--lead", "lead", "--yes"];
    assert!(world.run(&run).exits(1).contains("signing failed"));
    assert!(world.items(&["turns"]).is_empty());

    world.seat("ann", r#"echo "${SSH_AUTH_SOCK:-no agent}" > one"#);
    with_agent(world.command(&run));
    world.ok(&["merge"]);
    assert!(world.git(&["cat-file", "commit", "main"]).contains("gpgsig"));
    assert_eq!(world.git(&["show", "main:one"]), "no agent");
}

/// What the person's branches must hold, by the names of files. Each file is written once.
#[derive(Default)]
struct Expected {
    files: std::collections::BTreeMap<String, Vec<String>>,
    waiting: std::collections::BTreeMap<String, Vec<String>>,
}

#[test]
fn a_branch_only_ever_gains_the_cards_that_the_person_merged() {
    let chosen = std::env::var("TRANTOR_SEEDS").unwrap_or_else(|_| "0..3".into());
    let (first, end) = chosen.split_once("..").expect("TRANTOR_SEEDS is FIRST..END");
    (first.parse().unwrap()..end.parse().unwrap()).for_each(mix_goals_with_the_persons_git);
}

fn mix_goals_with_the_persons_git(seed: u64) {
    let (world, mut random, mut expected) =
        (crew("true"), fastrand::Rng::with_seed(seed), Expected::default());
    let (mut branch, mut story) = ("main".to_owned(), format!("seed {seed}:"));
    let listed = |commit: &str| files(&world, commit).split(' ').map(str::to_owned).collect::<Vec<_>>();
    expected.files.insert(branch.clone(), listed("HEAD"));
    // The branch whose lane `trantor/landing` shows.
    let mut current = branch.clone();
    for step in 0..24 {
        let (name, depth) =
            (format!("f{step}"), world.git(&["rev-list", "--count", "--first-parent", "HEAD"]));
        let waits = expected.waiting.entry(branch.clone()).or_default();
        let action = random.usize(..11);
        story += &format!(" {action}");
        match action {
            0..=2 => {
                goal(&world, &name);
                waits.push(name);
                current = branch.clone();
                assert_eq!(
                    world.git(&["rev-parse", &format!("trantor/landing~{}", waits.len())]),
                    world.git(&["rev-parse", "HEAD"]),
                    "{story}"
                );
            }
            3 if !waits.is_empty() => {
                world.ok(&["merge"]);
                expected.files.get_mut(&branch).unwrap().append(waits);
            }
            4 if !waits.is_empty() && current == branch => {
                world.ok(&["diff"]);
                world.settle();
                let way = [
                    "git merge -q --no-edit trantor/landing",
                    "git merge -q --squash trantor/landing; git commit -qm All",
                ];
                sh(&world, way[random.usize(..2)]);
                expected.files.get_mut(&branch).unwrap().append(waits);
                world.ok(&["diff"]);
            }
            5..=8 => {
                let script = match action {
                    6 => format!("touch {name}; git add {name}; git commit -q --amend -m {name}"),
                    7 if depth != "1" => "git reset -q --hard HEAD^".to_owned(),
                    8 if !["1", "2"].contains(&&*depth) => "git rebase -q --onto HEAD~2 HEAD~1".to_owned(),
                    _ => format!("touch {name}; git add {name}; git commit -qm {name}"),
                };
                sh(&world, &script);
                expected.files.insert(branch.clone(), listed("HEAD"));
            }
            _ => {
                branch = ["main", "topic", "other"][random.usize(..3)].to_owned();
                sh(&world, &format!("git switch -q {branch} 2>/dev/null || git switch -qc {branch}"));
                expected.files.entry(branch.clone()).or_insert_with(|| listed("HEAD"));
            }
        }
        for (branch, files) in &mut expected.files {
            files.sort();
            assert_eq!(listed(branch), *files, "{branch} after {story}");
        }
    }
    for (branch, mut files) in expected.files {
        world.git(&["switch", "-q", &branch]);
        world.ok(&["init", "--base", &branch]);
        world.ok(&["merge"]);
        files.extend(expected.waiting.remove(&branch).unwrap_or_default());
        files.sort();
        assert_eq!(listed(&branch), files, "{branch} in the end, after {story}");
    }
}
