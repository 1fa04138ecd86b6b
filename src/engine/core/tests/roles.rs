//! Every command, as every role, with a second client beside it.

use crate::core::goals;
use std::collections::BTreeSet;

use super::rig::*;

use crate::core::{Errand, Step};
use trantor_model::*;

/// What a command can point at.
#[derive(Clone)]
pub struct Target {
    pub project: String,
    pub seat: String,
    pub number: i64,
}

/// One of each command.
pub fn commands(target: &Target) -> Vec<Command> {
    let (seat, text, n) = (|| target.seat.clone(), || "words".to_owned(), target.number);
    let (card, goal, message, conversation) = (CardId(n), GoalId(n), MessageId(n), ConversationId(n));
    let fields = || CardFields {
        title: Some(text()),
        seat: Some(seat()),
        after: Some(vec![card]),
        ..Default::default()
    };
    let price = trantor_providers::builtin_prices()[0].clone();
    let probe = ProbeTarget::Command { command: vec!["true".into()], keys: Vec::new() };
    let recipe = Recipe { about: text(), target: probe, seconds: 1 };
    let range = || CommitRange { from: text(), to: text() };
    vec![
        commands::Status.into(),
        commands::Quit.into(),
        commands::Health.into(),
        commands::RequireIdle.into(),
        commands::QuitIfIdle.into(),
        commands::Kill.into(),
        commands::Resume.into(),
        commands::Whoami.into(),
        commands::AccessShow.into(),
        commands::AccessAllow { what: "example.com".into(), write: false, why: None }.into(),
        commands::AccessRevoke { what: "example.com".into() }.into(),
        commands::Why { subject: seat() }.into(),
        commands::Why { subject: n.to_string() }.into(),
        commands::Init { settings: ProjectSettings { workers: Some(true), ..Default::default() }, why: None }
            .into(),
        commands::ProjectShow.into(),
        commands::Projects { archived: true }.into(),
        commands::Clients { archived: true }.into(),
        commands::Archive { what: Archivable::Seat, name: seat(), undo: false }.into(),
        commands::Diff { goal: None }.into(),
        commands::GoalDrop { id: GoalId(target.number) }.into(),
        commands::Merge { goal: None, why: None, sent_back_too: false }.into(),
        commands::Gc.into(),
        commands::Drain { version: None }.into(),
        commands::PlanSendBack { goal, remark: text() }.into(),
        commands::PlanReorder { goal, cards: vec![card] }.into(),
        commands::ChangedFiles { of: Changes::Card(card), since: None }.into(),
        commands::LineCounts { range: range(), containing: None }.into(),
        commands::FileVersions { old: None, new: None, limit: 9 }.into(),
        commands::LineAuthor { range: range(), path: text(), side: DiffSide::New, line: 1 }.into(),
        commands::ReviewNotesOf { of: Changes::Goal(goal) }.into(),
        commands::EditReviewNotes {
            of: Changes::Landed,
            edit: NoteEdit::Tick { path: text(), version: None },
        }
        .into(),
        commands::Run { text: text(), lead: None, yes: true, options: GoalOptions::default() }.into(),
        commands::Goals { limit: None }.into(),
        commands::GoalShow { id: goal }.into(),
        commands::GoalCancel { id: goal }.into(),
        commands::ProposeGate { gate: text(), setup: None }.into(),
        commands::Crew { change: CrewChange::Down { seat: Some(seat()) }, why: None }.into(),
        commands::Seats { archived: true }.into(),
        commands::Peers.into(),
        commands::Stop { seat: seat() }.into(),
        commands::Logs { seat: seat() }.into(),
        commands::WorkerAdd { name: name("hand"), task: text() }.into(),
        commands::WorkerRetire { name: seat() }.into(),
        letter(&seat(), "words"),
        commands::Send(Letter {
            to: "human".into(),
            text: text(),
            reply_to: Some(message),
            ..Default::default()
        })
        .into(),
        commands::Ask { question: text(), card: Some(card), person: true, choices: Vec::new() }.into(),
        commands::Messages { to: Some(seat()), conversation: None, before: None, limit: None }.into(),
        commands::Messages { to: None, conversation: Some(conversation), before: None, limit: None }.into(),
        commands::Inbox { all: true, limit: None }.into(),
        commands::AttachmentGet { id: AttachmentId(n) }.into(),
        commands::Waiting.into(),
        commands::MarkRead { conversation: None }.into(),
        commands::Dismiss { id: message }.into(),
        commands::DeadLetters { limit: None }.into(),
        commands::Forward { id: message, to: None }.into(),
        commands::Conversations { limit: None }.into(),
        commands::ConversationShow { id: conversation }.into(),
        commands::Reopen { id: conversation }.into(),
        commands::CardAdd(fields()).into(),
        commands::CardEdit { id: card, fields: fields() }.into(),
        commands::CardGiveUp { id: card, why: None }.into(),
        commands::CardMove { id: card, status: CardStatus::Done, note: None }.into(),
        commands::CardNote { id: card, text: text() }.into(),
        commands::CardCancel { id: card }.into(),
        commands::CardRetry { id: card, accept_gate_change: false }.into(),
        commands::CardRevert { id: card }.into(),
        commands::CardShow { id: card }.into(),
        commands::CardDiff { id: card }.into(),
        commands::CardCompare { id: card }.into(),
        commands::CardPick { id: card, attempt: "1".into(), why: None }.into(),
        commands::Cards { limit: None }.into(),
        commands::Board { at: None, filter: None, per_column: 9 }.into(),
        commands::Board { at: Some(EventId(999)), filter: None, per_column: 9 }.into(),
        commands::Flow { before: None, limit: 9 }.into(),
        commands::Turns { seat: Some(seat()), limit: None }.into(),
        commands::Turns { seat: None, limit: None }.into(),
        commands::Report { cost: Some(Money(1)), tokens: None, model: None }.into(),
        commands::Events { after: None, since: None, notable: false, limit: None }.into(),
        commands::Search { query: text(), limit: 9 }.into(),
        commands::Spend { since: None, by: Some(SpendBy::Seat) }.into(),
        commands::GuardsShow.into(),
        commands::GuardsSet { changes: vec!["hops=off".into()], why: None }.into(),
        commands::Prices.into(),
        commands::PriceSet { price, why: None }.into(),
        commands::Approvals { all: true, limit: None }.into(),
        commands::Decide { id: ApprovalId(n), yes: true }.into(),
        commands::SecretSet { name: "KEY".into(), value: text() }.into(),
        commands::Secrets.into(),
        commands::SecretsMigrate.into(),
        commands::Providers.into(),
        commands::ProviderAdd(ProviderSettings {
            name: name("local"),
            key: None,
            plan: None,
            base_url: None,
            dialect: None,
            models: None,
        })
        .into(),
        commands::ProviderRemove { name: name("local") }.into(),
        commands::Models { provider: None }.into(),
        commands::Advise {
            packages: vec![advisor::Package { title: text(), ..Default::default() }],
            horizon: None,
        }
        .into(),
        commands::Profile.into(),
        commands::ProfileSet { changes: vec!["claude=max".into()] }.into(),
        commands::Scores.into(),
        commands::ScoresRefresh { from: None }.into(),
        commands::Scrooge { prompt: text(), task: None, difficulty: None }.into(),
        commands::Savings.into(),
        commands::LessonAdd { text: text(), scope: None }.into(),
        commands::LessonEdit { id: LessonId(n), text: text() }.into(),
        commands::LessonRetire { id: LessonId(n) }.into(),
        commands::Lessons { retired: true }.into(),
        commands::Learning.into(),
        commands::DutyShow.into(),
        commands::DutyUp { seat: None }.into(),
        commands::DutyDown.into(),
        commands::DownAll.into(),
        commands::Digest { since: None }.into(),
        commands::PhoneShow.into(),
        commands::PhoneOn(PhoneServer { url: "https://ntfy.example.com".into(), secret: None }).into(),
        commands::PhoneOff.into(),
        commands::ScheduleAdd(Box::new(super::schedules::nightly())).into(),
        commands::Schedules.into(),
        commands::ScheduleRemove { id: ScheduleId(n) }.into(),
        commands::ScheduleRun { id: ScheduleId(n) }.into(),
        commands::ProjectClaim { id: None }.into(),
        commands::Import { from: "/".into(), client: None }.into(),
        commands::MoveShow { project: name(&target.project) }.into(),
        commands::MoveLeave { project: name(&target.project), transfer: text(), to: text() }.into(),
        commands::MovePack { project: name(&target.project) }.into(),
        commands::MoveUnpack { project: name(&target.project), exported: "/".into(), from: text() }.into(),
        commands::MoveGiveUp { project: name(&target.project), transfer: text(), receipt: text() }.into(),
        commands::MoveSettle { project: name(&target.project) }.into(),
        commands::SeatSetStatus { text: text() }.into(),
        commands::Contracts.into(),
        commands::CardTick { card, index: 0, done: true }.into(),
        commands::CardSetDrill { card, text: text() }.into(),
        commands::Outline.into(),
        commands::BriefSet { phase: None, text: text() }.into(),
        commands::VerificationResolve { id: VerificationId(n), state: VerificationState::Waived, note: None }
            .into(),
        commands::VerificationAdd { claim: text(), why: None, how: None }.into(),
        commands::ApprovalWithdraw { id: ApprovalId(n) }.into(),
        commands::PermissionPropose(Permission {
            scope: text(),
            condition: text(),
            exclusions: text(),
            key: None,
        })
        .into(),
        commands::Permissions.into(),
        commands::DutyFailure { recipient: seat(), kind: text(), detail: None }.into(),
        commands::GuestHook(Box::new(Hook::new(GuestCli::Claude, Happening::Seen))).into(),
        commands::SessionNotice.into(),
        commands::GuestGoal { text: text() }.into(),
        commands::HandoffWrite { summary: text() }.into(),
        commands::HandoffAsk { seat: seat() }.into(),
        commands::HandoffCancel { seat: seat() }.into(),
        commands::Handoffs { limit: None }.into(),
        commands::SessionOpening { host: 1 }.into(),
        commands::SessionAdopt { seat: seat(), driver: Driver::Claude, session: text() }.into(),
        commands::TrackerLinkSet(Box::default()).into(),
        commands::TrackerUnlink.into(),
        commands::Trackers.into(),
        commands::TrackerScan.into(),
        commands::Tickets.into(),
        commands::TicketShow { key: n.to_string() }.into(),
        commands::TicketDestinations { key: n.to_string() }.into(),
        commands::TicketMove { key: n.to_string(), to: text() }.into(),
        commands::TicketClose { key: n.to_string() }.into(),
        commands::TicketComment { key: n.to_string(), text: text() }.into(),
        commands::TicketOpen { title: text(), body: text() }.into(),
        commands::QueueShow.into(),
        commands::QueueReorder { keys: vec![n.to_string()], why: Some(text()) }.into(),
        commands::QueueRemove { key: n.to_string(), undo: false }.into(),
        commands::Writes { real: Some(true) }.into(),
        commands::Diary { limit: None }.into(),
        commands::DiaryRefusals.into(),
        commands::ForgeShow.into(),
        commands::ForgeLinkSet { kind: ForgeKind::Github, target: None, url: None, secret: None }.into(),
        commands::ForgeUnlink.into(),
        commands::ForgeSwitch { on: true }.into(),
        commands::ForgeRequests { all: true, limit: None }.into(),
        commands::ForgeSync.into(),
        commands::ForgeOpen { card }.into(),
        commands::ForgeOpenGoal { goal }.into(),
        commands::ForgeOpenBranch { branch: text(), title: None }.into(),
        commands::ForgeRetry { card }.into(),
        commands::ForgePipeline { branch: None }.into(),
        commands::ForgeMerge { card, why: None }.into(),
        commands::ForgeRun { branch: None, workflow: None, why: None }.into(),
        commands::ForgeTag { name: text(), branch: None, why: None }.into(),
        commands::ReviewShow.into(),
        commands::ReviewSet { change: ReviewChange { peer: Some(true), ..Default::default() }, why: None }
            .into(),
        commands::ReviewApprove { card, summary: None }.into(),
        commands::ReviewSendBack { card, comments: Vec::new(), summary: Some(text()) }.into(),
        commands::ReviewAccept { card, rules: Vec::new() }.into(),
        commands::SlopPlan.into(),
        commands::KnownSecrets { lines: vec![text()] }.into(),
        commands::Route { text: text() }.into(),
        commands::Progress.into(),
        commands::ProbeAdd { client: None, name: name("api"), recipe }.into(),
        commands::ProbeRemove { client: None, name: name("api") }.into(),
        commands::Probes.into(),
        commands::ProbeRun { client: None, name: target.project.clone() }.into(),
        commands::AssistantShow { limit: None }.into(),
        commands::AssistantTell { text: text(), fresh: false }.into(),
        commands::AssistantSeat { seat: None }.into(),
        commands::Configuration.into(),
        commands::ClientAdd { name: name("initech") }.into(),
        commands::ProjectAdd { path: "/".into(), settings: Default::default() }.into(),
        commands::SeatServers { seat: seat(), servers: Vec::new() }.into(),
        commands::SeatEdit { seat: seat(), role: None, model: None }.into(),
    ]
}

