use super::*;

/// Card 2 changes the line that card 1 wrote, and card 3 stands alone.
async fn with_three_cards() -> (Project, Vec<LandedCard>) {
    let p = Project::with("seq 20 > list").await;
    let mut commits = Vec::new();
    for (id, script) in (1..).zip(["echo 1 > one", "echo 2 > one; touch two", "echo 3 > three"]) {
        commits.push(p.land_card(id, script).await);
    }
    (p, waiting(&commits))
}

impl Project {
    async fn taken(&self, cards: &[LandedCard]) -> Vec<i64> {
        self.ws.survey(cards).await.unwrap().taken.iter().map(|card| card.id.0).collect()
    }

    /// Rebuilds the lane and lands it.
    async fn sync(&self, cards: &[LandedCard]) -> Vec<Fate> {
        let lane = self.ws.rebuild(cards).await.unwrap();
        let mut fates = self.ws.set_displaced_aside(&lane).await.unwrap();
        assert_eq!(self.ws.land(&lane.from, lane.tip()).await.unwrap(), Landed::Moved);
        cards.iter().filter_map(|card| fates.remove(&card.commit)).collect()
    }

    /// Every file that `commit` or an ancestor has had.
    fn ever_had(&self, commit: &str) -> String {
        self.person(&format!("git log --format= --name-only -m {commit} | sort -u | xargs"))
    }
}

#[tokio::test]
async fn work_counts_as_taken_however_the_person_took_it() {
    let mine = "touch mine; git add mine; git commit -qm Mine";
    let edit = "echo later > one; echo later > three; git add -A; git commit -qm Later";
    let ways: [(&str, &[i64]); 11] = [
        ("true", &[]),
        ("git merge -q trantor/landing", &[1, 2, 3]),
        ("git merge -q trantor/landing~1", &[1, 2]),
        ("git merge -q --squash trantor/landing; git commit -qm All", &[1, 2, 3]),
        ("git merge -q --squash trantor/landing~1; git commit -qm Two", &[1, 2]),
        ("git merge -q --squash trantor/landing; echo x >> one; git commit -qa --no-edit", &[1, 2, 3]),
        ("git merge -q --squash trantor/landing; git commit -q --amend --no-edit", &[1, 2, 3]),
        ("git cherry-pick trantor/landing", &[3]),
        ("git cherry-pick -n trantor/landing~2; git commit -qm Reworded", &[1]),
        ("git rebase -q main trantor/landing~0; git checkout -qB main", &[1, 2, 3]),
        ("git merge -q trantor/landing; git reset -q --hard HEAD^", &[1, 2, 3]),
    ];
    let (p, cards) = with_three_cards().await;
    let start = p.at("main");
    for (way, taken) in ways {
        p.person(&format!("git reset -q --hard {start}; git reflog expire --expire=all main; {mine}; {way}"));
        assert_eq!(p.taken(&cards).await, taken, "{way}");
        p.person(edit);
        assert_eq!(p.taken(&cards).await, taken, "{way}, and an edit");
    }
}

#[tokio::test]
async fn a_card_is_not_taken_because_the_base_never_had_what_it_removes() {
    let p = Project::new().await;
    let cards = waiting(&[p.land_card(1, "touch b c").await, p.land_card(2, "rm b").await]);
    p.person("touch mine; git add mine; git commit -qm Mine");
    assert!(p.taken(&cards).await.is_empty());
    p.sync(&cards).await;
    assert_eq!(p.files(LANDING), ".gitignore a.txt c mine");
}

