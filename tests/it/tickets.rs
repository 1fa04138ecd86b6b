//! From a labelled ticket to a card and back, against scripted trackers on loopback.

use serde_json::{Value, json};

use crate::scripted_services::{Kind, Response, ScriptedService, Status, Trouble};
use crate::support::*;

const BUILDS: &str = r#"echo "$PROMPT" >> "$SHARED/prompts"; echo built > "card-$TRANTOR_CARD.txt""#;

pub fn link(world: &World, tracker: &ScriptedService, more: &[&str]) -> Value {
    link_at(world, tracker, &tracker.url(), more)
}

/// Stores the token, and links with scans so rare that only the test's own happen.
pub fn link_at(world: &World, tracker: &ScriptedService, url: &str, more: &[&str]) -> Value {
    world.start(&["secrets", "set", "TRACKER_TOKEN"]).feed(tracker.token()).finish().ok();
    let mut args = vec!["tracker", "link", tracker.kind.name(), tracker.target(), "--url", url];
    args.extend(["--secret", "TRACKER_TOKEN", "--every", "3600"]);
    args.extend(tracker.user().into_iter().flat_map(|user| ["--user", user]));
    world.json(&[&args, more].concat())
}

/// A project and a tracker with one labelled ticket for each title.
fn project(kind: Kind, titles: &[&str]) -> (World, ScriptedService) {
    let (world, tracker) = (World::new(), ScriptedService::start(kind));
    world.ok(&["init", "--client", "acme", "--gate", "true"]);
    for title in titles {
        tracker.add(title, &["trantor"]);
    }
    (world, tracker)
}

fn ticket(world: &World, key: &str) -> Value {
    world.json(&["ticket", "show", key])
}

pub fn await_progress(world: &World, key: &str, progress: &str) {
    world.until(&format!("{key} is {progress}"), || {
        (ticket(world, key)["progress"] == progress).then_some(())
    });
    world.settle();
}

fn queue(world: &World) -> String {
    column(&world.items(&["queue"]), "key").join(" ")
}

fn diary(world: &World) -> Vec<String> {
    let line = |entry: &Value| format!("{}: {}", text(&entry["state"]), text(&entry["summary"]));
    world.items(&["diary"]).iter().map(line).collect()
}

#[track_caller]
fn refusal(world: &World, args: &[&str]) -> String {
    let ran = world.run(args);
    assert_eq!(ran.code, Some(1), "{}", ran.stdout);
    ran.stderr
}

#[test]
fn on_each_tracker_a_labelled_ticket_is_claimed_built_and_closed_only_once_merged() {
    for kind in Kind::ALL {
        let (world, tracker) = project(kind, &["Second", "First"]);
        let (second, first, other) = (kind.key(1), kind.key(2), tracker.add("Not for the crew", &[]));
        tracker.block(&second, &first);
        tracker.edit(&first, |ticket| ticket.body = "Use the blue paint".into());
        world.up("mason", BUILDS);
        link(&world, &tracker, &["--review", kind.status_name(Status::Review)]);
        world.ok(&["writes", "on", "--yes"]);

        await_progress(&world, &second, "delivered");
        let cards = world.items(&["card", "list"]);
        assert_eq!(column(&cards, "title"), [format!("{first} First"), format!("{second} Second")]);
        assert!(world.read("prompts").contains("Use the blue paint"));
        assert_eq!(world.items(&["turns"]).len(), 2, "the loop itself takes no turn");
        assert_eq!(tracker.ticket(&first).status, Status::Review, "{kind:?}");
        assert!(tracker.ticket(&first).remarks()[0].contains(&text(&cards[0]["commit"])[..10]));

        world.ok(&["merge"]);
        await_progress(&world, &second, "merged");
        let statuses = [&first, &second, &other].map(|key| tracker.ticket(key).status);
        assert_eq!(statuses, [Status::Done, Status::Done, Status::Todo], "{kind:?}");
    }
}

