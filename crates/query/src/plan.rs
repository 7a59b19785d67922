//! A compiled query, as the engine drives it.

use std::sync::Arc;

use kerf_segment::{Block, BlockInfo, Event, Mask, Needs, Probe};

use crate::batch::{self, Base, Batch, Column, Demand, Kind};
use crate::compile::{self, Log, Scope, Shared, Step};
use crate::environment::{Environment, Need, Prepared};
use crate::error::{Checked, QueryError, hint};
use crate::explain::Placement;
use crate::filter::{Filter, Verdict};
use crate::partial::Partial;
use crate::pipeline::Pipeline;
use crate::projector::Projector;
use crate::row::{Row, Table};
use crate::run::{Context, Run, RunError};
use crate::syntax::{self, Span};
use crate::transform::Transform;

/// What the engine must do with the rows that pass a plan's filter.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Source {
    /// Stream the events, through a [`Projector`].
    Events,
    /// Give this many of the oldest events that [pass](Projector::passing) to [`Plan::finish_events`].
    Oldest(usize),
    /// The same, with the newest.
    Newest(usize),
    /// Absorb the rows into [`Plan::start`].
    Aggregate,
}

/// A query that is ready to run. It is cheap to clone and may be shared between threads.
#[derive(Clone)]
pub struct Plan {
    pub(crate) parts: Arc<Parts>,
    pub(crate) repository: Option<Arc<str>>,
}

pub(crate) struct Parts {
    /// Every filter before the first aggregate that asks only about the stored event.
    pub filter: Filter,
    /// The other steps before the first aggregate.
    pub before: Transform,
    /// The first aggregate and all that follows.
    pub steps: Vec<Step>,
    /// What `before` and the first aggregate read.
    pub early: Demand,
    /// What any step reads, and the answer shows.
    pub all: Demand,
    /// Whether the first aggregate takes rows out of their blocks, with all that later steps read.
    pub keeps_rows: bool,
    pub stored_fields: Vec<Arc<str>>,
    pub set_fields: Vec<Arc<str>>,
    pub guarded_keys: Option<Vec<Column>>,
    pub placements: Vec<(String, Placement)>,
    pub columns: Option<Vec<Arc<str>>>,
    pub warnings: Vec<String>,
}

impl Plan {
    /// Parses and checks a query that needs nothing from an [`Environment`].
    pub fn compile(query: &str) -> Result<Plan, QueryError> {
        let (plan, needs) = Plan::draft(query, &Environment::default(), false)?;
        match needs.first() {
            Some((need, span)) => Err(QueryError::new(query, span.mistake(need.complaint()))),
            None => Ok(plan),
        }
    }

    /// Parses and checks a query, or says what must be fetched or run first.
    pub fn prepare(query: &str, environment: &Environment) -> Result<Prepared, QueryError> {
        let (plan, needs) = Plan::draft(query, environment, false)?;
        let mut needs: Vec<Need> = needs.into_iter().map(|(need, _)| need).collect();
        // A saved query may define a table or hold a subquery, so the other needs are not yet certain.
        if needs.iter().any(|need| matches!(need, Need::SavedQuery(_))) {
            needs.retain(|need| matches!(need, Need::SavedQuery(_)));
        }
        Ok(if needs.is_empty() { Prepared::Ready(plan) } else { Prepared::Needs(needs) })
    }

    /// Checks a query, taking whatever the environment lacks as supplied. The plan is only for describing.
    pub fn outline(query: &str, environment: &Environment) -> Result<Plan, QueryError> {
        Plan::draft(query, environment, true).map(|(plan, _)| plan)
    }