pub fn variant(command: &Command) -> String {
    format!("{command:?}").chars().take_while(char::is_ascii_alphanumeric).collect()
}

fn theirs() -> Target {
    Target { project: "smithy".into(), seat: "bot:smithy".into(), number: 1 }
}

fn nothing() -> Target {
    Target { project: "void".into(), seat: "bot:void".into(), number: 7777 }
}

/// The client `globex` has row 1 of everything. Returns a running turn of `role` at `acme`.
fn two_clients(role: Role) -> (Rig, Caller) {
    let mut rig = Rig::new("");
    rig.project("globex", "smithy");
    let lead = rig.seat("smithy", "bot", Role::Orchestrator);
    rig.step(|tx| {
        goals::start_goal(
            tx,
            &name("smithy"),
            "globex secret".into(),
            name("bot"),
            false,
            &[],
            GoalOptions::default(),
        )?;
        goals::step(tx, &mut tx.store.get(&GoalId(1))?, GoalEvent::Synced)
    })
    .unwrap();
    let turn = rig.turn_of(&lead).unwrap();
    let card = CardFields { title: Some("globex secret".into()), ..Default::default() };
    rig.answer::<view::Card>(Caller::Turn(turn), None, commands::CardAdd(card));
    let lesson = commands::LessonAdd { text: "globex secret".into(), scope: None };
    rig.answer::<view::Lesson>(Caller::Turn(turn), None, lesson);
    rig.spend(turn, "1");
    rig.end(turn, done("globex secret"));

    let target = ProbeTarget::Command { command: vec!["true".into()], keys: Vec::new() };
    let recipe = Recipe { about: "globex secret".into(), target, seconds: 1 };
    let probe = commands::ProbeAdd { client: Some(name("globex")), name: name("smithy"), recipe };
    rig.person::<view::roles::Probe>(probe);

    rig.project("acme", "shop");
    rig.seat("shop", "bot-1", Role::Orchestrator);
    let me = rig.seat("shop", "bot-2", role);
    rig.send(&me, "begin");
    let caller = Caller::Turn(rig.turn_of(&me).unwrap());
    (rig, caller)
}

