//! The sizes that a host's memory allows, and the periods that its store needs.

use kerf_segment::{BLOCK_BYTES, SEGMENT_BYTES};

use crate::{DAY, MINUTE};

const MIB: u64 = 1 << 20;

/// How large things are made, and how long they are kept.
#[derive(Debug, Clone, Copy)]
pub struct Limits {
    /// A block ends when its events take this much memory. Encoding takes a few times as much.
    pub block_bytes: usize,
    /// A segment ends when one more block like its last would take it past this size.
    pub segment_bytes: u64,
    /// Ingest splits a longer event into parts, and compaction leaves a segment that has one alone.
    pub event_bytes: usize,
    /// The largest window of a zstd archive that is ingested.
    pub window_bytes: u64,
    /// The most that one merge reads. It holds all of that in memory.
    pub merge_bytes: u64,
    /// The most bytes of events in one merge, which bounds its time.
    pub merge_raw_bytes: u64,
    /// The largest filter pack.
    pub pack_bytes: u64,
    /// The largest object of a pack.
    pub pack_part_bytes: u64,
    /// The entries that make a page of the catalog.
    pub page_entries: usize,
    /// A request that is stored in at most this goes into the Digest's queue, and not the bucket.
    pub mini_segment_bytes: u64,
    /// The Digest flushes once it has this much, and refuses more at nearly three times as much.
    pub batch_bytes: u64,
    /// How long replaced objects stay, for the searches that still read them.
    pub grace: i64,
    /// How long an upload may wait for its commit before it counts as an orphan.
    pub orphan_age: i64,
}

impl Limits {
    /// For a native process on a bucket.
    pub const NATIVE: Self = Self {
        block_bytes: BLOCK_BYTES,
        segment_bytes: SEGMENT_BYTES,
        event_bytes: 16 << 20,
        window_bytes: 128 * MIB,
        merge_bytes: 64 * MIB,
        merge_raw_bytes: u64::MAX,
        pack_bytes: 128 * MIB,
        pack_part_bytes: 8 * MIB,
        page_entries: 256,
        mini_segment_bytes: 128 << 10,
        batch_bytes: 3 * MIB,
        grace: 15 * MINUTE,
        orphan_age: DAY,
    };

    /// For a Worker, which has 96 MiB.
    pub const WORKER: Self = Self {
        block_bytes: 10 << 20,
        segment_bytes: 6 * MIB,
        event_bytes: 1 << 20,
        window_bytes: 8 * MIB,
        merge_bytes: 8 * MIB,
        merge_raw_bytes: 160 * MIB,
        ..Self::NATIVE
    };
}
