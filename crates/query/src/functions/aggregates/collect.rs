//! `collect`

use super::group_by::{self, ALL_GROUPS, GroupBy};
use super::{Arguments, Build, Function, count};
use crate::aggregate::{Accumulator, Aggregate, Emit, Grouper, Groups, Inputs, twin};
use crate::batch::Column;
use crate::compile::Scope;
use crate::error::Checked;
use crate::row::Value;
use crate::run::{Run, RunError};
use crate::wire::{Carried, Wire};

pub(super) const COLLECT: Function = Function {
    name: "collect",
    help: "gathers the distinct values of some fields, in text order",
    example: "groupBy(service, function=collect([level], separator=\", \"))",
    parameters: &["fields!", "limit=2000", "multival=true", "separator=\n"],
    build: Build::Aggregate(build),
};

fn build(arguments: &Arguments, scope: &mut Scope) -> Checked<Aggregate> {
    let (keys, columns) = group_by::keys(&arguments.columns("fields", scope)?, scope);
    let limit = arguments.count("limit", 1..=ALL_GROUPS)?;
    if !arguments.flag("multival")? {
        let inner = count::events(None);
        let start =
            move || GroupBy { reports_as: Some("collect"), ..GroupBy::new(&keys, &inner, limit) };
        return Ok(Aggregate::new(columns, start));
    }
    let separator = arguments.string("separator")?;
    let columns = columns.iter().map(|column| Column::text(&column.name)).collect();
    Ok(Aggregate::new(columns, move || Collect {
        fields: keys.chunks(1).map(Grouper::new).collect(),
        limit,
        separator: separator.clone(),
    }))
}

struct Collect {
    /// A field's values within a group are its groups within that group.
    fields: Vec<Grouper>,
    limit: usize,
    separator: String,
}

impl Collect {
    fn joined(
        &self,
        field: &Grouper,
        group: u32,
        run: &mut Run,
    ) -> Result<Option<Value>, RunError> {
        let kept = field.largest(group, self.limit, |_| None, &mut run.budget)?;
        run.note_cut("collect", "values", (field.children(group).count() - kept.len()) as u64);
        let (mut joined, mut bytes) = (None::<Vec<u8>>, 0);
        for value in kept.iter().flat_map(|&(_, value)| field.cells(value)).flatten() {
            let more = (value.as_bytes().len() + self.separator.len()) as u64;
            bytes += more;
            run.budget.charge(more)?;
            joined.iter_mut().for_each(|joined| joined.extend(self.separator.bytes()));
            joined.get_or_insert_default().extend_from_slice(&value.as_bytes());
        }
        run.budget.release(bytes);
        run.budget.free(kept);
        Ok(joined.map(Value::Text))
    }
}

impl Accumulator for Collect {
    fn absorb(&mut self, inputs: &Inputs, groups: &Groups, run: &mut Run) -> Result<(), RunError> {
        Ok(self
            .fields
            .iter_mut()
            .try_for_each(|field| field.assign(inputs, groups, &mut run.budget).map(drop))?)
    }

    fn merge(
        &mut self,
        other: &dyn Accumulator,
        groups: &Groups,
        run: &mut Run,
    ) -> Result<(), RunError> {
        let mut pairs = self.fields.iter_mut().zip(&twin::<Self>(other).fields);
        Ok(pairs
            .try_for_each(|(ours, theirs)| ours.merge(theirs, groups, &mut run.budget).map(drop))?)
    }

    fn carry(&mut self, wire: &mut Wire) -> Carried {
        self.fields.iter_mut().try_for_each(|field| field.carry(wire))
    }

    fn rank(&self, group: u32) -> Option<f64> {
        Some(self.fields[0].children(group).count() as f64)
    }

    fn rows(&self, group: u32, run: &mut Run, emit: Emit) -> Result<(), RunError> {
        let values = self.fields.iter().map(|field| self.joined(field, group, run));
        emit(values.collect::<Result<Vec<_>, _>>()?.into(), run)
    }
}
