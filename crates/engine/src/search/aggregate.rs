//! Answers a query that has an aggregate.

use std::ops::Range;

use kerf_catalog::Store;
use kerf_query::{Context, Partial, RunError, Source, Table};
use kerf_segment::{Block, BlockInfo, Event, EventId, Mask, Pieces};

use super::Resources;
use super::position::Order;
use super::prune::Candidate;
use super::rebuild::{Form, Whole};
use super::scan::{Job, Scanner, blame, matching_rows};
use super::walk::Walk;
use crate::{Error, Result};

pub(super) async fn table<S: Store>(
    scanner: &Scanner<'_, S>,
    candidates: Vec<Candidate>,
    context: &Context,
) -> Result<Table> {
    let (order, count) = match scanner.plan.source() {
        Source::Oldest(count) => (Order::Oldest, count),
        Source::Newest(count) => (Order::Newest, count),
        Source::Aggregate | Source::Events => {
            let partial = absorb(scanner, &candidates, context).await?;
            let events = events_by_id(scanner, candidates, partial.wanted_events()).await?;
            return partial.finish(events).map_err(Error::Refused);
        }
    };
    let events = collect(scanner, Walk::new(candidates, order, None, count as u64)).await?;
    scanner.plan.finish_events(events, context).map_err(Error::Refused)
}

async fn absorb<S: Store>(
    scanner: &Scanner<'_, S>,
    candidates: &[Candidate],
    context: &Context,
) -> Result<Partial> {
    let (plan, visibility) = (&scanner.plan, &scanner.visibility);
    let needs = plan.aggregate_needs();
    let mut partials: Vec<Partial> =
        (0..scanner.resources.threads).map(|_| plan.start(context)).collect();
    let trip = scanner.reader.next_trip();
    let mut left = candidates.iter();
    while left.len() > 0 {
        let next_to_read = || {
            for candidate in left.by_ref() {
                let Some(job) = scanner.job(candidate.clone(), &needs)? else { continue };
                let is_whole = job.all_pass && visibility.covers(&job.info);
                if !(is_whole
                    && partials[0].absorb_summary(&job.info).map_err(|error| blame(&job, error))?)
                {
                    return Ok(Some(job));
                }
                scanner.reader.stats().events_matched += job.info.rows() as u64;
            }
            Ok(None)
        };
        let mut wave = scanner.load(next_to_read, trip).await?;
        let mut again = Vec::new();
        while !wave.is_empty() {
            let (counts, unfinished) =
                scanner.run(wave, &mut partials, |partial, job, block| {
                    let rows = matching_rows(plan, visibility, job, block)?;
                    partial.absorb(block, &rows).map(|()| rows.count() as u64)
                })?;
            scanner.reader.stats().events_matched += counts.iter().sum::<u64>();
            if unfinished.len() > counts.len() {
                scanner.read_whole_from_now();
            }
            again.extend(unfinished);
            wave = scanner.load(|| Ok(again.pop()), trip + 1).await?;
        }
        scanner.report(left.len());
    }
    let mut merged = partials.swap_remove(0);
    partials.into_iter().try_for_each(|partial| merged.merge(partial)).map_err(Error::Refused)?;
    Ok(merged)
}

/// The winners of a sort, which kept only their ids.
async fn events_by_id<S: Store>(
    scanner: &Scanner<'_, S>,
    candidates: Vec<Candidate>,
    mut ids: Vec<EventId>,
) -> Result<Vec<Event>> {
    ids.sort_unstable();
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
            Ok(Job::whole(candidate.clone(), candidate.info()?.into(), Pieces::default()))
        };
        holders.next().map(whole).transpose()
    };
    let read = |_: &mut (), _: &Job, block: &Block| {
        let (wanted, own) = (among_block(block.info()), block.ids(&Mask::all(block.rows()))?);
        Ok(block.events(&Mask::from_values(&own, |id| wanted.binary_search(id).is_ok()))?)
    };
    let (mut held, trip) = (Held::new(scanner.resources), scanner.reader.next_trip());
    loop {
        let wave = scanner.load(&mut next, trip).await?;
        if wave.is_empty() {
            return Ok(held.events);
        }
        for job in wave {
            let count = among_block(&job.info).len().min(job.info.rows());
            held.check(
                job.info.raw_bytes_of(count) + count as u64 * Whole::extra_bytes(&job.info),
            )?;
            scanner
                .run(vec![job], &mut [()], read)?
                .0
                .into_iter()
                .try_for_each(|events| held.add(events))?;
        }
    }
}

async fn collect<S: Store>(scanner: &Scanner<'_, S>, mut walk: Walk) -> Result<Vec<Event>> {
    let mut held = Held::new(scanner.resources);
    while let Some(page) = walk.next_page::<Whole, S>(scanner).await? {
        held.add(page)?;
    }
    Ok(held.events)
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
        self.bytes += events.iter().map(Whole::held_bytes).sum::<u64>();
        self.events.extend(events);
        self.check(0)
    }
}
