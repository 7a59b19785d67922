//! Random events, and the plain copy of them that every fast path is compared with.
#![allow(dead_code, reason = "each test program uses a part")]

use std::sync::Arc;

use bytes::Bytes;
use fastrand::Rng;
use kerf_segment::*;

#[derive(Clone)]
pub struct Plain {
    pub raw: Vec<u8>,
    pub time: i64,
    /// Name, start, end, and whether it is escaped.
    pub spans: Vec<(String, usize, usize, bool)>,
    pub added: Vec<(String, Vec<u8>)>,
}

impl Plain {
    /// Its fields, decoded and sorted by name. The last of each name wins.
    pub fn fields(&self) -> Vec<(String, Vec<u8>)> {
        let spanned = self.spans.iter().map(|(name, start, end, escaped)| {
            let mut value = Vec::new();
            match escaped {
                true => unescape_json(&self.raw[*start..*end], &mut value),
                false => value.extend(&self.raw[*start..*end]),
            }
            (name.clone(), value)
        });
        let by_name: std::collections::BTreeMap<_, _> = spanned.chain(self.added.clone()).collect();
        by_name.into_iter().filter(|(name, _)| name != TIME_TEXT).collect()
    }

    pub fn field(&self, name: &str) -> Option<Vec<u8>> {
        self.fields().into_iter().find(|(own, _)| own == name).map(|(_, value)| value)
    }

    /// What free text sees.
    pub fn texts(&self) -> Vec<Vec<u8>> {
        let searched = self.fields().into_iter().filter(|(name, _)| !name.starts_with(['#', '@']));
        [self.raw.clone()].into_iter().chain(searched.map(|(_, value)| value)).collect()
    }
}

const WORDS: [&str; 16] = [
    "alpha",
    "Beta",
    "GAMMA",
    "connection",
    "refused",
    "timeout",
    "user",
    "a",
    "deadbeef",
    "x_y",
    "über",
    "数据库",
    "in",
    "at",
    "order",
    "ok",
];
const ESCAPES: [&str; 8] =
    [r#"\""#, r"\\", r"\n", r"\u00e9", r"\u0061b", r"\/", r"\ud83d\ude80", r"\u212a"];
const GLUE: [&str; 12] = [" ", " ", " ", "", ", ", "=", ":", "/", "\"", "-", ".", "] ["];

fn pick<'a>(rng: &mut Rng, options: &[&'a str]) -> &'a str {
    options[rng.usize(0..options.len())]
}

fn hex(rng: &mut Rng, len: usize) -> String {
    (0..len).map(|_| rng.digit(16)).collect()
}

const KINDS: u8 = 20;

fn value(rng: &mut Rng, kind: u8, time: i64) -> Vec<u8> {
    let moment = jiff::Timestamp::from_nanosecond(time.into()).unwrap();
    let text = match kind {
        0 => rng.u32(0..600).to_string(),
        1 => (rng.i64(..) >> rng.u32(0..64)).to_string(),
        2 => format!("{:.2}", rng.f64() * 100.0 - 5.0),
        3 => (f64::from(rng.u32(0..9999)) / 100.0).to_string(),
        4 => format!("u{:05}", rng.u32(0..120_000)),
        5 => hex(rng, 32),
        6 => [8, 4, 4, 4, 12].map(|len| hex(rng, len)).join("-").to_uppercase(),
        7 => format!("10.{}.{}.{}", rng.u8(0..2), rng.u8(0..4), rng.u8(..)),
        8 => moment.to_string(),
        9 => moment.strftime("%Y-%m-%d %H:%M:%S,%3f").to_string(),
        10 => moment.strftime("%d/%b/%Y:%H:%M:%S +0000").to_string(),
        11 => moment.as_millisecond().to_string(),
        12 => pick(rng, &WORDS).into(),
        13 => pick(rng, &["200", "404", "-", "", "1e3", "007", "-0", "1.0", "1", "null"]).into(),
        14 => format!("{}{}{}", pick(rng, &WORDS), pick(rng, &ESCAPES), rng.u8(0..3)),
        15 => return (0..rng.usize(0..12)).map(|_| rng.u8(..)).collect(),
        16 => format!(
            "{} took {}ms for {} on web-{}",
            pick(rng, &WORDS[..5]),
            rng.u16(..),
            pick(rng, &WORDS),
            rng.u8(0..9)
        ),
        17 => format!("0x{:x}", rng.u32(..) >> rng.u32(0..20)),
        18 => (0..rng.usize(0..7))
            .map(|_| format!("{}{}", pick(rng, &WORDS), pick(rng, &GLUE)))
            .collect(),
        _ => pick(rng, &["same", "same", "same", "\0", "te\u{17f}t\u{212a}"]).into(),
    };
    text.into()
}

