//! Steps that look at one row at a time: they drop it, set its fields, or make several rows of it.

pub(crate) mod arithmetic;
mod branches;
mod derive;
mod expression;

use std::sync::Arc;

use kerf_segment::{Mask, Needs};

use crate::batch::{Base, Batch, Demand, both, without};
use crate::filter::Filter;
use crate::run::{Run, RunError};
pub(crate) use branches::{case, matching};
pub(crate) use derive::{Cases, Sink, derive};
pub(crate) use expression::{Expression, truth};

/// Long texts are worked on about this much at a time, since reading them holds several copies.
const SLICE_BYTES: u64 = 3 << 19;

type Apply = dyn Fn(&mut Batch, Mask) -> Result<Mask, RunError> + Send + Sync;

#[derive(Clone)]
pub(crate) enum Transform {
    Filter(Filter),
    Sequence(Vec<Transform>),
    Apply(Arc<Apply>),
}

impl Transform {
    pub const NOTHING: Transform = Transform::Sequence(Vec::new());

    /// A step that is given the live rows, and gives those that go on.
    pub fn new(
        apply: impl Fn(&mut Batch, Mask) -> Result<Mask, RunError> + Send + Sync + 'static,
    ) -> Self {
        Transform::Apply(Arc::new(apply))
    }

    /// A step that drops no row.
    pub fn setting(
        set: impl Fn(&mut Batch, &Mask) -> Result<(), RunError> + Send + Sync + 'static,
    ) -> Self {
        Transform::new(move |batch, rows| set(batch, &rows).map(|()| rows))
    }

    pub fn does_nothing(&self) -> bool {
        match self {
            Transform::Filter(filter) => matches!(filter, Filter::All(all) if all.is_empty()),
            Transform::Sequence(steps) => steps.iter().all(Self::does_nothing),
            Transform::Apply(_) => false,
        }
    }

    pub fn apply(&self, batch: &mut Batch, rows: Mask) -> Result<Mask, RunError> {
        match self {
            _ if !rows.any() => Ok(rows),
            Transform::Filter(filter) => Ok(filter.rows(batch, rows)?),
            Transform::Sequence(steps) => {
                steps.iter().try_fold(rows, |rows, s| s.apply(batch, rows))
            }
            Transform::Apply(apply) => apply(batch, rows),
        }
    }

    /// The rows that it would let pass. What it would set is forgotten.
    pub fn passing(&self, batch: &Batch, rows: &Mask) -> Result<Mask, RunError> {
        let mut fork = batch.fork();
        let passing = self.apply(&mut fork, rows.clone())?;
        Ok(fork.parent_rows(&passing, batch))
    }

    pub fn negated(self) -> Transform {
        Transform::new(move |batch, rows| Ok(without(&rows, &self.passing(batch, &rows)?)))
    }

    /// Applies it to `rows` a slice at a time, and hands each outcome to `take`. Slices shrink until what the
    /// steps make of one fits in memory.
    ///
    /// It asks for a block's missing bytes before the first slice or not at all, so that the caller can start
    /// again.
    pub fn in_slices(
        &self,
        base: Base,
        rows: &Mask,
        (demand, needs): (&Demand, &Needs),
        run: &mut Run,
        mut take: impl FnMut(&Batch, &Mask, &mut Run) -> Result<(), RunError>,
    ) -> Result<(), RunError> {
        let mut slice_rows = base.len();
        if let (Base::Block(block, _), true) = (base, rows.any()) {
            slice_rows = block.info().rows_within(needs, SLICE_BYTES);
            if slice_rows < block.rows() || demand.order || !self.does_nothing() {
                block.require(needs)?;
                let batch = Batch::new(base, demand, run);
                demand.arrays.iter().try_for_each(|array| batch.elements(array, rows).map(drop))?;
            }
        }
        let mut first = 0;
        while first < base.len() {
            let slice = both(rows, &Mask::range(base.len(), first..first + slice_rows));
            let mut batch = Batch::new(base, demand, run);
            match self.apply(&mut batch, slice) {
                Err(RunError::TooManyGroups { .. }) if slice_rows > 1 => {
                    slice_rows = slice_rows.div_ceil(4);
                    continue;
                }
                Ok(passing) if !passing.any() => {}
                passing => {
                    batch.widen(run);
                    take(&batch, &passing?, run)?;
                }
            }
            run.note_cut("regex", "matches", batch.rows_cut().get());
            first += slice_rows;
        }
        Ok(())
    }
}
