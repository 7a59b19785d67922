//! Keeps a repository tidy: compaction, filter packs, paging, retention and collection.
//!
//! Nothing here remembers anything. Each job is [planned](plan) from `head` as it is, uploads what it
//! needs, and takes effect in one commit that checks its inputs. So steps may overlap, be missed or
//! die at any point, and the worst that comes of it is an orphan, which a later step [collects](collect).

mod collect;
mod compact;
mod packs;
mod plan;
mod retention;
mod shelf;
mod tiers;
mod windows;

use std::collections::BTreeSet;

use kerf_catalog::{
    CatalogError, Change, Entry, Head, Host, Outcome, Settings, Store, StoreError, Totals,
};
use serde::{Deserialize, Serialize};

use self::shelf::{Action, Edit};
pub(crate) use self::windows::Windows;
use crate::check::verify_segment;
use crate::repository::head;
use crate::view::Misses;
use crate::{Error, ErrorKind, Limits, Problem, Repository, Result};

/// A step ends after this many jobs, or once it has merged half of what one merge may.
const MAX_JOBS: u32 = 6;
/// After this many have failed on broken objects, it does only what retention needs; after twice as many, it ends.
const MAX_FAILED_JOBS: u32 = 20;
const MAX_REPORTED_PROBLEMS: usize = 100;
/// Under a size limit, segments are at most this share of it, so that the oldest can go alone.
const SEGMENTS_IN_SIZE_LIMIT: u64 = 8;

/// How eager maintenance is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Pace {
    /// It waits for enough to be worth a rewrite.
    Scheduled,
    /// It takes everything, however fresh.
    ByHand {
        /// Except what has arrived since this time, so that it ends while others write.
        arrived_by: i64,
    },
}

/// What one step of maintenance did.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Step {
    /// Whether nothing more is due.
    pub done: bool,
    /// Of a step by hand: the last arrival that it would take, in epoch milliseconds.
    pub arrived_by: Option<i64>,
    /// The segments that it merged or rewrote.
    pub compacted_segments: u64,
    /// The bytes of their events.
    pub compacted_raw_bytes: u64,
    /// The events that retention removed.
    pub expired_events: u64,
    /// The replaced and orphaned objects that it deleted.
    pub deleted_objects: u64,
    /// The broken objects that it had to leave alone.
    pub problems: Vec<Problem>,
}

/// What the plan goes by.
struct Rules<'a> {
    settings: &'a Settings,
    limits: Limits,
    windows: Windows,
    pace: Pace,
    now: i64,
    /// The keys of the objects that this step has found broken.
    broken: &'a BTreeSet<String>,
    /// Whether so many of its jobs have failed on those that it tries no more merges.
    is_discouraged: bool,
}

/// Does one bounded step, and records how it went for [`info`](crate::info) to show.
pub async fn maintain<S: Store>(
    repository: Repository<'_, S>,
    host: &impl Host,
    limits: Limits,
    pace: Pace,
) -> Result<Step> {
    let mut run = Run {
        repository,
        host,
        limits,
        pace,
        step: Step::default(),
        jobs: 0,
        failed_jobs: 0,
        failed_inputs: Vec::new(),
        stored_bytes: 0,
    };
    if let Pace::ByHand { arrived_by } = pace {
        run.step.arrived_by = Some(arrived_by / 1_000_000);
    }
    let outcome = run.until_spent().await;
    let error = match &outcome {
        Ok(()) => run.step.problems.first().map(|problem| problem.message.clone()),
        Err(error) if error.kind() == ErrorKind::NoRepository => return outcome.map(|()| run.step),
        Err(error) => Some(error.to_string()),
    };
    let reported =
        repository.commit(host, Change::Report(Outcome { time: host.now(), error })).await;
    outcome.and(reported).map(|()| run.step)
}

/// Records a step that died before it could say so itself.
pub async fn report_failure<S: Store>(
    repository: Repository<'_, S>,
    host: &impl Host,
    error: String,
) -> Result<()> {
    repository.commit(host, Change::Report(Outcome { time: host.now(), error: Some(error) })).await
}

struct Run<'a, S, H> {
    repository: Repository<'a, S>,
    host: &'a H,
    limits: Limits,
    pace: Pace,
    step: Step,
    jobs: u32,
    failed_jobs: u32,
    /// The inputs of the last merge, if it failed.
    failed_inputs: Vec<Entry>,
    /// What its merges have read.
    stored_bytes: u64,
}

