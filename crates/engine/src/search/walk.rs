//! Walks the matching events in order, a page at a time.
//!
//! Blocks may overlap in time. They are filtered in the order in which they could first matter, and
//! each leaves a sorted *run* of its matches. A match is *settled* once it comes before every block
//! that is still to be filtered; a page is the first settled matches of all the runs. Only then are
//! events rebuilt, so a search for the newest few reads little and stops early.

mod sift;

use std::cmp::Reverse;
use std::collections::binary_heap::PeekMut;
use std::collections::{BinaryHeap, VecDeque};
use std::sync::Arc;

use kerf_catalog::Store;
use kerf_query::Projector;
use kerf_segment::{Block, BlockInfo, Mask, Needs, Pieces, SortSmall};

use self::sift::Sifting;
use super::legs::Legs;
use super::position::{Order, Place};
use super::prune::Candidate;
use super::rebuild::{Form, Picks, rebuild};
use super::scan::{Job, Scanner};
use crate::Result;

/// Most searches are satisfied by the first few blocks, so those are read before the rest if that
/// leaves the search within [`MAX_TRIPS`].
const FIRST_WAVE_BLOCKS: usize = 3;
const MAX_TRIPS: u32 = 6;
/// A page rebuilds part of every run. It grows with their number, so that when all the blocks overlap
/// each is still decoded only a few times.
const PAGE_RUNS: usize = 16;
/// The most that a page holds for each thread, however much memory there is.
const PAGE_BYTES: u64 = 48 << 20;
/// What the filter read is kept for the first few runs, so that a search for one id reads nothing twice.
const KEPT_RUNS: usize = 4;
const KEPT_BYTES_A_RUN: u64 = 1 << 20;

struct Run {
    candidate: Candidate,
    info: Arc<BlockInfo>,
    /// What the filter read, if there was room to keep it.
    pieces: Pieces,
    /// The matches not yet given, each with its row. The next is last.
    matches: Vec<(Place, u32)>,
}

pub(super) struct Walk {
    order: Order,
    legs: Legs,
    /// Blocks still to read. The next is last.
    unread: Vec<Candidate>,
    unfiltered: VecDeque<Job>,
    runs: Vec<Run>,
    /// The last place given.
    last: Option<Place>,
    /// How many more events may be given.
    allowance: u64,
    /// The most events in a page, if they become so many rows that a usual page does not fit.
    pub page_events: u64,
    /// The round trip of the next wave of blocks, once there has been one.
    trip: Option<u32>,
    rebuild_trip: Option<u32>,
    sifting: Sifting,
}

impl Walk {
    /// A walk over at most `limit` of the events that come after `last`.
    pub fn new(
        candidates: Vec<Candidate>,
        legs: Legs,
        order: Order,
        last: Option<Place>,
        limit: u64,
    ) -> Self {
        let (unread, unfiltered, runs, trip, rebuild_trip) = Default::default();
        let mut walk = Self {
            order,
            legs,
            sifting: Sifting::new(0),
            unread,
            unfiltered,
            runs,
            last,
            allowance: limit,
            page_events: u64::MAX,
            trip,
            rebuild_trip,
        };
        walk.begin_leg(candidates);
        walk
    }

    fn begin_leg(&mut self, mut candidates: Vec<Candidate>) {
        candidates.retain(|candidate| Some(self.order.places(candidate).1) > self.last);
        candidates.sort_small(|candidate| Reverse(self.order.places(candidate).0));
        (self.sifting, self.unread) = (Sifting::new(candidates.len()), candidates);
    }

    /// The last event given, and how many more may be: all that a new walk needs to go on from here.
    pub fn position(&self) -> (Option<Place>, u64) {
        (self.last, self.allowance)
    }

    /// The last event given, if any could come after it.
    pub fn resumes_after(&self) -> Option<Place> {
        self.last.filter(|_| !self.runs.is_empty() || self.frontier().is_some())
    }

