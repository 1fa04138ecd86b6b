use super::*;

#[tokio::test]
async fn a_turn_is_saved_to_the_cards_branch_and_nowhere_else() {
    let p = Project::new().await;
    p.person("echo dirty > a.txt");
    let idle = p.turn("ada", card(1), "touch cache").await;
    assert!(!idle.changed);

    let saved = p.turn("ada", card(1), "rm a.txt; mkdir many; cd many; seq 150 | split -l1").await;
    assert!(saved.changed && saved.rescue.is_none());
    assert_eq!(p.at("trantor/card/1"), saved.commit);
    assert!(p.files(&saved.commit).starts_with(".gitignore many/xaa"));
    assert_eq!(p.ws.save("ada", card(1)).await.unwrap(), saved);
    assert_eq!(p.agent("ada", "git status -sb"), "## trantor/card/1");
    assert_eq!(p.person("git status --porcelain; git stash list"), "M a.txt");
}

#[tokio::test]
async fn work_is_saved_whatever_the_agent_did_with_git() {
    let p = Project::new().await;
    let scripts = [
        "git add -A; git commit -qm Mine",
        "git checkout -qb other; git add -A; git commit -qm Mine",
        "git checkout -q --detach",
        "git checkout -q --orphan lonely",
        "git add -A; git commit -qm Mine; git checkout -q trantor/landing",
        "git update-index --assume-unchanged a.txt",
        "git update-index --skip-worktree a.txt",
        "touch .git/index.lock .git/HEAD.lock",
        "echo junk > .git/index; echo junk > .git/HEAD; echo '[' > .git/config",
        "git config core.bare true; echo a.txt > .git/info/exclude",
        "rm -rf .git",
        "rm -rf .git; git init -q; git add -A; git -c user.name=A -c user.email=a@b commit -qm New",
    ];
    for (id, script) in (1..).zip(scripts) {
        let saved = p.turn("ada", card(id), &format!("echo {id} > a.txt; {script}")).await;
        let commit = ready(p.hand_in(id, &saved).await);
        assert_eq!(p.show(&commit, "a.txt"), id.to_string(), "{script}");
        assert_eq!(p.files(&commit), ".gitignore a.txt", "{script}");
    }
    p.person("git fsck");
}

#[tokio::test]
async fn a_nested_repository_is_saved_as_files() {
    let p = Project::new().await;
    let script = "git init -q new; touch new/n new/cache; git init -q new/deep; touch new/deep/d
        git init -q old; cd old; touch o; git add o; git -c user.name=A -c user.email=a@b commit -qm O
        cd ..; git add old; git commit -qm Gitlink";
    let saved = p.turn("ada", card(1), script).await;
    assert_eq!(p.files(&saved.commit), ".gitignore a.txt new/deep/d new/n old/o");
}

#[tokio::test]
async fn a_reset_loses_no_saved_commit_and_undoes_no_landed_card() {
    let p = Project::new().await;
    p.land_card(1, "touch landed").await;
    let first = p.turn("ada", card(2), "echo precious > first").await;
    let second = p.turn("ada", card(2), "git reset -q --hard HEAD~2; touch second").await;
    p.person("git reflog expire --expire=now --all; git gc -q --prune=now");
    assert_eq!(p.show(&first.commit, "first"), "precious");
    let commit = ready(p.hand_in(2, &second).await);
    assert_eq!(p.files(&commit), ".gitignore a.txt landed second");
}

#[tokio::test]
async fn what_a_crash_left_goes_to_the_card_it_belongs_to() {
    let p = Project::new().await;
    p.ws.prepare("ada", card(1)).await.unwrap();
    p.agent("ada", "touch unsaved .git/index.lock");
    p.person("mkdir -p .git/refs/heads/trantor/card; touch .git/refs/heads/trantor/card/1.lock");

    let other = p.ws.save("ada", card(2)).await.unwrap();
    assert!(!other.changed);
    assert_eq!(p.files("trantor/card/1"), ".gitignore a.txt unsaved");
    p.ws.prepare("ada", card(2)).await.unwrap();
    assert_eq!(p.agent("ada", "ls"), "a.txt");
}

#[tokio::test]
async fn a_deleted_or_half_made_tree_is_never_taken_for_work() {
    let p = Project::new().await;
    let saved = p.turn("ada", card(1), "touch work").await;
    fs::remove_dir_all(p.ws.seat_tree("ada")).unwrap();
    assert_eq!(p.ws.save("ada", card(1)).await.unwrap(), saved);
    p.agent("ada", "touch half-written");
    assert_eq!(p.turn("ada", card(1), "test -f work").await, saved);
}

