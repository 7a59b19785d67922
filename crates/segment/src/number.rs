use std::cmp::Ordering;

use serde::{Deserialize, Serialize};

use crate::arena::bits_where;

/// The most digits after the point that a [`Number::Scaled`] has.
pub(crate) const MAX_SCALE: u8 = 18;

/// A field's text, read as a number.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Number {
    /// Exactly `mantissa` ÷ 10^`scale`.
    Scaled {
        /// The digits, without the point.
        mantissa: i64,
        /// How many of them follow the point; at most 18.
        scale: u8,
    },
    /// The nearest float to a number that cannot be scaled. Always finite.
    Float(f64),
}

impl Number {
    /// Reads a whole text as a decimal number, with an optional sign and exponent.
    pub fn parse(text: &[u8]) -> Option<Self> {
        let is_float_byte = |byte: &u8| {
            byte.is_ascii_digit()
                | (byte | 0x20 == b'e')
                | (*byte == b'.')
                | (*byte == b'+')
                | (*byte == b'-')
        };
        // Ids and times start as numbers do, and where they stop doing so cannot be predicted.
        if text
            .first_chunk::<16>()
            .is_some_and(|start| bits_where(start, |byte| !is_float_byte(&byte)) != 0)
        {
            return None;
        }
        let unsigned = text.strip_prefix(b"-").or(text.strip_prefix(b"+")).unwrap_or(text);
        if !matches!(unsigned.first(), Some(b'0'..=b'9' | b'.')) {
            return None;
        }
        if let Some(digits) = Digits::parse(unsigned) {
            let mantissa = if text[0] == b'-' { -digits.mantissa } else { digits.mantissa };
            return Some(Self::Scaled { mantissa, scale: digits.fraction });
        }
        if !unsigned.iter().all(is_float_byte) {
            return None;
        }
        let text = str::from_utf8(text).ok()?;
        let float: f64 = text.parse().ok()?;
        float.is_finite().then(|| Self::exactly(text).unwrap_or(Self::Float(float)))
    }

    /// A text that is a valid float, as a scaled number if it fits one.
    fn exactly(text: &str) -> Option<Self> {
        let (digits, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
        let fraction = fraction.trim_end_matches('0');
        let zero = if fraction.is_empty() && !whole.ends_with(|c: char| c.is_ascii_digit()) {
            "0"
        } else {
            ""
        };
        let mantissa: i64 = [whole, fraction, zero].concat().parse().ok()?;
        let scale = i64::try_from(fraction.len()).ok()?.checked_sub(exponent.parse().ok()?)?;
        let size = u8::try_from(scale.unsigned_abs()).ok().filter(|&size| size <= MAX_SCALE)?;
        Some(match scale {
            0.. => Self::Scaled { mantissa, scale: size },
            _ => Self::Scaled { mantissa: mantissa.checked_mul(power_of_ten(size))?, scale: 0 },
        })
    }

    /// The nearest float. Numbers that are equal give the same one, whatever their scales.
    #[inline]
    pub fn to_f64(self) -> f64 {
        match self {
            Self::Scaled { mantissa, scale } if scale == 0 || mantissa.unsigned_abs() < 1 << 53 => {
                mantissa as f64 / power_of_ten(scale) as f64
            }
            // Rounding the mantissa and then the quotient could miss the nearest float.
            Self::Scaled { mantissa, scale } => {
                format!("{mantissa}e-{scale}").parse().unwrap_or(0.0)
            }
            Self::Float(float) => float,
        }
    }

    /// Orders two numbers by their exact values. Summaries rely on this being a total order.
    #[inline]
    pub fn compare(&self, other: &Self) -> Ordering {
        match (*self, *other) {
            (Self::Scaled { mantissa: a, scale: s }, Self::Scaled { mantissa: b, scale: t }) => {
                let widen =
                    |mantissa: i64, by: u8| i128::from(mantissa) * i128::from(power_of_ten(by));
                if s == t { a.cmp(&b) } else { widen(a, t).cmp(&widen(b, s)) }
            }
            (Self::Float(a), Self::Float(b)) => a.partial_cmp(&b).unwrap_or(Ordering::Equal),
            (Self::Float(_), Self::Scaled { .. }) => other.compare(self).reverse(),
            (Self::Scaled { mantissa, scale }, Self::Float(float)) => {
                match self.to_f64().partial_cmp(&float) {
                    Some(Ordering::Equal) if mantissa != 0 => {
                        // Many scaled numbers round to one float. Doubling is exact, and with both sides
                        // this near each other it makes them integers of under 2^124.
                        let (mut scaled, mut float) = (i128::from(mantissa), float);
                        while float.fract() != 0.0 {
                            (scaled, float) = (scaled * 2, float * 2.0);
                        }
                        scaled.cmp(&(float as i128 * i128::from(power_of_ten(scale))))
                    }
                    order => order.unwrap_or(Ordering::Equal),
                }
            }
        }
    }
}

/// One number for each of some rows.
#[derive(Debug, Clone, PartialEq)]
pub enum Numbers {
    /// Each is its mantissa ÷ 10^`scale`.
    Scaled {
        /// The digits, without the point.
        mantissas: Vec<i64>,
        /// How many of them follow the point.
        scale: u8,
    },
    /// Numbers that share no scale.
    Mixed(Vec<Number>),
}

impl Numbers {
    /// Brings `numbers` to one scale if they all fit it.
    pub(crate) fn unify(numbers: Vec<Number>) -> Self {
        let scaled = |number: &Number| match *number {
            Number::Scaled { mantissa, scale } => Some((mantissa, scale)),
            Number::Float(_) => None,
        };
        let scale = numbers.iter().filter_map(scaled).map(|(_, scale)| scale).max().unwrap_or(0);
        let rescale = |(mantissa, own): (i64, u8)| mantissa.checked_mul(power_of_ten(scale - own));
        match numbers.iter().map(|number| scaled(number).and_then(rescale)).collect() {
            Some(mantissas) => Self::Scaled { mantissas, scale },
            None => Self::Mixed(numbers),
        }
    }

