//! Looks at short texts many bytes at a time, with no branch on their lengths, which vary.

use crate::SHORT_BYTES;
use crate::word::pack_flags;

pub(crate) type Words = [u64; SHORT_BYTES / 8];

/// The buffer that some texts lie in. It lends the bytes that follow each.
#[derive(Clone, Copy, Default)]
pub(crate) struct Arena<'a>(pub &'a [u8]);

impl Arena<'_> {
    /// Where `text` starts, if it is in the buffer; otherwise something past its end.
    #[inline(always)]
    pub fn offset(self, text: &[u8]) -> usize {
        text.as_ptr().addr().wrapping_sub(self.0.as_ptr().addr())
    }

    /// The start of `text`. If it is shorter, any bytes may follow it.
    #[inline(always)]
    pub fn window<const BYTES: usize>(self, text: &[u8]) -> [u8; BYTES] {
        match self.0.get(self.offset(text)..).and_then(<[u8]>::first_chunk) {
            Some(window) => *window,
            None => padded(text),
        }
    }

    /// The start of `text` as words, padded with zeros.
    #[inline(always)]
    pub fn words(self, text: &[u8]) -> Words {
        const KEPT: [[u8; SHORT_BYTES]; 2] = [[0xff; SHORT_BYTES], [0; SHORT_BYTES]];
        let kept = &KEPT.as_flattened()[SHORT_BYTES - text.len().min(SHORT_BYTES)..][..SHORT_BYTES];
        let window = self.window::<SHORT_BYTES>(text);
        let word = |bytes: &[u8], at: usize| u64::from_le_bytes(bytes.as_chunks().0[at]);
        std::array::from_fn(|at| word(&window, at) & word(kept, at))
    }

    /// `text == known`, given the [`words`](Self::words) of that.
    #[inline(always)]
    pub fn is_same(self, text: &[u8], known: &[u8], words: Words) -> bool {
        let differences = self.words(text).into_iter().zip(words).map(|(a, b)| a ^ b);
        differences.fold((text.len() ^ known.len()) as u64, |all, one| all | one) == 0
            && (text.len() <= SHORT_BYTES || same(&text[SHORT_BYTES..], &known[SHORT_BYTES..]))
    }

    /// Appends `text` to `out`.
    #[inline(always)]
    pub fn append(self, text: &[u8], out: &mut Vec<u8>) {
        match self.offset(text) {
            start if start < self.0.len() => {
                crate::strings::append(out, self.0, start..start + text.len())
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
    let mut flags = [0; 64];
    flags.iter_mut().zip(bytes).for_each(|(flag, &byte)| *flag = u8::from(test(byte)));
    pack_flags(&flags)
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
            _ => a == b,
        }
}
