//! A landed card that the person sent back: what its goal says, and what `merge` does meanwhile.

use crate::command_line::{RUN, crew};
use crate::support::*;
use crate::terminal::Terminal;

/// Card 1 has landed and was sent back. Its follow-up, card 2, is in a turn until the FIFO lets it go.
fn with_follow_up_under_way() -> (World, Fifo) {
    let world = World::new();
    let (started, go) = (world.fifo("started"), world.fifo("go"));
    crew(
        &world,
        r#"[ "$TRANTOR_CARD" = 1 ] || { echo > "$SHARED/started"; read x < "$SHARED/go"; }
           echo "$TRANTOR_CARD" > hello.txt"#,
    );
    world.ok(&RUN);
    assert_eq!(world.id(&["review", "changes", "1", "Say it louder"]), "2");
    started.receive();
    (world, go)
}

fn merged(world: &World) -> String {
    std::fs::read_to_string(world.repo.join("hello.txt")).unwrap_or_default()
}

#[test]
fn a_follow_up_reopens_its_goal_and_then_merges_with_no_question() {
    let (world, go) = with_follow_up_under_way();
    let goals = world.ok(&["goal", "list"]);
    assert!(goals.contains("building  1/2"), "{goals}");
    assert!(world.ok(&["card", "list"]).contains("sent back, see #2"));
    assert!(world.ok(&["diff"]).contains("You sent #1 back"));
    assert!(world.items(&["approvals"]).is_empty());

    go.send("");
    world.settle();
    let goals = world.ok(&["goal", "list"]);
    assert!(goals.contains("done   2/2"), "{goals}");
    assert_eq!(world.json(&["card", "show", "2"])["merged"], false);
    world.ok(&["merge"]);
    assert_eq!(merged(&world), "2\n");
    assert_eq!(world.json(&["card", "show", "2"])["merged"], true);
}

#[test]
fn a_piped_merge_is_refused_without_its_flag() {
    let (world, _go) = with_follow_up_under_way();
    for merge in [&["merge"][..], &["merge", "--goal", "1"]] {
        assert!(world.start(merge).feed("y\n").finish().exits(1).contains("--sent-back-too"));
        assert_eq!(merged(&world), "");
    }
    world.ok(&["merge", "--sent-back-too"]);
    assert_eq!(merged(&world), "1\n");
}

#[test]
fn a_merge_on_a_terminal_asks_first() {
    let (world, _go) = with_follow_up_under_way();
    for (answer, end, content) in [("\r", "exit 1", ""), ("y\r", "exit 0", "1\n")] {
        let mut shell = world.program("sh");
        shell.args(["-c", r#""$0" merge; echo "exit $?""#, TRANTOR]);
        Terminal::start(&shell, 100, 24).shows("You sent #1 back").shows("[y/N]").press(answer).shows(end);
        assert_eq!(merged(&world), content);
    }
}
