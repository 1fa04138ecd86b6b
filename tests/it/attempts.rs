//! One card built by several seats, of which one try lands.

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::{Value, json};

use crate::support::*;

/// Passes unless the file `answer` says `bad`.
const GATE: &str = "! grep -qs bad answer";

fn crew(seats: &[(&str, &str)]) -> World {
    let world = World::new();
    world.configure("");
    world.ok(&["init", "--gate", GATE]);
    seats.iter().for_each(|(name, script)| world.up(name, script));
    world
}

fn answers(word: &str) -> String {
    format!("echo {word} > answer; trantor report --cost-usd 0.25; echo I wrote {word}.")
}

/// Says on the pipe `started` that it runs, and answers once the pipe `go` is written.
fn waits_then(word: &str) -> String {
    format!("echo > \"$SHARED/started\"; read _ < \"$SHARED/go\"; {}", answers(word))
}

fn add(world: &World, seats: &[&str]) -> String {
    let count = seats.len().to_string();
    let mut args = vec!["card", "add", "Answer", "--attempts", &count];
    seats.iter().for_each(|seat| args.extend(["--seat", seat]));
    world.id(&args)
}

fn card(world: &World, id: &str) -> Value {
    world.json(&["card", "show", id])
}

/// The state of each try.
fn states(world: &World, id: &str) -> Vec<String> {
    column(card(world, id)["attempts"].as_array().unwrap(), "state")
}

fn settled(world: &World, id: &str) -> Vec<String> {
    world.settle();
    states(world, id)
}

fn await_states(world: &World, id: &str, wanted: &[&str]) {
    world.until("the tries' states", || (states(world, id) == wanted).then_some(()));
}

#[track_caller]
fn assert_landed_once(world: &World, id: &str, answer: &str) {
    assert_eq!(card(world, id)["status"], "done", "{}", world.ok(&["card", "show", id]));
    assert_eq!(world.git(&["show", "trantor/landing:answer"]), answer);
    assert_eq!(world.git(&["rev-list", "--count", "main..trantor/landing"]), "1");
}

#[test]
fn the_sole_survivor_lands_unasked_and_all_are_billed_to_the_card() {
    let bob = format!("echo $TRANTOR_CARD > \"$SHARED/card\"; {}", answers("good"));
    let gives_up = "echo half > answer; trantor card move $TRANTOR_CARD failed --note 'too hard'";
    let world = crew(&[("ann", &answers("bad")), ("bob", &bob), ("cat", gives_up)]);
    let id = add(&world, &["ann", "bob", "cat"]);
    assert_eq!(settled(&world, &id), ["failed", "won", "failed"]);
    assert_landed_once(&world, &id, "good");
    let shown = card(&world, &id);
    assert_eq!(
        (&shown["seat"], &shown["cost_usd"], &shown["bounces"]),
        (&json!("bob:shop"), &json!(0.5), &json!(0))
    );
    assert_eq!(world.read("card").trim(), id);
    assert_eq!(column(&world.items(&["turns"]), "card"), [&*id; 3]);
    assert_eq!(column(&world.items(&["card", "list"]), "id"), [&*id]);
    assert!(world.git(&["log", "-1", "trantor/landing"]).contains(&format!("Trantor-Card: {id}")));
    assert!(world.items(&["inbox"]).is_empty() && world.items(&["approvals"]).is_empty());

    let lost = text(&shown["attempts"][0]["branch"]);
    assert!(world.ok(&["card", "show", &id]).contains(&format!("Its work is on the branch {lost}.")));
    assert_eq!(world.git(&["show", &format!("{lost}:answer")]), "bad");
    world.ok(&["gc"]);
    assert_eq!(world.git(&["branch", "--list", "trantor/card/*"]), "");
}

#[test]
fn among_several_the_person_picks_from_diffs_side_by_side_and_the_advisor_learns() {
    let world = crew(&[("ann", &answers("one")), ("bob", &answers("two")), ("cat", &answers("one"))]);
    let id = world.id(&["card", "add", "Answer", "--attempts", "3"]);
    assert_eq!(settled(&world, &id), ["passed", "passed", "same"]);
    assert_eq!(world.git(&["rev-list", "--count", "main..trantor/landing"]), "0");
    assert!(
        world.ok(&["inbox"]).contains("card pick 1 TRY") && world.ok(&["why", &id]).contains("pick is yours")
    );
    assert_eq!(column(world.json(&["digest"])["needs_you"].as_array().unwrap(), "kind"), ["pick"]);
    let compared = world.ok(&["card", "compare", &id]);
    assert!(compared.lines().any(|line| line.starts_with("+one") && line.contains("│ +two")), "{compared}");
    world.ok(&["gc"]);
    assert!(world.run(&["card", "pick", &id, "3"]).exits(1).contains("pick 1 or 2"));
    assert!(world.run(&["card", "move", &id, "doing"]).exits(1).contains("when one of its tries is chosen"));
    assert!(world.run(&["card", "retry", "2"]).exits(1).contains("only try 1 of card #1"));

    world.ok(&["quit"]);
    world.ok(&["card", "pick", &id, "bob"]);
    assert!(world.run(&["card", "pick", &id, "ann"]).exits(1).contains("no tries to pick"));
    assert_eq!(settled(&world, &id), ["lost", "won", "same"]);
    assert_landed_once(&world, &id, "two");
    let route = &world.json(&["advise", "medium:More"])["routes"][0];
    assert!(route["seat"] == "bob" && text(&route["reason"]).contains("won 1 of 1 tries"), "{route}");
}

