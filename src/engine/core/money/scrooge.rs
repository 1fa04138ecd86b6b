//! One stateless call to the cheapest capable model, as a turn of the ledger.
//!
//! The most that it can cost is booked before it is made, so that calls side by side cannot pass
//! a ceiling together. Its end replaces that with what it did cost.

use trantor_model::advisor::{Candidate, cheapest_capable};
use trantor_providers::{CallError, Completion, Provider, builtin_prices};

use super::advice::{frontier_price, stored_benchmarks};
use super::guards::admit_call;
use super::ledger::book_cost;
use crate::core::prelude::*;
use crate::core::{mail, projects};

/// Prose takes about four bytes a token, and code about three.
const BYTES_PER_TOKEN: usize = 3;

fn output_cap(difficulty: Difficulty, price: &Price) -> i64 {
    let wanted = match difficulty {
        Difficulty::Easy => 4096,
        Difficulty::Medium => 8192,
        Difficulty::Hard => 16_384,
    };
    price.output_cap.filter(|cap| *cap > 0).map_or(wanted, |cap| cap.min(wanted))
}

pub fn scrooge(
    tx: &Tx,
    actor: &Actor,
    prompt: &str,
    task: Option<&str>,
    difficulty: Option<Difficulty>,
) -> Result<Step<view::Delegated>> {
    checked_text("prompt", prompt)?;
    let conversation = match &actor.seat {
        Some(seat) => mail::current_conversation(tx, actor, seat)?,
        None => mail::notices_of(tx, &projects::working_project(tx, actor)?.id)?,
    };
    let usual = if matches!(task, Some("reason" | "verify")) { Difficulty::Medium } else { Difficulty::Easy };
    let call = ModelCall {
        conversation,
        turn: actor.turn,
        by_person: actor.is_person(),
        difficulty: difficulty.unwrap_or(usual),
        input_tokens: prompt.len().div_ceil(BYTES_PER_TOKEN) as i64,
    };
    errand(errands::Scrooge { call, prompt: tx.store.redact(prompt).into_owned() })
}

/// Each priced model of these providers, as `PROVIDER/MODEL`.
pub(super) fn cheap_models(tx: &Tx, providers: &[Provider]) -> Result<Vec<Candidate>> {
    let (benchmarks, mut candidates) = (stored_benchmarks(tx)?, Vec::new());
    for provider in providers {
        let builtin = builtin_prices().iter().filter(|price| price.provider == *provider.name);
        let builtin = builtin.filter(|_| provider.models.is_empty()).map(|price| &price.model);
        for id in provider.models.iter().map(|model| &model.id).chain(builtin) {
            let model = provider.qualified(id);
            let Some(price) = price_of(tx, &model).or(provider.price(id)) else { continue };
            let price = Price { provider: provider.name.to_string(), ..price.clone() };
            candidates.push(benchmarks.candidate(&model, Some(price)));
        }
    }
    Ok(candidates)
}

pub fn admit_model_call(tx: &mut Tx, call: &ModelCall, providers: &[Provider]) -> Result<Permit> {
    if tx.killed {
        return Err(Error::refused(Wait::Killed));
    }
    let (input, difficulty) = (call.input_tokens, call.difficulty);
    let mut models = cheap_models(tx, providers)?;
    if models.is_empty() {
        return Err(Error::refused(
            "no provider has both a key and a priced model; see `trantor provider add` and `trantor prices set`",
        ));
    }
    let fits =
        |price: &Price| price.window.is_none_or(|window| input + output_cap(difficulty, price) <= window);
    models.retain(|model| model.price.as_ref().is_some_and(fits));
    let Some(Candidate { model, price: Some(price), score }) = cheapest_capable(difficulty, &models).cloned()
    else {
        return Err(Error::refused(format!("a prompt of about {input} tokens fits no model; send less")));
    };
    let (output_cap, conversation) = (output_cap(difficulty, &price), tx.store.get(&call.conversation)?);
    let most = price.cost(Tokens { input, output: output_cap, ..Tokens::default() });
    admit_call(tx, &conversation, call.turn, most)?;
    let provider = providers.iter().find(|provider| *provider.name == price.provider);
    let turn = tx.store.insert(Turn {
        model: Some(model),
        billing: provider.map_or(Billing::Unknown, Provider::billing),
        ..blank_turn(
            tx,
            Address::Client { name: Name::slug("scrooge", "scrooge"), client: conversation.client.clone() },
            &conversation,
        )
    })?;
    let (client, project) = (conversation.client.clone(), conversation.project.clone());
    tx.store.insert(Delegation { id: turn.id, client, project, at: tx.now, cost: None, frontier: None })?;
    let event = tx.event(EventKind::TurnStarted, format!("{} started turn {}", turn.seat, turn.id));
    tx.log(event.in_conversation(&conversation).about(turn.id.0))?;
    let (id, model) = (turn.id, turn.model.clone().unwrap_or_default());
    book_model_call(tx, call, turn, most)?;
    Ok(Permit { turn: id, model, price, score, output_cap })
}

