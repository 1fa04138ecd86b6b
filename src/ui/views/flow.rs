//! The Flow: cards left to right in build order, a lane for each seat.

use std::time::Duration;

use ratatui::layout::{Margin, Rect};
use ratatui::text::{Line, Span};

use super::CardLimit;
use super::flow_chart::{Chart, Node, Wires, status, stays};
use crate::actions::Action;
use crate::data::{Data, Query};
use crate::layers::CardDrawer;
use crate::look::{Canvas, Hit, Look, T, prose, row};
use crate::panel::{Cx, Panel};
use trantor_model::text::after_number;
use trantor_model::view::FlowCard;
use trantor_model::{CardId, CardStatus, Time};

/// The width of a card at each zoom.
const WIDTHS: [u16; 6] = [2, 5, 10, 17, 28, 44];
const USUAL_ZOOM: usize = 3;
const GUTTER: u16 = 4;
/// A title, a bar, and a channel for edges.
const LANE: u16 = 3;
const OPEN: [CardStatus; 3] = [CardStatus::Todo, CardStatus::Doing, CardStatus::Testing];

pub struct Flow {
    selected: Option<CardId>,
    zoom: usize,
    /// Until the person zooms, a chart with room to spare grows to fill it.
    has_zoomed: bool,
    /// How many steps are in sight to the left of the selection, so loading older ones moves nothing.
    anchor: Option<(CardId, usize)>,
    first_lane: usize,
    loaded: CardLimit,
}

impl Default for Flow {
    fn default() -> Self {
        Self {
            selected: None,
            zoom: USUAL_ZOOM,
            has_zoomed: false,
            anchor: None,
            first_lane: 0,
            loaded: CardLimit::default(),
        }
    }
}

fn texture(look: &Look, status: CardStatus, cells: usize) -> Span<'static> {
    let sign = match status {
        CardStatus::Todo => return look.dim("░".repeat(cells)),
        CardStatus::Doing => "█",
        CardStatus::Testing => "▒",
        CardStatus::Done => "✓",
        CardStatus::Stale | CardStatus::Cancelled => "⊘",
    };
    Span::styled(sign.repeat(cells), look.status(status).style)
}

/// Every stay gets a cell while there is room, however brief it was.
fn bar(look: &Look, card: &FlowCard, now: Time, width: usize) -> Line<'static> {
    let settled = Some(status(card)).filter(|status| !status.is_open());
    let room = width - usize::from(settled.is_some());
    let mut stays: Vec<_> = stays(card, now).collect();
    stays.drain(..stays.len().saturating_sub(room));
    let (spare, total) =
        (room - stays.len(), stays.iter().map(|(_, time)| time.as_millis() + 1).sum::<u128>());
    let (mut elapsed, mut given) = (0, 0);
    let spans = stays.iter().map(|(status, time)| {
        elapsed += time.as_millis() + 1;
        let due = (spare as u128 * elapsed / total) as usize;
        texture(look, *status, 1 + due - std::mem::replace(&mut given, due))
    });
    spans.chain(settled.map(|status| texture(look, status, 1))).collect()
}

impl Flow {
    fn index(&self, chart: &Chart) -> Option<usize> {
        let found = chart.nodes.iter().position(|node| Some(node.card.id) == self.selected);
        found.or(chart.nodes.len().checked_sub(1))
    }

    fn draw_details(&self, canvas: &mut Canvas, mut area: Rect, node: &Node, now: Time) {
        let (look, card) = (canvas.look(), node.card);
        let title = Span::styled(after_number(card.id, &card.title).to_owned(), look.theme.text.bold());
        canvas.heading(
            row(&mut area, 1),
            vec![look.dim(format!("#{} ", card.id)), title, Span::raw("  "), look.status(status(card))],
        );
        let mut spans = Vec::new();
        for status in OPEN {
            let time: Duration =
                stays(card, now).filter(|(other, _)| *other == status).map(|(_, time)| time).sum();
            let text = format!(" {} {}   ", look.status(status).content, look.duration(time));
            spans.extend([texture(look, status, 1), Span::raw(text)]);
        }
        spans.push(look.span(T::CriticalPath, look.theme.accent));
        canvas.line(area, spans);
    }
}