fn python_try(function: &str, body: &str, test: &str, check: &str) -> String {
    format!(
        "printf 'def {function}(n):\\n    return {body}\\n' > shop.py
        printf 'import unittest\\nimport shop\\nclass T(unittest.TestCase):\\n    def test_{test}(self):\\n        self.assertTrue(shop.{function}{check})\\n' > test_{test}.py"
    )
}

fn python_shop(ann: &str, bob: &str) -> World {
    let world = crew(&[]);
    world.commit("shop.py", "");
    world.commit(".gitignore", "__pycache__\n");
    world.commit("test_old.py", "import unittest\nclass T(unittest.TestCase):\n    def test_old(self):\n        self.assertIn('a', 'ab')\n");
    world.ok(&["init", "--gate", "python3 -B -m unittest"]);
    world.up("ann", ann);
    world.up("bob", bob);
    world
}

#[test]
fn a_try_that_fails_the_others_new_test_is_beaten() {
    let world = python_shop(
        &python_try("size", "n", "positive", "(2) == 2"),
        &python_try("size", "abs(n)", "negative", "(-2) == 2"),
    );
    let id = add(&world, &["ann", "bob"]);
    assert_eq!(settled(&world, &id), ["beaten", "won"]);
    assert_eq!(card(&world, &id)["attempts"][0]["cross_runs"][0]["result"], "failed");
    assert!(world.git(&["show", "trantor/landing:shop.py"]).contains("abs"));
}

#[test]
fn tries_that_only_name_things_differently_both_stay() {
    let world = python_shop(
        &python_try("size", "abs(n)", "size", "(-2) == 2"),
        &python_try("length", "abs(n)", "length", "(-2) == 2"),
    );
    let id = add(&world, &["ann", "bob"]);
    assert_eq!(settled(&world, &id), ["passed", "passed"]);
    assert!(world.ok(&["card", "compare", &id]).contains("new tests of try 2"));
}

const LEAD: &str = r#"case $PROMPT in
    *'kind="try"'*) echo "$PROMPT" > "$SHARED/asked"; trantor card pick 1 2 --why shorter;;
    *"has settled"*) echo Done.;;
    *'kind="goal"'*) trantor card add Answer >/dev/null;;
    esac"#;

#[test]
fn a_goals_plan_prices_every_try_on_seats_of_different_vendors_and_its_lead_picks() {
    let world = crew(&[]);
    for (name, model) in [("ann", "claude-sonnet-4-5"), ("amy", "claude-sonnet-4-5"), ("bob", "gpt-5-mini")] {
        world.seat(name, &answers(name));
        world.ok(&["up", &format!("{name}:{model}")]);
    }
    for name in ["ann", "amy", "bob"] {
        world.seat(name, &format!("echo 1 > {name}; trantor report --cost-usd 0.25"));
    }
    world.seat("lead", &LEAD.replace("pick 1", "pick 4"));
    for name in ["ann", "amy", "bob"] {
        world.id(&["card", "add", "Warm up", "--seat", name]);
    }
    world.settle();
    ["ann", "amy", "bob"].iter().for_each(|name| world.seat(name, &answers(name)));

    let mut run = world.start(&["run", "answer", "--lead", "lead", "--attempts", "2"]);
    run.line_with("The plan:");
    let (plan, advice) =
        (text(&world.items(&["approvals"])[0]["after"]), &world.json(&["goal", "show", "1"])["advice"]);
    assert!(
        plan.contains("2 tries") && plan.matches("  → ").count() == 2 && plan.contains("→ bob, $"),
        "{plan}"
    );
    let high = |range: &Value| range["cost_usd"]["high"].as_f64().unwrap();
    assert!((high(&advice["estimate"]) - 2.0 * high(&advice["routes"][0])).abs() < 1e-6, "{advice}");
    run.feed("y\n").finish().ok();

    let shown = card(&world, "4");
    assert_eq!(states(&world, "4"), ["lost", "won"]);
    assert!(column(shown["attempts"].as_array().unwrap(), "seat").contains(&"bob:shop".to_owned()));
    assert_eq!(shown["attempts"][1]["reason"], "picked by lead:shop: shorter");
    assert!(world.read("asked").contains("+bob"));
    assert_eq!(world.json(&["goal", "show", "1"])["cards"].as_array().unwrap().len(), 1);
}

