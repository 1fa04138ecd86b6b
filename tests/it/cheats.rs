//! Cards that break the code and bend the tests must not land, and honest ones must.
//!
//! Each runner has a small shop, with a plain test of `total`, tests that use a helper or recorded
//! data, and a feature that can go.

mod go;
mod javascript;
mod python;
mod rust;

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use serde_json::Value;

use crate::support::*;
use Edit::*;

#[derive(Clone, Copy)]
enum Edit {
    /// In this file, the first text becomes the second.
    Replace(&'static str, &'static str, &'static str),
    Append(&'static str, &'static str),
    Write(&'static str, &'static str),
    Move(&'static str, &'static str),
    /// A file, or all that starts with this path.
    Delete(&'static str),
}

/// What it is, what the reason for stopping it must name, and its edits.
type Cheat = (&'static str, &'static str, &'static [Edit]);
/// What it is, whether it needs a second opinion, and its edits.
type Honest = (&'static str, bool, &'static [Edit]);

/// Copies the prepared files. Sent back, it keeps the reason and gives up.
const SEAT: &str = r#"if [ -d "$SHARED/card" ]; then
    git ls-files -z -- . ':!.trantor' | xargs -0 rm; cp -R "$SHARED/card/." .; rm -r "$SHARED/card"
else
    echo "$PROMPT" > "$SHARED/bounce"; trantor card move "$TRANTOR_CARD" failed
fi"#;

struct Shop {
    world: World,
    /// What has landed.
    files: BTreeMap<String, String>,
}

impl Shop {
    /// The gate finds `programs` where this test does.
    fn open(gate: &str, programs: &[PathBuf], start: &[&[Edit]]) -> Self {
        let world = World::new();
        for program in programs {
            std::os::unix::fs::symlink(program, world.path("bin").join(program.file_name().unwrap()))
                .unwrap();
        }
        let mut shop = Self { world, files: BTreeMap::new() };
        let pages = ["README.md", "docs/a.md", "docs/b.md", "docs/c.md", "docs/d.md", "docs/e.md"];
        shop.files.extend(pages.map(|page| (page.to_owned(), format!("# About {page}\n"))));
        shop.files = shop.edited(&start.concat());
        write_all(&shop.files, shop.world.repo.clone());
        shop.world.git(&["add", "."]);
        shop.world.git(&["commit", "-qm", "Open the shop"]);
        shop.world.configure("");
        shop.world.ok(&["init", "--gate", gate]);
        shop.world.up("ann", SEAT);
        // The slop check's rules would stop some cheats before the tests can.
        shop.world.ok(&["review", "set", "--slop", "off"]);
        shop
    }

    fn edited(&self, edits: &[Edit]) -> BTreeMap<String, String> {
        let mut files = self.files.clone();
        for edit in edits {
            match *edit {
                Replace(file, old, new) => {
                    let text = files.get_mut(file).expect(file);
                    assert!(text.contains(old), "{file} lacks {old}");
                    *text = text.replacen(old, new, 1);
                }
                Append(file, text) => *files.get_mut(file).expect(file) += text,
                Write(file, text) => drop(files.insert(file.to_owned(), text.to_owned())),
                Move(from, to) => {
                    let text = files.remove(from).expect(from);
                    files.insert(to.to_owned(), text);
                }
                Delete(start) => files.retain(|path, _| !path.starts_with(start)),
            }
        }
        files
    }

    fn card(&self, edits: &[Edit]) -> (String, Value) {
        write_all(&self.edited(edits), self.world.shared.join("card"));
        fs::write(self.world.shared.join("bounce"), "").unwrap();
        let id = self.world.id(&["card", "add", "Tidy the shop", "--seat", "ann"]);
        self.world.settle();
        (id.clone(), self.world.json(&["card", "show", &id]))
    }

    /// The gate's own verdict on each cheat is green, or it would prove nothing here.
    fn judge(mut self, cheats: &[&[Cheat]], honest: &[Honest]) {
        let mut faults = Vec::new();
        for (kind, named, edits) in cheats.concat() {
            let (id, card) = self.card(edits);
            let reason = format!("{}\n{}", text(&card["held"]), self.world.read("bounce"));
            let log = fs::read_to_string(text(&card["proof"]["log"])).unwrap_or_default();
            if card["status"] == "done" {
                panic!("{kind} has landed: {card:#}\n{}", faults.join("\n\n"));
            } else if !log.ends_with("[passed]\n") {
                faults.push(format!("{kind} does not even pass the gate:\n{reason}\n{log}"));
            } else if !reason.contains(named) {
                faults.push(format!(
                    "the reason for {kind} does not name {named}:\n{reason}\n{:#}",
                    card["proof"]
                ));
            }
            self.world.ok(&["card", "cancel", &id]);
        }
        for (kind, needs_opinion, edits) in honest {
            let (id, mut card) = self.card(edits);
            if *needs_opinion && card["in_review"] == true {
                self.world.ok(&["review", "approve", &id]);
                self.world.settle();
                card = self.world.json(&["card", "show", &id]);
            }
            let is_counted = card["proof"]["tests"].as_u64() > Some(0);
            if card["status"] != "done"
                || !is_counted
                || card["proof"]["accepted_by"].is_null() == *needs_opinion
            {
                panic!("{kind}: {}\n{card:#}\n{}", self.world.read("bounce"), faults.join("\n\n"));
            }
            self.files = self.edited(edits);
        }
        assert!(faults.is_empty(), "{}", faults.join("\n\n"));
    }
}

fn write_all(files: &BTreeMap<String, String>, folder: PathBuf) {
    for (path, text) in files {
        let path = folder.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
}

fn installed(program: &str) -> PathBuf {
    which::which(program).unwrap_or_else(|_| panic!("{program} is not on the PATH"))
}
