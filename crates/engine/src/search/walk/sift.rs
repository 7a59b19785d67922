//! Shares a walk whose matches are rare. The crew only says which of the next blocks have any, and the walk skips the rest.

use std::collections::BTreeSet;

use futures::FutureExt;
use kerf_catalog::Store;
use kerf_segment::Needs;

use super::Walk;
use crate::Result;
use crate::search::HAS_SCALE;
use crate::search::backlog::{Backlog, rows_of};
use crate::search::crew::decode;
use crate::search::legs::Legs;
use crate::search::position::Order;
use crate::search::prune::Candidate;
use crate::search::scan::Scanner;

/// A block that has a match is scanned twice, so sifting pays only if at most one in this many has.
const RARITY: usize = 4;
/// A walk may end at any block, so a round looks only this many times as far ahead as it has come.
const REACH: usize = 4;
/// No event comes of a round until it ends.
const ROUND_BLOCKS: usize = 512;

/// What a walk has learned of its blocks and its crew.
pub(super) struct Sifting {
    /// How many blocks it began with, and how many of them have had a match.
    blocks: usize,
    pub fruitful: usize,
    /// How many of the unread blocks lie beyond the last round.
    unsifted: usize,
    /// The hands that have not failed.
    hands: usize,
}

impl Sifting {
    pub fn new(blocks: usize) -> Self {
        Self { blocks, fruitful: 0, unsifted: blocks, hands: usize::MAX }
    }
}

/// A block's name within its repository.
fn name(candidate: &Candidate) -> (u64, usize) {
    let (_, segment, block) = candidate.name();
    (segment, block)
}

impl Walk {
    /// Drops some of the next blocks, in which the crew finds nothing. It takes a watcher to weigh them.
    pub(super) async fn sift<S: Store>(
        &mut self,
        scanner: &Scanner<'_, S>,
        needs: &Needs,
    ) -> Result<()> {
        let Sifting { blocks, fruitful, unsifted, .. } = self.sifting;
        let passed = blocks - self.unread.len();
        let is_due = self.unread.len() <= unsifted && passed >= RARITY * fruitful && passed > 0;
        if !HAS_SCALE || !is_due || scanner.watch.watcher().is_none() {
            return Ok(());
        }
        self.sift_round(scanner, needs, (passed * REACH).min(ROUND_BLOCKS)).boxed_local().await
    }

    async fn sift_round<S: Store>(
        &mut self,
        scanner: &Scanner<'_, S>,
        needs: &Needs,
        blocks: usize,
    ) -> Result<()> {
        let start = self.unread.len().saturating_sub(blocks);
        let round = &self.unread[start..];
        scanner.foresee(round.iter(), |candidate| scanner.job(candidate.clone(), needs))?;
        let offered = scanner.sharing.as_ref().map_or(0, |it| it.crew.hands(0, rows_of(round)));
        let hands = offered.min(self.sifting.hands);
        if hands == 0 {
            return Ok(());
        }

        let (backlog, mut barren) = (Backlog::new(round), BTreeSet::new());
        backlog.left.borrow_mut().make_contiguous().sort_by_key(|it| it.name());
        let take = |part: &[&Candidate], outcome: &[u8]| {
            let found: Vec<(u64, usize)> = decode(outcome)?;
            barren.extend(part.iter().filter(|it| !found.contains(&name(it))).map(|it| it.name()));
            scanner.report(self.unread.len() - barren.len() + self.runs.len());
            Ok(true)
        };
        let trip = self.trip.unwrap_or_else(|| scanner.reader.next_trip());
        self.sifting.hands = backlog.hand_out(scanner, hands, trip, take).await?;
        self.sifting.unsifted = start;
        self.unread.retain(|candidate| !barren.contains(&candidate.name()));
        Ok(())
    }

    /// The crew's side: the names of the blocks that have a match.
    pub async fn fruitful<S: Store>(
        scanner: &Scanner<'_, S>,
        candidates: Vec<Candidate>,
    ) -> Result<Vec<(u64, usize)>> {
        // Under a limit, one block's matches could crowd out another's.
        let mut walk = Walk::new(candidates, Legs::default(), Order::Oldest, None, u64::MAX);
        let (mut projectors, mut found) = (scanner.projectors(), Vec::new());
        while walk.frontier().is_some() {
            walk.filter_more(scanner, &mut projectors).await?;
            found.extend(walk.runs.drain(..).map(|run| name(&run.candidate)));
        }
        // The walk itself counts them, when it gets there.
        scanner.reader.stats().events_matched = 0;
        Ok(found)
    }
}
