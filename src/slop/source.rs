//! One version of a file of code, line by line, and the little structure that the checks need.

use super::diff::Version;
use super::files::{Language, is_test_file};
use super::lexer;
use super::pattern::Pattern;

/// A longer line is minified or data.
const LONGEST_LINE: usize = 1000;
/// How far up the start of a statement is looked for.
const LONGEST_STATEMENT: usize = 60;
const LONGEST_BLOCK: usize = 2000;

/// A comment that silences a tool, with the names of the rules that it silences.
pub static DIRECTIVE: &Pattern = pattern!(
    "",
    concat!(
        r"(//|/\*+|#)\s*(",
        r"(es|ox)lint-disable(-next-line|-line)?(\s+[\w@][\w@/-]*(\s*,\s*[\w@/-]+)*)?",
        r"|@ts-(ignore|expect-error|nocheck)|tslint:disable\S*|biome-ignore\S*\s+\S+|deno-lint-ignore\S*(\s+\S+)?",
        r"|((ruff|flake8):\s*)?(?i:noqa)\b(:?\s*[A-Z]+\d+([\s,]+[A-Z]+\d+)*)?",
        r"|(type|pyright|ty|pyrefly):\s*ignore(\[[^\]]*\])?|mypy:\s*ignore-errors",
        r"|pylint:\s*(skip-file|disable(-next)?\s*=\s*[\w-]+(\s*,\s*[\w-]+)*)|#?nosec\b(\s+[A-Z]\d+)*",
        r"|nolint\b(: ?[\w,-]+)?|lint:(file-)?ignore\s+\S+|NOLINT(NEXTLINE|BEGIN)?\b(\([^)]*\))?",
        r"|rubocop:(disable|todo)\s+[\w/]+(\s*,\s*[\w/]+)*|swiftlint:disable\S*(\s+[a-z]+_\w+)*",
        r"|shellcheck\s+disable=\S+|@phpstan-ignore\S*|@psalm-suppress\s+\w+|phpcs:(ignore|disable)(\s+\w+\.\S+)?",
        r")"
    )
);

pub struct Line<'a> {
    pub raw: &'a str,
    /// `raw` with comments and the inside of strings blanked, so that offsets hold in both.
    pub code: String,
    pub comment: String,
    pub changed: bool,
}

impl Line<'_> {
    pub fn indent(&self) -> usize {
        self.code.len() - self.code.trim_start().len()
    }

    /// How many more brackets it opens than it closes.
    fn depth(&self) -> i64 {
        self.code
            .bytes()
            .map(|byte| i64::from(b"([{".contains(&byte)) - i64::from(b")]}".contains(&byte)))
            .sum()
    }

    /// It holds no code, or only a string such as a docstring.
    pub fn is_blank(&self) -> bool {
        self.code.bytes().all(|byte| b" \t\"'`".contains(&byte)) || matches!(self.code.trim(), "r\"")
    }

    /// It documents an item, which says nothing of why a check is silenced there.
    fn is_documentation(&self) -> bool {
        ["///", "//!", "/**", "*"].iter().any(|start| self.comment.starts_with(start))
    }
}

pub struct Source<'a> {
    pub path: &'a str,
    pub language: Language,
    pub lines: Vec<Line<'a>>,
    /// The first line that is there for tests.
    tests_from: usize,
}

impl<'a> Source<'a> {
    pub fn new(path: &'a str, language: Language, version: &'a Version) -> Self {
        let layers = lexer::layers(&version.text, language);
        let texts = version.text.split('\n').zip(layers.code.split('\n')).zip(layers.comments.split('\n'));
        let lines = texts.zip(&version.changed).map(|(((raw, code), comment), &changed)| {
            let (code, comment) = if raw.len() > LONGEST_LINE { ("", "") } else { (code, comment) };
            Line { raw, code: code.trim_end().to_owned(), comment: comment.trim().to_owned(), changed }
        });
        let lines: Vec<_> = lines.collect();
        let opens_tests = |pair: &[Line]| pair[0].code == "#[cfg(test)]" && pair[1].code.ends_with('{');
        let tests_from = match is_test_file(path) {
            true => 0,
            false => lines.windows(2).position(opens_tests).unwrap_or(usize::MAX),
        };
        Self { path, language, lines, tests_from }
    }

    pub fn changed_lines(&self) -> impl Iterator<Item = (usize, &Line<'a>)> {
        self.lines.iter().enumerate().filter(|(_, line)| line.changed)
    }

    pub fn is_for_tests(&self, at: usize) -> bool {
        at >= self.tests_from
    }

    pub fn code_before(&self, at: usize) -> Option<usize> {
        (0..at).rev().find(|&before| !self.lines[before].is_blank())
    }

    pub fn code_after(&self, at: usize) -> Option<usize> {
        (at + 1..self.lines.len()).find(|&after| !self.lines[after].is_blank())
    }

