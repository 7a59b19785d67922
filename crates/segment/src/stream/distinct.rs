//! A list of texts as its distinct entries and a code for each text.

use std::hint::select_unpredictable;

use super::collector::Collector;
use crate::Mask;
use crate::arena::Arena;
use crate::codec::codes;
use crate::compressor::Compressor;
use crate::number::gather;

/// With fewer texts than this for each entry, the entries may be stored in the order first seen.
const FEW_TEXTS_EACH: usize = 32;

pub(crate) struct Distinct<'a> {
    /// Where most of the texts lie.
    pub arena: Arena<'a>,
    /// In the order first seen, if there are many.
    pub entries: Vec<&'a [u8]>,
    pub codes: Vec<u32>,
}

impl<'a> Distinct<'a> {
    pub fn of(arena: Arena<'a>, texts: &[&'a [u8]]) -> Self {
        Self::unless_unlike(arena, texts, 0)
    }

    /// If nearly all of the first `sample` texts differ, so that no dictionary would pay, each text is an entry of its own.
    pub fn unless_unlike(arena: Arena<'a>, texts: &[&'a [u8]], sample: usize) -> Self {
        const LEAST_SAMPLE: usize = 16;
        let (mut collector, (first, rest)) = (Collector::default(), texts.split_at(sample));
        collector.codes.reserve_exact(texts.len());
        for part in [first, rest] {
            if sample >= LEAST_SAMPLE && collector.entries.len() * 10 > sample * 9 {
                return Self {
                    arena,
                    entries: texts.to_vec(),
                    codes: (0..texts.len() as u32).collect(),
                };
            }
            collector.extend(arena, part, |text| text);
        }
        Self { arena, entries: collector.entries, codes: collector.codes }
    }

    /// Numbers the entries anew, after the codes have been put in another order.
    pub fn renumber(&mut self) {
        const UNSEEN: u32 = u32::MAX;
        if !self.has_many_entries() {
            return;
        }
        let (mut numbers, mut count) = (vec![UNSEEN; self.entries.len()], 0);
        for code in &mut self.codes {
            let number = &mut numbers[*code as usize];
            let is_new = *number == UNSEEN;
            *number = select_unpredictable(is_new, count, *number);
            (*code, count) = (*number, count + u32::from(is_new));
        }
        let mut entries = vec![&[][..]; numbers.len()];
        numbers
            .iter()
            .zip(&self.entries)
            .for_each(|(&number, entry)| entries[number as usize] = entry);
        self.entries = entries;
    }

    fn has_many_entries(&self) -> bool {
        self.entries.len() * FEW_TEXTS_EACH > self.codes.len()
    }

    /// How many texts each entry stands for.
    pub fn counts(&self) -> Vec<u32> {
        if self.entries.len() == 1 {
            return vec![self.codes.len() as u32];
        }
        let mut counts = vec![0; self.entries.len()];
        self.codes.iter().for_each(|&code| counts[code as usize] += 1);
        counts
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
        // In the order first seen, the code of a new entry costs nothing: it is one more than the last.
        let mut as_seen = self.has_many_entries().then(|| pack(&self.codes));
        // By count, a code that differs from the last seldom takes under half the bits of the greatest.
        let is_unbeatable = |packed: &mut Vec<u8>| {
            let changes = Mask::run_starts(&self.codes).count();
            packed.len() * 8 <= changes * self.entries.len().ilog2() as usize / 2
        };
        if let Some(as_seen) = as_seen.take_if(is_unbeatable) {
            return (self.entries.clone(), as_seen);
        }
        let order = commonest_first(&self.counts());
        let mut ranks = vec![0; order.len()];
        (0..).zip(&order).for_each(|(rank, &code)| ranks[code as usize] = rank);
        let ranked = pack(&gather(&ranks, &self.codes));
        match as_seen.filter(|as_seen| as_seen.len() <= ranked.len()) {
            Some(as_seen) => (self.entries.clone(), as_seen),
            None => (gather(&self.entries, &order), ranked),
        }
    }
}

/// The codes by falling count. Most of many entries occur once, and those need no sorting.
fn commonest_first(counts: &[u32]) -> Vec<u32> {
    let repeated = Mask::from_values(counts, |&count| count > 1).rows().into_iter();
    let mut keys: Vec<u64> =
        repeated.map(|code| u64::from(!counts[code as usize]) << 32 | u64::from(code)).collect();
    keys.sort_unstable();
    let mut order: Vec<u32> = keys.into_iter().map(|key| key as u32).collect();
    order.extend(Mask::from_values(counts, |&count| count <= 1).rows());
    order
}
