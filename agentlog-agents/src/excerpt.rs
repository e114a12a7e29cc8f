//! Scrubs a prompt, an input or an output whole, and cuts from it what a ledger line has room for.

use agentlog_ledger::event::claim::Excerpt;
use agentlog_patterns::scrub::Scrubber;
use serde_json::Value;

pub const MAX_NAME: usize = 512;
pub const MAX_CONTENT: usize = 2 << 10;
pub const MAX_TEXT: usize = 16 << 10;

pub fn of_text(original: &str, limit: usize, scrubber: &Scrubber) -> Excerpt {
    let whole = scrubber.text(original);
    let text = whole[..whole.floor_char_boundary(limit)].to_owned();
    Excerpt { cut: text.len() < whole.len(), text, ..standing_for(original, &whole, scrubber) }
}

/// The text is always valid JSON, unless there is no value at all. With `only`, every other field
/// is withheld.
pub fn of_json(value: &Value, only: Option<&[&str]>, scrubber: &Scrubber) -> Excerpt {
    if value.is_null() {
        return Excerpt::default();
    }
    let mut clean = value.clone();
    scrubber.json(&mut clean);
    let mut excerpt = standing_for(&value.to_string(), &clean.to_string(), scrubber);
    if let (Some(fields), Some(only)) = (clean.as_object_mut(), only) {
        let before = fields.len();
        fields.retain(|name, _| only.contains(&name.as_str()));
        if fields.len() < before {
            excerpt.withhold();
        }
    }
    excerpt.cut |= shorten(&mut clean, &mut { MAX_TEXT });
    Excerpt { text: clean.to_string(), ..excerpt }
}

fn standing_for(original: &str, whole: &str, scrubber: &Scrubber) -> Excerpt {
    Excerpt {
        size: original.len() as u64,
        fingerprint: scrubber.fingerprint(original.as_bytes()),
        secrets: scrubber.fingerprints_in(whole),
        whole: Some(whole.into()),
        ..Excerpt::default()
    }
}

/// Drops whatever does not fit in `room`, and returns whether there was any.
fn shorten(value: &mut Value, room: &mut usize) -> bool {
    let mut cut = false;
    *room = room.saturating_sub(8);
    match value {
        Value::String(text) => {
            cut = text.len() > MAX_CONTENT;
            text.truncate(text.floor_char_boundary(MAX_CONTENT));
            *room = room.saturating_sub(text.len());
        }
        Value::Array(items) => items.retain_mut(|item| {
            let fits = *room > 0;
            cut |= !fits || shorten(item, room);
            fits
        }),
        Value::Object(fields) => fields.retain(|name, item| {
            let fits = *room > 0 && name.len() <= MAX_NAME;
            if fits {
                *room = room.saturating_sub(name.len());
            }
            cut |= !fits || shorten(item, room);
            fits
        }),
        _ => {}
    }
    cut
}
