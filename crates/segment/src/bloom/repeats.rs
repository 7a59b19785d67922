//! Spares the search for grams most of a block's text, which repeats in short windows.
//!
//! Finding a byte's grams takes about as long as finding that a whole window of them has been seen.

use super::grams::{BREAK, LONG, SHORT};
use crate::SHORT_BYTES;
use crate::arena::{Arena, Words, differ, short_hash};
use crate::word::{Bits, low_bits};

/// The last byte of a window's words is left for its length.
const WINDOW_BYTES: usize = SHORT_BYTES - 1;
/// Each gram lies wholly in some window.
const STRIDE_BYTES: usize = WINDOW_BYTES - (LONG - 1);

/// The length of the first window of `text`, and where the next starts. That is at a space if it can be, so that
/// the same words make the same windows, whatever came before them.
#[inline(always)]
fn first_window(arena: Arena, text: &[u8]) -> (usize, usize) {
    if text.len() <= WINDOW_BYTES {
        return (text.len(), text.len());
    }
    let spaces = arena.bits::<SHORT_BYTES>(text, |byte| byte == b' ');
    let spaces = spaces & low_bits(STRIDE_BYTES + 1) & !low_bits(LONG);
    let stride = spaces.checked_ilog2().map_or(STRIDE_BYTES, |last| last as usize);
    (stride + LONG - 1, stride)
}

/// The last window seen with each hash.
pub(super) struct Repeats(Vec<Words>);

impl Repeats {
    pub fn new(text_bytes: usize) -> Self {
        Self(vec![Words::default(); (text_bytes / 256).next_power_of_two().clamp(16, 1 << 13)])
    }

    /// Appends to `fresh` the windows of `text` that are not known, each with a break. Gives that to `drain` when it is
    /// `most_bytes` long.
    pub fn sift(
        &mut self,
        text: &[u8],
        fresh: &mut Vec<u8>,
        most_bytes: usize,
        mut drain: impl FnMut(&mut Vec<u8>),
    ) {
        let (arena, mut start, mut windows) = (Arena(text), 0, Vec::with_capacity(64));
        for base in (0..=text.len()).step_by(64) {
            let end = low_bits(text.len() - base).wrapping_add(1);
            let breaks = arena.bits::<64>(&text[base..], |byte| byte == BREAK) | end;
            for end in Bits(breaks).map(|bit| base + bit) {
                while end - start >= SHORT {
                    let (len, stride) = first_window(arena, &text[start..end]);
                    windows.push(&text[start..start + len]);
                    start += stride;
                    if windows.len() == 64 {
                        self.add(arena, &mut windows, fresh);
                        if fresh.len() >= most_bytes {
                            drain(fresh);
                        }
                    }
                }
                start = end + 1;
            }
        }
        self.add(arena, &mut windows, fresh);
        if fresh.len() >= most_bytes {
            drain(fresh);
        }
    }

    /// Takes at most 64 windows. No look-up waits to hear whether the last window was new.
    fn add(&mut self, arena: Arena, windows: &mut Vec<&[u8]>, fresh: &mut Vec<u8>) {
        let (known, mut new) = (&mut self.0[..], 0);
        for (at, window) in windows.iter().enumerate() {
            let mut words = arena.words(window);
            words[SHORT_BYTES / 8 - 1] |= (window.len() as u64) << 56;
            let known = &mut known[short_hash(words) as usize & (known.len() - 1)];
            new |= u64::from(differ(std::mem::replace(known, words), words)) << at;
        }
        for at in Bits(new) {
            arena.append::<SHORT_BYTES>(windows[at], fresh);
            fresh.push(BREAK);
        }
        windows.clear();
    }
}
