//! The rows' times and sequence numbers.

use super::read::Block;
use crate::chunk::{put_section, read_section};
use crate::codec::{Reader, integers};
use crate::directory::{TIME_PAGE_ROWS, TimePage};
use crate::error::{Result, lazily};
use crate::{EventId, Mask};

fn put_integers(values: &[i64], out: &mut Vec<u8>) -> u32 {
    let (start, mut packed) = (out.len(), Vec::new());
    integers::put(values, &mut packed);
    put_section(&packed, out);
    (out.len() - start) as u32
}

pub(super) fn put_pages(times: &[i64], out: &mut Vec<u8>) -> Vec<TimePage> {
    times
        .chunks(TIME_PAGE_ROWS)
        .map(|page| TimePage { first_time: page[0], bytes: put_integers(page, out) })
        .collect()
}

/// Stores each row's place in the order of arrival, less its own number: zero, if none came late.
pub(super) fn put_sequences(arrivals: impl Iterator<Item = u64>, out: &mut Vec<u8>) -> u32 {
    let lags = (0..).zip(arrivals).map(|(row, arrival)| (arrival as i64).wrapping_sub(row));
    put_integers(&lags.collect::<Vec<_>>(), out)
}

impl Block {
    fn read_integers(&self, range: std::ops::Range<u64>, count: usize) -> Result<Vec<i64>> {
        integers::read(&mut Reader::new(&read_section(&self.pieces.slice(range)?)?), count)
    }

    fn time_page(&self, page: usize) -> Result<&[i64]> {
        let rows = TIME_PAGE_ROWS.min(self.rows() - page * TIME_PAGE_ROWS);
        lazily(&self.time_pages[page], || {
            self.read_integers(self.info().time_page_range(page), rows)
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
            self.read_integers(self.info().sequence_range(), self.rows())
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
