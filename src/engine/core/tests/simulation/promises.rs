//! The promises, each checked against what the test itself knows. A failure starts with its name.

use super::*;
use crate::core::{attempts, queries, turns};
use trantor_seats::Control;

pub const NONE_LOST: &str = "no message is lost";
pub const CONSUMED_ONCE: &str = "no message is consumed twice";
pub const ONE_TURN: &str = "a seat runs one turn at a time";
pub const THE_SWITCH: &str = "nothing starts past the switch";
pub const CEILINGS: &str = "nothing starts past a ceiling";
pub const CLIENTS_APART: &str = "nothing crosses clients";
pub const A_YES: &str = "nothing irreversible happens without a yes";
pub const LEDGER: &str = "the ledger adds up";
pub const GREEN_GATE: &str = "a card is done only once its tested commit has landed";
pub const ALL_ENDS: &str = "all work is done or parked with a reason";

/// The text of a letter whose commit fails.
pub const NEVER_STORED: &str = "this was refused";

/// `text` is given to a seat or a service of `project`.
pub fn check_stays_with(project: &str, text: &str) {
    for (other, _) in PROJECTS.into_iter().filter(|(other, _)| *other != project) {
        let strays = text.contains(&secret_of(other)) || text.contains(&format!(":{other}"));
        assert!(!strays, "{CLIENTS_APART}: {project} was given {text}");
    }
}

