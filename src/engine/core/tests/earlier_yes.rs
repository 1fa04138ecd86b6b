//! What a yes covers that came before the plan, or was given to an earlier one.

use super::rig::{Rig, done};
use crate::core::*;

const GOAL: GoalId = GoalId(1);

impl Rig {
    /// Returns the goal's state, and whether the seat is down.
    fn lead_plans_for(&mut self, seat: &str) -> (GoalState, bool) {
        let turn = self.turn_of("bot-1:shop").unwrap();
        let card =
            CardFields { title: Some(format!("For {seat}")), seat: Some(seat.into()), ..Default::default() };
        self.answer::<view::Card>(Caller::Turn(turn), None, commands::CardAdd(card));
        self.end(turn, done("the plan"));
        self.goal_and(seat)
    }

    fn goal_and(&self, seat: &str) -> (GoalState, bool) {
        let store = &self.core.tx.store;
        let seat = store.seat_at(&format!("{seat}:shop").parse().unwrap()).unwrap().unwrap();
        (store.get::<Goal>(&GOAL).unwrap().state(), seat.presence == Presence::Down)
    }
}

#[test]
fn a_yes_given_beforehand_brings_up_a_seat_that_was_down_already() {
    let mut rig = Rig::with_crew();
    rig.take_down("bot-3");
    rig.start_planning("bot-1", true, &[]);
    assert_eq!(rig.lead_plans_for("bot-3"), (GoalState::Building, false));
}

#[test]
fn a_seat_that_was_taken_down_after_the_yes_needs_another() {
    let mut rig = Rig::with_crew();
    rig.start_planning("bot-1", true, &[]);
    rig.take_down("bot-3");
    assert_eq!(rig.lead_plans_for("bot-3"), (GoalState::Proposed, true));

    let id = rig.person::<view::Goal>(commands::GoalShow { id: GOAL }).approval.unwrap();
    rig.person::<view::Approval>(commands::Decide { id, yes: true });
    assert_eq!(rig.goal_and("bot-3"), (GoalState::Building, false));
}

#[test]
fn a_goal_that_is_taken_up_again_asks_before_it_brings_up_a_seat() {
    for (seat, outcome) in [("bot-3", (GoalState::Proposed, true)), ("bot-2", (GoalState::Building, false))] {
        let mut rig = Rig::with_crew();
        rig.take_down("bot-3");
        rig.start_planning("bot-1", true, &[]);
        rig.lead_plans_for("bot-2");
        let (turn, why) = (rig.turn_of("bot-2:shop").unwrap(), Some("it cannot be done".into()));
        rig.answer::<view::Card>(Caller::Turn(turn), None, commands::CardGiveUp { id: CardId(1), why });
        rig.end(turn, done("given up"));
        while let Some(turn) = rig.turn_of("bot-1:shop") {
            rig.end(turn, done("nothing landed"));
        }
        assert_eq!(rig.goal_and(seat).0, GoalState::Failed);

        let fields = CardFields { seat: Some(seat.into()), ..Default::default() };
        rig.answer::<view::Card>(Caller::Person, Some("shop"), commands::CardEdit { id: CardId(1), fields });
        rig.person::<view::Card>(commands::CardRetry { id: CardId(1), accept_gate_change: false });
        assert_eq!(rig.goal_and(seat), outcome);
    }
}
