//! A card's drawer, which tells its story, and what the board shares with it.

use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::attempts::{attempt_badges, attempt_lines};
use super::{Review, ticket_warnings};
use crate::actions::Action;
use crate::data::{Data, Query};
use crate::look::{AttemptText, Canvas, Look, ReviewText as R, Scroll, T, TicketText as K, prose};
use crate::panel::{Cx, Panel, Subject, offered, once_each};
use trantor_model::view::Card;
use trantor_model::view::tickets::Ticket;
use trantor_model::{Address, CardId, CardStatus, Changes, LogKind, SeatState, Time, checklist_text, text};

const AGE_BADGE_DAYS: u64 = 7;

pub fn card_subject(card: Option<&Card>) -> Subject {
    Subject {
        seat: card.and_then(|card| card.seat.clone()),
        conversation: card.map(|card| card.conversation),
        card: card.cloned(),
        ..Subject::default()
    }
}

pub fn card_actions(card: &Card) -> Vec<Action> {
    let (open, done, held) = (card.status.is_open(), card.status == CardStatus::Done, card.held.is_some());
    offered([
        (Action::CompareTries, !card.attempts.is_empty()),
        (Action::ApproveCard, card.in_review),
        (Action::Retry, held || !(open || done)),
        (Action::CardDiff, true),
        (Action::MoveLeft, card.status != CardStatus::Todo),
        (Action::MoveRight, open),
        (Action::EditCard, true),
        (Action::Assign, !done),
        (Action::Note, true),
        (Action::Conversation, true),
        (Action::Why, open),
        (Action::Cancel, open || card.status == CardStatus::Stale),
        (Action::Revert, done && card.commit.is_some()),
        (Action::AcceptGate, held),
        (Action::Preview, card.status != CardStatus::Todo),
        (Action::SendBack, card.commit.is_some() || (open && (held || card.status != CardStatus::Todo))),
        (Action::AcceptSlop, open && card.red),
    ])
}

/// Who and what first, then anything that is wrong.
pub fn card_badges(look: &Look, card: &Card, data: &Data) -> Vec<Span<'static>> {
    let (theme, open) = (&look.theme, card.status.is_open());
    let days = data.now.since(card.updated_at).as_secs() / Time::DAY.as_secs();
    let aged = days >= AGE_BADGE_DAYS && matches!(card.status, CardStatus::Todo | CardStatus::Stale);
    let seat = card.seat.as_ref().map(|seat| match card.seat_state {
        Some(state) if open => look.chip(seat.name(), state),
        _ => look.dim(look.chip(seat.name(), SeatState::Idle).content),
    });
    let filled = |text, value: &dyn std::fmt::Display, style| Span::styled(look.fill(text, &[value]), style);
    let unsent = data.comments_on(card.id).len();
    let badges = [
        seat,
        (card.merged && card.request.is_none()).then(|| look.span(R::InYourBranch, theme.good)),
        card.proof_mark.map(|mark| look.proof_badge(mark)),
        card.difficulty.map(|difficulty| look.difficulty(difficulty)),
        card.progress().map(|ticked| look.dim(format!("✓{ticked}"))),
        card.model.as_ref().map(|model| look.dim(model)),
        card.pool.as_ref().map(|pool| look.dim(format!("[{pool}]"))),
        (card.red && open).then(|| look.span(T::RedGate, theme.bad.bold().slow_blink())),
        (card.bounces > 0).then(|| filled(T::Bounced, &card.bounces, theme.warn)),
        card.sent_back.map(|follow_up| Span::styled(look.fill(R::WasSentBack, &[&follow_up]), theme.warn)),
        card.held.is_some().then(|| look.span(T::Held, theme.bad.bold())),
        (open && !card.blocked_by.is_empty())
            .then(|| filled(T::BlockedBy, &text::numbers(&card.blocked_by), theme.warn)),
        (card.ungated && matches!(card.status, CardStatus::Testing | CardStatus::Done))
            .then(|| look.span(T::Ungated, theme.warn)),
        aged.then(|| filled(T::Age, &days, theme.warn)),
        (card.needs_test && open).then(|| look.span(R::NeedsTest, theme.dim)),
        card.in_review.then(|| look.span(R::InReview, theme.warn.bold())),
        (unsent > 0).then(|| Span::styled(look.fill(R::Unsent, &[&unsent]), theme.warn)),
    ];
    badges
        .into_iter()
        .flatten()
        .chain(attempt_badges(look, card))
        .chain(card.line.iter().flat_map(|place| look.in_line(place, data.now)))
        .chain(card.request.iter().flat_map(|request| look.request(request)))
        .collect()
}

