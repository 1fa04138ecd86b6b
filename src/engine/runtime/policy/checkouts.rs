//! Notes where each client's checkouts are, so that they stay hidden from other clients even inside
//! a folder that is open, such as `/opt`.

use std::path::{Path, PathBuf};

use crate::home::Home;
use crate::model::{Name, Project};

const FOLDER: &str = "checkouts";

/// Notes `project`'s checkout, and gives those of other clients.
pub fn note_and_list_others(home: &Home, project: &Project) -> Vec<PathBuf> {
    let own = link_for(&home.client_folder(&project.client), &project.id);
    if !own.read_link().is_ok_and(|root| root == project.root) {
        let _ = std::fs::create_dir_all(own.with_file_name(""));
        let _ = std::fs::remove_file(&own);
        let _ = std::os::unix::fs::symlink(&project.root, &own);
    }
    let children = |folder: PathBuf| folder.read_dir().into_iter().flatten().flatten().map(|it| it.path());
    let others = children(home.client_folders()).filter(|client| !own.starts_with(client));
    others.flat_map(|client| children(client.join(FOLDER))).filter_map(|link| link.read_link().ok()).collect()
}

fn link_for(client_folder: &Path, project: &Name) -> PathBuf {
    client_folder.join(FOLDER).join(&**project)
}
