//! Reads blocks in waves that fit the memory, and shares the work on each wave among threads.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use kerf_catalog::Store;
use kerf_query::{Context, Plan, Projector, RunError, Source, Verdict};
use kerf_segment::{Block, BlockInfo, Extent, Mask, Needs, Pieces, SortSmall};

use super::Resources;
use super::crew::Sharing;
use super::prune::Candidate;
use super::reader::Reader;
use super::visibility::Visibility;
use super::watch::Watch;
use crate::{Error, Result};

/// A wave on one thread is read and scanned while it is in the processor's cache.
const SMALL_WAVE_BYTES: u64 = 192 << 10;
/// A wave on several has this many blocks for each, so that they seldom wait for the last.
const WAVE_BLOCKS_A_THREAD: usize = 12;
/// What a block's description holds in memory, for each field that its events have on average.
const INFO_BYTES_A_FIELD: u64 = 256;
/// The room for footers in the smallest of searches.
const MIN_FOOTER_ROOM_BYTES: u64 = 1 << 20;

/// A block to work on.
pub(super) struct Job {
    pub candidate: Candidate,
    pub info: Arc<BlockInfo>,
    /// What to read.
    pub extents: Vec<Extent>,
    /// What has been read.
    pub pieces: Pieces,
    /// Whether the summaries show that every row passes the filter.
    pub all_pass: bool,
}

impl Job {
    /// A job that reads what `needs` takes of a block and `pieces` lacks, and does not filter it.
    pub fn unfiltered(
        candidate: Candidate,
        info: Arc<BlockInfo>,
        pieces: Pieces,
        needs: &Needs,
    ) -> Self {
        let mut extents = info.extents(needs);
        extents.retain(|extent| !pieces.holds(extent.range.clone()));
        Self { candidate, info, extents, pieces, all_pass: true }
    }

    fn is_whole(&self) -> bool {
        self.info.whole().into_iter().all(|extent| self.pieces.holds(extent.range))
    }
}

/// What is asked of one of the search's repositories.
pub(super) struct Member {
    pub plan: Plan,
    pub visibility: Visibility,
    filter_needs: Needs,
}

impl Member {
    pub fn new(plan: Plan, visibility: Visibility) -> Self {
        Self { filter_needs: plan.filter_needs(), plan, visibility }
    }

    /// What the answer takes of a block, after the filter.
    pub fn answer_needs(&self) -> Needs {
        match self.plan.source() {
            Source::Aggregate => self.plan.aggregate_needs(),
            _ => Needs { ids: true, ..self.plan.row_needs() },
        }
    }

    /// What filtering a block and then asking `needs` of it reads.
    pub fn extents(&self, info: &BlockInfo, needs: &Needs, all_pass: bool) -> Vec<Extent> {
        let filter = if all_pass { Vec::new() } else { info.extents(&self.filter_needs) };
        [filter, info.extents(needs), self.visibility.extents(info)].concat()
    }

    /// The visible rows of a block that pass the plan's filter.
    pub fn matching_rows(&self, job: &Job, block: &Block) -> kerf_segment::Result<Mask> {
        let rows = self.visibility.rows(block)?;
        if job.all_pass || !rows.any() { Ok(rows) } else { self.plan.filter(block, rows) }
    }
}

pub(super) struct Scanner<'a, S> {
    pub reader: Reader<'a, S>,
    /// The plan, apart from any repository.
    pub plan: Plan,
    pub members: Vec<Member>,
    pub resources: Resources,
    pub context: Context,
    /// The cost guard's bound, if there is one.
    pub max_groups: Option<u64>,
    /// The way to a crew, if the host has one.
    pub sharing: Option<Sharing<'a>>,
    pub watch: Watch<'a>,
    progress: &'a dyn Fn(u64, u64),
    /// Whether the last blocks mostly needed more than was planned, so the next should be read whole.
    reads_whole: Cell<bool>,
    /// What the footers that have been read hold.
    footer_bytes: Cell<u64>,
    /// The blocks of the legs after this one.
    later_blocks: Cell<u64>,
}

impl<'a, S: Store> Scanner<'a, S> {
    pub fn new(
        reader: Reader<'a, S>,
        plan: Plan,
        members: Vec<Member>,
        resources: Resources,
        context: Context,
        max_groups: Option<u64>,
        progress: &'a dyn Fn(u64, u64),
    ) -> Self {
        Self {
            reader,
            plan,
            members,
            resources,
            context,
            max_groups,
            sharing: None,
            watch: Watch::default(),
            progress,
            reads_whole: false.into(),
            footer_bytes: 0.into(),
            later_blocks: 0.into(),
        }
    }

    /// Counts a footer, which is held for the whole leg. Up to as much as the scan has is set aside for them.
    pub fn hold_footer(&self, bytes: u64) -> Result<()> {
        self.footer_bytes.set(self.footer_bytes.get() + bytes);
        if self.footer_bytes.get() > self.resources.memory_bytes.max(MIN_FOOTER_ROOM_BYTES) {
            Err(Error::TooWide)
        } else {
            Ok(())
        }
    }

    /// Starts on a leg, with these bytes of earlier footers still held.
    pub fn begin_leg(&self, footer_bytes: u64, later_blocks: u64) {
        self.footer_bytes.set(footer_bytes);
        self.later_blocks.set(later_blocks);
    }

    pub fn member(&self, candidate: &Candidate) -> &Member {
        &self.members[candidate.segment.member]
    }

