//! Answers a query that has an aggregate.

use std::ops::Range;

use kerf_catalog::{Entry, Store};
use kerf_query::{Projector, RunError, Source, Table};
use kerf_segment::{Block, BlockInfo, Event, EventId, Mask, Needs, Pieces, SortSmall};

use super::absorb::absorb;
use super::estimate::forecasts;
use super::guard::Guard;
use super::legs::Legs;
use super::position::Order;
use super::prune::Candidate;
use super::rebuild::{Form, Projected, held_bytes, labelled_events};
use super::scan::{Job, Scanner};
use super::walk::Walk;
use super::{Resources, absent};
use crate::view::Listed;
use crate::{Error, Result};

/// The whole answer, from each repository's segments.
pub(super) async fn answer<S: Store>(
    scanner: &Scanner<'_, S>,
    segments: Vec<Vec<Listed>>,
) -> Result<Table> {
    let trip = scanner.reader.next_trip();
    let order =
        if let Source::Oldest(_) = scanner.plan.source() { Order::Oldest } else { Order::Newest };
    let may_stop_early = matches!(scanner.plan.source(), Source::Oldest(_) | Source::Newest(_));
    let (candidates, legs) = Legs::open(scanner, &segments, order, may_stop_early).await?;
    let warnings = absent::warnings(scanner, &segments, &candidates, trip).await?;
    drop(segments);
    let mut table = match scanner.plan.source() {
        Source::Oldest(count) | Source::Newest(count) => {
            first_rows(scanner, Walk::new(candidates, legs, order, None, count as u64), count)
                .await?
        }
        Source::Aggregate | Source::Events => table(scanner, candidates, legs).await?,
    };
    table.warnings.extend(warnings);
    Ok(table)
}

async fn table<S: Store>(
    scanner: &Scanner<'_, S>,
    mut candidates: Vec<Candidate>,
    mut legs: Legs,
) -> Result<Table> {
    let mut earlier = None;
    let mut tally = loop {
        guard(scanner, &mut candidates)?;
        let tally = absorb(scanner, &candidates, earlier).await?;
        if legs.frontier().is_none() {
            break tally;
        }
        drop(candidates);
        (earlier, candidates) =
            (Some(tally), legs.next(scanner, Vec::new()).await?.unwrap_or_default());
    };

    let winners = |member| {
        let mut ids = tally.enter(member, &scanner.members).wanted_events();
        ids.sort_unstable();
        ids
    };
    let winners: Vec<Vec<EventId>> = (0..scanner.members.len()).map(winners).collect();
    let has_winner = |member: usize, Entry { meta, .. }: &Entry| {
        let (ids, times) = (&winners[member], meta.min_time..=meta.max_time);
        ids.get(ids.partition_point(|id| id.time < meta.min_time))
            .is_some_and(|id| times.contains(&id.time))
    };
    if legs.repeat(has_winner) {
        candidates.clear();
    }
    let (mut held, mut leg) = (Held::new(scanner.resources), Some(candidates));
    while let Some(candidates) = leg {
        for (member, ids) in winners.iter().enumerate() {
            let own = candidates.iter().filter(|candidate| candidate.segment.member == member);
            events_by_id(scanner, own.cloned().collect(), ids, &mut held).await?;
        }
        drop(candidates);
        leg = legs.next(scanner, Vec::new()).await?;
    }
    tally.partial.finish(held.events).map_err(Error::Refused)
}

/// Refuses a grouping that the summaries prove too large. If it still could be, puts the newest blocks
/// first: what the scan gets through is then a time range that would pass.
fn guard<S: Store>(scanner: &Scanner<'_, S>, candidates: &mut [Candidate]) -> Result<()> {
    let Some(max_groups) = scanner.max_groups else { return Ok(()) };
    let rows: u64 = candidates.iter().map(|candidate| u64::from(candidate.bounds.rows)).sum();
    let keys = scanner.plan.guarded_keys();
    let forecasts = if keys.is_some() && rows > max_groups {
        forecasts(scanner, candidates)?
    } else {
        Vec::new()
    };
    let guard = Guard::new(max_groups, forecasts, scanner.context.last_time);
    if let Some(refusal) = keys.and_then(|keys| guard.proven(&keys)) {
        return Err(Error::TooManyGroups(refusal.into()));
    }
    if guard.may_refuse() {
        candidates.sort_small(|candidate| std::cmp::Reverse(candidate.bounds.max_time));
    }
    Ok(())
}

