//! Texts that are one number, one time or one address, spelled alike, as integers.

use std::net::Ipv4Addr;

use serde::{Deserialize, Serialize};

use super::clock::{Clock, digits_len, fraction_len};
use crate::alphabet::Alphabet;
use crate::number::{Digits, MAX_SCALE, power_of_ten};
use crate::{Mask, Needle, Strings, same};

const EIGHT_DIGITS: u64 = 100_000_000;

/// How to write an integer as the text that it stands for, such as `u0042`, `12.50ms` or a time.
/// Under one spelling, different integers give different texts.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Spelling {
    prefix: Vec<u8>,
    whole: Whole,
    /// The decimal mark.
    mark: u8,
    /// The integer counts units of 10^-`scale`.
    scale: u8,
    /// Zeros that end the fraction are dropped, down to this many digits.
    min_fraction: u8,
    suffix: Vec<u8>,
}

/// How the part before the decimal mark is written.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
enum Whole {
    /// Digits, padded with zeros to this width.
    Digits(u8),
    Time(Clock),
    /// An IPv4 address, which has no fraction.
    Address,
}

impl Spelling {
    /// Plain decimal integers.
    pub(crate) const INTEGER: Self = Self {
        prefix: Vec::new(),
        whole: Whole::Digits(1),
        mark: b'.',
        scale: 0,
        min_fraction: 0,
        suffix: Vec::new(),
    };

    /// One spelling for all of `texts`, if there is one, and their integers.
    pub(crate) fn fit(texts: &[&[u8]]) -> Option<(Self, Vec<i64>)> {
        let mut spelling = Self::around(texts.first()?)?;
        let mut parts = Vec::with_capacity(texts.len().min(1024));
        // The fewest whole digits in any text; the most fraction digits in one that ends in zero.
        let (mut narrowest, mut padded_fraction) = (usize::MAX, 0);
        let (mut padded_width, mut last_time) = (None, (&[][..], 0));
        spelling.min_fraction = MAX_SCALE;
        for text in texts {
            let text = strip(text, &spelling.prefix, &spelling.suffix)?;
            let (mantissa, fraction) = match spelling.whole {
                Whole::Time(clock) => {
                    // Neighbours often share their second.
                    let whole = text.get(..clock.picture().len())?;
                    if !same(whole, last_time.0) {
                        last_time = (whole, clock.parse(text)?);
                    }
                    with_fraction(last_time.1, &text[whole.len()..], &mut spelling.mark)?
                }
                Whole::Address => (read_address(text)?, 0),
                Whole::Digits(_) => {
                    let unsigned = text.strip_prefix(b"-").unwrap_or(text);
                    let Digits { mantissa, fraction } = Digits::parse(unsigned)?;
                    let width = unsigned.len() - usize::from(fraction) - usize::from(fraction > 0);
                    narrowest = narrowest.min(width);
                    let negative = unsigned.len() < text.len();
                    let padded = width > 1 && unsigned[0] == b'0';
                    if (padded && *padded_width.get_or_insert(width) != width)
                        || (negative && mantissa == 0)
                    {
                        return None;
                    }
                    (if negative { -mantissa } else { mantissa }, fraction)
                }
            };
            spelling.scale = spelling.scale.max(fraction);
            spelling.min_fraction = spelling.min_fraction.min(fraction);
            if text.ends_with(b"0") {
                padded_fraction = padded_fraction.max(fraction);
            }
            parts.push((mantissa, fraction));
        }
        if let Some(width) = padded_width {
            spelling.whole =
                Whole::Digits(u8::try_from(width).ok().filter(|_| width <= narrowest)?);
        }
        if padded_fraction > spelling.min_fraction {
            return None;
        }
        let scale = |&(mantissa, fraction): &(i64, u8)| {
            mantissa.checked_mul(power_of_ten(spelling.scale - fraction))
        };
        let values = parts.iter().map(scale).collect::<Option<_>>()?;
        Some((spelling, values))
    }

