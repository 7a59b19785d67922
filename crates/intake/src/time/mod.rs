//! Times as logs write them, read exactly: no value passes through a float.

mod calendar;
mod clock;
mod cursor;
mod day;
mod epoch;
mod keys;
mod zone;

pub use calendar::{date_alone, moment};
pub use clock::{Clock, Unusable, Zoned};
pub use day::{DateOrder, Day, Numeric, Orders};
use jiff::tz::TimeZone;
use kerf_segment::bits_where;
pub use keys::{Finder, Rank};
use zone::Zone;
pub use zone::parse_zone;

use crate::formats::text::{is_level, skip_colours};
use crate::span::find;

const SECOND: i64 = 1_000_000_000;
/// How many words, and how many bytes of them, may come before a line's time.
const MAX_PREFIX_WORDS: usize = 4;
const MAX_PREFIX_BYTES: usize = 96;
/// What the lines of AWS's load balancers start with.
const SCHEMES: [&[u8]; 5] = [b"http", b"https", b"grpcs", b"ws", b"wss"];

/// What a text says of a time, and where. A [`Clock`] makes an instant of it.
#[derive(Debug, Clone)]
pub struct Stamp {
    /// `None` for a count since 1970.
    pub day: Option<Day>,
    /// Since the start of that day, or of 1970.
    nanos: i64,
    zone: Zone,
    /// Where its text starts.
    pub start: u32,
    /// Where its text ends, not counting a zone that is set apart by a space.
    pub end: u32,
}

impl Stamp {
    /// Whether it is a number that may as well be a duration or an id.
    fn is_doubtful(&self) -> bool {
        self.day.is_none() && !epoch::LIKELY_NANOS.contains(&self.nanos)
    }

    /// The same stamp, for a text that has `offset` more bytes in front.
    pub fn shifted(self, offset: usize) -> Self {
        Self { start: self.start + offset as u32, end: self.end + offset as u32, ..self }
    }
}

/// The time that a line of text starts with.
pub fn leading(line: &[u8]) -> Option<Stamp> {
    const MYSQL_SLOW_LOG: &[u8] = b"# Time: ";
    let start = if line.starts_with(MYSQL_SLOW_LOG) {
        MYSQL_SLOW_LOG.len()
    } else {
        after_opening(line, 0)
    };
    let text = Some(&line[start..]).filter(|text| has_early_digit(text))?;
    Some(
        moment(text)
            .or_else(|| epoch::leading(text))
            .or_else(|| calendar::glog(text))?
            .shifted(start),
    )
}

/// Every time has, even after `Wednesday, September`, and most prose has not.
#[inline(always)]
fn has_early_digit(text: &[u8]) -> bool {
    text.first_chunk::<32>()
        .is_none_or(|start| bits_where(start, |byte| byte.is_ascii_digit()) != 0)
}

/// A time that follows a level, a thread or a source. One that follows plain words is part of the message.
pub fn after_prefix(line: &[u8]) -> Option<Stamp> {
    let prefix = &line[..line.len().min(MAX_PREFIX_BYTES)];
    let mut at = usize::from(line.starts_with(b" "));
    for _ in 0..MAX_PREFIX_WORDS {
        let start = skip_colours(prefix, at);
        let is_gap = |byte| (byte == b' ') | (byte == b'\t') | (byte == b'|') | (byte == b']');
        let end = Some(find(prefix, start, is_gap)).filter(|&end| end < prefix.len())?;
        at = find(prefix, end, |byte| !is_gap(byte));
        let letters =
            &prefix[start..find(prefix, start, |byte| !(byte | 0x20).is_ascii_lowercase())];
        let is_label = letters.len() <= 1
            || is_level(letters)
            || SCHEMES.contains(&letters)
            || find(prefix, start, |byte| byte.is_ascii_digit()) < end
            || prefix[end..at].contains(&b'|');
        if end == start || !is_label || prefix[start + letters.len()..end].contains(&b'=') {
            return None;
        }
        let start = after_opening(line, at);
        if has_early_digit(&line[start..])
            && let Some(stamp) = moment(&line[start..])
        {
            return Some(stamp.shifted(start));
        }
    }
    None
}

/// The position after the colour and the bracket, the quote or Cisco's star that may stand before a time.
fn after_opening(line: &[u8], at: usize) -> usize {
    let at = skip_colours(line, at);
    skip_colours(line, at + usize::from(matches!(line.get(at), Some(b'[' | b'(' | b'"' | b'*'))))
}

/// The time that a field's value holds.
pub fn in_value(value: &[u8]) -> Option<Stamp> {
    moment(value).or_else(|| epoch::whole(value))
}

/// The nanoseconds since the epoch that a shipper's time field holds. It must have a year; no zone means UTC.
pub fn nanos_of(value: &[u8]) -> Option<i64> {
    let clock = Clock { zone: &TimeZone::UTC, orders: Orders::of(None), arrival: 0 };
    let stamp = in_value(value).filter(|stamp| !matches!(stamp.day, Some(Day::Yearless { .. })))?;
    clock.instant(&stamp).ok().map(|(nanos, _)| nanos)
}

/// The run of digits at the start of `text`, and what follows it.
fn split_digits(text: &[u8]) -> (&[u8], &[u8]) {
    text.split_at(text.iter().take_while(|byte| byte.is_ascii_digit()).count())
}

/// The number that the first `count` digits spell, with zeros added if there are fewer.
fn padded_number<'a>(digits: impl IntoIterator<Item = &'a u8>, count: usize) -> Option<i64> {
    let (mut number, mut taken) = (0i64, 0);
    for digit in digits.into_iter().take(count) {
        (number, taken) = (number.checked_mul(10)?.checked_add((digit - b'0').into())?, taken + 1);
    }
    number.checked_mul(10i64.checked_pow((count - taken) as u32)?)
}
