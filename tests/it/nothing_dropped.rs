//! No part of a card is dropped in silence: submodules, ignored and large files, a checkout that moves.

use std::fs;

use crate::support::*;

fn sh(world: &World, script: &str) -> String {
    Running::start(world.program("sh").args(["-ec", script])).finish().ok().trim().to_owned()
}

fn project(setup: &str, gate: &str) -> World {
    let world = World::new();
    world.configure("");
    sh(&world, setup);
    world.ok(&["init", "--gate", gate]);
    world
}

fn add(world: &World, script: &str) -> String {
    world.up("ann", script);
    world.id(&["card", "add", "Do it", "--seat", "ann"])
}

/// `status bounces turns`, and why it is held if it is.
fn standing(world: &World, id: &str) -> String {
    world.settle();
    let (card, turns) = (world.json(&["card", "show", id]), world.items(&["turns"]).len());
    let held = card["held"].as_str().map(|why| format!(": {why}")).unwrap_or_default();
    format!("{} {} {turns}{held}", text(&card["status"]), card["bounces"])
}

fn landed_files(world: &World) -> String {
    sh(world, "git ls-tree -r --name-only trantor/landing | xargs")
}

/// What the first `git … show` command in a text prints.
fn shown_by(world: &World, text: &str) -> String {
    sh(world, text.split('`').find(|part| part.starts_with("git ") && part.contains("show ")).expect(text))
}

const WITH_SUBMODULE: &str = "(git init -q ../lib; cd ../lib; echo old > l; git add l; git commit -qm L)
    git -c protocol.file.allow=always submodule -q add ../lib lib; git commit -qm Lib";

#[test]
fn a_card_that_edits_a_submodule_is_held_and_its_edits_outlast_the_worktree() {
    for (setup, script) in [
        ("", "touch a; echo precious > lib/l"),
        ("", "echo precious > lib/new.txt"),
        ("", "touch a; cd lib; echo precious > l; git commit -qam Inside"),
        ("git submodule -q deinit lib", "touch a; echo precious > lib/l"),
    ] {
        let world = project(&format!("{WITH_SUBMODULE}\n{setup}"), "");
        let held = standing(&world, &add(&world, script));
        assert!(held.starts_with("doing 0 1: it changes the submodule lib"), "{script}: {held}");
        // The seat's next card inherits none of it.
        assert_eq!(standing(&world, &add(&world, "touch b lib/built.o")), "done 0 2", "{script}");
        assert_eq!(landed_files(&world), ".gitmodules README.md b lib");
        world.ok(&["down"]);
        fs::remove_dir_all(world.home.join("worktrees")).unwrap();
        sh(&world, "git gc -q --prune=now; git submodule -q foreach git gc -q --prune=now");
        assert!(shown_by(&world, &held).contains("+precious"), "{script}");
        assert_eq!(world.git(&["status", "--porcelain"]), "");
    }
}

