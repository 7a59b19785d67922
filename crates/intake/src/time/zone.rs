//! What follows a clock reading: `Z`, an offset, a zone's abbreviation, or none of them.

use super::two_digits;

/// The default is UTC.
#[derive(Default)]
pub struct Zone {
    /// How far the clock is ahead of UTC.
    pub offset_minutes: i16,
    /// The length of a `Z` or an offset that follows the clock with no space.
    pub attached_bytes: usize,
    /// The abbreviation is in common use for several zones.
    pub is_ambiguous: bool,
}

/// The zone at the start of `text`, which follows the seconds or their fraction.
pub fn parse(text: &[u8]) -> Zone {
    match text {
        [b'Z' | b'z', ..] => Zone { attached_bytes: 1, ..Zone::default() },
        [b'+' | b'-', ..] => offset(text).map_or_else(Zone::default, |(offset_minutes, length)| {
            Zone { offset_minutes, attached_bytes: length, is_ambiguous: false }
        }),
        [b' ', b'+' | b'-', ..] => {
            // After a space this could be the message's first number, so it must be a real offset.
            let minutes = offset(&text[1..]).map(|(minutes, _)| minutes);
            let real = minutes.filter(|minutes| minutes.abs() <= 14 * 60 && minutes % 15 == 0);
            Zone { offset_minutes: real.unwrap_or(0), ..Zone::default() }
        }
        [b' ', name @ ..] | name => abbreviation(name),
    }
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
        || text.get(length).is_some_and(u8::is_ascii_alphanumeric)
    {
        return None;
    }
    let total = i16::from(hours) * 60 + i16::from(minutes);
    Some((if sign == b'-' { -total } else { total }, length))
}

fn abbreviation(text: &[u8]) -> Zone {
    let is_word_byte = |byte: &&u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'=');
    let (name, rest) = text.split_at(text.iter().take(5).take_while(is_word_byte).count());
    let offset_minutes = match name {
        b"CST" | b"IST" | b"AST" | b"GST" => return Zone { is_ambiguous: true, ..Zone::default() },
        b"UTC" | b"GMT" => offset(rest).map_or(0, |(minutes, _)| minutes),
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
        _ => 0,
    };
    Zone { offset_minutes, ..Zone::default() }
}
