//! Feeds blocks to a query's first aggregate: on this thread, on several, or with a [`Crew`](super::Crew).

use std::cell::{Cell, RefCell};
use std::collections::{BTreeSet, VecDeque};

use futures::{StreamExt, future, stream};
use kerf_catalog::Store;
use kerf_query::{GroupLimit, Partial};

use super::crew::Sharing;
use super::estimate::forecasts;
use super::guard::Guard;
use super::prune::Candidate;
use super::scan::{Member, Scanner, blame};
use crate::{Error, Result};

/// The most blocks in a part. It bounds what a part takes, and how long progress stands still.
const PART_BLOCKS: usize = 64;

/// One thread's part of an aggregate.
pub(super) struct Tally {
    pub partial: Partial,
    /// The repository whose blocks it is set for.
    member: Option<usize>,
    max_groups: Option<u64>,
    /// The rows of the blocks that it has seen, and those of them that kept it within the bound.
    rows: u64,
    passed: BTreeSet<(usize, u64, usize)>,
    excess: Option<GroupLimit>,
}

impl Tally {
    fn new<S>(scanner: &Scanner<'_, S>) -> Self {
        Self {
            partial: scanner.plan.start(&scanner.context),
            member: None,
            max_groups: scanner.max_groups,
            rows: 0,
            passed: BTreeSet::new(),
            excess: None,
        }
    }

    pub fn enter(&mut self, member: usize, members: &[Member]) -> &mut Partial {
        if self.member.replace(member) != Some(member)
            && let Some(name) = members[member].plan.repository()
        {
            self.partial.enter_repository(name);
        }
        &mut self.partial
    }

    fn check(&mut self, candidate: Option<&Candidate>) {
        let Some(most) = self.max_groups.filter(|_| self.excess.is_none()) else { return };
        self.rows += rows_of(candidate);
        self.excess = self.partial.check_groups(most).err();
        self.passed.extend(candidate.filter(|_| self.excess.is_none()).map(Candidate::name));
    }

    /// Notes a merge. That each side's blocks passed says nothing of all of them together.
    fn merged(&mut self, rows: u64) {
        (self.rows, self.passed) = (self.rows + rows, BTreeSet::new());
        self.check(None);
    }
}

fn rows_of<'c>(candidates: impl IntoIterator<Item = &'c Candidate>) -> u64 {
    candidates.into_iter().map(|candidate| u64::from(candidate.bounds.rows)).sum()
}

/// The aggregate of all the candidates, unless the cost guard refuses it.
pub(super) async fn absorb<S: Store>(
    scanner: &Scanner<'_, S>,
    candidates: &[Candidate],
) -> Result<Tally> {
    let absorption = Absorption {
        scanner,
        left: RefCell::new(candidates.iter().collect()),
        away: Cell::new(0),
        tallies: RefCell::new(
            (0..scanner.resources.threads).map(|_| Tally::new(scanner)).collect(),
        ),
        trip: scanner.reader.next_trip(),
    };
    if let Some(sharing) = &scanner.sharing {
        absorption.with_crew(sharing, rows_of(candidates)).await?;
    }
    absorption.alone().await?;

    let mut tallies = absorption.tallies.into_inner();
    let mut merged = tallies.swap_remove(0);
    for other in tallies {
        merged.partial.merge(other.partial).map_err(Error::Refused)?;
        merged.merged(other.rows);
    }
    let Some(limit) = merged.excess.take() else { return Ok(merged) };
    let uncounted =
        candidates.iter().filter(|candidate| !merged.passed.contains(&candidate.name()));
    let passed_after = uncounted.map(|candidate| candidate.bounds.max_time).max();
    let guard = Guard::new(limit.most, forecasts(scanner, candidates)?, scanner.context.last_time);
    Err(Error::TooManyGroups(guard.met(limit, merged.rows, passed_after).into()))
}

struct Absorption<'s, 'a, S> {
    scanner: &'s Scanner<'a, S>,
    /// This instance takes from the front, and the crew from the back.
    left: RefCell<VecDeque<&'s Candidate>>,
    /// How many blocks the crew has in hand.
    away: Cell<usize>,
    /// One for each thread.
    tallies: RefCell<Vec<Tally>>,
    trip: u32,
}

