//! The proxy and the policy, with a resolver that knows every name as loopback. What the kernel
//! enforces is tested in `tests/it/network.rs`.

use std::net::SocketAddr;

use parking_lot::Mutex;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinHandle;

use super::dial::{Dialer, Failure, Route};
use super::variables::Env;
use super::*;

const OK: &str = "HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nhello";

fn rule(host: &str, private: bool) -> HostRule {
    HostRule { host: host.parse().unwrap(), private }
}

struct Rig {
    _gateway: Gateway,
    env: Env,
    refused: Arc<Mutex<Vec<HostRule>>>,
}

impl Rig {
    fn new(open: Vec<HostRule>, env: &[(&str, String)]) -> Self {
        let refused = Arc::<Mutex<Vec<_>>>::default();
        let heard = refused.clone();
        let on_refusal = OnRefusal::call(move |rule| heard.lock().push(rule));
        let mut env = env.iter().map(|(name, value)| ((*name).to_owned(), value.clone())).collect();
        let mut dialer = Dialer::new(Network { open, on_refusal, ..Network::default() }, &env);
        dialer.resolver = |name| {
            assert!(!name.starts_with("refused"), "a refused name was looked up");
            Box::pin(async { Ok(vec![[127, 0, 0, 1].into()]) })
        };
        Self { _gateway: Gateway::open(dialer, Means::default(), &mut env).unwrap().0, env, refused }
    }

    async fn ask(&self, request: &str) -> String {
        let proxy: SocketAddr = self.env["HTTPS_PROXY"].strip_prefix("http://").unwrap().parse().unwrap();
        let (mut stream, mut answer) = (TcpStream::connect(proxy).await.unwrap(), String::new());
        stream.write_all(request.as_bytes()).await.unwrap();
        stream.shutdown().await.unwrap();
        stream.read_to_string(&mut answer).await.unwrap();
        answer
    }

    async fn get(&self, url: &str) -> String {
        self.ask(&format!("GET {url} HTTP/1.1\r\nHost: other.example\r\nProxy-Authorization: x\r\n\r\n"))
            .await
    }

    async fn tunnel(&self, host: &str) -> String {
        self.ask(&format!("CONNECT {host} HTTP/1.1\r\n\r\nPING\r\n\r\n")).await
    }
}

/// Takes one connection, gives each of `answers` after a blank line, and returns what it read.
async fn server(answers: &'static [&'static str]) -> (u16, JoinHandle<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = listener.local_addr().unwrap().port();
    let serve = async move {
        let (mut stream, mut read) = (BufReader::new(listener.accept().await.unwrap().0), String::new());
        for answer in answers {
            while stream.read_line(&mut read).await.unwrap() > "\r\n".len() {}
            stream.write_all(answer.as_bytes()).await.unwrap();
        }
        read.to_lowercase()
    };
    (port, tokio::spawn(serve))
}

#[tokio::test]
async fn an_open_host_is_served_plainly_and_through_a_tunnel() {
    let rig = Rig::new(vec![rule("api.example", true)], &[]);
    let (port, read) = server(&[OK]).await;
    assert!(rig.get(&format!("http://API.example:{port}/a?b")).await.ends_with("hello"));
    assert_eq!(read.await.unwrap(), format!("get /a?b http/1.1\r\nhost: api.example:{port}\r\n\r\n"));

    let (port, read) = server(&["PONG"]).await;
    assert_eq!(rig.tunnel(&format!("api.example:{port}")).await, "HTTP/1.1 200 OK\r\n\r\nPONG");
    assert_eq!((read.await.unwrap().as_str(), rig.refused.lock().len()), ("ping\r\n\r\n", 0));
}