    /// The line that opens the brackets which this line closes; else this line.
    pub fn opener(&self, at: usize) -> usize {
        let mut unopened = 0_usize;
        for line in (at.saturating_sub(LONGEST_STATEMENT)..=at).rev() {
            for byte in self.lines[line].code.bytes().rev() {
                match byte {
                    b')' | b']' | b'}' => unopened += 1,
                    b'(' | b'[' | b'{' => unopened = unopened.saturating_sub(1),
                    _ => {}
                }
            }
            if unopened == 0 {
                return line;
            }
        }
        at
    }

    /// The code from this line to the one that closes its brackets.
    pub fn call_from(&self, at: usize) -> String {
        let (mut text, mut depth) = (String::new(), 0);
        for line in self.lines[at..].iter().take(LONGEST_STATEMENT) {
            text += &line.code;
            depth += line.depth();
            if depth <= 0 {
                break;
            }
        }
        text
    }

    /// The last line of the block that this line opens.
    pub fn block_end(&self, header: usize) -> usize {
        let has_braces = !matches!(self.language, Language::Python | Language::Ruby);
        has_braces.then(|| self.closer(header)).flatten().unwrap_or_else(|| self.dedent(header))
    }

    fn closer(&self, header: usize) -> Option<usize> {
        let mut depth = 0;
        (header..self.lines.len()).take(LONGEST_BLOCK).find(|&at| {
            depth += self.lines[at].depth();
            let opens_below =
                || self.code_after(at).is_some_and(|next| self.lines[next].code.trim_start() == "{");
            depth <= 0 && !opens_below()
        })
    }

    fn dedent(&self, header: usize) -> usize {
        let (indent, mut end) = (self.lines[header].indent(), header);
        while let Some(next) = self.code_after(end) {
            let (line, code) = (&self.lines[next], self.lines[next].code.trim_start());
            let closes = code.starts_with(['}', ')', ']', '{']) || code == "end";
            if line.indent() < indent || (line.indent() == indent && !closes) {
                break;
            }
            end = next;
        }
        end
    }

    /// Whether a comment on this line, or just above its statement, says why.
    pub fn is_explained(&self, at: usize) -> bool {
        let mut line = at;
        while at - line < LONGEST_STATEMENT {
            if explains(&self.lines[line].comment) || self.has_reason_above(line) {
                return true;
            }
            line = match self.opener(line) {
                opener if opener < line => opener,
                _ if line > 0 && self.goes_on_from(line - 1) => line - 1,
                _ => return false,
            };
        }
        false
    }

    fn has_reason_above(&self, at: usize) -> bool {
        // In JSX a comment stands in braces.
        let is_comment = |line: &&Line| {
            !line.comment.is_empty() && line.code.trim_matches([' ', '\t', '{', '}']).is_empty()
        };
        let comments: Vec<_> = self.lines[..at].iter().rev().take_while(is_comment).collect();
        let is_plain_block =
            comments.iter().any(|line| line.comment.starts_with("/*") && !line.is_documentation());
        let mut reasons = comments.iter().filter(|line| is_plain_block || !line.is_documentation());
        reasons.any(|line| explains(&line.comment))
            || comments.iter().any(|line| line.comment.contains("SAFETY"))
    }

    /// Whether the next line belongs to the same statement as this one, or is what it annotates.
    fn goes_on_from(&self, at: usize) -> bool {
        let (code, next) = (self.lines[at].code.trim_start(), self.lines[at + 1].code.trim_start());
        code.ends_with(['(', '[', ',', '=', '?', '|', '&', '\\'])
            || ["=>", "unsafe {", "({", "= {", "return {"].iter().any(|end| code.ends_with(end))
            || code.starts_with('@')
            || code.starts_with("#[")
            || code.starts_with("#pragma")
            || (!code.is_empty() && next.starts_with(['.', '?', ':', '|', '&']))
    }
}

/// Two words besides any directive make a reason; a note to do it later needs more.
fn explains(comment: &str) -> bool {
    if comment.is_empty() {
        return false;
    }
    let mut rest = comment.to_owned();
    for span in DIRECTIVE.spans(comment).collect::<Vec<_>>().into_iter().rev() {
        rest.replace_range(span, " ");
    }
    let words: Vec<_> = rest.split(|c: char| !c.is_alphabetic()).filter(|word| word.len() > 1).collect();
    let defers = words.first().is_some_and(|word| ["TODO", "FIXME", "XXX"].contains(&&*word.to_uppercase()));
    // Some scripts put no spaces between words.
    let beyond_ascii = rest.chars().filter(|c| c.is_alphabetic() && !c.is_ascii()).count();
    words.len() + beyond_ascii / 2 >= if defers { 6 } else { 2 }
}

/// The names and numbers in a text.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}
