//! Times written as a count since 1970. Each value's size tells its unit.

use std::ops::Range;

use super::{Stamp, Zone, padded_number, split_digits};

/// 2001 to 2039. A number at the start of a line has no name to vouch for it.
pub const LIKELY_NANOS: Range<i64> = 1_000_000_000_000_000_000..2_200_000_000_000_000_000;

/// A value that is one number, such as `1772600767.123` or `1.772600767123e9`.
pub fn whole(value: &[u8]) -> Option<Stamp> {
    prefix(value).filter(|stamp| stamp.end as usize == value.len())
}

/// A number that starts a line and is very likely a time.
pub fn leading(text: &[u8]) -> Option<Stamp> {
    prefix(text).filter(|stamp| {
        let next = text.get(stamp.end as usize);
        LIKELY_NANOS.contains(&stamp.nanos) && matches!(next, Some(b' ' | b'\t' | b']' | b':'))
    })
}

fn prefix(text: &[u8]) -> Option<Stamp> {
    let (integer, rest) = split_digits(text);
    if *integer.first()? == b'0' {
        return None;
    }
    let (fraction, rest) = match rest {
        [b'.', rest @ ..] => split_digits(rest),
        _ => (&[][..], rest),
    };
    let (exponent, rest) = match rest {
        [b'e' | b'E', b'+', rest @ ..] | [b'e' | b'E', rest @ ..] => split_digits(rest),
        _ => (&[][..], rest),
    };
    let exponent = u8::try_from(padded_number(exponent, exponent.len())?).ok()?;
    let whole_digits = integer.len() + usize::from(exponent);
    let digits_to_nanos = match whole_digits {
        // Anything smaller is before 1973, and far more likely a duration.
        9..=11 => 9,
        12..=14 => 6,
        15..=17 => 3,
        18..=19 => 0,
        _ => return None,
    };
    let nanos = padded_number(integer.iter().chain(fraction), whole_digits + digits_to_nanos)?;
    let end = (text.len() - rest.len()) as u32;
    Some(Stamp { day: None, nanos, zone: Zone::Unsaid, start: 0, end })
}