#[tokio::test]
async fn what_the_base_has_lost_is_in_no_lane_and_no_card() {
    let new_root = "git checkout -q --orphan new; git rm -qf dump; git commit -qm Root; git branch -M main";
    for removal in
        ["git reset -q --hard HEAD^", "git rm -q dump; git commit -q --amend --allow-empty -m No", new_root]
    {
        let p = Project::new().await;
        p.person("echo secret > dump; git add dump; git commit -qm Dump");
        p.sync(&[]).await;
        let cards = waiting(&[p.land_card(1, "touch one").await]);
        let finished = p.turn("ada", card(2), "touch two").await;
        p.turn("bob", card(3), "touch three").await;
        p.ws.prepare("cy", card(4)).await.unwrap();

        p.person(removal);
        assert!(p.ws.survey(&cards).await.unwrap().is_wrong);
        p.sync(&cards).await;
        p.agent("cy", "touch four");
        let in_mid_turn = p.ws.save("cy", card(4)).await.unwrap();
        let continued = p.turn("bob", merging(3), "test ! -e dump -a -e three").await;
        assert_eq!(p.ever_had("trantor/card/3"), ".gitignore a.txt one three");
        for (id, saved) in [(2, finished), (3, continued), (4, in_mid_turn)] {
            p.land(&ready(p.hand_in(id, &saved).await)).await;
        }
        assert_eq!(p.ever_had(LANDING), ".gitignore a.txt four one three two", "{removal}");
    }
}

#[tokio::test]
async fn a_card_that_conflicts_is_displaced_with_those_that_build_on_it() {
    let (p, cards) = with_three_cards().await;
    p.person("echo mine > one; git add one; git commit -qm Mine");
    let fates = p.sync(&cards).await;
    assert!(matches!(&fates[..], [Fate::Displaced { .. }, Fate::Displaced { .. }, Fate::Copied { .. }]));
    assert_eq!(p.files(LANDING), ".gitignore a.txt list one three");
    assert_eq!(p.ws.prepare("ada", merging(1)).await.unwrap().conflicts, ["one"]);
}

#[tokio::test]
async fn an_edit_to_a_file_that_the_person_removed_cannot_land_unresolved() {
    let p = Project::with("echo secret > dump").await;
    p.turn("ada", card(1), "echo more >> dump; touch b").await;
    p.person("git rm -q dump; git commit -q --amend -m Start");
    p.sync(&[]).await;
    assert_eq!(p.ws.prepare("ada", card(1)).await.unwrap().conflicts, ["dump"]);
    let careless = p.turn("ada", card(1), "! grep secret dump").await;
    assert_eq!(
        p.hand_in(1, &careless).await,
        Candidate::Conflict { files: vec!["dump".into()], lost_to: None }
    );
    let resolved = p.turn("ada", card(1), "rm dump").await;
    assert_eq!(p.ever_had(&ready(p.hand_in(1, &resolved).await)), ".gitignore a.txt b");
}

#[tokio::test]
async fn waiting_cards_outlive_a_rewrite_of_every_ref() {
    let p = Project::with("echo secret > dump").await;
    let cards = waiting(&[p.land_card(1, "touch one").await]);
    p.person(
        "FILTER_BRANCH_SQUELCH_WARNING=1 git filter-branch --index-filter 'git rm -q --cached dump' -- --all >&2
         git for-each-ref --format='delete %(refname)' refs/original | git update-ref --stdin
         git reflog expire --expire=all --all; git gc -q --prune=now",
    );
    assert!(matches!(&p.sync(&cards).await[..], [Fate::Copied { .. }]));
    assert_eq!(p.ever_had(LANDING), ".gitignore a.txt one");
}

#[tokio::test]
async fn whatever_the_person_does_to_a_cards_branch_the_whole_card_lands() {
    let looks = [
        "git switch -q trantor/card/1",
        "git branch -qD trantor/card/1",
        "git branch -f trantor/card/1 main",
    ];
    for look in looks {
        let p = Project::new().await;
        p.turn("ada", card(1), "touch first").await;
        p.person(&format!("{look}; git gc -q --prune=now"));
        let saved = p.turn("bob", card(1), "touch second").await;
        assert_eq!(p.files(&ready(p.hand_in(1, &saved).await)), ".gitignore a.txt first second", "{look}");
        assert_eq!(p.person("git branch --list 'trantor/rescue/*'"), "");
    }
}

