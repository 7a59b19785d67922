//! Dates with a time of day, as logs spell them, to and from seconds. A zone is not part of this: it
//! is text that follows, and its offset is a constant that the integer encoding removes.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;
use serde::{Deserialize, Serialize};

const MONTHS: [&[u8; 3]; 12] = [
    b"Jan", b"Feb", b"Mar", b"Apr", b"May", b"Jun", b"Jul", b"Aug", b"Sep", b"Oct", b"Nov", b"Dec",
];

/// How a time is laid out, up to its whole seconds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Clock {
    /// `2026-03-04T05:06:07`
    Iso,
    /// `2026-03-04 05:06:07`
    Spaced,
    /// `04/Mar/2026:05:06:07`
    Access,
}

impl Clock {
    /// The layout, with `0` for any digit and `M` for any byte of a month's name.
    #[inline(always)]
    pub fn picture(self) -> &'static [u8] {
        match self {
            Self::Iso => b"0000-00-00T00:00:00",
            Self::Spaced => b"0000-00-00 00:00:00",
            Self::Access => b"00/MMM/0000:00:00:00",
        }
    }

    /// The layout that `text` starts with.
    #[inline]
    pub fn at_start(text: &[u8]) -> Option<Self> {
        match text.get(..19)? {
            [_, _, _, _, b'-', _, _, b'-', _, _, b'T', ..] => Self::Iso.if_starting(text),
            [_, _, _, _, b'-', _, _, b'-', _, _, b' ', ..] => Self::Spaced.if_starting(text),
            [_, _, b'/', _, _, _, b'/', ..] => Self::Access.if_starting(text),
            _ => None,
        }
    }

    /// Inlined where the picture is known, this is a few comparisons and no loop.
    #[inline(always)]
    fn if_starting(self, text: &[u8]) -> Option<Self> {
        let fits = |(&wanted, byte): (&u8, &u8)| match wanted {
            b'0' => byte.is_ascii_digit(),
            b'M' => true,
            _ => *byte == wanted,
        };
        let pairs = self.picture().iter().zip(text.get(..self.picture().len())?);
        pairs.fold(true, |all, pair| all & fits(pair)).then_some(self)
    }

    /// The seconds since the epoch of the real time in this layout that `text` starts with.
    pub fn parse(self, text: &[u8]) -> Option<i64> {
        if Self::at_start(text) != Some(self) {
            return None;
        }
        let two = |at: usize| ((text[at] - b'0') * 10 + (text[at + 1] - b'0')) as i8;
        let four = |at: usize| i16::from(two(at)) * 100 + i16::from(two(at + 2));
        let (year, month, day) = match self {
            Self::Iso | Self::Spaced => (four(0), two(5), two(8)),
            Self::Access => {
                (four(7), MONTHS.iter().position(|name| text[3..6] == name[..])? as i8 + 1, two(0))
            }
        };
        let at = self.picture().len() - 8;
        let time = DateTime::new(year, month, day, two(at), two(at + 3), two(at + 6), 0).ok()?;
        Some(Offset::UTC.to_timestamp(time).ok()?.as_second())
    }

    pub fn write(self, seconds: i64, out: &mut Vec<u8>) {
        let time = Offset::UTC.to_datetime(Timestamp::from_second(seconds).unwrap_or_default());
        let start = out.len();
        out.extend_from_slice(self.picture());
        let text = &mut out[start..];
        let (year_at, day_at) = if self == Self::Access { (7, 0) } else { (0, 8) };
        let hour_at = text.len() - 8;
        let mut two = |at: usize, value: u8| {
            text[at..at + 2].copy_from_slice(&[b'0' + value / 10, b'0' + value % 10])
        };
        let year = time.year().unsigned_abs();
        two(year_at, (year / 100) as u8);
        two(year_at + 2, (year % 100) as u8);
        two(day_at, time.day() as u8);
        two(hour_at, time.hour() as u8);
        two(hour_at + 3, time.minute() as u8);
        two(hour_at + 6, time.second() as u8);
        match self {
            Self::Iso | Self::Spaced => two(5, time.month() as u8),
            Self::Access => text[3..6].copy_from_slice(MONTHS[time.month() as usize - 1]),
        }
    }

    /// Every byte other than a digit that this layout may write.
    pub fn other_bytes(self) -> &'static [u8] {
        match self {
            Self::Iso => b"-T:",
            Self::Spaced => b"- :",
            Self::Access => b"/:JanFebMarAprMayJunJulAugSepOctNovDec",
        }
    }
}

/// The length of the fraction, mark included, that `text` starts with.
#[inline]
pub(crate) fn fraction_len(text: &[u8], marks: &[u8]) -> usize {
    match text.split_first() {
        Some((mark, rest)) if marks.contains(mark) && digits_len(rest) > 0 => 1 + digits_len(rest),
        _ => 0,
    }
}

#[inline]
pub(crate) fn digits_len(text: &[u8]) -> usize {
    text.iter().take_while(|byte| byte.is_ascii_digit()).count()
}
