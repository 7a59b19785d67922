//! Cuts a stream into events. Where the stream's pieces happen to end never matters.
//!
//! An event is one of JSON's [`values`], one of a table's [`rows`], or some [`lines`].

mod layout;
mod lines;
mod pieces;
mod rows;
mod scan;
mod trace;
mod values;

use std::ops::Range;
use std::sync::Arc;

use memchr::memchr;

pub use self::layout::{HEAD_BYTES, Layout};
use self::lines::Open;
use self::pieces::Joining;
use self::scan::Scan;
use crate::formats::{Class, json};
use crate::{Stream, Tally, UTF8_BOM};

/// A part must have room for any one character.
const MIN_EVENT_BYTES: usize = 4;
/// A log that was truncated under its writer, or lost a page in a crash, has a run of NULs. Fewer may be data.
const HOLE: [u8; 64] = [0; 64];

/// One event, or one part of an event that is over the limit.
#[derive(Clone)]
pub struct Frame<'a> {
    /// Its bytes, without the final line end.
    pub raw: &'a [u8],
    /// What the framer learnt about it.
    pub framing: Framing,
    /// What it shares with its neighbours.
    pub stream: &'a Arc<Stream>,
}

/// What a [`Parser`](crate::Parser) needs to know about a frame besides its bytes.
#[derive(Debug, Clone)]
pub struct Framing {
    /// That of its first line. Later parts inherit it.
    pub(crate) class: Class,
    /// Which part this is, from 1, or 0 for a whole event.
    pub(crate) part: u64,
    /// Whether it goes on from the part before it in the middle of a line.
    pub is_mid_line: bool,
}

impl Framing {
    pub(crate) fn new(class: Class, part: u64) -> Self {
        Self { class, part, is_mid_line: false }
    }
}

/// Where frames go.
pub type Emit<'a> = &'a mut dyn FnMut(&Frame);

/// How much of `text` goes into one part, which ends between characters.
pub fn part_length(text: &[u8], limit_bytes: usize) -> usize {
    if text.len() <= limit_bytes {
        return text.len();
    }
    (limit_bytes - 3..=limit_bytes).rev().find(|&at| text[at] & 0xc0 != 0x80).unwrap_or(limit_bytes)
}

/// What stands at the position.
#[derive(PartialEq)]
enum Place {
    LineStart,
    /// The rest of a line that was cut at the limit.
    InLine,
    InHole,
    /// The rest of a line after a JSON value, or what lies between an array's elements.
    AfterValue,
}

/// Frames one stream. Holds at most a few events' worth of bytes besides the piece in hand.
pub struct Framer {
    stream: Arc<Stream>,
    layout: Layout,
    max_event_bytes: usize,
    buffer: Vec<u8>,
    /// Bytes of the stream that came before `buffer`.
    settled_bytes: u64,
    /// Where in `buffer` the next line or value starts.
    at: usize,
    place: Place,
    /// Bytes from `at` that are known to hold no newline.
    searched_bytes: usize,
    is_in_array: bool,
    /// The stream has fallen silent, so a quote that is open is not waited for.
    is_paused: bool,
    value: Option<Scan>,
    open: Option<Open>,
    /// For a container's standard output and its standard error.
    joinings: [Option<Joining>; 2],
    json: json::Scanner,
    /// What it has left out.
    pub tally: Tally,
}

impl Framer {
    /// A framer that splits events longer than `max_event_bytes` into parts.
    pub fn new(stream: Arc<Stream>, layout: Layout, max_event_bytes: usize) -> Self {
        Self {
            stream,
            layout,
            max_event_bytes: max_event_bytes.max(MIN_EVENT_BYTES),
            buffer: Vec::new(),
            settled_bytes: 0,
            at: 0,
            place: Place::LineStart,
            searched_bytes: 0,
            is_in_array: false,
            is_paused: false,
            value: None,
            open: None,
            joinings: [None, None],
            json: json::Scanner::default(),
            tally: Tally::default(),
        }
    }

    /// Takes the next piece of the stream, and emits the events that it completes.
    pub fn push(&mut self, piece: &[u8], emit: Emit) {
        let start = self.buffer.len();
        self.buffer.extend_from_slice(piece);
        if self.layout.ends_lines_with_cr {
            layout::replace_cr(&mut self.buffer[start..]);
        }
        while self.step(false, emit).is_some() {}
        self.discard_settled();
    }

    /// Emits the event that waits to see whether a continuation follows.
    pub fn pause(&mut self, emit: Emit) {
        self.is_paused = true;
        while self.step(false, emit).is_some() {}
        self.is_paused = false;
        if self.place != Place::InLine {
            self.close(emit);
        }
        self.discard_settled();
    }

