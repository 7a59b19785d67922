//! The steps after the first aggregate.
//!
//! Rows flow through in batches, so `groupBy(id) | count()` never holds a row for every id. A step that needs
//! all its input takes the batches in, and pours its own rows into the later steps once the earlier ones end.

use std::mem;

use kerf_segment::Mask;

use crate::aggregate::Aggregation;
use crate::batch::{Batch, Column, project};
use crate::compile::Step;
use crate::filter::Filter;
use crate::ranking::{Origin, Ranking};
use crate::row::Row;
use crate::run::{Run, RunError};

const BATCH_ROWS: usize = 4096;
const BATCH_BYTES: usize = 1 << 20;

enum Stage<'a> {
    Filter(&'a Filter),
    Select(&'a [Column]),
    Aggregate(Aggregation),
    Rank(Ranking),
}

pub(crate) struct Pipeline<'a> {
    /// The steps that have not ended, last first.
    stages: Vec<Stage<'a>>,
    waiting: Vec<Row>,
    waiting_bytes: usize,
    answer: Vec<Row>,
}

impl<'a> Pipeline<'a> {
    pub fn new(steps: &'a [Step]) -> Self {
        let stage = |step: &'a Step| match step {
            Step::Filter(filter) => Stage::Filter(filter),
            Step::Select(columns) => Stage::Select(columns),
            Step::Aggregate(aggregate, reads) => {
                Stage::Aggregate(Aggregation::new(aggregate, reads))
            }
            Step::Sort(order) | Step::End { order, .. } => Stage::Rank(Ranking::new(order)),
        };
        let stages = steps.iter().rev().map(stage).collect();
        Pipeline { stages, waiting: Vec::new(), waiting_bytes: 0, answer: Vec::new() }
    }

    /// Runs the steps over the rows that `source` pushes. What the budget holds so far is the source's.
    pub fn run(
        mut self,
        run: &mut Run,
        source: impl FnOnce(&mut Self, &mut Run) -> Result<(), RunError>,
    ) -> Result<Vec<Row>, RunError> {
        self.drain(run, source)?;
        while let Some(stage) = self.stages.pop() {
            match stage {
                Stage::Filter(_) | Stage::Select(_) => {}
                Stage::Aggregate(aggregation) => self.drain(run, |pipeline, run| {
                    aggregation.finish(run, |row, run| pipeline.push(row, run))
                })?,
                Stage::Rank(ranking) => self.drain(run, |pipeline, run| {
                    ranking.finish(run).try_for_each(|origin| match origin {
                        Origin::Row(_, row) => pipeline.push(row, run),
                        Origin::Event(_) => Ok(()),
                    })
                })?,
            }
        }
        Ok(self.answer)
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

    pub fn push(&mut self, row: Row, run: &mut Run) -> Result<(), RunError> {
        self.waiting_bytes += row.heap_bytes();
        self.waiting.push(row);
        let is_full = self.waiting.len() >= BATCH_ROWS || self.waiting_bytes >= BATCH_BYTES;
        if is_full { self.flush(run) } else { Ok(()) }
    }

    fn flush(&mut self, run: &mut Run) -> Result<(), RunError> {
        let mut rows = mem::take(&mut self.waiting);
        self.waiting_bytes = 0;
        for stage in self.stages.iter_mut().rev() {
            if rows.is_empty() {
                break;
            }
            let (batch, all) = (Batch::Rows(&rows), Mask::all(rows.len()));
            rows = match stage {
                Stage::Filter(filter) => filter.rows(batch, all)?.select(rows),
                Stage::Select(columns) => {
                    rows.into_iter().map(|row| project(row, columns)).collect()
                }
                Stage::Aggregate(aggregation) => return aggregation.absorb(batch, &all, run),
                Stage::Rank(ranking) => return ranking.absorb(batch, &all, run),
            };
        }
        for row in rows {
            run.budget.charge(row.heap_bytes() as u64)?;
            run.budget.push(&mut self.answer, row)?;
        }
        Ok(())
    }
}
