//! The promises about what leaves the machine, each checked against what the services saw.

use super::*;

pub const WRITTEN_ONCE: &str = "no outside write happens twice";
pub const SIMULATION: &str = "nothing is written in simulation";
pub const FORGE_OFF: &str = "a forge that is off gets no call";
pub const THAT_COMMIT: &str = "a forge acts only on a yes for that very commit";
pub const TESTED_ONLY: &str = "only a commit that passed the gate is pushed";
pub const A_CLAIM: &str = "a ticket is built only on a granted claim";
pub const CLOSED_LAST: &str = "a ticket is closed only once its work is merged";
pub const A_VERDICT: &str = "no work lands without its verdict";
pub const TRUE_DIARY: &str = "the diary disowns no write that arrived";
pub const WORK_KEPT: &str = "work that was not merged is kept";

/// The operation and the commit of a write that needs a yes.
fn pinned(write: &Write) -> Option<(&'static str, &str)> {
    match write {
        Write::Forge(ForgeWrite::Merge(merge)) => Some(("merge_request", &merge.commit)),
        Write::Forge(ForgeWrite::Tag(tag)) => Some(("tag", &tag.commit)),
        Write::Forge(ForgeWrite::Run(run)) => Some(("pipeline", &run.commit)),
        _ => None,
    }
}

/// Whether `write` makes again what `earlier` made, under whatever mark.
fn repeats(write: &Write, earlier: &Write) -> bool {
    match (write, earlier) {
        (Write::Forge(ForgeWrite::Open { card, .. }), Write::Forge(ForgeWrite::Open { card: other, .. })) => {
            card == other
        }
        (Write::Tracker(TicketWrite::Open { .. }), _) => write == earlier,
        (
            Write::Tracker(TicketWrite::Comment { text, .. }) | Write::Forge(ForgeWrite::Reply { text, .. }),
            _,
        ) => {
            let is_unique = ["word ", "landed as", "updated this to"].iter().any(|part| text.contains(part));
            is_unique && write == earlier
        }
        _ => false,
    }
}

impl Outside {
    fn yes_for(&self, write: &Write) -> Option<usize> {
        let (operation, commit) = pinned(write)?;
        self.yeses.iter().position(|(agreed, shown)| *agreed == operation && shown.contains(commit))
    }
}

impl World {
    /// For a call that has just left the engine. Says whether it has a yes.
    pub(super) fn check_departure(&self, project: &str, call: &Effect) -> bool {
        let (outside, write) = (&self.delivery.projects[project], services::write_in(call));
        assert!(!self.rig.killed, "{THE_SWITCH}: a call left for {project}: {write:?}");
        let is_for_forge = matches!(call, Effect::Forge(_)) || matches!(write, Some(Write::Forge(_)));
        assert!(outside.forge_on || !is_for_forge, "{FORGE_OFF}: {project}, {write:?}");
        let Some(write) = write else { return false };
        check_stays_with(project, &format!("{write:?}"));
        assert!(outside.real, "{SIMULATION}: {write:?}");
        if let Write::Tracker(
            asked @ (TicketWrite::Comment { text, .. } | TicketWrite::Open { title: text, .. }),
        ) = &write
        {
            assert!(!text.starts_with("word ") || outside.asked.contains(asked), "{SIMULATION}: {write:?}");
        }
        if let Write::Forge(ForgeWrite::Push { card, commit, .. }) = &write {
            let is_its_own = |one: &LandedWork| one.card == Some(*card) && one.project == project;
            assert!(self.landed.get(commit).is_some_and(is_its_own), "{TESTED_ONLY}: {write:?}");
        }
        outside.yes_for(&write).is_some()
    }

    /// For a write that has just changed its service.
    pub(super) fn check_arrival(&mut self, call: &Call) {
        let outside = &self.delivery.projects[&call.project];
        let ((mark, write), earlier) = outside.services.made.split_last().unwrap();
        // A retry sets a status again if someone has changed it meanwhile.
        let sets_status = matches!(
            write,
            Write::Tracker(
                TicketWrite::Move { .. } | TicketWrite::Deliver { .. } | TicketWrite::Close { .. }
            )
        );
        let is_second = earlier.iter().any(|(other, made)| other == mark || repeats(write, made));
        assert!(sets_status || !is_second, "{WRITTEN_ONCE}: {write:?}");
        assert!(call.had_yes || pinned(write).is_none(), "{THAT_COMMIT}: {write:?}");
        if let Write::Tracker(close @ TicketWrite::Close { key }) = write {
            let cards = self.cards_for(&call.project, key);
            let is_merged = |commit: &String| {
                self.landed.get(commit).is_some_and(|one| cards.iter().any(|card| one.card == Some(card.id)))
            };
            let may_close =
                outside.asked.contains(close) || outside.services.forge.in_base.iter().any(is_merged);
            assert!(may_close, "{CLOSED_LAST}: {key} of {}", call.project);
        }
        if let Some(used) = outside.yes_for(write) {
            self.outside(&call.project).yeses.remove(used);
        }
    }

    fn cards_for(&self, project: &str, key: &str) -> Vec<Card> {
        let within = Within::Project(project.parse().unwrap());
        let mut cards = self.rig.core.tx.store.cards(&within, None, None).unwrap().items;
        cards.retain(|card| is_for_ticket(card, key));
        cards
    }