#[tokio::test]
async fn any_other_host_is_refused_at_once_unresolved_and_reported_once() {
    let rig = Rig::new(vec![rule("refused.example:8443", true)], &[]);
    let answer = rig.get("http://refused.example/").await;
    assert!(answer.starts_with("HTTP/1.1 403") && answer.contains("`trantor access allow refused.example`"));
    for host in ["refused.example:443", "refused.example:22"] {
        assert!(rig.tunnel(host).await.starts_with("HTTP/1.1 403 Forbidden by Trantor's sandbox"));
    }
    for malformed in ["refused.example", "2130706433:80", "refused.example:0"] {
        assert!(rig.tunnel(malformed).await.starts_with("HTTP/1.1 400"), "{malformed}");
    }
    assert_eq!(*rig.refused.lock(), [rule("refused.example", false), rule("refused.example:22", false)]);
}

#[tokio::test]
async fn a_name_that_the_person_did_not_give_cannot_lead_to_a_private_address() {
    let rig = Rig::new(vec![rule("registry.example", false), rule("*.wild.example", true)], &[]);
    let (port, read) = server(&[OK]).await;
    for host in ["registry.example", "a.wild.example"] {
        assert!(rig.get(&format!("http://{host}:{port}/")).await.contains("resolves to a private address"));
        assert_eq!(rig.refused.lock().last(), Some(&rule(&format!("{host}:{port}"), true)));
    }
    assert!(!read.is_finished());
}

#[tokio::test]
async fn one_private_address_among_public_ones_refuses_the_name_and_the_rest_are_pinned() {
    let mut dialer =
        Dialer::new(Network { open: vec![rule("*.example.org", false)], ..Network::default() }, &Env::new());
    dialer.resolver = |name| {
        let second = if name.starts_with("mixed") { [169, 254, 0, 1] } else { [192, 0, 2, 2] };
        Box::pin(async move { Ok(vec![[192, 0, 2, 1].into(), second.into()]) })
    };
    let route = async |host: &str| dialer.route(&host.parse().unwrap(), None).await;
    assert!(matches!(route("mixed.example.org:443").await, Err(Failure::Private(_))));
    assert!(matches!(route("plain.example.org:443").await, Ok(Route::Direct(all)) if all.len() == 2));
}

#[test]
fn private_addresses_are_known_in_every_spelling() {
    let private = "127.0.0.1 127.8.8.8 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.169.254 100.100.100.200 \
                   224.0.0.1 255.255.255.255 :: ::1 fe80::1 fd00:ec2::254 ff02::1 ::ffff:10.0.0.1 \
                   64:ff9b::a9fe:a9fe 2002:c0a8:101::1";
    // A VPN that hands out made-up addresses takes them from 198.18.0.0/15.
    let public = "192.0.2.1 172.32.0.1 100.128.0.1 198.18.0.5 2001:db8::1 64:ff9b::c000:201";
    for (addresses, expected) in [(private, true), (public, false)] {
        for address in addresses.split_whitespace() {
            assert_eq!(is_private(address.parse().unwrap()), expected, "{address}");
        }
    }
}

#[tokio::test]
async fn the_persons_own_proxy_carries_what_is_open_and_its_password_stays_outside() {
    let through = |variable, port: u16| {
        let upstream =
            [(variable, format!("http://me:p%40ss@127.0.0.1:{port}")), ("NO_PROXY", "near.example".into())];
        Rig::new(vec![rule("api.example", true), rule("near.example", true)], &upstream)
    };
    let credentials = "proxy-authorization: basic bwu6cebzcw==";

    let (port, read) = server(&["HTTP/1.1 200 OK\r\n\r\n", "PONG"]).await;
    let rig = through("HTTPS_PROXY", port);
    assert!(rig.tunnel("refused.example:443").await.starts_with("HTTP/1.1 403"));
    assert!(rig.tunnel(&format!("near.example:{}", server(&["NEAR"]).await.0)).await.ends_with("NEAR"));
    assert!(rig.tunnel("api.example:443").await.ends_with("PONG"));
    let read = read.await.unwrap();
    assert!(read.starts_with("connect api.example:443 ") && read.contains(credentials), "{read}");
    assert!(!format!("{:?}", rig.env).contains("p%40ss"));

    let (port, read) = server(&[OK]).await;
    assert!(through("ALL_PROXY", port).get("http://api.example/a").await.ends_with("hello"));
    let read = read.await.unwrap();
    assert!(read.starts_with("get http://api.example/a ") && read.contains(credentials), "{read}");

    let (port, _) =
        server(&["HTTP/1.1 407 Proxy Authentication Required\r\nContent-Length: 0\r\n\r\n"]).await;
    let answer = through("https_proxy", port).tunnel("api.example:443").await;
    assert!(
        answer.starts_with("HTTP/1.1 502") && answer.contains("407") && !answer.contains("me:"),
        "{answer}"
    );
}

