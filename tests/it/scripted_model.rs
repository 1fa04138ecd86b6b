//! A scripted model on loopback, for the real agent CLIs and the HTTP seats to talk to.
//!
//! It speaks Anthropic Messages, OpenAI Responses, chat completions and Gemini's API. A closure decides
//! every answer from the conversation alone; nothing here is a language model. It knows nothing of the crate, so that unit
//! tests and integration tests can both include it.

#[path = "scripted_model/chat.rs"]
mod chat;
#[path = "scripted_model/listing.rs"]
mod listing;

use std::collections::BTreeMap;
use std::io::Write;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;

use serde_json::{Value, json};
use tiny_http::{Request, Server};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Vendor {
    Anthropic,
    OpenAi,
    /// Chat completions.
    Chat,
    Gemini,
}

/// One request, in the same form for every vendor.
#[derive(Clone, Debug)]
pub struct Conversation {
    pub vendor: Vendor,
    pub model: String,
    pub key: String,
    /// The system and developer messages, and the context that the CLI adds by itself.
    pub instructions: String,
    /// Every prompt of the session, oldest first.
    pub user_texts: Vec<String>,
    /// The results since the last prompt, so their number is the step that this turn has reached.
    pub tool_results: Vec<String>,
    /// Sorted. The relay's tools go by their plain names, such as `relay_send`.
    pub tools: Vec<String>,
    /// A request that the CLI makes for itself, such as for a title.
    pub is_side_request: bool,
    pub is_sub_agent: bool,
    /// The request as it came.
    pub body: Value,
}

impl Conversation {
    pub fn prompt(&self) -> &str {
        self.user_texts.last().map_or("", String::as_str)
    }

    /// Whether a prompt, or a tool result since the last one, has these words.
    pub fn has(&self, words: &str) -> bool {
        self.user_texts.iter().chain(&self.tool_results).any(|text| text.contains(words))
    }
}

#[derive(Clone, Debug)]
pub enum Step {
    Text(String),
    Shell(String),
    /// A relay tool, such as `relay_send`, and its arguments.
    Relay(&'static str, Value),
    /// One of the CLI's own tools, by its own name, and its arguments.
    Tool(&'static str, Value),
    /// Starts a sub-agent in the background.
    SubAgent(String),
    /// The step, in a session that holds this many more tokens, all cached.
    Holding(i64, Box<Step>),
    /// The step, from an endpoint that reports no usage.
    Uncounted(Box<Step>),
    HttpError(u16),
    Refusal {
        status: u16,
        message: &'static str,
        retry_after: Option<u32>,
    },
    /// A subscription's limit, which resets at these seconds since the epoch.
    Quota(i64),
    /// A response that stops halfway.
    Cut,
    /// A response that starts and never goes on.
    Hang,
}

/// The tokens of all whole responses. `input` excludes both kinds of cached input.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Served {
    pub input: i64,
    pub output: i64,
    pub cache_read: i64,
    pub cache_write: i64,
}

#[derive(Default)]
struct Ledger {
    conversations: Vec<Conversation>,
    served: [Served; 4],
    hanging: Vec<Box<dyn Write + Send>>,
}

pub struct ScriptedModel {
    server: Arc<Server>,
    ledger: Arc<Mutex<Ledger>>,
    listener: Option<JoinHandle<()>>,
}

impl ScriptedModel {
    /// Each request has a thread of its own, so the script may block.
    pub fn start(script: impl Fn(&Conversation) -> Step + Send + Sync + 'static) -> Self {
        let server = Arc::new(Server::http("127.0.0.1:0").unwrap());
        let ledger = Arc::new(Mutex::new(Ledger::default()));
        let shared = Arc::new((script, ledger.clone()));
        let requests = server.clone();
        let listener = std::thread::spawn(move || {
            for request in requests.incoming_requests() {
                let shared = shared.clone();
                std::thread::spawn(move || serve(request, &shared.0, &shared.1));
            }
        });
        Self { server, ledger, listener: Some(listener) }
    }

    pub fn served(&self, vendor: Vendor) -> Served {
        self.ledger.lock().unwrap().served[vendor as usize]
    }

    pub fn conversations(&self) -> Vec<Conversation> {
        self.ledger.lock().unwrap().conversations.clone()
    }

    pub fn url(&self) -> String {
        format!("http://{}/v1", self.server.server_addr())
    }

