//! The table of kinds. Every list of kinds, in Rust and in SQL, comes from here.

use serde_json::from_str;

use super::{
    Body, Unknown, authority, claim, container, content, file, harm, ledger, net, privilege,
    process, secrets, session, text, version,
};

/// What a kind is about. SQL asks with `kind_group(kind)`, and gets the name in lower case.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Group {
    /// The recording itself.
    Session,
    /// Lines that say nothing of the agent.
    Bookkeeping,
    Process,
    Container,
    /// The rows of `files`.
    File,
    /// The rows of `connections`.
    Connection,
    /// What is learnt later about a connection.
    Socket,
    Dns,
    Privilege,
    /// What the recorder found that the session was allowed.
    Authority,
    /// What an agent says about a tool call.
    Tool,
    /// Everything else that an agent says.
    Claim,
    /// What the recorder found in files, and the lines that name what it stored.
    Contents,
}

/// Makes [`Kind`], [`Payload`] and each body's [`Body::kind`] from the table below.
macro_rules! kinds {
    (
        single { $($variant:ident($body:ty) = $name:literal in $group:ident $(with $quick:ident)?,)+ }
        $(family $family:ident($shared:path) by $field:ident: $module:ident::$choice:ident {
            $($member:ident $(($inner:ty))? = $member_name:literal in $member_group:ident,)+
        })+
    ) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Kind {
            $($variant,)+
            $($($member,)+)+
        }

        /// The body of any line. Match on it without a `_` arm, so that a new kind is not forgotten.
        #[derive(Clone, Debug, PartialEq, serde::Serialize)]
        #[serde(untagged)]
        #[allow(clippy::large_enum_variant, reason = "most lines are among the large ones")]
        pub enum Payload {
            $($variant($body),)+
            $($family($shared),)+
            Unknown(Unknown),
        }

        impl Kind {
            pub const ALL: &[Self] = &[$(Self::$variant,)+ $($(Self::$member,)+)+];

            pub fn named(name: &str) -> Option<Self> {
                match name {
                    $($name => Some(Self::$variant),)+
                    $($($member_name => Some(Self::$member),)+)+
                    _ => None,
                }
            }

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)+
                    $($(Self::$member => $member_name,)+)+
                }
            }

            pub fn group(self) -> Group {
                match self {
                    $(Self::$variant => Group::$group,)+
                    $($(Self::$member => Group::$member_group,)+)+
                }
            }

            /// The body of a line of this kind.
            pub(super) fn read(self, line: &str) -> serde_json::Result<Payload> {
                Ok(match self {
                    $(Self::$variant => Payload::$variant(from_str(line)?),)+
                    $($(Self::$member => {
                        let mut body: $shared = from_str(line)?;
                        body.$field = $module::$choice::$member $((from_str::<$inner>(line)?))?;
                        Payload::$family(body)
                    })+)+
                })
            }
        }

        $(impl Body for $body {
            fn kind(&self) -> &'static str {
                $name
            }

            $(fn $quick(&self) -> Option<&str> {
                <$body>::$quick(self)
            })?
        })+

        $(impl Body for $shared {
            fn kind(&self) -> &'static str {
                match self.$field {
                    $($module::$choice::$member { .. } => $member_name,)+
                }
            }
        })+
    };
}

// To add a kind, add a row. The compiler then names each screen and export that must handle it.
kinds! {
    single {
        Header(ledger::Header) = "header" in Session,
        Close(ledger::Close) = "close" in Session,
        Heartbeat(ledger::Heartbeat) = "heartbeat" in Bookkeeping,
        Index(ledger::Part) = "index" in Bookkeeping,

        Host(session::Host) = "host" in Session,
        User(session::User) = "user" in Session,
        Command(session::Command) = "command" in Session,
        Recorder(session::Recorder) = "recorder" in Session,
        Warning(session::Warning) = "warning" in Session,
        AgentExit(session::AgentExit) = "agent_exit" in Session,
        Lost(session::Lost) = "lost" in Session,
        Intake(claim::Intake) = "intake" in Session,
        Discarded(claim::Discarded) = "discarded" in Session,

        Adopt(process::Adopt) = "adopt" in Process,
        Fork(process::Fork) = "fork" in Process,
        Exec(process::Exec) = "exec" in Process,
        Exit(process::Exit) = "exit" in Process,

        Container(container::Container) = "container" in Container,
        EngineRequest(container::EngineRequest) = "engine_request" in Container,

        Open(file::Open) = "open" in File with plain_read,

        Settled(net::Settled) = "outcome" in Socket,
        Traffic(net::Traffic) = "traffic" in Socket,
        ServerName(net::ServerName) = "server_name" in Socket,
        Question(net::Question) = "dns_question" in Dns,
        Answer(net::Answer) = "dns_answer" in Dns,

        Privilege(privilege::Privilege) = "privilege" in Privilege,
        Reach(privilege::Reach) = "reach" in Privilege,
        Uring(privilege::Uring) = "uring" in Privilege,

        Inherited(authority::Inherited) = "inherited" in Authority,
        Policy(authority::Policy) = "policy" in Authority,
        Settings(authority::Settings) = "settings" in Authority,
        Secrets(secrets::Secrets) = "secrets" in Authority,

        Snapshot(version::Snapshot) = "snapshot" in Contents,
        Version(version::Version) = "version" in Contents,
        Script(version::Script) = "script" in Contents,
        Program(version::Program) = "program" in Contents,
        Transcript(content::Transcript) = "transcript" in Contents,
        Text(text::Text) = "text" in Contents,
        AddedLines(text::AddedLines) = "added_lines" in Contents,
        Repository(harm::Repository) = "repository" in Contents,
        Orphan(harm::Orphan) = "orphan" in Contents,
        Statement(harm::Statement) = "statement" in Contents,
    }

    // The kinds of a family share a body, in which one field stands for the kind.
    family Change(file::Change) by operation: file::Operation {
        Unlink = "unlink" in File,
        Rename = "rename" in File,
        Mkdir = "mkdir" in File,
        Rmdir = "rmdir" in File,
        Link = "link" in File,
        Symlink = "symlink" in File,
        Truncate = "truncate" in File,
        Chmod = "chmod" in File,
        Chown = "chown" in File,
        Mknod = "mknod" in File,
    }

    family Connection(net::Connection) by operation: net::Operation {
        Connect = "connect" in Connection,
        Send = "send" in Connection,
        Listen = "listen" in Connection,
        Accept = "accept" in Connection,
    }

    family Claim(claim::Claim) by statement: claim::Statement {
        Notice(claim::Notice) = "notice" in Claim,
        Prompt(claim::Prompt) = "prompt" in Claim,
        Grant(claim::Grant) = "grant" in Claim,
        Call(claim::Call) = "tool_call" in Tool,
        Ask(claim::Ask) = "tool_ask" in Tool,
        Decision(claim::Decision) = "tool_decision" in Tool,
        Result(claim::CallResult) = "tool_result" in Tool,
    }
}
