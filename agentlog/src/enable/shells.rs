//! Knows each shell's start-up files, and the block of lines that goes in them.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use memchr::memmem::find;

/// The block begins with a line break of its own, so it comes out whole whether or not the file had a last one.
const BEGIN: &str =
    "\n# >>> agentlog records AI agents. `agentlog disable` removes this block. >>>";
const END: &str = "\n# <<< agentlog <<<";

#[derive(Clone, Copy)]
pub enum Syntax {
    Posix,
    Fish,
}

/// The files of bash, and of each other shell that is installed or set up.
pub fn start_up_files(home: &Path) -> Vec<(PathBuf, Syntax)> {
    let folder =
        |variable| std::env::var_os(variable).map(PathBuf::from).filter(|it| it.is_absolute());
    let is_installed = |shell: &str| crate::launch::find_program(shell.as_ref()).is_ok();
    // A login shell reads only the first of these, which often changes `PATH` after `.bashrc` has.
    let logins = [".bash_profile", ".bash_login"].map(|name| home.join(name));
    let login = logins.into_iter().find(|it| it.exists()).unwrap_or(home.join(".profile"));
    let mut files = vec![(home.join(".bashrc"), Syntax::Posix), (login, Syntax::Posix)];

    let zsh = [".zshenv", ".zshrc"].map(|name| folder("ZDOTDIR").unwrap_or(home.into()).join(name));
    if is_installed("zsh") || zsh.iter().any(|it| it.exists()) {
        files.extend(zsh.map(|path| (path, Syntax::Posix)));
    }
    let fish = folder("XDG_CONFIG_HOME").unwrap_or(home.join(".config")).join("fish/config.fish");
    if is_installed("fish") || fish.exists() {
        files.push((fish, Syntax::Fish));
    }
    // One may be a link to another.
    let mut seen = std::collections::HashSet::new();
    files.retain(|(path, _)| seen.insert(path.canonicalize().unwrap_or(path.clone())));
    files
}

impl Syntax {
    pub fn block(self, launchers: &Path, store: Option<&Path>) -> Result<String> {
        let folder = self.quote(launchers)?;
        let mut lines = match self {
            Self::Posix => {
                format!("case $PATH in {folder}:*) ;; *) export PATH={folder}:\"$PATH\" ;; esac")
            }
            Self::Fish => format!("test \"$PATH[1]\" = {folder}; or set -gx PATH {folder} $PATH"),
        };
        if let Some(store) = store.map(|path| self.quote(path)).transpose()? {
            lines += &match self {
                Self::Posix => format!("\nexport AGENTLOG_STORE={store}"),
                Self::Fish => format!("\nset -gx AGENTLOG_STORE {store}"),
            };
        }
        Ok(format!("{BEGIN}\n{lines}{END}\n"))
    }

    fn quote(self, path: &Path) -> Result<String> {
        let text = path.to_str().filter(|it| !it.contains([':', '\n'])).with_context(|| {
            format!("{} has a colon, a line break or a byte that is not UTF-8", path.display())
        })?;
        Ok(match self {
            Self::Posix => shell_words::quote(text).into_owned(),
            Self::Fish => format!("'{}'", text.replace('\\', r"\\").replace('\'', r"\'")),
        })
    }
}

pub fn without_block(content: &[u8]) -> Vec<u8> {
    let span = find(content, END.as_bytes()).and_then(|end| {
        // If an earlier block has lost its end, the user's lines after it must stay.
        let begin = memchr::memmem::rfind(&content[..end], BEGIN.as_bytes())?;
        let line_end = memchr::memchr(b'\n', &content[end + 1..]);
        Some((begin, line_end.map_or(content.len(), |at| end + at + 2)))
    });
    let Some((begin, end)) = span else { return content.to_vec() };
    let (before, after) = (&content[..begin], without_block(&content[end..]));
    let needs_break = !after.is_empty() && before.last().is_some_and(|byte| *byte != b'\n');
    [before, if needs_break { b"\n" } else { b"" }, &after].concat()
}

/// In place, so that links to the file and its mode stay. It is never empty meanwhile.
pub fn overwrite(path: &Path, content: &[u8]) -> io::Result<()> {
    let file = File::options().write(true).create(true).truncate(false).open(path)?;
    file.write_all_at(content, 0)?;
    file.set_len(content.len() as u64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn taking_the_block_out_keeps_every_other_byte() {
        let block = Syntax::Posix.block("/a b".as_ref(), Some("/s".as_ref())).unwrap();
        for (before, after, left) in [
            (&b""[..], &b""[..], &b""[..]),
            (b"a\n", b"", b"a\n"),
            (b"no break \xff", b"", b"no break \xff"),
            (b"\xef\xbb\xbfa\r\n", b"b\r\n", b"\xef\xbb\xbfa\r\nb\r\n"),
            (b"a", b"b\n", b"a\nb\n"),
            (b"a\n", block.as_bytes(), b"a\n"),
        ] {
            assert_eq!(without_block(&[before, block.as_bytes(), after].concat()), left);
        }
        let unclosed = format!("a\n{BEGIN}\nown line\n");
        assert_eq!(without_block((unclosed.clone() + &block).as_bytes()), unclosed.as_bytes());
    }
}