    pub async fn next_page<F: Form, S: Store>(
        &mut self,
        scanner: &Scanner<'_, S>,
        projectors: &mut [Vec<Projector>],
    ) -> Result<Option<F::Page>> {
        if self.allowance == 0 {
            return Ok(None);
        }
        let usual_rows = F::PAGE_ROWS * scanner.resources.threads;
        let rows = |walk: &Self| {
            (usual_rows.max(walk.runs.len() * (F::PAGE_ROWS / PAGE_RUNS)) as u64)
                .min(walk.allowance.min(walk.page_events)) as usize
        };
        // A page is cut short for a preview, or to let go of a leg's footers.
        let mut most_rows = usize::MAX;
        // One more than the page, to know whether this is the last.
        while let Some(settled) = self.frontier().map(|frontier| self.matches_before(frontier))
            && settled <= rows(self)
        {
            let ends_leg = self.unread.is_empty() && self.unfiltered.is_empty();
            if (1..rows(self)).contains(&settled)
                && (ends_leg || scanner.watch.audience().is_some())
            {
                most_rows = settled;
                break;
            }
            self.filter_more(scanner, projectors).await?;
        }
        let ample_bytes =
            PAGE_BYTES * scanner.resources.threads.max(self.runs.len() / PAGE_RUNS) as u64;
        let picks = self.take::<F>(
            rows(self).min(most_rows),
            ample_bytes.min(scanner.resources.memory_bytes / 3),
        );
        if picks.order.is_empty() {
            return Ok(None);
        }
        self.allowance -= picks.order.len() as u64;
        let trip = *self.rebuild_trip.get_or_insert_with(|| scanner.reader.next_trip());
        let page = rebuild::<F, S>(scanner, projectors, picks, self.order, trip).await?;
        scanner.report(self.unread.len() + self.unfiltered.len() + self.runs.len());
        Ok(Some(page))
    }

    /// The first place that a block still to be filtered could have.
    fn frontier(&self) -> Option<Place> {
        let next = self.unfiltered.front().map(|job| &job.candidate).or(self.unread.last());
        next.map(|it| self.order.places(it).0).into_iter().chain(self.legs.frontier()).min()
    }

    fn matches_before(&self, frontier: Place) -> usize {
        self.runs
            .iter()
            .map(|run| {
                run.matches.len() - run.matches.partition_point(|(place, _)| *place >= frontier)
            })
            .sum()
    }

    async fn read_more<S: Store>(&mut self, scanner: &Scanner<'_, S>) -> Result<()> {
        if self.unread.is_empty() {
            let kept = self.runs.iter().map(|run| &run.candidate).collect();
            let candidates = self.legs.next(scanner, kept).await?;
            self.begin_leg(candidates.unwrap_or_default());
        }
        let trip = self.trip.unwrap_or_else(|| scanner.reader.next_trip());
        let is_few = self.unread.len() <= FIRST_WAVE_BLOCKS * 2;
        if is_few && scanner.may_need_more() && trip + 2 > MAX_TRIPS {
            // No trip is left for finding that a block needs more.
            scanner.read_whole_from_now();
        }
        // The rest, perhaps the rest again, and the page must still fit.
        let trips_after = 2 + u32::from(scanner.may_need_more());
        let mut is_first = self.trip.is_none();
        let is_trial = is_first && trip + trips_after <= MAX_TRIPS && !is_few;
        self.trip = Some(trip + u32::from(is_trial));
        let mut blocks = 0..if is_trial { FIRST_WAVE_BLOCKS } else { usize::MAX };
        let needs = Needs { ids: true, ..scanner.plan.passing_needs() };
        self.sift(scanner, &needs).await?;
        let next = || {
            while let Some(candidate) = self.unread.pop_if(|_| !blocks.is_empty()) {
                if let Some(mut job) = scanner.job(candidate, &needs)? {
                    // Its events will be wanted, and reading them now saves a round trip.
                    if std::mem::take(&mut is_first) && job.all_pass && scanner.plan.is_plain() {
                        job.extents.extend(job.info.extents(&scanner.plan.row_needs()));
                    }
                    blocks.next();
                    return Ok(Some(job));
                }
            }
            Ok(None)
        };
        self.unfiltered = scanner.load(next, trip).await?.into();
        Ok(())
    }

    async fn filter_more<S: Store>(
        &mut self,
        scanner: &Scanner<'_, S>,
        projectors: &mut [Vec<Projector>],
    ) -> Result<()> {
        if self.unfiltered.is_empty() {
            self.read_more(scanner).await?;
        }
        let threads = scanner.resources.threads;
        // While nothing has matched, there is no early stop to be ready for.
        let blocks = if self.runs.is_empty() && threads > 1 { threads * 4 } else { threads };
        let wave = self.unfiltered.drain(..blocks.min(self.unfiltered.len())).collect();
        let (members, order, last) = (&scanner.members, self.order, self.last);
        let kept = self.allowance.saturating_add(1);
        let find = |projectors: &mut Vec<Projector>, job: &Job, block: &Block| {
            let member = job.candidate.segment.member;
            let rows =
                projectors[member].passing(block, members[member].matching_rows(job, block)?)?;
            let matches = first_matches(block, member, &rows, order, last, kept)?;
            Ok((
                rows.count() as u64,
                Run {
                    candidate: job.candidate.clone(),
                    info: job.info.clone(),
                    pieces: job.pieces.clone(),
                    matches,
                },
            ))
        };
        let (runs, unfinished) = scanner.run_watched(wave, projectors, find).await?;
        if !unfinished.is_empty() {
            // The blocks in hand would likely fail one by one, so they are all read again together.
            scanner.read_whole_from_now();
            let jobs = unfinished.into_iter().chain(self.unfiltered.drain(..));
            self.unread.extend(jobs.map(|job| job.candidate));
            self.unread.sort_small(|candidate| Reverse(order.places(candidate).0));
            self.trip = Some(scanner.reader.next_trip());
        }
        for (matched, mut run) in runs {
            if self.runs.len() >= KEPT_RUNS || run.pieces.held_bytes() > KEPT_BYTES_A_RUN {
                run.pieces = Pieces::default();
            }
            scanner.reader.stats().events_matched += matched;
            self.sifting.fruitful += usize::from(matched > 0);
            self.runs.extend((!run.matches.is_empty()).then_some(run));
        }
        self.forget_beyond(kept);
        scanner.report(self.unread.len() + self.unfiltered.len() + self.runs.len());
        Ok(())
    }

