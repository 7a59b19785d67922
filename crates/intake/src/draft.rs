//! The fields of the event in hand, and the block that it is going into.

use kerf_segment::{BlockBuilder, FieldSpan, NameId, NewEvent, Strings, TIME_TEXT};

use crate::names;
use crate::span::Span;
use crate::time::Stamp;

const FIXED_SLOTS: usize = 64;

/// Where the value of a field that is stored by itself is.
#[derive(Clone, Copy)]
enum Added {
    Fixed(&'static str),
    InEvent {
        start: usize,
        end: usize,
    },
    /// At this index among the draft's own.
    Copied(usize),
}

/// Gathers one event's fields after another's.
pub struct Draft {
    pub builder: BlockBuilder,
    /// The fields that are part of the event's bytes, in order.
    pub spans: Vec<FieldSpan>,
    /// The other fields.
    added_fields: Vec<(NameId, Added)>,
    added_values: Strings,
    /// Always empty between events. It only keeps its memory.
    added: Vec<(NameId, &'static [u8])>,
    joined: Vec<u8>,
    /// The ids of names that are written in this crate, by their address.
    fixed: [Option<(&'static str, NameId)>; FIXED_SLOTS],
}

impl Default for Draft {
    fn default() -> Self {
        let (builder, spans, added_fields, added_values, added, joined) = Default::default();
        Self {
            builder,
            spans,
            added_fields,
            added_values,
            added,
            joined,
            fixed: [None; FIXED_SLOTS],
        }
    }
}

impl Draft {
    pub fn name(&mut self, name: &str) -> NameId {
        self.builder.name(name)
    }

    /// The id for a name that a line spells in UTF-8.
    #[inline]
    pub fn name_as_spelled(&mut self, name: &[u8]) -> NameId {
        let is_plain = !matches!(name, [b'#' | b'@', ..]);
        let known = self.builder.known_name(name).filter(|_| is_plain);
        known.unwrap_or_else(|| self.name(&names::unreserved(&String::from_utf8_lossy(name))))
    }

    /// The same for `outer.inner`.
    pub fn joined_name(&mut self, outer: &[u8], inner: &[u8]) -> NameId {
        let mut name = std::mem::take(&mut self.joined);
        name.clear();
        [outer, b".", inner].into_iter().for_each(|part| name.extend_from_slice(part));
        let id = self.name_as_spelled(&name);
        self.joined = name;
        id
    }

    /// The id for a name that is written in this crate, without hashing it.
    #[inline]
    pub fn fixed_name(&mut self, name: &'static str) -> NameId {
        match &mut self.fixed[name.as_ptr() as usize % FIXED_SLOTS] {
            Some((own, id)) if std::ptr::eq(*own, name) => *id,
            slot => slot.insert((name, self.builder.name(name))).1,
        }
    }

    /// Adds a field that starts after all the spans so far.
    #[inline]
    pub fn span(&mut self, name: NameId, value: Span) {
        self.spans.push(value.named(name));
    }

    pub fn fixed_span(&mut self, name: &'static str, value: Span) {
        let name = self.fixed_name(name);
        self.span(name, value);
    }

    /// Marks the text of the event's time, which need not be stored.
    pub fn time_text(&mut self, stamp: &Stamp) {
        self.fixed_span(TIME_TEXT, Span::plain(stamp.start as usize, stamp.end as usize));
    }

    /// Adds a field whose value is stored by itself. It wins over a span of the same name.
    #[inline(always)]
    pub fn value(&mut self, name: NameId, value: &[u8]) {
        self.added_fields.push((name, Added::Copied(self.added_values.len())));
        self.added_values.push(value);
    }

    /// The same for a value that is spelled within one of the event's spans.
    #[inline]
    pub fn value_within(&mut self, name: NameId, Span { start, end, .. }: Span) {
        self.added_fields.push((name, Added::InEvent { start, end }));
    }

    /// The same for a name and a value that are written in this crate.
    #[inline(always)]
    pub fn fixed_field(&mut self, name: &'static str, value: &'static str) {
        let name = self.fixed_name(name);
        self.added_fields.push((name, Added::Fixed(value)));
    }

    #[inline(always)]
    pub fn fixed_value(&mut self, name: &'static str, value: &[u8]) {
        let name = self.fixed_name(name);
        self.value(name, value);
    }

    pub fn has(&self, name: NameId) -> bool {
        self.spans.iter().any(|span| span.name == name)
            || self.added_fields.iter().any(|it| it.0 == name)
    }

    /// Adds the event to the block.
    pub fn push(&mut self, raw: &[u8], time: i64) {
        let mut added: Vec<(NameId, &[u8])> = std::mem::take(&mut self.added);
        let value = |added: Added| match added {
            Added::Fixed(value) => value.as_bytes(),
            Added::InEvent { start, end } => &raw[start..end],
            Added::Copied(index) => self.added_values.get(index),
        };
        added.extend(self.added_fields.iter().map(|&(name, added)| (name, value(added))));
        self.builder.push(NewEvent { raw, time, spans: &self.spans, added: &added });
        // Collecting no item keeps the memory, and lets go of the borrows.
        self.added = added.into_iter().map_while(|_| None).collect();
        self.clear();
    }

    /// Forgets the event's fields.
    pub fn clear(&mut self) {
        self.spans.clear();
        self.added_fields.clear();
        self.added_values.clear();
    }

    /// Forgets the name ids of a block that has been finished.
    pub fn forget_names(&mut self) {
        self.fixed = [None; FIXED_SLOTS];
    }
}