/// The winners of a sort, which kept only their `ids`. Those are in order.
async fn events_by_id<S: Store>(
    scanner: &Scanner<'_, S>,
    candidates: Vec<Candidate>,
    ids: &[EventId],
    held: &mut Held,
) -> Result<()> {
    // After a merge, the blocks' sequence numbers overlap. Before one, their times may.
    let among = |first_time: i64, last_time: i64, sequences: Range<u64>| -> Vec<EventId> {
        let later = ids[ids.partition_point(|id| id.time < first_time)..].iter().copied();
        later
            .take_while(|id| id.time <= last_time)
            .filter(|id| sequences.contains(&id.sequence))
            .collect()
    };
    let among_block = |info: &BlockInfo| among(info.min_time(), info.max_time(), info.sequences());
    let mut holders = candidates.into_iter().filter(|Candidate { bounds, .. }| {
        !among(bounds.min_time, bounds.max_time, bounds.sequences.clone()).is_empty()
    });
    let mut next = || {
        let whole = |candidate: Candidate| {
            Ok(Job::unfiltered(
                candidate.clone(),
                candidate.info()?.into(),
                Pieces::default(),
                &Needs { everything: true, ..Needs::default() },
            ))
        };
        holders.next().map(whole).transpose()
    };
    let members = &scanner.members;
    let read = |_: &mut (), job: &Job, block: &Block| {
        let (wanted, own) = (among_block(block.info()), block.ids(&Mask::all(block.rows()))?);
        let rows = Mask::from_values(&own, |id| wanted.binary_search(id).is_ok());
        labelled_events(block, &rows, &members[job.candidate.segment.member].plan)
    };
    let trip = scanner.reader.next_trip();
    loop {
        let wave = scanner.load(&mut next, trip).await?;
        if wave.is_empty() {
            return Ok(());
        }
        for job in wave {
            let count = among_block(&job.info).len().min(job.info.rows());
            held.check(
                job.info.raw_bytes_of(count) + count as u64 * Projected::extra_bytes(&job.info),
            )?;
            scanner
                .run_watched(vec![job], &mut [()], read)
                .await?
                .0
                .into_iter()
                .try_for_each(|events| held.add(events))?;
        }
    }
}

/// The answer from the first `count` rows that the walk's events become.
async fn first_rows<S: Store>(
    scanner: &Scanner<'_, S>,
    mut walk: Walk,
    count: usize,
) -> Result<Table> {
    let (mut held, mut rows, mut projectors) =
        (Held::new(scanner.resources), Vec::new(), scanner.projectors());
    while rows.len() < count
        && let Some(page) = walk.next_page::<Projected, S>(scanner, &mut projectors).await?
    {
        for row in page.into_iter().flatten().take(count - rows.len()) {
            held.bytes += row.heap_bytes() as u64;
            rows.push(row);
        }
        held.check(0)?;
    }
    let projectors: Vec<_> = projectors.iter().flatten().collect();
    Projector::finish(&scanner.plan, &scanner.context, &projectors, rows).map_err(Error::Refused)
}

/// Events that must all be in memory at once.
struct Held {
    events: Vec<Event>,
    bytes: u64,
    room_bytes: u64,
}

impl Held {
    fn new(resources: Resources) -> Self {
        // The rest is for the block in hand, and for the rows that the events become.
        Self { events: Vec::new(), bytes: 0, room_bytes: resources.memory_bytes / 2 }
    }

    fn check(&self, more_bytes: u64) -> Result<()> {
        match self.bytes + more_bytes <= self.room_bytes {
            true => Ok(()),
            false => Err(Error::Refused(RunError::TooManyGroups { memory_bytes: self.room_bytes })),
        }
    }

    fn add(&mut self, events: Vec<Event>) -> Result<()> {
        self.bytes += events.iter().map(held_bytes).sum::<u64>();
        self.events.extend(events);
        self.check(0)
    }
}
