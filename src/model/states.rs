//! The states and kinds of what is stored. Their spellings are part of the database and of `--json`.

text_enum! {
    CardStatus {
        Todo = "todo",
        Doing = "doing",
        Testing = "testing",
        Done = "done",
        Stale = "stale",
        Cancelled = "cancelled",
    }
}

impl CardStatus {
    pub fn is_open(self) -> bool {
        matches!(self, Self::Todo | Self::Doing | Self::Testing)
    }
}

text_enum! {
    Difficulty {
        Easy = "easy",
        Medium = "medium",
        Hard = "hard",
    }
}

text_enum! {
    /// What a line of a card's story is.
    LogKind {
        Note = "note",
        Report = "report",
        Gate = "gate",
        Question = "question",
        /// Something the engine did to the card.
        Status = "status",
    }
}

text_enum! {
    GoalState {
        /// The base branch is being brought into the landing branch.
        Syncing = "syncing",
        Planning = "planning",
        /// The plan waits for the person's yes.
        Proposed = "proposed",
        Building = "building",
        /// Everything has settled and the lead writes its last word.
        Reporting = "reporting",
        Done = "done",
        /// Settled with work missing. Restarting a card takes it up again.
        Failed = "failed",
        Cancelled = "cancelled",
    }
}

impl GoalState {
    pub fn is_open(self) -> bool {
        !matches!(self, Self::Done | Self::Failed | Self::Cancelled)
    }
}

text_enum! {
    MessageState {
        Pending = "pending",
        Running = "running",
        Done = "done",
        Dead = "dead",
    }
}

text_enum! {
    MessageKind {
        Message = "message",
        Question = "question",
        Report = "report",
        /// A goal, to its lead.
        Goal = "goal",
        /// A card's contract, to its seat.
        Card = "card",
        /// A red gate or a conflict, to the card's seat.
        Gate = "gate",
        Notice = "notice",
        Warning = "warning",
        Escalation = "escalation",
    }
}

text_enum! {
    /// Whether a pending message starts a turn.
    Delivery {
        Wake = "wake",
        /// Rides along with the recipient's next turn.
        Quiet = "quiet",
        /// A guard closed its conversation.
        Held = "held",
        /// Part of a plan that waits for the person's yes.
        Planned = "planned",
    }
}

text_enum! {
    Outcome {
        Running = "running",
        Ok = "ok",
        Failed = "failed",
        Interrupted = "interrupted",
        Timeout = "timeout",
        Orphaned = "orphaned",
        Refused = "refused",
    }
}

text_enum! {
    /// A seat as others see it.
    SeatState {
        Idle = "idle",
        Running = "running",
        Waiting = "waiting",
        Error = "error",
        Down = "down",
    }
}

text_enum! {
    /// Whether a seat may be scheduled.
    Presence {
        Up = "up",
        /// The person stopped its turn.
        Stopped = "stopped",
        /// A sign-in or configuration failure, which repeating cannot mend.
        Broken = "broken",
        /// A session that the person opened. It reads its own mail and is never scheduled.
        Guest = "guest",
        Down = "down",
    }
}

text_enum! {
    LandingKind {
        Card = "card",
        Revert = "revert",
        /// The base branch into the landing branch.
        Sync = "sync",
        /// Compares the tries of a card, or adopts one. It never moves the landing branch.
        Attempts = "attempts",
    }
}

text_enum! {
    LandingState {
        Queued = "queued",
        Gating = "gating",
        /// The gate was green and the intent to move the branch is on record.
        Moving = "moving",
        Landed = "landed",
        Rejected = "rejected",
        Withdrawn = "withdrawn",
    }
}

text_enum! {
    ApprovalState {
        Pending = "pending",
        /// Approved; the effect has not reported its end yet.
        Executing = "executing",
        Done = "done",
        Denied = "denied",
        Failed = "failed",
        /// What it was about changed or ended before a decision took effect.
        Outdated = "outdated",
        /// Its proposer took it back, or the person revoked the permission that it gave.
        Withdrawn = "withdrawn",
    }
}
