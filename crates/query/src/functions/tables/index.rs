//! Finding the rows of a table that match an event's fields, for `match` and `join`.

use std::sync::Arc;

use kerf_segment::{Interner, SortSmall};

use crate::batch::{Column, MISSING};
use crate::compile::Scope;
use crate::filter::{self, Filter, Patterns, Test, folded, is_wildcard_match};
use crate::functions::filters::subnets::Subnets;
use crate::lookup::Lookup;
use crate::transform::{Cases, Transform};

/// A table with more keys than this would be built twice for little pruning.
const PRUNING_KEYS: usize = 10_000;

/// How the first key finds rows.
pub(super) enum Finder {
    /// Each row leads to the next that has the same keys.
    Exact {
        keys: Interner,
        firsts: Vec<u32>,
        nexts: Vec<u32>,
    },
    Glob(Patterns),
    Subnet(Subnets),
}

pub(super) struct Index {
    pub table: Arc<Lookup>,
    /// The columns that are compared with the event's fields.
    pub keys: Vec<usize>,
    pub ignores_case: bool,
    pub finder: Finder,
}

/// Writes the values as one key. `None` if one is missing.
fn write_key<'a>(
    values: impl Iterator<Item = Option<&'a [u8]>>,
    ignores_case: bool,
    key: &mut Vec<u8>,
) -> Option<()> {
    key.clear();
    for value in values {
        let value = if ignores_case { folded(value?) } else { value?.into() };
        key.extend_from_slice(&(value.len() as u32).to_le_bytes());
        key.extend_from_slice(&value);
    }
    Some(())
}

impl Finder {
    /// Of rows with the same keys, the last in `rows` is found first.
    pub fn exact(
        table: &Lookup,
        columns: &[usize],
        ignores_case: bool,
        rows: impl Iterator<Item = usize>,
    ) -> Finder {
        let (mut keys, mut firsts, mut nexts) =
            (Interner::new(), Vec::new(), vec![MISSING; table.row_count()]);
        let mut key = Vec::new();
        for row in rows {
            if write_key(
                columns.iter().map(|&column| table.cell(row, column)),
                ignores_case,
                &mut key,
            )
            .is_some()
            {
                let id = keys.intern(&key) as usize;
                firsts.resize(keys.len(), MISSING);
                nexts[row] = std::mem::replace(&mut firsts[id], row as u32);
            }
        }
        Finder::Exact { keys, firsts, nexts }
    }
}

/// What becomes of an event, given the rows that match it.
pub(super) struct Joining {
    /// The table's column for each output. `None` if it lacks one.
    pub included: Vec<Option<usize>>,
    pub outputs: Vec<Column>,
    pub keeps_misses: bool,
    /// Whether a value that a matching row lacks comes as the empty text.
    pub fills_gaps: bool,
    pub most_rows: usize,
}

impl Index {
    fn find(
        &self,
        values: &[Option<&[u8]>],
        most: usize,
        key: &mut Vec<u8>,
        rows: &mut Vec<u32>,
    ) -> Option<()> {
        let others_match = |row: &u32| {
            self.keys.iter().zip(values).skip(1).all(|(&column, value)| {
                self.table.cell(*row as usize, column).zip(*value).is_some_and(|(cell, value)| {
                    let [cell, value] = [cell, value]
                        .map(|text| if self.ignores_case { folded(text) } else { text.into() });
                    if matches!(self.finder, Finder::Glob(_)) {
                        is_wildcard_match(&cell, &value)
                    } else {
                        cell == value
                    }
                })
            })
        };
        match &self.finder {
            Finder::Exact { keys, firsts, nexts } => {
                write_key(values.iter().copied(), self.ignores_case, key)?;
                let next = |&row: &u32| Some(nexts[row as usize]).filter(|&next| next != MISSING);
                rows.extend(
                    std::iter::successors(Some(firsts[keys.find(key)? as usize]), next).take(most),
                );
            }
            Finder::Glob(patterns) => {
                patterns.find(values[0]?, |row| {
                    rows.extend(Some(row).filter(others_match));
                    false
                });
                rows.sort_small(|&row| std::cmp::Reverse(row));
                rows.dedup();
                rows.truncate(most);
            }
            Finder::Subnet(subnets) => {
                rows.extend(subnets.around(values[0]?).filter(others_match).take(most))
            }
        }
        Some(())
    }

    /// What an event must pass to match any row.
    fn implied(&self, field: Column) -> Filter {
        let cells =
            (0..self.table.row_count()).filter_map(|row| self.table.cell(row, self.keys[0]));
        let is_listed =
            matches!(self.finder, Finder::Exact { .. }) && self.table.row_count() <= PRUNING_KEYS;
        // A star in a key matches more as a pattern, which only prunes less.
        let values = is_listed.then(|| {
            cells.map(|cell| String::from_utf8(cell.to_vec()).ok()).collect::<Option<Vec<_>>>()
        });
        match values.flatten() {
            Some(values) => filter::one_of(field, &values, self.ignores_case),
            None => Filter::Field(field, Test::Present),
        }
    }

    pub fn step(self, fields: Vec<Column>, joining: Joining, scope: &mut Scope) -> Transform {
        if !joining.keeps_misses {
            scope.imply(self.implied(fields[0].clone()));
        }
        Transform::new(move |batch, rows| {
            let (mut key, mut found) = (Vec::new(), Vec::new());
            Cases::read(batch, &fields, rows)?.derive(batch, &joining.outputs, |values, sink| {
                found.clear();
                self.find(values, joining.most_rows, &mut key, &mut found);
                if found.is_empty() && !joining.keeps_misses {
                    sink.reject();
                }
                for (at, &row) in found.iter().enumerate() {
                    if at > 0 {
                        sink.next_row();
                    }
                    for (slot, column) in joining.included.iter().enumerate() {
                        let cell = column.and_then(|column| self.table.cell(row as usize, column));
                        cell.or(joining.fills_gaps.then_some(b""))
                            .inspect(|cell| sink.put(slot, cell));
                    }
                }
            })
        })
    }
}