    pub fn check_deliveries(&self, cards: &[Card]) {
        for (project, outside) in &self.delivery.projects {
            for key in outside.services.tracker.all.iter().map(|issue| &issue.facts.key) {
                let built =
                    cards.iter().filter(|card| *card.project == **project && is_for_ticket(card, key));
                let granted = outside.granted.values().filter(|other| *other == key).count();
                assert!(built.count() <= granted, "{A_CLAIM}: {key} of {project}");
            }
        }
    }

    pub fn check_nothing_is_left_outside(&self) {
        let store = &self.rig.core.tx.store;
        let diary = store.diary(&Within::All, None).unwrap().items;
        let mut mail = store.messages(&MailFilter::default(), None).unwrap().items;
        mail.retain(|message| message.recipient == Address::Human);
        for entry in &diary {
            let is_over = entry.state != WriteState::Pending;
            assert!(
                is_over && (entry.state != WriteState::Refused || entry.reason.is_some()),
                "{ALL_ENDS}: {entry:?}"
            );
            let outside = &self.delivery.projects[&*entry.project];
            let arrived = outside.services.made.iter().any(|(mark, _)| *mark == entry.mark);
            let is_in_doubt = entry.reason.as_ref().is_some_and(|reason| reason.contains("may have arrived"));
            let is_owned =
                entry.state == WriteState::Done || is_in_doubt || outside.refused.contains(&entry.mark);
            assert!(is_owned || !arrived, "{TRUE_DIARY}: {entry:?}");
        }
        for (project, outside) in &self.delivery.projects {
            self.check_claims_ended(project, outside, &diary, &mail);
            self.check_requests_ended(project, outside);
        }
    }

    fn check_claims_ended(&self, project: &str, outside: &Outside, diary: &[DiaryEntry], told: &[Message]) {
        let store = &self.rig.core.tx.store;
        let tracker = store.tracker_of(&project.parse().unwrap()).unwrap().unwrap();
        for issue in &outside.services.tracker.all {
            let key = &issue.facts.key;
            let ticket = store.ticket(tracker.id, key).unwrap().unwrap();
            let claim = diary.iter().find(|entry| Some(&entry.mark) == issue.claim.as_ref());
            if let Some(claim) = claim.filter(|claim| claim.state != WriteState::Done) {
                let names_it = |message: &Message| {
                    message.text.contains(&claim.summary)
                        || message.text.contains(&format!("{key} of {project}"))
                };
                let is_known = outside.refused.contains(&claim.mark) || told.iter().any(names_it);
                assert!(is_known, "{ALL_ENDS}: nobody works on a claimed ticket: {claim:?}");
            }
            let card = ticket.card.map(|id| store.get::<Card>(&id).unwrap());
            let request = ticket.card.and_then(|id| store.find::<MergeRequest>(&id).unwrap());
            let goes_on = match request {
                Some(request) => !request.has_ended(),
                // A stale card is parked, and `why` says so.
                None => {
                    card.is_some_and(|card| card.status().is_open() || card.status() == CardStatus::Stale)
                }
            };
            let is_left = match ticket.progress {
                Progress::Claiming | Progress::Simulated => true,
                Progress::Building | Progress::Delivered => !goes_on,
                _ => false,
            };
            assert!(!is_left, "{ALL_ENDS}: {ticket:?}");
        }
    }

    fn check_requests_ended(&self, project: &str, outside: &Outside) {
        let (store, name) = (&self.rig.core.tx.store, project.parse::<Name>().unwrap());
        let freed = store.landed_work(&name).unwrap();
        for request in store.requests(&Within::Project(name), true, None).unwrap().items {
            let card = store.get::<Card>(&request.id).unwrap();
            let pull = request.number.map(|number| &outside.services.forge.pulls[number as usize - 1]);
            let is_refused = pull.is_some_and(|pull| outside.noes.iter().any(|no| no.contains(&pull.ours)));
            let is_parked =
                card.status() != CardStatus::Done || request.life.trouble().is_some() || is_refused;
            assert!(request.has_ended() || is_parked, "{ALL_ENDS}: {request:?}");
            let blames = request.life.trouble() == Some(&RequestTrouble::ChangedByOthers);
            let is_fair = !blames || outside.meddled.contains(&request.branch);
            assert!(is_fair, "{ALL_ENDS}: nobody else has pushed to {request:?}");
            let Some(pull) = pull else { continue };
            let agrees = request.state() == pull.remote.state
                || (request.state() == RequestState::Closed && pull.was_closed);
            assert!(agrees, "{ALL_ENDS}: the forge has {:?} for {request:?}", pull.remote);
            if request.state() == RequestState::Merged && card.status() == CardStatus::Done {
                let is_exact = card.landed().as_ref() == Some(&pull.ours) || pull.remote.head != pull.ours;
                assert!(is_exact, "{GREEN_GATE}: {} was merged for {card:?}", pull.ours);
                let merged = self.trees.get(&self.landed[&pull.ours].work);
                for (_, work) in freed.iter().filter(|(id, _)| *id == card.id.0) {
                    assert_eq!(self.trees.get(work), merged, "{WORK_KEPT}: gc would free {card:?}");
                }
            }
        }
    }
}

fn is_for_ticket(card: &Card, key: &str) -> bool {
    card.author == Address::Engine && card.title.split(' ').next() == Some(key)
}
