//! What a block's filter holds. All of this is part of the format, and the same on every target.
//!
//! A *gram* is a few consecutive bytes with their case folded. Only *closed syncmers* are kept: grams
//! whose least pair of bytes, by a fixed hash, is their first or their last. That depends on the gram
//! alone, so a needle keeps the grams that the text around it did, and a long enough needle has one.

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::word::{pack_flags, write_each};

/// No gram holds this byte, so it can part texts. Grams that reached over the quotes around a JSON
/// value would be half as many again, and tell nothing that those inside it do not.
pub(crate) const BREAK: u8 = b'"';

/// Grams of other bytes. Every 13 bytes have one, unless they hold a [`BREAK`] or a time's seconds.
pub(super) const LONG: usize = 8;
/// Grams of ASCII letters, for words too short to have a long one. Every 7 letters have one.
pub(super) const SHORT: usize = 5;

/// How many places are looked at together.
pub(super) const STEP: usize = 512;
/// With room for the last gram, rounded up to whole vectors.
const PAIRS: usize = STEP + 32;
/// Less than the hash of any pair that a gram may hold.
const BARRED: u8 = 0;

/// Some grams of one length, zero-padded.
pub(crate) struct Grams<'a> {
    window: &'a [u8; PAIRS + 32],
    starts: std::slice::Iter<'a, u16>,
    bytes: u64,
}

impl Iterator for Grams<'_> {
    type Item = u64;

    #[inline(always)]
    fn next(&mut self) -> Option<u64> {
        let gram = self.window[usize::from(*self.starts.next()?) % STEP..].first_chunk()?;
        Some(u64::from_le_bytes(*gram) & self.bytes)
    }
}

/// Gives `each` every kept gram of `text`, at most [`STEP`] at a time. The caller folds any non-ASCII letters.
///
/// Each loop here is written so that it compiles to SIMD.
#[inline]
pub(crate) fn each_gram(text: &[u8], mut each: impl FnMut(Grams)) {
    let (mut window, mut starts) = ([BREAK; PAIRS + 32], [0; STEP + 8]);
    let (mut any, mut letters, mut seconds) = ([BARRED; PAIRS], [BARRED; PAIRS], [0; PAIRS]);
    for start in (0..text.len()).step_by(STEP) {
        match text[start..].first_chunk() {
            Some(bytes) => window = *bytes,
            None => {
                window.fill(BREAK);
                window[..text.len() - start].copy_from_slice(&text[start..]);
            }
        }
        window.make_ascii_lowercase();
        for at in 0..PAIRS {
            let [first, second, third, fourth] = std::array::from_fn(|next| window[at + next]);
            let hash = (first.wrapping_mul(0x9d) ^ second.wrapping_mul(0x6b)).max(BARRED + 1);
            any[at] = if (first == BREAK) | (second == BREAK) { BARRED } else { hash };
            let are_letters = first.is_ascii_lowercase() & second.is_ascii_lowercase();
            letters[at] = if are_letters { hash } else { BARRED };
            let are_digits = second.is_ascii_digit() & third.is_ascii_digit();
            seconds[at] = u8::from((first == b':') & are_digits & matches!(fourth, b'.' | b','));
        }
        // Nearly every event has its own seconds, as in `:07.`, so their grams would be a fifth of the
        // filter. A time is better found by the grams of its date and minute.
        let holds_seconds =
            |at: usize| (0..=LONG - 4).fold(0, |any, next| any | seconds[at + next]);
        let count =
            places(&mut starts, |at| is_syncmer::<LONG>(&any, at) & (holds_seconds(at) == 0));
        each(Grams { window: &window, starts: starts[..count].iter(), bytes: u64::MAX });
        let count = places(&mut starts, |at| is_syncmer::<SHORT>(&letters, at));
        let bytes = (1 << (8 * SHORT)) - 1;
        each(Grams { window: &window, starts: starts[..count].iter(), bytes });
    }
}

/// Whether a kept gram of `LEN` bytes starts here.
#[inline(always)]
fn is_syncmer<const LEN: usize>(pairs: &[u8; PAIRS], at: usize) -> bool {
    let inner = (1..LEN - 2).fold(u8::MAX, |least, next| least.min(pairs[at + next]));
    let outer = pairs[at].min(pairs[at + LEN - 2]);
    (outer <= inner) & (outer != BARRED)
}

/// Lists the places below [`STEP`] that pass `test`, and counts them.
#[inline(always)]
fn places(out: &mut [u16; STEP + 8], test: impl Fn(usize) -> bool) -> usize {
    let mut flags = [0; STEP];
    flags.iter_mut().enumerate().for_each(|(at, flag)| *flag = u8::from(test(at)));
    let mut count = 0;
    for (index, flags) in flags.as_chunks().0.iter().enumerate() {
        let word = pack_flags(flags);
        write_each(word, &mut out[count..], |bit| (index * 64 + bit) as u16);
        count += word.count_ones() as usize;
    }
    count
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
        each_gram(text, |some| grams.extend(some));
        grams
    }

    #[test]
    fn a_long_enough_needle_has_a_gram_of_its_text() {
        let mut rng = fastrand::Rng::with_seed(1);
        for (alphabet, len) in
            [(&b"0123456789abcdef -"[..], 13), (b"abcdeXYZ", 7), (b"00000001", 13)]
        {
            let text: Vec<u8> = (0..1200).map(|_| alphabet[rng.usize(0..alphabet.len())]).collect();
            let held = grams(&text);
            for needle in text.windows(len) {
                let own = grams(&needle.to_ascii_uppercase());
                assert!(!own.is_empty() && own.iter().all(|gram| held.contains(gram)));
            }
        }
    }
}