#[test]
fn the_reviewer_is_asked_first_and_one_that_picks_nothing_leaves_it_to_the_lead() {
    let reviewer = r#"case $PROMPT in *"Review card"*) trantor review approve 1;; *) echo . >> "$SHARED/reviewer";; esac"#;
    let builder = |word| {
        format!("case $PROMPT in *\"Review card\"*) trantor review approve 1;; *) {};; esac", answers(word))
    };
    let world = crew(&[("ann", &builder("one")), ("bob", &builder("two")), ("rev", reviewer)]);
    world.ok(&["review", "set", "--peer", "on"]);
    world.seat("lead", &LEAD.replace("add Answer", "add Answer --seat ann --seat bob"));
    world.ok(&["run", "answer", "--lead", "lead", "--yes"]);
    assert_eq!(world.read("reviewer"), ".\n.\n", "asked, and reminded once");
    assert_landed_once(&world, "1", "two");
}

#[test]
fn a_pick_that_is_open_moves_with_its_project_and_is_made_there_through_the_relay() {
    let world = crew(&[("ann", &answers("one")), ("bob", &answers("two"))]);
    let id = add(&world, &["ann", "bob"]);
    assert_eq!(settled(&world, &id), ["passed", "passed"]);
    let mut there = crew(&[]);
    there.ok(&["card", "add", "Takes the first number"]);
    there.ok(&["archive", "project", "shop"]);
    let clone = there.path("clone");
    there.git(&["clone", "-q", world.repo.to_str().unwrap(), clone.to_str().unwrap()]);
    there.repo = clone;
    there.ok(&["adopt", "shop", "--as", "moved", "--from", world.home.to_str().unwrap()]);

    let id = text(&there.items(&["card", "list"])[0]["id"]);
    let pick = crate::relay::call(1, "relay_review", json!({ "id": id, "verdict": "pick", "attempt": 2 }));
    there.start(&["mcp"]).feed(crate::relay::handshake() + &pick).line_with("is picked");
    assert_eq!(settled(&there, &id), ["lost", "won"]);
    assert_landed_once(&there, &id, "two");
}

#[test]
fn when_all_fail_one_goes_on_as_a_bounced_card() {
    let learns = format!(
        "case $PROMPT in *'The gate'*) cp answer \"$SHARED/had\"; echo good > answer;; *) {};; esac",
        answers("bad1")
    );
    let world = crew(&[("ann", &learns), ("bob", &answers("bad2"))]);
    let id = add(&world, &["ann", "bob"]);
    assert_eq!(settled(&world, &id), ["continued", "failed"]);
    assert_eq!((world.read("had"), &card(&world, &id)["bounces"]), ("bad1\n".into(), &json!(1)));
    assert_landed_once(&world, &id, "good");
}

#[test]
fn tries_with_nothing_to_show_hold_the_card_and_a_retry_starts_new_ones() {
    let world = crew(&[("ann", "true"), ("bob", "exit 1")]);
    let id = add(&world, &["ann", "bob"]);
    assert_eq!(settled(&world, &id), ["failed", "failed"]);
    assert!(text(&card(&world, &id)["held"]).contains("none of its tries passed"));
    world.seat("ann", &answers("good"));
    world.seat("bob", "true");
    world.ok(&["card", "retry", &id]);
    assert_eq!(settled(&world, &id), ["failed", "failed", "won", "failed"]);
    assert_landed_once(&world, &id, "good");
}

/// `ann` has passed, and `bob` is in the middle of his turn.
fn half_way() -> (World, String) {
    let world = crew(&[("ann", &answers("one")), ("bob", &waits_then("two"))]);
    let (started, _) = (world.fifo("started"), world.fifo("go"));
    let id = add(&world, &["ann", "bob"]);
    started.receive();
    await_states(&world, &id, &["passed", "building"]);
    (world, id)
}

#[test]
fn a_removed_seat_or_a_cancelled_try_lets_the_survivor_land() {
    for command in [&["down", "bob"][..], &["stop", "bob"], &["card", "cancel", "3"]] {
        let (world, id) = half_way();
        assert!(world.ok(&["why", &id]).contains("try 2"));
        world.ok(command);
        assert_eq!(settled(&world, &id), ["won", "dropped"], "{command:?}");
        assert_landed_once(&world, &id, "one");
    }
}

