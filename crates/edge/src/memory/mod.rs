//! Shares the isolate's memory between the requests in flight and the cache.
//!
//! A request reserves before it allocates, and runs as a job that the ledger can reach. A
//! job that makes no progress, because the runtime has abandoned it and will run no `Drop`,
//! lapses: the next request that needs its room drops it, which frees its memory for real.
//!
//! A little of the memory is a lane of its own, so that light searches need not wait for heavy work to end.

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
/// What leases and the cache share, in the two lanes. The rest of the linker's 96 MiB is for the stack, static data,
/// the gaps between allocations, and the Digests' reserve: their calls, which never wait for room.
const BUDGET_BYTES: u64 = 80 * MIB;
/// All of the light lane.
pub const LIGHT_BYTES: u64 = 6 * MIB;
const CACHE_BYTES: u64 = 32 * MIB;

/// How long a request waits for room.
pub const PATIENCE: i64 = 20 * SECOND;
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

type Claims = Ledger<Weak<dyn Job>>;

thread_local! {
    static LEDGERS: RefCell<[Claims; 2]> = const { RefCell::new([Ledger::new(BUDGET_BYTES), Ledger::new(LIGHT_BYTES)]) };
    /// The claim of the job that is being polled.
    static RUNNING: Cell<Option<Claim>> = const { Cell::new(None) };
}

/// A share of the memory, with a queue of its own.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Lane {
    /// For any job.
    Main,
    /// For a job that gives up rather than run long.
    Light,
}

impl Lane {
    fn ledger<T>(self, work: impl FnOnce(&mut Claims) -> T) -> T {
        LEDGERS.with_borrow_mut(|ledgers| work(&mut ledgers[self as usize]))
    }
}

type Claim = (Lane, Ticket);

/// A place in a ledger, given up on drop.
struct Lease(Claim);

impl Drop for Lease {
    fn drop(&mut self) {
        let (lane, ticket) = self.0;
        lane.ledger(|ledger| ledger.remove(ticket));
        fit_cache();
    }
}

/// Waits for `bytes` of room, then runs `job`, which must stay within them.
pub async fn run_leased<T: 'static>(
    host: &impl Host,
    bytes: u64,
    job: impl Future<Output = Result<T, ApiError>> + 'static,
) -> Result<T, ApiError> {
    run_in_first(host, &[(Lane::Main, bytes)], PATIENCE, job).await
}

/// Waits in several lanes at once, for at most `patience`, and runs `job` in the first that has the bytes it wishes for there.
pub async fn run_in_first<T: 'static>(
    host: &impl Host,
    wishes: &[(Lane, u64)],
    patience: i64,
    job: impl Future<Output = Result<T, ApiError>> + 'static,
) -> Result<T, ApiError> {
    let slot: Rc<Slot<_>> = Rc::new(RefCell::new(Some(Box::pin(job))));
    let enqueue = |&(lane, bytes): &(Lane, u64)| {
        let owner = Rc::downgrade(&slot) as Weak<dyn Job>;
        (lane, lane.ledger(|ledger| ledger.enqueue(bytes, host.now(), owner)))
    };
    let claims: Vec<Claim> = wishes.iter().map(enqueue).collect();
    let mut leases: Vec<Lease> = claims.iter().copied().map(Lease).collect();
    let (lane, ticket) = admit(host, &claims, patience).await?;
    leases.retain(|lease| lease.0 == (lane, ticket));
    poll_fn(|context| {
        let mut slot = slot.borrow_mut();
        let Some(job) = slot.as_mut() else { return Poll::Ready(Err(ApiError::stalled())) };
        let outer = RUNNING.replace(Some((lane, ticket)));
        let outcome = job.as_mut().poll(context);
        RUNNING.set(outer);
        lane.ledger(|ledger| ledger.renew(ticket, host.now()));
        outcome
    })
    .await
}

/// The lane of the job that calls it.
pub fn running_lane() -> Option<Lane> {
    RUNNING.get().map(|(lane, _)| lane)
}

/// Changes the room of the job that calls it. To get more, the job gives up what it has and joins the
/// queue again, so two jobs never wait for each other; it should hold little while it does.
pub async fn resize_lease(host: &impl Host, bytes: u64) -> Result<(), ApiError> {
    let Some(claim @ (Lane::Main, ticket)) = RUNNING.get() else {
        return Err(ApiError::internal("a job has no lease that could grow"));
    };
    Lane::Main.ledger(|ledger| ledger.resize(ticket, bytes));
    let admitted = admit(host, &[claim], PATIENCE).await;
    if admitted.is_err() {
        Lane::Main.ledger(|ledger| ledger.resize(ticket, 0));
    }
    admitted.map(drop)
}

/// Gives the first of the claims to be granted.
async fn admit(host: &impl Host, claims: &[Claim], patience: i64) -> Result<Claim, ApiError> {
    let arrival = host.now();
    loop {
        let (now, mut waiting_ahead) = (host.now(), usize::MAX);
        for &claim in claims {
            let Err(ahead) = try_grant(claim, now) else {
                fit_cache();
                return Ok(claim);
            };
            waiting_ahead = waiting_ahead.min(ahead);
        }
        if now - arrival >= patience || waiting_ahead >= MAX_QUEUED {
            return Err(ApiError::busy());
        }
        // Each request polls on its own timer. Woken by another, it would run in that request's
        // I/O context, which the runtime forbids.
        host.sleep((1 + waiting_ahead as u64).min(250)).await;
    }
}

/// Fails with the number of requests that are waiting ahead of this one.
fn try_grant((lane, ticket): Claim, now: i64) -> Result<(), usize> {
    lane.ledger(|ledger| {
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
    let free_bytes: u64 = LEDGERS.with_borrow(|all| all.iter().map(Ledger::free_bytes).sum());
    cache::resize(free_bytes.min(CACHE_BYTES));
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

        for _ in 0..LAPSE_NANOS / PATIENCE {
            assert_eq!(next().unwrap_err().status, 429);
        }
        assert_eq!(Rc::strong_count(&memory), 2);

        assert!(next().is_ok());
        assert_eq!(Rc::strong_count(&memory), 1);
        assert_eq!(stalled.now_or_never().unwrap().unwrap_err().status, 408);
        assert_eq!(Lane::Main.ledger(|it| it.free_bytes()), BUDGET_BYTES);
    }

    #[test]
    fn a_job_takes_the_light_lane_only_while_the_main_one_is_full() {
        let host = InstantHost::default();
        let lane = || {
            let wishes = [(Lane::Main, 2 * MIB), (Lane::Light, MIB)];
            let job = async { Ok((running_lane(), Lane::Light.ledger(|it| it.free_bytes()))) };
            run_in_first(&host, &wishes, 0, job).now_or_never().unwrap().unwrap()
        };
        assert_eq!(lane(), (Some(Lane::Main), LIGHT_BYTES));
        let mut heavy = Box::pin(run_leased(&host, BUDGET_BYTES - MIB, pending::<Result<(), _>>()));
        assert!((&mut heavy).now_or_never().is_none());
        assert_eq!(lane(), (Some(Lane::Light), LIGHT_BYTES - MIB));
    }
}
