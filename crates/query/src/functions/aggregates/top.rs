//! `top`

use std::cell::OnceCell;
use std::cmp::Ordering;
use std::mem;

use kerf_segment::Keys;

use super::group_by::{self, ALL_GROUPS, GroupBy, keyed_rows};
use super::{Arguments, Build, Function, count, extreme, stats, sum};
use crate::aggregate::{Accumulator, Aggregate, Emit, Groups, Inputs, LEFT_OUT, WHOLE, twin};
use crate::batch::Column;
use crate::compile::Scope;
use crate::error::Checked;
use crate::functions::arguments::expected;
use crate::row::Value;
use crate::run::{Run, RunError};
use crate::wire::{Carried, Wire};

pub(super) const TOP: Function = Function {
    name: "top",
    help: "finds the most common values of some fields",
    example: "top(url, limit=20, sum=bytes, percent=true)",
    parameters: &["field!", "limit=10", "sum", "max", "percent=false", "rest", "error", "as"],
    build: Build::Aggregate(build),
};

fn build(arguments: &Arguments, scope: &mut Scope) -> Checked<Aggregate> {
    let (keys, mut columns) = group_by::keys(&arguments.columns("field", scope)?, scope);
    let limit = arguments.count("limit", 1..=ALL_GROUPS)?;
    let measure = measure(arguments, scope)?;
    let rest = arguments
        .optional_text("rest")?
        .map(|label| vec![Some(Value::Text(label.node.into())); keys.len()]);
    let tolerance = arguments.optional_text("error")?.map(|text| {
        let percent = text.node.parse().ok().filter(|percent| (0.0..=100.0).contains(percent));
        percent.ok_or_else(|| expected("a number from 0 to 100", &text))
    });
    let tolerated_percent = tolerance.transpose()?.unwrap_or(0.0);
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
        tolerated_percent,
        shed: measure.start(),
        shortfall: None,
        rests: OnceCell::new(),
        held_bytes: 0,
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
    rest: Option<Vec<Option<Value>>>,
    /// A possible error within this share of the largest value goes unmentioned.
    tolerated_percent: f64,
    /// The measure of the values that were forgotten to make room.
    shed: Box<dyn Accumulator>,
    /// Once values have been forgotten, the most that any value can have lost by it.
    shortfall: Option<f64>,
    held_bytes: u64,
    rests: OnceCell<Box<dyn Accumulator>>,
}

/// What a new group takes for each key, beside its text.
const GROUP_BYTES: u64 = 100;
/// What each group takes for a moment when the vectors that hold them grow.
const GROWTH_BYTES: u64 = 16;
/// One in this many values is kept when room is made.
const KEPT_SHARE: usize = 8;

impl Top {
    /// Runs `add`, which may take `bytes`, first forgetting the smallest values if that would not fit.
    fn with_room(
        &mut self,
        bytes: u64,
        parents: &Groups,
        run: &mut Run,
        add: impl FnOnce(&mut GroupBy, &mut Run) -> Result<(), RunError>,
    ) -> Result<(), RunError> {
        let count = self.groups.grouper.count();
        let is_tight = run.budget.left_bytes() < bytes + count as u64 * GROWTH_BYTES;
        let would_help = self.held_bytes > run.budget.left_bytes() / 4;
        if is_tight && would_help && parents.ids.is_none() && count / KEPT_SHARE > self.groups.limit
        {
            self.keep_largest(count / KEPT_SHARE, run)?;
        }
        let before = run.budget.held_bytes();
        add(&mut self.groups, run)?;
        self.held_bytes = (self.held_bytes + run.budget.held_bytes()).saturating_sub(before);
        Ok(())
    }

    /// For each parent, the measure of the values past the limit. A merge passes over every group, so one
    /// serves all parents.
    fn rests(&self, run: &mut Run) -> Result<&dyn Accumulator, RunError> {
        if let Some(rests) = self.rests.get() {
            return Ok(&**rests);
        }
        let grouper = &self.groups.grouper;
        let parent = |group| if group == LEFT_OUT { LEFT_OUT } else { grouper.parent(group) };
        let mut parents: Vec<u32> = (0..grouper.count() as u32).map(parent).collect();
        let count = parents.iter().fold(WHOLE, |most, &parent| most.max(parent)) + 1;
        for parent in WHOLE..count {
            self.groups.each_kept(parent, run, |group, _| {
                parents[group as usize] = LEFT_OUT;
                Ok(())
            })?;
        }
        let mut rests = self.measure.start();
        rests.merge(
            &*self.groups.inner,
            &Groups { ids: Some(parents), count: count as usize },
            run,
        )?;
        rests.merge(&*self.shed, &Groups::UNGROUPED, run)?;
        Ok(&**self.rests.get_or_init(|| rests))
    }

