//! Lets a host whose one thread serves many requests keep an eye on a scan: weigh it, interrupt it, and show what it has so far.
//!
//! A deployed Worker's clock stands still while it computes, so all this goes by *work*: about the stored bytes that are decoded.

use std::sync::Arc;

use futures::FutureExt;
use futures::future::LocalBoxFuture;
use kerf_catalog::Store;
use kerf_query::{Plan, Row, RunError, Source};
use kerf_segment::Block;
use serde::Serialize;

use super::prune::Candidate;
use super::scan::{Job, Scanner};
use super::{HAS_SCALE, Stats};
use crate::Result;

/// A column that is stored in next to nothing still takes time for each row.
const ROWS_A_BYTE: u64 = 8;
/// Rebuilding every event of a block takes several times as long as decoding it.
const REBUILT_BYTES_A_BYTE: u64 = 4;
/// The blocks by which the work of many is judged.
const SAMPLE_BLOCKS: usize = 4;
/// The most rows in a preview.
pub(super) const PREVIEW_ROWS: usize = 1000;

/// The host's side. An error from it ends the search.
pub trait Watcher {
    /// About this much decoding lies ahead. It is said before the [`Crew`](super::Crew) is asked for hands.
    fn foresee(&self, work: u64) -> Result<()>;

    /// This much work comes next, rebuilding included, with no break in it.
    fn pause(&self, work: u64) -> LocalBoxFuture<'_, Result<()>>;

    /// Whether the search should make a preview as soon as it can.
    fn wants_preview(&self) -> bool;

    /// Takes one. `None` if the answer so far is too large to copy, or cannot be made before the end.
    fn show(&self, preview: Option<Preview>);
}

/// The answer over the blocks that have been scanned so far.
#[derive(Serialize)]
pub struct Preview<'a> {
    /// Its first rows.
    pub rows: &'a [Row],
    /// Unless the rows are whole events.
    pub columns: Option<&'a [Arc<str>]>,
    /// What the search has cost.
    pub stats: Stats,
}

/// A scan's way to its watcher, if it has one.
#[derive(Clone, Copy, Default)]
pub(super) struct Watch<'a> {
    watcher: Option<&'a dyn Watcher>,
    /// Not if the scan is a subquery's.
    has_previews: bool,
    rebuilds_all: bool,
}

impl<'a> Watch<'a> {
    pub fn new(watcher: Option<&'a dyn Watcher>, plan: &Plan, has_previews: bool) -> Self {
        let later_needs = || match plan.source() {
            Source::Aggregate => plan.aggregate_needs(),
            _ => plan.passing_needs(),
        };
        let rebuilds_all = HAS_SCALE
            && watcher.is_some()
            && (plan.filter_needs().everything || later_needs().everything);
        Self { watcher, has_previews, rebuilds_all }
    }

    #[inline]
    pub fn watcher(self) -> Option<&'a dyn Watcher> {
        self.watcher.filter(|_| HAS_SCALE)
    }

    /// The watcher, if it is waiting for a preview of this scan.
    #[inline]
    pub fn audience(self) -> Option<&'a dyn Watcher> {
        self.watcher().filter(|watcher| self.has_previews && watcher.wants_preview())
    }

    /// The parts of a wave between which the watcher may interrupt.
    pub fn slices(self, wave: Vec<Job>) -> Vec<Vec<Job>> {
        match self.watcher() {
            Some(_) => wave.into_iter().map(|job| vec![job]).collect(),
            None => vec![wave],
        }
    }

    pub async fn pause_before(self, jobs: &[Job]) -> Result<()> {
        let Some(watcher) = self.watcher() else { return Ok(()) };
        let rebuilt = jobs.iter().filter(|_| self.rebuilds_all);
        let rebuilt_bytes: u64 = rebuilt.map(|job| job.candidate.bounds.raw_bytes).sum();
        watcher.pause(work_of(jobs) + rebuilt_bytes / REBUILT_BYTES_A_BYTE).await
    }
}

fn work_of(jobs: &[Job]) -> u64 {
    let extents = jobs.iter().flat_map(|job| &job.extents);
    extents.map(|extent| extent.range.end - extent.range.start).sum::<u64>()
        + jobs.iter().map(|job| job.info.rows() as u64).sum::<u64>() / ROWS_A_BYTE
}

impl<S: Store> Scanner<'_, S> {
    /// A part, or a search on trial, has the budget of a search with more memory than it really has.
    pub fn is_on_credit(&self) -> bool {
        self.context.memory_bytes > self.resources.memory_bytes
    }

    /// Tells the watcher about how much work these blocks are. `job_of` is tried on a few, and leaves no trace in the stats.
    pub fn foresee<'c>(
        &self,
        blocks: impl ExactSizeIterator<Item = &'c Candidate>,
        mut job_of: impl FnMut(&Candidate) -> Result<Option<Job>>,
    ) -> Result<()> {
        let Some(watcher) = self.watch.watcher() else { return Ok(()) };
        let (stats, count) = (self.reader.stats().clone(), blocks.len());
        // From the middle of each stretch, since the ends of a time range cut the first and the last block.
        let step = count.div_ceil(SAMPLE_BLOCKS).max(1);
        let (mut work, mut tried) = (0, 0);
        for candidate in blocks.skip(step / 2).step_by(step) {
            work += work_of(job_of(candidate)?.as_slice());
            tried += 1;
        }
        *self.reader.stats() = stats;
        watcher.foresee(work * count as u64 / tried.max(1))
    }

    /// [`run`](Self::run), with the watcher's pauses.
    pub async fn run_watched<T: Send, R: Send>(
        &self,
        wave: Vec<Job>,
        states: &mut [T],
        work: impl Fn(&mut T, &Job, &Block) -> Result<R, RunError> + Sync,
    ) -> Result<(Vec<R>, Vec<Job>)> {
        if !HAS_SCALE || self.watch.watcher().is_none() {
            return self.run(wave, states, &work);
        }
        self.run_in_slices(wave, states, work).boxed_local().await
    }

    async fn run_in_slices<T: Send, R: Send>(
        &self,
        wave: Vec<Job>,
        states: &mut [T],
        work: impl Fn(&mut T, &Job, &Block) -> Result<R, RunError> + Sync,
    ) -> Result<(Vec<R>, Vec<Job>)> {
        let (mut results, mut again) = (Vec::new(), Vec::new());
        for slice in self.watch.slices(wave) {
            self.watch.pause_before(&slice).await?;
            let (done, unfinished) = self.run(slice, states, &work)?;
            results.extend(done);
            again.extend(unfinished);
        }
        Ok((results, again))
    }
}