#[test]
fn simulation_records_each_write_sends_none_and_starts_no_work() {
    for kind in Kind::ALL {
        let (world, tracker) = project(kind, &["Paint"]);
        let key = kind.key(1);
        world.up("mason", BUILDS);
        assert_eq!(link(&world, &tracker, &[])["real_writes"], false);
        assert!(
            world.ok(&["ticket", "comment", "1", "hello"]).starts_with("Not done: shop is in simulation")
        );
        world.ok(&["ticket", "close", "1"]);
        world.ok(&["ticket", "open", "Another"]);
        world.ok(&["tracker", "scan"]);
        world.settle();

        let expected = [
            format!("claim {key}"),
            format!("comment on {key}: hello"),
            format!("close {key}"),
            "open a ticket: Another".into(),
        ];
        assert_eq!(diary(&world), expected.map(|write| format!("simulated: {write}")));
        assert_eq!(tracker.writes(), 0, "{kind:?}");
        assert!(world.items(&["card", "list"]).is_empty());
    }
}

#[test]
fn real_writes_need_a_yes_and_simulation_does_not() {
    let (world, tracker) = project(Kind::Github, &[]);
    link(&world, &tracker, &[]);
    assert!(refusal(&world, &["writes", "on"]).contains("--yes"));
    assert_eq!(world.json(&["writes"])["real"], false);
    assert_eq!(world.json(&["writes", "on", "--yes"])["real"], true);
    assert_eq!(world.json(&["writes", "off"])["real"], false);
}

#[test]
fn the_mirror_outlasts_an_outage_and_only_a_whole_scan_marks_what_left() {
    let (world, tracker) = project(Kind::Github, &["A", "B", "C", "D", "E"]);
    tracker.block("#2", "#1");
    link(&world, &tracker, &[]);
    let before = world.items(&["ticket", "list"]);
    assert_eq!(before[1]["blocked_by"], json!(["#1"]));

    tracker.edit("#3", |ticket| ticket.in_backlog = true);
    tracker.fail_page(2);
    assert!(refusal(&world, &["tracker", "scan"]).contains("the mirror is as it was"));
    tracker.trouble(Trouble::Down);
    world.ok(&["quit"]);
    assert_eq!(world.items(&["ticket", "list"]), before);

    tracker.recover();
    world.ok(&["tracker", "scan"]);
    let left = ticket(&world, "3");
    assert_eq!((&left["left_sprint"], &left["seen_at"]), (&json!(true), &before[2]["seen_at"]));
    assert_ne!(ticket(&world, "1")["seen_at"], before[0]["seen_at"]);
    assert_eq!(queue(&world), "#1 #2 #4 #5");
}

#[test]
fn a_rate_limit_is_waited_out_across_a_restart_and_an_expired_token_is_told_once() {
    let (world, tracker) = project(Kind::Github, &["A"]);
    link(&world, &tracker, &[]);
    tracker.trouble(Trouble::Unauthorized);
    for _ in 0..2 {
        refusal(&world, &["tracker", "scan"]);
    }
    let inbox = column(&world.items(&["inbox"]), "text");
    assert!(inbox.len() == 1 && inbox[0].contains("cannot be scanned"), "{inbox:?}");

    tracker.trouble(Trouble::RateLimited);
    refusal(&world, &["tracker", "scan"]);
    let asked = tracker.requests().len();
    world.ok(&["quit"]);
    assert!(refusal(&world, &["tracker", "scan"]).contains("rate limit lasts until"));
    assert_eq!(tracker.requests().len(), asked);
}

