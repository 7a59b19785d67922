//! Rare fields share one column, so that a block with thousands of names has not thousands of
//! columns. A row's value there is its rare fields' names and decoded values, each after its length.

use std::collections::BTreeMap;

use crate::codec::{Reader, put_text};
use crate::error::Result;
use crate::{Case, Field, Mask, Needle, Strings, TIME_TEXT};

pub(super) fn put(name: &str, value: &[u8], out: &mut Vec<u8>) {
    put_text(name.as_bytes(), out);
    put_text(value, out);
}

/// The names and values in one row's list.
pub(super) fn fields(list: &[u8]) -> impl Iterator<Item = (&str, &[u8])> {
    let mut reader = Reader::new(list);
    std::iter::from_fn(move || Some((reader.record().ok()?, reader.text().ok()?)))
}

/// How many of these lists have each field.
pub(super) fn names(lists: &Strings) -> BTreeMap<String, u32> {
    let mut counts: BTreeMap<&str, u32> = BTreeMap::new();
    for (name, _) in lists.iter().flat_map(fields).filter(|(name, _)| *name != TIME_TEXT) {
        *counts.entry(name).or_default() += 1;
    }
    counts.into_iter().map(|(name, count)| (name.into(), count)).collect()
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
