//! Draws the review screen. A wide one has the files and the proof beside the diff, and a narrow one
//! has them as tabs.

use std::ops::Range;

use ratatui::layout::{Margin, Rect};
use ratatui::style::Modifier;
use ratatui::text::{Line, Span};

use super::tree::{self, Name, Node};
use super::{Pane, Review};
use crate::actions::Action;
use crate::data::Data;
use crate::layers::card_badges;
use crate::look::{Canvas, DiffText as D, Hit, Look, ReviewText as R, T, prose, row};
use trantor_model::view::{CardConcern, ChangedFile, FileEntry};
use trantor_model::{Changes, FileKind, FileStatus, text};

/// From this width on, the files and the proof stand beside the diff.
const ROOM_FOR_PANES: u16 = 110;
/// From this width of the diff on, its two versions are side by side.
const ROOM_FOR_TWO_SIDES: u16 = 140;

/// At most `width` columns. What does not fit is cut from the start, since the end names the file.
fn fit_end(text: &str, width: usize) -> String {
    let text = prose::clean(text);
    let reversed = |text: &str| text.chars().rev().collect::<String>();
    match Span::raw(&*text).width() > width {
        true => reversed(&prose::cut(&reversed(&text), width)),
        false => text,
    }
}

fn status_letter(look: &Look, status: FileStatus) -> Span<'static> {
    match status {
        FileStatus::Added => Span::styled("A ", look.theme.good),
        FileStatus::Modified => Span::styled("M ", look.theme.warn),
        FileStatus::Deleted => Span::styled("D ", look.theme.bad),
        FileStatus::Renamed => Span::styled("R ", look.theme.running),
    }
}

impl Review {
    pub(super) fn draw_screen(&mut self, canvas: &mut Canvas, mut area: Rect, data: &Data) {
        let (look, is_wide) = (canvas.look(), area.width >= ROOM_FOR_PANES);
        let side_width = if is_wide { (area.width / 4).clamp(32, 48) } else { 0 };
        self.has_room = area.width - side_width >= ROOM_FOR_TWO_SIDES;
        self.lay_out(data);
        canvas.clear(area);
        self.draw_title(canvas, row(&mut area, 1).inner(Margin::new(1, 0)), data);
        for notice in self.notices(look, data, is_wide) {
            canvas.line(row(&mut area, 1).inner(Margin::new(1, 0)), notice);
        }
        if self.is_typing || !self.search.text().is_empty() {
            area.height = area.height.saturating_sub(1);
            self.draw_search(
                canvas,
                Rect { y: area.bottom(), height: 1, ..area }.inner(Margin::new(1, 0)),
                data,
            );
        }
        if !is_wide {
            self.draw_tabs(canvas, row(&mut area, 1).inner(Margin::new(1, 0)), data);
            return match self.pane {
                Pane::Diff => self.draw_file(canvas, area, data),
                Pane::Files => self.draw_tree(canvas, area, data),
                Pane::Proof => {
                    let lines = self.proof_lines(look, data, area.width.saturating_sub(3));
                    canvas.document(area.inner(Margin::new(1, 0)), &mut self.proof, lines, "")
                }
            };
        }
        let mut side = Rect { width: side_width, ..area };
        let proof = self.proof_lines(look, data, side_width - 5);
        let (tree_rows, proof_rows) = (tree::nodes(self.files(data)).len().max(1) + 2, proof.len() + 2);
        // Each gets what it needs. If both cannot, the one that has the keys gets the larger part.
        let height = usize::from(area.height);
        let share = if self.pane == Pane::Proof { height / 4 } else { height * 3 / 5 };
        let top = row(&mut side, tree_rows.min(share.max(height.saturating_sub(proof_rows))) as u16);
        canvas.hit(side, Hit::Tab(Pane::Proof as usize));
        let inside = canvas.frame(top, look.text(D::Files), self.pane == Pane::Files);
        self.draw_tree(canvas, inside, data);
        let inside = canvas.frame(side, look.text(R::Proof), self.pane == Pane::Proof);
        canvas.document(
            Rect { x: inside.x + 1, width: inside.width.saturating_sub(1), ..inside },
            &mut self.proof,
            proof,
            "",
        );
        self.draw_file(canvas, Rect { x: area.x + side_width, width: area.width - side_width, ..area }, data);
    }

