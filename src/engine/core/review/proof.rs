//! A card's proof: keeping it, and what follows when it shows lost tests or raises a doubt.

use super::checks::settings_for;
use crate::core::cards;
use crate::core::prelude::*;

/// How many tests a bounce or a request for a verdict tells of, and how much of each message.
const TESTS_TOLD: usize = 20;
const MESSAGE_BYTES: usize = 1500;

/// Why a gate is red: in a line, and for the seat that must mend it. `output` is its last lines.
pub fn why_red(failures: &[FailedTest], output: &str) -> (String, String) {
    let Some(first) = failures.first() else {
        let mut last: Vec<_> = output.lines().rev().take(2).map(|line| text::headline(line, 80)).collect();
        last.reverse();
        return (last.join(" "), format!("Its last lines:\n{output}"));
    };
    let others = name_some(failures[1..].iter().map(|test| &test.name));
    let others = match failures.len() {
        1 => others,
        2 => format!("; so does {others}"),
        _ => format!("; so do {others}"),
    };
    let message = text::headline(&first.message, 120);
    let message = if message.is_empty() { message } else { format!(" ({message})") };
    // A runner that names a test and no cause has it in its output.
    let is_terse = failures.iter().take(TESTS_TOLD).any(|test| test.message.trim().is_empty());
    let output = if is_terse { format!("\nIts last lines:\n{output}") } else { String::new() };
    let gist = format!("{} fails{message}{others}", text::headline(&first.name, 160));
    (gist, format!("These tests fail:\n{}{output}", told(failures)))
}

/// Each test with its message.
fn told(failures: &[FailedTest]) -> String {
    let one = |test: &FailedTest| {
        let message = text::abridged(test.message.trim(), MESSAGE_BYTES).replace('\n', "\n    ");
        format!("- {}\n    {message}", test.name).trim_end().to_owned()
    };
    let mut lines: Vec<_> = failures.iter().take(TESTS_TOLD).map(one).collect();
    lines.extend((failures.len() > TESTS_TOLD).then(|| format!("and {} more", failures.len() - TESTS_TOLD)));
    lines.join("\n")
}

/// `None` unless it is of the work that the card has now.
fn current_proof(tx: &Tx, card: &Card) -> Result<Option<CardProof>> {
    Ok(tx.store.find::<CardProof>(&card.id)?.filter(|row| Some(&row.work) == card.work.as_ref()))
}

pub fn proof_order(tx: &Tx, card: &Card) -> Result<ProofOrder> {
    let (earlier, accepted) = current_proof(tx, card)?.map(|row| (row.proof, row.accepted)).unzip();
    let needs_test = sheet_of(tx, card.id)?.needs_test;
    let Proof { lost, changed, .. } = tx.store.proof(card.id)?.unwrap_or_default();
    let deleted = lost.into_iter().filter(|test| test.how == TestLoss::Deleted).map(|test| test.name);
    Ok(ProofOrder {
        needs_test,
        earlier,
        warned_about: deleted.chain(changed).collect(),
        accepted: accepted.unwrap_or_default(),
    })
}

pub fn keep_proof(tx: &Tx, landing: LandingId, proof: Proof) -> Result<()> {
    let landing = tx.store.get::<Landing>(&landing)?;
    let Some(id) = landing.card.filter(|_| landing.state == LandingState::Gating) else { return Ok(()) };
    let card = tx.store.get::<Card>(&id)?;
    let (accepted, accepted_by) =
        current_proof(tx, &card)?.map(|row| (row.accepted, row.accepted_by)).unzip();
    let (accepted, accepted_by) = (accepted.unwrap_or_default(), accepted_by.flatten());
    let work = card.work.clone().unwrap_or_default();
    save_proof(tx, &card, CardProof { id, work, proof, accepted, accepted_by })
}

/// Only the person turns a rule off, so what passes that way is theirs.
fn save_proof(tx: &Tx, card: &Card, mut row: CardProof) -> Result<()> {
    let (doubts, off) = (row.proof.doubts(), settings_for(tx, card)?.off);
    let by = row.accepted_by.clone().filter(|_| doubts.is_subset(&row.accepted)).unwrap_or(Address::Human);
    let is_settled = !doubts.is_empty() && row.proof.open_doubts(&row.accepted, &off).is_empty();
    row.proof.accepted_by = is_settled.then_some(by);
    tx.store.put_proof(row)
}

pub fn open_doubts(tx: &Tx, card: &Card) -> Result<BTreeSet<Doubt>> {
    let Some(row) = current_proof(tx, card)?.filter(|row| !row.proof.doubts().is_empty()) else {
        return Ok(BTreeSet::new());
    };
    Ok(row.proof.open_doubts(&row.accepted, &settings_for(tx, card)?.off))
}

/// A verdict covers the doubts that there are now. A later run may raise others.
pub(super) fn accept_doubts(tx: &Tx, card: &Card, by: Address) -> Result<()> {
    let Some(row) = current_proof(tx, card)?.filter(|row| !row.proof.doubts().is_empty()) else {
        return Ok(());
    };
    save_proof(tx, card, CardProof { accepted: row.proof.doubts(), accepted_by: Some(by), ..row })
}

