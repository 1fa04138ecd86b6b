//! A seat whose turns run on another machine, through the real OpenSSH on loopback.

use std::path::Path;
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::json;

use crate::scripted_model::{ScriptedModel, Step};
use crate::support::sshd::{HOST, Sshd};
use crate::support::{DEADLINE, Fifo, World, column, text};
use crate::terminal::Terminal;

/// `ada` runs `agent`, which only the far machine has. `$SHARED` is the far world's.
struct Pair {
    near: World,
    sshd: Sshd,
    far: World,
    started: Fifo,
}

/// Edits, leaves a detached process, and says that one's id. Run again, it finishes the job.
const HANGS_ONCE: &str = r#"
if [ -e "$SHARED/held" ]; then
    flock -n "$SHARED/held" true || echo overlap >> work.txt
    echo second >> work.txt
    exit
fi
echo first > work.txt
exec 9> "$SHARED/held"; flock 9
setsid sleep 600 &
echo $! > "$SHARED/started"
wait"#;

impl Pair {
    fn new(script: &str) -> Self {
        let (near, far) = (World::new(), World::at(&std::env::temp_dir(), "far home"));
        let sshd = Sshd::start(&near, &far);
        far.install("agent", &format!("PROMPT=$(cat)\n{script}"));
        let shared = json!(far.shared);
        near.configure(&format!(
            "[seats.ada]\nhost = \"{HOST}\"\ncommand = [\"agent\"]\nkeys = [\"DEMO_KEY\"]\n\
             env = {{ SHARED = {shared} }}\nwritable = [{shared}]"
        ));
        near.start(&["secrets", "set", "DEMO_KEY"]).feed("made-up-key-1234").finish().ok();
        near.ok(&["init", "--gate", "! grep -H bug *.txt"]);
        near.ok(&["up", "ada"]);
        Self { started: far.fifo("started"), near, sshd, far }
    }

    /// Returns the id of a far process of the running turn.
    fn hang(&self) -> String {
        self.near.ok(&["card", "add", "Work", "--seat", "ada"]);
        self.far.process(&self.started.receive())
    }

    #[track_caller]
    fn lands_both_halves(&self) {
        self.near.settle();
        assert_eq!(self.near.git(&["show", "trantor/landing:work.txt"]), "first\nsecond");
    }
}

/// Above the process that `hang` gives are its turn, that one's supervisor and then the far `trantor`.
fn far_trantor(hanging: &str) -> Pid {
    let parent = |pid: String| {
        let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
        status.lines().find_map(|line| line.strip_prefix("PPid:\t")).unwrap().to_owned()
    };
    Pid::from_raw(parent(parent(parent(hanging.to_owned()))).parse().unwrap())
}

/// The far machine tells nobody that it is done, so this is looked at again and again.
#[track_caller]
fn ends(pid: &str) {
    let deadline = Instant::now() + DEADLINE;
    while Path::new("/proc").join(pid).exists() {
        assert!(Instant::now() < deadline, "process {pid} lives on");
        std::thread::sleep(Duration::from_millis(20));
    }
}

#[test]
#[ignore = "needs sshd"]
fn a_card_is_built_there_bounced_by_the_gate_here_and_landed() {
    let pair = Pair::new(
        r#"pwd > "$SHARED/cwd"; echo "$HOME $TRANTOR_PORT" > "$SHARED/home"
        case "$PROMPT" in
        *work.txt:bug*) echo good > work.txt; rm README.md ;;
        *) echo bug > work.txt; git add .; git commit -qm "Try it"; git branch --show-current > "$SHARED/branch" ;;
        esac
        echo Built on the far side"#,
    );
    let (near, far) = (&pair.near, &pair.far);
    let card = near.id(&["card", "add", "Work", "--seat", "ada"]);
    near.settle();
    let card = near.json(&["card", "show", &card]);
    assert_eq!((text(&card["status"]), text(&card["bounces"])), ("done".into(), "1".into()), "{card}");
    assert_eq!(near.git(&["show", "trantor/landing:work.txt"]), "good");
    assert!(!near.git(&["ls-tree", "--name-only", "trantor/landing"]).contains("README.md"));
    assert!(near.git(&["log", "--format=%an %s", "trantor/card/1"]).contains("Pat Try it"));
    assert!(far.read("cwd").starts_with(far.home.to_str().unwrap()));
    assert!(far.read("home").starts_with(&format!("{} ", far.path("user").display())));
    assert_eq!(far.read("branch"), "trantor/card/1\n");
    assert!(near.ok(&["logs", "ada"]).contains("Built on the far side"));
}

