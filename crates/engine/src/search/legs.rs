//! Takes a search's segments a *leg* at a time, in order of time, if their footers do not all fit in its memory,
//! or if they are many and it may well stop after the first few.

use std::collections::BTreeMap;

use futures::FutureExt;
use kerf_catalog::{Entry, Store};
use kerf_segment::EventId;

use super::position::{Order, Place};
use super::prune::{self, Candidate};
use super::scan::Scanner;
use super::{HAS_SCALE, Stats};
use crate::view::Listed;
use crate::{Error, Result};

/// A footer takes about this many times its stored size, once it is read.
const HELD_BYTES_A_FOOTER_BYTE: u64 = 2;

/// A search that may stop early reads this many footers at once. A Worker takes about as long over them
/// as over three legs.
const MANY_SEGMENTS: usize = 48;
/// With more it starts on these, and each leg has so many times as many as the one before.
const FIRST_LEG_SEGMENTS: usize = 3;
const LEG_GROWTH: usize = 8;

/// Empty if the search has only one.
#[derive(Default)]
pub(super) struct Legs {
    /// Each with the first place that it could have, and its member.
    segments: Vec<(Place, usize, Listed)>,
    /// How many of them earlier legs have had.
    passed: usize,
    /// What a leg's footers should take.
    leg_bytes: u64,
    /// The most segments in the next leg.
    leg_segments: usize,
    /// Whether the stats have these segments already.
    is_repeat: bool,
}

/// About the memory that a segment's footer takes.
pub(super) fn footer_bytes(entry: &Entry) -> u64 {
    let range = entry.meta.footer_range();
    range.end.saturating_sub(range.start) * HELD_BYTES_A_FOOTER_BYTE
}

fn first_place(entry: &Entry, order: Order) -> Place {
    let id = match order {
        Order::Newest => EventId { time: entry.meta.max_time, sequence: u64::MAX },
        Order::Oldest => EventId { time: entry.meta.min_time, sequence: 0 },
    };
    order.place(id, 0)
}

impl Legs {
    /// The candidates of the first leg, and the other legs. Only reading the footers shows how many the filters leave.
    pub async fn open<S: Store>(
        scanner: &Scanner<'_, S>,
        segments: &[Vec<Listed>],
        order: Order,
        may_stop_early: bool,
    ) -> Result<(Vec<Candidate>, Self)> {
        let most_segments = if HAS_SCALE && may_stop_early { MANY_SEGMENTS } else { usize::MAX };
        let leg_segments = match prune::few_candidates(scanner, segments, most_segments).await {
            Ok(None) if HAS_SCALE => FIRST_LEG_SEGMENTS,
            Err(Error::TooWide) if HAS_SCALE && !scanner.is_on_credit() => usize::MAX,
            whole => return Ok((whole?.unwrap_or_default(), Self::default())),
        };
        Self::split(scanner, segments, order, leg_segments).boxed_local().await
    }

    async fn split<S: Store>(
        scanner: &Scanner<'_, S>,
        segments: &[Vec<Listed>],
        order: Order,
        leg_segments: usize,
    ) -> Result<(Vec<Candidate>, Self)> {
        let leg_bytes = scanner.resources.memory_bytes / 2;
        let mut legs = Self { leg_bytes, leg_segments, ..Self::default() };
        for (member, own) in segments.iter().enumerate() {
            legs.segments
                .extend(own.iter().map(|it| (first_place(&it.entry, order), member, it.clone())));
        }
        legs.segments.sort_by_key(|(place, ..)| *place);
        scanner.reader.stats().prune_all();
        Ok((legs.next(scanner, Vec::new()).await?.unwrap_or_default(), legs))
    }

    /// The first place that a later leg could have.
    #[inline]
    pub fn frontier(&self) -> Option<Place> {
        self.segments.get(self.passed).filter(|_| HAS_SCALE).map(|(place, ..)| *place)
    }

    /// Starts again, on the segments that `is_wanted` picks by their member and entry. `false` if there was only one leg.
    pub fn repeat(&mut self, is_wanted: impl Fn(usize, &Entry) -> bool) -> bool {
        if !HAS_SCALE || self.segments.is_empty() {
            return false;
        }
        (self.passed, self.is_repeat) = (0, true);
        self.segments.retain(|(_, member, listed)| is_wanted(*member, &listed.entry));
        true
    }

    /// The candidates of the next leg. Those of earlier legs must have been dropped, but for `kept`.
    pub async fn next<S: Store>(
        &mut self,
        scanner: &Scanner<'_, S>,
        kept: Vec<&Candidate>,
    ) -> Result<Option<Vec<Candidate>>> {
        if !HAS_SCALE || self.frontier().is_none() {
            return Ok(None);
        }
        self.read_next(scanner, kept).boxed_local().await.map(Some)
    }

    async fn read_next<S: Store>(
        &mut self,
        scanner: &Scanner<'_, S>,
        kept: Vec<&Candidate>,
    ) -> Result<Vec<Candidate>> {
        let kept = kept.iter().map(|it| (&it.segment.key, footer_bytes(&it.segment.entry)));
        let kept_bytes = kept.collect::<BTreeMap<_, _>>().values().sum();
        loop {
            let later = &self.segments[self.passed..];
            let mut bytes = 0;
            let fits = |(.., listed): &&(_, _, Listed)| {
                bytes += footer_bytes(&listed.entry);
                bytes <= self.leg_bytes
            };
            let (leg, rest) = later
                .split_at(later.iter().take(self.leg_segments).take_while(fits).count().max(1));
            let mut segments = vec![Vec::new(); scanner.members.len()];
            leg.iter().for_each(|(_, member, listed)| segments[*member].push(listed.clone()));

            let earlier = scanner.reader.stats().clone();
            scanner.begin_leg(
                kept_bytes,
                rest.iter().map(|(.., it)| u64::from(it.entry.meta.blocks)).sum(),
            );
            let candidates = prune::candidates(scanner, &segments).await;
            scanner.reader.stats().add_leg(&earlier, candidates.is_ok() && !self.is_repeat);
            match candidates {
                Err(Error::TooWide) if leg.len() > 1 => self.leg_bytes /= 2,
                candidates => {
                    self.passed += leg.len();
                    self.leg_segments = self.leg_segments.saturating_mul(LEG_GROWTH);
                    return candidates;
                }
            }
        }
    }
}

impl Stats {
    /// What no leg has reached counts as ruled out by time.
    fn prune_all(&mut self) {
        (self.segments_pruned, self.blocks_pruned) = (self.segments, self.blocks);
        (self.blocks_pruned_by_time, self.blocks_pruned_by_bloom) = (self.blocks, 0);
    }

    /// Pruning has counted a leg as if there were no other. Adds that to the `earlier` figures, or else forgets it.
    fn add_leg(&mut self, earlier: &Stats, is_counted: bool) {
        if !is_counted {
            self.prune_all();
        }
        self.segments_pruned = self.segments_pruned + earlier.segments_pruned - self.segments;
        self.blocks_pruned = self.blocks_pruned + earlier.blocks_pruned - self.blocks;
        self.blocks_pruned_by_time =
            self.blocks_pruned_by_time + earlier.blocks_pruned_by_time - self.blocks;
        self.blocks_pruned_by_bloom += earlier.blocks_pruned_by_bloom;
    }
}
