//! One streamed model call, the same for both dialects.
//!
//! An answer counts only if its stream reached its end: half an answer is a backend failure.

use std::io::{BufRead, BufReader};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::http::{self, CallError, failure_of_status};
use super::{Provider, anthropic, openai};
use crate::model::{Dialect, Failure, Tokens};

/// A local model can think for minutes before its first word.
const SILENCE_LIMIT: Duration = Duration::from_secs(600);
/// Far above any real call, and far below what could overflow a sum.
const MAX_TOKENS: i64 = 1_000_000_000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Entry {
    User(String),
    /// What the model said, with the result of each tool that it called: the two are never apart.
    Model(Said),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Said {
    pub text: String,
    pub calls: Vec<ToolCall>,
    /// Reasoning in the provider's own form, which it wants back beside the calls.
    pub thoughts: Vec<Value>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    /// As the model wrote them, which need not be JSON.
    pub arguments: String,
    pub result: String,
    pub failed: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct Tool {
    pub name: String,
    pub description: String,
    pub schema: Value,
}

pub struct Chat<'a> {
    pub model: &'a str,
    pub instructions: &'a str,
    pub history: &'a [Entry],
    pub tools: &'a [Tool],
    pub output_cap: i64,
}

#[derive(Default)]
pub struct Reply {
    pub said: Said,
    /// `None` if the endpoint gave no count.
    pub tokens: Option<Tokens>,
    /// It stopped at the output cap.
    pub capped: bool,
    pub(super) finished: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Completion {
    pub text: String,
    /// `None` if the endpoint gave no count.
    pub tokens: Option<Tokens>,
    /// It stopped at the output cap.
    pub capped: bool,
}

/// One prompt and its answer. Blocks.
pub fn complete(
    provider: &Provider,
    key: Option<&str>,
    model: &str,
    prompt: &str,
    output_cap: i64,
) -> Result<Completion, CallError> {
    let history = &[Entry::User(prompt.to_owned())];
    let call = Chat { model, instructions: "", history, tools: &[], output_cap };
    let Reply { said, tokens, capped, .. } = chat(provider, key, &call, &mut |_| {})?;
    Ok(Completion { text: said.text, tokens, capped })
}

/// Blocks, and hands each piece of text to `on_text` as it comes.
pub fn chat(
    provider: &Provider,
    key: Option<&str>,
    chat: &Chat,
    on_text: &mut dyn FnMut(&str),
) -> Result<Reply, CallError> {
    let reply = stream(provider, key, chat, on_text).map_err(|error| error.of(provider, key))?;
    // No call is free: an endpoint that does not count may send zeros.
    Ok(Reply { tokens: reply.tokens.filter(|tokens| *tokens != Tokens::default()), ..reply })
}

fn stream(
    provider: &Provider,
    key: Option<&str>,
    chat: &Chat,
    on_text: &mut dyn FnMut(&str),
) -> Result<Reply, CallError> {
    let (path, body, absorb): (_, _, fn(&mut Reply, &Value)) = match provider.dialect {
        Dialect::Anthropic => ("messages", anthropic::request(chat), anthropic::absorb),
        Dialect::OpenAi => ("chat/completions", openai::request(provider, chat), openai::absorb),
    };
    let cut = |cause: &str| CallError::midway(Failure::Backend, format!("the answer was cut short: {cause}"));
    let mut reply = Reply::default();
    for line in BufReader::new(http::send(provider, key, path, Some(&body), SILENCE_LIMIT)?).split(b'\n') {
        let line = line.map_err(|error| cut(&error.to_string()))?;
        let Some(data) = line.strip_prefix(b"data:").map(<[u8]>::trim_ascii) else { continue };
        if data == b"[DONE]" {
            break;
        }
        let event: Value = serde_json::from_slice(data).map_err(|_| cut("an event is not JSON"))?;
        if !event["error"].is_null() {
            return Err(streamed_error(&event["error"]));
        }
        let before = reply.said.text.len();
        absorb(&mut reply, &event);
        if reply.said.text.len() > before {
            on_text(&reply.said.text[before..]);
        }
    }
    if reply.finished { Ok(reply) } else { Err(cut("the stream ended early")) }
}

fn streamed_error(error: &Value) -> CallError {
    let by_type = (error["type"] == "rate_limit_error").then_some(Failure::Quota);
    let failure = error["code"].as_i64().and_then(failure_of_status).or(by_type);
    let reason = error["message"].as_str().map_or_else(|| error.to_string(), str::to_owned);
    CallError::midway(failure.unwrap_or(Failure::Backend), reason)
}

impl ToolCall {
    /// `None` if the model wrote anything but an object.
    pub fn parsed_arguments(&self) -> Option<Value> {
        let text = if self.arguments.trim().is_empty() { "{}" } else { &self.arguments };
        serde_json::from_str(text).ok().filter(Value::is_object)
    }
}

pub(super) fn count(value: &Value) -> Option<i64> {
    value.as_i64().map(|count| count.clamp(0, MAX_TOKENS))
}

pub(super) fn text_of(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Adds a streamed piece to a string in a block.
pub(super) fn append(field: &mut Value, piece: &str) {
    match field {
        Value::String(text) => text.push_str(piece),
        other => *other = piece.into(),
    }
}
