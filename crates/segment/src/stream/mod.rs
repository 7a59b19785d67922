//! Streams: lists of texts, each in the encoding that suits it.
//!
//! A stream is a tree. Its *head* holds a [`Header`] for each node, with all templates and plain
//! text; its *body* holds packed numbers. Most searches find nothing in the head and never
//! decompress the body. A stream does not record its length; its owner knows it.

pub(crate) mod advance;
mod clock;
pub(crate) mod cluster;
pub(crate) mod collector;
pub(crate) mod cut;
pub(crate) mod distinct;
pub(crate) mod encode;
mod find;
mod hex;
mod lazy;
pub(crate) mod patterns;
mod rebuild;
pub(crate) mod spelling;
mod straddle;
pub(crate) mod templates;

use std::borrow::Cow;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use self::hex::Hex;
use self::lazy::Integers;
pub(crate) use self::lazy::{Body, Dictionary};
use self::patterns::{NoColumns, Patterns};
use self::spelling::Spelling;
use crate::block::times::RowTimes;
use crate::codec::{Reader, codes};
use crate::error::{Result, ensure};
use crate::number::power_of_ten;
use crate::{Mask, Needle, Strings};

/// Deeper than any stream that is written: a dictionary and a pattern for each cut, and a leaf.
const MAX_DEPTH: u8 = 12;

#[derive(Serialize, Deserialize)]
enum Header<'a> {
    /// Every text is this one.
    Constant(&'a [u8]),
    /// The lengths and then the texts follow in the head.
    Plain,
    /// The body holds integers. With a `time_unit`, add the row's time in 10^unit nanoseconds.
    Integers { spelling: Spelling, time_unit: Option<u8> },
    /// The body holds each text's digits.
    Hex(Hex),
    /// The body holds a code for each text. The stream of the entries follows, in head and body.
    Dictionary { entries: u32, code_bytes: u32 },
    /// The directory follows in the head and the ids in the body; then the variables' streams.
    Patterns { directory_bytes: u32, id_bytes: u32 },
}

/// Where a stream is read from.
#[derive(Clone)]
pub(crate) struct Source {
    pub head: Bytes,
    pub body: Body,
    /// The time of each text's row, if the stream is timed.
    pub times: Option<RowTimes>,
    /// How many streams enclose this one.
    pub depth: u8,
}

pub(crate) enum Stream {
    Constant(Bytes, usize),
    Plain(Strings),
    Integers(Box<Integers>),
    Hex(Hex, Body, usize),
    Dictionary(Box<Dictionary>),
    Patterns(Box<Patterns>),
}

impl Stream {
    pub fn open(source: Source, len: usize) -> Result<Self> {
        let Source { head, body, times, depth } = source;
        ensure(depth < MAX_DEPTH)?;
        let mut reader = Reader::new(&head);
        Ok(match reader.record()? {
            Header::Constant(text) => Self::Constant(head.slice_ref(text), len),
            Header::Plain => {
                let mut end = 0usize;
                let lengths = codes::read(&mut reader, len)?.into_iter();
                let ends = lengths.map(|length| {
                    end = end.saturating_add(length as usize);
                    end
                });
                Self::Plain(Strings { ends: ends.collect(), bytes: reader.take(end)?.to_vec() })
            }
            Header::Integers { spelling, time_unit } => {
                ensure(spelling.is_valid() && (time_unit.is_none() || times.is_some()))?;
                let time = time_unit.map(power_of_ten).zip(times);
                Self::Integers(Box::new(Integers::stored(spelling, len, body, time)))
            }
            Header::Hex(hex) => {
                ensure(hex.bytes_each() > 0)?;
                Self::Hex(hex, body, len)
            }
            Header::Dictionary { entries, code_bytes } => {
                ensure(entries as usize <= len)?;
                let head = head.slice_ref(reader.rest());
                let source = Source {
                    head,
                    body: body.skip(code_bytes as usize),
                    times: None,
                    depth: depth + 1,
                };
                let entries = Self::open(source, entries as usize)?;
                Self::Dictionary(Box::new(Dictionary::new(entries, len, body)))
            }
            Header::Patterns { directory_bytes, id_bytes } => {
                let directory = head.slice_ref(reader.take(directory_bytes as usize)?);
                let head = head.slice_ref(reader.rest());
                let variables =
                    Source { head, body: body.skip(id_bytes as usize), times, depth: depth + 1 };
                Self::Patterns(Box::new(Patterns::open(&directory, body, len, Some(variables))?))
            }
        })
    }

