//! A list of texts as its distinct entries and a code for each text.

use hashbrown::HashTable;

use crate::arena::Arena;
use crate::codec::codes;
use crate::compressor::Compressor;
use crate::interner::quick_hash;
use crate::number::gather;

/// Texts up to this long are hashed and compared as a few words.
const SHORT_BYTES: usize = 32;
/// At this many entries, the share of texts that were new says how much room the rest will need.
const SAMPLE_TEXTS: usize = 512;

#[derive(Default)]
pub(crate) struct Distinct<'a> {
    /// Where most of the texts lie.
    pub arena: Arena<'a>,
    /// In the order first seen.
    pub entries: Vec<&'a [u8]>,
    pub counts: Vec<u32>,
    pub codes: Vec<u32>,
}

/// Builds a [`Distinct`] a text at a time.
#[derive(Default)]
pub(crate) struct Collector<'a> {
    distinct: Distinct<'a>,
    /// Each entry's hash and code. With the hash here, growing and missing never touch the texts,
    /// which by then have left the processor's cache.
    table: HashTable<(u32, u32)>,
}

/// The table takes bits from both ends of a hash.
#[inline(always)]
fn spread(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

/// A short text as words, padded with zeros.
#[inline(always)]
fn words(arena: Arena, text: &[u8]) -> [u64; SHORT_BYTES / 8] {
    const KEPT: [[u8; SHORT_BYTES]; 2] = [[0xff; SHORT_BYTES], [0; SHORT_BYTES]];
    let kept = &KEPT.as_flattened()[SHORT_BYTES - text.len().min(SHORT_BYTES)..][..SHORT_BYTES];
    let window = arena.window::<SHORT_BYTES>(text);
    let word = |bytes: &[u8], at: usize| u64::from_le_bytes(bytes.as_chunks().0[at]);
    std::array::from_fn(|at| word(&window, at) & word(kept, at))
}

#[inline(always)]
fn short_hash([a, b, c, d]: [u64; 4], len: usize) -> u32 {
    let mix = |word: u64, odd: u64| (word ^ word >> 32).wrapping_mul(odd);
    let sum = mix(a, 0x9e37_79b9_7f4a_7c15).wrapping_add(mix(b, 0xc2b2_ae3d_27d4_eb4f))
        ^ mix(c, 0x1656_67b1_9e37_79f9).wrapping_add(mix(d ^ len as u64, 0x85eb_ca77_c2b2_ae63));
    (mix(sum, 0xff51_afd7_ed55_8ccd) >> 32) as u32
}

impl<'a> Collector<'a> {
    /// For about this many texts.
    pub fn new(arena: Arena<'a>, texts: usize) -> Self {
        let distinct = Distinct { arena, codes: Vec::with_capacity(texts), ..Distinct::default() };
        Self { distinct, table: HashTable::new() }
    }

    /// Returns whether the text is new.
    #[inline(always)]
    pub fn push(&mut self, text: &'a [u8]) -> bool {
        let Distinct { arena, entries, counts, codes } = &mut self.distinct;
        let (hash, found);
        if text.len() <= SHORT_BYTES {
            let own = words(*arena, text);
            let is_text = |entry: &[u8]| {
                let differences = words(*arena, entry).into_iter().zip(own).map(|(a, b)| a ^ b);
                differences.fold((entry.len() ^ text.len()) as u64, |all, one| all | one) == 0
            };
            hash = short_hash(own, text.len());
            found =
                self.table.find(spread(hash), |it| it.0 == hash && is_text(entries[it.1 as usize]));
        } else {
            hash = quick_hash(text) as u32;
            found =
                self.table.find(spread(hash), |it| it.0 == hash && entries[it.1 as usize] == text);
        }
        match found {
            Some(&(_, code)) => {
                counts[code as usize] += 1;
                codes.push(code);
                false
            }
            None => {
                self.add(text, hash);
                true
            }
        }
    }

    #[inline(never)]
    fn add(&mut self, text: &'a [u8], hash: u32) {
        let Distinct { entries, counts, codes, .. } = &mut self.distinct;
        let rehash = |&(hash, _): &(u32, u32)| spread(hash);
        if entries.len() == SAMPLE_TEXTS {
            let expected = codes.capacity() / codes.len() * SAMPLE_TEXTS / 2;
            self.table.reserve(expected, rehash);
        }
        self.table.insert_unique(spread(hash), (hash, entries.len() as u32), rehash);
        codes.push(entries.len() as u32);
        entries.push(text);
        counts.push(1);
    }

    pub fn finish(self) -> Distinct<'a> {
        self.distinct
    }
}

impl<'a> Distinct<'a> {
    pub fn of(arena: Arena<'a>, texts: &[&'a [u8]]) -> Self {
        let mut collector = Collector::new(arena, texts.len());
        collector.table.reserve(texts.len().min(256), |_| 0);
        texts.iter().for_each(|text| _ = collector.push(text));
        collector.finish()
    }

    pub fn texts(&self) -> Vec<&'a [u8]> {
        gather(&self.entries, &self.codes)
    }

    /// The entries in the order that makes the codes smallest, and those codes.
    pub fn packed(&self, compressor: Compressor) -> (Vec<&'a [u8]>, Vec<u8>) {
        let pack = |codes: &[u32]| {
            let mut packed = Vec::new();
            codes::put(codes, compressor, &mut packed);
            packed
        };
        let mut order: Vec<u32> = (0..self.entries.len() as u32).collect();
        order.sort_by_key(|&code| std::cmp::Reverse(self.counts[code as usize]));
        let mut ranks = vec![0; order.len()];
        (0..).zip(&order).for_each(|(rank, &code)| ranks[code as usize] = rank);
        let commonest_first = pack(&gather(&ranks, &self.codes));
        // In the order first seen, the code of a new entry costs nothing: it is one more than the last.
        if self.entries.len() * 32 > self.codes.len() {
            let as_seen = pack(&self.codes);
            if as_seen.len() <= commonest_first.len() {
                return (self.entries.clone(), as_seen);
            }
        }
        (gather(&self.entries, &order), commonest_first)
    }
}
