//! A card whose seat has asked a question is not handed in because that question, or its answer, went astray.

use crate::support::*;

const ASKS: &str = r#"case $PROMPT in
    *blue*|*"Finish this work"*) echo whole > a.txt;;
    *) echo half > a.txt; trantor ask "Which colour?";; esac"#;

/// `lead` gives `ann` card 1, and meets her question with `then`.
fn asked(world: &World, then: &str) {
    world.up("ann", ASKS);
    world.ok(&["init", "--gate", "true"]);
    let script =
        format!("case $PROMPT in *colour*) {then};; *begin*) trantor card add Paint --seat ann;; esac");
    world.seat("lead", &script);
    world.ok(&["up", "lead", "--role", "orchestrator"]);
    world.ok(&["send", "lead", "begin"]);
}

#[track_caller]
fn waits_for_the_person_and_lands_whole(world: &World) {
    world.settle();
    assert_eq!(world.json(&["card", "show", "1"])["status"], "doing");
    let waiting = column(&world.items(&["waiting"]), "text").concat();
    assert!(waiting.contains("Which colour?") && waiting.contains("cannot answer it"), "{waiting}");
    world.ok(&["send", "ann", "blue"]);
    world.settle();
    assert_eq!(world.git(&["show", "trantor/landing:a.txt"]), "whole");
}

#[test]
fn a_question_that_is_parked_goes_to_the_person() {
    let world = World::new();
    asked(&world, "exit 1");
    waits_for_the_person_and_lands_whole(&world);
}

#[test]
fn a_question_to_a_seat_that_becomes_the_analyst_goes_to_the_person() {
    let world = World::new();
    let (begun, _never) = (world.fifo("begun"), world.fifo("never"));
    asked(&world, r#"echo > "$SHARED/begun"; read _ < "$SHARED/never""#);
    begun.receive();
    world.ok(&["stop", "lead"]);
    world.settle();
    let question =
        world.items(&["messages", "--to", "lead"]).into_iter().find(|one| one["kind"] == "question");
    world.seat("sage", r#"echo > "$SHARED/begun"; read _ < "$SHARED/never""#);
    world.ok(&["up", "sage", "--role", "manager"]);
    world.ok(&["forward", &text(&question.unwrap()["id"]), "sage"]);
    begun.receive();
    world.ok(&["up", "sage", "--role", "analyst"]);
    waits_for_the_person_and_lands_whole(&world);
}

#[test]
fn a_seat_whose_answer_is_forwarded_elsewhere_is_woken_to_finish() {
    let world = World::new();
    world.up("ann", &ASKS.replace("trantor ask", "trantor ask --person"));
    world.up("bob", "true");
    world.ok(&["card", "add", "Paint", "--seat", "ann"]);
    world.settle();
    world.ok(&["down", "ann"]);
    let answer = world.id(&["send", "ann", "blue"]);
    world.ok(&["forward", &answer, "bob"]);
    world.settle();
    assert_eq!(world.json(&["card", "show", "1"])["status"], "doing");
    world.ok(&["up", "ann"]);
    world.settle();
    assert_eq!(world.git(&["show", "trantor/landing:a.txt"]), "whole");
}

#[test]
fn a_parked_question_that_is_forwarded_is_answered_by_its_new_reader() {
    let world = World::new();
    asked(&world, "exit 1");
    world.settle();
    world.up("bob", "echo blue");
    world.ok(&["forward", &text(&world.items(&["dead-letters"])[0]["id"]), "bob"]);
    world.settle();
    assert_eq!(world.git(&["show", "trantor/landing:a.txt"]), "whole");
    assert!(!column(&world.items(&["waiting"]), "text").concat().contains("Which colour?"));
}
