//! What each key does on the review screen.

use super::reader::{Arrival, Reader};
use super::{CONTEXTS, PANES, Pane, Pending, Review};
use crate::actions::Action;
use crate::data::{Data, LineKey};
use crate::diff::{NEW, OLD};
use crate::layers::{Confirm, Form, MergeQuestion, card_actions};
use crate::look::{Cursor, DiffText as D, T, prose};
use crate::panel::{Cx, Intent, Job, cycled, offered};
use crate::remote::wire::FileAtLine;
use trantor_model::view::ChangedFile;
use trantor_model::{CardId, CardStatus, Changes, DiffSide, Name, NoteEdit, commands};

pub fn note_job(project: &Name, of: Changes, edit: NoteEdit) -> Job {
    Job { command: commands::EditReviewNotes { of, edit }.into(), project: Some(project.clone()) }
}

impl Review {
    /// The footer of a small screen shows only the first few.
    pub(super) fn actions(&self, data: &Data) -> Vec<Action> {
        if self.is_typing {
            return vec![Action::Open, Action::Back];
        }
        let (some, is_one_card) = (self.file(data).is_some(), matches!(self.of, Changes::Card(_)));
        let card = self.card(data).filter(|_| is_one_card);
        let for_card = card.map(card_actions).unwrap_or_default();
        let applies = |action| if is_one_card { for_card.contains(&action) } else { some };
        let has_landed = card.map_or(some, |card| card.status == CardStatus::Done);
        let (is_sought, has_comments) = (!self.search.text().is_empty(), !self.comments(data).is_empty());
        offered([
            (Action::NextMatch, is_sought),
            (Action::ApproveCard, for_card.contains(&Action::ApproveCard)),
            (Action::Tick, some),
            (Action::CommentLine, some),
            (Action::DropComment, self.reader.comment().is_some()),
            (Action::SendBack, has_comments || applies(Action::SendBack)),
            (Action::Merge, has_landed && data.awaits_merge(&self.project)),
            (Action::NextFile, some),
            (Action::NextChange, some),
            (Action::SinceLastLook, true),
            (Action::FindInDiff, some),
            (Action::MoreContext, some),
            (Action::OpenInEditor, some),
            (Action::Revert, applies(Action::Revert)),
            (Action::SideBySide, some),
            (Action::CardDiff, some && !is_one_card),
            (Action::PreviousMatch, is_sought),
            (Action::PreviousFile, some),
            (Action::PreviousChange, some),
            (Action::LessContext, some),
            (Action::CloseDiff, true),
        ])
    }

    pub(super) fn perform(&mut self, action: Action, cx: &mut Cx) -> bool {
        if self.is_typing {
            return self.end_search(action);
        }
        let (data, index) = (cx.data, self.index(cx.data));
        match action {
            Action::Back if !self.search.text().is_empty() => self.search.set(""),
            Action::Back if self.pane != Pane::Diff => self.pane = Pane::Diff,
            Action::CloseDiff => cx.ask(Intent::Close),
            Action::Landed if self.of == Changes::Landed => {}
            Action::CardDiff if matches!(self.of, Changes::Card(_)) => {}
            Action::NextTab | Action::PreviousTab => {
                self.pane = PANES[cycled(self.pane as usize, PANES.len(), action)]
            }
            Action::NextFile => self.open(index + 1, Arrival::FirstChange, data),
            Action::PreviousFile => self.open(index.wrapping_sub(1), Arrival::FirstChange, data),
            Action::NextChange | Action::PreviousChange => self.step(action == Action::NextChange, data),
            Action::MoreContext => self.context = (self.context + 1).min(CONTEXTS.len() - 1),
            Action::LessContext => self.context = self.context.saturating_sub(1),
            Action::SideBySide => self.side_by_side = Some(!self.wants_two_sides(data)),
            Action::Tick => self.tick(cx),
            Action::SinceLastLook => self.toggle_since(cx),
            Action::FindInDiff => {
                self.search.set("");
                (self.is_typing, self.pane) = (true, Pane::Diff);
            }
            Action::NextMatch | Action::PreviousMatch => self.next_match(action == Action::NextMatch),
            Action::OpenInEditor => return self.open_in_editor(cx).is_some(),
            Action::Merge => {
                let shows_all = !matches!(self.of, Changes::Card(_)) && self.since.is_none();
                let unread = if shows_all { self.count_unread(data) } else { 0 };
                cx.show(MergeQuestion::new(self.project.clone(), self.goal()).with_unread(unread))
            }
            Action::DropComment => {
                let Some((card, unsent)) = self.reader.comment() else { return false };
                let edit = NoteEdit::Comments { remove: vec![unsent.clone()], add: None };
                let question = cx.look.fill(D::AskDropComment, &[&prose::gist(&unsent.comment.text)]);
                cx.show(Confirm::new(question, note_job(&self.project, Changes::Card(card), edit)));
            }
            Action::Open => match self.file(data).filter(|file| self.is_folded(file, data)) {
                Some(file) => {
                    self.unfolded.insert(file.path.clone());
                    self.pane = Pane::Diff;
                }
                None if self.pane != Pane::Diff => self.pane = Pane::Diff,
                None if self.reader.open_gap() => {}
                None => self.find_card(Action::CommentLine, cx),
            },
            Action::CommentLine | Action::SendBack | Action::Revert | Action::CardDiff => {
                self.find_card(action, cx)
            }
            _ => return self.move_in_pane(action, data),
        }
        true
    }

