//! The parts of a stream that are decompressed and unpacked only when first needed.

use std::sync::{Arc, OnceLock};

use bytes::Bytes;

use super::Stream;
use super::spelling::Spelling;
use crate::chunk::read_section;
use crate::codec::{Reader, codes, integers};
use crate::error::{MALFORMED, Result, lazily};
use crate::{Mask, Strings};

/// A place in a body, which is decompressed when first read.
#[derive(Clone)]
pub(crate) struct Body {
    section: Arc<(Bytes, OnceLock<Bytes>)>,
    start: usize,
}

impl Body {
    pub fn new(section: Bytes) -> Self {
        Self { section: Arc::new((section, OnceLock::new())), start: 0 }
    }

    pub(super) fn skip(&self, bytes: usize) -> Self {
        Self { section: self.section.clone(), start: self.start.saturating_add(bytes) }
    }

    pub fn reader(&self) -> Result<Reader<'_>> {
        let (stored, data) = &*self.section;
        Ok(Reader::new(lazily(data, || read_section(stored))?.get(self.start..).ok_or(MALFORMED)?))
    }
}

/// Integers that are unpacked when first needed.
pub(crate) struct Integers {
    pub spelling: Spelling,
    pub(super) len: usize,
    body: Body,
    time: Option<(i64, Arc<[i64]>)>,
    values: OnceLock<Vec<i64>>,
}

impl Integers {
    /// With a `time`, each integer is stored as the difference from its row's time in that unit.
    pub(super) fn stored(
        spelling: Spelling,
        len: usize,
        body: Body,
        time: Option<(i64, Arc<[i64]>)>,
    ) -> Self {
        Self { spelling, len, body, time, values: OnceLock::new() }
    }

    pub(super) fn in_memory(values: Vec<i64>) -> Self {
        let unread = Self::stored(Spelling::INTEGER, values.len(), Body::new(Bytes::new()), None);
        Self { values: values.into(), ..unread }
    }

    pub fn values(&self) -> Result<&[i64]> {
        let unpack = || {
            let mut values = integers::read(&mut self.body.reader()?, self.len)?;
            if let Some((unit, times)) = &self.time {
                // A division by a constant is a multiplication, so the usual units get a loop each.
                match *unit {
                    1 => add_times(&mut values, times, 1),
                    1_000_000 => add_times(&mut values, times, 1_000_000),
                    1_000_000_000 => add_times(&mut values, times, 1_000_000_000),
                    unit => add_times(&mut values, times, unit),
                }
            }
            Ok(values)
        };
        lazily(&self.values, unpack).map(Vec::as_slice)
    }
}

#[inline(always)]
fn add_times(values: &mut [i64], times: &[i64], unit: i64) {
    for (value, time) in values.iter_mut().zip(times) {
        *value = value.wrapping_add(time.div_euclid(unit));
    }
}

/// A code for each text, and the stream of the distinct texts.
pub(crate) struct Dictionary {
    pub entries: Stream,
    pub(super) len: usize,
    body: Body,
    codes: OnceLock<Vec<u32>>,
    entry_texts: OnceLock<Strings>,
}

impl Dictionary {
    pub(super) fn new(entries: Stream, len: usize, body: Body) -> Self {
        Self { entries, len, body, codes: OnceLock::new(), entry_texts: OnceLock::new() }
    }

    pub fn codes(&self) -> Result<&[u32]> {
        let unpack = || codes::read_below(&mut self.body.reader()?, self.len, self.entries.len());
        lazily(&self.codes, unpack).map(Vec::as_slice)
    }

    pub fn entry_texts(&self) -> Result<&Strings> {
        lazily(&self.entry_texts, || Ok(self.entries.all_texts()?.into_owned()))
    }

    /// Whether so few texts are wanted that it is quicker to spell those than every entry.
    pub fn is_few(&self, wanted: usize) -> bool {
        wanted * 2 < self.entries.len() && self.entry_texts.get().is_none()
    }

    /// The texts whose entry is among `entries`.
    pub fn having(&self, entries: &Mask) -> Result<Mask> {
        Ok(if entries.any() { entries.gather(self.codes()?) } else { Mask::none(self.len) })
    }
}