impl Panel for Flow {
    fn needs(&self, _: &Data) -> Vec<Query> {
        vec![Query::Flow { limit: self.loaded.limit() }]
    }

    fn offers(&self, data: &Data) -> Vec<Action> {
        match data.flow.is_empty() {
            true => vec![Action::NewGoal, Action::AddCard],
            false => vec![Action::Open, Action::Left, Action::Right, Action::ZoomIn, Action::ZoomOut],
        }
    }

    fn act(&mut self, action: Action, cx: &mut Cx) -> bool {
        let chart = Chart::of(&cx.data.flow, cx.data.now);
        let Some(index) = self.index(&chart) else { return false };
        let (here, nodes) = (&chart.nodes[index], chart.nodes.iter());
        let by_step = |node: &&Node| (node.step.abs_diff(here.step), node.lane.abs_diff(here.lane));
        let by_lane = |node: &&Node| (node.lane.abs_diff(here.lane), node.step.abs_diff(here.step));
        let next = match action {
            Action::Left => nodes.filter(|node| node.step < here.step).min_by_key(by_step),
            Action::Right => nodes.filter(|node| node.step > here.step).min_by_key(by_step),
            Action::Up => nodes.filter(|node| node.lane < here.lane).min_by_key(by_lane),
            Action::Down => nodes.filter(|node| node.lane > here.lane).min_by_key(by_lane),
            Action::PageUp => chart.nodes.get(index.saturating_sub(10)),
            Action::PageDown => chart.nodes.get(index + 10).or(chart.nodes.last()),
            Action::First => chart.nodes.first(),
            Action::Last => chart.nodes.last(),
            Action::ZoomIn | Action::ZoomOut => {
                let change = if action == Action::ZoomIn { 1 } else { -1 };
                self.zoom = self.zoom.saturating_add_signed(change).min(WIDTHS.len() - 1);
                self.has_zoomed = true;
                None
            }
            Action::Open => {
                cx.show(CardDrawer::story(here.card.id));
                None
            }
            _ => return false,
        };
        let next = next.unwrap_or(here);
        self.selected = Some(next.card.id);
        self.loaded.extend_if(next.step == 0 && cx.data.flow.truncated, chart.nodes.len());
        true
    }

    fn clicked(&mut self, hit: Hit, cx: &mut Cx) {
        if let Hit::Item(id) = hit
            && self.selected.replace(CardId(id as i64)) == self.selected
        {
            cx.show(CardDrawer::story(CardId(id as i64)));
        }
    }

