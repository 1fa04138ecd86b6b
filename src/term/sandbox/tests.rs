//! Real programs under real Landlock, with mounts and without, on a home inside a writable folder.

use std::fs;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use super::*;
use crate::term::tests::{Bench, call, eventually};
use crate::term::{Exit, Launch, Owner, Peer};

struct Site {
    bench: Bench,
    sandbox: Sandbox,
    with_mounts: bool,
}

impl Site {
    fn new(with_mounts: bool) -> Self {
        let bench = Bench::new();
        for folder in [
            "elsewhere",
            "tmp/sibling",
            "tmp/a/home/state",
            "tmp/a/home/trees/mine/hooks",
            "tmp/a/home/trees/other",
        ] {
            fs::create_dir_all(bench.path(folder)).unwrap();
        }
        for file in ["tmp/a/home/state/db", "tmp/a/home/config", "tmp/key", "elsewhere/file"] {
            fs::write(bench.path(file), "original").unwrap();
        }
        let paths = |names: &[&str]| names.iter().map(|name| bench.path(name)).collect();
        let sandbox = Sandbox {
            writable: paths(&["tmp", "tmp/a/home/trees/mine", "missing"]),
            protected: paths(&["tmp/a/home", "tmp/a/home/trees/mine/hooks", "missing too"]),
            hidden: paths(&["tmp/a/home/state", "tmp/key"]),
            ..Sandbox::default()
        };
        fs::create_dir(bench.path("tmp/a/home/trees/mine/src")).unwrap();
        Self { bench, sandbox, with_mounts }
    }

    /// One site for each way of confining that this kernel offers.
    fn each() -> impl Iterator<Item = Self> {
        if !Sandbox::available() {
            eprintln!("not tested here: {}", Sandbox::gaps().join(" "));
        }
        [false, true]
            .into_iter()
            .filter(|&mounts| Sandbox::available() && (!mounts || Support::here().mounts))
            .map(Self::new)
    }

    fn can(&self, script: &str) -> bool {
        let confinement =
            Confinement { with_mounts: self.with_mounts, ..self.sandbox.clone().confinement().unwrap() };
        let mut command = Command::new("sh");
        command.args(["-ec", script]).current_dir(self.bench.path("tmp/a/home"));
        command.env("TOP", self.bench.folder.path()).stdout(Stdio::null()).stderr(Stdio::null());
        // SAFETY: entering takes no lock but the allocator's, which a fork leaves usable.
        unsafe { command.pre_exec(move || confinement.enter()) };
        command.status().unwrap().success()
    }

    fn allows(&self, scripts: &[&str]) {
        for script in scripts {
            assert!(self.can(script), "refused, mounts {}: {script}", self.with_mounts);
        }
    }

    fn refuses(&self, scripts: &[&str]) {
        for script in scripts {
            assert!(!self.can(script), "allowed, mounts {}: {script}", self.with_mounts);
        }
    }

    fn confined(&self, launch: Launch) -> Launch {
        Launch { sandbox: Some(self.sandbox.clone()), ..launch }
    }
}

#[test]
fn ordinary_work_goes_on() {
    for site in Site::each() {
        site.allows(&[
            "cd trees/mine/src; mkdir d; echo x >f; mv f d/; ln d/f g; ln -s g h; : >g; rm -r d",
            "echo x >$TOP/tmp/sibling/new; cat $TOP/tmp/sibling/new",
            "cat config $TOP/elsewhere/file; ls / $TOP . >/dev/null",
            "f=$(mktemp -p /dev/shm); rm $f; echo x >/dev/stderr",
        ]);
    }
}

#[test]
fn nothing_is_written_outside_the_writable_folders() {
    for site in Site::each() {
        site.refuses(&[
            "echo x >$TOP/elsewhere/new",
            "echo x >>$TOP/elsewhere/file",
            "rm $TOP/elsewhere/file",
            "ln -s $TOP/elsewhere trees/mine/src/out; echo x >trees/mine/src/out/new",
        ]);
    }
}

#[test]
fn a_protected_folder_holds_inside_a_writable_one() {
    for site in Site::each() {
        site.refuses(&[
            "echo x >config",
            "echo x >new",
            "rm config",
            "echo x >trees/other/new",
            "echo x >trees/mine/hooks/pre-commit",
            "ln config $TOP/tmp/sibling/alias",
            "mv $TOP/tmp/a/home $TOP/tmp/a/aside",
            "mv $TOP/tmp/a $TOP/tmp/aside",
            "mount -o remount,bind,rw $TOP/tmp/a/home; echo x >config",
        ]);
        assert_eq!(fs::read_to_string(site.bench.path("tmp/a/home/config")).unwrap(), "original");
    }
}

