//! Runs the built-in parser that an event's class calls for.

use std::sync::Arc;

use kerf_segment::{FieldSpan, NameId, TIME_TEXT, escapes, unescape_json};

use crate::draft::Draft;
use crate::formats::container::Wrapped;
use crate::formats::json::{self, Refusal};
use crate::formats::{Class, access, first_line, syslog, text};
use crate::span::Span;
use crate::time::Stamp;
use crate::{Format, Frame, Stream, Tally};

/// What a report calls a time that is written in a line, and has no name.
const LINE: &str = "line";

/// What an event has turned out to be.
pub struct Found {
    pub format: Format,
    /// Its time, and the name that it goes by.
    pub time: Option<(&'static str, Stamp)>,
}

impl Found {
    fn at(format: Format, stamp: Option<Stamp>) -> Self {
        Self { format, time: stamp.map(|stamp| (LINE, stamp)) }
    }
}

/// Finds events' fields and times.
#[derive(Default)]
pub struct Extractor {
    pub draft: Draft,
    pub tally: Tally,
    json: json::Scanner,
    /// The ids of the columns of the last stream that was a table.
    columns: Option<(Arc<Stream>, Vec<NameId>)>,
    /// Buffers for a line within a line.
    decoded: Vec<u8>,
    inner_spans: Vec<FieldSpan>,
}

impl Extractor {
    /// Forgets the name ids of a block that has been finished.
    pub fn forget_names(&mut self) {
        self.draft.forget_names();
        self.json.forget_names();
        self.columns = None;
    }

    /// Gives the draft the event's own fields.
    pub fn extract(&mut self, Frame { raw, framing, stream }: &Frame) -> Found {
        let (class, only) = (&framing.class, stream.rules.only());
        if framing.part > 1 {
            return Found::at(Format::Text, class.stamp().cloned());
        }
        if let (Class::Row, Some(table)) = (class, &stream.table) {
            self.columns.take_if(|(own, _)| !Arc::ptr_eq(own, stream));
            let (_, ids) = self.columns.get_or_insert_with(|| (Arc::clone(stream), Vec::new()));
            return Found {
                format: table.format(),
                time: table.add_fields(raw, ids, &mut self.draft, &mut self.tally),
            };
        }
        if let (Class::Json, 0) = (class, framing.part)
            && let Some(found) = self.object(raw)
        {
            return found;
        }
        let line = first_line(raw);
        let syslog = match class {
            Class::Wrapped(wrapped, stamp) => return self.wrapped(line, wrapped, stamp),
            Class::Priority => syslog::sent(line),
            Class::Timed(stamp) if only.is_none_or(|only| only == Format::Syslog) => {
                syslog::filed(line, stamp, only.is_some())
            }
            _ => None,
        };
        let Some(header) = syslog else {
            return self
                .stamped_json(line, class, only)
                .unwrap_or_else(|| self.timed(line, class, only));
        };
        let start = header.add_fields(line, &mut self.draft);
        self.inner(line, Span::plain(start, line.len()), "message");
        header.add_priority(&mut self.draft);
        Found::at(Format::Syslog, header.stamp)
    }

    /// A time and then an object, as `kubectl logs --timestamps` writes.
    fn stamped_json(&mut self, line: &[u8], class: &Class, only: Option<Format>) -> Option<Found> {
        let stamp = class
            .stamp()
            .filter(|stamp| stamp.start == 0 && only.is_none_or(|only| only == Format::Json))?;
        let rest = Span::plain(stamp.end as usize, line.len());
        self.json.scan(rest.of(line)).ok()?;
        self.draft.time_text(stamp);
        self.inner(line, rest, "message");
        Some(Found::at(Format::Json, Some(stamp.clone())))
    }

    fn object(&mut self, raw: &[u8]) -> Option<Found> {
        match self.json.scan(raw) {
            Ok(()) => {
                return Some(Found {
                    format: Format::Json,
                    time: self.json.add_fields(raw, &mut self.draft),
                });
            }
            Err(Refusal::PastLimit) => self.tally.oversized_json += 1,
            Err(Refusal::Malformed) => {
                self.tally.malformed_json +=
                    u64::from(raw[1..].trim_ascii_start().starts_with(b"\""))
            }
        }
        None
    }

    /// As [`plain`](Self::plain), and if the line starts with no time, looks for one in its pairs.
    fn timed(&mut self, line: &[u8], class: &Class, only: Option<Format>) -> Found {
        let Found { format, time } = self.plain(line, class, only);
        Found { format, time: time.or_else(|| text::time_in_pairs(line)) }
    }