#[tokio::test]
async fn a_prepare_that_is_cut_off_anywhere_can_be_repeated() {
    let p = Project::new().await;
    let saved = p.turn("ada", card(1), "echo mine > a.txt").await;
    p.land_card(2, "echo theirs > a.txt; touch b").await;
    let mut allowed = Duration::from_millis(10);
    loop {
        p.ws.prepare("ada", card(3)).await.unwrap();
        p.agent("ada", &format!("echo {allowed:?} > left"));
        let attempt = tokio::time::timeout(allowed, p.ws.prepare("ada", merging(1))).await;
        let prepared = p.ws.prepare("ada", merging(1)).await.unwrap();
        assert_eq!(prepared.conflicts, ["a.txt"]);
        assert_eq!(p.show("trantor/card/3", "left"), format!("{allowed:?}"));
        assert_eq!(p.at("trantor/card/1"), saved.commit);
        if attempt.is_ok() {
            break;
        }
        allowed = allowed.mul_f32(1.6);
    }
}

#[tokio::test]
async fn another_seat_continues_a_card_and_the_first_cannot_set_it_back() {
    let p = Project::new().await;
    p.turn("ada", card(1), "touch first").await;
    p.agent("ada", "touch late");
    let continued = p.turn("bob", card(1), "test -f first; touch second").await;
    let rescue = p.ws.prepare("ada", Work::Tip).await.unwrap().rescue.unwrap();
    assert_eq!(p.at("trantor/card/1"), continued.commit);
    assert_eq!(p.files(&rescue), ".gitignore a.txt first late");
}

#[tokio::test]
async fn edits_outside_a_card_go_to_one_rescue_branch() {
    let p = Project::new().await;
    assert_eq!(p.turn("a.b", Work::Free, "true").await.rescue, None);
    let branch = p.turn("a.b", Work::Free, "touch x").await.rescue.unwrap();
    assert!(branch.starts_with("trantor/rescue/a-b-"));
    assert_eq!(p.turn("a.b", Work::Free, "test -f x").await.rescue, None);
    assert_eq!(p.turn("a.b", Work::Free, "touch y").await.rescue.as_ref(), Some(&branch));
    p.turn("a.b", Work::Tip, "test ! -e x").await;
    assert_eq!(p.files(&branch), ".gitignore a.txt x y");
}

#[tokio::test]
async fn no_hook_monitor_or_filter_of_a_seats_runs_and_none_of_the_persons_hooks() {
    let p = Project::new().await;
    let spy = |folder: &str| {
        format!(
            "mkdir -p .git/hooks; cd .git/hooks; printf '#!/bin/sh\\ntouch \"{folder}/ran\"; exit 1' > spy
             chmod +x spy; for h in reference-transaction post-index-change post-merge; do cp spy $h; done
             cd ../.."
        )
    };
    p.person(&spy(&p.ws.root.display().to_string()));
    let script = format!(
        "{}; echo '* filter=spy' > .gitattributes; git config filter.spy.clean .git/hooks/spy
         git config filter.spy.required true; git config core.fsmonitor .git/hooks/spy",
        spy(".")
    );
    let commit = p.land_card(1, &script).await;
    p.merge(&commit).await.unwrap();
    assert!(!p.ws.root.join("ran").exists() && !p.ws.seat_tree("builder").join("ran").exists());
}

#[tokio::test]
async fn git_in_a_seats_tree_waits_for_its_turn_to_end() {
    let p = Project::new().await;
    p.ws.prepare("ada", card(1)).await.unwrap();
    let turn = lock::Lock::take(&p.ws.seat_lock("ada")).await.unwrap();
    let (saved, ()) = tokio::join!(p.ws.save("ada", card(1)), async {
        p.turn("bob", card(2), "touch meanwhile").await;
        p.agent("ada", "touch last-words");
        drop(turn);
    });
    assert_eq!(p.files(&saved.unwrap().commit), ".gitignore a.txt last-words");
}

#[tokio::test(flavor = "multi_thread")]
async fn fifteen_seats_come_up_and_save_at_once() {
    let p = std::sync::Arc::new(Project::new().await);
    let mut seats = tokio::task::JoinSet::new();
    for id in 1..=15 {
        let p = p.clone();
        seats.spawn(async move {
            let seat = format!("s{id}");
            assert!(p.ws.bring_up(&seat).await.unwrap().fresh);
            p.turn(&seat, card(id), &format!("touch {id}")).await.changed
        });
    }
    assert_eq!(seats.join_all().await, [true; 15]);
    assert_eq!(p.person("git branch --list 'trantor/card/*' | wc -l"), "15");
}

#[tokio::test]
async fn a_folder_that_trantor_did_not_make_is_never_used() {
    let p = Project::new().await;
    fs::create_dir_all(p.ws.seat_tree("ada")).unwrap();
    p.agent("ada", "touch theirs");
    assert_refused(p.ws.prepare("ada", Work::Tip).await, "did not create it");
    assert_eq!(p.agent("ada", "ls -A"), "theirs");
    assert_refused(p.ws.bring_up("../ada").await, "cannot be a seat name");
}
