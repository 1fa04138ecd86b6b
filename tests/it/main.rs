//! Tests that drive the real `trantor` binary.

mod advisor;
mod approvals;
mod broker;
mod conventions;
mod following;
mod forge;
mod goals;
mod guards;
mod guests;
mod import;
mod isolation;
mod landing;
mod moving;
mod paperwork;
mod preview;
mod promises;
mod providers;
mod real_crew;
mod real_guests;
mod recovery;
mod relay;
mod remote_attach;
mod remote_seat;
mod review;
mod samples;
mod screen;
mod staff;
mod tickets;
mod trackers;
mod upkeep;
// Public because the library's own tests include it too, and each side uses a part of it.
pub mod scripted_model;
mod setup;
mod stopping;
mod support;
mod terminal;
mod vendors;
