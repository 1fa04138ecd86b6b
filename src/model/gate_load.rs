//! What a project's gate has been seen to cost, and so how many of them can run at once.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::MOST_GATES;

/// For a quicker gate, another worktree costs more than it saves.
const WORTH_A_SLOT: Duration = Duration::from_secs(1);
/// A run that takes this many times as long beside others is starved of something.
const STARVED: f64 = 1.5;
/// After this many runs alone, a limit that starvation set is tried one higher.
const RUNS_BEFORE_RETRY: u32 = 8;
/// This many green runs beside others, for each that failed there, show that runs do not collide.
const GREENS_FOR_TRUST: u32 = 3;

/// What one run of a command took.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Effort {
    pub wall: Duration,
    pub cpu: Duration,
}

#[derive(Clone, Debug, Default)]
pub struct GateLoad {
    /// The last whole green run that had the project to itself.
    alone: Option<Effort>,
    /// The processors that one run keeps busy.
    cores: f64,
    /// From runs that were slow beside others. It also covers what is spent in a server or a container.
    limit: Option<usize>,
    runs_alone: u32,
    green_together: u32,
    /// Runs that failed beside others and passed alone.
    failed_together: u32,
}

/// What the queue is told.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Capacity {
    pub slots: usize,
    /// How long one gate takes.
    pub duration: Duration,
    pub collides: bool,
}

impl GateLoad {
    /// A whole green run, with the most that ran at once meanwhile. A `cold` one was the first in its worktree.
    pub fn passed(&mut self, effort: Effort, at_once: usize, cold: bool) {
        let cores = effort.cpu.as_secs_f64() / effort.wall.as_secs_f64().max(1e-3);
        if at_once == 1 {
            // Busy seats can make a run look lighter than it is, so the figure falls only by half.
            (self.alone, self.cores) = (Some(effort), cores.max(self.cores / 2.0));
            self.runs_alone += 1;
            if self.runs_alone.is_multiple_of(RUNS_BEFORE_RETRY) {
                self.limit = self.limit.map(|limit| limit + 1);
            }
            return;
        }
        self.green_together += 1;
        let Some(alone) = self.alone.filter(|_| !cold) else { return };
        let slowdown = effort.wall.as_secs_f64() / alone.wall.as_secs_f64().max(1e-3);
        self.cores = self.cores.max(cores);
        self.limit = match slowdown > STARVED {
            true => Some(((at_once as f64 / slowdown).round() as usize).max(1)),
            false => self.limit.map(|limit| limit + 1),
        };
    }

    /// A run failed, and the same tree then passed.
    pub fn recovered(&mut self, failed_beside_others: bool) {
        match failed_beside_others {
            true => self.failed_together += 1,
            // It fails by itself too, so the earlier failures need not have been collisions.
            false => self.failed_together = 0,
        }
    }

    /// Whether a failure beside other runs can be taken for the tree's own.
    pub fn runs_well_together(&self) -> bool {
        self.green_together >= GREENS_FOR_TRUST * (self.failed_together + 1)
    }

    pub fn capacity(&self, machine_cores: usize) -> Capacity {
        let duration = self.alone.unwrap_or_default().wall;
        let collides = self.failed_together >= 2 && self.failed_together * 2 >= self.green_together;
        let fitting = (machine_cores as f64 / self.cores.max(1e-3)) as usize;
        let slots = match collides || duration < WORTH_A_SLOT {
            true => 1,
            false => fitting.min(self.limit.unwrap_or(MOST_GATES)).clamp(1, MOST_GATES),
        };
        Capacity { slots, duration, collides }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn effort(wall: f64, cpu: f64) -> Effort {
        Effort { wall: Duration::from_secs_f64(wall), cpu: Duration::from_secs_f64(cpu) }
    }

    fn after_one_run(wall: f64, cpu: f64) -> GateLoad {
        let mut load = GateLoad::default();
        load.passed(effort(wall, cpu), 1, true);
        load
    }

    #[test]
    fn the_slots_follow_the_processors_that_a_run_keeps_busy() {
        let slots = [(60.0, 450.0), (60.0, 110.0), (60.0, 1.0), (0.2, 0.0)]
            .map(|(wall, cpu)| after_one_run(wall, cpu).capacity(8).slots);
        assert_eq!((slots, GateLoad::default().capacity(8).slots), ([1, 4, MOST_GATES, 1], 1));
    }

    #[test]
    fn runs_that_slow_each_other_down_get_fewer_slots() {
        let mut load = after_one_run(60.0, 1.0);
        load.passed(effort(600.0, 1.0), 8, true);
        assert_eq!(load.capacity(8).slots, MOST_GATES);
        load.passed(effort(240.0, 1.0), 8, false);
        assert_eq!(load.capacity(8).slots, 2);
    }

    #[test]
    fn runs_that_fail_only_beside_others_collide() {
        let mut load = after_one_run(60.0, 1.0);
        load.passed(effort(60.0, 1.0), 3, false);
        (0..2).for_each(|_| load.recovered(true));
        assert!(load.capacity(8).collides && load.capacity(8).slots == 1 && !load.runs_well_together());
        load.recovered(false);
        assert!(!load.capacity(8).collides);
    }
}
