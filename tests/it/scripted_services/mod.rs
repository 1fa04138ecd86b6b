//! Scripted trackers on loopback: GitHub, GitLab, Jira Cloud and Linear, as their published APIs describe them.
//!
//! None of this is the live service. Each keeps tickets, pages its lists by [`PAGE`], checks the token and
//! refuses paths and fields that it does not know. It knows nothing of the crate, so that unit tests and
//! integration tests can both include it.

mod github;
mod gitlab;
mod jira;
mod linear;
mod state;
mod wire;

use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread::JoinHandle;

use serde_json::json;
pub use state::*;
pub use wire::{Request, Response};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Github,
    Gitlab,
    Jira,
    Linear,
}

impl Kind {
    pub const ALL: [Self; 4] = [Self::Github, Self::Gitlab, Self::Jira, Self::Linear];

    pub fn name(self) -> &'static str {
        ["github", "gitlab", "jira", "linear"][self as usize]
    }

    /// Whether its statuses are labels and its keys are `#12`.
    pub fn is_forge(self) -> bool {
        matches!(self, Self::Github | Self::Gitlab)
    }

    pub fn target(self) -> &'static str {
        if self.is_forge() { "acme/shop" } else { "SHOP" }
    }

    pub fn key(self, number: u64) -> String {
        if self.is_forge() { format!("#{number}") } else { format!("SHOP-{number}") }
    }

    pub fn status_name(self, status: Status) -> &'static str {
        let names = match self {
            Self::Github | Self::Gitlab => ["open", "in progress", "in review", "closed"],
            Self::Jira => ["To Do", "In Progress", "In Review", "Done"],
            Self::Linear => ["Todo", "In Progress", "In Review", "Done"],
        };
        names[status as usize]
    }
}

#[derive(Clone, Debug)]
pub enum Trouble {
    /// In the service's own way, naming a time [`RETRY_SECONDS`] ahead.
    RateLimited,
    /// The token has expired.
    Unauthorized,
    /// Hangs up without reading.
    Down,
    /// Does what was asked, and then hangs up.
    LostAnswer,
    /// This answer, in place of doing what was asked.
    Answer(Response),
}

pub const RETRY_SECONDS: i64 = 120;
pub const TOKEN: &str = "scripted-token-4f9a1c7e5b";
const EMAIL: &str = "robot@example.com";

type Route = Box<dyn FnMut(&Request, &mut State) -> Option<Response> + Send>;
type Rule = Box<dyn FnMut(&Request) -> Option<Trouble> + Send>;

struct Shared {
    state: State,
    routes: Vec<Route>,
    rule: Option<Rule>,
    requests: Vec<Request>,
    is_closing: bool,
}

pub struct ScriptedService {
    pub kind: Kind,
    address: SocketAddr,
    shared: Arc<Mutex<Shared>>,
    thread: Option<JoinHandle<()>>,
}

impl ScriptedService {
    pub fn start(kind: Kind) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        let state = State::new(kind, format!("http://{address}"));
        let shared =
            Shared { state, routes: Vec::new(), rule: None, requests: Vec::new(), is_closing: false };
        let shared = Arc::new(Mutex::new(shared));
        let served = shared.clone();
        let thread = std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let request = Request::read(&stream);
                let mut shared = served.lock().unwrap();
                if shared.is_closing {
                    return;
                }
                if let Some(response) = request.and_then(|request| shared.serve(request)) {
                    drop(shared);
                    response.write(&stream);
                }
            }
        });
        Self { kind, address, shared, thread: Some(thread) }
    }

    fn shared(&self) -> MutexGuard<'_, Shared> {
        self.shared.lock().unwrap()
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    pub fn token(&self) -> &'static str {
        TOKEN
    }

    pub fn target(&self) -> &'static str {
        self.kind.target()
    }

    /// Jira's alone.
    pub fn user(&self) -> Option<&'static str> {
        (self.kind == Kind::Jira).then_some(EMAIL)
    }

    /// Adds a ticket that is to do, in the open sprint, and gives its key.
    pub fn add(&self, title: &str, labels: &[&str]) -> String {
        let labels = labels.iter().map(|label| label.to_string()).collect();
        self.with(|state| {
            self.kind.key(state.add(Ticket { title: title.into(), labels, ..Ticket::default() }))
        })
    }

    pub fn edit(&self, key: &str, edit: impl FnOnce(&mut Ticket)) {
        self.with(|state| edit(state.ticket(number(key)).unwrap()));
    }

    /// With the service's own kind of link.
    pub fn block(&self, key: &str, by: &str) {
        self.edit(key, |ticket| ticket.blocked_by.push(number(by)));
    }

    pub fn ticket(&self, key: &str) -> Ticket {
        self.with(|state| state.ticket(number(key)).cloned()).unwrap()
    }

    pub fn tickets(&self) -> Vec<Ticket> {
        self.with(|state| state.tickets.clone())
    }

    pub fn with<T>(&self, act: impl FnOnce(&mut State) -> T) -> T {
        act(&mut self.shared().state)
    }

    /// Asked before the tracker's own routes, once the token has passed. `None` passes the request on.
    pub fn route(&self, route: impl FnMut(&Request, &mut State) -> Option<Response> + Send + 'static) {
        self.shared().routes.push(Box::new(route));
    }

    /// Every request so far, troubled ones included.
    pub fn requests(&self) -> Vec<Request> {
        self.shared().requests.clone()
    }

    pub fn writes(&self) -> usize {
        self.shared().requests.iter().filter(|request| request.is_write()).count()
    }

    /// For every request until [`Self::recover`].
    pub fn trouble(&self, trouble: Trouble) {
        self.trouble_when(move |_| Some(trouble.clone()));
    }

    /// For one write, counted from 1 and from now.
    pub fn trouble_write(&self, nth: usize, trouble: Trouble) {
        let mut seen = 0;
        self.trouble_when(move |request| {
            seen += usize::from(request.is_write());
            (request.is_write() && seen == nth).then(|| trouble.clone())
        });
    }

    pub fn trouble_when(&self, rule: impl FnMut(&Request) -> Option<Trouble> + Send + 'static) {
        self.shared().rule = Some(Box::new(rule));
    }

    /// This page of every list, counted from 1, is a server's error until [`Self::recover`].
    pub fn fail_page(&self, page: usize) {
        self.with(|state| state.failing_page = Some(page));
    }

    pub fn recover(&self) {
        self.shared().rule = None;
        self.with(|state| state.failing_page = None);
    }
}

