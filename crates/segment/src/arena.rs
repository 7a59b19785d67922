//! Looks at short texts many bytes at a time, with no branch on their lengths, which vary.

use wide::u8x32;

use crate::SHORT_BYTES;
use crate::strings::append_within;
use crate::word::pack;

pub(crate) type Words = [u64; SHORT_BYTES / 8];

/// The buffer that some texts lie in. It lends the bytes that follow each.
#[derive(Clone, Copy, Default)]
pub(crate) struct Arena<'a>(pub &'a [u8]);

/// Where a text lies in an [`Arena`].
#[derive(Clone, Copy, Default)]
pub(crate) struct Place {
    pub start: u32,
    pub end: u32,
}

impl Place {
    #[inline(always)]
    pub fn range(self) -> std::ops::Range<usize> {
        self.start as usize..self.end as usize
    }
}

#[inline(always)]
pub(crate) fn differ(a: Words, b: Words) -> bool {
    a.into_iter().zip(b).fold(0, |all, (a, b)| all | a ^ b) != 0
}

/// Sums the product of each word's halves, as XXH3 does for long texts. Those multiplications are narrow, and none waits
/// for another. The word is added too, or a half that equals its key would hide the other.
#[inline(always)]
pub(crate) fn condensed(words: Words) -> u64 {
    const KEYS: Words = [
        0x9e37_79b9_ff4a_fc15,
        0xc2b2_ae3d_a7d4_eb4f,
        0x9656_e7b1_9e37_f9f9,
        0x85eb_caf7_c2b2_aee3,
    ];
    let product = |(word, key): (u64, u64)| {
        (((word ^ key) >> 32) * ((word ^ key) & 0xffff_ffff)).wrapping_add(word.rotate_left(32))
    };
    words.into_iter().zip(KEYS).map(product).fold(0, u64::wrapping_add)
}

/// Spreads every bit over the upper half.
#[inline(always)]
pub(crate) fn stirred(hash: u64) -> u64 {
    (hash ^ hash >> 32).wrapping_mul(0xff51_afd7_ed55_8ccd)
}

/// A hash of a short text, for a table that also compares the texts.
#[inline(always)]
pub(crate) fn short_hash(words: Words) -> u32 {
    (stirred(condensed(words)) >> 32) as u32
}

impl<'a> Arena<'a> {
    #[inline(always)]
    pub fn get(self, place: Place) -> &'a [u8] {
        &self.0[place.range()]
    }

    /// Where `text` starts, if it is in the buffer; otherwise something past its end.
    #[inline(always)]
    pub fn offset(self, text: &[u8]) -> usize {
        text.as_ptr().addr().wrapping_sub(self.0.as_ptr().addr())
    }

    /// Shows `look` the start of `text`. If that is shorter, any bytes may follow it.
    ///
    /// A window that was returned would go through the stack, and reading it back would stall.
    #[inline(always)]
    pub fn with_window<const BYTES: usize, T>(
        self,
        text: &[u8],
        look: impl FnOnce(&[u8; BYTES]) -> T,
    ) -> T {
        let spare;
        look(match self.0.get(self.offset(text)..).and_then(<[u8]>::first_chunk) {
            Some(window) => window,
            None => {
                spare = padded(text);
                &spare
            }
        })
    }

    /// A bit for each of the first `BYTES` bytes of `text` that passes `test`. Those past its end mean nothing.
    #[inline(always)]
    pub fn bits<const BYTES: usize>(self, text: &[u8], test: impl Fn(u8) -> bool) -> u64 {
        self.with_window::<BYTES, _>(text, |window| bits_where(window, test))
    }

    /// The start of `text` as words, padded with zeros.
    #[inline(always)]
    pub fn words(self, text: &[u8]) -> Words {
        const KEPT: [[u8; SHORT_BYTES]; 2] = [[0xff; SHORT_BYTES], [0; SHORT_BYTES]];
        let kept = &KEPT.as_flattened()[SHORT_BYTES - text.len().min(SHORT_BYTES)..][..SHORT_BYTES];
        let word = |bytes: &[u8], at: usize| u64::from_le_bytes(bytes.as_chunks().0[at]);
        self.with_window::<SHORT_BYTES, _>(text, |window| {
            std::array::from_fn(|at| word(window, at) & word(kept, at))
        })
    }

    /// `a == b`.
    #[inline(always)]
    pub fn is_same(self, a: &[u8], b: &[u8]) -> bool {
        (a.len() == b.len()) & !differ(self.words(a), self.words(b))
            && (a.len() <= SHORT_BYTES || same_long(a, b))
    }

    /// Where `text`, which is in the buffer, lies.
    #[inline(always)]
    pub fn place(self, text: &[u8]) -> Place {
        let start = self.offset(text);
        Place { start: start as u32, end: (start + text.len()) as u32 }
    }

    /// Appends `text` to `out`, which is quickest if it has at most `SHORT` bytes.
    #[inline(always)]
    pub fn append<const SHORT: usize>(self, text: &[u8], out: &mut Vec<u8>) {
        match self.offset(text) {
            start if start < self.0.len() => {
                append_within::<SHORT>(out, self.0, start..start + text.len())
            }
            _ => out.extend_from_slice(text),
        }
    }
}

