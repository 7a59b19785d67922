//! Times written as a date and a clock reading.

use jiff::civil::Date;

use super::{Stamp, padded_number, split_digits, two_digits, zone};

const UNIX_EPOCH: Date = Date::constant(1970, 1, 1);
const MONTHS: [&[u8]; 12] = [
    b"Jan", b"Feb", b"Mar", b"Apr", b"May", b"Jun", b"Jul", b"Aug", b"Sep", b"Oct", b"Nov", b"Dec",
];

/// RFC 3339 and its relatives, such as `2026-03-04 05:06:07,5 CET`, at the start of `text`.
pub fn iso(text: &[u8]) -> Option<Stamp> {
    let &[c1, c2, y1, y2, dash @ (b'-' | b'/'), m1, m2, second_dash, d1, d2, b'T' | b't' | b' '] =
        text.first_chunk()?
    else {
        return None;
    };
    let date = Date::new(year([c1, c2, y1, y2])?, two_digits(m1, m2)?, two_digits(d1, d2)?);
    clock(text, 11, date.ok().filter(|_| dash == second_dash)?)
}

/// The Common Log Format's `04/Mar/2026:00:06:07 -0500` at the start of `text`.
pub fn common_log(text: &[u8]) -> Option<Stamp> {
    let &[d1, d2, b'/', m1, m2, m3, b'/', c1, c2, y1, y2, b':'] = text.first_chunk()? else {
        return None;
    };
    let month = MONTHS.iter().position(|name| name.eq_ignore_ascii_case(&[m1, m2, m3]))?;
    let date = Date::new(year([c1, c2, y1, y2])?, month as i8 + 1, two_digits(d1, d2)?);
    clock(text, 12, date.ok()?)
}

fn year([c1, c2, y1, y2]: [u8; 4]) -> Option<i16> {
    Some(i16::from(two_digits(c1, c2)?) * 100 + i16::from(two_digits(y1, y2)?))
}

/// Reads `hh:mm:ss`, a fraction and a zone from `text[at..]`.
fn clock(text: &[u8], at: usize, date: Date) -> Option<Stamp> {
    let (&[h1, h2, b':', m1, m2, b':', s1, s2], rest) = text[at..].split_first_chunk()? else {
        return None;
    };
    let (hour, minute, second) = (two_digits(h1, h2)?, two_digits(m1, m2)?, two_digits(s1, s2)?);
    if hour > 23 || minute > 59 || second > 60 {
        return None;
    }
    let (fraction, rest) = match rest {
        [b'.' | b',', b'0'..=b'9', ..] => split_digits(&rest[1..]),
        _ => (&[][..], rest),
    };
    let zone = zone::parse(rest);
    let seconds = date.duration_since(UNIX_EPOCH).as_secs()
        + i64::from(hour) * 3600
        + i64::from(minute) * 60
        + i64::from(second)
        - i64::from(zone.offset_minutes) * 60;
    Some(Stamp {
        nanos: seconds.checked_mul(1_000_000_000)?.checked_add(padded_number(fraction, 9)?)?,
        start: 0,
        end: (text.len() - rest.len() + zone.attached_bytes) as u32,
        has_ambiguous_zone: zone.is_ambiguous,
    })
}
