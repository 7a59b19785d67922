//! `top`

use std::cmp::Ordering;

use super::group_by::{self, ALL_GROUPS, GroupBy, keyed_rows};
use super::{Arguments, Build, Function, count, extreme, stats, sum};
use crate::aggregate::{
    Accumulator, Aggregate, Cells, Emit, Groups, Inputs, LEFT_OUT, WHOLE, twin,
};
use crate::batch::Column;
use crate::compile::Scope;
use crate::error::Checked;
use crate::row::Value;
use crate::run::{Run, RunError};

pub(super) const TOP: Function = Function {
    name: "top",
    help: "finds the most common values of some fields",
    example: "top(url, limit=20, sum=bytes, percent=true)",
    parameters: &["field!", "limit=10", "sum", "max", "percent=false", "rest", "as"],
    build: Build::Aggregate(build),
};

fn build(arguments: &Arguments, scope: &mut Scope) -> Checked<Aggregate> {
    let (keys, mut columns) = group_by::keys(arguments, "field", scope)?;
    let limit = arguments.count("limit", 1..=ALL_GROUPS)?;
    let measure = measure(arguments, scope)?;
    let rest = match arguments.optional_text("rest")? {
        Some(label) if scope.is_nested => {
            return Err(label.span.mistake("`rest` is not supported inside a function or a list"));
        }
        label => label.map(|label| vec![Some(Value::Text(label.node.into())); keys.len()]),
    };
    stats::add_columns(&mut columns, &measure.columns, arguments.span)?;
    let has_percent = arguments.flag("percent")?;
    if has_percent {
        arguments.at_most_one_of("max", "percent")?;
        stats::add_columns(&mut columns, &[Column::number("percent")], arguments.span)?;
    }
    Ok(Aggregate::new(columns, move || Top {
        groups: GroupBy::new(&keys, &measure, limit),
        measure: measure.clone(),
        has_percent,
        rest: rest.clone(),
    }))
}

/// What values are ranked by.
fn measure(arguments: &Arguments, scope: &mut Scope) -> Checked<Aggregate> {
    arguments.at_most_one_of("sum", "max")?;
    let name = arguments.optional_text("as")?.map(|name| name.node);
    let output = |default| vec![Column::number(name.as_deref().unwrap_or(default))];
    Ok(if arguments.given("sum").is_some() {
        sum::of(arguments.column("sum", scope)?, output("_sum"), scope)
    } else if arguments.given("max").is_some() {
        extreme::of(Ordering::Greater, arguments.column("max", scope)?, output("_max"), scope)
    } else {
        count::events(name.as_deref().or(Some("_count")))
    })
}

struct Top {
    groups: GroupBy,
    measure: Aggregate,
    has_percent: bool,
    /// The keys of the row for all other values.
    rest: Option<Cells>,
}

impl Accumulator for Top {
    fn absorb(&mut self, inputs: &Inputs, parents: &Groups, run: &mut Run) -> Result<(), RunError> {
        self.groups.absorb(inputs, parents, run)
    }

    fn merge(
        &mut self,
        other: &dyn Accumulator,
        parents: &Groups,
        run: &mut Run,
    ) -> Result<(), RunError> {
        self.groups.merge(&twin::<Self>(other).groups, parents, run)
    }

    fn rank(&self, parent: u32) -> Option<f64> {
        self.groups.rank(parent)
    }

    fn rows(&self, parent: u32, run: &mut Run, emit: Emit) -> Result<(), RunError> {
        let GroupBy { grouper, inner, .. } = &self.groups;
        let total = self.has_percent.then(|| self.rank(parent)).flatten();
        let mut row = |keys, measure: &dyn Accumulator, group, run: &mut Run| {
            let share = total.and_then(|total| Value::float(100.0 * measure.rank(group)? / total));
            keyed_rows(keys, measure, group, run, &mut |mut cells, run| {
                cells.extend(self.has_percent.then(|| share.clone()));
                emit(cells, run)
            })
        };
        let mut others = self.rest.as_ref().map(|_| vec![WHOLE; grouper.count()]);
        self.groups.each_kept(parent, run, |group, run| {
            others.iter_mut().for_each(|others| others[group as usize] = LEFT_OUT);
            row(grouper.cells(group), &**inner, group, run)
        })?;
        if let (Some(keys), Some(mut others)) = (&self.rest, others) {
            others[LEFT_OUT as usize] = LEFT_OUT;
            if others.contains(&WHOLE) {
                let mut merged = self.measure.start();
                merged.merge(&**inner, &Groups { ids: Some(others), ..Groups::UNGROUPED }, run)?;
                row(keys.clone(), &*merged, WHOLE, run)?;
            }
        }
        Ok(())
    }
}
