//! Reads a shell command for what it executes out of the repository. Pure, and best effort:
//! variables and substitutions are not followed.

/// Something in the repository that decides what a command does. Paths are from its top.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Definition {
    ShellScript(String),
    /// A script for another interpreter.
    Script(String),
    /// The default makefile of a folder.
    Makefile(String),
    PackageScript {
        folder: String,
        name: String,
    },
    Cargo(String),
}

const SHELLS: &[&str] = &["sh", "bash", "dash", "zsh", ".", "source"];
const INTERPRETERS: &[&str] = &["python", "node", "ruby", "perl", "php"];
/// Programs that run what a file of the folder defines.
const RUNNERS: &[(&str, &[&str])] = &[
    ("just", &["justfile", "Justfile", ".justfile"]),
    ("tox", &["tox.ini", "tox.toml"]),
    ("nox", &["noxfile.py"]),
    ("bundle", &["Rakefile", ".rspec"]),
];
/// Words that only run the rest of the command.
const WRAPPERS: &[&str] =
    &["env", "exec", "time", "nice", "timeout", "command", "if", "then", "else", "do", "!", "{"];

pub fn definitions(command: &str, folder: &str) -> Vec<Definition> {
    let mut folder = Some(folder.to_owned());
    let mut outer = Vec::new();
    let mut found = Vec::new();
    for (text, separator) in simple_commands(command) {
        let words = shlex::split(text).unwrap_or_default();
        let words: Vec<&str> = words.iter().map(String::as_str).collect();
        let start = words.iter().position(|word| !is_preamble(word));
        match (&words[start.unwrap_or(words.len())..], &folder) {
            (["cd", path], Some(from)) => folder = join(from, path),
            ([program, args @ ..], Some(folder)) => {
                found.extend(executed(program, args, folder).unwrap_or_default());
            }
            _ => {}
        }
        match separator {
            '(' => outer.push(folder.clone()),
            ')' => folder = outer.pop().unwrap_or(folder),
            _ => {}
        }
    }
    found
}

fn is_preamble(word: &str) -> bool {
    let is_duration = word.trim_end_matches(['s', 'm', 'h']).parse::<f64>().is_ok();
    WRAPPERS.contains(&word) || word.contains('=') || word.starts_with('-') || is_duration
}

/// Each simple command with the character that ends it.
fn simple_commands(command: &str) -> Vec<(&str, char)> {
    let (mut parts, mut start, mut quote) = (Vec::new(), 0, None);
    let mut chars = command.char_indices();
    while let Some((at, c)) = chars.next() {
        match (quote, c) {
            (None | Some('"'), '\\') => drop(chars.next()),
            (Some(open), _) if c == open => quote = None,
            (None, '\'' | '"') => quote = Some(c),
            (None, ';' | '&' | '|' | '(' | ')' | '\n') => {
                parts.push((&command[start..at], c));
                start = at + 1;
            }
            _ => {}
        }
    }
    parts.push((&command[start..], '\n'));
    parts
}

fn executed(program: &str, args: &[&str], folder: &str) -> Option<Vec<Definition>> {
    let name = program.rsplit('/').next()?;
    let unversioned = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    let value_of = |flags: &[&str]| {
        let at = args.iter().position(|arg| flags.contains(arg))?;
        args.get(at + 1).copied()
    };
    let folder_from = |flags: &[&str]| join(folder, value_of(flags).unwrap_or("."));
    let operand = operands(args, &["-o", "-eo", "-euo", "-W", "-X"]).first().copied();
    let definition = if SHELLS.contains(&name) {
        if let Some(inner) = value_of(&["-c", "-ec", "-lc", "-euc"]) {
            return Some(definitions(inner, folder));
        }
        Definition::ShellScript(join(folder, operand?)?)
    } else if INTERPRETERS.contains(&unversioned) {
        if args.iter().any(|arg| ["-m", "-c", "-e", "--test"].contains(arg)) {
            return None;
        }
        Definition::Script(join(folder, operand?)?)
    } else if matches!(name, "make" | "gmake") {
        let folder = folder_from(&["-C", "--directory"])?;
        match value_of(&["-f", "--file"]) {
            Some(file) => Definition::ShellScript(join(&folder, file)?),
            None => Definition::Makefile(folder),
        }
    } else if matches!(name, "npm" | "pnpm" | "yarn" | "bun") {
        let flags = ["--prefix", "-C", "--dir", "--cwd"];
        let name = match operands(args, &flags)[..] {
            ["run" | "run-script", name, ..] => name,
            ["t", ..] => "test",
            [name, ..] => name,
            [] => return None,
        };
        Definition::PackageScript { folder: folder_from(&flags)?, name: name.to_owned() }
    } else if name == "cargo" {
        Definition::Cargo(folder.to_owned())
    } else if let Some((_, files)) = RUNNERS.iter().find(|(runner, _)| *runner == name) {
        return Some(
            files.iter().filter_map(|file| join(folder, file)).map(Definition::ShellScript).collect(),
        );
    } else if program.contains('/') {
        Definition::ShellScript(join(folder, program)?)
    } else {
        return None;
    };
    Some(vec![definition])
}

/// The arguments that are neither options nor the values of the options in `with_value`.
fn operands<'a>(args: &[&'a str], with_value: &[&str]) -> Vec<&'a str> {
    let previous = [""].into_iter().chain(args.iter().copied());
    let pairs = args.iter().copied().zip(previous);
    pairs
        .filter(|(arg, previous)| !arg.starts_with('-') && !with_value.contains(previous))
        .map(|(arg, _)| arg)
        .collect()
}

/// `folder/path` normalized, or None if that leaves the repository.
pub fn join(folder: &str, path: &str) -> Option<String> {
    if path.starts_with(['/', '~']) {
        return None;
    }
    let mut parts = Vec::new();
    for part in folder.split('/').chain(path.split('/')) {
        match part {
            "" | "." | "$PWD" => {}
            ".." => drop(parts.pop()?),
            _ => parts.push(part),
        }
    }
    Some(parts.join("/"))
}
