//! A sandbox's lists, resolved against the disk into one ordered set of real paths.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};

const SHARED: [&str; 4] = ["/tmp", "/var/tmp", "/private/tmp", "/private/var/tmp"];
const MOST_LINKS: usize = 40;

/// The field of a sandbox that lists a path. Of two rules for one path, the later wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Rule {
    Home,
    Readable,
    Socket,
    Writable,
    Protected,
    Hidden,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    Hidden,
    Read,
    Write,
}

#[derive(Default)]
pub struct Layout {
    /// Each path whose access differs from its folder's. A folder comes before what is in it.
    changes: BTreeMap<PathBuf, Access>,
    /// The symbolic links on the way to an open path, each with what it holds.
    pub links: BTreeMap<PathBuf, PathBuf>,
    pub sockets: Vec<PathBuf>,
    /// What is hidden by name, also inside a hidden folder.
    pub named_hidden: Vec<PathBuf>,
    pub home: Option<PathBuf>,
}

struct Resolved<'a> {
    named: &'a Path,
    real: PathBuf,
    links: Vec<(PathBuf, PathBuf)>,
    rule: Rule,
}

impl Layout {
    pub fn of<'a>(rules: impl Iterator<Item = (&'a Path, Rule)>) -> Self {
        let mut all: Vec<_> = rules.filter_map(|(path, rule)| resolve(path, rule)).collect();
        all.sort_by(|a, b| (&a.real, a.rule).cmp(&(&b.real, b.rule)));
        let unchecked = Self::new(&all);
        all.retain(|path| path.rule > Rule::Writable || !unchecked.could_have_been_redirected(path));
        Self::new(&all)
    }

    fn new(sorted: &[Resolved<'_>]) -> Self {
        let mut layout = Self::default();
        for Resolved { real, links, rule, .. } in sorted {
            let so_far = layout.access(real);
            let access = match rule {
                Rule::Home | Rule::Hidden => Access::Hidden,
                Rule::Readable | Rule::Socket => so_far.max(Access::Read),
                Rule::Writable => Access::Write,
                Rule::Protected => so_far.min(Access::Read),
            };
            layout.changes.remove(real);
            if layout.access(real) != access {
                layout.changes.insert(real.clone(), access);
            }
            match rule {
                Rule::Home => layout.home = Some(real.clone()),
                Rule::Socket => layout.sockets.push(real.clone()),
                Rule::Hidden => layout.named_hidden.push(real.clone()),
                _ => {}
            }
            if *rule <= Rule::Writable {
                layout.links.extend(links.iter().cloned());
            }
        }
        layout
    }

    /// Whether it goes through a link that an earlier run could have planted to widen this one.
    /// A link on the way in the real `/tmp` or `/var/tmp` is taken to be the person's own.
    fn could_have_been_redirected(&self, path: &Resolved<'_>) -> bool {
        path.links.iter().any(|(link, _)| {
            let folder = link.parent().unwrap_or(link);
            let is_shared = SHARED.iter().any(|shared| folder == Path::new(shared));
            self.access(folder) == Access::Write && (link == path.named || !is_shared)
        })
    }

    /// `path` must be a real one.
    pub fn access(&self, path: &Path) -> Access {
        path.ancestors().find_map(|step| self.changes.get(step)).copied().unwrap_or(Access::Hidden)
    }

    pub fn changes(&self) -> impl Iterator<Item = (&Path, Access)> {
        self.changes.iter().map(|(path, access)| (path.as_path(), *access))
    }

    /// The writable folders on the way to something that is not. Were one moved aside, a forgery
    /// could be put in its place.
    pub fn fixed_folders(&self) -> BTreeSet<&Path> {
        let barred = self.changes().filter(|(_, access)| *access != Access::Write);
        let is_movable =
            |folder: &&Path| folder.parent().is_some_and(|parent| self.access(parent) == Access::Write);
        barred.flat_map(|(path, _)| path.ancestors().skip(1)).filter(is_movable).collect()
    }
}

/// As `canonicalize`, and also tells the links that it went through.
fn resolve(named: &Path, rule: Rule) -> Option<Resolved<'_>> {
    let (mut real, mut rest, mut links) = (PathBuf::new(), named.to_owned(), Vec::new());
    named.metadata().ok()?;
    loop {
        let mut parts = rest.components();
        let Some(part) = parts.next() else { return Some(Resolved { named, real, links, rule }) };
        let mut after = parts.as_path().to_owned();
        match part {
            Component::ParentDir => drop(real.pop()),
            Component::CurDir => {}
            part => real.push(part),
        }
        if let Ok(target) = real.read_link() {
            if links.len() == MOST_LINKS {
                return None;
            }
            after = target.join(after);
            links.push((real.clone(), target));
            real.pop();
        }
        rest = after;
    }
}
