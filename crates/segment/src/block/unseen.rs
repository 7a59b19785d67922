//! The bytes of some events that can have grams which their values, their variables and the earlier events do not.
//!
//! A gram lies within a value or a variable, within a draft's text, or across a slot's edge. So this keeps each event
//! whose draft is new, and the few bytes around each edge. The quotes of a JSON string end every gram, so most of
//! its edges need nothing.

use crate::SHORT_BYTES;
use crate::arena::{Arena, Place};
use crate::bloom::build::{GRAM_REACH, TEXT_BREAK};
use crate::strings::append_within;

#[derive(Default)]
pub(super) struct Unseen {
    /// Each stretch ends with a break.
    pub kept: Vec<u8>,
    is_on: bool,
    /// The event in hand, and the stretch of it that the next edge may extend.
    event: Place,
    open: Place,
}

impl Unseen {
    /// Starts on a batch. Nothing is kept of it unless `is_on`.
    pub fn begin(&mut self, is_on: bool) {
        self.kept.clear();
        self.is_on = is_on;
    }

    #[inline]
    pub fn begin_event(&mut self, event: Place) {
        (self.event, self.open) = (event, Place::default());
    }

    /// Notes a slot, which must come after the last.
    #[inline(always)]
    pub fn add_edges(&mut self, arena: Arena, slot: Place) {
        if arena.0[slot.start as usize - 1] != TEXT_BREAK {
            if arena.0[slot.start as usize - 2] == TEXT_BREAK && is_short_number(arena, slot) {
                return;
            }
            self.add_edge(arena, slot.start);
        }
        if arena.0[slot.end as usize] != TEXT_BREAK {
            self.add_edge(arena, slot.end);
        }
    }

    #[inline(always)]
    fn add_edge(&mut self, arena: Arena, edge: u32) {
        if edge > self.open.end + GRAM_REACH as u32 {
            self.close(arena);
            self.open.start = self.event.start.max(edge - GRAM_REACH as u32);
        }
        self.open.end = self.event.end.min(edge + GRAM_REACH as u32);
    }

    /// Ends the event in hand, or a stretch of it.
    #[inline(always)]
    pub fn close(&mut self, arena: Arena) {
        if self.open.end > 0 {
            self.add(arena, self.open);
        }
    }

    /// Keeps all of `stretch`.
    pub fn add(&mut self, arena: Arena, stretch: Place) {
        if self.is_on {
            append_within::<{ 2 * SHORT_BYTES }>(&mut self.kept, arena.0, stretch.range());
            self.kept.push(TEXT_BREAK);
        }
    }
}

/// Whether a slot that starts a byte after a break stands as a JSON number does, with no room for a gram across its edges.
#[inline]
fn is_short_number(arena: Arena, slot: Place) -> bool {
    let run = &arena.0[slot.start as usize - 1..];
    let length = arena.bits::<16>(run, |byte| byte == TEXT_BREAK).trailing_zeros() as usize;
    let is_letter = |at: u32| arena.0[at as usize].is_ascii_alphabetic();
    (slot.range().len() + 1..=GRAM_REACH).contains(&length)
        && !is_letter(slot.start - 1)
        && !is_letter(slot.end)
}
