//! `count`

use kerf_segment::Mask;

use super::distinct::Distinct;
use super::{Arguments, Build, Function};
use crate::aggregate::{Accumulator, Aggregate, Emit, Groups, Inputs, WHOLE, twin};
use crate::batch::Column;
use crate::compile::Scope;
use crate::error::Checked;
use crate::row::Value;
use crate::run::{Run, RunError};
use crate::wire::{Carried, Wire};

pub(super) const COUNT: Function = Function {
    name: "count",
    help: "counts events, those that have a field, or a field's distinct values",
    example: "count(user, distinct=true)",
    parameters: &["field", "distinct=false", "as=_count"],
    build: Build::Aggregate(build),
};

fn build(arguments: &Arguments, scope: &mut Scope) -> Checked<Aggregate> {
    let output = arguments.output()?;
    if arguments.flag("distinct")? {
        let slot = scope.reads.distinct(arguments.column("field", scope)?);
        return Ok(Aggregate::new(output, move || Distinct::new(slot)));
    }
    let field = arguments.optional_text("field")?.map(|name| scope.column(&name.node));
    let slot = field.map(|column| scope.reads.present(column));
    Ok(Aggregate::new(output, move || Count { slot, counts: Vec::new() }))
}

/// Counts every event. With no column it only ranks groups.
pub(super) fn events(output: Option<&str>) -> Aggregate {
    let columns = output.map(Column::number).into_iter().collect();
    Aggregate::new(columns, || Count { slot: None, counts: Vec::new() })
}

struct Count {
    /// The field that an event must have.
    slot: Option<usize>,
    counts: Vec<u64>,
}

impl Count {
    fn of(&self, group: u32) -> u64 {
        self.counts.get(group as usize).copied().unwrap_or(0)
    }
}

impl Accumulator for Count {
    fn absorb(&mut self, inputs: &Inputs, groups: &Groups, run: &mut Run) -> Result<(), RunError> {
        run.budget.grow(&mut self.counts, groups.count)?;
        let counts = &mut self.counts[..];
        let all = Mask::all(inputs.rows);
        let rows = self.slot.map_or(&all, |slot| &inputs.present[slot]);
        let mut add = |group: usize, weight: u32| {
            counts[group] += u64::from(weight);
            Ok(())
        };
        match &inputs.weights {
            Some(weights) => groups.each(rows, weights.iter().copied(), add)?,
            None if groups.ids.is_none() => add(WHOLE as usize, rows.count() as u32)?,
            None => groups.each(rows, (0..inputs.rows).map(|_| 1), add)?,
        }
        Ok(())
    }

    fn merge(
        &mut self,
        other: &dyn Accumulator,
        groups: &Groups,
        run: &mut Run,
    ) -> Result<(), RunError> {
        run.budget.grow(&mut self.counts, groups.count)?;
        groups.pair(&twin::<Self>(other).counts).for_each(|(group, n)| self.counts[group] += n);
        Ok(())
    }

    fn carry(&mut self, wire: &mut Wire) -> Carried {
        wire.carry(&mut self.counts)
    }

    fn rank(&self, group: u32) -> Option<f64> {
        Some(self.of(group) as f64)
    }

    fn rows(&self, group: u32, run: &mut Run, emit: Emit) -> Result<(), RunError> {
        emit(vec![Some(Value::Int(self.of(group).into()))].into(), run)
    }
}
