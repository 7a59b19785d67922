//! Shares the isolate's memory between the requests in flight and the cache.
//!
//! A request reserves before it allocates, and runs as a job that the ledger can reach. A
//! job that makes no progress, because the runtime has abandoned it and will run no `Drop`,
//! lapses: the next request that needs its room drops it, which frees its memory for real.

mod allocator;
pub mod cache;
mod ledger;

use std::cell::{Cell, RefCell};
use std::future::poll_fn;
use std::pin::Pin;
use std::rc::{Rc, Weak};
use std::task::Poll;

use kerf_catalog::Host;
use kerf_engine::SECOND;

use crate::error::ApiError;
use ledger::{Ledger, Ticket};

/// Bytes in a mebibyte.
pub const MIB: u64 = 1 << 20;
/// What leases and the cache share. The rest of the linker's 96 MiB is for the stack, static data,
/// the gaps between allocations, and the Digests' reserve: their calls, which never wait for room.
const BUDGET_BYTES: u64 = 84 * MIB;
const CACHE_BYTES: u64 = 32 * MIB;

const WAIT_NANOS: i64 = 20 * SECOND;
const LAPSE_NANOS: i64 = 45 * SECOND;
const MAX_QUEUED: usize = 2_000;

type Slot<T> = RefCell<Option<Pin<Box<dyn Future<Output = T>>>>>;

/// A running job, whatever it returns.
trait Job {
    fn cancel(&self);
}

impl<T> Job for Slot<T> {
    fn cancel(&self) {
        self.take();
    }
}

thread_local! {
    static LEDGER: RefCell<Ledger<Weak<dyn Job>>> = const { RefCell::new(Ledger::new(BUDGET_BYTES)) };
    /// The claim of the job that is being polled.
    static RUNNING: Cell<Option<Ticket>> = const { Cell::new(None) };
}

/// A place in the ledger, given up on drop.
struct Lease(Ticket);

impl Drop for Lease {
    fn drop(&mut self) {
        LEDGER.with_borrow_mut(|ledger| ledger.remove(self.0));
        fit_cache();
    }
}

/// Waits for `bytes` of room, then runs `job`, which must stay within them.
pub async fn run_leased<T: 'static>(
    host: &impl Host,
    bytes: u64,
    job: impl Future<Output = Result<T, ApiError>> + 'static,
) -> Result<T, ApiError> {
    let slot: Rc<Slot<_>> = Rc::new(RefCell::new(Some(Box::pin(job))));
    let owner = Rc::downgrade(&slot) as Weak<dyn Job>;
    let lease = Lease(LEDGER.with_borrow_mut(|ledger| ledger.enqueue(bytes, host.now(), owner)));
    admit(host, lease.0).await?;
    poll_fn(|context| {
        let mut slot = slot.borrow_mut();
        let Some(job) = slot.as_mut() else { return Poll::Ready(Err(ApiError::stalled())) };
        let outer = RUNNING.replace(Some(lease.0));
        let outcome = job.as_mut().poll(context);
        RUNNING.set(outer);
        LEDGER.with_borrow_mut(|ledger| ledger.renew(lease.0, host.now()));
        outcome
    })
    .await
}

/// Changes the room of the job that calls it. To get more, the job gives up what it has and joins the
/// queue again, so two jobs never wait for each other; it should hold little while it does.
pub async fn resize_lease(host: &impl Host, bytes: u64) -> Result<(), ApiError> {
    let Some(ticket) = RUNNING.get() else {
        return Err(ApiError::internal("a job runs without a lease"));
    };
    LEDGER.with_borrow_mut(|ledger| ledger.resize(ticket, bytes));
    let admitted = admit(host, ticket).await;
    if admitted.is_err() {
        LEDGER.with_borrow_mut(|ledger| ledger.resize(ticket, 0));
    }
    admitted
}

async fn admit(host: &impl Host, ticket: Ticket) -> Result<(), ApiError> {
    let arrival = host.now();
    loop {
        let now = host.now();
        let Err(waiting_ahead) = try_grant(ticket, now) else {
            fit_cache();
            return Ok(());
        };
        if now - arrival >= WAIT_NANOS || waiting_ahead >= MAX_QUEUED {
            return Err(ApiError::busy());
        }
        // Each request polls on its own timer. Woken by another, it would run in that request's
        // I/O context, which the runtime forbids.
        host.sleep((1 + waiting_ahead as u64).min(250)).await;
    }
}

/// Fails with the number of requests that are waiting ahead of this one.
fn try_grant(ticket: Ticket, now: i64) -> Result<(), usize> {
    LEDGER.with_borrow_mut(|ledger| {
        ledger.renew(ticket, now);
        loop {
            let Err(waiting_ahead) = ledger.try_grant(ticket) else { return Ok(()) };
            let lapsed = ledger
                .remove_idle_since(now - LAPSE_NANOS, now - 20 * LAPSE_NANOS)
                .ok_or(waiting_ahead)?;
            if let Some(job) = lapsed.upgrade() {
                job.cancel();
            }
        }
    })
}

fn fit_cache() {
    cache::resize(LEDGER.with_borrow(Ledger::free_bytes).min(CACHE_BYTES));
}

#[cfg(test)]
mod tests {
    use std::future::pending;

    use futures::FutureExt;

    use super::*;

    /// Sleeping only moves the clock.
    #[derive(Default)]
    struct InstantHost(Cell<i64>);

    impl Host for InstantHost {
        fn now(&self) -> i64 {
            self.0.get()
        }
        fn random(&self) -> u64 {
            4
        }
        async fn sleep(&self, millis: u64) {
            self.0.set(self.0.get() + millis as i64 * 1_000_000);
        }
    }

    #[test]
    fn a_stalled_job_keeps_its_room_until_it_lapses_and_then_frees_its_memory() {
        let host = InstantHost::default();
        let memory = Rc::new(());
        let held = memory.clone();
        let mut stalled = Box::pin(run_leased(&host, BUDGET_BYTES, async move {
            let _held = held;
            pending::<Result<(), ApiError>>().await
        }));
        assert!((&mut stalled).now_or_never().is_none());
        let next = || run_leased(&host, MIB, async { Ok(()) }).now_or_never().unwrap();

        for _ in 0..LAPSE_NANOS / WAIT_NANOS {
            assert_eq!(next().unwrap_err().status, 429);
        }
        assert_eq!(Rc::strong_count(&memory), 2);

        assert!(next().is_ok());
        assert_eq!(Rc::strong_count(&memory), 1);
        assert_eq!(stalled.now_or_never().unwrap().unwrap_err().status, 408);
        assert_eq!(LEDGER.with_borrow(Ledger::free_bytes), BUDGET_BYTES);
    }
}