#[test]
#[ignore = "needs sshd"]
fn what_the_far_machine_cannot_promise_takes_one_yes_of_its_own() {
    let (near, mut far) = (World::new(), World::new());
    far.without = "namespaces,landlock,seccomp";
    let _sshd = Sshd::start(&near, &far);
    far.install("agent", &format!("cat >/dev/null; echo ran >>{}/ran", far.shared.display()));
    near.configure(&format!("[seats.ada]\nhost = \"{HOST}\"\ncommand = [\"agent\"]"));
    let asked = || {
        let all = near.items(&["approvals"]).into_iter();
        all.filter(|approval| text(&approval["summary"]).starts_with("run on far,")).collect::<Vec<_>>()
    };
    for answer in ["deny", "approve"] {
        let said = near.run(&["up", "ada"]).exits(1);
        let asked = asked();
        assert!(asked.len() == 1 && text(&asked[0]["after"]).contains("including your keys"), "{said}");
        near.ok(&[answer, &text(&asked[0]["id"])]);
    }
    assert_eq!(far.read("ran"), "");
    near.ok(&["quit"]);
    near.ok(&["up", "ada"]);
    near.ok(&["send", "ada", "Go"]);
    near.settle();
    assert_eq!((far.read("ran").as_str(), asked().len()), ("ran\n", 0));
    assert!(near.ok(&["status"]).contains("files, sockets"));
}

#[test]
#[ignore = "needs sshd"]
fn it_calls_as_itself_and_its_key_is_on_no_command_line() {
    let pair = Pair::new(
        r#"trantor --json whoami > "$SHARED/me"
        env -u TRANTOR_SEAT trantor kill 2> "$SHARED/refusal"
        trantor send human "Hello from afar"; trantor report --cost-usd 0.25
        echo "key $DEMO_KEY" | tee "$SHARED/key"
        echo "$TRANTOR_HOME" > "$SHARED/started"; read line < "$SHARED/go""#,
    );
    let (near, far, go) = (&pair.near, &pair.far, pair.far.fifo("go"));
    near.ok(&["send", "ada", "Go"]);
    let berth = pair.started.receive();
    let outsider =
        far.command(&["whoami"]).env("TRANTOR_HOME", berth).env("TRANTOR_SEAT", "ada:shop").output();
    assert!(!outsider.unwrap().status.success());
    for process in std::fs::read_dir("/proc").unwrap().flatten() {
        let line = std::fs::read(process.path().join("cmdline")).unwrap_or_default();
        assert!(!String::from_utf8_lossy(&line).contains("made-up-key-1234"));
    }
    go.send("");
    near.settle();
    assert!(far.read("me").contains("ada:shop") && far.read("refusal").contains("may not"));
    assert_eq!(near.json(&["status"])["killed"], false);
    assert_eq!(near.items(&["inbox"])[0]["from"], "ada:shop");
    assert_eq!(near.items(&["turns"])[0]["cost_usd"], 0.25);
    assert_eq!(far.read("key"), "key made-up-key-1234\n");
    assert!(!near.ok(&["logs", "ada"]).contains("made-up-key-1234"));
}

#[test]
#[ignore = "needs sshd"]
fn a_cut_link_ends_the_turn_there_and_loses_no_mail_and_no_edits() {
    let pair = Pair::new(HANGS_ONCE);
    let pid = pair.hang();
    pair.sshd.cut();
    ends(&pid);
    let failures = || column(&pair.near.items(&["turns"]), "failure");
    pair.near.until("two failures", || {
        failures().starts_with(&["backend", "backend"].map(String::from)).then_some(())
    });
    assert!(pair.near.ok(&["why", "ada"]).contains("far"));
    pair.sshd.mend();
    pair.lands_both_halves();
}

