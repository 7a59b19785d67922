//! Frames JSON values that are not a line each: indented, back to back, or in an array.

use super::lines::Open;
use super::scan::Scan;
use super::{Emit, Frame, Framer, Framing, Place, part_length};
use crate::formats::{Class, Format};

impl Framer {
    /// JSON that spans lines after a timestamped one is part of its message.
    pub(super) fn takes_values(&self) -> bool {
        self.stream.rules.only().is_none_or(|only| only == Format::Json)
            && self.stream.table.is_none()
            && !self.open.as_ref().is_some_and(Open::takes_all)
    }

    pub(super) fn start_value(&mut self, emit: Emit) {
        self.close(emit);
        self.value = Some(Scan::default());
    }

    pub(super) fn step_after_value(&mut self, at_end: bool) -> Option<()> {
        match self.buffer[self.at..] {
            [b'\n'] if self.is_in_array && !at_end => return None,
            [b'\n'] if self.is_in_array => {}
            [b'\n', next, ..] if self.is_in_array && b" \t\r\n{],".contains(&next) => {}
            [b'\n', ..] => (self.place, self.is_in_array) = (Place::LineStart, false),
            [b' ' | b'\t' | b'\r' | b',', ..] => {}
            [b']', ..] => self.is_in_array = false,
            [first, ..] if first == b'{' || self.is_in_array => {
                self.value = Some(Scan::default());
                return Some(());
            }
            _ => {
                // More objects may follow on this line, and each must not look for its end again.
                self.layout.has_runs_of_objects = true;
                self.place = Place::LineStart;
                return Some(());
            }
        }
        self.at += 1;
        Some(())
    }

    pub(super) fn step_in_value(&mut self, at_end: bool, emit: Emit) -> Option<()> {
        let (scan, rest) = (self.value.as_mut()?, &self.buffer[self.at..]);
        let length = scan.advance(rest, self.is_in_array).or(at_end.then_some(rest.len()));
        let text = rest[..length.unwrap_or(scan.at)].trim_ascii_end();
        let raw = &text[..part_length(text, self.max_event_bytes)];
        let is_cut = raw.len() < text.len();
        // Nothing but whitespace has come for as long as an event may be, so the value ends here.
        let length = length.or((scan.at / 2 > self.max_event_bytes).then_some(scan.at));
        length.or(is_cut.then_some(0))?;
        scan.parts += u64::from(is_cut || scan.parts > 0);
        if !raw.is_empty() {
            let class =
                if scan.parts == 0 && raw.starts_with(b"{") { Class::Json } else { Class::Other };
            emit(&Frame {
                raw,
                framing: Framing { class, part: scan.parts, is_mid_line: scan.parts > 1 },
                stream: &self.stream,
            });
        }
        match length.filter(|_| !is_cut) {
            Some(length) => {
                (self.at, self.value, self.place) = (self.at + length, None, Place::AfterValue)
            }
            None => (self.at, scan.at) = (self.at + raw.len(), scan.at.saturating_sub(raw.len())),
        }
        Some(())
    }
}
