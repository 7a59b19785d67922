//! The steps of a query that streams events, or that starts with `head` or `tail`.

use kerf_segment::{Block, Event, Mask, Needs};

use crate::plan::{Plan, Source};
use crate::row::{Row, Table};
use crate::run::{Context, Run, RunError};

/// Runs the steps that [`Plan::filter`] leaves, on one thread. An event becomes any number of rows.
pub struct Projector {
    plan: Plan,
    run: Run,
}

impl Plan {
    /// What [`Projector::passing`] reads.
    pub fn passing_needs(&self) -> Needs {
        match self.parts.before.does_nothing() {
            true => Needs::default(),
            false => self.less_repository(self.parts.early.needs()),
        }
    }

    /// What [`Projector::rows`] reads: whole events, unless its rows have known columns.
    pub fn row_needs(&self) -> Needs {
        let needs = self.less_repository(self.parts.all.needs());
        Needs { everything: needs.everything || self.early_columns().is_none(), ..needs }
    }

    /// Whether no step before the first aggregate changes or drops an event that passes [`Plan::filter`].
    pub fn is_plain(&self) -> bool {
        self.parts.before.does_nothing()
    }
}

impl Projector {
    pub(crate) fn new(plan: &Plan, run: Run) -> Self {
        Projector { plan: plan.clone(), run }
    }

    /// Those of `rows`, which have passed [`Plan::filter`], that become at least one row.
    pub fn passing(&self, block: &Block, rows: Mask) -> Result<Mask, RunError> {
        if self.plan.is_plain() {
            return Ok(rows);
        }
        let (parts, mut passing) = (&self.plan.parts, Mask::none(rows.len()));
        let (reads, run) =
            ((&parts.early, &self.plan.passing_needs()), &mut Run::new(&self.run.context, &[]));
        parts.before.in_slices(self.plan.base(block), &rows, reads, run, |batch, rows, _| {
            passing.or(&batch.base_rows(rows));
            Ok(())
        })?;
        Ok(passing)
    }

    /// For each of `rows`, what the event becomes.
    pub fn rows(&mut self, block: &Block, rows: &Mask) -> Result<Vec<Vec<Row>>, RunError> {
        let (parts, events) = (&self.plan.parts, rows.iter().collect::<Vec<_>>());
        let mut made = Made::new(events.len(), &self.run);
        let (reads, columns) = ((&parts.all, &self.plan.row_needs()), self.plan.early_columns());
        let outcome = parts.before.in_slices(
            self.plan.base(block),
            rows,
            reads,
            &mut self.run,
            |batch, rows, run| {
                rows.iter().zip(batch.rows(rows, columns.as_deref())?).try_for_each(|(at, row)| {
                    made.add(events.partition_point(|&event| event < batch.origin(at)), row, run)
                })
            },
        );
        made.finish(outcome, &mut self.run)
    }

    /// The same, for events that have been rebuilt already.
    pub fn rows_of_events(&mut self, events: Vec<Event>) -> Result<Vec<Vec<Row>>, RunError> {
        let mut made = Made::new(events.len(), &self.run);
        let outcome =
            self.plan.each_row(events, &mut self.run, |at, row, run| made.add(at, row, run));
        made.finish(outcome, &mut self.run)
    }

    /// The answer of a query that starts with `head` or `tail`, from the rows that `projectors` have made, in order.
    pub fn finish(
        plan: &Plan,
        context: &Context,
        projectors: &[&Projector],
        rows: Vec<Row>,
    ) -> Result<Table, RunError> {
        let mut run = Run::new(context, plan.warnings());
        projectors.iter().for_each(|projector| run.add_cuts(&projector.run));
        let limit = match plan.source() {
            Source::Oldest(limit) | Source::Newest(limit) => limit,
            Source::Events | Source::Aggregate => usize::MAX,
        };
        plan.finish(run, |pipeline, run| {
            rows.into_iter().take(limit).try_for_each(|row| pipeline.push(row, run))
        })
    }

    /// What the user should know about the rows so far.
    pub fn warnings(&self) -> Vec<String> {
        self.run.all_warnings()
    }
}

/// The rows of one call, which count against the memory only until it returns.
struct Made {
    rows: Vec<Vec<Row>>,
    earlier_bytes: u64,
}

impl Made {
    fn new(events: usize, run: &Run) -> Self {
        Made { rows: vec![Vec::new(); events], earlier_bytes: run.budget.held_bytes() }
    }

    fn add(&mut self, event: usize, row: Row, run: &mut Run) -> Result<(), RunError> {
        run.budget.charge(row.heap_bytes() as u64)?;
        let rows = &mut self.rows[event];
        if rows.is_empty() {
            rows.reserve_exact(1);
        }
        rows.push(row);
        Ok(())
    }

    fn finish(
        self,
        outcome: Result<(), RunError>,
        run: &mut Run,
    ) -> Result<Vec<Vec<Row>>, RunError> {
        run.budget.release(run.budget.held_bytes() - self.earlier_bytes);
        outcome.map(|()| self.rows)
    }
}
