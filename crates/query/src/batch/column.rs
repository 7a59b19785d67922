//! Fields as a query names them, and which of them it reads.

use std::collections::BTreeSet;
use std::sync::Arc;

use kerf_segment::{BlockInfo, Needs, Number, NumberSummary, Result, Summary};
use serde::{Deserialize, Serialize};

use crate::time::to_millis;

pub(crate) const TIMESTAMP: &str = "@timestamp";
pub(crate) const ID: &str = "@id";
pub(crate) const RAWSTRING: &str = "@rawstring";
pub(crate) const REPOSITORY: &str = "#repo";

/// How many elements of an array a scan plans to read. A block with a longer one is read again.
const PLANNED_ELEMENTS: usize = 16;

/// A field as one step of a query sees it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Column {
    pub name: Arc<str>,
    pub kind: Kind,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Kind {
    /// As it is in the event, so the block's summaries and bloom filters speak for it.
    Stored,
    /// An earlier step may have set it.
    Text,
    /// Computed, so it is shown as a number.
    Number,
    /// An earlier step dropped it.
    Dropped,
}

impl Column {
    pub fn number(name: &str) -> Column {
        Column { name: name.into(), kind: Kind::Number }
    }

    pub fn text(name: &str) -> Column {
        Column { name: name.into(), kind: Kind::Text }
    }

    /// The name, unless the field was dropped.
    pub fn live_name(&self) -> Option<&str> {
        (self.kind != Kind::Dropped).then_some(&self.name)
    }

    pub fn is_number(&self) -> bool {
        self.kind == Kind::Number || &*self.name == TIMESTAMP
    }

    /// The kind of a copy of this field.
    pub fn copied_kind(&self) -> Kind {
        if self.is_number() { Kind::Number } else { Kind::Text }
    }

    /// The column that an aggregate makes of this field.
    pub fn copied(&self) -> Column {
        Column { name: self.name.clone(), kind: self.copied_kind() }
    }

    /// What a block's footer knows of this field.
    pub fn summary(&self, info: &BlockInfo, repository: Option<&str>) -> Result<Option<Summary>> {
        let count = info.rows() as u32;
        let between = |min, max| Some(NumberSummary { count, min, max });
        let millis = |time| Number::Scaled { mantissa: to_millis(time), scale: 0 };
        Ok(match (self.kind, &*self.name, repository) {
            (Kind::Dropped, ..) => Some(Summary { count: 0, numbers: None, value_counts: None }),
            (Kind::Text | Kind::Number, ..) | (_, ID | RAWSTRING, _) => None,
            (_, TIMESTAMP, _) => {
                let numbers = between(millis(info.min_time()), millis(info.max_time()));
                Some(Summary { count, numbers, value_counts: None })
            }
            (_, REPOSITORY, Some(name)) => {
                let numbers = Number::parse(name.as_bytes()).and_then(|n| between(n, n));
                Some(Summary { count, numbers, value_counts: Some(vec![(name.into(), count)]) })
            }
            (_, name, _) => info.summary(name)?,
        })
    }
}

/// Whether every event has this field of its own, so that no parser may set it.
pub(crate) fn is_intrinsic(name: &str) -> bool {
    matches!(name, TIMESTAMP | ID | RAWSTRING)
}

/// The name of an array's element.
pub(crate) fn element(array: &str, index: usize) -> String {
    format!("{array}[{index}]")
}

pub(crate) fn add_need(name: &str, needs: &mut Needs) {
    match name {
        TIMESTAMP => needs.times = true,
        ID => (needs.times, needs.ids) = (true, true),
        RAWSTRING => needs.everything = true,
        _ if needs.fields.iter().any(|field| field == name) => {}
        _ => needs.fields.push(name.into()),
    }
}

/// The fields that some steps read. No other is fetched, and no step takes the trouble to set another.
#[derive(Debug, Clone, Default)]
pub(crate) struct Demand {
    pub names: BTreeSet<Arc<str>>,
    /// Arrays, each with all that lies under its elements.
    pub arrays: BTreeSet<String>,
    /// The order of the events.
    pub order: bool,
    /// Every field.
    pub everything: bool,
    /// All of a block, though not every field by name.
    pub whole_blocks: bool,
}

impl Demand {
    pub fn wants(&self, name: &str) -> bool {
        let is_in_array =
            || name.match_indices('[').any(|(at, _)| self.arrays.contains(&name[..at]));
        self.everything || self.names.contains(name) || is_in_array()
    }

    /// Whether [`Demand::names`] lists all that is wanted.
    pub fn is_listed(&self) -> bool {
        !self.everything && self.arrays.is_empty()
    }

    pub fn needs(&self) -> Needs {
        let everything = self.everything || self.whole_blocks;
        let mut needs =
            Needs { everything, times: self.order, ids: self.order, ..Needs::default() };
        self.names.iter().for_each(|name| add_need(name, &mut needs));
        for array in &self.arrays {
            needs.fields.extend((0..PLANNED_ELEMENTS).map(|index| element(array, index)));
        }
        needs
    }
}
