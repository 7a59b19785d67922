//! How far a search has come: the search writes it, and whoever [follows](super::follow) the search reads it.

use std::cell::Cell;

use kerf_engine::Preview;
use serde::Serialize;

use crate::reply::Reply;

#[derive(Default)]
pub struct Status {
    /// Blocks that are done, and all of them.
    progress: Cell<Option<(u64, u64)>>,
    wants_preview: Cell<bool>,
    /// The record with the last preview, until it is taken.
    previewed: Cell<Option<Reply>>,
}

impl Status {
    pub fn report(&self, done: u64, total: u64) {
        self.progress.set(Some((done, total)));
    }

    /// Whether the search has passed all that comes before its scan.
    pub fn is_scanning(&self) -> bool {
        self.progress.get().is_some()
    }

    pub fn wants_preview(&self) -> bool {
        self.wants_preview.get()
    }

    pub fn show(&self, preview: Option<Preview>) {
        self.wants_preview.set(false);
        self.previewed.set(preview.map(|preview| self.record(Some(preview))));
    }

    /// The record to send now. It asks for a preview to put in the next.
    pub fn take_record(&self) -> Reply {
        self.wants_preview.set(true);
        self.previewed.take().unwrap_or_else(|| self.record(None))
    }

    fn record(&self, preview: Option<Preview>) -> Reply {
        #[derive(Serialize)]
        struct Record<'a> {
            partial: bool,
            done: u64,
            total: u64,
            #[serde(flatten)]
            preview: Option<Preview<'a>>,
        }
        let (done, total) = self.progress.get().unwrap_or_default();
        Reply::json(&Record { partial: true, done, total, preview })
    }
}
