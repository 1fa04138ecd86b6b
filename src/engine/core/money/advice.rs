//! Tells the Advisor what can run now, and keeps the advice that a goal's plan was shown with.

use trantor_model::advisor::*;
use trantor_providers::Provider;
use trantor_store::CardOutcome;

use super::ledger::list_prices;
use super::models::usual_pick;
use super::scrooge::cheap_models;
use crate::core::prelude::*;

const MAX_PACKAGES: usize = 200;
/// How many of a seat's latest cards, at each difficulty, speak for it.
const RECORD_LENGTH: usize = 20;
/// What savings are measured against, and what a model of unknown price is taken to cost.
const FRONTIER_MODEL: &str = "claude-opus-5-6";

/// The plan that the person declared for each pool.
type Plans = BTreeMap<String, String>;

/// What is known about all seats alike.
struct Market {
    benchmarks: Benchmarks,
    plans: Plans,
    seats: Vec<Seat>,
    outcomes: Vec<CardOutcome>,
}

pub(super) fn stored_benchmarks(tx: &Tx) -> Result<Benchmarks> {
    tx.store.setting("benchmarks")
}

pub fn frontier_price(tx: &Tx) -> Result<&Price> {
    price_of(tx, FRONTIER_MODEL).ok_or_else(|| Error::failed(format!("{FRONTIER_MODEL} has no price")))
}

pub fn scores(tx: &Tx) -> Result<Items<Candidate>> {
    let benchmarks = stored_benchmarks(tx)?;
    let prices = list_prices(tx).items.into_iter();
    let mut all: Vec<_> =
        prices.map(|price| benchmarks.candidate(&price.model.clone(), Some(price))).collect();
    let unpriced = benchmarks.beyond(all.iter().map(|one| &*one.model));
    all.extend(unpriced.iter().map(|model| benchmarks.candidate(model, None)));
    all.sort_by(|a, b| (a.score.capability, &a.model).cmp(&(b.score.capability, &b.model)));
    Ok(Items::whole(all))
}

pub fn declared_plans(tx: &Tx) -> Result<Items<view::PoolPlan>> {
    let plans = tx.store.plans()?.into_iter();
    Ok(Items::whole(
        plans.map(|(pool, plan)| view::PoolPlan { tier: Tier::of_plan(&plan), pool, plan }).collect(),
    ))
}

pub fn declare_plans(tx: &Tx, changes: &[String]) -> Result<Items<view::PoolPlan>> {
    for change in changes {
        let wrong = || Error::usage(format!("{change:?} is not POOL=PLAN, as in claude=max or deepseek=api"));
        let (pool, plan) = change.split_once('=').ok_or_else(wrong)?;
        let pool = pool.parse::<Name>().map_err(|_| wrong())?.to_string();
        let plan = Some(plan)
            .filter(|plan| !plan.is_empty())
            .map(str::parse::<Name>)
            .transpose()
            .map_err(|_| wrong())?;
        tx.store.set_plan(&pool, plan.as_deref())?;
    }
    declared_plans(tx)
}

pub fn ask_advisor(
    tx: &Tx,
    actor: &Actor,
    packages: Vec<Package>,
    horizon: Option<Horizon>,
) -> Result<Step<advisor::Advice>> {
    if !(1..=MAX_PACKAGES).contains(&packages.len()) {
        return Err(Error::usage(format!("give the Advisor from 1 to {MAX_PACKAGES} packages of work")));
    }
    packages.iter().try_for_each(|package| checked_text("package's title", &package.title))?;
    let project = actor.project.clone();
    let has_crew = project.as_ref().map(|project| crew_of(tx, &project.id)).transpose()?;
    // Only the person's own environment says which CLIs are installed.
    let env = match &actor.place {
        _ if has_crew.is_some_and(|crew| !crew.is_empty()) => None,
        Some(place) if actor.is_person() => Some(place.env.clone()),
        _ => project.as_ref().map(|project| Env::clone(&project.env)),
    };
    errand(errands::Advise {
        question: Consultation { project: project.map(|p| p.id), packages, horizon },
        env,
    })
}

