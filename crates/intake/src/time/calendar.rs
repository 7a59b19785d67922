//! Times written as a date and a clock reading.

use jiff::civil::Date;

use super::cursor::Cursor;
use super::day::{self, Day};
use super::zone::{self, Zone};
use super::{SECOND, Stamp};

/// A date and a clock reading at the start of `text`.
pub fn moment(text: &[u8]) -> Option<Stamp> {
    let mut cursor = Cursor::new(text);
    let day = day::parse(&mut cursor)?;
    let is_compact = cursor.at == 8 && text[..8].iter().all(u8::is_ascii_digit);
    let date_end = cursor.at;
    cursor.mark(b"Tt_:-,\t");
    cursor.spaces();
    let _ = cursor.rest().first().is_some_and(u8::is_ascii_digit)
        || cursor.literal("at ")
        || cursor.literal("- ");
    if cursor.at == date_end && !is_compact {
        return None;
    }
    on_day(cursor, day, is_compact)
}

/// A text that is a date and no more, which stands for its midnight.
pub fn date_alone(text: &[u8]) -> Option<Stamp> {
    let mut cursor = Cursor::new(text);
    let day = day::parse(&mut cursor).filter(|day| !matches!(day, Day::Yearless { .. }))?;
    let end = cursor.at as u32;
    cursor.rest().is_empty().then_some(Stamp {
        day: Some(day),
        nanos: 0,
        zone: Zone::Unsaid,
        start: 0,
        end,
    })
}

/// The clock reading at the start of `text`, on the day of `date`.
pub fn clock_on(text: &[u8], date: &Stamp) -> Option<Stamp> {
    on_day(Cursor::new(text), date.day?, false)
}

/// glog's and klog's `I0304 05:06:07.123456`, which Kubernetes writes.
pub fn glog(text: &[u8]) -> Option<Stamp> {
    let mut cursor = Cursor::new(text);
    cursor.mark(b"IWEF")?;
    if cursor.next_digits().len() != 4 {
        return moment(cursor.rest())
            .filter(|_| cursor.next_digits().len() == 8)
            .map(|it| it.shifted(1));
    }
    let day = day::yearless(cursor.digits(2), cursor.digits(2))?;
    cursor.mark(b" ")?;
    on_day(cursor, day, false).map(|stamp| Stamp { start: 1, ..stamp })
}

/// Reads the clock, the zone, and the year that `ctime` puts after them.
#[inline(always)]
fn on_day(mut cursor: Cursor, mut day: Day, is_compact: bool) -> Option<Stamp> {
    let nanos = time_of_day(&mut cursor, is_compact)?;
    let (zone, zone_bytes) = zone::parse(cursor.rest());
    let mut end = cursor.at + if cursor.rest().starts_with(b" ") { 0 } else { zone_bytes };
    cursor.at += zone_bytes;
    if let Day::Yearless { month, day: day_of_month } = day
        && cursor.mark(b" ").is_some()
        && let Some(year @ 1970..2100) = cursor.number(4..=4)
        && matches!(cursor.rest(), [] | [b' ' | b']' | b'\t' | b',', ..] | [b':', b' ', ..])
    {
        (day, end) = (Day::Known(Date::new(year, month, day_of_month).ok()?), cursor.at);
    }
    Some(Stamp { day: Some(day), nanos, zone, start: 0, end: end as u32 })
}

/// Nanoseconds since midnight.
fn time_of_day(cursor: &mut Cursor, is_compact: bool) -> Option<i64> {
    let (mut hour, minute, second) = if let Some([hour, minute, second]) = cursor.three(b"00:00:00")
    {
        (hour, minute, Some(second))
    } else if is_compact && let length @ (4 | 6) = cursor.next_digits().len() {
        (cursor.digits(2), cursor.digits(2), (length == 6).then(|| cursor.digits(2)))
    } else {
        let (hour, mark, minute) =
            (cursor.number(1..=2)?, cursor.mark(b":.-")?, cursor.number(2..=2)?);
        let has_second = matches!(cursor.rest(), [next, b'0'..=b'9', ..] if *next == mark);
        if has_second {
            cursor.at += 1;
            (hour, minute, Some(cursor.number(2..=2)?))
        } else {
            (hour, Some(minute).filter(|_| mark == b':')?, None)
        }
    };
    let mut fraction = 0;
    if let (Some(_), [mark @ (b'.' | b',' | b':'), ..]) = (second, cursor.rest()) {
        let digits = super::split_digits(&cursor.rest()[1..]).0;
        if if *mark == b':' {
            digits.len() == 3 && cursor.rest().get(4) != Some(&b'.')
        } else {
            !digits.is_empty()
        } {
            const UNITS: [u32; 9] =
                [100_000_000, 10_000_000, 1_000_000, 100_000, 10_000, 1_000, 100, 10, 1];
            let nanos =
                digits.iter().zip(UNITS).map(|(digit, unit)| u32::from(digit - b'0') * unit);
            fraction = nanos.sum::<u32>().into();
            cursor.at += 1 + digits.len();
        }
    }
    if (1..=12).contains(&hour)
        && let Some(is_afternoon) = half_of_day(cursor)
    {
        hour = hour % 12 + 12 * i16::from(is_afternoon);
    }
    let second = second.unwrap_or(0);
    let seconds = i64::from(hour) * 3600 + i64::from(minute) * 60 + i64::from(second);
    (hour < 24 && minute < 60 && second <= 60).then_some(seconds * SECOND + fraction)
}

/// Takes `AM` or `PM`, and says whether it was the second. Java puts a narrow space before it.
#[inline]
fn half_of_day(cursor: &mut Cursor) -> Option<bool> {
    let mut ahead = *cursor;
    let _ = ahead.mark(b" ").is_some() || ahead.literal("\u{202f}");
    let half = ahead.mark(b"AaPp")?;
    ahead.mark(b"Mm")?;
    if ahead.rest().first().is_some_and(|byte| byte.is_ascii_alphanumeric() || b"_=".contains(byte))
    {
        return None;
    }
    *cursor = ahead;
    Some(half.eq_ignore_ascii_case(&b'p'))
}
