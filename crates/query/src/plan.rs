//! A compiled query, as the engine drives it.

use std::sync::Arc;

use kerf_segment::{Block, BlockInfo, Event, Mask, Needs, Probe};

use crate::batch::{Batch, Column, project};
use crate::compile::{Compiled, Step, compile};
use crate::error::QueryError;
use crate::filter::{Filter, Verdict};
use crate::partial::Partial;
use crate::pipeline::Pipeline;
use crate::row::{Row, Table};
use crate::run::{Context, Run, RunError};

/// What the engine must do with the rows that pass a plan's filter.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Source {
    /// Stream the events, each through [`Plan::project`].
    Events,
    /// Give this many of the oldest events to [`Plan::finish_events`].
    Oldest(usize),
    /// Give this many of the newest events to [`Plan::finish_events`].
    Newest(usize),
    /// Absorb the rows into [`Plan::start`].
    Aggregate,
}

/// A query that is ready to run. It is cheap to clone and may be shared between threads.
#[derive(Clone)]
pub struct Plan(pub(crate) Arc<Parts>);

pub(crate) struct Parts {
    /// Every filter before the first aggregate.
    filter: Filter,
    /// The last `select` before the first aggregate.
    selection: Option<Vec<Column>>,
    /// The first aggregate and all that follows.
    pub steps: Vec<Step>,
    columns: Option<Vec<Arc<str>>>,
    warnings: Vec<String>,
}

impl Plan {
    /// Parses and checks a query.
    pub fn compile(query: &str) -> Result<Plan, QueryError> {
        let Compiled { steps: written, columns, warnings } =
            compile(query).map_err(|mistake| QueryError::new(query, mistake))?;
        let (mut filters, mut selection, mut steps) = (Vec::new(), None, Vec::new());
        for step in written {
            match step {
                Step::Filter(filter) if steps.is_empty() => filters.push(filter),
                Step::Select(columns) if steps.is_empty() => selection = Some(columns),
                step => steps.push(step),
            }
        }
        let filter = Filter::all(filters);
        Ok(Plan(Arc::new(Parts { filter, selection, steps, columns, warnings })))
    }

    /// What a matching event must hold, for the bloom filters.
    pub fn probe(&self) -> Probe {
        self.0.filter.probe()
    }

    /// Which of a block's rows pass the filter, as far as its summaries tell.
    pub fn verdict(&self, info: &BlockInfo) -> kerf_segment::Result<Verdict> {
        self.0.filter.verdict(info)
    }

    /// What [`Plan::filter`] reads.
    pub fn filter_needs(&self) -> Needs {
        let mut needs = Needs::default();
        self.0.filter.add_needs(&mut needs);
        needs
    }

    /// The rows of `within` that pass every filter before the first aggregate.
    pub fn filter(&self, block: &Block, within: Mask) -> kerf_segment::Result<Mask> {
        self.0.filter.rows(Batch::Block(block), within)
    }

    /// What to do with the rows that pass the filter.
    pub fn source(&self) -> Source {
        match self.0.steps.first() {
            None => Source::Events,
            Some(Step::End { is_newest: true, order }) => Source::Newest(order.limit),
            Some(Step::End { is_newest: false, order }) => Source::Oldest(order.limit),
            Some(_) => Source::Aggregate,
        }
    }

    /// An event as a row, with the fields that `select` keeps.
    pub fn project(&self, event: Event) -> Row {
        match &self.0.selection {
            Some(columns) => project(event.into(), columns),
            None => event.into(),
        }
    }

    /// The columns of the answer, unless its rows are whole events.
    pub fn columns(&self) -> Option<&[Arc<str>]> {
        self.0.columns.as_deref()
    }

    /// What the user should know about the query itself. A [`Table`] has these among its own.
    pub fn warnings(&self) -> &[String] {
        &self.0.warnings
    }

    /// The answer, from the events that [`Source::Oldest`] or [`Source::Newest`] asked for, in any order.
    pub fn finish_events(
        &self,
        mut events: Vec<Event>,
        context: &Context,
    ) -> Result<Table, RunError> {
        events.sort_unstable_by_key(|event| event.id);
        if let Source::Newest(_) = self.source() {
            events.reverse();
        }
        self.finish(Run::new(context, self.warnings()), |pipeline, run| {
            events.into_iter().try_for_each(|event| pipeline.push(self.project(event), run))
        })
    }

    /// What [`Partial::absorb`] reads.
    pub fn aggregate_needs(&self) -> Needs {
        let mut needs = Needs::default();
        match self.0.steps.first() {
            Some(Step::Aggregate(_, reads)) => reads.add_needs(&mut needs),
            Some(Step::Sort(order)) => order.add_needs(&mut needs),
            _ => {}
        }
        needs
    }

    /// An aggregate that has seen no rows.
    ///
    /// # Panics
    /// If the plan's source is not [`Source::Aggregate`].
    pub fn start(&self, context: &Context) -> Partial {
        Partial::new(self, context)
    }

    /// Runs the steps after the first aggregate over that aggregate's rows.
    pub(crate) fn finish(
        &self,
        mut run: Run,
        source: impl FnOnce(&mut Pipeline, &mut Run) -> Result<(), RunError>,
    ) -> Result<Table, RunError> {
        let rows =
            Pipeline::new(self.0.steps.get(1..).unwrap_or_default()).run(&mut run, source)?;
        Ok(Table { columns: self.0.columns.clone(), rows, warnings: run.warnings })
    }
}
