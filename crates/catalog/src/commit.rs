//! Adding segments to a repository.
//!
//! Each attempt reads `head`, appends the segments and swaps it. A swap that reports a failure may
//! still land, even later, so every attempt first looks for its own segments. Of all swaps from one
//! version only one can land, so the segments are never listed twice.

use kerf_segment::SegmentMeta;

use crate::{CatalogError, Entry, HEAD_KEY, Head, Host, SegmentName, Store, StoreError, read_head};

/// How long a commit waits for its turn. R2 takes one write a second, so this is also about how
/// many writers can queue there.
const PATIENCE_MILLIS: u64 = 300_000;
const FIRST_BACKOFF_MILLIS: u64 = 4;
const THROTTLED_BACKOFF_MILLIS: u64 = 1_000;
const MAX_BACKOFF_MILLIS: u64 = 2_000;
/// Failures of the store, unlike lost races, seldom pass by waiting.
const MAX_FAILURES: u32 = 6;

/// A segment that is in the store but not yet in `head`.
#[derive(Debug, Clone)]
pub struct Staged {
    /// The name it was uploaded under.
    pub name: SegmentName,
    /// What its writer returned.
    pub meta: SegmentMeta,
}

/// Numbers the events of `segments` and makes them visible in one step, creating the repository if
/// there is none. Returns a head that lists them.
///
/// After [`CatalogError::Unconfirmed`] the segments may be listed and must not be deleted. After
/// any other error they are not, and never will be.
pub async fn commit(
    store: &impl Store,
    host: &impl Host,
    segments: &[Staged],
) -> Result<Head, CatalogError> {
    let mut may_have_landed = false;
    let mut failures = 0;
    let mut waited_millis = 0;
    let mut backoff_millis = FIRST_BACKOFF_MILLIS;
    let error = loop {
        match attempt(store, host, segments, &mut may_have_landed).await {
            Ok(Some(head)) => return Ok(head),
            Ok(None) => {}
            Err(CatalogError::Store(StoreError::Throttled(_))) => {
                backoff_millis = backoff_millis.max(THROTTLED_BACKOFF_MILLIS);
            }
            Err(CatalogError::Store(_)) if failures < MAX_FAILURES => failures += 1,
            Err(error) => break error,
        }
        if waited_millis >= PATIENCE_MILLIS {
            break CatalogError::Contended;
        }
        let millis = 1 + host.random() % backoff_millis;
        host.sleep(millis).await;
        waited_millis += millis;
        backoff_millis = (backoff_millis * 2).min(MAX_BACKOFF_MILLIS);
    };
    Err(if may_have_landed { CatalogError::Unconfirmed(Box::new(error)) } else { error })
}

/// One read and at most one swap. `None` means that another writer came first.
async fn attempt(
    store: &impl Store,
    host: &impl Host,
    segments: &[Staged],
    may_have_landed: &mut bool,
) -> Result<Option<Head>, CatalogError> {
    let (mut head, version) = match read_head(store).await? {
        Some((head, ..)) if lists(&head, segments) => return Ok(Some(head)),
        Some((head, version, _)) => (head, Some(version)),
        None => (Head::empty(host.random()), None),
    };
    head.commits += 1;
    head.write_id = host.random();
    for Staged { name, meta } in segments {
        let first_sequence = head.watermark + 1;
        head.entries.push(Entry { name: *name, first_sequence, meta: meta.clone() });
        head.watermark += meta.events;
    }
    let swapped = store.swap(HEAD_KEY, version.as_ref(), head.encode()).await;
    *may_have_landed |= matches!(swapped, Err(StoreError::Failed { .. }));
    Ok(swapped?.then_some(head))
}

/// Segments are committed together, so the first stands for all.
fn lists(head: &Head, segments: &[Staged]) -> bool {
    segments.first().is_none_or(|first| head.entries.iter().any(|entry| entry.name == first.name))
}