    fn draft(
        query: &str,
        environment: &Environment,
        assumes_parameters: bool,
    ) -> Result<(Plan, Vec<(Need, Span)>), QueryError> {
        let mut shared = Shared {
            environment,
            assumes_parameters,
            needs: Vec::new(),
            misses: 0,
            regexes: Default::default(),
            tables: Default::default(),
            table_rows: 0,
            subqueries: 0,
            calls: Vec::new(),
            asked: Default::default(),
            added_bytes: 0,
            steps: 0,
            warnings: Vec::new(),
        };
        let compile = |written: Vec<syntax::Step>| {
            let (mut scope, mut steps) = (Scope::new(&mut shared), Vec::new());
            scope.is_early = !environment.is_parser;
            let mut placements = Vec::new();
            for step in &written {
                let (pushed, first, was_early) = (scope.pushed.len(), steps.len(), scope.is_early);
                compile::step(step, &mut scope, &mut steps)?;
                let placement =
                    Placement::of(&steps[first..], scope.pushed.len() > pushed, was_early);
                placements.push((query[step.span.start..step.span.end].to_owned(), placement));
            }
            let mut parts = Parts { placements, ..Parts::new(steps, scope) };
            parts.warnings.append(&mut shared.warnings);
            let unused = environment.parameters.keys().filter(|name| !shared.asked.contains(*name));
            parts.warnings.extend(unused.filter(|_| shared.misses == 0).take(16).map(|name| {
                let hint = hint(name, shared.asked.iter().map(String::as_str));
                format!("the query has no parameter `{}`{hint}", name.escape_debug())
            }));
            Checked::Ok(Plan::new(parts))
        };
        let plan = syntax::steps(query, 0).and_then(compile);
        Ok((plan.map_err(|mistake| QueryError::new(query, mistake))?, shared.needs))
    }

    pub(crate) fn new(parts: Parts) -> Plan {
        Plan { parts: Arc::new(parts), repository: None }
    }

    /// The same plan, for the blocks of one repository: their events have its name as `#repo`.
    pub fn in_repository(&self, name: &str) -> Plan {
        Plan { parts: self.parts.clone(), repository: Some(name.into()) }
    }

    /// The name that [`Plan::in_repository`] has given it.
    pub fn repository(&self) -> Option<&str> {
        self.repository.as_deref()
    }

    /// Gives a rebuilt event its `#repo`, if this plan has a repository.
    pub fn label(&self, event: &mut Event) {
        batch::label(event, self.repository.as_ref());
    }

    pub(crate) fn base<'a>(&'a self, block: &'a Block) -> Base<'a> {
        Base::Block(block, self.repository.as_ref())
    }

    /// Whether any event of this plan's repository could matter. If not, nothing of it need be read.
    pub fn reads_events(&self) -> bool {
        self.parts.filter.verdict_anywhere(self.repository.as_deref()) != Verdict::Never
    }

    /// What a matching event must hold, for the bloom filters.
    pub fn probe(&self) -> Probe {
        self.parts.filter.probe(self.repository.as_deref())
    }

    /// Which of a block's rows pass the filter, as far as its summaries tell.
    pub fn verdict(&self, info: &BlockInfo) -> kerf_segment::Result<Verdict> {
        self.parts.filter.verdict(info, self.repository.as_deref())
    }

    /// What [`Plan::filter`] reads.
    pub fn filter_needs(&self) -> Needs {
        let mut needs = Needs::default();
        self.parts.filter.add_needs(&mut needs);
        self.less_repository(needs)
    }

    pub(crate) fn less_repository(&self, mut needs: Needs) -> Needs {
        needs.fields.retain(|name| self.repository.is_none() || name != batch::REPOSITORY);
        needs
    }

    /// The rows of `within` that pass every filter on the stored event.
    pub fn filter(&self, block: &Block, within: Mask) -> kerf_segment::Result<Mask> {
        let batch = Batch::new(self.base(block), &self.parts.early, &Run::unbounded());
        self.parts.filter.rows(&batch, within)
    }

    /// What to do with the rows that pass the filter.
    pub fn source(&self) -> Source {
        match self.parts.steps.first() {
            None => Source::Events,
            Some(Step::End { is_newest: true, order }) => Source::Newest(order.limit),
            Some(Step::End { is_newest: false, order }) => Source::Oldest(order.limit),
            Some(_) => Source::Aggregate,
        }
    }

    /// What turns matching events into rows. Each thread needs its own.
    pub fn projector(&self, context: &Context) -> Projector {
        Projector::new(self, Run::new(context, self.warnings()))
    }

    /// The columns of the answer, unless its rows are whole events.
    pub fn columns(&self) -> Option<&[Arc<str>]> {
        self.parts.columns.as_deref()
    }

    /// What the user should know about the query itself. A [`Table`] has these among its own.
    pub fn warnings(&self) -> &[String] {
        &self.parts.warnings
    }