impl<S: Store, H: Host> Run<'_, S, H> {
    async fn until_spent(&mut self) -> Result<()> {
        let (mut broken, mut misses) = (BTreeSet::new(), Misses::default());
        while self.failed_jobs < 2 * MAX_FAILED_JOBS {
            let head = head(self.repository.store).await?;
            if head.has_digest && self.repository.digest.is_none() {
                return Err(CatalogError::HasDigest.into());
            }
            let error = match self.next_job(&head, &broken).await {
                Ok(true) => continue,
                Ok(false) => return Ok(()),
                // Another step got there first.
                Err(error) if error.kind() == ErrorKind::Conflict => continue,
                Err(error) => error,
            };
            let Err(error) = misses.excuse(error) else { continue };
            let Some(key) = broken_key(&error) else { return Err(error) };
            let mut found = vec![Problem { object: key.to_owned(), message: error.to_string() }];
            // All at once, or each broken input would cost another try of the whole merge.
            for entry in std::mem::take(&mut self.failed_inputs) {
                if let Err(error) = verify_segment(self.repository.store, &entry).await {
                    found.extend(
                        broken_key(&error)
                            .map(|_| Problem { object: entry.key(), message: error.to_string() }),
                    );
                }
            }
            found.retain(|problem| broken.insert(problem.object.clone()));
            self.step.problems.extend(found);
            self.step.problems.truncate(MAX_REPORTED_PROBLEMS);
            // Or a few broken objects, met again by every step, would use up each.
            (self.jobs, self.failed_jobs) = (self.jobs.saturating_sub(2), self.failed_jobs + 1);
        }
        self.step.done = true;
        Ok(())
    }

    /// Does the most urgent job, if the step has time for it. Returns whether it did.
    async fn next_job(&mut self, head: &Head, broken: &BTreeSet<String>) -> Result<bool> {
        let Self { repository, host, pace, .. } = *self;
        let (settings, now) = (&head.settings, host.now());
        let limits = within_size_limit(self.limits, head);
        let rules = Rules {
            settings,
            limits,
            windows: Windows::of(settings),
            pace,
            now,
            broken,
            is_discouraged: self.failed_jobs >= MAX_FAILED_JOBS,
        };

        let retired = rules.due_purge(head);
        let is_collecting = !retired.is_empty() || rules.is_sweep_due(head);
        let edit =
            if is_collecting { None } else { rules.next_edit(repository.store, head).await? };
        self.step.done = !is_collecting && edit.is_none();
        let has_merged_enough = self.stored_bytes >= limits.merge_bytes / 2
            || self.step.compacted_raw_bytes >= limits.merge_raw_bytes / 2;
        let is_merge = edit.as_ref().is_some_and(|edit| matches!(edit.action, Action::Compact(_)));
        if self.step.done || self.jobs >= MAX_JOBS || (is_merge && has_merged_enough) {
            return Ok(false);
        }
        self.jobs += 1;
        self.failed_inputs.clear();
        if let Some(edit) = edit {
            self.apply(edit, &rules).await?;
        } else if retired.is_empty() {
            let floor = now - limits.orphan_age;
            self.step.deleted_objects +=
                collect::sweep(repository, host, &head.sweep.after, floor).await?;
        } else {
            let retired = rules.surely_due(head, retired);
            self.step.deleted_objects += collect::purge(repository, host, retired).await?;
        }
        Ok(true)
    }

    async fn apply(&mut self, edit: Edit, rules: &Rules<'_>) -> Result<()> {
        let (inputs, is_merge) =
            (Totals::of(&edit.inputs), matches!(edit.action, Action::Compact(_)));
        let prepared = edit.prepare(self.repository.store, self.host, rules).await;
        if prepared.is_err() && is_merge {
            self.failed_inputs = edit.inputs;
        }
        let (replacement, kept_events) = prepared?;
        self.stored_bytes += if is_merge { inputs.stored_bytes } else { 0 };
        self.repository.commit(self.host, Change::Replace(replacement)).await?;
        self.step.expired_events += inputs.events.saturating_sub(kept_events);
        if is_merge {
            self.step.compacted_segments += inputs.segments;
            self.step.compacted_raw_bytes += inputs.raw_bytes;
        }
        Ok(())
    }
}

fn within_size_limit(limits: Limits, head: &Head) -> Limits {
    let Some(most) = head.settings.retention_bytes else { return limits };
    // A block is bounded before it is compressed. Tiny segments understate the ratio.
    let Totals { raw_bytes, stored_bytes, .. } = head.totals();
    let ratio = (raw_bytes / stored_bytes.max(1)).max(retention::USUAL_RATIO / 2);
    let share = most / SEGMENTS_IN_SIZE_LIMIT;
    Limits {
        segment_bytes: limits.segment_bytes.min(share),
        block_bytes: (limits.block_bytes as u64).min(share.saturating_mul(ratio)) as usize,
        ..limits
    }
}

/// The object that an error shows to be broken, if maintenance can go on without it.
fn broken_key(error: &Error) -> Option<&str> {
    match error {
        Error::Segment { object, .. }
        | Error::Store(StoreError::Missing(object) | StoreError::Truncated(object))
        | Error::Catalog(
            CatalogError::Damaged { object, .. } | CatalogError::NewerVersion { object, .. },
        ) => Some(object.as_str()).filter(|key| *key != kerf_catalog::HEAD_KEY),
        _ => None,
    }
}
