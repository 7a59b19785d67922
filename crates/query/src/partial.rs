//! A query's first aggregate, over some of the blocks.

use std::collections::BTreeMap;
use std::sync::Arc;

use kerf_segment::{Block, BlockInfo, Error, Event, EventId, Mask, Needs};

use crate::aggregate::Aggregation;
use crate::batch::REPOSITORY;
use crate::compile::Step;
use crate::pipeline::Pipeline;
use crate::plan::Plan;
use crate::ranking::{Place, Ranking};
use crate::row::{Row, Table};
use crate::run::{Context, GroupLimit, Run, RunError};
use crate::wire::{Carried, Wire};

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
    crosses_threads::<crate::Projector, crate::Projector>();
};

enum State {
    Aggregate(Box<Aggregation>),
    Sort(Ranking),
    /// The query makes its own rows.
    Unused,
}

impl Partial {
    pub(crate) fn new(plan: &Plan, context: &Context) -> Self {
        let state = match plan.parts.steps.first() {
            Some(Step::Aggregate(aggregate, reads)) => {
                State::Aggregate(Aggregation::new(aggregate, reads).into())
            }
            Some(Step::Sort(order)) => State::Sort(Ranking::new(order, plan.parts.keeps_rows)),
            Some(Step::Tables(_)) => State::Unused,
            _ => panic!("this plan's source is not an aggregate"),
        };
        let run = Run::new(context, plan.warnings());
        Partial { plan: plan.clone(), needs: plan.aggregate_needs(), state, run }
    }

    /// Says which repository the next blocks come from, and which [`Partial::wanted_events`] asks of.
    pub fn enter_repository(&mut self, name: &str) {
        self.plan = self.plan.in_repository(name);
        self.needs = self.plan.aggregate_needs();
    }

    /// Absorbs every row of a block from its summaries. `false` means that the block must be read instead.
    pub fn absorb_summary(&mut self, info: &BlockInfo) -> Result<bool, RunError> {
        match &mut self.state {
            State::Aggregate(aggregation) if self.plan.is_plain() => {
                aggregation.absorb_summary(info, self.plan.repository.as_deref(), &mut self.run)
            }
            _ => Ok(false),
        }
    }

    /// Absorbs some rows of a block, which have passed [`Plan::filter`].
    pub fn absorb(&mut self, block: &Block, rows: &Mask) -> Result<(), RunError> {
        let Partial { plan, needs, state, run } = self;
        let reads = (plan.aggregate_demand(), &*needs);
        plan.parts.before.in_slices(plan.base(block), rows, reads, run, |batch, rows, run| {
            match state {
                State::Aggregate(aggregation) => aggregation.absorb(batch, rows, run),
                State::Sort(ranking) => ranking.absorb(batch, rows, None, run),
                State::Unused => Ok(()),
            }
        })
    }

    /// The cost guard: fails if a `groupBy` without `limit=max` has met more than `most` groups. It takes no
    /// time, so ask after every block and every merge.
    pub fn check_groups(&self, most: u64) -> Result<(), GroupLimit> {
        match &self.state {
            State::Aggregate(aggregation) => aggregation.check_groups(most),
            _ => Ok(()),
        }
    }

    /// Adds the rows that `other` absorbed, of whichever repository.
    ///
    /// # Panics
    /// If `other` comes from another query.
    pub fn merge(&mut self, other: Partial) -> Result<(), RunError> {
        assert!(Arc::ptr_eq(&self.plan.parts, &other.plan.parts), "partials of different plans");
        self.run.add_cuts(&other.run);
        match (&mut self.state, other.state) {
            (State::Aggregate(ours), State::Aggregate(theirs)) => {
                ours.merge(&theirs, &mut self.run)
            }
            (State::Sort(ours), State::Sort(theirs)) => ours.merge(&theirs, None, &mut self.run),
            _ => Ok(()),
        }
    }

    /// The memory that it holds.
    pub fn held_bytes(&self) -> u64 {
        self.run.budget.held_bytes()
    }

