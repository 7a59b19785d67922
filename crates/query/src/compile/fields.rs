//! Which fields rows have at one point of a query.

use std::sync::Arc;

use crate::batch::{Column, ID, Kind, RAWSTRING, TIMESTAMP, is_intrinsic};

#[derive(Clone, Default)]
pub(crate) struct Fields {
    /// Those that a step has set, kept or dropped.
    known: Vec<Column>,
    /// Whether the event's other fields are gone.
    is_closed: bool,
    /// A step may have set any field whose name starts with one of these.
    open_prefixes: Vec<String>,
}

impl Fields {
    /// Only these fields.
    pub fn only(known: Vec<Column>) -> Fields {
        Fields { known, is_closed: true, open_prefixes: Vec::new() }
    }

    /// With `first` in front.
    pub fn after(self, first: &[Column]) -> Fields {
        let mut all = Fields { known: Vec::new(), ..self.clone() };
        for column in first.iter().chain(&self.known) {
            if all.find(&column.name).is_none() {
                all.known.push(column.clone());
            }
        }
        all
    }

    pub fn known(&self) -> &[Column] {
        &self.known
    }

    /// The names of those that a step has set or kept.
    pub fn live_names(&self) -> impl Iterator<Item = &str> + Clone {
        self.known.iter().filter_map(Column::live_name)
    }

    fn find(&self, name: &str) -> Option<&Column> {
        self.known.iter().find(|column| &*column.name == name)
    }

    fn is_open(&self, name: &str) -> bool {
        (self.is_closed || !is_intrinsic(name))
            && self.open_prefixes.iter().any(|prefix| name.starts_with(prefix))
    }

    pub fn column(&self, name: &str) -> Column {
        let kind = match self.find(name) {
            Some(column) => column.kind,
            None if self.is_open(name) => Kind::Text,
            None if self.is_closed => Kind::Dropped,
            None => Kind::Stored,
        };
        Column { name: name.into(), kind }
    }

    /// Whether a step has made the array whose elements' names start with `prefix`.
    pub fn has_made(&self, prefix: &str) -> bool {
        self.open_prefixes.iter().any(|open| open == prefix)
    }

    pub fn set(&mut self, column: Column) {
        match self.known.iter_mut().find(|held| held.name == column.name) {
            Some(held) => *held = column,
            None => self.known.push(column),
        }
    }

    pub fn remove(&mut self, name: &str) {
        self.known.retain(|column| &*column.name != name);
        if self.column(name).kind != Kind::Dropped {
            self.known.push(Column { name: name.into(), kind: Kind::Dropped });
        }
    }

    pub fn rename(&mut self, old: &str, new: &str) {
        if self.find(new).is_none() {
            let renamed = self.known.iter_mut().filter(|column| &*column.name == old);
            renamed.for_each(|column| column.name = new.into());
        }
        if old != new {
            self.remove(old);
        }
    }

    /// Notes a step that sets fields whose names come from the data.
    pub fn open(&mut self, prefix: &str) {
        for column in &mut self.known {
            let may_be_set = column.name.starts_with(prefix) && !is_intrinsic(&column.name);
            if may_be_set && column.kind != Kind::Number {
                column.kind = Kind::Text;
            }
        }
        if !self.has_made(prefix) {
            self.open_prefixes.push(prefix.into());
        }
    }

    /// The names in order, if no row can have another.
    pub fn names(&self) -> Option<Vec<Arc<str>>> {
        let names = self.known.iter().map(|column| column.name.clone());
        (self.is_closed && self.open_prefixes.is_empty()).then(|| names.collect())
    }

    /// The fields of rows that come from either of two branches, which both started from `before`.
    pub fn or(&self, other: &Fields, before: &Fields) -> Fields {
        let mut either = Fields { is_closed: self.is_closed && other.is_closed, ..self.clone() };
        let added = other.open_prefixes.iter().filter(|prefix| !self.has_made(prefix));
        either.open_prefixes.extend(added.cloned());
        let mut names: Vec<Arc<str>> = Vec::new();
        if self.is_closed != other.is_closed {
            // Only some rows still have what was stored.
            either.open("");
            names.extend([TIMESTAMP, ID, RAWSTRING].map(Arc::from));
        }
        let shared =
            self.known.iter().zip(&other.known).take_while(|(ours, theirs)| ours == theirs).count();
        let shared = if names.is_empty() { shared } else { 0 };
        names.extend(
            self.known[shared..]
                .iter()
                .chain(&other.known[shared..])
                .map(|column| column.name.clone()),
        );
        for name in &names {
            let kind = match (self.column(name).kind, other.column(name).kind) {
                (ours, theirs) if ours == theirs => ours,
                // A number that only some branches set stays one, unless an earlier step set text there.
                (Kind::Number, Kind::Stored | Kind::Dropped)
                | (Kind::Stored | Kind::Dropped, Kind::Number) => Kind::Number,
                (Kind::Number, _) if before.find(name).or(other.find(name)).is_none() => {
                    Kind::Number
                }
                (_, Kind::Number) if before.find(name).or(self.find(name)).is_none() => {
                    Kind::Number
                }
                _ => Kind::Text,
            };
            either.set(Column { name: name.clone(), kind });
        }
        either
    }
}
