//! The steps after the first aggregate.
//!
//! Rows flow through in batches, so `groupBy(id) | count()` never holds a row for every id. A step that needs
//! all its input takes the batches in, and pours its own rows into the later steps once the earlier ones end.

use std::mem;
use std::sync::Arc;

use kerf_segment::{Mask, Needs};

use crate::aggregate::Aggregation;
use crate::batch::Base;
use crate::compile::Step;
use crate::lookup::Lookup;
use crate::ranking::Ranking;
use crate::row::Row;
use crate::run::{Run, RunError};
use crate::transform::Transform;

const BATCH_ROWS: usize = 4096;
const BATCH_BYTES: usize = 1 << 20;

/// Where rows come to rest.
enum Stop<'a> {
    Aggregate(Box<Aggregation>),
    Rank(Ranking),
    /// The rows are thrown away for these.
    Tables(&'a [(Arc<Lookup>, usize)]),
    Answer(Vec<Row>),
}

pub(crate) struct Pipeline<'a> {
    transforms: Transform,
    stop: Stop<'a>,
    /// The steps after `stop`.
    later: &'a [Step],
    columns: Option<&'a [Arc<str>]>,
    waiting: Vec<Row>,
    waiting_bytes: usize,
}

impl<'a> Pipeline<'a> {
    /// `columns` are those of the last step.
    pub fn new(mut steps: &'a [Step], columns: Option<&'a [Arc<str>]>) -> Self {
        let mut transforms = Vec::new();
        let stop = loop {
            match steps.split_off_first() {
                Some(Step::Transform(transform)) => transforms.push(transform.clone()),
                Some(Step::Aggregate(aggregate, reads)) => {
                    break Stop::Aggregate(Aggregation::new(aggregate, reads).into());
                }
                Some(Step::Sort(order) | Step::End { order, .. }) => {
                    break Stop::Rank(Ranking::new(order, true));
                }
                Some(Step::Tables(tables)) => break Stop::Tables(tables),
                None => break Stop::Answer(Vec::new()),
            }
        };
        let transforms = Transform::Sequence(transforms);
        Pipeline { transforms, stop, later: steps, columns, waiting: Vec::new(), waiting_bytes: 0 }
    }

    /// Runs the steps over the rows that `source` pushes. What the budget holds so far is the source's.
    pub fn run(
        mut self,
        run: &mut Run,
        source: impl FnOnce(&mut Self, &mut Run) -> Result<(), RunError>,
    ) -> Result<Vec<Row>, RunError> {
        self.drain(run, source)?;
        loop {
            let mut next = Pipeline::new(self.later, self.columns);
            match self.stop {
                Stop::Answer(rows) => return Ok(rows),
                Stop::Aggregate(aggregation) => next.drain(run, |next, run| {
                    aggregation.finish(run, |row, run| next.push(row, run))
                })?,
                Stop::Rank(ranking) => next.drain(run, |next, run| {
                    let mut rows = ranking.finish(run).filter_map(|(_, row)| row);
                    rows.try_for_each(|row| next.push(row, run))
                })?,
                Stop::Tables(tables) => {
                    next.drain(run, |next, run| next.push_tables(tables, run))?
                }
            }
            self = next;
        }
    }

    fn drain(
        &mut self,
        run: &mut Run,
        source: impl FnOnce(&mut Self, &mut Run) -> Result<(), RunError>,
    ) -> Result<(), RunError> {
        let source_bytes = run.budget.held_bytes();
        source(self, run)?;
        self.flush(run)?;
        run.budget.release(source_bytes);
        Ok(())
    }

    pub fn push_tables(
        &mut self,
        tables: &[(Arc<Lookup>, usize)],
        run: &mut Run,
    ) -> Result<(), RunError> {
        let mut rows = tables.iter().flat_map(|(table, rows)| (0..*rows).map(|row| table.row(row)));
        rows.try_for_each(|row| self.push(row, run))
    }

    pub fn push(&mut self, row: Row, run: &mut Run) -> Result<(), RunError> {
        self.waiting_bytes += row.heap_bytes();
        self.waiting.push(row);
        let is_full = self.waiting.len() >= BATCH_ROWS || self.waiting_bytes >= BATCH_BYTES;
        if is_full { self.flush(run) } else { Ok(()) }
    }

    fn flush(&mut self, run: &mut Run) -> Result<(), RunError> {
        let rows = mem::take(&mut self.waiting);
        self.waiting_bytes = 0;
        let Pipeline { transforms, stop, columns, .. } = self;
        if let (Stop::Answer(answer), true) = (&mut *stop, transforms.does_nothing()) {
            return keep(rows.into_iter().map(|row| row.projected(*columns)), answer, run);
        }
        let (all, demand) = (Mask::all(rows.len()), run.demand.clone());
        let reads = (&*demand, &Needs::default());
        transforms.in_slices(Base::Rows(&rows), &all, reads, run, |batch, rows, run| match stop {
            Stop::Aggregate(aggregation) => aggregation.absorb(batch, rows, run),
            Stop::Rank(ranking) => ranking.absorb(batch, rows, None, run),
            Stop::Tables(_) => Ok(()),
            Stop::Answer(answer) => keep(batch.rows(rows, *columns)?.into_iter(), answer, run),
        })
    }
}

fn keep(
    mut rows: impl Iterator<Item = Row>,
    answer: &mut Vec<Row>,
    run: &mut Run,
) -> Result<(), RunError> {
    rows.try_for_each(|row| {
        run.budget.charge(row.heap_bytes() as u64)?;
        Ok(run.budget.push(answer, row)?)
    })
}