    /// The nearest float to each.
    pub fn to_floats(&self) -> Vec<f64> {
        let is_small = |all: bool, &mantissa: &i64| all & (mantissa == i64::from(mantissa as i32));
        match *self {
            // These convert and divide several at a time.
            Self::Scaled { ref mantissas, scale } if mantissas.iter().fold(true, is_small) => {
                let unit = power_of_ten(scale) as f64;
                mantissas.iter().map(|&mantissa| f64::from(mantissa as i32) / unit).collect()
            }
            Self::Scaled { ref mantissas, scale } => mantissas
                .iter()
                .map(|&mantissa| Number::Scaled { mantissa, scale }.to_f64())
                .collect(),
            Self::Mixed(ref numbers) => numbers.iter().map(|number| number.to_f64()).collect(),
        }
    }

    pub(crate) fn gather(&self, picks: &[u32]) -> Self {
        match self {
            Self::Scaled { mantissas, scale } => {
                Self::Scaled { mantissas: gather(mantissas, picks), scale: *scale }
            }
            Self::Mixed(numbers) => Self::Mixed(gather(numbers, picks)),
        }
    }
}

/// The values at `picks`.
#[inline]
pub fn gather<T: Copy>(values: &[T], picks: &[u32]) -> Vec<T> {
    picks.iter().map(|&pick| values[pick as usize]).collect()
}

/// 10^`exponent`, for exponents up to [`MAX_SCALE`].
#[inline]
pub(crate) fn power_of_ten(exponent: u8) -> i64 {
    const POWERS: [i64; MAX_SCALE as usize + 1] = {
        let mut powers = [1; MAX_SCALE as usize + 1];
        let mut exponent = 1;
        while exponent < powers.len() {
            powers[exponent] = powers[exponent - 1] * 10;
            exponent += 1;
        }
        powers
    };
    POWERS[usize::from(exponent.min(MAX_SCALE))]
}

/// A text of the form `123` or `123.45`.
pub(crate) struct Digits {
    pub mantissa: i64,
    /// How many digits follow the point.
    pub fraction: u8,
}

impl Digits {
    #[inline]
    pub fn parse(text: &[u8]) -> Option<Self> {
        let (mut mantissa, mut point) = (0i64, None);
        for (index, &byte) in text.iter().enumerate() {
            match byte {
                b'0'..=b'9' => {
                    mantissa = mantissa.checked_mul(10)?.checked_add(i64::from(byte - b'0'))?
                }
                b'.' if point.is_none() && index > 0 && index + 1 < text.len() => {
                    point = Some(index)
                }
                _ => return None,
            }
        }
        let fraction = point.map_or(0, |point| text.len() - point - 1);
        (!text.is_empty() && fraction <= usize::from(MAX_SCALE))
            .then_some(Self { mantissa, fraction: fraction as u8 })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_what_people_call_numbers() {
        let value = |text: &str| Number::parse(text.as_bytes()).map(Number::to_f64);
        for (text, float) in [("007", 7.0), ("-1.50", -1.5), ("+2", 2.0), ("1e3", 1e3), (".5", 0.5)]
        {
            assert_eq!(value(text), Some(float));
        }
        assert_eq!(value("0.30000000000000004"), Some(0.1 + 0.2));
        for text in ["", "-", ".", "inf", "NaN", "1e999", "0x10", "1,000", " 1", "1.2.3", "12ms"] {
            assert_eq!(value(text), None, "{text}");
        }
    }

    #[test]
    fn compares_exactly_past_2_to_the_53() {
        let parse = |text: &str| Number::parse(text.as_bytes()).unwrap();
        assert!(parse("9007199254740993").compare(&parse("9007199254740992.0")).is_gt());
        for same in ["1e-1", ".1", "0.1000000000000000000000", "+100E-3"] {
            assert!(parse("0.10").compare(&parse(same)).is_eq(), "{same}");
        }
        let ascending = [
            "-1e30",
            "-.0",
            "1e-30",
            "0.1",
            "9223372036854775806",
            "9223372036854775807",
            "9223372036854775808",
        ];
        for (index, lower) in ascending.iter().enumerate() {
            for higher in &ascending[index + 1..] {
                assert!(parse(lower).compare(&parse(higher)).is_lt(), "{lower} < {higher}");
                assert!(parse(higher).compare(&parse(lower)).is_gt(), "{higher} > {lower}");
            }
        }
    }
}
