//! Cuts a stream into events. Where the stream's pieces happen to end never matters.

use std::ops::Range;

use memchr::memchr;

use crate::sniff::{self, NotText, SNIFF_BYTES};
use crate::time::{self, Stamp};
use crate::{access, json, text};

const UTF8_BOM: &[u8] = b"\xef\xbb\xbf";
/// A part must have room for any one character.
const MIN_EVENT_BYTES: usize = 4;

/// One event, or one part of an event that is over the limit.
#[derive(Debug, Clone, Copy)]
pub struct Frame<'a> {
    /// Its bytes, without the final line end.
    pub raw: &'a [u8],
    /// What the framer learnt about it.
    pub framing: Framing,
}

/// What a [`Parser`](crate::Parser) needs to know about a frame besides its bytes.
#[derive(Debug, Clone, Copy)]
pub struct Framing {
    /// The time that the event starts with. Later parts inherit it.
    pub(crate) stamp: Option<Stamp>,
    /// Which part this is, from 1, or 0 for a whole event.
    pub(crate) part: u64,
}

/// An event that later bytes may still extend.
struct Open {
    range: Range<usize>,
    framing: Framing,
}

#[derive(PartialEq)]
enum Stage {
    Sniffing,
    /// A log that was truncated under its writer starts with a run of NULs.
    InHole,
    Lines,
}

/// Frames one stream. Holds at most two events' worth of bytes besides the piece in hand.
pub struct Framer {
    max_event_bytes: usize,
    stage: Stage,
    buffer: Vec<u8>,
    /// Bytes of the stream that came before `buffer`.
    settled_bytes: u64,
    hole_bytes: u64,
    line_start: usize,
    /// Bytes from `line_start` that are known to hold no newline.
    searched_bytes: usize,
    /// Whether `line_start` is inside a line that was cut at the limit.
    inside_line: bool,
    open: Option<Open>,
    json: json::Scanner,
}

impl Framer {
    /// A framer that splits events longer than `max_event_bytes` into parts.
    pub fn new(max_event_bytes: usize) -> Self {
        Self {
            max_event_bytes: max_event_bytes.max(MIN_EVENT_BYTES),
            stage: Stage::Sniffing,
            buffer: Vec::new(),
            settled_bytes: 0,
            hole_bytes: 0,
            line_start: 0,
            searched_bytes: 0,
            inside_line: false,
            open: None,
            json: json::Scanner::default(),
        }
    }

    /// Takes the next piece of the stream, and emits the events that it completes.
    pub fn push(&mut self, piece: &[u8], mut emit: impl FnMut(Frame)) -> Result<(), NotText> {
        self.buffer.extend_from_slice(piece);
        self.advance(false, &mut emit)
    }

    /// Ends the stream and emits what is left. Returns how many leading NUL bytes were skipped.
    pub fn finish(mut self, mut emit: impl FnMut(Frame)) -> Result<u64, NotText> {
        self.advance(true, &mut emit)?;
        self.close(&mut emit);
        Ok(self.hole_bytes)
    }

    /// The offset in the stream before which everything has been emitted. Unless
    /// [`is_splitting`](Self::is_splitting), a stream cut here gives the same events in two halves.
    pub fn settled_bytes(&self) -> u64 {
        self.settled_bytes
    }

    /// Whether some parts of an event have been emitted and others are to come.
    pub fn is_splitting(&self) -> bool {
        self.open.as_ref().is_some_and(|open| open.framing.part > 0)
    }