#[test]
#[ignore = "needs sshd"]
fn the_kill_switch_ends_the_turn_there_and_its_edits_come_back() {
    let pair = Pair::new(HANGS_ONCE);
    let pid = pair.hang();
    pair.near.ok(&["kill"]);
    assert!(!Path::new("/proc").join(pid).exists());
    pair.near.settle();
    assert_eq!(pair.near.git(&["show", "trantor/card/1:work.txt"]), "first");
    pair.near.ok(&["resume"]);
    pair.lands_both_halves();
}

#[test]
#[ignore = "needs sshd"]
fn kill_names_the_machine_that_has_not_confirmed_until_it_has() {
    let pair = Pair::new(HANGS_ONCE);
    let pid = pair.hang();
    let host = far_trantor(&pid);
    kill(host, Signal::SIGSTOP).unwrap();
    let unanswered = pair.near.run(&["kill"]);
    kill(host, Signal::SIGCONT).unwrap();
    assert!(unanswered.exits(1).contains("no word that the turn of ada:shop on far has ended"));
    assert_eq!(pair.near.json(&["status"])["killed"], true);
    pair.near.ok(&["kill"]);
    assert!(!Path::new("/proc").join(pid).exists());
}

#[test]
#[ignore = "needs sshd"]
fn what_it_writes_in_a_submodule_or_an_ignored_file_is_named_at_home() {
    let pair = Pair::new(
        "echo $TRANTOR_CARD > work.txt
        case $TRANTOR_CARD in 1) rm lib/README.md; echo precious > lib/new;; 2) mkdir -p data; echo kept > data/model.py;; esac",
    );
    let near = &pair.near;
    let library = near.repository("lib");
    near.git(&[
        "-c",
        "protocol.file.allow=always",
        "submodule",
        "add",
        "-q",
        library.to_str().unwrap(),
        "lib",
    ]);
    near.commit(".gitignore", "data/\n");
    for _ in 1..=3 {
        near.ok(&["card", "add", "Work", "--seat", "ada"]);
        near.settle();
    }
    assert_eq!(column(&near.items(&["card", "list"]), "status"), ["doing", "done", "done"]);
    assert!(text(&near.json(&["card", "show", "1"])["held"]).contains("submodule lib"));
    let kept = near.git(&[
        "-C",
        "lib",
        "log",
        "-1",
        "--format=",
        "--name-status",
        "--glob=refs/trantor/left-out",
        "^HEAD",
    ]);
    assert_eq!(kept, "D\tREADME.md\nA\tnew");
    assert!(near.json(&["card", "show", "2"])["log"].to_string().contains("will not land: data/model.py"));
    assert_eq!(near.items(&["turns"]).len(), 4);
}

#[test]
#[ignore = "needs sshd"]
fn it_gets_submodules_and_stubs_and_is_refused_by_name_until_a_linked_folder_is_there() {
    let pair = Pair::new("cat lib/README.md .env data/seed > work.txt; echo $TRANTOR_CARD >> work.txt");
    let near = &pair.near;
    let library = near.repository("lib");
    near.git(&[
        "-c",
        "protocol.file.allow=always",
        "submodule",
        "add",
        "-q",
        library.to_str().unwrap(),
        "lib",
    ]);
    near.commit("env.example", "KEY=\n");
    near.git(&["update-ref", "refs/trantor/lanes/landing/main", "main"]);
    std::fs::create_dir(near.repo.join("data")).unwrap();
    let provisions = json!([{ "path": ".env", "mode": "stub", "template": "env.example" }, { "path": "data", "mode": "link" }]);
    std::fs::write(near.repo.join(".trantor/worktree.json"), json!({ "provision": provisions }).to_string())
        .unwrap();
    near.ok(&["card", "add", "Work", "--seat", "ada"]);
    near.settle();
    let refused = near.items(&["turns"]).remove(0);
    assert_eq!((&refused["failure"], &refused["partial"]), (&json!("config"), &json!(false)), "{refused}");
    let reason = text(&refused["reason"]);
    let place = Path::new(reason.split_once("lacks: data at ").expect(&reason).1.split_once(';').unwrap().0);
    assert!(place.starts_with(&pair.far.home));

    std::fs::create_dir(place).unwrap();
    std::fs::write(place.join("seed"), "far seed\n").unwrap();
    near.ok(&["up", "ada"]);
    near.ok(&["card", "add", "More", "--seat", "ada", "--after", "1"]);
    near.settle();
    assert_eq!(near.git(&["show", "trantor/landing:work.txt"]), "# lib\nKEY=\nfar seed\n2");
    assert_eq!(near.git(&["diff", "--name-only", "main", "trantor/landing"]), "work.txt");
}

