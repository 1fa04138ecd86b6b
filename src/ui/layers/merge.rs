//! The question before a merge, which names the branch that moves and the cards that it gains.

use std::time::Instant;

use ratatui::layout::Rect;

use super::Confirm;
use crate::actions::Action;
use crate::data::{Data, Query};
use crate::look::{Canvas, Look, ReviewText as R, T};
use crate::panel::{Cx, Intent, Job, Mode, Panel, offered};
use trantor_model::text::headline;
use trantor_model::view::{Commit, Diff};
use trantor_model::{CardId, Changes, GoalId, Name, commands};

/// More would not fit the smallest screen.
const MOST_NAMED: usize = 6;
const MOST_CONCERNS: usize = 2;

pub struct MergeQuestion {
    project: Name,
    /// `None` merges all that has landed.
    goal: Option<GoalId>,
    asked: Instant,
    /// The person has said to go on with the cards that they sent back. That is a question of its own,
    /// so that a yes out of habit merges nothing.
    sent_back_too: bool,
    /// Known only to a review screen that shows all of what is to be merged.
    unread_files: usize,
}

impl MergeQuestion {
    pub fn new(project: Name, goal: Option<GoalId>) -> Self {
        Self { project, goal, asked: Instant::now(), sent_back_too: false, unread_files: 0 }
    }

    pub fn with_unread(self, unread_files: usize) -> Self {
        Self { unread_files, ..self }
    }

    fn to_merge<'a>(&self, data: &'a Data) -> Option<&'a Diff> {
        data.unmerged.get(&self.asked)?.as_ref().ok().filter(|diff| !diff.commits.is_empty())
    }
}

fn listed<'a>(look: &Look, commits: impl Iterator<Item = &'a Commit>, sent_back: &[CardId]) -> Vec<String> {
    let named = |commit: &Commit| match commit.card.is_some_and(|card| sent_back.contains(&card)) {
        true => {
            format!("▲ {} {} ({})", commit.name(), headline(&commit.subject, 40), look.text(R::SentBackMark))
        }
        false => format!("{} {}", commit.name(), headline(&commit.subject, 52)),
    };
    let mut lines: Vec<_> = commits.map(named).collect();
    if lines.len() > MOST_NAMED {
        let more = lines.split_off(MOST_NAMED).len();
        lines.push(format!("+{more}"));
    }
    lines
}

fn sent_back_question(look: &Look, diff: &Diff) -> String {
    let is_sent_back = |commit: &&Commit| commit.card.is_some_and(|card| diff.sent_back.contains(&card));
    let cards = listed(look, diff.commits.iter().filter(is_sent_back), &[]).join("\n");
    look.fill(R::AskMergeSentBack, &[&cards, &diff.into])
}

fn question(look: &Look, diff: &Diff, unread_files: usize, data: &Data) -> String {
    let mut lines = vec![look.fill(T::AskMerge, &[&diff.into])];
    let cards = diff.commits.iter().filter_map(|commit| commit.card);
    let unsent: usize = cards.map(|card| data.comments_on(card).len()).sum();
    lines.extend((unsent > 0).then(|| look.fill(R::MergeWithUnsent, &[&unsent])));
    lines.extend((unread_files > 0).then(|| look.fill(R::MergeWithUnread, &[&unread_files])));
    lines.extend(diff.concerns.iter().take(MOST_CONCERNS).map(|one| headline(&look.card_concern(one), 110)));
    let more = diff.concerns.len().saturating_sub(MOST_CONCERNS);
    lines.extend((more > 0).then(|| format!("≠ +{more}")));
    lines.extend(listed(look, diff.commits.iter(), &diff.sent_back));
    lines.join("\n")
}

impl Panel for MergeQuestion {
    fn mode(&self) -> Mode {
        Mode::Question
    }

    fn needs(&self, data: &Data) -> Vec<Query> {
        // Any notes hold the comments, so those of a review underneath are left in place.
        let notes =
            Query::ReviewNotes(self.project.clone(), data.changes.notes_of.unwrap_or(Changes::Landed));
        vec![notes, Query::Unmerged { project: self.project.clone(), goal: self.goal, asked: self.asked }]
    }

    fn offers(&self, data: &Data) -> Vec<Action> {
        offered([(Action::Yes, self.to_merge(data).is_some()), (Action::No, true)])
    }

    fn act(&mut self, action: Action, cx: &mut Cx) -> bool {
        match (action, self.to_merge(cx.data)) {
            (Action::Yes, Some(diff)) if !diff.sent_back.is_empty() && !self.sent_back_too => {
                self.sent_back_too = true
            }
            (Action::Yes, Some(_)) => {
                let command =
                    commands::Merge { goal: self.goal, why: None, sent_back_too: self.sent_back_too }.into();
                cx.intents.extend([
                    Intent::Close,
                    Intent::Run(Job { command, project: Some(self.project.clone()) }),
                ]);
            }
            (Action::No, _) => cx.ask(Intent::Close),
            _ => return false,
        }
        true
    }

    fn draw(&mut self, canvas: &mut Canvas, area: Rect, data: &Data) {
        let look = canvas.look();
        let question = match data.unmerged.get(&self.asked) {
            // The question is only put once it can name the branch.
            None => look.text(T::Working),
            Some(Err(error)) => error.message.clone(),
            Some(Ok(diff)) if diff.commits.is_empty() => look.text(T::NothingLanded),
            Some(Ok(diff)) if !diff.sent_back.is_empty() && !self.sent_back_too => {
                sent_back_question(look, diff)
            }
            Some(Ok(diff)) => question(look, diff, self.unread_files, data),
        };
        Confirm::ask(canvas, area, &question, &self.offers(data));
    }
}
