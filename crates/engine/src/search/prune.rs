//! From the catalog's entries to the blocks that could hold a match: by time and tags, then by the
//! bloom filters, and last by the footers.

use std::sync::Arc;

use futures::{StreamExt, TryStreamExt, future, stream};
use kerf_catalog::{Entry, Store};
use kerf_segment::{BlockBounds, BlockInfo, Footer, Mask, Pieces, SegmentMeta, Sieve};

use super::filters::passing_blocks;
use super::scan::Scanner;
use crate::view::Listed;
use crate::{Error, READS_IN_FLIGHT, Result};

/// Footers are read beside the filters if they come to at most one part in this many of the segments.
/// That saves a round trip, and wastes the footers of the segments that the filters then rule out.
const EARLY_FOOTER_SHARE: u64 = 400;
/// Each is also a read.
const MAX_EARLY_FOOTERS: usize = 8;

pub(super) struct Segment {
    /// Which of the search's repositories has it.
    pub member: usize,
    pub key: String,
    pub entry: Entry,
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

    /// No other block has it, and it sorts as blocks are stored.
    pub fn name(&self) -> (usize, u64, usize) {
        (self.segment.member, self.segment.entry.first_sequence, self.block)
    }

    pub fn blame(&self, source: kerf_segment::Error) -> Error {
        Error::Segment { object: self.segment.key.clone(), source }
    }
}

/// The candidates of every member, a segment after another.
pub(super) async fn candidates<S: Store>(
    scanner: &Scanner<'_, S>,
    segments: &[Vec<Listed>],
) -> Result<Vec<Candidate>> {
    Ok(few_candidates(scanner, segments, usize::MAX).await?.unwrap_or_default())
}

/// The same, unless a member's are in more than `most_segments`. Those footers are then not read.
pub(super) async fn few_candidates<S: Store>(
    scanner: &Scanner<'_, S>,
    segments: &[Vec<Listed>],
    most_segments: usize,
) -> Result<Option<Vec<Candidate>>> {
    let (trip, at_once) = (scanner.reader.next_trip(), segments.len().clamp(1, READS_IN_FLIGHT));
    let memory_bytes = scanner.resources.memory_bytes / at_once as u64;
    {
        let mut stats = scanner.reader.stats();
        let listed = segments.iter().flatten().map(block_count).sum::<u64>();
        (stats.blocks_pruned_by_time, stats.blocks_pruned_by_bloom) = (stats.blocks - listed, 0);
    }
    let members = stream::iter(segments.iter().enumerate());
    let pruned = members
        .map(|(member, own)| of_member(scanner, member, own, most_segments, memory_bytes, trip));
    let mut candidates = Vec::new();
    let mut pruned = pruned.buffered(at_once);
    while let Some(own) = pruned.try_next().await? {
        let Some(mut own) = own else { return Ok(None) };
        candidates.append(&mut own);
    }

    let mut stats = scanner.reader.stats();
    let kept_segments = candidates.chunk_by(|a, b| Arc::ptr_eq(&a.segment, &b.segment)).count();
    stats.segments_pruned = stats.segments - kept_segments as u64;
    stats.blocks_pruned = stats.blocks - candidates.len() as u64;
    Ok(Some(candidates))
}

fn block_count(listed: &Listed) -> u64 {
    listed.entry.meta.blocks.into()
}

async fn of_member<S: Store>(
    scanner: &Scanner<'_, S>,
    member: usize,
    segments: &[Listed],
    most_segments: usize,
    memory_bytes: u64,
    trip: u32,
) -> Result<Option<Vec<Candidate>>> {
    let probe = scanner.members[member].plan.probe();
    let segments: Vec<&Listed> =
        segments.iter().filter(|it| it.entry.meta.tags.may_match(&probe)).collect();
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
    let are_footers_early = are_footers_cheap || Sieve::new(&probe).always_passes();
    if are_footers_early && stored().count() > most_segments {
        return Ok(None);
    }

    let blocks = async |segments: Vec<&Listed>, trip| -> Result<Vec<Vec<Candidate>>> {
        let reads = stream::iter(segments).map(|listed| blocks_of(scanner, member, listed, trip));
        reads.buffered(READS_IN_FLIGHT).try_collect().await
    };
    let early = blocks(if are_footers_early { segments.clone() } else { Vec::new() }, trip);
    let filters = passing_blocks(&scanner.reader, member, &segments, &probe, memory_bytes, trip);
    let (mut passing, mut by_segment) = future::try_join(filters, early).await?;
    if !are_footers_early {
        let left = segments
            .iter()
            .zip(&passing)
            .filter(|(_, blocks)| blocks.any())
            .map(|(listed, _)| *listed);
        if left.clone().filter(|listed| listed.queued.is_none()).count() > most_segments {
            return Ok(None);
        }
        by_segment = blocks(left.collect(), trip + 1).await?;
        passing.retain(Mask::any);
    }
    let kept = |(blocks, passing): (Vec<Candidate>, Mask)| {
        blocks.into_iter().filter(move |it| passing.get(it.block))
    };
    let opened_blocks = passing.iter().map(Mask::len).sum::<usize>();
    let out_of_time = (opened_blocks - by_segment.iter().map(Vec::len).sum::<usize>()) as u64;
    let candidates: Vec<_> = by_segment.into_iter().zip(passing).flat_map(kept).collect();
    let mut stats = scanner.reader.stats();
    stats.blocks_pruned_by_time += out_of_time;
    stats.blocks_pruned_by_bloom +=
        segments.into_iter().map(block_count).sum::<u64>() - out_of_time - candidates.len() as u64;
    Ok(Some(candidates))
}

/// Reads a segment's footer, and gives its blocks that could have a visible event.
pub(super) async fn blocks_of<S: Store>(
    scanner: &Scanner<'_, S>,
    member: usize,
    Listed { entry, queued }: &Listed,
    trip: u32,
) -> Result<Vec<Candidate>> {
    let (key, first_sequence, queued) =
        (entry.key(), entry.first_sequence, queued.clone().map(Pieces::whole));
    let blame = |source| Error::Segment { object: entry.key(), source };
    let footer = match &queued {
        Some(object) => object.slice(entry.meta.footer_range()).map_err(blame)?,
        None => scanner.reader.read(member, &key, entry.meta.footer_range(), trip).await?,
    };
    let footer = Footer::read(&footer, &entry.meta, first_sequence).map_err(blame)?;
    scanner.hold_footer(footer.held_bytes())?;
    let segment = Arc::new(Segment { member, key, entry: entry.clone(), queued, footer });
    let visibility = scanner.members[member].visibility;
    let is_reached = |(_, bounds): &(usize, &BlockBounds)| {
        visibility.reaches(bounds.min_time, bounds.max_time, bounds.sequences.start)
    };
    let candidate = |(block, bounds): (usize, &BlockBounds)| Candidate {
        segment: segment.clone(),
        block,
        bounds: bounds.clone(),
    };
    Ok(segment.footer.bounds().enumerate().filter(is_reached).map(candidate).collect())
}
