//! The same faults, among cards that several seats build.

use super::*;
use crate::core::{AttemptNews, AttemptOrder, AttemptTask, Compared};

const ONE_TRY: &str = "at most one try of a card wins, and a try never lands by itself";
const RUNS: u64 = 12;

impl World {
    fn meddle_with_tries(&mut self) {
        self.watching_starts(|world| {
            let ((project, _), id) = (world.pick(&PROJECTS), CardId(world.number()));
            let (attempts, title) =
                (Some(world.random.u32(1..=3)), Some(format!("tried {}", secret_of(project))));
            let command = match world.below(40) {
                0 => commands::CardAdd(CardFields { title, attempts, ..CardFields::default() }).into(),
                1 => {
                    commands::CardEdit { id, fields: CardFields { attempts, ..CardFields::default() } }.into()
                }
                2..=9 => return world.someone_picks(),
                10..=20 if !world.rig.effects.is_empty() => return world.play_effect(8),
                _ => return,
            };
            world.attempt(Caller::Person, Some(project), command);
        });
        self.check_tries();
    }

    /// Also a seat that was not asked, and for a try that has not passed.
    fn someone_picks(&mut self) {
        let contests = self.rig.core.tx.store.undecided_contests().unwrap();
        let mut callers: Vec<_> = self.rig.turns.keys().map(|turn| Caller::Turn(*turn)).collect();
        callers.push(Caller::Person);
        if !contests.is_empty() {
            let (id, attempt) = (self.pick(&contests).id, self.random.u32(1..=3).to_string());
            let caller = self.pick(&callers);
            self.attempt(caller, None, commands::CardPick { id, attempt, why: None }.into());
        }
    }

    /// False if no card waits for the person's pick.
    pub fn person_picks(&mut self) -> bool {
        let store = &self.rig.core.tx.store;
        let contests = store.undecided_contests().unwrap();
        let Some(contest) = contests.iter().find(|one| one.stage == ContestStage::AskingPerson) else {
            return false;
        };
        let tries = store.attempts_of(contest.id).unwrap();
        let passed = tries.iter().find(|one| one.state == AttemptState::Passed).expect(promises::ALL_ENDS);
        let pick =
            commands::CardPick { id: contest.id, attempt: passed.number.to_string(), why: None }.into();
        self.attempt(Caller::Person, None, pick).is_some()
    }

    pub fn attempt_task_ends(&mut self, order: AttemptOrder, luck: usize) -> Report {
        let gated = match order.task {
            _ if self.rig.killed || luck == 0 => Gated::Interrupted,
            AttemptTask::Adopt { .. } => Gated::Attempts(AttemptNews::Adopted),
            AttemptTask::Compare(survivors) => {
                let mut compared = Vec::new();
                for one in &survivors {
                    let others = survivors.iter().filter(|other| other.id != one.id);
                    let run = |tests_of| CrossRun {
                        tests_of,
                        result: self.pick(CrossResult::ALL),
                        failed: Vec::new(),
                    };
                    let cross_runs = others.map(|other| other.number).map(run).collect();
                    compared.push(Compared {
                        id: one.id,
                        cross_runs,
                        diff: secret_of(&order.lane.project.id),
                    });
                }
                Gated::Attempts(AttemptNews::Compared(compared))
            }
        };
        Report::Gated { landing: order.landing, gated }
    }

    fn check_tries(&mut self) {
        let store = &self.rig.core.tx.store;
        for card in store.cards(&Within::All, None, None).unwrap().items {
            let (tries, mut rounds_won) = (store.attempts_of(card.id).unwrap(), BTreeSet::new());
            let is_under_way =
                store.find::<Contest>(&card.id).unwrap().is_some_and(|one| one.stage.is_under_way());
            assert!(!is_under_way || card.status().is_open(), "{}: {card:?} has tries", promises::ALL_ENDS);
            for one in tries {
                assert!(one.state != AttemptState::Won || rounds_won.insert(one.round), "{ONE_TRY}: {one:?}");
                assert!(self.landed.values().all(|work| work.card != Some(one.id)), "{ONE_TRY}: {one:?}");
                let own = store.get::<Card>(&one.id).unwrap();
                let is_built = one.state == AttemptState::Building;
                assert!(own.status().is_open() == is_built && (is_under_way || !is_built), "{one:?} {own:?}");
                let is_approved = card.goal.is_none_or(|goal| self.approved_goals.contains(&goal));
                assert!(is_approved || !is_built, "{}: {one:?}", promises::A_YES);
                self.seen.insert(format!("{} try", one.state));
            }
        }
    }
}

#[test]
fn no_sequence_of_faults_stalls_a_card_with_tries_or_lands_two() {
    run_seeds(
        World::new,
        World::meddle_with_tries,
        RUNS,
        "building try,passed try,failed try,dropped try,won try",
    );
}
