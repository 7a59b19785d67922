//! What a caller asks of a search.

use std::collections::BTreeMap;

use kerf_segment::EventId;

use super::position::{Cursor, Order, Snapshot};

/// What to search for.
#[derive(Debug, Clone, Default)]
pub struct SearchRequest {
    /// The query's text.
    pub query: String,
    /// The earliest time, in nanoseconds since the epoch.
    pub start: Option<i64>,
    /// The first time that is left out.
    pub end: Option<i64>,
    /// The values of the query's `?name`s.
    pub params: BTreeMap<String, Vec<String>>,
    /// The present, for `now()` and for the ages in subqueries.
    pub now: i64,
    /// Whether a chart with no `end` runs up to `now`, as it should if `start` was given as an age.
    pub runs_to_now: bool,
    /// The most events to give. An aggregate comes whole.
    pub limit: Option<u64>,
    /// Go on after the events that an earlier search with this query gave.
    pub cursor: Option<String>,
    /// Without a cursor, start after this event.
    pub after: Option<EventId>,
    /// See the repository as an earlier search did.
    pub snapshot: Option<String>,
    /// The order of the events.
    pub order: Order,
    /// Give events as [`Page::Raw`](super::Page::Raw).
    pub raw_only: bool,
    /// In JSON, say where the filters match.
    pub wants_marks: bool,
}

/// What a search may use.
#[derive(Debug, Clone, Copy)]
pub struct Resources {
    /// Threads to scan with. With one, none is started.
    pub threads: usize,
    /// Memory for its reads, its state and the page in hand.
    pub memory_bytes: u64,
    /// Whether a grouping is held to the repository's `max_groups` too.
    pub is_guarded: bool,
}

impl SearchRequest {
    /// Fails, with the reason, if its parts contradict each other.
    pub(super) fn check(
        &self,
        cursor: Option<&Cursor>,
        snapshot: Option<&Snapshot>,
    ) -> Result<(), &'static str> {
        match cursor {
            _ if self.start.zip(self.end).is_some_and(|(start, end)| start > end) => {
                Err("the start is after the end.")
            }
            Some(cursor) if cursor.order != self.order => {
                Err("the cursor is of a search in the other order.")
            }
            Some(cursor) if snapshot.is_some_and(|snapshot| *snapshot != cursor.snapshot) => {
                Err("the cursor is of another snapshot.")
            }
            _ => Ok(()),
        }
    }
}
