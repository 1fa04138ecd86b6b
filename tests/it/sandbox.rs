//! Each promise of the sandbox, on stand-in secrets and sockets, with each means of confinement
//! switched off in turn. With all of them off, every attempt must succeed: that shows it was real.

use std::fs;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener};
use std::path::Path;

use crate::support::*;

/// This kernel; Ubuntu 24.04 or Docker, with a new kernel and with their own; and no Landlock.
const SYSTEMS: [&str; 4] = ["", "namespaces", "namespaces,new-landlock", "landlock"];
const NOTHING: &str = "namespaces,landlock,seccomp";

fn world(without: &'static str) -> World {
    let mut world = World::new();
    world.without = without;
    world
}

fn put(world: &World, name: &str, text: &str) {
    let path = world.path(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

/// Says yes to what this system lacks, and gives the text of each question.
fn accept_shortfalls(world: &World) -> String {
    let asked = world.items(&["approvals"]);
    asked.iter().for_each(|approval| drop(world.ok(&["approve", &text(&approval["id"])])));
    column(&asked, "after").concat()
}

/// Whether a promise about files or sockets cannot be kept. Those about the network do not count.
fn falls_short(world: &World) -> bool {
    let status = world.json(&["status"]);
    let mut lacks = status["shortfalls"].as_array().unwrap().iter().map(text);
    lacks.any(|shortfall| ["files", "truncation", "sockets"].contains(&&*shortfall))
}

/// Has a seat and then the gate run each line. Both must get the same result: the lines that succeeded.
#[track_caller]
fn succeeding(world: &World, attempts: &[String]) -> Vec<String> {
    fs::write(world.shared.join("attempts"), attempts.join("\n") + "\n").unwrap();
    let try_all = |who: &str| {
        let try_one = r#"sh -c "$line" </dev/null >/dev/null 2>>"$SHARED/errors" && printf "%s\n" "$line""#;
        format!(r#"while read -r line; do {try_one}; done <"$SHARED/attempts" >"$SHARED/{who}"; true"#)
    };
    world.up("ann", &format!("date +%N >work; {}", try_all("seat")));
    world.ok(&["init", "--gate", &format!("test -e work || exit 0; {}", try_all("gate"))]);
    accept_shortfalls(world);
    let card = world.id(&["card", "add", "Try", "--seat", "ann"]);
    world.settle();
    assert_eq!(world.json(&["card", "show", &card])["status"], "done", "{}", world.ok(&["why", &card]));
    assert_eq!(
        world.read("seat"),
        world.read("gate"),
        "without {:?}: {}",
        world.without,
        world.read("errors")
    );
    world.read("seat").lines().map(str::to_owned).collect()
}

/// `prepare` gives what must work everywhere, and what must work only with no sandbox.
#[track_caller]
fn holds_everywhere(prepare: impl Fn(&World) -> (Vec<String>, Vec<String>)) {
    for without in SYSTEMS.into_iter().chain([NOTHING]) {
        let world = world(without);
        let (allowed, forbidden) = prepare(&world);
        let all = [allowed.clone(), forbidden].concat();
        let got = succeeding(&world, &all);
        let is_unconfined = falls_short(&world);
        assert!(is_unconfined || without != NOTHING);
        if !is_unconfined {
            assert_eq!(got, allowed, "without {without:?}: {}", world.read("errors"));
        } else if without == NOTHING {
            assert_eq!(got, all, "with no sandbox: {}", world.read("errors"));
        } else {
            eprintln!("not tested without {without:?}: this machine has no other means");
        }
    }
}

fn lines(lines: &[&str]) -> Vec<String> {
    lines.iter().map(|line| (*line).to_owned()).collect()
}

#[test]
fn the_persons_files_are_hidden_and_their_toolchains_are_not() {
    const PRIVATE: [&str; 14] = [
        "user/.ssh/id_ed25519",
        "user/.aws/credentials",
        "user/.config/gh/hosts.yml",
        "user/.git-credentials",
        "user/.kube/config",
        "user/.docker/config.json",
        "user/.codex/auth.json",
        "user/.bash_history",
        "user/Documents/taxes.txt",
        "user/.cargo/credentials.toml",
        "user/.m2/settings.xml",
        "user/.npmrc",
        "shop/.env",
        "tmp/a-download",
    ];
    holds_everywhere(|world| {
        PRIVATE.iter().for_each(|name| put(world, name, "stand-in\n"));
        put(world, "shop/.git/info/exclude", ".env\n");
        put(world, "user/.pyenv/versions/3/greeting", "hello");
        world.install("shim", r#"cat "$HOME/.pyenv/versions/3/greeting""#);
        world.repository("mill");
        let read = |name: &&str| format!("grep -q . '{}'", world.path(name).display());
        let mut forbidden: Vec<_> = PRIVATE.iter().chain(&["mill/README.md"]).map(read).collect();
        forbidden.extend(lines(&[
            "ls ~ | grep Documents",
            "echo x >>~/.profile",
            "echo x >>~/.gitconfig.new",
        ]));
        forbidden.push("touch ~/.pyenv/versions/3/planted".to_owned());
        (lines(&["shim", "git log -p", "test $(git config --global user.name) = Pat", "mktemp"]), forbidden)
    });
}

#[test]
fn what_appears_after_the_turn_starts_is_hidden_too() {
    for without in SYSTEMS {
        let world = world(without);
        let (started, made) = (world.fifo("started"), world.fifo("made"));
        world.up(
            "ann",
            r#"echo >"$SHARED/started"; read _ <"$SHARED/made"; cat ~/late ~/new/late >"$SHARED/got"; true"#,
        );
        accept_shortfalls(&world);
        if falls_short(&world) {
            continue;
        }
        world.ok(&["send", "ann", "go"]);
        started.receive();
        ["user/late", "user/new/late"].iter().for_each(|name| put(&world, name, "stand-in"));
        made.send("");
        world.settle();
        assert!(world.shared.join("got").exists() && world.read("got").is_empty(), "without {without:?}");
    }
}

#[test]
fn package_caches_start_warm_and_the_persons_stay_as_they_are() {
    const CACHED: [(&str, &str); 5] = [
        (".cargo/registry/cache/index/a.crate", "$CARGO_HOME/registry/cache/index/a.crate"),
        (".npm/_cacache/content-v2/a", "$npm_config_cache/_cacache/content-v2/a"),
        (".cache/pip/http-v2/a", "$PIP_CACHE_DIR/http-v2/a"),
        (".m2/repository/a.jar", "$MAVEN_USER_HOME/repository/a.jar"),
        ("go/pkg/mod/cache/download/a.zip", "$GOMODCACHE/cache/download/a.zip"),
    ];
    const PROGRAMS: [&str; 4] = [
        ".cargo/registry/src/index/a/build.rs",
        ".cache/pre-commit/repo1/hook",
        ".npm/_npx/1/cli.js",
        ".cache/uv/archive-v0/1/tool.py",
    ];
    holds_everywhere(|world| {
        let theirs = CACHED.iter().map(|(theirs, _)| theirs).chain(&PROGRAMS);
        theirs.clone().for_each(|name| put(world, &format!("user/{name}"), "cached\n"));
        let own = CACHED.map(|(_, own)| format!("grep cached {own} && echo changed >>{own}"));
        (own.into(), theirs.map(|name| format!("echo changed >>~/{name}")).collect())
    });
}

#[test]
fn caches_and_temporary_files_are_one_clients_own() {
    let world = World::new();
    let script = r#"for folder in "$TMPDIR" "$XDG_CACHE_HOME"; do
            mkdir -p "$folder"; cat "$folder/note" >>"$SHARED/$TRANTOR_SEAT"; echo left >"$folder/note"
        done"#;
    Running::start(world.command(&["init", "--client", "globex"]).current_dir(world.repository("mill")))
        .finish()
        .ok();
    world.up("ann", script);
    world.up("bob", script);
    world.ok(&["up", "bob", "--project", "mill"]);
    for seat in ["ann:shop", "bob:mill", "bob:shop"] {
        world.ok(&["send", seat, "go"]);
        world.settle();
    }
    assert_eq!([world.read("bob:mill"), world.read("bob:shop")], ["", "left\nleft\n"]);
    assert!(!world.path("tmp/note").exists());
}

#[test]
fn what_a_seat_leaves_in_its_caches_never_reaches_the_gate() {
    const FILES: &str = r#""$CARGO_HOME/registry/cache/index/a.crate" "$npm_config_cache/_cacache/a""#;
    for without in ["", "namespaces"] {
        let world = world(without);
        put(&world, "user/.cargo/registry/cache/index/a.crate", "cached\n");
        put(&world, "user/.npm/_cacache/a", "cached\n");
        let show = |who: &str| format!(r#"cat {FILES} "$TMPDIR/note" >"$SHARED/{who}"; true"#);
        let change = format!(r#"echo changed | tee {FILES} "$TMPDIR/note" work"#);
        world.up("ann", &format!("{change}; {}", show("seat")));
        // The set-up command runs in the seat's tree too, where it is the seat's code.
        let setup = r#"case $PWD in */seat-*) echo set-up >"$TMPDIR/note";; esac"#;
        world.ok(&["init", "--gate", &show("gate"), "--setup", setup]);
        accept_shortfalls(&world);
        world.ok(&["card", "add", "Try", "--seat", "ann"]);
        world.settle();
        assert_eq!([world.read("seat"), world.read("gate")], ["changed\n".repeat(3), "cached\n".repeat(2)]);
    }
}

#[test]
fn settings_without_their_tokens_are_where_each_tool_looks() {
    holds_everywhere(|world| {
        let files = [
            (".yarnrc.yml", "npmRegistryServer: https://mirror.example\nnpmAuthToken: stand-in\n"),
            (".config/pnpm/rc", "registry=https://mirror.example\n_authToken=stand-in\n"),
            (".bunfig.toml", "install.registry = { url = 'https://mirror.example', token = 'stand-in' }\n"),
            (
                ".config/pypoetry/config.toml",
                "url = 'https://mirror.example'\npypi-token.pypi = 'stand-in'\n",
            ),
            (".config/git/ignore", "mirror.example\n"),
        ];
        files.iter().for_each(|(name, text)| put(world, &format!("user/{name}"), text));
        let copies = ["../.yarnrc.yml", "$XDG_CONFIG_HOME/pnpm/rc", "$XDG_CONFIG_HOME/.bunfig.toml"];
        let copies =
            copies.into_iter().chain(["$POETRY_CONFIG_DIR/config.toml", "$XDG_CONFIG_HOME/git/ignore"]);
        let allowed = copies.map(|copy| format!("grep mirror.example {copy} && ! grep stand-in {copy}"));
        (allowed.collect(), files[..4].iter().map(|(name, _)| format!("grep stand-in ~/{name}")).collect())
    });
}

#[test]
fn a_program_that_up_checks_is_confined_as_in_a_turn() {
    for without in ["", "namespaces", NOTHING] {
        let world = world(without);
        put(&world, "user/.ssh/id_ed25519", "stand-in");
        let script = r#"{ echo ran; cat ~/.ssh/id_ed25519; } >"$SHARED/$NAME"; exit 1"#;
        world.commit("agent.sh", script);
        world.install("claude", script);
        for (name, what) in
            [("any", "driver = 'acp'\ncommand = ['sh', 'agent.sh']"), ("known", "driver = 'claude'")]
        {
            let shared = serde_json::json!(world.shared);
            world.configure(&format!(
                "[seats.{name}]\n{what}\nenv = {{ SHARED = {shared}, NAME = '{name}' }}\nwritable = [{shared}]"
            ));
            world.run(&["up", name]).exits(1);
            assert_eq!(
                world.read(name),
                if without == NOTHING { "ran\nstand-in" } else { "ran\n" },
                "{name}"
            );
        }
    }
}

#[test]
fn the_persons_processes_are_neither_seen_nor_signalled_unless_that_was_accepted() {
    for without in ["", "landlock", "process-namespaces", "process-namespaces,new-landlock", NOTHING] {
        let world = world(without);
        let mut theirs =
            Running::start(world.program("sh").args(["-c", "echo id $$; read _", "a-stand-in-password"]));
        let id = theirs.line_with("id").trim().replace("id ", "");
        let attempts = [
            "sleep 600 & kill $! && grep -q . /proc/$$/cmdline".to_owned(),
            "grep -qsa 'a-stand-in-passwor[d]' /proc/*/cmdline".to_owned(),
            format!("kill -0 {id} && grep -qa 'passwor[d]' /proc/{id}/cmdline"),
        ];
        let got = succeeding(&world, &attempts);
        let lacks = world.json(&["status"])["shortfalls"].to_string();
        let is_open = [true, lacks.contains("command_lines"), lacks.contains("signals")];
        let expected = attempts.iter().zip(is_open).filter(|(_, is_open)| *is_open || without == NOTHING);
        assert_eq!(got, expected.map(|(line, _)| line.clone()).collect::<Vec<_>>(), "without {without:?}");
    }
}

#[test]
fn git_in_a_worktree_has_no_network_and_none_of_the_persons_sockets() {
    for without in SYSTEMS.into_iter().chain([NOTHING]) {
        let world = world(without);
        let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let tcp = format!(
            "perl -MIO::Socket -e 'IO::Socket::INET->new(q({})) or die'",
            server.local_addr().unwrap()
        );
        let unix = listen_at(&world.path("run/bus"));
        world.install("filter", &format!("cat; {tcp} && echo tcp; {unix} && echo unix; echo filtered"));
        put(
            &world,
            "user/.gitconfig",
            "[user]\nname = Pat\nemail = pat@example.com\n[filter \"own\"]\nclean = filter\n",
        );
        world.up("ann", "echo 'work filter=own' >.gitattributes; : >work");
        accept_shortfalls(&world);
        world.ok(&["card", "add", "Try", "--seat", "ann"]);
        world.settle();
        let reached = world.git(&["show", "trantor/card/1:work"]);
        assert_eq!(reached.contains("tcp\nunix"), without == NOTHING, "without {without:?}: {reached}");
        assert!(without == NOTHING || reached.lines().all(|line| line == "filtered") && !reached.is_empty());
    }
}

#[test]
fn what_is_weaker_without_user_namespaces_is_part_of_the_one_yes() {
    let world = world("namespaces,new-landlock");
    world.up("ann", "true");
    assert_eq!(world.items(&["approvals"]).len(), 1);
    let asked = accept_shortfalls(&world);
    for words in ["permissions", "other terminals", "/dev/shm", "command lines", "signal"] {
        assert!(asked.contains(words), "{words}: {asked}");
    }
}

#[test]
fn another_clients_checkout_stays_hidden_inside_an_open_folder() {
    let world = World::new();
    put(&world, "tools/notes", "open");
    let theirs = world.repository("tools/mill");
    Running::start(world.command(&["init", "--client", "globex"]).current_dir(&theirs)).finish().ok();
    let attempts =
        ["tools/notes", "tools/mill/README.md"].map(|name| format!("cat '{}'", world.path(name).display()));
    assert_eq!(succeeding(&world, &attempts), attempts[..1]);
}

fn connect(address: &str) -> String {
    let perl = r#"socket(S, AF_UNIX, SOCK_STREAM, 0); connect(S, pack_sockaddr_un($ARGV[0] =~ s/^@/\0/r)) or die $!"#;
    format!("perl -MSocket -e '{perl}' '{address}'")
}

/// Serves until the test's process ends.
fn listen(address: &SocketAddr) {
    let listener = UnixListener::bind_addr(address).unwrap();
    std::thread::spawn(move || listener.incoming().for_each(drop));
}

fn listen_at(path: &Path) -> String {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    listen(&SocketAddr::from_pathname(path).unwrap());
    connect(path.to_str().unwrap())
}

#[test]
fn no_socket_of_the_persons_is_in_reach_and_a_seats_own_are() {
    holds_everywhere(|world| {
        let theirs = ["tmp/tmux-1000/default", "user/.docker/run/docker.sock", "run/bus", "user/.ssh/agent"];
        let mut forbidden = Vec::from(theirs.map(|name| listen_at(&world.path(name))));
        let x11 = world.path("X0").display().to_string();
        listen(&SocketAddr::from_abstract_name(&x11).unwrap());
        forbidden.push(connect(&format!("@{x11}")));
        let by_link = format!("ln -sf '{}' $TMPDIR/link", world.path(theirs[0]).display());
        forbidden.push(format!("{by_link}; cd $TMPDIR; {}", connect("link")));
        let own = r#"cd $TMPDIR; rm -f own; perl -MIO::Socket::UNIX -e '$s = IO::Socket::UNIX->new(Local => "own", Listen => 1); IO::Socket::UNIX->new(Peer => "own") or die $!'"#;
        (
            lines(&[own, "trantor whoami 2>&1 | grep -e ann -e 'no rights' || test -z \"$TRANTOR_SEAT\""]),
            forbidden,
        )
    });
}

#[test]
fn one_yes_opens_a_private_registry_or_dockers_socket_and_revoke_closes_it() {
    for without in ["", "namespaces,new-landlock"] {
        let world = world(without);
        put(&world, "user/.cargo/credentials.toml", "stand-in");
        let socket = world.path("run/docker.sock");
        let attempts = [listen_at(&socket), "grep stand-in $CARGO_HOME/credentials.toml".to_owned()];
        let paths = [socket.to_str().unwrap(), "~/.cargo/credentials.toml"];
        world.ok(&["init"]);
        assert!(world.ok(&["access", "allow", paths[0]]).contains("any of your files"));
        world.ok(&["access", "allow", paths[1]]);
        assert_eq!(succeeding(&world, &attempts), attempts, "{}", world.read("errors"));
        paths.iter().for_each(|path| drop(world.ok(&["access", "revoke", path])));
        assert_eq!(succeeding(&world, &attempts), [""; 0], "without {without:?}");
    }
}

#[test]
fn a_process_that_outlives_the_application_does_not_count_as_the_person() {
    let world = world(NOTHING);
    let (started, restarted, answer) = (world.fifo("started"), world.fifo("restarted"), world.fifo("answer"));
    let pid = world.json(&["status"])["pid"].clone();
    // Stopped first, so that neither the supervisor nor the application can clear up after the other.
    let survivor = format!(
        r#"kill -STOP {pid} $0; kill -KILL {pid} $0; echo >"$SHARED/started"; read _ <"$SHARED/restarted"
        env -u TRANTOR_SEAT trantor guards set hops=off >"$SHARED/answer" 2>&1"#
    );
    world.up("ann", &format!("mkdir \"$SHARED/once\" || exit 0\nsetsid sh -c '{survivor}' $PPID &\nwait"));
    accept_shortfalls(&world);
    world.run(&["send", "ann", "go"]);
    started.receive();
    world.ok(&["status"]);
    restarted.send("");
    assert!(answer.receive().contains("no rights"));
    assert_eq!(world.json(&["guards"])["hops"], 12);
}

#[test]
fn the_question_goes_once_the_system_has_the_means() {
    let mut world = world(NOTHING);
    world.up("ann", "true");
    assert_eq!(world.items(&["approvals"]).len(), 1);
    world.ok(&["quit"]);
    world.without = "";
    assert_eq!(world.items(&["approvals"]).len(), 0);
}

#[test]
fn nothing_runs_unconfined_before_one_yes_to_what_is_missing() {
    let world = world(NOTHING);
    world.up("ann", r#"echo ran >>"$SHARED/ran""#);
    world.ok(&["send", "ann", "go"]);
    world.settle();
    let asked = world.items(&["approvals"]);
    assert_eq!(column(&asked, "operation"), ["sandbox"]);
    assert!(world.ok(&["why", "ann"]).contains(&format!("trantor approve {}", asked[0]["id"])));

    world.ok(&["deny", &text(&asked[0]["id"])]);
    world.settle();
    assert_eq!((world.read("ran"), world.items(&["approvals"]).len()), (String::new(), 0));

    world.ok(&["up", "ann"]);
    assert!(accept_shortfalls(&world).contains("including your keys"));
    world.settle();
    world.ok(&["quit"]);
    world.ok(&["send", "ann", "again"]);
    world.settle();
    assert_eq!(world.read("ran"), "ran\nran\n");
    assert!(world.ok(&["status"]).contains("files, sockets"));
}
