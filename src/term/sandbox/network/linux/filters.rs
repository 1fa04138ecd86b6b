//! The seccomp filters: the calls that are forbidden, and those that go to the broker.

use std::collections::BTreeMap;
use std::io;
use std::os::fd::{FromRawFd, OwnedFd};

use nix::errno::Errno;
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule, sock_filter,
};

use super::super::Means;

/// Others, such as AF_VSOCK, lead out of a namespace too.
const FAMILIES: [libc::c_int; 5] =
    [libc::AF_UNIX, libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK, libc::AF_ALG];

/// A ring makes sockets and connections that no filter sees. Programs fall back to plain calls.
/// The kernel's keyrings hold the person's Kerberos tickets and other keys.
const ABSENT: [libc::c_long; 4] =
    [libc::SYS_io_uring_setup, libc::SYS_keyctl, libc::SYS_add_key, libc::SYS_request_key];

/// One way for a call to match: each argument, by its place, against a value.
type Conditions = Vec<(u8, SeccompCmpOp, libc::c_int)>;

/// A call with no conditions always matches.
fn compile(calls: Vec<(libc::c_long, Vec<Conditions>)>, action: SeccompAction) -> io::Result<BpfProgram> {
    let condition = |(place, test, value): (u8, SeccompCmpOp, libc::c_int)| {
        SeccompCondition::new(place, SeccompCmpArgLen::Dword, test, value.unsigned_abs().into())
    };
    let rule = |all: Conditions| SeccompRule::new(all.into_iter().map(condition).collect::<Result<_, _>>()?);
    let compiled = || -> Result<BpfProgram, BackendError> {
        let mut rules = BTreeMap::new();
        for (call, ways) in calls {
            rules.insert(call, ways.into_iter().map(rule).collect::<Result<_, _>>()?);
        }
        SeccompFilter::new(rules, SeccompAction::Allow, action, std::env::consts::ARCH.try_into()?)?
            .try_into()
    };
    compiled().map_err(io::Error::other)
}

fn fail_with(errno: libc::c_int) -> SeccompAction {
    SeccompAction::Errno(errno.unsigned_abs())
}

/// Gives what the kernel returns: a descriptor, if `flags` ask for one. Allocates nothing.
pub fn install(program: &[sock_filter], flags: libc::c_ulong) -> nix::Result<libc::c_long> {
    let program = libc::sock_fprog { len: program.len() as _, filter: program.as_ptr().cast_mut().cast() };
    // Without it, kernels before 5.16 slow the program down against Spectre.
    let flags = flags | libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW;
    // SAFETY: the two kinds of instruction have one layout, and the kernel only reads them.
    Errno::result(unsafe { libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &program) })
}

pub fn forbid(means: Means) -> io::Result<()> {
    let other_family = FAMILIES.map(|family| (0, SeccompCmpOp::Ne, family)).to_vec();
    let mut sockets = compile(vec![(libc::SYS_socket, vec![other_family])], fail_with(libc::EAFNOSUPPORT))?;
    sockets.splice(..0, without_x32());
    install(&sockets, 0)?;

    install(&compile(ABSENT.map(|call| (call, vec![])).to_vec(), fail_with(libc::ENOSYS))?, 0)?;
    if means.namespace {
        return Ok(());
    }
    // TCP Fast Open connects without `connect`.
    let flag = libc::MSG_FASTOPEN;
    let fast_open = |place| vec![vec![(place, SeccompCmpOp::MaskedEq(flag.unsigned_abs().into()), flag)]];
    let sends = [(libc::SYS_sendto, 3), (libc::SYS_sendmsg, 2), (libc::SYS_sendmmsg, 3)];
    let mut calls = sends.map(|(call, place)| (call, fast_open(place))).to_vec();
    // Landlock limits TCP alone, and not Multipath TCP or SCTP.
    let other_protocol = |family| {
        let known = [0, libc::IPPROTO_TCP, libc::IPPROTO_UDP].map(|protocol| (2, SeccompCmpOp::Ne, protocol));
        [(0, SeccompCmpOp::Eq, family)].into_iter().chain(known).collect()
    };
    calls.push((libc::SYS_socket, vec![other_protocol(libc::AF_INET), other_protocol(libc::AF_INET6)]));
    install(&compile(calls, fail_with(libc::EPROTONOSUPPORT))?, 0)?;
    if means.broker {
        // The broker must read the addresses of a program that would hide its memory, so that call does nothing.
        let hiding = vec![(0, SeccompCmpOp::Eq, libc::PR_SET_DUMPABLE), (1, SeccompCmpOp::Eq, 0)];
        install(&compile(vec![(libc::SYS_prctl, vec![hiding])], fail_with(0))?, 0)?;
    }
    Ok(())
}

