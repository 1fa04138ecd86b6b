//! What a driver says about a turn: tokens, cost, who pays, and how it failed.

use std::ops::Add;

use serde::{Deserialize, Serialize};

use super::{Money, Time};

/// Token counts that do not overlap: `input` excludes both kinds of cached input.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tokens {
    pub input: i64,
    pub output: i64,
    pub cache_read: i64,
    pub cache_write: i64,
}

impl Add for Tokens {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self {
            input: self.input.saturating_add(other.input),
            output: self.output.saturating_add(other.output),
            cache_read: self.cache_read.saturating_add(other.cache_read),
            cache_write: self.cache_write.saturating_add(other.cache_write),
        }
    }
}

/// What one model used in one turn so far.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ModelUsage {
    pub model: String,
    pub tokens: Tokens,
    pub tier: PriceTier,
    /// The CLI's own figure for exactly these tokens, where it gives one.
    pub reported_cost: Option<Money>,
}

/// What makes calls to one model differ in price.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct PriceTier {
    pub service: Service,
    /// Their prompts were above the model's long-context threshold.
    pub long: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Service {
    #[default]
    Standard,
    Flex,
    Priority,
    Ultrafast,
}

impl Service {
    /// From a provider's or a CLI's name for it.
    pub fn named(name: &str) -> Self {
        match name {
            "flex" => Self::Flex,
            "priority" | "fast" => Self::Priority,
            "ultrafast" => Self::Ultrafast,
            _ => Self::Standard,
        }
    }
}

/// Model calls that were read from a CLI's own logs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Spent {
    pub calls: Vec<ModelUsage>,
    /// There was also a call whose tokens are not known.
    pub uncounted: bool,
}

impl Spent {
    pub fn is_nothing(&self) -> bool {
        self.calls.is_empty() && !self.uncounted
    }
}

/// How far a CLI's logs have been booked.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct UsageCursor {
    /// Earlier calls in a log that is not known yet are not booked.
    pub since: Option<Time>,
    /// By path.
    pub logs: std::collections::BTreeMap<String, LogPosition>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct LogPosition {
    pub offset: u64,
    pub since: Time,
    /// The latest calls, by id, as far as they are booked.
    pub recent: Vec<(String, Tokens)>,
    /// That of the latest request, where a count does not name it.
    pub model: String,
    /// The tier that the log last named.
    #[serde(default)]
    pub service: Service,
    /// An answer whose count has not come yet.
    pub unbilled: Option<String>,
}

/// Dollars per million tokens of one model, and where the numbers came from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Price {
    pub provider: String,
    pub model: String,
    pub input: Money,
    pub output: Money,
    pub cache_read: Money,
    pub cache_write: Money,
    pub window: Option<i64>,
    pub output_cap: Option<i64>,
    pub origin: String,
    /// `YYYY-MM-DD`.
    pub date: String,
}

impl Price {
    pub fn cost(&self, tokens: Tokens) -> Money {
        let part = |count: i64, rate: Money| i128::from(count) * i128::from(rate.0);
        let total = part(tokens.input, self.input)
            + part(tokens.output, self.output)
            + part(tokens.cache_read, self.cache_read)
            + part(tokens.cache_write, self.cache_write);
        Money(i64::try_from(total / 1_000_000).unwrap_or(i64::MAX))
    }
}

/// How much of a subscription's rolling window is used.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PlanWindow {
    /// 300 for the five-hour window, 10080 for the weekly one.
    pub minutes: i64,
    pub used_percent: Option<f64>,
    pub resets_at: Option<Time>,
}

text_enum! {
    /// What pays for a turn.
    Billing {
        Plan = "plan",
        Api = "api",
        Unknown = "unknown",
    }
}

text_enum! {
    Driver {
        Claude = "claude",
        Codex = "codex",
        OpenCode = "opencode",
        Kimi = "kimi",
        Gemini = "gemini",
        /// Any other program that speaks the Agent Client Protocol.
        Acp = "acp",
        /// A provider's API, with no CLI.
        Http = "http",
        Command = "command",
    }
}

impl Driver {
    /// Whether usage comes while a turn runs, so that a cost ceiling can stop it.
    pub fn meters_mid_turn(self) -> bool {
        !matches!(self, Self::Acp | Self::Command)
    }

    /// Whether it can build a card.
    pub fn has_disk(self) -> bool {
        self != Self::Http
    }

    pub fn has_screen(self) -> bool {
        !matches!(self, Self::Acp | Self::Http | Self::Command)
    }

    /// Whether its models are written `PROVIDER/MODEL`.
    pub fn is_routed(self) -> bool {
        matches!(self, Self::OpenCode | Self::Http)
    }
}

text_enum! {
    /// The API that a provider speaks.
    Dialect {
        Anthropic = "anthropic",
        OpenAi = "openai",
    }
}

text_enum! {
    /// The tools of its own CLI that a seat may use without asking.
    DiskAccess {
        None = "none",
        Read = "read",
        Write = "write",
    }
}

text_enum! {
    Failure {
        Backend = "backend",
        Quota = "quota",
        Auth = "auth",
        Config = "config",
        Crash = "crash",
        Ceiling = "ceiling",
    }
}
