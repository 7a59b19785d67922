//! `selectLast`, `selectFromMax` and `selectFromMin`: fields of the one row of each group that ranks highest.

use std::cmp::Ordering;

use kerf_segment::{EventId, Mask, Number};

use super::{Arguments, Build, Function};
use crate::aggregate::{Accumulator, Aggregate, Emit, Groups, Inputs, twin};
use crate::batch::{Column, ID, MISSING, TIMESTAMP, each_number};
use crate::compile::Scope;
use crate::error::Checked;
use crate::row::Value;
use crate::run::{Budget, OverBudget, Run, RunError};
use crate::transform::arithmetic;
use crate::wire::{Carried, Wire};

pub(super) const SELECT_LAST: Function = Function {
    name: "selectLast",
    help: "gives each field's value in the newest event that has it",
    example: "groupBy(service, function=selectLast([level, url]))",
    parameters: &["fields!"],
    build: Build::Aggregate(|arguments, scope| {
        Ok(picks(arguments.columns("fields", scope)?, None, scope))
    }),
};

pub(super) const SELECT_FROM_MAX: Function = Function {
    name: "selectFromMax",
    help: "gives some fields of the event in which a field is greatest",
    example: "selectFromMax(duration_ms, include=[url, duration_ms])",
    parameters: &["field!", "include!"],
    build: Build::Aggregate(|arguments, scope| from_extreme(Ordering::Greater, arguments, scope)),
};

pub(super) const SELECT_FROM_MIN: Function = Function {
    name: "selectFromMin",
    help: "gives some fields of the event in which a field is least",
    example: "selectFromMin(@timestamp, include=[url])",
    parameters: &["field!", "include!"],
    build: Build::Aggregate(|arguments, scope| from_extreme(Ordering::Less, arguments, scope)),
};

fn from_extreme(wins: Ordering, arguments: &Arguments, scope: &mut Scope) -> Checked<Aggregate> {
    let slot = scope.reads.numbers(arguments.column("field", scope)?);
    Ok(picks(arguments.columns("include", scope)?, Some((slot, wins)), scope))
}

fn picks(fields: Vec<Column>, by: Option<(usize, Ordering)>, scope: &mut Scope) -> Aggregate {
    scope.reads.stamps = Some(scope.column(TIMESTAMP));
    scope.demand(|demand| demand.order = true);
    if !scope.is_early {
        scope.column(ID);
    }
    let slots: Vec<_> =
        fields.iter().map(|field| (scope.reads.values(field.clone()), field.is_number())).collect();
    let start = move || {
        let field = |&(slot, is_number)| Field { slot, is_number, by, best: Vec::new() };
        Picks(slots.iter().map(field).collect())
    };
    Aggregate::new(fields.iter().map(Column::copied).collect(), start)
}

/// A row's number, if rows go by one, and its place in time.
type Standing = (Option<Number>, EventId);

struct Field {
    slot: usize,
    is_number: bool,
    /// The numbers to go by, and how the winner compares. Rows that tie go by time, and the newest wins.
    by: Option<(usize, Ordering)>,
    best: Vec<Option<(Standing, Option<Vec<u8>>)>>,
}

impl Field {
    #[inline]
    fn beats(&self, group: usize, (number, stamp): Standing) -> bool {
        self.best[group].as_ref().is_none_or(|((best, best_stamp), _)| {
            match number.zip(*best).map_or(Ordering::Equal, |(a, b)| arithmetic::compare(a, b)) {
                Ordering::Equal => stamp >= *best_stamp,
                order => self.by.is_some_and(|(_, wins)| order == wins),
            }
        })
    }

    fn keep(
        &mut self,
        group: usize,
        value: Option<&[u8]>,
        budget: &mut Budget,
    ) -> Result<(), OverBudget> {
        let bytes = |value: Option<&[u8]>| value.map_or(0, |text| text.len() as u64 + 16);
        if let Some((_, held)) = &mut self.best[group] {
            budget.charge(bytes(value))?;
            budget.release(bytes(held.as_deref()));
            *held = value.map(<[u8]>::to_vec);
        }
        Ok(())
    }

    #[inline]
    fn offer(&mut self, group: usize, standing: Standing) -> bool {
        let wins = self.beats(group, standing);
        if wins {
            self.best[group].get_or_insert((standing, None)).0 = standing;
        }
        wins
    }

    fn absorb(
        &mut self,
        inputs: &Inputs,
        groups: &Groups,
        budget: &mut Budget,
    ) -> Result<(), OverBudget> {
        budget.grow(&mut self.best, groups.count)?;
        let values = &inputs.values[self.slot];
        // A value is copied only once its row has outlasted the rest of the batch.
        let mut leaders = Vec::new();
        let by = self.by;
        let mut offer = |group, (row, number): (usize, Option<Number>)| {
            if self.offer(group, (number, inputs.stamps[row])) {
                leaders.push((group, row));
            }
            Ok(())
        };
        match by {
            Some((slot, _)) => {
                let (holders, numbers) = &inputs.numbers[slot];
                groups.each(
                    holders,
                    holders.iter().zip(each_number(numbers).map(Some)),
                    &mut offer,
                )?;
            }
            None => {
                let holders = Mask::from_values(&values.codes, |&code| code != MISSING);
                groups.each(&holders, holders.iter().map(|row| (row, None)), &mut offer)?;
            }
        }
        let mut done = Mask::none(groups.count);
        for (group, row) in leaders.into_iter().rev() {
            if !done.get(group) {
                done.set(group);
                self.keep(group, values.get(row), budget)?;
            }
        }
        Ok(())
    }
}

struct Picks(Vec<Field>);

impl Accumulator for Picks {
    fn absorb(&mut self, inputs: &Inputs, groups: &Groups, run: &mut Run) -> Result<(), RunError> {
        Ok(self.0.iter_mut().try_for_each(|field| field.absorb(inputs, groups, &mut run.budget))?)
    }

    fn merge(
        &mut self,
        other: &dyn Accumulator,
        groups: &Groups,
        run: &mut Run,
    ) -> Result<(), RunError> {
        for (ours, theirs) in self.0.iter_mut().zip(&twin::<Self>(other).0) {
            run.budget.grow(&mut ours.best, groups.count)?;
            for (group, best) in groups.pair(&theirs.best) {
                if let Some((standing, value)) = best
                    && ours.offer(group, *standing)
                {
                    ours.keep(group, value.as_deref(), &mut run.budget)?;
                }
            }
        }
        Ok(())
    }

    fn carry(&mut self, wire: &mut Wire) -> Carried {
        self.0.iter_mut().try_for_each(|field| wire.carry(&mut field.best))
    }

    /// The picked values are not sizes, so such groups come in order of their keys.
    fn rank(&self, _: u32) -> Option<f64> {
        None
    }

    fn rows(&self, group: u32, run: &mut Run, emit: Emit) -> Result<(), RunError> {
        let value = |field: &Field| {
            let (_, text) = field.best.get(group as usize)?.as_ref()?;
            Some(Value::shown(text.as_deref()?, field.is_number))
        };
        emit(self.0.iter().map(value).collect::<Vec<_>>().into(), run)
    }
}