    /// Bounds the memory when many blocks overlap, by dropping matches that are not among the first `kept`.
    fn forget_beyond(&mut self, kept: u64) {
        if self.runs.iter().map(|run| run.matches.len() as u64).sum::<u64>() / 2 <= kept {
            return;
        }
        let mut places: Vec<Place> =
            self.runs.iter().flat_map(|run| &run.matches).map(|(place, _)| *place).collect();
        let beyond = *places.select_nth_unstable(kept as usize).1;
        self.runs.retain_mut(|run| {
            run.matches.drain(..run.matches.partition_point(|(place, _)| *place >= beyond));
            run.matches.shrink_to_fit();
            !run.matches.is_empty()
        });
    }

    /// Takes the first `rows` matches, or as many as are sure to fit `room_bytes`, but at least one.
    fn take<F: Form>(&mut self, rows: usize, room_bytes: u64) -> Picks {
        let next_of = |(index, run): (usize, &Run)| Some(Reverse((run.matches.last()?.0, index)));
        let mut heap: BinaryHeap<_> = self.runs.iter().enumerate().filter_map(next_of).collect();
        let mut picks = Picks::default();
        // For each run, its place among the picked blocks and what an event costs beyond its bytes.
        let mut picked: Vec<Option<(usize, u64)>> = vec![None; self.runs.len()];
        let mut held_bytes = 0;
        while let Some(mut next) = heap.peek_mut().filter(|_| picks.order.len() < rows) {
            let Reverse((place, index)) = *next;
            let run = &mut self.runs[index];
            let taken = picked[index].map_or(0, |(block, _)| picks.blocks[block].rows.len());
            let extra_bytes =
                picked[index].map_or_else(|| F::extra_bytes(&run.info), |(_, bytes)| bytes);
            held_bytes += (run.info.raw_bytes_of(taken + 1) - run.info.raw_bytes_of(taken))
                * F::COPIES
                + extra_bytes;
            if held_bytes > room_bytes && !picks.order.is_empty() {
                break;
            }
            let (block, _) = *picked[index].get_or_insert_with(|| {
                (picks.add_block(&run.candidate, &run.info, &run.pieces), extra_bytes)
            });
            picks.blocks[block].rows.extend(run.matches.pop().map(|(_, row)| row));
            picks.order.push(block as u32);
            self.last = Some(place);
            match run.matches.last() {
                Some(&(place, _)) => *next = Reverse((place, index)),
                None => drop(PeekMut::pop(next)),
            }
        }
        self.runs.retain(|run| !run.matches.is_empty());
        picks
    }
}

/// The first `kept` of `rows` that come after `last`, with the first of them last.
fn first_matches(
    block: &Block,
    member: usize,
    rows: &Mask,
    order: Order,
    last: Option<Place>,
    kept: u64,
) -> kerf_segment::Result<Vec<(Place, u32)>> {
    let mut rows = rows.clone();
    if last.is_none_or(|last| {
        !(block.info().min_time()..=block.info().max_time()).contains(&order.time_at(last))
    }) && let Ok(kept) = usize::try_from(kept)
        && kept < rows.count()
    {
        // No row is skipped, so only the times of the rows that are kept need decoding.
        let within = match order {
            Order::Newest => rows.iter().nth_back(kept - 1).unwrap_or(0)..block.rows(),
            Order::Oldest => 0..rows.iter().nth(kept).unwrap_or(block.rows()),
        };
        rows.and(&Mask::range(block.rows(), within));
    }
    let places = block.ids(&rows)?.into_iter().map(|id| order.place(id, member));
    let mut matches: Vec<_> = places
        .zip(rows.iter().map(|row| row as u32))
        .filter(|(place, _)| Some(*place) > last)
        .collect();
    if order == Order::Oldest {
        matches.reverse();
    }
    Ok(matches)
}
