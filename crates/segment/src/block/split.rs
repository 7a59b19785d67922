//! Cuts events into a draft, variables and the values of columns, a few at a time as they arrive.
//!
//! Most of an event has been seen before. So once a batch is split, its text gives way to the little
//! that is new: the first of each value, the variables, and what the [filter](super::unseen) needs besides.

use super::layout::{GROUP_EVENTS, Layout};
use super::rare;
use super::unseen::Unseen;
use crate::arena::{Arena, Place};
use crate::bloom::build::TEXT_BREAK;
use crate::escape::unescape_json;
use crate::needle::has_odd_letter;
use crate::stream::cut::{Cut, Cutter};
use crate::strings::append_within;
use crate::{Interner, SHORT_BYTES, Strings};

/// Enough on either side of the texts for any of them to be looked past.
const PADDING: [u8; 3 * SHORT_BYTES] = [TEXT_BREAK; _];
/// A longer batch stays as it is, since a copy would double it.
const MAX_COPIED_BYTES: usize = 512 << 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Origin {
    Verbatim,
    Escaped,
    Added,
}

/// A field of a waiting event.
#[derive(Clone, Copy)]
pub(super) struct Held {
    /// The name's id × 4, plus the origin.
    pub kind: u32,
    pub place: Place,
}

impl Held {
    pub const KINDS_A_NAME: usize = 4;

    #[inline(always)]
    pub fn new(name: u32, origin: Origin, place: Place) -> Self {
        Self { kind: name * Self::KINDS_A_NAME as u32 + origin as u32, place }
    }

    pub fn name(self) -> usize {
        self.kind as usize / Self::KINDS_A_NAME
    }

    #[inline(always)]
    pub fn origin(self) -> Origin {
        match self.kind as usize % Self::KINDS_A_NAME {
            0 => Origin::Verbatim,
            1 => Origin::Escaped,
            _ => Origin::Added,
        }
    }
}

/// The events that are not split yet.
#[derive(Default)]
pub(super) struct Waiting {
    /// Where they start in the builder's text.
    pub start: usize,
    /// Where each is, and where its fields end.
    pub events: Vec<(Place, u32)>,
    pub fields: Vec<Held>,
}

impl Waiting {
    pub fn start_after(&mut self, text: &mut Vec<u8>) {
        text.extend_from_slice(&PADDING[..SHORT_BYTES]);
        self.start = text.len();
        self.events.clear();
        self.fields.clear();
    }
}

/// The events that are, in the order of arrival.
pub(super) struct Split {
    pub layout: Layout,
    pub cutter: Cutter,
    /// Where each event's variables start.
    pub first_variables: Vec<u32>,
    pub variables: Vec<Place>,
    /// The list of rare fields of each event that has some, and a bit for each such event.
    pub rare_lists: Strings,
    pub rare_events: Vec<u64>,
    /// Stretches of the kept text that hold short values, each for the first time.
    pub unrepeated: Vec<Place>,
    /// How many different values the columns have, in all.
    pub distinct_values: usize,
    unseen: Unseen,
}

impl Default for Split {
    fn default() -> Self {
        let (layout, first_variables, variables, rare_lists, rare_events, unrepeated, unseen) =
            Default::default();
        let cutter = Cutter::new(Cut::Tokens);
        Self {
            layout,
            cutter,
            first_variables,
            variables,
            rare_lists,
            rare_events,
            unrepeated,
            distinct_values: 0,
            unseen,
        }
    }
}

impl Split {
    pub fn rows(&self) -> usize {
        self.first_variables.len()
    }

