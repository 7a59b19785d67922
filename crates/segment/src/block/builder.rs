//! Collects events until there are enough for a block.

use super::encode::{EncodedBlock, encode};
use super::layout::{FEW_NAMES, MAX_NAMES, MIN_VALUES};
use crate::arena::{Arena, same};
use crate::bloom::build::TEXT_BREAK;
use crate::zstd::{Encode, Encoder};
use crate::{Compression, Interner, SHORT_BYTES};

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
    /// Its other fields, which come after those.
    pub added: &'a [(NameId, &'a [u8])],
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Origin {
    Verbatim,
    Escaped,
    Added,
}

/// A field that the builder holds: a span of its text, or of its added values.
#[derive(Clone, Copy)]
pub(super) struct Held {
    /// The name's id × 4, plus the origin.
    name_and_origin: u32,
    pub start: u32,
    pub end: u32,
}

impl Held {
    pub fn name(self) -> usize {
        self.name_and_origin as usize / 4
    }

    pub fn origin(self) -> Origin {
        match self.name_and_origin % 4 {
            0 => Origin::Verbatim,
            1 => Origin::Escaped,
            _ => Origin::Added,
        }
    }
}

/// An event that the builder holds. It starts where the one before it ends.
#[derive(Clone, Copy, Default)]
struct Ends {
    text: u32,
    fields: u32,
}

/// How a name has been used in this block.
#[derive(Clone, Copy, Default)]
struct LastUse {
    /// One more than the index of the last event to have it.
    event: u32,
    count: u32,
    /// Where its last added value is. Most events add the same few values.
    added: (u32, u32),
}

/// Makes blocks from events. It can be used again after each block.
#[derive(Default)]
pub struct BlockBuilder {
    /// The events' bytes, each followed by a [`TEXT_BREAK`].
    pub(super) text: Vec<u8>,
    /// The added values, each followed by one too.
    pub(super) added: Vec<u8>,
    pub(super) fields: Vec<Held>,
    pub(super) times: Vec<i64>,
    /// The events' sequence numbers, if they have any yet.
    pub(super) sequences: Vec<u64>,
    /// `None` for fresh events, which are stored as quickly as can be.
    pub(super) compression: Option<Compression>,
    pub(super) new_encoder: Option<fn() -> Box<dyn Encode>>,
    pub(super) names: Interner,
    ends: Vec<Ends>,
    last_uses: Vec<LastUse>,
    /// The names and values of the fields that may turn out to be rare.
    rare_bytes: usize,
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

    /// Adds an event, after all those added so far in the order of arrival.
    pub fn push(&mut self, event: NewEvent) {
        let (base, first_field) = (self.text.len() as u32, self.fields.len());
        self.text.extend_from_slice(event.raw);
        self.text.push(TEXT_BREAK);
        self.times.push(event.time);

        let stamp = self.times.len() as u32;
        let mut has_duplicate = false;
        self.fields.extend(event.spans.iter().map(|span| {
            has_duplicate |=
                std::mem::replace(&mut self.last_uses[span.name.0 as usize].event, stamp) == stamp;
            let name_and_origin = span.name.0 * 4 + u32::from(span.escaped);
            Held { name_and_origin, start: base + span.start, end: base + span.end }
        }));
        for &(name, value) in event.added {
            let last = &mut self.last_uses[name.0 as usize];
            has_duplicate |= std::mem::replace(&mut last.event, stamp) == stamp;
            if !same(&self.added[last.added.0 as usize..last.added.1 as usize], value) {
                last.added = (self.added.len() as u32, (self.added.len() + value.len()) as u32);
                self.added.extend_from_slice(value);
                self.added.push(TEXT_BREAK);
            }
            let (start, end) = last.added;
            self.fields.push(Held {
                name_and_origin: name.0 * 4 + Origin::Added as u32,
                start,
                end,
            });
        }
        if has_duplicate {
            let mut seen = hashbrown::HashSet::new();
            let mut last_of_each: Vec<Held> = self
                .fields
                .drain(first_field..)
                .rev()
                .filter(|field| seen.insert(field.name()))
                .collect();
            last_of_each.reverse();
            self.fields.append(&mut last_of_each);
        }
        if self.names.len() > FEW_NAMES {
            for field in &self.fields[first_field..] {
                let count = &mut self.last_uses[field.name()].count;
                *count += 1;
                if *count < MIN_VALUES || field.name() >= MAX_NAMES {
                    self.rare_bytes += self.names.get(field.name() as u32).len()
                        + (field.end - field.start) as usize;
                }
            }
        }
        self.ends.push(Ends { text: self.text.len() as u32, fields: self.fields.len() as u32 });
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
        let field_bytes = self.fields.len() * size_of::<Held>() + self.rare_bytes * 2;
        self.text.len() + self.added.len() + field_bytes + name_bytes + mask_bytes
    }

    /// Encodes the events held, of which there must be at least one, and empties the builder.
    pub fn finish(&mut self) -> EncodedBlock {
        assert!(self.rows() > 0, "a block needs an event");
        // So that the last added values, which most rows may have, can be looked past.
        self.added.extend([TEXT_BREAK; SHORT_BYTES]);
        let block = encode(self);
        self.text.clear();
        self.added.clear();
        self.fields.clear();
        self.times.clear();
        self.sequences.clear();
        self.ends.clear();
        self.last_uses.clear();
        self.rare_bytes = 0;
        self.names = Interner::new();
        block
    }

    /// Where an event is in `text`, and its fields.
    pub(super) fn event(&self, index: usize) -> (std::ops::Range<usize>, &[Held]) {
        let (start, end) = (
            index.checked_sub(1).map_or(Ends::default(), |before| self.ends[before]),
            self.ends[index],
        );
        (
            start.text as usize..end.text as usize - 1,
            &self.fields[start.fields as usize..end.fields as usize],
        )
    }

    /// A field's value, as spelled.
    #[inline]
    pub(super) fn value(&self, field: Held) -> &[u8] {
        &self.arena(field.origin()).0[field.start as usize..field.end as usize]
    }

    #[inline]
    pub(super) fn arena(&self, origin: Origin) -> Arena<'_> {
        Arena(if origin == Origin::Added { &self.added } else { &self.text })
    }

    pub(super) fn name_text(&self, name: usize) -> &str {
        str::from_utf8(self.names.get(name as u32)).expect("it was interned as a string")
    }
}
