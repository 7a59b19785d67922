//! `stats`, which is also what `[a, b]` and a `function` argument mean.

use super::{Arguments, Build, Function, count, pipe};
use crate::aggregate::{Accumulator, Aggregate, Cells, Emit, Groups, Inputs, twin};
use crate::batch::{Column, Kind, TIMESTAMP};
use crate::compile::{Fields, Scope};
use crate::error::Checked;
use crate::functions::arguments::{MAX_LIST_LENGTH, elements};
use crate::run::{GroupLimit, Run, RunError};
use crate::syntax::{Expr, Span};
use crate::wire::{Carried, Wire};

pub(super) const STATS: Function = Function {
    name: "stats",
    help: "runs several aggregates over the same events",
    example: "stats([count(), avg(duration_ms)])",
    parameters: &["function=count()"],
    build: Build::Aggregate(function_argument),
};

/// The aggregates in a call's `function`.
pub(super) fn function_argument(arguments: &Arguments, scope: &mut Scope) -> Checked<Aggregate> {
    match arguments.given("function") {
        Some(functions) => list(elements(functions), scope),
        None => Ok(count::events(Some("_count"))),
    }
}

pub(crate) fn list(functions: &[Expr], scope: &mut Scope) -> Checked<Aggregate> {
    let (mut members, mut columns) = (Vec::new(), Vec::new());
    for (at, function) in functions.iter().enumerate() {
        if at == MAX_LIST_LENGTH {
            return Err(function.span.mistake(format!("a list may hold at most {at} functions")));
        }
        let member = pipe::member(function, scope)?;
        add_columns(&mut columns, &member.columns, function.span)?;
        members.push(member);
    }
    if members.len() <= 1 {
        return Ok(members.pop().unwrap_or_else(|| count::events(None)));
    }
    let others = members.iter().filter_map(|member| member.others.clone());
    let others = others.reduce(|a, b| a.or(&b, &Fields::default()));
    let start = move || List(members.iter().map(|m| (m.columns.len(), m.start())).collect());
    Ok(Aggregate::new(columns, start).with_others(others))
}

/// Adds a function's columns to those beside it. A field that two of them copy is shown once.
pub(super) fn add_columns(columns: &mut Vec<Column>, added: &[Column], span: Span) -> Checked<()> {
    for column in added {
        let is_copy = column.kind == Kind::Text || &*column.name == TIMESTAMP;
        if !is_copy && columns.iter().any(|held| held.name == column.name) {
            let name = &column.name;
            return Err(
                span.mistake(format!("two columns are named `{name}`; rename one with `as`"))
            );
        }
        if columns.len() == MAX_LIST_LENGTH {
            return Err(span.mistake(format!("a step may give at most {MAX_LIST_LENGTH} columns")));
        }
        columns.push(column.clone());
    }
    Ok(())
}

/// Each member, with its number of columns.
struct List(Vec<(usize, Box<dyn Accumulator>)>);

impl Accumulator for List {
    fn absorb(&mut self, inputs: &Inputs, groups: &Groups, run: &mut Run) -> Result<(), RunError> {
        self.0.iter_mut().try_for_each(|(_, member)| member.absorb(inputs, groups, run))
    }

    fn merge(
        &mut self,
        other: &dyn Accumulator,
        groups: &Groups,
        run: &mut Run,
    ) -> Result<(), RunError> {
        let mut pairs = self.0.iter_mut().zip(&twin::<Self>(other).0);
        pairs.try_for_each(|((_, ours), (_, theirs))| ours.merge(&**theirs, groups, run))
    }

    fn carry(&mut self, wire: &mut Wire) -> Carried {
        self.0.iter_mut().try_for_each(|(_, member)| member.carry(wire))
    }

    fn check_groups(&self, most: u64) -> Result<(), GroupLimit> {
        self.0.iter().try_for_each(|(_, member)| member.check_groups(most))
    }

    fn rank(&self, group: u32) -> Option<f64> {
        self.0[0].1.rank(group)
    }

    /// Every combination of the members' rows. A member without rows counts as one empty row.
    fn rows(&self, group: u32, run: &mut Run, emit: Emit) -> Result<(), RunError> {
        let (mut tables, mut held_bytes) = (Vec::new(), 0);
        for (width, member) in &self.0 {
            let mut table: Vec<Cells> = Vec::new();
            member.rows(group, run, &mut |mut cells, run| {
                cells.values.resize(*width, None);
                let bytes = (cells.heap_bytes() + 2 * size_of::<Cells>()) as u64;
                held_bytes += bytes;
                table.push(cells);
                Ok(run.budget.charge(bytes)?)
            })?;
            table.extend(table.is_empty().then(|| vec![None; *width].into()));
            tables.push(table);
        }
        // A later `count()` would hold none of the combinations, but they must still be few enough to make.
        let count =
            tables.iter().fold(1u64, |count, table| count.saturating_mul(table.len() as u64));
        let least_bytes = count.saturating_mul(size_of::<Cells>() as u64);
        run.budget.charge(least_bytes)?;
        run.budget.release(least_bytes);
        for combination in 0..count {
            let (mut cells, mut stride) = (Cells::default(), count);
            for table in &tables {
                stride /= table.len() as u64;
                let part = &table[(combination / stride % table.len() as u64) as usize];
                cells.values.extend_from_slice(&part.values);
                cells.others.0.extend_from_slice(&part.others.0);
            }
            emit(cells, run)?;
        }
        run.budget.release(held_bytes);
        Ok(())
    }
}
