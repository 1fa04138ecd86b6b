//! What a project's seats and gates may reach.

use super::*;

text_enum! {
    /// Why a host or a path is open.
    OpenedBy {
        Grant = "allowed",
        Provider = "provider",
        Registry = "registry",
        Settings = "settings",
    }
}

views! {
    pub struct Access {
        pub project: Name,
        pub open: Vec<Opened>,
    }

    pub struct Opened {
        /// `HOST[:PORT]` or a path.
        pub what: String,
        pub by: OpenedBy,
        /// It is a path that may be written.
        pub write: bool,
    }
}
