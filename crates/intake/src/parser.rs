//! Gives each event its format, time and fields, and gathers events into a block.

use std::sync::Arc;

use kerf_segment::{BlockBuilder, EncodedBlock, FieldSpan, NameId, NewEvent, TIME_TEXT};
use memchr::memchr;

use crate::access::{self, AccessLine};
use crate::json::{self, Refusal};
use crate::span::Span;
use crate::text::{self, Pair};
use crate::time::Stamp;
use crate::{Frame, Framing, Record, Tag, Tally, names};

/// Parses events into one block after another.
pub struct Parser {
    arrival_nanos: i64,
    tags: Arc<[Tag]>,
    builder: BlockBuilder,
    json: json::Scanner,
    known: KnownNames,
    spans: Vec<FieldSpan>,
    tally: Tally,
}

/// The current block's ids for fixed names, each asked for when it is first needed.
#[derive(Default)]
struct KnownNames {
    format: Option<NameId>,
    source: Option<NameId>,
    time_text: Option<NameId>,
    level: Option<NameId>,
    access: [Option<NameId>; access::NAMES.len()],
    tags: [Option<NameId>; Parser::MAX_TAGS],
}

fn name_id(known: &mut Option<NameId>, name: &str, builder: &mut BlockBuilder) -> NameId {
    *known.get_or_insert_with(|| builder.name(name))
}

impl Parser {
    /// How many tags an event can be given.
    pub const MAX_TAGS: usize = 32;

    /// A parser that adds `tags` to every event, and gives `arrival_nanos` to those with no time.
    ///
    /// # Panics
    ///
    /// With more than [`MAX_TAGS`](Self::MAX_TAGS) tags.
    pub fn new(arrival_nanos: i64, tags: Arc<[Tag]>) -> Self {
        assert!(tags.len() <= Self::MAX_TAGS);
        Self {
            arrival_nanos,
            tags,
            builder: BlockBuilder::new(),
            json: json::Scanner::default(),
            known: KnownNames::default(),
            spans: Vec::new(),
            tally: Tally::default(),
        }
    }

    /// Adds an event to the block. `source` is the file that it came from.
    pub fn push(&mut self, frame: Frame, source: Option<&str>) {
        let Frame { raw, framing: Framing { part, .. } } = frame;
        self.spans.clear();
        let (format, stamp) = self.find_fields(frame);

        self.tally.events += 1;
        self.tally.raw_bytes += raw.len() as u64;
        self.tally.untimed += u64::from(stamp.is_none());
        self.tally.ambiguous_zones += u64::from(stamp.is_some_and(|it| it.has_ambiguous_zone));
        self.tally.not_utf8 += u64::from(!raw.is_ascii() && str::from_utf8(raw).is_err());
        self.tally.split += u64::from(part == 1);

        let Self { builder, known, .. } = self;
        let mut digits = itoa::Buffer::new();
        let format = (name_id(&mut known.format, names::TYPE, builder), format.as_bytes());
        let mut added = [format; Self::MAX_TAGS + 3];
        let mut count = 1;
        let mut add = |field| {
            added[count] = field;
            count += 1;
        };
        for (tag, id) in self.tags.iter().zip(&mut known.tags) {
            add((name_id(id, tag.name(), builder), tag.value().as_bytes()));
        }
        if let Some(source) = source {
            add((name_id(&mut known.source, names::SOURCE, builder), source.as_bytes()));
        }
        if part > 0 {
            add((builder.name(names::PART), digits.format(part).as_bytes()));
        }
        let time = stamp.map_or(self.arrival_nanos, |stamp| stamp.nanos);
        builder.push(NewEvent { raw, time, spans: &self.spans, added: &added[..count] });
    }

    /// Adds a shipper's event to the block.
    pub fn push_record(&mut self, Record { raw, time, seen, fields }: Record) {
        self.spans.clear();
        let framing = Framing { stamp: crate::time::leading(raw), part: 0 };
        let (format, stamp) = self.find_fields(Frame { raw, framing });
        self.tally.events += 1;
        self.tally.raw_bytes += raw.len() as u64;
        let tags = self.tags.iter().map(|tag| (tag.name(), tag.value().as_bytes()));
        let added = [(names::TYPE, format.as_bytes())].into_iter().chain(fields.iter()).chain(tags);
        let added: Vec<_> = added.map(|(name, value)| (self.builder.name(name), value)).collect();
        let time = time.or(stamp.map(|stamp| stamp.nanos)).or(seen).unwrap_or(self.arrival_nanos);
        self.builder.push(NewEvent { raw, time, spans: &self.spans, added: &added });
    }