    /// Splits the waiting events, and leaves in `text` what must be kept of them.
    pub fn take(&mut self, text: &mut Vec<u8>, waiting: &mut Waiting, names: &Interner) {
        let batch = &text[waiting.start..];
        // Folding an odd letter shortens it, and then a gram reaches further.
        let stays_whole = batch.len() > MAX_COPIED_BYTES || has_odd_letter(batch);
        let (text_len, first_variable) = (text.len(), self.variables.len());
        text.extend_from_slice(&PADDING);
        let arena = Arena(text);
        self.layout.admit(names.len(), &waiting.fields);
        self.unseen.begin(!stays_whole);
        let (mut first_field, first_row, mut known_drafts) =
            (0, self.rows(), self.cutter.draft_count());
        for &(event, fields_end) in &waiting.events {
            let first_field = std::mem::replace(&mut first_field, fields_end as usize);
            self.take_event(arena, event, &waiting.fields[first_field..fields_end as usize], names);
            if self.rows().is_multiple_of(GROUP_EVENTS)
                || self.rows() == first_row + waiting.events.len()
            {
                self.layout.collect(arena, self.rows() - 1);
            }
        }
        for (&id, &(event, _)) in self.cutter.ids()[first_row..].iter().zip(&waiting.events) {
            if id == known_drafts {
                self.unseen.add(arena, event);
                known_drafts += 1;
            }
        }

        let (kept, start) = (&mut self.unseen.kept, waiting.start);
        let mut keep = |places: &mut [Place]| {
            let first = (start + kept.len()) as u32;
            for place in places.iter_mut().take_while(|_| !stays_whole) {
                let moved_start = start + kept.len();
                append_within::<{ PADDING.len() }>(kept, text, place.range());
                *place = Place { start: moved_start as u32, end: (start + kept.len()) as u32 };
                kept.push(TEXT_BREAK);
            }
            Place { start: first, end: (start + kept.len()) as u32 }
        };
        keep(&mut self.variables[first_variable..]);
        for entries in self.layout.new_entries() {
            self.distinct_values += entries.len();
            let stretch = keep(entries);
            if (1..=entries.len() * SHORT_BYTES).contains(&stretch.range().len()) {
                self.unrepeated.push(stretch);
            }
        }
        text.truncate(if stays_whole { text_len } else { start });
        text.extend_from_slice(kept);
        waiting.start_after(text);
    }

    #[inline]
    fn take_event(&mut self, arena: Arena, event: Place, fields: &[Held], names: &Interner) {
        let row = self.rows();
        self.first_variables.push(self.variables.len() as u32);
        let Self { layout, cutter, variables, unseen, rare_lists, .. } = self;
        unseen.begin_event(event);
        let (mut cursor, rare_bytes) = (event.start, rare_lists.byte_len());
        let spanned =
            fields.iter().rposition(|it| it.origin() != Origin::Added).map_or(0, |at| at + 1);
        for field in &fields[..spanned] {
            match layout.place(arena, field, row) {
                Some(column) => {
                    let before = Place { start: cursor, end: field.place.start };
                    cut(arena, before, cutter, variables, unseen);
                    cursor = field.place.end;
                    cutter.column(column);
                    unseen.add_edges(arena, field.place);
                }
                None => put_rare(arena, field, names, &mut rare_lists.bytes),
            }
        }
        cut(arena, Place { start: cursor, ..event }, cutter, variables, unseen);
        // What is not part of the event's bytes has an empty slot after them.
        for field in &fields[spanned..] {
            match layout.place(arena, field, row) {
                Some(column) => cutter.column(column),
                None => put_rare(arena, field, names, &mut rare_lists.bytes),
            }
        }
        if rare_lists.byte_len() > rare_bytes {
            cutter.column(layout.rare_column());
            rare_lists.ends.push(rare_lists.byte_len());
            self.rare_events.resize(row / 64 + 1, 0);
            self.rare_events[row / 64] |= 1 << (row % 64);
        }
        cutter.end();
        unseen.close(arena);
    }
}

#[inline(always)]
fn cut(
    arena: Arena,
    text: Place,
    cutter: &mut Cutter,
    variables: &mut Vec<Place>,
    unseen: &mut Unseen,
) {
    cutter.cut(arena, arena.get(text), move |variable| {
        variables.push(arena.place(variable));
        unseen.add_edges(arena, arena.place(variable));
    });
}

#[cold]
fn put_rare(arena: Arena, field: &Held, names: &Interner, list: &mut Vec<u8>) {
    let (name, mut value, mut decoded) =
        (names.get(field.name() as u32), arena.get(field.place), Vec::new());
    if field.origin() == Origin::Escaped {
        unescape_json(value, &mut decoded);
        value = &decoded;
    }
    rare::put(name, value, list);
}