#[test]
fn the_matrix_knows_every_command() {
    // Serde's complaint about an unknown variant lists all the known ones.
    let complaint = serde_json::from_str::<Command>("\"?\"").unwrap_err().to_string();
    let all: BTreeSet<_> = complaint.split('`').skip(3).step_by(2).map(str::to_owned).collect();
    assert_eq!(commands(&theirs()).iter().map(variant).collect::<BTreeSet<_>>(), all);
}

#[test]
fn each_role_may_send_exactly_its_commands() {
    const TALK: &str = "Status Whoami Peers Send Inbox Messages AttachmentGet Report SeatSetStatus Contracts \
        GuestHook SessionNotice HandoffWrite Handoffs AccessShow AccessAllow";
    const OBSERVE: &str = "Ask Why ProjectShow Projects Clients Seats Turns Spend GuardsShow Prices Events Profile Scores Savings DutyShow \
        Trackers ForgeShow ForgeRequests ReviewShow";
    const READ: &str = "CardShow CardDiff CardCompare Cards Board Flow Goals GoalShow Diff Search Advise Lessons Learning Scrooge LessonAdd \
        Outline Tickets TicketShow QueueShow Diary DiaryRefusals SlopPlan \
        KnownSecrets";
    const WRITE: &str = "CardAdd CardGiveUp CardMove CardNote CardTick CardSetDrill BriefSet \
        VerificationAdd VerificationResolve CardPick ReviewApprove ReviewSendBack";
    const PROPOSE: &str = "Init Merge Crew GuardsSet PriceSet Approvals PermissionPropose Permissions \
        ApprovalWithdraw DutyFailure ReviewSet";
    const LEAD: &str = "CardEdit CardCancel CardRetry ProposeGate WorkerAdd WorkerRetire";
    const SCRIBE: &str = "TicketClose TicketComment TicketOpen ForgeTag";
    const SURVEY: &str = "Progress";
    for &role in Role::ALL {
        let expected: &[&str] = match role {
            Role::Worker => &[TALK],
            Role::Judge => &[TALK, "CardPick ReviewApprove ReviewSendBack"],
            Role::Analyst => &[TALK, OBSERVE, SURVEY],
            Role::Infra => &[TALK, OBSERVE, SURVEY, PROPOSE, "Probes ProbeRun"],
            Role::Devops => &[TALK, OBSERVE, SURVEY, PROPOSE, "ForgeSync ForgePipeline ForgeMerge ForgeRun"],
            Role::Manager => &[TALK, OBSERVE, SURVEY, READ, PROPOSE, "Route QueueReorder"],
            Role::Scribe => &[TALK, OBSERVE, SURVEY, READ, WRITE, PROPOSE, SCRIBE],
            Role::Crew => &[TALK, OBSERVE, READ, WRITE, PROPOSE],
            Role::Orchestrator => &[TALK, OBSERVE, READ, WRITE, PROPOSE, LEAD],
        };
        let (mut rig, caller) = two_clients(role);
        assert_eq!(allowed(&mut rig, caller), set_of(expected), "{role}");
    }
}