    /// The spelling that `text` suggests: what stands before and after its first number.
    fn around(text: &[u8]) -> Option<Self> {
        let first_digit = text.iter().position(u8::is_ascii_digit)?;
        let number = &text[first_digit..];
        let dotted = number.iter().take_while(|byte| matches!(byte, b'0'..=b'9' | b'.')).count();
        let (whole, len, marks): (_, _, &[u8]) = match Clock::at_start(number) {
            None if read_address(&number[..dotted]).is_some() => (Whole::Address, dotted, b""),
            Some(clock) => (Whole::Time(clock), clock.picture().len(), b".,"),
            None => (Whole::Digits(1), digits_len(number), b"."),
        };
        let suffix = &number[len + fraction_len(&number[len..], marks)..];
        let prefix = match (&text[..first_digit], whole) {
            (b"-", Whole::Digits(_)) => b"",
            (prefix, _) => prefix,
        };
        let mark = if matches!(whole, Whole::Time(_)) { 0 } else { b'.' };
        Some(Self { prefix: prefix.into(), whole, mark, suffix: suffix.into(), ..Self::INTEGER })
    }

    /// Appends the text of `value`.
    #[inline]
    pub fn write(&self, value: i64, out: &mut Vec<u8>) {
        let fraction = self.write_whole(value, out);
        self.write_rest(fraction, out);
    }

    /// Appends what stands before the decimal mark, and gives the fraction.
    #[inline(always)]
    fn write_whole(&self, value: i64, out: &mut Vec<u8>) -> u64 {
        if !self.prefix.is_empty() {
            out.extend_from_slice(&self.prefix);
        }
        let unit = power_of_ten(self.scale);
        match self.whole {
            Whole::Time(clock) => {
                clock.write(value.div_euclid(unit), out);
                value.rem_euclid(unit) as u64
            }
            Whole::Address => {
                write_address(value as u32, out);
                0
            }
            Whole::Digits(width) => {
                out.extend((value < 0).then_some(b'-'));
                let (size, unit) = (value.unsigned_abs(), unit as u64);
                let (whole, fraction) =
                    if unit == 1 { (size, 0) } else { (size / unit, size % unit) };
                write_padded(whole, width, out);
                fraction
            }
        }
    }

    #[inline(always)]
    fn write_rest(&self, mut fraction: u64, out: &mut Vec<u8>) {
        let mut digits = self.scale;
        while digits > self.min_fraction && fraction.is_multiple_of(10) {
            (fraction, digits) = (fraction / 10, digits - 1);
        }
        if digits > 0 {
            out.push(self.mark);
            write_padded(fraction, digits, out);
        }
        if !self.suffix.is_empty() {
            out.extend_from_slice(&self.suffix);
        }
    }

    /// The text of each value.
    pub fn texts(&self, values: &[i64]) -> Strings {
        let number_bytes = if let Whole::Time(_) = self.whole { 24 } else { 8 };
        let usual_bytes = self.prefix.len() + self.suffix.len() + number_bytes;
        let mut texts = Strings::with_capacity(values.len(), values.len() * usual_bytes);
        let is_small = |all: bool, value: &i64| all & (0..EIGHT_DIGITS as i64).contains(value);
        match self.whole {
            // Most integers are such, and need none of the other steps.
            Whole::Digits(width @ ..=8)
                if self.bare_scale() == Some(0) && values.iter().fold(true, is_small) =>
            {
                let (bytes, mut end) = (&mut texts.bytes, 0);
                bytes.resize(values.len() * 8, 0);
                texts.ends.extend(values.iter().map(|&value| {
                    let (digits, len) = short_digits(value as u64, width);
                    bytes[end..end + 8].copy_from_slice(&digits);
                    end += len;
                    end
                }));
                bytes.truncate(end);
            }
            // Neighbours often share their second, and working out a date is slow.
            Whole::Time(_) => {
                let (unit, mut second, mut whole) = (power_of_ten(self.scale), 0..0, Vec::new());
                for &value in values {
                    if !second.contains(&value) {
                        whole.clear();
                        let start = value.wrapping_sub(self.write_whole(value, &mut whole) as i64);
                        second = start..start.wrapping_add(unit);
                    }
                    texts.push_with(|out| {
                        out.extend_from_slice(&whole);
                        self.write_rest(value.wrapping_sub(second.start) as u64, out);
                    });
                }
            }
            _ => values.iter().for_each(|&value| texts.push_with(|out| self.write(value, out))),
        }
        texts
    }

