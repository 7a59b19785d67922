//! What a block's filter holds. All of this is part of the format, and the same on every target.
//!
//! A *gram* is a few consecutive bytes with their case folded. Only *closed syncmers* are kept: grams
//! whose least pair of bytes, by a fixed hash, is their first or their last. That depends on the gram
//! alone, so a needle keeps the grams that the text around it did, and a long enough needle has one.

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::mask::{Bits, pack_flags};

/// No gram holds this byte, so it can part texts. Grams that reached over the quotes around a JSON
/// value would be half as many again, and tell nothing that those inside it do not.
pub(crate) const BREAK: u8 = b'"';

/// Grams of other bytes. Every 13 bytes have one, unless they hold a [`BREAK`] or a time's seconds.
const LONG: usize = 8;
/// Grams of ASCII letters, for words too short to have a long one. Every 7 letters have one.
const SHORT: usize = 5;

const STEP: usize = 64;
const PAIRS: usize = STEP + LONG;
/// Less than the hash of any pair that a gram may hold.
const BARRED: i16 = i16::MIN;

/// Calls `each` with every kept gram of `text`, zero-padded. The caller folds any non-ASCII letters.
#[inline]
pub(crate) fn each_gram(text: &[u8], mut each: impl FnMut(u64)) {
    for start in (0..text.len()).step_by(STEP) {
        let mut window = [BREAK; PAIRS + 1];
        match text[start..].first_chunk() {
            Some(bytes) => window = *bytes,
            None => window[..text.len() - start].copy_from_slice(&text[start..]),
        }
        window.make_ascii_lowercase();
        let (mut any, mut letters) = ([BARRED; PAIRS], [BARRED; PAIRS]);
        for at in 0..PAIRS {
            let (first, second) = (window[at], window[at + 1]);
            let hash = (u16::from(first).wrapping_mul(0x9e37)
                ^ u16::from(second).wrapping_mul(0x6b43)) as i16
                | 1;
            any[at] = if (first == BREAK) | (second == BREAK) { BARRED } else { hash };
            letters[at] = if first.is_ascii_lowercase() & second.is_ascii_lowercase() {
                hash
            } else {
                BARRED
            };
        }
        let gram_at = |at: usize| {
            window[at % STEP..].first_chunk().map_or(0, |bytes| u64::from_le_bytes(*bytes))
        };
        Bits(syncmers::<LONG>(&any) & !holding_seconds(&window)).for_each(|at| each(gram_at(at)));
        Bits(syncmers::<SHORT>(&letters))
            .for_each(|at| each(gram_at(at) & ((1 << (8 * SHORT)) - 1)));
    }
}

/// The places where a long gram holds the seconds of a time and their mark, as in `:07.` or `:07,`.
/// Nearly every event has its own, so these would be a fifth of the filter, and a time is better found
/// by the grams of its date and minute.
#[inline]
fn holding_seconds(window: &[u8; PAIRS + 1]) -> u64 {
    const LEN: usize = 4;
    let starts: [u8; PAIRS - LEN] = std::array::from_fn(|at| {
        let digits = window[at + 1].is_ascii_digit() & window[at + 2].is_ascii_digit();
        u8::from((window[at] == b':') & digits & matches!(window[at + 3], b'.' | b','))
    });
    pack_flags(&std::array::from_fn(|at| {
        (0..=LONG - LEN).fold(0, |any, offset| any | starts[at + offset])
    }))
}

/// The places where a kept gram of `LEN` bytes starts. Written so that it compiles to SIMD.
#[inline]
fn syncmers<const LEN: usize>(pairs: &[i16; PAIRS]) -> u64 {
    let mut kept = [0; STEP];
    for (at, kept) in kept.iter_mut().enumerate() {
        let inner = (1..LEN - 2).fold(i16::MAX, |least, offset| least.min(pairs[at + offset]));
        let outer = pairs[at].min(pairs[at + LEN - 2]);
        *kept = u8::from((outer <= inner) & (outer != BARRED));
    }
    pack_flags(&kept)
}

#[inline]
pub(crate) fn gram_hash(gram: u64) -> u32 {
    ((gram ^ gram >> 29).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as u32
}

/// Hashes of a field's name and of its values. Each goes in twice, in one page, and so has twice the bits.
pub(crate) struct FieldHasher(u64);

impl FieldHasher {
    pub fn new(name: &str) -> Self {
        Self(xxh3_64(name.as_bytes()))
    }

    pub fn name(&self) -> [u32; 2] {
        twice(self.0)
    }

    /// None for a value that is long enough for its grams to serve, or that is a small number:
    /// nearly every block has each of those.
    pub fn value(&self, value: &[u8]) -> Option<[u32; 2]> {
        let is_small_number = || {
            let whole = value.iter().position(|&byte| byte == b'.').unwrap_or(value.len());
            whole <= 5 && crate::number::Digits::parse(value).is_some()
        };
        (value.len() < 16 && !is_small_number()).then(|| twice(xxh3_64_with_seed(value, self.0)))
    }
}

fn twice(hash: u64) -> [u32; 2] {
    let (first, second) = ((hash >> 32) as u32, hash as u32);
    [first, first & 0xff00_0000 | second & 0x00ff_ffff]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn grams(text: &[u8]) -> Vec<u64> {
        let mut grams = Vec::new();
        each_gram(text, |gram| grams.push(gram));
        grams
    }

    #[test]
    fn a_long_enough_needle_has_a_gram_of_its_text() {
        let mut rng = fastrand::Rng::with_seed(1);
        for (alphabet, len) in
            [(&b"0123456789abcdef -"[..], 13), (b"abcdeXYZ", 7), (b"00000001", 13)]
        {
            let text: Vec<u8> = (0..500).map(|_| alphabet[rng.usize(0..alphabet.len())]).collect();
            let held = grams(&text);
            for needle in text.windows(len) {
                let own = grams(&needle.to_ascii_uppercase());
                assert!(!own.is_empty() && own.iter().all(|gram| held.contains(gram)));
            }
        }
    }
}