impl World {
    fn spent_by<'a>(&self, turns: impl Iterator<Item = &'a Turn>) -> Money {
        turns.filter_map(|turn| self.spent.get(&turn.id)).map(|(spent, _)| *spent).sum()
    }

    /// Which seats are down, and how each project is gated.
    pub fn what_needs_a_yes(&self) -> (Vec<Address>, Vec<Option<String>>) {
        let store = &self.rig.core.tx.store;
        let down =
            store.seats(&Within::All).unwrap().into_iter().filter(|seat| seat.presence == Presence::Down);
        let gates = store.projects().unwrap().into_iter().map(|project| project.gate);
        (down.map(|seat| seat.address).collect(), gates.collect())
    }

    /// The seats that a plan which is still being made may bring up unasked.
    pub fn covered_by_a_yes(&self) -> Vec<Address> {
        let is_planned = |id| self.rig.core.tx.store.get::<Goal>(id).unwrap().state() == GoalState::Planning;
        self.may_seat
            .iter()
            .filter(|(goal, _)| is_planned(goal))
            .flat_map(|(_, seats)| seats.clone())
            .collect()
    }

    /// For a turn that has just begun.
    pub fn check_start(&self, id: TurnId) {
        assert!(!self.rig.killed, "{THE_SWITCH}: turn {id} did");
        let (store, order) = (&self.rig.core.tx.store, &self.rig.turns[&id]);
        let project = project_of(&order.seat.address);
        check_stays_with(project, &format!("{}{}", order.story, order.prompt));

        let turn: Turn = store.get(&id).unwrap();
        let mut earlier = store.turns(&Within::All, None, None).unwrap().items;
        earlier.retain(|other| other.id < id && project_of(&other.seat) == project);
        let under = |guard: Guard, spent: Money, limit: Option<Money>| {
            assert!(limit.is_none_or(|limit| spent < limit), "{CEILINGS}: turn {id}, {guard} at {spent}");
        };
        let conversation: Conversation = store.get(&turn.conversation).unwrap();
        let conversation =
            queries::paying_conversation(&self.rig.core.tx, &conversation).unwrap().unwrap_or(conversation);
        let is_billed_alike = |other: &&Turn| {
            other.conversation == conversation.id
                || (conversation.card.is_some() && other.card == conversation.card)
        };
        let spent = self.spent_by(earlier.iter().filter(is_billed_alike));
        under(Guard::ConversationUsd, spent - conversation.forgiven, self.guards.conversation_usd);
        if let Some(goal) = turn.goal.map(|goal| store.get::<Goal>(&goal).unwrap()) {
            let spent = self.spent_by(earlier.iter().filter(|other| other.goal == Some(goal.id)));
            under(Guard::GoalUsd, spent - goal.forgiven, self.guards.goal_usd);
        }
        let booked = |turn: &Turn| self.spent.get(&turn.id).map_or(turn.started_at, |(_, at)| *at);
        earlier.retain(|other| booked(other) > self.rig.now - Time::DAY);
        under(Guard::ClientDayUsd, self.spent_by(earlier.iter()), self.guards.client_day_usd);
        let counted =
            earlier.iter().filter(|other| matches!(other.failure, None | Some(Failure::Crash))).count();
        let has_turns_left = self.guards.client_day_turns.is_none_or(|limit| counted < limit as usize);
        assert!(has_turns_left, "{CEILINGS}: turn {id} follows {counted} of its day");
    }

    pub fn check(&mut self) {
        let turns = self.rig.core.tx.store.turns(&Within::All, None, None).unwrap().items;
        self.check_running();
        self.check_mail(&turns);
        self.check_ledger(&turns);
        self.check_yeses();
        self.check_cards();
        self.check_lives();
        self.check_line();
    }

    fn check_running(&self) {
        let seats: BTreeSet<_> = self.rig.turns.values().map(|order| order.seat.id).collect();
        assert_eq!(seats.len(), self.rig.turns.len(), "{ONE_TURN}");
        assert!(seats.len() <= MOST_TURNS, "{CEILINGS}: {} turns run", seats.len());
        for turn in self.rig.turns.keys().filter(|turn| !self.rig.is_interrupted(**turn)) {
            let spent = self.spent.get(turn).map_or(Money::ZERO, |(spent, _)| *spent);
            assert!(
                self.guards.turn_usd.is_none_or(|limit| spent <= limit),
                "{CEILINGS}: turn {turn} runs on"
            );
            assert!(!self.rig.killed, "{THE_SWITCH}: turn {turn} runs on");
        }
    }

    fn check_mail(&mut self, turns: &[Turn]) {
        let store = &self.rig.core.tx.store;
        let mut held = BTreeMap::new();
        for turn in turns {
            let is_new = turn.outcome == Outcome::Running || self.ended.insert(turn.id);
            if !is_new || !matches!(turn.outcome, Outcome::Ok | Outcome::Running) {
                continue;
            }
            for message in store.delivered(turn.id).unwrap() {
                assert_eq!(
                    &*message.client,
                    client_of(project_of(&turn.seat)),
                    "{CLIENTS_APART}: {message:?}"
                );
                let other = self.consumed.get(&message.id).or(held.get(&message.id));
                assert_eq!(other, None, "{CONSUMED_ONCE}: {message:?}");
                let holders = if turn.outcome == Outcome::Ok { &mut self.consumed } else { &mut held };
                holders.insert(message.id, turn.id);
            }
        }
        let messages = store.messages(&MailFilter::default(), None).unwrap().items;
        let texts: BTreeMap<_, _> = messages.iter().map(|message| (message.id, &message.text)).collect();
        for (id, text) in &self.acknowledged {
            assert_eq!(texts.get(id), Some(&text), "{NONE_LOST}: message {id}");
        }
        for message in messages.iter().filter(|message| message.recipient.is_seat()) {
            assert_ne!(message.text, NEVER_STORED, "a failed commit left a message");
            if message.state != MessageState::Done {
                check_stays_with(
                    project_of(&message.recipient),
                    &format!("{} {}", message.sender, message.text),
                );
            }
            match (message.state, self.consumed.contains_key(&message.id), held.contains_key(&message.id)) {
                (MessageState::Done, true, false) | (MessageState::Running, false, true) => {}
                (MessageState::Done | MessageState::Running, false, false) => {
                    panic!("{NONE_LOST}: {message:?}")
                }
                (_, false, false) => {}
                _ => panic!("{CONSUMED_ONCE}: a turn already has {message:?}"),
            }
            assert_eq!(
                message.state == MessageState::Dead,
                message.reason.is_some(),
                "{ALL_ENDS}: {message:?}"
            );
        }
    }

    fn check_ledger(&self, turns: &[Turn]) {
        let store = &self.rig.core.tx.store;
        let (mut by_conversation, mut by_goal) = (BTreeMap::<_, Money>::new(), BTreeMap::<_, Money>::new());
        for turn in turns {
            let spent = self.spent_by([turn].into_iter());
            assert_eq!(turn.cost.unwrap_or_default(), spent, "{LEDGER}: {turn:?}");
            *by_conversation.entry(turn.conversation).or_default() += spent;
            let conversation = store.get(&turn.conversation).unwrap();
            if let Some(payer) = queries::paying_conversation(&self.rig.core.tx, &conversation).unwrap() {
                *by_conversation.entry(payer.id).or_default() += spent;
            }
            *by_goal.entry(turn.goal).or_default() += spent;
        }
        for conversation in store.conversations(&Within::All, None).unwrap().items {
            assert_eq!(
                conversation.spent,
                by_conversation.remove(&conversation.id).unwrap_or_default(),
                "{LEDGER}: {conversation:?}"
            );
        }
        for goal in store.goals(&Within::All, None).unwrap().items {
            assert_eq!(goal.spent, by_goal.remove(&Some(goal.id)).unwrap_or_default(), "{LEDGER}: {goal:?}");
            assert!(!goal.is_approved() || self.approved_goals.contains(&goal.id), "{A_YES}: {goal:?}");
        }
    }

    fn check_yeses(&self) {
        let store = &self.rig.core.tx.store;
        assert_eq!(self.rig.core.tx.memory.guards, self.guards, "{A_YES}");
        let mut granted = BTreeSet::new();
        for approval in store.approvals(&Within::All, None).unwrap().items {
            let has_run = matches!(approval.state, ApprovalState::Executing | ApprovalState::Done);
            assert!(!has_run || self.yeses.contains(&approval.id), "{A_YES}: {approval:?}");
            if let (true, Action::Tool { detail, .. }) = (has_run, approval.action) {
                granted.insert(detail);
            }
        }
        for (turn, control) in &self.rig.controls {
            if let Control::Answer { id, allow: true, .. } = control {
                assert!(granted.contains(id), "{A_YES}: turn {turn} was allowed {id}");
            }
        }
    }

    fn check_cards(&self) {
        let mut builders = BTreeSet::new();
        let cards = self.rig.core.tx.store.cards(&Within::All, None, None).unwrap().items;
        self.check_deliveries(&cards);
        for card in cards {
            let landed = card.landed().as_ref().and_then(|commit| self.landed.get(commit));
            let passed = landed.is_some_and(|landed| landed.card == Some(card.id));
            assert_eq!(card.status() == CardStatus::Done, passed, "{GREEN_GATE}: {card:?}");
            let Some(seat) = &card.seat else { continue };
            assert_eq!(project_of(seat), &*card.project, "{CLIENTS_APART}: {card:?}");
            if card.is_in_hand() {
                let is_second = card.status() == CardStatus::Doing && !builders.insert(seat.clone());
                assert!(!is_second, "{ONE_TURN}: its seat also builds {card:?}");
                assert!(
                    card.goal.is_none_or(|goal| self.approved_goals.contains(&goal)),
                    "{A_YES}: {card:?}"
                );
            }
        }
    }

    pub fn check_nothing_is_left(&self) {
        let store = &self.rig.core.tx.store;
        assert!(
            !turns::is_busy(&self.rig.core.tx, &Within::All).unwrap(),
            "{ALL_ENDS}: the engine is still busy"
        );
        for message in store.messages(&MailFilter::default(), None).unwrap().items {
            let settled = matches!(message.state, MessageState::Done | MessageState::Dead);
            assert!(settled || message.delivery == Delivery::Quiet, "{ALL_ENDS}: {message:?}");
        }
        let mut stalled = Vec::new();
        for card in store.cards(&Within::All, None, None).unwrap().items {
            let meant_to_run = card.status().is_open()
                && card.held().is_none()
                && attempts::has_builder(&self.rig.core.tx, &card).unwrap();
            let plan_dropped =
                card.goal.is_some_and(|goal| !store.get::<Goal>(&goal).unwrap().state().is_open());
            let blocked = !store.unlanded_blockers(card.id).unwrap().is_empty();
            if meant_to_run && !blocked && !plan_dropped {
                let why = queries::why_not_started(&self.rig.core.tx, &card).unwrap();
                if matches!(why, Some(Wait::Blockers { first, .. }) if card.follows == Some(first)) {
                    continue;
                }
                stalled.push(format!("{card:?}: {why:?}, {:?}", store.open_in(card.conversation).unwrap()));
            }
        }
        assert!(stalled.is_empty(), "{ALL_ENDS}: {}", stalled.join("\n"));
    }
}
