//! How the model's types are written in a column.

use std::path::PathBuf;
use std::sync::Arc;

use rusqlite::ToSql;
use rusqlite::types::{Assign, FromSql, FromSqlResult, ValueRef};

use crate::model::*;

macro_rules! as_integer {
    ($($name:ty),+) => {$(
        impl ToSql for $name {
            fn to_sql(&self, column: Assign) -> rusqlite::Result<()> {
                column.assign_int(self.0)
            }
        }

        impl FromSql for $name {
            fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
                value.as_i64().map(Self)
            }
        }
    )+};
}

macro_rules! as_text {
    ($($name:ty),+) => {
        as_text!($($name),+ => as_str);
    };
    ($($name:ty),+ => $spelling:ident) => {$(
        impl rusqlite::ToSql for $name {
            fn to_sql(&self, column: rusqlite::types::Assign) -> rusqlite::Result<()> {
                column.assign_transient_text(self.$spelling())
            }
        }

        impl rusqlite::types::FromSql for $name {
            fn column_result(value: rusqlite::types::ValueRef<'_>) -> rusqlite::types::FromSqlResult<Self> {
                value.as_str()?.parse().map_err(|cause: String| rusqlite::types::FromSqlError::Other(cause.into()))
            }
        }
    )+};
}

with_ids!(as_integer);
as_integer!(Money, Time);
as_text!(Address => to_string);
as_text!(Name, Role, Driver, Billing, Presence, Guard, Failure, Outcome, EventKind, DeedKind);
as_text!(MessageKind, MessageState, Delivery, CardStatus, Difficulty, LogKind, GoalState);
as_text!(LandingKind, LandingState, ApprovalState, VerificationState);
as_text!(Greeting, MirrorKind, HandoffState);

/// A value that SQLite has no type for, kept as text.
pub trait Encoded: Sized {
    fn encode(&self) -> rusqlite::Result<String>;
    fn decode(text: String) -> rusqlite::Result<Self>;
}

macro_rules! as_json {
    ($($name:ty),+) => {$(
        impl super::columns::Encoded for $name {
            fn encode(&self) -> rusqlite::Result<String> {
                serde_json::to_string(self).map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))
            }

            fn decode(text: String) -> rusqlite::Result<Self> {
                Ok(serde_json::from_str(&text).map_err(|error| rusqlite::types::FromSqlError::Other(error.into()))?)
            }
        }
    )+};
}

as_json!(Env, Option<FirstRun>, Grants, Action, Vec<ChecklistItem>, Vec<Name>, Option<advisor::Advice>);

impl Encoded for PathBuf {
    fn encode(&self) -> rusqlite::Result<String> {
        self.to_str().map(str::to_owned).ok_or_else(|| rusqlite::Error::InvalidPath(self.clone()))
    }

    fn decode(text: String) -> rusqlite::Result<Self> {
        Ok(text.into())
    }
}

impl<T: Encoded> Encoded for Arc<T> {
    fn encode(&self) -> rusqlite::Result<String> {
        T::encode(self)
    }

    fn decode(text: String) -> rusqlite::Result<Self> {
        T::decode(text).map(Arc::new)
    }
}
