//! A goal that ends as one merge request.

use super::*;
use crate::support::sshd::{HOST, Sshd};
use crate::support::{Running, column};

const LEAD: &str = r#"case $PROMPT in
    *"has settled"*) echo "Both are in, @pat.";;
    *'kind="goal"'*) first=$(trantor --json card add "Add a cart" --seat bob | grep -o '"id":[0-9]*' | head -n 1)
        trantor card add "Add a total" --seat bob --after "${first#*:}";;
    esac"#;
/// Its second card builds on its first.
const BOB: &str = r#"case $PROMPT in
    *"has conflict"*|*"conflicts with"*) printf 'theirs\ncart\ntotal\n' > cart;;
    *"came back"*) echo mended > cart; echo "Mended it.";;
    *"Add a total"*) echo total >> cart;;
    *) echo cart > cart;;
    esac"#;
const RUN: [&str; 6] = ["run", "# Sell things\nWith a cart", "--lead", "lead", "--yes", "--request"];

fn crewed(shop: Shop) -> Shop {
    shop.world.seat("lead", LEAD);
    shop.world.up("bob", BOB);
    shop
}

#[test]
fn a_goal_ends_as_one_request_with_its_own_work_alone_which_is_mended_merged_and_not_built_again() {
    for kind in [Kind::Github, Kind::Gitlab] {
        let shop @ Shop { world, forge } = &crewed(Shop::new(kind));
        world.commit("unpushed", "mine");
        forge.commit(world, "main", "colleague", "theirs");
        let said = world.ok(&RUN);
        let [request] = &forge.requests()[..] else { panic!("one request: {said}") };
        assert!(
            said.contains("2 of 2 cards landed") && said.contains(&text(&shop.request("3")["url"])),
            "{said}"
        );
        assert_eq!(request.title, "Sell things");
        assert!(
            request.body.contains("> - Add a cart\n> - Add a total") && request.body.contains("Both are in")
        );
        assert!(!request.body.contains("@pat"));
        assert_eq!(forge.git(&["ls-tree", "--name-only", &request.head]), "README.md\ncart\ncolleague");
        assert_eq!(forge.git(&["show", &format!("{}:cart", request.head)]), "cart\ntotal");
        assert_eq!(world.read("gated").lines().last(), Some(&*request.head));
        assert_eq!(world.items(&["turns"]).len(), 4);

        forge.comment(FIRST, MAINTAINER, "Write it anew", None);
        shop.sync();
        match kind {
            Kind::Github => drop(world.ok(&["approve", &shop.pass(FIRST)])),
            _ => forge.end(FIRST, Fate::Merged),
        }
        shop.sync();
        assert_eq!(forge.git(&["show", "main:cart"]), "mended");

        world.git(&["pull", "-q", "--rebase", world.path("forge/acme/shop.git").to_str().unwrap(), "main"]);
        world.ok(&["card", "add", "Next", "--seat", "ann"]);
        world.settle();
        assert_eq!(world.git(&["diff", "--name-only", "main", "trantor/landing"]), "card-4");
        assert_eq!(column(&world.items(&["card", "list"]), "status"), ["done"; 4]);
        assert_eq!(world.items(&["turns"]).len(), 6);
    }
}

#[test]
fn a_conflict_with_what_the_forge_has_gained_goes_to_a_seat() {
    let Shop { world, forge } = &crewed(Shop::new(Kind::Github));
    forge.commit(world, "main", "cart", "theirs\n");
    world.ok(&RUN);
    assert_eq!(forge.git(&["show", &format!("{}:cart", forge.request(FIRST).head)]), "theirs\ncart\ntotal");
}

#[test]
fn a_goal_that_builds_on_an_unpushed_file_fails_with_the_way_on_and_pushes_nothing() {
    let Shop { world, forge } = &crewed(Shop::new(Kind::Github));
    world.commit("cart", "private\n");
    let said = world.run(&RUN).exits(1);
    assert!(
        said.contains("conflicts with main on the forge, in cart") && said.contains("--goal 1"),
        "{said}"
    );
    assert_eq!(forge.pushes(), 0);

    world.git(&["push", "-q", world.path("forge/acme/shop.git").to_str().unwrap(), "main"]);
    world.ok(&["forge", "open", "--goal", "1"]);
    world.settle();
    assert_eq!(
        (text(&world.json(&["goal", "show", "1"])["state"]), forge.requests().len()),
        ("done".into(), 1)
    );
}

