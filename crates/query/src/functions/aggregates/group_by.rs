//! `groupBy`

use std::sync::Arc;

use super::{Arguments, Build, Function, count, stats};
use crate::aggregate::{Accumulator, Aggregate, Emit, Grouper, Groups, Inputs, Key, twin};
use crate::batch::Column;
use crate::compile::Scope;
use crate::error::Checked;
use crate::row::Value;
use crate::run::{GroupLimit, Run, RunError};
use crate::wire::{Carried, Wire};

/// Groups are numbered in 32 bits, so this limit cuts none.
pub(super) const ALL_GROUPS: usize = u32::MAX as usize;

pub(super) const GROUP_BY: Function = Function {
    name: "groupBy",
    help: "runs aggregates for each combination of some fields' values",
    example: "groupBy([service, level], function=[count(), max(duration_ms)])",
    parameters: &["field!", "function=count()", "limit"],
    build: Build::Aggregate(build),
};

fn build(arguments: &Arguments, scope: &mut Scope) -> Checked<Aggregate> {
    let limit = arguments.optional_count("limit", 1..=ALL_GROUPS)?;
    let fields = arguments.columns("field", scope)?;
    let is_guarded = limit != Some(ALL_GROUPS);
    if is_guarded && scope.is_early && !scope.is_nested && scope.guarded_keys.is_none() {
        scope.guarded_keys = Some(fields.clone());
    }
    let (keys, mut columns) = keys(&fields, scope);
    let is_count_a_key = columns.iter().any(|key| &*key.name == "_count");
    let inner = if is_count_a_key && arguments.given("function").is_none() {
        let warning =
            "`_count` is a key of groupBy, so no count is shown; add `function=count(as=n)`";
        scope.shared.warnings.push(warning.into());
        count::events(None)
    } else {
        stats::function_argument(arguments, scope)?
    };
    stats::add_columns(&mut columns, &inner.columns, arguments.span)?;
    let guarded = is_guarded.then(|| fields.iter().map(|field| field.name.to_string()).collect());
    let others = inner.others.clone();
    let start = move || GroupBy {
        guarded: Option::clone(&guarded),
        reports_as: Some("groupBy"),
        ..GroupBy::new(&keys, &inner, limit.unwrap_or(ALL_GROUPS))
    };
    Ok(Aggregate::new(columns, start).with_others(others))
}

/// The keys for these fields, and the columns that they become.
pub(super) fn keys(fields: &[Column], scope: &mut Scope) -> (Vec<Key>, Vec<Column>) {
    let key = |field: &Column| Key {
        slot: scope.reads.keys(field.clone()),
        is_number: field.is_number(),
    };
    (fields.iter().map(key).collect(), fields.iter().map(Column::copied).collect())
}

/// Emits the rows of `inner`'s group, each after `keys`. If there are none, the keys stand alone.
pub(super) fn keyed_rows(
    keys: Vec<Option<Value>>,
    inner: &dyn Accumulator,
    group: u32,
    run: &mut Run,
    emit: Emit,
) -> Result<(), RunError> {
    let mut has_rows = false;
    inner.rows(group, run, &mut |mut cells, run| {
        has_rows = true;
        cells.values = keys.iter().cloned().chain(cells.values).collect();
        emit(cells, run)
    })?;
    if has_rows { Ok(()) } else { emit(keys.into(), run) }
}

pub(super) struct GroupBy {
    pub grouper: Grouper,
    pub inner: Box<dyn Accumulator>,
    pub limit: usize,
    /// The names of the keys, if the cost guard bounds the groups.
    pub guarded: Option<Arc<[String]>>,
    /// The function to name when groups are left out, unless leaving them out is its purpose.
    pub reports_as: Option<&'static str>,
}

impl GroupBy {
    pub fn new(keys: &[Key], inner: &Aggregate, limit: usize) -> Self {
        GroupBy {
            grouper: Grouper::new(keys),
            inner: inner.start(),
            limit,
            guarded: None,
            reports_as: None,
        }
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
        if let (Some(function), true) = (self.reports_as, kept.len() == self.limit) {
            run.note_cut(
                function,
                "groups",
                (self.grouper.children(parent).count() - kept.len()) as u64,
            );
        }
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

    fn carry(&mut self, wire: &mut Wire) -> Carried {
        self.grouper.carry(wire)?;
        self.inner.carry(wire)
    }

    fn check_groups(&self, most: u64) -> Result<(), GroupLimit> {
        let groups = self.grouper.count() as u64 - 1;
        match &self.guarded {
            Some(fields) if groups > most => {
                let widest_field = fields[self.grouper.widest_key()].clone();
                Err(GroupLimit { fields: fields.to_vec(), widest_field, groups, most })
            }
            _ => self.inner.check_groups(most),
        }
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
