//! The environments of the person's shells, which may hold a CLI's sign-in.
//!
//! They are kept in memory only. A project records one variable, [`RECORD`], which names the sign-in
//! variables that its shell had and holds a short checksum in place of each secret. So a seat gets the
//! account of its own project's shell, and after a restart a missing key is noticed, not replaced.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::Env;
use super::session::fingerprint;
use super::sign_in::variables;

pub const RECORD: &str = "TRANTOR_SIGN_IN";
const SHELLS_KEPT: usize = 64;

/// The shell that a seat's project was started from. A seat gets only its own CLI's part of it.
#[derive(Clone, Default)]
pub struct Shell {
    pub env: Env,
    /// Variables that it had and whose values are gone. They are empty in `env`.
    pub lost: Vec<String>,
    /// The variables that config.toml sets for the seat.
    pub configured: Vec<String>,
}

impl std::fmt::Debug for Shell {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Shell")
    }
}

impl Shell {
    /// For a process that serves one seat, and whose own `env` came from a shell of the person's.
    pub fn new(env: Env, configured: Vec<String>) -> Self {
        Self { env, lost: Vec::new(), configured }
    }
}

#[derive(PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
enum Recorded {
    Value(String),
    Checksum(u32),
}

impl Recorded {
    fn fits(&self, value: &str) -> bool {
        match self {
            Self::Value(recorded) => recorded == value,
            Self::Checksum(recorded) => *recorded == checksum(value),
        }
    }
}

/// Enough to tell a few keys apart, and too short to confirm a guess at one.
fn checksum(value: &str) -> u32 {
    (fingerprint(value) % 1_000_003) as u32
}

/// Newest first.
pub struct Shells(Mutex<VecDeque<Arc<Env>>>);

impl Shells {
    /// `own` is the application's, which a shell started unless a service manager did.
    pub fn new(own: Env) -> Self {
        Self(Mutex::new([Arc::new(own)].into()))
    }

    pub fn remember(&self, env: Env) {
        let mut shells = self.0.lock();
        // Two commands of one shell differ in variables such as PWD, and must not push other shells out.
        shells.retain(|known| !lasting(known).eq(lasting(&env)));
        shells.push_front(Arc::new(env));
        shells.truncate(SHELLS_KEPT);
    }

    /// The value of [`RECORD`] for a shell. `None` if it has no sign-in variable.
    pub fn record(env: &Env) -> Option<String> {
        let named = variables::named_by_codex(env);
        let entry = |(name, value): (&String, &String)| {
            let is_secret = variables::is_secret(name, value) || named.contains(name);
            let recorded =
                if is_secret { Recorded::Checksum(checksum(value)) } else { Recorded::Value(value.clone()) };
            (name.clone(), recorded)
        };
        let sign_in = env.iter().filter(|(name, _)| variables::is_known(name) || named.contains(name));
        let record: BTreeMap<_, _> = sign_in.filter(|(_, value)| !value.is_empty()).map(entry).collect();
        (!record.is_empty()).then(|| serde_json::json!(record).to_string())
    }

    /// The newest shell that best fits a record, with exactly the record's sign-in variables.
    pub fn recall(&self, record: Option<&str>, configured: Vec<String>) -> Shell {
        let record: BTreeMap<String, Recorded> =
            record.and_then(|record| serde_json::from_str(record).ok()).unwrap_or_default();
        let shells = self.0.lock();
        let value_in =
            |shell: &Env, name: &str| shell.get(name).filter(|value| record[name].fits(value)).cloned();
        let fit = |shell: &&Arc<Env>| record.keys().filter(|name| value_in(shell, name).is_some()).count();
        let mut env = shells.iter().rev().max_by_key(fit).map(|shell| Env::clone(shell)).unwrap_or_default();
        env.retain(|name, _| !variables::is_known(name));
        let mut lost = Vec::new();
        for (name, recorded) in &record {
            let value = match recorded {
                Recorded::Value(value) => Some(value.clone()),
                Recorded::Checksum(_) => shells.iter().find_map(|shell| value_in(shell, name)),
            };
            lost.extend(value.is_none().then(|| name.clone()));
            env.insert(name.clone(), value.unwrap_or_default());
        }
        Shell { env, lost, configured }
    }
}

fn lasting(env: &Env) -> impl Iterator<Item = (&String, &String)> {
    env.iter().filter(|(name, value)| variables::is_known(name) || variables::is_secret(name, value))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn env(pairs: &[(&str, &str)]) -> Env {
        pairs.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect()
    }

    fn fresh() -> Shells {
        Shells(Mutex::default())
    }

    #[test]
    fn a_record_holds_no_secret() {
        let record = Shells::record(&env(&[
            ("ANTHROPIC_API_KEY", "hidden-1"),
            ("ANTHROPIC_BASE_URL", "https://me:hidden-2@gateway"),
            ("ANTHROPIC_CUSTOM_HEADERS", "x-team: hidden-3"),
            ("AWS_ACCESS_KEY_ID", "hidden-4"),
            ("AWS_PROFILE", "work"),
            ("UNRELATED", "hidden-5"),
        ]));
        let record = record.unwrap();
        assert!(!record.contains("hidden") && record.contains(r#""AWS_PROFILE":"work""#), "{record}");
        assert_eq!(Shells::record(&env(&[("PATH", "/bin")])), None);
    }

    #[test]
    fn each_project_gets_the_account_of_its_own_shell() {
        let (shells, [one, other]) =
            (fresh(), ["key-a", "key-b"].map(|key| env(&[("ANTHROPIC_API_KEY", key)])));
        shells.remember(one.clone());
        shells.remember(other.clone());
        for _ in 0..2 * SHELLS_KEPT {
            shells.remember(env(&[("PWD", &uuid::Uuid::new_v4().to_string())]));
        }
        for shell in [one, other] {
            assert_eq!(shells.recall(Shells::record(&shell).as_deref(), Vec::new()).env, shell);
        }
        assert!(!shells.recall(None, Vec::new()).env.contains_key("ANTHROPIC_API_KEY"));
    }

    #[test]
    fn after_a_restart_settings_are_known_and_a_key_is_lost_until_its_shell_is_seen() {
        let shell = env(&[("ANTHROPIC_AUTH_TOKEN", "key-a"), ("ANTHROPIC_BASE_URL", "https://gateway")]);
        let (shells, record) = (fresh(), Shells::record(&shell));
        shells.remember(env(&[("ANTHROPIC_AUTH_TOKEN", "key-b")]));
        let recalled = shells.recall(record.as_deref(), Vec::new());
        assert_eq!(recalled.lost, ["ANTHROPIC_AUTH_TOKEN"]);
        assert_eq!(
            recalled.env,
            env(&[("ANTHROPIC_AUTH_TOKEN", ""), ("ANTHROPIC_BASE_URL", "https://gateway")])
        );
        shells.remember(shell.clone());
        assert_eq!(shells.recall(record.as_deref(), Vec::new()).env, shell);
    }
}
