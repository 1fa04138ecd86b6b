//! A server of the person's on loopback, and `net`, a client and server for scripts.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use super::World;

/// `get` and `nonblocking` know no proxy. Each prints the last line of the answer, or `closed`.
const NET: &str = r#"
use IO::Socket::INET; use IO::Select; $| = 1;
my ($verb, $host, $port) = @ARGV;
sub ask {
    my ($to, $path, @how) = @_;
    my $socket = IO::Socket::INET->new(PeerAddr => $to, @how) or return "closed";
    print $socket "GET $path HTTP/1.0\r\n\r\n";
    my @answer = <$socket>;
    return $answer[0] =~ / 200 / ? $answer[-1] : "closed";
}
sub answer {
    my $client = shift->accept;
    while (<$client>) { last if /^\r$/ }
    print $client "HTTP/1.0 200 OK\r\n\r\nown";
}
sub listen_on { IO::Socket::INET->new(LocalAddr => "127.0.0.1", LocalPort => shift, Listen => 5, ReuseAddr => 1) or die "$@\n" }
if ($verb eq "get") { print ask("$host:$port", "/"), "\n" }
if ($verb eq "nonblocking") { print ask("$host:$port", "/", Timeout => 60), "\n" }
if ($verb eq "proxy") { print ask($ENV{http_proxy} =~ s{http://}{}r, "http://$host:$port/"), "\n" }
if ($verb eq "self") {
    my $server = listen_on($host);
    unless (fork) { answer($server); exit }
    print ask("localhost:" . $server->sockport, "/"), "\n";
}
if ($verb eq "serve") {
    my $server = listen_on($host);
    open my $ready, ">", $port; print $ready $server->sockport, "\n"; close $ready;
    answer($server);
}
"#;

impl World {
    pub fn install_net(&self) {
        self.install("net", &format!("exec perl -e '{NET}' \"$@\""));
    }
}

/// Answers every request with `person`.
pub struct Server {
    pub port: u16,
    calls: Arc<AtomicUsize>,
    stopped: Arc<AtomicBool>,
}

impl Server {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self {
            port: listener.local_addr().unwrap().port(),
            calls: Arc::default(),
            stopped: Arc::default(),
        };
        let (calls, stopped) = (server.calls.clone(), server.stopped.clone());
        std::thread::spawn(move || {
            for mut client in listener.incoming().flatten().take_while(|_| !stopped.load(Ordering::SeqCst)) {
                calls.fetch_add(1, Ordering::SeqCst);
                BufReader::new(&client).lines().map_while(Result::ok).find(String::is_empty);
                let _ = client.write_all(b"HTTP/1.0 200 OK\r\n\r\nperson");
            }
        });
        server
    }

    /// How many connections it has taken.
    pub fn calls(&self) -> usize {
        self.calls.load(Ordering::SeqCst)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.stopped.store(true, Ordering::SeqCst);
        let _ = TcpStream::connect(("127.0.0.1", self.port));
    }
}

pub fn get(port: u16) -> String {
    let mut stream = TcpStream::connect(("127.0.0.1", port)).unwrap();
    stream.write_all(b"GET / HTTP/1.0\r\n\r\n").unwrap();
    BufReader::new(stream).lines().map_while(Result::ok).last().unwrap_or_default()
}