    fn advance(&mut self, at_end: bool, emit: &mut impl FnMut(Frame)) -> Result<(), NotText> {
        if self.stage == Stage::Sniffing {
            if self.buffer.len() < SNIFF_BYTES && !at_end {
                return Ok(());
            }
            let start = &self.buffer[..self.buffer.len().min(SNIFF_BYTES)];
            sniff::require_text(start)?;
            self.stage = if start == [0; SNIFF_BYTES] { Stage::InHole } else { Stage::Lines };
            self.line_start = if start.starts_with(UTF8_BOM) { UTF8_BOM.len() } else { 0 };
        }
        if self.stage == Stage::InHole {
            self.line_start = self.buffer.iter().take_while(|&&byte| byte == 0).count();
            self.hole_bytes += self.line_start as u64;
            if self.line_start < self.buffer.len() {
                self.stage = Stage::Lines;
            }
        }
        while let Some((line, is_cut)) = self.next_line(at_end) {
            self.take_line(line, is_cut, emit);
        }
        self.discard_settled();
        Ok(())
    }

    /// The next line without its line end, or as much of it as fits an event (then `true`).
    fn next_line(&mut self, at_end: bool) -> Option<(Range<usize>, bool)> {
        let start = self.line_start;
        let rest = &self.buffer[start..];
        let longest_with_line_end = self.max_event_bytes.saturating_add(2);
        let window = &rest[..rest.len().min(longest_with_line_end)];
        let (length, consumed) = match memchr(b'\n', &window[self.searched_bytes..]) {
            Some(found) => {
                let newline = self.searched_bytes + found;
                (newline - usize::from(window[..newline].ends_with(b"\r")), newline + 1)
            }
            None if window.len() == longest_with_line_end || (at_end && !window.is_empty()) => {
                (window.len(), window.len())
            }
            None => {
                self.searched_bytes = window.len();
                return None;
            }
        };
        self.searched_bytes = 0;
        if length <= self.max_event_bytes {
            self.line_start += consumed;
            return Some((start..start + length, false));
        }
        let limit = self.max_event_bytes;
        let character_start = (limit - 3..=limit).rev().find(|&at| window[at] & 0xc0 != 0x80);
        self.line_start += character_start.unwrap_or(limit);
        Some((start..self.line_start, true))
    }

    fn take_line(&mut self, range: Range<usize>, is_cut: bool, emit: &mut impl FnMut(Frame)) {
        let is_rest_of_line = std::mem::replace(&mut self.inside_line, is_cut);
        let limit = self.max_event_bytes;
        let fits = self.open.as_ref().is_some_and(|open| range.end - open.range.start <= limit);
        if range.is_empty() {
            // A blank line joins an event only when a continuation follows it.
            if !fits {
                self.close(emit);
            }
            return;
        }
        let line = &self.buffer[range.clone()];
        let mut framing = Framing { stamp: time::leading(line), part: 0 };
        if let Some(open) = &mut self.open
            && (is_rest_of_line
                || !(is_cut || framing.stamp.is_some() || stands_alone(line, &mut self.json)))
        {
            if fits && !is_rest_of_line {
                open.range.end = range.end;
                return;
            }
            open.framing.part = open.framing.part.max(1);
            framing = Framing { part: open.framing.part + 1, ..open.framing };
        }
        self.close(emit);
        if framing.stamp.is_some() || is_cut {
            self.open = Some(Open { range, framing });
        } else {
            emit(Frame { raw: &self.buffer[range], framing });
        }
    }

    fn close(&mut self, emit: &mut impl FnMut(Frame)) {
        if let Some(Open { range, framing }) = self.open.take() {
            emit(Frame { raw: &self.buffer[range], framing });
        }
    }

    fn discard_settled(&mut self) {
        let settled = self.open.as_ref().map_or(self.line_start, |open| open.range.start);
        self.buffer.drain(..settled);
        self.settled_bytes += settled as u64;
        self.line_start -= settled;
        if let Some(open) = &mut self.open {
            open.range = 0..open.range.len();
        }
    }
}

/// Whether a line that starts with no time is an event of its own even after one that does.
fn stands_alone(line: &[u8], json: &mut json::Scanner) -> bool {
    (line.starts_with(b"{") && json.scan(line) != Err(json::Refusal::Malformed))
        || access::parse(line).is_some()
        || text::time_in_pairs(line).is_some()
}
