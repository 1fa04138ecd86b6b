//! Orders and reports about forges, trackers and the phone.

use trantor_trackers::forge::{Sight, Watched};
use trantor_trackers::ntfy::Notification;
use trantor_workspace::Picked;

use super::*;

pub struct Outgoing {
    pub id: WriteId,
    pub attempt: WriteTry,
    pub errand: Sending,
}

/// A write with all that is needed to send it.
pub enum Sending {
    Tracker { project: Name, link: Box<TrackerLink>, write: TicketWrite },
    Forge(Box<ForgeSending>),
}

/// The landed cards of one goal and project that go into one request.
#[derive(Clone)]
pub struct Parts {
    pub goal: GoalId,
    pub project: Name,
    pub cards: Vec<CardId>,
}

/// A project with its repository on a forge that is on.
#[derive(Clone)]
pub struct LinkedForge {
    pub lane: Lane,
    pub link: ForgeLink,
}

pub enum ForgeEffect {
    /// The lane is the card's own.
    Cut {
        forge: LinkedForge,
        card: CardId,
        work: Option<String>,
    },
    /// Copies a goal's `commits` onto the forge's base.
    Gather {
        forge: LinkedForge,
        parts: Parts,
        commits: Vec<String>,
    },
    Look(Look),
}

pub struct Look {
    pub forge: LinkedForge,
    pub requests: Vec<Watched>,
    pub purpose: LookPurpose,
}

/// What a look is answered with.
#[derive(Clone)]
pub enum LookPurpose {
    Watch,
    /// With whether the caller may read titles.
    List(bool),
    Show(CardId),
    Propose(CardId, Proposer),
}

/// The card that picked work is to get.
#[derive(Clone)]
pub struct CardDraft {
    pub title: String,
    pub seat: Option<Address>,
    pub original: Option<CardId>,
}

pub struct ForgeSending {
    pub forge: LinkedForge,
    pub write: ForgeWrite,
    /// The request that a push updates, which must still be open.
    pub updates: Option<i64>,
    /// The commits of ours that a push may replace. One may be there whose answer was never heard.
    pub ours: Vec<String>,
}

#[derive(Clone)]
pub enum ForgeReport {
    Linked(ForgeLink),
    Cut {
        card: CardId,
        start: Result<String, Fault>,
    },
    Picked {
        project: Name,
        draft: CardDraft,
        picked: Picked,
    },
    Gathered {
        parts: Parts,
        picked: Result<Picked, Fault>,
    },
    /// `fault` is what kept any request from being seen.
    Looked {
        project: Name,
        sights: Vec<Sight>,
        fault: Option<Fault>,
        purpose: LookPurpose,
    },
    /// Answered with the proposal, or without a proposer with the `WriteId` to wait for.
    Pinned {
        project: Name,
        action: ForgeAction,
        proposer: Option<Proposer>,
    },
    /// Answered with a sentence once the write is done, and with null while it is on its way.
    Outcome(WriteId),
}

pub enum PhoneEffect {
    /// Replaces the subscription.
    Listen(Option<PhoneServer>),
    Send {
        server: PhoneServer,
        notice: i64,
        notification: Notification,
        is_retry: bool,
    },
}

#[derive(Clone)]
pub enum PhoneReport {
    On {
        server: PhoneServer,
        keeps_topics: bool,
    },
    Sent {
        notice: i64,
        result: Result<(), String>,
    },
    Listening(Result<(), String>),
    /// A message came from the phone. It is answered with `true` if the kill switch is to be pulled,
    /// and then sent again with `has_killed`.
    Heard {
        text: String,
        has_killed: bool,
    },
}

pub enum TicketEffect {
    /// `landed` are tickets whose commit may have reached the base branch.
    Scan { tracker: Tracker, project: Project, landed: Vec<(i64, LandedCard)> },
}

#[derive(Clone)]
pub enum TicketReport {
    Scanned {
        tracker: i64,
        link: Box<TrackerLink>,
        scan: Result<Scan, Fault>,
        merged: Vec<i64>,
    },
    /// Answered with `Tracker`.
    Tracker {
        project: Name,
    },
    /// Answered with `Entry`.
    Entry(WriteId),
}
