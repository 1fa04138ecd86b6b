//! A card's way to its request and back, which is the same on both forges.

use super::*;
use crate::scripted_services::Trouble;

#[test]
fn each_request_holds_only_its_own_work_and_later_cards_start_from_what_was_merged() {
    let shop @ Shop { world, forge } = &Shop::with_a_request(Kind::Github);
    let dependant = world.id(&["card", "add", "Needs the cart", "--after", "1"]);
    world.ok(&["forge", "open", &dependant]);
    world.ok(&["card", "edit", &dependant, "--seat", "ann"]);
    shop.deliver("Independent");
    let files = |number| forge.git(&["ls-tree", "--name-only", &forge.request(number).head]);
    assert_eq!(files(FIRST + 1), "README.md\ncard-3");
    assert!(world.ok(&["why", &dependant]).contains("waits for #1"));
    assert!(world.run(&["card", "revert", "1"]).exits(1).contains("on the forge"));
    assert_eq!(world.json(&["gc"])["freed"], serde_json::json!([]));

    forge.end(FIRST, Fate::Merged);
    forge.end(FIRST + 1, Fate::Closed);
    shop.sync();
    assert_eq!(files(FIRST + 2), "README.md\ncard-1\ncard-2");
    assert!(world.ok(&["card", "diff", &dependant]).contains("card-2"));
    assert!(world.ok(&["why", "3"]).contains("closed unmerged"));
    assert_eq!(world.json(&["gc"])["freed"], serde_json::json!(["trantor/request/1", "trantor/card/1"]));

    forge.end(FIRST + 1, Fate::Open);
    assert_eq!(world.json(&["forge", "retry", "3"])["state"], "open");
}

#[test]
fn a_conflict_with_the_base_goes_back_to_the_seat_and_the_resolution_is_asked_about() {
    let shop @ Shop { world, forge } = &Shop::with_a_request(Kind::Gitlab);
    let stale = shop.pass(FIRST);
    forge.commit(world, "main", "card-1", "theirs\n");
    world.seat(
        "ann",
        r#"echo "$PROMPT" >> "$SHARED/prompts"; cp card-1 "$SHARED/found"; printf 'theirs\nwork\n' > card-1"#,
    );
    shop.sync();

    assert!(world.read("prompts").contains("conflicts with what has landed, in: card-1"));
    assert!(world.read("found").contains("<<<<<<<"));
    assert!(world.run(&["approve", &stale]).exits(1).contains("already outdated"));
    // The forge still shows the green pipeline of the commit before.
    assert!(world.run(&["forge", "merge", "1"]).exits(1).contains("its pipeline is unknown"));
    world.ok(&["approve", &shop.pass(FIRST)]);
    assert_eq!(forge.git(&["show", "main:card-1"]), "theirs\nwork");
}

#[test]
fn a_request_never_brings_back_what_was_forced_out_of_its_base() {
    let shop @ Shop { world, forge } = &Shop::new(Kind::Github);
    forge.commit(world, "main", "dump", "secret\n");
    shop.deliver("Add a cart");
    let stale = shop.pass(FIRST);
    forge.git(&["update-ref", "refs/heads/main", "main^"]);
    assert!(world.run(&["approve", &stale]).exits(1).contains("was rewritten"));
    shop.sync();
    world.ok(&["approve", &shop.pass(FIRST)]);
    assert_eq!(forge.git(&["ls-tree", "--name-only", "main"]), "README.md\ncard-1");
    assert_eq!(
        (forge.git(&["log", "main", "--", "dump"]), world.items(&["turns"]).len()),
        (String::new(), 1)
    );
}

#[test]
fn mending_is_bounded_and_a_mend_that_fails_the_gate_is_not_pushed() {
    let shop @ Shop { world, forge } = &Shop::with_a_request(Kind::Github);
    for _ in 0..7 {
        forge.set_pipeline(FIRST, Ci::Red);
        shop.sync();
    }
    assert_eq!((world.items(&["turns"]).len(), forge.pushes()), (6, 6));
    assert_eq!(shop.inbox().matches("it has gone back 5 times").count(), 1);

    world.seat("ann", "touch broken");
    world.ok(&["forge", "retry", "1"]);
    world.settle();
    assert!(world.json(&["card", "show", "1"])["held"].is_string());
    assert_eq!(forge.pushes(), 6);

    forge.end(FIRST, Fate::Merged);
    shop.sync();
    let card = world.json(&["card", "show", "1"]);
    assert_eq!((text(&card["status"]), text(&card["commit"])), ("done".into(), forge.request(FIRST).head));
}

