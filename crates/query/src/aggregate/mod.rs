//! What aggregate functions share.
//!
//! A batch is absorbed in two moves. First every column that any function wants is read into [`Inputs`], so a
//! chunk that is not there yet leaves the state as it was. Then each [`Accumulator`] loops over a column beside
//! a list of group numbers, and keeps its state in vectors indexed by group. A function that groups, such as
//! `groupBy`, is an accumulator that numbers finer groups and hands them to the accumulators inside it.

mod buckets;
mod cells;
mod grouper;
mod inputs;
mod key_table;
mod pairs;
mod tally;

use std::any::Any;
use std::borrow::Cow;
use std::sync::Arc;

use kerf_segment::{BlockInfo, Mask};

use crate::batch::{Batch, Column};
use crate::compile::Fields;
use crate::row::Row;
use crate::run::{GroupLimit, OverBudget, Run, RunError};
use crate::wire::{Carried, Wire};
pub(crate) use buckets::{Bucketing, MAX_BUCKETS};
pub(crate) use cells::Cells;
pub(crate) use grouper::{Grouper, Key};
pub(crate) use inputs::{Inputs, Reads};
pub(crate) use pairs::Pairs;

/// The group of rows that belong to no group. It is absorbed like any other and never shown, which spares
/// the loops a branch.
pub(crate) const LEFT_OUT: u32 = 0;
/// The group of every row, where nothing groups them.
pub(crate) const WHOLE: u32 = 1;
/// A group that no row ever had, such as a chart's empty bucket.
pub(crate) const EMPTY: u32 = u32::MAX;

/// A group for each row of a batch or, in a merge, for each group of the other side.
pub(crate) struct Groups {
    /// `None`: nothing groups the rows, so all are in [`WHOLE`].
    pub ids: Option<Vec<u32>>,
    /// One more than the highest group so far.
    pub count: usize,
}

impl Groups {
    pub const UNGROUPED: Groups = Groups { ids: None, count: WHOLE as usize + 1 };

    /// Visits `values`, one for each of `rows`, with their groups.
    #[inline]
    pub fn each<T>(
        &self,
        rows: &Mask,
        mut values: impl Iterator<Item = T>,
        mut visit: impl FnMut(usize, T) -> Result<(), OverBudget>,
    ) -> Result<(), OverBudget> {
        match &self.ids {
            None => values.try_for_each(|value| visit(WHOLE as usize, value)),
            Some(ids) => {
                let ids =
                    if rows.is_all() { Cow::Borrowed(ids) } else { Cow::Owned(rows.pick(ids)) };
                ids.iter().zip(values).try_for_each(|(&id, value)| visit(id as usize, value))
            }
        }
    }

    /// In a merge, each of the other side's `states` with its group on this side.
    pub fn pair<'a, T>(&'a self, states: &'a [T]) -> impl Iterator<Item = (usize, &'a T)> {
        let ids = self.ids.as_deref().unwrap_or(&[LEFT_OUT, WHOLE]);
        ids.iter().map(|&id| id as usize).zip(states).filter(|&(id, _)| id != LEFT_OUT as usize)
    }
}

/// Takes rows as they are made, so that a large answer need not be held whole.
pub(crate) type Emit<'a> = &'a mut dyn FnMut(Cells, &mut Run) -> Result<(), RunError>;

/// One function's state for every group. It is plain data, and does not depend on how rows came in batches.
pub(crate) trait Accumulator: Any + Send {
    fn absorb(&mut self, inputs: &Inputs, groups: &Groups, run: &mut Run) -> Result<(), RunError>;

    /// Adds the state of the same function over other rows.
    fn merge(
        &mut self,
        other: &dyn Accumulator,
        groups: &Groups,
        run: &mut Run,
    ) -> Result<(), RunError>;

    /// Writes or reads all that [`merge`](Self::merge) looks at in its `other`.
    fn carry(&mut self, wire: &mut Wire) -> Carried;

    /// How large a group is, for ordering groups.
    fn rank(&self, group: u32) -> Option<f64>;

    fn rows(&self, group: u32, run: &mut Run, emit: Emit) -> Result<(), RunError>;

    /// Fails if a grouping that the cost guard bounds, here or inside, has more than `most` groups.
    fn check_groups(&self, _most: u64) -> Result<(), GroupLimit> {
        Ok(())
    }
}

/// The other side of a merge, as the type of this side.
pub(crate) fn twin<T: Accumulator>(other: &dyn Accumulator) -> &T {
    (other as &dyn Any).downcast_ref().expect("only states of one plan are merged")
}

/// A compiled aggregate function.
#[derive(Clone)]
pub(crate) struct Aggregate {
    pub columns: Vec<Column>,
    /// The fields that its rows have by name, if they have any.
    pub others: Option<Fields>,
    start: Arc<dyn Fn() -> Box<dyn Accumulator> + Send + Sync>,
}

impl Aggregate {
    pub fn new<A: Accumulator>(
        columns: Vec<Column>,
        start: impl Fn() -> A + Send + Sync + 'static,
    ) -> Self {
        Aggregate { columns, others: None, start: Arc::new(move || Box::new(start())) }
    }

    pub fn with_others(self, others: Option<Fields>) -> Self {
        Aggregate { others, ..self }
    }

    /// The fields of its rows.
    pub fn fields(&self) -> Fields {
        self.others.clone().unwrap_or_else(|| Fields::only(Vec::new())).after(&self.columns)
    }

    pub fn start(&self) -> Box<dyn Accumulator> {
        (self.start)()
    }
}

/// An aggregate step at work.
pub(crate) struct Aggregation {
    columns: Vec<Column>,
    reads: Reads,
    state: Box<dyn Accumulator>,
}

impl Aggregation {
    pub fn new(aggregate: &Aggregate, reads: &Reads) -> Self {
        let columns = aggregate.columns.clone();
        Aggregation { columns, reads: reads.clone(), state: aggregate.start() }
    }

    pub fn absorb(&mut self, batch: &Batch, rows: &Mask, run: &mut Run) -> Result<(), RunError> {
        let inputs = self.reads.of_batch(batch, rows, &run.context)?;
        self.state.absorb(&inputs, &Groups::UNGROUPED, run)
    }

    /// Absorbs a whole block from its summaries, if they tell enough.
    pub fn absorb_summary(
        &mut self,
        info: &BlockInfo,
        repository: Option<&str>,
        run: &mut Run,
    ) -> Result<bool, RunError> {
        let Some(inputs) = self.reads.of_summaries(info, repository, &run.context)? else {
            return Ok(false);
        };
        self.state.absorb(&inputs, &Groups::UNGROUPED, run)?;
        Ok(true)
    }

    pub fn merge(&mut self, other: &Aggregation, run: &mut Run) -> Result<(), RunError> {
        self.state.merge(&*other.state, &Groups::UNGROUPED, run)
    }

    pub fn carry(&mut self, wire: &mut Wire) -> Carried {
        self.state.carry(wire)
    }

    pub fn check_groups(&self, most: u64) -> Result<(), GroupLimit> {
        self.state.check_groups(most)
    }

    pub fn finish(
        self,
        run: &mut Run,
        mut emit: impl FnMut(Row, &mut Run) -> Result<(), RunError>,
    ) -> Result<(), RunError> {
        self.state.rows(WHOLE, run, &mut |cells, run| {
            let row = cells.into_row(&self.columns);
            if row.0.is_empty() { Ok(()) } else { emit(row, run) }
        })
    }
}
