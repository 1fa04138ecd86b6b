//! A regular expression behind a plain word that every match contains.
//!
//! Most lines lack the word, so most expressions are never run, or even compiled.

use std::ops::Range;
use std::sync::OnceLock;

use regex::bytes::{Regex, RegexBuilder};

pub struct Pattern {
    needle: &'static str,
    source: &'static str,
    regex: OnceLock<Regex>,
}

macro_rules! pattern {
    ($needle:literal, $source:expr) => {{
        static PATTERN: super::pattern::Pattern = super::pattern::Pattern::new($needle, $source);
        &PATTERN
    }};
}

impl Pattern {
    pub const fn new(needle: &'static str, source: &'static str) -> Self {
        Self { needle, source, regex: OnceLock::new() }
    }

    fn regex_for(&self, text: &str) -> Option<&Regex> {
        let compile = || RegexBuilder::new(self.source).unicode(false).build().expect("a valid pattern");
        text.contains(self.needle).then(|| self.regex.get_or_init(compile))
    }

    pub fn matches(&self, text: &str) -> bool {
        self.regex_for(text).is_some_and(|regex| regex.is_match(text.as_bytes()))
    }

    pub fn spans<'a>(&'a self, text: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
        let found = self.regex_for(text).into_iter().flat_map(|regex| regex.find_iter(text.as_bytes()));
        found.map(|found| text.floor_char_boundary(found.start())..text.ceil_char_boundary(found.end()))
    }

    pub fn find(&self, text: &str) -> Option<Range<usize>> {
        self.spans(text).next()
    }

    /// The first `N` groups of the first match. One that took no part in it is empty.
    pub fn groups<'a, const N: usize>(&self, text: &'a str) -> Option<[&'a str; N]> {
        let found = self.regex_for(text)?.captures(text.as_bytes())?;
        let group = |index: usize| found.get(index + 1).and_then(|group| text.get(group.range()));
        Some(std::array::from_fn(|index| group(index).unwrap_or_default()))
    }
}