pub fn answer_consultation(
    tx: &Tx,
    Consultation { project, packages, horizon }: Consultation,
    available: &[Name],
    providers: &[Provider],
) -> Result<Advice> {
    let project = project.map(|id| tx.store.get::<Project>(&id)).transpose()?;
    let lead = project.as_ref().map(|project| orchestrator(tx, project)).transpose()?.flatten();
    let jobs = packages.into_iter().map(|package| Job { package, ..Job::default() }).collect();
    let situation = situation_of(tx, project.as_ref().map(|p| &p.id), lead.as_ref(), available, jobs)?;
    Ok(advise(&Situation { horizon, scrooge: cheap_models(tx, providers)?, ..situation }))
}

/// Asked anew only when the plan, the crew or the declared plans change: never because time
/// has passed or the ledger has grown, and never after the yes.
pub fn advice_for(tx: &Tx, goal: &Goal, cards: &[Card]) -> Result<Advice> {
    let stored = tx.store.get::<GoalAdvice>(&goal.id)?;
    let jobs = jobs_of(tx, cards)?;
    let work: Vec<_> = jobs.iter().map(|job| (job.card, &job.package, &job.named, job.wave)).collect();
    let (lanes, mut crew) = (lanes_of(tx, goal)?, Vec::new());
    for Lane { project, .. } in &lanes {
        crew.extend(crew_of(tx, &project.id)?.into_iter().map(|seat| (seat.address, seat.model)));
    }
    let asked = (work, crew, goal.lead, tx.store.plans()?);
    let question = serde_json::to_string(&asked).map_err(Error::failed)?;
    if let Some(advice) = stored.advice.filter(|_| goal.is_approved() || stored.question == question) {
        return Ok(advice);
    }
    let lead = tx.store.get::<Seat>(&goal.lead)?;
    let mut parts = Vec::new();
    for Lane { project, .. } in &lanes {
        let is_here =
            |job: &&Job| cards.iter().any(|card| job.card == Some(card.id) && card.project == project.id);
        let jobs: Vec<_> = jobs.iter().filter(is_here).cloned().collect();
        if !jobs.is_empty() || (cards.is_empty() && parts.is_empty()) {
            let situation = situation_of(tx, Some(&project.id), Some(&lead), &stored.available, jobs)?;
            parts.push((project.id.clone(), advise(&situation)));
        }
    }
    let advice =
        Advice::of_projects(parts).ok_or_else(|| Error::failed("its cards are in none of its projects"))?;
    tx.store.save(&GoalAdvice { question, advice: Some(advice.clone()), ..stored })?;
    Ok(advice)
}

fn jobs_of(tx: &Tx, cards: &[Card]) -> Result<Vec<Job>> {
    let mut blockers = BTreeMap::new();
    for card in cards {
        blockers.insert(card.id, tx.store.blockers(card.id)?);
    }
    let mut waves = BTreeMap::new();
    for wave in 0..cards.len() {
        let free = blockers.iter().filter(|(_, after)| after.iter().all(|id| !blockers.contains_key(id)));
        waves.extend(free.map(|(id, _)| (*id, wave)));
        blockers.retain(|id, _| !waves.contains_key(id));
    }
    let mut jobs = Vec::new();
    for card in cards {
        let mut named = named_builders(tx, card)?.into_iter();
        jobs.extend((0..undecided_contest(tx, card.id)?.map_or(1, |contest| contest.wanted)).map(|_| Job {
            package: Package { title: card.title.clone(), difficulty: card.difficulty, kind: None },
            card: Some(card.id),
            named: named.next(),
            wave: waves.get(&card.id).copied().unwrap_or_default(),
        }));
    }
    Ok(jobs)
}

fn market_now(tx: &Tx) -> Result<Market> {
    Ok(Market {
        benchmarks: stored_benchmarks(tx)?,
        plans: tx.store.plans()?,
        seats: tx.store.seats(&Within::All)?,
        outcomes: tx.store.card_outcomes()?,
    })
}

/// `None` for a model that is unscored, and for a pool that the person has ruled out.
pub fn known_score(tx: &Tx, seat: &Seat) -> Result<Option<u8>> {
    let offer = offer_for(tx, &market_now(tx)?, &seat.profile, Some(seat), Standing::Ready);
    let score = offer.filter(|offer| offer.tier != Tier::Off).map(|offer| offer.candidate.score);
    Ok(score.filter(|score| score.basis != Basis::Unscored).map(|score| score.capability))
}

