//! HTTP by hand, one request to a connection, so that a script can hang up at any point.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;

use serde_json::{Value, json};

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    /// As it was sent, without the query.
    pub path: String,
    pub query: BTreeMap<String, String>,
    /// Names are in lower case.
    pub headers: BTreeMap<String, String>,
    pub body: Value,
    /// In the log only: what it got, if anything.
    pub answer: Option<Response>,
    segments: Vec<String>,
}

impl Request {
    pub(super) fn read(stream: &TcpStream) -> Option<Self> {
        let mut reader = BufReader::new(stream);
        let head: Vec<_> =
            reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
        let mut words = head.first()?.split(' ');
        let (method, target) = (words.next()?, words.next()?);
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let headers = head[1..].iter().filter_map(|line| line.split_once(':'));
        let headers: BTreeMap<_, _> =
            headers.map(|(name, value)| (name.to_lowercase(), value.trim().to_owned())).collect();
        let mut body = vec![0; headers.get("content-length").map_or(Some(0), |length| length.parse().ok())?];
        reader.read_exact(&mut body).ok()?;
        let query = query.split('&').filter_map(|pair| pair.split_once('='));
        Some(Self {
            method: method.into(),
            path: path.into(),
            query: query.map(|(name, value)| (decode(name), decode(&value.replace('+', " ")))).collect(),
            headers,
            body: serde_json::from_slice(&body).unwrap_or_default(),
            answer: None,
            segments: path.split('/').skip(1).map(decode).collect(),
        })
    }

    /// The path's segments, decoded, to match on.
    pub fn segments(&self) -> Vec<&str> {
        self.segments.iter().map(String::as_str).collect()
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(String::as_str)
    }

    pub fn param(&self, name: &str) -> Option<&str> {
        self.query.get(name).map(String::as_str)
    }

    /// A text field of the body that must be there.
    pub fn text(&self, name: &str) -> Result<&str, Response> {
        self.body[name].as_str().ok_or_else(|| Response::invalid(&format!("{name} is missing")))
    }

    /// Refuses a query parameter or a field of the body that is not one of these.
    pub fn only(&self, known: &[&str]) -> Result<(), Response> {
        let fields = self.body.as_object().into_iter().flat_map(|fields| fields.keys());
        match self.query.keys().chain(fields).find(|name| !known.contains(&name.as_str())) {
            Some(name) => Err(Response::invalid(&format!("{name} is not a known parameter"))),
            None => Ok(()),
        }
    }

    pub fn is_write(&self) -> bool {
        match self.body["query"].as_str() {
            Some(document) => document.trim_start().starts_with("mutation"),
            None => {
                self.method != "GET"
                    && !["/bulkfetch", "/comment/list"].iter().any(|read| self.path.ends_with(read))
            }
        }
    }

    /// The same request's path and query, for another page.
    pub(super) fn at_page(&self, page: usize) -> String {
        let kept = self.query.iter().filter(|(name, _)| *name != "page");
        let encode = |text: &str| text.bytes().map(|byte| format!("%{byte:02X}")).collect::<String>();
        let query: String = kept.map(|(name, value)| format!("{name}={}&", encode(value))).collect();
        format!("{}?{query}page={page}", self.path)
    }
}

fn decode(text: &str) -> String {
    let mut pieces = text.split('%');
    let mut bytes = pieces.next().unwrap().as_bytes().to_vec();
    for piece in pieces {
        bytes.push(u8::from_str_radix(&piece[..2], 16).unwrap());
        bytes.extend(piece[2..].bytes());
    }
    String::from_utf8(bytes).unwrap()
}

#[derive(Clone, Debug)]
pub struct Response {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub body: String,
}

impl Response {
    pub fn text(status: u16, body: &str) -> Self {
        Self { status, headers: Vec::new(), body: body.into() }
    }

    pub fn json(status: u16, body: Value) -> Self {
        Self::text(status, &body.to_string()).with("content-type", "application/json")
    }

    pub fn ok(body: Value) -> Self {
        Self::json(200, body)
    }

    pub fn not_found() -> Self {
        Self::json(404, json!({ "message": "Not Found" }))
    }

    pub fn invalid(message: &str) -> Self {
        Self::json(400, json!({ "message": message }))
    }

    pub fn graphql_error(status: u16, code: &str, message: &str) -> Self {
        Self::json(status, json!({ "errors": [{ "message": message, "extensions": { "code": code } }] }))
    }

    pub fn with(mut self, name: &str, value: impl ToString) -> Self {
        self.headers.push((name.into(), value.to_string()));
        self
    }

    /// With an ETag, and without the body if the request names that ETag.
    pub(super) fn conditional(self, request: &Request) -> Self {
        if request.method != "GET" || self.status != 200 {
            return self;
        }
        let mut hasher = DefaultHasher::new();
        self.body.hash(&mut hasher);
        let etag = format!("W/\"{:x}\"", hasher.finish());
        let is_current = request.header("if-none-match") == Some(etag.as_str());
        let response = self.with("etag", etag);
        if is_current { Self { status: 304, body: String::new(), ..response } } else { response }
    }

    pub(super) fn write(&self, mut stream: &TcpStream) {
        let headers: String =
            self.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        let Self { status, body, .. } = self;
        let length = body.len();
        let whole = format!(
            "HTTP/1.1 {status} Scripted\r\nconnection: close\r\ncontent-length: {length}\r\n{headers}\r\n{body}"
        );
        // The client may have been killed.
        let _ = stream.write_all(whole.as_bytes());
    }
}