    /// The answer if no more rows came, unless that takes events or more than `memory_bytes`.
    pub fn preview(&mut self, memory_bytes: u64) -> Option<Table> {
        // The bytes, the state that they become, the copy that it is merged into, and the rows.
        if self.held_bytes() > memory_bytes / 4 {
            return None;
        }
        let mut bytes = Vec::new();
        self.carry(&mut Wire::Out(&mut bytes)).ok()?;
        let context = Context { memory_bytes: memory_bytes / 2, ..self.run.context };
        let mut copy = Partial::new(&self.plan, &context);
        copy.merge_bytes(&bytes).ok()?;
        copy.finish(Vec::new()).ok()
    }

    /// Its state, for [`Partial::merge_bytes`] in another instance of this version of the engine.
    pub fn into_bytes(mut self) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.carry(&mut Wire::Out(&mut bytes)).expect("a Vec takes any length");
        bytes
    }

    /// Adds the rows that a partial of the same query and environment absorbed elsewhere.
    pub fn merge_bytes(&mut self, bytes: &[u8]) -> Result<(), RunError> {
        let mut other = Partial::new(&self.plan, &self.run.context);
        let mut wire = Wire::In(bytes);
        if other.carry(&mut wire).is_err() || !matches!(wire, Wire::In([])) {
            return Err(Error::Damaged("a part of the answer is of another query").into());
        }
        self.merge(other)
    }

    fn carry(&mut self, wire: &mut Wire) -> Carried {
        self.run.carry_cuts(wire)?;
        match &mut self.state {
            State::Aggregate(aggregation) => aggregation.carry(wire),
            State::Sort(ranking) => ranking.carry(wire),
            State::Unused => Ok(()),
        }
    }

    /// The events of the current repository that [`Partial::finish`] needs. A `sort` that gives whole events
    /// keeps only their keys and ids.
    pub fn wanted_events(&self) -> Vec<EventId> {
        match &self.state {
            State::Sort(ranking) if !self.plan.parts.keeps_rows => {
                ranking.winning_events(self.plan.repository.as_deref())
            }
            _ => Vec::new(),
        }
    }

    /// Runs the rest of the query. `events` are the wanted ones in any order, each [labelled](Plan::label)
    /// by the plan of its repository.
    pub fn finish(self, events: Vec<Event>) -> Result<Table, RunError> {
        let Partial { plan, state, run, .. } = self;
        let plan = Plan { repository: None, ..plan };
        plan.finish(run, |pipeline, run| match (state, plan.parts.steps.first()) {
            (State::Aggregate(aggregation), _) => {
                aggregation.finish(run, |row, run| pipeline.push(row, run))
            }
            (State::Sort(ranking), _) => pour_sorted(&plan, ranking, events, pipeline, run),
            (_, Some(Step::Tables(tables))) => pipeline.push_tables(tables, run),
            _ => Ok(()),
        })
    }
}

fn pour_sorted(
    plan: &Plan,
    ranking: Ranking,
    events: Vec<Event>,
    pipeline: &mut Pipeline,
    run: &mut Run,
) -> Result<(), RunError> {
    let winners = ranking.finish(run);
    let mut places: BTreeMap<EventId, Vec<(Vec<u8>, usize)>> = BTreeMap::new();
    for (at, event) in events.iter().enumerate() {
        let repository = event.fields.iter().find(|(name, _)| &**name == REPOSITORY);
        places
            .entry(event.id)
            .or_default()
            .push((repository.map_or(Vec::new(), |r| r.1.clone()), at));
    }
    let mut rows: Vec<Vec<Row>> = vec![Vec::new(); events.len()];
    // The scan has counted what these steps cut.
    plan.each_row(events, &mut Run::new(&run.context, &[]), |at, row, run| {
        if !plan.is_plain() {
            run.budget.charge(row.heap_bytes() as u64)?;
        }
        rows[at].push(row);
        Ok(())
    })?;
    for (place, row) in winners {
        let fetched = || {
            let Place::Event { id, repository, part } = place else { return None };
            let is_own =
                |held: &[u8]| repository.as_ref().is_none_or(|name| name.as_bytes() == held);
            let (_, at) = places.get(&id)?.iter().find(|(held, _)| is_own(held))?;
            rows[*at].get_mut(part as usize).map(std::mem::take)
        };
        pipeline
            .push(row.or_else(fetched).ok_or(Error::Damaged("a sorted event is missing"))?, run)?;
    }
    Ok(())
}
