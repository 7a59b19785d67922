//! Verifies that every segment in `head` is present and that its checksums hold.

use kerf_catalog::{Entry, Store, StoreError, read_head};
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// What one step of a check found.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct CheckReport {
    /// Segments checked in this step, broken ones included.
    pub segments: u64,
    /// The events that `head` lists for them.
    pub events: u64,
    /// The bytes that `head` lists for them.
    pub stored_bytes: u64,
    /// Segments in the whole repository.
    pub total_segments: u64,
    /// The broken ones among those checked.
    pub problems: Vec<Problem>,
    /// The segment that the next step starts from, if any is left.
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

/// Checks segments from number `from_segment` on, one in memory at a time, until `max_bytes` have
/// been read. `progress` hears the segments done and their total.
///
/// A broken segment goes into the report; only an unreadable `head` is an error.
pub async fn check(
    store: &impl Store,
    from_segment: u64,
    max_bytes: u64,
    progress: &dyn Fn(u64, u64),
) -> Result<CheckReport> {
    let (head, ..) = read_head(store).await?.ok_or(Error::NoRepository)?;
    let total_segments = head.entries.len() as u64;
    let mut report = CheckReport { total_segments, ..CheckReport::default() };
    let mut spent_bytes = 0u64;
    for (number, entry) in (0..).zip(&head.entries).skip_while(|(at, _)| *at < from_segment) {
        if report.segments > 0 && spent_bytes >= max_bytes {
            report.next = Some(number);
            break;
        }
        if let Err(error) = verify(store, entry).await {
            report.problems.push(Problem { object: entry.key(), message: error.to_string() });
        }
        report.segments += 1;
        report.events += entry.meta.events;
        report.stored_bytes = report.stored_bytes.saturating_add(entry.meta.stored_bytes);
        // Charging for the read itself bounds a step over many tiny segments too.
        spent_bytes = report.stored_bytes.saturating_add(report.segments * store.read_cost_bytes());
        progress(number + 1, total_segments);
    }
    Ok(report)
}

async fn verify(store: &impl Store, entry: &Entry) -> Result<()> {
    let object = entry.key();
    let Some((bytes, _)) = store.load(&object).await? else {
        return Err(StoreError::Missing(object).into());
    };
    kerf_segment::verify(bytes, &entry.meta).map_err(|source| Error::Segment { object, source })
}
