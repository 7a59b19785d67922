//! What the footer records about one block's columns.

use std::sync::Arc;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::TIME_TEXT;
use crate::alphabet::Alphabet;
use crate::codec::Reader;
use crate::error::Result;
use crate::number::Number;

pub(crate) const STRIPES: usize = 8;
/// The stripe of the times and the sequence numbers.
pub(crate) const TIME_STRIPE: u8 = 0;
/// Times are stored this many rows to a section, so that finding one moment reads little.
pub(crate) const TIME_PAGE_ROWS: usize = 4096;

/// Within a stripe, a block's sections lie in the order in which they are listed here.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Directory {
    pub time_pages: Vec<TimePage>,
    pub sequence_bytes: u32,
    pub lengths: Lengths,
    /// The events' templates in the head, and a template id for each row in the body.
    pub templates: Part,
    /// What varies in the events outside their fields.
    pub variables: Part,
    pub columns: Vec<Column>,
}

impl Directory {
    pub fn parts_mut(&mut self) -> impl Iterator<Item = &mut Part> {
        [&mut self.templates, &mut self.variables]
            .into_iter()
            .chain(self.columns.iter_mut().map(|column| &mut column.part))
    }
}

/// Enough about the events' lengths to bound the size of any few of them before rebuilding them.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Lengths {
    /// Twice the mean.
    usual_bytes: u32,
    longest_bytes: u32,
    /// By how much all the longer events together pass `usual_bytes`.
    excess_bytes: u32,
}

impl Lengths {
    pub fn of(lengths: impl ExactSizeIterator<Item = u32> + Clone) -> Self {
        let usual_bytes = (lengths.clone().sum::<u32>() / lengths.len() as u32).saturating_mul(2);
        let excess_bytes = lengths.clone().map(|length| length.saturating_sub(usual_bytes)).sum();
        Self { usual_bytes, longest_bytes: lengths.max().unwrap_or(0), excess_bytes }
    }

    pub fn longest_bytes(self) -> u32 {
        self.longest_bytes
    }

    pub fn bound(self, events: u64) -> u64 {
        let by_excess = events * u64::from(self.usual_bytes) + u64::from(self.excess_bytes);
        by_excess.min(events * u64::from(self.longest_bytes))
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct TimePage {
    pub first_time: i64,
    pub bytes: u32,
}

/// A head section and a body section.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Part {
    pub stripe: u8,
    pub head_bytes: u32,
    pub body_bytes: u32,
    pub alphabet: Alphabet,
    pub timed: bool,
    /// Its offset in the segment, worked out when the footer is read.
    #[serde(skip)]
    pub start: u64,
}

/// Where a column's values came from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Role {
    /// They are spans of the events' bytes.
    Spanned,
    /// They were added to the events.
    Added,
    /// Each is the names and values of one event's rare fields.
    Rare,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Column {
    pub name: Box<str>,
    pub role: Role,
    pub part: Part,
    /// The bytes that its JSON escapes are spelled with or stand for. Empty if it has none.
    pub escapes: Alphabet,
    /// The length of its longest value, as spelled.
    pub longest_bytes: u32,
    pub count: u32,
    pub numbers: Option<NumberSummary>,
    pub values: ValueSummary,
}

type ValueCounts = Vec<(Vec<u8>, u32)>;

/// A column's distinct values, with their escapes decoded. Few searches need them, so they are left
/// encoded.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) enum ValueSummary {
    /// Each value with its count, as postcard.
    Listed(Bytes),
    /// They are too many or too long to list.
    Sketched { distinct: u32, sketch: Bytes },
    /// The column is no field, so nothing asks.
    Unknown,
}

impl ValueSummary {
    pub fn byte_len(&self) -> usize {
        match self {
            Self::Listed(bytes) | Self::Sketched { sketch: bytes, .. } => bytes.len(),
            Self::Unknown => 0,
        }
    }

    pub fn listed(&self) -> Result<Option<ValueCounts>> {
        let Self::Listed(counts) = self else { return Ok(None) };
        Reader::new(counts).record().map(Some)
    }
}

impl Column {
    /// Whether free text looks at its values, other than as part of the events' bytes.
    pub fn is_searched(&self) -> bool {
        is_searched(&self.name)
    }

    /// The most that a row's value adds when many are read. A few short values are read as codes.
    pub fn spelled_bytes(&self) -> u64 {
        let is_coded = matches!(self.values, ValueSummary::Listed(_)) && self.longest_bytes <= 128;
        if is_coded { 0 } else { self.longest_bytes.into() }
    }

    pub fn is_field(&self) -> bool {
        is_field(&self.name, self.role)
    }

    pub fn shared_name(&self) -> Arc<str> {
        Arc::from(&*self.name)
    }
}

/// Whether a column holds one field that a query can name.
pub(crate) fn is_field(name: &str, role: Role) -> bool {
    role != Role::Rare && name != TIME_TEXT
}

/// Free text skips tags and the fields that describe an event.
pub(crate) fn is_searched(name: &str) -> bool {
    !name.starts_with(['#', '@'])
}

/// Whether a name is one of those that every event has, and no column or filter holds.
pub(crate) fn is_derived(name: &str) -> bool {
    matches!(name, "@rawstring" | "@timestamp" | "@id")
}

/// What is known of a field in a block without reading it. Its distinct values are counted by
/// [`BlockInfo::cardinality`](crate::BlockInfo::cardinality).
#[derive(Debug, Clone, PartialEq)]
pub struct Summary {
    /// How many rows have the field.
    pub count: u32,
    /// The values that are numbers, if any is.
    pub numbers: Option<NumberSummary>,
    /// Each value with its number of rows, if there are few.
    pub value_counts: Option<ValueCounts>,
}

/// The values of a field that are numbers.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct NumberSummary {
    /// How many rows have one.
    pub count: u32,
    /// The least.
    pub min: Number,
    /// The greatest.
    pub max: Number,
}
