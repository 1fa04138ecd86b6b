//! The terminal modes that vt100 does not keep, and the answers to a program's queries.

use vt100::{MouseProtocolEncoding as Encoding, MouseProtocolMode as Mouse, Screen};

/// Of the kitty keyboard protocol only "disambiguate" is offered: the outer terminal may not
/// report key releases or layouts, and the protocol lets a program ask what took effect.
const KITTY_FLAGS: u16 = 1;
const KITTY_STACK: usize = 16;

/// A control sequence, taken apart.
pub struct Csi {
    /// One of `<=>?`, or 0.
    pub prefix: u8,
    pub numbers: Vec<u16>,
    /// Such as the `$` of a mode request, or 0.
    pub intermediate: u8,
    pub action: u8,
}

impl Csi {
    /// `body` is what lies between `ESC [` and the action.
    pub fn parse(body: &[u8], action: u8) -> Self {
        let number = |digits: &[u8]| {
            let digits = digits.iter().filter(|byte| byte.is_ascii_digit());
            digits.fold(0u16, |sum, digit| sum.saturating_mul(10).saturating_add(u16::from(digit - b'0')))
        };
        Self {
            prefix: body.first().copied().filter(|&byte| byte >= b'<').unwrap_or(0),
            numbers: body.split(|&byte| byte == b';').map(number).collect(),
            intermediate: body.last().copied().filter(|&byte| byte < b'0').unwrap_or(0),
            action,
        }
    }

    pub fn number(&self, index: usize) -> u16 {
        self.numbers.get(index).copied().unwrap_or(0)
    }
}

/// How the program wants its keys.
#[derive(Clone, Copy, Default)]
pub struct Keyboard {
    pub application_cursor: bool,
    pub kitty: bool,
    pub modify_other_keys: u16,
}

#[derive(Default)]
pub struct Modes {
    /// The main screen and the alternate one each have a stack of flags.
    kitty: [Vec<u16>; 2],
    modify_other_keys: u16,
    pub focus_events: bool,
    pub no_wrap: bool,
    pub insert: bool,
    pub origin: bool,
    /// The main screen may have a scrolling region.
    pub margins: bool,
    /// Whether the character sets G0 and G1 hold line drawing.
    pub line_drawing: [bool; 2],
    pub shifted_out: bool,
}

impl Modes {
    pub fn keyboard(&self, screen: &Screen) -> Keyboard {
        Keyboard {
            application_cursor: screen.application_cursor(),
            kitty: self.kitty_flags(screen) != 0,
            modify_other_keys: self.modify_other_keys,
        }
    }

    fn kitty_flags(&self, screen: &Screen) -> u16 {
        self.kitty[usize::from(screen.alternate_screen())].last().copied().unwrap_or(0)
    }

    pub fn draws_lines(&self) -> bool {
        self.line_drawing[usize::from(self.shifted_out)]
    }

    pub fn follow(&mut self, csi: &Csi, screen: &Screen) {
        let kitty = &mut self.kitty[usize::from(screen.alternate_screen())];
        let first = csi.number(0);
        let on = csi.action == b'h';
        match (csi.prefix, csi.action) {
            (b'>', b'u') => {
                if kitty.len() == KITTY_STACK {
                    kitty.remove(0);
                }
                kitty.push(first & KITTY_FLAGS);
            }
            (b'<', b'u') => kitty.truncate(kitty.len().saturating_sub(first.max(1).into())),
            (b'=', b'u') => {
                let before = kitty.pop().unwrap_or(0);
                let after = match csi.number(1) {
                    2 => before | first,
                    3 => before & !first,
                    _ => first,
                };
                kitty.push(after & KITTY_FLAGS);
            }
            (b'>', b'm') if first == 4 || csi.numbers == [0] => self.modify_other_keys = csi.number(1),
            (0, b'r') if !screen.alternate_screen() => self.margins = csi.numbers != [0],
            (b'>', b'n') if first == 4 => self.modify_other_keys = 0,
            (0, b'h' | b'l') if csi.numbers.contains(&4) => self.insert = on,
            (b'?', b'h' | b'l') => {
                for mode in &csi.numbers {
                    match mode {
                        6 => self.origin = on,
                        7 => self.no_wrap = !on,
                        1004 => self.focus_events = on,
                        _ => {}
                    }
                }
            }
            _ => {}
        }
    }

    /// What a terminal would say to `csi`, if it is a query.
    pub fn answer(&self, csi: &Csi, screen: &Screen) -> Option<String> {
        let (rows, cols) = screen.size();
        let (row, col) = screen.cursor_position();
        let (row, col) = (row + 1, cols.get().min(col + 1));
        Some(match (csi.prefix, csi.number(0), csi.intermediate, csi.action) {
            // A VT220 with colour.
            (0, 0, 0, b'c') => "\x1b[?62;22c".to_owned(),
            (b'>', 0, 0, b'c') => "\x1b[>1;10;0c".to_owned(),
            (b'>', 0, 0, b'q') => format!("\x1bP>|trantor({})\x1b\\", env!("CARGO_PKG_VERSION")),
            (0, 5, 0, b'n') => "\x1b[0n".to_owned(),
            (0, 6, 0, b'n') => format!("\x1b[{row};{col}R"),
            (b'?', 6, 0, b'n') => format!("\x1b[?{row};{col}R"),
            (b'?', _, 0, b'u') => format!("\x1b[?{}u", self.kitty_flags(screen)),
            (b'?', 4, 0, b'm') => format!("\x1b[>4;{}m", self.modify_other_keys),
            (b'?', mode, b'$', b'p') => format!("\x1b[?{mode};{}$y", status(self.private_mode(mode, screen))),
            (0, mode, b'$', b'p') => format!("\x1b[{mode};{}$y", status((mode == 4).then_some(self.insert))),
            // A pane has no pixels, so a cell is said to be 8 by 16.
            (0, 14, 0, b't') => {
                format!("\x1b[4;{};{}t", u32::from(rows.get()) * 16, u32::from(cols.get()) * 8)
            }
            (0, 16, 0, b't') => "\x1b[6;16;8t".to_owned(),
            (0, 18, 0, b't') => format!("\x1b[8;{rows};{cols}t"),
            _ => return None,
        })
    }

    fn private_mode(&self, mode: u16, screen: &Screen) -> Option<bool> {
        Some(match mode {
            1 => screen.application_cursor(),
            6 => self.origin,
            7 => !self.no_wrap,
            9 => screen.mouse_protocol_mode() == Mouse::Press,
            25 => !screen.hide_cursor(),
            47 | 1047 | 1049 => screen.alternate_screen(),
            1000 => screen.mouse_protocol_mode() == Mouse::PressRelease,
            1002 => screen.mouse_protocol_mode() == Mouse::ButtonMotion,
            1003 => screen.mouse_protocol_mode() == Mouse::AnyMotion,
            1004 => self.focus_events,
            1005 => screen.mouse_protocol_encoding() == Encoding::Utf8,
            1006 => screen.mouse_protocol_encoding() == Encoding::Sgr,
            2004 => screen.bracketed_paste(),
            _ => return None,
        })
    }
}

fn status(mode: Option<bool>) -> u8 {
    match mode {
        None => 0,
        Some(true) => 1,
        Some(false) => 2,
    }
}

/// Of the operating system commands only the colour queries get an answer: light grey on black.
pub fn answer_osc(command: &[u8]) -> &'static str {
    match command {
        b"10;?" => "\x1b]10;rgb:e5e5/e5e5/e5e5\x1b\\",
        b"11;?" => "\x1b]11;rgb:0000/0000/0000\x1b\\",
        _ => "",
    }
}