pub struct CardDrawer {
    id: CardId,
    scroll: Scroll,
}

impl CardDrawer {
    pub fn story(id: CardId) -> Self {
        Self { id, scroll: Scroll::default() }
    }

    fn card<'a>(&self, data: &'a Data) -> Option<&'a Card> {
        data.card.as_ref().filter(|card| card.id == self.id)
    }
}

fn ticket_of(card: CardId, data: &Data) -> Option<&Ticket> {
    data.tickets_here().iter().find(|ticket| ticket.card == Some(card))
}

fn story(look: &Look, card: &Card, data: &Data, width: u16) -> Vec<Line<'static>> {
    let theme = &look.theme;
    let mut lines = prose::paragraph(&card.title, width, theme.text.bold());
    let mut facts = vec![look.status(card.status).patch_style(ratatui::style::Modifier::BOLD)];
    facts.extend(card_badges(look, card, data));
    facts.push(Span::raw(look.cost_and_turns(card.cost)));
    facts.extend(card.commit.as_ref().map(|commit| look.dim(format!("commit {commit:.8}"))));
    for (text, ids) in [(T::ComesAfter, &card.after), (T::Unblocks, &card.dependants)] {
        facts.extend((!ids.is_empty()).then(|| look.dim(look.fill(text, &[&text::numbers(ids)]))));
    }
    if let Some(ticket) = ticket_of(card.id, data) {
        facts.push(Span::styled(format!("◆ {} {}", ticket.key, ticket.status), theme.accent));
        facts.extend(ticket_warnings(look, ticket));
    }
    lines.extend(prose::badges(facts, width));
    lines.extend(card.hold.iter().flat_map(|hold| prose::paragraph(&look.reason(hold), width, theme.bad)));
    let section_lines = |heading: Span<'static>, remark: String, body: &str| {
        let margin = Span::styled("│ ", heading.style);
        let heading = Span::styled(prose::capitalized(&heading.content), heading.style.bold());
        let mut lines = vec![Line::default(), Line::from(vec![heading, look.dim(remark)])];
        lines.extend(prose::quoted(&margin, body, width, theme.text));
        lines
    };
    let mut section = |heading, remark, body: &str| lines.extend(section_lines(heading, remark, body));
    if let Some(proof) = &card.proof {
        let style = if proof.passed && proof.concerns().is_empty() { theme.good } else { theme.warn };
        section(look.span(R::Proof, style), String::new(), &look.proof(proof));
    }
    if !card.attempts.is_empty() {
        section(look.span(AttemptText::Field, theme.accent), String::new(), &attempt_lines(look, card));
    }
    if let Some(request) = &card.request {
        let pipeline = request.pipeline_url.as_ref().map(|url| look.fill(K::PipelineAt, &[url]));
        let body: Vec<_> =
            [request.url.clone(), pipeline, Some(look.reason(&request.wait))].into_iter().flatten().collect();
        let branches = format!("  {} → {}", request.branch, request.base);
        section(look.span(K::RequestTitle, theme.accent), branches, &body.join("\n"));
    }
    if !card.unverified.is_empty() {
        let claims: Vec<_> = card.unverified.iter().map(ToString::to_string).collect();
        let heading = Span::styled(look.fill(T::Unverified, &[&claims.len()]), theme.warn);
        section(heading, String::new(), &claims.join("\n"));
    }
    if !card.body.is_empty() {
        section(look.span(T::KindContract, theme.accent), String::new(), &card.body);
    }
    if !card.attachments.is_empty() {
        let files: Vec<_> = card.attachments.iter().map(ToString::to_string).collect();
        section(
            look.span(crate::look::AttachmentText::Attached, theme.accent),
            String::new(),
            &files.join("\n"),
        );
    }
    for (heading, text) in [
        (T::Checklist, card.progress().map(|_| checklist_text(&card.checklist))),
        (T::Drill, card.drill.clone()),
        (T::Phase, card.phase.as_ref().map(ToString::to_string)),
    ] {
        if let Some(text) = text {
            section(look.span(heading, theme.accent), String::new(), &text);
        }
    }
    let goal = data.goals.iter().find(|goal| Some(goal.id) == card.goal);
    if let Some((goal, plan)) = goal.and_then(|goal| Some((goal, goal.report.as_ref()?))) {
        let heading = if goal.state.is_open() { T::Plan } else { T::LeadReport };
        section(look.span(heading, theme.accent), format!("  {}", goal.lead.name()), plan);
    }
    let mut follows_step = false;
    for entry in &card.log {
        let time = look.clock(entry.at, data.now);
        let heading = match entry.kind {
            LogKind::Note => look.span(T::KindNote, theme.running),
            LogKind::Report => look.span(T::KindReport, theme.good),
            LogKind::Gate => look.span(T::KindGate, theme.warn),
            LogKind::Question => look.span(T::KindQuestion, theme.warn),
            // Trantor's own steps are many and short, so each takes one line.
            LogKind::Status if entry.by == Address::Engine => {
                lines.extend((!follows_step).then(Line::default));
                lines.extend(prose::paragraph(&format!("{time}  {}", entry.text), width, theme.dim));
                follows_step = true;
                continue;
            }
            LogKind::Status => look.span(T::KindStatus, theme.dim),
        };
        let remark = format!("  {}  {time}", look.who(&entry.by, Some(&card.project)));
        lines.extend(section_lines(heading, remark, &entry.text));
        follows_step = false;
    }
    lines
}

