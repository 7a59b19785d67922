//! A query's first aggregate, over some of the blocks.

use std::sync::Arc;

use kerf_segment::{Block, BlockInfo, Error, Event, EventId, Mask, Needs};

use crate::aggregate::Aggregation;
use crate::batch::Batch;
use crate::compile::Step;
use crate::plan::Plan;
use crate::ranking::{Origin, Ranking};
use crate::row::Table;
use crate::run::{Context, Run, RunError};

/// Long texts are absorbed about this much at a time, since reading them holds several copies.
const SLICE_BYTES: u64 = 3 << 19;

/// An aggregate over the rows that it has absorbed. Blocks may be shared among any number of partials and
/// absorbed in any order; merged, those give the answer of a single pass.
///
/// After [`Error::NotFetched`] a partial is as it was. After any other error it is of no use.
pub struct Partial {
    plan: Plan,
    needs: Needs,
    state: State,
    run: Run,
}

const _: () = {
    const fn crosses_threads<Shared: Send + Sync, Moved: Send>() {}
    crosses_threads::<Plan, Partial>();
};

enum State {
    Aggregate(Aggregation),
    Sort(Ranking),
}

impl Partial {
    pub(crate) fn new(plan: &Plan, context: &Context) -> Self {
        let state = match plan.0.steps.first() {
            Some(Step::Aggregate(aggregate, reads)) => {
                State::Aggregate(Aggregation::new(aggregate, reads))
            }
            Some(Step::Sort(order)) => State::Sort(Ranking::new(order)),
            _ => panic!("this plan's source is not an aggregate"),
        };
        Partial {
            plan: plan.clone(),
            needs: plan.aggregate_needs(),
            state,
            run: Run::new(context, plan.warnings()),
        }
    }

    /// Absorbs every row of a block from its summaries. `false` means that the block must be read instead.
    pub fn absorb_summary(&mut self, info: &BlockInfo) -> Result<bool, RunError> {
        match &mut self.state {
            State::Aggregate(aggregation) => aggregation.absorb_summary(info, &mut self.run),
            State::Sort(_) => Ok(false),
        }
    }

    /// Absorbs some rows of a block.
    pub fn absorb(&mut self, block: &Block, rows: &Mask) -> Result<(), RunError> {
        let (batch, run) = (Batch::Block(block), &mut self.run);
        let slice_rows = block.info().rows_within(&self.needs, SLICE_BYTES);
        // Once one slice has been absorbed, it is too late to ask for more of the block.
        if slice_rows < block.rows() && rows.any() {
            block.require(&self.needs)?;
        }
        for first in (0..block.rows()).step_by(slice_rows) {
            let mut slice = Mask::range(block.rows(), first..first + slice_rows);
            slice.and(rows);
            match &mut self.state {
                _ if !slice.any() => {}
                State::Aggregate(aggregation) => aggregation.absorb(batch, &slice, run)?,
                State::Sort(ranking) => ranking.absorb(batch, &slice, run)?,
            }
        }
        Ok(())
    }

    /// Adds the rows that `other` absorbed.
    ///
    /// # Panics
    /// If `other` comes from another plan.
    pub fn merge(&mut self, other: Partial) -> Result<(), RunError> {
        let is_same_plan = Arc::ptr_eq(&self.plan.0, &other.plan.0);
        match (&mut self.state, other.state) {
            (State::Aggregate(ours), State::Aggregate(theirs)) if is_same_plan => {
                ours.merge(&theirs, &mut self.run)
            }
            (State::Sort(ours), State::Sort(theirs)) if is_same_plan => {
                ours.merge(theirs, &mut self.run)
            }
            _ => panic!("partials of different plans cannot merge"),
        }
    }

    /// The events that [`Partial::finish`] needs. A `sort` over events keeps only their keys and ids.
    pub fn wanted_events(&self) -> Vec<EventId> {
        match &self.state {
            State::Aggregate(_) => Vec::new(),
            State::Sort(ranking) => ranking.winning_events(),
        }
    }

    /// Runs the rest of the query. `events` are the wanted ones, in any order.
    pub fn finish(self, mut events: Vec<Event>) -> Result<Table, RunError> {
        let Partial { plan, state, run, .. } = self;
        plan.finish(run, |pipeline, run| match state {
            State::Aggregate(aggregation) => {
                aggregation.finish(run, |row, run| pipeline.push(row, run))
            }
            State::Sort(ranking) => {
                events.sort_unstable_by_key(|event| event.id);
                let ids: Vec<EventId> = events.iter().map(|event| event.id).collect();
                let mut events: Vec<Option<Event>> = events.into_iter().map(Some).collect();
                ranking.finish(run).try_for_each(|origin| {
                    let Origin::Event(id) = origin else { return Ok(()) };
                    let event = ids.binary_search(&id).ok().and_then(|at| events[at].take());
                    let event = event.ok_or(Error::Damaged("a sorted event is missing"))?;
                    pipeline.push(plan.project(event), run)
                })
            }
        })
    }
}
