//! The review screen: the files of a card, a goal or all that has landed, one file's diff, and the proof.
//!
//! What it asks for before its first frame does not grow with the change: the list of files, and the
//! start of one file. Counts, the rest of that file and its colours follow in the background.

mod code;
mod draw;
mod forms;
mod keys;
mod reader;
mod tree;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Instant;

use ratatui::layout::Rect;

pub use self::keys::note_job;
use self::reader::{Layout, Reader};
use super::{TextBox, card_subject};
use crate::actions::Action;
use crate::data::{Data, FileKey, FilesKey, LineKey, Query, RangeKey};
use crate::diff::{FileDiff, NEW, OLD};
use crate::look::{Canvas, Cursor, Hit, Scroll};
use crate::panel::{Cx, Mode, Panel, Subject};
use crate::remote::input::Input;
use trantor_model::view::{Card, ChangedFile, ChangedFiles, FileEntry, LineCounts, Notes};
use trantor_model::{CardId, Changes, FileKind, GoalId, LastLook, Name, Result, UnsentComment};

/// Unchanged lines on each side of a change, step by step. The last shows the whole file.
const CONTEXTS: [usize; 5] = [0, 3, 10, 30, usize::MAX];

#[derive(Clone, Copy, PartialEq)]
enum Pane {
    Diff,
    Files,
    Proof,
}

const PANES: [Pane; 3] = [Pane::Diff, Pane::Files, Pane::Proof];

/// A key that waits for an answer from git.
enum Pending {
    /// The action is for the card that wrote this line.
    Author(Action, LineKey),
    /// The search goes on in another file.
    Match { forward: bool },
}

pub struct Review {
    project: Name,
    of: Changes,
    /// The card's title or the goal's text.
    title: String,
    opened: Instant,
    pane: Pane,
    /// `None` is the first file.
    path: Option<String>,
    reader: Reader,
    tree: Cursor,
    proof: Scroll,
    /// An index into `CONTEXTS`.
    context: usize,
    /// The person's choice, if they have made one.
    side_by_side: Option<bool>,
    has_room: bool,
    /// The generated files that the person has opened.
    unfolded: BTreeSet<String>,
    /// Set while only the changes since that look are shown.
    since: Option<LastLook>,
    /// The person's latest look before this visit, once the notes have come.
    look_before: Option<Option<LastLook>>,
    /// The fingerprint that this visit has last recorded as looked at.
    recorded: Option<String>,
    search: TextBox,
    is_typing: bool,
    pending: Option<Pending>,
}

impl Review {
    pub fn new(project: Name, of: Changes, title: String) -> Self {
        Self {
            project,
            of,
            title,
            opened: Instant::now(),
            pane: Pane::Diff,
            path: None,
            reader: Reader::default(),
            tree: Cursor::default(),
            proof: Scroll::default(),
            context: 1,
            side_by_side: None,
            has_room: false,
            unfolded: BTreeSet::new(),
            since: None,
            look_before: None,
            recorded: None,
            search: TextBox::default(),
            is_typing: false,
            pending: None,
        }
    }

    pub fn of_card(card: &Card) -> Self {
        Self::new(card.project.clone(), Changes::Card(card.id), card.title.clone())
    }

    fn goal(&self) -> Option<GoalId> {
        if let Changes::Goal(id) = self.of { Some(id) } else { None }
    }

    fn files_key(&self) -> FilesKey {
        let since = self.since.as_ref().map(|look| look.range.clone());
        FilesKey { project: self.project.clone(), of: self.of, since, visit: self.opened }
    }