    /// The `env` of a Kimi seat that talks to this model, under the name `acme-large`.
    pub fn kimi_env(&self) -> BTreeMap<String, String> {
        table(&[
            ("KIMI_MODEL_BASE_URL", &self.url()),
            ("KIMI_MODEL_API_KEY", "scripted-key"),
            ("KIMI_MODEL_NAME", "acme-large"),
            ("KIMI_DISABLE_TELEMETRY", "1"),
        ])
    }

    /// The `env` of a Gemini seat that talks to this model. Writes the settings under `gemini_home`.
    pub fn gemini_env(&self, gemini_home: &Path) -> BTreeMap<String, String> {
        let settings = json!({ "privacy": { "usageStatisticsEnabled": false }, "model": { "name": "gemini-2.5-pro" },
            "security": { "auth": { "selectedType": "gemini-api-key" } } });
        std::fs::create_dir_all(gemini_home.join(".gemini")).unwrap();
        std::fs::write(gemini_home.join(".gemini/settings.json"), settings.to_string()).unwrap();
        table(&[
            ("GEMINI_CLI_HOME", gemini_home.to_str().unwrap()),
            ("GOOGLE_GEMINI_BASE_URL", self.url().trim_end_matches("/v1")),
            ("GEMINI_API_KEY", "scripted-key"),
        ])
    }

    /// The `env` that keeps OpenCode from fetching its catalog and its packages from anywhere else.
    pub fn opencode_env(&self) -> BTreeMap<String, String> {
        table(&[("OPENCODE_DISABLE_MODELS_FETCH", "1"), ("npm_config_registry", &self.url())])
    }

    /// The `env` of a Claude Code seat that talks to this model.
    pub fn claude_env(&self) -> BTreeMap<String, String> {
        table(&[
            ("ANTHROPIC_BASE_URL", &format!("http://{}", self.server.server_addr())),
            ("ANTHROPIC_API_KEY", "scripted-key"),
            ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
            ("CLAUDE_CODE_MAX_RETRIES", "1"),
        ])
    }

