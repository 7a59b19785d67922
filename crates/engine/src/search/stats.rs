use serde::Serialize;

/// What a search has cost so far.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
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
    /// The segments in the repository, those in the Digest's queue too.
    pub segments: u64,
    /// Those that time or the bloom filters ruled out.
    pub segments_pruned: u64,
    /// The blocks in the repository.
    pub blocks: u64,
    /// Those that time, the bloom filters or the summaries ruled out.
    pub blocks_pruned: u64,
    /// The events that passed the filters. A search that stops at a limit counts those it got to.
    pub events_matched: u64,
    /// The size of the repository's segments.
    pub stored_bytes: u64,
}
