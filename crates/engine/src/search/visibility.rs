//! Which rows a search may see. Every scan starts from this mask, and a summary answers only for a
//! block that is wholly visible.

use kerf_segment::{Block, BlockInfo, Extent, Mask, Needs};
use serde::{Deserialize, Serialize};

use super::position::{Order, Place};

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(super) struct Visibility {
    pub first_time: i64,
    /// Inclusive.
    pub last_time: i64,
    pub last_sequence: u64,
}

impl Visibility {
    /// Less the times that a walk has passed.
    pub fn after(self, order: Order, last: Place) -> Self {
        let time = order.time_at(last);
        match order {
            Order::Newest => Self { last_time: self.last_time.min(time), ..self },
            Order::Oldest => Self { first_time: self.first_time.max(time), ..self },
        }
    }

    /// Whether any event within these bounds could be visible.
    pub fn reaches(&self, min_time: i64, max_time: i64, first_sequence: u64) -> bool {
        min_time.max(self.first_time) <= max_time.min(self.last_time)
            && first_sequence <= self.last_sequence
    }

    pub fn covers(&self, block: &BlockInfo) -> bool {
        self.first_time <= block.min_time()
            && block.max_time() <= self.last_time
            && !self.cuts_arrivals(block)
    }

    fn cuts_arrivals(&self, block: &BlockInfo) -> bool {
        block.sequences().end.saturating_sub(1) > self.last_sequence
    }

    /// What [`rows`](Self::rows) reads.
    pub fn extents(&self, block: &BlockInfo) -> Vec<Extent> {
        if self.cuts_arrivals(block) {
            return block.extents(&Needs { ids: true, ..Needs::default() });
        }
        let edges = [Some(self.first_time), self.last_time.checked_add(1)];
        edges.into_iter().flatten().filter_map(|time| block.extent_at(time)).collect()
    }

    pub fn rows(&self, block: &Block) -> kerf_segment::Result<Mask> {
        let end = self
            .last_time
            .checked_add(1)
            .map_or(Ok(block.rows()), |time| block.first_row_at(time))?;
        let rows = Mask::range(block.rows(), block.first_row_at(self.first_time)?..end);
        if !self.cuts_arrivals(block.info()) {
            return Ok(rows);
        }
        Ok(rows.expand(&Mask::from_values(&block.sequences(&rows)?, |&sequence| {
            sequence <= self.last_sequence
        })))
    }
}
