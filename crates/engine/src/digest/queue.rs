//! The Digest's own storage, and the records that it keeps there.

use std::ops::ControlFlow;

use bytes::Bytes;
use kerf_catalog::{Settings, Staged};
use serde::{Deserialize, Serialize};

use super::tail::Health;
use crate::Mark;

/// The hash of an idempotency key.
pub type Key = [u8; 16];

/// Why the queue failed. A write that fails has had no effect.
#[derive(Debug)]
pub struct QueueError(pub String);

/// The proof that a request is stored.
#[derive(Debug)]
pub struct Receipt {
    /// The request's key.
    pub key: Key,
    /// What to give back for that key.
    pub record: Vec<u8>,
    /// It must be kept until this time, and may be for longer.
    pub expiry: i64,
}

/// Durable storage that one Digest has to itself. Each write is atomic, and durable before any reply
/// or upload that follows it leaves. Every call fails once another Digest has taken over.
pub trait Queue {
    /// What [`save`](Self::save) last wrote.
    fn state(&self) -> Result<Option<Vec<u8>>, QueueError>;

    /// Replaces the state, and removes the items before `first_position`.
    fn save(&self, state: &[u8], first_position: u64) -> Result<(), QueueError>;

    /// Adds a receipt, and an item at a position after all others.
    fn push(&self, receipt: &Receipt, item: Option<(u64, &[u8])>) -> Result<(), QueueError>;

    /// Gives `each` the items in order of position, until it breaks.
    fn scan(&self, each: &mut dyn FnMut(Bytes) -> ControlFlow<()>) -> Result<(), QueueError>;

    /// The record of the receipt with this key.
    fn receipt(&self, key: &Key, now: i64) -> Result<Option<Vec<u8>>, QueueError>;

    /// Removes some receipts that have expired.
    fn expire(&self, now: i64) -> Result<(), QueueError>;
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct State {
    /// `None` until the Digest first takes events. Until then, others may write to the store.
    pub claim: Option<Claim>,
    /// How many events have left the queue, which is the position of its first item.
    pub first_position: u64,
    /// Uploads from before this time are refused.
    pub floor: i64,
    /// As of the last `head` seen.
    pub settings: Settings,
    pub health: Health,
}

/// Where the queue joins `head`. Items store positions, so one write here renumbers them all.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Claim {
    pub incarnation: u64,
    /// The sequence number before the first item's.
    pub trimmed: u64,
}

/// One request's events.
#[derive(Serialize, Deserialize)]
pub(super) struct Item<'a> {
    /// How many events were queued before it, ever.
    pub position: u64,
    pub arrival: i64,
    pub segments: Vec<Staged>,
    pub marks: Vec<Mark>,
    /// The bytes of its one mini-segment. Empty if its segments are in the store.
    #[serde(borrow, serialize_with = "as_bytes")]
    pub body: &'a [u8],
}

/// Serde would write a slice a byte at a time.
pub(super) fn as_bytes<S: serde::Serializer>(
    bytes: &&[u8],
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.serialize_bytes(bytes)
}

impl Item<'_> {
    pub fn end_position(&self) -> u64 {
        self.position + self.segments.iter().map(|staged| staged.meta.events).sum::<u64>()
    }
}

/// What the queue holds.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Backlog {
    pub end_position: u64,
    pub oldest_arrival: Option<i64>,
    /// The size of the mini-segments, and the size and the number of their events.
    pub bytes: u64,
    pub raw_bytes: u64,
    pub events: u64,
    /// The segments that are in the store.
    pub uploads: u64,
}

impl Backlog {
    pub fn add(&mut self, item: &Item) {
        self.end_position = item.end_position();
        self.oldest_arrival.get_or_insert(item.arrival);
        if item.body.is_empty() {
            self.uploads += item.segments.len() as u64;
        } else {
            self.events += item.end_position() - item.position;
            self.bytes += item.body.len() as u64;
            self.raw_bytes += item.segments.iter().map(|it| it.meta.raw_bytes).sum::<u64>();
        }
    }

    /// How full the queue is, where 100 is a batch.
    pub fn percent(&self, batch_bytes: u64) -> u64 {
        const RAW_BYTES_A_BYTE: u64 = 16;
        const BATCH_UPLOADS: u64 = 250;
        let bytes = self.bytes.max(self.raw_bytes / RAW_BYTES_A_BYTE);
        (bytes * 100 / batch_bytes).max(self.uploads * 100 / BATCH_UPLOADS)
    }
}
