//! Texts of one length that differ only in hex digits, such as ids and UUIDs, at two digits a byte.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::alphabet::Alphabet;
use crate::{Needle, Strings};

const MAX_LEN: usize = 256;
/// Stands in a layout for a digit that varies.
const DIGIT: u8 = 0;

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Hex {
    /// The bytes that all texts share, and [`DIGIT`] elsewhere.
    layout: Vec<u8>,
    upper: bool,
}

impl Hex {
    /// The layout of `texts`, if they have one, and their digits. Each text starts on a byte.
    pub fn fit(texts: &[&[u8]]) -> Option<(Self, Vec<u8>)> {
        let first = *texts.first()?;
        if first.len() > MAX_LEN
            || first.contains(&DIGIT)
            || texts.iter().any(|text| text.len() != first.len())
        {
            return None;
        }
        let mut layout = first.to_vec();
        for text in texts {
            layout
                .iter_mut()
                .zip(*text)
                .for_each(|(shared, &byte)| *shared *= u8::from(*shared == byte));
        }
        let mut hex = Self { layout, upper: false };
        let (runs, width) = (hex.runs(), hex.bytes_each());
        let mut digits = Vec::new();
        for (index, text) in texts.iter().enumerate() {
            runs.iter().for_each(|run| digits.extend_from_slice(&text[run.clone()]));
            digits.resize((index + 1) * width * 2, b'0');
            if index == 0 && !digits.iter().all(u8::is_ascii_hexdigit) {
                return None;
            }
        }
        let has = |letters: Range<u8>| {
            digits.iter().fold(false, |has, digit| has | letters.contains(digit))
        };
        hex.upper = has(b'A'..b'G');
        if width == 0 || (hex.upper && has(b'a'..b'g')) {
            return None;
        }
        // The decoder would skip a leading `0x`; the first text's digits are known not to be one.
        Some((hex, const_hex::decode(&digits).ok()?))
    }

    pub fn bytes_each(&self) -> usize {
        self.layout.iter().filter(|&&byte| byte == DIGIT).count().div_ceil(2)
    }

    /// Where the digits go.
    fn runs(&self) -> Vec<Range<usize>> {
        let mut at = 0;
        let runs = self.layout.chunk_by(|a, b| (*a == DIGIT) == (*b == DIGIT)).filter_map(|run| {
            at += run.len();
            (run[0] == DIGIT).then_some(at - run.len()..at)
        });
        runs.collect()
    }

    /// The texts whose digits are `packed`.
    pub fn texts(&self, packed: &[u8]) -> Strings {
        let digits =
            if self.upper { const_hex::encode_upper(packed) } else { const_hex::encode(packed) };
        let (len, width, runs) = (self.layout.len(), self.bytes_each(), self.runs());
        let count = packed.len() / width;
        let ends = (1..=count).map(|index| index * len).collect();
        if runs.len() == 1 && runs[0].len() == len && len == width * 2 {
            return Strings { bytes: digits.into_bytes(), ends };
        }
        let mut bytes = self.layout.repeat(count);
        for (text, mut digits) in
            bytes.chunks_exact_mut(len).zip(digits.as_bytes().chunks_exact(width * 2))
        {
            for run in &runs {
                let (these, rest) = digits.split_at(run.len());
                text[run.clone()].copy_from_slice(these);
                digits = rest;
            }
        }
        Strings { bytes, ends }
    }

    pub fn alphabet(&self) -> Alphabet {
        Alphabet::of(b"0abcdef") | self.layout.split(|&byte| byte == DIGIT).map(Alphabet::of).sum()
    }

    /// Whether a text could hold `needle`.
    pub fn may_hold(&self, needle: &Needle) -> bool {
        let fits = |(own, byte): (&u8, &u8)| {
            if *own == DIGIT { byte.is_ascii_hexdigit() } else { own.eq_ignore_ascii_case(byte) }
        };
        self.layout
            .windows(needle.bytes().len().max(1))
            .any(|place| place.iter().zip(needle.bytes()).all(fits))
    }
}