fn allowed(rig: &mut Rig, caller: Caller) -> BTreeSet<String> {
    let mut allowed = commands(&nothing());
    allowed.retain(|command| {
        let result = rig.call(caller, Some("shop"), command.clone());
        !result.is_err_and(|error| error.message.contains("may not do this"))
    });
    allowed.iter().map(variant).collect()
}

fn set_of(groups: &[&str]) -> BTreeSet<String> {
    groups.iter().flat_map(|names| names.split(' ')).map(str::to_owned).collect()
}

/// Spelled out, so that nothing reaches it by being given to a role.
#[test]
fn the_assistant_may_send_exactly_its_commands() {
    let (mut rig, _) = two_clients(Role::Crew);
    let caller = rig.assistants_turn();
    let expected = [
        "Whoami Peers Send Ask Inbox Messages AttachmentGet Report SeatSetStatus Contracts",
        "GuestHook SessionNotice HandoffWrite Handoffs",
        "Status Why Turns Spend Events Savings Progress Health",
        "ProjectShow Projects Clients Seats GuardsShow Prices Profile Scores DutyShow Configuration",
        "Trackers ForgeShow ForgeRequests ReviewShow",
        "Init Crew GuardsSet PriceSet Approvals ApprovalWithdraw AccessShow AccessAllow",
    ];
    assert_eq!(allowed(&mut rig, caller), set_of(&expected));
}

