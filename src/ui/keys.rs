//! Keys, their names in `config.toml`, and which action each is bound to.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::actions::Action;

/// A character carries its own case, so `shift` is set only on other keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Key {
    pub code: KeyCode,
    pub ctrl: bool,
    pub alt: bool,
    pub shift: bool,
}

const NAMES: [(&str, KeyCode); 15] = [
    ("Enter", KeyCode::Enter),
    ("Esc", KeyCode::Esc),
    ("Tab", KeyCode::Tab),
    ("Space", KeyCode::Char(' ')),
    ("Backspace", KeyCode::Backspace),
    ("Delete", KeyCode::Delete),
    ("Insert", KeyCode::Insert),
    ("Left", KeyCode::Left),
    ("Right", KeyCode::Right),
    ("Up", KeyCode::Up),
    ("Down", KeyCode::Down),
    ("Home", KeyCode::Home),
    ("End", KeyCode::End),
    ("PgUp", KeyCode::PageUp),
    ("PgDn", KeyCode::PageDown),
];

impl Key {
    /// The character that this key types.
    pub fn character(self) -> Option<char> {
        match self.code {
            KeyCode::Char(character) if !self.ctrl && !self.alt => Some(character),
            _ => None,
        }
    }

    pub fn normalized(mut self) -> Self {
        if let KeyCode::Char(character) = self.code {
            self.code = KeyCode::Char(match character {
                // One byte stands for both, and people know it by the second.
                '4'..='7' if self.ctrl => ['\\', ']', '^', '_'][character as usize - '4' as usize],
                _ if self.ctrl => character.to_ascii_lowercase(),
                _ if self.shift => character.to_ascii_uppercase(),
                _ => character,
            });
            self.shift = false;
        }
        self
    }
}

impl From<KeyCode> for Key {
    fn from(code: KeyCode) -> Self {
        Self { code, ctrl: false, alt: false, shift: false }
    }
}

impl From<Key> for KeyEvent {
    fn from(key: Key) -> Self {
        let mut held = KeyModifiers::NONE;
        held.set(KeyModifiers::CONTROL, key.ctrl);
        held.set(KeyModifiers::ALT, key.alt);
        held.set(KeyModifiers::SHIFT, key.shift);
        Self::new(key.code, held)
    }
}

impl FromStr for Key {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let unknown =
            || format!("{text:?} is not a key; write one like \"x\", \"ctrl-k\", \"f9\" or \"enter\"");
        let (mut key, mut name) = (Self::from(KeyCode::Esc), text);
        while let Some((modifier, rest)) = name.split_once(['-', '+']).filter(|(_, rest)| !rest.is_empty()) {
            match modifier.to_lowercase().as_str() {
                "ctrl" => key.ctrl = true,
                "alt" => key.alt = true,
                "shift" => key.shift = true,
                _ => return Err(unknown()),
            }
            name = rest;
        }
        let named =
            || NAMES.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, code)| *code);
        let function = || name.strip_prefix(['f', 'F'])?.parse().ok().filter(|n| (1..=12).contains(n));
        let character = name.parse().ok().map(KeyCode::Char);
        key.code = character.or_else(named).or_else(|| function().map(KeyCode::F)).ok_or_else(unknown)?;
        Ok(key.normalized())
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (held, name) in [(self.ctrl, "Ctrl-"), (self.alt, "Alt-"), (self.shift, "Shift-")] {
            f.write_str(if held { name } else { "" })?;
        }
        match (NAMES.iter().find(|(_, code)| *code == self.code), self.code) {
            (Some((name, _)), _) => f.write_str(name),
            (_, KeyCode::Char(character)) if self.ctrl => write!(f, "{}", character.to_ascii_uppercase()),
            (_, KeyCode::Char(character)) => write!(f, "{character}"),
            (_, KeyCode::F(number)) => write!(f, "F{number}"),
            (_, other) => write!(f, "{other:?}"),
        }
    }
}

#[derive(Clone)]
pub struct Keymap(BTreeMap<Action, Vec<Key>>);