impl<'s, S: Store> Absorption<'s, '_, S> {
    fn is_over(&self) -> bool {
        self.left.borrow().is_empty() || self.tallies.borrow().iter().any(|it| it.excess.is_some())
    }

    fn report(&self) {
        self.scanner.report(self.left.borrow().len() + self.away.get());
    }

    async fn alone(&self) -> Result<()> {
        while !self.is_over() {
            self.wave().await?;
        }
        Ok(())
    }

    async fn wave(&self) -> Result<()> {
        let Self { scanner, trip, .. } = *self;
        let (members, needs) = (&scanner.members, scanner.plan.aggregate_needs());
        let next_to_read = || {
            let (tally, mut left) = (&mut self.tallies.borrow_mut()[0], self.left.borrow_mut());
            while tally.excess.is_none()
                && let Some(candidate) = left.pop_front()
            {
                if let Some(job) = scanner.job(candidate.clone(), &needs)? {
                    let is_whole =
                        job.all_pass && scanner.member(candidate).visibility.covers(&job.info);
                    let partial = tally.enter(candidate.segment.member, members);
                    if !(is_whole
                        && partial.absorb_summary(&job.info).map_err(|error| blame(&job, error))?)
                    {
                        return Ok(Some(job));
                    }
                    scanner.reader.stats().events_matched += job.info.rows() as u64;
                }
                tally.check(Some(candidate));
            }
            Ok(None)
        };
        let mut wave = scanner.load(next_to_read, trip).await?;
        let mut again = Vec::new();
        while !wave.is_empty() {
            let (counts, unfinished) =
                scanner.run(wave, &mut self.tallies.borrow_mut(), |tally, job, block| {
                    if tally.excess.is_some() {
                        return Ok(0);
                    }
                    let member = job.candidate.segment.member;
                    let rows = members[member].matching_rows(job, block)?;
                    tally.enter(member, members).absorb(block, &rows)?;
                    tally.check(Some(&job.candidate));
                    Ok(rows.count() as u64)
                })?;
            scanner.reader.stats().events_matched += counts.iter().sum::<u64>();
            if unfinished.len() > counts.len() {
                scanner.read_whole_from_now();
            }
            again.extend(unfinished);
            wave = scanner.load(|| Ok(again.pop()), trip + 1).await?;
        }
        self.report();
        Ok(())
    }

    /// Works alone until the crew says that it is worth calling, and then beside it. Leaves what the crew failed at.
    async fn with_crew(&self, sharing: &Sharing<'_>, rows: u64) -> Result<()> {
        let hands = loop {
            if self.is_over() {
                return Ok(());
            }
            let left_rows = rows_of(self.left.borrow().iter().copied());
            match sharing.crew.hands(rows - left_rows, left_rows) {
                0 => self.wave().await?,
                hands => break hands,
            }
        };
        // Only this instance has the segments that came from a Digest's queue.
        self.left.borrow_mut().make_contiguous().sort_by_key(|it| it.segment.queued.is_none());
        future::try_join(self.hand_out(sharing, hands), self.alone()).await.map(drop)
    }

    async fn hand_out(&self, sharing: &Sharing<'_>, hands: usize) -> Result<()> {
        let has_failed = Cell::new(false);
        let parts = std::iter::from_fn(|| self.next_part(hands).filter(|_| !has_failed.get()));
        let scan = async |part: Vec<&'s Candidate>| {
            (sharing.scan(self.scanner, &part, self.trip).await, part)
        };
        let parts = parts.inspect(|part| self.take(part.len()));
        let mut scanned = stream::iter(parts).map(scan).buffer_unordered(hands);
        while let Some((state, part)) = scanned.next().await {
            self.away.update(|away| away - part.len());
            let Some(state) = state else {
                // Scanned here, they succeed, or fail with an error that says why.
                has_failed.set(true);
                self.left.borrow_mut().extend(part);
                continue;
            };
            let tally = &mut self.tallies.borrow_mut()[0];
            tally.partial.merge_bytes(&state).map_err(Error::Refused)?;
            tally.merged(rows_of(part));
            self.report();
        }
        Ok(())
    }

    /// The last blocks, all of one repository. Parts shrink towards the end, so that all hands finish together.
    fn next_part(&self, hands: usize) -> Option<Vec<&'s Candidate>> {
        let left = self.left.borrow();
        let member = left.back().filter(|_| !self.is_over())?.segment.member;
        let blocks = left.len().div_ceil(2 * hands + 1).min(PART_BLOCKS);
        let fits = |it: &&Candidate| it.segment.member == member && it.segment.queued.is_none();
        let part: Vec<_> = left.iter().rev().take(blocks).copied().take_while(fits).collect();
        (!part.is_empty()).then_some(part)
    }

    fn take(&self, blocks: usize) {
        let mut left = self.left.borrow_mut();
        let kept = left.len() - blocks;
        left.truncate(kept);
        self.away.update(|away| away + blocks);
    }
}
