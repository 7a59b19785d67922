//! Lists that are read packed while that is rare, and otherwise unpacked once.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering};

/// A list is read this many times without being kept. Most scans ask it only one thing.
const PASSING_READS: u32 = 2;

/// Whether it is quicker to find each of so many values in a packed list than to unpack it.
pub(crate) fn is_sparse(wanted: usize, len: usize) -> bool {
    wanted * 80 < len
}

/// A list that is kept, unpacked, once it has been wanted often.
#[derive(Default)]
pub(crate) struct Kept<T> {
    pub all: OnceLock<Vec<T>>,
    reads: AtomicU32,
}

impl<T> Kept<T> {
    pub fn of(all: Vec<T>) -> Self {
        Self { all: all.into(), reads: AtomicU32::default() }
    }

    /// Counts a read, and says whether it should go to the packed list.
    pub fn is_passing(&self) -> bool {
        self.all.get().is_none() && self.reads.fetch_add(1, Ordering::Relaxed) < PASSING_READS
    }
}
