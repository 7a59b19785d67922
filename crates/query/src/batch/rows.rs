//! Turning a batch into rows.

use std::collections::BTreeSet;
use std::sync::Arc;

use kerf_segment::{Event, Mask, Needs, Result};

use super::{Base, Batch, Column, ID, RAWSTRING, REPOSITORY, TIMESTAMP, both};
use crate::row::{Row, Value};
use crate::run::RunError;

/// What a row takes for each of its values, beside the text.
const CELL_BYTES: u64 = size_of::<(Arc<str>, Value)>() as u64 + 16;

/// Gives an event its `#repo`, in place of any that it was stored with.
pub(crate) fn label(event: &mut Event, repository: Option<&Arc<str>>) {
    if let Some(repository) = repository {
        event.fields.retain(|(name, _)| &**name != REPOSITORY);
        event.fields.push((REPOSITORY.into(), repository.as_bytes().to_vec()));
    }
}

impl Base<'_> {
    fn whole_rows(self, rows: &Mask) -> Result<Vec<Row>> {
        Ok(match self {
            _ if !rows.any() => Vec::new(),
            Base::Rows(table) => rows.iter().map(|row| table[row].clone()).collect(),
            Base::Block(block, repository) => {
                let mut events = block.events(rows)?;
                events.iter_mut().for_each(|event| label(event, repository));
                events.into_iter().map(Row::from).collect()
            }
        })
    }

    pub(super) fn add_names(self, rows: &Mask, names: &mut BTreeSet<Arc<str>>) -> Result<()> {
        let mut add = |name: &str| {
            if !names.contains(name) {
                names.insert(name.into());
            }
        };
        match self {
            _ if !rows.any() => {}
            Base::Rows(table) => rows.iter().flat_map(|row| &table[row].0).for_each(|c| add(&c.0)),
            Base::Block(block, repository) => {
                // The caller goes on to read these fields, and cannot start again once it has taken some in.
                block.require(&Needs { everything: true, ..Needs::default() })?;
                block.info().field_names().counts.into_keys().for_each(&mut add);
                block.each_rare_field(rows, |name, _| add(name))?;
                let own =
                    [TIMESTAMP, ID, RAWSTRING].into_iter().chain(repository.map(|_| REPOSITORY));
                own.for_each(add);
            }
        }
        Ok(())
    }
}

impl Batch<'_> {
    /// `rows` with these fields, in this order; or with all that they have.
    pub fn rows(
        &self,
        rows: &Mask,
        names: Option<&[Arc<str>]>,
    ) -> std::result::Result<Vec<Row>, RunError> {
        let mut made = vec![Row::default(); rows.count()];
        let Some(names) = names else {
            let shown = both(rows, &self.shown);
            let whole = self.base.whole_rows(&self.base_rows(&shown))?;
            if self.origins.is_some() {
                let largest = whole.iter().map(Row::heap_bytes).max().unwrap_or(0);
                self.charge(largest as u64 * made.len() as u64)?;
            }
            let places = rows.compress(&shown);
            places.iter().zip(self.spread(whole, &shown)).for_each(|(at, row)| made[at] = row);
            for overlay in &self.overlays {
                let name = &overlay.column.name;
                for (row, value) in made.iter_mut().zip(self.values(name, rows)?) {
                    match (row.0.iter().position(|(held, _)| held == name), value) {
                        (Some(at), Some(value)) => row.0[at].1 = value,
                        (Some(at), None) => drop(row.0.remove(at)),
                        (None, value) => row.0.extend(value.map(|value| (name.clone(), value))),
                    }
                }
            }
            return Ok(made);
        };
        made.iter_mut().for_each(|row| row.0.reserve_exact(names.len().min(8)));
        for name in names {
            for (row, value) in made.iter_mut().zip(self.values(name, rows)?) {
                row.0.extend(value.map(|value| (name.clone(), value)));
            }
        }
        Ok(made)
    }

    /// `rows` with the fields that later steps read.
    pub fn demanded_rows(&self, rows: &Mask) -> std::result::Result<Vec<Row>, RunError> {
        let names: Vec<_> = self.demand.names.iter().cloned().collect();
        self.rows(rows, self.demand.is_listed().then_some(&names))
    }

    fn values(&self, name: &str, rows: &Mask) -> std::result::Result<Vec<Option<Value>>, RunError> {
        let overlay = self.overlay(name);
        if let (Base::Rows(table), None) = (self.base, overlay) {
            let value = |row| table[self.origin(row)].get(name).filter(|_| self.shown.get(row));
            if self.origins.is_some() {
                self.charge(rows.iter().filter_map(value).map(|v| v.heap_bytes() as u64).sum())?;
            }
            return Ok(rows.iter().map(|row| value(row).cloned()).collect());
        }
        let is_number = overlay.map_or(name == TIMESTAMP, |o| Column::is_number(&o.column));
        let coded = self.named(name, rows)?.coded(rows)?;
        let texts = || (0..coded.codes.len()).map(|at| coded.get(at));
        if overlay.is_some() || self.origins.is_some() {
            // One entry may be copied into every row.
            self.charge(texts().flatten().map(|text| text.len() as u64 + CELL_BYTES).sum())?;
        }
        Ok(texts().map(|text| Some(Value::shown(text?, is_number))).collect())
    }
}
