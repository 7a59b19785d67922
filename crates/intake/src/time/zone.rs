//! Time zones: those that follow a clock reading, and those that users name.

use jiff::fmt::strtime;
use jiff::tz::{Offset, TimeZone, TimeZoneDatabase};

/// What follows a clock reading.
#[derive(Debug, Clone)]
pub enum Zone {
    Unsaid,
    /// How many minutes the clock is ahead of UTC.
    Offset(i16),
    Named(TimeZone),
    /// An abbreviation that is in common use for several zones.
    Ambiguous(&'static str),
}

/// Reads a zone as users name it, such as `Europe/Oslo`, `Z`, `+02:00` or `GMT-5`.
pub fn parse_zone(text: &str) -> Option<TimeZone> {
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

/// The zone at the start of `text`, which follows the seconds or their fraction, and its length.
#[inline(always)]
pub fn parse(text: &[u8]) -> (Zone, usize) {
    match text {
        [b'Z' | b'z', ..] => (Zone::Offset(0), 1),
        [] | [b' ', b'a'..=b'z' | b'[', ..] => (Zone::Unsaid, 0),
        _ => parse_other(text),
    }
}

fn parse_other(text: &[u8]) -> (Zone, usize) {
    let in_minutes = |(minutes, length)| (Zone::Offset(minutes), length);
    let after_space = |(zone, length)| (zone, length + 1);
    match text {
        [b' ', b'Z'] | [b' ', b'Z', b' ' | b']', ..] => Some((Zone::Offset(0), 2)),
        [b'+' | b'-', ..] => offset(text).map(in_minutes),
        [b' ', b'+' | b'-', ..] => offset(&text[1..]).map(in_minutes).map(after_space),
        [b' ', name @ ..] => abbreviation(name).or_else(|| place(name)).map(after_space),
        [b'[', name @ ..] => place(name).map(|(zone, _)| (zone, 0)),
        name => abbreviation(name),
    }
    .unwrap_or((Zone::Unsaid, 0))
}

/// A zone such as `Europe/Berlin`.
fn place(text: &[u8]) -> Option<(Zone, usize)> {
    text.first().filter(|first| first.is_ascii_uppercase())?;
    let is_name_byte = |byte: &&u8| byte.is_ascii_alphanumeric() || b"/_-+".contains(byte);
    let name = &text[..text.iter().take(40).take_while(is_name_byte).count()];
    if !name.contains(&b'/') {
        return None;
    }
    Some((
        Zone::Named(TimeZoneDatabase::bundled().get(str::from_utf8(name).ok()?).ok()?),
        name.len(),
    ))
}

fn two_digits(tens: u8, ones: u8) -> Option<i8> {
    let (tens, ones) = (tens.wrapping_sub(b'0'), ones.wrapping_sub(b'0'));
    (tens < 10 && ones < 10).then(|| (tens * 10 + ones) as i8)
}

/// `+hh`, `+hhmm` or `+hh:mm`: its minutes and its length.
fn offset(text: &[u8]) -> Option<(i16, usize)> {
    let (&[sign @ (b'+' | b'-'), h1, h2], rest) = text.split_first_chunk()? else { return None };
    let (minutes, length) = match *rest {
        [b':', m1 @ b'0'..=b'5', m2 @ b'0'..=b'9', ..] => (two_digits(m1, m2)?, 6),
        [m1 @ b'0'..=b'5', m2, ..] => (two_digits(m1, m2)?, 5),
        _ => (0, 3),
    };
    let hours = two_digits(h1, h2).filter(|&hours| hours < 24)?;
    if matches!(text[length..], [b'.', b'0'..=b'9', ..])
        || text.get(length).is_some_and(|next| next.is_ascii_alphanumeric() || *next == b'-')
    {
        return None;
    }
    let total = i16::from(hours) * 60 + i16::from(minutes);
    // It could be the message's first number, so it must be an offset that some place has.
    (total <= 14 * 60 && total % 15 == 0)
        .then_some((if sign == b'-' { -total } else { total }, length))
}

fn abbreviation(text: &[u8]) -> Option<(Zone, usize)> {
    let is_word_byte = |byte: &&u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'=');
    let (name, rest) = text.split_at(text.iter().take(5).take_while(is_word_byte).count());
    let offset_minutes = match name {
        b"UTC" | b"GMT" => {
            let (minutes, length) = offset(rest).unwrap_or_default();
            return Some((Zone::Offset(minutes), name.len() + length));
        }
        b"WET" => 0,
        b"HST" => -600,
        b"AKST" => -540,
        b"PST" | b"AKDT" => -480,
        b"MST" | b"PDT" => -420,
        b"MDT" => -360,
        b"EST" | b"CDT" => -300,
        b"EDT" => -240,
        b"NST" => -210,
        b"ADT" | b"BRT" => -180,
        b"NDT" => -150,
        b"CET" | b"BST" | b"WEST" | b"WAT" => 60,
        b"CEST" | b"EET" | b"SAST" | b"CAT" => 120,
        b"EEST" | b"MSK" | b"IDT" | b"EAT" => 180,
        b"PKT" => 300,
        b"WIB" | b"ICT" => 420,
        b"HKT" | b"SGT" | b"AWST" | b"WITA" => 480,
        b"JST" | b"KST" | b"WIT" => 540,
        b"ACST" => 570,
        b"AEST" => 600,
        b"ACDT" => 630,
        b"AEDT" => 660,
        b"NZST" => 720,
        b"NZDT" => 780,
        _ => {
            let name =
                ["AST", "CST", "GST", "IST"].into_iter().find(|known| known.as_bytes() == name)?;
            return Some((Zone::Ambiguous(name), name.len()));
        }
    };
    Some((Zone::Offset(offset_minutes), name.len()))
}
