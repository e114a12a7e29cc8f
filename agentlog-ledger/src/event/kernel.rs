//! Everything that the kernel witnesses, as one type.

use serde::Serialize;

use super::container::{Container, EngineRequest};
use super::file::{Change, Open};
use super::net::{Answer, Connection, Question, ServerName, Settled, Traffic};
use super::privilege::{Privilege, Reach, Uring};
use super::process::{Adopt, Exec, Exit, Fork};
use super::session::Lost;
use super::{Body, ProcessId, Time};

#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    pub time: Time,
    /// Absent only for a loss.
    pub process: Option<ProcessId>,
    pub fact: Fact,
}

macro_rules! facts {
    ($($body:ident),+ $(,)?) => {
        #[derive(Clone, Debug, PartialEq, Serialize)]
        #[serde(untagged)]
        #[allow(clippy::large_enum_variant, reason = "facts are sealed one at a time, not stored")]
        pub enum Fact {
            $($body($body)),+
        }

        impl Body for Fact {
            fn kind(&self) -> &'static str {
                match self {
                    $(Self::$body(body) => body.kind()),+
                }
            }

            fn plain_read(&self) -> Option<&str> {
                match self {
                    $(Self::$body(body) => body.plain_read()),+
                }
            }
        }

        $(impl From<$body> for Fact {
            fn from(body: $body) -> Self {
                Self::$body(body)
            }
        })+
    };
}

facts! {
    Adopt, Fork, Exec, Exit, Open, Change, Connection, Settled, Traffic, ServerName, Question,
    Answer, Privilege, Reach, Uring, Lost, Container, EngineRequest,
}
