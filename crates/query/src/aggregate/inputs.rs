//! Reading what an aggregate step wants from a batch, or from a block's summaries.

use kerf_segment::{BlockInfo, Keys, Mask, Needs, Number, Numbers, Strings};

use super::buckets::{Bucketing, Runs};
use super::{LEFT_OUT, tally};
use crate::batch::{Batch, Column, TIMESTAMP};
use crate::row::Value;
use crate::run::{Context, RunError};
use crate::time::to_millis;

/// What the functions of one step read. Each asks for a slot, and finds its column there in [`Inputs`].
#[derive(Clone, Default)]
pub(crate) struct Reads {
    present: Vec<Column>,
    keys: Vec<Column>,
    numbers: Vec<Column>,
    /// Whether some function wants more of its numbers than the least and the greatest.
    wants_every_number: bool,
    /// Whether some function wants to know which row has which key.
    wants_every_key: bool,
    pub bucketing: Option<Bucketing>,
}

/// The matching rows of one batch, numbered from 0. Each column comes with the rows that have a value in it.
#[derive(Default)]
pub(crate) struct Inputs {
    pub rows: usize,
    /// How many events each row stands for, if not one. There are then no `present` and no `numbers`.
    pub weights: Option<Vec<u32>>,
    pub present: Vec<Mask>,
    pub keys: Vec<(Mask, Keys)>,
    pub numbers: Vec<(Mask, Numbers)>,
    pub buckets: Runs,
}

fn slot(columns: &mut Vec<Column>, column: Column) -> usize {
    columns.iter().position(|held| *held == column).unwrap_or_else(|| {
        columns.push(column);
        columns.len() - 1
    })
}

impl Reads {
    pub fn present(&mut self, column: Column) -> usize {
        slot(&mut self.present, column)
    }

    pub fn keys(&mut self, column: Column) -> usize {
        self.wants_every_key = true;
        self.distinct(column)
    }

    /// A slot in `keys` that, where nothing groups the rows, may hold each value only once.
    pub fn distinct(&mut self, column: Column) -> usize {
        slot(&mut self.keys, column)
    }

    pub fn numbers(&mut self, column: Column) -> usize {
        self.wants_every_number = true;
        self.extremes(column)
    }

    /// A slot in `numbers` that, where nothing groups the rows, may hold only the least and the greatest.
    pub fn extremes(&mut self, column: Column) -> usize {
        slot(&mut self.numbers, column)
    }

    /// How many columns are held at once.
    pub fn column_count(&self) -> usize {
        self.keys.len() + self.numbers.len()
    }

    pub fn add_needs(&self, needs: &mut Needs) {
        let columns = self.present.iter().chain(&self.keys).chain(&self.numbers);
        columns.for_each(|column| column.add_needs(needs));
        needs.times |= self.bucketing.is_some();
    }

    /// Whether it is enough to know how many rows have each value of one field.
    fn counts_suffice(&self) -> bool {
        self.keys.len() <= 1 && self.present.is_empty() && self.numbers.is_empty()
    }

    pub fn of_batch(
        &self,
        batch: Batch,
        rows: &Mask,
        context: &Context,
    ) -> Result<Inputs, RunError> {
        let count = rows.count();
        let renumbered = |holders: &Mask| {
            let mut holders = holders.clone();
            holders.and(rows);
            match holders.count() {
                held if held == count => Mask::all(count),
                _ if count == rows.len() => holders,
                _ => rows.compress(&holders),
            }
        };
        let mut inputs = Inputs { rows: count, ..Inputs::default() };
        for column in &self.present {
            inputs.present.push(renumbered(batch.field(column, rows)?.present()));
        }
        let is_grouped = self.wants_every_key || self.bucketing.is_some();
        for column in &self.keys {
            let field = batch.field(column, rows)?;
            inputs.keys.push(if is_grouped {
                (renumbered(field.present()), field.keys(rows)?)
            } else {
                let values = field.distinct(rows)?;
                (Mask::all(values.count()), values)
            });
        }
        for column in &self.numbers {
            let (holders, numbers) = batch.field(column, rows)?.numbers(rows)?;
            inputs.numbers.push((renumbered(&holders), numbers));
        }
        if let Some(bucketing) = &self.bucketing {
            let buckets = bucketing.over(context)?;
            inputs.buckets = match batch {
                Batch::Block(block) => buckets.runs(block, rows)?,
                Batch::Rows(table) => {
                    let bucket = |row: usize| match table[row].get(TIMESTAMP) {
                        Some(&Value::Int(time)) => {
                            time.try_into().map_or(LEFT_OUT, |t| buckets.at(t))
                        }
                        _ => LEFT_OUT,
                    };
                    rows.iter().map(|row| (bucket(row), 1)).collect()
                }
            };
        }
        Ok(if is_grouped && self.counts_suffice() { tally::collapsed(inputs) } else { inputs })
    }

    pub fn of_summaries(
        &self,
        info: &BlockInfo,
        context: &Context,
    ) -> Result<Option<Inputs>, RunError> {
        if self.counts_suffice() {
            return self.of_value_counts(info, context);
        }
        if self.wants_every_number || !self.keys.is_empty() || self.bucketing.is_some() {
            return Ok(None);
        }
        // Nothing groups the rows, so it does not matter which of them hold the values.
        let mut inputs = Inputs { rows: info.rows(), ..Inputs::default() };
        for column in &self.present {
            let Some(summary) = column.summary(info)? else { return Ok(None) };
            let count = info.rows().min(summary.count as usize);
            inputs.present.push(Mask::range(info.rows(), 0..count));
        }
        for column in &self.numbers {
            let Some(summary) = column.summary(info)? else { return Ok(None) };
            let ends: Vec<Number> = summary.numbers.iter().flat_map(|n| [n.min, n.max]).collect();
            inputs.numbers.push((Mask::all(ends.len()), Numbers::Mixed(ends)));
        }
        Ok(Some(inputs))
    }

    /// A row for each value of the one key, and a last row for the events that lack it.
    fn of_value_counts(
        &self,
        info: &BlockInfo,
        context: &Context,
    ) -> Result<Option<Inputs>, RunError> {
        let (mut inputs, mut weights) = (Inputs::default(), Vec::new());
        let mut lacking = info.rows() as u32;
        if let Some(column) = self.keys.first() {
            let Some(summary) = column.summary(info)? else { return Ok(None) };
            let absent = (summary.count == 0).then(Vec::new);
            let Some(counts) = summary.value_counts.or(absent) else { return Ok(None) };
            let mut entries = Strings::new();
            for (value, count) in counts.iter().filter(|(_, count)| *count > 0) {
                entries.push(value);
                weights.push(*count);
                lacking = lacking.saturating_sub(*count);
            }
            let holders = Mask::range(weights.len() + usize::from(lacking > 0), 0..weights.len());
            let codes = (0..weights.len() as u32).collect();
            inputs.keys.push((holders, Keys::Coded { codes, entries }));
        }
        weights.extend((lacking > 0).then_some(lacking));
        if let Some(bucketing) = &self.bucketing {
            let buckets = bucketing.over(context)?;
            let [first, last] =
                [info.min_time(), info.max_time()].map(|t| buckets.at(to_millis(t)));
            if first != last || first == LEFT_OUT {
                return Ok(None);
            }
            inputs.buckets.push((first, weights.len()));
        }
        Ok(Some(Inputs { rows: weights.len(), weights: Some(weights), ..inputs }))
    }
}
