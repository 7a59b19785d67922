//! Collects events until there are enough for a block.

use super::encode::{EncodedBlock, encode};
use super::layout::{FEW_NAMES, MAX_NAMES, MIN_VALUES};
use super::split::{Held, Origin, Split, Waiting};
use crate::arena::{Arena, Place, same};
use crate::bloom::build::TEXT_BREAK;
use crate::zstd::{Encode, Encoder};
use crate::{Compression, Interner};

/// Events are split this much at a time, while they are in the processor's cache.
const BATCH_BYTES: usize = 48 << 10;
/// The first wait longer, to show whether the block has many names.
const FIRST_BATCH_BYTES: usize = 256 << 10;
/// What a field takes beside its text, once it is split.
pub(crate) const FIELD_BYTES: usize = 4;
/// What a value takes more, the first time that its column has it.
const DISTINCT_VALUE_BYTES: usize = 24;

/// A field's name. It holds until the builder's next [`finish`](BlockBuilder::finish).
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct NameId(u32);

/// A field whose value is part of its event's bytes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct FieldSpan {
    /// The field.
    pub name: NameId,
    /// Where the value starts.
    pub start: u32,
    /// Where it ends.
    pub end: u32,
    /// Whether it is the inside of a JSON string, and holds escapes.
    pub escaped: bool,
}

/// An event to store. Of several fields with one name, the last wins.
#[derive(Debug, Clone, Copy)]
pub struct NewEvent<'a> {
    /// Its bytes.
    pub raw: &'a [u8],
    /// Nanoseconds since the epoch.
    pub time: i64,
    /// Its fields within `raw`: ascending, and not overlapping.
    pub spans: &'a [FieldSpan],
    /// Its other fields, which come after those. A value that lies within `raw` is not copied.
    pub added: &'a [(NameId, &'a [u8])],
}

/// How a name has been used in this block.
#[derive(Clone, Copy, Default)]
struct LastUse {
    /// One more than the index of the last event to have it.
    event: u32,
    /// How many waiting events have it, once the block has many names.
    count: u32,
    /// Where its last added value is. Most events add the same few values.
    added: Place,
}

/// Makes blocks from events. It can be used again after each block.
#[derive(Default)]
pub struct BlockBuilder {
    /// What has been kept of the events that are split, and then the events that wait and their added
    /// values, each followed by a [`TEXT_BREAK`].
    pub(super) text: Vec<u8>,
    waiting: Waiting,
    split: Split,
    pub(super) times: Vec<i64>,
    pub(super) lengths: Vec<u32>,
    /// The events' sequence numbers, if they have any yet.
    pub(super) sequences: Vec<u64>,
    /// `None` for fresh events, which are stored as quickly as can be.
    pub(super) compression: Option<Compression>,
    pub(super) new_encoder: Option<fn() -> Box<dyn Encode>>,
    pub(super) names: Interner,
    last_uses: Vec<LastUse>,
    /// What [`held_bytes`](Self::held_bytes) counts for the events themselves.
    event_bytes: usize,
}

impl BlockBuilder {
    /// A builder for the events of a merge.
    pub(crate) fn compressing(compression: Option<Compression>) -> Self {
        let new_encoder: fn() -> Box<dyn Encode> = || Box::new(Encoder::default());
        let new_encoder = (compression == Some(Compression::High)).then_some(new_encoder);
        Self { compression, new_encoder, ..Self::new() }
    }

    /// An empty builder.
    pub fn new() -> Self {
        Self::default()
    }

    /// Makes room for events of this many bytes in all, which saves copying them as the block grows.
    pub fn reserve(&mut self, raw_bytes: usize) {
        self.text.reserve_exact(raw_bytes + super::BLOCK_ROWS.min(raw_bytes));
    }

    /// The id for a field's name.
    pub fn name(&mut self, name: &str) -> NameId {
        let id = self.names.intern(name.as_bytes());
        self.last_uses.resize(self.names.len(), LastUse::default());
        NameId(id)
    }

    /// The id that [`name`](Self::name) has given to these bytes, if it has.
    #[inline]
    pub fn known_name(&self, name: &[u8]) -> Option<NameId> {
        self.names.find(name).map(NameId)
    }

