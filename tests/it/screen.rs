//! The command center, driven by keys on a real PTY.

use std::time::Duration;

use nix::sys::signal::Signal;

use crate::support::{World, column};
use crate::terminal::{F9, LEAVE_PANE, Terminal};

#[test]
fn a_newcomer_goes_from_a_goal_to_a_merge_without_leaving_the_screen() {
    let world = World::new();
    world.seat("boss", r#"case "$PROMPT" in *settled*) echo All built ;; *) trantor card add Greet --seat ada >/dev/null; echo One card for ada ;; esac"#);
    world.seat("ada", "echo hello > greeting.txt");
    let mut terminal = Terminal::attach(&world, 100, 30);
    terminal.shows("Press g and say").press("uad\t\r").shows("ada idle");
    terminal.press("gAdd a greeting\tboss\r").shows("The plan waits for your yes");
    terminal.press("5").shows("One card for ada").press("y1").shows("1/1 landed").shows("M merges");
    terminal.press("D").shows("+hello").press("M").shows("Merge these cards into main?");
    assert!(!world.repo.join("greeting.txt").exists());
    terminal.press("y").until("the merge", |terminal| !terminal.text().contains("+hello"));
    world.until("the merge", || world.repo.join("greeting.txt").exists().then_some(()));
    terminal.until("the hint's end", |terminal| !terminal.text().contains("M merges"));
}

#[test]
fn a_card_is_added_moved_and_cancelled_by_keyboard() {
    let world = World::new();
    let mut terminal = Terminal::attach(&world, 80, 24);
    terminal.press("aPaint the shed\r").shows("To do 1");
    terminal.press("L").shows("Doing 1");
    assert_eq!(world.json(&["card", "show", "1"])["status"], "doing");
    terminal.press("H").shows("To do 1");
    terminal.press("xy").shows("Cancelled 1");
    assert_eq!(world.json(&["card", "show", "1"])["status"], "cancelled");
}

#[test]
fn a_search_hit_opens_in_its_conversation() {
    let world = World::new();
    world.up("ada", "echo Noted");
    world.ok(&["send", "ada", "A reunião sobre o orçamento"]);
    world.settle();
    let mut terminal = Terminal::attach(&world, 80, 24);
    terminal.press("/orcam\r").shows("▸ you → ada").shows("Noted").shows("Inbox 0");
}

#[test]
fn reading_a_question_does_not_answer_it() {
    let world = World::new();
    world.up(
        "ada",
        r#"case "$PROMPT" in *Blue*) echo Painted ;; *) trantor ask --person "Which colour?" ;; esac"#,
    );
    world.ok(&["send", "ada", "Paint it"]);
    world.settle();
    let mut terminal = Terminal::attach(&world, 80, 24);
    terminal.press("9\r").shows("Which colour?").shows("Inbox 0  Waiting 1");
    terminal.press("rBlue\r").shows("Painted").shows("Waiting 0");
}

#[test]
fn the_switch_is_pulled_from_a_focused_pane_while_a_seat_floods_and_another_terminal_stalls() {
    let world = World::new();
    world.up("ada", "exec yes flood");
    world.ok(&["send", "ada", "Go"]);
    let mut stalled = Terminal::attach(&world, 120, 30);
    stalled.press("7").shows("flood").signal(Signal::SIGSTOP);
    let mut terminal = Terminal::attach(&world, 120, 30);
    terminal.press("7").shows("flood").press("!echo $((6 * 7))q\r").shows("42q");
    terminal.press(F9).shows("STOPPED").press(F9).press("echo $((7 * 8))q\r").shows("56q");
    assert_eq!(world.json(&["status"])["killed"], true);
    world.until("the turn's end", || (world.items(&["turns"])[0]["outcome"] == "interrupted").then_some(()));

    stalled.signal(Signal::SIGCONT).shows("STOPPED");
    world.seat("ada", "echo calm");
    terminal.press(LEAVE_PANE).press("Ry").shows("calm");
    assert_eq!(world.json(&["status"])["killed"], false);
}

#[test]
fn a_dropped_connection_stops_nothing_and_loses_nothing() {
    let world = World::new();
    let go = world.fifo("go");
    world.up("ada", r#"echo first half; read line < "$SHARED/go"; echo second half"#);
    let mut terminal = Terminal::attach(&world, 120, 30);
    terminal.press("mBuild it\r7").shows("first half").press("!KEPT=still; echo $((6 * 7))q\r").shows("42q");
    terminal.signal(Signal::SIGKILL);
    go.send("");
    world.settle();

    let mut again = Terminal::attach(&world, 120, 30);
    again
        .shows("first half")
        .shows("second half")
        .press("\tt")
        .press("echo $KEPT here\r")
        .shows("still here");
    assert_eq!(column(&world.items(&["turns"]), "outcome"), ["ok"]);
}

#[test]
fn two_terminals_have_their_own_size_and_view_and_a_pane_follows_the_last_to_focus_it() {
    let world = World::new();
    world.ok(&["init"]);
    let (mut small, mut large) = (Terminal::attach(&world, 80, 24), Terminal::attach(&world, 160, 48));
    large.press("3").shows("Notable events");
    small.press("aShared card\r").shows("To do 1");
    large.shows("Shared card");
    for terminal in [&small, &large] {
        assert!(terminal.text().lines().last().unwrap().trim_end().ends_with("? help"));
    }
    small.press("!").shows("Your keys go here").press("stty size\r").shows("19 78");
    large.press("7t").shows("Your keys go here").press("stty size\r").shows("43 158");
    large
        .resize(100, 30)
        .until("the new size", |terminal| terminal.text().lines().last().unwrap().contains("leave pane"));
    large.press("stty size\r").shows("25 98");
}

#[test]
fn an_idle_screen_sends_no_bytes() {
    let world = World::new();
    world.up("ada", "true");
    world.ok(&["card", "add", "Wait here"]);
    let mut terminal = Terminal::attach(&world, 80, 24);
    terminal.shows("Wait here").shows("ada idle");
    // A key that changes nothing is drawn as nothing.
    assert!(!terminal.press("k").receive(Duration::from_millis(1500)), "{:?}", terminal.received);
}

#[test]
fn every_way_out_restores_the_terminal() {
    let world = World::new();
    assert!(Terminal::attach(&world, 80, 24).press("q").restored());
    for signal in [Signal::SIGTERM, Signal::SIGHUP, Signal::SIGINT] {
        Terminal::attach(&world, 80, 24).signal(signal).restored();
    }
    let mut terminal = Terminal::attach(&world, 80, 24);
    world.ok(&["quit"]);
    assert!(!terminal.restored());
    terminal.shows("the application stopped");
}

#[test]
fn without_a_terminal_it_says_so_and_starts_nothing() {
    let world = World::new();
    let ran = world.run(&[]);
    assert_eq!((ran.code, ran.stdout.as_str()), (Some(1), ""));
    assert!(ran.stderr.contains("needs a terminal") && !world.home.exists(), "{ran:?}");
}

#[test]
fn what_a_seat_prints_stays_in_its_pane() {
    let world = World::new();
    world.up("ada", r"printf '\033]52;c;eA==\007\033]0;title\007\033[?1049l\033[6nfinished\n'");
    let mut terminal = Terminal::attach(&world, 80, 24);
    terminal.press("mGo\r7").shows("finished").shows("Inbox 1").press("4\r").shows("you → ada");
    for sequence in ["\x1b]52", "\x1b]0;", "\x1b[?1049l", "\x1b[6n"] {
        assert!(!terminal.received.contains(sequence), "{sequence:?}");
    }
}

#[test]
fn the_editor_and_exports_run_where_the_person_is() {
    let world = World::new();
    world.up("ada", "echo Read");
    let mut command = world.command(&[]);
    command.env("EDITOR", r#"edit() { echo editing; read line; printf '\n%s' "$line" >> "$1"; }; edit"#);
    let mut terminal = Terminal::open(&command, 120, 30);
    terminal
        .press("mTyped here\x07")
        .shows("editing")
        .press("Typed there\r")
        .shows("Ctrl-G")
        .press("\r")
        .shows("Inbox 1");
    assert_eq!(world.items(&["messages", "--to", "ada"])[0]["text"], "Typed here\nTyped there");

    terminal.press("4\rE").shows("Wrote ").press("6").shows("By seat").press("E").shows(".csv");
    assert!(std::fs::read_to_string(world.repo.join("conversation-1.md")).unwrap().contains("Typed there"));
}

#[test]
fn an_approval_notifies_an_unfocused_terminal_or_else_the_configured_command() {
    let world = World::new();
    let notified = world.fifo("notified");
    let command = serde_json::json!(["sh", "-c", r#"echo "$1: $2" > "$0""#, world.shared.join("notified")]);
    world.configure(&format!("[ui]\nnotify_command = {command}"));
    world.up("ada", r#"trantor guards set "hops=$(cat "$SHARED/hops")""#);
    let propose = |hops: &str| {
        std::fs::write(world.shared.join("hops"), hops).unwrap();
        world.ok(&["send", "ada", "Ask"]);
    };
    propose("20");
    assert!(notified.receive().starts_with("Trantor: shop: "));
    world.settle();

    let mut terminal = Terminal::attach(&world, 80, 24);
    terminal.press("\x1b[O5").shows("pending");
    propose("30");
    terminal.until("a notification", |terminal| terminal.received.contains("\x1b]9;Trantor: shop: "));
}

#[test]
fn keys_are_rebound_and_the_view_and_language_are_remembered() {
    let world = World::new();
    world.configure("[ui.keys]\nspend = [\"$\"]\nserach = [\"s\"]");
    let mut terminal = Terminal::attach(&world, 80, 24);
    terminal
        .shows("serach: there is no such action")
        .press("$\x14")
        .shows("Por agente")
        .press("q")
        .restored();
    world.ok(&["quit"]);
    Terminal::attach(&world, 80, 24).shows("$ Gastos").shows("Por agente");
}

#[test]
fn a_plain_terminal_gets_no_colour_and_only_ascii() {
    let world = World::new();
    world.ok(&["card", "add", "Ação 日本語"]);
    let mut terminal = Terminal::open(world.command(&[]).env("LANG", "C").env("NO_COLOR", "1"), 80, 24);
    terminal.shows("|#1 Acao");
    assert!(terminal.received.is_ascii());
    let mut cells = (0..24).flat_map(|row| (0..80).map(move |column| (row, column)));
    assert!(
        cells
            .all(|(row, column)| terminal.screen().cell(row, column).unwrap().fgcolor()
                == vt100::Color::Default)
    );
}

#[test]
fn a_conversation_that_a_guard_closed_is_reopened_and_its_mail_runs() {
    let world = World::new();
    world.up("ada", "trantor report --cost-usd 2; echo Spent");
    world.ok(&["send", "ada", "One"]);
    world.settle();
    let mut terminal = Terminal::attach(&world, 100, 30);
    terminal.press("6").shows("$2.00 / $30.00").press("e\t\x151.5\r").shows("$2.00 / $1.50");
    terminal.press("mTwo\r4\t\t").shows("closed: Per conversation");
    assert_eq!(
        column(&world.items(&["turns"]), "outcome").iter().filter(|outcome| *outcome == "ok").count(),
        1
    );
    terminal.press("oy").shows("24h $4.00");
}

#[test]
fn an_archived_seat_leaves_a_dead_letter_that_is_sent_on_and_the_seat_comes_back() {
    let world = World::new();
    world.up("ada", "echo From ada");
    world.up("bo", "echo From bo");
    world.ok(&["kill"]);
    world.ok(&["send", "ada", "Anyone there?"]);
    let mut terminal = Terminal::attach(&world, 120, 30);
    terminal.press("8jjjjA").shows("Archive ada:shop?").press("y");
    terminal
        .press(":dead letters\r")
        .shows("Anyone there?")
        .shows("archived")
        .press("f\x15bo\r")
        .shows("No dead letters");
    terminal.press("Ry4").shows("From bo");
    terminal
        .press("8v")
        .shows("archived")
        .press("\x1b[HjjjjA")
        .until("its return", |terminal| !terminal.text().contains("  archived  "));
    assert_eq!(column(&world.items(&["seats"]), "address"), ["ada:shop", "bo:shop"]);
}

#[test]
fn the_timeline_shows_the_board_as_it_stood() {
    let world = World::new();
    world.ok(&["card", "add", "Paint the shed"]);
    world.ok(&["card", "move", "1", "doing"]);
    let mut terminal = Terminal::attach(&world, 80, 24);
    terminal
        .shows("Doing 1")
        .press("3jb")
        .shows("as it stood")
        .shows("To do 1")
        .press("\x1b")
        .shows("Doing 1");
}

#[test]
fn a_conversation_streams_while_its_seat_writes_and_takes_a_megabyte_paste() {
    let world = World::new();
    let go = world.fifo("go");
    world.up("ada", r#"echo Still thinking; read line < "$SHARED/go""#);
    let text = "a long line of a pasted log, 日本語\n".repeat(30_000);
    let mut terminal = Terminal::attach(&world, 80, 24);
    terminal.press(&format!("m\x1b[200~{text}\x1b[201~\r")).shows("Sent.");
    terminal.press("4\t\t\r").shows("┃ Still thinking");
    assert!(world.items(&["messages"])[0]["text"] == text);
    go.send("");
    terminal.shows("ada → you");
}
