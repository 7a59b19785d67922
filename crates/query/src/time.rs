//! Times and spans as users write them.

use jiff::fmt::strtime;
use jiff::tz::{Offset, TimeZone, TimeZoneDatabase};
use jiff::{Timestamp, civil};

use crate::error::shortened;

pub(crate) const NANOS_PER_MILLI: i64 = 1_000_000;
const DAY_MILLIS: i64 = 86_400_000;

const UNITS: [(&[&str], i64); 9] = [
    (&["ms", "millis", "millisecond", "milliseconds"], 1),
    (&["s", "sec", "secs", "second", "seconds"], 1000),
    (&["m", "min", "mins", "minute", "minutes"], 60_000),
    (&["h", "hr", "hrs", "hour", "hours"], 3_600_000),
    (&["d", "day", "days"], DAY_MILLIS),
    (&["w", "week", "weeks"], 7 * DAY_MILLIS),
    (&["mon", "month", "months"], 30 * DAY_MILLIS),
    (&["q", "qtr", "qtrs", "quarter", "quarters"], 90 * DAY_MILLIS),
    (&["y", "yr", "yrs", "year", "years"], 365 * DAY_MILLIS),
];

/// The millisecond that a time falls in.
pub(crate) fn to_millis(nanos: i64) -> i64 {
    nanos.div_euclid(NANOS_PER_MILLI)
}

/// A start or end that is not a time.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error(
    "`{0}` is not a time; write 2026-03-04T05:06:07Z, 2026-03-04, epoch milliseconds, \
     an age such as 15m or 7d, or now"
)]
pub struct TimeError(String);

/// Reads the start or end of a search, as nanoseconds since the epoch. An age counts back from `now`.
///
/// A time without a zone is UTC. One that 64 bits cannot hold becomes the nearest that they can, which
/// selects the same events.
pub fn parse_time(text: &str, now: i64) -> Result<i64, TimeError> {
    let text = text.trim();
    let nanos = |millis: i64| i128::from(millis) * i128::from(NANOS_PER_MILLI);
    let time = if text == "now" {
        now.into()
    } else if let Ok(millis) = text.parse() {
        nanos(millis)
    } else if let Some(age) = parse_span_millis(text) {
        i128::from(now) - nanos(age)
    } else if let Ok(instant) = text.parse::<Timestamp>() {
        instant.as_nanosecond()
    } else {
        zoneless(text).ok_or_else(|| TimeError(shortened(text, 60)))?
    };
    Ok(time.clamp(i64::MIN.into(), i64::MAX.into()) as i64)
}

/// Whether [`parse_time`] reads `text` as an age.
pub fn is_age(text: &str) -> bool {
    parse_span_millis(text.trim()).is_some()
}

fn zoneless(text: &str) -> Option<i128> {
    // The parser would drop a zone in brackets without a word.
    if text.contains('[') {
        return None;
    }
    let time: civil::DateTime = text.strip_suffix('Z').unwrap_or(text).parse().ok()?;
    let epoch = Offset::UTC.to_datetime(Timestamp::UNIX_EPOCH);
    Some(time.duration_since(epoch).as_nanos())
}

/// Reads a length of time such as `15m` or `2 days`.
pub(crate) fn parse_span_millis(text: &str) -> Option<i64> {
    let (count, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit())?);
    let (_, millis) = UNITS.iter().find(|(names, _)| names.contains(&unit.trim_start()))?;
    count.parse::<i64>().ok()?.checked_mul(*millis)
}

/// Reads a zone such as `Europe/Oslo`, `Z`, `+02:00` or `GMT-5`.
pub(crate) fn parse_zone(text: &str) -> Option<TimeZone> {
    match text.trim_start_matches("UTC").trim_start_matches("GMT") {
        "" | "Z" if !text.is_empty() => Some(TimeZone::UTC),
        offset if offset.starts_with(['+', '-']) => {
            let in_hours = || Offset::from_hours(offset.parse().ok()?).ok();
            let in_full = |format| strtime::parse(format, offset).ok()?.offset();
            in_full("%:z").or_else(|| in_full("%z")).or_else(in_hours).map(TimeZone::fixed)
        }
        _ => TimeZoneDatabase::bundled().get(text).ok(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOW: i64 = 1_772_600_767_000_000_000;
    const SECOND: i64 = 1_000_000_000;

    #[test]
    fn reads_every_form() {
        for (text, expected) in [
            ("now", NOW),
            ("2026-03-04T05:06:07Z", NOW),
            ("2026-03-04T10:36:07.5+05:30", NOW + SECOND / 2),
            ("2026-03-04 05:06:07", NOW),
            ("2026-03-04", NOW - (5 * 3600 + 6 * 60 + 7) * SECOND),
            ("1772600767000", NOW),
            ("-1000", -SECOND),
            ("15m", NOW - 900 * SECOND),
            ("2 days", NOW - 2 * 86_400 * SECOND),
            ("0001-01-01", i64::MIN),
            ("9999-12-31T23:59:59Z", i64::MAX),
            ("1000y", i64::MIN),
        ] {
            assert_eq!(parse_time(text, NOW), Ok(expected), "{text}");
        }
    }

    #[test]
    fn refuses_the_rest() {
        for text in ["", "soon", "15x", "m", "2026-13-01", "2026-03-04T05:06[Europe/Berlin]"] {
            assert_eq!(parse_time(text, NOW), Err(TimeError(text.into())));
        }
    }
}
