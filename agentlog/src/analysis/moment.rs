//! Times as people type them.

use std::str::FromStr;

use jiff::civil::{DateTime, Time};
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp, Zoned};

/// A time that may depend on the session that it is asked of. Parse it with clap.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Moment {
    At(Timestamp),
    /// In UTC, as every time is shown.
    TimeOfDay(Time),
    AfterStart(jiff::SignedDuration),
}

const FORMS: &str = "write a time such as 09:14, 2026-03-01 09:14:30, 2026-03-01T10:14+01:00, \
    `10m ago`, yesterday, or +90s for a time after the session began (UTC unless it says otherwise)";

impl Moment {
    /// The instant meant, for a session that began at `started`.
    pub fn resolve(self, started: Timestamp) -> Timestamp {
        match self {
            Self::At(time) => time,
            Self::AfterStart(span) => started.checked_add(span).unwrap_or(Timestamp::MAX),
            Self::TimeOfDay(time) => {
                let same_day = utc(started.to_zoned(TimeZone::UTC).date().to_datetime(time));
                let same_day = same_day.unwrap_or(started);
                // `00:10` of a session that began at 23:50 is on the next day.
                let hours = jiff::SignedDuration::from_hours;
                match same_day.duration_until(started) > hours(12) {
                    true => same_day.checked_add(hours(24)).unwrap_or(same_day),
                    false => same_day,
                }
            }
        }
    }

    fn parse(text: &str, now: &Zoned) -> Option<Self> {
        let text = text.trim().to_lowercase();
        let text = text.strip_suffix("utc").unwrap_or(&text).trim_end();
        let today = now.date();
        for (word, day) in [("today", today), ("yesterday", today.yesterday().ok()?)] {
            if let Some(rest) = text.strip_prefix(word).map(str::trim) {
                let time = if rest.is_empty() { Time::midnight() } else { time_of_day(rest)? };
                return utc(day.to_datetime(time)).map(Self::At);
            }
        }
        if text == "now" {
            return Some(Self::At(now.timestamp()));
        }
        if let Some(span) = text.strip_prefix('+') {
            return span.parse::<Span>().ok()?.to_duration(now).ok().map(Self::AfterStart);
        }
        if let Some(seconds) = text.strip_prefix('@') {
            return Timestamp::from_second(seconds.parse().ok()?).ok().map(Self::At);
        }
        if let Some(time) = time_of_day(text) {
            return Some(Self::TimeOfDay(time));
        }
        if let Some(time) = text.parse().ok().or_else(|| utc(text.parse().ok()?)) {
            return Some(Self::At(time));
        }
        let span: Span = text.parse().ok().filter(|_| !text.contains(':'))?;
        Some(Self::At(now.checked_sub(span.abs()).ok()?.timestamp()))
    }
}

impl FromStr for Moment {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Self::parse(text, &Timestamp::now().to_zoned(TimeZone::UTC)).ok_or(FORMS)
    }
}

fn time_of_day(text: &str) -> Option<Time> {
    let text = text.strip_suffix('z').unwrap_or(text);
    ["%H:%M", "%H:%M:%S%.f", "%I:%M %p", "%I %p"]
        .into_iter()
        .find_map(|form| Time::strptime(form, text).ok())
}

fn utc(time: DateTime) -> Option<Timestamp> {
    TimeZone::UTC.to_timestamp(time).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn resolved(text: &str) -> Option<String> {
        let now = "2026-03-05T12:00[UTC]".parse().unwrap();
        let started = "2026-03-01T20:00Z".parse().unwrap();
        Some(Moment::parse(text, &now)?.resolve(started).to_string())
    }

    #[test]
    fn times_are_read_as_people_type_them() {
        for (typed, meant) in [
            ("20:14", "2026-03-01T20:14:00Z"),
            ("19:59:30.5 UTC", "2026-03-01T19:59:30.5Z"),
            ("0:10", "2026-03-02T00:10:00Z"),
            ("9pm", "2026-03-01T21:00:00Z"),
            ("2026-03-02", "2026-03-02T00:00:00Z"),
            ("2026-03-02 09:14", "2026-03-02T09:14:00Z"),
            ("2026-03-02T10:14+01:00", "2026-03-02T09:14:00Z"),
            ("2026-03-02T09:14:00.000001Z", "2026-03-02T09:14:00.000001Z"),
            ("10m", "2026-03-05T11:50:00Z"),
            ("-1h30m", "2026-03-05T10:30:00Z"),
            ("2 days ago", "2026-03-03T12:00:00Z"),
            ("Yesterday 9:30", "2026-03-04T09:30:00Z"),
            ("+90s", "2026-03-01T20:01:30Z"),
            ("@1700000000", "2023-11-14T22:13:20Z"),
        ] {
            assert_eq!(resolved(typed).as_deref(), Some(meant), "{typed}");
        }
    }

    #[test]
    fn what_is_not_a_time_is_refused() {
        for typed in ["", "soon", "25:00", "25:00:00", "12", "2026-13-01", "+", "99999999999y"] {
            assert_eq!(resolved(typed), None, "{typed}");
        }
    }
}
