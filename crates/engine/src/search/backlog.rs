//! The blocks that a scan has yet to do, and how they are dealt out to a [`Crew`](super::Crew) in parts.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use kerf_catalog::Store;
use kerf_segment::SortSmall;

use super::prune::Candidate;
use super::scan::Scanner;
use crate::Result;

/// The most blocks in a part. It bounds what a part takes, and how long progress stands still.
const PART_BLOCKS: usize = 64;

pub(super) struct Backlog<'c> {
    /// This instance takes from the front, and the crew from the back.
    pub left: RefCell<VecDeque<&'c Candidate>>,
    /// How many blocks the crew has in hand.
    away: Cell<usize>,
}

impl<'c> Backlog<'c> {
    pub fn new(candidates: &'c [Candidate]) -> Self {
        Self { left: RefCell::new(candidates.iter().collect()), away: Cell::new(0) }
    }

    /// How many blocks are not done.
    pub fn blocks(&self) -> usize {
        self.left.borrow().len() + self.away.get()
    }

    /// Keeps `hands` parts out, and gives each one's outcome to `take`, until none is left for the crew or `take` says `false`.
    ///
    /// A hand that fails is given no more, and its part goes to another. Returns how many hands are left.
    pub async fn hand_out<S: Store>(
        &self,
        scanner: &Scanner<'_, S>,
        mut hands: usize,
        trip: u32,
        mut take: impl FnMut(&[&'c Candidate], &[u8]) -> Result<bool>,
    ) -> Result<usize> {
        let Some(sharing) = &scanner.sharing else { return Ok(0) };
        // Only this instance has the segments that came from a Digest's queue.
        self.left.borrow_mut().make_contiguous().sort_small(|it| it.segment.queued.is_none());
        let mut out = FuturesUnordered::new();
        loop {
            while out.len() < hands
                && let Some(part) = self.next_part(hands)
            {
                out.push(async move { (sharing.scan(scanner, &part, trip).await, part) });
            }
            let Some((outcome, part)) = out.next().await else { return Ok(hands) };
            self.away.update(|away| away - part.len());
            if let Some(outcome) = outcome {
                if !take(&part, &outcome)? {
                    return Ok(hands);
                }
                continue;
            }
            hands -= 1;
            let mut left = self.left.borrow_mut();
            if hands > 0 {
                left.extend(part);
            } else {
                // Scanned here, and first, they succeed or fail with an error that says why.
                part.into_iter().for_each(|candidate| left.push_front(candidate));
            }
        }
    }

    /// Takes the last blocks, all of one repository. Parts shrink towards the end, so that all hands finish together.
    fn next_part(&self, hands: usize) -> Option<Vec<&'c Candidate>> {
        let mut left = self.left.borrow_mut();
        let member = left.back()?.segment.member;
        let most = left.len().div_ceil(2 * hands + 1).min(PART_BLOCKS);
        let fits = |it: &&Candidate| it.segment.member == member && it.segment.queued.is_none();
        let part: Vec<_> = left.iter().rev().take(most).copied().take_while(fits).collect();
        let kept = left.len() - part.len();
        left.truncate(kept);
        self.away.update(|away| away + part.len());
        (!part.is_empty()).then_some(part)
    }
}

pub(super) fn rows_of<'c>(candidates: impl IntoIterator<Item = &'c Candidate>) -> u64 {
    candidates.into_iter().map(|candidate| u64::from(candidate.bounds.rows)).sum()
}