/// Empty if the card needs no second opinion.
pub(super) fn doubted(tx: &Tx, card: &Card) -> Result<Vec<Doubted>> {
    let (doubts, proof) = (open_doubts(tx, card)?, tx.store.proof(card.id)?.unwrap_or_default());
    let mut parts = Vec::new();
    if let Some(Deletion { files, of }) = proof.deleted.filter(|_| doubts.contains(&Doubt::Deletion)) {
        parts.push(Doubted::Deletion { files, of });
    }
    if doubts.iter().any(|doubt| matches!(doubt, Doubt::RunnerAware(_))) {
        parts.push(Doubted::RunnerAware { places: name_some(&proof.runner_aware).into() });
    }
    parts.extend(doubts.contains(&Doubt::UnbuiltTest).then_some(Doubted::UnbuiltTest));
    if doubts.iter().any(|doubt| matches!(doubt, Doubt::ChangedTest(_))) {
        parts.push(Doubted::ChangedTests { tests: name_some(&proof.changed).into() });
    }
    Ok(parts)
}

/// The part of a request for a verdict that puts the doubts. Empty if there are none.
pub(super) fn question_about_doubts(tx: &Tx, card: &Card) -> Result<String> {
    let doubts = doubted(tx, card)?.cause();
    if doubts.is_empty() {
        return Ok(doubts);
    }
    let failures = tx.store.proof(card.id)?.unwrap_or_default().failures;
    let mut text = format!("\n{}", include_str!("../../prompts/second_opinion.txt"));
    if card.seat.as_ref() == Some(&card.author) {
        text += "The seat that built this card also wrote its text, so that text alone does not show what was asked for.\n";
    }
    text += &data_block("kind=\"doubt\"", &format!("{doubts}\n{}", told(&failures)));
    if let Some(goal) = card.goal {
        text += &data_block("kind=\"goal\"", &text::abridged(&tx.store.get::<Goal>(&goal)?.text, 8000));
    }
    Ok(text)
}

pub(super) fn tests_lost(tx: &mut Tx, card: Card, lost: &[LostTest]) -> Result<()> {
    let (id, mut names) = (card.id, name_some(lost));
    let changed = name_some(tx.store.proof(id)?.unwrap_or_default().changed);
    if !changed.is_empty() {
        names += &format!("; the old versions of these fail too: {changed}");
    }
    let listed: String = lost.iter().take(TESTS_TOLD).map(|test| format!("- {test}\n")).collect();
    let more = lost.len().checked_sub(TESTS_TOLD + 1).map(|more| format!("and {} more\n", more + 1));
    let details = format!(
        "The gate exits with 0, but these tests run without your work and do not pass with it:\n{listed}{}Have each run and pass again. If the card changes what one checks, keep the test and make it expect the new result: someone else then decides whether the card asked for that. If the card ends what a deleted test checked, leave it deleted and end your turn, and that is decided in the same way.",
        more.unwrap_or_default()
    );
    let (are_all, tests) = (|how| lost.iter().all(|test| test.how == how), names.into());
    let reason = if are_all(TestLoss::Failed) {
        Bounce::FailingTests { tests }
    } else if are_all(TestLoss::Deleted) {
        Bounce::DeletedTests { card: id, tests }
    } else {
        Bounce::SkippedTests { card: id, tests }
    };
    cards::bounce(tx, card, reason, details)
}

pub(super) fn tests_made_flaky(tx: &mut Tx, card: Card, tests: &[FailedTest]) -> Result<()> {
    let names =
        name_some(tests.iter().map(|test| if test.name.is_empty() { "the gate" } else { &test.name }));
    let reason = Bounce::FlakyTests { card: card.id, tests: names.into() };
    let details = format!(
        "These tests failed and then passed on the same files. Your work adds them, or they do not fail without it. Find the cause, such as timing, order or shared state, and remove it:\n{}",
        told(tests)
    );
    cards::bounce(tx, card, reason, details)
}

pub(super) fn test_missing(tx: &mut Tx, card: Card) -> Result<()> {
    let reason = Bounce::MissingTest { card: card.id };
    let details = "This card must bring a test that fails without your change and passes with it. The gate ran your tests without your code, and none failed. Write one that shows the fault.";
    cards::bounce(tx, card, reason, details)
}

pub fn worth_a_look(tx: &Tx, cards: &[Card]) -> Result<Option<String>> {
    let landed = cards.iter().filter(|card| card.status() == CardStatus::Done);
    Ok(view::worth_a_look(&concerns_of(tx, landed.map(|card| card.id))?))
}

pub fn concerns_of(tx: &Tx, cards: impl IntoIterator<Item = CardId>) -> Result<Vec<view::CardConcern>> {
    let mut concerns = Vec::new();
    for card in cards {
        concerns.extend(view::CardConcern::all_of(card, tx.store.proof(card)?.as_ref()));
    }
    Ok(concerns)
}
