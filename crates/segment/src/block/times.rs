//! The rows' times and sequence numbers.

use std::sync::Arc;

use super::read::Block;
use super::sequences;
use crate::chunk::{put_section, read_section};
use crate::codec::{Reader, integers};
use crate::compressor::Compressor;
use crate::directory::{TIME_PAGE_ROWS, TimePage};
use crate::error::{Result, lazily};
use crate::kept::{Kept, is_sparse};
use crate::number::gather;
use crate::{BlockInfo, EventId, Mask, Pieces};

pub(super) fn put_pages(times: &[i64], compressor: Compressor, out: &mut Vec<u8>) -> Vec<TimePage> {
    let compressor = compressor.for_times(times.len().div_ceil(TIME_PAGE_ROWS));
    let put = |page: &[i64]| {
        let (start, mut packed) = (out.len(), Vec::new());
        integers::put(page, compressor, &mut packed);
        put_section(&packed, compressor, out);
        TimePage { first_time: page[0], bytes: (out.len() - start) as u32 }
    };
    times.chunks(TIME_PAGE_ROWS).map(put).collect()
}

/// A block's times, each page of which is unpacked when first needed.
pub(super) struct Times {
    info: Arc<BlockInfo>,
    pieces: Pieces,
    pages: Vec<Kept<i64>>,
}

impl Times {
    pub fn new(info: Arc<BlockInfo>, pieces: Pieces) -> Self {
        Self {
            pages: info.directory.time_pages.iter().map(|_| Kept::default()).collect(),
            info,
            pieces,
        }
    }

    /// Gives `read` a page as it is stored, and its number of rows.
    fn packed<T>(
        &self,
        page: usize,
        read: impl FnOnce(&mut Reader, usize) -> Result<T>,
    ) -> Result<T> {
        let section = read_section(&self.pieces.slice(self.info.time_page_range(page))?)?;
        read(
            &mut Reader::new(&section),
            TIME_PAGE_ROWS.min(self.info.rows() - page * TIME_PAGE_ROWS),
        )
    }

    fn page(&self, page: usize) -> Result<&[i64]> {
        lazily(&self.pages[page].all, || self.packed(page, integers::read)).map(Vec::as_slice)
    }

    /// How many of a page's rows are earlier than `time`.
    fn rows_before(&self, page: usize, time: i64) -> Result<usize> {
        match self.pages[page].is_passing() {
            true => self.packed(page, |reader, rows| integers::count_below(reader, rows, time)),
            false => Ok(self.page(page)?.partition_point(|&own| own < time)),
        }
    }

    fn within(&self, within: &Mask) -> Result<Vec<i64>> {
        let mut times = Vec::with_capacity(within.count() + 8);
        for (page, first) in (0..self.info.rows()).step_by(TIME_PAGE_ROWS).enumerate() {
            if within.count_in(first..first + TIME_PAGE_ROWS) > 0 {
                within.pick_into(first, self.page(page)?, &mut times);
            }
        }
        Ok(times)
    }
}

/// The times of some of a block's rows: one for each text of a stream.
#[derive(Clone)]
pub(crate) struct RowTimes {
    pub(super) times: Arc<Times>,
    pub(super) rows: Mask,
}

impl RowTimes {
    pub fn all(&self) -> Result<Vec<i64>> {
        self.times.within(&self.rows)
    }

    pub fn at(&self, picks: &[u32]) -> Result<Vec<i64>> {
        let rows =
            if self.rows.is_all() { picks.to_vec() } else { gather(&self.rows.rows(), picks) };
        let time = |row: usize| Ok(self.times.page(row / TIME_PAGE_ROWS)?[row % TIME_PAGE_ROWS]);
        rows.into_iter().map(|row| time(row as usize)).collect()
    }

    /// The times of only these texts.
    pub fn narrowed(&self, texts: &Mask) -> Self {
        Self { times: self.times.clone(), rows: self.rows.expand(texts) }
    }
}

impl Block {
    /// The time of each row of `within`.
    pub fn times(&self, within: &Mask) -> Result<Vec<i64>> {
        self.times.within(within)
    }

    /// The first row whose time is `time` or later; the number of rows, if there is none.
    pub fn first_row_at(&self, time: i64) -> Result<usize> {
        Ok(match self.info().page_around(time) {
            Some(page) => page * TIME_PAGE_ROWS + self.times.rows_before(page, time)?,
            None if time <= self.info().min_time() => 0,
            None => self.rows(),
        })
    }

    /// The sequence number of each row of `within`.
    pub fn sequences(&self, within: &Mask) -> Result<Vec<u64>> {
        let section = || read_section(&self.pieces.slice(self.info().sequence_range())?);
        let read = |picks| sequences::read_lags(&section()?, self.rows(), picks);
        let rows = within.rows();
        let lags = match is_sparse(rows.len(), self.rows()) && self.sequence_lags.is_passing() {
            true => read(Some(&rows))?,
            false => gather(lazily(&self.sequence_lags.all, || read(None))?, &rows),
        };
        let first = self.info().sequences().start;
        let number =
            |(&row, lag): (&u32, i64)| first.wrapping_add(row.into()).wrapping_add_signed(lag);
        Ok(rows.iter().zip(lags).map(number).collect())
    }

    /// The id of each row of `within`.
    pub fn ids(&self, within: &Mask) -> Result<Vec<EventId>> {
        if !within.any() {
            return Ok(Vec::new());
        }
        let pairs = self.times(within)?.into_iter().zip(self.sequences(within)?);
        Ok(pairs.map(|(time, sequence)| EventId { time, sequence }).collect())
    }
}