    /// The `env` of a Codex seat that talks to this model. Writes the config.toml of `codex_home`.
    pub fn codex_env(&self, codex_home: &Path) -> BTreeMap<String, String> {
        let config = format!(
            "model_provider = 'scripted'\ncheck_for_update_on_startup = false\nanalytics.enabled = false\n\n\
             [model_providers.scripted]\nname = 'scripted'\nbase_url = 'http://{}/v1'\n\
             env_key = 'SCRIPTED_MODEL_KEY'\nwire_api = 'responses'\n\
             request_max_retries = 0\nstream_max_retries = 1\n",
            self.server.server_addr()
        );
        std::fs::create_dir_all(codex_home).unwrap();
        std::fs::write(codex_home.join("config.toml"), config).unwrap();
        table(&[("CODEX_HOME", codex_home.to_str().unwrap()), ("SCRIPTED_MODEL_KEY", "scripted-key")])
    }
}

impl Drop for ScriptedModel {
    fn drop(&mut self) {
        self.server.unblock();
        let _ = self.listener.take().map(JoinHandle::join);
    }
}

fn table(pairs: &[(&str, &str)]) -> BTreeMap<String, String> {
    pairs.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect()
}

const STREAM: &str = "Content-Type: text/event-stream\r\n";
const JSON: &str = "Content-Type: application/json\r\n";

fn serve(mut request: Request, script: &impl Fn(&Conversation) -> Step, ledger: &Mutex<Ledger>) {
    let body: Value = serde_json::from_reader(request.as_reader()).unwrap_or_default();
    let mut conversation = match request.url().split('?').next() {
        Some("/v1/messages") => read_anthropic(&request, &body),
        // Vertex and Bedrock.
        Some(path)
            if path.ends_with(":streamRawPredict") || path.ends_with("/invoke-with-response-stream") =>
        {
            read_anthropic(&request, &body)
        }
        Some("/v1/responses") => read_openai(&request, &body),
        Some("/v1/chat/completions") => chat::read_chat(&body),
        Some(path) if path.ends_with(":streamGenerateContent") => chat::read_gemini(&body),
        // Gemini's web search is a model call of its own.
        Some(path) if path.ends_with(":generateContent") => {
            let found = json!({ "content": { "role": "model", "parts": [{ "text": "found" }] }, "finishReason": "STOP" });
            return reply(request, 200, JSON, &json!({ "candidates": [found] }).to_string());
        }
        Some("/v1/models") => {
            let page = listing::page(request.url(), header(&request, "anthropic-version").is_some());
            return reply(request, 200, JSON, &page.to_string());
        }
        _ => return reply(request, 404, JSON, "{}"),
    };
    let key = header(&request, "x-api-key").or(header(&request, "authorization")).unwrap_or_default();
    (conversation.model, conversation.key) = (text(&body["model"]).into(), key.replace("Bearer ", ""));
    conversation.body = body.clone();
    let number = {
        let mut ledger = ledger.lock().unwrap();
        ledger.conversations.push(conversation.clone());
        ledger.conversations.len() as i64
    };
    // No two calls cost the same, so a call that is counted in place of another shows.
    let cache_write = if matches!(conversation.vendor, Vendor::Chat | Vendor::Gemini) { 0 } else { 30 };
    let usual = Served { input: 1000 + number, output: 100 + number, cache_read: 200, cache_write };
    let (used, step) = match script(&conversation) {
        Step::Holding(held, step) => (Served { cache_read: usual.cache_read + held, ..usual }, *step),
        Step::Uncounted(step) => (Served::default(), *step),
        step => (usual, step),
    };
    let mut events = match conversation.vendor {
        Vendor::Anthropic => anthropic_events(&step, &body, number, used),
        Vendor::Chat => chat::chat_events(&step, &body, number, used),
        Vendor::Gemini => chat::gemini_events(&step, &body, used),
        Vendor::OpenAi => openai_events(&step, &conversation, number, used),
    };
    for event in events.iter_mut().filter(|_| used == Served::default()) {
        for (place, empty) in [
            ("/usage", json!({})),
            ("/message/usage", json!({})),
            ("/response/usage", Value::Null),
            ("/usageMetadata", Value::Null),
        ] {
            event.pointer_mut(place).into_iter().for_each(|usage| *usage = empty.clone());
        }
    }
    let frame = |event: &Value| match (event.as_str(), event["type"].as_str()) {
        (Some(mark), _) => format!("data: {mark}\n\n"),
        (_, Some(name)) => format!("event: {name}\ndata: {event}\n\n"),
        _ => format!("data: {event}\n\n"),
    };
    match step {
        Step::HttpError(status) => {
            let error = json!({ "type": "error", "error": { "type": "api_error", "message": "scripted" } });
            // Spares the tests a minute of OpenCode's backoff.
            let soon = if conversation.vendor == Vendor::Chat { "retry-after-ms: 10\r\n" } else { "" };
            reply(request, status, &format!("{JSON}{soon}"), &error.to_string());
        }
        Step::Refusal { status, message, retry_after } => {
            let after = retry_after.map(|seconds| format!("Retry-After: {seconds}\r\n")).unwrap_or_default();
            let error = json!({ "error": { "message": message } });
            reply(request, status, &format!("{JSON}{after}"), &error.to_string());
        }
        Step::Quota(resets_at) => {
            let headers = format!(
                "{JSON}anthropic-ratelimit-unified-status: rejected\r\n\
                 anthropic-ratelimit-unified-representative-claim: five_hour\r\n\
                 anthropic-ratelimit-unified-reset: {resets_at}\r\nx-codex-primary-used-percent: 100\r\n\
                 x-codex-primary-window-minutes: 300\r\nx-codex-primary-reset-at: {resets_at}\r\n"
            );
            let error =
                json!({ "type": "usage_limit_reached", "message": "scripted", "resets_at": resets_at });
            reply(request, 429, &headers, &json!({ "type": "error", "error": error }).to_string());
        }
        Step::Cut => reply(request, 200, STREAM, &frame(&events[0])),
        Step::Hang => {
            let mut socket = request.into_writer();
            let _ =
                write!(socket, "HTTP/1.1 200 OK\r\n{STREAM}Connection: close\r\n\r\n{}", frame(&events[0]));
            let _ = socket.flush();
            ledger.lock().unwrap().hanging.push(socket);
        }
        _ => {
            let mut ledger = ledger.lock().unwrap();
            let total = &mut ledger.served[conversation.vendor as usize];
            total.input += used.input;
            total.output += used.output;
            total.cache_read += used.cache_read;
            total.cache_write += used.cache_write;
            drop(ledger);
            reply(request, 200, STREAM, &events.iter().map(frame).collect::<String>());
        }
    }
}

/// Closes the connection, because an idle one holds a thread of the server's pool.
fn reply(request: Request, status: u16, headers: &str, body: &str) {
    let head = format!("HTTP/1.1 {status} Scripted\r\n{headers}Content-Length: {}\r\n", body.len());
    let mut socket = request.into_writer();
    // The CLI may have been killed meanwhile.
    let _ = write!(socket, "{head}Connection: close\r\n\r\n{body}").and_then(|()| socket.flush());
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Content is a string or a list of blocks.
fn texts(content: &Value) -> Vec<&str> {
    content
        .as_str()
        .into_iter()
        .chain(list(content).iter().filter_map(|block| block["text"].as_str()))
        .collect()
}

/// Each CLI puts the server's name before a relay tool in its own way.
fn plain(tool: &str) -> &str {
    let bare = ["mcp__relay__", "mcp_relay_", "relay_"].iter().filter_map(|server| tool.strip_prefix(server));
    bare.into_iter().find(|name| name.starts_with("relay_")).unwrap_or(tool)
}

fn header<'a>(request: &'a Request, name: &'static str) -> Option<&'a str> {
    request.headers().iter().find(|header| header.field.equiv(name)).map(|header| header.value.as_str())
}

impl Conversation {
    fn new(vendor: Vendor, instructions: &Value, is_sub_agent: bool) -> Self {
        Self {
            vendor,
            model: String::new(),
            key: String::new(),
            instructions: texts(instructions).join("\n"),
            user_texts: Vec::new(),
            tool_results: Vec::new(),
            tools: Vec::new(),
            is_side_request: false,
            is_sub_agent,
            body: Value::Null,
        }
    }

    fn hear(&mut self, message: &Value) {
        let added = [
            "<session_context>",
            "<system-reminder>",
            "<environment_context>",
            "# AGENTS.md",
            "<turn_aborted>",
            "[Request ",
        ];
        for said in texts(&message["content"]) {
            match text(&message["role"]) {
                "assistant" => {}
                "user" if !added.iter().any(|mark| said.trim_start().starts_with(mark)) => {
                    self.user_texts.push(said.to_owned());
                    self.tool_results.clear();
                }
                _ => self.instructions.extend(["\n", said]),
            }
        }
    }

    fn offer(&mut self, tools: &Value) {
        for tool in list(tools) {
            if tool["type"] == "namespace" {
                self.offer(&tool["tools"]);
                continue;
            }
            let name = tool["name"].as_str().unwrap_or(text(&tool["type"]));
            // Codex offers newer models one tool that runs JavaScript, and lists the rest in its text.
            let lines = text(&tool["description"]).lines().filter(|_| name == "exec");
            let nested = lines.filter_map(|line| line.strip_prefix("### `")?.split('`').next());
            self.tools.extend(nested.chain([name]).map(|name| plain(name).into()));
        }
        self.tools.sort();
        self.tools.dedup();
    }
}

fn read_anthropic(request: &Request, body: &Value) -> Conversation {
    let is_sub_agent = header(request, "x-claude-code-agent-id").is_some();
    let mut conversation = Conversation::new(Vendor::Anthropic, &body["system"], is_sub_agent);
    conversation.offer(&body["tools"]);
    conversation.tools.retain(|name| name != "DeferredToolPlaceholder");
    conversation.is_side_request = conversation.tools.is_empty();
    for message in list(&body["messages"]) {
        let results = list(&message["content"]).iter().filter(|block| block["type"] == "tool_result");
        conversation.tool_results.extend(results.map(|result| texts(&result["content"]).join("\n")));
        conversation.hear(message);
    }
    conversation
}

fn read_openai(request: &Request, body: &Value) -> Conversation {
    let is_sub_agent = header(request, "x-openai-subagent").is_some();
    let mut conversation = Conversation::new(Vendor::OpenAi, &body["instructions"], is_sub_agent);
    conversation.offer(&body["tools"]);
    let about = header(request, "x-codex-turn-metadata").and_then(|json| serde_json::from_str(json).ok());
    conversation.is_side_request = about.is_some_and(|about: Value| about["request_kind"] != "turn");
    for item in list(&body["input"]) {
        conversation.offer(&item["tools"]);
        if text(&item["type"]).ends_with("_call_output") {
            let output = texts(&item["output"]).join("\n");
            // Codex puts a status and timings first.
            let output = output.split_once("Output:\n").map_or(&*output, |(_, rest)| rest.trim_start());
            conversation.tool_results.push(output.to_owned());
        }
        conversation.hear(item);
    }
    conversation
}

fn anthropic_events(step: &Step, request: &Value, number: i64, used: Served) -> Vec<Value> {
    let call = match step {
        Step::Shell(command) => Some(("Bash".to_owned(), json!({ "command": command }))),
        Step::Relay(tool, arguments) => Some((chat::relay_tool(request, tool), arguments.clone())),
        Step::Tool(tool, arguments) => Some((tool.to_string(), arguments.clone())),
        Step::SubAgent(task) => Some((
            "Agent".to_owned(),
            json!({ "description": "help", "prompt": task, "run_in_background": true }),
        )),
        _ => None,
    };
    let (block, delta, stop_reason) = match call {
        Some((name, input)) => (
            json!({ "type": "tool_use", "id": format!("toolu_{number}"), "name": name, "input": {} }),
            json!({ "type": "input_json_delta", "partial_json": input.to_string() }),
            "tool_use",
        ),
        None => (
            json!({ "type": "text", "text": "" }),
            json!({ "type": "text_delta", "text": said(step) }),
            "end_turn",
        ),
    };
    // As from the real service, the first output count is provisional.
    let usage = json!({ "input_tokens": used.input, "output_tokens": 1,
        "cache_read_input_tokens": used.cache_read, "cache_creation_input_tokens": used.cache_write });
    let message = json!({ "id": format!("msg_{number}"), "type": "message", "role": "assistant",
        "model": request["model"], "content": [], "usage": usage });
    vec![
        json!({ "type": "message_start", "message": message }),
        json!({ "type": "content_block_start", "index": 0, "content_block": block }),
        json!({ "type": "content_block_delta", "index": 0, "delta": delta }),
        json!({ "type": "content_block_stop", "index": 0 }),
        json!({ "type": "message_delta", "delta": { "stop_reason": stop_reason },
            "usage": { "output_tokens": used.output } }),
        json!({ "type": "message_stop" }),
    ]
}

fn openai_events(step: &Step, conversation: &Conversation, number: i64, used: Served) -> Vec<Value> {
    let id = format!("item_{number}");
    let function = |namespace: Option<&str>, name: &str, arguments: &Value| {
        json!({ "type": "function_call", "call_id": id, "namespace": namespace, "name": name,
            "arguments": arguments.to_string() })
    };
    let custom = |name: &str, input: &str| json!({ "type": "custom_tool_call", "call_id": id, "name": name, "input": input });
    let call = |namespace: Option<&str>, name: &str, arguments: &Value| {
        if conversation.tools.iter().any(|tool| tool == "exec") {
            let name = namespace.map_or(name.to_owned(), |namespace| format!("{namespace}__{name}"));
            let print = "text(r.content ? r.content.map(c => c.text).join('\\n') : r.output ?? r)";
            custom("exec", &format!("const r = await tools.{name}({arguments}); {print}"))
        } else if let Some(input) = arguments.as_str() {
            custom(name, input)
        } else {
            function(namespace, name, arguments)
        }
    };
    let message =
        |content: Value| json!({ "type": "message", "role": "assistant", "id": id, "content": content });
    let mut events =
        vec![json!({ "type": "response.created", "response": { "id": format!("resp_{number}") } })];
    let item = match step {
        Step::Shell(command) => {
            call(None, "exec_command", &json!({ "cmd": command, "yield_time_ms": 30_000 }))
        }
        Step::Relay(tool, arguments) => call(Some("mcp__relay"), tool, arguments),
        Step::Tool(tool, arguments) => call(None, tool, arguments),
        Step::SubAgent(task) => {
            function(Some("collaboration"), "spawn_agent", &json!({ "task_name": "help", "message": task }))
        }
        _ => {
            events.push(json!({ "type": "response.output_item.added", "item": message(json!([])) }));
            events.push(json!({ "type": "response.output_text.delta", "item_id": id, "delta": said(step) }));
            message(json!([{ "type": "output_text", "text": said(step) }]))
        }
    };
    let input = used.input + used.cache_read + used.cache_write;
    let usage = json!({ "input_tokens": input, "output_tokens": used.output, "total_tokens": input + used.output,
        "input_tokens_details": { "cached_tokens": used.cache_read, "cache_write_tokens": used.cache_write } });
    events.push(json!({ "type": "response.output_item.done", "item": item }));
    events.push(
        json!({ "type": "response.completed", "response": { "id": format!("resp_{number}"), "usage": usage,
        "service_tier": conversation.body["service_tier"] } }),
    );
    events
}

fn said(step: &Step) -> &str {
    if let Step::Text(text) = step { text } else { "" }
}
