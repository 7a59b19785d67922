//! From the catalog to the blocks that could hold a match: by time, and then by the bloom filters.

use std::sync::Arc;

use futures::{StreamExt, TryStreamExt, future, stream};
use kerf_catalog::{Entry, Store};
use kerf_segment::{BlockBounds, BlockInfo, Footer, Mask, Probe, SegmentMeta, Sieve};

use super::reader::{READS_IN_FLIGHT, Reader};
use super::visibility::Visibility;
use crate::{Error, Result};

/// Footers are read beside the filters if they come to at most one part in this many of the segments.
/// That saves a round trip, and wastes the footers of the segments that the filters then rule out.
const EARLY_FOOTER_SHARE: u64 = 400;
/// Each is also a read.
const MAX_EARLY_FOOTERS: usize = 8;
/// Past this many pages of one filter, reading what lies between them is cheaper.
const MANY_PAGES: usize = 24;
/// `head` is the first trip.
const FIRST_TRIP: u32 = 2;

pub(super) struct Segment {
    pub key: String,
    /// No two segments share it.
    pub first_sequence: u64,
    footer: Footer,
}

/// A block that could hold a match.
#[derive(Clone)]
pub(super) struct Candidate {
    pub segment: Arc<Segment>,
    pub block: usize,
    pub bounds: BlockBounds,
}

impl Candidate {
    pub fn info(&self) -> Result<BlockInfo> {
        self.segment.footer.block(self.block).map_err(|error| self.blame(error))
    }

    pub fn blame(&self, source: kerf_segment::Error) -> Error {
        Error::Segment { object: self.segment.key.clone(), source }
    }
}

/// The candidates, in the order in which they are stored.
pub(super) async fn candidates<S: Store>(
    reader: &Reader<'_, S>,
    entries: &[Entry],
    visibility: Visibility,
    probe: &Probe,
) -> Result<Vec<Candidate>> {
    let entries: Vec<&Entry> = visibility.reached(entries).collect();
    let sum = |bytes: fn(&SegmentMeta) -> u64| {
        entries.iter().map(|entry| bytes(&entry.meta)).sum::<u64>()
    };
    let footer_bytes = sum(|meta| meta.stored_bytes.saturating_sub(meta.footer_range().start));
    let are_footers_cheap = entries.len() <= MAX_EARLY_FOOTERS
        && footer_bytes <= sum(|meta| meta.stored_bytes) / EARLY_FOOTER_SHARE;
    let pruner = Pruner { reader, visibility, sieve: Sieve::new(probe), are_footers_cheap };
    let pruned = stream::iter(entries).map(|entry| pruner.segment(entry));
    let by_segment: Vec<Vec<Candidate>> =
        pruned.buffered(READS_IN_FLIGHT / 2).try_collect().await?;

    let mut stats = reader.stats();
    stats.segments_pruned =
        stats.segments - by_segment.iter().filter(|blocks| !blocks.is_empty()).count() as u64;
    let candidates = by_segment.concat();
    stats.blocks_pruned = stats.blocks - candidates.len() as u64;
    Ok(candidates)
}

struct Pruner<'a, S> {
    reader: &'a Reader<'a, S>,
    visibility: Visibility,
    sieve: Sieve,
    are_footers_cheap: bool,
}

impl<S: Store> Pruner<'_, S> {
    async fn segment(&self, entry: &Entry) -> Result<Vec<Candidate>> {
        let (key, meta) = (entry.key(), &entry.meta);
        let blame = |source| Error::Segment { object: key.clone(), source };
        meta.check_version().map_err(blame)?;

        let pages =
            self.sieve.reads(&meta.filters).into_iter().map(|read| read.range).collect::<Vec<_>>();
        let is_footer_early = self.are_footers_cheap || pages.is_empty();
        let gap_bytes = if pages.len() > MANY_PAGES { self.reader.read_cost_bytes() } else { 0 };
        let read_footer = |trip| self.reader.read(&key, meta.footer_range(), trip);
        let early_footer =
            async { Ok(if is_footer_early { Some(read_footer(FIRST_TRIP).await?) } else { None }) };
        let (pages, footer) = future::try_join(
            self.reader.read_ranges(&key, pages, gap_bytes, FIRST_TRIP),
            early_footer,
        )
        .await?;
        let passing: Mask = self.sieve.may_match(&meta.filters, &[pages]).map_err(blame)?;
        if !passing.any() {
            return Ok(Vec::new());
        }

        let footer = match footer {
            Some(footer) => footer,
            None => read_footer(FIRST_TRIP + 1).await?,
        };
        let footer = Footer::read(&footer, meta, entry.first_sequence).map_err(blame)?;
        let segment = Arc::new(Segment { key, first_sequence: entry.first_sequence, footer });
        let may_match = |(block, bounds): &(usize, &BlockBounds)| {
            passing.get(*block)
                && self.visibility.reaches(bounds.min_time, bounds.max_time, bounds.sequences.start)
        };
        let blocks = segment.footer.bounds().enumerate().filter(may_match);
        Ok(blocks
            .map(|(block, bounds)| Candidate {
                segment: segment.clone(),
                block,
                bounds: bounds.clone(),
            })
            .collect())
    }
}
