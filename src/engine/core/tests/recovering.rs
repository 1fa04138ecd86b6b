//! Seats in trouble: who is told, the watchdog, fail-over and duty.

use crate::core::{mail, seats};
use std::time::Duration;

use super::rig::*;
use crate::core::{Effect, Report};
use trantor_model::*;
use trantor_seats::Ending;
use trantor_workspace::Work;

const MINUTE: Duration = Duration::from_secs(60);
const LEAD: &str = "bot-1:shop";
const ANN: &str = "bot-2:shop";
const BOB: &str = "bot-3:shop";

impl Rig {
    fn mail_to(&mut self, address: &str) -> Vec<view::Message> {
        self.messages().into_iter().filter(|message| message.to.to_string() == address).collect()
    }

    fn state_of(&mut self, address: &str) -> SeatState {
        let seats = self.person::<view::Items<view::Seat>>(commands::Seats { archived: false }).items;
        seats.into_iter().find(|seat| seat.address.to_string() == address).unwrap().state
    }

    fn why(&mut self, subject: &str) -> String {
        self.person::<view::Why>(commands::Why { subject: subject.to_owned() }).reason
    }

    /// Waits out any backoff, then ends the seat's turn.
    fn next_turn_ends(&mut self, address: &str, ending: Ending) {
        while self.turn_of(address).is_none() {
            self.advance(self.core.deadline().expect("a retry").since(self.now));
        }
        self.end(self.turn_of(address).unwrap(), ending);
    }

    /// Bob writes to Ann in a turn of his own.
    fn bob_writes_to_ann(&mut self) -> MessageId {
        self.send(BOB, "ask Ann");
        let turn = self.turn_of(BOB).unwrap();
        let sent: view::Sent = self.answer(Caller::Turn(turn), None, letter(ANN, "which port?"));
        self.end(turn, done(""));
        sent.id
    }

    fn put_on_duty(&mut self) -> String {
        let duty = self.seat("shop", "bot-9", Role::Manager);
        self.step(|tx| seats::put_on_duty(tx, tx.store.seat_at(&duty.parse().unwrap())?.unwrap().id))
            .unwrap();
        duty
    }

    /// Answers the check of fallbacks, if one was asked for, and then the carrying of the worktree.
    fn fallbacks_answer(&mut self, check: Result<()>) -> bool {
        let Some(Effect::CheckFallbacks { seat, conversation, specs, .. }) = self.effects.pop() else {
            return false;
        };
        let checked = specs.into_iter().map(|spec| (spec, check.clone())).collect();
        self.report(Report::FallbacksChecked { seat, conversation, checked });
        if let Some(Effect::Carry { to, .. }) = self.effects.pop() {
            self.report(Report::Vacated { seat: to.id, work: Work::Free, saved: None, session: None });
        }
        true
    }
}

fn quota_until(time: Time) -> Ending {
    Ending::Failed { failure: Failure::Quota, reason: "limit reached".into(), retry_at: Some(time) }
}

#[test]
fn a_failing_seat_turns_red_then_down_tells_its_orchestrator_once_and_comes_back_by_itself() {
    let mut rig = Rig::with_crew();
    for episode in 1..=2 {
        rig.send(ANN, "work");
        for failures in 1..=8 {
            rig.next_turn_ends(ANN, failed(Failure::Backend));
            assert_eq!(rig.state_of(ANN), if failures < 6 { SeatState::Error } else { SeatState::Down });
        }
        assert!(rig.why(ANN).contains("trantor swap bot-2"));
        assert_eq!(rig.mail_to(LEAD).len(), episode);
        rig.next_turn_ends(ANN, done("at last"));
        assert_eq!(rig.state_of(ANN), SeatState::Idle);
    }
}

#[test]
fn one_poisonous_message_does_not_bring_a_seat_down() {
    let mut rig = Rig::with_crew();
    rig.send(ANN, "poison");
    rig.send(ANN, "bread");
    (0..3).for_each(|_| rig.next_turn_ends(ANN, failed(Failure::Crash)));
    assert_eq!((rig.state_of(ANN), rig.mail_to(LEAD).len()), (SeatState::Running, 1));
    rig.next_turn_ends(ANN, done(""));
    let states: Vec<_> = rig.mail_to(ANN).iter().map(|message| message.state).collect();
    assert_eq!(states, [MessageState::Dead, MessageState::Done]);
}

