//! A list of texts as its distinct entries and a code for each text.

use hashbrown::HashTable;

use crate::SHORT_BYTES;
use crate::arena::Arena;
use crate::codec::codes;
use crate::compressor::Compressor;
use crate::interner::quick_hash;
use crate::number::gather;

/// How many texts are best given to a [`Collector`] at once.
pub(crate) const BATCH_TEXTS: usize = 64;
/// At this many entries, the share of texts that were new says how much room the rest will need.
const SAMPLE_TEXTS: usize = 512;
const GATHERED_BYTES: usize = 2 << 20;

#[derive(Default)]
pub(crate) struct Distinct<'a> {
    /// Where most of the texts lie.
    pub arena: Arena<'a>,
    /// In the order first seen.
    pub entries: Vec<&'a [u8]>,
    pub counts: Vec<u32>,
    pub codes: Vec<u32>,
}

/// Builds a [`Distinct`] a few texts at a time.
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

    /// Hashes a few texts before it looks any up, so that a look-up which misses holds up nothing else.
    pub fn extend(&mut self, texts: &[&'a [u8]]) {
        let (arena, mut hashed) = (self.distinct.arena, [([0; SHORT_BYTES / 8], 0); BATCH_TEXTS]);
        for texts in texts.chunks(BATCH_TEXTS) {
            // What a sender adds to every event is held once.
            let Distinct { entries, counts, codes, .. } = &mut self.distinct;
            if let [only] = entries[..]
                && texts.iter().all(|text| std::ptr::eq(*text, only))
            {
                counts[0] += texts.len() as u32;
                codes.resize(codes.len() + texts.len(), 0);
                continue;
            }
            for ((own, hash), text) in hashed.iter_mut().zip(texts) {
                *own = arena.words(text);
                let is_short = text.len() <= SHORT_BYTES;
                *hash =
                    if is_short { short_hash(*own, text.len()) } else { quick_hash(text) as u32 };
            }
            for (&(own, hash), &text) in hashed.iter().zip(texts) {
                let Distinct { entries, counts, codes, .. } = &mut self.distinct;
                let is_text = |entry: &[u8]| arena.is_same(entry, text, own);
                let mut alike = self.table.iter_hash(spread(hash));
                match alike.find(|it| it.0 == hash && is_text(entries[it.1 as usize])) {
                    Some(&(_, code)) => {
                        counts[code as usize] += 1;
                        codes.push(code);
                    }
                    None => self.add(text, hash),
                }
            }
        }
    }

    #[inline]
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
        collector.extend(texts);
        collector.finish()
    }

    /// The same list with its entries side by side in the empty `buffer`, if they are many and fit the processor's cache.
    /// Where they first stood, each pass over them would wait for memory.
    pub fn gathered_in(self, buffer: &'a mut Vec<u8>) -> Self {
        let bytes: usize = self.entries.iter().map(|entry| entry.len()).sum();
        if self.entries.len() < SAMPLE_TEXTS || bytes > GATHERED_BYTES {
            return self;
        }
        buffer.reserve_exact(bytes + 2 * SHORT_BYTES);
        self.entries.iter().for_each(|entry| self.arena.append(entry, buffer));
        buffer.extend([0; SHORT_BYTES]);
        let (mut entries, mut rest) = (self.entries, &buffer[..]);
        entries.iter_mut().for_each(|entry| (*entry, rest) = rest.split_at(entry.len()));
        Self { arena: Arena(buffer), entries, ..self }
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
