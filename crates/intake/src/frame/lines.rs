//! Gathers lines into events: a line and its continuations, or the pieces of a container's line.

use std::ops::Range;

use super::pieces::Joining;
use super::trace::{Trail, stands_alone};
use super::{Emit, Frame, Framer, Framing, Place};
use crate::formats::Class;
use crate::formats::container::Wrapped;

/// Docker cuts lines at 16 KiB.
const DOCKER_PIECE_BYTES: usize = 16_000;

/// An event that later lines may still extend.
pub struct Open {
    pub range: Range<usize>,
    pub framing: Framing,
    trail: Trail,
    /// Which of a container's streams it is on.
    stream: Option<usize>,
}

impl Open {
    pub fn takes_all(&self) -> bool {
        self.trail == Trail::Timed
    }
}

impl Framer {
    pub(super) fn take_line(&mut self, range: Range<usize>, is_cut: bool, emit: Emit) {
        let place = if is_cut { Place::InLine } else { Place::LineStart };
        let is_rest_of_line = std::mem::replace(&mut self.place, place) == Place::InLine;
        let (line, limit) = (&self.buffer[range.clone()], self.max_event_bytes);
        let fits = self.open.as_ref().is_some_and(|open| range.end - open.range.start <= limit);
        if !is_rest_of_line && !is_cut && line.trim_ascii_start().is_empty() {
            // A blank line joins an event only when a continuation follows it.
            if !fits {
                self.close(emit);
            }
            return;
        }
        let class =
            if is_rest_of_line { Class::Other } else { Class::of(line, self.stream.rules.only()) };
        let (mut text, mut stream) = (line, None);
        if let Class::Wrapped(wrapped, _) = &class {
            let number = wrapped.stream_number(line);
            let is_piece = wrapped.is_partial
                && (!wrapped.is_docker
                    || self.layout.has_docker_line_ends
                    || line.len() > DOCKER_PIECE_BYTES);
            if !is_cut && (is_piece || self.joinings[number].is_some()) {
                return self.take_piece(range, wrapped, emit);
            }
            (text, stream) = (wrapped.text.of(line), Some(number));
        }

        let trail = match class {
            // Lines of several sources are mixed, and those of the others need not have a time.
            Class::Timed(ref stamp) if line[..stamp.start as usize].contains(&b'|') => {
                Trail::Frames
            }
            Class::Timed(_) | Class::Priority => Trail::Timed,
            Class::Other | Class::Wrapped(..) => Trail::of(text),
            _ => Trail::Closed,
        };
        let mut next = Open { range, framing: Framing::new(class, 0), trail, stream };
        if let Some(open) = &mut self.open {
            let may_continue = !is_cut && open.stream == stream;
            let trail = open.trail.after(text).filter(|_| {
                may_continue
                    && (stream.is_some()
                        || !stands_alone(line, &next.framing.class, &mut self.json))
            });
            if let Some(trail) = trail.or(is_rest_of_line.then_some(open.trail)) {
                if fits && !is_rest_of_line {
                    (open.range.end, open.trail) = (next.range.end, trail);
                    return;
                }
                open.framing.part = open.framing.part.max(1);
                let framing = Framing {
                    class: open.framing.class.clone(),
                    part: open.framing.part + 1,
                    is_mid_line: is_rest_of_line,
                };
                next = Open { framing, trail, stream: open.stream, ..next };
            }
        }
        self.close(emit);
        let is_whole = next.trail == Trail::Closed && !is_cut;
        self.open = Some(next);
        if is_whole {
            self.close(emit);
        }
        if self.joinings.iter().any(Option::is_some) {
            self.release_joinings(
                self.position().saturating_sub(self.max_event_bytes as u64),
                emit,
            );
        }
    }

    pub(super) fn close(&mut self, emit: Emit) {
        if let Some(Open { range, framing, .. }) = self.open.take() {
            emit(&Frame { raw: &self.buffer[range], framing, stream: &self.stream });
        }
    }

    fn position(&self) -> u64 {
        self.settled_bytes + self.at as u64
    }

    fn take_piece(&mut self, range: Range<usize>, piece: &Wrapped, emit: Emit) {
        self.close(emit);
        let (line, limit) = (&self.buffer[range], self.max_event_bytes);
        let number = piece.stream_number(line);
        let mut earlier = self.joinings[number].take();
        let mut joining = match earlier.take_if(|joining| joining.add(line, piece, limit)) {
            Some(joining) => joining,
            None => {
                let mut joining =
                    Joining::new(line, piece, earlier.as_ref().map_or(0, |full| full.parts + 1));
                joining.add(line, piece, usize::MAX);
                joining
            }
        };
        if let Some(full) = earlier {
            self.emit_joined(full, true, emit);
        }
        joining.position = self.position();
        if piece.is_partial {
            self.joinings[number] = Some(joining);
        } else {
            self.emit_joined(joining, false, emit);
        }
    }

    /// Emits as they are the lines whose last piece came before `position`, since no more may ever come.
    pub(super) fn release_joinings(&mut self, position: u64, emit: Emit) {
        for number in 0..self.joinings.len() {
            if let Some(joining) =
                self.joinings[number].take_if(|joining| joining.position < position)
            {
                self.emit_joined(joining, false, emit);
            }
        }
    }

    fn emit_joined(&self, joining: Joining, is_cut: bool, emit: Emit) {
        let part = if is_cut || joining.parts > 0 { joining.parts + 1 } else { 0 };
        let raw = &joining.into_line();
        let class = Class::of(raw, self.stream.rules.only());
        emit(&Frame { raw, framing: Framing::new(class, part), stream: &self.stream });
    }
}
