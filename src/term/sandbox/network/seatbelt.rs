//! The network's part of a Seatbelt profile. Seatbelt knows no host but `localhost` and `*`.

use std::collections::BTreeSet;
use std::fmt::Write;

use super::Network;

/// For a trusted command.
#[cfg(target_os = "macos")]
pub const SEATBELT_OPEN: &str =
    "(allow network-outbound (remote ip))\n(allow network-bind network-inbound (local ip))\n";

impl Network {
    /// For a profile that denies by default. A later rule wins. `listening` are the ports that have a
    /// server as the program starts; its own servers take others.
    pub fn seatbelt_rules(&self, proxy: u16, listening: &[u16]) -> String {
        let mut rules = String::from(
            "(allow network-bind network-inbound (local ip \"localhost:*\"))\n\
             (allow network-outbound (remote ip \"localhost:*\"))\n",
        );
        // A client of a database knows no proxy, so its port is opened, and names can be looked up.
        let named = self.open.iter().filter(|rule| rule.private && !rule.host.is_localhost());
        let plain: BTreeSet<_> =
            named.filter_map(|rule| rule.host.port).filter(|port| ![80, 443].contains(port)).collect();
        for port in &plain {
            let _ = writeln!(rules, "(allow network-outbound (remote tcp \"*:{port}\"))");
        }
        if !plain.is_empty() {
            rules += "(allow network-outbound (literal \"/private/var/run/mDNSResponder\"))\n";
        }
        for port in self.closed_among(listening.iter().copied().filter(|port| *port != proxy)) {
            let _ = writeln!(rules, "(deny network-outbound (remote tcp \"localhost:{port}\"))");
        }
        rules
    }
}
