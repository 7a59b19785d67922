//! `sum`

use kerf_segment::{Mask, Number, Numbers};
use serde::{Deserialize, Serialize};

use super::{Arguments, Build, Function};
use crate::aggregate::{Accumulator, Aggregate, Emit, Groups, Inputs, twin};
use crate::batch::Column;
use crate::compile::Scope;
use crate::error::Checked;
use crate::row::Value;
use crate::run::{Budget, OverBudget, Run, RunError};
use crate::wire::{Carried, Wire};

pub(super) const SUM: Function = Function {
    name: "sum",
    help: "adds up a field's numbers",
    example: "sum(bytes)",
    parameters: &["field!", "as=_sum"],
    build: Build::Aggregate(build),
};

fn build(arguments: &Arguments, scope: &mut Scope) -> Checked<Aggregate> {
    Ok(of(arguments.column("field", scope)?, arguments.output()?, scope))
}

pub(super) fn of(field: Column, output: Vec<Column>, scope: &mut Scope) -> Aggregate {
    let slot = scope.reads.numbers(field);
    Aggregate::new(output, move || Sum::new(slot))
}

/// Integers and decimals add up exactly, and so alike in any order.
pub(super) struct Sum {
    pub slot: usize,
    /// By scale and then by group. With the scales apart, no number of 64-bit mantissas can overflow.
    mantissas: Vec<Vec<i128>>,
    floats: Vec<FloatSum>,
}

/// A sum that carries what rounding has taken from it, so that the order of its terms hardly ever shows.
#[derive(Default, Clone, Copy, Serialize, Deserialize)]
struct FloatSum {
    sum: f64,
    lost: f64,
}

impl FloatSum {
    #[inline]
    fn add(&mut self, term: f64) {
        let sum = self.sum + term;
        let taken = sum - self.sum;
        self.lost += (self.sum - (sum - taken)) + (term - taken);
        self.sum = sum;
    }
}

impl Sum {
    pub fn new(slot: usize) -> Self {
        Sum { slot, mantissas: Vec::new(), floats: Vec::new() }
    }

    fn at_scale(
        &mut self,
        scale: u8,
        groups: usize,
        budget: &mut Budget,
    ) -> Result<&mut [i128], OverBudget> {
        budget.grow(&mut self.mantissas, usize::from(scale) + 1)?;
        let sums = &mut self.mantissas[usize::from(scale)];
        budget.grow(sums, groups)?;
        Ok(sums)
    }

    fn add(
        &mut self,
        (holders, numbers): &(Mask, Numbers),
        groups: &Groups,
        budget: &mut Budget,
    ) -> Result<(), OverBudget> {
        match numbers {
            Numbers::Scaled { mantissas, scale } => {
                let sums = self.at_scale(*scale, groups.count, budget)?;
                groups.each(holders, mantissas.iter(), |group, &mantissa| {
                    sums[group] += i128::from(mantissa);
                    Ok(())
                })
            }
            Numbers::Mixed(numbers) => {
                budget.grow(&mut self.floats, groups.count)?;
                groups.each(holders, numbers.iter(), |group, number| {
                    match *number {
                        Number::Scaled { mantissa, scale } => {
                            self.at_scale(scale, groups.count, budget)?[group] +=
                                i128::from(mantissa);
                        }
                        Number::Float(float) => self.floats[group].add(float),
                    }
                    Ok(())
                })
            }
        }
    }

    /// `None` if the sum is too large for a float.
    pub fn value(&self, group: u32) -> Option<Value> {
        let parts = self.mantissas.iter().zip(0u8..).filter_map(|(sums, scale)| {
            Some((*sums.get(group as usize).filter(|&&sum| sum != 0)?, scale))
        });
        let exact = parts.clone().try_fold((0i128, 0u8), |(total, coarser), (sum, scale)| {
            let widened = total.checked_mul(10i128.checked_pow((scale - coarser).into())?)?;
            Some((widened.checked_add(sum)?, scale))
        });
        let float = self.floats.get(group as usize).map_or(0.0, |floats| floats.sum + floats.lost);
        match exact {
            Some((total, scale)) if float == 0.0 => Value::decimal(total, scale),
            Some((total, scale)) => Value::float(float + Value::decimal(total, scale)?.to_f64()?),
            _ => {
                let parts = parts.filter_map(|(sum, scale)| Value::decimal(sum, scale)?.to_f64());
                Value::float(float + parts.sum::<f64>())
            }
        }
    }
}

impl Accumulator for Sum {
    fn absorb(&mut self, inputs: &Inputs, groups: &Groups, run: &mut Run) -> Result<(), RunError> {
        Ok(self.add(&inputs.numbers[self.slot], groups, &mut run.budget)?)
    }

    fn merge(
        &mut self,
        other: &dyn Accumulator,
        groups: &Groups,
        run: &mut Run,
    ) -> Result<(), RunError> {
        let other = twin::<Self>(other);
        for (theirs, scale) in other.mantissas.iter().zip(0..).filter(|(sums, _)| !sums.is_empty())
        {
            let ours = self.at_scale(scale, groups.count, &mut run.budget)?;
            groups.pair(theirs).for_each(|(group, sum)| ours[group] += sum);
        }
        if !other.floats.is_empty() {
            run.budget.grow(&mut self.floats, groups.count)?;
            for (group, theirs) in groups.pair(&other.floats) {
                self.floats[group].add(theirs.sum);
                self.floats[group].lost += theirs.lost;
            }
        }
        Ok(())
    }

    fn carry(&mut self, wire: &mut Wire) -> Carried {
        wire.carry(&mut self.mantissas)?;
        wire.carry(&mut self.floats)
    }

    fn rank(&self, group: u32) -> Option<f64> {
        self.value(group)?.to_f64()
    }

    fn rows(&self, group: u32, run: &mut Run, emit: Emit) -> Result<(), RunError> {
        emit(vec![self.value(group)].into(), run)
    }
}