    /// `+12 -4`, once the counts have come.
    fn figures(&self, look: &Look, data: &Data, files: Range<usize>) -> Vec<Span<'static>> {
        let Some(counts) = self.counts(data) else { return Vec::new() };
        let counts = self.files(data)[files].iter().filter_map(|file| counts.files.get(&file.path));
        let (added, removed) = counts.fold((0, 0), |sum, count| (sum.0 + count.added, sum.1 + count.removed));
        let figures = [('+', added, look.theme.good), ('-', removed, look.theme.bad)].into_iter();
        let figures = figures.filter(|(_, count, _)| *count > 0);
        figures.map(|(sign, count, style)| Span::styled(format!(" {sign}{count}"), style)).collect()
    }

    fn draw_title(&self, canvas: &mut Canvas, area: Rect, data: &Data) {
        let (look, files) = (canvas.look(), self.files(data));
        let mut facts = Vec::new();
        let unsent = self.comments(data).len();
        facts.extend(
            (unsent > 0)
                .then(|| Span::styled(format!("  {}", look.fill(R::Unsent, &[&unsent])), look.theme.warn)),
        );
        let to_read = files.iter().filter(|file| file.kind != FileKind::Generated).count();
        if to_read > 0 {
            let read = to_read - self.count_unread(data);
            let style = if read == to_read { look.theme.good } else { look.theme.dim };
            facts.push(Span::styled(format!("  {} ", look.fill(D::Read, &[&read, &to_read])), style));
        }
        facts.extend(self.figures(look, data, 0..files.len()));
        let area = canvas.right(area, facts);
        let (name, about) = match self.of {
            Changes::Card(id) => (look.fill(T::CardTitle, &[&id]), prose::gist(&self.title)),
            Changes::Goal(id) => (look.fill(D::Goal, &[&id]), prose::gist(&self.title)),
            Changes::Landed => (look.text(T::LandedTitle), text::numbers(self.cards(data))),
        };
        let about = Span::styled(format!("  {about}"), look.theme.text.bold());
        canvas.line(area, vec![Span::styled(name, look.theme.accent.bold()), about]);
    }

    fn concerns(&self, data: &Data) -> Vec<CardConcern> {
        match (self.of, self.card(data)) {
            (Changes::Card(id), card) => CardConcern::all_of(id, card.and_then(|card| card.proof.as_ref())),
            _ => data.changes.unmerged.get(&self.of).map(|diff| diff.concerns.clone()).unwrap_or_default(),
        }
    }

    /// What the person must know before they trust the diff, a line each.
    fn notices(&self, look: &Look, data: &Data, is_wide: bool) -> Vec<Span<'static>> {
        let Some(change) = self.change(data) else { return Vec::new() };
        let (theme, clock) = (&look.theme, |at| look.clock(at, data.now));
        let before =
            self.look_before.iter().flatten().find(|before| before.fingerprint != change.fingerprint);
        let since = match (&self.since, before) {
            (Some(_), _) if change.since.is_none() => Some(look.text(D::LookIsGone)),
            (Some(since), _) => Some(look.fill(D::OnlySince, &[&clock(since.at)])),
            (None, Some(before)) if !change.files.is_empty() => {
                Some(look.fill(D::ChangedSince, &[&clock(before.at)]))
            }
            (None, _) => None,
        };
        let left_out =
            (!change.left_out.is_empty()).then(|| look.fill(D::LeftOut, &[&text::numbers(&change.left_out)]));
        let concerns = self.concerns(data);
        let concern = concerns.first().filter(|_| !is_wide).map(|first| match concerns.len() {
            1 => look.card_concern(first),
            count => look.fill(D::Concerns, &[&count]),
        });
        let warnings = [left_out, concern].into_iter().flatten().map(|text| Span::styled(text, theme.warn));
        warnings.chain(since.map(|text| Span::styled(text, theme.running))).collect()
    }

    fn draw_search(&mut self, canvas: &mut Canvas, area: Rect, data: &Data) {
        let look = canvas.look();
        let mut rest = canvas.line(area, Span::styled("/ ", look.theme.accent.bold()));
        if let Some(Ok(found)) = self.search_key(data).and_then(|key| data.changes.matches.get(&key)) {
            let count = self.files(data).iter().filter(|file| found.files.contains_key(&file.path)).count();
            rest = canvas.right(rest, look.dim(look.fill(D::FilesMatching, &[&count])));
        }
        self.search.draw(canvas, rest, &look.text(D::SearchHint), self.is_typing);
    }

    fn draw_tabs(&self, canvas: &mut Canvas, area: Rect, data: &Data) {
        let look = canvas.look();
        let files = format!("{} {}", look.text(D::Files), self.files(data).len());
        let rest = canvas.tabs(area, [look.text(T::Diff), files, look.text(R::Proof)], self.pane as usize);
        let rest = canvas
            .line(rest, Span::styled(format!(" {} ", look.keys.label(Action::NextTab)), look.theme.accent));
        if let Some((card, proof)) = self.card(data).and_then(|card| Some((card, card.proof.as_ref()?))) {
            let mut spans = Vec::from_iter(proof.mark().map(|mark| look.proof_mark(mark)));
            let number =
                if matches!(self.of, Changes::Card(_)) { String::new() } else { format!(" #{}", card.id) };
            let style = if proof.passed { look.theme.dim } else { look.theme.bad };
            spans.push(Span::styled(format!("{number} {}", look.proof_summary(proof)), style));
            canvas.right(rest, spans);
        }
    }

    fn tree_row(&self, look: &Look, data: &Data, node: &Node, width: u16) -> Line<'static> {
        let (theme, file) = (&look.theme, &self.files(data)[node.files.start]);
        let mut left = vec![Span::raw(" ".repeat(node.depth.min(8) * 2))];
        let mut right = self.figures(look, data, node.files.clone());
        let (name, style) = match node.name {
            Name::Section(FileKind::Test) => (look.text(D::Tests), theme.accent.bold()),
            Name::Section(FileKind::Source) => (look.text(D::Source), theme.accent.bold()),
            Name::Section(FileKind::Generated) => (look.text(D::Generated), theme.accent.bold()),
            Name::Folder(name) => {
                right.clear();
                (name.to_owned(), theme.dim)
            }
            Name::File(name) => {
                let is_ticked = self.is_ticked(file, data);
                left.push(if is_ticked {
                    Span::styled("✓ ", theme.good)
                } else {
                    status_letter(look, file.status)
                });
                let comments =
                    self.comments(data).iter().filter(|(_, one)| one.comment.path == file.path).count();
                right.splice(..0, (comments > 0).then(|| Span::styled(format!(" ┃{comments}"), theme.warn)));
                let matches =
                    self.search_key(data).and_then(|key| data.changes.matches.get(&key)?.as_ref().ok());
                let style = match matches {
                    Some(found) if found.files.contains_key(&file.path) => theme.warn.underlined(),
                    _ if is_ticked || file.kind == FileKind::Generated => theme.dim,
                    _ => theme.text,
                };
                (name.to_owned(), style)
            }
        };
        let room = usize::from(width).saturating_sub(left.iter().chain(&right).map(Span::width).sum());
        let name = Span::styled(fit_end(&name, room), style);
        let gap = Span::raw(" ".repeat(room.saturating_sub(name.width())));
        left.into_iter().chain([name, gap]).chain(right).collect()
    }

    fn draw_tree(&mut self, canvas: &mut Canvas, area: Rect, data: &Data) {
        let (look, nodes, index) = (canvas.look(), tree::nodes(self.files(data)), self.index(data));
        let ids: Vec<_> = (0..nodes.len() as i64).collect();
        let mut cursor = std::mem::take(&mut self.tree);
        cursor.select(nodes.iter().rposition(|node| node.files.start == index).unwrap_or(0), &ids);
        // The first file's section and folders are above it.
        if index == 0 {
            cursor.scroll_to_top();
        }
        canvas
            .list(area, &mut cursor, &ids, 1, |at, width| vec![self.tree_row(look, data, &nodes[at], width)]);
        self.tree = cursor;
    }

    fn proof_lines(&self, look: &Look, data: &Data, width: u16) -> Vec<Line<'static>> {
        let (theme, is_one_card, mut lines) = (&look.theme, matches!(self.of, Changes::Card(_)), Vec::new());
        let mut add = |more: Vec<Line<'static>>| {
            lines.extend((!lines.is_empty() && !more.is_empty()).then(Line::default));
            lines.extend(more);
        };
        let concerns = self.concerns(data);
        add(concerns
            .iter()
            .flat_map(|one| prose::paragraph(&look.card_concern(one), width, theme.warn))
            .collect());
        let own = self.file(data).and_then(|file| self.counts(data)?.files.get(&file.path));
        if let Some(card) = self.card(data) {
            let title = format!("#{} {}", card.id, text::after_number(card.id, &card.title));
            let mut head =
                if is_one_card { Vec::new() } else { prose::paragraph(&title, width, theme.text.bold()) };
            if !is_one_card && own.is_some_and(|own| own.cards.len() > 1) {
                head.extend(prose::paragraph(&look.text(D::LastOfSeveral), width, theme.dim));
            }
            let status = look.status(card.status).patch_style(Modifier::BOLD);
            head.extend(prose::badges(
                [status].into_iter().chain(card_badges(look, card, data)).collect(),
                width,
            ));
            head.extend(match &card.proof {
                Some(proof) => prose::paragraph(&look.test_results(proof).join("\n"), width, theme.text),
                None => prose::paragraph(&look.text(D::NoProofYet), width, theme.dim),
            });
            add(head);
            let heading = (!card.body.is_empty()).then(|| look.span(T::Contract, theme.accent.bold()).into());
            add(heading.into_iter().chain(prose::paragraph(&card.body, width, theme.dim)).collect());
        }
        if let Some(change) = self.change(data).filter(|change| change.cards.len() > 1) {
            let cards = change.cards.iter().map(|commit| {
                let is_own = own.is_some_and(|own| commit.card.is_some_and(|card| own.cards.contains(&card)));
                let (mark, style) = if is_own { ("› ", theme.text) } else { ("  ", theme.dim) };
                Line::from(Span::styled(format!("{mark}{} {}", commit.name(), commit.subject), style))
            });
            add([look.span(D::Cards, theme.accent.bold()).into()].into_iter().chain(cards).collect());
        }
        lines
    }

    fn draw_file(&mut self, canvas: &mut Canvas, mut area: Rect, data: &Data) {
        let look = canvas.look();
        if let Some(file) = self.file(data) {
            let (index, heading) = (self.index(data), row(&mut area, 1).inner(Margin::new(1, 0)));
            let mut facts = self.figures(look, data, index..index + 1);
            facts.push(look.dim(format!("  {}/{}", index + 1, self.files(data).len())));
            let rest = canvas.right(heading, facts);
            let path = match file.status {
                FileStatus::Renamed => format!("{} → {}", file.old_path, file.path),
                _ => file.path.clone(),
            };
            let path = fit_end(&path, usize::from(rest.width).saturating_sub(5));
            let tick = Span::styled(if self.is_ticked(file, data) { " ✓" } else { "" }, look.theme.good);
            canvas.heading(
                rest,
                vec![status_letter(look, file.status), Span::styled(path, look.theme.text.bold()), tick],
            );
            for remark in self.file_remarks(look, file, data) {
                canvas
                    .line(row(&mut area, 1).inner(Margin::new(1, 0)), Span::styled(remark, look.theme.warn));
            }
        }
        match self.in_place_of_diff(look, data) {
            Some(text) if self.reader.count() == 0 => canvas.empty(area, &text),
            _ => self.reader.draw(canvas, area, &self.search.text()),
        }
    }

    /// What the lines of a diff do not show.
    fn file_remarks(&self, look: &Look, file: &ChangedFile, data: &Data) -> Vec<String> {
        let [old, new] = [&file.old, &file.new].map(Option::as_ref);
        let [old_mode, new_mode] = [old, new].map(|entry| entry.map(|entry| &*entry.mode));
        let short =
            |entry: Option<&FileEntry>| entry.map_or("-".to_owned(), |entry| format!("{:.10}", entry.id));
        let mode = match (old_mode, new_mode) {
            _ if [old, new].iter().flatten().any(|entry| entry.blob().is_none()) => {
                Some(look.fill(D::Submodule, &[&short(old), &short(new)]))
            }
            (_, Some("120000")) => Some(look.text(D::SymbolicLink)),
            (None | Some("100644"), Some("100755")) => Some(look.text(D::NowExecutable)),
            (Some(old), Some(new)) if old != new => Some(look.fill(D::ModeChanged, &[&old, &new])),
            _ => None,
        };
        let is_cut = self.diff(data).is_some_and(|diff| diff.as_ref().is_ok_and(|diff| diff.is_cut));
        let cut = (is_cut && !self.is_loading(data)).then(|| look.text(D::FileCut));
        let sent_back =
            self.card(data).and_then(|card| Some(look.fill(D::BeingMended, &[&card.id, &card.sent_back?])));
        [sent_back, mode, cut].into_iter().flatten().collect()
    }

    fn in_place_of_diff(&self, look: &Look, data: &Data) -> Option<String> {
        if let Some(Err(error)) = data.changes.files.get(&self.files_key()) {
            return Some(error.message.clone());
        }
        Some(match (self.change(data), self.file(data), self.diff(data)) {
            (Some(_), None, _) if self.since.is_some() => look.text(D::NothingNew),
            (Some(_), None, _) if self.of == Changes::Landed => look.text(T::NothingLanded),
            (Some(_), None, _) if self.goal().is_some() => look.text(D::GoalHasNothing),
            (Some(_), None, _) => look.text(T::NoDiff),
            (_, Some(file), _) if self.is_folded(file, data) => look.text(D::Folded),
            (_, _, Some(Err(error))) => error.message.clone(),
            (_, _, Some(Ok(diff))) if diff.is_binary => look.text(D::Binary),
            (_, _, Some(Ok(diff))) if diff.changes.is_empty() && !diff.is_cut => look.text(D::NoLines),
            (_, _, Some(Ok(_))) if !self.is_loading(data) => return None,
            _ => look.text(T::Working),
        })
    }
}
