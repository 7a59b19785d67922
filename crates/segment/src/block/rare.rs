//! Rare fields share one column, so that a block with thousands of names has not thousands of
//! columns. A row's value there is its rare fields' names and decoded values, each after its length.

use crate::codec::{Reader, put_text};
use crate::error::Result;
use crate::{Case, Field, Mask, Needle};

pub(super) fn put(name: &[u8], value: &[u8], out: &mut Vec<u8>) {
    put_text(name, out);
    put_text(value, out);
}

/// The names and values in one row's list.
pub(super) fn fields(list: &[u8]) -> impl Iterator<Item = (&str, &[u8])> {
    let mut reader = Reader::new(list);
    std::iter::from_fn(move || Some((reader.record().ok()?, reader.text().ok()?)))
}

/// The field called `name`, out of the shared column.
pub(super) fn field(shared: &Field, name: &str) -> Result<Field> {
    let rows = shared.present().len();
    let mut spelled = Vec::new();
    put_text(name.as_bytes(), &mut spelled);
    let candidates = shared.containing(&Needle::new(&spelled, Case::Exact), &Mask::all(rows))?;
    let lists = shared.texts(&candidates)?;
    let mut values = vec![None; rows];
    for (row, list) in candidates.iter().zip(lists.iter()) {
        values[row] = fields(list).find(|(own, _)| *own == name).map(|(_, value)| value);
    }
    Ok(Field::from_values(values))
}
