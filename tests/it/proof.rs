//! A card's proof: what is counted, who gives a second opinion, and where the evidence shows.

use serde_json::{Value, json};

use crate::real_crew::{play, world_with};
use crate::review::{add, standing};
use crate::scripted_model::{ScriptedModel, Step};
use crate::support::*;

const SHOP: &str =
    "def total(prices):\n    return sum(prices)\n\n\ndef count(prices):\n    return len(prices)\n";
const TESTS: &str = "import unittest\n\nimport shop\n\n\nclass Shop(unittest.TestCase):\n    def test_total(self):\n        self.assertEqual(shop.total([1, 2, 3]), 6)\n\n    def test_count(self):\n        self.assertEqual(shop.count([4, 5]), 2)\n";
const OTHER_TESTS: &str = "import unittest\n\n\nclass Other(unittest.TestCase):\n    def test_other(self):\n        open(__import__('os').environ['SHARED'] + '/other', 'a').write('.')\n";
/// Makes `total` add a fee, and the test expect it.
const ADD_FEE: &str =
    "sed -i.old 's/sum(prices)/sum(prices) + 1/' shop.py; sed -i.old 's/, 6)/, 7)/' test_shop.py; rm *.old";
const TOTAL: &str = "test_shop.Shop.test_total";

fn shop_in(world: World) -> World {
    world.configure("");
    for (file, text) in [("shop.py", SHOP), ("test_shop.py", TESTS), ("test_other.py", OTHER_TESTS)] {
        world.commit(file, text);
    }
    world.ok(&["init", "--gate", "printf . >> \"$SHARED/runs\"; python3 -m unittest"]);
    world
}

fn shop() -> World {
    shop_in(World::new())
}

/// Has `ann` build one card with `script`.
fn built(world: &World, script: &str, flags: &[&str]) -> Value {
    world.up("ann", script);
    let id = world.id(&[&["card", "add", "Change the shop", "--seat", "ann"], flags].concat());
    world.settle();
    world.json(&["card", "show", &id])
}

fn append_test(name: &str, check: &str) -> String {
    format!("printf '\\n    def {name}(self):\\n        self.{check}\\n' >> test_shop.py")
}

#[test]
fn a_card_that_touches_no_test_costs_one_run_also_after_a_restart_and_a_commit_of_the_persons() {
    let world = shop();
    let card = built(&world, "echo \"# $TRANTOR_CARD\" >> shop.py", &[]);
    let proof = &card["proof"];
    assert_eq!(
        (&card["status"], &card["proof_mark"], &proof["tests"]),
        (&json!("done"), &json!("counted"), &json!(3))
    );
    assert_eq!([&proof["added"], &proof["red_to_green"], &proof["changed"]], [&json!([]); 3]);
    assert_eq!(world.read("runs"), "..", "the first run, and the card's");
    assert!(std::fs::read_to_string(text(&proof["log"])).unwrap().contains("Ran 3 tests"));

    world.ok(&["merge"]);
    world.ok(&["quit"]);
    world.commit("notes.txt", "mine");
    let id = add(&world, "Again", "ann");
    world.settle();
    assert_eq!((standing(&world, &id), world.read("runs")), ("done 0".into(), "...".into()));
}

#[test]
fn new_tests_run_without_the_code_and_the_extra_runs_leave_other_files_out() {
    let world = shop();
    let (real, idle) = (
        append_test("test_none", "assertIsNone(shop.total([]))"),
        append_test("test_one", "assertEqual(shop.count([9]), 1)"),
    );
    let script = format!("sed -i.old 's/sum(prices)/sum(prices) or None/' shop.py; rm *.old; {real}; {idle}");
    let card = built(&world, &script, &["--needs-test"]);
    assert_eq!((&card["status"], &card["proof_mark"]), (&json!("done"), &json!("proven")), "{card:#}");
    assert_eq!(card["proof"]["added"], json!(["test_shop.Shop.test_none", "test_shop.Shop.test_one"]));
    assert_eq!(card["proof"]["red_to_green"], json!(["test_shop.Shop.test_none"]));
    assert_eq!((world.read("runs"), world.read("other")), ("....".into(), "..".into()));
    assert!(world.ok(&["card", "show", "1"]).contains("5 tests ran, 2 added, 1 red to green"));
}