/// A datagram can be sent to any socket with no `connect`.
fn unix_datagrams() -> Vec<Conditions> {
    const TYPE_BITS: u64 = 0xf;
    let of_type =
        |kind| vec![(0, SeccompCmpOp::Eq, libc::AF_UNIX), (1, SeccompCmpOp::MaskedEq(TYPE_BITS), kind)];
    [libc::SOCK_DGRAM, libc::SOCK_RAW].map(of_type).to_vec()
}

pub fn forbid_unix_datagrams() -> io::Result<()> {
    let calls = vec![(libc::SYS_socket, unix_datagrams()), (libc::SYS_socketpair, unix_datagrams())];
    Ok(install(&compile(calls, fail_with(libc::EACCES))?, 0).map(drop)?)
}

/// Leaves only pairs that are connected for good.
pub fn forbid_sockets() -> io::Result<()> {
    let mut calls: Vec<_> = ABSENT.into_iter().chain([libc::SYS_socket]).map(|call| (call, vec![])).collect();
    calls.push((libc::SYS_socketpair, unix_datagrams()));
    let mut program = compile(calls, fail_with(libc::ENOSYS))?;
    program.splice(..0, without_x32());
    Ok(install(&program, 0).map(drop)?)
}

/// The x32 calls have other numbers under the same architecture, which the compiler does not check.
fn without_x32() -> [sock_filter; 3] {
    const FIRST_X32_CALL: u32 = 0x4000_0000;
    let instruction = |code: u32, jf, k| sock_filter { code: code as u16, jt: 0, jf, k };
    [
        instruction(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0),
        instruction(libc::BPF_JMP | libc::BPF_JGE | libc::BPF_K, 1, FIRST_X32_CALL),
        instruction(libc::BPF_RET | libc::BPF_K, 0, fail_with(libc::ENOSYS).into()),
    ]
}

pub fn for_broker(means: Means) -> io::Result<BpfProgram> {
    let mut calls = vec![(libc::SYS_connect, vec![]), (libc::SYS_listen, vec![])];
    if !means.namespace {
        let families = [libc::AF_INET, libc::AF_INET6].map(|family| vec![(0, SeccompCmpOp::Eq, family)]);
        calls.push((libc::SYS_socket, families.to_vec()));
    }
    // The compiler has no action for a listener, so another stands in for it.
    let mut program = compile(calls, SeccompAction::Log)?;
    for instruction in &mut program {
        if (instruction.code.into(), instruction.k) == (libc::BPF_RET | libc::BPF_K, libc::SECCOMP_RET_LOG) {
            instruction.k = libc::SECCOMP_RET_USER_NOTIF;
        }
    }
    Ok(program)
}

pub fn hand_to_broker(means: Means) -> io::Result<OwnedFd> {
    let (program, listener) = (for_broker(means)?, libc::SECCOMP_FILTER_FLAG_NEW_LISTENER);
    // From Linux 5.19, a signal need not cut a call that the broker is already making.
    let calls = install(&program, listener | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV)
        .or_else(|_| install(&program, listener))?;
    // SAFETY: the kernel has just made this descriptor for us.
    Ok(unsafe { OwnedFd::from_raw_fd(calls as _) })
}
