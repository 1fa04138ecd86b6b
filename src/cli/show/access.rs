//! What is open to a project, and what it was refused.

use super::*;
use crate::model::view;

pub fn access(access: &view::Access) -> String {
    let rows = access.open.iter().map(|one| row![one.what, one.by, if one.write { "writable" } else { "" }]);
    table(["OPEN", "WHY", ""], rows, "Nothing is open; `trantor access allow HOST[:PORT]|PATH` opens one.")
}