#[test]
fn a_failing_orchestrator_does_not_write_to_itself() {
    let mut rig = Rig::with_crew();
    rig.send(LEAD, "plan");
    rig.next_turn_ends(LEAD, failed(Failure::Auth));
    assert_eq!((rig.mail_to(LEAD).len(), rig.inbox().len()), (1, 1));
}

#[test]
fn the_watchdog_reports_fifteen_silent_minutes_once_and_kills_nothing() {
    let mut rig = Rig::with_crew();
    rig.set_guards(&["turn_minutes=off"]);
    rig.send(ANN, "think");
    let turn = rig.turn_of(ANN).unwrap();
    rig.advance(14 * MINUTE);
    rig.report(Report::Heard { turn });
    rig.advance(14 * MINUTE);
    assert!(rig.inbox().is_empty());

    rig.advance(MINUTE);
    assert!(rig.inbox()[0].text.contains("silent for 15 minutes") && rig.why(ANN).contains("trantor stop"));
    rig.next_turn_ends(LEAD, done(""));
    rig.advance(600 * MINUTE);
    assert_eq!((rig.inbox().len(), rig.mail_to(LEAD).len()), (1, 1));
    assert!(!rig.is_interrupted(turn) && rig.core.deadline().is_none());
}

#[test]
fn the_kill_switch_suspends_the_watchdog_and_duty() {
    let mut rig = Rig::with_crew();
    rig.set_guards(&["turn_minutes=off"]);
    rig.take_down(BOB);
    rig.send(BOB, "later");
    rig.send(ANN, "think");
    rig.killed = true;
    rig.report(Report::Killed);
    rig.advance(60 * MINUTE);
    assert!(rig.inbox().is_empty() && rig.core.deadline().is_none());

    rig.killed = false;
    rig.report(Report::Resumed);
    rig.advance(MINUTE);
    assert!(rig.inbox().is_empty());
}

#[test]
fn undelivered_mail_goes_to_the_duty_seat_and_runs_only_there() {
    let mut rig = Rig::with_crew();
    let duty = rig.put_on_duty();
    rig.take_down(ANN);
    let id = rig.bob_writes_to_ann();
    rig.advance(2 * MINUTE - Duration::from_secs(1));
    assert!(rig.turn_of(&duty).is_none());
    rig.advance(Duration::from_secs(1));
    assert!(rig.turns[&rig.turn_of(&duty).unwrap()].prompt.contains("which port?"));
    rig.next_turn_ends(&duty, done("8080"));

    rig.seat("shop", "bot-2", Role::Crew);
    assert!(rig.turn_of(ANN).is_none() && rig.turns[&rig.turn_of(BOB).unwrap()].prompt.contains("8080"));
    assert_eq!(rig.messages().iter().find(|message| message.id == id).unwrap().state, MessageState::Done);
}

#[test]
fn with_nobody_on_duty_mail_goes_back_to_a_seat_and_the_person_is_told_of_theirs() {
    let mut rig = Rig::with_crew();
    rig.take_down(ANN);
    rig.bob_writes_to_ann();
    rig.send(ANN, "from the person");
    rig.advance(10 * MINUTE);
    assert!(rig.turns[&rig.turn_of(BOB).unwrap()].prompt.contains("which port?"));
    assert_eq!(rig.inbox().iter().filter(|message| message.text.contains("undelivered")).count(), 1);

    rig.seat("shop", "bot-2", Role::Crew);
    let prompt = &rig.turns[&rig.turn_of(ANN).unwrap()].prompt;
    assert!(prompt.contains("from the person"), "{prompt}");
    rig.next_turn_ends(ANN, done(""));
    assert!(rig.turn_of(ANN).is_none());
}

#[test]
fn mail_behind_a_running_turn_and_a_cards_contract_are_not_undelivered() {
    let mut rig = Rig::with_crew();
    let duty = rig.put_on_duty();
    rig.send(BOB, "first");
    rig.send(BOB, "second");
    rig.step(|tx| {
        let (conversation, to) =
            (mail::notices_conversation(tx, &name("acme"), Some(&name("shop")))?.id, ANN.parse().unwrap());
        mail::post(tx, mail::Post::new(conversation, Address::Engine, to, MessageKind::Card, "build"))
    })
    .unwrap();
    rig.next_turn_ends(ANN, failed(Failure::Auth));
    rig.advance(10 * MINUTE);
    assert!(rig.mail_to(&duty).is_empty());
}

