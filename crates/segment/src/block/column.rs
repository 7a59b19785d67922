//! Encodes one column, and works out its summary.

use crate::alphabet::Alphabet;
use crate::bloom::build::{FilterBuilder, TEXT_BREAK};
use crate::cardinality::{Sketch, value_hash};
use crate::chunk::put_section;
use crate::codec::put_record;
use crate::compressor::Compressor;
use crate::directory::{Column, NumberSummary, Part, Role, ValueSummary, is_field};
use crate::escape::{escapes, unescape_json};
use crate::stream::cut::Cut;
use crate::stream::distinct::Distinct;
use crate::stream::encode::{Encoded, encode};
use crate::{Number, SortSmall, Strings};

/// A summary lists the values only if they are this few and this short together.
const MAX_COUNTED_VALUES: usize = 64;
const MAX_COUNTED_BYTES: usize = 1024;

/// Stores a stream as two sections.
pub(super) fn store(stream: Encoded, compressor: Compressor) -> (Part, Vec<u8>) {
    // A chunk adds at most a few bytes, so this is never outgrown.
    let len = stream.head.len() + stream.body.len();
    let mut stored = Vec::with_capacity(len + len / 8192 + 32);
    put_section(&stream.head, compressor, &mut stored);
    let head_bytes = stored.len() as u32;
    put_section(&stream.body, compressor, &mut stored);
    stored.shrink_to_fit();
    let body_bytes = stored.len() as u32 - head_bytes;
    (
        Part {
            stripe: 0,
            head_bytes,
            body_bytes,
            alphabet: stream.alphabet,
            timed: stream.timed,
            start: 0,
        },
        stored,
    )
}

/// A column's values, and the times of their rows.
pub(super) struct Values<'a> {
    pub name: &'a str,
    pub role: Role,
    pub escaped: bool,
    pub list: &'a Distinct<'a>,
    pub times: &'a [i64],
}

impl Values<'_> {
    /// Also adds to `filter` what the events' own bytes do not show.
    pub fn encode(&self, filter: &mut FilterBuilder, compressor: Compressor) -> (Column, Vec<u8>) {
        let distinct = self.list;
        let (part, stored) =
            store(encode(distinct, Some(self.times), Some(Cut::Tokens), compressor), compressor);
        let longest_bytes =
            distinct.entries.iter().map(|entry| entry.len() as u32).max().unwrap_or(0);

        let is_escaped = |&index: &usize| {
            self.escaped && memchr::memchr(b'\\', distinct.entries[index]).is_some()
        };
        let escaped: Vec<usize> = (0..distinct.entries.len()).filter(is_escaped).collect();
        let (decoded, escapes) = decode(escaped.iter().map(|&index| distinct.entries[index]));
        filter.add_text(&decoded.bytes);
        let mut counted: Vec<(&[u8], u32)> =
            distinct.entries.iter().copied().zip(distinct.counts()).collect();
        for (&index, text) in escaped.iter().zip(decoded.iter()) {
            counted[index].0 = without_break(text);
        }
        if self.escaped && counted.len() <= MAX_COUNTED_VALUES {
            // Two spellings may be of one value.
            counted.sort_small(|&entry| entry);
            counted = counted
                .chunk_by(|a, b| a.0 == b.0)
                .map(|same| (same[0].0, same.iter().map(|one| one.1).sum()))
                .collect();
        }
        if self.role != Role::Rare {
            filter.add_field(self.name, counted.iter().map(|(value, _)| *value));
        }

        let values = if distinct.entries.len() <= MAX_COUNTED_VALUES
            && counted.iter().map(|(value, _)| value.len()).sum::<usize>() <= MAX_COUNTED_BYTES
        {
            let mut listed = Vec::new();
            put_record(&counted, &mut listed);
            ValueSummary::Listed(listed.into())
        } else if is_field(self.name, self.role) {
            sketch(&counted, !escaped.is_empty())
        } else {
            ValueSummary::Unknown
        };
        let column = Column {
            name: self.name.into(),
            role: self.role,
            part,
            escapes,
            longest_bytes,
            count: distinct.codes.len() as u32,
            numbers: summarise_numbers(&counted),
            values,
        };
        (column, stored)
    }
}

/// The texts decoded, each ended by a break, and their escapes' alphabet.
fn decode<'a>(texts: impl Iterator<Item = &'a [u8]>) -> (Strings, Alphabet) {
    let (mut decoded, mut alphabet) = (Strings::new(), Alphabet::default());
    for text in texts {
        for (at, len, character) in escapes(text) {
            let meant = Alphabet::of(character.encode_utf8(&mut [0; 4]).as_bytes());
            alphabet = alphabet | Alphabet::of(&text[at..at + len]) | meant;
        }
        decoded.push_with(|out| {
            unescape_json(text, out);
            out.push(TEXT_BREAK);
        });
    }
    (decoded, alphabet)
}

fn without_break(text: &[u8]) -> &[u8] {
    &text[..text.len() - 1]
}

/// With escapes, two spellings may be of one value, so it is the hashes that are counted.
fn sketch(counted: &[(&[u8], u32)], has_escapes: bool) -> ValueSummary {
    let mut hashes: Vec<u64> = counted.iter().map(|(value, _)| value_hash(value)).collect();
    if has_escapes {
        hashes.sort_unstable();
        hashes.dedup();
    }
    let distinct = hashes.len() as u32;
    ValueSummary::Sketched { distinct, sketch: Sketch::of(hashes).to_bytes().into() }
}

fn summarise_numbers(counted: &[(&[u8], u32)]) -> Option<NumberSummary> {
    let one = |&(value, count): &(&[u8], u32)| {
        Number::parse(value).map(|number| NumberSummary { count, min: number, max: number })
    };
    counted.iter().filter_map(one).reduce(|all, one| NumberSummary {
        count: all.count + one.count,
        min: std::cmp::min_by(all.min, one.min, Number::compare),
        max: std::cmp::max_by(all.max, one.max, Number::compare),
    })
}
