//! Splits terminal output into text and escape sequences, in bounded memory.
//!
//! A sequence is handed on only when it is whole, so what a pane draws itself can never land in
//! the middle of one. No sequence spans a line break: an unfinished one hides one line at most.

const ESC: u8 = 0x1b;
const BEL: u8 = 0x07;
/// Longer sequences (images, clipboards) mean nothing to a pane and are dropped.
const LONGEST: usize = 256;

pub enum Token<'a> {
    /// Text and control characters. A UTF-8 character may continue in the next token.
    Text(&'a [u8]),
    /// One sequence, from its ESC on. A string sequence comes without its terminator.
    Sequence(&'a [u8]),
}

#[derive(Clone, Copy, Default, PartialEq)]
enum State {
    #[default]
    Text,
    Escape,
    Intermediate,
    Csi,
    String,
}

#[derive(Default)]
pub struct Scanner {
    state: State,
    sequence: Vec<u8>,
}

impl Scanner {
    pub fn scan(&mut self, mut bytes: &[u8], mut emit: impl FnMut(Token)) {
        while let Some((&byte, rest)) = bytes.split_first() {
            // Most sequences arrive whole, and need no copy.
            if self.state == State::Text
                && let [ESC, b'[', body @ ..] = bytes
                && let Some(length) = body.iter().position(|byte| !(0x20..=0x3f).contains(byte))
                && (0x40..=0x7e).contains(&body[length])
                && length + 3 <= LONGEST
            {
                let (sequence, rest) = bytes.split_at(length + 3);
                emit(Token::Sequence(sequence));
                bytes = rest;
                continue;
            }
            match (self.state, byte) {
                (_, ESC) => {
                    // The ESC of a string's terminator goes on to be a harmless `ESC \`.
                    if self.state == State::String {
                        self.finish(&mut emit);
                    }
                    self.sequence.clear();
                    self.push(byte, State::Escape);
                }
                (State::Text, _) => {
                    let end = bytes.iter().position(|&byte| byte == ESC).unwrap_or(bytes.len());
                    emit(Token::Text(&bytes[..end]));
                    bytes = &bytes[end..];
                    continue;
                }
                (State::String, BEL) => self.finish(&mut emit),
                (State::String, 0x20..) => self.push(byte, State::String),
                (State::Escape, b'[') | (State::Csi, 0x20..=0x3f) => self.push(byte, State::Csi),
                (State::Escape, b']' | b'P' | b'X' | b'^' | b'_') => self.push(byte, State::String),
                (_, 0x20..=0x2f) => self.push(byte, State::Intermediate),
                (_, 0x30..=0x7e) => {
                    self.push(byte, State::Text);
                    self.finish(&mut emit);
                }
                _ => {
                    self.state = State::Text;
                    continue;
                }
            }
            bytes = rest;
        }
    }

    fn push(&mut self, byte: u8, next: State) {
        if self.sequence.len() <= LONGEST {
            self.sequence.push(byte);
        }
        self.state = next;
    }

    fn finish(&mut self, emit: &mut impl FnMut(Token)) {
        if self.sequence.len() <= LONGEST {
            emit(Token::Sequence(&self.sequence));
        }
        self.state = State::Text;
    }
}

/// `text` without escape sequences, and without control characters other than `\n` and `\t`.
pub fn plain(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    Scanner::default().scan(text.as_bytes(), |token| {
        if let Token::Text(bytes) = token {
            push_printable(&mut plain, bytes);
        }
    });
    plain
}

/// Text tokens as a terminal would leave them: of a line redrawn after `\r`, the last version.
pub fn as_shown(text: &[u8]) -> String {
    let mut shown = String::with_capacity(text.len());
    let text = str::from_utf8(text).map_or_else(|_| String::from_utf8_lossy(text), Into::into);
    for (number, line) in text.split('\n').enumerate() {
        if number > 0 {
            shown.push('\n');
        }
        let line = line.trim_end_matches('\r');
        // With no early exit, the processor tests many bytes at once.
        if line.bytes().fold(true, |plain, byte| plain & (0x20..0x7f).contains(&byte)) {
            shown += line;
        } else {
            push_printable(&mut shown, line.rsplit('\r').next().unwrap_or_default().as_bytes());
        }
    }
    shown
}

fn push_printable(text: &mut String, bytes: &[u8]) {
    let is_unprintable = |c: char| c.is_control() && !matches!(c, '\n' | '\t');
    text.extend(String::from_utf8_lossy(bytes).split(is_unprintable));
}