#[test]
fn a_seat_out_of_quota_keeps_its_mail_and_resumes_unaided_while_duty_is_only_told() {
    let mut rig = Rig::with_crew();
    let duty = rig.put_on_duty();
    rig.send(ANN, "work");
    rig.next_turn_ends(ANN, quota_until(rig.now + 10 * MINUTE));
    rig.advance(9 * MINUTE);
    assert_eq!(
        rig.mail_to(&duty).iter().map(|message| message.kind).collect::<Vec<_>>(),
        [MessageKind::Notice]
    );
    rig.advance(MINUTE);
    assert!(rig.turn_of(ANN).is_some());
}

fn each_others_fallback() -> Rig {
    let mut rig =
        Rig::new("[seats.claude]\nfallback = ['claude-2', 'codex']\n[seats.codex]\nfallback = ['claude']");
    rig.project("acme", "shop");
    rig.seat("shop", "claude", Role::Crew);
    rig.send("claude:shop", "work");
    let usage = vec![ModelUsage { reported_cost: Some(Money::dollars(1)), ..Default::default() }];
    rig.report(Report::Usage { turn: rig.turn_of("claude:shop").unwrap(), usage, session: None });
    rig.next_turn_ends("claude:shop", quota_until(rig.now + 60 * MINUTE));
    rig
}

#[test]
fn quota_fails_over_to_another_pool_and_never_back_to_a_spent_one() {
    let mut rig = each_others_fallback();
    assert!(rig.fallbacks_answer(Ok(())));
    assert_eq!(rig.state_of("claude:shop"), SeatState::Down);

    rig.next_turn_ends("codex:shop", quota_until(rig.now + 5 * MINUTE));
    assert!(!rig.fallbacks_answer(Ok(())));
    rig.next_turn_ends("codex:shop", done(""));
    assert_eq!(rig.mail_to("codex:shop")[0].state, MessageState::Done);
}

#[test]
fn a_fallback_that_cannot_start_is_named_and_the_seat_waits_for_its_reset() {
    let mut rig = each_others_fallback();
    assert!(rig.fallbacks_answer(Err(Error::refused("not signed in"))));
    assert!(rig.inbox()[0].text.contains("codex: not signed in"));
    rig.advance(60 * MINUTE);
    assert!(rig.turn_of("claude:shop").is_some());
}

#[test]
fn a_fallback_runs_under_the_same_ceilings() {
    let mut rig = each_others_fallback();
    rig.set_guards(&["client_day_usd=1"]);
    assert!(rig.fallbacks_answer(Ok(())));
    assert!(rig.turns.is_empty() && rig.why("codex:shop").contains("client_day_usd"));
}

#[test]
fn a_card_gets_another_turn_when_the_last_message_for_it_is_forwarded() {
    let mut rig = Rig::with_crew();
    let fields = CardFields { title: Some("A card".into()), seat: Some(ANN.into()), ..Default::default() };
    let card: view::Card = rig.answer(Caller::Person, Some("shop"), commands::CardAdd(fields));
    rig.gates_pass();
    let first = rig.turn_of(ANN).unwrap();
    let ask = commands::Ask { question: "Which?".into(), card: None, person: true, choices: Vec::new() };
    let asked: view::Sent = rig.answer(Caller::Turn(first), None, ask);
    rig.end(first, done(""));
    let reply =
        Letter { to: ANN.into(), text: "That one".into(), reply_to: Some(asked.id), ..Letter::default() };
    let sent: view::Sent = rig.person(commands::Send(reply));
    rig.take_down("bot-2");
    rig.end(rig.turn_of(ANN).unwrap(), Ending::Interrupted);

    rig.person::<view::Sent>(commands::Forward { id: sent.id, to: Some(LEAD.into()) });
    rig.seat("shop", "bot-2", Role::Crew);
    assert_eq!(rig.turns[&rig.turn_of(ANN).expect("a turn")].card, Some(card.id));
}
