//! The checks that answer the races between writers, the collector and searches.
//!
//! They are named so that the simulation can switch each off, and show that it then fails.

/// The answer to one race. `docs/durability.md` describes them.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Guard {
    /// A Digest's commit requires the watermark to be just below its first number.
    Watermark,
    /// A writer looks for the receipt of its last try before it tries again.
    Receipt,
    /// A replacement requires its inputs to be listed still, as they were.
    LiveInputs,
    /// An upload below the floor is refused.
    Floor,
    /// The floor stays below every upload in a Digest's queue.
    QueuedUploads,
    /// Replaced objects stay for a grace period.
    Grace,
    /// A search that misses an object reads `head` again.
    Reread,
    /// A search whose tail is trimmed past the watermark reads `head` again.
    TrimmedTail,
}

#[cfg(feature = "sabotage")]
thread_local! {
    /// The guard that is off on this thread.
    pub static GUARD_OFF: std::cell::Cell<Option<Guard>> = const { std::cell::Cell::new(None) };
}

impl Guard {
    /// True, but in the simulation.
    #[inline]
    pub fn is_on(self) -> bool {
        #[cfg(feature = "sabotage")]
        if GUARD_OFF.get() == Some(self) {
            return false;
        }
        true
    }
}
