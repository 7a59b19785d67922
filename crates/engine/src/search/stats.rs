use serde::{Deserialize, Serialize};

/// What a search has cost so far.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stats {
    /// The bytes read from the store, whether or not it had them cached.
    pub bytes_read: u64,
    /// The number of those reads.
    pub object_reads: u64,
    /// The longest chain of reads in which each needed what the one before it held. Reads that wait
    /// only for memory, or for a connection, do not lengthen it.
    pub round_trips: u32,
    /// How many batches the blocks were read in, one after another, to stay within memory.
    pub read_waves: u32,
    /// How often it read `head` again, because compaction had removed an object under it.
    pub restarts: u32,
    /// How many parts of the scan other instances did.
    pub shared_parts: u32,
    /// The segments in the repository, those in the Digest's queue too.
    pub segments: u64,
    /// Those that time or the bloom filters ruled out.
    pub segments_pruned: u64,
    /// The blocks in the repository.
    pub blocks: u64,
    /// Those that time, the bloom filters or the summaries ruled out.
    pub blocks_pruned: u64,
    /// Those of them that lie outside the time range, or the snapshot.
    pub blocks_pruned_by_time: u64,
    /// Those of them that the bloom filters ruled out.
    pub blocks_pruned_by_bloom: u64,
    /// The events that passed the filters. A search that stops at a limit counts those it got to.
    pub events_matched: u64,
    /// The size of the repository's segments.
    pub stored_bytes: u64,
}

impl Stats {
    /// Adds the cost of a part, whose first read was on `trip`.
    pub(super) fn add_part(&mut self, part: &Stats, trip: u32) {
        self.shared_parts += 1;
        self.bytes_read += part.bytes_read;
        self.object_reads += part.object_reads;
        self.round_trips = self.round_trips.max(trip - 1 + part.round_trips);
        self.blocks_pruned += part.blocks_pruned;
        self.events_matched += part.events_matched;
    }
}
