//! The order in which tickets are worked: the person's, then the tracker's, and no ticket before
//! its blockers.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::*;

/// The mirrored tickets of one tracker, as a graph of who waits for whom.
pub struct Sprint {
    label: String,
    tickets: BTreeMap<String, Ticket>,
}

#[derive(Debug, Default, PartialEq)]
pub struct QueueOrder {
    pub keys: Vec<String>,
    /// Each waits for the next, and the last for the first.
    pub cycles: Vec<Vec<String>>,
}

impl Sprint {
    pub fn new(label: &str, tickets: Vec<Ticket>) -> Self {
        let tickets = tickets.into_iter().map(|ticket| (ticket.key.clone(), ticket)).collect();
        Self { label: label.to_owned(), tickets }
    }

    pub fn get(&self, key: &str) -> Option<&Ticket> {
        self.tickets.get(key)
    }

    /// In the tracker's order, and what left the sprint last.
    pub fn tickets(&self) -> Vec<&Ticket> {
        let mut tickets: Vec<_> = self.tickets.values().collect();
        tickets.sort_by_key(|ticket| (ticket.left_sprint, ticket.rank));
        tickets
    }

    pub fn is_labelled(&self, ticket: &Ticket) -> bool {
        ticket.has_label(&self.label)
    }

    pub fn is_queued(&self, ticket: &Ticket) -> bool {
        ticket.stage == StatusKind::Todo
            && ticket.is_unclaimed()
            && !ticket.left_sprint
            && !ticket.removed
            && self.is_labelled(ticket)
    }

    fn unfinished_blockers<'a>(
        &'a self,
        ticket: &'a Ticket,
        removed: bool,
    ) -> impl Iterator<Item = &'a String> {
        let is_wanted = move |blocker: &&Blocker| match self.get(&blocker.key) {
            Some(known) if known.is_available() => false,
            // Its work is still in an open request, whatever its status says.
            Some(known) if known.progress == Progress::Delivered => !removed,
            Some(known) if !known.left_sprint => known.stage != StatusKind::Done && known.removed == removed,
            known => !blocker.done && known.is_some_and(|known| known.removed) == removed,
        };
        ticket.blockers.iter().filter(is_wanted).map(|blocker| &blocker.key)
    }

    pub fn waits_for<'a>(&'a self, ticket: &'a Ticket) -> impl Iterator<Item = &'a String> {
        self.unfinished_blockers(ticket, false)
    }

    pub fn ships_without<'a>(&'a self, ticket: &'a Ticket) -> impl Iterator<Item = &'a String> {
        self.unfinished_blockers(ticket, true)
    }

    /// For each blocker, removed or not, the queued tickets that name it.
    pub fn dependants(&self) -> BTreeMap<&String, Vec<String>> {
        let mut dependants = BTreeMap::<_, Vec<_>>::new();
        for ticket in self.tickets().into_iter().filter(|ticket| self.is_queued(ticket)) {
            for blocker in self.waits_for(ticket).chain(self.ships_without(ticket)) {
                dependants.entry(blocker).or_default().push(ticket.key.clone());
            }
        }
        dependants
    }

    pub fn order(&self) -> QueueOrder {
        self.order_with(&[])
    }

    /// The order if the person asked for `first` to lead it.
    pub fn order_with(&self, first: &[String]) -> QueueOrder {
        let asked: BTreeMap<_, _> = first.iter().zip(0usize..).collect();
        // Work under way or finished waits for nothing. Other tickets outside the queue can close a cycle.
        let waiting = |ticket: &&Ticket| ticket.stage != StatusKind::Done && ticket.is_unclaimed();
        let mut wanted: Vec<_> = self.tickets.values().filter(waiting).collect();
        wanted.sort_by_key(|ticket| {
            let asked = asked.get(&ticket.key).copied().unwrap_or(usize::MAX);
            (self.is_queued(ticket), asked, ticket.place.unwrap_or(i64::MAX), ticket.rank)
        });
        let index: BTreeMap<_, _> = wanted.iter().map(|ticket| &ticket.key).zip(0usize..).collect();
        let blockers: Vec<BTreeSet<usize>> = wanted
            .iter()
            .map(|ticket| self.waits_for(ticket).filter_map(|key| index.get(key).copied()).collect())
            .collect();
        let (sorted, stuck) = sort_after_blockers(&blockers);
        let (mut cycles, mut named) = (Vec::new(), BTreeSet::new());
        for &start in &stuck {
            if let Some(ring) = (!named.contains(&start)).then(|| ring_through(start, &blockers)).flatten() {
                named.extend(ring.iter().copied());
                cycles.push(ring.into_iter().map(|at| wanted[at].key.clone()).collect());
            }
        }
        let queued =
            sorted.iter().chain(&stuck).map(|&at| wanted[at]).filter(|ticket| self.is_queued(ticket));
        QueueOrder { keys: queued.map(|ticket| ticket.key.clone()).collect(), cycles }
    }

    /// The queued tickets that wait for nothing, in order.
    pub fn ready(&self) -> Vec<&Ticket> {
        self.ready_in(&self.order())
    }

    /// The same, for whoever has the order already.
    pub fn ready_in(&self, order: &QueueOrder) -> Vec<&Ticket> {
        let queued = order.keys.iter().filter_map(|key| self.get(key));
        queued.filter(|ticket| self.waits_for(ticket).next().is_none()).collect()
    }
}