    /// The answer, from the events that [`Source::Oldest`] or [`Source::Newest`] asked for, in any order.
    /// There may be more than were asked for, as when each of several repositories gives its own.
    pub fn finish_events(
        &self,
        mut events: Vec<Event>,
        context: &Context,
    ) -> Result<Table, RunError> {
        events.sort_by_key(|event| event.id);
        let mut limit = usize::MAX;
        if let Some(Step::End { is_newest, order }) = self.parts.steps.first() {
            limit = order.limit;
            if *is_newest {
                events.reverse();
            }
        }
        self.finish(Run::new(context, self.warnings()), |pipeline, run| {
            self.each_row(events, run, |_, row, run| match limit.checked_sub(1) {
                Some(left) => {
                    limit = left;
                    pipeline.push(row, run)
                }
                None => Ok(()),
            })
        })
    }

    /// Visits the rows that the steps before the first aggregate make of `events`, each with its event's place.
    pub(crate) fn each_row(
        &self,
        events: Vec<Event>,
        run: &mut Run,
        mut visit: impl FnMut(usize, Row, &mut Run) -> Result<(), RunError>,
    ) -> Result<(), RunError> {
        /// So many rows are made at a time, since the steps may copy them.
        const CHUNK: usize = 1024;
        let Parts { before, all, steps, columns, .. } = &*self.parts;
        let mut rows = events.into_iter().map(|mut event| {
            self.label(&mut event);
            Row::from(event)
        });
        if before.does_nothing() {
            return rows.enumerate().try_for_each(|(at, row)| visit(at, row, run));
        }
        let (names, mut first) = (columns.as_deref().filter(|_| steps.is_empty()), 0);
        while rows.len() > 0 {
            let chunk: Vec<Row> = rows.by_ref().take(CHUNK).collect();
            let (base, every) = (Base::Rows(&chunk), Mask::all(chunk.len()));
            before.in_slices(base, &every, (all, &Needs::default()), run, |batch, rows, run| {
                let mut made = rows.iter().zip(batch.rows(rows, names)?);
                made.try_for_each(|(at, row)| visit(first + batch.origin(at), row, run))
            })?;
            first += chunk.len();
        }
        Ok(())
    }

    pub(crate) fn aggregate_demand(&self) -> &Demand {
        if self.parts.keeps_rows { &self.parts.all } else { &self.parts.early }
    }

    /// What [`Partial::absorb`] reads.
    pub fn aggregate_needs(&self) -> Needs {
        self.less_repository(self.aggregate_demand().needs())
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
        let Parts { steps, all, columns, .. } = &*self.parts;
        run.demand = Arc::new(all.clone());
        let pipeline = Pipeline::new(steps.get(1..).unwrap_or_default(), columns.as_deref());
        let rows = pipeline.run(&mut run, source)?;
        Ok(Table { columns: columns.clone(), rows, warnings: run.all_warnings() })
    }
}

impl Parts {
    pub fn new(steps: Vec<Step>, scope: Scope) -> Parts {
        let (before, steps) = compile::split(steps);
        let Log { early, mut all, stored, set, gone } = scope.log.into_inner();
        let columns = scope.fields.names();
        match &columns {
            Some(names) => all.names.extend(names.iter().cloned()),
            None => all.everything = true,
        }
        all.whole_blocks |= scope.keeps_rows && !all.is_listed();
        let is_replaced = matches!(steps.first(), Some(Step::Tables(_)));
        // A sort that wants whole events keeps only their ids, and has the winners fetched.
        let sorts_rows = matches!(steps.first(), Some(Step::Sort(_)))
            && all.is_listed()
            && !all.needs().everything;
        let is_stored = |keys: &Vec<Column>| {
            keys.iter().all(|key| key.kind == Kind::Stored && !batch::is_intrinsic(&key.name))
        };
        let warning = |(name, hint): (Arc<str>, String)| {
            format!("after the earlier steps, no row has the field `{}`{hint}", name.escape_debug())
        };
        Parts {
            filter: if is_replaced { Filter::constant(false) } else { Filter::all(scope.pushed) },
            before,
            keeps_rows: scope.keeps_rows || sorts_rows,
            steps,
            early,
            all,
            stored_fields: stored.into_iter().collect(),
            set_fields: set.into_iter().collect(),
            guarded_keys: scope.guarded_keys.filter(is_stored),
            placements: Vec::new(),
            columns,
            warnings: gone.into_iter().map(warning).collect(),
        }
    }
}