fn book_model_call(tx: &mut Tx, call: &ModelCall, turn: Turn, cost: Money) -> Result<()> {
    let before = turn.cost.unwrap_or_default();
    if let Some(run) = call.turn.and_then(|turn| tx.running_mut(turn)) {
        run.delegated = run.delegated + cost - before;
    }
    // The person's calls have nothing to do with each other, so they do not fill a conversation.
    if call.by_person {
        let forgive =
            |conversation: &mut Conversation| conversation.forgiven = conversation.forgiven + cost - before;
        tx.store.update(&turn.conversation, forgive)?;
    }
    book_cost(tx, turn, Some(cost))
}

pub fn model_call_ended(
    tx: &mut Tx,
    call: &ModelCall,
    Permit { turn: id, model, price, score, .. }: Permit,
    result: Result<Completion, CallError>,
) -> Result<Step> {
    let tokens = match &result {
        Ok(completion) => completion.tokens,
        Err(error) => (!error.maybe_billed).then(Tokens::default),
    };
    let cost = tokens.map(|tokens| price.cost(tokens));
    let mut turn = tx.store.get::<Turn>(&id)?;
    turn.outcome = if result.is_ok() { Outcome::Ok } else { Outcome::Failed };
    (turn.failure, turn.reason) = result.as_ref().err().map(|e| (e.failure, e.reason.clone())).unzip();
    turn.ended_at = Some(tx.now);
    let event = tx.event(EventKind::TurnEnded, format!("{} ended turn {id}: {}", turn.seat, turn.outcome));
    tx.log(event.in_conversation(&tx.store.get(&turn.conversation)?).about(id.0))?;
    match tokens.zip(cost) {
        Some((tokens, cost)) => {
            turn.set_tokens(tokens);
            book_model_call(tx, call, turn, cost)?;
        }
        // Its conversation and its goal go on counting the most that it could have cost.
        None => tx.store.save(&Turn { cost: None, ..turn })?,
    }
    let Completion { text, capped, .. } = match result {
        Ok(completion) => completion,
        Err(CallError { failure, reason, .. }) => {
            return Ok(Step::Refusal(Error::failed(format!("{model} gave no answer ({failure}): {reason}"))));
        }
    };
    let frontier = frontier_price(tx)?;
    let (frontier_model, frontier_usd) = (frontier.model.clone(), tokens.map(|tokens| frontier.cost(tokens)));
    tx.store.update(&id, |call: &mut Delegation| (call.cost, call.frontier) = (cost, frontier_usd))?;
    let saved_usd = frontier_usd.zip(cost).map(|(frontier, cost)| frontier - cost);
    let receipt =
        view::Receipt { turn: id, model, score, tokens, cost_usd: cost, saved_usd, frontier_model, capped };
    json(view::Delegated { text: tx.store.redact(&text).into_owned(), receipt })
}

/// Calls that the last process did not live to see answered.
pub fn close_lost_model_calls(tx: &Tx) -> Result<()> {
    for turn in tx.store.running_turns()? {
        if tx.store.find::<Delegation>(&turn.id)?.is_some() {
            tx.store.save(&Turn {
                outcome: Outcome::Orphaned,
                cost: None,
                ended_at: Some(tx.now),
                ..turn
            })?;
        }
    }
    Ok(())
}
