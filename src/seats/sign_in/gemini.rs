//! Gemini CLI's sign-in. Google's refresh tokens can be used many times, so the seat gets copies.

use serde_json::Value;

use super::Lease;
use super::outside::Outside;
use super::variables::{GEMINI_PLAN, gemini_method, is_geminis, is_secret};
use crate::model::Driver;
use crate::providers::{Redactor, dotenv};
use crate::seats::{TurnSpec, servers, setup};

const KEY: &str = "GEMINI_API_KEY";

pub async fn lend(outside: &Outside<'_>, settings: &Value, lease: &mut Lease) {
    let theirs = |name| setup::theirs(Driver::Gemini, &outside.env, name);
    for name in ["oauth_creds.json", "google_accounts.json", "gemini-credentials.json"] {
        let text = setup::text(&theirs(name));
        lease.files.extend((!text.is_empty()).then_some((name, text)));
    }
    let variables = own_variables(outside.spec, &setup::text(&theirs(".env")));
    lease.files.extend((!variables.is_empty()).then_some((".env", variables)));
    let google = setup::read(&theirs("oauth_creds.json"));
    ["access_token", "refresh_token"]
        .iter()
        .filter_map(|name| google[name].as_str())
        .for_each(Redactor::also_hide);

    let kept = async |service, account| -> Option<Value> {
        let entry: Value = serde_json::from_str(&outside.keychain(service, account).await?).ok()?;
        Some(entry["token"].clone())
    };
    match gemini_method(&lease.env, settings) {
        Some("gemini-api-key") if !lease.env.contains_key(KEY) => {
            let token = kept("gemini-cli-api-key", "default-api-key").await.unwrap_or_default();
            lease.env.extend(token["accessToken"].as_str().map(|key| (KEY.to_owned(), key.to_owned())));
        }
        Some(GEMINI_PLAN) if google.is_null() => {
            let Some(token) = kept("gemini-cli-oauth", "main-account").await else { return };
            let names = ["accessToken", "refreshToken"];
            names.iter().filter_map(|name| token[name].as_str()).for_each(Redactor::also_hide);
            let file = serde_json::json!({ "access_token": token["accessToken"], "token_type": token["tokenType"],
                "refresh_token": token["refreshToken"], "expiry_date": token["expiresAt"], "scope": token["scope"] });
            lease.files.push(("oauth_creds.json", file.to_string()));
        }
        _ => {}
    }
}

/// The person's `.env` without the secrets that are neither Gemini's nor a chosen server's.
fn own_variables(spec: &TurnSpec, text: &str) -> String {
    let (own_servers, _) = servers::by_origin(&spec.job.agent, &spec.env);
    let for_servers: Vec<_> = own_servers.values().flat_map(servers::variables).collect();
    let mut kept = String::new();
    for entry in dotenv::parse(text) {
        let Ok(dotenv::Assignment { name, value }) = entry.parsed else { continue };
        if is_secret(&name, &value) {
            if !is_geminis(&name) && !for_servers.contains(&name) {
                continue;
            }
            Redactor::also_hide(&value);
        }
        kept.extend([&text[entry.span], "\n"]);
    }
    kept
}
