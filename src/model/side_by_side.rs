//! Several unified diffs as columns, lined up file by file.

use std::collections::BTreeMap;

use unicode_width::UnicodeWidthChar;

pub const GUTTER: &str = " │ ";

#[derive(Clone, Debug, PartialEq)]
pub enum Row {
    /// If every diff changes it in the same way, its lines follow once, in one cell.
    File {
        path: String,
        is_same: bool,
    },
    Cells(Vec<Cell>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Cell {
    /// The first character of the diff's line, also where that line goes on from the row above.
    pub sign: char,
    /// Exactly as wide as its column.
    pub text: String,
}

pub fn column_width(width: usize, columns: usize) -> usize {
    let gutters = GUTTER.chars().count() * columns.saturating_sub(1);
    (width.saturating_sub(gutters) / columns.max(1)).max(4)
}

/// Long lines are wrapped, since a column is narrow and what is cut cannot be judged.
pub fn diffs(diffs: &[&str], width: usize) -> Vec<Row> {
    let mut files = BTreeMap::<&str, Vec<Vec<&str>>>::new();
    for (index, diff) in diffs.iter().enumerate() {
        let (mut path, mut in_header) = (None, false);
        for line in diff.lines() {
            if let Some(names) = line.strip_prefix("diff --git ") {
                (path, in_header) = (Some(names.rsplit_once(" b/").map_or(names, |(_, new)| new)), true);
            }
            in_header &= !line.starts_with("@@");
            let Some(path) = path else { continue };
            let lines = &mut files.entry(path).or_insert_with(|| vec![Vec::new(); diffs.len()])[index];
            let repeats_name = ["diff --git ", "index ", "--- ", "+++ ", "new file mode 100644"];
            if !(in_header && repeats_name.iter().any(|start| line.starts_with(start))) {
                lines.push(line);
            }
        }
    }
    let mut rows = Vec::new();
    for (path, sides) in files {
        let is_same = sides.len() > 1 && sides.iter().all(|side| *side == sides[0]);
        rows.push(Row::File { path: path.to_owned(), is_same });
        rows.extend(columns(if is_same { &sides[..1] } else { &sides }, width));
    }
    rows
}

fn columns(sides: &[Vec<&str>], width: usize) -> Vec<Row> {
    let width = column_width(width, sides.len());
    let cells = |side: &Vec<&str>| side.iter().flat_map(|line| wrapped(line, width)).collect();
    let sides: Vec<Vec<Cell>> = sides.iter().map(cells).collect();
    let blank = Cell { sign: ' ', text: " ".repeat(width) };
    let row =
        |at: usize| Row::Cells(sides.iter().map(|side| side.get(at).unwrap_or(&blank).clone()).collect());
    (0..sides.iter().map(Vec::len).max().unwrap_or(0)).map(row).collect()
}

fn wrapped(line: &str, width: usize) -> Vec<Cell> {
    let sign = line.chars().next().unwrap_or(' ');
    let padded = |text: &str, used: usize| Cell { sign, text: format!("{text}{}", " ".repeat(width - used)) };
    let (mut cells, mut text, mut used) = (Vec::new(), String::new(), 0);
    for character in line.replace('\t', "    ").chars() {
        let character = if character.is_control() { '\u{fffd}' } else { character };
        let needed = character.width().unwrap_or(0);
        if used + needed > width {
            cells.push(padded(&text, used));
            (text, used) = ("↳".to_owned(), 1);
        }
        text.push(character);
        used += needed;
    }
    cells.push(padded(&text, used));
    cells
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_line_up_and_no_character_is_lost() {
        let file = |path: &str, line: &str| {
            format!("diff --git a/{path} b/{path}\nindex 1..2\n--- a/{path}\n+++ b/{path}\n@@ @@\n{line}\n")
        };
        let (one, other) = (file("a", "--- 日本語x") + &file("c", "+c"), file("b", "+b") + &file("c", "+c"));
        let shown = diffs(&[&one, &other], 17).into_iter().map(|row| match row {
            Row::File { path, is_same } => format!("{path} {is_same}"),
            Row::Cells(cells) => cells.iter().map(|cell| &*cell.text).collect::<Vec<_>>().join("|"),
        });
        let expected = "a false\n@@ @@  |       \n--- 日 |       \n↳本語x |       \nb false\n       |@@ @@  \n       \
                        |+b     \nc true\n@@ @@            \n+c               ";
        assert_eq!(shown.collect::<Vec<_>>().join("\n"), expected);
    }
}