    fn change<'a>(&self, data: &'a Data) -> Option<&'a ChangedFiles> {
        data.changes.files.get(&self.files_key())?.as_ref().ok()
    }

    fn files<'a>(&self, data: &'a Data) -> &'a [ChangedFile] {
        self.change(data).map_or(&[], |change| &change.files)
    }

    fn index(&self, data: &Data) -> usize {
        self.files(data).iter().position(|file| Some(&file.path) == self.path.as_ref()).unwrap_or(0)
    }

    fn file<'a>(&self, data: &'a Data) -> Option<&'a ChangedFile> {
        self.files(data).get(self.index(data))
    }

    fn range_key(&self, data: &Data, containing: Option<String>) -> Option<RangeKey> {
        let change = self.change(data)?;
        let range = change.since.clone().or(change.range.clone())?;
        Some(RangeKey { project: self.project.clone(), range, containing })
    }

    fn counts<'a>(&self, data: &'a Data) -> Option<&'a LineCounts> {
        data.changes.counts.get(&self.range_key(data, None)?)
    }

    /// `None` while the search is empty or still being typed.
    fn search_key(&self, data: &Data) -> Option<RangeKey> {
        let text = Some(self.search.text()).filter(|text| !text.is_empty() && !self.is_typing)?;
        self.range_key(data, Some(text))
    }

    fn notes<'a>(&self, data: &'a Data) -> Option<&'a Notes> {
        (data.changes.notes_of == Some(self.of)).then_some(&data.changes.notes)
    }

    fn is_ticked(&self, file: &ChangedFile, data: &Data) -> bool {
        let tick = self.notes(data).and_then(|notes| notes.ticks.get(&file.path));
        tick.is_some_and(|version| *version == file.version())
    }

    fn is_unread(&self, file: &ChangedFile, data: &Data) -> bool {
        file.kind != FileKind::Generated && !self.is_ticked(file, data)
    }

    fn count_unread(&self, data: &Data) -> usize {
        self.files(data).iter().filter(|file| self.is_unread(file, data)).count()
    }

    /// The newest look that showed something else than what there is now.
    fn earlier_look<'a>(&self, data: &'a Data) -> Option<&'a LastLook> {
        let now = &self.change(data)?.fingerprint;
        self.notes(data)?.looks.iter().find(|look| look.fingerprint != *now)
    }

    fn cards(&self, data: &Data) -> Vec<CardId> {
        match (self.of, self.change(data)) {
            (Changes::Card(id), _) => vec![id],
            (_, change) => {
                change.iter().flat_map(|change| &change.cards).filter_map(|one| one.card).collect()
            }
        }
    }

    fn comments<'a>(&self, data: &'a Data) -> Vec<(CardId, &'a UnsentComment)> {
        let of_card = |card| data.comments_on(card).iter().map(move |comment| (card, comment));
        self.cards(data).into_iter().flat_map(of_card).collect()
    }

    /// The card whose proof is shown: of several, the last to change the open file.
    fn proof_card(&self, data: &Data) -> Option<CardId> {
        match self.cards(data)[..] {
            [only] => Some(only),
            _ => self.counts(data)?.files.get(&self.file(data)?.path)?.cards.last().copied(),
        }
    }

    fn card<'a>(&self, data: &'a Data) -> Option<&'a Card> {
        data.card.as_ref().filter(|card| Some(card.id) == self.proof_card(data))
    }

    fn is_folded(&self, file: &ChangedFile, data: &Data) -> bool {
        file.kind == FileKind::Generated
            && !self.unfolded.contains(&file.path)
            && self.comments(data).iter().all(|(_, unsent)| unsent.comment.path != file.path)
    }

    /// That of the open file, unless it is folded.
    fn file_key(&self, data: &Data) -> Option<FileKey> {
        let file = self.file(data).filter(|file| !self.is_folded(file, data))?;
        let [old, new] =
            [&file.old, &file.new].map(|entry| entry.as_ref().and_then(FileEntry::blob).cloned());
        Some(FileKey { project: self.project.clone(), path: file.path.clone(), old, new })
    }

    fn diff<'a>(&self, data: &'a Data) -> Option<&'a Result<Arc<FileDiff>>> {
        let key = self.file_key(data)?;
        data.changes.whole_file.get(&key).or(data.changes.file_start.get(&key))
    }

    /// More of the open file is on its way.
    fn is_loading(&self, data: &Data) -> bool {
        self.file_key(data).is_some_and(|key| {
            let start = data.changes.file_start.get(&key);
            let lacks_rest = start.is_none_or(|start| start.as_ref().is_ok_and(|start| start.is_cut));
            lacks_rest && data.changes.whole_file.get(&key).is_none()
        })
    }

    /// A file that only gains or only loses lines reads better in one wide column.
    fn wants_two_sides(&self, data: &Data) -> bool {
        let diff = self.diff(data).and_then(|diff| diff.as_ref().ok());
        let changes =
            |side: usize| diff.is_none_or(|diff| diff.changes.iter().any(|one| !one[side].is_empty()));
        self.side_by_side.unwrap_or_else(|| self.has_room && changes(OLD) && changes(NEW))
    }

    /// Brings the reader in line with the data and with the person's choices.
    fn lay_out(&mut self, data: &Data) {
        let (file, files) = (self.file(data), self.files(data));
        if let Some(file) = file.filter(|file| Some(&file.path) != self.path.as_ref()) {
            (self.path, self.reader) = (Some(file.path.clone()), Reader::default());
        }
        // A comment whose file has left the change is shown above every file, so that none is sent unseen.
        let is_shown = |(_, unsent): &(CardId, &UnsentComment)| {
            let is_its_file = |file: &ChangedFile| file.path == unsent.comment.path;
            file.is_some_and(is_its_file) || (self.since.is_none() && !files.iter().any(is_its_file))
        };
        let comments = self.comments(data).into_iter().filter(is_shown);
        // An added or deleted file would leave one side empty.
        let has_two_sides = file.is_some_and(|file| file.old.is_some() && file.new.is_some());
        let layout = Layout {
            path: file.map(|file| file.path.clone()),
            context: CONTEXTS[self.context],
            side_by_side: self.wants_two_sides(data) && has_two_sides,
            comments: comments.map(|(card, unsent)| (card, unsent.clone())).collect(),
            is_loading: self.change(data).is_none() || self.is_loading(data),
        };
        let diff = self.diff(data).and_then(|diff| diff.as_ref().ok());
        self.reader.lay_out(diff, layout);
    }
}