    /// Adds an event, after all those added so far in the order of arrival.
    pub fn push(&mut self, event: NewEvent) {
        assert!(self.rows() < super::BLOCK_ROWS, "the block is full");
        if self.times.is_empty() {
            self.waiting.start_after(&mut self.text);
        }
        let Self { text, waiting: Waiting { fields, events, .. }, last_uses, .. } = self;
        let (base, first_field) = (text.len() as u32, fields.len());
        text.extend_from_slice(event.raw);
        let place = Place { start: base, end: text.len() as u32 };
        text.push(TEXT_BREAK);
        self.times.push(event.time);
        self.lengths.push(event.raw.len() as u32);

        let (stamp, mut has_duplicate) = (self.times.len() as u32, false);
        fields.extend(event.spans.iter().map(|span| {
            has_duplicate |=
                std::mem::replace(&mut last_uses[span.name.0 as usize].event, stamp) == stamp;
            let origin = if span.escaped { Origin::Escaped } else { Origin::Verbatim };
            Held::new(span.name.0, origin, Place { start: base + span.start, end: base + span.end })
        }));
        for &(name, value) in event.added {
            let last = &mut last_uses[name.0 as usize];
            has_duplicate |= std::mem::replace(&mut last.event, stamp) == stamp;
            let offset = Arena(event.raw).offset(value);
            if offset < event.raw.len() && value.len() <= event.raw.len() - offset {
                let start = base + offset as u32;
                last.added = Place { start, end: start + value.len() as u32 };
                self.event_bytes += value.len();
            } else if !same(&text[last.added.range()], value) {
                last.added.start = text.len() as u32;
                text.extend_from_slice(value);
                last.added.end = text.len() as u32;
                text.push(TEXT_BREAK);
            }
            fields.push(Held::new(name.0, Origin::Added, last.added));
        }
        if has_duplicate {
            keep_last_of_each_name(fields, first_field);
        }
        events.push((place, fields.len() as u32));
        self.event_bytes += text.len() - base as usize + (fields.len() - first_field) * FIELD_BYTES;

        if self.names.len() > FEW_NAMES {
            self.count_rare_fields(first_field);
        } else if self.text.len() - self.waiting.start
            >= if self.split.rows() == 0 { FIRST_BATCH_BYTES } else { BATCH_BYTES }
        {
            self.split_waiting();
        }
    }

    /// Which of many names get columns is known only at the end, so their events wait until then.
    fn count_rare_fields(&mut self, first_field: usize) {
        for field in &self.waiting.fields[first_field..] {
            let count = &mut self.last_uses[field.name()].count;
            *count += 1;
            self.event_bytes += size_of::<Held>();
            if *count < MIN_VALUES || field.name() >= MAX_NAMES {
                let name = self.names.get(field.name() as u32);
                self.event_bytes += (name.len() + field.place.range().len()) * 2;
            }
        }
    }

    fn split_waiting(&mut self) {
        self.split.take(&mut self.text, &mut self.waiting, &self.names);
        self.last_uses.iter_mut().for_each(|last| last.added = Place::default());
    }

    /// Adds an event that has its sequence number. Then all of the block's events must.
    pub(crate) fn push_numbered(&mut self, event: NewEvent, sequence: u64) {
        self.push(event);
        self.sequences.push(sequence);
    }

    /// Whether it has all the events that a block can, or holds `block_bytes`.
    pub fn is_full(&self, block_bytes: usize) -> bool {
        self.rows() >= super::BLOCK_ROWS || self.held_bytes() >= block_bytes
    }

    /// The number of events held.
    pub fn rows(&self) -> usize {
        self.times.len()
    }

    /// The memory that the events take, with what they will take more of than usual to encode or to read.
    pub fn held_bytes(&self) -> usize {
        let name_bytes = self.names.byte_len() + self.names.len() * 128;
        // A reader keeps two bits for each row of each column, however few rows have it.
        let mask_bytes = self.names.len().min(MAX_NAMES) * self.rows() / 4;
        let kept_bytes = self.text.len() + self.split.distinct_values * DISTINCT_VALUE_BYTES;
        self.event_bytes.max(kept_bytes) + name_bytes + mask_bytes
    }

    /// Encodes the events held, of which there must be at least one, and empties the builder.
    pub fn finish(&mut self) -> EncodedBlock {
        assert!(self.rows() > 0, "a block needs an event");
        self.split_waiting();
        self.waiting = Waiting::default();
        let split = std::mem::take(&mut self.split);
        let block = encode(self, split);
        self.text.clear();
        self.times.clear();
        self.lengths.clear();
        self.sequences.clear();
        self.last_uses.clear();
        self.event_bytes = 0;
        self.names = Interner::new();
        block
    }
}

/// Of the fields from `first` on.
#[cold]
fn keep_last_of_each_name(fields: &mut Vec<Held>, first: usize) {
    let mut seen = hashbrown::HashSet::new();
    let last_of_each: Vec<Held> =
        fields.drain(first..).rev().filter(|field| seen.insert(field.name())).collect();
    fields.extend(last_of_each.into_iter().rev());
}
