//! Windows of arrival time. Only segments of one window are merged, since a segment expires with its
//! last event.

use kerf_catalog::{Entry, Settings};

use crate::{DAY, MINUTE, SECOND};

const WIDEST: i64 = 7 * DAY;
const WINDOWS_IN_RETENTION: i64 = 8;
/// A window counts as closed this long after its end, when nothing more of it should be in a queue.
const CLOSING_DELAY: i64 = 10 * MINUTE;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Windows {
    pub width: i64,
}

impl Windows {
    pub fn of(settings: &Settings) -> Self {
        let share = settings.retention.map_or(WIDEST, |retention| retention / WINDOWS_IN_RETENTION);
        Self { width: share.clamp(SECOND, WIDEST) }
    }

    pub fn number(self, entry: &Entry) -> i64 {
        entry.history.last_arrival.div_euclid(self.width)
    }

    pub fn is_closed(self, number: i64, now: i64) -> bool {
        number < (now - self.width.min(CLOSING_DELAY)).div_euclid(self.width)
    }
}
