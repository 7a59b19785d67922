//! The rows' times and sequence numbers.

use std::ops::Range;

use bytes::Bytes;

use super::read::Block;
use super::sequences;
use crate::chunk::{put_section, read_section};
use crate::codec::{Reader, integers};
use crate::compressor::Compressor;
use crate::directory::{TIME_PAGE_ROWS, TimePage};
use crate::error::{Result, lazily};
use crate::{EventId, Mask};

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

impl Block {
    fn section(&self, range: Range<u64>) -> Result<Bytes> {
        read_section(&self.pieces.slice(range)?)
    }

    fn time_page(&self, page: usize) -> Result<&[i64]> {
        let rows = TIME_PAGE_ROWS.min(self.rows() - page * TIME_PAGE_ROWS);
        lazily(&self.time_pages[page], || {
            integers::read(
                &mut Reader::new(&self.section(self.info().time_page_range(page))?),
                rows,
            )
        })
        .map(Vec::as_slice)
    }

    /// The time of each row of `within`.
    pub fn times(&self, within: &Mask) -> Result<Vec<i64>> {
        let mut times = Vec::with_capacity(within.count());
        for (page, first) in (0..self.rows()).step_by(TIME_PAGE_ROWS).enumerate() {
            let rows = first..self.rows().min(first + TIME_PAGE_ROWS);
            if within.count_in(rows.clone()) > 0 {
                within.pick_into(first, self.time_page(page)?, &mut times);
            }
        }
        Ok(times)
    }

    /// The first row whose time is `time` or later; the number of rows, if there is none.
    pub fn first_row_at(&self, time: i64) -> Result<usize> {
        Ok(match self.info().page_around(time) {
            Some(page) => {
                page * TIME_PAGE_ROWS + self.time_page(page)?.partition_point(|&own| own < time)
            }
            None if time <= self.info().min_time() => 0,
            None => self.rows(),
        })
    }

    /// The sequence number of each row of `within`.
    pub fn sequences(&self, within: &Mask) -> Result<Vec<u64>> {
        let lags = lazily(&self.sequence_lags, || {
            sequences::read_lags(&self.section(self.info().sequence_range())?, self.rows())
        })?;
        let first = self.info().sequences().start;
        Ok(within
            .iter()
            .map(|row| first.wrapping_add(row as u64).wrapping_add_signed(lags[row]))
            .collect())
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
