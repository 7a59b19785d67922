//! `avg`

use super::sum::Sum;
use super::{Arguments, Build, Function};
use crate::aggregate::{Accumulator, Aggregate, Emit, Groups, Inputs, twin};
use crate::compile::Scope;
use crate::error::Checked;
use crate::row::Value;
use crate::run::{Run, RunError};
use crate::wire::{Carried, Wire};

pub(super) const AVG: Function = Function {
    name: "avg",
    help: "gives the mean of a field's numbers",
    example: "avg(duration_ms)",
    parameters: &["field!", "as=_avg"],
    build: Build::Aggregate(build),
};

fn build(arguments: &Arguments, scope: &mut Scope) -> Checked<Aggregate> {
    let slot = scope.reads.numbers(arguments.column("field", scope)?);
    Ok(Aggregate::new(arguments.output()?, move || Mean {
        sum: Sum::new(slot),
        counts: Vec::new(),
    }))
}

struct Mean {
    sum: Sum,
    counts: Vec<u64>,
}

impl Accumulator for Mean {
    fn absorb(&mut self, inputs: &Inputs, groups: &Groups, run: &mut Run) -> Result<(), RunError> {
        run.budget.grow(&mut self.counts, groups.count)?;
        let (holders, _) = &inputs.numbers[self.sum.slot];
        groups.each(holders, 0..holders.count(), |group, _| {
            self.counts[group] += 1;
            Ok(())
        })?;
        self.sum.absorb(inputs, groups, run)
    }

    fn merge(
        &mut self,
        other: &dyn Accumulator,
        groups: &Groups,
        run: &mut Run,
    ) -> Result<(), RunError> {
        let other = twin::<Self>(other);
        run.budget.grow(&mut self.counts, groups.count)?;
        groups.pair(&other.counts).for_each(|(group, count)| self.counts[group] += count);
        self.sum.merge(&other.sum, groups, run)
    }

    fn carry(&mut self, wire: &mut Wire) -> Carried {
        wire.carry(&mut self.counts)?;
        self.sum.carry(wire)
    }

    fn rank(&self, group: u32) -> Option<f64> {
        let count = self.counts.get(group as usize).filter(|&&count| count > 0)?;
        Some(self.sum.rank(group)? / *count as f64)
    }

    fn rows(&self, group: u32, run: &mut Run, emit: Emit) -> Result<(), RunError> {
        emit(vec![self.rank(group).and_then(Value::float)].into(), run)
    }
}
