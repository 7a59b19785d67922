//! Where a value lies in an event.

use kerf_segment::{FieldSpan, NameId, bits_where};

/// A value's place in the event's bytes, without any quotes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Span {
    /// Its first byte.
    pub start: usize,
    /// One past its last byte.
    pub end: usize,
    /// It holds backslash escapes.
    pub escaped: bool,
}

impl Span {
    /// A value that means what it spells.
    pub fn plain(start: usize, end: usize) -> Self {
        Self { start, end, escaped: false }
    }

    /// The string whose opening `"` is just before `start`, if it is closed.
    #[inline(always)]
    pub fn quoted(line: &[u8], start: usize) -> Option<Self> {
        let mut at = start;
        loop {
            let found = find(line, at, |byte| (byte == b'"') | (byte == b'\\'));
            if *line.get(found)? == b'"' {
                return Some(Self { start, end: found, escaped: at != start });
            }
            at = found + 2;
        }
    }

    /// The same value, in a text that has `offset` more bytes in front.
    pub fn shifted(self, offset: usize) -> Self {
        Self { start: self.start + offset, end: self.end + offset, ..self }
    }

    /// The bytes from `start` up to a space, if there are any.
    #[inline]
    pub fn word(line: &[u8], start: usize) -> Option<Self> {
        let end = find(line, start, |byte| byte == b' ');
        (end > start).then_some(Self::plain(start, end))
    }

    /// The value as it is spelled.
    pub fn of(self, line: &[u8]) -> &[u8] {
        &line[self.start..self.end]
    }

    /// Where a field's value lies.
    pub fn of_field(field: FieldSpan) -> Self {
        Self { start: field.start as usize, end: field.end as usize, escaped: field.escaped }
    }

    /// The field that has this value.
    pub fn named(self, name: NameId) -> FieldSpan {
        FieldSpan { name, start: self.start as u32, end: self.end as u32, escaped: self.escaped }
    }
}

/// Where the first byte from `at` on passes `test`, which should not branch; the length of `line` if none does.
///
/// What a parser looks for is so near that a call would take longer than the search.
#[inline(always)]
pub fn find(line: &[u8], mut at: usize, test: impl Fn(u8) -> bool + Copy) -> usize {
    const WINDOW: usize = 32;
    while let Some(window) = line.get(at..at + WINDOW).and_then(<[u8]>::first_chunk::<WINDOW>) {
        match bits_where(window, test) {
            0 => at += WINDOW,
            bits => return at + bits.trailing_zeros() as usize,
        }
    }
    match line.last_chunk::<WINDOW>().filter(|_| at < line.len()) {
        Some(last) => {
            let bits = (bits_where(last, test) | 1 << WINDOW) >> (at + WINDOW - line.len());
            at + bits.trailing_zeros() as usize
        }
        None => (at..line.len()).find(|&at| test(line[at])).unwrap_or(line.len()),
    }
}
