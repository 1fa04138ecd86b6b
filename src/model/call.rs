//! What ties a command to the type of its answer, and the macro behind the table in `commands.rs`.

use std::marker::PhantomData;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::*;

/// A command whose answer has a known type.
pub trait Call: Into<Command> {
    type Answer: Serialize + DeserializeOwned;

    /// Lets different commands with the same answer be the arms of one `match`.
    fn any(self) -> AnyCommand<Self::Answer> {
        AnyCommand(self.into(), PhantomData)
    }

    /// Reads this command's answer as it comes over the socket.
    fn answer(json: serde_json::Value) -> Result<Self::Answer> {
        read_answer(json)
    }
}

pub fn read_answer<T: DeserializeOwned>(json: serde_json::Value) -> Result<T> {
    serde_json::from_value(json).map_err(|error| {
        Error::failed(format!(
            "cannot read the application's answer ({error}); run `trantor quit` and try again"
        ))
    })
}

/// Some command that is answered with `A`.
pub struct AnyCommand<A>(Command, PhantomData<A>);

impl<A> From<AnyCommand<A>> for Command {
    fn from(any: AnyCommand<A>) -> Self {
        any.0
    }
}

impl<A: Serialize + DeserializeOwned> Call for AnyCommand<A> {
    type Answer = A;
}

/// The answer to a command that a seat can only propose.
#[derive(Serialize, serde::Deserialize)]
#[serde(untagged)]
pub enum Reply<A> {
    /// It has not happened, and waits for the person's yes.
    Proposed(view::Proposed),
    Answer(A),
}

macro_rules! commands {
    ($(
        $(#[$doc:meta])* $kind:ident($right:ident) $name:ident
        $(($inner:ty))? $({ $($fields:tt)* })? -> $answer:ty;
    )+) => {
        $(
            commands!(@struct $(#[$doc])* $name $(($inner))? $({ $($fields)* })?);

            impl Call for $name {
                type Answer = $answer;
            }

            impl From<$name> for Command {
                fn from(command: $name) -> Self {
                    Self::$name(command)
                }
            }
        )+

        #[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
        pub enum Command {
            $($name($name),)+
        }

        impl Command {
            /// Who may send it.
            pub fn right(&self) -> Right {
                match self {
                    $(Self::$name(_) => Right::$right,)+
                }
            }

            pub(crate) fn is_declared_query(&self) -> bool {
                match self {
                    $(Self::$name(_) => commands!(@is_query $kind),)+
                }
            }
        }

        /// Gives the name of every command to another macro.
        #[macro_export]
        macro_rules! each_command {
            ($with:ident) => {
                $with!($($name),+)
            };
        }
    };
    (@is_query query) => { true };
    (@is_query change) => { false };
    (@struct $(#[$doc:meta])* $name:ident $(($inner:ty))?) => {
        $(#[$doc])*
        #[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
        pub struct $name $((pub $inner))?;
    };
    (@struct $(#[$doc:meta])* $name:ident { $($(#[$meta:meta])* $field:ident: $type:ty),+ $(,)? }) => {
        $(#[$doc])*
        #[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
        pub struct $name {
            $($(#[$meta])* pub $field: $type,)+
        }
    };
}