impl Panel for CardDrawer {
    fn needs(&self, data: &Data) -> Vec<Query> {
        let notes = self.card(data).map(|card| Query::ReviewNotes(card.project.clone(), Changes::Landed));
        let tickets = data.trackers_here().next().map(|_| Query::Tickets);
        [Query::Card(self.id), Query::Goals { limit: 10 }, Query::Trackers]
            .into_iter()
            .chain(notes)
            .chain(tickets)
            .collect()
    }

    fn subject(&self, data: &Data) -> Subject {
        Subject { ticket: ticket_of(self.id, data).cloned(), ..card_subject(self.card(data)) }
    }

    fn offers(&self, data: &Data) -> Vec<Action> {
        let subject = self.subject(data);
        let first = offered([
            (Action::CardDiff, subject.card.is_some()),
            (Action::SendBack, !data.comments_on(self.id).is_empty()),
            (Action::OpenTicket, subject.ticket.is_some()),
            (Action::CopyLink, subject.link().is_some()),
        ]);
        once_each(first.into_iter().chain(self.card(data).map(card_actions).unwrap_or_default()))
    }

    fn act(&mut self, action: Action, cx: &mut Cx) -> bool {
        match (action, self.card(cx.data)) {
            (Action::NextTab | Action::PreviousTab, Some(card)) => cx.show(Review::of_card(card)),
            _ => return self.scroll.act(action),
        }
        true
    }

    fn draw(&mut self, canvas: &mut Canvas, area: Rect, data: &Data) {
        let look = canvas.look();
        let inside = canvas.drawer(area, &look.fill(T::CardTitle, &[&self.id]));
        if let Some(card) = self.card(data) {
            canvas.document(
                inside,
                &mut self.scroll,
                story(look, card, data, inside.width.saturating_sub(2)),
                "",
            );
        }
    }
}