#[test]
fn a_gate_may_send_nothing() {
    let (mut rig, _) = two_clients(Role::Crew);
    for command in commands(&theirs()) {
        let refusal = rig.call(Caller::Nobody, None, command).err().unwrap();
        assert!(refusal.message.contains("no rights"));
    }
}

#[test]
fn another_clients_things_answer_exactly_as_things_that_do_not_exist() {
    for (&role, scope) in
        Role::ALL.iter().flat_map(|role| ["none", "own", "target"].map(|scope| (role, scope)))
    {
        let answers = |target: Target| {
            let (mut rig, caller) = two_clients(role);
            let project =
                [("own", "shop"), ("target", &*target.project)].into_iter().find(|(kind, _)| *kind == scope);
            let answer = |command: Command| {
                let label = variant(&command);
                let answer = match rig.call(caller, project.map(|(_, id)| id), command) {
                    Ok(Step::Answer(value)) => value.to_string(),
                    Ok(Step::Errand(errand)) => match *errand {
                        Errand::Search { visible, .. } => format!("search in {}", visible.client.unwrap()),
                        Errand::Diff { project, .. }
                        | Errand::CardDiff { lane: Lane { project, .. }, .. }
                        | Errand::ProposeMerge { project, .. } => {
                            format!("git in {}", project.client)
                        }
                        Errand::ListAccess { project, .. } => format!("hosts of {}", project.client),
                        Errand::Advise { question, .. } => format!("advice for {:?}", question.project),
                        Errand::Scrooge { call, .. } => format!("a call in {}", call.conversation),
                        Errand::Route { project, .. } => {
                            format!("a goal in {}", project.id)
                        }
                        Errand::KnownSecrets { .. } => "a check of its own lines".into(),
                        _ => panic!("{label} set off an errand for a seat"),
                    },
                    Ok(_) => panic!("{label} gave a seat an internal answer"),
                    // An error may echo what was asked for.
                    Err(error) => {
                        let echoed = error.message.replace(&target.project, "PROJECT");
                        format!("{:?} {}", error.kind, echoed.replace(&target.number.to_string(), "1"))
                    }
                };
                assert!(!answer.contains("globex") && !answer.contains("smithy"), "{role} {label}: {answer}");
                format!("{label}: {answer}")
            };
            commands(&target).into_iter().map(answer).collect::<Vec<_>>()
        };
        for (hidden, missing) in answers(theirs()).into_iter().zip(answers(nothing())) {
            assert_eq!(hidden, missing, "{role}, {scope} project");
        }
    }
}