#[test]
fn the_persons_comments_on_the_diff_mend_the_same_request_and_a_no_is_not_asked_again() {
    let shop @ Shop { world, forge } = &Shop::with_a_request(Kind::Github);
    world.ok(&["deny", &shop.pass(FIRST)]);
    shop.sync();
    assert!(shop.approvals().is_empty());

    world.ok(&["review", "changes", "1", "--at", "card-1:1", "Say it twice"]);
    world.settle();
    assert!(world.read("prompts").contains("card-1:1: Say it twice"));
    assert_eq!(world.items(&["card", "list"]).len(), 1);
    world.ok(&["approve", &shop.pass(FIRST)]);
    assert_eq!(forge.git(&["show", "main:card-1"]), "work\nwork");
}

#[test]
fn simulation_writes_nothing_and_what_it_recorded_goes_out_once_writes_are_on() {
    let shop @ Shop { world, forge } = &Shop::in_simulation(Kind::Github);
    shop.deliver("Simulated");
    assert!(world.run(&["forge", "tag", "v1"]).exits(1).contains("only recorded"));
    assert_eq!(crate::support::column(&world.items(&["diary"]), "state"), ["simulated"; 3]);
    assert!(world.ok(&["why", "1"]).contains("`trantor writes on` sends it"));
    assert!(forge.service.writes() == 0 && !forge.traffic().iter().any(|line| line.contains("receive-pack")));

    world.ok(&["writes", "on", "--yes"]);
    world.settle();
    assert_eq!((forge.pushes(), forge.requests().len(), forge.git(&["tag"])), (1, 1, String::new()));
}

#[test]
fn a_card_waits_out_a_forge_that_git_cannot_use_and_a_refused_push_can_be_retried() {
    let shop @ Shop { world, forge } = &Shop::new(Kind::Gitlab);
    forge.fail_git(Some(401));
    shop.deliver("Waits");
    assert!(world.ok(&["why", "1"]).contains("does not accept the token for git"));
    assert_eq!((shop.inbox().matches("cannot start").count(), world.items(&["turns"]).len()), (1, 0));

    forge.fail_git(Some(503));
    world.ok(&["forge", "sync"]);
    world.until("the outage", || world.ok(&["why", "1"]).contains("cannot reach the forge").then_some(()));
    forge.git(&["config", "receive.maxInputSize", "1"]);
    forge.fail_git(None);
    world.settle();
    assert!(shop.inbox().contains("the forge refused the push"), "{}", world.ok(&["diary"]));

    forge.git(&["config", "--unset", "receive.maxInputSize"]);
    world.ok(&["forge", "retry", "1"]);
    world.settle();
    assert_eq!(shop.request("1")["state"], "open");
}

#[test]
fn a_landed_card_and_a_kept_branch_go_alone_and_through_the_gate() {
    let Shop { world, forge } = &Shop::new(Kind::Github);
    for title in ["One", "Two"] {
        world.ok(&["card", "add", title, "--seat", "ann"]);
    }
    world.settle();
    assert_eq!(world.json(&["forge", "open", "2"])["card"], 3);
    world.settle();
    world.git(&["switch", "-qc", "kept", "trantor/landing"]);
    world.commit("found.txt", "");
    world.git(&["switch", "-qc", "dependent", "trantor/landing"]);
    world.commit("card-1", "changed\n");
    world.git(&["switch", "-q", "main"]);
    world.ok(&["forge", "open", "--branch", "kept", "--title", "Keep what was found"]);
    world.settle();

    let changed = |one: &Pull| forge.git(&["diff", "--name-only", "main", &one.head]);
    assert_eq!(forge.requests().iter().map(changed).collect::<Vec<_>>(), ["card-2", "found.txt"]);
    assert!(forge.requests().iter().all(|one| world.read("gated").contains(&one.head)));
    assert!(world.run(&["forge", "open", "--branch", "dependent"]).exits(1).contains("conflicts with main"));
}

