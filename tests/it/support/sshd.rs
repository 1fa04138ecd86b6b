//! A real `sshd` on loopback, with scratch keys and configuration, that makes one `World` the far
//! machine of another.
//!
//! The test accepts each connection and hands it to `sshd -i`, so it can cut one at will. OpenSSH
//! ignores `$HOME`, so the near world gets an `ssh` that runs the real one with the scratch settings.

use std::fs;
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::os::fd::OwnedFd;
use std::process::Child;
use std::sync::{Arc, Mutex};

use super::{Running, TRANTOR, World};

/// What the near world calls the far one.
pub const HOST: &str = "far";

pub struct Sshd {
    address: SocketAddr,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    links: Vec<(TcpStream, Child)>,
    unreachable: bool,
    closed: bool,
}

impl Sshd {
    /// From now on `ssh far` in `near` runs with the `$HOME`, `$TRANTOR_HOME` and `bin` of `far`.
    pub fn start(near: &World, far: &World) -> Self {
        // As root, sshd insists on its empty folder, which only its system service would make.
        let _ = fs::create_dir("/run/sshd");
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        configure(near, far, address.port());
        let mut sshd = far.program("/usr/sbin/sshd");
        sshd.arg("-if").arg(far.path("ssh/sshd_config")).arg("-E").arg(far.path("ssh/log"));
        let state = Arc::new(Mutex::new(State::default()));
        let shared = state.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let mut state = shared.lock().unwrap();
                if state.closed {
                    return;
                }
                if !state.unreachable {
                    let end = || OwnedFd::from(stream.try_clone().unwrap());
                    let child = sshd.stdin(end()).stdout(end()).spawn().unwrap();
                    state.links.push((stream, child));
                }
            }
        });
        Self { address, state }
    }

    /// Drops every connection, and lets none in until `mend`.
    pub fn cut(&self) {
        let mut state = self.state.lock().unwrap();
        state.unreachable = true;
        for (stream, mut child) in state.links.drain(..) {
            let _ = stream.shutdown(Shutdown::Both);
            let _ = child.wait();
        }
    }

    pub fn mend(&self) {
        self.state.lock().unwrap().unreachable = false;
    }
}

impl Drop for Sshd {
    fn drop(&mut self) {
        self.cut();
        self.state.lock().unwrap().closed = true;
        let _ = TcpStream::connect(self.address);
    }
}

fn configure(near: &World, far: &World, port: u16) {
    fs::create_dir(far.path("ssh")).unwrap();
    let at = |name: &str| far.path(name).display().to_string();
    let keys = at("ssh");
    for key in ["ssh/host", "ssh/user"] {
        let args = ["-q", "-t", "ed25519", "-N", "", "-f", &at(key)];
        Running::start(far.program("ssh-keygen").args(args)).finish().ok();
    }
    let server = format!(
        "HostKey \"{keys}/host\"\nAuthorizedKeysFile \"{keys}/user.pub\"\nStrictModes no\nUsePAM no\n\
         PasswordAuthentication no\nPermitUserRC no\nDisableForwarding yes\n\
         SetEnv \"HOME={}\" \"TMPDIR={}\" \"TRANTOR_HOME={}\" \"PATH={}:/usr/local/bin:/usr/bin:/bin\" \
         GIT_CONFIG_NOSYSTEM=1 LANG=C.UTF-8 \"TRANTOR_SANDBOX_WITHOUT={}\"\n",
        at("user"),
        at("tmp"),
        far.home.display(),
        at("bin"),
        far.without,
    );
    let client = format!(
        "HostName 127.0.0.1\nPort {port}\nHostKeyAlias {HOST}\nIdentityFile \"{keys}/user\"\n\
         IdentitiesOnly yes\nIdentityAgent none\nStrictHostKeyChecking yes\n\
         UserKnownHostsFile \"{keys}/known\"\nGlobalKnownHostsFile /dev/null\n"
    );
    let known = format!("{HOST} {}", fs::read_to_string(far.path("ssh/host.pub")).unwrap());
    for (name, text) in [("ssh/sshd_config", server), ("ssh/config", client), ("ssh/known", known)] {
        fs::write(far.path(name), text).unwrap();
    }
    near.install("ssh", &format!("exec /usr/bin/ssh -F '{keys}/config' \"$@\""));
    std::os::unix::fs::symlink(TRANTOR, far.path("bin/trantor")).unwrap();
}
