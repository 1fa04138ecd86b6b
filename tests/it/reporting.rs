//! What a command has said is not left unread, and it claims no more than it checked.

use crate::support::*;

#[test]
fn run_leaves_no_report_unread_that_it_printed_and_keeps_other_mail() {
    let world = World::new();
    world.ok(&["init", "--gate", "true"]);
    world.seat("ann", "touch a.txt");
    let plans = "trantor send human 'Mind the gap'; trantor card add A --seat ann";
    world.seat("lead", &format!("case $PROMPT in *'has settled'*) echo All finished.;; *) {plans};; esac"));
    assert!(world.ok(&["run", "make a", "--lead", "lead", "--yes"]).contains("All finished."));
    assert_eq!(column(&world.items(&["inbox"]), "text"), ["Mind the gap"]);

    world.seat("lead", "echo It cannot be done.");
    assert!(world.run(&["run", "make b", "--lead", "lead", "--yes"]).stdout.contains("It cannot be done."));
    assert_eq!(world.json(&["status"])["inbox"], 1);
}

#[test]
fn a_crew_is_verified_only_once_its_preflight_passes() {
    let world = World::new();
    world.commit(".trantor/worktree.json", r#"{"preflight": "test -e \"$SHARED/mended\""}"#);
    world.seat("ann", "true");
    assert_eq!(world.json(&["up", "ann"])["verified"], false);
    assert!(!world.ok(&["up", "ann"]).contains("crew verified"));
    std::fs::write(world.shared.join("mended"), "").unwrap();
    assert!(world.ok(&["up", "ann"]).contains("crew verified"));
}
