//! Finds the values of the secrets that a session could hold. They are never written anywhere.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use aho_corasick::AhoCorasick;

use super::spellings::{self, Spelling};

/// The automaton holds only the end of each spelling, which keeps it small and quick to rebuild.
const ANCHOR: usize = 16;
const SHORTEST: usize = 6;
/// A spelling shorter than this counts only as a word of its own.
const SURE: usize = 10;
const MAX_VALUES: usize = 2048;
const MAX_VALUE_BYTES: usize = 16 << 10;
const MAX_BYTES: usize = 8 << 20;
/// Bounds the work for each anchor that is found.
const MAX_PER_ANCHOR: usize = 32;

#[derive(Default)]
pub struct Known {
    values: HashSet<blake3::Hash>,
    fingerprints: HashSet<String>,
    bytes: usize,
    /// By anchor, the spellings that end with it and their fingerprints.
    spellings: HashMap<Vec<u8>, Vec<(Spelling, String)>>,
    anchors: Option<AhoCorasick>,
}

pub struct Match {
    pub place: Range<usize>,
    pub fingerprint: String,
}

impl Known {
    /// Takes values with their fingerprints, and returns whether there was room for all.
    pub fn add<'a>(&mut self, values: impl Iterator<Item = (&'a str, String)>) -> bool {
        let (before, mut had_room) = (self.spellings.len(), true);
        for (value, fingerprint) in values {
            had_room &= self.add_one(value, fingerprint);
        }
        if self.spellings.len() > before {
            let anchors = AhoCorasick::new(self.spellings.keys());
            self.anchors = Some(anchors.expect("the anchors are few and short"));
        }
        had_room
    }

    fn add_one(&mut self, value: &str, fingerprint: String) -> bool {
        let hash = blake3::hash(value.as_bytes());
        if self.values.contains(&hash) {
            return true;
        }
        if self.values.len() >= MAX_VALUES
            || self.bytes >= MAX_BYTES
            || value.len() > MAX_VALUE_BYTES
        {
            return false;
        }
        let mut had_room = true;
        for spelling in spellings::of(value).into_iter().filter(|it| it.folded.len() >= SHORTEST) {
            let anchor = &spelling.folded[spelling.folded.len().saturating_sub(ANCHOR)..];
            let alike = self.spellings.entry(anchor.into()).or_default();
            if alike.len() < MAX_PER_ANCHOR {
                self.bytes += spelling.folded.len();
                alike.push((spelling, fingerprint.clone()));
            } else {
                had_room = false;
            }
        }
        self.values.insert(hash);
        self.fingerprints.insert(fingerprint);
        had_room
    }

    pub fn has_fingerprint(&self, fingerprint: &str) -> bool {
        self.fingerprints.contains(fingerprint)
    }

    /// In order, and without overlaps.
    pub fn find(&self, text: &[u8]) -> Vec<Match> {
        let Some(anchors) = self.anchors.as_ref().filter(|_| text.len() >= SHORTEST) else {
            return Vec::new();
        };
        let folded = spellings::folded(text);
        let mut found = Vec::new();
        for anchor in anchors.find_overlapping_iter(&folded) {
            let (before, alike) =
                (&folded[..anchor.end()], &self.spellings[&folded[anchor.range()]]);
            let whole = alike.iter().filter(|(spelling, _)| before.ends_with(&spelling.folded));
            found.extend(whole.map(|it| (before.len() - it.0.folded.len()..before.len(), it)));
        }
        if found.is_empty() {
            return Vec::new();
        }
        found.sort_by_key(|(place, _)| (place.start, usize::MAX - place.end));

        let edges = found.iter().flat_map(|(place, _)| [place.start, place.end - 1]);
        let origins = origins(text, edges.collect());
        let mut matches: Vec<Match> = Vec::new();
        for (place, (spelling, fingerprint)) in found {
            let place = origins[&place.start].start..origins[&(place.end - 1)].end;
            if spelling.folded.len() < SURE && !is_own_word(text, &place) {
                continue;
            }
            let Range { start, end } = with_spill(text, place, spelling.spills);
            let place = start.max(matches.last().map_or(0, |last| last.place.end))..end;
            if !place.is_empty() {
                matches.push(Match { place, fingerprint: fingerprint.clone() });
            }
        }
        matches
    }
}

/// Where in `text` each of these bytes of its folded form comes from.
fn origins(text: &[u8], mut wanted: Vec<usize>) -> HashMap<usize, Range<usize>> {
    wanted.sort_unstable_by(|one, other| other.cmp(one));
    wanted.dedup();
    let (mut origins, mut index) = (HashMap::new(), 0);
    spellings::fold(text, |_, place| {
        origins.extend(wanted.pop_if(|next| *next == index).map(|index| (index, place)));
        index += 1;
    });
    origins
}

fn is_own_word(text: &[u8], place: &Range<usize>) -> bool {
    let neighbours = [text[..place.start].last(), text.get(place.end)];
    !neighbours.into_iter().flatten().any(u8::is_ascii_alphanumeric)
}

fn with_spill(text: &[u8], place: Range<usize>, [before, after]: [bool; 2]) -> Range<usize> {
    let is_digit = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/-_".contains(byte);
    let before = before && text[..place.start].last().is_some_and(is_digit);
    let after = after && text.get(place.end).is_some_and(is_digit);
    let end = place.end + usize::from(after);
    let padding = text[end..].iter().take_while(|byte| after && **byte == b'=').count();
    place.start - usize::from(before)..end + padding
}