#[inline(never)]
fn padded<const BYTES: usize>(text: &[u8]) -> [u8; BYTES] {
    let (mut window, len) = ([0; BYTES], text.len().min(BYTES));
    window[..len].copy_from_slice(&text[..len]);
    window
}

/// A bit for each byte that passes `test`, of at most 64. A test without branches compiles to SIMD.
#[inline(always)]
pub fn bits_where<const BYTES: usize>(bytes: &[u8; BYTES], test: impl Fn(u8) -> bool) -> u64 {
    pack(bytes.iter().map(|&byte| test(byte)))
}

/// `a == b`, without a call for short texts.
#[inline(always)]
pub fn same(a: &[u8], b: &[u8]) -> bool {
    fn same_ends<const N: usize>(a: &[u8], b: &[u8]) -> bool {
        (a.first_chunk::<N>() == b.first_chunk()) & (a.last_chunk::<N>() == b.last_chunk())
    }
    a.len() == b.len()
        && match a.len() {
            0..=1 => a.first() == b.first(),
            2..=3 => same_ends::<2>(a, b),
            4..=7 => same_ends::<4>(a, b),
            8..=15 => same_ends::<8>(a, b),
            16..=32 => same_ends::<16>(a, b),
            _ => same_long(a, b),
        }
}

/// For texts of one length, over [`SHORT_BYTES`]. In WASM the standard library compares a byte at a time.
#[inline]
fn same_long(a: &[u8], b: &[u8]) -> bool {
    let vector = |text: &[u8], at: usize| u8x32::from_array(text[at..].as_chunks().0[0]);
    let is_same = |at: usize| vector(a, at).simd_eq(vector(b, at)).all();
    let last = a.len() - SHORT_BYTES;
    (0..last).step_by(SHORT_BYTES).all(is_same) && is_same(last)
}

/// As the standard library's, which has no SIMD in WASM.
#[inline]
pub fn is_ascii(text: &[u8]) -> bool {
    let last = text.last_chunk().copied().unwrap_or_else(|| padded::<32>(text));
    let high = text
        .as_chunks::<32>()
        .0
        .iter()
        .fold(u8x32::from_array(last), |all, &more| all | u8x32::from_array(more));
    high.to_bitmask() == 0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn half_a_word_that_equals_its_key_does_not_hide_the_other() {
        let words = (0..500).flat_map(|n| [n << 32 | 0xff4a_fc15, 0x9e37_79b9 << 32 | n]);
        let hashes: std::collections::BTreeSet<_> =
            words.map(|it| condensed([it, 0, 0, 0])).collect();
        assert_eq!(hashes.len(), 1000);
    }
}