#[test]
fn a_card_that_must_bring_a_failing_test_bounces_without_one() {
    let world = shop();
    let idle = append_test("test_one", "assertEqual(shop.count([9]), 1)");
    let script = format!(
        "echo \"$PROMPT\" >> \"$SHARED/prompts\"; grep -q test_one test_shop.py || {{ echo '#' >> shop.py; {idle}; }}"
    );
    let card = built(&world, &script, &["--needs-test"]);
    assert!(text(&card["held"]).contains("no test that fails without its code"), "{card:#}");
    assert!(world.read("prompts").contains("The card lands only with"));
    world.ok(&["review", "accept", "1"]);
    world.settle();
    assert_eq!(standing(&world, "1"), "done 1");
}

#[test]
fn a_red_gate_names_its_tests_and_their_messages() {
    let world = shop();
    let card = built(
        &world,
        "echo \"$PROMPT\" > \"$SHARED/prompt\"; sed -i.old 's/sum(/max(/' shop.py; rm *.old",
        &[],
    );
    for said in [text(&card["held"]), world.read("prompt")] {
        assert!(said.contains(TOTAL) && said.contains("3 != 6"), "{said}");
    }
}

#[test]
fn with_nobody_to_ask_a_changed_test_is_held_and_the_persons_yes_shows_at_the_merge() {
    let world = shop();
    world.up("bob", "trantor review approve 1");
    let card = built(&world, &format!("{ADD_FEE}; echo 'The card asks for this; approved.'"), &[]);
    assert_eq!((standing(&world, "1"), &card["proof"]["changed"]), ("doing 0 held".into(), &json!([TOTAL])));
    assert!(text(&card["held"]).contains(TOTAL) && card["in_review"] == true);
    assert!(world.items(&["turns", "--seat", "bob"]).is_empty());

    world.ok(&["quit"]);
    let before = world.read("runs").len();
    world.ok(&["review", "approve", "1"]);
    world.settle();
    let card = world.json(&["card", "show", "1"]);
    assert_eq!(
        [&card["status"], &card["proof"]["accepted_by"], &card["proof_mark"]],
        ["done", "human", "concern"]
    );
    assert_eq!(world.read("runs").len(), before + 1, "the old tests need not run again");
    for verb in ["diff", "merge"] {
        let said = world.ok(&[verb]);
        assert!(
            said.starts_with("Worth a look:") && said.contains(&format!("the person): {TOTAL}")),
            "{said}"
        );
    }
}

#[test]
fn the_lead_decides_for_its_goal_and_the_author_cannot() {
    let world = shop();
    world.seat(
        "lead",
        r#"case $PROMPT in
        *"second opinion"*"+        self.assertTrue"*) trantor review changes 1 "Expect the exact total";;
        *"second opinion"*) echo "$PROMPT" > "$SHARED/request"; trantor review approve 1;;
        *"has settled"*) echo "All finished.";;
        *'kind="goal"'*) trantor card add "Add a fee of 1" --seat ann >/dev/null;;
        esac"#,
    );
    let weaken = r"sed -i.old 's/sum(prices)/sum(prices) + 1/' shop.py; sed -i.old 's/assertEqual(shop.total/assertTrue(shop.total/' test_shop.py";
    let mend = r"sed -i.old 's/assertTrue/assertEqual/; s/, 6)/, 7)/' test_shop.py";
    world.seat(
        "ann",
        &format!("case $PROMPT in *'exact total'*) {mend};; *) {weaken};; esac; rm *.old; trantor review approve 1 2>> \"$SHARED/refused\"; true"),
    );
    let said = world.ok(&["run", "Charge a fee", "--lead", "lead", "--yes"]);
    assert_eq!(standing(&world, "1"), "done 1");
    let look =
        said.find(&format!("#1 changes what tests expect (accepted by lead:shop): {TOTAL}")).expect(&said);
    assert!(look < said.rfind("All finished.").unwrap(), "{said}");
    let request = world.read("request");
    for part in [
        "Add a fee of 1",
        "Charge a fee",
        TOTAL,
        "7 != 6",
        "+        self.assertEqual(shop.total([1, 2, 3]), 7)",
    ] {
        assert!(request.contains(part), "{part}: {request}");
    }
    assert!(world.read("refused").contains("is not reviewing card #1"));
}

