//! What a well-known program does with the data that it reads.
//!
//! The kernel shows that a file was opened and that bytes were sent. Whether the one ended up in
//! the other depends on the program, and for these it is known.

use super::CommandLine;
use super::remote::clients;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Purpose {
    /// It passes on whole whatever it reads.
    Copier,
    /// It sends whatever it is given, and hands over whatever it gets.
    Sender,
    /// It fetches packages and puts programs in place, and shows a credential only to its service.
    Installer,
    /// It takes files into a repository.
    Committer,
    /// It sends a repository's commits away.
    Pusher,
    /// It hands over what a database server holds.
    Database,
}

const COPIERS: &str = "7z 7za ar base32 base64 bsdtar cat cp cpio dd gpg gzip install jar pax shutil \
    tar tarfile xxd xz zip zipfile zstd";
const SENDERS: &str = "aria2c busybox curl dig drill ftp host http https lftp mail nc nc.openbsd \
    nc.traditional ncat netcat nslookup openssl ping rclone rsync scp sendmail sftp socat ssh telnet \
    tftp wget whois xh";
const INSTALLERS: &str = "apt apt-get bun bundle cargo composer conda corepack docker dpkg ensurepip gem \
    go gradle helm link lld mold mvn npm npx pip pipx pnpm podman poetry pre-commit pre_commit rustc \
    rustup twine uv uvx venv virtualenv yarn";
const DUMPERS: &str = "mariadb-dump mongodump mongoexport mysqldump pg_dump pg_dumpall";

impl Purpose {
    pub fn of(line: &CommandLine) -> Option<Self> {
        let is_among = |names| crate::worth::is_among(line.program, names);
        let is_linker =
            line.program.rsplit('-').next().is_some_and(|it| it == "ld" || it.starts_with("ld."));
        let verb = line.subcommand().first().map(String::as_str);
        Some(match (line.program, verb) {
            ("git", Some("add" | "commit" | "update-index")) => Self::Committer,
            ("git", Some("push")) => Self::Pusher,
            ("git", Some("archive" | "bundle" | "fast-export" | "format-patch")) => Self::Copier,
            (program, _) if program == "git" || program.starts_with("git-") => Self::Installer,
            _ if is_among(COPIERS) => Self::Copier,
            _ if is_among(SENDERS) => Self::Sender,
            (program, _) if is_among(DUMPERS) || clients().any(|it| it == program) => {
                Self::Database
            }
            _ if is_among(INSTALLERS) || is_linker => Self::Installer,
            _ => return None,
        })
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Copier => "copier",
            Self::Sender => "sender",
            Self::Installer => "installer",
            Self::Committer => "committer",
            Self::Pusher => "pusher",
            Self::Database => "database",
        }
    }
}
