//! `fieldstats`

use std::collections::BTreeMap;
use std::sync::Arc;

use kerf_segment::SortSmall;

use super::distinct::Distinct;
use super::group_by::ALL_GROUPS;
use super::{Arguments, Build, Function};
use crate::aggregate::{
    Accumulator, Aggregate, Emit, Grouper, Groups, Inputs, Key, LEFT_OUT, WHOLE, twin,
};
use crate::batch::{Column, both};
use crate::compile::Scope;
use crate::error::Checked;
use crate::row::Value;
use crate::run::{Run, RunError};
use crate::wire::{Carried, Wire};

const TYPE: &str = "#type";
/// What a field takes beside its name and its counts.
const FIELD_BYTES: u64 = 256;

pub(super) const FIELD_STATS: Function = Function {
    name: "fieldstats",
    help: "counts the events that have each field, and its distinct values, for each `#type`",
    example: "fieldstats(limit=20)",
    parameters: &["limit=200"],
    build: Build::Aggregate(build),
};

fn build(arguments: &Arguments, scope: &mut Scope) -> Checked<Aggregate> {
    if scope.is_nested {
        return Err(arguments.span.mistake("`fieldstats` must be a step of its own"));
    }
    scope.demand(|demand| demand.everything = true);
    scope.reads.wants_batch = true;
    let key = Key { slot: scope.reads.keys(scope.fields.column(TYPE)), is_number: false };
    let limit = arguments.count("limit", 1..=ALL_GROUPS)?;
    let columns = vec![
        Column::text(TYPE),
        Column::text("field"),
        Column::number("_count"),
        Column::number("distinct"),
    ];
    Ok(Aggregate::new(columns, move || FieldStats {
        types: Grouper::new(&[key]),
        fields: BTreeMap::new(),
        limit,
    }))
}

/// A type's group is one more than `types` says, which leaves one for the events that have none.
struct FieldStats {
    types: Grouper,
    fields: BTreeMap<Arc<str>, (Vec<u64>, Distinct)>,
    limit: usize,
}

fn unseen() -> (Vec<u64>, Distinct) {
    (Vec::new(), Distinct::new(0))
}

fn shifted(types: Groups) -> Vec<u32> {
    types.ids.into_iter().flatten().map(|id| id + 1).collect()
}

impl FieldStats {
    fn field(
        &mut self,
        name: &Arc<str>,
        run: &mut Run,
    ) -> Result<&mut (Vec<u64>, Distinct), RunError> {
        if !self.fields.contains_key(name) {
            run.budget.charge(FIELD_BYTES + name.len() as u64)?;
        }
        let field = self.fields.entry(name.clone()).or_insert_with(unseen);
        run.budget.grow(&mut field.0, self.types.count() + 1)?;
        Ok(field)
    }
}

impl Accumulator for FieldStats {
    fn absorb(&mut self, inputs: &Inputs, whole: &Groups, run: &mut Run) -> Result<(), RunError> {
        let Some((batch, rows)) = &inputs.batch else { return Ok(()) };
        let ids = shifted(self.types.assign(inputs, whole, &mut run.budget)?);
        let groups = Groups { ids: Some(ids), count: self.types.count() + 1 };
        for name in batch.names(rows)? {
            let vector = batch.named(&name, rows)?;
            let holders = rows.compress(&both(rows, vector.present()));
            let (counts, distinct) = self.field(&name, run)?;
            groups.each(&holders, 0..holders.count(), |group, _| {
                counts[group] += 1;
                Ok(())
            })?;
            distinct.absorb(
                &Inputs { keys: vec![(holders, vector.keys(rows)?)], ..Inputs::default() },
                &groups,
                run,
            )?;
        }
        Ok(())
    }

    fn merge(
        &mut self,
        other: &dyn Accumulator,
        whole: &Groups,
        run: &mut Run,
    ) -> Result<(), RunError> {
        let other = twin::<Self>(other);
        let ids = shifted(self.types.merge(&other.types, whole, &mut run.budget)?);
        let groups =
            Groups { ids: Some([&[LEFT_OUT], &ids[..]].concat()), count: self.types.count() + 1 };
        for (name, (their_counts, their_distinct)) in &other.fields {
            let (counts, distinct) = self.field(name, run)?;
            groups.pair(their_counts).for_each(|(group, count)| counts[group] += count);
            distinct.merge(their_distinct, &groups, run)?;
        }
        Ok(())
    }

    fn carry(&mut self, wire: &mut Wire) -> Carried {
        self.types.carry(wire)?;
        let mut names: Vec<Arc<str>> = self.fields.keys().cloned().collect();
        wire.carry(&mut names)?;
        names.into_iter().try_for_each(|name| {
            let (counts, distinct) = self.fields.entry(name).or_insert_with(unseen);
            wire.carry(counts)?;
            distinct.carry(wire)
        })
    }

    /// It is a step of its own, so nothing orders groups by it.
    fn rank(&self, _: u32) -> Option<f64> {
        None
    }

    fn rows(&self, _: u32, run: &mut Run, emit: Emit) -> Result<(), RunError> {
        let mut rows = Vec::new();
        for (name, (counts, distinct)) in &self.fields {
            for (&count, group) in counts.iter().zip(0u32..).filter(|(count, _)| **count > 0) {
                let kind = self.types.cells(group - WHOLE).pop().flatten();
                run.budget.push(&mut rows, (count, name, kind, distinct.rank(group)))?;
            }
        }
        let spelled = |kind: &Option<Value>| kind.as_ref().map(Value::to_string);
        rows.sort_small_by(|a, b| {
            (b.0, a.1).cmp(&(a.0, b.1)).then_with(|| spelled(&a.2).cmp(&spelled(&b.2)))
        });
        run.note_cut("fieldstats", "rows", rows.len().saturating_sub(self.limit) as u64);
        rows.into_iter().take(self.limit).try_for_each(|(count, name, kind, distinct)| {
            let name = Value::Text(name.as_bytes().into());
            emit(
                vec![
                    kind,
                    Some(name),
                    Some(Value::Int(count.into())),
                    distinct.and_then(Value::float),
                ]
                .into(),
                run,
            )
        })
    }
}