/// The lowest index whose blockers have all gone goes next. Also returns those that never can.
fn sort_after_blockers(blockers: &[BTreeSet<usize>]) -> (Vec<usize>, Vec<usize>) {
    let mut missing: Vec<_> = blockers.iter().map(BTreeSet::len).collect();
    let mut dependants = vec![Vec::new(); blockers.len()];
    for (at, own) in blockers.iter().enumerate() {
        own.iter().for_each(|&blocker| dependants[blocker].push(at));
    }
    let mut free: BTreeSet<_> = (0..blockers.len()).filter(|&at| missing[at] == 0).collect();
    let mut sorted = Vec::new();
    while let Some(next) = free.pop_first() {
        sorted.push(next);
        for &dependant in &dependants[next] {
            missing[dependant] -= 1;
            free.extend((missing[dependant] == 0).then_some(dependant));
        }
    }
    (sorted, (0..blockers.len()).filter(|&at| missing[at] > 0).collect())
}

/// The shortest chain of waits from `start` back to itself.
fn ring_through(start: usize, blockers: &[BTreeSet<usize>]) -> Option<Vec<usize>> {
    let (mut frontier, mut waiter_of) = (VecDeque::from([start]), BTreeMap::new());
    while let Some(at) = frontier.pop_front() {
        for &blocker in &blockers[at] {
            if blocker == start {
                let mut ring: Vec<_> =
                    std::iter::successors(Some(at), |step| waiter_of.get(step).copied()).collect();
                ring.reverse();
                return Some(ring);
            }
            if let std::collections::btree_map::Entry::Vacant(entry) = waiter_of.entry(blocker) {
                entry.insert(at);
                frontier.push_back(blocker);
            }
        }
    }
    None
}

/// `A → B → A`.
pub fn ring(cycle: &[String]) -> String {
    cycle.iter().chain(cycle.first()).cloned().collect::<Vec<_>>().join(" → ")
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each ticket is `KEY` or `KEY<BLOCKERS`, one letter a key, in the tracker's order.
    fn sprint(tickets: &str, change: impl Fn(&mut Ticket)) -> Sprint {
        let ticket = |(rank, text): (i64, &str)| {
            let (key, blockers) = text.split_once('<').unwrap_or((text, ""));
            let mut ticket = Ticket {
                labels: vec!["Trantor".to_owned()],
                blockers: blockers.chars().map(|key| Blocker { key: key.to_string(), done: false }).collect(),
                rank,
                ..Ticket::new(1, key, Destination { name: "open".to_owned(), stage: StatusKind::Todo })
            };
            change(&mut ticket);
            ticket
        };
        Sprint::new("trantor", (0..).zip(tickets.split(' ')).map(ticket).collect())
    }

    fn ready(sprint: &Sprint) -> String {
        sprint.ready().iter().map(|ticket| ticket.key.as_str()).collect()
    }

    #[test]
    fn a_ticket_follows_its_blockers_and_otherwise_keeps_its_place() {
        let sprint = sprint("a<c b c d<z", |_| ());
        assert_eq!(sprint.order().keys.concat(), "bcad");
        assert_eq!(ready(&sprint), "bc");
        assert_eq!(sprint.order_with(&["c".into(), "a".into()]).keys.concat(), "cabd");
    }

    #[test]
    fn a_cycle_and_what_waits_for_it_go_last_even_through_an_unlabelled_ticket() {
        let sprint = sprint("a<b b<c c<a d<a e f<f g", |ticket| ticket.labels.retain(|_| ticket.key != "c"));
        let order = sprint.order();
        assert_eq!(order.keys.concat(), "egabdf");
        assert_eq!(
            order.cycles.iter().map(|cycle| ring(cycle)).collect::<Vec<_>>(),
            ["c → a → b → c", "f → f"]
        );
    }

    #[test]
    fn a_ticket_lost_to_a_rival_is_free_again_when_that_claim_has_lapsed() {
        let lost = sprint("a", |ticket| {
            (ticket.refusal, ticket.refused_at) = (Some(CLAIMED_BY_ANOTHER.into()), Some(Time(0)))
        });
        let (lost, lapsed) = (lost.get("a").unwrap(), Time(0) + CLAIM_LEASE);
        assert!(!lost.is_abandoned(Time(lapsed.0 - 1)) && lost.is_abandoned(lapsed));
        assert!(
            !Ticket { refusal: Some("the token may not write".into()), ..lost.clone() }.is_abandoned(lapsed)
        );
    }

    #[test]
    fn a_blocker_counts_until_new_work_would_be_built_on_it() {
        for (progress, stage, by_request, expected) in [
            (Progress::Building, StatusKind::Doing, false, ""),
            (Progress::Delivered, StatusKind::Doing, false, "b"),
            (Progress::Delivered, StatusKind::Doing, true, ""),
            (Progress::Delivered, StatusKind::Done, true, ""),
            (Progress::Merged, StatusKind::Doing, true, "b"),
            (Progress::Untouched, StatusKind::Done, false, "b"),
        ] {
            let sprint = sprint("a b<a", |ticket| {
                if ticket.key == "a" {
                    (ticket.progress, ticket.stage, ticket.by_request) = (progress, stage, by_request);
                }
            });
            assert_eq!(ready(&sprint), expected, "{progress} {stage} {by_request}");
        }
    }
}
