//! Writes the difference between two versions of a file in the form that `git apply` reads.

use std::io::{self, Write};
use std::time::{Duration, Instant};

use agentlog_ledger::event::version::Mode;
use agentlog_ledger::text::{is_deceptive, printable};
use sha1::{Digest, Sha1};
use similar::{Algorithm, DiffOp, DiffTag};

const CONTEXT_LINES: usize = 3;
/// After this the diff is still right, but no longer the shortest.
const PATIENCE: Duration = Duration::from_secs(1);

pub struct Blob {
    pub mode: Mode,
    pub bytes: Vec<u8>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Binary {
    Literal,
    /// One line says that they differ.
    Summary,
}

pub struct Patch {
    name: Vec<u8>,
    /// Two where a file became a symlink or the reverse, which git takes as deletion and creation.
    steps: Vec<Step>,
}

struct Step {
    before: Option<Blob>,
    after: Option<Blob>,
    /// `None` for a binary file.
    hunks: Option<Vec<Vec<DiffOp>>>,
}

impl Patch {
    pub fn new(name: Vec<u8>, before: Option<Blob>, after: Option<Blob>) -> Self {
        let is_link = |blob: &Blob| blob.mode == Mode::Symlink;
        let steps = match (&before, &after) {
            (Some(old), Some(new)) if is_link(old) != is_link(new) => {
                vec![Step::new(before, None), Step::new(None, after)]
            }
            _ => vec![Step::new(before, after)],
        };
        Self { name, steps }
    }

    /// How many lines were added, and how many removed.
    pub fn counts(&self) -> (u64, u64) {
        let edits = self.steps.iter().flat_map(|step| step.hunks.iter().flatten().flatten());
        edits.filter(|edit| edit.tag() != DiffTag::Equal).fold((0, 0), |(added, removed), edit| {
            (added + edit.new_range().len() as u64, removed + edit.old_range().len() as u64)
        })
    }

    pub fn write(&self, out: &mut impl Write, binary: Binary) -> io::Result<()> {
        self.steps.iter().try_for_each(|step| step.write(out, &self.name, binary))
    }
}

impl Step {
    fn new(before: Option<Blob>, after: Option<Blob>) -> Self {
        let is_binary = bytes(&before).contains(&0) || bytes(&after).contains(&0);
        let hunks = (!is_binary).then(|| {
            let (old, new) = (lines(&before), lines(&after));
            let deadline = Some(Instant::now() + PATIENCE);
            let edits =
                similar::capture_diff_slices_deadline(Algorithm::Myers, &old, &new, deadline);
            similar::group_diff_ops(renumbered(edits), CONTEXT_LINES)
        });
        Self { before, after, hunks }
    }

    fn write(&self, out: &mut impl Write, name: &[u8], binary: Binary) -> io::Result<()> {
        let Self { before, after, hunks } = self;
        let (a, b) = (quoted("a/", name), quoted("b/", name));
        writeln!(out, "diff --git {a} {b}")?;
        let mut same_mode = String::new();
        match [before, after].map(|blob| blob.as_ref().map(|blob| octal(blob.mode))) {
            [Some(old), Some(new)] if old == new => same_mode = format!(" {old}"),
            [Some(old), Some(new)] => writeln!(out, "old mode {old}\nnew mode {new}")?,
            [Some(old), None] => writeln!(out, "deleted file mode {old}")?,
            [None, Some(new)] => writeln!(out, "new file mode {new}")?,
            [None, None] => {}
        }
        let (old_id, new_id) = (blob_id(before), blob_id(after));
        if old_id == new_id {
            return Ok(());
        }
        // Git checks a binary patch against the whole of both ids.
        let digits = if hunks.is_none() && binary == Binary::Literal { 40 } else { 7 };
        writeln!(out, "index {old_id:.digits$}..{new_id:.digits$}{same_mode}")?;
        let [a, b] = [(before, a), (after, b)]
            .map(|(blob, name)| if blob.is_some() { name } else { "/dev/null".into() });
        match hunks {
            None if binary == Binary::Summary => writeln!(out, "Binary files {a} and {b} differ"),
            None => {
                writeln!(out, "GIT binary patch")?;
                write_literal(out, bytes(after))?;
                write_literal(out, bytes(before))
            }
            Some(hunks) if hunks.is_empty() => Ok(()),
            Some(hunks) => {
                // The tab marks the end of a name that holds a space.
                let end = |name: &str| if name.contains(' ') { "\t" } else { "" };
                writeln!(out, "--- {a}{}\n+++ {b}{}", end(&a), end(&b))?;
                let (old, new) = (lines(before), lines(after));
                hunks.iter().try_for_each(|hunk| write_hunk(out, hunk, &old, &new))
            }
        }
    }
}

fn bytes(blob: &Option<Blob>) -> &[u8] {
    blob.as_ref().map_or(&[], |blob| &blob.bytes)
}

/// Git ends a line only at `\n`.
fn lines(blob: &Option<Blob>) -> Vec<&[u8]> {
    bytes(blob).split_inclusive(|&byte| byte == b'\n').collect()
}

/// An insertion's place in the old text, and a deletion's in the new, can be left stale when
/// `similar` slides it. Hunk headers need both.
fn renumbered(mut edits: Vec<DiffOp>) -> Vec<DiffOp> {
    let (mut old, mut new) = (0, 0);
    for edit in &mut edits {
        match edit {
            DiffOp::Insert { old_index, .. } => *old_index = old,
            DiffOp::Delete { new_index, .. } => *new_index = new,
            DiffOp::Equal { .. } | DiffOp::Replace { .. } => {}
        }
        (old, new) = (old + edit.old_range().len(), new + edit.new_range().len());
    }
    edits
}

fn write_hunk(
    out: &mut impl Write,
    hunk: &[DiffOp],
    old: &[&[u8]],
    new: &[&[u8]],
) -> io::Result<()> {
    let (Some(first), Some(last)) = (hunk.first(), hunk.last()) else { return Ok(()) };
    let span = |start: usize, end: usize| match end - start {
        0 => format!("{start},0"),
        1 => format!("{end}"),
        length => format!("{},{length}", start + 1),
    };
    let old_span = span(first.old_range().start, last.old_range().end);
    writeln!(out, "@@ -{old_span} +{} @@", span(first.new_range().start, last.new_range().end))?;
    let mut write = |sign: u8, lines: &[&[u8]]| {
        lines.iter().try_for_each(|line| {
            let end = if line.ends_with(b"\n") { "" } else { "\n\\ No newline at end of file\n" };
            out.write_all(&[&[sign], *line, end.as_bytes()].concat())
        })
    };
    hunk.iter().try_for_each(|edit| match edit.tag() {
        DiffTag::Equal => write(b' ', &old[edit.old_range()]),
        _ => write(b'-', &old[edit.old_range()]).and_then(|()| write(b'+', &new[edit.new_range()])),
    })
}

/// Deflated, and then in git's own base 85, each line led by a letter for its length.
fn write_literal(out: &mut impl Write, bytes: &[u8]) -> io::Result<()> {
    const DIGITS: &[u8; 85] =
        b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";
    writeln!(out, "literal {}", bytes.len())?;
    for chunk in miniz_oxide::deflate::compress_to_vec_zlib(bytes, 6).chunks(52) {
        let mut line = vec![DIGITS[9 + chunk.len()]];
        for group in chunk.chunks(4) {
            let value = u32::from_be_bytes([0, 1, 2, 3].map(|at| *group.get(at).unwrap_or(&0)));
            line.extend([4, 3, 2, 1, 0].map(|at| DIGITS[(value / 85_u32.pow(at) % 85) as usize]));
        }
        line.push(b'\n');
        out.write_all(&line)?;
    }
    writeln!(out)
}

fn octal(mode: Mode) -> &'static str {
    match mode {
        Mode::File => "100644",
        Mode::Executable => "100755",
        Mode::Symlink => "120000",
    }
}

