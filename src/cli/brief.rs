//! Parses the commands that hooks and scripts run most, without building the whole grammar.
//!
//! It uses the same definitions, and leaves whatever does not parse, help included, to the whole.

use clap::{Arg, ArgAction, Command, Subcommand};

use super::args::{Cli, Verb};

pub fn parse() -> Option<Cli> {
    match std::env::args_os().nth(1)?.to_str()? {
        "hook" => within(Verb::App),
        "status" => within(Verb::Oversight),
        _ => None,
    }
}

fn within<Group: Subcommand>(verb: fn(Group) -> Verb) -> Option<Cli> {
    let json = Arg::new("json").long("json").global(true).action(ArgAction::SetTrue);
    let matches = Group::augment_subcommands(Command::new("trantor").arg(json)).try_get_matches().ok()?;
    let verb = Some(verb(Group::from_arg_matches(&matches).ok()?));
    Some(Cli { json: matches.get_flag("json"), project: None, limit: None, host: None, verb })
}
