//! A list of texts as its distinct entries and a code for each text.

use hashbrown::HashTable;
use hashbrown::hash_table::Entry;

use crate::codec::codes;
use crate::compressor::Compressor;
use crate::interner::quick_hash;
use crate::number::gather;

#[derive(Default)]
pub(crate) struct Distinct<'a> {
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

impl<'a> Collector<'a> {
    #[inline]
    pub fn push(&mut self, text: &'a [u8]) {
        let Distinct { entries, counts, codes } = &mut self.distinct;
        let code = match codes.last() {
            Some(&last) if same(entries[last as usize], text) => last,
            _ => {
                let hash = quick_hash(text) as u32;
                // The table takes bits from both ends of a hash.
                let spread = |hash: u32| u64::from(hash) << 32 | u64::from(hash);
                let is_text =
                    |&(own, code): &(u32, u32)| own == hash && same(entries[code as usize], text);
                match self.table.entry(spread(hash), is_text, |&(own, _)| spread(own)) {
                    Entry::Occupied(entry) => entry.get().1,
                    Entry::Vacant(entry) => {
                        entry.insert((hash, entries.len() as u32));
                        entries.push(text);
                        counts.push(0);
                        entries.len() as u32 - 1
                    }
                }
            }
        };
        counts[code as usize] += 1;
        codes.push(code);
    }

    pub fn finish(self) -> Distinct<'a> {
        self.distinct
    }
}

/// `a == b`, without a call for the short texts that most values are.
#[inline(always)]
fn same(a: &[u8], b: &[u8]) -> bool {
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

impl<'a> Distinct<'a> {
    pub fn of(texts: &[&'a [u8]]) -> Self {
        let mut collector = Collector::default();
        collector.distinct.codes.reserve_exact(texts.len());
        collector.table.reserve(texts.len().min(256), |_| 0);
        texts.iter().for_each(|text| collector.push(text));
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
