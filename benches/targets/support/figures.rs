//! Samples, and the lines of the table that they become.

use std::fmt;
use std::time::Instant;

/// How many seconds `work` takes.
pub fn timed(work: impl FnOnce()) -> f64 {
    let began = Instant::now();
    work();
    began.elapsed().as_secs_f64()
}

#[derive(Clone, Default)]
pub struct Samples(pub Vec<f64>);

impl Samples {
    pub fn push(&mut self, sample: f64) {
        self.0.push(sample);
    }

    /// By nearest rank.
    pub fn percentile(&self, percent: usize) -> f64 {
        let mut sorted = self.0.clone();
        sorted.sort_by(f64::total_cmp);
        sorted[(sorted.len() * percent).div_ceil(100) - 1]
    }

    pub fn median(&self) -> f64 {
        self.percentile(50)
    }
}

#[derive(Clone, Copy)]
pub enum Unit {
    Seconds,
    PerSecond,
    Bytes,
    Count,
}

impl Unit {
    fn show(self, value: f64) -> String {
        match self {
            Self::Seconds if value >= 1.0 => format!("{value:.2} s"),
            Self::Seconds if value >= 0.1 => format!("{:.0} ms", value * 1e3),
            Self::Seconds if value >= 0.01 => format!("{:.1} ms", value * 1e3),
            Self::Seconds => format!("{:.2} ms", value * 1e3),
            Self::PerSecond => format!("{value:.0}/s"),
            Self::Bytes => format!("{:.1} MB", value / 1e6),
            Self::Count => format!("{value:.0}"),
        }
    }
}

/// What our figure must be, as a multiple of the other.
#[derive(Clone, Copy)]
pub enum Target {
    AtLeast(f64),
    AtMost(f64),
    Zero,
    /// The line is there for context.
    None,
}

pub struct Line {
    pub work: String,
    pub unit: Unit,
    pub ours: f64,
    pub beside: (&'static str, f64),
    pub target: Target,
}

impl Line {
    pub const HEADER: &str = "| Row | Work | Trantor | Peer or floor | Ratio | Target | Result |\n\
                              | --- | --- | --- | --- | --- | --- | --- |";

    pub fn new(
        work: impl Into<String>,
        unit: Unit,
        ours: f64,
        beside: (&'static str, f64),
        target: Target,
    ) -> Self {
        Self { work: work.into(), unit, ours, beside, target }
    }
}

impl fmt::Display for Line {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { work, unit, ours, beside: (name, theirs), target } = self;
        let ratio = ours / theirs;
        let (target, met) = match *target {
            Target::AtLeast(least) => (format!("≥ {least}"), Some(ratio >= least)),
            Target::AtMost(most) => (format!("≤ {most}"), Some(ratio <= most)),
            Target::Zero => ("0".to_owned(), Some(*ours == 0.0)),
            Target::None => (String::new(), None),
        };
        let result = met.map_or("", |met| if met { "met" } else { "**missed**" });
        let ratio = match ratio {
            _ if !ratio.is_finite() => String::new(),
            ..0.1 => format!("{ratio:.3}"),
            _ => format!("{ratio:.2}"),
        };
        let (ours, theirs) = (unit.show(*ours), unit.show(*theirs));
        write!(out, "| {work} | {ours} | {name}: {theirs} | {ratio} | {target} | {result} |")
    }
}
