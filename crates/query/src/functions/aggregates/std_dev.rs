//! `stdDev`

use serde::{Deserialize, Serialize};

use super::{Build, Function};
use crate::aggregate::{Accumulator, Aggregate, Emit, Groups, Inputs, twin};
use crate::batch::each_number;
use crate::row::Value;
use crate::run::{Run, RunError};
use crate::wire::{Carried, Wire};

pub(super) const STD_DEV: Function = Function {
    name: "stdDev",
    help: "gives the population standard deviation of a field's numbers",
    example: "stdDev(duration_ms)",
    parameters: &["field!", "as=_stddev"],
    build: Build::Aggregate(|arguments, scope| {
        let slot = scope.reads.numbers(arguments.column("field", scope)?);
        Ok(Aggregate::new(arguments.output()?, move || Deviation { slot, groups: Vec::new() }))
    }),
};

/// Sums of distances from a group's first number. Squares of the numbers themselves would drown a small spread.
#[derive(Default, Clone, Copy, Serialize, Deserialize)]
struct Moments {
    count: f64,
    origin: f64,
    sum: f64,
    squares: f64,
}

impl Moments {
    #[inline]
    fn add(&mut self, other: Moments) {
        if self.count == 0.0 {
            self.origin = other.origin;
        }
        let shift = other.origin - self.origin;
        self.count += other.count;
        self.sum += other.sum + other.count * shift;
        self.squares += other.squares + shift * (2.0 * other.sum + other.count * shift);
    }
}

struct Deviation {
    slot: usize,
    groups: Vec<Moments>,
}

impl Accumulator for Deviation {
    fn absorb(&mut self, inputs: &Inputs, groups: &Groups, run: &mut Run) -> Result<(), RunError> {
        run.budget.grow(&mut self.groups, groups.count)?;
        let (holders, numbers) = &inputs.numbers[self.slot];
        Ok(groups.each(holders, each_number(numbers), |group, number| {
            self.groups[group].add(Moments {
                count: 1.0,
                origin: number.to_f64(),
                ..Moments::default()
            });
            Ok(())
        })?)
    }

    fn merge(
        &mut self,
        other: &dyn Accumulator,
        groups: &Groups,
        run: &mut Run,
    ) -> Result<(), RunError> {
        run.budget.grow(&mut self.groups, groups.count)?;
        let theirs =
            groups.pair(&twin::<Self>(other).groups).filter(|(_, theirs)| theirs.count > 0.0);
        theirs.for_each(|(group, theirs)| self.groups[group].add(*theirs));
        Ok(())
    }

    fn carry(&mut self, wire: &mut Wire) -> Carried {
        wire.carry(&mut self.groups)
    }

    fn rank(&self, group: u32) -> Option<f64> {
        let Moments { count, sum, squares, .. } =
            self.groups.get(group as usize).filter(|m| m.count > 0.0)?;
        let deviation = ((squares - sum * sum / count) / count).max(0.0).sqrt();
        // The digits after these depend on the order of the rows.
        format!("{deviation:.9e}").parse().ok()
    }

    fn rows(&self, group: u32, run: &mut Run, emit: Emit) -> Result<(), RunError> {
        emit(vec![self.rank(group).and_then(Value::float)].into(), run)
    }
}