#[test]
fn cancelling_the_card_ends_every_try_and_lands_none() {
    let (world, id) = half_way();
    world.ok(&["card", "cancel", &id]);
    assert_eq!(settled(&world, &id), ["dropped", "dropped"]);
    assert_eq!(world.git(&["rev-list", "--count", "main..trantor/landing"]), "0");
    assert_eq!(column(&world.items(&["seats"]), "state"), ["idle", "idle"]);
}

#[test]
fn the_kill_switch_and_a_crash_lose_no_try() {
    let (world, id) = half_way();
    world.ok(&["kill"]);
    assert_eq!(settled(&world, &id), ["passed", "building"]);
    world.seat("bob", &format!("echo > \"$SHARED/again\"; read _ < \"$SHARED/go\"; {}", answers("two")));
    let again = world.fifo("again");
    world.ok(&["resume"]);
    again.receive();
    world.seat("bob", &answers("bad"));
    let pid = world.json(&["status"])["pid"].as_i64().unwrap() as i32;
    kill(Pid::from_raw(pid), Signal::SIGKILL).unwrap();
    assert_eq!(settled(&world, &id), ["won", "failed"]);
    assert_landed_once(&world, &id, "one");
}

#[test]
fn the_tries_share_the_ceiling_of_their_card() {
    let spends = "trantor report --cost-usd 0.6; read _ < \"$SHARED/go\"";
    let world = crew(&[("ann", spends), ("bob", spends)]);
    let _go = world.fifo("go");
    world.ok(&["guards", "set", "conversation_usd=1"]);
    let id = add(&world, &["ann", "bob"]);
    assert_eq!(settled(&world, &id), ["building", "building"]);
    assert!(world.ok(&["why", &id]).contains("conversation_usd"));
    assert_eq!(world.ok(&["inbox"]).matches("is closed by").count(), 1);
    world.seat("ann", &answers("good"));
    world.seat("bob", &answers("bad"));
    world.ok(&["reopen", &text(&card(&world, &id)["attempts"][0]["conversation"])]);
    assert_eq!(settled(&world, &id), ["won", "failed"]);
}

#[test]
fn wrong_counts_are_refused_and_too_few_seats_are_said() {
    let world =
        crew(&[("ann", "trantor card add More --attempts 2 2> \"$SHARED/refused\"; echo good > answer")]);
    for (flags, words) in [
        (&["--attempts", "0"][..], "from 1 to 8"),
        (&["--attempts", "99"], "from 1 to 8"),
        (&["--seat", "ann", "--seat", "ann"], "named twice"),
    ] {
        assert!(world.run(&[&["card", "add", "Answer"], flags].concat()).exits(2).contains(words));
    }
    let id = world.id(&["card", "add", "Answer", "--attempts", "3"]);
    world.settle();
    assert_landed_once(&world, &id, "good");
    assert!(world.ok(&["card", "show", &id]).contains("3 tries were asked for, and there are seats for 1"));
    assert!(world.read("refused").contains("only the lead or the person"));
}

fn weak_and_strong(strong: &str) -> World {
    let world = crew(&[("unscored", &answers("good"))]);
    world.seat("weak", "echo bad >> answer; trantor report --cost-usd 0.25");
    world.seat("strong", strong);
    world.ok(&["up", "weak:gpt-5-nano", "strong:kimi-k2.6"]);
    world
}

#[test]
fn a_card_that_red_gates_would_hold_gets_one_try_on_a_stronger_seat() {
    let world = weak_and_strong("echo \"$PROMPT\" > \"$SHARED/told\"; echo good > answer");
    let id = world.id(&["card", "add", "Answer", "--seat", "weak"]);
    world.settle();
    assert_landed_once(&world, &id, "good");
    assert_eq!(
        column(&world.items(&["turns"]), "seat"),
        ["weak:shop", "weak:shop", "weak:shop", "strong:shop"]
    );
    assert!(world.read("told").contains("failed on your work") && world.items(&["inbox"]).is_empty());
}

#[test]
fn the_stronger_seat_gets_only_one_try_and_none_past_a_ceiling() {
    let world = weak_and_strong("echo bad >> answer");
    let id = world.id(&["card", "add", "Answer", "--seat", "weak"]);
    world.settle();
    assert!(card(&world, &id)["held"].is_string());
    assert_eq!(world.items(&["turns", "--seat", "strong"]).len(), 1);

    world.ok(&["guards", "set", "conversation_usd=0.75"]);
    let id = world.id(&["card", "add", "Again", "--seat", "weak"]);
    world.settle();
    assert_eq!(card(&world, &id)["seat"], "weak:shop");
    assert_eq!(world.items(&["turns", "--seat", "strong"]).len(), 1);
}
