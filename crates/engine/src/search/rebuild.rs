//! Rebuilds the events of a page, block by block, and puts them in the page's order.

use std::sync::Arc;

use kerf_catalog::Store;
use kerf_segment::{Block, BlockInfo, Event, Mask, Pieces, Strings};

use super::position::Order;
use super::prune::Candidate;
use super::scan::{Job, Scanner};
use crate::Result;

/// What a field holds in memory beyond its value.
const FIELD_BYTES: u64 = size_of::<(Arc<str>, Vec<u8>)>() as u64 + 16;

/// The events of a page.
#[derive(Default)]
pub(super) struct Picks {
    pub blocks: Vec<Picked>,
    /// For each event, which of `blocks` has it.
    pub order: Vec<u32>,
}

pub(super) struct Picked {
    candidate: Candidate,
    info: Arc<BlockInfo>,
    pieces: Pieces,
    pub rows: Vec<u32>,
}

impl Picks {
    pub fn add_block(
        &mut self,
        candidate: &Candidate,
        info: &Arc<BlockInfo>,
        pieces: &Pieces,
    ) -> usize {
        self.blocks.push(Picked {
            candidate: candidate.clone(),
            info: info.clone(),
            pieces: pieces.clone(),
            rows: Vec::new(),
        });
        self.blocks.len() - 1
    }
}

/// What events are rebuilt as.
pub(super) trait Form {
    type Page: Send;
    /// The usual size of a page, for each thread.
    const PAGE_ROWS: usize;
    /// How many copies of an event's bytes a page holds at its largest.
    const COPIES: u64;
    /// What an event of this block holds beyond those.
    fn extra_bytes(block: &BlockInfo) -> u64;
    fn read(block: &Block, rows: &Mask) -> kerf_segment::Result<Self::Page>;
    /// Takes events from the fronts of `parts`, or from their backs if newest first, as `order` says.
    fn merge(parts: Vec<Self::Page>, order: &[u32], direction: Order) -> Self::Page;
}

/// Only the events' bytes.
pub(super) struct Raw;

impl Form for Raw {
    type Page = Strings;
    const PAGE_ROWS: usize = 32_768;
    const COPIES: u64 = 2;

    fn extra_bytes(_: &BlockInfo) -> u64 {
        32
    }

    fn read(block: &Block, rows: &Mask) -> kerf_segment::Result<Strings> {
        block.raw(rows)
    }

    fn merge(parts: Vec<Strings>, order: &[u32], direction: Order) -> Strings {
        let mut page =
            Strings::with_capacity(order.len(), parts.iter().map(Strings::byte_len).sum());
        interleave(parts.iter().map(Strings::iter).collect(), order, direction)
            .for_each(|raw| page.push(raw));
        page
    }
}

/// Events with their ids and fields.
pub(super) struct Whole;

impl Whole {
    pub fn held_bytes(event: &Event) -> u64 {
        event.fields.iter().map(|(_, value)| value.len() as u64 + FIELD_BYTES).sum::<u64>()
            + event.raw.len() as u64
            + FIELD_BYTES
    }
}

impl Form for Whole {
    type Page = Vec<Event>;
    const PAGE_ROWS: usize = 8192;
    const COPIES: u64 = 3;

    fn extra_bytes(block: &BlockInfo) -> u64 {
        // Twice, for the row that the event becomes.
        (block.mean_fields() + 3) * 2 * FIELD_BYTES + block.other_field_bytes()
    }

    fn read(block: &Block, rows: &Mask) -> kerf_segment::Result<Vec<Event>> {
        block.events(rows)
    }

    fn merge(parts: Vec<Vec<Event>>, order: &[u32], direction: Order) -> Vec<Event> {
        interleave(parts.into_iter().map(Vec::into_iter).collect(), order, direction).collect()
    }
}

fn interleave<I: DoubleEndedIterator>(
    mut parts: Vec<I>,
    order: &[u32],
    direction: Order,
) -> impl Iterator<Item = I::Item> {
    order.iter().filter_map(move |&part| match direction {
        Order::Newest => parts[part as usize].next_back(),
        Order::Oldest => parts[part as usize].next(),
    })
}

pub(super) async fn rebuild<F: Form, S: Store>(
    scanner: &Scanner<'_, S>,
    picks: Picks,
    direction: Order,
    trip: u32,
) -> Result<F::Page> {
    let name = |candidate: &Candidate| (candidate.segment.first_sequence, candidate.block);
    let mut stored_order: Vec<(usize, &Picked)> = picks.blocks.iter().enumerate().collect();
    stored_order.sort_unstable_by_key(|(_, picked)| name(&picked.candidate));
    let read = |_: &mut (), job: &Job, block: &Block| {
        let (index, picked) = stored_order[stored_order
            .partition_point(|(_, picked)| name(&picked.candidate) < name(&job.candidate))];
        let mut rows = Mask::none(block.rows());
        picked.rows.iter().for_each(|&row| rows.set(row as usize));
        Ok((index, F::read(block, &rows)?))
    };

    let whole = |(_, picked): &(usize, &Picked)| {
        Job::whole(picked.candidate.clone(), picked.info.clone(), picked.pieces.clone())
    };
    let mut jobs = stored_order.iter().map(whole);
    let mut parts = Vec::new();
    while jobs.len() > 0 {
        let wave = scanner.load(|| Ok(jobs.next()), trip).await?;
        parts.extend(scanner.run(wave, &mut vec![(); scanner.resources.threads], read)?.0);
    }
    parts.sort_unstable_by_key(|(index, _)| *index);
    Ok(F::merge(parts.into_iter().map(|(_, part)| part).collect(), &picks.order, direction))
}
