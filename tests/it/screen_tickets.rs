//! Tickets, review, Settings and the Assistant, driven by keys on a real PTY. Trackers are scripted.

use std::time::Duration;

use crate::scripted_model::{ScriptedModel, Step};
use crate::scripted_services::{Kind, ScriptedService, Status, Trouble};
use crate::support::{World, column};
use crate::terminal::Terminal;
use crate::tickets::link;

/// Coupons, then Expiry, which waits for it, then Refunds.
fn sprint() -> (World, ScriptedService) {
    let (world, tracker) = (World::new(), ScriptedService::start(Kind::Jira));
    world.ok(&["init", "--client", "acme"]);
    let [coupons, expiry, _] = ["Coupons", "Expiry", "Refunds"].map(|title| tracker.add(title, &["trantor"]));
    tracker.block(&expiry, &coupons);
    link(&world, &tracker, &[]);
    world.ok(&["tracker", "scan"]);
    (world, tracker)
}

#[test]
fn the_board_opens_with_the_tracker_down_and_looking_asks_it_nothing() {
    let (world, tracker) = sprint();
    tracker.trouble(Trouble::Down);
    let (asked, mut terminal) = (tracker.requests().len(), Terminal::attach(&world, 120, 30));
    terminal.shows("◆ SHOP-2 Expiry").shows("blocked by SHOP-1").press("\r").shows("Ticket SHOP-1");
    terminal.press("Q").shows("3 SHOP-3").press(",").shows("Providers").press("1").shows("To do 3");
    assert_eq!(tracker.requests().len(), asked);
    terminal.press("S").shows("scan failed").shows("◆ SHOP-2 Expiry");
}

#[test]
fn a_ticket_is_moved_and_commented_on_only_once_writes_are_real() {
    let (world, tracker) = sprint();
    let mut terminal = Terminal::attach(&world, 100, 30);
    terminal.shows("SHOP-1").press("CToo early\r").shows("Only recorded");
    terminal.press("QW").shows("Turn real writes on");
    assert_eq!(tracker.writes(), 0);
    terminal.press("y").shows("now writes for real").press("CWhich ones stack?\r").shows("Done: comment");
    terminal.press("o").shows("In Progress").press("progress\r").shows("Done: move SHOP-1");
    let ticket = tracker.ticket("SHOP-1");
    assert_eq!((ticket.status, ticket.remarks().len()), (Status::Doing, 1));
    terminal.press("\t").shows("○ simulated").shows("✓ written").press("W").shows("is in simulation");
}

#[test]
fn the_queue_is_reordered_and_a_removal_says_who_ships_without_waiting() {
    let (world, _tracker) = sprint();
    let mut terminal = Terminal::attach(&world, 80, 24);
    terminal.press("Q").shows("1 SHOP-1").press("J").shows("✗ SHOP-2 waits for SHOP-1");
    terminal.press(">F").shows("1 SHOP-3");
    assert_eq!(column(&world.items(&["queue"]), "key"), ["SHOP-3", "SHOP-1", "SHOP-2"]);
    terminal.press("jx").shows("SHOP-2.").press("y").shows("ships without waiting for SHOP-1");
    terminal.press("x").shows("blocked by SHOP-1");
}

#[test]
fn settings_link_a_tracker_and_its_token_never_reaches_the_terminal() {
    let (world, tracker) = (World::new(), ScriptedService::start(Kind::Github));
    tracker.add("Coupons", &["trantor"]);
    let mut terminal = Terminal::attach(&world, 80, 24);
    terminal.press(&format!(",n{}\r", world.repo.display())).shows("cards land untested");
    let form = format!("github\t{}\t{}\t\t{}\r", tracker.target(), tracker.token(), tracker.url());
    terminal
        .press("\t\te")
        .press(&form)
        .shows("stored as GITHUB_TOKEN_SHOP")
        .press("1")
        .shows("◆ #1 Coupons");
    assert!(!terminal.received.contains(&tracker.token()[9..]));
}

#[test]
fn settings_add_a_provider_and_a_price_and_then_stay_idle() {
    let (world, model) = (World::new(), ScriptedModel::start(|_| Step::Text(String::new())));
    let mut terminal = Terminal::attach(&world, 100, 30);
    terminal.press(&format!(",[[[nacme\tacme-secret-key\t{}\r", model.url())).shows("acme is added");
    let listed = world.items(&["models", "acme"])[0]["id"].as_str().unwrap().to_owned();
    terminal.press("]nacme\t").shows(&format!("↑↓ {listed}")).press("house-7\t3\t15\r").shows("Saved");
    terminal.press("fhouse-7\r").shows("$3 / $15 per million tokens").shows("edited, 20").shows("e edit");
    assert!(!terminal.receive(Duration::from_millis(1500)));
    assert!(!terminal.received.contains("secret-key"));
}

#[test]
fn a_comment_on_a_line_reaches_the_seat_and_the_persons_verdict_lands_the_card() {
    let world = World::new();
    world.up("ada", r#"echo "$PROMPT" >> "$SHARED/prompts"; echo hello >> greeting.txt"#);
    world.ok(&["review", "set", "--peer", "on"]);
    world.ok(&["card", "add", "Greet", "--seat", "ada"]);
    let mut terminal = Terminal::attach(&world, 80, 24);
    terminal.shows("in review").press("d").shows("+hello").press("CSay it twice\rB\r").shows("2 +hello");
    assert!(world.read("prompts").contains("greeting.txt:1: Say it twice"));
    terminal.press("1").shows("in review").press("yy").shows("Done 1");
}

#[test]
fn the_assistant_streams_beside_the_view_and_is_in_no_list() {
    let world = World::new();
    let go = world.fifo("go");
    world.up("ada", "true");
    world.seat("helper", r#"echo Looking; read line < "$SHARED/go"; echo Press F9."#);
    let mut terminal = Terminal::attach(&world, 140, 30);
    terminal.press(":assistant runs on\rhelper\r").shows("as you asked");
    terminal.press("@How do I stop?\r").shows("┃ Looking").press("\t8").shows("ada idle");
    assert!(
        terminal.text().lines().all(|line| !line.chars().take(90).collect::<String>().contains("assistant"))
    );
    go.send("");
    terminal.shows("│ Press F9.").shows("Inbox 0");
}
