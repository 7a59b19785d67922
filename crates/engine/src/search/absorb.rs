//! Feeds blocks to a query's first aggregate: on this thread, on several, or with a [`Crew`](super::Crew).

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;

use futures::future;
use kerf_catalog::Store;
use kerf_query::{GroupLimit, Partial, RunError};
use kerf_segment::Needs;

use super::backlog::{Backlog, rows_of};
use super::crew::Sharing;
use super::estimate::forecasts;
use super::guard::Guard;
use super::prune::Candidate;
use super::scan::{Job, Member, Scanner, blame};
use super::watch::{PREVIEW_ROWS, Preview};
use crate::{Error, Result};

/// A watcher may interrupt after this many blocks that their summaries settle, each of which is about this much work.
const WATCHED_SUMMARIES: u64 = 512;
const SUMMARY_WORK: u64 = 512;
/// What making a preview may take, for a moment.
const PREVIEW_BYTES: u64 = 6 << 20;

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

/// The aggregate of all the candidates and of any `earlier` legs, unless the cost guard refuses it.
pub(super) async fn absorb<S: Store>(
    scanner: &Scanner<'_, S>,
    candidates: &[Candidate],
    mut earlier: Option<Tally>,
) -> Result<Tally> {
    let tally = |_| earlier.take().unwrap_or_else(|| Tally::new(scanner));
    let absorption = Absorption {
        scanner,
        backlog: Backlog::new(candidates),
        in_hand: Cell::new(0),
        needs: scanner.plan.aggregate_needs(),
        tallies: RefCell::new((0..scanner.resources.threads).map(tally).collect()),
        trip: scanner.reader.next_trip(),
    };
    absorption.with_any_crew(rows_of(candidates)).await?;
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
    backlog: Backlog<'s>,
    /// How many blocks this instance has taken and not finished.
    in_hand: Cell<usize>,
    needs: Needs,
    /// One for each thread.
    tallies: RefCell<Vec<Tally>>,
    trip: u32,
}

impl<S: Store> Absorption<'_, '_, S> {
    fn is_over(&self) -> bool {
        self.backlog.left.borrow().is_empty() || self.is_refused()
    }

    fn is_refused(&self) -> bool {
        self.tallies.borrow().iter().any(|it| it.excess.is_some())
    }

    /// Follows each step.
    fn take_stock(&self) -> Result<()> {
        let Scanner { resources, watch, reader, .. } = self.scanner;
        let partial = &mut self.tallies.borrow_mut()[0].partial;
        let memory_bytes = resources.memory_bytes / 3;
        if self.scanner.is_on_credit() && partial.held_bytes() > memory_bytes {
            return Err(Error::Refused(RunError::TooManyGroups { memory_bytes }));
        }
        self.scanner.report(self.backlog.blocks() + self.in_hand.get());
        if let Some(watcher) = watch.audience() {
            watcher.show(partial.preview(PREVIEW_BYTES).as_ref().map(|table| Preview {
                rows: &table.rows[..table.rows.len().min(PREVIEW_ROWS)],
                columns: table.columns.as_deref(),
                stats: reader.stats().clone(),
            }));
        }
        Ok(())
    }

    async fn alone(&self) -> Result<()> {
        while !self.is_over() {
            self.wave().await?;
        }
        Ok(())
    }

    /// The job of reading a block, unless its summaries rule it out or go into `tally` in its place.
    fn job(&self, candidate: &Candidate, tally: &mut Tally) -> Result<Option<Job>> {
        let scanner = self.scanner;
        let Some(job) = scanner.job(candidate.clone(), &self.needs)? else { return Ok(None) };
        let is_whole = job.all_pass && scanner.member(candidate).visibility.covers(&job.info);
        let partial = tally.enter(candidate.segment.member, &scanner.members);
        if is_whole && partial.absorb_summary(&job.info).map_err(|error| blame(&job, error))? {
            scanner.reader.stats().events_matched += job.info.rows() as u64;
            return Ok(None);
        }
        Ok(Some(job))
    }

    async fn wave(&self) -> Result<()> {
        let Self { scanner, trip, .. } = *self;
        let most_settled = scanner.watch.watcher().map_or(u64::MAX, |_| WATCHED_SUMMARIES);
        let mut settled = 0;
        let next_to_read = || {
            let tally = &mut self.tallies.borrow_mut()[0];
            while tally.excess.is_none()
                && settled < most_settled
                && let Some(candidate) = self.backlog.left.borrow_mut().pop_front()
            {
                if let Some(job) = self.job(candidate, tally)? {
                    self.in_hand.update(|blocks| blocks + 1);
                    return Ok(Some(job));
                }
                tally.check(Some(candidate));
                settled += 1;
            }
            Ok(None)
        };
        let mut wave = scanner.load(next_to_read, trip).await?;
        if let Some(watcher) = scanner.watch.watcher() {
            watcher.pause(settled * SUMMARY_WORK).await?;
        }
        self.take_stock()?;
        let mut again = Vec::new();
        while !wave.is_empty() {
            let (blocks, waiting) = (wave.len(), again.len());
            for slice in scanner.watch.slices(wave) {
                scanner.watch.pause_before(&slice).await?;
                again.extend(self.scan(slice)?);
                self.take_stock()?;
            }
            if (again.len() - waiting) * 2 > blocks {
                scanner.read_whole_from_now();
            }
            wave = scanner.load(|| Ok(again.pop()), trip + 1).await?;
        }
        Ok(())
    }

    /// Gives back the jobs that need more of their blocks.
    fn scan(&self, jobs: Vec<Job>) -> Result<Vec<Job>> {
        let members = &self.scanner.members;
        let (counts, unfinished) =
            self.scanner.run(jobs, &mut self.tallies.borrow_mut(), |tally, job, block| {
                if tally.excess.is_some() {
                    return Ok(0);
                }
                let member = job.candidate.segment.member;
                let rows = members[member].matching_rows(job, block)?;
                tally.enter(member, members).absorb(block, &rows)?;
                tally.check(Some(&job.candidate));
                Ok(rows.count() as u64)
            })?;
        self.scanner.reader.stats().events_matched += counts.iter().sum::<u64>();
        self.in_hand.update(|blocks| blocks - counts.len());
        Ok(unfinished)
    }

    /// Works alone until a crew says that it is worth calling, and then with it. Leaves what the crew could not do.
    async fn with_any_crew(&self, rows: u64) -> Result<()> {
        let scanner = self.scanner;
        let (crew, hands) = loop {
            if self.is_over() {
                return Ok(());
            }
            let mut trial = None;
            scanner.foresee(self.backlog.left.borrow().iter().copied(), |candidate| {
                self.job(candidate, trial.get_or_insert_with(|| Tally::new(scanner)))
            })?;
            drop(trial);
            if let Some(Sharing { crew, .. }) = scanner.sharing {
                let left_rows = rows_of(self.backlog.left.borrow().iter().copied());
                if let hands @ 1.. = crew.hands(rows - left_rows, left_rows) {
                    break (crew, hands);
                }
            }
            self.wave().await?;
        };
        self.take_stock()?;
        let merge = |part: &[&Candidate], state: &[u8]| {
            {
                let tally = &mut self.tallies.borrow_mut()[0];
                tally.partial.merge_bytes(state).map_err(Error::Refused)?;
                tally.merged(rows_of(part.iter().copied()));
            }
            self.take_stock().map(|()| !self.is_refused())
        };
        let beside = async { if crew.is_joined() { self.alone().await } else { Ok(()) } };
        future::try_join(self.backlog.hand_out(scanner, hands, self.trip, merge), beside)
            .await
            .map(drop)
    }
}
