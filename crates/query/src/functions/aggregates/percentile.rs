//! `percentile`

use kerf_segment::Numbers;

use super::sketch::{Precision, Sketch};
use super::{Arguments, Build, Function, stats};
use crate::aggregate::{Accumulator, Aggregate, Emit, Groups, Inputs, twin};
use crate::batch::Column;
use crate::compile::Scope;
use crate::error::Checked;
use crate::functions::arguments::expected;
use crate::row::Value;
use crate::run::{Run, RunError};
use crate::wire::{Carried, Wire};

pub(super) const PERCENTILE: Function = Function {
    name: "percentile",
    help: "estimates percentiles of a field's numbers",
    example: "percentile(duration_ms, percentiles=[50, 99.9])",
    parameters: &["field!", "percentiles=[50,75,99]", "accuracy=0.01", "as"],
    build: Build::Aggregate(build),
};

fn build(arguments: &Arguments, scope: &mut Scope) -> Checked<Aggregate> {
    let slot = scope.reads.numbers(arguments.column("field", scope)?);
    let prefix = arguments.optional_text("as")?.map(|name| name.node).unwrap_or_default();
    let (mut percents, mut columns) = (Vec::new(), Vec::new());
    for text in arguments.texts("percentiles")? {
        let percent = text.node.parse().ok().filter(|percent| (0.0..=100.0).contains(percent));
        percents.push(percent.ok_or_else(|| expected("a number from 0 to 100", &text))?);
        let column = Column::number(&format!("{prefix}_{}", text.node));
        stats::add_columns(&mut columns, &[column], text.span)?;
    }
    let accuracy = arguments.text("accuracy")?;
    let precision = accuracy.node.parse().ok().and_then(Precision::within);
    let precision = precision.ok_or_else(|| expected("an accuracy from 0.0001 to 1", &accuracy))?;
    let start =
        move || Percentiles { slot, precision, percents: percents.clone(), sketches: Vec::new() };
    Ok(Aggregate::new(columns, start))
}

struct Percentiles {
    slot: usize,
    precision: Precision,
    percents: Vec<f64>,
    sketches: Vec<Sketch>,
}

impl Accumulator for Percentiles {
    fn absorb(&mut self, inputs: &Inputs, groups: &Groups, run: &mut Run) -> Result<(), RunError> {
        run.budget.grow(&mut self.sketches, groups.count)?;
        let sketches = &mut self.sketches[..];
        let (holders, numbers) = &inputs.numbers[self.slot];
        let (precision, budget) = (self.precision, &mut run.budget);
        let values = numbers.to_floats();
        // Making a lane for each group takes as long as it saves on a few values.
        if sketches.len() * 8 > values.len() {
            let insert = |group: usize, value| sketches[group].insert(value, precision, budget);
            return Ok(groups.each(holders, values.into_iter(), insert)?);
        }
        let are_whole = matches!(numbers, Numbers::Scaled { scale: 0, .. });
        let mut lanes: Vec<_> = sketches.iter_mut().map(|it| it.lane(are_whole)).collect();
        let (lanes, mut unusual) = (&mut lanes[..], Vec::new());
        groups.each(holders, values.into_iter(), |group, value| {
            if !lanes[group].count(value, precision) {
                unusual.push((group, value));
            }
            Ok(())
        })?;
        let insert =
            |(group, value): (usize, f64)| sketches[group].insert(value, precision, budget);
        Ok(unusual.into_iter().try_for_each(insert)?)
    }

    fn merge(
        &mut self,
        other: &dyn Accumulator,
        groups: &Groups,
        run: &mut Run,
    ) -> Result<(), RunError> {
        run.budget.grow(&mut self.sketches, groups.count)?;
        let mut pairs = groups.pair(&twin::<Self>(other).sketches);
        Ok(pairs.try_for_each(|(group, theirs)| {
            self.sketches[group].merge(theirs, self.precision, &mut run.budget)
        })?)
    }

    fn carry(&mut self, wire: &mut Wire) -> Carried {
        wire.carry(&mut self.sketches)
    }

    fn rank(&self, group: u32) -> Option<f64> {
        self.sketches.get(group as usize)?.percentile(self.percents[0])
    }

    fn rows(&self, group: u32, run: &mut Run, emit: Emit) -> Result<(), RunError> {
        let sketch = self.sketches.get(group as usize);
        let cell = |&percent: &f64| Value::float(sketch?.percentile(percent)?);
        emit(self.percents.iter().map(cell).collect::<Vec<_>>().into(), run)
    }
}
