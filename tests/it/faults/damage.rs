//! A damaged search index is rebuilt. A damaged or newer database is refused and never written to.

use std::fs;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::*;

fn with_history() -> World {
    let world = World::new();
    world.up("ann", "true");
    world.ok(&["send", "ann", &"marmalade ".repeat(3000)]);
    world.settle();
    world
}

#[test]
fn search_answers_whichever_files_of_its_index_are_damaged_even_while_it_is_open() {
    let world = with_history();
    let damages: [fn(Vec<u8>) -> Vec<u8>; 3] = [
        |_| Vec::new(),
        |bytes| bytes[..bytes.len() / 2].to_vec(),
        |bytes| bytes.iter().map(|byte| !byte).collect(),
    ];
    for (round, damage) in damages.into_iter().enumerate() {
        assert_eq!(world.items(&["search", "marmalade"]).len(), round + 1);
        world.ok(&["quit"]);
        let files = fs::read_dir(world.home.join("state/index")).unwrap().map(|entry| entry.unwrap().path());
        for file in files.filter(|file| file.is_file() && file.extension().is_none_or(|end| end != "json")) {
            fs::write(&file, damage(fs::read(&file).unwrap())).unwrap();
        }
        world.ok(&["send", "ann", "more marmalade"]);
    }
    assert_eq!(world.items(&["search", "marmalade"]).len(), 4);
    fs::remove_dir_all(world.home.join("state/index")).unwrap();
    world.ok(&["send", "ann", "the last marmalade"]);
    assert_eq!(world.items(&["search", "marmalade"]).len(), 5);
}

#[test]
fn a_damaged_or_newer_database_is_refused_with_the_way_out_and_neither_it_nor_its_journal_changes() {
    let world = with_history();
    let backup = text(&world.json(&["backup"])["path"]);
    world.ok(&["quit"]);
    world.ok(&["send", "ann", "only in the journal"]);
    world.settle();
    kill(Pid::from_raw(world.json(&["status"])["pid"].as_i64().unwrap() as i32), Signal::SIGKILL).unwrap();
    eventually("the application is gone", || UnixStream::connect(world.home.join("socket")).is_err());

    let [database, journal] = ["state/trantor.db", "state/trantor.db-wal"].map(|file| world.home.join(file));
    let (whole, recent) = (fs::read(&database).unwrap(), fs::read(&journal).unwrap());
    let overwritten = |at: usize, bytes: &[u8]| [&whole[..at], bytes, &whole[at + bytes.len()..]].concat();
    let way_out = "trantor restore";
    for (case, content, journalled, way_out) in [
        ("newer", overwritten(60, &999u32.to_be_bytes()), &[][..], "install the newer trantor"),
        ("no format", overwritten(60, &[0; 4]), &[], way_out),
        ("no header", overwritten(0, &[7; 100]), &[], way_out),
        ("cut short", whole[..whole.len() / 2].to_vec(), &[], way_out),
        ("one page", overwritten(whole.len() - 4096, &[7; 4096]), &[], way_out),
        ("emptied", Vec::new(), &recent, way_out),
        ("many pages", overwritten(4096, &vec![7; whole.len() / 2]), &recent, way_out),
    ] {
        fs::write(&database, &content).unwrap();
        fs::write(&journal, journalled).unwrap();
        let refusal = world.run(&["send", "ann", case]).exits(1);
        assert!(refusal.contains("trantor.db") && refusal.contains(way_out), "{case}: {refusal}");
        assert!(fs::read(&database).unwrap() == content, "{case}: the database was written to");
        assert!(fs::read(&journal).unwrap_or_default() == journalled, "{case}: the journal was written to");
    }
    world.ok(&["restore", &backup]);
    assert_eq!(world.items(&["search", "marmalade"]).len(), 1);
}
