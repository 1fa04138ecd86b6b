//! What keys and clicks do.

use serde_json::json;

use super::{Screen, sample};
use crate::app::Effect;
use crate::data::Query;
use trantor_model::*;
use trantor_term::Tone;

#[test]
fn a_card_moves_on_screen_only_once_the_engine_has_accepted_it() {
    let mut screen = Screen::new(80, 24);
    let before = screen.text();
    let [(ticket, command)] = &screen.press("L").commands()[..] else { panic!("one command") };
    assert!(matches!(
        command,
        Command::CardMove(commands::CardMove { id: CardId(4), status: CardStatus::Doing, .. })
    ));
    assert_eq!(screen.text(), before);
    screen.app.finished(*ticket, Err(Error::refused("#4 waits for #2")));
    screen.shows("✗ #4 waits for #2");
}

#[test]
fn the_kill_key_never_releases_and_releasing_takes_a_yes() {
    let mut screen = Screen::answering(80, 24, |query| {
        let mut answer = sample::answer(query);
        answer["killed"] = true.into();
        answer
    });
    assert!(matches!(screen.shows("STOPPED").press("\x0b").commands()[..], [(_, Command::Kill(_))]));
    assert!(screen.press("R\r\x1b").press("Rn").commands().is_empty());
    assert!(matches!(screen.press("Ry").commands()[..], [(_, Command::Resume(_))]));
}

#[test]
fn typed_text_survives_escape_and_a_refusal() {
    let mut screen = Screen::new(80, 24);
    screen.press("mfirst\nsecond q\x0b\x1b").press("m").shows("first").press("\r");
    let [(ticket, Command::Send(commands::Send(letter)))] = &screen.commands()[..] else {
        panic!("one letter")
    };
    assert_eq!((&*letter.to, &*letter.text), ("codex-2", "first\nsecond q"));
    screen.app.finished(*ticket, Err(Error::refused("codex-2 is down")));
    screen.shows("codex-2 is down").shows("second q");
}

#[test]
fn a_draft_of_any_form_outlives_the_terminal_and_goes_once_it_is_sent() {
    let mut screen = Screen::new(80, 24);
    screen.press("0nAlways round\x1b").press("\x1b").press("gA cart").app.keep_all_drafts();
    let kept = screen.app.effects.drain(..).filter_map(|effect| match effect {
        Effect::KeepDraft(name, draft) => Some((name, draft?)),
        _ => None,
    });
    let mut again = Screen::new(80, 24);
    again.app.recall_drafts(kept.collect());
    assert!(!again.press("g").shows("A cart").shows("unsent draft").press("\x12").text().contains("A cart"));
    again.press("\x12").shows("A cart").press("\x1b");
    let (ticket, _) = again.press("0n").shows("Always round").press("\r").command();
    again.app.finished(ticket, Ok(json!({})));
    assert!(!again.press("n").text().contains("Always round"));
}

#[test]
fn the_answer_form_shows_its_question_on_a_small_screen() {
    let mut screen = Screen::answering(80, 24, |query| match query {
        Query::Waiting => {
            let text = format!("First line\n{}Which one?", "More\n".repeat(14));
            sample::list([sample::message(3, "codex:shop", "human", "question", &text)])
        }
        other => sample::answer(other),
    });
    screen.press("9rBlue").shows("│ First line").shows("Blue").press("\x1b[6~").shows("│ Which one?");
}

#[test]
fn one_goal_is_merged_or_dropped_from_the_list_of_goals_after_a_question() {
    let mut screen = Screen::answering(80, 24, |query| {
        let mut answer = sample::answer(query);
        if let Query::Goals { .. } = query {
            answer["items"][0]["projects"] = json!([{ "project": "shop", "base": "main", "branch": "trantor/shop", "landed": [1], "unmerged": [1] }]);
        }
        answer
    });
    assert!(screen.press("GX").shows("leave the landing branch: #1").press("n").commands().is_empty());
    assert!(matches!(
        screen.press("Xy").command().1,
        Command::GoalDrop(commands::GoalDrop { id: GoalId(1) })
    ));
    let (_, merge) = screen.press("M").shows("into main?").press("y").command();
    assert!(matches!(merge, Command::Merge(commands::Merge { goal: Some(GoalId(1)), .. })));
    screen.press("d").shows("Goal 1  Add a shopping cart");
}

#[test]
fn an_address_is_completed_and_a_paste_is_not_sent() {
    let mut screen = Screen::new(80, 24);
    screen.press("m\x1b[Z\x15codex-\t\t\x1b[200~a\rb\r\x1b[201~");
    assert!(screen.commands().is_empty());
    let [(_, Command::Send(commands::Send(letter)))] = &screen.press("\r").commands()[..] else {
        panic!("one letter")
    };
    assert_eq!((&*letter.to, &*letter.text), ("codex-2", "a\nb\n"));
}

