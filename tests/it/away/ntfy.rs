//! A real ntfy server on loopback, and a phone that does what ntfy's apps do.

use std::io::{BufRead, BufReader};
use std::net::{TcpListener, TcpStream};
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::support::*;

pub struct Ntfy {
    pub url: String,
    server: Option<Running>,
    /// What the phone signs in with.
    pub token: Option<&'static str>,
}

fn agent() -> ureq::Agent {
    ureq::Agent::config_builder().proxy(None).timeout_global(Some(DEADLINE)).build().new_agent()
}

impl Ntfy {
    /// `settings` are added to its `server.yml`.
    pub fn start(world: &World, settings: &str) -> Self {
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let cache = world.path("ntfy.db");
        let config = format!(
            "listen-http: \"{address}\"\ncache-file: {cache:?}\nvisitor-request-limit-burst: 10000\n{settings}"
        );
        std::fs::write(world.path("ntfy.yml"), config).unwrap();
        let mut ntfy = Self { url: format!("http://{address}"), server: None, token: None };
        ntfy.come_up(world);
        ntfy
    }

    pub fn come_up(&mut self, world: &World) {
        let program = which::which("ntfy").expect("ntfy is not on PATH");
        let mut serve = world.program(program.to_str().unwrap());
        self.server = Some(Running::start(serve.args(["serve", "--config"]).arg(world.path("ntfy.yml"))));
        // It announces its port before it has opened it.
        let deadline = Instant::now() + DEADLINE;
        while TcpStream::connect(self.url.trim_start_matches("http://")).is_err() {
            assert!(Instant::now() < deadline, "ntfy did not start");
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    pub fn go_down(&mut self) {
        self.server = None;
    }

    /// Turns the phone on, and returns its topic.
    pub fn topic(&self, world: &World) -> String {
        text(&world.json(&["phone", "on", "--server", &self.url])["topic"])
    }

    fn messages(&self, topic: &str, query: &str) -> impl Iterator<Item = Value> + use<> {
        let mut request = agent().get(format!("{}/{topic}/json?{query}", self.url));
        if let Some(token) = self.token {
            request = request.header("authorization", format!("Bearer {token}"));
        }
        let lines = BufReader::new(request.call().unwrap().into_body().into_reader()).lines();
        let events = lines.map_while(Result::ok).map(|line| serde_json::from_str::<Value>(&line).unwrap());
        events.filter(|event| event["event"] == "message")
    }

    pub fn all(&self, topic: &str) -> Vec<Value> {
        self.messages(topic, "poll=1").collect()
    }

    /// Waits for the first notification whose title or text has `words`.
    #[track_caller]
    pub fn shown(&self, topic: &str, words: &str) -> Value {
        let has_them = |one: &Value| ["title", "message"].iter().any(|part| text(&one[part]).contains(words));
        let found = self.messages(topic, "since=all").find(has_them);
        found.unwrap_or_else(|| panic!("no notification has {words:?}: {:#?}", self.all(topic)))
    }

    pub fn post(&self, url: &str, body: &str) {
        agent().post(url).send(body).unwrap();
    }

    #[track_caller]
    pub fn press(&self, notification: &Value, label: &str) {
        let (url, token) = button(notification, label);
        self.post(&url, &token);
    }
}

/// Where it posts, and what.
#[track_caller]
pub fn button(notification: &Value, label: &str) -> (String, String) {
    let actions = notification["actions"].as_array().unwrap();
    let action =
        actions.iter().find(|action| action["label"] == label).unwrap_or_else(|| panic!("{notification}"));
    assert!(
        action["action"] == "http" && action["method"] == "POST" && action["headers"].is_null(),
        "{action}"
    );
    (text(&action["url"]), text(&action["body"]))
}
