//! Gemini CLI's sign-in. Google's refresh tokens can be used many times, so the seat gets copies.

use serde_json::Value;

use super::Lease;
use super::outside::Outside;
use super::variables::{GEMINI_PLAN, gemini_method};
use crate::model::Driver;
use crate::providers::Redactor;
use crate::seats::setup;

const KEY: &str = "GEMINI_API_KEY";

pub async fn lend(outside: &Outside<'_>, settings: &Value, lease: &mut Lease) {
    let theirs = |name| setup::theirs(Driver::Gemini, &outside.env, name);
    for name in ["oauth_creds.json", "google_accounts.json", "gemini-credentials.json", ".env"] {
        let text = setup::text(&theirs(name));
        lease.files.extend((!text.is_empty()).then_some((name, text)));
    }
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