#[test]
#[ignore = "needs sshd"]
fn a_project_that_uses_git_lfs_is_refused_by_name_before_anything_runs() {
    let pair = Pair::new(r#"echo ran > "$SHARED/ran""#);
    let near = &pair.near;
    near.git(&["config", "filter.lfs.clean", "cat"]);
    near.commit("art/.gitattributes", "*.png filter=lfs -text\n");
    near.git(&["update-ref", "refs/trantor/lanes/landing/main", "main"]);
    assert!(near.run(&["up", "ada-2"]).exits(1).contains("Git LFS (see art/.gitattributes)"));
    near.ok(&["send", "ada", "Go"]);
    near.settle();
    assert!(
        text(&near.items(&["turns"])[0]["reason"]).contains("Git LFS") && pair.far.read("ran").is_empty()
    );
}

#[test]
#[ignore = "needs sshd"]
fn the_death_of_the_application_ends_the_turn_there() {
    let pair = Pair::new(HANGS_ONCE);
    let pid = pair.hang();
    let application = pair.near.json(&["status"])["pid"].as_i64().unwrap();
    kill(Pid::from_raw(application as i32), Signal::SIGKILL).unwrap();
    ends(&pid);
    pair.lands_both_halves();
}

#[test]
#[ignore = "needs sshd"]
fn a_link_that_only_goes_silent_ends_the_turn_there_too() {
    let pair = Pair::new(HANGS_ONCE);
    let pid = pair.hang();
    let application = Pid::from_raw(pair.near.json(&["status"])["pid"].as_i64().unwrap() as i32);
    kill(application, Signal::SIGSTOP).unwrap();
    let ended = std::panic::catch_unwind(|| ends(&pid));
    kill(application, Signal::SIGCONT).unwrap();
    ended.unwrap();
    pair.lands_both_halves();
}

#[test]
#[ignore = "needs sshd"]
fn a_seat_with_no_worktree_answers_from_there_and_stop_reaches_it() {
    let pair = Pair::new(
        r#"case "$PROMPT" in *Linger*) echo $$ > "$SHARED/started"; exec sleep 600 ;; esac; echo "I am $TRANTOR_SEAT""#,
    );
    let near = &pair.near;
    near.ok(&["up", "ada-2", "--role", "analyst"]);
    near.ok(&["send", "ada-2", "Who are you?"]);
    near.settle();
    assert!(near.ok(&["inbox"]).contains("I am ada-2@"));
    near.ok(&["send", "ada-2", "Linger"]);
    let pid = pair.far.process(&pair.started.receive());
    near.ok(&["stop", "ada-2"]);
    near.settle();
    assert!(!Path::new("/proc").join(pid).exists());
    assert_eq!(column(&near.items(&["turns", "--seat", "ada-2"]), "outcome"), ["ok", "interrupted"]);
}

#[test]
#[ignore = "needs sshd"]
fn a_retry_waits_for_a_predecessor_that_has_not_noticed_the_cut() {
    let pair = Pair::new(HANGS_ONCE);
    let unaware = far_trantor(&pair.hang());
    kill(unaware, Signal::SIGSTOP).unwrap();
    pair.sshd.cut();
    pair.sshd.mend();
    pair.near.until("the retry", || (pair.near.items(&["turns"]).len() > 1).then_some(()));
    let waited = pair.near.run(&["wait", "--timeout", "3"]);
    kill(unaware, Signal::SIGCONT).unwrap();
    waited.exits(3);
    pair.lands_both_halves();
}

#[test]
#[ignore = "needs sshd"]
fn edits_stranded_on_a_card_that_was_cancelled_meanwhile_are_rescued() {
    let pair = Pair::new(HANGS_ONCE);
    let pid = pair.hang();
    pair.sshd.cut();
    ends(&pid);
    pair.near.ok(&["card", "cancel", "1"]);
    pair.sshd.mend();
    pair.near.ok(&["card", "add", "Other work", "--seat", "ada"]);
    pair.near.settle();
    assert_eq!(pair.near.git(&["show", "trantor/landing:work.txt"]), "second");
    let rescue = pair.near.git(&["branch", "--list", "trantor/rescue/*"]);
    assert_eq!(pair.near.git(&["show", &format!("{rescue}:work.txt")]), "first");
}

#[test]
#[ignore = "needs sshd"]
fn a_conflict_is_resolved_there() {
    let pair = Pair::new(
        r#"if grep -q '<<<<' README.md; then echo both > README.md; exit; fi
        echo ada > README.md; echo $$ > "$SHARED/started"; read line < "$SHARED/go""#,
    );
    let (near, go) = (&pair.near, pair.far.fifo("go"));
    near.up("bob", "echo bob > README.md");
    pair.hang();
    near.ok(&["card", "add", "Get there first", "--seat", "bob"]);
    near.until("bob's card", || (near.json(&["card", "show", "2"])["status"] == "done").then_some(()));
    go.send("");
    near.settle();
    assert_eq!(near.git(&["show", "trantor/landing:README.md"]), "both");
}

#[test]
#[ignore = "needs sshd"]
fn up_names_what_the_far_machine_lacks() {
    let pair = Pair::new("");
    let complaint = || {
        let ran = pair.near.run(&["up", "ada-2"]);
        ran.exits(1) + &ran.stdout
    };
    std::fs::remove_file(pair.far.path("bin/agent")).unwrap();
    assert!(complaint().contains("on far: agent is not on the seat's PATH"));
    pair.sshd.cut();
    assert!(complaint().contains("try `ssh far`"));
}

#[test]
#[ignore = "needs sshd and the real claude on the PATH"]
fn claude_code_builds_a_card_there_with_its_relay_tools() {
    let model = ScriptedModel::start(|talk| match talk.tool_results.len() {
        0 => Step::Relay("relay_send", json!({"to": "human", "text": "Starting"})),
        1 => Step::Shell("echo \"$HOME\" > where.txt".into()),
        _ => Step::Text("Wrote it.".into()),
    });
    let (near, far) = (World::new(), World::new());
    let _sshd = Sshd::start(&near, &far);
    for program in ["claude", "node"] {
        std::os::unix::fs::symlink(which::which(program).unwrap(), far.path("bin").join(program)).unwrap();
    }
    let env: String =
        model.claude_env().iter().map(|(name, value)| format!("{name} = {value:?}\n")).collect();
    near.configure(&format!("[seats.claude]\nhost = \"{HOST}\"\n[seats.claude.env]\n{env}"));
    near.ok(&["up", "claude"]);
    near.ok(&["card", "add", "Say where", "--seat", "claude"]);
    near.settle();
    assert_eq!(Path::new(&near.git(&["show", "trantor/landing:where.txt"])), far.path("user"));
    assert!(near.ok(&["inbox"]).contains("Starting") && near.ok(&["logs", "claude"]).contains("Wrote it."));
    assert!(near.items(&["turns"])[0]["cost_usd"].as_f64().unwrap() > 0.0);
    Terminal::attach(&near, 160, 30).press("7").shows("claude").press("t").shows("cannot be taken over");
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs sshd"]
fn its_network_is_closed_there_and_a_refused_host_is_asked_for_here() {
    let server = crate::support::net::Server::start();
    let pair = Pair::new(&format!(r#"net get localhost {} >> "$SHARED/said""#, server.port));
    pair.far.install_net();
    pair.near.ok(&["send", "ada", "Fetch"]);
    pair.near.settle();
    let asked = pair.near.items(&["approvals"]);
    assert_eq!(column(&asked, "summary"), [format!("reach localhost:{}, wanted by ada:shop", server.port)]);
    pair.near.ok(&["approve", &text(&asked[0]["id"])]);
    pair.near.ok(&["send", "ada", "Again"]);
    pair.near.settle();
    assert_eq!(pair.far.read("said"), "closed\nperson\n");
}
