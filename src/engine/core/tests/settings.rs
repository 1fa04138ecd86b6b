//! The changes that only the Settings view makes.

use super::rig::*;
use crate::core::turns;
use crate::core::*;
use trantor_model::*;

/// Stands in for the runtime's check that the seat can start.
fn edit(rig: &mut Rig, seat: &str, role: Option<Role>, model: Option<&str>) -> Result<view::Seat> {
    let edit = commands::SeatEdit { seat: seat.into(), role, model: model.map(Into::into) };
    let Step::Errand(errand) = rig.call(Caller::Person, None, edit)? else { panic!() };
    let Errand::Up { project, specs, replacing } = *errand else { panic!() };
    Ok(rig.step(|tx| turns::seat_checked(tx, &project.id, specs, replacing, None))?.seats.remove(0))
}

#[test]
fn a_seat_changes_its_model_and_its_role_and_keeps_its_mail() {
    let mut rig = Rig::new("");
    rig.project("acme", "shop");
    let seat = rig.seat("shop", "claude", Role::Crew);
    assert_eq!(edit(&mut rig, &seat, None, Some("opus")).unwrap().model.as_deref(), Some("opus"));
    let lead = edit(&mut rig, &seat, Some(Role::Orchestrator), None).unwrap();
    assert_eq!((lead.role, lead.model.as_deref()), (Role::Orchestrator, Some("opus")));
    assert_eq!(edit(&mut rig, &seat, None, Some("")).unwrap().model, None);

    rig.killed = true;
    rig.send(&seat, "for later");
    let manager = edit(&mut rig, &seat, Some(Role::Manager), None).unwrap();
    assert_eq!((manager.address.to_string(), manager.mail), ("claude@acme".to_owned(), 1));
    assert_eq!(rig.person::<view::Items<view::Seat>>(commands::Peers).items.len(), 1);

    rig.project("acme", "till");
    assert!(edit(&mut rig, "claude@acme", Some(Role::Crew), None).unwrap_err().message.contains("--project"));
}

#[test]
fn a_client_is_made_on_its_own_once() {
    let mut rig = Rig::new("");
    let add = |client| commands::ClientAdd { name: name(client) };
    rig.person::<view::Client>(add("acme"));
    assert_eq!(rig.person::<view::Items<view::Client>>(commands::Clients { archived: false }).items.len(), 1);
    for taken in ["acme", "trantor.assistant"] {
        assert!(rig.call(Caller::Person, None, add(taken)).is_err());
    }
}

#[test]
fn a_seat_that_may_no_longer_read_content_forgets_its_session() {
    let mut rig = Rig::new("");
    rig.project("acme", "shop");
    let address: Address = rig.seat("shop", "claude", Role::Manager).parse().unwrap();
    let seat = |rig: &mut Rig| rig.step(|tx| tx.store.seat_at(&address)).unwrap().unwrap();
    let remembering = Seat { session: Some("cards and diffs".into()), ..seat(&mut rig) };
    rig.step(|tx| tx.store.save(&remembering)).unwrap();
    rig.seat("shop", "claude", Role::Scribe);
    assert!(seat(&mut rig).session.is_some());
    rig.seat("shop", "claude", Role::Analyst);
    assert_eq!(seat(&mut rig).session, None);
}

#[test]
fn a_seat_that_proposes_to_merge_nothing_gets_the_answer_of_merge() {
    let mut rig = Rig::new("");
    rig.project("acme", "shop");
    let lead = rig.seat("shop", "bot-1", Role::Orchestrator);
    rig.send(&lead, "merge");
    let caller = Caller::Turn(rig.turn_of("bot-1:shop").unwrap());
    let merge = commands::Merge { goal: None, why: None, sent_back_too: false };
    let Ok(Step::Errand(errand)) = rig.call(caller, None, merge) else { panic!() };
    let Errand::ProposeMerge { project, proposer } = *errand else { panic!() };
    let [into, onto, commit, diff] = ["main", "a1", "a1", ""].map(str::to_owned);
    let unmerged = trantor_workspace::Unmerged {
        into,
        onto,
        commit,
        commits: Vec::new(),
        conflicting: Vec::new(),
        diff,
        truncated: false,
    };
    let report = Report::ProposeMerge { project: project.id, proposer, unmerged };
    let Ok(Step::Answer(answer)) = rig.commit(|core| core.report(report)) else { panic!() };
    assert!(commands::Merge::answer(answer).unwrap().message.ends_with("there is nothing to merge."));
}