impl Keymap {
    /// The defaults with the person's changes, and a complaint for each change that was not taken.
    pub fn new(changes: &BTreeMap<String, Vec<String>>) -> (Self, Vec<String>) {
        let defaults = |action: Action| action.default_keys().split(' ').filter_map(|key| key.parse().ok());
        let mut map: BTreeMap<_, Vec<Key>> =
            Action::ALL.iter().map(|&a| (a, defaults(a).collect())).collect();
        let (mut chosen, mut complaints) = (Vec::new(), Vec::new());
        for (name, keys) in changes {
            match Self::change(name, keys) {
                Ok(change) => chosen.push(change),
                Err(cause) => complaints.push(format!("config.toml, [ui.keys] {name}: {cause}")),
            }
        }
        // A chosen key is taken from any default that would shadow it.
        for (action, keys) in &chosen {
            let rivals = map.iter_mut().filter(|(other, _)| **other != Action::Kill && action.meets(**other));
            rivals.for_each(|(_, bound)| bound.retain(|key| !keys.contains(key)));
        }
        map.extend(chosen);
        (Self(map), complaints)
    }

    fn change(name: &str, keys: &[String]) -> Result<(Action, Vec<Key>), String> {
        let action = Action::ALL.iter().find(|action| action.name() == name);
        let action = *action.ok_or("there is no such action; the help screen lists their names")?;
        if keys.is_empty() && matches!(action, Action::Kill | Action::LeavePane) {
            return Err("this action needs at least one key".to_owned());
        }
        Ok((action, keys.iter().map(|key| key.parse()).collect::<Result<_, _>>()?))
    }

    pub fn keys(&self, action: Action) -> &[Key] {
        self.0.get(&action).map_or(&[], Vec::as_slice)
    }

    pub fn binds(&self, action: Action, key: Key) -> bool {
        self.keys(action).contains(&key)
    }

    /// The kill switch's keys that work inside a pane or a text box: its first, unless that types
    /// a character, and its function keys.
    pub fn kills_everywhere(&self, key: Key) -> bool {
        let first = self.keys(Action::Kill).first() == Some(&key) && key.character().is_none();
        first || (matches!(key.code, KeyCode::F(_)) && self.binds(Action::Kill, key))
    }

    /// The key to print for an action. One with no key is reached through the palette.
    pub fn label(&self, action: Action) -> String {
        let key = self.keys(action).first().or(self.keys(Action::Palette).first());
        key.map(Key::to_string).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn keymap(changes: &[(&str, &[&str])]) -> (Keymap, Vec<String>) {
        let owned = |keys: &[&str]| keys.iter().map(|key| key.to_string()).collect();
        Keymap::new(&changes.iter().map(|(name, keys)| (name.to_string(), owned(keys))).collect())
    }

    #[test]
    fn every_default_key_is_accepted_back_as_printed() {
        for name in Action::ALL.iter().flat_map(|action| action.default_keys().split_whitespace()) {
            let key: Key = name.parse().unwrap();
            assert_eq!(key.to_string().parse(), Ok(key));
        }
    }

    #[test]
    fn a_rebound_key_leaves_the_action_that_had_it() {
        let (keys, complaints) = keymap(&[("search", &["f"]), ("kill", &["f12"])]);
        assert_eq!(complaints, [""; 0]);
        assert!(keys.binds(Action::Search, "f".parse().unwrap()) && keys.keys(Action::Filter).is_empty());
        assert!(
            keys.kills_everywhere("f12".parse().unwrap()) && !keys.kills_everywhere("f9".parse().unwrap())
        );
    }

    #[test]
    fn a_key_that_the_person_chose_wins_over_each_default_offered_beside_it() {
        let (keys, complaints) =
            keymap(&[("filter", &["t", "n"]), ("yes", &["J"]), ("search", &["Q", ",", "@"])]);
        assert_eq!(complaints, [""; 0]);
        use Action::*;
        for action in [OpenTicket, AddSetting, Later, Queue, Settings, Assistant] {
            assert_eq!(keys.keys(action), [], "{action:?}");
        }
    }

    #[test]
    fn a_mistake_is_named_and_never_disarms_the_kill_switch() {
        let (keys, complaints) = keymap(&[("kill", &[]), ("serach", &["s"]), ("help", &["hyper-x"])]);
        assert_eq!(complaints.len(), 3, "{complaints:?}");
        assert!(keys.kills_everywhere("f9".parse().unwrap()));
    }
}