impl Drop for ScriptedService {
    fn drop(&mut self) {
        if let Ok(mut shared) = self.shared.lock() {
            shared.is_closing = true;
        }
        drop(TcpStream::connect(self.address));
        self.thread.take().map(JoinHandle::join);
    }
}

impl Shared {
    fn serve(&mut self, mut request: Request) -> Option<Response> {
        let kind = self.state.kind;
        let response = match self.rule.as_mut().and_then(|rule| rule(&request)) {
            Some(Trouble::Down) => None,
            Some(Trouble::Answer(response)) => Some(response),
            Some(Trouble::RateLimited) => Some(rate_limited(kind)),
            Some(Trouble::Unauthorized) => Some(unauthorized(kind, &request)),
            _ if !is_authorized(kind, &request) => Some(unauthorized(kind, &request)),
            Some(Trouble::LostAnswer) => {
                self.answer(&request);
                None
            }
            None => Some(self.answer(&request)),
        };
        request.answer = response.clone();
        self.requests.push(request);
        response
    }

    fn answer(&mut self, request: &Request) -> Response {
        let state = &mut self.state;
        let routed = self.routes.iter_mut().find_map(|route| route(request, state));
        let answered = routed.map(Ok).unwrap_or_else(|| match state.kind {
            Kind::Github => github::answer(request, state),
            Kind::Gitlab => gitlab::answer(request, state),
            Kind::Jira => jira::answer(request, state),
            Kind::Linear => linear::answer(request, state),
        });
        let response = answered.unwrap_or_else(|refusal| refusal);
        if state.kind.is_forge() { response.conditional(request) } else { response }
    }
}

fn is_authorized(kind: Kind, request: &Request) -> bool {
    use base64::Engine;
    let expected = match kind {
        Kind::Github | Kind::Gitlab => format!("Bearer {TOKEN}"),
        Kind::Jira => {
            format!("Basic {}", base64::prelude::BASE64_STANDARD.encode(format!("{EMAIL}:{TOKEN}")))
        }
        Kind::Linear => TOKEN.into(),
    };
    request.header("authorization") == Some(expected.as_str())
}

fn unauthorized(kind: Kind, request: &Request) -> Response {
    match kind {
        Kind::Github => Response::json(401, json!({ "message": "Bad credentials" })),
        Kind::Gitlab => {
            Response::json(401, json!({ "error": "invalid_token", "error_description": "Token is expired." }))
        }
        // A search goes on as a visitor's, who may see nothing.
        Kind::Jira if request.path.ends_with("/search/jql") => {
            Response::ok(json!({ "issues": [], "isLast": true }))
                .with("x-seraph-loginreason", "AUTHENTICATED_FAILED")
        }
        Kind::Jira => Response::text(401, "Client must be authenticated to access this resource."),
        Kind::Linear => Response::graphql_error(400, "AUTHENTICATION_ERROR", "Authentication required"),
    }
}

fn rate_limited(kind: Kind) -> Response {
    let reset = jiff::Timestamp::now().as_second() + RETRY_SECONDS;
    match kind {
        Kind::Github => Response::json(403, json!({ "message": "API rate limit exceeded" }))
            .with("x-ratelimit-remaining", 0)
            .with("x-ratelimit-reset", reset),
        Kind::Gitlab | Kind::Jira => Response::text(429, "Retry later").with("retry-after", RETRY_SECONDS),
        Kind::Linear => Response::graphql_error(400, "RATELIMITED", "Rate limit exceeded")
            .with("x-ratelimit-requests-remaining", 0)
            .with("x-ratelimit-requests-reset", reset * 1000),
    }
}

fn number(key: &str) -> u64 {
    key.rsplit(['#', '-']).next().unwrap().parse().unwrap()
}