impl Panel for Review {
    fn mode(&self) -> Mode {
        if self.is_typing { Mode::Text } else { Mode::Normal }
    }

    fn is_full_screen(&self) -> bool {
        true
    }

    fn needs(&self, data: &Data) -> Vec<Query> {
        // The list is read again when the card changes, or when something lands or is merged.
        let version = match self.of {
            Changes::Card(_) => self.card(data).map(|card| card.updated_at.0),
            _ => data.project_named(&self.project).map(|project| project.unmerged),
        };
        let file = self.file_key(data);
        let start = file.as_ref().map(|key| data.changes.file_start.get(key));
        let is_cut = start.flatten().is_some_and(|start| start.as_ref().is_ok_and(|start| start.is_cut));
        let range = self.range_key(data, None);
        let has_many = !matches!(self.of, Changes::Card(_)) && range.is_some();
        let author = if let Some(Pending::Author(_, key)) = &self.pending { Some(key.clone()) } else { None };
        let queries = [
            Some(Query::ReviewNotes(self.project.clone(), self.of)),
            self.proof_card(data).map(Query::Card),
            version.map(|version| Query::ChangedFiles(self.files_key(), version)),
            file.clone().map(Query::FileStart),
            file.filter(|_| is_cut).map(Query::WholeFile),
            range.clone().map(Query::LineCounts),
            range.filter(|_| has_many).map(|range| Query::MergeWarnings(range, self.of)),
            self.reader.uncoloured().map(Query::Colours),
            self.search_key(data).map(Query::FilesContaining),
            author.map(Query::LineAuthor),
        ];
        queries.into_iter().flatten().collect()
    }

    fn subject(&self, data: &Data) -> Subject {
        card_subject(self.card(data).filter(|_| matches!(self.of, Changes::Card(_))))
    }

    fn offers(&self, data: &Data) -> Vec<Action> {
        self.actions(data)
    }

    fn act(&mut self, action: Action, cx: &mut Cx) -> bool {
        self.lay_out(cx.data);
        self.record_look(cx);
        self.pending = None;
        let is_taken = self.perform(action, cx);
        self.go_on(cx);
        is_taken
    }

    fn typed(&mut self, input: &Input, _: &mut Cx) {
        if self.is_typing {
            self.search.take(input);
            self.reader.find_from_here(&self.search.text());
        }
    }

    fn clicked(&mut self, hit: Hit, cx: &mut Cx) {
        match hit {
            Hit::Tab(index) => self.pane = PANES[index],
            Hit::Item(row) => {
                if let Some(index) = tree::file_at(self.files(cx.data), row) {
                    self.open(index, reader::Arrival::FirstChange, cx.data);
                    self.pane = Pane::Diff;
                }
            }
            Hit::Code { row, side } => {
                self.pane = Pane::Diff;
                if self.reader.click(row, side) {
                    self.act(Action::Open, cx);
                }
            }
            _ => {}
        }
    }

    /// What lands while the screen is open counts as looked at only once a key is pressed.
    fn refreshed(&mut self, cx: &mut Cx) {
        if self.recorded.is_none() {
            self.record_look(cx);
        }
        self.go_on(cx);
    }

    fn draw(&mut self, canvas: &mut Canvas, area: Rect, data: &Data) {
        self.draw_screen(canvas, area, data);
    }
}
