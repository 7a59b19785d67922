//! From the catalog's entries to the blocks that could hold a match: by time and tags, then by the
//! bloom filters, and last by the footers.

use std::sync::Arc;

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, future, stream};
use kerf_catalog::{Entry, Store};
use kerf_segment::{BlockBounds, BlockInfo, Footer, Mask, Pieces, Probe, SegmentMeta};

use super::filters::passing_blocks;
use super::reader::Reader;
use super::visibility::Visibility;
use crate::view::Listed;
use crate::{Error, READS_IN_FLIGHT, Result};

/// Footers are read beside the filters if they come to at most one part in this many of the segments.
/// That saves a round trip, and wastes the footers of the segments that the filters then rule out.
const EARLY_FOOTER_SHARE: u64 = 400;
/// Each is also a read.
const MAX_EARLY_FOOTERS: usize = 8;

pub(super) struct Segment {
    pub key: String,
    /// No two segments share it.
    pub first_sequence: u64,
    /// All of it, if it came from the Digest's queue.
    pub queued: Option<Pieces>,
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

/// The candidates, a segment after another.
pub(super) async fn candidates<S: Store>(
    reader: &Reader<'_, S>,
    mut segments: Vec<Listed>,
    visibility: Visibility,
    probe: &Probe,
    memory_bytes: u64,
) -> Result<Vec<Candidate>> {
    segments.retain(|listed| listed.entry.meta.tags.may_match(probe));
    for Listed { entry, .. } in &segments {
        entry
            .meta
            .check_version()
            .map_err(|source| Error::Segment { object: entry.key(), source })?;
    }
    let stored = || segments.iter().filter(|listed| listed.queued.is_none()).map(|it| &it.entry);
    let footer_bytes =
        |meta: &SegmentMeta| meta.stored_bytes.saturating_sub(meta.footer_range().start);
    let are_footers_cheap = stored().count() <= MAX_EARLY_FOOTERS
        && stored().map(|entry| footer_bytes(&entry.meta)).sum::<u64>()
            <= stored().map(Entry::stored_bytes).sum::<u64>() / EARLY_FOOTER_SHARE;

    let trip = reader.next_trip();
    let early = footers(reader, segments.iter().filter(|_| are_footers_cheap), trip);
    let (passing, early) =
        future::try_join(passing_blocks(reader, &segments, probe, memory_bytes, trip), early)
            .await?;
    let left = || segments.iter().zip(&passing).filter(|(_, blocks)| blocks.any());
    let footers = match are_footers_cheap {
        true => early
            .into_iter()
            .zip(&passing)
            .filter(|(_, blocks)| blocks.any())
            .map(|it| it.0)
            .collect(),
        false => footers(reader, left().map(|(listed, _)| listed), reader.next_trip()).await?,
    };

    let (mut candidates, mut kept_segments) = (Vec::new(), 0);
    for ((listed, passing), footer) in left().zip(footers) {
        let before = candidates.len();
        add_blocks(listed, &footer, passing, visibility, &mut candidates)?;
        kept_segments += u64::from(candidates.len() > before);
    }
    let mut stats = reader.stats();
    stats.segments_pruned = stats.segments - kept_segments;
    stats.blocks_pruned = stats.blocks - candidates.len() as u64;
    Ok(candidates)
}

async fn footers<S: Store>(
    reader: &Reader<'_, S>,
    segments: impl Iterator<Item = &Listed>,
    trip: u32,
) -> Result<Vec<Bytes>> {
    let read = async |Listed { entry, queued }: &Listed| match queued {
        Some(object) => (Pieces::whole(object.clone()).slice(entry.meta.footer_range()))
            .map_err(|source| Error::Segment { object: entry.key(), source }),
        None => reader.read(&entry.key(), entry.meta.footer_range(), trip).await,
    };
    stream::iter(segments).map(read).buffered(READS_IN_FLIGHT).try_collect().await
}

fn add_blocks(
    Listed { entry, queued }: &Listed,
    footer: &Bytes,
    passing: &Mask,
    visibility: Visibility,
    candidates: &mut Vec<Candidate>,
) -> Result<()> {
    let (key, first_sequence) = (entry.key(), entry.first_sequence);
    let footer = Footer::read(footer, &entry.meta, first_sequence)
        .map_err(|source| Error::Segment { object: key.clone(), source })?;
    let segment = Arc::new(Segment {
        key,
        first_sequence,
        queued: queued.clone().map(Pieces::whole),
        footer,
    });
    for (block, bounds) in segment.footer.bounds().enumerate() {
        if passing.get(block)
            && visibility.reaches(bounds.min_time, bounds.max_time, bounds.sequences.start)
        {
            candidates.push(Candidate { segment: segment.clone(), block, bounds: bounds.clone() });
        }
    }
    Ok(())
}
