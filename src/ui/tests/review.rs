//! The review screen, over an engine that keeps the person's notes.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use ratatui::style::Modifier;
use serde_json::{Value, json};

use super::{Screen, sample};
use crate::app::Effect;
use crate::data::Query;
use crate::look::Theme;
use trantor_model::*;

const CART: &str = "/// What the customer has chosen.\nimpl Cart {\n    pub fn total(&self) -> Cents {\n        SUM\n    }\n\
    \n    pub fn is_empty(&self) -> bool {\n        self.lines.is_empty()\n    }\n\n    pub fn clear(&mut self) {\n        \
    self.lines.clear();\n    }\n\n    pub fn label(&self) -> &str {\n        LABEL\n    }\n}\n";

/// Each with its kind and its two versions.
fn files() -> [(&'static str, &'static str, String, String); 4] {
    let cart = |sum, label| CART.replace("SUM", sum).replace("LABEL", label);
    let test = |total| format!("fn totals() {{\n    assert_eq!(cart().total(), {total});\n}}\n");
    [
        ("tests/cart.rs", "test", test(1000), test(1100)),
        (
            "src/cart.rs",
            "source",
            cart("self.sum()", "\"Cart\""),
            cart("self.sum() + self.tax()", "\"Your cart\""),
        ),
        ("src/tax/rate.rs", "source", String::new(), "pub const RATE: u32 = 10; // of the sum\n".to_owned()),
        ("Cargo.lock", "generated", "version = 3\n".to_owned(), "version = 4\n".to_owned()),
    ]
}

pub fn answer(query: &Query) -> Value {
    let counts = |containing: &str| {
        let found = files().into_iter().filter(|(.., new)| new.to_lowercase().contains(containing));
        let count = |(path, _, old, _): (_, _, String, _)| {
            let added = if path == "src/cart.rs" { 2 } else { 1 };
            (path, json!({ "added": added, "removed": if old.is_empty() { 0 } else { added }, "cards": [1] }))
        };
        json!({ "files": found.map(count).collect::<BTreeMap<_, _>>() })
    };
    match query {
        Query::ChangedFiles(key, _) => {
            let entry =
                |text: &str, id: &str| (!text.is_empty()).then(|| json!({ "mode": "100644", "id": id }));
            let listed = files().map(|(path, kind, old, new)| {
                json!({ "path": path, "old_path": path, "kind": kind, "old": entry(&old, "old"), "new": entry(&new, "new"),
                    "status": if old.is_empty() { "added" } else { "modified" } })
            });
            let cards = [(1, "Model the cart"), (3, "Store carts")]
                .map(|(card, subject)| json!({ "id": "4f2a91c07d", "subject": subject, "card": card }));
            json!({ "range": { "from": "a", "to": "b" }, "fingerprint": "now", "since": key.since, "left_out": [],
                "cards": if matches!(key.of, Changes::Card(_)) { &[] } else { &cards[..] },
                "files": if key.since.is_some() { &listed[2..3] } else { &listed } })
        }
        Query::FileStart(key) | Query::WholeFile(key) => {
            let (.., old, new) = files().into_iter().find(|(path, ..)| key.path.ends_with(path)).unwrap();
            let [old, new] = [old, new].map(|text| json!({ "text": text, "binary": false, "cut": false }));
            json!({ "old": old, "new": new })
        }
        Query::LineCounts(_) => counts(""),
        Query::FilesContaining(key) => counts(&key.containing.as_ref().unwrap().to_lowercase()),
        Query::LineAuthor(key) => json!(if key.path == "src/tax/rate.rs" { 3 } else { 1 }),
        Query::ReviewNotes(..) => json!(view::Notes::default()),
        _ => Value::Null,
    }
}

type Kept = Rc<RefCell<Vec<(Changes, ReviewNotes)>>>;

struct Reviewer {
    screen: Screen,
    kept: Kept,
}

impl Reviewer {
    fn new(columns: u16, rows: u16) -> Self {
        Self::with(columns, rows, Kept::default())
    }

    fn with(columns: u16, rows: u16, kept: Kept) -> Self {
        let all = kept.clone();
        let screen = Screen::answering(columns, rows, move |query| {
            let Query::ReviewNotes(_, wanted) = query else { return sample::answer(query) };
            let mut answer = view::Notes::default();
            for (of, notes) in all.borrow().iter() {
                if of == wanted {
                    (answer.ticks, answer.looks) = (notes.ticks.clone(), notes.looks.clone());
                }
                if let Changes::Card(card) = of {
                    answer.comments.insert(*card, notes.comments.clone());
                }
            }
            json!(answer)
        });
        Self { screen, kept }
    }

    fn edit(&self, of: Changes, edit: NoteEdit) {
        let mut kept = self.kept.borrow_mut();
        if kept.iter().all(|(own, _)| *own != of) {
            kept.push((of, ReviewNotes::default()));
        }
        kept.iter_mut().find(|(own, _)| *own == of).unwrap().1.apply(edit, sample::ago(60));
    }