#[tokio::test]
async fn the_persons_commits_on_a_cards_branch_join_it_and_those_on_the_landing_branch_are_kept_aside() {
    let p = Project::new().await;
    p.turn("ada", card(1), "touch first").await;
    for (branch, file) in [("trantor/card/1", "fix"), (LANDING, "stray")] {
        p.person(&format!(
            "git switch -q {branch}; touch {file}; git add -A; git commit -qm Mine; git switch -q main"
        ));
    }
    let saved = p.turn("ada", card(1), "touch second").await;
    p.ws.land(&p.at("main"), &ready(p.hand_in(1, &saved).await)).await.unwrap();
    assert_eq!(p.files(LANDING), ".gitignore a.txt first fix second");
    assert_eq!(p.files(&p.ws.branches().await.unwrap().moved[0]), ".gitignore a.txt stray");
}

#[tokio::test]
async fn half_a_card_that_the_person_tried_and_reset_away_still_lands_with_the_rest() {
    let p = Project::new().await;
    p.turn("ada", card(1), "touch first").await;
    p.person("git merge -q trantor/card/1");
    p.sync(&[]).await;
    p.person("git reset -q --hard HEAD^");
    p.sync(&[]).await;
    let saved = p.turn("ada", card(1), "touch second").await;
    assert_eq!(p.files(&ready(p.hand_in(1, &saved).await)), ".gitignore a.txt first second");
}

#[tokio::test]
async fn landed_work_that_no_card_accounts_for_is_set_aside_and_taken_work_is_not() {
    let (p, cards) = with_three_cards().await;
    p.person("git cherry-pick -n trantor/landing; git commit -qm Reworded");
    let fates = p.sync(&cards[..2]).await;
    assert_eq!((fates.len(), p.ws.branches().await.unwrap().moved.len()), (2, 0));
    p.sync(&[]).await;
    assert_eq!(p.files(&p.ws.branches().await.unwrap().moved[0]), ".gitignore a.txt list one three two");
}

#[tokio::test]
async fn the_landing_branch_of_format_2_becomes_a_lane_and_the_persons_commit_on_it_is_kept() {
    let p = Project::new().await;
    let card = p.person(
        "git for-each-ref --format='delete %(refname)' refs/trantor | git update-ref --no-deref --stdin
         git switch -q trantor/landing; touch one; git add one; git commit -qm One -m 'Card 1, by ada.'; git rev-parse HEAD
         git switch -q main; touch b; git add b; git commit -qm B; git switch -q trantor/landing; git merge -q main
         touch fix; git add fix; git commit -qm Fix; git switch -q main",
    );
    p.sync(&waiting(&[card])).await;
    assert_eq!(p.files(LANDING), ".gitignore a.txt b one");
    assert_eq!(p.files(&p.ws.branches().await.unwrap().moved[0]), ".gitignore a.txt b fix one");
}

#[tokio::test]
async fn nothing_unsigned_is_made_or_merged_for_a_person_who_signs() {
    let p = Project::new().await;
    let earlier = p.land_card(1, "touch a").await;
    p.person(
        "ssh-keygen -qt ed25519 -N '' -f ~/open; ssh-keygen -qt ed25519 -N passphrase -f ~/locked
         git config commit.gpgsign true; git config gpg.format ssh; git config user.signingkey ~/locked",
    );
    assert_refused(p.ws.try_signing().await, "signing failed");
    assert_refused(p.merge(&earlier).await, "signing failed");
    assert_eq!(p.files("main"), ".gitignore a.txt");

    p.person("git config user.signingkey ~/open");
    let is_signed = |commit: &str| p.person(&format!("git cat-file -p {commit}")).contains("gpgsig");
    assert!(is_signed(&p.build(2, "touch b; git add b; git commit -qm Mine").await));
    p.merge(&earlier).await.unwrap();
    assert!(is_signed("main") && p.files("main") == ".gitignore a a.txt");
}
