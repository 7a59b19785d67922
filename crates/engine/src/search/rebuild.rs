//! Rebuilds the events of a page, block by block, and puts them in the page's order.

use std::sync::Arc;

use kerf_catalog::Store;
use kerf_query::{Plan, Projector, Row, RunError};
use kerf_segment::{Block, BlockInfo, Event, Mask, Needs, Pieces, SortSmall, Strings};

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
    /// What [`read`](Self::read) takes of a block.
    fn needs(_: &Plan) -> Needs {
        Needs { everything: true, ..Needs::default() }
    }
    /// `plan` and `projector` are those of the block's repository.
    fn read(
        block: &Block,
        rows: &Mask,
        plan: &Plan,
        projector: &mut Projector,
    ) -> Result<Self::Page, RunError>;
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

    fn read(block: &Block, rows: &Mask, _: &Plan, _: &mut Projector) -> Result<Strings, RunError> {
        Ok(block.raw(rows)?)
    }

    fn merge(parts: Vec<Strings>, order: &[u32], direction: Order) -> Strings {
        let mut page =
            Strings::with_capacity(order.len(), parts.iter().map(Strings::byte_len).sum());
        interleave(parts.iter().map(Strings::iter).collect(), order, direction)
            .for_each(|raw| page.push(raw));
        page
    }
}

/// The memory that a rebuilt event holds.
pub(super) fn held_bytes(event: &Event) -> u64 {
    event.fields.iter().map(|(_, value)| value.len() as u64 + FIELD_BYTES).sum::<u64>()
        + event.raw.len() as u64
        + FIELD_BYTES
}

/// The events of `rows`, each with its `#repo` if `plan` gives it one.
pub(super) fn labelled_events(
    block: &Block,
    rows: &Mask,
    plan: &Plan,
) -> Result<Vec<Event>, RunError> {
    let mut events = block.events(rows)?;
    events.iter_mut().for_each(|event| plan.label(event));
    Ok(events)
}

/// The rows that each event becomes.
pub(super) struct Projected;

impl Form for Projected {
    type Page = Vec<Vec<Row>>;
    const PAGE_ROWS: usize = 8192;
    const COPIES: u64 = 3;

    fn extra_bytes(block: &BlockInfo) -> u64 {
        // Twice, for the event and the row that it becomes.
        (block.mean_fields() + 3) * 2 * FIELD_BYTES + block.other_field_bytes()
    }

    fn needs(plan: &Plan) -> Needs {
        plan.row_needs()
    }

    fn read(
        block: &Block,
        rows: &Mask,
        _: &Plan,
        projector: &mut Projector,
    ) -> Result<Self::Page, RunError> {
        projector.rows(block, rows)
    }

    fn merge(parts: Vec<Self::Page>, order: &[u32], direction: Order) -> Self::Page {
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
    projectors: &mut [Vec<Projector>],
    picks: Picks,
    direction: Order,
    trip: u32,
) -> Result<F::Page> {
    let mut stored_order: Vec<(usize, &Picked)> = picks.blocks.iter().enumerate().collect();
    stored_order.sort_small(|(_, picked)| picked.candidate.name());
    let members = &scanner.members;
    let read = |projectors: &mut Vec<Projector>, job: &Job, block: &Block| {
        let (index, picked) = stored_order[stored_order
            .partition_point(|(_, picked)| picked.candidate.name() < job.candidate.name())];
        let mut rows = Mask::none(block.rows());
        picked.rows.iter().for_each(|&row| rows.set(row as usize));
        let member = job.candidate.segment.member;
        Ok((index, F::read(block, &rows, &members[member].plan, &mut projectors[member])?))
    };

    let needs = F::needs(&scanner.plan);
    let job = |(_, picked): &(usize, &Picked)| {
        Job::unfiltered(
            picked.candidate.clone(),
            picked.info.clone(),
            picked.pieces.clone(),
            &needs,
        )
    };
    let (mut jobs, mut again, mut parts) = (stored_order.iter().map(job), Vec::new(), Vec::new());
    while jobs.len() + again.len() > 0 {
        let trip = trip + u32::from(!again.is_empty());
        let wave = scanner.load(|| Ok(again.pop().or_else(|| jobs.next())), trip).await?;
        let (made, unfinished) = scanner.run_watched(wave, projectors, read).await?;
        parts.extend(made);
        again.extend(unfinished);
    }
    parts.sort_small(|(index, _)| *index);
    Ok(F::merge(parts.into_iter().map(|(_, part)| part).collect(), &picks.order, direction))
}