#[test]
fn it_needs_a_forge_before_anything_is_spent_and_sends_nothing_in_simulation() {
    let Shop { world, forge } = &crewed(Shop::in_simulation(Kind::Gitlab));
    world.ok(&["forge", "off"]);
    assert!(world.run(&RUN).exits(1).contains("trantor forge on"));
    assert!(world.items(&["turns"]).is_empty());

    world.ok(&["forge", "on"]);
    assert!(world.ok(&RUN).contains("There is no merge request into main of shop yet"));
    assert_eq!(forge.pushes(), 0);
    world.ok(&["writes", "on", "--yes"]);
    world.settle();
    assert_eq!(forge.requests().len(), 1);
}

#[test]
fn a_crash_as_the_request_is_opened_leaves_one_request_and_a_finished_goal() {
    let shop @ Shop { world, forge } = &crewed(Shop::new(Kind::Github));
    shop.crash_during(forge.hold_answer("POST", "/pulls"), || world.start(&RUN));
    world.until("the goal's end", || {
        (world.run(&["--json", "goal", "show", "1"]).stdout.contains("\"state\":\"done\"")).then_some(())
    });
    assert_eq!((forge.requests().len(), world.items(&["card", "list"]).len()), (1, 3));
}

#[test]
fn a_goal_in_two_repositories_ends_as_one_request_in_each() {
    let Shop { world, forge } = &crewed(Shop::new(Kind::Github));
    let till = world.repository("till");
    let other = ScriptedForge::start_from(world, &till, Kind::Gitlab);
    let client = text(&world.json(&["init"])["client"]);
    world.start(&["secrets", "set", &other.secret()]).feed(other.service.token()).finish().ok();
    let link = ["forge", "link", "gitlab", other.service.target(), "--url", &other.url()];
    for args in [&["init", "--client", &client][..], &link, &["writes", "on", "--yes"], &["up", "bob"]] {
        Running::start(world.command(args).current_dir(&till)).finish().ok();
    }
    world.seat(
        "lead",
        r#"case $PROMPT in *"has settled"*) ;; *'kind="goal"'*)
            trantor card add Here --seat bob; trantor card add There --project till --seat bob;; esac"#,
    );
    let said = world.ok(&[&RUN[..], &["--also", "till"]].concat());
    assert_eq!((forge.requests().len(), other.requests().len()), (1, 1), "{said}");
    assert!(said.contains("of shop is open") && said.contains("of till is open"), "{said}");
}

#[test]
#[ignore = "needs sshd"]
fn git_goes_over_the_ssh_remote_where_the_token_may_only_use_the_api() {
    let (shop, far) = (crewed(Shop::new(Kind::Gitlab)), World::new());
    let (Shop { world, forge }, sshd) = (&shop, Sshd::start(&shop.world, &far));
    for program in ["upload-pack", "receive-pack"] {
        let (root, seen) = (world.path("forge"), far.shared.join("seen"));
        far.install(
            &format!("git-{program}"),
            &format!("env >> {seen:?}; cd {root:?} && exec git {program} \"$@\""),
        );
    }
    world.git(&["remote", "add", "origin", &format!("{HOST}:acme/shop.git")]);
    forge.fail_git(Some(403));
    world.ok(&RUN);
    assert_eq!(forge.git(&["show", &format!("{}:cart", forge.request(FIRST).head)]), "cart\ntotal");
    assert!(far.read("seen").contains("SSH_CONNECTION") && !far.read("seen").contains(forge.service.token()));

    std::fs::write(far.path("ssh/user.pub"), "").unwrap();
    forge.comment(FIRST, MAINTAINER, "Write it anew", None);
    shop.sync();
    assert!(shop.inbox().contains("Your SSH remote fails too"), "{}", shop.inbox());
    drop(sshd);
}