    /// Makes room for this many more bytes of events at once.
    pub fn reserve(&mut self, raw_bytes: usize) {
        self.builder.reserve(raw_bytes);
    }

    /// How many events the block has.
    pub fn rows(&self) -> usize {
        self.builder.rows()
    }

    /// The memory that the block's events take.
    pub fn held_bytes(&self) -> usize {
        self.builder.held_bytes()
    }

    /// Encodes the block, says what went into it, and starts the next.
    pub fn finish(&mut self) -> (EncodedBlock, Tally) {
        self.known = KnownNames::default();
        self.json.forget_names();
        (self.builder.finish(), std::mem::take(&mut self.tally))
    }

    /// Fills `spans`, and returns the event's `#type` and time.
    fn find_fields(&mut self, Frame { raw, framing }: Frame) -> (&'static str, Option<Stamp>) {
        if framing.part > 1 {
            return ("text", framing.stamp);
        }
        if framing.stamp.is_none() && framing.part == 0 {
            match self.json.scan(raw) {
                Ok(()) => {
                    return ("json", self.json.fields(raw, &mut self.builder, &mut self.spans));
                }
                Err(Refusal::PastLimit) => self.tally.oversized_json += 1,
                Err(Refusal::Malformed) => {}
            }
            if let Some(line) = access::parse(raw) {
                self.access_fields(raw, &line);
                return ("accesslog", Some(line.stamp));
            }
        }
        // What a stack trace or a statement says on later lines does not describe the event.
        let line = memchr(b'\n', raw)
            .map_or(raw, |newline| raw[..newline].strip_suffix(b"\r").unwrap_or(&raw[..newline]));
        self.text_fields(line, framing.stamp);
        ("text", framing.stamp.or_else(|| text::time_in_pairs(line)))
    }

    fn access_fields(&mut self, raw: &[u8], line: &AccessLine) {
        for (index, value) in line.fields.iter().enumerate() {
            if index == access::FIELDS_BEFORE_TIME {
                self.add_time_text(line.stamp);
            }
            if let Some(value) = value {
                let known = &mut self.known.access[index];
                self.spans.push(value.named(name_id(
                    known,
                    access::NAMES[index],
                    &mut self.builder,
                )));
            }
        }
        for pair in text::pairs(raw, line.end) {
            if !access::NAMES.iter().any(|name| name.as_bytes() == &raw[pair.key.clone()]) {
                self.add_pair(raw, pair);
            }
        }
    }

    fn text_fields(&mut self, line: &[u8], stamp: Option<Stamp>) {
        let time_end = stamp.map(|stamp| self.add_time_text(stamp));
        let mut gap_start = time_end.unwrap_or(0);
        let mut level_limit = line.len().min(gap_start + text::LEVEL_WINDOW_BYTES);
        let mut has_level_word = false;
        let mut pairs = text::pairs(line, gap_start);
        // The level is the first of a level word between the pairs and a pair named `level`.
        loop {
            let pair = pairs.next();
            let gap_end = pair.as_ref().map_or(level_limit, |pair| level_limit.min(pair.key.start));
            if let Some(word) = text::level(line, gap_start..gap_end, time_end) {
                let name = name_id(&mut self.known.level, text::LEVEL, &mut self.builder);
                self.spans.push(word.named(name));
                (has_level_word, level_limit) = (true, 0);
            }
            let Some(pair) = pair else { return };
            gap_start = pair.value.end;
            if &line[pair.key.clone()] == text::LEVEL.as_bytes() {
                level_limit = 0;
                if has_level_word {
                    continue;
                }
            }
            self.add_pair(line, pair);
        }
    }

    /// Returns where the time's text ends.
    fn add_time_text(&mut self, stamp: Stamp) -> usize {
        let text = Span::plain(stamp.start as usize, stamp.end as usize);
        self.spans.push(text.named(name_id(
            &mut self.known.time_text,
            TIME_TEXT,
            &mut self.builder,
        )));
        text.end
    }

    fn add_pair(&mut self, line: &[u8], Pair { key, value }: Pair) {
        let key = str::from_utf8(&line[key]).expect("keys are ASCII");
        self.spans.push(value.named(self.builder.name(key)));
    }
}
