//! A landed card that no longer fits its base, and the cards around it.

use std::time::Duration;

use super::rig::{Rig, done, name};
use crate::core::*;
use trantor_workspace::{Landed, Saved};

const FIRST: CardId = CardId(1);
const SEAT: &str = "bot-1:shop";

impl Rig {
    fn with_displaced_card(before: impl FnOnce(&mut Self)) -> Self {
        let mut rig = Self::new("");
        rig.project("acme", "shop");
        rig.seat("shop", "bot-1", Role::Crew);
        rig.add_card_for_the_seat();
        let saved = Saved { commit: "work".into(), tree: "tree".into(), changed: true, ..Saved::default() };
        rig.end_with(rig.turn_of(SEAT).unwrap(), done(""), Some(saved));
        rig.gates_pass();
        assert_eq!(rig.status_of(FIRST), CardStatus::Done);
        before(&mut rig);
        rig.report(Report::Lane(LaneReport::Outdated { project: name("shop"), base: "main".into() }));
        let Some(Effect::Gate(order)) = rig.effects.pop() else { panic!("the lane is rebuilt") };
        let replay =
            Replay::from([("work".into(), Fate::Displaced { work: "moved".into(), tree: "other".into() })]);
        let lane = RebuiltLane { from: "work".into(), commit: "tip".into(), replay, tested: Tested::No };
        rig.report(Report::Gated { landing: order.landing, gated: Gated::Rebuilt(lane) });
        if let Some(Effect::Land { landing, .. }) = rig.effects.pop() {
            rig.report(Report::Landed { landing, landed: Ok(Landed::Moved) });
        }
        rig
    }

    fn add_card_for_the_seat(&mut self) -> CardId {
        let fields =
            CardFields { title: Some("A card".into()), seat: Some(SEAT.into()), ..Default::default() };
        let card: view::Card = self.answer(Caller::Person, Some("shop"), commands::CardAdd(fields));
        self.gates_pass();
        card.id
    }

    fn status_of(&self, card: CardId) -> CardStatus {
        self.core.tx.store.get::<Card>(&card).unwrap().status()
    }
}

#[test]
fn it_does_not_keep_its_seat_from_another_card() {
    let mut rig = Rig::with_displaced_card(|_| {});
    assert_eq!(rig.status_of(FIRST), CardStatus::Todo);
    let other = rig.add_card_for_the_seat();
    assert_eq!(rig.status_of(other), CardStatus::Doing);
}

#[test]
fn its_follow_up_starts_once_it_has_landed_again_which_is_at_once() {
    let mut rig = Rig::with_displaced_card(|rig| {
        rig.take_down("bot-1");
        let summary = Some("Louder".to_owned());
        rig.person::<view::Card>(commands::ReviewSendBack { card: FIRST, comments: Vec::new(), summary });
    });
    rig.seat("shop", "bot-1", Role::Crew);
    assert_eq!([FIRST, CardId(2)].map(|card| rig.status_of(card)), [CardStatus::Testing, CardStatus::Todo]);
    rig.gates_pass();
    assert_eq!([FIRST, CardId(2)].map(|card| rig.status_of(card)), [CardStatus::Done, CardStatus::Doing]);
}

#[test]
fn a_clock_that_is_set_back_does_not_lengthen_its_wait() {
    let mut rig = Rig::with_displaced_card(|_| {});
    rig.jump(-86_400_000);
    rig.advance(Duration::from_secs(10 * 60));
    assert_eq!(rig.status_of(FIRST), CardStatus::Testing);
}
