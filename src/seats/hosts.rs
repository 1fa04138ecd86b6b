//! The hosts that serve an agent's model, from its environment and the person's settings.

use serde_json::Value;

use super::{Agent, Env, confine};
use crate::model::Driver;

/// Each as `HOST:PORT`, in order and once.
pub fn of(agent: &Agent, env: &Env) -> Vec<String> {
    let settings = confine::their_settings(agent.driver, env);
    let mut urls = match agent.driver {
        Driver::Claude => claude(env, &settings),
        Driver::Codex => codex(env, &settings),
        Driver::Gemini => gemini(env),
        Driver::Kimi => kimi(env, &settings),
        Driver::OpenCode => opencode(&settings),
        Driver::Acp | Driver::Http | Driver::Command => Vec::new(),
    };
    urls.extend(agent.provider.as_ref().and_then(|provider| provider.base_url.clone()));
    let mut hosts: Vec<_> = urls.iter().filter_map(|url| host_and_port(url)).collect();
    hosts.sort();
    hosts.dedup();
    hosts
}

/// A bare name stands for HTTPS.
pub fn host_and_port(url: &str) -> Option<String> {
    let url: ureq::http::Uri = url.trim().parse().ok()?;
    let usual = if matches!(url.scheme_str(), Some("http" | "ws")) { 80 } else { 443 };
    Some(format!("{}:{}", url.host()?.to_ascii_lowercase(), url.port_u16().unwrap_or(usual)))
}

pub fn is_on(env: &Env, name: &str) -> bool {
    env.get(name).is_some_and(|value| ["1", "true", "yes", "on"].contains(&&*value.to_ascii_lowercase()))
}

fn first<'a>(env: &'a Env, names: &[&str]) -> Option<&'a str> {
    names.iter().filter_map(|name| env.get(*name)).map(String::as_str).find(|value| !value.is_empty())
}

fn owned(urls: &[&str]) -> Vec<String> {
    urls.iter().map(|url| (*url).to_owned()).collect()
}

/// The values of the variables whose names start and end in one of these ways.
fn named<'a>(env: &'a Env, starts: &'a [&str], ends: &'a [&str]) -> impl Iterator<Item = String> + 'a {
    let fits = |name: &str| {
        starts.iter().any(|start| name.starts_with(start)) && ends.iter().any(|end| name.ends_with(end))
    };
    env.iter().filter(move |(name, _)| fits(name)).map(|(_, value)| value.clone())
}

/// The text at `pointer` in each entry of a table.
fn in_each<'a>(table: &'a Value, pointer: &'a str) -> impl Iterator<Item = String> + 'a {
    let entries = table.as_object().into_iter().flat_map(|table| table.values());
    entries.filter_map(move |entry| Some(entry.pointer(pointer)?.as_str()?.to_owned()))
}

fn vertex(region: &str) -> String {
    match region {
        "global" => "aiplatform.googleapis.com".to_owned(),
        "us" | "eu" => format!("aiplatform.{region}.rep.googleapis.com"),
        _ => format!("{region}-aiplatform.googleapis.com"),
    }
}

fn aws_region(env: &Env) -> &str {
    first(env, &["AWS_REGION", "AWS_DEFAULT_REGION"]).unwrap_or("us-east-1")
}

fn claude(env: &Env, settings: &Value) -> Vec<String> {
    let mut env = env.clone();
    let theirs = settings["env"].as_object().into_iter().flatten();
    env.extend(theirs.filter_map(|(name, value)| Some((name.clone(), value.as_str()?.to_owned()))));
    let mut urls = owned(&["api.anthropic.com", "platform.claude.com"]);
    urls.extend(named(&env, &["ANTHROPIC_"], &["_BASE_URL"]));
    if is_on(&env, "CLAUDE_CODE_USE_BEDROCK") || is_on(&env, "CLAUDE_CODE_USE_MANTLE") {
        let small = first(&env, &["ANTHROPIC_SMALL_FAST_MODEL_AWS_REGION"]);
        for region in small.into_iter().chain([aws_region(&env)]) {
            urls.extend(["bedrock", "bedrock-runtime"].map(|name| format!("{name}.{region}.amazonaws.com")));
            urls.push(format!("bedrock-mantle.{region}.api.aws"));
        }
        urls.extend(named(&env, &["AWS_ENDPOINT_URL"], &["_URL", "_BEDROCK", "_BEDROCK_RUNTIME"]));
    }
    if is_on(&env, "CLAUDE_CODE_USE_VERTEX") {
        urls.push(vertex(first(&env, &["CLOUD_ML_REGION"]).unwrap_or("us-east5")));
        urls.extend(named(&env, &["VERTEX_REGION_"], &[""]).map(|region| vertex(&region)));
    }
    let resource = first(&env, &["ANTHROPIC_FOUNDRY_RESOURCE"]);
    urls.extend(resource.map(|resource| format!("{resource}.services.ai.azure.com")));
    urls
}

fn codex(env: &Env, settings: &Value) -> Vec<String> {
    let mut urls = owned(&["api.openai.com", "chatgpt.com", "auth.openai.com"]);
    urls.extend(named(env, &["OPENAI_", "CODEX_OSS_"], &["_BASE_URL"]));
    let provider = settings["model_provider"].as_str().unwrap_or_default();
    let theirs = [
        &settings["model_providers"][provider]["base_url"],
        &settings["openai_base_url"],
        &settings["chatgpt_base_url"],
    ];
    urls.extend(theirs.into_iter().filter_map(Value::as_str).map(str::to_owned));
    match provider {
        "ollama" => urls.push("http://localhost:11434".to_owned()),
        "lmstudio" => urls.push("http://localhost:1234".to_owned()),
        "amazon-bedrock" => {
            let region = settings["model_providers"][provider]["aws"]["region"].as_str();
            urls.push(format!("bedrock-mantle.{}.api.aws", region.unwrap_or(aws_region(env))));
        }
        _ => {}
    }
    urls
}

fn gemini(env: &Env) -> Vec<String> {
    let mut urls =
        owned(&["cloudcode-pa.googleapis.com", "generativelanguage.googleapis.com", "oauth2.googleapis.com"]);
    urls.extend(named(env, &["GOOGLE_", "CODE_ASSIST_"], &["_BASE_URL", "_ENDPOINT"]));
    urls.push(vertex(first(env, &["GOOGLE_CLOUD_LOCATION"]).unwrap_or("global")));
    urls
}

fn kimi(env: &Env, settings: &Value) -> Vec<String> {
    let mut urls = owned(&["api.kimi.com", "api.kimi.ai", "auth.kimi.com", "auth.kimi.ai"]);
    urls.extend(owned(&["api.moonshot.ai", "api.moonshot.cn"]));
    urls.extend(named(env, &["KIMI_"], &["_BASE_URL", "_OAUTH_HOST"]));
    urls.extend(in_each(&settings["providers"], "/base_url"));
    urls
}

fn opencode(settings: &Value) -> Vec<String> {
    let mut urls = owned(&["models.opencode.ai", "opencode.ai"]);
    urls.extend(in_each(&settings["provider"], "/options/baseURL"));
    urls
}