    fn keep_largest(&mut self, count: usize, run: &mut Run) -> Result<(), RunError> {
        // The old groups are about to go, and the few that stay are made in the room that was held back.
        run.budget.release(mem::take(&mut self.held_bytes));
        let GroupBy { grouper, inner, .. } = &mut self.groups;
        let largest = grouper.largest(WHOLE, count, |group| inner.rank(group), &mut run.budget)?;
        let kept: Vec<u32> = largest.iter().map(|&(_, group)| group).collect();
        *self.shortfall.get_or_insert(0.0) += largest.last().map_or(0.0, |(rank, _)| rank.max(0.0));
        run.budget.free(largest);

        let before = run.budget.held_bytes();
        let (narrowed, groups) = grouper.narrowed(&kept, &mut run.budget)?;
        let mut measure = self.measure.start();
        measure.merge(&**inner, &groups, run)?;
        self.held_bytes = run.budget.held_bytes() - before;
        let lost = groups.ids.map(|ids| {
            ids.iter().map(|&id| if id == LEFT_OUT { WHOLE } else { LEFT_OUT }).collect()
        });
        self.shed.merge(&**inner, &merging(lost.unwrap_or_default()), run)?;
        (*grouper, *inner) = (narrowed, measure);
        Ok(())
    }
}

/// A merge of the groups that `ids` marks [`WHOLE`] into one.
fn merging(mut ids: Vec<u32>) -> Groups {
    ids[LEFT_OUT as usize] = LEFT_OUT;
    Groups { ids: Some(ids), ..Groups::UNGROUPED }
}

impl Accumulator for Top {
    fn absorb(&mut self, inputs: &Inputs, parents: &Groups, run: &mut Run) -> Result<(), RunError> {
        let bytes = |(_, keys): &(_, Keys)| match keys {
            Keys::Coded { entries, .. } => {
                let values = if inputs.keys.len() == 1 {
                    entries.len().min(keys.count())
                } else {
                    keys.count()
                };
                entries.byte_len() as u64 + values as u64 * GROUP_BYTES
            }
            Keys::Integers { .. } => keys.count() as u64 * GROUP_BYTES,
        };
        let bytes = inputs.keys.iter().map(bytes).sum();
        self.with_room(bytes, parents, run, |groups, run| groups.absorb(inputs, parents, run))
    }

    fn merge(
        &mut self,
        other: &dyn Accumulator,
        parents: &Groups,
        run: &mut Run,
    ) -> Result<(), RunError> {
        let other = twin::<Self>(other);
        if let Some(shortfall) = other.shortfall {
            *self.shortfall.get_or_insert(0.0) += shortfall;
            self.shed.merge(&*other.shed, parents, run)?;
        }
        self.with_room(other.held_bytes, parents, run, |groups, run| {
            groups.merge(&other.groups, parents, run)
        })
    }

    fn carry(&mut self, wire: &mut Wire) -> Carried {
        wire.carry(&mut self.shortfall)?;
        wire.carry(&mut self.held_bytes)?;
        self.shed.carry(wire)?;
        self.groups.carry(wire)
    }

    fn rank(&self, parent: u32) -> Option<f64> {
        Some(self.groups.rank(parent)? + self.shortfall.and(self.shed.rank(WHOLE)).unwrap_or(0.0))
    }

    fn rows(&self, parent: u32, run: &mut Run, emit: Emit) -> Result<(), RunError> {
        let GroupBy { grouper, inner, .. } = &self.groups;
        let total = self.has_percent.then(|| self.rank(parent)).flatten();
        let mut row = |keys, measure: &dyn Accumulator, group, run: &mut Run| {
            let share = total.and_then(|total| Value::float(100.0 * measure.rank(group)? / total));
            keyed_rows(keys, measure, group, run, &mut |mut cells, run| {
                cells.values.extend(self.has_percent.then(|| share.clone()));
                emit(cells, run)
            })
        };
        let mut largest = None;
        self.groups.each_kept(parent, run, |group, run| {
            largest = largest.or(inner.rank(group));
            row(grouper.cells(group), &**inner, group, run)
        })?;
        if let Some(keys) = &self.rest
            && grouper.children(parent).nth(self.groups.limit).is_some()
        {
            row(keys.clone(), self.rests(run)?, parent, run)?;
        }
        let tolerated = largest.unwrap_or(0.0) * self.tolerated_percent / 100.0;
        if let Some(shortfall) = self.shortfall.filter(|&shortfall| shortfall >= tolerated) {
            run.warnings.push(format!(
                "top had more values than fit in memory, so each of its figures may be up to {shortfall} too low"
            ));
        }
        Ok(())
    }
}
