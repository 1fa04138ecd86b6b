//! Who should do which work, and what it will cost.
//!
//! Pure: the same situation always gets the same advice. It knows no seat, key or database; the
//! engine tells it what can run now.

mod estimate;
mod route;
mod scores;
#[cfg(test)]
mod tests;

use std::fmt;

use serde::{Deserialize, Serialize};

pub use estimate::{Estimate, Range, Sample};
pub use route::{MAX_NEW_SEATS, advise};
pub use scores::{Basis, Benchmarks, Candidate, Score, cheapest_capable, pick};

use super::{CardId, Difficulty, Name, Price};

text_enum! {
    Mode {
        /// One seat of the lead's own CLI does it all.
        Solo = "solo",
        /// Cheap stateless calls do it all.
        Scrooge = "scrooge",
        Crew = "crew",
        /// Seats build, and cheap calls do the rest.
        Hybrid = "hybrid",
    }
}

text_enum! {
    /// How long a build will run.
    Horizon {
        Short = "short",
        Medium = "medium",
        Long = "long",
    }
}

text_enum! {
    /// What a quota pool's plan means for routing.
    Tier {
        /// Every token is money.
        Api = "api",
        /// A subscription whose quota is scarce.
        Capped = "capped",
        /// A subscription large enough that only the context window matters.
        High = "high",
        /// The person rules this pool out.
        Off = "none",
        Unknown = "unknown",
    }
}

impl Tier {
    /// Vendors name their plans freely, so any other name is a capped subscription.
    pub fn of_plan(plan: &str) -> Self {
        match plan.to_lowercase().as_str() {
            "api" => Self::Api,
            "none" => Self::Off,
            plan if plan.starts_with("max") || plan.starts_with("ultra") => Self::High,
            _ => Self::Capped,
        }
    }
}

/// A piece of work as someone describes it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Package {
    pub title: String,
    /// Medium when left out.
    pub difficulty: Option<Difficulty>,
    /// Such as `code` or `summarize`.
    pub kind: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Job {
    pub package: Package,
    /// A card needs a worktree, so it never goes to a stateless call. Jobs of one card are its tries.
    pub card: Option<CardId>,
    /// The seat that the lead or the person chose.
    pub named: Option<Name>,
    /// Jobs of one wave can run at the same time.
    pub wave: usize,
}

/// A seat that could do work.
#[derive(Clone, Debug)]
pub struct Offer {
    pub seat: Name,
    pub standing: Standing,
    pub pool: String,
    pub vendor: String,
    pub tier: Tier,
    /// Its model's name is empty until one is pinned or seen.
    pub candidate: Candidate,
    /// A script costs what it reports, so only the ledger can forecast it.
    pub script: bool,
    /// Its recent cards in this installation.
    pub record: Vec<Sample>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    /// In the crew, and able to run now.
    Ready,
    /// Gets only the jobs that name it.
    Reserved,
    /// A yes would seat it.
    New,
    /// The same, and of the lead's own CLI.
    Own,
}

pub struct Situation {
    pub jobs: Vec<Job>,
    pub horizon: Option<Horizon>,
    pub lead: Tier,
    /// Then nobody new is seated, even if none of the crew can run now.
    pub crew_seated: bool,
    /// The earlier of two equal offers wins.
    pub offers: Vec<Offer>,
    /// The models that a stateless call can reach.
    pub scrooge: Vec<Candidate>,
    /// Stands in for a model whose price is not known.
    pub frontier: Price,
}

/// Printed by `--json` and stored with a goal, so fields are only ever added.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Advice {
    pub mode: Mode,
    pub why: String,
    pub routes: Vec<Route>,
    pub seats: Vec<Name>,
    pub why_seats: String,
    pub estimate: Estimate,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Route {
    pub card: Option<CardId>,
    pub title: String,
    pub difficulty: Difficulty,
    /// `None` for a stateless call, and when no seat can run now.
    pub seat: Option<Name>,
    pub scrooge: bool,
    pub model: Option<String>,
    pub pool: Option<String>,
    pub score: Option<Score>,
    pub reason: String,
    /// API-equivalent; `None` is unknown.
    pub cost_usd: Option<Range>,
    /// Seats too weak to take it over while its own is busy.
    pub unsuited: Vec<Name>,
}

impl Route {
    /// The seat's name, or what stands in for one.
    pub fn executor(&self) -> &str {
        match &self.seat {
            Some(seat) => seat,
            None if self.scrooge => "scrooge",
            None => "any crew seat",
        }
    }

    /// Who does it, for how much, and why.
    pub fn decision(&self) -> String {
        let cost = self.cost_usd.map(|range| format!(", {range}")).unwrap_or_default();
        format!("{}{cost}: {}", self.executor(), self.reason)
    }
}

impl Advice {
    /// One advice from that of each project, since each has seats of its own.
    pub fn of_projects(mut parts: Vec<(Name, Self)>) -> Option<Self> {
        if parts.len() < 2 {
            return parts.pop().map(|(_, advice)| advice);
        }
        let each = |field: fn(&Self) -> &String| {
            let lines = parts.iter().map(|(project, part)| format!("in {project}, {}", field(part)));
            lines.collect::<Vec<_>>().join("; ")
        };
        let mut routes: Vec<_> = parts.iter().flat_map(|(_, part)| part.routes.clone()).collect();
        routes.sort_by_key(|route| route.card);
        let tier_of = |route: &Route| {
            let mut pools = parts.iter().flat_map(|(_, part)| &part.estimate.pools);
            pools.find(|pool| Some(&pool.pool) == route.pool.as_ref()).map_or(Tier::Api, |pool| pool.tier)
        };
        Some(Self {
            mode: Mode::Crew,
            why: each(|part| &part.why),
            why_seats: each(|part| &part.why_seats),
            seats: parts.iter().flat_map(|(_, part)| part.seats.clone()).collect(),
            estimate: Estimate::of(&routes, tier_of),
            routes,
        })
    }
}

/// All but the routes.
impl fmt::Display for Advice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "Mode: {} ({})", self.mode, self.why)?;
        writeln!(f, "Seats: {} ({})", self.seats.len(), self.why_seats)?;
        write!(f, "Estimate: {}", self.estimate)
    }
}