    pub fn from_integers(values: Vec<i64>) -> Self {
        Self::Integers(Box::new(Integers::in_memory(values)))
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Constant(_, len) | Self::Hex(_, _, len) => *len,
            Self::Plain(texts) => texts.len(),
            Self::Integers(integers) => integers.len,
            Self::Dictionary(dictionary) => dictionary.codes.len(),
            Self::Patterns(patterns) => patterns.len(),
        }
    }

    /// The texts at `picks`, which may repeat and come in any order.
    pub fn texts(&self, picks: &[u32]) -> Result<Strings> {
        Ok(match self {
            Self::Constant(text, _) => picks.iter().map(|_| text).collect(),
            Self::Plain(texts) => texts.gather(picks),
            Self::Integers(integers) => integers.spelling.texts(&integers.at(picks)?),
            Self::Hex(hex, body, len) => {
                let width = hex.bytes_each();
                let digits = body.reader()?.take(len.saturating_mul(width))?;
                let mut picked = Vec::with_capacity(picks.len() * width);
                picks.iter().for_each(|&pick| {
                    picked.extend_from_slice(&digits[pick as usize * width..][..width])
                });
                hex.texts(&picked)
            }
            Self::Dictionary(dictionary) => {
                let codes = dictionary.codes.at(picks)?;
                match dictionary.is_few(picks.len()) {
                    true => dictionary.entries.texts(&codes)?,
                    false => dictionary.entry_texts()?.gather(&codes),
                }
            }
            Self::Patterns(patterns) => patterns.texts(picks, None, &NoColumns)?,
        })
    }

    pub fn all_texts(&self) -> Result<Cow<'_, Strings>> {
        Ok(Cow::Owned(match self {
            Self::Plain(texts) => return Ok(Cow::Borrowed(texts)),
            Self::Hex(hex, body, len) => {
                hex.texts(body.reader()?.take(len.saturating_mul(hex.bytes_each()))?)
            }
            _ => self.texts(&(0..self.len() as u32).collect::<Vec<_>>())?,
        }))
    }

    /// Every text that the stream holds, if there are few enough to try one by one.
    fn few_texts(&self) -> Result<Option<&Strings>> {
        const FEW: usize = 512;
        Ok(match self {
            Self::Plain(texts) if texts.len() <= FEW => Some(texts),
            Self::Dictionary(dictionary) if dictionary.entries.len() <= FEW => {
                Some(dictionary.entry_texts()?)
            }
            _ => None,
        })
    }

    /// The texts that hold `needle`, comparing byte by byte. Those outside `within` may be left out.
    pub fn find(&self, needle: &Needle, within: Option<&Mask>) -> Result<Mask> {
        match self {
            Self::Constant(text, len) => {
                Ok(if needle.is_in(text) { Mask::all(*len) } else { Mask::none(*len) })
            }
            Self::Integers(integers) if !integers.spelling.may_hold(needle) => {
                Ok(Mask::none(integers.len))
            }
            Self::Hex(hex, _, len) if !hex.may_hold(needle) => Ok(Mask::none(*len)),
            Self::Integers(integers) => {
                let values = integers.values()?;
                let likely = integers.spelling.narrow(values, needle);
                Ok(likely.expand(&needle.among(&integers.spelling.texts(&likely.pick(values)))))
            }
            Self::Plain(_) | Self::Hex(..) => Ok(needle.among(&*self.all_texts()?)),
            Self::Dictionary(dictionary) => {
                dictionary.codes.having(&dictionary.entries.find(needle, None)?)
            }
            Self::Patterns(patterns) => {
                let (mut found, unsure) = patterns.find(needle, &NoColumns)?;
                found.or(&unsure.settle(within, patterns, needle, &NoColumns)?);
                Ok(found)
            }
        }
    }

    /// The texts among `within` that pass `test`, which sees each entry of a dictionary at most once.
    pub fn matching(&self, within: &Mask, test: &dyn Fn(&[u8]) -> bool) -> Result<Mask> {
        let mut passed = match self {
            Self::Constant(text, len) => {
                return Ok(if test(text) { within.clone() } else { Mask::none(*len) });
            }
            Self::Dictionary(dictionary) if !dictionary.is_few(within.count()) => {
                dictionary.codes.having(&dictionary.entry_texts()?.passing(test))?
            }
            _ => by_slices(within, |picks| Ok(self.texts(picks)?.passing(test)))?,
        };
        passed.and(within);
        Ok(passed)
    }
}

/// The rows of `within` that `test` keeps. It is given a slice of them at a time, so that the texts
/// that it rebuilds stay in the processor's cache.
pub(crate) fn by_slices(within: &Mask, test: impl Fn(&[u32]) -> Result<Mask>) -> Result<Mask> {
    const SLICE_ROWS: usize = 4096;
    let mut kept = Mask::none(within.len());
    for rows in within.rows().chunks(SLICE_ROWS) {
        test(rows)?.iter().for_each(|index| kept.set(rows[index] as usize));
    }
    Ok(kept)
}
