//! What a crew writes down around its work: checklists, briefs, claims to verify, statuses and
//! standing permissions. None of it starts a turn or changes a right.

use serde::{Deserialize, Serialize};

use super::*;

/// Each variant names the `view` type that answers it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Paperwork {
    /// `Done`: the caller's own line on the roster. An empty one removes it.
    SetStatus { text: String },
    /// `Contracts`: what the caller asked of others and has not got yet.
    Contracts,
    /// `Card`. Items count from 0.
    Tick { card: CardId, index: u32, done: bool },
    /// `Card`
    SetDrill { card: CardId, text: String },
    /// `Outline`
    Outline,
    /// `Outline`: the project's brief, or the goal of one phase. An empty text removes it.
    SetBrief { phase: Option<String>, text: String },
    /// `Verification`
    Doubt { claim: String, why: Option<String>, how: Option<String> },
    /// `Verification`
    Resolve { id: VerificationId, state: VerificationState, note: Option<String> },
    /// `Proposed`
    Propose(Permission),
    /// `Items<Approval>`: the permissions that the caller proposed.
    Proposals,
    /// `Done`: a seat takes back a pending request, or the person a permission that they granted.
    Withdraw { id: ApprovalId },
    /// `Done`: the duty seat could not reach someone.
    DutyFailure { recipient: String, kind: String, detail: Option<String> },
}

impl Paperwork {
    pub fn right(&self) -> Right {
        use Paperwork::*;
        match self {
            SetStatus { .. } | Contracts => Right::Talk,
            Outline => Right::Read,
            Tick { .. } | SetDrill { .. } | SetBrief { .. } | Doubt { .. } | Resolve { .. } => {
                Right::WriteCards
            }
            Propose(_) | Proposals | DutyFailure { .. } => Right::Propose,
            Withdraw { .. } => Right::Configure,
        }
    }

    pub fn is_query(&self) -> bool {
        matches!(self, Self::Contracts | Self::Outline | Self::Proposals)
    }
}

/// Parts of a card's sheet to set; `None` leaves one as it is, and an empty one removes it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SheetFields {
    pub checklist: Option<Vec<String>>,
    pub drill: Option<String>,
    pub phase: Option<String>,
    pub needs_test: Option<bool>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct CardSheet {
    pub id: CardId,
    pub phase: Option<String>,
    /// What a person does with the result, and what they must see.
    pub drill: Option<String>,
    pub checklist: Vec<ChecklistItem>,
    /// It lands only with a test that fails without its code.
    pub needs_test: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ChecklistItem {
    pub text: String,
    pub done: bool,
}

/// One line an item, each with the index that ticks it.
pub fn checklist_text(items: &[ChecklistItem]) -> String {
    let line = |(index, item): (usize, &ChecklistItem)| {
        format!("[{}] {index}. {}", if item.done { 'x' } else { ' ' }, item.text)
    };
    items.iter().enumerate().map(line).collect::<Vec<_>>().join("\n")
}

#[derive(Clone, Debug)]
pub struct Brief {
    pub id: i64,
    pub project: Name,
    pub phase: Option<String>,
    pub text: String,
}

text_enum! {
    VerificationState {
        Open = "open",
        Verified = "verified",
        Failed = "failed",
        Waived = "waived",
    }
}

/// A claim that nobody has proven yet.
#[derive(Clone, Debug)]
pub struct Verification {
    pub id: VerificationId,
    pub project: Name,
    /// The card that its author was building.
    pub card: Option<CardId>,
    pub author: Address,
    pub state: VerificationState,
    pub at: Time,
    pub claim: String,
    pub why: Option<String>,
    pub how: Option<String>,
    pub note: Option<String>,
}

#[derive(Clone, Debug)]
pub struct SeatStatus {
    pub id: SeatId,
    pub text: String,
}

/// An understanding between a seat and the person. A yes widens no right and no sandbox.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Permission {
    pub scope: String,
    pub condition: String,
    pub exclusions: String,
    pub key: Option<String>,
}

impl Permission {
    /// It asks for the same thing on the same condition, whatever the case and punctuation.
    pub fn repeats(&self, other: &Self) -> bool {
        let words = |one: &Self| -> Vec<String> {
            let words = [&one.scope, &one.condition].map(|text| text.split(|c: char| !c.is_alphanumeric()));
            words.into_iter().flatten().filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
        };
        words(self) == words(other)
    }
}

impl std::fmt::Display for Permission {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "may: {}\nwhen: {}\nnever: {}", self.scope, self.condition, self.exclusions)?;
        self.key.as_ref().map_or(Ok(()), |key| write!(f, "\nkey: {key}"))
    }
}
