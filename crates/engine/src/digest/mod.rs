//! The Digest: the one writer of a repository at the edge.
//!
//! It numbers each request's events, and acknowledges them once they are in its [`Queue`] with the
//! request's key. Searches read that queue as the [`tail`]. By size or age a [`flush`] moves the queue
//! into the store, and commits a new watermark; only then is it trimmed. So after a crash at any point,
//! comparing the queue with the watermark tells what is left to do.

mod flush;
pub(crate) mod queue;
pub(crate) mod tail;
pub(crate) mod wire;

use std::cell::Cell;
use std::ops::ControlFlow;

use bytes::Bytes;
use futures::lock::Mutex;
use kerf_catalog::{
    CatalogError, Change, Guard, Head, Host, Store, Writer, has_objects, read_head,
};

use self::queue::{Backlog, Claim, Item, Queue, Receipt, State};
use self::tail::{Tail, TailRequest};
use self::wire::{Call, Upload, decode, encode};
use crate::{DAY, Error, ErrorKind, HOUR, Limits, MINUTE, Result, SECOND};

/// R2 takes one write a second to a key.
const COMMIT_INTERVAL: i64 = SECOND;
/// A day, and some more for the retry that is under way by then.
const SENDERS_KEY_LIFE: i64 = DAY + HOUR;
/// A key that the Worker made up only has to outlive its call.
const OWN_KEY_LIFE: i64 = 10 * MINUTE;
/// Every search holds the tail in memory, so it is bounded, at this share of a batch.
const FULL_PERCENT: u64 = 260;

/// One repository's Digest. What it holds in memory is only a cache of its queue.
pub struct Digest<S, H, Q> {
    store: S,
    host: H,
    queue: Q,
    limits: Limits,
    backlog: Cell<Option<Backlog>>,
    /// Held while `head` is read for the queue's sake, or written. Has the time of the last write.
    turn: Mutex<i64>,
    flushing: Mutex<()>,
}

impl<S: Store, H: Host, Q: Queue> Digest<S, H, Q> {
    /// Reads nothing yet.
    pub fn new(store: S, host: H, queue: Q, limits: Limits) -> Self {
        let (backlog, flushing) = Default::default();
        Self { store, host, queue, limits, backlog, turn: Mutex::new(i64::MIN), flushing }
    }

    /// Answers a call, and gives the reply to `out` in pieces. After an error, send its
    /// [`refusal`](crate::refusal) in their place.
    pub async fn serve(&self, call: Call, out: &mut dyn FnMut(&[u8])) -> Result<()> {
        out(&wire::success());
        match call {
            Call::Append(upload) => out(&encode(&self.append(upload).await?)),
            Call::Tail(request) => self.tail(&request, out)?,
            Call::Flush { above_bytes } => {
                if above_bytes.is_none_or(|most| {
                    self.state().and_then(|it| self.backlog(&it)).is_ok_and(|it| it.bytes > most)
                }) {
                    self.flush().await?;
                }
            }
            Call::Marks => {
                let mut marks = Vec::new();
                self.each_item(|item, _| {
                    marks.extend(item.marks);
                    ControlFlow::Continue(())
                })?;
                out(&encode(&marks));
            }
            Call::Sync => self.sync(&mut *self.turn.lock().await, false).await?,
            Call::Commit(change, receipt) => self.commit_for_caller(change, receipt).await?,
        }
        Ok(())
    }

