//! Moves a Digest's queue into the store.

use std::ops::ControlFlow;

use bytes::Bytes;
use kerf_catalog::{Change, Entry, History, Host, Store, Totals};
use kerf_segment::Selection;

use super::Digest;
use super::queue::{Backlog, Item, Queue};
use crate::maintain::Windows;
use crate::rewrite::{Inputs, Rewrite};
use crate::{ErrorKind, Result, sources};

/// A conflict means that an earlier instance's commit has landed, and there are only so many of those.
const MAX_CONFLICTS: u32 = 4;
/// One commit takes at most this share of a batch, which bounds its memory.
const TAKEN_PERCENT: u64 = 150;

impl<S: Store, H: Host, Q: Queue> Digest<S, H, Q> {
    /// When the next flush is due, by the queue's size or its age. `None` if it is empty.
    pub fn flush_due(&self) -> Result<Option<i64>> {
        let state = self.state()?;
        let backlog = self.backlog(&state)?;
        let is_full = backlog.percent(self.limits.batch_bytes) >= 100;
        Ok(backlog
            .oldest_arrival
            .map(|oldest| oldest + if is_full { 0 } else { state.settings.batch_age }))
    }

    /// Flushes, if that is due.
    pub async fn flush_if_due(&self) -> Result<()> {
        if self.flush_due()?.is_some_and(|due| due <= self.host.now()) {
            self.flush().await
        } else {
            Ok(())
        }
    }

    /// Flushes all that the queue holds now. A failure is kept for `info` to show.
    pub(super) async fn flush(&self) -> Result<()> {
        let queued = self.backlog(&self.state()?)?;
        if queued.oldest_arrival.is_none() {
            return Ok(());
        }
        let _alone = self.flushing.lock().await;
        let mut conflicts = 0;
        let outcome = loop {
            match self.flush_batch(queued.end_position).await {
                Ok(true) => break Ok(()),
                Ok(false) => {}
                Err(error) if error.kind() == ErrorKind::Conflict && conflicts < MAX_CONFLICTS => {
                    conflicts += 1
                }
                Err(error) => break Err(error),
            }
        };
        // Another flush may have done the work, and none follows on an empty queue to clear an error.
        let state = self.state()?;
        let failure = outcome.as_ref().err().filter(|_| state.first_position < queued.end_position);
        let flush_error = failure.map(ToString::to_string);
        if flush_error != state.health.flush_error {
            self.update(|state| state.health.flush_error = flush_error)?;
        }
        self.queue.expire(self.host.now())?;
        outcome
    }

    /// Makes at most one commit. Returns whether no item before `end_position` is left.
    async fn flush_batch(&self, end_position: u64) -> Result<bool> {
        let mut rewrite = Rewrite::new(&self.store, &self.host, self.limits, None);
        let mut taken = Backlog::default();
        self.each_item(|item, _| self.take(&item, &mut taken, end_position))?;
        let Backlog { bytes: stored_bytes, raw_bytes, events, end_position: reserved_end, .. } =
            taken;
        rewrite
            .reserve_for(Totals { stored_bytes, raw_bytes, events, ..Totals::default() })
            .await?;

        self.sync(&mut *self.turn.lock().await, false).await?;
        let state = self.state()?;
        let Some(claim) = state.claim.filter(|_| state.first_position < end_position) else {
            return Ok(true);
        };
        let (mut entries, mut minis) = (Vec::new(), Vec::<(Entry, Bytes)>::new());
        let (mut taken, mut marks) = (Backlog::default(), Vec::new());
        self.each_item(|item, record| {
            marks.extend_from_slice(&item.marks);
            let before = claim.trimmed + (item.position - state.first_position);
            let mut numbered = Entry::number(&item.segments, before, item.arrival);
            if item.body.is_empty() {
                entries.extend(numbered);
            } else {
                minis.extend(numbered.next().map(|entry| (entry, record.slice_ref(item.body))));
            }
            self.take(&item, &mut taken, reserved_end)
        })?;

        let windows = Windows::of(&state.settings);
        let written = async {
            for group in minis.chunk_by(|a, b| windows.number(&a.0) == windows.number(&b.0)) {
                let inputs = Inputs::new(group.iter().map(|(entry, body)| (entry, body.clone())))?;
                let history = History::merged(group.iter().map(|(entry, _)| entry.history));
                rewrite.pass(&inputs, Selection::ALL, history).await?;
            }
            rewrite.expect_events(minis.iter().map(|(entry, _)| entry))
        };
        let outcome = written.await;
        entries.extend(rewrite.finish(outcome).await?.entries);
        drop(minis);

        let change =
            Change::Flush { incarnation: claim.incarnation, after: claim.trimmed, entries };
        let change =
            sources::with_marks(&self.store, &self.host, change, &marks, |_| Ok(())).await?;
        let mut turn = self.turn.lock().await;
        self.follow(&self.commit(&mut turn, &change, self.host.random()).await?)?;
        Ok(self.state()?.first_position >= end_position)
    }

    /// Adds an item to a batch, and says whether the next should follow.
    fn take(&self, item: &Item, batch: &mut Backlog, end_position: u64) -> ControlFlow<()> {
        batch.add(item);
        let is_enough = batch.end_position >= end_position
            || batch.percent(self.limits.batch_bytes) >= TAKEN_PERCENT;
        if is_enough { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }
}
