//! What a scripted service holds, in one form for all four.

use std::ops::Range;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::Value;

use super::{Kind, Request, Response};

/// The most items on a page, whatever was asked for.
pub const PAGE: usize = 3;
/// The token's user.
pub const ME: &str = "robot";
pub const SPRINT: &str = "Sprint 7";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Status {
    #[default]
    Todo,
    Doing,
    Review,
    Done,
}

impl Status {
    pub const ALL: [Self; 4] = [Self::Todo, Self::Doing, Self::Review, Self::Done];
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Ticket {
    pub number: u64,
    pub title: String,
    /// As the service stores it. For Jira that is a document's JSON, though plain text will do.
    pub body: String,
    pub status: Status,
    /// Without the one that gives its status.
    pub labels: Vec<String>,
    pub assignee: Option<String>,
    /// Outside the open sprint.
    pub in_backlog: bool,
    pub blocked_by: Vec<u64>,
    pub comments: Vec<Comment>,
    pub days_since_change: u32,
    /// The token may not see it.
    pub is_hidden: bool,
    /// GitHub lists these among its issues.
    pub is_pull_request: bool,
    /// What the client stored with it: Jira's properties, or Linear's id.
    pub attached: Value,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Comment {
    pub id: u64,
    pub author: String,
    pub body: String,
    pub at: Timestamp,
    pub attached: Value,
}

impl Ticket {
    /// The bodies of its comments, other than claims.
    pub fn remarks(&self) -> Vec<String> {
        let claims = ["Trantor is claiming", "Trantor claimed", "Trantor withdrew"];
        let bodies = self.comments.iter().map(|comment| comment.body.clone());
        bodies.filter(|body| !claims.iter().any(|claim| body.contains(claim))).collect()
    }

    pub(super) fn changed_at(&self) -> Timestamp {
        let today = Timestamp::from_second(Timestamp::now().as_second() / 86_400 * 86_400).unwrap();
        today - Duration::from_secs(86_400) * self.days_since_change
    }

    pub(super) fn is_done(&self) -> bool {
        self.status == Status::Done
    }

    /// As GitHub and GitLab show them.
    pub(super) fn all_labels(&self) -> Vec<String> {
        let status = matches!(self.status, Status::Doing | Status::Review);
        let status = status.then(|| Kind::Github.status_name(self.status).to_owned());
        self.labels.iter().cloned().chain(status).collect()
    }

    pub(super) fn relabel(&mut self, is_closed: bool, edit: impl FnOnce(&mut Vec<String>)) {
        let mut labels = self.all_labels();
        edit(&mut labels);
        let name = |status| Kind::Github.status_name(status);
        let working = [Status::Review, Status::Doing]
            .into_iter()
            .find(|status| labels.iter().any(|label| label == name(*status)));
        self.status = if is_closed { Status::Done } else { working.unwrap_or_default() };
        labels.retain(|label| label != name(self.status));
        self.labels = labels;
    }
}

pub struct State {
    pub kind: Kind,
    pub url: String,
    pub tickets: Vec<Ticket>,
    pub has_sprint: bool,
    /// GitLab has iterations and blocking links only on a paid tier.
    pub is_paid: bool,
    /// Jira's search has not yet indexed the tickets from this number on.
    pub unindexed_from: Option<u64>,
    pub(super) failing_page: Option<usize>,
    comments: u64,
}

impl State {
    pub(super) fn new(kind: Kind, url: String) -> Self {
        Self {
            kind,
            url,
            tickets: Vec::new(),
            has_sprint: true,
            is_paid: true,
            unindexed_from: None,
            failing_page: None,
            comments: 0,
        }
    }

    pub fn add(&mut self, ticket: Ticket) -> u64 {
        let number = self.tickets.last().map_or(1, |last| last.number + 1);
        self.tickets.push(Ticket { number, ..ticket });
        number
    }

    pub fn ticket(&mut self, number: u64) -> Option<&mut Ticket> {
        self.tickets.iter_mut().find(|ticket| ticket.number == number)
    }

    pub fn comment(&mut self, number: u64, author: &str, body: &str, attached: Value) -> Comment {
        self.comments += 1;
        let comment = Comment {
            id: self.comments,
            author: author.into(),
            body: body.into(),
            at: Timestamp::now(),
            attached,
        };
        self.ticket(number).unwrap().comments.push(comment.clone());
        comment
    }

    pub(super) fn visible(&self) -> impl Iterator<Item = &Ticket> {
        self.tickets.iter().filter(|ticket| !ticket.is_hidden)
    }

    /// A copy of the ticket whose number a path gives.
    pub(super) fn find(&self, number: &str) -> Result<Ticket, Response> {
        self.visible()
            .find(|ticket| ticket.number.to_string() == number)
            .cloned()
            .ok_or_else(Response::not_found)
    }

    /// Hidden ones too.
    pub(super) fn blockers(&self, ticket: &Ticket) -> Vec<&Ticket> {
        self.tickets.iter().filter(|other| ticket.blocked_by.contains(&other.number)).collect()
    }

    /// Only its author may.
    pub(super) fn amend(
        &mut self,
        is_it: impl Fn(&Comment) -> bool,
        body: &str,
    ) -> Result<&mut Comment, Response> {
        let mut comments = self.tickets.iter_mut().flat_map(|ticket| &mut ticket.comments);
        let comment = comments
            .find(|comment| is_it(comment) && comment.author == ME)
            .ok_or_else(Response::not_found)?;
        comment.body = body.into();
        Ok(comment)
    }

    /// The part of a list of `length` items that the page at `start` holds.
    pub(super) fn window(&self, start: usize, length: usize) -> Result<Range<usize>, Response> {
        if self.failing_page == Some(start / PAGE + 1) {
            return Err(Response::text(502, "Bad Gateway"));
        }
        Ok(start.min(length)..(start + PAGE).min(length))
    }

    /// One page of a list as GitHub and GitLab give it, with its `Link` header.
    pub fn page(&self, request: &Request, items: Vec<Value>) -> Response {
        let page: usize = request.param("page").map_or(1, |page| page.parse().unwrap());
        let window = match self.window((page - 1) * PAGE, items.len()) {
            Ok(window) => window,
            Err(failure) => return failure,
        };
        let link = |page, relation| format!("<{}{}>; rel=\"{relation}\"", self.url, request.at_page(page));
        let mut links = vec![link(1, "first")];
        links.extend((window.end < items.len()).then(|| link(page + 1, "next")));
        let response = Response::ok(items[window].into()).with("link", links.join(", "));
        if self.kind == Kind::Gitlab { response.with("x-total", items.len()) } else { response }
    }
}

/// A date this many days from now.
pub(super) fn day(days: i64) -> String {
    Timestamp::from_second(Timestamp::now().as_second() + days * 86_400).unwrap().strftime("%F").to_string()
}
