//! Names and addresses. A name is safe in a path, a branch and a terminal.

use std::fmt;
use std::ops::Deref;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// The name of a client, a project or a seat.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Name(String);

impl Name {
    const MAX_LEN: usize = 64;
    const ASSISTANTS_CLIENT: &str = "trantor.assistant";

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The nearest name to free text, such as a folder's name.
    pub fn slug(text: &str, fallback: &'static str) -> Self {
        let lower = text.to_lowercase();
        let words = lower.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        let mut slug = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-");
        slug.truncate(Self::MAX_LEN - 8);
        slug.trim_matches(['-', '_']).parse().unwrap_or_else(|_| Self(fallback.to_owned()))
    }

    /// The Assistant's turns are booked to it. No list shows it, and nothing else may belong to it.
    pub fn assistants_client() -> Self {
        Self(Self::ASSISTANTS_CLIENT.to_owned())
    }

    pub fn is_assistants_client(&self) -> bool {
        self.0 == Self::ASSISTANTS_CLIENT
    }

    /// This name, or the first of `name-2`, `name-3`… that is not taken.
    pub fn first_free(&self, taken: impl Fn(&Self) -> bool) -> Self {
        let stem = &self[..self.len().min(Self::MAX_LEN - 8)];
        let numbered = (2u32..).map(|number| Self(format!("{stem}-{number}")));
        std::iter::once(self.clone())
            .chain(numbered)
            .find(|name| !taken(name))
            .unwrap_or_else(|| self.clone())
    }

    /// `codex` for `codex-2`.
    pub fn unnumbered(&self) -> Option<Self> {
        let (stem, number) = self.rsplit_once('-')?;
        number.parse::<u32>().ok().and(stem.parse().ok())
    }
}

impl FromStr for Name {
    type Err = String;
    fn from_str(text: &str) -> Result<Self, String> {
        let valid = text.len() <= Self::MAX_LEN
            && text.starts_with(|c: char| c.is_ascii_alphanumeric())
            && text.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
            && !text.contains("..")
            && !text.ends_with('.')
            && !text.ends_with(".lock");
        if valid {
            return Ok(Self(text.to_owned()));
        }
        Err(format!(
            "{:?} is not a valid name: use up to 64 letters, digits, '-', '_' and '.', starting with a letter or digit",
            &text[..text.floor_char_boundary(80)]
        ))
    }
}

impl TryFrom<String> for Name {
    type Error = String;
    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl Deref for Name {
    type Target = str;
    fn deref(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum Address {
    Human,
    /// The application itself, as the sender of gate results and notices.
    Engine,
    /// The side chat about Trantor itself.
    Assistant,
    Project {
        name: Name,
        project: Name,
    },
    Client {
        name: Name,
        client: Name,
    },
}

impl Address {
    /// Words that mean something else where an address is expected.
    pub const RESERVED: [&str; 3] = ["human", "trantor", "all"];
    /// No name starts with `@`, so no seat can be mistaken for the Assistant.
    pub const ASSISTANT: &str = "@assistant";

    /// The part before `:` or `@`.
    pub fn name(&self) -> &str {
        match self {
            Self::Human => "human",
            Self::Engine => "trantor",
            Self::Assistant => Self::ASSISTANT,
            Self::Project { name, .. } | Self::Client { name, .. } => name,
        }
    }

    pub fn is_seat(&self) -> bool {
        !matches!(self, Self::Human | Self::Engine)
    }
}

impl FromStr for Address {
    type Err = String;
    fn from_str(text: &str) -> Result<Self, String> {
        if text == Self::ASSISTANT {
            return Ok(Self::Assistant);
        }
        if let Some((name, project)) = text.split_once(':') {
            return Ok(Self::Project { name: name.parse()?, project: project.parse()? });
        }
        if let Some((name, client)) = text.split_once('@') {
            return Ok(Self::Client { name: name.parse()?, client: client.parse()? });
        }
        match text {
            "human" => Ok(Self::Human),
            "trantor" => Ok(Self::Engine),
            _ => Err(format!("{text:?} is not an address: use NAME:PROJECT, NAME@CLIENT or human")),
        }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Human | Self::Engine | Self::Assistant => f.pad(self.name()),
            Self::Project { name, project } => f.pad(&[name.as_str(), ":", project.as_str()].concat()),
            Self::Client { name, client } => f.pad(&[name.as_str(), "@", client.as_str()].concat()),
        }
    }
}

impl TryFrom<String> for Address {
    type Error = String;
    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Address> for String {
    fn from(address: Address) -> Self {
        address.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_accepted_back_as_printed() {
        for text in ["human", "codex-2:shop", "manager@acme", "@assistant"] {
            assert_eq!(text.parse::<Address>().unwrap().to_string(), text);
        }
    }

    #[test]
    fn a_name_cannot_be_a_path_an_option_or_an_escape() {
        for text in ["", "../x", "a/b", "-rf", "a b", "a\u{1b}[2J", "a..b", "main.lock", "a:b"] {
            assert!(text.parse::<Name>().is_err(), "{text:?}");
        }
    }

    #[test]
    fn any_folder_name_becomes_a_name() {
        assert_eq!(&*Name::slug("My Shop (v2)", "project"), "my-shop-v2");
        assert_eq!(&*Name::slug("日本語", "project"), "project");
    }
}