    /// Edits of the notes are carried out after each key. Other commands are left for the test.
    fn press(&mut self, keys: &str) -> &mut Screen {
        for key in keys.chars() {
            self.screen.press(&key.to_string());
            for effect in std::mem::take(&mut self.screen.app.effects) {
                match effect {
                    Effect::Run(ticket, ref request)
                        if let Command::EditReviewNotes(edit) = &request.command =>
                    {
                        self.edit(edit.of, edit.edit.clone());
                        self.screen.app.finished(ticket, Ok(json!({ "message": "" })));
                    }
                    other => self.screen.app.effects.push(other),
                }
            }
            self.screen.settle();
        }
        &mut self.screen
    }
}

#[test]
fn it_looks_as_it_should_small_and_large() {
    let keys = "D CRound once, at the end.\r";
    insta::assert_snapshot!("review_200x50", Reviewer::new(200, 50).press(keys).text());
    let mut small = Reviewer::new(80, 24);
    insta::assert_snapshot!("review_80x24", small.press(keys).text());
    insta::assert_snapshot!("review_files", small.press("\t").text());
    insta::assert_snapshot!("review_proof", small.press("\t").text());
    insta::assert_snapshot!("review_send_back", small.press("\tB").text());
}

#[test]
fn changed_words_stand_out_with_colour_and_without() {
    let mut reviewer = Reviewer::new(80, 24);
    let screen = reviewer.press("ld]");
    let theme = screen.app.look.theme;
    assert_eq!(screen.style_of("self.tax()").bg, theme.added_words.bg);
    assert_eq!(screen.style_of("self.sum() +").bg, theme.added.bg);
    assert_eq!((screen.style_of("impl").fg, screen.style_of("/// What").fg), (theme.accent.fg, theme.dim.fg));
    screen.app.look.theme = Theme::built_in(Theme::TERMINAL).unwrap();
    let mut is_reversed = |text| screen.style_of(text).add_modifier.contains(Modifier::REVERSED);
    assert!(is_reversed("self.tax()") && !is_reversed("self.sum() +"));
}

#[test]
fn nothing_but_the_list_and_the_start_of_one_file_is_awaited() {
    let mut reviewer = Reviewer::new(200, 50);
    let needs = reviewer.press("D").app.needs();
    let reads_git = |query: &&Query| query.renewal() == crate::data::Renewal::Never && !query.is_background();
    let awaited: Vec<_> = needs.iter().filter(reads_git).collect();
    assert!(matches!(awaited[..], [Query::ChangedFiles(..), Query::FileStart(_)]), "{awaited:?}");
}

#[test]
fn jumps_cross_files_and_pass_over_a_generated_one_until_it_is_opened() {
    let mut reviewer = Reviewer::new(80, 24);
    reviewer.press("ld").shows("▌  2 -    assert_eq!");
    reviewer.press("J").shows("▌  4 -");
    reviewer.press("J").shows("▌ 16 -");
    reviewer.press("JJ").shows("▌  1 +pub const RATE");
    reviewer.press("K").shows("▌ 16 -");
    assert!(!reviewer.press("]]").shows("A generated file").text().contains("version"));
    reviewer.press("\r").shows("+version = 4");
}

#[test]
fn hidden_lines_come_with_more_context_or_from_their_gap() {
    let mut reviewer = Reviewer::new(80, 30);
    assert!(!reviewer.press("ld]").shows("5 lines  impl Cart {").text().contains("self.lines.clear"));
    reviewer.press("+").shows("self.lines.clear");
    assert!(!reviewer.press("--").text().contains("pub fn total"));
    reviewer.press("jj\r").shows("self.lines.clear");
}

#[test]
fn search_goes_through_every_file_and_not_through_history() {
    let mut reviewer = Reviewer::new(80, 24);
    reviewer.press("ld/SUM\r").shows("▌  4 -").shows("files that change it: 2");
    reviewer.press("nn").shows("▌  1 +pub const RATE");
    reviewer.press("N").shows("▌  4 +");
    reviewer.press("/version\r").shows("-version = 3");
    reviewer.press("/nowhere\r").shows("“nowhere” is not in this diff");
}

#[test]
fn a_tick_outlives_the_terminal_and_falls_when_the_file_changes() {
    let mut reviewer = Reviewer::new(80, 24);
    reviewer.press("ld ").shows("1/3 read").shows("src/cart.rs");
    assert!(reviewer.press("q").shows("To do").app.effects.is_empty(), "q closes only the diff");
    let mut again = Reviewer::with(80, 24, reviewer.kept);
    again.press("ld").shows("tests/cart.rs ✓");
    again.edit(
        Changes::Card(CardId(2)),
        NoteEdit::Tick { path: "tests/cart.rs".into(), version: Some("older".into()) },
    );
    again.press("j").shows("0/3 read");
}

