//! Times as logs write them, read exactly: no value passes through a float.

mod calendar;
mod epoch;
mod zone;

pub use calendar::common_log;

use crate::text::skip_colours;

/// The names that a time goes by, in any letter case. Of several in one event, the earliest listed
/// that holds a time wins.
const KEYS: [&str; 19] = [
    "@timestamp",
    "timestamp",
    "time",
    "ts",
    "@t",
    "_time",
    "datetime",
    "eventtime",
    "event_time",
    "timemillis",
    "timeunixnano",
    "time_iso8601",
    "time_local",
    "asctime",
    "timereported",
    "edgestarttimestamp",
    "__realtime_timestamp",
    "date",
    "t",
];

/// A time, and where it was written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Stamp {
    /// Nanoseconds since the epoch.
    pub nanos: i64,
    /// Where its text starts.
    pub start: u32,
    /// Where its text ends, not counting a zone that is set apart by a space.
    pub end: u32,
    /// It names a zone that has several meanings, and was read as UTC.
    pub has_ambiguous_zone: bool,
}

impl Stamp {
    /// The same stamp, for a text that has `offset` more bytes in front.
    pub fn shifted(self, offset: usize) -> Self {
        Self { start: self.start + offset as u32, end: self.end + offset as u32, ..self }
    }
}

/// How strongly a field's name says that it is the event's time; lower is stronger.
pub fn key_rank(name: &[u8]) -> Option<u8> {
    KEYS.iter().position(|key| key.as_bytes().eq_ignore_ascii_case(name)).map(|rank| rank as u8)
}

/// The time that a line of text starts with, perhaps in colour or in brackets.
pub fn leading(line: &[u8]) -> Option<Stamp> {
    let mut start = skip_colours(line, 0);
    start += usize::from(line.get(start) == Some(&b'['));
    let text = &line[start..];
    if !text.first()?.is_ascii_digit() {
        return None;
    }
    Some(calendar::iso(text).or_else(|| epoch::leading(text))?.shifted(start))
}

/// The time that a field's value holds.
pub fn in_value(value: &[u8]) -> Option<Stamp> {
    calendar::iso(value).or_else(|| epoch::whole(value)).or_else(|| common_log(value))
}

/// The nanoseconds since the epoch that a shipper's time field holds, in any spelling. No zone means UTC.
pub fn nanos_of(value: &[u8]) -> Option<i64> {
    in_value(value).map(|stamp| stamp.nanos)
}

/// The run of digits at the start of `text`, and what follows it.
fn split_digits(text: &[u8]) -> (&[u8], &[u8]) {
    text.split_at(text.iter().take_while(|byte| byte.is_ascii_digit()).count())
}

/// The value of two digits.
fn two_digits(tens: u8, ones: u8) -> Option<i8> {
    let (tens, ones) = (tens.wrapping_sub(b'0'), ones.wrapping_sub(b'0'));
    (tens < 10 && ones < 10).then(|| (tens * 10 + ones) as i8)
}

/// The number that the first `count` digits spell, with zeros added if there are fewer.
fn padded_number<'a>(digits: impl IntoIterator<Item = &'a u8>, count: usize) -> Option<i64> {
    let padded = digits.into_iter().chain(std::iter::repeat(&b'0'));
    padded
        .take(count)
        .try_fold(0i64, |number, digit| number.checked_mul(10)?.checked_add((digit - b'0').into()))
}
