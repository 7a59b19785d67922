//! Reads segments from a store: it joins ranges that lie near each other, and counts what it reads.

use std::cell::{RefCell, RefMut};
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use kerf_catalog::{Store, Totals};
use kerf_segment::{Extent, Pieces, SortSmall};

use super::Stats;
use super::prune::Candidate;
use crate::view::Cost;
use crate::{READS_IN_FLIGHT, Result};

/// A gap this small is read through, wherever it is.
const SMALL_GAP_BYTES: u64 = 1024;

pub(super) struct Reader<'a, S> {
    /// One for each of the search's repositories.
    stores: Vec<&'a S>,
    stats: Rc<RefCell<Stats>>,
}

/// Bytes that one of several blocks wants.
struct Want<'a> {
    owner: usize,
    candidate: &'a Candidate,
    extent: &'a Extent,
}

impl<'a, S: Store> Reader<'a, S> {
    pub fn new(stores: Vec<&'a S>, stats: Rc<RefCell<Stats>>) -> Self {
        Self { stores, stats }
    }

    pub fn set_totals(&self, totals: Totals) {
        let mut stats = self.stats();
        (stats.segments, stats.blocks, stats.stored_bytes) =
            (totals.segments, totals.blocks, totals.stored_bytes);
    }

    /// Counts reads that were made elsewhere, and that all later ones depend on.
    pub fn add_cost(&self, cost: Cost) {
        let mut stats = self.stats();
        stats.bytes_read += cost.bytes;
        stats.object_reads += cost.reads;
        stats.round_trips += cost.round_trips;
    }

    /// The trip of a read that depends on all that has been read so far.
    pub fn next_trip(&self) -> u32 {
        self.stats().round_trips + 1
    }

    pub fn stats(&self) -> RefMut<'_, Stats> {
        self.stats.borrow_mut()
    }

    pub fn read_cost_bytes(&self) -> u64 {
        self.stores.first().map_or(0, |store| store.read_cost_bytes())
    }

    /// `trip` is the read's place in its chain of dependent reads.
    pub async fn read(
        &self,
        member: usize,
        key: &str,
        range: Range<u64>,
        trip: u32,
    ) -> Result<Bytes> {
        let bytes = self.stores[member].read(key, range).await?;
        let mut stats = self.stats();
        stats.bytes_read += bytes.len() as u64;
        stats.object_reads += 1;
        stats.round_trips = stats.round_trips.max(trip);
        Ok(bytes)
    }

    /// Reads the extents of some blocks, and gives each block its pieces.
    ///
    /// Within a stripe, the read for one block runs on into the next, so a column is one read. It
    /// never runs over a block that was pruned or into another stripe, which would undo the pruning.
    pub async fn read_blocks(
        &self,
        blocks: &[(&Candidate, &[Extent])],
        trip: u32,
    ) -> Result<Vec<Pieces>> {
        let mut wants = Vec::new();
        let stored = blocks.iter().enumerate().filter(|(_, (it, _))| it.segment.queued.is_none());
        for (owner, &(candidate, extents)) in stored {
            wants.extend(extents.iter().map(|extent| Want { owner, candidate, extent }));
        }
        wants.sort_small(|want| {
            let (member, segment, _) = want.candidate.name();
            (member, segment, want.extent.range.start)
        });

        let mut reads: Vec<(Range<u64>, Range<usize>)> = Vec::new();
        for (index, want) in wants.iter().enumerate() {
            match reads.last_mut() {
                Some((range, served)) if self.joins(&wants[index - 1], range.end, want) => {
                    range.end = range.end.max(want.extent.range.end);
                    served.end += 1;
                }
                _ => reads.push((want.extent.range.clone(), index..index + 1)),
            }
        }

        self.stats().read_waves += u32::from(!reads.is_empty());
        let read = |(range, served): &(Range<u64>, Range<usize>)| {
            let segment = &wants[served.start].candidate.segment;
            self.read(segment.member, &segment.key, range.clone(), trip)
        };
        let contents: Vec<Bytes> =
            stream::iter(&reads).map(read).buffered(READS_IN_FLIGHT).try_collect().await?;
        let queued = blocks.iter().map(|(it, _)| it.segment.queued.clone().unwrap_or_default());
        let mut pieces: Vec<Pieces> = queued.collect();
        for ((range, served), bytes) in reads.into_iter().zip(contents) {
            for same_block in wants[served].chunk_by(|a, b| a.owner == b.owner) {
                pieces[same_block[0].owner].add(range.start, bytes.clone());
            }
        }
        Ok(pieces)
    }

    fn joins(&self, last: &Want, end: u64, next: &Want) -> bool {
        let is_next_in_stripe = last.extent.stripe == next.extent.stripe
            && last.candidate.block.abs_diff(next.candidate.block) <= 1;
        let gap_bytes = if is_next_in_stripe { self.read_cost_bytes() } else { SMALL_GAP_BYTES };
        Arc::ptr_eq(&last.candidate.segment, &next.candidate.segment)
            && next.extent.range.start <= end + gap_bytes
    }

    /// The most that reading `extents` of a block could hold in memory, given all its stripes.
    pub fn held_bytes(&self, extents: &[Extent], stripes: &[Extent]) -> u64 {
        let len = |extent: &Extent| extent.range.end - extent.range.start;
        let in_stripe = |stripe: &Extent| {
            let own = extents.iter().filter(|extent| extent.stripe == stripe.stripe);
            own.map(|extent| len(extent) + self.read_cost_bytes()).sum::<u64>().min(len(stripe))
        };
        stripes.iter().map(in_stripe).sum()
    }
}