    /// For each thread, one for each repository.
    pub fn projectors(&self) -> Vec<Vec<Projector>> {
        let of_thread =
            |_| self.members.iter().map(|it| it.plan.projector(&self.context)).collect();
        (0..self.resources.threads).map(of_thread).collect()
    }

    pub fn report(&self, blocks_left: usize) {
        let blocks = self.reader.stats().blocks;
        (self.progress)(
            blocks.saturating_sub(blocks_left as u64 + self.later_blocks.get()),
            blocks,
        );
    }

    /// The job of filtering a block and then asking `needs` of it, unless its summaries rule it out.
    pub fn job(&self, candidate: Candidate, needs: &Needs) -> Result<Option<Job>> {
        let info = candidate.info()?;
        let member = self.member(&candidate);
        let verdict = member.plan.verdict(&info).map_err(|error| candidate.blame(error))?;
        if verdict == Verdict::Never {
            self.reader.stats().blocks_pruned += 1;
            return Ok(None);
        }
        let all_pass = verdict == Verdict::Always;
        let extents = if self.reads_whole.get() {
            info.whole()
        } else {
            member.extents(&info, needs, all_pass)
        };
        Ok(Some(Job {
            candidate,
            info: Arc::new(info),
            extents,
            pieces: Pieces::default(),
            all_pass,
        }))
    }

    /// Takes jobs from `next` until they fill a wave, and reads them. Empty once `next` is.
    pub async fn load(
        &self,
        mut next: impl FnMut() -> Result<Option<Job>>,
        trip: u32,
    ) -> Result<Vec<Job>> {
        let Resources { threads, memory_bytes, .. } = self.resources;
        let ample_bytes = SMALL_WAVE_BYTES.max(self.reader.read_cost_bytes() * 16);
        let ample_blocks = if threads > 1 { threads * WAVE_BLOCKS_A_THREAD } else { 0 };
        let (mut jobs, mut held_bytes) = (Vec::new(), 0);
        while (held_bytes < ample_bytes || jobs.len() < ample_blocks)
            && held_bytes < memory_bytes / 5
            && let Some(job) = next()?
        {
            held_bytes += self.reader.held_bytes(&job.extents, &job.info.whole())
                + job.info.mean_fields() * INFO_BYTES_A_FIELD;
            jobs.push(job);
        }
        let wanted: Vec<_> = jobs.iter().map(|job| (&job.candidate, &job.extents[..])).collect();
        let pieces = self.reader.read_blocks(&wanted, trip).await?;
        jobs.iter_mut().zip(&pieces).for_each(|(job, pieces)| job.pieces.extend(pieces));
        Ok(jobs)
    }

    /// Whether the filter could turn out to need more of a block than is planned for it.
    pub fn may_need_more(&self) -> bool {
        self.members.iter().any(|it| !it.filter_needs.text.is_empty()) && !self.reads_whole.get()
    }

    /// Runs `work` on each block, on a thread for each of `states`. Gives the results, and the jobs that
    /// turned out to need more than was planned, which now ask for all of their blocks.
    pub fn run<T: Send, R: Send>(
        &self,
        wave: Vec<Job>,
        states: &mut [T],
        work: impl Fn(&mut T, &Job, &Block) -> Result<R, RunError> + Sync,
    ) -> Result<(Vec<R>, Vec<Job>)> {
        let (mut results, mut again) = (Vec::new(), Vec::new());
        for (job, outcome) in in_parallel(wave, states, &work) {
            match outcome {
                Err(RunError::Segment(kerf_segment::Error::NotFetched)) if !job.is_whole() => {
                    again.push(Job { extents: job.info.whole(), pieces: Pieces::default(), ..job });
                }
                outcome => results.push(outcome.map_err(|error| blame(&job, error))?),
            }
        }
        Ok((results, again))
    }

    /// Plans all later jobs to read their blocks whole.
    pub fn read_whole_from_now(&self) {
        self.reads_whole.set(true);
    }
}

pub(super) fn blame(job: &Job, error: RunError) -> Error {
    match error {
        RunError::Segment(error) => job.candidate.blame(error),
        refusal => Error::Refused(refusal),
    }
}

/// With one state or one block this starts no thread, which is how it runs in WASM.
fn in_parallel<T: Send, R: Send>(
    wave: Vec<Job>,
    states: &mut [T],
    work: &(impl Fn(&mut T, &Job, &Block) -> R + Sync),
) -> impl Iterator<Item = (Job, R)> {
    let next = AtomicUsize::new(0);
    let drain = |state: &mut T| {
        let indices = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed))
            .take_while(|&index| index < wave.len());
        let work_on = |index: usize| {
            let job = &wave[index];
            (index, work(state, job, &Block::new(job.info.clone(), job.pieces.clone())))
        };
        indices.map(work_on).collect::<Vec<_>>()
    };
    let threads = states.len().min(wave.len()).max(1);
    let mut results = match &mut states[..threads] {
        [only] => drain(only),
        states => std::thread::scope(|scope| {
            let (own, others) = states.split_at_mut(1);
            let others: Vec<_> =
                others.iter_mut().map(|state| scope.spawn(|| drain(state))).collect();
            let mut results = drain(&mut own[0]);
            for thread in others {
                results
                    .extend(thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            }
            results
        }),
    };
    results.sort_small(|(index, _)| *index);
    wave.into_iter().zip(results.into_iter().map(|(_, result)| result))
}
