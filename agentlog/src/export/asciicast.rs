//! Writes a session's transcript as an asciicast (version 2), which asciinema plays.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::FileExt;

use agentlog_ledger::contents::FOLDER;
use agentlog_ledger::contents::{MAX_FRAME_BYTES, TRANSCRIPT};
use agentlog_ledger::event::content::Transcript;
use agentlog_ledger::store::{Session, Verified};
use agentlog_ledger::text::{is_deceptive, printable};
use agentlog_patterns::escapes::{self, Kind};
use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::gaps;

/// What a player assumes for output that went to a pipe.
const DEFAULT_SIZE: (u16, u16) = (80, 24);
/// A sequence that only draws is never this long.
const MAX_SEQUENCE: usize = 256;

type CastEvent = (f64, String, String);

/// Each frame is checked against the line that sealed it before any of it is written.
pub fn write(verified: &Verified, out: &mut impl Write) -> Result<()> {
    let session = &verified.session;
    let id = session.id().short();
    let mut frames: Vec<Transcript> = Vec::new();
    for lines in verified.read()? {
        for line in lines?.of_kind("transcript") {
            frames.push(serde_json::from_str(line)?);
        }
    }
    ensure!(
        !frames.is_empty(),
        "session {id} has no transcript; record one with `run --transcript`"
    );
    let file = session
        .side_file(&format!("{FOLDER}/{TRANSCRIPT}"))
        .with_context(|| format!("the transcript of session {id} was erased or left out"))?;

    let mut cast =
        Cast { out, session, gaps: gaps::statement(&verified.report), screen: None, latest: 0.0 };
    for frame in &frames {
        let events = read_frame(&file, frame).with_context(|| {
            format!("the transcript of session {id} is damaged at byte {}", frame.offset)
        })?;
        events.into_iter().try_for_each(|event| cast.add(event))?;
    }
    Ok(())
}

fn read_frame(file: &File, sealed: &Transcript) -> Result<Vec<CastEvent>> {
    ensure!(sealed.length <= MAX_FRAME_BYTES as u64, "the frame is too long");
    let mut frame = vec![0; sealed.length as usize];
    file.read_exact_at(&mut frame, sealed.offset)?;
    ensure!(blake3::hash(&frame).to_string() == sealed.hash, "it is not what was sealed");
    let text = String::from_utf8(zstd::bulk::decompress(&frame, MAX_FRAME_BYTES)?)?;
    let after_salt = text.lines().skip(1);
    Ok(after_salt.map(serde_json::from_str).collect::<Result<_, _>>()?)
}

struct Cast<'a, W> {
    out: &'a mut W,
    session: &'a Session,
    gaps: Option<Value>,
    /// Absent until the header is written.
    screen: Option<Screen>,
    latest: f64,
}

impl<W: Write> Cast<'_, W> {
    fn add(&mut self, (time, code, data): CastEvent) -> Result<()> {
        let size = (code == "r").then(|| parse_size(&data));
        let Some(screen) = &mut self.screen else {
            self.write_header(size.flatten().unwrap_or(DEFAULT_SIZE))?;
            self.screen = Some(Screen { is_piped: size.is_none(), unfinished: String::new() });
            return if size.is_some() { Ok(()) } else { self.add((time, code, data)) };
        };
        let data = match size {
            Some(Some((columns, rows))) => format!("{columns}x{rows}"),
            None if code == "o" => screen.drawing_only(&data),
            _ => String::new(),
        };
        if !data.is_empty() {
            // Two streams are held back separately, but a player needs times that never go back.
            self.latest = self.latest.max(time);
            writeln!(self.out, "{}", json!([self.latest, code, data]))?;
        }
        Ok(())
    }

    fn write_header(&mut self, (width, height): (u16, u16)) -> Result<()> {
        let mut header = json!({"version": 2, "width": width, "height": height});
        if let Some(ledger) = self.session.header() {
            header["timestamp"] = ledger.started.as_second().into();
        }
        if let Some(command) = &self.session.intro().command {
            header["command"] = printable(&shell_words::join(&command.argv)).into();
        }
        if let Some(gaps) = self.gaps.take() {
            header["agentlog"] = gaps;
        }
        Ok(writeln!(self.out, "{header}")?)
    }
}

fn parse_size(size: &str) -> Option<(u16, u16)> {
    let (columns, rows) = size.split_once('x')?;
    Some((columns.parse().ok()?, rows.parse().ok()?))
        .filter(|&(columns, rows)| columns > 0 && rows > 0)
}

/// A player sends the output to a real terminal, where some sequences do more than draw: they set
/// the clipboard, or make the terminal type an answer at the viewer's next prompt.
struct Screen {
    /// No terminal was there to return the cursor at each newline.
    is_piped: bool,
    unfinished: String,
}

impl Screen {
    fn drawing_only(&mut self, output: &str) -> String {
        let output = std::mem::take(&mut self.unfinished) + output;
        let mut drawn = String::with_capacity(output.len());
        for (kind, range) in escapes::split(&output) {
            let piece = &output[range];
            match kind {
                Kind::Text => drawn.extend(
                    piece.chars().filter(|&it| !is_deceptive(it) || "\n\r\t\x08".contains(it)),
                ),
                Kind::Unfinished if piece.len() < MAX_SEQUENCE => self.unfinished = piece.into(),
                Kind::Style | Kind::Sequence if only_draws(piece) => drawn.push_str(piece),
                _ => {}
            }
        }
        if self.is_piped { drawn.replace('\n', "\r\n") } else { drawn }
    }
}

fn only_draws(sequence: &str) -> bool {
    let is_numbers = |text: &[u8]| text.iter().all(|byte| (b'0'..=b';').contains(byte));
    match &sequence.as_bytes()[1..] {
        // Wrapping, the cursor's visibility, the alternate screen and synchronised updates.
        [b'[', b'?', mode @ .., b'h' | b'l'] => {
            matches!(mode, b"7" | b"25" | b"47" | b"1047" | b"1049" | b"2026")
        }
        [b'[', parameters @ .., last] => {
            is_numbers(parameters) && b"@ABCDEFGHJKLMPSTX`bdfmrsu".contains(last)
        }
        rest => matches!(rest, b"7" | b"8" | b"D" | b"E" | b"M" | b"(0" | b"(B"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_sequences_that_draw_are_played_however_they_are_split() {
        let output = "a\x1b[1;31mb\x1b[6n\x1b]52;c;eA==\x07\x1bP$q\x1b\\\
            \u{9b}\x05\x1b[?1004h\x1b[?25lc\x1b[2J\r\n";
        for (at, _) in output.char_indices() {
            let mut screen = Screen { is_piped: false, unfinished: String::new() };
            let played = screen.drawing_only(&output[..at]) + &screen.drawing_only(&output[at..]);
            assert_eq!(played, "a\x1b[1;31mb\x1b[?25lc\x1b[2J\r\n");
        }
    }
}