#[test]
fn an_edit_in_a_submodule_still_holds_the_card_after_set_up_has_reset_the_worktree() {
    let world = project(WITH_SUBMODULE, "true");
    world.ok(&["init", "--setup", "true"]);
    let asks = r#"echo precious > lib/l; echo {} > package.json; trantor ask "go on?""#;
    let id = add(&world, &format!(r#"case $PROMPT in *"carry on"*) touch a;; *) {asks};; esac"#));
    world.settle();
    world.ok(&["send", "ann", "carry on"]);
    assert!(standing(&world, &id).starts_with("doing 0 2: it changes the submodule lib"));
}

#[test]
fn a_submodules_commit_lands_only_once_the_person_has_it_on_a_branch() {
    let world = project(WITH_SUBMODULE, "");
    let id = add(&world, "cd lib; echo new > l; git commit -qam Inside");
    assert!(standing(&world, &id).starts_with("doing 0 1: it changes the submodule lib"));
    world.ok(&["card", "move", &id, "testing"]);
    assert!(standing(&world, &id).starts_with("doing 0 1: it changes the submodule lib"));
    sh(&world, "git -C lib branch taken $(git rev-parse trantor/card/1:lib)");
    world.ok(&["card", "move", &id, "testing"]);
    assert_eq!(standing(&world, &id), "done 0 1");
}

const IGNORES: &str = r"printf 'data/\nbuild/\nlib/\n*.js\n_version.py\nnode_modules\n__pycache__\n' > .gitignore; git add -A; git commit -qm Ignore";
const WRITES: &str = "mkdir -p src/data; echo precious > src/data/model.py";

#[test]
fn a_seat_is_asked_about_an_ignored_source_file_and_can_bring_it_in() {
    let mends =
        r#"case $PROMPT in *"will not land: src/data/model.py"*) git add -f src/data/model.py;; esac"#;
    for (gate, other) in
        [("true", "touch a"), ("test ! -e a || test -e src/data/model.py", "touch a"), ("", "true")]
    {
        let world = project(IGNORES, gate);
        assert_eq!(
            standing(&world, &add(&world, &format!("{WRITES}; {other}; {mends}"))),
            "done 0 2",
            "{gate}"
        );
        assert!(landed_files(&world).ends_with("src/data/model.py"));
    }
}

#[test]
fn an_ordinary_name_or_a_provided_folder_hides_no_source_file() {
    let setup = "mkdir -p src/data; echo theirs > src/data/given.py; touch index.ts; git add index.ts";
    let world = project(&format!("{setup}; {IGNORES}"), "true");
    world.ok(&["init", "--provide", "src/data"]);
    let writes = r#"echo "$PROMPT" > "$SHARED/told"; touch a; mkdir -p web/data
        for file in src/data/given.py web/data/clock.py web/data/index.js; do echo "precious $file" > $file; done"#;
    assert_eq!(standing(&world, &add(&world, writes)), "done 0 2");
    assert!(world.read("told").contains("src/data/given.py, web/data/clock.py, web/data/index.js"));
}

#[test]
fn it_is_asked_once_and_the_file_outlasts_down_and_gc() {
    let world = project(IGNORES, "true");
    let id = add(&world, &format!("{WRITES}; touch a"));
    assert_eq!(standing(&world, &id), "done 0 2");
    assert_eq!(standing(&world, &add(&world, "touch b")), "done 0 3");
    world.ok(&["down"]);
    assert!(world.ok(&["gc"]).contains("src/data/model.py"));
    fs::remove_dir_all(world.home.join("worktrees")).unwrap();
    world.git(&["gc", "-q", "--prune=now"]);
    let log = column(world.json(&["card", "show", &id])["log"].as_array().unwrap(), "text").join("\n");
    assert!(shown_by(&world, &log).contains("+precious"));
}

#[test]
fn nobody_is_asked_about_build_output() {
    let world = project(IGNORES, "echo 'v = 1' > _version.py");
    let script = "mkdir -p src build/src lib node_modules/x src/__pycache__ data; echo 'let a' > src/a.ts
        for f in src/a.js lib/a.js build/src/b.py node_modules/x/i.js src/__pycache__/a.pyc data/out.json _version.py
        do echo $f > $f; done; echo '// Code generated by yacc. DO NOT EDIT.' > parser.js";
    assert_eq!(standing(&world, &add(&world, script)), "done 0 1");
    world.ok(&["down"]);
    world.ok(&["gc"]);
    assert!(!world.home.join("worktrees/shop/seat-ann").exists());
}

#[test]
fn a_file_that_forges_refuse_bounces_by_name() {
    let world = project("", "");
    let script = r#"touch a; case $PROMPT in *"dump.bin (101 MiB)"*) rm dump.bin;;
        *) dd if=/dev/null of=dump.bin bs=1048576 seek=101 2> /dev/null;; esac"#;
    assert_eq!(standing(&world, &add(&world, script)), "done 1 2");
    assert_eq!(landed_files(&world), "README.md a");
}

#[test]
#[ignore = "needs git-lfs"]
fn a_large_file_lands_once_it_goes_to_lfs() {
    let world =
        project("git lfs install --local", "test $(wc -c < dump.bin) -gt 100000000 || test ! -e dump.bin");
    let script = r#"case $PROMPT in *"git lfs track"*) git lfs track dump.bin; git add --renormalize dump.bin;;
        *) dd if=/dev/null of=dump.bin bs=1048576 seek=101 2> /dev/null;; esac"#;
    assert_eq!(standing(&world, &add(&world, script)), "done 1 2");
    assert!(world.git(&["show", "trantor/landing:dump.bin"]).contains("git-lfs"));
}

const WAITS: &str = r#"echo > "$SHARED/started"; head -c1 "$SHARED/go" > /dev/null"#;

/// Runs `script` in the checkout's parent while something waits in `WAITS`. The pipe must stay open
/// until that has read it.
#[must_use]
fn move_meanwhile(world: &mut World, script: &str, to: &str, start: impl FnOnce(&World)) -> Fifo {
    let (started, go) = (world.fifo("started"), world.fifo("go"));
    start(world);
    started.receive();
    sh(world, &format!("cd ..; {script}"));
    world.repo = world.path(to);
    go.send("\n");
    go
}

