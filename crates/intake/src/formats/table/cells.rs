//! The cells of CSV and TSV, found in place.

use std::borrow::Cow;

use memchr::{memchr, memchr_iter};

use crate::span::{Span, find};

/// One cell, without its quotes or the spaces around it.
#[derive(Clone, Copy)]
pub struct Cell {
    pub(crate) span: Span,
    /// It holds `""` for a quote.
    pub(crate) has_doubled_quotes: bool,
}

impl Cell {
    /// Its value, given the text that its record starts.
    pub fn text(self, record: &[u8]) -> Cow<'_, [u8]> {
        let spelled = self.span.of(record);
        if !self.has_doubled_quotes {
            return spelled.into();
        }
        let mut is_second = true;
        let is_kept = |byte: &u8| {
            is_second ^= *byte == b'"';
            *byte != b'"' || is_second
        };
        spelled.iter().copied().filter(is_kept).collect()
    }

    /// Whether it has no value.
    pub fn is_empty(self) -> bool {
        self.span.start == self.span.end
    }
}

/// The cells of the record at the start of a text. It ends with the text, or at a line end outside quotes.
#[derive(Clone)]
pub struct Cells<'a> {
    text: &'a [u8],
    separator: u8,
    at: usize,
    has_ended: bool,
    /// A quote was opened and not closed before the end of the text, and was taken as it stands.
    pub has_open_quote: bool,
    /// A quote was closed in the middle of a cell, and was taken as it stands.
    pub has_stray_quote: bool,
}

impl<'a> Cells<'a> {
    /// Reads nothing yet.
    pub fn new(text: &'a [u8], separator: u8) -> Self {
        Self {
            text,
            separator,
            at: 0,
            has_ended: false,
            has_open_quote: false,
            has_stray_quote: false,
        }
    }

    /// Once all cells have been taken, where the record's line end is, or the length of the text.
    pub fn end(&self) -> usize {
        self.at
    }

    /// Takes all the cells of a text that is one line, and counts them.
    pub fn width(&mut self) -> usize {
        match memchr(b'"', self.text) {
            Some(_) => self.count(),
            None => memchr_iter(self.separator, self.text).count() + 1,
        }
    }

    #[inline(always)]
    fn skip_spaces(&self, at: usize) -> usize {
        at + self.text[at..].iter().take_while(|byte| matches!(byte, b' ' | b'\r')).count()
    }

    /// The cell whose opening quote is before `start`, and where it ends.
    #[inline(always)]
    fn quoted(&mut self, start: usize) -> Option<(Cell, usize)> {
        let mut at = start;
        let close = loop {
            let found = memchr(b'"', &self.text[at..]);
            self.has_open_quote |= found.is_none();
            let quote = at + found?;
            if self.text.get(quote + 1) != Some(&b'"') {
                break quote;
            }
            at = quote + 2;
        };
        let end = self.skip_spaces(close + 1);
        let is_whole =
            self.text.get(end).is_none_or(|&next| next == self.separator || next == b'\n');
        self.has_stray_quote |= !is_whole;
        is_whole.then_some((
            Cell { span: Span::plain(start, close), has_doubled_quotes: at != start },
            end,
        ))
    }
}

impl Iterator for Cells<'_> {
    type Item = Cell;

    #[inline(always)]
    fn next(&mut self) -> Option<Cell> {
        if self.has_ended {
            return None;
        }
        let start = self.skip_spaces(self.at);
        let (cell, end) = if self.text.get(start) == Some(&b'"')
            && let Some(quoted) = self.quoted(start + 1)
        {
            quoted
        } else {
            let separator = self.separator;
            let end = find(self.text, start, |byte| (byte == separator) | (byte == b'\n'));
            let span = Span::plain(start, start + self.text[start..end].trim_ascii_end().len());
            (Cell { span, has_doubled_quotes: false }, end)
        };
        self.has_ended = self.text.get(end) != Some(&self.separator);
        self.at = end + usize::from(!self.has_ended);
        Some(cell)
    }
}
