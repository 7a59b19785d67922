//! Where a value lies in an event.

use kerf_segment::{FieldSpan, NameId};
use memchr::memchr2;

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
    #[inline]
    pub fn quoted(line: &[u8], start: usize) -> Option<Self> {
        let mut at = start;
        loop {
            let found = at + memchr2(b'"', b'\\', line.get(at..)?)?;
            if line[found] == b'"' {
                return Some(Self { start, end: found, escaped: at != start });
            }
            at = found + 2;
        }
    }

    /// The value as it is spelled.
    pub fn of(self, line: &[u8]) -> &[u8] {
        &line[self.start..self.end]
    }

    /// The field that has this value.
    pub fn named(self, name: NameId) -> FieldSpan {
        FieldSpan { name, start: self.start as u32, end: self.end as u32, escaped: self.escaped }
    }
}
