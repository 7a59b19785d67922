//! `min`, `max` and `range`

use std::cmp::Ordering;

use kerf_segment::{Number, Numbers};

use super::{Build, Function};
use crate::aggregate::{Accumulator, Aggregate, Emit, Groups, Inputs, WHOLE, twin};
use crate::batch::Column;
use crate::compile::Scope;
use crate::row::Value;
use crate::run::{Run, RunError};
use crate::syntax::Operator;
use crate::transform::arithmetic;
use crate::wire::{Carried, Wire};

pub(super) const MIN: Function = Function {
    name: "min",
    help: "gives the least of a field's numbers",
    example: "min(duration_ms)",
    parameters: &["field!", "as=_min"],
    build: Build::Aggregate(|arguments, scope| {
        Ok(of(Ordering::Less, arguments.column("field", scope)?, arguments.output()?, scope))
    }),
};

pub(super) const MAX: Function = Function {
    name: "max",
    help: "gives the greatest of a field's numbers",
    example: "max(duration_ms)",
    parameters: &["field!", "as=_max"],
    build: Build::Aggregate(|arguments, scope| {
        Ok(of(Ordering::Greater, arguments.column("field", scope)?, arguments.output()?, scope))
    }),
};

/// Keeps the number that compares as `wins` with all others.
pub(super) fn of(
    wins: Ordering,
    field: Column,
    output: Vec<Column>,
    scope: &mut Scope,
) -> Aggregate {
    let slot = scope.reads.extremes(field);
    Aggregate::new(output, move || Extreme { slot, wins, best: Vec::new() })
}

struct Extreme {
    slot: usize,
    wins: Ordering,
    best: Vec<Option<Number>>,
}

impl Extreme {
    #[inline]
    fn offer(&mut self, group: usize, number: Number) {
        let best = &mut self.best[group];
        if best.is_none_or(|best| arithmetic::compare(number, best) == self.wins) {
            *best = Some(number);
        }
    }

    fn of(&self, group: u32) -> Option<Number> {
        *self.best.get(group as usize)?
    }
}

impl Accumulator for Extreme {
    fn absorb(&mut self, inputs: &Inputs, groups: &Groups, run: &mut Run) -> Result<(), RunError> {
        run.budget.grow(&mut self.best, groups.count)?;
        let (holders, numbers) = &inputs.numbers[self.slot];
        let wins = self.wins;
        let mut offer = |group, number| {
            self.offer(group, number);
            Ok(())
        };
        match *numbers {
            Numbers::Scaled { ref mantissas, scale } => {
                let all = mantissas.iter().copied();
                let number = |mantissa| Number::Scaled { mantissa, scale };
                if groups.ids.is_some() {
                    groups.each(holders, all.map(number), offer)?;
                } else if let Some(best) = if wins.is_lt() { all.min() } else { all.max() } {
                    offer(WHOLE as usize, number(best))?;
                }
            }
            Numbers::Mixed(ref numbers) => groups.each(holders, numbers.iter().copied(), offer)?,
        }
        Ok(())
    }

    fn merge(
        &mut self,
        other: &dyn Accumulator,
        groups: &Groups,
        run: &mut Run,
    ) -> Result<(), RunError> {
        run.budget.grow(&mut self.best, groups.count)?;
        for (group, best) in groups.pair(&twin::<Self>(other).best) {
            best.iter().for_each(|&number| self.offer(group, number));
        }
        Ok(())
    }

    fn carry(&mut self, wire: &mut Wire) -> Carried {
        wire.carry(&mut self.best)
    }

    fn rank(&self, group: u32) -> Option<f64> {
        self.of(group).map(Number::to_f64)
    }

    fn rows(&self, group: u32, run: &mut Run, emit: Emit) -> Result<(), RunError> {
        emit(vec![self.of(group).and_then(Value::number)].into(), run)
    }
}

pub(super) const RANGE: Function = Function {
    name: "range",
    help: "gives the greatest of a field's numbers less the least",
    example: "range(duration_ms)",
    parameters: &["field!", "as=_range"],
    build: Build::Aggregate(|arguments, scope| {
        let slot = scope.reads.extremes(arguments.column("field", scope)?);
        let end = move |wins| Extreme { slot, wins, best: Vec::new() };
        Ok(Aggregate::new(arguments.output()?, move || {
            Range([Ordering::Less, Ordering::Greater].map(end))
        }))
    }),
};

struct Range([Extreme; 2]);

impl Range {
    fn of(&self, group: u32) -> Option<Number> {
        arithmetic::calculate(Operator::Subtract, self.0[1].of(group)?, self.0[0].of(group)?)
    }
}

impl Accumulator for Range {
    fn absorb(&mut self, inputs: &Inputs, groups: &Groups, run: &mut Run) -> Result<(), RunError> {
        self.0.iter_mut().try_for_each(|end| end.absorb(inputs, groups, run))
    }

    fn merge(
        &mut self,
        other: &dyn Accumulator,
        groups: &Groups,
        run: &mut Run,
    ) -> Result<(), RunError> {
        let mut ends = self.0.iter_mut().zip(&twin::<Self>(other).0);
        ends.try_for_each(|(ours, theirs)| ours.merge(theirs, groups, run))
    }

    fn carry(&mut self, wire: &mut Wire) -> Carried {
        self.0.iter_mut().try_for_each(|end| end.carry(wire))
    }

    fn rank(&self, group: u32) -> Option<f64> {
        self.of(group).map(Number::to_f64)
    }

    fn rows(&self, group: u32, run: &mut Run, emit: Emit) -> Result<(), RunError> {
        emit(vec![self.of(group).and_then(Value::number)].into(), run)
    }
}