#[tokio::test]
async fn a_socks_proxy_is_given_the_name_to_resolve() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let upstream = [("ALL_PROXY", format!("socks5://{}", listener.local_addr().unwrap()))];
    let socks = async {
        let (mut stream, mut request) = (listener.accept().await.unwrap().0, [0; 18]);
        stream.read_exact(&mut request[..3]).await.unwrap();
        stream.write_all(&[5, 0]).await.unwrap();
        stream.read_exact(&mut request).await.unwrap();
        stream.write_all(b"\x05\0\0\x01\0\0\0\0\0\0PONG").await.unwrap();
        stream.read_to_end(&mut Vec::new()).await.unwrap();
        request
    };
    let rig = Rig::new(vec![rule("api.example", true)], &upstream);
    let (request, answer) = tokio::join!(socks, rig.tunnel("api.example:443"));
    assert_eq!(&request, b"\x05\x01\0\x03\x0bapi.example\x01\xbb");
    assert!(answer.ends_with("PONG"), "{answer}");
}

#[test]
fn tools_that_ignore_the_proxy_variables_get_their_own_only_where_no_broker_serves_them() {
    let pointed = |has_broker| {
        let mut env: Env = [("MAVEN_OPTS".to_owned(), "-Xmx1g".to_owned())].into();
        variables::point_at_proxy(&mut env, 7, has_broker);
        (env["MAVEN_OPTS"].clone(), env.contains_key("NODE_USE_ENV_PROXY"))
    };
    assert_eq!(pointed(true), ("-Xmx1g".to_owned(), false));
    let (maven, node) = pointed(false);
    assert!(node && maven.starts_with("-Xmx1g -Dhttp.proxyHost=127.0.0.1 -Dhttp.proxyPort=7 "), "{maven}");
}

#[test]
fn seatbelt_closes_the_persons_servers_and_opens_only_the_ports_that_they_named() {
    let listing = "Active Internet connections (including servers)\n\
        Proto Recv-Q Send-Q  Local Address          Foreign Address        (state)\n\
        tcp4       0      0  127.0.0.1.5432         *.*                    LISTEN\n\
        tcp46      0      0  *.3000                 *.*                    LISTEN\n\
        tcp6       0      0  ::1.7000               *.*                    LISTEN\n\
        tcp4       0      0  127.0.0.1.50000        127.0.0.1.5432         ESTABLISHED\n";
    let rules =
        |open| Network { open, ..Network::default() }.seatbelt_rules(7000, &listeners::in_netstat(listing));
    let web =
        rules(vec![rule("localhost:5432", true), rule("api.example:443", true), rule("pypi.org", false)]);
    assert!(
        web.ends_with(
            "(remote ip \"localhost:*\"))\n(deny network-outbound (remote tcp \"localhost:3000\"))\n"
        ),
        "{web}"
    );
    let database = rules(vec![rule("db.example:5432", true)]);
    assert!(
        database.contains("(allow network-outbound (remote tcp \"*:5432\"))")
            && database.contains("mDNSResponder")
    );
    assert!(database.ends_with("(deny network-outbound (remote tcp \"localhost:5432\"))\n"), "{database}");
}
