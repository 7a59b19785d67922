//! Pages: immutable objects that hold the entries which compaction has finished with, so that
//! `head` stays small. All the entries that share a filter pack are in one page, or all in `head`.

use std::collections::BTreeMap;

use bytes::Bytes;
use kerf_segment::{Compression, SortSmall};
use serde::{Deserialize, Serialize};

use crate::object::{seal, unseal};
use crate::{CatalogError, Entry, Name, Store, Totals};

const MAGIC: &[u8; 8] = b"KERFPAGE";
/// More than one, or a single event from a host with a wrong clock would make the page span years.
const MAX_SPANS: usize = 4;

/// What `head` says of a page: enough for a search, or for maintenance, to leave it unread.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct PageEntry {
    /// Which object holds it.
    pub name: Name,
    /// The size of that.
    pub bytes: u64,
    /// Sums over its entries.
    pub totals: Totals,
    /// The first and last times of a few spans, in order, that cover its events.
    pub spans: Vec<(i64, i64)>,
    /// The least [`Entry::oldest`].
    pub oldest: i64,
    /// The compression of its segments, if they all have the same.
    pub compression: Option<Compression>,
    /// Whether one of its packs [is sparse](is_sparse).
    pub has_sparse_pack: bool,
}

impl PageEntry {
    /// Makes a page of `entries`, of which there must be some. Returns its bytes too.
    pub fn write(name: Name, entries: &[Entry]) -> (Self, Bytes) {
        let object = seal(MAGIC, &entries);
        let compression = entries[0].meta.compression;
        let page = Self {
            name,
            bytes: object.len() as u64,
            totals: Totals::of(entries),
            spans: spans(entries),
            oldest: entries.iter().map(Entry::oldest).min().unwrap_or(i64::MAX),
            compression: compression
                .filter(|_| entries.iter().all(|it| it.meta.compression == compression)),
            has_sparse_pack: by_pack(entries).iter().any(|users| is_sparse(users)),
        };
        (page, object)
    }

    /// The page's entries.
    pub async fn read(&self, store: &impl Store) -> Result<Vec<Entry>, CatalogError> {
        self.decode(&store.read(&self.name.page_key(), 0..self.bytes).await?)
    }

    /// The entries in the page's bytes.
    pub fn decode(&self, object: &[u8]) -> Result<Vec<Entry>, CatalogError> {
        let is_this = |entries: &Vec<Entry>| {
            entries.iter().all(Entry::is_sound) && Totals::of(entries) == self.totals
        };
        unseal(&self.name.page_key(), MAGIC, object, is_this)
    }
}

/// The entries that share each pack, oldest pack first. One without a pack stands alone.
pub fn by_pack<'a>(entries: impl IntoIterator<Item = &'a Entry>) -> Vec<Vec<&'a Entry>> {
    let mut packs: BTreeMap<Name, Vec<&Entry>> = BTreeMap::new();
    for entry in entries {
        packs.entry(entry.pack.unwrap_or(entry.name)).or_default().push(entry);
    }
    packs.into_values().collect()
}

/// Whether most of a pack is the filters of segments that are gone, given those that are left.
pub fn is_sparse(users: &[&Entry]) -> bool {
    let live_bytes: u64 = users.iter().map(|entry| entry.meta.filters.stored_bytes()).sum();
    live_bytes < users[0].meta.filters.pack_bytes() / 2
}

fn spans(entries: &[Entry]) -> Vec<(i64, i64)> {
    let mut spans: Vec<_> = entries.iter().map(|it| (it.meta.min_time, it.meta.max_time)).collect();
    spans.sort_small(|&span| span);
    let join_within = |spans: &mut Vec<(i64, i64)>, gap: i64| {
        spans.dedup_by(|next, last| {
            let joins = next.0.saturating_sub(last.1) <= gap;
            last.1 = if joins { last.1.max(next.1) } else { last.1 };
            joins
        });
    };
    join_within(&mut spans, 0);
    let mut gaps: Vec<i64> =
        spans.windows(2).map(|two| two[1].0.saturating_sub(two[0].1)).collect();
    gaps.sort_small(|&gap| gap);
    if let Some(&gap) = gaps.iter().nth_back(MAX_SPANS - 1) {
        join_within(&mut spans, gap);
    }
    spans
}