    fn move_in_pane(&mut self, action: Action, data: &Data) -> bool {
        match (self.pane, Cursor::distance(action, self.tree.page())) {
            (Pane::Files, Some(rows)) => {
                let last = self.files(data).len().saturating_sub(1);
                self.open(self.index(data).saturating_add_signed(rows).min(last), Arrival::FirstChange, data);
            }
            (Pane::Proof, Some(_)) => return self.proof.act(action),
            (Pane::Files | Pane::Proof, None) if action == Action::Right => self.pane = Pane::Diff,
            (Pane::Files | Pane::Proof, None) => return false,
            (Pane::Diff, _) if action == Action::PageDown && self.reader.is_at_end() => self.step(true, data),
            (Pane::Diff, _) => match self.reader.act(action) {
                false if action == Action::Left => self.pane = Pane::Files,
                is_taken => return is_taken,
            },
        }
        true
    }

    pub(super) fn open(&mut self, index: usize, arrival: Arrival, data: &Data) {
        if let Some(file) = self.files(data).get(index).filter(|file| Some(&file.path) != self.path.as_ref())
        {
            (self.path, self.reader) = (Some(file.path.clone()), Reader::arriving(arrival));
        }
    }

    /// To the next or the previous change, in this file or in one that is not folded.
    fn step(&mut self, forward: bool, data: &Data) {
        if self.reader.step(forward) || (forward && self.is_loading(data)) {
            return;
        }
        let (files, index) = (self.files(data), self.index(data));
        let is_open = |at: &usize| !self.is_folded(&files[*at], data);
        let (next, arrival) = match forward {
            true => ((index + 1..files.len()).find(is_open), Arrival::FirstChange),
            false => ((0..index).rfind(is_open), Arrival::LastChange),
        };
        self.open(next.unwrap_or(index), arrival, data);
    }

    /// Ticks the file and goes to the next that is unread, or takes its tick away.
    fn tick(&mut self, cx: &mut Cx) {
        let (data, files, index) = (cx.data, self.files(cx.data), self.index(cx.data));
        let Some(file) = files.get(index) else { return };
        let version = (!self.is_ticked(file, data)).then(|| file.version());
        if version.is_some() {
            match (index + 1..files.len()).chain(0..index).find(|at| self.is_unread(&files[*at], data)) {
                Some(next) => self.open(next, Arrival::FirstChange, data),
                None => cx.ask(Intent::Say(cx.look.text(D::AllRead))),
            }
        }
        let edit = NoteEdit::Tick { path: file.path.clone(), version };
        cx.ask(Intent::Run(note_job(&self.project, self.of, edit)));
    }

