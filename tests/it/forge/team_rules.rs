//! Forges as teams configure them: required reviews and checks, merge queues, child pipelines and bots.

use super::*;

const BOTH: [Kind; 2] = [Kind::Github, Kind::Gitlab];

fn green(shop: &Shop) {
    shop.forge.set_pipeline(FIRST, Ci::Green);
    shop.sync();
}

fn turns(shop: &Shop) -> usize {
    shop.world.items(&["turns"]).len()
}

#[test]
fn a_request_that_lacks_a_review_waits_quietly_says_so_and_is_not_merged_even_by_an_admin() {
    for kind in BOTH {
        let shop @ Shop { world, forge } = &Shop::with_a_request(kind);
        let early = shop.pass(FIRST);
        forge.site().rules.wants_review = true;
        assert!(world.run(&["approve", &early]).exits(1).contains("waits for a required review"));
        shop.sync();
        assert!(world.run(&["forge", "merge", "1"]).exits(1).contains("waits for a required review"));
        shop.sync();
        for asked in [["why", "1"], ["forge", "requests"]] {
            assert!(world.ok(&asked).contains("waits for a required review"));
        }
        assert!(shop.approvals().is_empty() && world.items(&["inbox"]).is_empty(), "{}", shop.inbox());
        assert!(forge.service.requests().iter().all(|one| one.method != "PUT"));

        forge.site().rules.wants_review = false;
        world.ok(&["approve", &shop.pass(FIRST)]);
        assert_eq!((forge.request(FIRST).fate, turns(shop)), (Fate::Merged, 1));
    }
}

#[test]
fn a_yes_puts_a_request_in_the_merge_queue_where_it_waits_until_it_is_merged_or_dropped() {
    for kind in BOTH {
        let shop @ Shop { world, forge } = &Shop::with_a_request(kind);
        forge.site().rules.has_queue = true;
        world.ok(&["approve", &shop.pass(FIRST)]);
        shop.sync();
        assert_eq!(forge.site().queued, [FIRST]);
        assert_eq!(shop.request("1")["state"], "open");
        assert!(world.ok(&["why", "1"]).contains("waits for its turn in the merge queue"));
        assert!(world.ok(&["forge", "merge", "1"]).contains("is not merged yet"));
        assert!(shop.approvals().is_empty() && world.items(&["inbox"]).is_empty(), "{}", shop.inbox());

        forge.site().queued.clear();
        shop.sync();
        shop.sync();
        assert_eq!(shop.inbox().matches("dropped out of the merge queue").count(), 1);
        world.ok(&["forge", "retry", "1"]);
        world.ok(&["approve", &text(&shop.approvals()[0]["id"])]);
        forge.end(FIRST, Fate::Merged);
        shop.sync();
        assert_eq!(shop.request("1")["state"], "merged");
        assert!(forge.service.requests().iter().all(|one| one.method != "PUT"));
    }
}

#[test]
fn a_failure_that_github_does_not_hold_against_a_request_costs_no_turn() {
    let cases: [fn(&mut Rules); 4] = [
        |rules| rules.protected_checks = vec!["build"],
        |rules| rules.protected_app_checks = vec!["build"],
        |rules| rules.ruleset_checks = vec!["build", "lint"],
        |rules| rules.continues_on_error = true,
    ];
    let shop @ Shop { forge, .. } = &Shop::with_a_request(Kind::Github);
    forge.set_pipeline(FIRST, Ci::Red);
    for case in cases {
        forge.site().rules = Rules::default();
        case(&mut forge.site().rules);
        shop.sync();
        assert_eq!((shop.approvals().len(), turns(shop)), (1, 1));
    }
    forge.site().rules = Rules { ruleset_checks: vec!["test"], ..Rules::default() };
    shop.sync();
    assert_eq!((shop.approvals().len(), turns(shop)), (0, 2));
}

#[test]
fn a_cancelled_run_for_the_push_yields_to_the_run_for_the_request() {
    let shop @ Shop { forge, .. } = &Shop::with_a_request(Kind::Github);
    forge.set_pipeline(FIRST, Ci::Cancelled);
    forge.site().rules.event = Some("pull_request");
    green(shop);
    assert_eq!((text(&shop.request("1")["pipeline"]), shop.approvals().len()), ("green".into(), 1));
}

#[test]
fn an_enterprise_server_without_actions_is_judged_by_its_checks() {
    let shop @ Shop { world, forge } = &Shop::with_a_request(Kind::Github);
    forge.site().rules.is_old_server = true;
    world.ok(&["approve", &shop.pass(FIRST)]);
    assert_eq!(forge.request(FIRST).fate, Fate::Merged);
}

#[test]
fn a_failure_in_a_child_pipeline_brings_its_job_and_its_log() {
    for is_old_server in [true, false] {
        let shop @ Shop { world, forge } = &Shop::with_a_request(Kind::Gitlab);
        forge.site().rules = Rules { has_child_pipeline: true, is_old_server, ..Rules::default() };
        forge.set_pipeline(FIRST, Ci::Red);
        shop.sync();
        let prompts = world.read("prompts");
        assert!(prompts.contains("name=\"suites/test\"") && prompts.contains(FAILURE), "{prompts}");
    }
}

#[test]
fn a_service_accounts_comment_costs_no_turn_whatever_its_name() {
    let shop @ Shop { forge, .. } = &Shop::with_a_request(Kind::Gitlab);
    forge.comment(FIRST, SERVICE_ACCOUNT, "Coverage is 81%", None);
    green(shop);
    assert_eq!((turns(shop), shop.approvals().len()), (1, 1));
}

#[test]
fn a_required_squash_is_sent_and_a_merge_that_keeps_failing_is_named_and_not_asked_for_without_end() {
    let shop @ Shop { world, forge } = &Shop::with_a_request(Kind::Gitlab);
    forge.site().is_strict = true;
    forge.site().rules.merge_error = Some("a pre-receive hook declined");
    for _ in 0..2 {
        assert!(world.run(&["approve", &shop.pass(FIRST)]).exits(1).contains("a pre-receive hook declined"));
    }
    shop.sync();
    assert!(shop.approvals().is_empty() && shop.inbox().contains("`trantor forge retry 1` asks again"));

    forge.site().rules.merge_error = None;
    world.ok(&["forge", "retry", "1"]);
    world.ok(&["approve", &shop.pass(FIRST)]);
    assert_eq!(forge.git(&["log", "--format=%s", "main"]), "SHOP-12 Add a cart\nStart");
}