#[test]
fn opening_marks_read_and_only_an_answer_names_the_question() {
    let mut screen = Screen::new(80, 24);
    assert!(screen.press("9").commands().is_empty());
    let read = screen.press("\r").commands();
    assert!(matches!(
        read[..],
        [(_, Command::MarkRead(commands::MarkRead { conversation: Some(ConversationId(2)) }))]
    ));
    let [(_, Command::Send(commands::Send(letter)))] = &screen.press("rOnce\r").commands()[..] else {
        panic!("one letter")
    };
    assert_eq!((&*letter.to, letter.reply_to), ("codex", Some(MessageId(3))));
}

#[test]
fn a_hit_far_back_in_a_conversation_opens_in_sight() {
    let mut screen = Screen::answering(80, 24, |query| match query {
        Query::Messages { limit, .. } => {
            let first = (501 - i64::from(*limit)).max(1);
            let items: Vec<_> = (first..=500)
                .map(|id| sample::message(id, "human", "codex:shop", "message", &format!("line {id}.")))
                .collect();
            json!({ "items": items, "truncated": first > 1 })
        }
        other => sample::answer(other),
    });
    screen.press("/round\r").shows("line 3.").shows("more below");
    screen.press("\x1b[F").shows("line 500.").press("\x1b").shows("hits: 1");
}

#[test]
fn an_edit_sends_only_what_changed() {
    let mut screen = Screen::new(80, 24);
    let [(ticket, Command::CardShow(commands::CardShow { id }))] = screen.press("le").commands()[..] else {
        panic!("a fetch")
    };
    screen.app.finished(ticket, Ok(sample::answer(&Query::Card(id))));
    let [(_, Command::CardEdit(commands::CardEdit { fields, .. }))] = &screen.press("!\r").commands()[..]
    else {
        panic!("an edit")
    };
    assert_eq!(fields.title.as_deref(), Some("Price the cart with tax!"));
    assert!(fields.body.is_none() && fields.seat.is_none() && fields.after.is_none());
}

#[test]
fn the_palette_runs_what_applies_and_never_decides_unseen() {
    let mut screen = Screen::new(80, 24);
    assert!(screen.press(":approve\r").shows("This has not happened yet").commands().is_empty());
    assert!(matches!(
        screen.press(":approve\r").commands()[..],
        [(_, Command::Decide(commands::Decide { id: ApprovalId(7), yes: true }))]
    ));
}

#[test]
fn an_event_shows_the_board_as_it_stood_and_that_board_cannot_be_changed() {
    let mut screen = Screen::new(80, 24);
    screen.press("3jb").shows("as it stood at 2026-03-10 14:42:00");
    assert!(
        screen.app.needs().iter().any(|query| matches!(query, Query::Board { at: Some(EventId(3)), .. }))
    );
    assert!(screen.press("L").commands().is_empty());
    screen.press("\x1b").shows("Add a shopping cart");
}

#[test]
fn escape_and_the_next_key_count_even_when_they_arrive_together() {
    Screen::new(80, 24).press("/round\x1b2").shows("critical path");
}

#[test]
fn the_mouse_selects_opens_and_switches_views() {
    let mut screen = Screen::new(80, 24);
    screen.press("\x1b[<0;25;6M\x1b[<0;25;6M").shows("Card #2").press("\x1b[<0;12;2M").shows("critical path");
}

#[test]
fn a_pane_is_searched_and_copied_with_its_long_lines_whole() {
    let mut screen = Screen::new(80, 24);
    let long = format!("needle {}end", "word ".repeat(12));
    screen.app.data.tiles[0].1.say(Tone::Plain, &format!("{long}\n{}", "filler\n".repeat(100)));
    screen.press("7fNEEDLE\r").shows("needle word").shows("lines back").press("vjy");
    assert!(
        matches!(&screen.app.effects[..], [Effect::Copy(text)] if *text == long),
        "{:?}",
        screen.app.effects
    );
}

#[test]
fn a_focused_pane_gets_every_key_but_the_one_that_leaves() {
    let mut screen = Screen::new(80, 24);
    assert!(screen.press("7tq\x0b\x03:").app.effects.is_empty());
    assert_eq!(screen.app.views.seats.taken_over(), Some(SeatId(1)));
    assert_eq!(screen.press("\x1d").app.views.seats.taken_over(), None);
}

#[test]
fn a_row_of_the_plan_is_changed_from_its_approval_and_no_other_card_is() {
    let mut screen = Screen::answering(80, 24, sample::answer_with_plan);
    assert!(screen.press("5s\x1b[Z\x155\tcodex\r").shows("not in this plan").commands().is_empty());
    let mut screen = Screen::answering(80, 24, sample::answer_with_plan);
    let [(_, Command::CardEdit(commands::CardEdit { id, fields }))] =
        &screen.press("5jjscodex\r").commands()[..]
    else {
        panic!("one edit")
    };
    assert_eq!((*id, fields.seat.as_deref()), (CardId(3), Some("codex")));
}

