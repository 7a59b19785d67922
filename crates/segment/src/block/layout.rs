//! Decides which fields of a block get columns, and sorts their values into them.

use super::builder::{BlockBuilder, Held, Origin};
use crate::SortSmall;
use crate::directory::Role;
use crate::stream::distinct::{BATCH_TEXTS, Collector, Distinct};

/// With no more names than this, each gets a column.
pub(super) const FEW_NAMES: usize = 256;
/// Otherwise a name needs this many values, and must be among the commonest [`MAX_NAMES`].
pub(super) const MIN_VALUES: u32 = 8;
pub(super) const MAX_NAMES: usize = 4096;
// A name may need three columns, and the rare fields need one.
const _: () = assert!(MAX_NAMES * 3 < crate::stream::cut::MAX_COLUMNS);

pub(super) struct Planned<'a> {
    pub name: usize,
    pub role: Role,
    pub escaped: bool,
    values: Collector<'a>,
    /// The values that are still to be collected.
    waiting: Vec<&'a [u8]>,
    /// The row of each value.
    pub rows: Vec<u32>,
}

impl<'a> Planned<'a> {
    pub fn take_values(&mut self) -> Distinct<'a> {
        self.values.extend(&std::mem::take(&mut self.waiting));
        std::mem::take(&mut self.values).finish()
    }
}

#[derive(Clone, Copy, Default)]
struct Name {
    count: u32,
    has_escapes: bool,
    is_common: bool,
    /// Its column for each origin, once it has one.
    columns: [Option<u16>; 3],
}

pub(super) struct Layout<'a> {
    builder: &'a BlockBuilder,
    names: Vec<Name>,
    pub columns: Vec<Planned<'a>>,
}

impl<'a> Layout<'a> {
    pub fn new(builder: &'a BlockBuilder) -> Self {
        let mut names = vec![Name::default(); builder.names.len()];
        for field in &builder.fields {
            names[field.name()].count += 1;
            names[field.name()].has_escapes |= field.origin() == Origin::Escaped;
        }
        let min_values = if names.len() <= FEW_NAMES { 1 } else { MIN_VALUES };
        let mut common: Vec<&mut Name> =
            names.iter_mut().filter(|name| name.count >= min_values).collect();
        common.sort_small(|name| std::cmp::Reverse(name.count));
        common.into_iter().take(MAX_NAMES).for_each(|name| name.is_common = true);
        Self { builder, names, columns: Vec::new() }
    }

    /// Adds a field's value to its column, and gives that column's number. None if the field is rare.
    #[inline(always)]
    pub fn place(&mut self, field: Held, value: &'a [u8], row: u32) -> Option<u16> {
        let name = self.names.get_mut(field.name()).filter(|name| name.is_common)?;
        // Decoding leaves a value without a backslash as it is, so it can join the escaped ones.
        let origin = match field.origin() {
            Origin::Verbatim if name.has_escapes && memchr::memchr(b'\\', value).is_none() => {
                Origin::Escaped
            }
            origin => origin,
        };
        let column = *name.columns[origin as usize].get_or_insert_with(|| {
            let role = if origin == Origin::Added { Role::Added } else { Role::Spanned };
            self.columns.push(Planned {
                name: field.name(),
                role,
                escaped: origin == Origin::Escaped,
                values: Collector::new(self.builder.arena(origin), name.count as usize),
                waiting: Vec::new(),
                rows: Vec::with_capacity(name.count as usize),
            });
            self.columns.len() as u16 - 1
        });
        let planned = &mut self.columns[usize::from(column)];
        planned.rows.push(row);
        planned.waiting.push(value);
        if planned.waiting.len() == BATCH_TEXTS {
            planned.values.extend(&planned.waiting);
            planned.waiting.clear();
        }
        Some(column)
    }

    /// Adds the column that the rare fields share.
    pub fn add_rare_column(&mut self) -> u16 {
        self.columns.push(Planned {
            name: 0,
            role: Role::Rare,
            escaped: false,
            values: Collector::default(),
            waiting: Vec::new(),
            rows: Vec::new(),
        });
        self.columns.len() as u16 - 1
    }
}
