//! Text in, events out, read back from a real block.

mod archives;
mod framing;
mod json;
mod tables;
mod text;
mod times;
mod wrapped;

use std::collections::BTreeMap;

use kerf_intake::{Parser, Reader, Rules, Tally};
use kerf_segment::{Block, Footer, Mask, Pieces, SegmentWriter};

/// 2027-01-02T00:00:00Z.
const ARRIVAL: i64 = 1_798_848_000_000_000_000;
/// 2026-03-04T05:06:07Z.
const T: i64 = 1_772_600_767_000_000_000;

#[derive(Debug, PartialEq)]
struct Parsed {
    raw: Vec<u8>,
    time: i64,
    fields: BTreeMap<String, String>,
}

/// The events of `input` in arrival order, with the limit of an event at `max_event_bytes`.
fn parse_within(input: impl AsRef<[u8]>, max_event_bytes: usize) -> (Vec<Parsed>, Tally) {
    parse_by(Rules::default(), input, max_event_bytes)
}

fn parse_by(rules: Rules, input: impl AsRef<[u8]>, max_event_bytes: usize) -> (Vec<Parsed>, Tally) {
    let (mut reader, mut parser) =
        (Reader::new(rules, None, max_event_bytes), Parser::new(ARRIVAL, [].into()));
    reader.push(input.as_ref(), |frame| parser.push(frame, None)).unwrap();
    let mut tally = reader.finish(|frame| parser.push(frame, None)).unwrap();
    let (block, own) = parser.finish();
    tally.add(&own);
    let (mut writer, mut pieces) = (SegmentWriter::new(), Pieces::default());
    writer.push(block);
    let (segment, meta) = writer.finish();
    pieces.add(0, segment.into());
    let footer = Footer::read(&pieces.slice(meta.footer_range()).unwrap(), &meta, 0).unwrap();
    let block = Block::new(footer.block(0).unwrap().into(), pieces);
    let mut events = block.events(&Mask::all(block.rows())).unwrap();
    events.sort_by_key(|event| event.id.sequence);
    let parsed = events.into_iter().map(|event| Parsed {
        raw: event.raw,
        time: event.id.time,
        fields: (event.fields.iter())
            .map(|(name, value)| (name.to_string(), String::from_utf8_lossy(value).into()))
            .collect(),
    });
    (parsed.collect(), tally)
}

fn parse(input: impl AsRef<[u8]>) -> (Vec<Parsed>, Tally) {
    parse_within(input, 16 << 20)
}

fn one(line: &str) -> Parsed {
    let (mut events, _) = parse(line);
    assert_eq!(events.len(), 1, "{line}");
    assert_eq!(events[0].raw, line.as_bytes());
    events.remove(0)
}

/// Asserts the `#type` of `line`, and that these are all of its other fields.
#[track_caller]
fn assert_fields(line: &str, format: &str, fields: &[(&str, &str)]) {
    let expected = fields.iter().copied().chain([("#type", format)]);
    let expected = expected.map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
    assert_eq!(one(line).fields, expected, "{line}");
}