#[test]
fn one_key_shows_only_what_changed_since_the_last_look() {
    Reviewer::new(80, 24).press("Ds").shows("This is your first look");
    let mut reviewer = Reviewer::new(80, 24);
    let range = CommitRange { from: "a".into(), to: "earlier".into() };
    reviewer.edit(Changes::Landed, NoteEdit::Looked { range, fingerprint: "then".into() });
    reviewer.press("D").shows("Changed since you looked at 14:00").shows("Files 4");
    reviewer.press("s").shows("Only what changed since").shows("Files 1").shows("RATE");
    reviewer.press("qDs").shows("Nothing has changed since you looked").shows("Files 1");
}

#[test]
fn comments_outlast_escape_and_a_refusal_and_go_with_the_card() {
    let mut reviewer = Reviewer::new(80, 24);
    reviewer.press("ld]CKeep this\rj\rRound\x1bC once\rq").shows("unsent: 2");
    let (ticket, _) = reviewer.press("dBSee both\r").command();
    reviewer.screen.app.finished(ticket, Err(Error::refused("its seat is down")));
    reviewer.screen.shows("its seat is down");
    reviewer.press("\x1b]").shows("┃ Round once");

    let (ticket, Command::ReviewSendBack(sent)) = reviewer.press("B\r").command() else {
        panic!("it goes back")
    };
    let said = |one: &LineComment| format!("{}:{} {} {}", one.path, one.line, one.side, one.text);
    assert_eq!(
        sent.comments.iter().map(said).collect::<Vec<_>>(),
        ["src/cart.rs:4 old Keep this", "src/cart.rs:4 new Round once"]
    );
    assert_eq!(sent.summary.as_deref(), Some("See both"));
    reviewer.screen.app.finished(ticket, Ok(sample::answer(&Query::Card(CardId(2)))));
    reviewer.screen.shows("Card #2 is sent back");
    assert!(!reviewer.press("j").text().contains("Round once"));
}

#[test]
fn a_comment_follows_its_line_and_one_whose_line_has_gone_is_dropped_only_on_a_yes() {
    let mut reviewer = Reviewer::new(80, 24);
    for (path, code, text) in [("gone.rs", "x", "Why?"), ("tests/cart.rs", "fn totals() {", "Rename")] {
        let comment = LineComment { path: path.into(), line: 9, side: DiffSide::New, text: text.into() };
        let add = Some(UnsentComment { comment, code: code.into() });
        reviewer.edit(Changes::Card(CardId(2)), NoteEdit::Comments { remove: Vec::new(), add });
    }
    let screen = reviewer.press("ld").shows("gone.rs:9: this line is no longer in the diff");
    assert_eq!(screen.find("┃ Rename").1, screen.find("fn totals").1 + 1);
    reviewer.press("Xn").shows("unsent: 2");
    reviewer.press("Xy").shows("unsent: 1");
}

#[test]
fn among_several_cards_a_key_is_for_the_card_that_wrote_the_line() {
    let mut reviewer = Reviewer::new(80, 24);
    reviewer.press("D]]C").shows("Card #3: src/tax/rate.rs, line 1");
    let (_, revert) = reviewer.press("\x1b[U").shows("Revert card #1, “Model the cart”").press("y").command();
    assert!(matches!(revert, Command::CardRevert(commands::CardRevert { id: CardId(1) })));
}

#[test]
fn the_editor_opens_at_the_line_that_took_a_removed_lines_place() {
    let mut reviewer = Reviewer::new(80, 24);
    let [Effect::OpenFile(file)] = &reviewer.press("ld]Je").app.effects[..] else { panic!("one file") };
    assert_eq!((file.path.to_str(), file.line), (Some("/src/shop/src/cart.rs"), 16));
    assert!(file.text.contains("Your cart"));
}

#[test]
fn a_file_that_only_gains_lines_takes_one_column_until_two_are_asked_for() {
    let mut screen = Screen::answering(200, 50, |query| match query {
        Query::FileStart(_) => {
            let [old, new] = ["kept\n", "kept\ngained\n"]
                .map(|text| json!({ "text": text, "binary": false, "cut": false }));
            json!({ "old": old, "new": new })
        }
        other => sample::answer(other),
    });
    assert_eq!(screen.press("D").text().matches("kept").count(), 1);
    assert_eq!(screen.press("v").text().matches("kept").count(), 2);
}

#[test]
fn enter_in_the_list_of_files_unfolds_a_generated_one() {
    Reviewer::new(80, 24).press("D\t>\r").shows("+version = 4");
}

#[test]
fn the_merge_question_counts_the_files_that_are_not_ticked() {
    let mut reviewer = Reviewer::new(80, 24);
    reviewer.press("D M").shows("not ticked as read: 2");
    assert!(!reviewer.press("n  M").shows("into main?").text().contains("not ticked"));
}
