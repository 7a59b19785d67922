//! What all the parts of one run share: the clock, the seed's random numbers, the faults and the trace.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::fmt::{Arguments, Write};
use std::future::poll_fn;
use std::ops::{Deref, Range};
use std::pin::pin;
use std::rc::Rc;
use std::task::Poll;

use fastrand::Rng;
use kerf_catalog::Host;
use kerf_engine::SECOND;

use crate::executor::{Clock, START};

pub const MILLISECOND: i64 = SECOND / 1000;
pub const GRACE: i64 = 15 * SECOND;
pub const ORPHAN_AGE: i64 = 40 * SECOND;
/// Even three in a row are shorter than the ten minutes for which a Digest knows a repeated call.
const LONGEST_STALL: i64 = 3 * ORPHAN_AGE;

#[derive(Debug, Clone, Copy)]
pub enum Fault {
    StoreStalls,
    StoreFails,
    StoreThrottles,
    /// A write reports a failure and lands all the same.
    WriteInDoubt,
    /// The same for `head`, which most races are about.
    SwapInDoubt,
    LinkStalls,
    LinkLoses,
    LinkRepeats,
    QueueFails,
    Reset,
    Crash,
    NoRoom,
    BodyStalls,
    BodyBreaks,
}

/// The most often that each [`Fault`] strikes, in a thousand chances.
const WORST_RATES: [u32; 14] = [40, 60, 40, 100, 400, 200, 120, 200, 200, 150, 10, 60, 200, 150];

/// What the seeds must reach between them, or they prove less than they seem to.
macro_rules! milestones {
    ($($name:ident),+) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Milestone { $($name),+ }
        pub const MILESTONES: &[Milestone] = &[$(Milestone::$name),+];
    };
}
milestones! {
    Merge, Paging, PageRewrite, Repack, PackInParts, Purge, FloorRaised, OrphanSwept,
    BelowFloor, FullQueue, Replay, Unconfirmed, Takeover, LateSwap, Restart, Cursor,
    SeveralPages, Recompression, ExpiryByAge, ExpiryBySize
}

/// What is left of a run.
#[derive(Default)]
pub struct Record {
    /// `None` unless it is wanted, since writing it takes time.
    pub trace: RefCell<Option<String>>,
    pub reached: RefCell<BTreeSet<Milestone>>,
}

#[derive(Clone)]
pub struct World(Rc<Shared>);

pub struct Shared {
    pub clock: Rc<Clock>,
    record: Rc<Record>,
    rng: RefCell<Rng>,
    rates: [u32; WORST_RATES.len()],
    storm_end: Cell<i64>,
}

impl Deref for World {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.0
    }
}

impl World {
    /// It has no faults until [`start_storm`](Self::start_storm).
    pub fn new(seed: u64, clock: Rc<Clock>, record: Rc<Record>) -> Self {
        let mut rng = Rng::with_seed(seed);
        // With every fault in every seed, little would get far enough to meet a deep race.
        let rates = WORST_RATES.map(|worst| [0, worst / 4, worst][rng.usize(..3)]);
        Self(Rc::new(Shared { clock, record, rng: rng.into(), rates, storm_end: START.into() }))
    }

    pub fn start_storm(&self, span: i64) {
        self.storm_end.set(self.now() + span);
    }

    pub fn is_stormy(&self) -> bool {
        self.now() < self.storm_end.get()
    }

    pub fn has(&self, fault: Fault) -> bool {
        self.rates[fault as usize] > 0
    }

    pub fn strikes(&self, fault: Fault) -> bool {
        // A repository is created and claimed only once, so those moments get more than their share.
        let chances = if self.now() < START + 3 * SECOND { 250 } else { 1000 };
        let strikes = self.is_stormy() && self.draw(0..chances) < self.rates[fault as usize].into();
        if strikes {
            self.note(format_args!("{fault:?}"));
        }
        strikes
    }

    pub fn draw(&self, range: Range<i64>) -> i64 {
        self.rng.borrow_mut().i64(range)
    }

    pub fn one_in(&self, chances: i64) -> bool {
        self.draw(0..chances) == 0
    }

    pub fn pick<T: Copy>(&self, choices: &[T]) -> T {
        choices[self.draw(0..choices.len() as i64) as usize]
    }

    pub async fn wait(&self, span: i64) {
        self.clock.sleep(span, self.random()).await;
    }

    pub async fn wait_up_to(&self, span: i64) {
        self.wait(self.draw(0..span)).await;
    }

    pub async fn stall(&self) {
        self.wait_up_to(self.pick(&[SECOND, 5 * SECOND, GRACE, ORPHAN_AGE, LONGEST_STALL])).await;
    }

    /// One way over a network.
    pub async fn travel(&self, stalls: Fault) {
        if self.strikes(stalls) {
            self.stall().await
        } else {
            self.wait_up_to(100 * MILLISECOND).await
        }
    }

    /// Runs `work`, unless it crashes at one of its awaits.
    pub async fn mortal<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        unless(|| self.strikes(Fault::Crash), work).await
    }

    pub fn note(&self, line: Arguments) {
        if let Some(trace) = &mut *self.record.trace.borrow_mut() {
            _ = writeln!(trace, "{:10.3} {line}", (self.now() - START) as f64 / SECOND as f64);
        }
    }

    pub fn reach_if(&self, is_reached: bool, milestone: Milestone) {
        if is_reached {
            self.record.reached.borrow_mut().insert(milestone);
        }
    }
}

/// Drops `work` at the first of its awaits at which it `is_dead`.
pub async fn unless<T>(is_dead: impl Fn() -> bool, work: impl Future<Output = T>) -> Option<T> {
    let mut work = pin!(work);
    poll_fn(|context| match is_dead() {
        true => Poll::Ready(None),
        false => work.as_mut().poll(context).map(Some),
    })
    .await
}

impl Host for World {
    fn now(&self) -> i64 {
        self.clock.now()
    }

    fn random(&self) -> u64 {
        self.rng.borrow_mut().u64(..)
    }

    async fn sleep(&self, millis: u64) {
        self.wait(millis as i64 * MILLISECOND).await;
    }

    async fn reserve(&self, _bytes: u64) -> bool {
        if !self.strikes(Fault::NoRoom) {
            return true;
        }
        self.stall().await;
        self.one_in(2)
    }
}
