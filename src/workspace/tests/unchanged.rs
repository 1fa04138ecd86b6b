//! Turns that change nothing run no git, and no change is ever mistaken for none.

use super::*;

impl Project {
    /// Whether a whole turn gets by without git, which the lack of the checkout's `HEAD` would fail.
    async fn needs_no_git(&self) -> bool {
        self.person("mv .git/HEAD .git/away");
        let turn =
            async { self.ws.prepare("ann", Work::Free).await.and(self.ws.save("ann", Work::Free).await) };
        let succeeded = turn.await.is_ok();
        self.person("mv .git/away .git/HEAD");
        succeeded
    }

    /// A file as new as the disk's clock is not trusted yet, so this can take a few.
    async fn idle_turns(&self) {
        for _ in 0..50 {
            self.turn("ann", Work::Free, "true").await;
            if self.needs_no_git().await {
                return;
            }
        }
        panic!("an unchanged tree still needs git");
    }
}

#[tokio::test]
async fn every_kind_of_edit_is_saved_after_turns_that_needed_no_git() {
    let project = Project::with("mkdir deep; echo b > deep/b.txt").await;
    project.turn("ann", Work::Free, "mkdir cache sparse; echo built > cache/out; touch sparse/cache").await;
    project.idle_turns().await;
    project.agent("ann", "echo rebuilt > cache/out");
    assert!(project.needs_no_git().await);
    for edit in [
        "cp -p a.txt cache/old; echo two > a.txt; touch -r cache/old a.txt",
        "echo new > sparse/file",
        "chmod +x deep/b.txt",
        "rm deep/b.txt",
        ": > .gitignore",
    ] {
        project.idle_turns().await;
        assert!(project.turn("ann", Work::Free, edit).await.rescue.is_some(), "{edit}");
    }
}

#[tokio::test]
async fn a_source_file_in_an_ignored_folder_is_noticed() {
    let project = Project::new().await;
    project.turn("ann", Work::Free, "mkdir cache; echo built > cache/out").await;
    project.idle_turns().await;
    assert_eq!(project.turn("ann", Work::Free, "echo a > cache/a.py").await.left_out.ignored, ["cache/a.py"]);
}

#[tokio::test]
async fn a_new_tip_and_a_meddled_git_directory_are_both_noticed() {
    let project = Project::new().await;
    project.idle_turns().await;
    project.person("echo two > a.txt; git commit -qam Two");
    project.land(&project.at("main")).await;
    project.ws.prepare("ann", Work::Free).await.unwrap();
    assert_eq!(project.agent("ann", "cat a.txt"), "two");

    project.idle_turns().await;
    project.agent("ann", "git config user.name Other; touch .git/index.lock");
    project.ws.prepare("ann", Work::Free).await.unwrap();
    assert_eq!(project.agent("ann", "test ! -e .git/index.lock; git config user.name"), "Trantor");
}