#[test]
fn who_may_address_whom_follows_from_role_and_client() {
    let mut rig = Rig::new("");
    rig.project("acme", "shop");
    rig.project("acme", "till");
    rig.project("globex", "smithy");
    let roles = [
        Role::Orchestrator,
        Role::Crew,
        Role::Crew,
        Role::Worker,
        Role::Manager,
        Role::Scribe,
        Role::Analyst,
    ];
    for project in ["shop", "till", "smithy"] {
        for (number, role) in (1..).zip(roles) {
            rig.seat(project, &format!("bot-{number}"), role);
        }
    }
    let of_the_client = "bot-5@acme bot-6@acme bot-7@acme";
    for (seat, expected) in [
        ("bot-1:shop", format!("bot-2:shop bot-3:shop bot-4:shop {of_the_client}")),
        ("bot-2:shop", "bot-1:shop bot-3:shop".to_owned()),
        ("bot-4:shop", "bot-1:shop".to_owned()),
        ("bot-5@acme", "bot-1:shop bot-6@acme bot-7@acme bot-1:till".to_owned()),
        ("bot-6@acme", "bot-1:shop bot-5@acme bot-1:till".to_owned()),
    ] {
        rig.send(seat, "begin");
        let caller = Caller::Turn(rig.turn_of(seat).unwrap());
        let everyone = rig.person::<view::Items<view::Seat>>(commands::Seats { archived: false }).items;
        let mut reached: Vec<_> = everyone.iter().map(|seat| seat.address.to_string()).collect();
        reached.retain(|to| {
            let quiet = Letter { to: to.clone(), text: "hello".into(), quiet: true, ..Default::default() };
            rig.call(caller, None, commands::Send(quiet)).is_ok()
        });
        assert_eq!(reached.join(" "), expected, "{seat}");
        assert_eq!(rig.call(caller, None, letter("human", "hello")).is_ok(), seat != "bot-4:shop");
    }
}

#[test]
fn each_role_has_exactly_its_disk_access() {
    let with = |access| {
        Role::ALL.iter().filter(|role| role.disk() == access).map(|role| role.as_str()).collect::<Vec<_>>()
    };
    assert_eq!(with(DiskAccess::Write), ["crew", "worker"]);
    assert_eq!(with(DiskAccess::Read), ["orchestrator"]);
}