/// With no lead seated, the first of `available` would lead, as it does for `run`.
fn situation_of(
    tx: &Tx,
    project: Option<&Name>,
    lead: Option<&Seat>,
    available: &[Name],
    jobs: Vec<Job>,
) -> Result<Situation> {
    let market = market_now(tx)?;
    let here = |name: &Name| {
        let is_it = |seat: &&Seat| seat.project.as_ref() == project && seat.address.name() == &**name;
        market.seats.iter().find(is_it).filter(|_| project.is_some())
    };
    let offer = |name: &Name, standing| offer_for(tx, &market, name, here(name), standing);
    let crew = project.map(|id| crew_of(tx, id)).transpose()?.unwrap_or_default();
    let mut offers = Vec::new();
    for seat in &crew {
        let standing = if can_work_now(tx, seat)? { Standing::Ready } else { Standing::Reserved };
        offers.extend(seat.address.name().parse().ok().and_then(|name| offer(&name, standing)));
    }
    let own = lead.map(|lead| &lead.profile).or(available.first());
    let standing_of = |profile: &Name| if Some(profile) == own { Standing::Own } else { Standing::New };
    let may_join = |name: &Name| match here(name) {
        Some(seat) => seat.role == Role::Crew && seat.driver.has_disk() && !seat.archived,
        None => lead.is_some() || Some(name) != own,
    };
    let profiles = own.into_iter().chain(available.iter().filter(|profile| Some(*profile) != own));
    for profile in profiles.filter(|profile| crew.is_empty() && is_building_cli(tx, profile)) {
        for _ in 0..MAX_NEW_SEATS {
            let name = profile.first_free(|name| !may_join(name) || offers.iter().any(|o| o.seat == *name));
            offers.extend(offer(&name, standing_of(profile)));
        }
    }
    for name in jobs.iter().filter_map(|job| job.named.as_ref()) {
        if offers.iter().all(|offer| offer.seat != *name) {
            offers.extend(offer(name, if may_join(name) { Standing::New } else { Standing::Reserved }));
        }
    }
    Ok(Situation {
        jobs,
        horizon: None,
        lead: own.and_then(|profile| offer(profile, Standing::Own)).map_or(Tier::Unknown, |lead| lead.tier),
        crew_seated: !crew.is_empty(),
        offers,
        scrooge: Vec::new(),
        frontier: frontier_price(tx)?.clone(),
    })
}

fn is_building_cli(tx: &Tx, profile: &Name) -> bool {
    tx.config
        .profile(profile)
        .is_some_and(|(_, profile)| profile.driver() != Driver::Command && profile.driver().has_disk())
}

fn offer_for(
    tx: &Tx,
    market: &Market,
    name: &Name,
    seat: Option<&Seat>,
    standing: Standing,
) -> Option<Offer> {
    let (profile, config) = tx.config.profile(seat.map_or(name, |seat| &seat.profile))?;
    let own_cards = || market.outcomes.iter().filter(|outcome| outcome.profile == profile);
    let model = seat.and_then(|seat| model_of(tx, seat)).or_else(|| config.model.clone());
    let provider = tx.config.provider_of(&config, seat.and_then(|seat| seat.model.as_deref()));
    let model = model.or_else(|| usual_pick(tx, provider.as_ref()?));
    let model = model.or_else(|| own_cards().find_map(|outcome| outcome.model.clone()));
    let record = Difficulty::ALL.iter().flat_map(|&difficulty| {
        let samples = own_cards().filter(|outcome| outcome.model == model).map(|outcome| outcome.sample);
        samples.filter(move |sample| sample.difficulty == difficulty).take(RECORD_LENGTH)
    });
    let record = record.collect();
    let pool = tx.config.pool_of_seat(&profile, seat.and_then(|seat| seat.model.as_deref()));
    let billed = |other: &&Seat| other.profile == profile && other.billing != Billing::Unknown;
    let declared = market.plans.get(&*profile).or(market.plans.get(&pool));
    let declared = declared.or(provider.as_ref().map(|provider| &provider.plan));
    let tier = match (declared, market.seats.iter().rfind(billed).map(|other| other.billing)) {
        (Some(plan), _) => Tier::of_plan(plan),
        (None, Some(Billing::Api)) => Tier::Api,
        (None, Some(_)) => Tier::Capped,
        (None, None) => Tier::Unknown,
    };
    let model = model.unwrap_or_default();
    let candidate = market.benchmarks.candidate(&model, price_of(tx, &model).cloned());
    Some(Offer {
        seat: name.clone(),
        standing,
        vendor: vendor_of(Some(&model), config.driver(), &profile),
        pool,
        tier,
        candidate,
        script: config.driver() == Driver::Command,
        record,
    })
}
