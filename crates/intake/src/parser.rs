//! Gives each event its time and the fields that its sender adds, and gathers events into a block.

use std::sync::Arc;

use kerf_segment::{EncodedBlock, Event, EventId, NameId};

use crate::extract::{Extractor, Found};
use crate::time::{Unusable, Zoned};
use crate::{Choice, Format, Frame, Framing, Program, Record, Stream, Tag, Tally, names, program};

/// A program runs on this many events at a time, or this many bytes of them.
const BATCH_EVENTS: usize = 512;
const BATCH_BYTES: usize = 128 << 10;
/// What a field of a waiting event holds beside its value.
const FIELD_BYTES: usize = 64;

/// An event's time, and how it came by it.
#[derive(Clone, Copy)]
struct Timing {
    nanos: i64,
    /// `None` if it has only its time of arrival.
    source: Option<(&'static str, Zoned)>,
    is_unsettled: bool,
}

/// Events that wait for a program.
struct Batch {
    program: Arc<dyn Program>,
    events: Vec<Event>,
    timings: Vec<Timing>,
    held_bytes: usize,
}

/// Parses events into one block after another.
pub struct Parser {
    arrival_nanos: i64,
    tags: Arc<[Tag]>,
    /// The current block's ids for the tags.
    tag_ids: Vec<NameId>,
    extractor: Extractor,
    batch: Option<Batch>,
}

impl Parser {
    /// A parser that adds `tags` to every event, and gives `arrival_nanos` to those with no time.
    pub fn new(arrival_nanos: i64, tags: Arc<[Tag]>) -> Self {
        Self {
            arrival_nanos,
            tags,
            tag_ids: Vec::new(),
            extractor: Extractor::default(),
            batch: None,
        }
    }

    /// Adds an event to the block, with what its shipper knows about it.
    pub fn push(&mut self, frame: &Frame, record: Option<&Record>) {
        let Frame { raw, framing: Framing { part, .. }, stream } = *frame;
        let program =
            if let Choice::Program(program) = &stream.rules.parser { Some(program) } else { None };
        if self
            .batch
            .as_ref()
            .is_some_and(|batch| program.is_none_or(|it| !Arc::ptr_eq(it, &batch.program)))
        {
            self.run_batch();
        }
        let found = self.extractor.extract(frame);
        let timing = self.timing(&found, stream, record);
        let Extractor { draft, tally, .. } = &mut self.extractor;
        tally.split += u64::from(part == 1);
        let mut digits = itoa::Buffer::new();
        let own = [
            (names::SOURCE, stream.source.as_deref()),
            (names::PART, (part > 0).then(|| digits.format(part))),
        ];
        let own = own.into_iter().filter_map(|(name, value)| Some((name, value?.as_bytes())));
        let given = record.into_iter().flat_map(|record| record.fields.iter());

        if let Some(program) = program {
            draft.clear();
            let tags = self.tags.iter().map(|tag| (tag.name(), tag.value().as_bytes()));
            let fields =
                given.chain(tags).chain(own.map(|(name, value)| -> (&str, _) { (name, value) }));
            let fields = fields.map(|(name, value)| (name.into(), value.to_vec())).collect();
            let id = EventId { time: timing.nanos, sequence: 0 };
            return self.wait_for(program, Event { id, raw: raw.to_vec(), fields }, timing);
        }
        let is_table =
            matches!((found.format, stream.rules.only()), (Format::Csv | Format::Tsv, Some(_)));
        tally.misfits += u64::from(
            part == 0 && !is_table && stream.rules.only().is_some_and(|only| only != found.format),
        );
        tally.formats.add(found.format.name(), 1);
        draft.fixed_field(names::TYPE, found.format.name());
        for (name, value) in given {
            let name = draft.name(name);
            draft.value(name, value);
        }
        self.tag_ids
            .extend(self.tags[self.tag_ids.len()..].iter().map(|tag| draft.name(tag.name())));
        self.tags
            .iter()
            .zip(&self.tag_ids)
            .for_each(|(tag, &id)| draft.value(id, tag.value().as_bytes()));
        own.for_each(|(name, value)| draft.fixed_value(name, value));
        self.store(raw, timing);
    }

