//! Gives each of a block's texts the code of the first that is equal to it.
//!
//! Every value of every event comes through here. Each step is a loop of its own over a few texts, so
//! that a look-up which misses the cache, or a guess that fails, holds up little else.

use crate::arena::{Arena, Words, differ, short_hash};
use crate::interner::quick_hash;
use crate::{BLOCK_ROWS, SHORT_BYTES};

const BATCH_TEXTS: usize = 64;
const CACHED_SLOTS: usize = 2048;
/// A slot has one more than its entry's code in these bits, and part of its hash in the others.
const CODE_BITS: u32 = BLOCK_ROWS.ilog2() + 1;

/// Collects at most [`BLOCK_ROWS`] texts, each known by a `T`.
pub(crate) struct Collector<T> {
    /// In the order first seen.
    pub entries: Vec<T>,
    pub codes: Vec<u32>,
    /// One for each entry, so that the table grows without touching the texts.
    hashes: Vec<u32>,
    /// Probed in line from a hash's top bits, and at most half full. A general table takes one more
    /// cache miss for each look-up.
    slots: Vec<u32>,
}

impl<T> Default for Collector<T> {
    fn default() -> Self {
        let (entries, codes, hashes, slots) = Default::default();
        Self { entries, codes, hashes, slots }
    }
}

#[inline(always)]
fn first_slot(hash: u32, slots: &[u32]) -> usize {
    ((u64::from(hash) * slots.len() as u64) >> 32) as usize
}

impl<T: Copy + Default> Collector<T> {
    /// Adds texts, which `text_of` finds in `arena`.
    #[inline]
    pub fn extend<'a>(&mut self, arena: Arena, texts: &[T], text_of: impl Fn(T) -> &'a [u8]) {
        let (mut changes, mut picks) = ([T::default(); BATCH_TEXTS], [0u8; BATCH_TEXTS]);
        let mut found = [0u32; BATCH_TEXTS];
        for texts in texts.chunks(BATCH_TEXTS) {
            // Neighbouring events share many values, which are looked up only once.
            let (mut last, mut last_len, mut changed) = (Words::default(), usize::MAX, 0);
            for (pick, &next) in picks.iter_mut().zip(texts) {
                let text = text_of(next);
                let words = arena.words(text);
                changes[changed % BATCH_TEXTS] = next;
                changed += usize::from(
                    differ(words, last) | (text.len() != last_len) | (last_len > SHORT_BYTES),
                );
                (last, last_len, *pick) = (words, text.len(), changed as u8 - 1);
            }

            self.make_room(changed);
            for (hash, &next) in found.iter_mut().zip(&changes[..changed]) {
                *hash = match text_of(next) {
                    long if long.len() > SHORT_BYTES => quick_hash(long) as u32,
                    short => short_hash(arena.words(short)) ^ short.len() as u32,
                };
            }
            if self.slots.len() > CACHED_SLOTS {
                // Each of these loops brings in what the next step of the look-ups will read.
                let slot =
                    |&hash: &u32| self.slots[first_slot(hash, &self.slots)] ^ hash << CODE_BITS;
                let (mut codes, mut starts) = ([0; BATCH_TEXTS], [None; BATCH_TEXTS]);
                codes.iter_mut().zip(&found[..changed]).for_each(|(code, hash)| *code = slot(hash));
                for (start, &code) in starts.iter_mut().zip(&codes[..changed]) {
                    let last = self.entries.len().saturating_sub(1);
                    *start = self.entries.get((code.wrapping_sub(1) as usize).min(last)).copied();
                }
                let first_byte = |entry: &T| text_of(*entry).first().copied().unwrap_or(0);
                std::hint::black_box(
                    starts[..changed].iter().flatten().fold(0, |all, it| all | first_byte(it)),
                );
            }
            for (hash, &next) in found.iter_mut().zip(&changes[..changed]) {
                let is_text = |entry: T| arena.is_same(text_of(entry), text_of(next));
                *hash = self.code(*hash, next, is_text);
            }
            self.codes
                .extend(picks[..texts.len()].iter().map(|&it| found[it as usize % BATCH_TEXTS]));
        }
    }

    #[inline(always)]
    fn code(&mut self, hash: u32, text: T, is_text: impl Fn(T) -> bool) -> u32 {
        let (mut at, tag) = (first_slot(hash, &self.slots), hash << CODE_BITS);
        while self.slots[at] != 0 {
            let code = (self.slots[at] ^ tag).wrapping_sub(1);
            // Another tag makes a code that no entry has.
            if self.entries.get(code as usize).is_some_and(|&entry| is_text(entry)) {
                return code;
            }
            at = (at + 1) & (self.slots.len() - 1);
        }
        self.entries.push(text);
        self.hashes.push(hash);
        self.slots[at] = tag | self.entries.len() as u32;
        self.entries.len() as u32 - 1
    }

    #[inline]
    fn make_room(&mut self, more: usize) {
        let least_slots = (self.entries.len() + more) * 2;
        if least_slots > self.slots.len() {
            self.grow((least_slots * 2).next_power_of_two().min(BLOCK_ROWS * 2));
        }
    }

    #[cold]
    fn grow(&mut self, slots: usize) {
        self.slots = vec![0; slots];
        for (number, &hash) in (1..).zip(&self.hashes) {
            let mut at = first_slot(hash, &self.slots);
            while self.slots[at] != 0 {
                at = (at + 1) & (slots - 1);
            }
            self.slots[at] = hash << CODE_BITS | number;
        }
    }
}