#[test]
fn a_lesson_is_edited_in_place_and_retired_only_on_a_yes() {
    let mut screen = Screen::new(80, 24);
    assert!(screen.press("0jxn").commands().is_empty());
    assert!(matches!(
        screen.press("xy").commands()[..],
        [(_, Command::LessonRetire(commands::LessonRetire { id: LessonId(2) }))]
    ));
    let [(_, Command::LessonEdit(commands::LessonEdit { text, .. }))] =
        &screen.press("e Ever.\r").commands()[..]
    else {
        panic!("one edit")
    };
    assert_eq!(text, "Money is whole cents, never a float. Ever.");
}

#[test]
fn access_allows_the_selected_refusal_and_revokes_only_a_grant() {
    let mut screen = Screen::new(80, 24);
    screen.press("O").shows("github.com").shows("Wanted by codex:shop");
    assert!(screen.press("x").commands().is_empty());
    let sent = screen.press("jxy").commands();
    assert!(
        matches!(&sent[..], [(_, Command::AccessRevoke(commands::AccessRevoke { what }))] if what == "localhost:5432")
    );
    let mut screen = Screen::new(80, 24);
    let sent = screen.press("Oa\r").commands();
    assert!(
        matches!(&sent[..], [(_, Command::AccessAllow(commands::AccessAllow { what, write: false, .. }))] if what == "github.com")
    );
}

#[test]
fn a_card_that_was_sent_back_is_merged_only_after_a_yes_of_its_own() {
    let mut screen = Screen::answering(80, 24, |query| match query {
        Query::Unmerged { .. } => sample::with(sample::answer(query), json!({ "sent_back": [1] })),
        other => sample::answer(other),
    });
    screen.press("M").shows("You sent these cards back").shows("#1 Model the cart");
    assert!(screen.press("y").shows("#1 Model the cart (sent back)").press("n").commands().is_empty());
    let is_taken = |merge| matches!(merge, Command::Merge(commands::Merge { sent_back_too: true, .. }));
    assert!(is_taken(screen.press("Myy").command().1));
    assert!(!is_taken(Screen::new(80, 24).press("My").command().1));
}

#[test]
fn held_cards_are_counted_in_the_header_beside_the_whole_name_of_the_project() {
    let mut screen = Screen::answering(80, 24, |query| match query {
        Query::Status => sample::with(sample::answer(query), json!({ "held": 2, "upgrading": "9.0.0" })),
        other => sample::answer(other),
    });
    screen.app.data.project = "storefront".parse().ok();
    assert_eq!((screen.find("Held 2").1, screen.find("storefront").1), (0, 0));
    screen.shows("Trantor 9.0.0 takes over").press("\x14").shows("Retidos 2");
    assert!(!Screen::new(80, 24).text().contains("Held"));
}

#[test]
fn the_engines_reasons_follow_the_language() {
    let mut screen = Screen::answering(160, 48, |query| {
        let mut answer = sample::answer(query);
        if let Query::Projects = query {
            answer["items"][0]["pause"] = json!(Pause::CheckoutGone { path: "/shop".into() });
        }
        answer
    });
    screen.shows("the checkout /shop is gone").press("\x14").shows("o checkout /shop sumiu");
}

#[test]
fn the_board_says_what_is_gated_on_top_of_what_and_when_it_should_land() {
    let mut screen = Screen::answering(80, 24, |query| {
        let mut answer = sample::answer(query);
        if let Query::Board { .. } = query {
            answer["columns"][2]["cards"][0]["line"] =
                json!({ "on_top_of": 2, "since": sample::ago(3), "lands_at": sample::ago(-7) });
        }
        answer
    });
    screen.shows("▶ 3m on #2").shows("lands in ~7m");
    screen.app.data.now = sample::ago(-8);
    screen.shows("▶ 11m on #2").shows("due to land");
}

#[test]
fn cards_that_wait_for_the_same_thing_share_a_line_in_their_goal() {
    let mut screen = Screen::answering(80, 24, |query| {
        let mut answer = sample::answer(query);
        if let Query::Goals { .. } = query {
            answer["items"][0]["obstacles"] = json!([{ "cards": [3, 4], "text": "", "wait": Wait::Killed }]);
            answer["items"][0]["time"] =
                json!({ "model_seconds": 600, "gate_seconds": 120, "waiting_seconds": 5 });
        }
        answer
    });
    screen
        .press("G")
        .shows("▲ #3, #4: the kill switch is pulled")
        .shows("10m with models, 2m in the gate, 5s waiting");
}

#[test]
fn the_board_says_in_words_what_a_proof_showed_and_what_is_merged() {
    let mut screen = Screen::answering(200, 50, |query| {
        let mut answer = sample::answer(query);
        if let Query::Board { .. } = query {
            let done = &mut answer["columns"][3]["cards"][0];
            *done = sample::with(done.take(), json!({ "merged": true, "proof_mark": "proven" }));
        }
        answer
    });
    screen.shows("merged  ■ proven");
}
