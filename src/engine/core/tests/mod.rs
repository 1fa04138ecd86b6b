//! The core alone, on a clock that the test moves and with effects that the test plays.

mod bounds;
mod crossings;
mod deadlines;
mod delivery;
mod disk;
mod displaced;
mod earlier_yes;
mod economy;
mod effort;
mod fairness;
mod handoffs;
mod phone;
mod queue_rounds;
mod recovering;
mod redaction;
mod rig;
mod roles;
mod schedules;
mod services;
mod settings;
mod simulation;
