//! What a step reads: a stored block, or rows that an earlier step made.

use std::iter;
use std::sync::Arc;

use kerf_segment::{Block, BlockInfo, Field, Mask, Needs, Number, NumberSummary, Result, Summary};

use crate::row::{Row, Value};
use crate::time::to_millis;

pub(crate) const TIMESTAMP: &str = "@timestamp";
pub(crate) const ID: &str = "@id";
pub(crate) const RAWSTRING: &str = "@rawstring";

/// A field as one step of a query sees it.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Column {
    pub name: Arc<str>,
    pub kind: Kind,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Text,
    /// Computed, so it stays a number when it becomes a key.
    Number,
    /// An earlier step dropped it. That lets `select` cost nothing until rows are made.
    Dropped,
}

impl Column {
    pub fn number(name: &str) -> Column {
        Column { name: name.into(), kind: Kind::Number }
    }

    /// The name, unless the field was dropped.
    pub fn live_name(&self) -> Option<&str> {
        (self.kind != Kind::Dropped).then_some(&self.name)
    }

    pub fn add_needs(&self, needs: &mut Needs) {
        match self.live_name() {
            None => {}
            Some(TIMESTAMP) => needs.times = true,
            Some(ID) => (needs.times, needs.ids) = (true, true),
            Some(RAWSTRING) => needs.everything = true,
            Some(name) if needs.fields.iter().any(|field| field == name) => {}
            Some(name) => needs.fields.push(name.into()),
        }
    }

    /// What a block's footer knows of this field.
    pub fn summary(&self, info: &BlockInfo) -> Result<Option<Summary>> {
        let count = info.rows() as u32;
        let millis = |time| Number::Scaled { mantissa: to_millis(time), scale: 0 };
        Ok(match self.live_name() {
            None => Some(Summary { count: 0, numbers: None, value_counts: None }),
            Some(TIMESTAMP) => {
                let (min, max) = (millis(info.min_time()), millis(info.max_time()));
                let numbers = Some(NumberSummary { count, min, max });
                Some(Summary { count, numbers, value_counts: None })
            }
            Some(ID | RAWSTRING) => None,
            Some(name) => info.summary(name)?,
        })
    }
}

/// Keeps the fields in `columns`, in that order.
pub(crate) fn project(Row(mut cells): Row, columns: &[Column]) -> Row {
    let take = |name: &str| {
        let at = cells.iter().position(|(held, _)| &**held == name)?;
        Some(cells.swap_remove(at))
    };
    Row(columns.iter().filter_map(Column::live_name).filter_map(take).collect())
}

#[derive(Clone, Copy)]
pub(crate) enum Batch<'a> {
    Block(&'a Block),
    Rows(&'a [Row]),
}

impl Batch<'_> {
    pub fn rows(self) -> usize {
        match self {
            Batch::Block(block) => block.rows(),
            Batch::Rows(rows) => rows.len(),
        }
    }

    /// A field, to be asked only about the rows of `within`.
    pub fn field(self, column: &Column, within: &Mask) -> Result<Field> {
        let all = || Mask::all(self.rows());
        Ok(match (self, column.live_name()) {
            (_, None) => Field::from_values(iter::repeat_n(None::<&[u8]>, self.rows())),
            (Batch::Rows(rows), Some(name)) => {
                Field::from_values(rows.iter().map(|row| row.get(name).map(Value::as_bytes)))
            }
            (Batch::Block(block), Some(TIMESTAMP)) => {
                Field::from_integers(block.times(&all())?.into_iter().map(to_millis).collect())
            }
            (Batch::Block(block), Some(ID)) => {
                Field::from_values(block.ids(&all())?.iter().map(|id| Some(id.to_string())))
            }
            (Batch::Block(block), Some(RAWSTRING)) => block.raw_field(within)?,
            (Batch::Block(block), Some(name)) => block.field(name)?,
        })
    }
}
