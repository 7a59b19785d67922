//! Decides which fields of a block get columns, and sorts their values into them.

use super::split::{Held, Origin};
use crate::SortSmall;
use crate::arena::{Arena, Place};
use crate::directory::Role;
use crate::stream::collector::Collector;
use crate::word::Bits;

/// With no more names than this, each gets a column.
pub(super) const FEW_NAMES: usize = 256;
/// Otherwise one that has none yet needs this many values, and must be among the commonest [`MAX_NAMES`].
pub(super) const MIN_VALUES: u32 = 8;
pub(super) const MAX_NAMES: usize = 4096;
// A name may need three columns, and the rare fields need one.
const _: () = assert!(MAX_NAMES * 3 < crate::stream::cut::MAX_COLUMNS);

/// Values are collected for this many events at a time.
pub(super) const GROUP_EVENTS: usize = 64;
/// In place of a column's number: it depends on the value, or has to be worked out.
const UNSETTLED: u16 = u16::MAX;

pub(super) struct Planned {
    pub name: usize,
    pub role: Role,
    pub escaped: bool,
    pub values: Collector<Place>,
    /// A bit for each event that has a value, as far as the last that has.
    pub events: Vec<u64>,
    /// The same for the group in hand, and each one's value. With a place of its own, no value waits for the last to be stored.
    group: u64,
    waiting: Box<[Place; GROUP_EVENTS]>,
    /// How many entries [`Layout::new_entries`] has shown.
    shown: usize,
}

#[derive(Clone, Copy, Default)]
struct Name {
    is_common: bool,
    /// Its column for each origin, once it has one.
    columns: [Option<u16>; 3],
}

#[derive(Default)]
pub(super) struct Layout {
    names: Vec<Name>,
    /// The column for each [kind](Held::kind) of field.
    routes: Vec<u16>,
    rare_column: Option<u16>,
    pub columns: Vec<Planned>,
}

impl Layout {
    /// Decides which of so many `names` are common. If they are many, `fields` are all that is left of the block.
    pub fn admit(&mut self, names: usize, fields: &[Held]) {
        self.names.resize(names, Name { is_common: names <= FEW_NAMES, ..Name::default() });
        self.routes.resize(names * Held::KINDS_A_NAME, UNSETTLED);
        if names > FEW_NAMES {
            let mut counts = vec![0; names];
            fields.iter().for_each(|field| counts[field.name()] += 1);
            let known = self.names.iter().filter(|name| name.is_common).count();
            debug_assert!(self.names[..known].iter().all(|name| name.is_common));
            let mut common: Vec<_> = self.names.iter_mut().zip(counts).skip(known).collect();
            common.retain(|&(_, count)| count >= MIN_VALUES);
            common.sort_small(|&(_, count)| std::cmp::Reverse(count));
            common.into_iter().take(MAX_NAMES - known).for_each(|(name, _)| name.is_common = true);
        }
    }

    /// Adds a field's value to its column, and gives that column's number. None if the field is rare.
    #[inline(always)]
    pub fn place(&mut self, arena: Arena, field: &Held, event: usize) -> Option<u16> {
        let column = match self.routes[field.kind as usize] {
            UNSETTLED => self.route(arena, field)?,
            column => column,
        };
        let planned = &mut self.columns[usize::from(column)];
        planned.waiting[event % GROUP_EVENTS] = field.place;
        planned.group |= 1 << (event % GROUP_EVENTS);
        Some(column)
    }

    /// Decoding leaves a value without a backslash as it is, so escaped values share a column with all such.
    #[inline(never)]
    fn route(&mut self, arena: Arena, field: &Held) -> Option<u16> {
        let has_backslash = |&place: &Place| memchr::memchr(b'\\', arena.get(place)).is_some();
        let origin = field.origin();
        let name = self.names.get_mut(field.name()).filter(|name| name.is_common)?;
        let [verbatim, escaped, _] = &mut name.columns;
        match (origin, *verbatim, *escaped) {
            (Origin::Verbatim, None, Some(column)) if !has_backslash(&field.place) => {
                return Some(column);
            }
            (Origin::Escaped, Some(column), None) => {
                let planned = &mut self.columns[usize::from(column)];
                let waiting = Bits(planned.group).map(|at| &planned.waiting[at]);
                if !planned.values.entries.iter().chain(waiting).any(has_backslash) {
                    (planned.escaped, *escaped) = (true, verbatim.take());
                    self.routes[Held::new(field.name() as u32, Origin::Verbatim, field.place).kind
                        as usize] = UNSETTLED;
                }
            }
            _ => {}
        }
        let role = if origin == Origin::Added { Role::Added } else { Role::Spanned };
        let new = || add(&mut self.columns, field.name(), role, origin == Origin::Escaped);
        self.routes[field.kind as usize] = *name.columns[origin as usize].get_or_insert_with(new);
        Some(self.routes[field.kind as usize])
    }

    /// The column that the rare fields share.
    pub fn rare_column(&mut self) -> u16 {
        *self.rare_column.get_or_insert_with(|| add(&mut self.columns, 0, Role::Rare, false))
    }

    /// Collects the values that have been placed, all of which are in the group of `event`.
    pub fn collect(&mut self, arena: Arena, event: usize) {
        for Planned { values, events, group, waiting, .. } in &mut self.columns {
            let group = std::mem::take(group);
            if group == 0 {
                continue;
            }
            if group != u64::MAX {
                Bits(group)
                    .enumerate()
                    .for_each(|(to, at)| waiting[to % GROUP_EVENTS] = waiting[at]);
            }
            values.extend(arena, &waiting[..group.count_ones() as usize], |place| arena.get(place));
            events.resize(event / GROUP_EVENTS + 1, 0);
            events[event / GROUP_EVENTS] |= group;
        }
    }

    /// For each column, the values that it has collected since it was last asked, and not had before.
    pub fn new_entries(&mut self) -> impl Iterator<Item = &mut [Place]> {
        self.columns.iter_mut().map(|Planned { values, shown, .. }| {
            let first = std::mem::replace(shown, values.entries.len());
            &mut values.entries[first..]
        })
    }
}

fn add(columns: &mut Vec<Planned>, name: usize, role: Role, escaped: bool) -> u16 {
    let ((values, events, group, shown), waiting) =
        (Default::default(), Box::new([Place::default(); _]));
    columns.push(Planned { name, role, escaped, values, events, group, waiting, shown });
    columns.len() as u16 - 1
}
