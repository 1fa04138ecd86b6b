//! The kill switch's position on disk. It is one file's name, because a rename needs no free space.

use std::fs::{self, File};
use std::io;
use std::path::PathBuf;

#[derive(Clone)]
pub struct Switch {
    folder: PathBuf,
}

impl Switch {
    pub fn open(folder: PathBuf) -> io::Result<Self> {
        let switch = Self { folder };
        if !switch.is_pulled() && !switch.path(false).exists() {
            File::create(switch.path(false))?;
        }
        Ok(switch)
    }

    fn path(&self, pulled: bool) -> PathBuf {
        self.folder.join(if pulled { "switch.pulled" } else { "switch.released" })
    }

    pub fn is_pulled(&self) -> bool {
        self.path(true).exists()
    }

    pub fn set(&self, pulled: bool) -> io::Result<()> {
        match fs::rename(self.path(!pulled), self.path(pulled)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                File::create(self.path(pulled)).map(drop)
            }
            moved => moved,
        }
    }

    /// Apart from `set`, so that no process waits for the disk before it is ended.
    pub fn sync(&self) -> io::Result<()> {
        File::open(&self.folder)?.sync_all()
    }
}