    /// The integer whose text is `text`, if there is one. `scratch` is overwritten.
    pub fn value_of(&self, text: &[u8], scratch: &mut Vec<u8>) -> Option<i64> {
        let number = strip(text, &self.prefix, &self.suffix)?;
        let (mantissa, fraction) = match self.whole {
            Whole::Time(clock) => read_time(clock, number, &mut { self.mark })?,
            Whole::Address => (read_address(number)?, 0),
            Whole::Digits(_) => match crate::Number::parse(number)? {
                crate::Number::Scaled { mantissa, scale } => (mantissa, scale),
                crate::Number::Float(_) => return None,
            },
        };
        let value = mantissa.checked_mul(power_of_ten(self.scale.checked_sub(fraction)?))?;
        scratch.clear();
        self.write(value, scratch);
        (scratch == text).then_some(value)
    }

    /// The scale, if the texts are bare numbers.
    pub(crate) fn bare_scale(&self) -> Option<u8> {
        let bare = matches!(self.whole, Whole::Digits(_))
            && self.prefix.is_empty()
            && self.suffix.is_empty();
        bare.then_some(self.scale)
    }

    /// Every byte other than a digit that a text may hold.
    fn other_bytes(&self) -> impl Iterator<Item = &u8> + Clone {
        let whole: &[u8] = match self.whole {
            Whole::Time(clock) => clock.other_bytes(),
            Whole::Address => b".",
            Whole::Digits(_) => b"-",
        };
        self.prefix
            .iter()
            .chain(whole)
            .chain((self.scale > 0).then_some(&self.mark))
            .chain(&self.suffix)
    }

    pub(crate) fn alphabet(&self) -> Alphabet {
        Alphabet::of(&self.other_bytes().chain(b"0").copied().collect::<Vec<u8>>())
    }

    /// Whether a text could hold `needle`.
    pub(crate) fn may_hold(&self, needle: &Needle) -> bool {
        let known = |byte: &u8| {
            byte.is_ascii_digit() || self.other_bytes().any(|own| own.eq_ignore_ascii_case(byte))
        };
        let most_digits = match self.whole {
            _ if self.prefix.iter().chain(&self.suffix).any(u8::is_ascii_digit) => usize::MAX,
            Whole::Digits(_) => usize::MAX,
            Whole::Time(_) => self.scale.max(4).into(),
            Whole::Address => 3,
        };
        let mut numbers = needle.bytes().split(|byte| !byte.is_ascii_digit());
        // A month's name may have a letter twice, and a date or an address a mark.
        let is_spare = |byte: &u8| {
            let count = |bytes: &mut dyn Iterator<Item = &u8>| {
                bytes.filter(|own| own.eq_ignore_ascii_case(byte)).count()
            };
            !matches!(self.whole, Whole::Digits(_))
                || count(&mut needle.bytes().iter()) <= count(&mut self.other_bytes())
        };
        needle.bytes().iter().all(|byte| known(byte) && (byte.is_ascii_digit() || is_spare(byte)))
            && numbers.all(|digits| digits.len() <= most_digits)
    }

    /// Those of `values` whose text could hold `needle`. Between two of its dots stands a whole octet of an address.
    pub(crate) fn narrow(&self, values: &[i64], needle: &Needle) -> Mask {
        let is_bare = self.whole == Whole::Address
            && self.other_bytes().filter(|&&byte| byte == b'.').count() == 1;
        let parts: Vec<&[u8]> = needle.bytes().split(|&byte| byte == b'.').collect();
        let octet = |digits: &[u8]| str::from_utf8(digits).ok()?.parse::<u8>().ok();
        match parts[..] {
            [_, inner, _] if is_bare => Mask::from_values(values, {
                let inner = octet(inner);
                move |&value| {
                    (Some((value >> 16) as u8) == inner) | (Some((value >> 8) as u8) == inner)
                }
            }),
            [_, second, third, _] if is_bare => {
                let inner =
                    octet(second).zip(octet(third)).map(|(a, b)| u16::from_be_bytes([a, b]));
                Mask::from_values(values, |&value| Some((value >> 8) as u16) == inner)
            }
            _ => Mask::all(values.len()),
        }
    }