    /// Returns whether an earlier sending of the request was stored already.
    async fn append(&self, upload: Upload) -> Result<bool> {
        let Upload { key, has_senders_key, fingerprint, sending, segments, marks, body } = upload;
        self.claim().await?;
        // From here on nothing waits, so no other call comes between the checks and the write.
        let (state, now) = (self.state()?, self.host.now());
        if let Some(record) = self.queue.receipt(&key, now)? {
            let ((own_fingerprint, own_sending), _): ((u64, u64), _) = decode(&record)?;
            if own_fingerprint != fingerprint {
                let message = "this Idempotency-Key was used for another request in the last day, \
                               and this one was not stored. Give each request a key of its own.";
                return Err(Error::Digest(ErrorKind::KeyReused, message.into()));
            }
            return Ok(own_sending != sending);
        }

        let mut backlog = self.backlog(&state)?;
        let item =
            Item { position: backlog.end_position, arrival: now, segments, marks, body: &body };
        let is_low = |staged: &kerf_catalog::Staged| staged.name.time() < state.floor;
        if body.is_empty() && item.segments.iter().any(is_low) && Guard::Floor.is_on() {
            return Err(CatalogError::BelowFloor.into());
        }
        if backlog.percent(self.limits.batch_bytes) >= FULL_PERCENT {
            let cause = state.health.flush_error.map(|error| format!(" It cannot flush: {error}"));
            let message = "the repository's queue is full, and nothing was stored. Try again.";
            return Err(Error::Digest(
                ErrorKind::Busy,
                message.to_owned() + &cause.unwrap_or_default(),
            ));
        }
        let expiry = now + if has_senders_key { SENDERS_KEY_LIFE } else { OWN_KEY_LIFE };
        let receipt = Receipt { key, record: encode(&(fingerprint, sending)), expiry };
        if item.segments.is_empty() {
            self.queue.push(&receipt, None)?;
        } else {
            self.queue.push(&receipt, Some((item.position, &encode(&item))))?;
            backlog.add(&item);
            self.backlog.set(Some(backlog));
        }
        Ok(false)
    }

    fn tail(&self, request: &TailRequest, out: &mut dyn FnMut(&[u8])) -> Result<()> {
        let state = self.state()?;
        let Backlog { end_position, bytes, .. } = self.backlog(&state)?;
        if request.with_bodies && bytes > request.max_bytes {
            let message = "too much waits in the queues of these repositories to search them all at once. Try again.";
            return Err(Error::Digest(ErrorKind::Busy, message.into()));
        }
        let State { claim, first_position, health, .. } = state;
        out(&encode(&Tail { claim, first_position, end_position, health, items: Bytes::new() }));
        if end_position == first_position {
            return Ok(());
        }
        let (first, last) = (*request.times.start(), *request.times.end());
        self.each_item(|item, record| {
            if item.segments.iter().any(|it| it.meta.min_time <= last && first <= it.meta.max_time)
            {
                if request.with_bodies {
                    out(record)
                } else {
                    out(&encode(&Item { body: &[], ..item }))
                }
            }
            ControlFlow::Continue(())
        })
    }

    async fn commit_for_caller(&self, mut change: Change, receipt: u64) -> Result<()> {
        match change {
            Change::Open => return self.claim().await,
            Change::Report(outcome) => {
                self.queue.expire(self.host.now())?;
                return self.update(|state| state.health.maintenance = Some(outcome));
            }
            _ => {}
        }
        let mut turn = self.turn.lock().await;
        if let Change::Sweep { floor, .. } = &mut change {
            self.each_item(|item, _| {
                if item.body.is_empty() && Guard::QueuedUploads.is_on() {
                    *floor = item.segments.iter().map(|it| it.name.time()).fold(*floor, i64::min);
                }
                ControlFlow::Continue(())
            })?;
            // Before `head` has it, so that nothing below it is acknowledged meanwhile.
            self.update(|state| state.floor = state.floor.max(*floor))?;
        }
        let head = self.commit(&mut turn, &change, receipt).await?;
        self.follow(&head).map(drop)
    }

    async fn commit(&self, last_write: &mut i64, change: &Change, receipt: u64) -> Result<Head> {
        let wait = last_write.saturating_add(COMMIT_INTERVAL).saturating_sub(self.host.now());
        if wait > 0 {
            self.host.sleep((wait.min(COMMIT_INTERVAL) as u64).div_ceil(1_000_000)).await;
        }
        let committed =
            kerf_catalog::commit(&self.store, &self.host, Writer::Digest(receipt), change).await;
        *last_write = self.host.now();
        Ok(committed?)
    }

