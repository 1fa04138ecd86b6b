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

text_enum! {
    RefusalState {
        Asked = "asked",
        InPlan = "in_plan",
        Denied = "denied",
        Listed = "listed",
    }
}

views! {
    pub struct Access {
        pub project: Name,
        pub open: Vec<Opened>,
        pub refused: Vec<Refused>,
    }

    pub struct Opened {
        /// `HOST[:PORT]` or a path.
        pub what: String,
        pub by: OpenedBy,
        /// It is a path that may be written.
        pub write: bool,
        /// It is open to this seat alone.
        pub seat: Option<Address>,
    }

    pub struct Refused {
        pub what: String,
        /// The name is open, and it resolved to a private address.
        pub private: bool,
        pub who: String,
        pub at: Time,
        pub state: RefusalState,
        pub approval: Option<ApprovalId>,
    }
}
