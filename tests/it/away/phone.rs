//! The phone, over a real ntfy server.

use std::collections::BTreeSet;

use super::ntfy::{Ntfy, button};
use super::*;

/// Asks once, and passes the answer on in a card of each project.
const ASKING_LEAD: &str = r#"case $PROMPT in
    *"has settled"*) echo "Both are built.";;
    *euro*)
        trantor card add "Serve prices" --body "hush" --project api --seat bob >/dev/null
        trantor card add "Show prices" --seat ann --after 1 >/dev/null;;
    *) trantor ask 'Which currency? It goes into `fn hush() { 1 }`.' --choice euro --choice dollar;;
    esac
    trantor report --cost-usd 0.1"#;

#[test]
#[ignore = "needs ntfy on PATH"]
fn a_schedule_a_question_and_a_yes_from_the_phone_land_cards_in_two_repositories_across_a_sigkill() {
    let world = World::new();
    let (ntfy, api) = (Ntfy::start(&world, ""), world.repository("api"));
    world.seat("lead", ASKING_LEAD);
    world.seat("bob", "echo EUR > schema; trantor report --cost-usd 0.5");
    world.seat("ann", r#"cp "$TRANTOR_LANDED_API/schema" uses; trantor report --cost-usd 0.25"#);
    world.ok(&["init", "--gate", "test ! -e uses || grep -q EUR uses"]);
    Running::start(world.command(&["init", "--gate", "test ! -e uses"]).current_dir(&api)).finish().ok();
    let topic = ntfy.topic(&world);
    world.ok(&["schedule", "add", "0 3 * * *", "Show prices", "--lead", "lead", "--also", "api"]);
    meanwhile(&world, MISS_A_WEEK);
    world.ok(&["status"]);

    let question = ntfy.shown(&topic, "Which currency?");
    world.settle();
    ntfy.press(&question, "euro");
    let plan = ntfy.shown(&topic, "start the plan");
    assert!(
        ["Serve prices (in api", "Show prices (in shop"]
            .iter()
            .all(|card| text(&plan["message"]).contains(card)),
        "{plan}"
    );
    assert_eq!(column(world.json(&["digest"])["needs_you"].as_array().unwrap(), "kind"), ["approval"]);

    sigkill(&world);
    ntfy.press(&plan, "Approve");
    world.until("the next start", || world.run(&["status"]).code.filter(|code| *code == 0));
    let end = ntfy.shown(&topic, "goal 1 is done");
    assert!(text(&end["message"]).contains("2 of 2 cards landed. Cost: $1.05."), "{end}");
    let commits = [
        world.git(&["-C", api.to_str().unwrap(), "rev-parse", "trantor/landing"]),
        world.git(&["rev-parse", "trantor/landing"]),
    ];
    assert_eq!(world.git(&["show", "trantor/landing:uses"]), "EUR");

    let digest = world.json(&["digest"]);
    let landed = digest["landed"].as_array().unwrap();
    assert_eq!(
        (column(landed, "project"), column(landed, "commit")),
        (vec!["api".into(), "shop".into()], commits.to_vec())
    );
    assert!(
        landed.iter().all(|card| card["ungated"] == false && card["proof"]["passed"] == true),
        "{digest}"
    );
    assert_eq!(
        (&digest["needs_you"], &digest["stalled"], &digest["cost_usd"]),
        (&json!([]), &json!([]), &json!(1.05))
    );
    assert_eq!(column(&world.items(&["goal", "list"]), "state"), ["done"]);
    assert_eq!(
        world.items(&["messages", "--to", "lead"]).iter().filter(|one| one["text"] == "euro").count(),
        1
    );

    let sent = ntfy.all(&topic);
    let titles = [
        "Trantor",
        "shop: lead asks",
        "Received",
        "shop: approval 1 waits",
        "Received",
        "shop: goal 1 is done",
    ];
    assert_eq!(column(&sent, "title"), titles);
    assert!(!json!(sent).to_string().contains("hush"));
}

/// `ann` has proposed `hops=5`, which lowers a guard.
fn proposing(settings: &str) -> (World, Ntfy) {
    let world = World::new();
    let ntfy = Ntfy::start(&world, settings);
    world.up("ann", r#"case $PROMPT in *'from="human"'*propose*) trantor guards set hops=5;; esac"#);
    world.ok(&["send", "ann", "propose"]);
    world.settle();
    (world, ntfy)
}

#[test]
#[ignore = "needs ntfy on PATH"]
fn an_altered_replayed_or_expired_press_does_nothing() {
    let (world, ntfy) = proposing("");
    let topic = ntfy.topic(&world);
    let approval = ntfy.shown(&topic, "approval 1");
    let (url, token) = button(&approval, "Approve");
    for altered in [&token[1..], &format!("{token}2"), &format!("{token} 2"), "approve 1"] {
        ntfy.post(&url, altered);
    }
    // Presses are taken in order, so the receipt for this one comes after those.
    ntfy.press(&approval, "Stop everything");
    ntfy.shown(&topic, "the kill switch is pulled");
    let status = world.json(&["status"]);
    assert_eq!((&status["killed"], &status["approvals"]), (&json!(true), &json!(1)));

    world.ok(&["resume"]);
    ntfy.press(&approval, "Stop everything");
    meanwhile(&world, "UPDATE phone_buttons SET expires_at = expires_at - 86400000 WHERE NOT used");
    ntfy.press(&approval, "Approve");
    world.ok(&["status"]);
    ntfy.shown(&topic, "has expired");
    let status = world.json(&["status"]);
    assert_eq!((&status["killed"], &status["approvals"]), (&json!(false), &json!(1)));
    assert_eq!(world.json(&["guards"])["hops"], 12);
    assert_eq!(
        column(&ntfy.all(&topic), "title"),
        ["Trantor", "shop: approval 1 waits", "Received", "Nothing was done"]
    );
}

#[test]
#[ignore = "needs ntfy on PATH"]
fn a_yes_to_a_plan_that_has_changed_since_starts_nothing() {
    let world = crewed();
    let ntfy = Ntfy::start(&world, "");
    let topic = ntfy.topic(&world);
    world.run(&["run", "make a", "--lead", "lead"]).exits(1);
    let shown = ntfy.shown(&topic, "Write a");
    world.ok(&["card", "edit", "1", "--title", "Delete everything"]);
    ntfy.press(&shown, "Approve");
    ntfy.shown(&topic, "has changed since it was shown");
    assert_eq!(world.json(&["goal", "show", "1"])["state"], "proposed");
    ntfy.press(&ntfy.shown(&topic, "Delete everything"), "Deny");
    await_goal(&world, 1, "cancelled");
}

#[test]
#[ignore = "needs ntfy on PATH"]
fn an_outage_blocks_nothing_and_neither_it_nor_a_lost_answer_loses_or_repeats_a_notification() {
    let world = crewed();
    let mut ntfy = Ntfy::start(&world, "");
    let topic = ntfy.topic(&world);
    world.up("bob", r#"case $PROMPT in *Blue*) echo Blue > "$SHARED/told";; *) trantor ask --person "Which colour?";; esac"#);
    ntfy.go_down();
    world.ok(&["send", "bob", "paint"]);
    world.ok(&["run", "make a", "--lead", "lead", "--yes"]);
    world.until("the trouble", || world.json(&["phone"])["trouble"].as_str().map(drop));
    assert_eq!(world.json(&["digest"])["stalled"][0]["kind"], "phone");

    ntfy.come_up(&world);
    let question = text(&ntfy.shown(&topic, "Which colour?")["message"]);
    meanwhile(&world, "UPDATE phone_notices SET state = 'waiting' WHERE about LIKE '%question%'");
    world.ok(&["send", "ann", "hello"]);
    let code = question.rsplit(' ').nth(2).unwrap();
    ntfy.post(&format!("{}/{topic}", ntfy.url), &format!("{code} Blue, please"));
    ntfy.shown(&topic, "has arrived");
    world.settle();
    assert_eq!(world.read("told"), "Blue\n");
    assert_eq!(
        column(&ntfy.all(&topic), "title").iter().filter(|title| title.contains("bob asks")).count(),
        1
    );
}

#[test]
#[ignore = "needs ntfy on PATH"]
fn what_arrives_at_the_screen_goes_to_the_phone_when_the_person_leaves() {
    let (world, ntfy) = proposing("");
    let mut terminal = Terminal::attach(&world, 80, 24);
    terminal.press("#").shows("The phone is off").press("o").press(&ntfy.url).press("\r").shows("Scan this");
    let topic = text(&world.json(&["phone"])["topic"]);
    assert!(terminal.text().contains(&topic));
    assert_eq!(column(&ntfy.all(&topic), "title"), ["Trantor"]);
    terminal.press("q");
    ntfy.press(&ntfy.shown(&topic, "approval 1"), "Approve");
    world.until("the yes", || (world.json(&["guards"])["hops"] == 5).then_some(()));
}

#[test]
#[ignore = "needs ntfy on PATH"]
fn a_closed_server_takes_an_access_token_and_no_seat_log_or_backup_has_a_secret_of_the_phone() {
    const TOKEN: &str = "tk_0123456789abcdefghijklmnopqrs";
    let folder = tempfile::tempdir().unwrap();
    // A hash of a password that nothing uses.
    let user = "pat:$2a$10$YLiO8U21sX1uhZamTLJXHuxgVC0Z/GKISibrKCLohPgtG7yIxSk4C:admin";
    let closed = format!(
        "auth-file: {:?}\nauth-default-access: deny-all\nauth-users: [\"{user}\"]\nauth-tokens: [\"pat:{TOKEN}\"]\n",
        folder.path().join("users.db")
    );
    let (world, mut ntfy) = proposing(&closed);
    let (url, config) = (ntfy.url.clone(), world.path("ntfy.yml"));
    let on = ["phone", "on", "--server", &url, "--secret", "NTFY_TOKEN"];
    assert!(world.run(&on[..4]).exits(1).contains("--secret NTFY_TOKEN"));
    world.start(&["secrets", "set", "NTFY_TOKEN"]).feed(TOKEN).finish().ok();
    assert!(world.run(&on).exits(1).contains("ntfy access everyone 'trantor-reply-*' write-only"));
    ntfy.go_down();
    let opened =
        std::fs::read_to_string(&config).unwrap() + "auth-access: [\"*:trantor-reply-*:write-only\"]\n";
    std::fs::write(config, opened).unwrap();
    ntfy.come_up(&world);
    let topic = text(&world.json(&on)["topic"]);
    ntfy.token = Some(TOKEN);
    let approval = ntfy.shown(&topic, "approval 1");
    assert!(!approval.to_string().contains(TOKEN));

    world.up(
        "bob",
        &format!(
            r#"for verb in phone "phone off" "phone on --server {url}" digest "schedule list" "schedule add @daily x"; do
                trantor $verb >/dev/null 2>&1 && echo "$verb" >> "$SHARED/allowed"
            done
            {{ echo "$PROMPT"; env; cat "$TRANTOR_HOME"/state/*; trantor events; trantor status --json; }} > "$SHARED/seen" 2>&1
            true"#
        ),
    );
    let (replies, token) = button(&approval, "Approve");
    ntfy.press(&approval, "Approve");
    ntfy.shown(&topic, "has arrived");
    world.ok(&["send", "bob", &format!("look at {topic}")]);
    world.settle();
    assert_eq!((world.read("allowed"), &world.json(&["guards"])["hops"]), (String::new(), &json!(5)));
    world.ok(&["backup", world.path("copy").to_str().unwrap()]);
    let secrets = BTreeSet::from([&*topic, replies.rsplit('/').next().unwrap(), &token, TOKEN]);
    for secret in secrets {
        let mut grep = world.program("grep");
        grep.args(["-rl", secret]).args([
            world.shared.clone(),
            world.path("copy"),
            world.home.join("state/logs"),
        ]);
        assert_eq!(Running::start(&mut grep).finish().stdout, "", "{secret}");
    }
}