    pub(crate) fn is_valid(&self) -> bool {
        self.scale <= MAX_SCALE
    }
}

#[inline]
fn strip<'a>(text: &'a [u8], prefix: &[u8], suffix: &[u8]) -> Option<&'a [u8]> {
    let text = if prefix.is_empty() { text } else { text.strip_prefix(prefix)? };
    if suffix.is_empty() { Some(text) } else { text.strip_suffix(suffix) }
}

/// A time's seconds with its fraction's digits appended, and how many those are. The first fraction
/// that is read settles `mark`.
fn read_time(clock: Clock, text: &[u8], mark: &mut u8) -> Option<(i64, u8)> {
    with_fraction(clock.parse(text)?, &text[clock.picture().len()..], mark)
}

#[inline]
fn with_fraction(seconds: i64, rest: &[u8], mark: &mut u8) -> Option<(i64, u8)> {
    let Some((&own_mark, digits)) = rest.split_first() else {
        return Some((seconds, 0));
    };
    if *mark == 0 && matches!(own_mark, b'.' | b',') {
        *mark = own_mark;
    }
    let fraction = Digits::parse(digits).filter(|fraction| fraction.fraction == 0)?;
    if *mark == 0 || own_mark != *mark || digits.len() > 9 {
        return None;
    }
    let len = digits.len() as u8;
    Some((seconds.checked_mul(power_of_ten(len))?.checked_add(fraction.mantissa)?, len))
}

/// The standard library refuses leading zeros, so only one text gives each address.
fn read_address(text: &[u8]) -> Option<i64> {
    Some(str::from_utf8(text).ok()?.parse::<Ipv4Addr>().ok()?.to_bits().into())
}

fn write_address(address: u32, out: &mut Vec<u8>) {
    /// Each octet's digits and a dot, and their length.
    const OCTETS: [([u8; 4], u8); 256] = {
        let mut octets = [([0; 4], 0); 256];
        let mut octet = 0;
        while octet < 256 {
            let [a, b, c] = [
                (octet / 100) as u8 + b'0',
                (octet / 10 % 10) as u8 + b'0',
                (octet % 10) as u8 + b'0',
            ];
            octets[octet] = match octet {
                100.. => ([a, b, c, b'.'], 4),
                10.. => ([b, c, b'.', 0], 3),
                _ => ([c, b'.', 0, 0], 2),
            };
            octet += 1;
        }
        octets
    };
    let (start, mut len) = (out.len(), 0);
    out.extend_from_slice(&[0; 16]);
    for (text, own) in address.to_be_bytes().map(|octet| OCTETS[usize::from(octet)]) {
        out[start + len..][..4].copy_from_slice(&text);
        len += usize::from(own);
    }
    out.truncate(start + len - 1);
}

/// The epoch milliseconds of a text such as `2026-03-04T05:06:07.089Z`.
pub fn utc_millis(text: &[u8]) -> Option<i64> {
    let (mantissa, fraction) = read_time(Clock::Iso, text.strip_suffix(b"Z")?, &mut 0)?;
    match fraction.checked_sub(3) {
        None | Some(0) => Some(mantissa * power_of_ten(3 - fraction)),
        Some(finer) => Some(mantissa.div_euclid(power_of_ten(finer))),
    }
}