    fn timing(&self, found: &Found, stream: &Stream, record: Option<&Record>) -> Timing {
        let shipped = |nanos| Timing {
            nanos,
            source: Some(("shipper", Zoned::Written)),
            is_unsettled: false,
        };
        if let Some(nanos) = record.and_then(|record| record.time) {
            return shipped(nanos);
        }
        let seen = record.and_then(|record| record.seen);
        let clock = stream.clock(seen.unwrap_or(self.arrival_nanos));
        match found.time.as_ref().map(|(name, stamp)| (name, clock.instant(stamp))) {
            Some((name, Ok((nanos, zoned)))) => {
                Timing { nanos, source: Some((name, zoned)), is_unsettled: false }
            }
            unusable => seen.map(shipped).unwrap_or(Timing {
                nanos: self.arrival_nanos,
                source: None,
                is_unsettled: matches!(unusable, Some((_, Err(Unusable::Unsettled)))),
            }),
        }
    }

    /// Adds the drafted event to the block.
    fn store(&mut self, raw: &[u8], timing: Timing) {
        let Extractor { draft, tally, .. } = &mut self.extractor;
        tally.events += 1;
        tally.raw_bytes += raw.len() as u64;
        tally.not_utf8 += u64::from(!kerf_segment::is_ascii(raw) && str::from_utf8(raw).is_err());
        match timing.source {
            Some((name, zoned)) => {
                tally.times.add(name, 1);
                tally.written_zones += u64::from(zoned == Zoned::Written);
                tally.ambiguous_zones += u64::from(zoned == Zoned::Doubtful);
            }
            None if timing.is_unsettled => tally.unsettled += 1,
            None => tally.untimed += 1,
        }
        draft.push(raw, timing.nanos);
    }

    fn wait_for(&mut self, program: &Arc<dyn Program>, event: Event, timing: Timing) {
        let new = || Batch {
            program: program.clone(),
            events: Vec::new(),
            timings: Vec::new(),
            held_bytes: 0,
        };
        let batch = self.batch.get_or_insert_with(new);
        batch.held_bytes +=
            event.raw.len() + event.fields.iter().map(|it| it.1.len() + FIELD_BYTES).sum::<usize>();
        batch.events.push(event);
        batch.timings.push(timing);
        if batch.events.len() >= BATCH_EVENTS || batch.held_bytes >= BATCH_BYTES {
            self.run_batch();
        }
    }

    /// An event that its program fails on is kept as it came.
    fn run_batch(&mut self) {
        let Some(Batch { program, events, timings, .. }) = self.batch.take() else { return };
        for ((outcome, given), mut timing) in
            program.run(&events).into_iter().zip(&events).zip(timings)
        {
            let Extractor { draft, tally, .. } = &mut self.extractor;
            let raw = outcome.as_ref().map_or(&given.raw, |parsed| &parsed.raw);
            let mut kept: Vec<_> = given.fields.iter().collect();
            match &outcome {
                Ok(parsed) => {
                    // A program may change or drop what a shipper added, but not Kerf's own fields.
                    let is_own = |name: &str| matches!(name, names::SOURCE | names::PART);
                    kept.retain(|(name, _)| is_own(name));
                    let set: Vec<_> =
                        parsed.fields.iter().filter(|(name, _)| !is_own(name)).cloned().collect();
                    program::add_fields(raw, &set, draft);
                    tally.failed += u64::from(set.iter().any(|(name, _)| &**name == names::ERROR));
                    if parsed.id.time != timing.nanos {
                        timing = Timing {
                            nanos: parsed.id.time,
                            source: Some(("parser", Zoned::Written)),
                            ..timing
                        };
                    }
                }
                Err(reason) => {
                    draft.fixed_field(names::ERROR, "true");
                    draft.fixed_value(names::ERROR_MESSAGE, reason.as_bytes());
                    tally.failed += 1;
                }
            }
            for (name, value) in kept {
                let name = draft.name(name);
                draft.value(name, value);
            }
            draft.fixed_value(names::TYPE, program.name().as_bytes());
            tally.formats.add(program.name(), 1);
            self.store(raw, timing);
        }
    }

    /// Makes room for this many more bytes of events at once.
    pub fn reserve(&mut self, raw_bytes: usize) {
        self.extractor.draft.builder.reserve(raw_bytes);
    }

    /// How many events the block has.
    pub fn rows(&self) -> usize {
        self.extractor.draft.builder.rows()
            + self.batch.as_ref().map_or(0, |batch| batch.events.len())
    }

    /// The memory that the block's events take.
    pub fn held_bytes(&self) -> usize {
        self.extractor.draft.builder.held_bytes()
            + self.batch.as_ref().map_or(0, |batch| batch.held_bytes)
    }

    /// Encodes the block, says what went into it, and starts the next.
    pub fn finish(&mut self) -> (EncodedBlock, Tally) {
        self.run_batch();
        self.tag_ids.clear();
        self.extractor.forget_names();
        (self.extractor.draft.builder.finish(), std::mem::take(&mut self.extractor.tally))
    }
}
