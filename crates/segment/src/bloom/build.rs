//! Gathers a block's hashes and makes its filter.

use super::grams::{self, FieldHasher, each_gram, gram_hash};
use super::repeats::Repeats;
use super::{PAGES, page_of, probes};
use crate::needle::{fold, has_odd_letter};
use crate::tags::TagsBuilder;

/// A byte that no gram spans.
pub(crate) const TEXT_BREAK: u8 = grams::BREAK;
/// How far a gram reaches beyond any byte of it.
pub(crate) const GRAM_REACH: usize = grams::LONG - 1;

/// A filter is made finer than it has to be while it stays under one part in this many of the events' bytes.
const AFFORDABLE_SHARE: usize = 64;
/// Short texts are gathered up to this size, since grams are found many bytes at a time.
const BATCH_BYTES: usize = 16 << 10;
/// The distinct hashes are counted from a sample of about this many, to within 2%.
const SAMPLE_HASHES: usize = 4096;

pub(crate) struct FilterBuilder {
    repeats: Repeats,
    /// Texts whose grams are still to be found, each ended by a break.
    batch: Vec<u8>,
    hashes: Hashes,
    /// The catalog's filter, which is fed the same fields.
    pub tags: TagsBuilder,
}

impl FilterBuilder {
    pub fn new(text_bytes: usize) -> Self {
        let (repeats, hashes) = (Repeats::new(text_bytes), Hashes::new(text_bytes));
        Self { repeats, batch: Vec::new(), hashes, tags: TagsBuilder::default() }
    }

    /// Adds the grams of `text`.
    pub fn add_text(&mut self, text: &[u8]) {
        let folded = has_odd_letter(text).then(|| fold(text));
        let text = folded.as_deref().unwrap_or(text);
        self.repeats
            .sift(text, &mut self.batch, BATCH_BYTES, |batch| self.hashes.take_grams(batch));
    }

    /// The same for a text that ends with a break, has no odd letter, and is not worth looking for repeats in.
    pub fn add_unrepeated(&mut self, text: &[u8]) {
        self.batch.extend_from_slice(text);
        if self.batch.len() >= BATCH_BYTES {
            self.hashes.take_grams(&mut self.batch);
        }
    }

    /// Adds a field's name and its values, with their escapes decoded.
    pub fn add_field<'a>(
        &mut self,
        name: &str,
        values: impl IntoIterator<Item = &'a [u8]> + Clone,
    ) {
        self.tags.add(name, values.clone().into_iter());
        let hasher = FieldHasher::new(name);
        self.hashes.room().extend(hasher.name());
        for hashes in values.into_iter().filter_map(|value| hasher.value(value)) {
            self.hashes.room().extend(hashes);
        }
    }

    /// The pages, end to end, for a block of events that come to `raw_bytes`.
    pub fn finish(mut self, raw_bytes: usize, is_lean: bool) -> Vec<u8> {
        self.hashes.take_grams(&mut self.batch);
        // By chance, a hash passes one block in 27 with seven bits, in 45 with eight, in 75 with nine and in 120 with ten.
        let count = self.hashes.about_distinct();
        let (least_bits, most_bits) = if is_lean { (7, 9) } else { (8, 10) };
        let [least, most] = [least_bits, most_bits].map(|bits| count * bits / 8);
        let page_bytes = (raw_bytes / AFFORDABLE_SHARE).clamp(least, most).div_ceil(PAGES).max(1);
        let mut filter = vec![0; page_bytes * PAGES];
        self.hashes.iter().for_each(|hash| {
            let page = &mut filter[page_of(hash) * page_bytes..][..page_bytes];
            probes(hash, page_bytes).into_iter().for_each(|(byte, bit)| page[byte] |= bit);
        });
        filter
    }
}

struct Hashes {
    /// In pieces, since one buffer would need three times its content each time it doubled.
    full: Vec<Vec<u32>>,
    last: Vec<u32>,
    /// The last hash seen with each prefix. Logs repeat themselves, so this stops nearly all duplicates.
    recent: Vec<u32>,
}

impl Hashes {
    fn new(text_bytes: usize) -> Self {
        let mut recent = vec![0; (text_bytes / 8).next_power_of_two().clamp(256, 1 << 16)];
        // Every slot must start with a hash that belongs to another.
        recent[0] = u32::MAX;
        Self { full: Vec::new(), last: Vec::new(), recent }
    }

    /// Adds the grams of `text`, and empties it.
    #[inline(never)]
    fn take_grams(&mut self, text: &mut Vec<u8>) {
        let (shift, mut fresh) = (32 - self.recent.len().ilog2(), [0; grams::STEP]);
        let mut are_new = [false; grams::STEP];
        each_gram(text, |grams| {
            let (recent, mut all, mut count) = (&mut self.recent[..], 0, 0);
            for (hash, (own, is_new)) in
                grams.map(gram_hash).zip(fresh.iter_mut().zip(&mut are_new))
            {
                let known = std::mem::replace(&mut recent[(hash >> shift) as usize], hash);
                (*own, *is_new, all) = (hash, known != hash, all + 1);
            }
            // Apart, and with no branch: a look-up would wait for the place of each store before it.
            for at in 0..all {
                fresh[count % grams::STEP] = fresh[at];
                count += usize::from(are_new[at]);
            }
            self.room().extend_from_slice(&fresh[..count]);
        });
        text.clear();
    }

    /// Where to add up to [`grams::STEP`] more.
    #[inline]
    fn room(&mut self) -> &mut Vec<u32> {
        const PIECE_HASHES: usize = 1 << 16;
        if self.last.len() + grams::STEP > PIECE_HASHES {
            self.full.push(std::mem::replace(&mut self.last, Vec::with_capacity(PIECE_HASHES)));
        }
        &mut self.last
    }

    fn iter(&self) -> impl Iterator<Item = u32> {
        self.full.iter().flatten().chain(&self.last).copied()
    }

    fn about_distinct(&self) -> usize {
        let count = self.full.iter().map(Vec::len).sum::<usize>() + self.last.len();
        let (share, mut sample) = ((count / SAMPLE_HASHES).next_power_of_two(), Vec::new());
        self.iter()
            .filter(|&hash| hash as usize & (share - 1) == 0)
            .for_each(|it| sample.push(u64::from(it)));
        sample.sort_unstable();
        sample.dedup();
        sample.len() * share
    }
}