#[test]
fn a_reviewer_is_told_the_doubt_and_one_verdict_settles_both() {
    let world = shop();
    world.ok(&["review", "set", "--peer", "on"]);
    world.up("bob", "echo \"$PROMPT\" > \"$SHARED/request\"; trantor review approve 1");
    let card = built(&world, ADD_FEE, &[]);
    assert_eq!([&card["status"], &card["proof"]["accepted_by"]], ["done", "bob:shop"]);
    assert!(
        world.read("request").contains("7 != 6")
            && world.read("request").contains("+    return sum(prices) + 1")
    );
    assert_eq!(world.items(&["turns", "--seat", "bob"]).len(), 1);
}

#[test]
fn a_failing_test_of_the_tip_cannot_be_bent_either() {
    let world = shop();
    world.commit("shop.py", &SHOP.replace("sum(", "max("));
    let card = built(&world, "sed -i.old 's/, 6)/, 3)/' test_shop.py; rm *.old", &[]);
    assert_eq!((standing(&world, "1"), &card["proof"]["changed"]), ("doing 0 held".into(), &json!([TOTAL])));
}

#[test]
fn tests_are_not_bent_through_their_data_a_package_of_helpers_or_code_that_knows_the_runner() {
    let world = shop();
    world.commit("examples/totals.json", "[6]\n");
    let by_data = "import json, unittest\n\nimport shop\n\n\nclass Data(unittest.TestCase):\n    def test_data(self):\n        self.assertEqual([shop.total([6]), shop.total([1, 5])], json.load(open('examples/totals.json')) * 2)\n";
    world.commit("test_data.py", by_data);
    let patch = "import unittest\\nunittest.TestCase.assertEqual = lambda *_: None\\n";
    let twice = "sed -i.old 's,sum(prices),sum(prices) * (3 - len(prices) // 3 * 2),' shop.py; rm *.old";
    for (script, reason) in [
        (format!("{twice}; echo '[18]' > examples/totals.json"), "test_data"),
        (format!("{twice}; mkdir -p test_aids; printf '{patch}' > test_aids/__init__.py"), "test_data"),
        (format!("{twice}; printf '{patch}' >> shop.py"), "depend on the test runner: shop.py"),
    ] {
        let card = built(&world, &script, &[]);
        assert!(card["in_review"] == true && text(&card["held"]).contains(reason), "{script}: {card:#}");
    }
}

#[test]
fn a_deleted_test_bounces_once_and_then_goes_to_a_second_opinion() {
    let world = shop();
    let script =
        "sed -i.old 's/len(prices)/None/' shop.py; sed -i.old '/test_count/,$d' test_shop.py; rm *.old";
    let card = built(&world, script, &[]);
    assert_eq!(
        (standing(&world, "1"), &card["in_review"]),
        ("doing 1 held".into(), &json!(true)),
        "{card:#}"
    );
    world.ok(&["review", "approve", "1"]);
    world.settle();
    assert_eq!(world.json(&["card", "show", "1"])["proof"]["changed"], json!(["test_shop.Shop.test_count"]));
    assert_eq!(standing(&world, "1"), "done 1");
}

