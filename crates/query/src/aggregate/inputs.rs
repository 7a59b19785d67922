//! Reading what an aggregate step wants from a batch, or from a block's summaries.

use kerf_segment::{BlockInfo, EventId, Keys, Mask, Number, Numbers, Strings};

use super::buckets::{Bucketing, Runs};
use super::{LEFT_OUT, tally};
use crate::batch::{Batch, Coded, Column, Vector, each_number};
use crate::run::{Context, RunError};
use crate::time::to_millis;
use crate::transform::Transform;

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
    values: Vec<Column>,
    /// The steps of each `{ }`, and what the aggregate after them reads.
    nested: Vec<(Transform, Reads)>,
    /// Whether a function further out groups the rows.
    is_inner: bool,
    /// The `@timestamp` to order rows by, if some function does.
    pub stamps: Option<Column>,
    /// Whether some function keeps rows whole.
    pub wants_batch: bool,
    /// With the `@timestamp` to go by.
    pub bucketing: Option<(Bucketing, Column)>,
}

/// The matching rows of one batch, numbered from 0. Each column comes with the rows that have a value in it.
#[derive(Default)]
pub(crate) struct Inputs<'a> {
    pub rows: usize,
    /// How many events each row stands for, if not one. There are then no `present` and no `numbers`.
    pub weights: Option<Vec<u32>>,
    pub present: Vec<Mask>,
    pub keys: Vec<(Mask, Keys)>,
    pub numbers: Vec<(Mask, Numbers)>,
    pub buckets: Runs,
    /// A code for every row.
    pub values: Vec<Coded>,
    pub stamps: Vec<EventId>,
    pub batch: Option<(Batch<'a>, Mask)>,
    /// Each with the row here that each of its rows came from.
    pub nested: Vec<(Vec<u32>, Inputs<'a>)>,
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

    pub fn values(&mut self, column: Column) -> usize {
        slot(&mut self.values, column)
    }

    pub fn nested(&mut self, before: Transform, reads: Reads) -> usize {
        self.nested.push((before, Reads { is_inner: true, ..reads }));
        self.nested.len() - 1
    }

    /// How many columns are held at once.
    pub fn column_count(&self) -> usize {
        let nested: usize = self.nested.iter().map(|(_, reads)| 1 + reads.column_count()).sum();
        self.keys.len() + self.numbers.len() + self.values.len() + nested
    }

    /// Whether some function looks at rows one by one.
    fn wants_rows(&self) -> bool {
        self.is_inner || self.wants_batch || self.stamps.is_some() || !self.nested.is_empty()
    }

    /// Whether it is enough to know how many rows have each value of one field.
    fn counts_suffice(&self) -> bool {
        self.keys.len() <= 1
            && self.present.is_empty()
            && self.numbers.is_empty()
            && !self.wants_rows()
    }

    pub fn of_batch<'a>(
        &self,
        batch: &Batch<'a>,
        rows: &Mask,
        context: &Context,
    ) -> Result<Inputs<'a>, RunError> {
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
            inputs.present.push(renumbered(batch.vector(column, rows)?.present()));
        }
        let is_grouped = self.wants_every_key || self.is_inner || self.bucketing.is_some();
        for column in &self.keys {
            let field = batch.vector(column, rows)?;
            if self.wants_every_key
                && self.counts_suffice()
                && self.bucketing.is_none()
                && let (Vector::Stored(field), true) = (&field, rows.is_all())
                && let Some((starts, keys)) = field.runs()?
            {
                let (holders, weights) = tally::run_lengths(&starts, count);
                let (rows, keys) = (weights.len(), vec![(holders, keys)]);
                return Ok(Inputs { rows, keys, weights: Some(weights), ..inputs });
            }
            inputs.keys.push(if is_grouped {
                (renumbered(field.present()), field.keys(rows)?)
            } else {
                let values = field.distinct(rows)?;
                (Mask::all(values.count()), values)
            });
        }
        for column in &self.numbers {
            let (holders, numbers) = batch.vector(column, rows)?.numbers(rows)?;
            inputs.numbers.push((renumbered(&holders), numbers));
        }
        for column in &self.values {
            inputs.values.push(batch.vector(column, rows)?.coded(rows)?);
        }
        if let Some(timestamp) = &self.stamps {
            inputs.stamps = batch.stamps(timestamp, rows)?;
        }
        inputs.batch = self.wants_batch.then(|| (batch.clone(), rows.clone()));
        let mut places = vec![0; if self.nested.is_empty() { 0 } else { rows.len() }];
        rows.iter().zip(0..).take(places.len()).for_each(|(row, at)| places[row] = at);
        for (before, reads) in &self.nested {
            let mut fork = batch.fork();
            let passing = before.apply(&mut fork, rows.clone())?;
            let parents = passing.iter().map(|row| places[fork.parent(row)]).collect();
            inputs.nested.push((parents, reads.of_batch(&fork, &passing, context)?));
        }
        if let Some((bucketing, timestamp)) = &self.bucketing {
            let buckets = bucketing.over(context)?;
            inputs.buckets = match batch.block_holding(timestamp) {
                Some(block) => buckets.runs(block, rows)?,
                None => {
                    let (timed, millis) = batch.vector(timestamp, rows)?.numbers(rows)?;
                    let mut each = vec![LEFT_OUT; count];
                    for (at, millis) in renumbered(&timed).iter().zip(each_number(&millis)) {
                        each[at] = buckets.at(millis.to_f64().floor() as i64);
                    }
                    each.chunk_by(|a, b| a == b).map(|run| (run[0], run.len())).collect()
                }
            };
        }
        Ok(if is_grouped && self.counts_suffice() { tally::collapsed(inputs) } else { inputs })
    }

    pub fn of_summaries(
        &self,
        info: &BlockInfo,
        repository: Option<&str>,
        context: &Context,
    ) -> Result<Option<Inputs<'static>>, RunError> {
        if self.counts_suffice() {
            return self.of_value_counts(info, repository, context);
        }
        if self.wants_every_number
            || self.wants_rows()
            || !self.keys.is_empty()
            || self.bucketing.is_some()
        {
            return Ok(None);
        }
        // Nothing groups the rows, so it does not matter which of them hold the values.
        let mut inputs = Inputs { rows: info.rows(), ..Inputs::default() };
        for column in &self.present {
            let Some(summary) = column.summary(info, repository)? else { return Ok(None) };
            let count = info.rows().min(summary.count as usize);
            inputs.present.push(Mask::range(info.rows(), 0..count));
        }
        for column in &self.numbers {
            let Some(summary) = column.summary(info, repository)? else { return Ok(None) };
            let ends: Vec<Number> = summary.numbers.iter().flat_map(|n| [n.min, n.max]).collect();
            inputs.numbers.push((Mask::all(ends.len()), Numbers::Mixed(ends)));
        }
        Ok(Some(inputs))
    }

    /// A row for each value of the one key, and a last row for the events that lack it.
    fn of_value_counts(
        &self,
        info: &BlockInfo,
        repository: Option<&str>,
        context: &Context,
    ) -> Result<Option<Inputs<'static>>, RunError> {
        let (mut inputs, mut weights) = (Inputs::default(), Vec::new());
        let mut lacking = info.rows() as u32;
        if let Some(column) = self.keys.first() {
            let Some(summary) = column.summary(info, repository)? else { return Ok(None) };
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
        if let Some((bucketing, _)) = &self.bucketing {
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