/// Events that follow a few random formats, as real logs do, with strays among them.
pub fn events(rng: &mut Rng) -> Vec<Plain> {
    let count = [1, 3, 40, 300, 900][rng.usize(0..5)];
    so_many_events(rng, count)
}

pub fn so_many_events(rng: &mut Rng, count: usize) -> Vec<Plain> {
    let strays = [0.0, 0.0, 0.02, 0.3][rng.usize(0..4)];
    let many_names = rng.u8(0..6) == 0;
    let part = |rng: &mut Rng| {
        let before = format!("{}{}{}", pick(rng, &GLUE), pick(rng, &WORDS), pick(rng, &GLUE));
        let kind = rng.u8(0..KINDS);
        let name = match rng.u8(0..10) {
            0..=3 => None,
            4 => Some(pick(rng, &["mixed", "@meta", TIME_TEXT]).to_string()),
            _ => Some(format!("f{kind}")),
        };
        (if rng.u8(0..8) == 0 { " ".into() } else { before }, kind, name)
    };
    let formats: Vec<Vec<_>> =
        (0..rng.usize(1..5)).map(|_| (0..rng.usize(0..7)).map(|_| part(rng)).collect()).collect();
    let mut time = 1_772_600_767_000_000_000;
    let step = [0, 1, 1_000_000][rng.usize(0..3)];
    let event = |_| {
        time += rng.i64(-20..500) * step;
        let mut event = Plain { raw: Vec::new(), time, spans: Vec::new(), added: Vec::new() };
        for (before, kind, name) in &formats[rng.usize(0..formats.len())] {
            let kind = if rng.f64() < strays { rng.u8(0..KINDS) } else { *kind };
            event.raw.extend(before.as_bytes());
            let start = event.raw.len();
            event.raw.extend(value(rng, kind, time));
            if let Some(name) = name {
                let name = if many_names && rng.bool() {
                    format!("k{}", rng.u16(0..2000))
                } else {
                    name.clone()
                };
                event.spans.push((name, start, event.raw.len(), kind == 14 && rng.u8(0..30) > 0));
            }
        }
        event.added.push(("#type".into(), b"only-in-a-tag".to_vec()));
        if rng.f64() < strays {
            let kind = rng.u8(0..KINDS);
            event.added.push((pick(rng, &["extra", "f0", "k7"]).into(), value(rng, kind, time)));
        }
        event
    };
    (0..count).map(event).collect()
}

pub fn encode(events: &[Plain]) -> EncodedBlock {
    let mut builder = BlockBuilder::new();
    for event in events {
        let span = |(name, start, end, escaped): &(String, usize, usize, bool)| FieldSpan {
            name: builder.name(name),
            start: *start as u32,
            end: *end as u32,
            escaped: *escaped,
        };
        let spans: Vec<FieldSpan> = event.spans.iter().map(span).collect();
        let added: Vec<_> =
            event.added.iter().map(|(name, value)| (builder.name(name), &value[..])).collect();
        builder.push(NewEvent { raw: &event.raw, time: event.time, spans: &spans, added: &added });
    }
    builder.finish()
}

