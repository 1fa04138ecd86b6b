//! What passes between the core and the runtime that acts for it.

pub mod errands;
mod gates;
mod messages;
mod services;
mod settings;

pub use errands::{Errand, errand, errand_that_may_propose};
pub use gates::*;
pub use messages::*;
pub use services::*;
pub use settings::*;

use std::collections::{BTreeMap, BTreeSet};

use trantor_model::*;
