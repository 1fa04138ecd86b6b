//! Trantor, a terminal command center for crews of AI coding agents.
//!
//! The product is the `trantor` binary; this library exists so that the binary has one entry.

mod app;
mod census;
mod cli;
mod client;
mod config;
mod demo;
mod engine;
mod export;
mod home;
mod hooks;
mod ipc;
mod model;
mod moving;
mod ntfy;
mod proof;
#[cfg(test)]
mod properties;
mod providers;
mod relay;
mod search;
mod seats;
mod service;
mod setup;
mod slop;
mod ssh;
mod store;
mod term;
mod trackers;
mod ui;
mod user_files;
mod workspace;

/// Runs the command line of this process.
pub fn main() -> std::process::ExitCode {
    if let Some(status) = term::supervise_if_asked() {
        return status;
    }
    if let Some(status) = census::shim_if_asked() {
        return status.into();
    }
    cli::main()
}
