//! Counts a scan's work, so that it gives way to the isolate's other requests, and stays within what its room allows.

use std::cell::Cell;

use futures::FutureExt;
use futures::future::LocalBoxFuture;
use kerf_catalog::Host;
use kerf_engine::{Error, Preview, Watcher};

use super::status::Status;
use crate::host::WorkerHost;

/// A few milliseconds. A cached read is no break: only a timer lets other requests in.
const TURN_WORK: u64 = 128 << 10;
/// Each break may cost a turn of every heavy search, so a light one gets through without any.
const FIRST_TURN_WORK: u64 = 2 << 20;

/// The watcher of one try at a search, or of one part.
pub struct Pacer<'a> {
    most_work: u64,
    spent: Cell<u64>,
    /// What it will have spent when it next gives way.
    turn_end: Cell<u64>,
    ahead: Cell<u64>,
    status: &'a Status,
}

impl<'a> Pacer<'a> {
    pub fn new(most_work: u64, status: &'a Status) -> Self {
        let (spent, ahead) = Default::default();
        Self { most_work, spent, turn_end: Cell::new(FIRST_TURN_WORK), ahead, status }
    }

    /// The work that the scan last said lay ahead.
    pub fn work_ahead(&self) -> u64 {
        self.ahead.get()
    }

    fn allow(&self, work: u64) -> Result<(), Error> {
        if work <= self.most_work - self.spent.get() { Ok(()) } else { Err(Error::NoRoom) }
    }
}

impl Watcher for Pacer<'_> {
    fn foresee(&self, work: u64) -> Result<(), Error> {
        self.ahead.set(work);
        self.allow(work)
    }

    fn pause(&self, work: u64) -> LocalBoxFuture<'_, Result<(), Error>> {
        let pause = async move {
            self.allow(work)?;
            let spent = self.spent.replace(self.spent.get() + work);
            if spent + work > self.turn_end.get() && work > 0 {
                self.turn_end.set(spent + work.max(TURN_WORK));
                WorkerHost.sleep(0).await;
            }
            Ok(())
        };
        pause.boxed_local()
    }

    fn wants_preview(&self) -> bool {
        self.status.wants_preview()
    }

    fn show(&self, preview: Option<Preview>) {
        self.status.show(preview);
    }
}
