//! The closed network, with each of the kernel's means switched off, and what becomes of a refusal.
//! Every server here is on loopback, and every name is one for loopback or is never looked up.
#![cfg(target_os = "linux")]

use std::net::TcpListener;

use serde_json::{Value, json};

use crate::support::net::{Server, get};
use crate::support::*;
use crate::terminal::Terminal;

/// A project whose application does without these means.
fn without(means: &'static str) -> World {
    let mut world = World::new();
    world.without = means;
    world.install_net();
    world.ok(&["init"]);
    for approval in world.items(&["approvals"]) {
        world.ok(&["approve", &text(&approval["id"])]);
    }
    world
}

/// One turn of `ada`, and the words that its script printed.
fn turn(world: &World, script: &str) -> String {
    world.up("ada", &format!("{{\n{script}\n}} > \"$SHARED/said\" 2>&1"));
    world.ok(&["send", "ada", "Go"]);
    world.settle();
    world.read("said").split_whitespace().collect::<Vec<_>>().join(" ")
}

fn questions(world: &World) -> Vec<Value> {
    world.items(&["approvals"]).into_iter().filter(|approval| approval["operation"] == "access").collect()
}

fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

fn closes_the_persons_server_until_they_allow_it(means: &'static str) {
    let (world, server) = (without(means), Server::start());
    let port = server.port;
    let script = format!(
        "net get 127.0.0.1 {port}; net nonblocking localhost {port}; net proxy localhost {port}
         net self 0; net self $TRANTOR_PORT; net get 127.0.0.1 $TRANTOR_PORT_LAST"
    );
    assert_eq!((turn(&world, &script).as_str(), server.calls()), ("closed closed closed own own closed", 0));
    let asked = questions(&world);
    assert_eq!(column(&asked, "summary"), [format!("reach localhost:{port}, wanted by ada:shop")]);

    world.ok(&["approve", &text(&asked[0]["id"])]);
    assert_eq!(turn(&world, &script), "person person person own own closed");
    world.ok(&["access", "revoke", &format!("127.0.0.1:{port}")]);
    assert_eq!((turn(&world, &script).as_str(), server.calls()), ("closed closed closed own own closed", 3));

    let ready = world.fifo("ready");
    world.seat("ada", r#"net serve $TRANTOR_PORT "$SHARED/ready""#);
    world.ok(&["send", "ada", "Serve"]);
    assert_eq!(get(ready.receive().parse().unwrap()), "own");
}

macro_rules! with_each_means_off {
    ($($test:ident: $means:literal,)+) => {$(
        #[test]
        fn $test() {
            closes_the_persons_server_until_they_allow_it($means);
        }
    )+};
}

with_each_means_off! {
    the_network_is_closed_with_every_means: "",
    the_network_is_closed_with_a_namespace_alone: "seccomp,landlock",
    the_network_is_closed_with_no_namespace_as_on_ubuntu_24_04: "namespaces,new-landlock",
    the_network_is_closed_as_in_docker: "namespaces,new-landlock,pidfd",
    the_network_is_closed_with_seccomp_alone: "namespaces,landlock",
    the_network_is_closed_with_landlock_alone: "namespaces,seccomp",
}

/// Shows that the tests above would notice an open network.
#[test]
fn with_no_means_at_all_only_the_proxy_refuses() {
    let (world, server) = (without("namespaces,landlock,seccomp"), Server::start());
    let port = server.port;
    let script =
        format!("net get 127.0.0.1 {port}; net nonblocking localhost {port}; net proxy localhost {port}");
    assert_eq!((turn(&world, &script).as_str(), server.calls()), ("person person closed", 2));
    assert!(world.json(&["status"])["shortfalls"].to_string().contains("network"));
}

#[test]
fn hosts_named_in_env_are_open_over_plain_tcp_and_the_programs_own_server_comes_first() {
    for means in ["", "namespaces", "namespaces,pidfd"] {
        let (world, [database, named, other], own) =
            (without(means), [(); 3].map(|()| Server::start()), free_port());
        let (database, named, other) = (database.port, named.port, other.port);
        let env = format!(
            "env = {{ DATABASE_URL = 'postgres://localhost:{database}/test', \
             CACHE = 'redis://cache.localhost:{named}', APP = 'http://localhost:{own}',"
        );
        world.seat("ada", "");
        let config = world.home.join("config.toml");
        std::fs::write(&config, std::fs::read_to_string(&config).unwrap().replacen("env = {", &env, 1))
            .unwrap();
        // A name is looked up only where the broker is there to answer.
        let script = format!(
            "[ \"$LOCALDOMAIN\" = . ] || exit
             net get localhost {database}; net nonblocking cache.localhost {named}; net get cache.localhost {other}
             net get localhost {own}; net self {own}; net get cdn.example.test 443; net get nowhere.invalid 80"
        );
        assert_eq!(turn(&world, &script), "person person closed closed own closed closed", "{means}");
        let wanted = [format!("cache.localhost:{other}"), "cdn.example.test".to_owned()];
        let access = world.json(&["access"]);
        assert_eq!(column(access["refused"].as_array().unwrap(), "what"), wanted, "{means}");
        assert!(
            column(access["open"].as_array().unwrap(), "what").contains(&format!("localhost:{database}"))
        );
    }
}

#[test]
fn a_seat_can_only_ask_and_a_name_that_it_chose_leads_to_no_private_address_until_that_is_said() {
    let (world, server) = (without(""), Server::start());
    let host = format!("docs.localhost:{}", server.port);
    let ask = format!(
        "trantor --json access allow {host} --why 'to read it' | grep -c proposed; trantor access revoke {host}"
    );
    let said = turn(&world, &ask);
    assert!(said.starts_with("1 ") && said.contains("only the person can"), "{said}");
    assert_eq!(world.json(&["access"])["open"], json!([]));

    let fetch = format!("net proxy docs.localhost {}", server.port);
    world.seat("ada", "");
    world.ok(&["approve", &text(&questions(&world)[0]["id"])]);
    world.settle();
    assert_eq!((turn(&world, &fetch).as_str(), server.calls()), ("closed", 0));
    let second = &questions(&world)[0];
    assert!(text(&second["after"]).contains("private address"), "{second}");
    world.ok(&["approve", &text(&second["id"])]);
    assert_eq!(turn(&world, &fetch), "person");
}

#[test]
fn a_denied_host_is_not_asked_for_again_and_a_flood_of_hosts_is_only_listed() {
    let world = without("");
    turn(&world, "net proxy ads.example.test 80; net proxy ads.example.test 443");
    let asked = questions(&world);
    assert_eq!(asked.len(), 1);
    world.ok(&["deny", &text(&asked[0]["id"])]);
    world.settle();
    assert_eq!(world.items(&["turns"]).len(), 1, "the answer is not worth a turn");

    let said = turn(&world, "net proxy ads.example.test 80; trantor access allow ads.example.test");
    assert!(said.contains("the person denied this") && questions(&world).is_empty(), "{said}");
    turn(&world, "for n in $(seq 15); do net proxy host$n.example.test 80; done");
    assert_eq!(
        (questions(&world).len(), world.json(&["access"])["refused"].as_array().unwrap().len()),
        (10, 16)
    );
    world.ok(&["access", "allow", "*.example.test"]);
    assert_eq!((questions(&world).len(), &world.json(&["access"])["refused"]), (0, &json!([])));
}

#[test]
fn a_gate_that_is_refused_a_host_waits_for_the_answer_and_bounces_only_after_a_no() {
    for yes in [true, false] {
        let (world, server) = (without(""), Server::start());
        let gate = format!("[ ! -e a.txt ] || [ $(net get localhost {}) = person ]", server.port);
        world.ok(&["init", "--gate", &gate]);
        world.up("ada", "echo 1 > a.txt");
        let card = world.id(&["card", "add", "Write a", "--seat", "ada"]);
        world.settle();
        let state = || ["status", "bounces"].map(|field| text(&world.json(&["card", "show", &card])[field]));
        assert_eq!(state(), ["testing", "0"]);
        let asked = questions(&world);
        assert!(
            asked.len() == 1 && text(&asked[0]["summary"]).ends_with("wanted by the gate of card #1"),
            "{asked:?}"
        );
        let id = text(&asked[0]["id"]);
        assert!(world.ok(&["why", &card]).contains(&format!("trantor approve {id}")));

        world.ok(&["quit"]);
        world.settle();
        assert_eq!((state(), questions(&world).len()), (["testing", "0"].map(String::from), 1));
        world.ok(&[if yes { "approve" } else { "deny" }, &id]);
        world.settle();
        assert_eq!(state(), if yes { ["done", "0"] } else { ["doing", "1"] });
    }
}

#[test]
fn a_seat_that_could_do_nothing_without_a_host_goes_on_after_the_yes() {
    let (world, server) = (without(""), Server::start());
    world.up("ada", &format!("[ $(net get localhost {}) = closed ] || echo 1 > a.txt", server.port));
    let card = world.id(&["card", "add", "Fetch a", "--seat", "ada"]);
    world.settle();
    assert_eq!(world.json(&["card", "show", &card])["held"], Value::Null);
    world.ok(&["approve", &text(&questions(&world)[0]["id"])]);
    world.settle();
    assert_eq!(world.json(&["card", "show", &card])["status"], "done");
}

/// The gate needs both servers, and the lead plans one card.
fn needing(servers: &[Server; 2]) -> World {
    let world = without("");
    let [first, second] = [servers[0].port, servers[1].port];
    let gate = format!("[ $(net get localhost {first})$(net proxy localhost {second}) = personperson ]");
    world.ok(&["init", "--gate", &gate]);
    world.seat("lead", r#"case $PROMPT in *"has settled"*) ;; *'kind="goal"'*) trantor card add "Write a" --seat ada;; esac"#);
    world.seat("ada", "echo 1 > a.txt");
    world
}

#[test]
fn the_hosts_of_the_gates_first_run_join_the_plans_yes() {
    let servers = [(); 2].map(|()| Server::start());
    let world = needing(&servers);
    world.start(&["run", "make a", "--lead", "lead"]).finish().exits(1);
    let asked = world.items(&["approvals"]);
    assert_eq!(column(&asked, "operation"), ["plan"]);
    assert!(
        servers.iter().all(|server| text(&asked[0]["after"]).contains(&format!("localhost:{}", server.port)))
    );
    assert_eq!(servers[0].calls() + servers[1].calls(), 0);

    world.ok(&["approve", &text(&asked[0]["id"])]);
    world.settle();
    let card = &world.items(&["card", "list"])[0];
    assert_eq!((&card["status"], &card["bounces"]), (&json!("done"), &json!(0)));
    assert_eq!(world.items(&["approvals", "--all"]).len(), 1);
    assert!(!world.ok(&["inbox"]).contains("is red"));
}

#[test]
fn a_yes_given_beforehand_opens_no_host_and_nothing_is_spent_until_the_answer() {
    let servers = [(); 2].map(|()| Server::start());
    let world = needing(&servers);
    let said = world.run(&["run", "make a", "--lead", "lead", "--yes"]).exits(1);
    assert!(said.contains("trantor approve") && world.items(&["turns"]).is_empty(), "{said}");
    for approval in questions(&world) {
        world.ok(&["approve", &text(&approval["id"])]);
    }
    world.settle();
    assert_eq!(world.items(&["goal", "list"])[0]["state"], "done");
}

#[test]
fn the_projects_registries_and_the_persons_mirror_are_open_and_a_checkout_opens_nothing_local() {
    let (world, [mirror, other]) = (without(""), [(); 2].map(|()| Server::start()));
    std::fs::write(world.path("user/.npmrc"), format!("registry=http://localhost:{}/\n", mirror.port))
        .unwrap();
    world.commit("package.json", "{}");
    world.commit(".npmrc", &format!("registry=http://localhost:{}/\n", other.port));
    let script = format!("net get localhost {}; net get localhost {}", mirror.port, other.port);
    assert_eq!(turn(&world, &script), "person closed");
    let open = column(world.json(&["access"])["open"].as_array().unwrap(), "what");
    assert!(open.contains(&"registry.npmjs.org".into()) && !open.contains(&"pypi.org".into()), "{open:?}");
}

#[test]
fn a_preview_is_reached_on_whatever_port_it_takes_and_reaches_no_more_than_a_gate() {
    let (world, server, port) = (without(""), Server::start(), free_port());
    let ready = world.fifo("ready");
    world.up("ada", "echo page > page.txt");
    let preview =
        format!(r#"net get localhost {} > "$SHARED/said"; net serve {port} "$SHARED/ready""#, server.port);
    world.ok(&["init", "--preview", &preview]);
    world.ok(&["card", "add", "Write the page", "--seat", "ada"]);
    world.settle();
    let mut terminal = Terminal::attach(&world, 200, 50);
    terminal.shows("Write the page").press("lllv");
    assert_eq!(get(ready.receive().parse().unwrap()), "own");
    assert_eq!(world.read("said"), "closed\n");
    assert!(text(&questions(&world)[0]["summary"]).ends_with("wanted by the preview"));
}

#[test]
fn the_screen_allows_a_refused_host_and_revokes_it() {
    let world = without("");
    turn(&world, "net proxy cdn.example.test 80");
    let open = || column(world.json(&["access"])["open"].as_array().unwrap(), "what");
    let mut terminal = Terminal::attach(&world, 100, 30);
    terminal.shows("Approvals 1").press("O").shows("Wanted by ada:shop").press("a").shows("Host or path");
    terminal.press("\r").shows("You allowed it.");
    assert_eq!((open(), questions(&world).len()), (vec!["cdn.example.test".to_owned()], 0));
    terminal.press("x").shows("Close cdn.example.test").press("y").shows("No host is open");
    assert!(open().is_empty());
}

#[test]
fn bad_input_to_access_names_the_cause_and_changes_nothing() {
    let world = without("");
    let home = world.home.join("state").display().to_string();
    for (args, status, says) in [
        (&["allow", "example.com:99999"][..], 2, "from 1 to 65535"),
        (&["allow", "*"], 2, "is not a host"),
        (&["allow", "example.com", "--write"], 2, "only a path"),
        (&["allow", &home], 1, "Trantor's own folder"),
        (&["revoke", "example.com"], 1, "you have not allowed example.com"),
    ] {
        let said = world.run(&[&["access"], args].concat()).exits(status);
        assert!(said.contains(says), "{said}");
    }
    assert_eq!(world.json(&["access"])["open"], json!([]));
    assert!(
        world.ok(&["access", "allow", "/var/run/docker.sock"]).contains("read and change any of your files")
    );
}