#[test]
fn an_open_request_moves_with_its_project() {
    let Shop { world, forge } = &Shop::with_a_request(Kind::Github);
    let new = World::new();
    new.ok(&["project", "other"]);
    new.ok(&["card", "add", "Takes the number 1"]);
    let clone = new.path("clone");
    new.git(&["clone", "-q", world.repo.to_str().unwrap(), clone.to_str().unwrap()]);
    let there =
        |args: &[&str]| crate::support::Running::start(new.command(args).current_dir(&clone)).finish().ok();
    there(&["adopt", "shop", "--from", world.home.to_str().unwrap()]);
    new.start(&["secrets", "set", &forge.secret()]).feed(forge.service.token()).finish().ok();
    there(&["forge", "on"]);
    there(&["writes", "on", "--yes"]);
    forge.set_pipeline(FIRST, Ci::Green);
    there(&["forge", "sync"]);

    let approval = &new.items(&["approvals"])[0];
    assert!(text(&approval["diff"]).contains("+work"));
    new.ok(&["approve", &text(&approval["id"])]);
    assert_eq!(new.json(&["card", "show", "2"])["request"]["state"], "merged");
}

#[test]
fn a_request_that_someone_merged_into_another_branch_counts_as_closed() {
    let shop @ Shop { forge, .. } = &Shop::with_a_request(Kind::Github);
    forge.git(&["branch", "release", "main"]);
    forge.retarget(FIRST, "release");
    forge.end(FIRST, Fate::Merged);
    shop.sync();
    assert_eq!(shop.request("1")["state"], "closed");
    assert!(shop.inbox().contains("merged into release and not into main"));
}

#[test]
fn moving_to_a_newer_base_takes_no_turn_and_spends_no_round() {
    let shop @ Shop { world, forge } = &Shop::with_a_request(Kind::Github);
    forge.site().wants_newest_base = true;
    forge.commit(world, "main", "other", "theirs\n");
    shop.sync();
    assert_eq!((forge.pushes(), world.items(&["turns"]).len()), (2, 1));
    assert_eq!(shop.request("1")["rounds"], 0);
}

#[test]
fn the_person_hears_once_of_a_card_that_waits_for_a_forge_that_is_off() {
    let shop @ Shop { world, forge } = &Shop::new(Kind::Github);
    let told = || shop.inbox().matches("waits for its branch, since forges are off").count();
    world.ok(&["kill"]);
    shop.start_card("Waits");
    world.ok(&["forge", "off"]);
    world.ok(&["resume"]);
    world.ok(&["quit"]);
    world.settle();
    assert_eq!(told(), 1);

    world.ok(&["forge", "on"]);
    world.settle();
    assert_eq!(forge.requests().len(), 1);
    world.ok(&["forge", "off"]);
    world.ok(&["review", "changes", "1", "Once more"]);
    assert_eq!(told(), 2);
}

#[test]
fn the_person_hears_of_each_forge_off_while_the_cards_seat_is_down() {
    let shop @ Shop { world, .. } = &Shop::new(Kind::Github);
    world.ok(&["down", "ann"]);
    shop.start_card("Waits");
    for times in [1, 2] {
        world.ok(&["forge", "off"]);
        assert_eq!(shop.inbox().matches("waits for its branch, since forges are off").count(), times);
        world.ok(&["forge", "on"]);
    }
}

#[test]
fn a_merge_that_waits_is_withdrawn_by_a_request_for_changes_and_by_a_token_that_fails() {
    let shop @ Shop { world, forge } = &Shop::with_a_request(Kind::Github);
    let merges = || {
        let mut diary = world.items(&["diary"]);
        diary.retain(|entry| text(&entry["summary"]).starts_with("merge"));
        crate::support::column(&diary, "state")
    };
    shop.pass(FIRST);
    forge.service.trouble_write(1, Trouble::RateLimited);
    assert!(world.run(&["forge", "merge", "1"]).exits(1).contains("has not happened yet"));
    assert_eq!(merges(), ["pending"]);
    world.ok(&["review", "changes", "1", "Not yet"]);
    world.settle();
    assert_eq!(merges(), ["refused"]);
    assert_eq!((forge.request(FIRST).fate, forge.pushes()), (Fate::Open, 2));

    let approval = shop.pass(FIRST);
    forge.service.trouble_write(1, Trouble::Unauthorized);
    world.run(&["approve", &approval]).exits(1);
    shop.sync();
    assert_eq!(merges(), ["refused", "refused"]);
    assert_eq!(forge.request(FIRST).fate, Fate::Open);
}
