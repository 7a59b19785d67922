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
    CatalogError, Change, Head, Host, Outcome, Settings, Store, StoreError, Totals,
};
use serde::{Deserialize, Serialize};

use self::shelf::{Action, Edit};
pub(crate) use self::windows::Windows;
use crate::repository::head;
use crate::view::Misses;
use crate::{Error, ErrorKind, Limits, Problem, Repository, Result};

/// A step ends after this many jobs, or once it has merged half of what one merge may.
const MAX_JOBS: u32 = 6;
/// Or when it has met this many broken objects.
const MAX_PROBLEMS: usize = 20;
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
}

/// Does one bounded step, and records how it went for [`info`](crate::info) to show.
pub async fn maintain<S: Store>(
    repository: Repository<'_, S>,
    host: &impl Host,
    limits: Limits,
    pace: Pace,
) -> Result<Step> {
    let mut run =
        Run { repository, host, limits, pace, step: Step::default(), jobs: 0, stored_bytes: 0 };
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
    /// What its merges have read.
    stored_bytes: u64,
}

impl<S: Store, H: Host> Run<'_, S, H> {
    async fn until_spent(&mut self) -> Result<()> {
        let (mut broken, mut misses) = (BTreeSet::new(), Misses::default());
        while self.step.problems.len() < MAX_PROBLEMS {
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
            match broken_key(&error) {
                Some(key) if broken.insert(key.to_owned()) => {
                    self.step
                        .problems
                        .push(Problem { object: key.to_owned(), message: error.to_string() });
                    // Or a few broken objects, met again by every step, would use up each.
                    self.jobs = self.jobs.saturating_sub(2);
                }
                Some(_) => {}
                None => return Err(error),
            }
        }
        self.step.done = true;
        Ok(())
    }

    /// Does the most urgent job, if the step has time for it. Returns whether it did.
    async fn next_job(&mut self, head: &Head, broken: &BTreeSet<String>) -> Result<bool> {
        let Self { repository, host, pace, .. } = *self;
        let (settings, now) = (&head.settings, host.now());
        let limits = within_size_limit(self.limits, settings);
        let rules = Rules { settings, limits, windows: Windows::of(settings), pace, now, broken };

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
        let (replacement, kept_events) =
            edit.prepare(self.repository.store, self.host, rules).await?;
        let inputs = Totals::of(&edit.inputs);
        let is_merge = matches!(edit.action, Action::Compact(_));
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

fn within_size_limit(limits: Limits, settings: &Settings) -> Limits {
    let share = settings.retention_bytes.map_or(u64::MAX, |most| most / SEGMENTS_IN_SIZE_LIMIT);
    Limits {
        segment_bytes: limits.segment_bytes.min(share),
        block_bytes: (limits.block_bytes as u64).min(share.saturating_mul(2)) as usize,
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
