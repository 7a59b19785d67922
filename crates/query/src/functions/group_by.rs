//! `groupBy`

use super::{Arguments, Build, Function, stats};
use crate::aggregate::{Accumulator, Aggregate, Cells, Emit, Grouper, Groups, Inputs, Key, twin};
use crate::batch::{Column, Kind};
use crate::compile::Scope;
use crate::error::Checked;
use crate::run::{Run, RunError};

/// Groups are numbered in 32 bits, so this limit cuts none.
pub(super) const ALL_GROUPS: usize = u32::MAX as usize;

pub(super) const GROUP_BY: Function = Function {
    name: "groupBy",
    help: "runs aggregates for each combination of some fields' values",
    example: "groupBy([service, level], function=[count(), max(duration_ms)])",
    parameters: &["field!", "function=count()", "limit=max"],
    build: Build::Aggregate(build),
};

fn build(arguments: &Arguments, scope: &mut Scope) -> Checked<Aggregate> {
    let (keys, mut columns) = keys(arguments, "field", scope)?;
    let inner = stats::function_argument(arguments, scope)?;
    stats::add_columns(&mut columns, &inner.columns, arguments.span)?;
    let limit = arguments.count("limit", 1..=ALL_GROUPS)?;
    Ok(Aggregate::new(columns, move || GroupBy::new(&keys, &inner, limit)))
}

/// The fields to group by, and the columns that they become.
pub(super) fn keys(
    arguments: &Arguments,
    name: &str,
    scope: &mut Scope,
) -> Checked<(Vec<Key>, Vec<Column>)> {
    let columns = arguments.columns(name, scope)?;
    let key = |column: &Column| Key {
        slot: scope.reads.keys(column.clone()),
        is_number: column.kind == Kind::Number,
    };
    let keys = columns.iter().map(key).collect();
    // `top` writes its `rest` label even under a field that no row has.
    let output = |column: Column| match column.kind {
        Kind::Dropped => Column { kind: Kind::Text, ..column },
        _ => column,
    };
    Ok((keys, columns.into_iter().map(output).collect()))
}

/// Emits the rows of `inner`'s group, each after `keys`. If there are none, the keys stand alone.
pub(super) fn keyed_rows(
    keys: Cells,
    inner: &dyn Accumulator,
    group: u32,
    run: &mut Run,
    emit: Emit,
) -> Result<(), RunError> {
    let mut has_rows = false;
    inner.rows(group, run, &mut |cells, run| {
        has_rows = true;
        emit(keys.iter().cloned().chain(cells).collect(), run)
    })?;
    if has_rows { Ok(()) } else { emit(keys, run) }
}

pub(super) struct GroupBy {
    pub grouper: Grouper,
    pub inner: Box<dyn Accumulator>,
    limit: usize,
}

impl GroupBy {
    pub fn new(keys: &[Key], inner: &Aggregate, limit: usize) -> Self {
        GroupBy { grouper: Grouper::new(keys), inner: inner.start(), limit }
    }

    /// Visits the groups of `parent` that are within the limit, largest first.
    pub fn each_kept(
        &self,
        parent: u32,
        run: &mut Run,
        mut visit: impl FnMut(u32, &mut Run) -> Result<(), RunError>,
    ) -> Result<(), RunError> {
        let rank = |group| self.inner.rank(group);
        let kept = self.grouper.largest(parent, self.limit, rank, &mut run.budget)?;
        kept.iter().try_for_each(|&(_, group)| visit(group, run))?;
        run.budget.free(kept);
        Ok(())
    }
}

impl Accumulator for GroupBy {
    fn absorb(&mut self, inputs: &Inputs, parents: &Groups, run: &mut Run) -> Result<(), RunError> {
        let groups = self.grouper.assign(inputs, parents, &mut run.budget)?;
        self.inner.absorb(inputs, &groups, run)
    }

    fn merge(
        &mut self,
        other: &dyn Accumulator,
        parents: &Groups,
        run: &mut Run,
    ) -> Result<(), RunError> {
        let other = twin::<Self>(other);
        let groups = self.grouper.merge(&other.grouper, parents, &mut run.budget)?;
        self.inner.merge(&*other.inner, &groups, run)
    }

    fn rank(&self, parent: u32) -> Option<f64> {
        let ranks = self.grouper.children(parent).filter_map(|group| self.inner.rank(group));
        ranks.reduce(|sum, rank| sum + rank)
    }

    fn rows(&self, parent: u32, run: &mut Run, emit: Emit) -> Result<(), RunError> {
        self.each_kept(parent, run, |group, run| {
            keyed_rows(self.grouper.cells(group), &*self.inner, group, run, emit)
        })
    }
}