fn blob_id(blob: &Option<Blob>) -> String {
    let Some(Blob { bytes, .. }) = blob else { return "0".repeat(40) };
    let header = format!("blob {}\0", bytes.len());
    hex::encode(Sha1::new().chain_update(header).chain_update(bytes).finalize())
}

/// A name that is not plain text is written as a C string.
fn quoted(prefix: &str, name: &[u8]) -> String {
    let is_odd = |character| is_deceptive(character) || matches!(character, '"' | '\\');
    if let Some(name) = str::from_utf8(name).ok().filter(|name| !name.contains(is_odd)) {
        return format!("{prefix}{name}");
    }
    let escaped = name.iter().map(|&byte| match byte {
        b'"' | b'\\' | b'\n' | b'\t' => byte.escape_ascii().to_string(),
        b' '..=b'~' => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    });
    format!("\"{prefix}{}\"", escaped.collect::<String>())
}

/// Keeps lines and tabs, and escapes all else that could steer a terminal.
pub fn for_people(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        for piece in chunk.valid().split_inclusive(['\n', '\t']) {
            let words = piece.trim_end_matches(['\n', '\t']);
            text.extend([&printable(words), &piece[words.len()..]]);
        }
        text.extend(chunk.invalid().escape_ascii().map(char::from));
    }
    text
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::process::Command;

    use proptest::prelude::*;

    use super::*;

    #[test]
    fn text_for_people_keeps_its_layout_and_nothing_else() {
        assert_eq!(for_people(b"\ta\\x41\r\n\x1b[2J\xff\n"), "\ta\\x41\\r\n\\x1b[2J\\xff\n");
    }

    fn content() -> impl Strategy<Value = Vec<u8>> {
        let pieces = ["a\n", "a\n", "a\n", "b\n", "\n", "c", "\r", "-- a\n", "\\ b\n"];
        let pieces = prop::collection::vec(prop::sample::select(pieces.to_vec()), 0..40);
        prop_oneof![5 => pieces.prop_map(|it| it.concat().into_bytes()), 1 => any::<Vec<u8>>()]
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(8))]
        #[test]
        fn git_applies_every_patch(files in prop::collection::vec((content(), content()), 50)) {
            let folder = tempfile::tempdir().unwrap();
            let mut patch = Vec::new();
            for (at, (old, new)) in files.iter().enumerate().filter(|(_, it)| it.0 != it.1) {
                fs::write(folder.path().join(at.to_string()), old).unwrap();
                let blob = |bytes: &Vec<u8>| Some(Blob { mode: Mode::File, bytes: bytes.clone() });
                let file = Patch::new(at.to_string().into(), blob(old), blob(new));
                file.write(&mut patch, Binary::Literal).unwrap();
            }
            fs::write(folder.path().join("patch"), patch).unwrap();
            let mut git = Command::new("git");
            git.args(["apply", "-v", "patch"]).current_dir(&folder).env("HOME", folder.path());
            let output = git.output().unwrap();
            let said = String::from_utf8_lossy(&output.stderr);
            prop_assert!(output.status.success() && !said.contains("offset"), "{said}");
            for (at, (_, new)) in files.iter().enumerate().filter(|(_, it)| it.0 != it.1) {
                prop_assert_eq!(&fs::read(folder.path().join(at.to_string())).unwrap(), new);
            }
        }
    }
}
