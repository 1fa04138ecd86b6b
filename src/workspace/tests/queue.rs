use super::*;

/// The files, and whether the cause is only what landed meanwhile.
fn conflict(candidate: Candidate) -> (String, bool) {
    let Candidate::Conflict { files, lost_to } = candidate else { panic!("{candidate:?}") };
    (files.join(" "), lost_to.is_some())
}

#[tokio::test]
async fn a_card_becomes_one_commit_on_the_tip() {
    let p = Project::new().await;
    let saved = p.turn("ada", card(1), "touch x; git add x; git commit -qm X; touch y").await;
    let tip = p.land_card(2, "touch z").await;
    p.person("git config user.name Pat; git config user.email pat@example.com");
    let job = Job::Card {
        id: 1,
        commit: saved.commit.clone(),
        title: "--amend $(x)\n\0\x1b".into(),
        seat: "ada".into(),
        description: Description::default(),
    };
    let commit = ready(p.ws.candidate(job).await.unwrap());
    let log = p.person(&format!("git log -1 --format='%P|%an|%s' {commit}"));
    assert_eq!(log, format!("{tip}|Pat|--amend $(x)"));
    assert_eq!(p.files(&commit), ".gitignore a.txt x y z");
    p.land(&commit).await;
    assert_eq!(p.hand_in(1, &saved).await, Candidate::Empty { tip: commit });
}

#[tokio::test]
async fn a_conflict_goes_back_begun_and_cannot_land_until_it_is_resolved() {
    let p = Project::new().await;
    let first = p.turn("ada", card(1), "echo mine > a.txt").await;
    p.land_card(2, "echo theirs > a.txt").await;
    assert_eq!(conflict(p.hand_in(1, &first).await), ("a.txt".into(), true));

    assert_eq!(p.ws.prepare("ada", merging(1)).await.unwrap().conflicts, ["a.txt"]);
    assert_eq!(p.turn("ada", card(1), "grep '^>>>>>>>' a.txt").await, first);
    let careless = p.turn("ada", card(1), "git add -A").await;
    assert_eq!(conflict(p.hand_in(1, &careless).await), ("a.txt".into(), false));

    assert_eq!(p.ws.prepare("ada", merging(1)).await.unwrap().conflicts, ["a.txt"]);
    let resolved = p.turn("ada", merging(1), "echo both > a.txt").await;
    assert_eq!(p.show(&ready(p.hand_in(1, &resolved).await), "a.txt"), "both");
}

#[tokio::test]
async fn a_clean_merge_of_the_tip_is_committed_and_documented_markers_may_land() {
    let p = Project::new().await;
    p.turn("ada", card(1), "printf '<<<<<<< HEAD\\n=======\\n>>>>>>> topic\\n' > guide.md").await;
    p.land_card(2, "touch theirs").await;
    let saved = p.turn("ada", merging(1), "test -f theirs -a -z \"$(git status -s)\"").await;
    assert_eq!(p.files(&ready(p.hand_in(1, &saved).await)), ".gitignore a.txt guide.md theirs");
}

#[tokio::test]
async fn landing_is_a_compare_and_swap_that_never_moves_a_checked_out_branch() {
    let p = Project::new().await;
    let from = p.at(LANDING);
    let (one, two) = (p.build(1, "touch one").await, p.build(2, "touch two").await);
    p.person("git worktree add -q ../look trantor/landing");
    assert_eq!(p.ws.land(&from, &one).await.unwrap(), Landed::Moved);
    p.person("cd ../look; GIT_SEQUENCE_EDITOR='echo break >' git rebase -qi HEAD");
    assert_eq!(p.ws.land(&from, &one).await.unwrap(), Landed::Moved);
    assert_eq!(p.at(LANDING), from);

    p.person("rm -rf ../look; touch .git/refs/heads/trantor/landing.lock");
    assert_eq!(p.ws.land(&from, &one).await.unwrap(), Landed::Moved);
    assert_eq!(p.ws.land(&from, &two).await.unwrap(), Landed::Stale);
    assert_refused(p.ws.land(&one, "--all").await, "is not a commit");
    assert_eq!(p.person("git log -g --format=%H trantor/landing"), format!("{one}\n{from}"));
}

#[tokio::test]
async fn a_revert_undoes_one_card_only() {
    let p = Project::new().await;
    let first = p.land_card(1, "echo two > a.txt").await;
    let second = p.land_card(2, "touch b").await;
    p.land_card(3, "echo three > a.txt").await;
    let revert = |commit: &str| {
        let (commit, title) = (commit.to_owned(), "It".to_owned());
        p.ws.candidate(Job::Revert { commit, title })
    };
    assert_eq!(conflict(revert(&first).await.unwrap()).0, "a.txt");
    let undone = ready(revert(&second).await.unwrap());
    assert_eq!(p.files(&undone), ".gitignore a.txt");
    assert_eq!(p.show(&undone, "a.txt"), "three");
    p.land(&undone).await;
    assert_eq!(revert(&second).await.unwrap(), Candidate::Empty { tip: undone });
}
