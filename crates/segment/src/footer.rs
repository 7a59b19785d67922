//! The end of a segment: a section that describes its blocks, and then the trailer.
//!
//! ```text
//! u32      the section's length
//! u32      the format version
//! "KERF"
//! ```

use std::ops::Range;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::chunk::{put_section, read_section};
use crate::codec::{Reader, put_record};
use crate::compressor::Compressor;
use crate::directory::STRIPES;
use crate::error::{Error, Result};
use crate::{BlockInfo, Compression, FilterLayout, Tags, VERSION};

const MAGIC: [u8; 4] = *b"KERF";
const TRAILER_BYTES: usize = 12;

/// What the catalog keeps of a segment: enough to prune it, and to find its filters and its footer.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SegmentMeta {
    /// The format version.
    pub version: u32,
    /// The size of the object.
    pub stored_bytes: u64,
    /// The number of events. Their sequence numbers are offsets from the catalog's base.
    pub events: u64,
    /// The length of all the events' bytes.
    pub raw_bytes: u64,
    /// The length of the longest event.
    pub longest_event_bytes: u32,
    /// How compaction wrote it. `None` if it is as ingest did.
    pub compression: Option<Compression>,
    /// The tags that its events may have.
    pub tags: Tags,
    /// The number of blocks.
    pub blocks: u32,
    /// The earliest event's time.
    pub min_time: i64,
    /// The latest event's time.
    pub max_time: i64,
    /// Where the bloom filters are.
    pub filters: FilterLayout,
    pub(crate) footer_start: u64,
}

impl SegmentMeta {
    /// The bytes that [`Footer::read`] takes.
    pub fn footer_range(&self) -> Range<u64> {
        self.footer_start..self.stored_bytes
    }

    /// Fails if this release cannot read the segment.
    pub fn check_version(&self) -> Result<()> {
        check_version(self.version)
    }
}

fn check_version(version: u32) -> Result<()> {
    match version {
        0 => Err(Error::Damaged("it has no format version")),
        1..=VERSION => Ok(()),
        _ => Err(Error::NewerVersion(version)),
    }
}

/// Where a block lies in time and in the order of arrival.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct BlockBounds {
    /// The number of events.
    pub rows: u32,
    /// The length of all the events' bytes.
    pub raw_bytes: u64,
    /// The time of the first row.
    pub min_time: i64,
    /// The time of the last row.
    pub max_time: i64,
    /// The range that the rows' sequence numbers lie in.
    pub sequences: Range<u64>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct BlockRecord<'a> {
    pub bounds: BlockBounds,
    pub stripe_starts: [u32; STRIPES],
    /// Left encoded, since most searches skip most blocks.
    pub directory: &'a [u8],
}

pub(crate) fn put_footer(blocks: &[BlockRecord], out: &mut Vec<u8>) {
    let (start, mut encoded) = (out.len(), Vec::new());
    put_record(&blocks, &mut encoded);
    // Every search reads it, so it is never zstd.
    put_section(&encoded, Compressor::default(), out);
    let section_bytes = (out.len() - start) as u32;
    out.extend([section_bytes.to_le_bytes(), VERSION.to_le_bytes(), MAGIC].as_flattened());
}

/// A segment's blocks.
#[derive(Debug)]
pub struct Footer {
    blocks: Vec<(BlockBounds, [u32; STRIPES], Bytes)>,
}

impl Footer {
    /// Reads the bytes at [`SegmentMeta::footer_range`], of a segment whose sequence numbers start
    /// at `first_sequence`.
    pub fn read(bytes: &Bytes, meta: &SegmentMeta, first_sequence: u64) -> Result<Self> {
        let not_a_segment = Error::Damaged("it does not end as a segment does");
        let (section, trailer) =
            bytes.split_last_chunk::<TRAILER_BYTES>().ok_or(not_a_segment.clone())?;
        let &[section_bytes, version, MAGIC] = trailer.as_chunks().0 else {
            return Err(not_a_segment);
        };
        check_version(u32::from_le_bytes(version))?;
        if u32::from_le_bytes(section_bytes) as usize != section.len() {
            return Err(not_a_segment);
        }

        let encoded = read_section(&bytes.slice_ref(section))?;
        let records: Vec<BlockRecord> = Reader::new(&encoded).record()?;
        let bounds = || records.iter().map(|record| &record.bounds);
        if records.len() != meta.blocks as usize
            || records.len() != meta.filters.blocks()
            || bounds().map(|block| u64::from(block.rows)).sum::<u64>() != meta.events
            || bounds().map(|block| block.min_time).min() != Some(meta.min_time)
        {
            return Err(Error::Damaged("it is not the segment that the catalog describes"));
        }
        let place = |BlockRecord { mut bounds, stripe_starts, directory }| {
            let Range { start, end } = bounds.sequences;
            bounds.sequences =
                start.saturating_add(first_sequence)..end.saturating_add(first_sequence);
            (bounds, stripe_starts, encoded.slice_ref(directory))
        };
        Ok(Self { blocks: records.into_iter().map(place).collect() })
    }

    /// About the memory that it takes, with a copy of each block's bounds.
    pub fn held_bytes(&self) -> u64 {
        self.blocks.iter().map(|(.., directory)| directory.len() as u64 + 200).sum()
    }

    /// The bounds of each block.
    pub fn bounds(&self) -> impl Iterator<Item = &BlockBounds> {
        self.blocks.iter().map(|(bounds, ..)| bounds)
    }

    /// Decodes all that is recorded of one block.
    pub fn block(&self, index: usize) -> Result<BlockInfo> {
        let (bounds, stripe_starts, directory) = &self.blocks[index];
        BlockInfo::new(bounds.clone(), *stripe_starts, directory)
    }
}
