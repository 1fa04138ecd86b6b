//! What a lead adds while its plan waits is part of the plan, whichever way it is added.

use crate::support::*;

/// The plan has card 1 for `ann`, and the lead answers a remark by running `answer`.
fn with_waiting_plan(answer: &str) -> World {
    let world = World::new();
    world.ok(&["init", "--gate", "true", "--workers", "on"]);
    for name in ["ann", "bob"] {
        world.up(name, r#"touch "file-$TRANTOR_CARD"; trantor report --cost-usd 0.25"#);
    }
    let plans = r#"*'kind="goal"'*) trantor card add First --seat ann;;"#;
    world.seat("lead", &format!("case $PROMPT in *'has settled'*) ;; {plans} *Remark*) {answer};; esac"));
    world.run(&["run", "make it", "--lead", "lead"]).exits(1);
    world
}

fn remark(world: &World) {
    world.ok(&["send", "lead", "Remark"]);
    world.settle();
}

fn others_turns(world: &World) -> Vec<String> {
    let mut seats = column(&world.items(&["turns"]), "seat");
    seats.retain(|seat| seat != "lead:shop");
    seats.sort();
    seats
}

/// Its id and its sheet.
fn plan(world: &World) -> (String, String) {
    let [plan] = &world.items(&["approvals"])[..] else { panic!("not one approval") };
    (text(&plan["id"]), text(&plan["after"]))
}

#[test]
fn a_card_added_in_answer_to_a_remark_waits_for_the_yes_and_is_billed_to_the_goal() {
    let world = with_waiting_plan("trantor card add Second --seat bob");
    remark(&world);
    let (id, sheet) = plan(&world);
    assert!(sheet.contains("#2 Second") && others_turns(&world).is_empty(), "{sheet}");
    world.ok(&["approve", &id]);
    world.settle();
    let goal = world.json(&["goal", "show", "1"]);
    assert_eq!((text(&goal["state"]), goal["cost_usd"].as_f64()), ("done".into(), Some(0.5)));
}

#[test]
fn a_note_that_is_given_a_seat_and_a_held_card_that_is_restarted_join_the_plan() {
    let world =
        with_waiting_plan("trantor card edit 2 --seat bob; trantor card retry 3; trantor card move 4 todo");
    world.ok(&["card", "add", "Note"]);
    world.up("idle", "true");
    for title in ["Held", "Also held"] {
        world.ok(&["card", "add", title, "--seat", "idle"]);
    }
    world.settle();
    remark(&world);
    let (_, sheet) = plan(&world);
    assert!(["#2 Note", "#3 Held", "#4 Also held"].iter().all(|card| sheet.contains(card)), "{sheet}");
    assert_eq!(others_turns(&world), ["idle:shop"; 2]);
}

#[test]
fn a_message_and_a_workers_task_are_shown_in_the_plan_and_go_out_only_with_a_yes() {
    for (decision, turns) in [("approve", &["ann:shop", "bob:shop", "hand:shop"][..]), ("deny", &[])] {
        let world =
            with_waiting_plan(r#"trantor send bob "Build it now"; trantor worker add hand "Dig here""#);
        remark(&world);
        let (id, sheet) = plan(&world);
        assert!(sheet.contains("Build it now") && sheet.contains("Dig here"), "{sheet}");
        assert!(others_turns(&world).is_empty());
        world.ok(&[decision, &id]);
        world.settle();
        assert_eq!(others_turns(&world), turns);
        let states = column(&world.items(&["messages", "--to", "bob"]), "state");
        assert_eq!(states, [if turns.is_empty() { "dead" } else { "done" }]);
    }
}

#[test]
fn a_card_added_just_after_the_decision_follows_it() {
    for (decision, built) in [("approve", 2), ("deny", 0)] {
        let answer = r#"echo > "$SHARED/answering"; read x < "$SHARED/go"; trantor card add Late --seat bob"#;
        let world = with_waiting_plan(answer);
        let (answering, go) = (world.fifo("answering"), world.fifo("go"));
        world.ok(&["send", "lead", "Remark"]);
        answering.receive();
        world.ok(&[decision, &plan(&world).0]);
        if built > 0 {
            go.send("");
        }
        world.settle();
        assert_eq!(others_turns(&world).len(), built);
        assert_eq!(
            world.json(&["goal", "show", "1"])["cost_usd"].as_f64().unwrap_or(0.0),
            0.25 * built as f64
        );
    }
}

#[test]
fn a_lead_cannot_start_the_crew_by_mail_in_place_of_a_plan() {
    let world = World::new();
    world.up("ann", "true");
    world.seat("lead", r#"trantor send ann "Just build it" > "$SHARED/told""#);
    assert!(world.run(&["run", "make it", "--lead", "lead"]).exits(1).contains("made no cards"));
    assert!(world.read("told").contains("waits for the person's yes") && others_turns(&world).is_empty());
    assert_eq!(column(&world.items(&["messages", "--to", "ann"]), "state"), ["dead"]);
}

#[test]
fn the_persons_own_card_starts_while_a_plan_waits() {
    let world = with_waiting_plan("true");
    world.ok(&["card", "add", "Mine", "--seat", "bob"]);
    world.settle();
    assert_eq!(others_turns(&world), ["bob:shop"]);
}
