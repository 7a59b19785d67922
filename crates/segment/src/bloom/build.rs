//! Gathers a block's hashes and makes its filter.

use super::grams::{self, FieldHasher, each_gram, gram_hash};
use super::{PAGES, empty_page, page_of};
use crate::needle::{fold, has_odd_letter};
use crate::tags::TagsBuilder;

/// A byte that no gram spans.
pub(crate) const TEXT_BREAK: u8 = grams::BREAK;

/// A filter is made finer than it has to be while it stays under one part in this many of the events' bytes.
const AFFORDABLE_SHARE: usize = 64;

pub(crate) struct FilterBuilder {
    hashes: Vec<u32>,
    /// The last hash seen with each prefix. Logs repeat themselves, so this stops nearly all duplicates.
    recent: Vec<u32>,
    /// The catalog's filter, which is fed the same fields.
    pub tags: TagsBuilder,
}

impl FilterBuilder {
    pub fn new(text_bytes: usize) -> Self {
        let mut recent = vec![0; (text_bytes / 8).next_power_of_two().clamp(256, 1 << 16)];
        // Every slot must start with a hash that belongs to another.
        recent[0] = u32::MAX;
        Self { hashes: Vec::new(), recent, tags: TagsBuilder::default() }
    }

    /// Adds the grams of `text`.
    pub fn add_text(&mut self, text: &[u8]) {
        let folded = has_odd_letter(text).then(|| fold(text));
        let shift = 32 - self.recent.len().ilog2();
        let (mut pending, mut count) = ([0; 256], 0);
        each_gram(folded.as_deref().unwrap_or(text), |gram| {
            let hash = gram_hash(gram);
            let is_new =
                std::mem::replace(&mut self.recent[(hash >> shift) as usize], hash) != hash;
            // Stored either way, and kept only if new: whether it is cannot be predicted.
            pending[count % 256] = hash;
            count += usize::from(is_new);
            if count == 256 {
                self.hashes.extend_from_slice(&pending);
                count = 0;
            }
        });
        self.hashes.extend_from_slice(&pending[..count]);
    }

    /// Adds a field's name and its values, with their escapes decoded.
    pub fn add_field<'a>(
        &mut self,
        name: &str,
        values: impl IntoIterator<Item = &'a [u8]> + Clone,
    ) {
        self.tags.add(name, values.clone().into_iter());
        let hasher = FieldHasher::new(name);
        self.hashes.extend(hasher.name());
        self.hashes.extend(values.into_iter().filter_map(|value| hasher.value(value)).flatten());
    }

    /// The pages, end to end, for a block of events that come to `raw_bytes`.
    pub fn finish(mut self, raw_bytes: usize, is_lean: bool) -> Vec<u8> {
        self.hashes.sort_unstable();
        self.hashes.dedup();
        // By chance, a hash passes one block in 27 with seven bits, in 45 with eight, and in 120 with ten.
        let count = self.hashes.len();
        let (least_bits, most_bits) = if is_lean { (7, 8) } else { (8, 10) };
        let [least, most] = [least_bits, most_bits].map(|bits| count * bits / 8);
        let page_bytes = (raw_bytes / AFFORDABLE_SHARE).clamp(least, most).div_ceil(PAGES).max(1);
        let mut filter = vec![0; page_bytes * PAGES];
        let mut page = empty_page(page_bytes);
        for hashes in self.hashes.chunk_by(|&a, &b| page_of(a) == page_of(b)) {
            page.clear();
            hashes.iter().for_each(|&hash| page.set(&u64::from(hash)));
            let serialised = page.as_slice();
            filter[page_of(hashes[0]) * page_bytes..][..page_bytes]
                .copy_from_slice(&serialised[serialised.len() - page_bytes..]);
        }
        filter
    }
}