    /// Makes sure that the repository exists, and that nobody else numbers its events.
    async fn claim(&self) -> Result<()> {
        if self.state()?.claim.is_some() {
            return Ok(());
        }
        let mut turn = self.turn.lock().await;
        if self.state()?.claim.is_some() { Ok(()) } else { self.sync(&mut turn, true).await }
    }

    /// Reads `head`, and trims what it has. If it is not the head that the queue was numbered for,
    /// because it was restored, the queue is numbered again after it, in a new incarnation.
    async fn sync(&self, turn: &mut i64, must_claim: bool) -> Result<()> {
        let head = loop {
            let head = read_head(&self.store).await?.map(|(head, ..)| head);
            let had_claim = self.state()?.claim.is_some();
            let change = match &head {
                None if had_claim && has_objects(&self.store).await? => {
                    return Err(CatalogError::LostHead.into());
                }
                // The repository has been deleted. Events that have come since make it anew.
                None if had_claim
                    && self.backlog(&self.state()?)?.oldest_arrival.is_none()
                    && !must_claim =>
                {
                    return self.update(|state| {
                        *state = State { first_position: state.first_position, ..State::default() }
                    });
                }
                Some(head) if self.follow(head)? => return Ok(()),
                _ if !had_claim && !must_claim => return Ok(()),
                // Numbers above its watermark may have been given out before, to other events.
                Some(head) if had_claim || head.has_digest => {
                    Change::Reclaim { old: head.incarnation, new: self.host.random() }
                }
                _ => Change::Claim { by_digest: true, incarnation: None },
            };
            match self.commit(turn, &change, self.host.random()).await {
                // An earlier instance's claim has landed, and each has only one.
                Err(error) if error.kind() == ErrorKind::Conflict => {}
                committed => break committed?,
            }
        };
        self.update(|state| {
            state.claim = Some(Claim { incarnation: head.incarnation, trimmed: head.watermark });
        })?;
        self.follow(&head).map(drop)
    }

    /// Trims the queue to `head`. Returns false if the queue does not continue that head.
    fn follow(&self, head: &Head) -> Result<bool> {
        let mut state = self.state()?;
        let queued = self.backlog(&state)?.end_position - state.first_position;
        let Some(claim) = state.claim.as_mut().filter(|claim| {
            head.incarnation == claim.incarnation
                && (claim.trimmed..=claim.trimmed + queued).contains(&head.watermark)
        }) else {
            return Ok(false);
        };
        let flushed = head.watermark - std::mem::replace(&mut claim.trimmed, head.watermark);
        if flushed > 0 || head.floor > state.floor || head.settings != state.settings {
            state.first_position += flushed;
            state.health.flush_error.take_if(|_| flushed > 0);
            state.floor = state.floor.max(head.floor);
            state.settings = head.settings.clone();
            self.backlog.set(None);
            self.queue.save(&encode(&state), state.first_position)?;
        }
        Ok(true)
    }

    /// Read at each use: that is how an instance that has been replaced learns so.
    fn state(&self) -> Result<State> {
        self.queue.state()?.map_or(Ok(State::default()), |record| Ok(decode(&record)?.0))
    }

    fn update(&self, change: impl FnOnce(&mut State)) -> Result<()> {
        let mut state = self.state()?;
        change(&mut state);
        Ok(self.queue.save(&encode(&state), state.first_position)?)
    }

    fn backlog(&self, state: &State) -> Result<Backlog> {
        if let Some(backlog) = self.backlog.get() {
            return Ok(backlog);
        }
        let mut backlog = Backlog { end_position: state.first_position, ..Backlog::default() };
        self.each_item(|item, _| {
            backlog.add(&item);
            ControlFlow::Continue(())
        })?;
        self.backlog.set(Some(backlog));
        Ok(backlog)
    }

    /// Gives `each` the items in order, each with its record.
    fn each_item(&self, mut each: impl FnMut(Item, &Bytes) -> ControlFlow<()>) -> Result<()> {
        let mut outcome = Ok(());
        self.queue.scan(&mut |record| match decode(&record) {
            Ok((item, _)) => each(item, &record),
            Err(error) => {
                outcome = Err(error);
                ControlFlow::Break(())
            }
        })?;
        outcome
    }
}
