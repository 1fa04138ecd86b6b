//! The merge queue as it is shown: a card's place in it, flaky tests, and where a goal's time went.

use std::time::Duration;

use super::*;

views! {
    pub struct InLine {
        /// The card that has not landed yet, and that this one is tested on top of.
        pub on_top_of: Option<CardId>,
        /// When its gate began. `None` while it waits for a slot.
        pub since: Option<Time>,
        /// If every gate is green and takes as long as the last.
        pub lands_at: Option<Time>,
    }

    pub struct FlakyRate {
        /// Empty for the whole gate.
        pub name: String,
        pub failures: i64,
        pub runs: i64,
        /// The card that is offered to fix it.
        pub card: CardId,
    }

    /// Each second counts once: for the model if any turn ran, else for the gate if any did.
    #[derive(Copy, Default)]
    pub struct GoalTime {
        pub model_seconds: u64,
        pub gate_seconds: u64,
        pub waiting_seconds: u64,
    }
}

impl GoalTime {
    pub fn of(whole: Duration, turns: Vec<(Time, Time)>, gates: Vec<(Time, Time)>) -> Self {
        let (busy, model) = (covered([&turns[..], &gates].concat()), covered(turns));
        let seconds = |span: Duration| span.as_secs_f64().round() as u64;
        Self {
            model_seconds: seconds(model),
            gate_seconds: seconds(busy - model),
            waiting_seconds: seconds(whole.saturating_sub(busy)),
        }
    }
}

fn covered(mut spans: Vec<(Time, Time)>) -> Duration {
    spans.sort();
    let (mut total, mut reached) = (Duration::ZERO, Time::default());
    for (start, end) in spans {
        total += end.since(start.max(reached));
        reached = reached.max(end);
    }
    total
}

impl std::fmt::Display for GoalTime {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let [model, gate, waiting] = [self.model_seconds, self.gate_seconds, self.waiting_seconds]
            .map(|seconds| jiff::SignedDuration::from_secs(seconds as i64));
        write!(f, "{model:#} in models, {gate:#} in the gate, {waiting:#} waiting")
    }
}

impl std::fmt::Display for FlakyRate {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { name, failures, runs, card } = self;
        let name = if name.is_empty() { "the gate".to_owned() } else { text::headline(name, 160) };
        write!(f, "{name} failed {failures} of {runs} runs (card #{card})")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn time_that_overlaps_counts_once() {
        let spans =
            |spans: &[(i64, i64)]| spans.iter().map(|(a, b)| (Time(a * 1000), Time(b * 1000))).collect();
        let time = GoalTime::of(
            Duration::from_secs(200),
            spans(&[(0, 40), (10, 30), (35, 70)]),
            spans(&[(60, 90), (100, 105)]),
        );
        assert_eq!(time.to_string(), "1m 10s in models, 25s in the gate, 1m 45s waiting");
    }
}
