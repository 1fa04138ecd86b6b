//! What the person, the Scribe and DevOps ask of the services, and the runtime's errands for that.

use super::super::super::rig::letter;
use super::*;
use crate::core::reports;
use crate::core::{Errand, ForgeReport};
use trantor_workspace::Picked;

impl World {
    fn say(&mut self, project: &str, command: Command) -> bool {
        self.attempt(Caller::Person, Some(project), command).is_some()
    }

    pub(super) fn switch_writes(&mut self, project: &str, real: bool) {
        assert!(self.say(project, commands::Writes { real: Some(real) }.into()));
        self.outside(project).real = real;
    }

    pub(super) fn switch_forge(&mut self, project: &str, on: bool) {
        assert!(self.say(project, commands::ForgeSwitch { on }.into()));
        self.outside(project).forge_on = on;
    }

    pub(super) fn switch_review(&mut self, project: &str, peer: bool) {
        let change = ReviewChange { peer: Some(peer), ..Default::default() };
        assert!(self.say(project, commands::ReviewSet { change, why: None }.into()));
        self.outside(project).peer = peer;
    }

    /// Mostly one whose request is under way, and never another project's.
    fn any_card(&mut self, project: &str) -> CardId {
        let (within, is_any) = (Within::Project(project.parse().unwrap()), self.below(4) == 0);
        let store = &self.rig.core.tx.store;
        let requests = store.requests(&within, false, None).unwrap().items;
        let cards: Vec<_> = match is_any || requests.is_empty() {
            true => store.cards(&within, None, None).unwrap().items.iter().map(|card| card.id).collect(),
            false => requests.iter().map(|request| request.id).collect(),
        };
        if cards.is_empty() { CardId::default() } else { self.pick(&cards) }
    }

    pub(super) fn person_delivers(&mut self, project: &str) {
        let (card, peer) = (self.any_card(project), self.random.bool());
        let (key, undo) = (format!("#{}", 1 + self.below(4)), self.below(3) > 0);
        let (choice, &mut Outside { real, forge_on, .. }) = (self.below(28), self.outside(project));
        let command = match choice {
            ..=13 if !real => return self.switch_writes(project, true),
            ..=8 if !forge_on => return self.switch_forge(project, true),
            0..=2 => return self.switch_writes(project, false),
            3 => return self.switch_forge(project, false),
            4 => return self.switch_review(project, peer),
            5 | 6 => return self.person_writes(project, key),
            7..=9 => return self.person_ships(project, card),
            10 => return self.approve_work(None, project, card),
            11..=13 => return self.person_sends_back(project, card),
            14..=18 => return self.decide(),
            19 => commands::ForgeRetry { card }.into(),
            20 => commands::ForgeOpen { card }.into(),
            21 => self.pick(&[commands::ForgeSync.into(), commands::TrackerScan.into()]),
            22 => commands::QueueRemove { key, undo }.into(),
            23 => commands::CardCancel { id: card }.into(),
            24 => commands::CardRetry { id: card, accept_gate_change: false }.into(),
            _ => letter(&format!("{}@{}", self.pick(&[SCRIBE, DEVOPS]), client_of(project)), "see to it"),
        };
        self.say(project, command);
    }

    fn person_writes(&mut self, project: &str, key: String) {
        let text = format!("word {} {}", self.below(1 << 30), secret_of(project));
        let write = match self.below(5) {
            0 => TicketWrite::Close { key },
            1 => TicketWrite::Move { key, to: self.pick(StatusKind::ALL).to_string() },
            2 | 3 => TicketWrite::Open { title: text, body: String::new() },
            _ => TicketWrite::Comment { key, text },
        };
        self.ask_tracker(Caller::Person, project, write);
    }

    fn ask_tracker(&mut self, caller: Caller, project: &str, write: TicketWrite) {
        let command = match write.clone() {
            TicketWrite::Close { key } => commands::TicketClose { key }.into(),
            TicketWrite::Move { key, to } => commands::TicketMove { key, to }.into(),
            TicketWrite::Open { title, body } => commands::TicketOpen { title, body }.into(),
            TicketWrite::Comment { key, text } => commands::TicketComment { key, text }.into(),
            _ => panic!("only the engine asks for {write:?}"),
        };
        if self.attempt(caller, Some(project), command).is_some() && self.outside(project).real {
            self.outside(project).asked.push(write);
        }
    }

