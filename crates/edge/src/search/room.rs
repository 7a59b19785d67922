//! How much memory a search has.

use kerf_engine::Resources;

use crate::error::ApiError;
use crate::memory::{LIGHT_BYTES, Lane, MIB};

/// A few blocks read whole, as for an id or the newest events; or one small column of some millions of events.
const LIGHT_WORK: u64 = 3 * MIB;

/// From the least to the most.
#[derive(Clone, Copy, PartialEq)]
pub enum Room {
    /// Tried while there is no usual one. Nothing long may stay in it, so it is soon free.
    Light,
    /// Enough for most, and little enough that two run at once, or one beside an ingest.
    Usual,
    /// Nearly all of the isolate's, for one whose groups did not fit.
    Large,
}

impl Room {
    /// What the engine may use. The largest tables also leave gaps as they grow.
    pub fn lease_bytes(self) -> u64 {
        if self == Self::Large { 76 * MIB } else { self.resources().memory_bytes }
    }

    /// What the engine is told.
    pub fn resources(self) -> Resources {
        let memory_bytes = match self {
            Self::Light => LIGHT_BYTES,
            Self::Usual => 36 * MIB,
            Self::Large => 60 * MIB,
        };
        Resources { threads: 1, is_guarded: true, memory_bytes }
    }

    pub(super) fn wish(self) -> (Lane, u64) {
        (if self == Self::Light { Lane::Light } else { Lane::Main }, self.lease_bytes())
    }

    /// What it lacks of the usual.
    pub(super) fn credit_bytes(self) -> u64 {
        Self::Usual.resources().memory_bytes.saturating_sub(self.resources().memory_bytes)
    }

    pub(super) fn most_work(self) -> u64 {
        if self == Self::Light { LIGHT_WORK } else { u64::MAX }
    }

    /// The room to try next, if this one may have caused the error.
    pub(super) fn after(self, error: &ApiError) -> Option<Self> {
        match self {
            // Too much work, and too long a queue at the Digest, both come as `busy`.
            Self::Light if error.is_out_of_room() || error.status == 429 => Some(Self::Usual),
            Self::Usual if error.is_out_of_room() => Some(Self::Large),
            _ => None,
        }
    }
}