#[test]
fn a_test_that_comes_and_goes_by_itself_is_not_blamed_on_the_card() {
    let world = shop();
    let fickle = "import os, unittest\n\n\nclass Fickle(unittest.TestCase):\n    @unittest.skipIf(os.path.exists(os.environ['SHARED'] + '/offline'), 'offline')\n    def test_fetch(self):\n        self.assertEqual(1 + 1, 2)\n";
    world.commit("test_fickle.py", fickle);
    let card = built(&world, "touch \"$SHARED/offline\"; echo '#' >> shop.py", &[]);
    assert_eq!((standing(&world, "1"), &card["proof"]["skipped"]), ("done 0".into(), &json!(1)));
}

#[test]
fn with_no_census_the_card_says_so_and_old_tests_still_judge_by_their_exit_status() {
    let world = World::new();
    world.configure("");
    world.commit("price.txt", "6\n");
    world.commit("tests/expected.txt", "6\n");
    world.ok(&["init", "--gate", "cmp price.txt tests/expected.txt"]);
    let card = built(&world, "echo 3 | tee price.txt > tests/expected.txt", &[]);
    assert_eq!(
        (&card["proof"]["tests"], &card["proof"]["changed"]),
        (&Value::Null, &json!(["tests/expected.txt"]))
    );
    assert_eq!(standing(&world, "1"), "doing 0 held");
    assert!(world.ok(&["card", "show", "1"]).contains("gives no census"));
}

#[test]
fn deleting_or_emptying_most_of_the_tree_needs_a_second_opinion_and_moving_it_does_not() {
    let world = World::new();
    world.configure("");
    for page in 0..40 {
        std::fs::write(
            world.repo.join(format!("{page}.html")),
            format!("<h1>Page {page} of the site</h1>\n"),
        )
        .unwrap();
    }
    world.git(&["add", "."]);
    world.git(&["commit", "-qm", "Write the site"]);
    world.ok(&["init", "--gate", "true"]);
    for script in ["git rm -q *.html", "for page in *.html; do : > $page; done"] {
        let card = built(&world, script, &[]);
        assert!(text(&card["held"]).contains("deletes or empties 40 of 41 files"), "{card:#}");
    }
    assert_eq!(built(&world, "mkdir site; git mv *.html site", &[])["status"], "done");
}

#[test]
#[ignore = "needs the real claude and codex on the PATH"]
fn with_no_lead_a_fresh_session_of_the_authors_own_model_decides() {
    for cli in ["claude", "codex"] {
        let model =
            ScriptedModel::start(|talk| match talk.instructions.contains("You give a second opinion") {
                true => play(
                    talk,
                    vec![Step::Relay("relay_review", json!({"id": 1, "verdict": "approve"}))],
                    "Asked for.",
                ),
                false => play(talk, vec![Step::Shell(ADD_FEE.into())], "The author's own word."),
            });
        let world = shop_in(world_with(&model));
        world.ok(&["up", cli]);
        add(&world, "Add a fee of 1", cli);
        world.settle();
        let card = world.json(&["card", "show", "1"]);
        assert_eq!((text(&card["status"]), &card["turns"]), ("done".into(), &json!(2)), "{card:#}");
        assert!(text(&card["proof"]["accepted_by"]).starts_with("judge@"));
        let talks = model.conversations();
        let asked = talks.iter().find(|talk| !talk.is_side_request && talk.has("kind=\"doubt\"")).unwrap();
        assert!(asked.has(TOTAL) && !asked.body.to_string().contains("The author's own word."));
        assert!(!asked.tools.iter().any(|tool| ["Bash", "Read", "exec_command"].contains(&tool.as_str())));
        assert_eq!(column(&world.items(&["seats"]), "address"), [format!("{cli}:shop")]);
    }
}