    fn shipping(&mut self, card: CardId) -> (&'static str, Command) {
        let (name, branch, why) = (format!("v{}", self.below(1000)), None, None);
        let (operation, command) = match self.below(4) {
            0 => ("tag", commands::ForgeTag { name, branch, why }.into()),
            1 => ("pipeline", commands::ForgeRun { branch, workflow: Some("ci.yml".into()), why }.into()),
            _ => ("merge_request", commands::ForgeMerge { card, why }.into()),
        };
        (operation, command)
    }

    /// The person's own command is a yes for the commit that the forge shows then.
    fn person_ships(&mut self, project: &str, card: CardId) {
        let (operation, command) = self.shipping(card);
        let forge = &self.outside(project).services.forge;
        let shown = match operation {
            "merge_request" => {
                forge.pulls.iter().rfind(|pull| pull.card == card).map(|pull| pull.ours.clone())
            }
            _ => Some(forge.base_commit()),
        };
        if self.say(project, command) && self.outside(project).real {
            self.outside(project).yeses.extend(shown.map(|shown| (operation, shown)));
        }
    }

    /// Asking for changes takes back the yes to the card's merge.
    fn person_sends_back(&mut self, project: &str, card: CardId) {
        let summary = Some(secret_of(project));
        if self.say(project, commands::ReviewSendBack { card, comments: Vec::new(), summary }.into()) {
            let Outside { services, yeses, .. } = self.outside(project);
            for pull in services.forge.pulls.iter().filter(|pull| pull.card == card) {
                yeses.retain(|(_, shown)| !shown.contains(&pull.ours));
            }
        }
    }

    /// The person has answered a question about a forge, going by what it showed.
    pub fn forge_decided(&mut self, approval: &Approval, action: &ForgeAction, yes: bool) {
        let outside = self.outside(approval.project.as_ref().unwrap());
        if !yes {
            outside.noes.push(approval.after.clone());
        } else if outside.real {
            outside.yeses.push((action.operation(), approval.after.clone()));
        }
    }

    /// A Scribe that is given the same mail again writes the same again.
    pub(super) fn supporting_role_acts(&mut self, turn: TurnId) {
        let seat = self.rig.turns[&turn].seat.clone();
        let project = project_of(&seat.address);
        let mail = self.rig.core.tx.store.delivered(turn).unwrap();
        let woken_by = mail.iter().find(|message| message.delivery == Delivery::Wake);
        if let Some(message) =
            woken_by.filter(|_| seat.role == Role::Scribe && self.delivery.noted.insert(turn))
        {
            let text = format!("word {} {}", message.id, secret_of(project));
            self.ask_tracker(Caller::Turn(turn), project, TicketWrite::Comment { key: "#1".into(), text });
        }
        if mail.iter().any(|message| message.sender == Address::Human) {
            let ((elsewhere, _), card) = (self.pick(&PROJECTS), self.any_card(project));
            for scope in [elsewhere, project] {
                let (_, command) = self.shipping(card);
                let answer = self.attempt(Caller::Turn(turn), Some(scope), command).unwrap_or_default();
                check_stays_with(project, &answer.to_string());
            }
        }
    }

    /// Reads go to the forge at once. Nobody waits for a write.
    pub fn run_service_errand(&mut self, errand: Errand) -> Result<Step> {
        let report = match errand {
            Errand::ListRequests { look }
            | Errand::ShowRequest { look }
            | Errand::ProposeRequest { look } => {
                self.outside(&look.forge.lane.project.id).services.forge.look(&look)
            }
            Errand::OpenRequest { forge, draft, .. } => {
                let (commit, tree) = (format!("copy {}", self.below(1 << 30)), "copied tree".to_owned());
                self.trees.insert(commit.clone(), tree.clone());
                ForgeReport::Picked { project: forge.lane.project.id, draft, picked: Picked { commit, tree } }
            }
            Errand::Pin { link, mut action, proposer } => {
                if let ForgeAction::Tag(PinnedTag { commit, .. })
                | ForgeAction::Pipeline(PinnedRun { commit, .. }) = &mut action
                {
                    *commit = self.outside(&link.id).services.forge.base_commit();
                }
                ForgeReport::Pinned { project: link.id, action, proposer }
            }
            Errand::LinkForge { .. }
            | Errand::ShowPipeline { .. }
            | Errand::AwaitForgeWrite { .. }
            | Errand::AwaitScan { .. }
            | Errand::AwaitTicketWrite { .. }
            | Errand::ListDestinations { .. } => return answer(().into()),
            _ => panic!("{}: a command started work that nobody asked for", A_YES),
        };
        self.rig.step(|tx| reports::report(tx, Report::Forge(Box::new(report))))
    }
}
