//! The TCP servers of this machine, read from the kernel. No connection is made to find them.

/// The ports on which something listens outside any sandbox's namespace.
pub fn ports() -> Vec<u16> {
    #[cfg(target_os = "linux")]
    return seen_by("self").into_iter().map(|(port, _)| port).collect();
    #[cfg(not(target_os = "linux"))]
    {
        let listed = std::process::Command::new("/usr/sbin/netstat").args(["-an", "-p", "tcp"]).output();
        listed.map(|listed| in_netstat(&String::from_utf8_lossy(&listed.stdout))).unwrap_or_default()
    }
}

/// The port and the inode of each listening socket in the network namespace of a process.
#[cfg(target_os = "linux")]
pub fn seen_by(process: impl std::fmt::Display) -> Vec<(u16, u64)> {
    use std::io::{BufRead, BufReader};

    const LISTENING: &str = "0A";
    let listener = |line: String| {
        let fields: Vec<_> = line.split_whitespace().collect();
        let port = u16::from_str_radix(fields.get(1)?.rsplit(':').next()?, 16).ok()?;
        (*fields.get(3)? == LISTENING).then_some((port, fields.get(9)?.parse().ok()?))
    };
    let tables = ["tcp", "tcp6"].map(|name| std::fs::File::open(format!("/proc/{process}/net/{name}")));
    // Listeners come first, and the rest of the table can be long.
    let listeners = |table| BufReader::new(table).lines().skip(1).map_while(|line| listener(line.ok()?));
    tables.into_iter().flatten().flat_map(listeners).collect()
}

/// BSD's `netstat` ends an address with a dot and the port.
#[cfg(any(test, not(target_os = "linux")))]
pub fn in_netstat(listing: &str) -> Vec<u16> {
    let port = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [_, _, _, local, _, "LISTEN", ..] => local.rsplit('.').next()?.parse().ok(),
        _ => None,
    };
    listing.lines().filter_map(port).collect()
}
