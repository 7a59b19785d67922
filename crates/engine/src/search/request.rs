//! What a caller asks of a search.

use kerf_query::{Plan, Source};

use super::position::{Cursor, Order, Snapshot};
use crate::Result;

/// What to search for.
#[derive(Debug, Clone, Default)]
pub struct SearchRequest {
    /// The query's text.
    pub query: String,
    /// The earliest time, in nanoseconds since the epoch.
    pub start: Option<i64>,
    /// The first time that is left out.
    pub end: Option<i64>,
    /// The present, if `start` was given as an age. A chart with no `end` then runs up to it.
    pub now: Option<i64>,
    /// The most events to give. An aggregate comes whole.
    pub limit: Option<u64>,
    /// Go on after the events that an earlier search with this query gave.
    pub cursor: Option<String>,
    /// See the repository as an earlier search did.
    pub snapshot: Option<String>,
    /// The order of the events.
    pub order: Order,
    /// Give events as [`Page::Raw`](super::Page::Raw).
    pub raw_only: bool,
}

/// What a search may use.
#[derive(Debug, Clone, Copy)]
pub struct Resources {
    /// Threads to scan with. With one, none is started.
    pub threads: usize,
    /// Memory for its reads, its state and the page in hand.
    pub memory_bytes: u64,
}

/// Fails, with the reason, if the parts of a request contradict each other.
pub(super) fn check(
    request: &SearchRequest,
    plan: &Plan,
    cursor: Option<Cursor>,
    snapshot: Option<Snapshot>,
) -> Result<(), &'static str> {
    match cursor {
        _ if request.start.zip(request.end).is_some_and(|(start, end)| start > end) => {
            Err("the start is after the end.")
        }
        Some(_) if plan.source() != Source::Events => {
            Err("an aggregate comes whole, so it takes no cursor.")
        }
        Some(cursor) if cursor.order != request.order => {
            Err("the cursor is of a search in the other order.")
        }
        Some(cursor) if snapshot.is_some_and(|snapshot| snapshot != cursor.snapshot) => {
            Err("the cursor is of another snapshot.")
        }
        _ => Ok(()),
    }
}