#[test]
fn what_is_hidden_is_neither_read_nor_written() {
    for site in Site::each() {
        site.refuses(&[
            "cat state/db",
            "echo x >state/db",
            "echo x >state/new",
            "cat $TOP/tmp/key",
            "echo x >$TOP/tmp/key",
            "cat /proc/$PPID/root/$PWD/state/db",
            "umount state; cat state/db",
        ]);
    }
}

#[test]
fn with_mounts_new_files_can_be_made_beside_a_protected_folder() {
    for site in Site::each() {
        let beside =
            ["echo x >$TOP/tmp/new; cat $TOP/tmp/new", "mkdir $TOP/tmp/a/new", "echo x >trees/mine/new"];
        if site.with_mounts {
            site.allows(&beside);
            site.refuses(&["chmod 777 config", "test -e state/db"]);
            assert!(site.bench.path("tmp/a/home/state/db").exists(), "no mount shows outside");
        } else {
            site.refuses(&beside);
        }
    }
}

#[test]
fn a_link_planted_by_one_run_does_not_widen_the_next() {
    for mut site in Site::each() {
        site.sandbox.writable.push(site.bench.path("tmp/sibling/cache"));
        site.allows(&["ln -s $TOP/elsewhere $TOP/tmp/sibling/cache"]);
        site.refuses(&["echo x >$TOP/elsewhere/new"]);
    }
}

#[tokio::test]
async fn a_confined_program_reaches_the_application_and_not_its_supervisor() {
    let site = Site::new(true);
    let socket = site.bench.path("tmp/a/home/socket");
    let listener = tokio::net::UnixListener::bind(&socket).unwrap();
    let script = format!("{}; kill -0 $PPID || exit 9", call(&socket));
    let mut process = site.bench.start(site.confined(site.bench.shell(&script))).await;
    let (stream, _) = eventually(listener.accept()).await.unwrap();
    assert_eq!(site.bench.launcher.identify(&stream), Peer::Owned(Owner::Turn(1)));
    drop(stream);
    let signals_are_scoped = Support::here().landlock >= 6;
    assert_eq!(process.wait().await, Exit::Code(if signals_are_scoped { 9 } else { 0 }));
}

#[tokio::test]
async fn a_confined_program_has_its_own_terminal_and_no_other() {
    let site = Site::new(true);
    let script = "echo a >/dev/tty; echo b >/dev/stderr; exec 3<>/dev/ptmx; echo c";
    assert_eq!(site.bench.run(site.confined(site.bench.on_pane(script))).await.1, "a\nb\nc\n");

    let mut other = site.bench.start(site.bench.on_pane("tty; echo named; read _")).await;
    site.bench.sees("named").await;
    let name = site.bench.pane.lines()[3].clone();
    assert!(name.starts_with("/dev/pts/"), "{name}");
    let (exit, _) = site.bench.run(site.confined(site.bench.shell(&format!("test -e {name}")))).await;
    assert_eq!(exit, Exit::Code((Sandbox::available() && Support::here().mounts).into()));
    other.kill();
    other.wait().await;
}

#[test]
fn an_older_kernel_is_told_what_it_lacks() {
    let gaps = |landlock, mounts| Support { landlock, mounts }.gaps().concat();
    assert_eq!(gaps(6, true), "");
    assert!(gaps(5, true).contains("can signal"));
    assert!(gaps(6, false).contains("mount namespaces"));
    assert!(gaps(0, true).contains("database and secrets"));
}

#[test]
fn a_folder_that_stands_alone_is_usable_and_its_siblings_are_hidden() {
    for mut site in Site::each() {
        fs::write(site.bench.path("tmp/a/home/trees/other/session"), "private").unwrap();
        site.sandbox.alone = Some(site.bench.path("tmp/a/home/trees/mine"));
        site.allows(&["echo new > trees/mine/src/file", "cat trees/mine/src/file"]);
        site.refuses(&[
            "cat trees/other/session",
            "touch trees/other/file",
            "mkdir trees/new",
            "mv trees moved",
            "touch trees/mine/hooks/file",
        ]);
    }
}