/// Asks from outside the checkout, so that Trantor is not told where it is.
fn wait_from_elsewhere(world: &World) {
    Running::start(world.command(&["wait", "--timeout", "80"]).current_dir("/")).finish().ok();
}

#[test]
fn a_checkout_that_moves_during_a_turn_is_followed() {
    let mut world = project("", "true");
    let script = format!("touch before; {WAITS}; touch after");
    let _go = move_meanwhile(&mut world, "mkdir old; mv shop old/store", "old/store", |world| {
        drop(add(world, &script))
    });
    wait_from_elsewhere(&world);
    assert_eq!(landed_files(&world), "README.md after before");
    assert_eq!(standing(&world, "1"), "done 0 1");
    assert_eq!(standing(&world, &add(&world, "git log && touch next")), "done 0 2");
    world.ok(&["down"]);
    world.ok(&["gc"]);
    assert!(!world.home.join("worktrees/shop/seat-ann").exists());
}

#[test]
fn a_checkout_that_moves_during_a_gate_is_followed() {
    let mut world =
        project("", &format!(r#"if [ -e a ] && mkdir "$SHARED/once"; then {WAITS}; fi; git log"#));
    let _go = move_meanwhile(&mut world, "mv shop store", "store", |world| drop(add(world, "touch a")));
    wait_from_elsewhere(&world);
    assert_eq!(landed_files(&world), "README.md a");
    assert_eq!(standing(&world, "1"), "done 0 1");
}

#[test]
fn a_turn_waits_for_a_checkout_that_went_to_another_disk() {
    let mut world = project("", "true");
    let script = format!("touch before; {WAITS}; touch after");
    let _go = move_meanwhile(&mut world, "cp -a shop store; rm -rf shop", "shared", |world| {
        drop(add(world, &script))
    });
    world.until("the person is told", || world.ok(&["--json", "inbox"]).contains("is gone").then_some(()));
    world.repo = world.path("store");
    assert_eq!(standing(&world, "1"), "done 0 1");
    assert_eq!(landed_files(&world), "README.md after before");
}

#[test]
fn a_worktree_that_is_emptied_is_not_a_card_that_deletes_everything() {
    let files = "mkdir src; echo a > src/a; echo b > src/b; git add -A; git commit -qm Files";
    for emptying in ["rm -r *", "rm -r *; touch new", "find . -path ./.git -prune -o -type f -exec rm {} +"] {
        let world = project(files, "true");
        let script = format!(r#"if mkdir "$SHARED/once"; then {emptying}; else touch new; fi"#);
        assert_eq!(standing(&world, &add(&world, &script)), "done 0 2", "{emptying}");
        assert_eq!(landed_files(&world), "README.md new src/a src/b");
    }
    for (meant, left) in [
        ("git rm -rq .; touch new", "new"),
        ("mkdir app; mv src README.md app", "app/README.md app/src/a app/src/b"),
    ] {
        let world = project(files, "true");
        world.ok(&["review", "set", "--off", "mass-deletion"]);
        assert_eq!(standing(&world, &add(&world, meant)), "done 0 1");
        assert_eq!(landed_files(&world), left);
    }
}

/// Permissions stop only an ordinary user; as root this shows that nothing else is in the way.
#[test]
fn read_only_folders_stop_neither_a_save_nor_the_next_gate_nor_gc() {
    let lock = |folder: &str| {
        format!("mkdir -p {folder}/in; touch {folder}/in/x; chmod 0 {folder}/in; chmod a-w {folder} .")
    };
    let world = project(IGNORES, &format!("test ! -e litter && {{ {}; }}", lock("litter")));
    assert_eq!(standing(&world, &add(&world, &lock("new"))), "done 0 1");
    let locks_all = "mkdir -p build/mod; touch b build/mod/x; rm new/in/x; chmod -R a-w .";
    assert_eq!(standing(&world, &add(&world, locks_all)), "done 0 2");
    assert_eq!(standing(&world, &add(&world, "touch c; chmod a-w build/mod")), "done 0 3");
    assert_eq!(
        sh(&world, "git log --format= --no-renames --name-status -3 trantor/landing | xargs"),
        "A c A b D new/in/x A new/in/x"
    );
    world.ok(&["down"]);
    world.ok(&["gc"]);
    assert!(!world.home.join("worktrees/shop/seat-ann").exists());
    sh(&world, "chmod -R u+rwx ..");
}
