//! Decides where a slower encoding saves enough to be taken.
//!
//! A search unpacks a list of numbers in a fraction of a nanosecond each, and zstd takes several
//! times that. So what most searches read stays as it is in a fresh block, unless it shrinks a lot.

use serde::{Deserialize, Serialize};

use crate::zstd::{Encode, Search};

/// Which way compaction leans.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Compression {
    /// Towards quick searches: LZ4 and packed bits, as in a fresh block.
    Fast,
    /// Towards small segments: zstd where it repays the time to decode it, and leaner filters.
    #[default]
    High,
}

/// All the sections that forgo zstd, because each would save little, lose at most one part in this
/// many of the events' bytes.
const FORGONE_SHARE: usize = 128;
/// A block is reckoned to have at least this many columns when that loss is shared out.
const MIN_COLUMNS: usize = 16;
/// A list that searches read takes zstd if that saves this many bits a number, or half of it.
const HOT_SAVED_BITS_EACH: f64 = 1.125;
/// Patching a value in takes as long as unpacking ten.
const HOT_PATCH_TOLL_BITS: u64 = 5;
/// A cold list takes a slower form if that saves one part in this many.
const COLD_SAVED_SHARE: u64 = 64;

/// How one part of a block is compressed. The default never uses zstd.
#[derive(Clone, Copy, Default)]
pub(crate) struct Compressor<'a> {
    encoder: Option<&'a dyn Encode>,
    /// What zstd must save for a search to be made to wait for it.
    min_saved_bytes: usize,
    is_cold: bool,
}

impl<'a> Compressor<'a> {
    pub fn new(encoder: Option<&'a dyn Encode>) -> Self {
        Self { encoder, ..Self::default() }
    }

    /// For the sections of a block with this many columns, whose events come to `raw_bytes`.
    pub fn for_block(self, raw_bytes: usize, columns: usize) -> Self {
        Self { min_saved_bytes: raw_bytes / FORGONE_SHARE / columns.max(MIN_COLUMNS), ..self }
    }

    /// For each of a block's `pages` of times. More searches read those than any column, so
    /// together they must save three times as much.
    pub fn for_times(self, pages: usize) -> Self {
        Self { min_saved_bytes: self.min_saved_bytes * 3 / pages, ..self }
    }

    /// For numbers that are read only to spell texts or ids, which takes far longer than zstd does.
    pub fn cold(self) -> Self {
        Self { is_cold: true, ..self }
    }

    pub fn is_high(self) -> bool {
        self.encoder.is_some()
    }

    /// The zstd frame of `data`, if zstd is in use.
    pub fn frame(self, data: &[u8], search: Search) -> Option<Vec<u8>> {
        self.encoder?.compress(data, search)
    }

    /// What a value that is too wide for its packed list is charged beyond its size.
    pub fn patch_toll_bits(self) -> u64 {
        if self.is_cold { 0 } else { HOT_PATCH_TOLL_BITS }
    }

    /// Whether a form of list that is slower to read, though not zstd, saves enough to be taken.
    pub fn repays(self, bits: u64, simpler_bits: u64) -> bool {
        let share = if self.is_cold && self.is_high() { COLD_SAVED_SHARE } else { 5 };
        bits + 16 < simpler_bits - simpler_bits / share
    }

    /// The size that zstd has to beat, for a chunk that otherwise takes `quick_bytes`.
    pub fn chunk_bytes_to_beat(self, quick_bytes: usize) -> usize {
        quick_bytes.saturating_sub(self.min_saved_bytes.max(quick_bytes / 16))
    }

    /// The size that zstd has to beat, for `count` numbers that otherwise take `packed_bits`.
    pub fn list_bits_to_beat(self, packed_bits: u64, count: usize) -> u64 {
        let saved_bits = match self.is_cold {
            true => packed_bits / COLD_SAVED_SHARE,
            false => ((count as f64 * HOT_SAVED_BITS_EACH) as u64)
                .min(packed_bits / 2)
                .max(self.min_saved_bytes as u64 * 8),
        };
        packed_bits.saturating_sub(saved_bits)
    }
}
