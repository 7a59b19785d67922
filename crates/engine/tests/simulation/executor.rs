//! Runs tasks on one thread, in virtual time.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;

use futures::channel::oneshot;
use futures::executor::{LocalPool, LocalSpawner};
use futures::task::LocalSpawnExt;
use kerf_engine::SECOND;

/// 2027-01-15T08:00:00Z.
pub const START: i64 = 1_800_000_000 * SECOND;
/// Some fifty times what a seed takes.
const MAX_WAKES: u32 = 200_000;

/// The tasks' side of an [`Executor`].
pub struct Clock {
    now: Cell<i64>,
    /// By time, and then by a random rank, so the seed orders those of one instant too.
    timers: RefCell<BTreeMap<(i64, u64), oneshot::Sender<()>>>,
    spawner: LocalSpawner,
    unfinished_tasks: Rc<Cell<u32>>,
}

impl Clock {
    pub fn now(&self) -> i64 {
        self.now.get()
    }

    pub async fn sleep(&self, span: i64, rank: u64) {
        let (timer, rung) = oneshot::channel();
        self.timers.borrow_mut().insert((self.now() + span, rank), timer);
        rung.await.expect("every timer rings");
    }

    pub fn spawn(&self, task: impl Future<Output = ()> + 'static) {
        let unfinished = self.unfinished_tasks.clone();
        unfinished.set(unfinished.get() + 1);
        let counted = async move {
            task.await;
            unfinished.set(unfinished.get() - 1);
        };
        self.spawner.spawn_local(counted).expect("the executor outlives its tasks");
    }
}

pub struct Executor {
    pool: LocalPool,
    pub clock: Rc<Clock>,
}

impl Executor {
    pub fn new() -> Self {
        let pool = LocalPool::new();
        let (timers, unfinished_tasks) = Default::default();
        let clock = Clock { now: START.into(), timers, spawner: pool.spawner(), unfinished_tasks };
        Self { pool, clock: Rc::new(clock) }
    }

    /// Runs `task`, and all that it starts, to the end.
    pub fn run(&mut self, task: impl Future<Output = ()> + 'static) {
        self.clock.spawn(task);
        for wakes in 0.. {
            require!(wakes < MAX_WAKES, "livelock: the tasks do not end");
            self.pool.run_until_stalled();
            let Some(((time, _), timer)) = self.clock.timers.borrow_mut().pop_first() else {
                break;
            };
            self.clock.now.set(time);
            _ = timer.send(());
        }
        require!(self.clock.unfinished_tasks.get() == 0, "deadlock: a task waits for nothing");
    }
}

/// Why `run` failed, if it did.
pub fn failure_of(run: impl FnOnce()) -> Option<String> {
    let panic = catch_unwind(AssertUnwindSafe(run)).err()?;
    Some(panic.downcast().map_or_else(|_| "a panic".into(), |text| *text))
}
