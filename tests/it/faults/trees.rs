//! Worktrees that are deleted, locks that git left behind, and damaged git indexes.

use std::fs;
use std::path::{Path, PathBuf};

use super::*;

/// A seat and a gate that have landed one card, with their trees.
fn at_work() -> (World, PathBuf, PathBuf) {
    let world = World::new();
    world.up("ann", r#"echo built > "card-$TRANTOR_CARD""#);
    world.ok(&["init", "--gate", "test -e README.md"]);
    lands_a_card(&world);
    let seat = PathBuf::from(text(&world.items(&["seats"])[0]["worktree"]));
    let gate = world.home.join("worktrees/shop/gate/shop");
    (world, seat, gate)
}

#[track_caller]
fn lands_a_card(world: &World) {
    let id = world.id(&["card", "add", "Build", "--seat", "ann"]);
    world.settle();
    assert_landed(world, &id);
    assert_eq!(
        world.git(&["diff", "--name-only", "trantor/landing^", "trantor/landing"]),
        format!("card-{id}")
    );
}

fn leave(repository: &Path, files: &[&str], content: &str) {
    for file in files.iter().map(|file| repository.join(".git").join(file)) {
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, content).unwrap();
    }
}

#[test]
fn worktrees_that_are_deleted_between_turns_are_made_again() {
    let (world, seat, gate) = at_work();
    [seat, gate].iter().for_each(|tree| fs::remove_dir_all(tree).unwrap());
    lands_a_card(&world);
    fs::remove_dir_all(world.home.join("worktrees")).unwrap();
    lands_a_card(&world);
}

#[test]
fn a_turn_whose_worktree_is_deleted_is_run_again_and_its_half_built_card_is_not_handed_in() {
    let (world, seat, _) = at_work();
    let (begun, go) = (world.fifo("begun"), world.fifo("go"));
    let pause = r#"echo > "$SHARED/begun"; read _ < "$SHARED/go""#;
    world.seat("ann", &format!("[ -e work ] || {{ echo half > work; exit 1; }}; echo whole > work; {pause}"));
    world.ok(&["card", "add", "Build", "--seat", "ann"]);
    begun.receive();
    fs::remove_dir_all(seat).unwrap();
    go.send("");
    go.send("");
    world.settle();
    assert_landed(&world, "2");
    assert_eq!(world.git(&["show", "trantor/landing:work"]), "whole");
    assert!(world.ok(&["turns", "--json"]).contains("was deleted while it was in use"));
}

/// Has `harm` done to the gate's tree during the first gate of card 2, which then runs `test`.
fn gated_while(harm: &str, test: &str) -> World {
    let (world, _, gate) = at_work();
    let (begun, go) = (world.fifo("begun"), world.fifo("go"));
    let pause =
        r#"test -e card-2 && mkdir "$SHARED/once" && { echo > "$SHARED/begun"; read _ < "$SHARED/go"; }"#;
    world.ok(&["init", "--gate", &format!("{pause}; {test}")]);
    world.ok(&["card", "add", "Build", "--seat", "ann"]);
    begun.receive();
    shell_in(&world, &gate, harm);
    go.send("");
    world.settle();
    world
}

fn shell_in(world: &World, folder: &Path, script: &str) {
    Running::start(world.program("sh").args(["-c", script]).current_dir(folder)).finish().ok();
}

#[test]
fn a_gate_that_loses_its_tree_or_any_file_of_it_passes_nothing_and_runs_again() {
    for harm in ["rm -r ../shop", "rm -r ./*", "rm card-2"] {
        let world = gated_while(harm, "test ! -e card-2");
        assert_ne!(card(&world, "2").0, "done", "{harm}");
        assert!(!world.git(&["ls-tree", "trantor/landing"]).contains("card-2"), "{harm}");
    }
}

#[test]
fn a_gate_whose_tree_is_emptied_under_it_bounces_nothing() {
    assert_landed(&gated_while("rm -r ./*", "test -e README.md"), "2");
}

#[test]
fn a_gate_may_remove_a_tracked_file_itself() {
    let (world, ..) = at_work();
    world.ok(&["init", "--gate", "rm README.md"]);
    lands_a_card(&world);
}

#[test]
fn a_card_whose_tests_empty_the_gates_tree_bounces_and_the_queue_goes_on() {
    let (world, ..) = at_work();
    world.ok(&["init", "--gate", "test ! -e card-2 || rm -r ./*"]);
    world.ok(&["card", "add", "Build", "--seat", "ann"]);
    world.settle();
    assert_eq!(card(&world, "2"), ("doing".into(), "1".into()));
    assert!(world.ok(&["messages", "--to", "ann", "--json"]).contains("the gate removed tracked files"));
    lands_a_card(&world);
}

#[test]
fn a_gate_may_remove_one_file_of_a_repository_that_has_only_dot_paths() {
    let world = World::new();
    world.git(&["mv", "README.md", ".profile"]);
    world.commit(".vimrc", "");
    world.up("ann", "echo built > .bashrc");
    world.ok(&["init", "--gate", "rm .vimrc"]);
    world.ok(&["card", "add", "Build", "--seat", "ann"]);
    world.settle();
    assert_landed(&world, "1");
}

#[test]
fn set_up_runs_again_in_a_tree_that_was_emptied_between_gates() {
    let (world, _, gate) = at_work();
    world.commit(".gitignore", "installed\n");
    world.ok(&["init", "--setup", "touch installed", "--gate", "test -e installed"]);
    for card in ["2", "3"] {
        world.ok(&["card", "add", "Build", "--seat", "ann"]);
        world.settle();
        assert_landed(&world, card);
        shell_in(&world, &gate, "rm -r ./*");
    }
}

#[test]
fn stale_locks_stop_no_card_and_the_persons_own_are_named_and_left_alone() {
    let (world, seat, gate) = at_work();
    let general = ["index.lock", "HEAD.lock", "config.lock", "packed-refs.lock", "refs/heads/main.lock"];
    let ours =
        ["refs/heads/trantor/landing.lock", "refs/heads/trantor/card/2.lock", "refs/trantor/candidate.lock"];
    for repository in [&seat, &gate, &world.repo] {
        leave(repository, &[&general[..], &ours].concat(), "");
    }
    lands_a_card(&world);

    let before = world.git(&["rev-parse", "main"]);
    assert!(world.run(&["merge"]).exits(1).contains(".lock"));
    assert_eq!(world.git(&["rev-parse", "main"]), before);
    general.iter().for_each(|lock| fs::remove_file(world.repo.join(".git").join(lock)).unwrap());
    world.ok(&["merge"]);
    assert!(world.repo.join("card-2").exists());
}

#[test]
fn a_damaged_git_index_loses_no_work_and_the_persons_own_is_named_and_left_alone() {
    let (world, seat, gate) = at_work();
    world.seat("ann", r#"echo built > "card-$TRANTOR_CARD"; printf DIRC > .git/index"#);
    for repository in [&seat, &gate, &world.repo] {
        leave(repository, &["index"], &"damaged ".repeat(20));
    }
    lands_a_card(&world);
    assert!(world.run(&["merge"]).exits(1).contains("index"));
    assert!(fs::read_to_string(world.repo.join(".git/index")).unwrap().starts_with("damaged"));
}
