use super::*;

#[tokio::test]
async fn a_tree_gets_what_is_declared_and_none_of_it_is_committed() {
    let p = Project::with("echo KEY=placeholder > example").await;
    p.person("mkdir ../ada ../../far target; touch ../ada/near ../../far/far; echo secret > .env");
    p.declare(
        "\u{feff}{\"link\": [\"../ada\", \"../../far\", \"../absent\"],\r\n \"provision\": [
          {\"path\": \".env\", \"mode\": \"link\"},
          {\"path\": \"ios/My [1].swift\", \"mode\": \"stub\", \"template\": \"example\"},
          {\"path\": \"empty\", \"mode\": \"stub\"},
          {\"path\": \"leak\", \"mode\": \"stub\", \"template\": \".env\"},
          {\"path\": \"target\", \"mode\": \"link\"},
          {\"path\": \"a.txt\", \"mode\": \"stub\"},
          {\"path\": \"key.pem\", \"mode\": \"operator\"}]}",
    );
    let notes = p.ws.bring_up("ada").await.unwrap().notes.join("\n");
    for expected in ["../absent: not linked", "leak: not stubbed", "a.txt: tracked", "key.pem: operator"] {
        assert!(notes.contains(expected), "{notes}");
    }
    let check = "test -f ../ada/near -a -f ../../far/far -a -L .env -a -f empty
                 test ! -e leak -a ! -e target; grep placeholder ios/*";
    assert!(!p.ws.bring_up("ada").await.unwrap().fresh);
    let script = format!("{check}; echo real > key.pem; echo two > a.txt; git add -f .; git commit -qm All");
    let saved = p.turn("ada", card(1), &script).await;
    assert_eq!(p.files(&saved.commit), ".gitignore a.txt example");
    let commit = ready(p.hand_in(1, &saved).await);
    assert_eq!(p.gate(&commit, &spec(&format!("set -e; {check}"))).await, Verdict::Green);

    p.declare("{}");
    assert!(!p.turn("ada", card(2), "grep real key.pem").await.changed);
}

#[tokio::test]
async fn a_bad_declaration_is_refused_with_file_line_and_cause() {
    let p = Project::new().await;
    for (line, cause) in [
        (r#""links": []"#, "no key `links`; did you mean `link`?"),
        (r#""link": ["/etc"]"#, "beside the repository"),
        (r#""link": ["../../seat-ada"]"#, "place of a worktree"),
        (r#""provision": [{"path": "a/../../b", "mode": "stub"}]"#, "inside the repository"),
        (r#""provision": [{"path": ".git/config", "mode": "link"}]"#, "outside .git"),
        (
            r#""provision": [{"path": "a", "mode": "move"}]"#,
            "no mode `move`; choose from link, copy, stub, operator",
        ),
    ] {
        p.declare(&format!("{{\n{line}\n}}"));
        let message = p.ws.bring_up("ada").await.unwrap_err().to_string();
        for part in ["worktree.json", "line 2", cause] {
            assert!(message.contains(part), "{message}");
        }
    }
}

#[tokio::test]
async fn a_stub_is_never_written_through_a_link_that_a_card_made() {
    let p = Project::new().await;
    let commit = p.build(1, "ln -s \"$HOME\" conf").await;
    p.declare(r#"{"provision": [{"path": "conf/stub", "mode": "stub"}]}"#);
    assert_eq!(p.gate(&commit, &spec("true")).await, Verdict::Green);
    assert!(!p.scratch.join("home/stub").exists());
}

#[tokio::test]
async fn a_preflight_reports_its_last_lines_and_leaves_no_work_behind() {
    let p = Project::new().await;
    assert_eq!(p.ws.preflight("ada", &spec("")).await.unwrap(), None);
    p.declare(r#"{"preflight": "touch litter cache"}"#);
    assert_eq!(p.ws.preflight("ada", &spec("")).await.unwrap(), Some(Ok(())));
    assert_eq!(p.turn("ada", Work::Free, "test -f cache").await.rescue, None);

    p.agent("ada", "touch mine");
    p.declare(r#"{"preflight": "seq 50; exit 3"}"#);
    let lines = p.ws.preflight("ada", &spec("")).await.unwrap().unwrap().unwrap_err();
    assert!(lines.starts_with("32\n") && lines.ends_with("50\n[exit status 3]"), "{lines}");
    p.agent("ada", "test -f mine");
}

#[tokio::test]
async fn what_the_operator_puts_in_place_is_never_cleaned_away() {
    let p = Project::new().await;
    p.declare(r#"{"provision": [{"path": "key.pem", "mode": "operator"}]}"#);
    p.ws.bring_up("ada").await.unwrap();
    for tree in [p.ws.seat_tree("ada"), p.ws.tree_path(names::Slot::Gate(0))] {
        fs::write(tree.join("key.pem"), "real").unwrap();
    }
    assert_eq!(p.gate(&p.at(LANDING), &spec("grep real key.pem")).await, Verdict::Green);
    assert!(p.ws.collect(&[], &["ada".into()]).await.unwrap().freed.is_empty());
}

#[tokio::test]
async fn the_preflight_has_what_set_up_installs() {
    let p = Project::new().await;
    p.declare(r#"{"preflight": "test -f cache"}"#);
    let spec = GateSpec { setup: Some("touch cache".into()), ..spec("") };
    assert_eq!(p.ws.preflight("ada", &spec).await.unwrap(), Some(Ok(())));
}
