//! No ignored file that another card or an earlier run left decides a gate, and builds stay incremental.

use crate::review::{add, standing};
use crate::support::*;

fn project(files: &[(&str, &str)], init: &[&str]) -> World {
    let world = World::new();
    world.configure("");
    files.iter().for_each(|(path, text)| world.commit(path, text));
    world.ok(&[&["init"], init].concat());
    world
}

/// Builds a card with `script`, cancels it unless it lands, and gives its standing before that.
fn build(world: &World, script: &str) -> String {
    world.up("ann", &format!(r#"echo "$PROMPT" > "$SHARED/told"; {script}"#));
    let id = add(world, "Do it", "ann");
    world.settle();
    let standing = standing(world, &id);
    if !standing.starts_with("done") {
        world.ok(&["card", "cancel", &id]);
    }
    standing
}

const LANDS: &str = "done 0";
const IS_RED: &str = "doing 1 held";

#[test]
fn an_old_object_file_does_not_land_a_broken_build() {
    let makefile = "test: util.o\n\tgrep works util.o\n%.o: %.c\n\tcp $< $@\n";
    let files = [(".gitignore", "*.o\n"), ("Makefile", makefile), ("util.c", "works\n")];
    let world = project(&files, &["--gate", "make test"]);
    assert_eq!(build(&world, "touch a"), LANDS);
    assert_eq!(build(&world, "test -e helper.c || git mv util.c helper.c"), IS_RED);
    assert!(world.read("told").contains("util.o"));
}

#[test]
fn a_cancelled_cards_output_fails_no_later_card() {
    let gate =
        "mkdir -p build; cp tests/* build; chmod a-w build/*; for t in build/*; do sh $t || exit 1; done";
    let world = project(&[(".gitignore", "build/\n"), ("tests/a.sh", "true\n")], &["--gate", gate]);
    assert_eq!(build(&world, "echo false > tests/b.sh"), IS_RED);
    assert_eq!(build(&world, "touch a"), LANDS);
}

#[test]
fn a_card_that_works_only_through_an_ignored_file_is_told_so() {
    let world = project(&[(".gitignore", "build/\n*.bin\n"), ("t.sh", "true\n")], &["--gate", "sh t.sh"]);
    for (file, test) in [("prices.bin", "cat prices.bin"), ("build/tools/check", "build/tools/check")] {
        let script = format!("mkdir -p build/tools; touch unused.bin {file}; echo {test} > t.sh");
        assert_eq!(build(&world, &script), IS_RED);
        assert!(world.read("told").contains(&format!("It misses {file}, which only your worktree has")));
    }
}

#[test]
fn set_up_runs_once_and_again_only_after_a_run_has_spoiled_its_output() {
    let setup = "mkdir -p deps/empty; echo sound > deps/lib";
    let gate =
        "grep -x sound deps/lib && test -d deps/empty -a ! -e deps/extra && touch deps/extra && sh t.sh";
    let files =
        [(".gitignore", "deps\n"), ("t.sh", "for t in tests/*.sh; do sh $t; done\n"), ("tests/a.sh", "")];
    let world = project(&files, &["--gate", gate, "--setup", setup]);
    let installed = || {
        std::fs::metadata(world.home.join("worktrees/shop/gate/shop/deps/lib")).unwrap().modified().unwrap()
    };
    assert_eq!(build(&world, "touch first"), LANDS);
    let first = installed();
    assert_eq!(build(&world, "touch second"), LANDS);
    assert_eq!(installed(), first);
    assert_eq!(build(&world, "echo 'echo broken > deps/lib; false' > tests/b.sh"), IS_RED);
    assert_eq!(build(&world, "touch c"), LANDS);
}

#[test]
fn a_package_that_a_cancelled_card_installed_is_gone() {
    let install = "mkdir -p node_modules; for name in $(cat package.json); do touch node_modules/$name; done";
    let check = "for name in $(cat uses); do test -e node_modules/$name || exit 1; done";
    let files = [(".gitignore", "node_modules\n"), ("package.json", "a\n"), ("uses", "a\n")];
    let in_one = format!("{install}; {check}");
    for init in [&["--gate", check, "--setup", install][..], &["--gate", &in_one]] {
        let world = project(&files, init);
        assert_eq!(build(&world, "echo a b > package.json; echo a b missing > uses"), IS_RED);
        assert_eq!(build(&world, "echo a b > uses"), IS_RED);
        assert_eq!(build(&world, "echo a b > package.json; echo a b > uses"), LANDS);
    }
}