pub fn write(
    merge: &Merge,
    selection: Selection,
    block_bytes: usize,
    compression: Compression,
) -> SegmentWriter {
    let mut pass = merge.blocks(selection, block_bytes, Some(compression));
    let mut writer = SegmentWriter::new();
    while let Some(block) = pass.next_block().unwrap() {
        writer.push(block);
    }
    writer
}

/// Every way in which a block is written.
pub const SETTINGS: [Option<Compression>; 3] =
    [None, Some(Compression::Fast), Some(Compression::High)];

pub fn some_setting(rng: &mut Rng) -> Option<Compression> {
    SETTINGS[rng.usize(..SETTINGS.len())]
}

/// A segment, and its events in row order with their sequence numbers.
pub struct Stored {
    pub bytes: Bytes,
    pub meta: SegmentMeta,
    pub rows: Vec<(u64, Plain)>,
}

impl Stored {
    pub fn new(events: Vec<Plain>) -> Self {
        let mut writer = SegmentWriter::new();
        writer.push(encode(&events));
        let (bytes, meta) = writer.finish();
        let mut rows: Vec<(u64, Plain)> = (0..).zip(events).collect();
        rows.sort_by_key(|(sequence, event)| (event.time, *sequence));
        Self { bytes: bytes.into(), meta, rows }
    }

    /// The same events after a merge, or as they are for `None`.
    pub fn compacted(self, compression: Option<Compression>) -> Self {
        let Some(compression) = compression else { return self };
        let mut merge = Merge::default();
        merge.add(self.bytes, &self.meta, 0).unwrap();
        let (bytes, meta) = write(&merge, Selection::ALL, BLOCK_BYTES, compression).finish();
        assert_eq!(meta.blocks, 1);
        Self { bytes: bytes.into(), meta, rows: self.rows }
    }

    pub fn pieces(&self, ranges: impl IntoIterator<Item = std::ops::Range<u64>>) -> Pieces {
        let mut pieces = Pieces::default();
        for range in ranges {
            pieces.add(range.start, self.bytes.slice(range.start as usize..range.end as usize));
        }
        pieces
    }

    /// The block, with only the bytes that `needs` asks for.
    pub fn open(&self, needs: &Needs) -> Result<Block> {
        let footer = self.bytes.slice(self.meta.footer_range().start as usize..);
        let info = Footer::read(&footer, &self.meta, 0)?.block(0)?;
        let pieces = self.pieces(info.extents(needs).into_iter().map(|extent| extent.range));
        Ok(Block::new(Arc::new(info), pieces))
    }

    pub fn whole(&self) -> Result<Block> {
        self.open(&Needs { everything: true, ..Needs::default() })
    }

    pub fn may_match(&self, probe: Probe) -> bool {
        let sieve = Sieve::new(&probe);
        let pieces =
            self.pieces(sieve.reads(&self.meta.filters).into_iter().map(|read| read.range));
        sieve.may_match(&self.meta.filters, &[pieces]).unwrap().any()
    }
}

pub fn spell(keys: Keys) -> Vec<Vec<u8>> {
    match keys {
        Keys::Coded { codes, entries } => {
            codes.iter().map(|&code| entries.get(code as usize).to_vec()).collect()
        }
        Keys::Integers { values, spelling } => {
            let spell = |&value| {
                let mut text = Vec::new();
                spelling.write(value, &mut text);
                text
            };
            values.iter().map(spell).collect()
        }
    }
}

pub fn some_rows(rng: &mut Rng, len: usize) -> Mask {
    let share = [1.0, 1.0, 0.5, 0.02][rng.usize(0..4)];
    Mask::from_fn(len, |_| rng.f64() < share)
}

/// The seeds to try: `usual`, or as many as `KERF_SEEDS` says.
pub fn seeds(usual: u64) -> std::ops::Range<u64> {
    0..std::env::var("KERF_SEEDS").map_or(usual, |seeds| seeds.parse().unwrap())
}