/// The eight digits of `value`, one a byte and the first in the lowest. Each step halves every lane at once.
#[inline]
fn eight_digits(value: u64) -> u64 {
    let fours = (value / 10_000) | ((value % 10_000) << 32);
    let hundreds = ((fours * 10_486) >> 20) & 0x7F_0000_007F;
    let twos = hundreds | ((fours - hundreds * 100) << 16);
    let tens = ((twos * 103) >> 10) & 0x000F_000F_000F_000F;
    tens | ((twos - tens * 10) << 8)
}

/// The text of a value below [`EIGHT_DIGITS`], and its length. Lengths vary from row to row, so a branch on
/// them would often be mispredicted.
#[inline(always)]
fn short_digits(value: u64, width: u8) -> ([u8; 8], usize) {
    let digits = eight_digits(value);
    let zeros = (digits.trailing_zeros() / 8).min(8 - u32::from(width.max(1)));
    (((digits | 0x3030_3030_3030_3030) >> (8 * zeros)).to_le_bytes(), 8 - zeros as usize)
}

#[inline(always)]
fn write_padded(value: u64, width: u8, out: &mut Vec<u8>) {
    if value >= EIGHT_DIGITS || width > 8 {
        return write_long(value, width, out);
    }
    let (digits, len) = short_digits(value, width);
    out.extend_from_slice(&digits);
    out.truncate(out.len() - 8 + len);
}

fn write_long(value: u64, width: u8, out: &mut Vec<u8>) {
    let mut buffer = itoa::Buffer::new();
    let digits = buffer.format(value).as_bytes();
    if digits.len() < usize::from(width) {
        out.resize(out.len() + usize::from(width) - digits.len(), b'0');
    }
    out.extend_from_slice(digits);
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fit(texts: &[&str]) -> Option<Vec<i64>> {
        let bytes: Vec<&[u8]> = texts.iter().map(|text| text.as_bytes()).collect();
        let (spelling, values) = Spelling::fit(&bytes)?;
        assert_eq!(spelling.texts(&values), bytes.iter().collect());
        assert!(
            bytes
                .iter()
                .zip(&values)
                .all(|(text, value)| spelling.value_of(text, &mut Vec::new()) == Some(*value))
        );
        Some(values)
    }

    #[test]
    fn keeps_each_way_of_spelling() {
        assert_eq!(fit(&["-3", "0", "12"]), Some(vec![-3, 0, 12]));
        assert_eq!(fit(&["u007", "u1234"]), Some(vec![7, 1234]));
        assert_eq!(fit(&["1.5ms", "2.0ms", "0.25ms"]), Some(vec![150, 200, 25]));
        assert_eq!(fit(&["1970-01-01T00:00:01Z", "1969-12-31T23:59:59.25Z"]), Some(vec![100, -75]));
        assert_eq!(fit(&["1970-01-01 00:01:00,000"]), Some(vec![60_000]));
        assert_eq!(fit(&["0.0.1.9:80", "255.99.10.100:80"]), Some(vec![265, 0xff63_0a64]));
        assert_eq!(fit(&["02/Jan/1970:00:00:00 +0100"]), Some(vec![86_400]));
    }

    #[test]
    fn writes_digits_as_the_standard_library_does() {
        let edges = (0..10).flat_map(|power| [10u64.pow(power) - 1, 10u64.pow(power)]);
        for value in (0..10_000).map(|four| four * 10_001).chain(edges) {
            for width in 0..10 {
                let mut text = Vec::new();
                write_padded(value, width, &mut text);
                assert_eq!(text, format!("{value:00$}", usize::from(width)).into_bytes());
            }
        }
    }

    #[test]
    fn refuses_what_it_could_not_write_back() {
        for texts in
            [["-0", "1"], ["1", "1.0"], ["07", "7"], ["07", "007"], ["1", "1e3"], ["1", "+1"]]
        {
            assert_eq!(fit(&texts), None, "{texts:?}");
        }
        assert_eq!(fit(&["10.0.0.1", "10.0.0.01"]), None);
        assert_eq!(fit(&["2026-02-30 00:00:00", "2026-02-01 00:00:00"]), None);
        assert_eq!(fit(&["2026-02-01 00:00:00.1", "2026-02-01 00:00:00,1"]), None);
    }
}
