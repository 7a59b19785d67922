//! Where a value lies in an event.

use kerf_segment::{FieldSpan, NameId, bits_where};
use memchr::{memchr, memchr2};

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
            let found = at + quote_or_backslash(line.get(at..)?)?;
            if line[found] == b'"' {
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
        let rest = line.get(start..)?;
        let length =
            match rest.first_chunk::<32>().map_or(0, |it| bits_where(it, |byte| byte == b' ')) {
                0 => memchr(b' ', rest).unwrap_or(rest.len()),
                spaces => spaces.trailing_zeros() as usize,
            };
        (length > 0).then_some(Self::plain(start, start + length))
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

/// Most strings are so short that a call would take longer than the search.
#[inline(always)]
fn quote_or_backslash(text: &[u8]) -> Option<usize> {
    let found = |start: &[u8; 32]| bits_where(start, |byte| (byte == b'"') | (byte == b'\\'));
    match text.first_chunk().map_or(0, found) {
        0 => memchr2(b'"', b'\\', text),
        bits => Some(bits.trailing_zeros() as usize),
    }
}