    pub(super) fn record_look(&mut self, cx: &mut Cx) {
        let (Some(change), Some(notes)) = (self.change(cx.data), self.notes(cx.data)) else { return };
        self.look_before.get_or_insert_with(|| notes.looks.first().cloned());
        let fingerprint = change.fingerprint.clone();
        if let Some(range) = change.range.clone().filter(|_| self.recorded.as_ref() != Some(&fingerprint)) {
            self.recorded = Some(fingerprint.clone());
            cx.ask(Intent::Run(note_job(&self.project, self.of, NoteEdit::Looked { range, fingerprint })));
        }
    }

    fn toggle_since(&mut self, cx: &mut Cx) {
        if self.since.take().is_some() {
            return;
        }
        let (look, data) = (cx.look, cx.data);
        let (now, earlier) = (self.change(data).map(|change| &change.fingerprint), self.earlier_look(data));
        let same = self.look_before.iter().flatten().find(|before| Some(&before.fingerprint) == now);
        let remark = match (same.map(|before| look.clock(before.at, data.now)), earlier) {
            (Some(time), Some(_)) => Some(look.fill(D::OnlySinceEarlierLook, &[&time])),
            (Some(time), None) => Some(look.fill(D::NothingSince, &[&time])),
            (None, None) => Some(look.text(D::FirstLook)),
            (None, Some(_)) => None,
        };
        cx.intents.extend(remark.map(Intent::Say));
        if let Some(earlier) = earlier {
            (self.since, self.path) = (Some(earlier.clone()), None);
        }
    }

    fn end_search(&mut self, action: Action) -> bool {
        match action {
            Action::Back => self.search.set(""),
            Action::Open
                if !self.search.text().is_empty() && !self.reader.find_from_here(&self.search.text()) =>
            {
                self.pending = Some(Pending::Match { forward: true })
            }
            Action::Open => {}
            _ => return false,
        }
        self.is_typing = false;
        true
    }

    fn next_match(&mut self, forward: bool) {
        if !self.reader.find_next(&self.search.text(), forward) {
            self.pending = Some(Pending::Match { forward });
        }
    }

    /// Finishes the pending key, if its answer has come.
    pub(super) fn go_on(&mut self, cx: &mut Cx) {
        let data = cx.data;
        self.lay_out(data);
        match self.pending.take() {
            Some(Pending::Author(action, key)) => match data.changes.author.get(&key) {
                Some(Ok(author)) => {
                    let cards = self.cards(data);
                    if let Some(card) = author.filter(|card| cards.contains(card)).or(cards.last().copied()) {
                        self.act_on_card(action, card, cx);
                    }
                }
                Some(Err(error)) => cx.ask(Intent::Complain(error.message.clone())),
                None => self.pending = Some(Pending::Author(action, key)),
            },
            Some(Pending::Match { forward }) => {
                let matches = self.search_key(data).and_then(|key| data.changes.matches.get(&key));
                match matches.filter(|_| !self.is_loading(data)) {
                    // The rest of the file may have come since.
                    Some(_) if self.reader.find_next(&self.search.text(), forward) => {}
                    Some(Ok(found)) => {
                        self.open_match(|file| found.files.contains_key(&file.path), forward, cx)
                    }
                    Some(Err(error)) => cx.ask(Intent::Complain(error.message.clone())),
                    None => self.pending = Some(Pending::Match { forward }),
                }
            }
            None => {}
        }
        self.lay_out(data);
    }

    /// Goes round the other files, and then round this one.
    fn open_match(&mut self, matches: impl Fn(&ChangedFile) -> bool, forward: bool, cx: &mut Cx) {
        let (files, index, text) = (self.files(cx.data), self.index(cx.data), self.search.text());
        let mut others = (index + 1..files.len()).chain(0..index).filter(|at| matches(&files[*at]));
        let folded = self.file(cx.data).filter(|file| self.is_folded(file, cx.data) && matches(file));
        let next = if forward { others.next() } else { others.next_back() };
        let arrival = Arrival::Match { text: text.clone(), forward };
        match next.map(|at| &files[at]).or(folded) {
            Some(file) => {
                self.unfolded.insert(file.path.clone());
                (self.path, self.reader) = (Some(file.path.clone()), Reader::arriving(arrival));
            }
            None if self.reader.arrive(&arrival) => {}
            None => cx.ask(Intent::Complain(cx.look.fill(D::NotInDiff, &[&text]))),
        }
    }

