//! The parts of a stream that are decompressed and unpacked only when first needed.

use std::sync::{Arc, OnceLock};

use bytes::Bytes;

use super::Stream;
use super::spelling::Spelling;
use crate::block::times::RowTimes;
use crate::chunk::read_section;
use crate::codec::{Opened, Reader, codes, integers};
use crate::error::{MALFORMED, Result, lazily};
use crate::kept::{Kept, is_sparse};
use crate::number::gather;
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
    pub len: usize,
    body: Body,
    time: Option<(i64, RowTimes)>,
    values: Kept<i64>,
}

impl Integers {
    /// With a `time`, each integer is stored as the difference from its row's time in that unit.
    pub(super) fn stored(
        spelling: Spelling,
        len: usize,
        body: Body,
        time: Option<(i64, RowTimes)>,
    ) -> Self {
        Self { spelling, len, body, time, values: Kept::default() }
    }

    pub(super) fn in_memory(values: Vec<i64>) -> Self {
        let unread = Self::stored(Spelling::INTEGER, values.len(), Body::new(Bytes::new()), None);
        Self { values: Kept::of(values), ..unread }
    }

    pub fn values(&self) -> Result<&[i64]> {
        lazily(&self.values.all, || self.unpack()).map(Vec::as_slice)
    }

    /// The values at `picks`, which may repeat and come in any order.
    pub fn at(&self, picks: &[u32]) -> Result<Vec<i64>> {
        if !(is_sparse(picks.len(), self.len) && self.values.is_passing()) {
            return Ok(gather(self.values()?, picks));
        }
        let values = integers::read_at(&mut self.body.reader()?, self.len, picks)?;
        self.with_times(values, |times| times.at(picks))
    }

    pub fn within(&self, texts: &Mask) -> Result<Vec<i64>> {
        match texts.count() {
            count if is_sparse(count, self.len) => self.at(&texts.rows()),
            count if count == self.len && self.values.is_passing() => self.unpack(),
            _ => Ok(texts.pick(self.values()?)),
        }
    }

    /// Where each run of equal values starts, and its value, if they are stored so.
    pub fn runs(&self) -> Result<Option<(Mask, Vec<i64>)>> {
        match self.time.is_none() && self.values.all.get().is_none() {
            true => integers::read_runs(&mut self.body.reader()?, self.len),
            false => Ok(None),
        }
    }

    fn unpack(&self) -> Result<Vec<i64>> {
        self.with_times(integers::read(&mut self.body.reader()?, self.len)?, RowTimes::all)
    }

    fn with_times(
        &self,
        mut values: Vec<i64>,
        read: impl FnOnce(&RowTimes) -> Result<Vec<i64>>,
    ) -> Result<Vec<i64>> {
        if let Some((unit, times)) = &self.time {
            let times = read(times)?;
            each_in_unit(&mut values, &times, *unit, i64::wrapping_add);
        }
        Ok(values)
    }
}

/// Combines each value with its time, counted in units of `unit` nanoseconds.
#[inline]
pub(super) fn each_in_unit(
    values: &mut [i64],
    times: &[i64],
    unit: i64,
    combine: impl Fn(i64, i64) -> i64,
) {
    #[inline(always)]
    fn each(values: &mut [i64], times: &[i64], unit: i64, combine: impl Fn(i64, i64) -> i64) {
        for (value, time) in values.iter_mut().zip(times) {
            *value = combine(*value, time.div_euclid(unit));
        }
    }
    // A division by a constant is a multiplication, so the usual units get a loop each.
    match unit {
        1 => each(values, times, 1, combine),
        1_000_000 => each(values, times, 1_000_000, combine),
        1_000_000_000 => each(values, times, 1_000_000_000, combine),
        unit => each(values, times, unit, combine),
    }
}

/// A code for each text: its entry in a dictionary, or its template.
pub(crate) struct Codes {
    body: Body,
    len: usize,
    /// Every code is below this.
    limit: usize,
    kept: Kept<u32>,
}

impl Codes {
    pub(super) fn new(body: Body, len: usize, limit: usize) -> Self {
        Self { body, len, limit, kept: Kept::default() }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn all(&self) -> Result<&[u32]> {
        lazily(&self.kept.all, || self.unpack()).map(Vec::as_slice)
    }

    /// The codes at `picks`, which may repeat and come in any order.
    pub fn at(&self, picks: &[u32]) -> Result<Vec<u32>> {
        if is_sparse(picks.len(), self.len)
            && let Some(opened) = self.in_passing()?
        {
            return codes::below(opened.at(picks), self.limit);
        }
        Ok(gather(self.all()?, picks))
    }

    pub fn within(&self, texts: &Mask) -> Result<Vec<u32>> {
        match texts.count() {
            count if is_sparse(count, self.len) => self.at(&texts.rows()),
            count if count == self.len && self.kept.is_passing() => self.unpack(),
            _ => Ok(texts.pick(self.all()?)),
        }
    }

    /// The texts whose code is among `wanted`.
    pub fn having(&self, wanted: &Mask) -> Result<Mask> {
        Ok(match wanted.count() {
            0 => Mask::none(self.len),
            count if count == self.limit => Mask::all(self.len),
            _ => match self.in_passing()? {
                Some(opened) => opened.among(wanted),
                None => wanted.gather(self.all()?),
            },
        })
    }

    /// As [`Integers::runs`].
    pub fn runs(&self) -> Result<Option<(Mask, Vec<u32>)>> {
        let runs = codes::read_runs(&mut self.body.reader()?, self.len)?;
        runs.map(|(starts, codes)| Ok((starts, codes::below(codes, self.limit)?))).transpose()
    }

    fn unpack(&self) -> Result<Vec<u32>> {
        codes::read_below(&mut self.body.reader()?, self.len, self.limit)
    }

    /// The list still packed, unless it is or should be kept. A form that had to be unpacked is kept.
    fn in_passing(&self) -> Result<Option<Opened<'_>>> {
        if !self.kept.is_passing() {
            return Ok(None);
        }
        match codes::open(&mut self.body.reader()?, self.len)? {
            Opened::Values(all) => {
                lazily(&self.kept.all, || codes::below(all, self.limit)).map(|_| None)
            }
            opened => Ok(Some(opened)),
        }
    }
}

/// A code for each text, and the stream of the distinct texts.
pub(crate) struct Dictionary {
    pub entries: Stream,
    pub codes: Codes,
    entry_texts: OnceLock<Strings>,
}

impl Dictionary {
    pub(super) fn new(entries: Stream, len: usize, body: Body) -> Self {
        Self { codes: Codes::new(body, len, entries.len()), entries, entry_texts: OnceLock::new() }
    }

    pub fn entry_texts(&self) -> Result<&Strings> {
        lazily(&self.entry_texts, || Ok(self.entries.all_texts()?.into_owned()))
    }

    /// Whether so few texts are wanted that it is quicker to spell those than every entry.
    pub fn is_few(&self, wanted: usize) -> bool {
        wanted * 2 < self.entries.len() && self.entry_texts.get().is_none()
    }
}