    /// A line that is no JSON, and wraps no other.
    fn plain(&mut self, line: &[u8], class: &Class, only: Option<Format>) -> Found {
        if let Class::Access = class
            && let Some(access) = access::parse(line)
        {
            access.add_fields(line, &mut self.draft);
            return Found::at(Format::AccessLog, Some(access.stamp));
        }
        text::add_fields(line, class.stamp(), &mut self.draft);
        let is_logfmt =
            only.map_or_else(|| text::starts_with_pair(line), |only| only == Format::Logfmt);
        let format = if is_logfmt { Format::Logfmt } else { Format::Text };
        Found::at(format, class.stamp().cloned())
    }

    fn wrapped(&mut self, line: &[u8], wrapped: &Wrapped, stamp: &Option<Stamp>) -> Found {
        if let Some(stamp) = stamp {
            self.draft.time_text(stamp);
            self.draft.fixed_span("stream", wrapped.stream);
            self.inner(line, wrapped.text, "log");
            return Found::at(Format::Cri, Some(stamp.clone()));
        }
        let Some(found) = self.object(line) else { return self.timed(line, &Class::Json, None) };
        // The first member is the text, whose own fields must come before the other members.
        self.draft.spans.remove(0);
        let others = self.draft.spans.len();
        self.inner(line, wrapped.text, "log");
        self.draft.spans.rotate_left(others);
        Found { format: Format::Docker, ..found }
    }

    /// Parses the line within a line. Its fields take its place, unless it is plain text, which is the field `name`.
    /// None of them replaces one of the outer line's.
    fn inner(&mut self, outer: &[u8], place: Span, name: &'static str) {
        let (mut decoded, mut spans) =
            (std::mem::take(&mut self.decoded), std::mem::take(&mut self.inner_spans));
        let spelled = place.of(outer);
        decoded.clear();
        let line = if place.escaped {
            unescape_json(spelled, &mut decoded);
            &decoded[..]
        } else {
            spelled
        };
        let outer_count = self.draft.spans.len();
        // The outer line has no break but in an escape.
        let first = if place.escaped { first_line(line) } else { line };
        let mut class = Class::of(first, None);
        if let Class::Wrapped(_, stamp) = &mut class {
            class = stamp.take().map_or(Class::Json, Class::Timed);
        }
        let object = matches!(class, Class::Json).then(|| self.object(line)).flatten();
        let is_text =
            object.unwrap_or_else(|| self.plain(first, &class, None)).format == Format::Text;
        spans.extend(self.draft.spans.drain(outer_count..));
        if is_text {
            self.draft.fixed_span(name, place);
        }
        let time_text = self.draft.fixed_name(TIME_TEXT);
        let taken = &self.draft.spans[..self.draft.spans.len().min(MAX_GUARDED_FIELDS)];
        spans
            .retain(|span| span.name != time_text && taken.iter().all(|own| own.name != span.name));

        let mut offsets = Offsets {
            escapes: escapes(if place.escaped { spelled } else { b"" }).peekable(),
            extra_bytes: 0,
        };
        let mut value = Vec::new();
        for field in spans.drain(..) {
            let span = Span::of_field(field);
            let is_escaped_twice = span.escaped && place.escaped;
            if !is_text && !is_escaped_twice {
                let (start, end) = (offsets.spelled(span.start), offsets.spelled(span.end));
                let escaped = span.escaped || end - start != span.end - span.start;
                self.draft.span(field.name, Span { start, end, escaped }.shifted(place.start));
            } else if span.escaped {
                value.clear();
                unescape_json(span.of(line), &mut value);
                self.draft.value(field.name, &value);
            } else if place.escaped {
                self.draft.value(field.name, span.of(line));
            } else {
                self.draft.value_within(field.name, span.shifted(place.start));
            }
        }
        (self.decoded, self.inner_spans) = (decoded, spans);
    }
}

/// The fields that an outer line always has come first, so comparing with these few is enough.
const MAX_GUARDED_FIELDS: usize = 16;

/// Finds, in ascending order, where places in a decoded text are in its spelling.
struct Offsets<I: Iterator> {
    escapes: std::iter::Peekable<I>,
    /// How much longer the escapes so far are than what they stand for.
    extra_bytes: usize,
}

impl<I: Iterator<Item = (usize, usize, char)>> Offsets<I> {
    fn spelled(&mut self, decoded: usize) -> usize {
        while let Some((_, length, character)) =
            self.escapes.next_if(|&(at, ..)| at < decoded + self.extra_bytes)
        {
            self.extra_bytes += length - character.len_utf8();
        }
        decoded + self.extra_bytes
    }
}
