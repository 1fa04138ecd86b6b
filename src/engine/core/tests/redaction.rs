//! Every command, as each caller that may not read content, over work whose every text says CANARY.

use crate::core::{approvals, cards, goals, reports};
use std::time::Duration;

use super::rig::*;
use super::roles::{Target, commands, variant};
use crate::core::*;
use trantor_model::*;
use trantor_seats::Ending;
use trantor_workspace::Unmerged;

const CANARY: &str = "CANARY";
const CARDS: i64 = 5;

fn fail(rig: &mut Rig, seat: &str, failure: Failure) {
    let ending = Ending::Failed { failure, reason: format!("{CANARY}: {CANARY}\n{CANARY}"), retry_at: None };
    rig.end(rig.turn_of(seat).unwrap(), ending);
}

/// Card 1 is with a seat that cannot sign in, 2 is held after crashes, 3 is with a seat in backoff,
/// 4 waits for the first seat and 5 for the paused queue. The goal's lead is `bot-1`.
fn stalled() -> Rig {
    let mut rig = Rig::new("");
    rig.project("acme", "shop");
    let lead = rig.seat("shop", "bot-1", Role::Orchestrator);
    let crew = ["bot-2", "bot-3", "bot-4"].map(|seat| rig.seat("shop", seat, Role::Crew));
    for seat in crew.iter().chain([&crew[0]]).map(|seat| seat.parse().ok()).chain([None]) {
        rig.step(|tx| {
            let card =
                cards::new_card(tx, &tx.store.get(&name("shop"))?, None, Address::Human, CANARY.into())?;
            tx.store.save(&Card { seat, body: CANARY.into(), ..card })
        })
        .unwrap();
    }
    let builder = Caller::Turn(rig.turn_of(&crew[0]).unwrap());
    let text = || CANARY.to_owned();
    for command in [
        commands::CardNote { id: CardId(1), text: text() }.into(),
        commands::LessonAdd { text: text(), scope: None }.into(),
        commands::SeatSetStatus { text: text() }.into(),
        commands::BriefSet { phase: None, text: text() }.into(),
        commands::VerificationAdd { claim: text(), why: None, how: None }.into(),
        commands::GuardsSet { changes: vec!["hops=9".into()], why: Some(text()) }.into(),
        letter("human", CANARY),
    ] {
        rig.call(builder, None, command).map(drop).unwrap();
    }
    fail(&mut rig, &crew[0], Failure::Auth);
    for _ in 0..3 {
        fail(&mut rig, &crew[1], Failure::Crash);
        rig.advance(Duration::from_secs(3));
    }
    fail(&mut rig, &crew[2], Failure::Quota);
    rig.step(|tx| {
        goals::start_goal(tx, &name("shop"), text(), name("bot-1"), false, &[], GoalOptions::default())?;
        goals::step(tx, &mut tx.store.get(&GoalId(1))?, GoalEvent::Synced)?;
        let paused =
            Some(Pause::GateCannotStart { then: None, output: format!("{CANARY}\n{CANARY}").into() });
        tx.store.update(&name("shop"), |project: &mut Project| project.paused = paused).map(drop)
    })
    .unwrap();
    fail(&mut rig, &lead, Failure::Config);
    rig
}

fn sweep(rig: &mut Rig, caller: Caller, who: &str) {
    let mut explained = String::new();
    for (number, scope) in (1..=CARDS).flat_map(|number| [(number, None), (number, Some("shop"))]) {
        let target = Target { project: "shop".into(), seat: format!("bot-{number}:shop"), number };
        for command in commands(&target) {
            let label = variant(&command);
            let answer = match rig.call(caller, scope, command) {
                Ok(Step::Errand(errand)) => match *errand {
                    Errand::ReadConfiguration {} => {
                        let secrets = SettingsReport::Secrets { names: Vec::new() };
                        rig.step(|tx| reports::report(tx, Report::Settings(Box::new(secrets))))
                    }
                    Errand::ProposeMerge { project, proposer } => {
                        let [into, onto, commit] = ["main", "a1", "b2"].map(str::to_owned);
                        let commits = vec![(commit.clone(), CANARY.to_owned())];
                        let unmerged = Unmerged {
                            into,
                            onto,
                            commit,
                            commits,
                            conflicting: Vec::new(),
                            diff: CANARY.into(),
                            truncated: false,
                        };
                        rig.step(|tx| {
                            approvals::propose_merge(tx, project.id, proposer, unmerged)?.into_json()
                        })
                    }
                    Errand::ListAccess { access, .. } => json(access),
                    Errand::CheckHealth { known } => json(known),
                    _ => panic!("{label} set off an errand for {who}, whose answer this test cannot see"),
                },
                other => other,
            };
            let text = match answer {
                Ok(Step::Answer(value)) => value.to_string(),
                Ok(Step::Refusal(error)) | Err(error) => error.message,
                Ok(_) => panic!("{label} gave {who} an internal answer"),
            };
            assert!(!text.contains(CANARY), "{who}, {label}: {text}");
            explained += &text;
        }
        // Its mail to the broken lead comes back, with the cause.
        rig.advance(Duration::from_secs(20));
    }
    for cause in ["cannot run (auth", "failed on it 3 times", "quota: its last turn", "the gate cannot start"]
    {
        assert!(explained.contains(cause), "{who} was never told {cause:?}");
    }
    let order = rig.turns.values().find(|order| order.seat.address.to_string() == who).unwrap();
    assert!(![&order.instructions, &order.prompt, &order.story].iter().any(|text| text.contains(CANARY)));
}

#[test]
fn the_person_is_shown_what_the_others_are_not() {
    let mut rig = stalled();
    for card in 1..=CARDS {
        assert!(rig.person::<view::Why>(commands::Why { subject: card.to_string() }).reason.contains(CANARY));
    }
}

#[test]
fn no_command_shows_content_to_the_analyst_infra_or_devops() {
    for role in [Role::Analyst, Role::Infra, Role::Devops] {
        let mut rig = stalled();
        let me = rig.seat("shop", "bot-9", role);
        rig.send(&me, "begin");
        let caller = Caller::Turn(rig.turn_of(&me).unwrap());
        sweep(&mut rig, caller, &me);
    }
}

#[test]
fn no_command_shows_content_to_the_assistant() {
    let mut rig = stalled();
    let caller = rig.assistants_turn();
    sweep(&mut rig, caller, Address::ASSISTANT);
}
