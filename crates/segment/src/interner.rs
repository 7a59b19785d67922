use std::hash::{BuildHasher, Hasher};

use hashbrown::HashTable;
use hashbrown::hash_table::Entry;

use crate::same;

/// Texts are kept in pages of at most this size, or one to a page. One buffer would need three times
/// its content each time it doubled, in one piece, which a Worker's memory does not have.
const PAGE_BYTES: usize = 64 << 10;

/// Numbers distinct byte strings from 0, in the order first seen.
#[derive(Debug, Clone, Default)]
pub struct Interner {
    texts: Texts,
    ids: HashTable<u32>,
}

#[derive(Debug, Clone, Default)]
struct Texts {
    pages: Vec<Vec<u8>>,
    /// Each text's page, start and end.
    places: Vec<[u32; 3]>,
    byte_len: usize,
}

impl Texts {
    #[inline]
    fn get(&self, id: u32) -> &[u8] {
        let [page, start, end] = self.places[id as usize].map(|number| number as usize);
        &self.pages[page][start..end]
    }

    fn push(&mut self, text: &[u8]) {
        if self.pages.last().is_none_or(|page| page.capacity() - page.len() < text.len()) {
            // A long text gets a page of its own length, so that little of any page is left unused.
            let usual_bytes =
                if text.len() > PAGE_BYTES / 8 { 0 } else { self.byte_len.clamp(256, PAGE_BYTES) };
            if let Some(full) = self.pages.last_mut() {
                full.shrink_to_fit();
            }
            self.pages.push(Vec::with_capacity(usual_bytes.max(text.len())));
        }
        if self.places.len() == self.places.capacity() {
            self.places.reserve_exact(self.places.len() / 4 + 16);
        }
        let index = self.pages.len() - 1;
        let page = &mut self.pages[index];
        self.places.push([index, page.len(), page.len() + text.len()].map(|number| number as u32));
        page.extend_from_slice(text);
        self.byte_len += text.len();
    }
}

impl Interner {
    /// How many texts to [`warm`](Self::warm) at a time.
    pub const WARM_TEXTS: usize = 64;

    /// An empty interner.
    pub fn new() -> Self {
        Self::default()
    }

    /// The id of `text`, which is new if the text is.
    #[inline]
    pub fn intern(&mut self, text: &[u8]) -> u32 {
        if self.ids.len() == self.ids.capacity() {
            self.grow();
        }
        let texts = &mut self.texts;
        match self.ids.entry(
            quick_hash(text),
            |&id| same(texts.get(id), text),
            |&id| quick_hash(texts.get(id)),
        ) {
            Entry::Occupied(entry) => *entry.get(),
            Entry::Vacant(entry) => {
                let id = texts.places.len() as u32;
                entry.insert(id);
                texts.push(text);
                id
            }
        }
    }

    /// Brings into the processor's cache what interning the first [`Self::WARM_TEXTS`] of `texts` will read.
    ///
    /// One look-up waits for the table, then for a place, then for a text. Here each of those is a loop
    /// of its own, whose misses overlap.
    pub fn warm<'a>(&self, texts: impl Iterator<Item = &'a [u8]>) {
        const CACHED_BYTES: usize = 1 << 20;
        if self.byte_len() < CACHED_BYTES {
            return;
        }
        let mut hashes = [0; Self::WARM_TEXTS];
        hashes.iter_mut().zip(texts).for_each(|(hash, text)| *hash = quick_hash(text));
        let ids = hashes.map(|hash| self.ids.find(hash, |_| true).copied().unwrap_or(0));
        let ends = |text: &[u8]| text.first().unwrap_or(&0) ^ text.last().unwrap_or(&0);
        std::hint::black_box(ids.map(|id| self.get(id)).map(ends));
    }

    /// Left to itself, the table would hash the texts again in its own order, and miss the cache for each.
    #[cold]
    fn grow(&mut self) {
        self.ids = HashTable::with_capacity(self.len() + 1);
        let hash = |&id: &u32| quick_hash(self.texts.get(id));
        for id in 0..self.texts.places.len() as u32 {
            self.ids.insert_unique(hash(&id), id, hash);
        }
    }

    /// Lets `change` rewrite each string in place, after which none can be found by its text.
    pub(crate) fn rewrite<T>(&mut self, mut change: impl FnMut(&mut [u8]) -> T) -> Vec<T> {
        self.ids = HashTable::new();
        let Texts { pages, places, .. } = &mut self.texts;
        let rewrite = |&[page, start, end]: &[u32; 3]| {
            change(&mut pages[page as usize][start as usize..end as usize])
        };
        places.iter().map(rewrite).collect()
    }

    /// The id of `text`, if it has one.
    #[inline]
    pub fn find(&self, text: &[u8]) -> Option<u32> {
        self.ids.find(quick_hash(text), |&id| same(self.get(id), text)).copied()
    }

    /// The number of distinct strings.
    pub fn len(&self) -> usize {
        self.texts.places.len()
    }

    /// Whether nothing has been interned.
    pub fn is_empty(&self) -> bool {
        self.texts.places.is_empty()
    }

    /// The length of all the strings together.
    pub fn byte_len(&self) -> usize {
        self.texts.byte_len
    }

    /// The string with this id.
    #[inline]
    pub fn get(&self, id: u32) -> &[u8] {
        self.texts.get(id)
    }
}

/// A hash for tables in memory. It differs between targets, so it is never stored.
#[inline]
pub(crate) fn quick_hash(text: &[u8]) -> u64 {
    let mut hasher = foldhash::fast::FixedState::default().build_hasher();
    hasher.write(text);
    hasher.finish()
}