    /// Emits all that is left, as at the end of the stream.
    pub fn drain(&mut self, emit: Emit) {
        while self.step(true, emit).is_some() {}
        self.close(emit);
        self.release_joinings(u64::MAX, emit);
        self.place = if self.is_in_array { Place::AfterValue } else { Place::LineStart };
        self.discard_settled();
    }

    /// The offset before which every event has been emitted, unless some of what follows has been too.
    pub fn settled_bytes(&self) -> Option<u64> {
        let is_splitting = self.open.as_ref().is_some_and(|open| open.framing.part > 0)
            || self.value.as_ref().is_some_and(|value| value.parts > 0);
        (!is_splitting && self.joinings.iter().all(Option::is_none)).then_some(self.settled_bytes)
    }

    /// Gets past something. `None` if it must see more first.
    fn step(&mut self, at_end: bool, emit: Emit) -> Option<()> {
        if self.value.is_some() {
            return self.step_in_value(at_end, emit);
        }
        let rest = &self.buffer[self.at..];
        match (&self.place, *rest.first()?) {
            (Place::InLine, _) => return self.step_in_lines(at_end, emit),
            (Place::AfterValue, _) => return self.step_after_value(at_end),
            (Place::InHole, 0) => {
                let length = rest.iter().take_while(|&&byte| byte == 0).count();
                self.tally.hole_bytes += length as u64;
                self.at += length;
            }
            (Place::InHole, _) => self.place = Place::LineStart,
            (_, 0 | 0xef)
                if !at_end && [&HOLE[..], UTF8_BOM].iter().any(|it| it.starts_with(rest)) =>
            {
                return None;
            }
            (_, 0) if rest.starts_with(&HOLE) => {
                self.close(emit);
                self.place = Place::InHole;
            }
            (_, 0xef) if rest.starts_with(UTF8_BOM) => {
                self.close(emit);
                self.at += UTF8_BOM.len();
            }
            (_, b'[') if self.takes_values() && scan::starts_array(rest, at_end)? => {
                self.close(emit);
                (self.at, self.place, self.is_in_array) = (self.at + 1, Place::AfterValue, true);
            }
            (_, b'{') if self.layout.has_runs_of_objects && self.takes_values() => {
                self.start_value(emit)
            }
            _ => return self.step_in_lines(at_end, emit),
        }
        self.searched_bytes = 0;
        Some(())
    }

    fn step_in_lines(&mut self, at_end: bool, emit: Emit) -> Option<()> {
        let (range, next, is_cut) = self.next_line(at_end)?;
        let line = &self.buffer[range.clone()];
        if self.place == Place::LineStart && !is_cut {
            if line.starts_with(b"{")
                && !line.trim_ascii_end().ends_with(b"}")
                && self.takes_values()
            {
                self.searched_bytes = 0;
                self.start_value(emit);
                return Some(());
            }
            if self.stream.table.is_some()
                && self.take_row(&self.stream.clone(), range.clone(), next, at_end, emit)?
            {
                self.searched_bytes = 0;
                return Some(());
            }
        }
        (self.at, self.searched_bytes) = (next, 0);
        self.take_line(range, is_cut, emit);
        Some(())
    }

    /// The next line without its line end, and where the one after it starts. If it is longer than an event may be,
    /// as much of it as fits, and `true`.
    fn next_line(&mut self, at_end: bool) -> Option<(Range<usize>, usize, bool)> {
        let (start, rest) = (self.at, &self.buffer[self.at..]);
        let longest_with_line_end = self.max_event_bytes.saturating_add(2);
        let window = &rest[..rest.len().min(longest_with_line_end)];
        let (length, consumed) = match memchr(b'\n', &window[self.searched_bytes..]) {
            Some(found) => {
                let newline = self.searched_bytes + found;
                (newline - usize::from(window[..newline].ends_with(b"\r")), newline + 1)
            }
            None if window.len() == longest_with_line_end || at_end => (window.len(), window.len()),
            None => {
                self.searched_bytes = window.len();
                return None;
            }
        };
        let taken = part_length(&window[..length], self.max_event_bytes);
        Some((
            start..start + taken,
            start + if taken < length { taken } else { consumed },
            taken < length,
        ))
    }

    fn discard_settled(&mut self) {
        let settled = self.open.as_ref().map_or(self.at, |open| open.range.start);
        self.buffer.drain(..settled);
        self.settled_bytes += settled as u64;
        self.at -= settled;
        if let Some(open) = &mut self.open {
            open.range = 0..open.range.len();
        }
    }
}
