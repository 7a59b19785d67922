//! Answers a query that has an aggregate.

use kerf_catalog::Store;
use kerf_query::{Context, Partial, RunError, Source, Table};
use kerf_segment::{Event, EventId};

use super::position::Order;
use super::prune::Candidate;
use super::rebuild::Whole;
use super::scan::{Scanner, blame, matching_rows};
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
    let trip = scanner.next_trip();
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

async fn events_by_id<S: Store>(
    scanner: &Scanner<'_, S>,
    candidates: Vec<Candidate>,
    ids: Vec<EventId>,
) -> Result<Vec<Event>> {
    if ids.is_empty() {
        Ok(Vec::new())
    } else {
        collect(scanner, Walk::to_ids(candidates, ids)).await
    }
}

/// All the events of a walk, if they fit in memory.
async fn collect<S: Store>(scanner: &Scanner<'_, S>, mut walk: Walk) -> Result<Vec<Event>> {
    // The rest is for the page in hand, and for the rows that the events become.
    let room_bytes = scanner.resources.memory_bytes / 2;
    let (mut events, mut held_bytes) = (Vec::new(), 0);
    while let Some(page) = walk.next_page::<Whole, S>(scanner).await? {
        held_bytes += page.iter().map(Whole::held_bytes).sum::<u64>();
        if held_bytes > room_bytes {
            return Err(Error::Refused(RunError::TooManyGroups { memory_bytes: room_bytes }));
        }
        events.extend(page);
    }
    Ok(events)
}
