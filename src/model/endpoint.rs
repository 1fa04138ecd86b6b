//! A host with or without a port: what a program asks to reach, and what a rule opens.

use std::fmt;
use std::net::{IpAddr, Ipv6Addr};
use std::str::FromStr;

use serde::{Deserialize, Serialize};

const LOCALHOST: &str = "localhost";

/// `host` is a lowercase name, `*.` and a name, or an address. Every spelling of this machine is
/// `localhost`. With no port, it stands for all ports.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Endpoint {
    host: String,
    pub port: Option<u16>,
}

impl Endpoint {
    /// `None` if `host` is neither a name nor an address.
    pub fn new(host: &str, port: Option<u16>) -> Option<Self> {
        let bare = host.strip_prefix('[').and_then(|host| host.strip_suffix(']')).unwrap_or(host);
        if let Ok(address) = bare.parse() {
            return Some(Self::at(address, port));
        }
        let host = host.strip_suffix('.').unwrap_or(host).to_ascii_lowercase();
        let is_label = |label: &str| {
            (1..64).contains(&label.len())
                && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
        };
        // Resolvers read `2130706433` and `0x7f.1` as addresses, which would hide what is asked for.
        let last = host.rsplit('.').next()?;
        let is_number = last.bytes().all(|byte| byte.is_ascii_digit()) || last.starts_with("0x");
        let is_name = host.len() < 254 && !is_number && host.split('.').all(is_label);
        is_name.then_some(Self { host, port })
    }

    pub fn at(address: IpAddr, port: Option<u16>) -> Self {
        let address = address.to_canonical();
        let is_here = address.is_unspecified()
            || address == IpAddr::from([127, 0, 0, 1])
            || address == Ipv6Addr::LOCALHOST;
        Self { host: if is_here { LOCALHOST.to_owned() } else { address.to_string() }, port }
    }

    pub fn host(&self) -> &str {
        &self.host
    }

    pub fn is_localhost(&self) -> bool {
        self.host == LOCALHOST
    }

    pub fn address(&self) -> Option<IpAddr> {
        self.host.parse().ok()
    }

    /// Its spelling shows where it leads, whatever a resolver says.
    pub fn is_literal(&self) -> bool {
        self.is_localhost() || self.address().is_some()
    }

    pub fn is_wildcard(&self) -> bool {
        self.host.starts_with('*')
    }

    pub fn on_port(&self, port: Option<u16>) -> Self {
        Self { host: self.host.clone(), port }
    }

    /// As a rule, it opens all that `other` stands for.
    pub fn covers(&self, other: &Self) -> bool {
        let host = match self.host.strip_prefix('*') {
            Some(domain) => other.host.ends_with(domain),
            None => self.host == other.host,
        };
        host && (self.port.is_none() || self.port == other.port)
    }
}

/// Also takes a pasted URL, and keeps its host and the port that it spells out.
impl FromStr for Endpoint {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let authority = match text.trim().split_once("://") {
            Some((_, rest)) => {
                let authority = rest.split(['/', '?', '#']).next().unwrap_or_default();
                authority.rsplit('@').next().unwrap_or_default()
            }
            None => text.trim(),
        };
        let (host, port) = match authority.rsplit_once(':') {
            Some((host, port)) if host.ends_with(']') || !host.contains(':') => (host, Some(port)),
            _ => (authority, None),
        };
        let port = port.map(|port| {
            let number = port.parse().ok().filter(|number| *number != 0);
            number.ok_or_else(|| format!("{port:?} is not a port; a port is a number from 1 to 65535"))
        });
        let port = port.transpose()?;
        let endpoint = match host.strip_prefix("*.") {
            Some(domain) => Self::new(domain, port)
                .filter(|domain| domain.address().is_none() && domain.host.contains('.'))
                .map(|domain| Self { host: format!("*.{}", domain.host), port }),
            None => Self::new(host, port),
        };
        endpoint.ok_or_else(|| {
            format!(
                "{host:?} is not a host; write one in ASCII, such as example.com, *.example.com or localhost:5432"
            )
        })
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.port {
            Some(port) if self.host.contains(':') => write!(f, "[{}]:{port}", self.host),
            Some(port) => write!(f, "{}:{port}", self.host),
            None => f.write_str(&self.host),
        }
    }
}

impl TryFrom<String> for Endpoint {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Endpoint> for String {
    fn from(endpoint: Endpoint) -> Self {
        endpoint.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn endpoint(text: &str) -> Endpoint {
        text.parse().unwrap()
    }

    #[test]
    fn each_spelling_of_a_host_comes_to_one_that_reads_back() {
        for (typed, kept) in [
            (" Example.COM. ", "example.com"),
            ("https://me:p@ss@example.com:8443/a@b?c", "example.com:8443"),
            ("127.0.0.1:5432", "localhost:5432"),
            ("[::1]:5432", "localhost:5432"),
            ("0.0.0.0:80", "localhost:80"),
            ("[::ffff:192.0.2.1]:80", "192.0.2.1:80"),
            ("2001:db8::1", "2001:db8::1"),
            ("[2001:DB8::1]:443", "[2001:db8::1]:443"),
            ("*.Example.com:443", "*.example.com:443"),
        ] {
            assert_eq!(endpoint(typed).to_string(), kept);
            assert_eq!(endpoint(kept), endpoint(typed));
        }
    }

    #[test]
    fn what_is_no_host_or_hides_an_address_is_refused() {
        let bad =
            ["", "*", "*.com", "a..b", "a b", "a:0", "a:70000", "a:", "2130706433", "0x7f.1", "a\u{1b}b"];
        for text in bad {
            assert!(text.parse::<Endpoint>().is_err(), "{text:?}");
        }
    }

    #[test]
    fn a_rule_covers_its_own_host_and_a_wildcard_only_whole_labels() {
        for (rule, asked, covers) in [
            ("example.com", "example.com:22", true),
            ("example.com", "www.example.com:443", false),
            ("example.com:443", "example.com:22", false),
            ("example.com:443", "example.com", false),
            ("*.example.com", "a.b.example.com:443", true),
            ("*.example.com", "badexample.com:443", false),
            ("*.example.com", "example.com:443", false),
        ] {
            assert_eq!(endpoint(rule).covers(&endpoint(asked)), covers, "{rule} {asked}");
        }
    }
}
