//! Ids, money, records, commands and the pure rules.
//!
//! Nothing here performs I/O or reads a clock, and nothing here knows another module.

#[macro_use]
pub mod text_enum;

mod access;
mod address;
pub mod advisor;
mod census;
mod command;
mod diary;
mod endpoint;
mod error;
mod event;
mod first_run;
mod forge;
mod goal;
mod guards;
mod handoff_cut;
mod host;
mod ids;
mod lane;
mod money;
mod moving;
pub mod node_bus;
mod paperwork;
mod proof;
mod queue;
pub mod reading;
mod records;
mod review;
mod role;
mod session;
mod shortfall;
mod staff;
mod states;
pub mod text;
mod tickets;
mod time;
mod tracker;
mod upkeep;
mod usage;
pub mod view;

pub use access::*;
pub use address::{Address, Name};
pub use census::*;
pub use command::*;
pub use diary::*;
pub use endpoint::Endpoint;
pub use error::{Error, ErrorKind, Result};
pub use event::{Event, EventKind};
pub use first_run::{FirstRun, GateFault};
pub use forge::*;
pub use goal::*;
pub use guards::*;
pub use handoff_cut::cut_handoff;
pub use host::Host;
pub use ids::*;
pub use lane::*;
pub use money::Money;
pub use moving::*;
pub use paperwork::*;
pub use proof::*;
pub use queue::*;
pub use records::*;
pub use review::*;
pub use role::{Right, Role};
pub use session::*;
pub use shortfall::Shortfall;
pub use staff::*;
pub use states::*;
pub use tickets::*;
pub use time::Time;
pub use tracker::*;
pub use upkeep::{Disk, Upkeep, size};
pub use usage::*;
