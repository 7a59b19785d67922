//! A row as an aggregate makes it.

use crate::batch::Column;
use crate::row::{Row, Value};

#[derive(Clone, Default)]
pub(crate) struct Cells {
    /// In the order of the function's columns. Missing ones at the end may be left off.
    pub values: Vec<Option<Value>>,
    /// Fields that go by name, such as those of an event that a group keeps.
    pub others: Row,
}

impl From<Vec<Option<Value>>> for Cells {
    fn from(values: Vec<Option<Value>>) -> Self {
        Cells { values, others: Row::default() }
    }
}

impl From<Row> for Cells {
    fn from(others: Row) -> Self {
        Cells { values: Vec::new(), others }
    }
}

impl Cells {
    pub fn heap_bytes(&self) -> usize {
        let texts: usize = self.values.iter().flatten().map(Value::heap_bytes).sum();
        texts + size_of_val(&*self.values) + self.others.heap_bytes()
    }

    /// Of two values for one name, the first is kept.
    pub fn into_row(self, columns: &[Column]) -> Row {
        let named = columns.iter().zip(self.values);
        let named = named.filter_map(|(column, value)| Some((column.name.clone(), value?)));
        let mut row =
            Row(Vec::with_capacity(named.size_hint().1.unwrap_or(0) + self.others.0.len()));
        for (name, value) in named.chain(self.others.0) {
            if row.get(&name).is_none() {
                row.0.push((name, value));
            }
        }
        row
    }
}
