//! The Node product's hub, on loopback in a scratch home, with its default settings.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use serde_json::Value;

use super::Scratch;

pub struct Hub {
    pub process: Child,
    pub scratch: Scratch,
    port: u16,
}

fn installed(program: &str) -> PathBuf {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let found = std::env::split_paths(&path).find_map(|folder| folder.join(program).canonicalize().ok());
    found
        .unwrap_or_else(|| panic!("{program} is not on the PATH; docs/performance.md says how to install it"))
}

impl Hub {
    pub fn start() -> Self {
        let (scratch, port) =
            (Scratch::new(), TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port());
        let mut command = scratch.program(installed("node"));
        command.arg(installed("node-hub")).env("RELAY_PORT", port.to_string());
        command.env("RELAY_URL", format!("http://127.0.0.1:{port}"));
        let mut process =
            command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        let mut said = BufReader::new(process.stderr.take().unwrap()).lines().map_while(Result::ok);
        let hub = Self { process, scratch, port };
        assert!(said.any(|line| line.contains("hub on")), "the Node hub did not start");
        std::thread::spawn(move || said.count());
        hub
    }

    /// One of its hook scripts, pointed at this hub.
    pub fn hook(&self, script: &str) -> Command {
        let mut command = self.scratch.program(installed("node"));
        command.arg(installed("node-hub").with_file_name("hooks").join(script));
        command
            .env("RELAY_URL", format!("http://127.0.0.1:{}", self.port))
            .env("RELAY_SESSION", "claude:shop");
        command
    }

    pub fn connect(&self) -> TcpStream {
        let stream = TcpStream::connect(("127.0.0.1", self.port)).unwrap();
        stream.set_nodelay(true).unwrap();
        stream
    }

    /// The bytes of a request to send `message`, on a connection that stays open.
    pub fn request(message: &Value) -> Vec<u8> {
        let body = message.to_string();
        let length = body.len();
        format!("POST /send HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: {length}\r\n\r\n{body}")
            .into_bytes()
    }

    /// Whether `received` is a whole response, which must not be a refusal.
    pub fn has_answered(received: &[u8]) -> bool {
        let whole = received.ends_with(b"\r\n0\r\n\r\n");
        assert!(!whole || received.starts_with(b"HTTP/1.1 200"), "{}", String::from_utf8_lossy(received));
        whole
    }

    pub fn send(&self, message: &Value) {
        let (mut stream, mut received) = (self.connect(), Vec::new());
        stream.write_all(&Self::request(message)).unwrap();
        while !Self::has_answered(&received) {
            let mut byte = [0];
            stream.read_exact(&mut byte).unwrap();
            received.extend(byte);
        }
    }
}

impl Drop for Hub {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
