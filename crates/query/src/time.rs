//! Times and spans as users write them.

use jiff::tz::Offset;
use jiff::{Span, Timestamp, civil};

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
#[inline]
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
    let time = if let Ok(millis) = text.parse() {
        nanos(millis)
    } else if let Some(time) = relative(text, now) {
        time
    } else if let Ok(instant) = text.parse::<Timestamp>() {
        instant.as_nanosecond()
    } else {
        zoneless(text).ok_or_else(|| TimeError(shortened(text, 60)))?
    };
    Ok(time.clamp(i64::MIN.into(), i64::MAX.into()) as i64)
}

/// Whether [`parse_time`] reads `text` as an age.
pub fn is_age(text: &str) -> bool {
    text.trim() != "now" && relative(text.trim(), 0).is_some()
}

fn nanos(millis: i64) -> i128 {
    i128::from(millis) * i128::from(NANOS_PER_MILLI)
}

/// `now` or an age; then perhaps `@unit`, which rounds down in UTC, and offsets, as in `2d@d+6h`. After
/// `calendar:`, months and years have their true lengths.
fn relative(text: &str, now: i64) -> Option<i128> {
    let plain = text.strip_prefix("calendar:");
    let shifted = |time: i128, sign: i64, span: &str| {
        let (count, unit_millis) = count_and_unit(span.trim())?;
        match months_in(unit_millis).filter(|_| plain.is_some()) {
            Some(months) => {
                let months =
                    Span::new().try_months(count.checked_mul(sign * i64::from(months))?).ok()?;
                Some(from_clock(on_clock(time)?.checked_add(months).ok()?))
            }
            None => time.checked_add(nanos(count.checked_mul(sign * unit_millis)?)),
        }
    };
    let text = plain.unwrap_or(text);
    let (age, snap) = text.split_once('@').map_or((text, None), |(age, snap)| (age, Some(snap)));
    let time = if age.trim() == "now" { now.into() } else { shifted(now.into(), -1, age)? };
    let Some(snap) = snap else { return Some(time) };
    let mut parts = snap.split(['+', '-']);
    let unit_millis = unit_millis(parts.next()?.trim())?;
    let time = match months_in(unit_millis) {
        Some(months) => {
            let clock = on_clock(time)?;
            let month = clock.month() - (clock.month() - 1) % months;
            from_clock(civil::Date::new(clock.year(), month, 1).ok()?.into())
        }
        // The epoch was a Thursday, and weeks start on Monday.
        None => time - (time + nanos(3 * DAY_MILLIS)).rem_euclid(nanos(unit_millis)),
    };
    let mut offsets = snap.matches(['+', '-']).zip(parts);
    offsets
        .try_fold(time, |time, (sign, span)| shifted(time, if sign == "+" { 1 } else { -1 }, span))
}

fn months_in(unit_millis: i64) -> Option<i8> {
    Some((unit_millis / (30 * DAY_MILLIS)) as i8).filter(|&months| months > 0)
}

fn on_clock(time: i128) -> Option<civil::DateTime> {
    Some(Offset::UTC.to_datetime(Timestamp::from_nanosecond(time).ok()?))
}

fn from_clock(time: civil::DateTime) -> i128 {
    time.duration_since(Offset::UTC.to_datetime(Timestamp::UNIX_EPOCH)).as_nanos()
}

fn zoneless(text: &str) -> Option<i128> {
    // The parser would drop a zone in brackets without a word.
    if text.contains('[') {
        return None;
    }
    text.strip_suffix('Z').unwrap_or(text).parse().ok().map(from_clock)
}

/// Reads a length of time such as `15m` or `2 days`.
pub(crate) fn parse_span_millis(text: &str) -> Option<i64> {
    let (count, unit_millis) = count_and_unit(text)?;
    count.checked_mul(unit_millis)
}

fn count_and_unit(text: &str) -> Option<(i64, i64)> {
    let (count, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit())?);
    Some((count.parse().ok()?, unit_millis(unit.trim_start())?))
}

fn unit_millis(unit: &str) -> Option<i64> {
    UNITS.iter().find(|(names, _)| names.contains(&unit)).map(|(_, millis)| *millis)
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
            ("now@w", 1_772_409_600 * SECOND),
            ("2d@d+6h", (1_772_409_600 + 6 * 3600) * SECOND),
            ("now@q", 1_767_225_600 * SECOND),
            ("calendar:1mon", NOW - 28 * 86_400 * SECOND),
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