    /// Of several cards, an action is for the one that the comment is on, or that wrote the line.
    fn find_card(&mut self, action: Action, cx: &mut Cx) {
        let data = cx.data;
        let commented = self.reader.comment().map(|(card, _)| card);
        let waiting =
            self.comments(data).first().map(|(card, _)| *card).filter(|_| action == Action::SendBack);
        let only = if let [only] = self.cards(data)[..] { Some(only) } else { None };
        if let Some(card) = commented.or(waiting).or(only) {
            return self.act_on_card(action, card, cx);
        }
        let range = self.change(data).and_then(|change| change.range.clone());
        let (Some(file), Some(range)) = (self.file(data), range) else { return };
        let (path, side, line) = match self.reader.spot() {
            Some((OLD, line)) if self.since.is_none() => (&file.old_path, DiffSide::Old, line),
            _ => (&file.path, DiffSide::New, self.reader.nearest_new_line()),
        };
        let (project, path, line) = (self.project.clone(), path.clone(), line as u32 + 1);
        self.pending = Some(Pending::Author(action, LineKey { project, range, path, side, line }));
    }

    fn act_on_card(&mut self, action: Action, card: CardId, cx: &mut Cx) {
        let (look, data, is_one_card) = (cx.look, cx.data, matches!(self.of, Changes::Card(_)));
        let commit =
            self.change(data).and_then(|change| change.cards.iter().find(|one| one.card == Some(card)));
        let title = commit.filter(|_| !is_one_card).map_or(&self.title, |commit| &commit.subject);
        match action {
            Action::SendBack => {
                let has_landed =
                    !is_one_card || self.card(data).is_some_and(|card| card.status == CardStatus::Done);
                cx.show(Form::send_back(look, data, &self.project, card, has_landed));
            }
            Action::Revert => {
                let question = look.fill(T::AskRevert, &[&card, title]);
                cx.show(Confirm::new(question, commands::CardRevert { id: card }.into()));
            }
            Action::CardDiff => cx.show(Self::new(self.project.clone(), Changes::Card(card), title.clone())),
            _ => match (self.reader.comment(), self.reader.blank_comment()) {
                (Some((_, unsent)), _) => {
                    cx.show(Form::line_comment(look, &self.project, card, unsent.clone()))
                }
                // Its number would be of the version that the person saw then, which no seat has.
                (_, Some(blank)) if blank.comment.side == DiffSide::Old && self.since.is_some() => {
                    cx.ask(Intent::Complain(look.text(D::NoCommentOnEarlierLine)))
                }
                (_, Some(blank)) => cx.show(Form::line_comment(look, &self.project, card, blank)),
                (_, None) => cx.ask(Intent::Complain(look.text(D::CommentNeedsLine))),
            },
        }
    }

    fn open_in_editor(&self, cx: &mut Cx) -> Option<()> {
        let (file, project) = (self.file(cx.data)?, cx.data.project_named(&self.project)?);
        let diff = self.diff(cx.data).and_then(|diff| diff.as_ref().ok());
        let Some(diff) = diff.filter(|diff| !diff.is_cut && !diff.is_binary) else {
            cx.ask(Intent::Complain(cx.look.text(D::NoTextToEdit)));
            return Some(());
        };
        let (side, line) = match file.new {
            Some(_) => (NEW, self.reader.nearest_new_line()),
            None => (OLD, self.reader.spot().map_or(0, |(_, line)| line)),
        };
        let text = diff.versions[side].text().to_owned();
        cx.ask(Intent::OpenFile(FileAtLine { path: project.root.join(&file.path), text, line: line + 1 }));
        Some(())
    }
}