#[test]
fn no_work_starts_without_the_claim_and_refusals_are_grouped_by_reason() {
    let (world, tracker) = project(Kind::Github, &["Taken", "A", "B"]);
    world.up("mason", BUILDS);
    link(&world, &tracker, &[]);
    tracker.edit("#1", |ticket| ticket.status = Status::Doing);
    let forbidden =
        Response::json(403, json!({"message": "Resource not accessible by personal access token"}));
    tracker.trouble_when(move |request| request.is_write().then(|| Trouble::Answer(forbidden.clone())));
    world.ok(&["writes", "on", "--yes"]);
    await_progress(&world, "3", "refused");

    assert!(world.items(&["card", "list"]).is_empty());
    let groups = world.items(&["diary", "--refused"]);
    assert_eq!(column(&groups, "writes"), [r#"["claim #1"]"#, r#"["claim #2","claim #3"]"#]);
    assert_eq!(world.items(&["inbox"]).len(), 2, "one warning for each reason");

    tracker.recover();
    world.ok(&["queue", "restore", "3"]);
    await_progress(&world, "3", "delivered");
    assert_eq!(column(&world.items(&["card", "list"]), "title"), ["#3 B"]);
}

#[test]
fn a_write_that_arrived_just_before_a_crash_is_not_made_again() {
    let (world, tracker) = project(Kind::Github, &["Paint"]);
    link(&world, &tracker, &[]);
    world.ok(&["writes", "on", "--yes"]);
    let pid = nix::unistd::Pid::from_raw(world.json(&["status"])["pid"].as_i64().unwrap() as i32);
    let mut alive = true;
    tracker.trouble_when(move |request| {
        (request.is_write() && std::mem::take(&mut alive)).then(|| {
            nix::sys::signal::kill(pid, nix::sys::signal::SIGKILL).unwrap();
            Trouble::LostAnswer
        })
    });
    world.run(&["ticket", "comment", "1", "only once"]);

    world.settle();
    assert_eq!(diary(&world).last().unwrap(), "done: comment on #1: only once");
    assert_eq!(world.items(&["diary"]).last().unwrap()["tries"], 2);
    assert_eq!(tracker.ticket("#1").remarks().len(), 1);
}

#[test]
fn the_kill_switch_stops_scans_and_writes_until_it_is_released() {
    let (world, tracker) = project(Kind::Github, &["Paint"]);
    link(&world, &tracker, &[]);
    world.ok(&["writes", "on", "--yes"]);
    world.ok(&["kill"]);
    let asked = tracker.requests().len();
    assert!(refusal(&world, &["tracker", "scan"]).contains("kill switch"));
    assert!(world.ok(&["ticket", "comment", "1", "later"]).starts_with("Not done yet"));
    assert_eq!(tracker.requests().len(), asked);

    world.ok(&["resume"]);
    world.settle();
    assert_eq!(tracker.ticket("#1").remarks().len(), 1);
}

#[test]
fn the_person_moves_a_ticket_to_the_trackers_own_destinations() {
    let (world, tracker) = project(Kind::Jira, &["Paint"]);
    link(&world, &tracker, &[]);
    world.ok(&["writes", "on", "--yes"]);
    assert!(column(&world.items(&["ticket", "move", "1"]), "name").contains(&"In Progress".to_owned()));
    world.ok(&["ticket", "move", "shop-1", "In Progress"]);
    assert_eq!(
        (tracker.ticket("SHOP-1").status, &ticket(&world, "1")["status"]),
        (Status::Doing, &json!("In Progress"))
    );
    assert!(refusal(&world, &["ticket", "move", "1", "Nowhere"]).contains("Not done"));
}

#[test]
fn the_queue_keeps_only_an_order_that_holds_and_names_what_a_removal_costs() {
    let (world, tracker) = project(Kind::Github, &["Hen", "Egg", "Wall", "Roof", "Door"]);
    for (key, by) in [("#1", "#2"), ("#2", "#1"), ("#4", "#3")] {
        tracker.block(key, by);
    }
    link(&world, &tracker, &[]);
    assert_eq!(queue(&world), "#3 #4 #5 #1 #2");
    assert!(world.ok(&["queue"]).contains("Cycle: #1 → #2 → #1"));
    assert!(refusal(&world, &["queue", "order", "4"]).contains("#4 waits for #3"));
    assert!(refusal(&world, &["queue", "order", "1"]).contains("in a cycle"));
    world.ok(&["queue", "order", "5"]);
    world.ok(&["tracker", "scan"]);
    assert_eq!(queue(&world), "#5 #3 #4 #1 #2");

    assert!(refusal(&world, &["queue", "remove", "3"]).contains("ship without waiting for it: #4"));
    assert!(world.ok(&["queue", "remove", "3", "--yes"]).contains("ships without waiting for #3"));
    world.up("mason", BUILDS);
    world.ok(&["writes", "on", "--yes"]);
    await_progress(&world, "4", "delivered");
    assert_eq!(column(&world.items(&["card", "list"]), "title"), ["#5 Door", "#4 Roof"]);
}

#[test]
fn a_manager_only_proposes_an_order_and_must_give_its_reasoning() {
    let (world, tracker) = project(Kind::Github, &["A", "B"]);
    link(&world, &tracker, &[]);
    world.seat(
        "boss",
        r#"case "$PROMPT" in *"order it"*) {
            trantor queue order 2 1; trantor queue remove 1; trantor queue order 2 1 --why "B earns money"
        } > "$SHARED/said" 2>&1; esac"#,
    );
    world.ok(&["up", "boss", "--role", "manager"]);
    world.ok(&["send", "boss", "order it"]);
    world.settle();
    let said = world.read("said");
    assert!(
        ["give the reasoning", "only the person", "has not happened"]
            .iter()
            .all(|words| said.contains(words)),
        "{said}"
    );
    assert_eq!(queue(&world), "#1 #2");

    let proposal = &world.json(&["queue"])["proposals"][0];
    assert_eq!((&proposal["why"], &proposal["keys"]), (&json!("B earns money"), &json!(["#2", "#1"])));
    world.ok(&["approve", &text(&proposal["approval"])]);
    assert_eq!(queue(&world), "#2 #1");
}

#[test]
fn a_scribe_closes_opens_and_comments_once_even_when_its_turn_is_retried() {
    let (world, tracker) = project(Kind::Github, &[]);
    tracker.add("Obsolete", &[]);
    link(&world, &tracker, &[]);
    world.ok(&["writes", "on", "--yes"]);
    world.seat(
        "quill",
        r#"{ trantor ticket comment 1 "No longer needed"; trantor ticket close 1; trantor ticket open "Found a leak"; env; } > "$SHARED/said"
        [ -e "$SHARED/crashed" ] || { touch "$SHARED/crashed"; exit 1; }"#,
    );
    world.ok(&["up", "quill", "--role", "scribe"]);
    world.ok(&["send", "quill", "tidy up"]);
    world.settle();

    let turns = Running::start(world.command(&["turns", "--json"]).current_dir("/")).finish().json();
    assert_eq!(column(turns["items"].as_array().unwrap(), "outcome"), ["failed", "ok"]);
    let tickets = tracker.tickets();
    assert_eq!((tickets[0].status, tickets[0].remarks().len(), tickets.len()), (Status::Done, 1, 2));
    assert_eq!((&*tickets[1].title, tickets[1].labels.len()), ("Found a leak", 0));
    assert_eq!(world.read("said").matches("Done: ").count(), 3);
    assert!(!world.read("said").contains(tracker.token()));

    world.configure("[seats.keyed]\ndriver = \"command\"\ncommand = [\"true\"]\nkeys = [\"TRACKER_TOKEN\"]");
    world.ok(&["up", "keyed"]);
    world.ok(&["send", "keyed", "go"]);
    world.settle();
    assert!(world.ok(&["why", "keyed"]).contains("a tracker's token, which no seat gets"));
}

#[test]
fn closing_a_ticket_on_the_tracker_stops_its_work_and_a_cancelled_card_is_not_claimed_again() {
    let (world, tracker) = project(Kind::Github, &["Closed meanwhile", "Cancelled here"]);
    world.fifo("never");
    world.up("mason", r#"cat "$SHARED/never""#);
    link(&world, &tracker, &[]);
    world.ok(&["writes", "on", "--yes"]);
    let building = |key| world.until("it is built", || ticket(&world, key)["card"].as_i64()).to_string();
    let first = building("1");
    tracker.edit("#1", |ticket| ticket.status = Status::Done);
    world.ok(&["tracker", "scan"]);
    assert_eq!(world.json(&["card", "show", &first])["status"], "cancelled");

    world.ok(&["card", "cancel", &building("2")]);
    await_progress(&world, "2", "cancelled");
    world.ok(&["tracker", "scan"]);
    assert_eq!(world.items(&["card", "list"]).len(), 2);
    assert!(tracker.ticket("#2").remarks()[0].contains("cancelled"));

    world.seat("mason", BUILDS);
    world.ok(&["ticket", "move", "2", "open"]);
    await_progress(&world, "2", "delivered");
}

#[test]
fn three_held_cards_stop_the_claiming() {
    let (world, tracker) = project(Kind::Github, &["A", "B", "C", "D"]);
    world.up("mason", "true");
    link(&world, &tracker, &[]);
    world.ok(&["writes", "on", "--yes"]);
    world.until("it pauses", || text(&world.json(&["queue"])["idle"]).contains("are held").then_some(()));
    world.settle();
    assert_eq!((queue(&world), tracker.ticket("#4").status), ("#4".to_owned(), Status::Todo));
}

#[test]
fn work_that_was_reverted_before_the_merge_does_not_close_its_ticket() {
    let (world, tracker) = project(Kind::Github, &["Paint"]);
    world.up("mason", BUILDS);
    link(&world, &tracker, &[]);
    world.ok(&["writes", "on", "--yes"]);
    await_progress(&world, "1", "delivered");
    assert_eq!(world.json(&["card", "revert", "1"])["title"], "Revert #1: #1 Paint");
    await_progress(&world, "1", "dropped");
    world.git(&["merge", "trantor/landing"]);
    world.ok(&["tracker", "scan"]);
    world.settle();
    assert_eq!(tracker.ticket("#1").status, Status::Doing);
}

#[test]
fn a_token_given_in_place_of_its_name_is_refused_and_not_printed() {
    let (world, _) = project(Kind::Github, &[]);
    let ran = world.run(&[
        "tracker",
        "link",
        "github",
        "acme/shop",
        "--url",
        "http://127.0.0.1:1",
        "--secret",
        "ghp_typedByMistake",
    ]);
    assert!(
        ran.code == Some(2) && ran.stderr.contains("secrets set") && !ran.stderr.contains("typedByMistake")
    );
    assert!(world.items(&["tracker"]).is_empty());
}

#[test]
fn a_ticket_in_work_is_closed_by_no_scribe_no_title_and_stays_closed_if_a_person_closed_it() {
    let (world, tracker) = project(Kind::Github, &["Fix #13 and acme/api#4 in C#"]);
    let go = world.fifo("go");
    world.up("mason", &format!(r#"read line < "$SHARED/go"; {BUILDS}"#));
    world.seat("quill", r#"trantor ticket close 001 2> "$SHARED/said"; true"#);
    world.ok(&["up", "quill", "--role", "scribe"]);
    link(&world, &tracker, &["--review", "in review"]);
    world.ok(&["writes", "on", "--yes"]);
    world.until("it is built", || ticket(&world, "1")["card"].as_i64());
    world.ok(&["send", "quill", "close it"]);
    world.until("the scribe is refused", || world.read("said").contains("not merged yet").then_some(()));

    tracker.edit("#1", |ticket| ticket.status = Status::Done);
    go.send("");
    await_progress(&world, "1", "delivered");
    assert_eq!(tracker.ticket("#1").status, Status::Done);
    let subject = world.git(&["log", "-1", "--format=%s", "trantor/landing"]);
    assert!(subject.starts_with("#1 Fix ticket 13 and acme/api ticket 4 in C#"), "{subject}");
}

#[test]
fn writes_that_an_outage_holds_back_are_told_of_once_and_go_out_in_order() {
    let (world, tracker) = project(Kind::Github, &[]);
    tracker.add("Paint", &[]);
    link(&world, &tracker, &[]);
    world.ok(&["writes", "on", "--yes"]);
    tracker.trouble(Trouble::Down);
    for comment in ["first", "second"] {
        assert!(world.ok(&["ticket", "comment", "1", comment]).starts_with("Not done yet"));
    }
    let told = world.until("the person is told", || world.items(&["inbox"]).pop());
    assert!(text(&told["text"]).starts_with("Writes to the tracker of shop wait"));

    tracker.recover();
    world.until("both are out", || diary(&world).iter().all(|entry| entry.starts_with("done")).then_some(()));
    let remarks = tracker.ticket("#1").remarks();
    assert!(remarks.len() == 2 && remarks[0].starts_with("first") && world.items(&["inbox"]).len() == 1);
}

#[test]
fn a_card_that_has_its_tickets_number_shows_that_number_once() {
    let (world, tracker) = project(Kind::Gitlab, &["Paint"]);
    world.up("mason", BUILDS);
    link(&world, &tracker, &[]);
    world.ok(&["writes", "on", "--yes"]);
    await_progress(&world, "1", "delivered");
    let mut terminal = crate::terminal::Terminal::attach(&world, 160, 48);
    for shown in [world.ok(&["events"]), world.ok(&["conversations"]), terminal.shows("Paint").text()] {
        assert!(shown.contains("#1 Paint") && !shown.contains("#1 #1"), "{shown}");
    }
    assert_eq!(world.git(&["log", "-1", "--format=%s", "trantor/landing"]), "#1 Paint");
}
