//! Which bytes of a block's events can have grams that the rest do not, so that its filter is made
//! from those alone.
//!
//! An event whose draft has been seen has no new gram that does not touch a slot. Nor does a slot give
//! one if its value has been seen, and no gram spans its edges: most of the values in JSON.

use std::ops::Range;

use crate::Mask;
use crate::arena::Arena;
use crate::bloom::build::{FilterBuilder, GRAM_REACH, TEXT_BREAK};
use crate::needle::has_odd_letter;

pub(super) struct Unseen<'a> {
    text: &'a [u8],
    bytes: Mask,
}

impl<'a> Unseen<'a> {
    /// Every event in `text` must be followed by a break.
    pub fn new(text: &'a [u8]) -> Self {
        Self { text, bytes: Mask::none(text.len()) }
    }

    /// Notes an event whose draft is new.
    pub fn add_event(&mut self, event: Range<usize>) {
        self.bytes.set_range(event);
    }

    /// Notes the first place of one of a column's values.
    #[inline]
    pub fn add_value(&mut self, value: &[u8]) {
        self.bytes.set_range(self.place(value));
    }

    /// Notes any place of one.
    #[inline(always)]
    pub fn add_edges(&mut self, value: Range<usize>) {
        let is_break = |at: usize| self.text.get(at).is_none_or(|&byte| byte == TEXT_BREAK);
        if !(is_break(value.start.wrapping_sub(1)) & is_break(value.end)) {
            self.add_around(value);
        }
    }

    #[inline]
    pub fn add_variable(&mut self, variable: &[u8]) {
        self.add_around(self.place(variable));
    }

    #[inline(always)]
    fn add_around(&mut self, Range { start, end }: Range<usize>) {
        self.bytes
            .set_range(start.saturating_sub(GRAM_REACH)..self.text.len().min(end + GRAM_REACH));
    }

    fn place(&self, part: &[u8]) -> Range<usize> {
        let start = Arena(self.text).offset(part);
        start..start + part.len()
    }

    pub fn add_to(self, filter: &mut FilterBuilder) {
        // Folding such a letter shortens it, and then a gram reaches further.
        if has_odd_letter(self.text) {
            return filter.add_text(self.text);
        }
        self.bytes.each_stretch(|stretch| filter.add_part(self.text, stretch));
    }
}