    fn draw(&mut self, canvas: &mut Canvas, area: Rect, data: &Data) {
        let (look, theme, chart) = (canvas.look(), canvas.theme, Chart::of(&data.flow, data.now));
        let Some(selected) = self.index(&chart) else { return canvas.empty(area, &look.text(T::NoFlow)) };
        let (mut area, chosen) = (area.inner(Margin::new(1, 0)), &chart.nodes[selected]);
        let edge = row(&mut area, 1);
        let phased = chart.nodes.iter().any(|node| node.card.phase.is_some());
        let banner = row(&mut area, phased.into());
        if let Some(phase) = &chosen.card.phase {
            let label = look.dim(format!("{} ", look.text(T::Phase)));
            canvas.line(banner, vec![label, Span::styled(prose::gist(&phase.to_string()), theme.accent)]);
        }
        let height = area.height.saturating_sub(2);
        let lanes = row(&mut area, height);
        self.draw_details(canvas, area, chosen, data.now);

        let name = |seat: Option<_>| {
            seat.map_or_else(|| look.text(T::Nobody), |seat| look.who(seat, data.project.as_ref()))
        };
        let names: Vec<_> = chart.lanes.iter().map(|seat| name(*seat)).collect();
        let indent = (names.iter().map(String::len).max().unwrap_or(0) as u16 + 2).min(lanes.width / 4);
        let field = Rect { x: lanes.x + indent, width: lanes.width - indent, ..lanes };
        let last_step = chart.nodes.last().map_or(0, |node| node.step);
        if !self.has_zoomed {
            let fits =
                |zoom: &usize| usize::from((field.width + GUTTER) / (WIDTHS[*zoom] + GUTTER)) > last_step;
            self.zoom = (USUAL_ZOOM..WIDTHS.len()).rfind(fits).unwrap_or(USUAL_ZOOM);
        }
        let (width, stride) = (WIDTHS[self.zoom], WIDTHS[self.zoom] + GUTTER);
        let steps = usize::from((field.width + GUTTER) / stride).max(1);

        let anchored = self.anchor.and_then(|(id, left)| {
            Some(chart.nodes.iter().find(|n| n.card.id == id)?.step.saturating_sub(left))
        });
        let first_step = anchored.unwrap_or(0).min((last_step + 1).saturating_sub(steps));
        let first_step = first_step.clamp((chosen.step + 1).saturating_sub(steps), chosen.step);
        self.anchor = Some((chosen.card.id, chosen.step - first_step));
        let shown_lanes = usize::from(field.height / LANE).max(1);
        self.first_lane = self.first_lane.clamp((chosen.lane + 1).saturating_sub(shown_lanes), chosen.lane);

        let earlier = chart.nodes.iter().filter(|node| node.step < first_step).count();
        let later = chart.nodes.iter().filter(|node| node.step >= first_step + steps).count();
        if earlier > 0 || data.flow.truncated {
            let more = if data.flow.truncated { "+" } else { "" };
            canvas.button(edge, look.dim(look.fill(T::Earlier, &[&earlier, &more])), Hit::Do(Action::PageUp));
        }
        if later > 0 {
            canvas.right(edge, look.dim(look.fill(T::Later, &[&later])));
        }
        let mut labels = Rect { width: indent.saturating_sub(1), ..lanes };
        for name in names.into_iter().skip(self.first_lane) {
            canvas.line(row(&mut labels, LANE), Span::styled(name, theme.running.bold()));
        }

        // The left end of a node's bar, counted from the field's corner.
        let at = |node: &Node| {
            let lane = node.lane as i64 - self.first_lane as i64;
            ((node.step as i64 - first_step as i64) * i64::from(stride), lane * i64::from(LANE) + 1)
        };
        let place = |(x, y): (i64, i64), width: u16, height: u16| {
            let (x, y) = (
                u16::try_from(x).ok().filter(|x| *x < field.width)?,
                u16::try_from(y).ok().filter(|y| *y < field.height)?,
            );
            Some(Rect::new(field.x + x, field.y + y, width, height).intersection(field))
        };
        let mut wires = Wires::default();
        for (node, &index) in
            chart.nodes.iter().flat_map(|node| node.after.iter().map(move |index| (node, index)))
        {
            let (source, clip) = (&chart.nodes[index], |x: i64| x.clamp(-2, i64::from(field.width) + 2));
            let ((from, y0), (to, y1)) = (at(source), at(node));
            let (from, to) = (from + i64::from(width), to - 1);
            let channel = if node.step == source.step + 1 { y1 } else { y1 + 1 };
            let corners =
                [(from, y0), (from + 1, y0), (from + 1, channel), (to - 1, channel), (to - 1, y1), (to, y1)];
            wires.run(&corners.map(|(x, y)| (clip(x), y)), node.critical && node.slowest == Some(index));
        }
        for (cell, shape, strong) in wires.cells() {
            let shape = Span::styled(shape.to_string(), if strong { theme.accent } else { theme.dim });
            canvas.line(place(cell, 1, 1).unwrap_or_default(), shape);
        }
        for (index, node) in chart.nodes.iter().enumerate() {
            let (x, y) = at(node);
            let Some(block) = place((x, y - 1), width, 2) else { continue };
            let (mark, style) = if node.critical { ("◆", theme.accent) } else { ("#", theme.dim) };
            let title = Span::styled(format!(" {}", prose::gist(&node.card.title)), theme.text);
            let label = [Span::styled(format!("{mark}{}", node.card.id), style)]
                .into_iter()
                .chain((width > 5).then_some(title));
            canvas.lines(block, [label.collect(), bar(look, node.card, data.now, width.into())]);
            canvas.hit(block, Hit::Item(node.card.id.0 as usize));
            if let Some(head) = place((x - 1, y), 1, 1).filter(|_| !node.after.is_empty()) {
                canvas.line(head, Span::styled("▸", style));
            }
            if index == selected {
                canvas.buffer.set_style(Rect { height: 1, ..block }, theme.accent.bold().reversed());
            }
        }
    }
}
