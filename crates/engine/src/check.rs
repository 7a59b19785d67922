//! Verifies that every object in the catalog is present and that its checksums hold.

use std::collections::{BTreeMap, BTreeSet};

use kerf_catalog::{Entry, Head, Store, by_pack};
use kerf_segment::{FilterLayout, Pieces};
use serde::{Deserialize, Serialize};

use crate::repository::{head, load};
use crate::{Error, Result};

/// What one step of a check found.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct CheckReport {
    /// Segments checked in this step, broken ones included.
    pub segments: u64,
    /// The events that the catalog lists for them.
    pub events: u64,
    /// The bytes that it lists for them.
    pub stored_bytes: u64,
    /// Segments in the whole repository.
    pub total_segments: u64,
    /// The broken objects among those checked.
    pub problems: Vec<Problem>,
    /// Where the next step starts, if any is left.
    pub next: Option<u64>,
}

/// One broken object.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Problem {
    /// Its key.
    pub object: String,
    /// What is wrong and what to do. Names the object too.
    pub message: String,
}

/// Checks the segments whose first sequence number is `from` or more, which no merge changes for those
/// that it leaves alone. Takes them with their pages and packs, one object in memory at
/// a time, until `max_bytes` have been read. `progress` hears the segments done and their total.
///
/// A broken object goes into the report; only an unreadable `head` is an error.
pub async fn check(
    store: &impl Store,
    from: u64,
    max_bytes: u64,
    progress: &dyn Fn(u64, u64),
) -> Result<CheckReport> {
    let mut seen = head(store).await?;
    loop {
        let mut step =
            Step { report: CheckReport::default(), missing: BTreeSet::new(), spent_bytes: 0 };
        step.run(store, &seen, from, max_bytes, progress).await;
        if step.missing.is_empty() {
            return Ok(step.report);
        }
        // Compaction may have removed them since `head` was read.
        let now = head(store).await?;
        if now.commits == seen.commits || are_listed(store, &now, step.missing).await {
            return Ok(step.report);
        }
        seen = now;
    }
}

/// Whether `head` still refers to all of `keys`, as far as its pages can be read.
async fn are_listed(store: &impl Store, head: &Head, mut keys: BTreeSet<String>) -> bool {
    let strike = |keys: &mut BTreeSet<String>, entries: &[Entry]| {
        let packs = entries.iter().filter_map(Entry::pack_object).flat_map(|pack| pack.keys());
        entries.iter().map(Entry::key).chain(packs).for_each(|key| _ = keys.remove(&key));
    };
    strike(&mut keys, &head.entries);
    head.assets.iter().for_each(|asset| _ = keys.remove(&asset.key()));
    for page in &head.pages {
        keys.remove(&page.name.page_key());
        strike(&mut keys, &page.read(store).await.unwrap_or_default());
    }
    keys.is_empty()
}

/// Reads a segment afresh, and checks all its checksums.
pub(crate) async fn verify_segment(store: &impl Store, entry: &Entry) -> Result<()> {
    verify_bytes(load(store, entry.key()).await?, entry)
}

fn verify_bytes(object: bytes::Bytes, entry: &Entry) -> Result<()> {
    kerf_segment::verify(object, &entry.meta)
        .map_err(|source| Error::Segment { object: entry.key(), source })
}

struct Step {
    report: CheckReport,
    missing: BTreeSet<String>,
    spent_bytes: u64,
}

impl Step {
    async fn run(
        &mut self,
        store: &impl Store,
        head: &Head,
        from: u64,
        max_bytes: u64,
        progress: &dyn Fn(u64, u64),
    ) {
        self.report.total_segments = head.totals().segments;
        for asset in head.assets.iter().filter(|_| from == 0) {
            self.load(store, asset.key(), |object| Ok(asset.verify(object)?)).await;
        }
        // By first sequence number. The first user of each pack comes with the filters of all its users.
        let mut due: BTreeMap<u64, (Entry, Vec<FilterLayout>)> = BTreeMap::new();
        let (mut earlier, most_due) =
            (0, usize::try_from(max_bytes / store.read_cost_bytes().max(1)).unwrap_or(usize::MAX));
        for page in head.pages.iter().map(Some).chain([None]) {
            let entries = match page {
                None => head.entries.clone(),
                Some(page) if from > 0 => page.read(store).await.unwrap_or_default(),
                Some(page) => self
                    .load(store, page.name.page_key(), |object| Ok(page.decode(&object)?))
                    .await
                    .unwrap_or_default(),
            };
            earlier += entries.iter().filter(|entry| entry.first_sequence < from).count() as u64;
            for mut users in by_pack(&entries) {
                users.sort_by_key(|user| user.first_sequence);
                let mut filters: Vec<_> =
                    users.iter().map(|user| user.meta.filters.clone()).collect();
                for user in users {
                    let own = (user.clone(), std::mem::take(&mut filters));
                    due.extend((user.first_sequence >= from).then_some((user.first_sequence, own)));
                }
            }
            while due.len() > most_due.saturating_add(2) {
                due.pop_last();
            }
        }
        self.spent_bytes = 0;
        for (entry, filters) in due.into_values() {
            if self.report.segments > 0 && self.spent_bytes >= max_bytes {
                self.report.next = Some(entry.first_sequence);
                return;
            }
            self.verify(store, &entry, &filters).await;
            progress(earlier + self.report.segments, self.report.total_segments);
        }
    }

    /// Checks a segment and, if `filters` has any, those in its pack.
    async fn verify(&mut self, store: &impl Store, entry: &Entry, filters: &[FilterLayout]) {
        self.load(store, entry.key(), |object| verify_bytes(object, entry)).await;
        for part in 0..filters.first().and_then(FilterLayout::pack_parts).unwrap_or(0) {
            let verify = |object| {
                let pieces = Pieces::whole(object);
                let source =
                    match filters.iter().try_for_each(|filter| filter.verify(part, &pieces)) {
                        Ok(()) => return Ok(()),
                        Err(kerf_segment::Error::NotFetched) => {
                            kerf_segment::Error::Damaged("it is truncated")
                        }
                        Err(error) => error,
                    };
                Err(Error::Segment { object: entry.filter_key(part), source })
            };
            self.load(store, entry.filter_key(part), verify).await;
        }
        self.report.segments += 1;
        self.report.events += entry.meta.events;
        self.report.stored_bytes += entry.stored_bytes();
    }

    /// Reads an object, and gives what `read` makes of it, or notes the problem.
    async fn load<T>(
        &mut self,
        store: &impl Store,
        key: String,
        read: impl FnOnce(bytes::Bytes) -> Result<T>,
    ) -> Option<T> {
        let object = load(store, key.clone()).await;
        // Charging for the read itself bounds a step over many tiny segments too.
        self.spent_bytes +=
            store.read_cost_bytes() + object.as_ref().map_or(1, |it| it.len() as u64);
        let note = |error: Error| {
            self.missing.extend(error.missing_key().map(str::to_owned));
            self.report.problems.push(Problem { object: key, message: error.to_string() });
        };
        object.and_then(read).map_err(note).ok()
    }
}
