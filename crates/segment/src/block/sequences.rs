//! The rows' sequence numbers, as offsets from the block's first. One byte says which form follows:
//!
//! - `BY_ROW`: each row's offset less the row's own number, its *lag*: zero, if none came late.
//! - `BY_ARRIVAL`: the rows in the order of arrival, and then their offsets in that order. Where a
//!   merge has interleaved sources, lags are wide and erratic, but both of these rise in small steps.

use crate::chunk::put_section;
use crate::codec::{Reader, codes, integers};
use crate::compressor::Compressor;
use crate::error::{Result, ensure};
use crate::number::gather;

const BY_ROW: u8 = 0;
const BY_ARRIVAL: u8 = 1;

/// Appends a section, and returns its length.
pub(super) fn put(
    offsets: &[u64],
    is_merged: bool,
    compressor: Compressor,
    out: &mut Vec<u8>,
) -> u32 {
    let lags = (0..).zip(offsets).map(|(row, &offset)| (offset as i64).wrapping_sub(row));
    let mut encoded = vec![BY_ROW];
    integers::put(&lags.collect::<Vec<_>>(), compressor, &mut encoded);
    // A few rows' lags are quick to find, and the other form must be read whole. So it has to save a bit a row.
    if is_merged && encoded.len() > offsets.len() / 8 {
        let other = by_arrival(offsets, compressor.cold());
        if other.len() + offsets.len() / 8 < encoded.len() {
            encoded = other;
        }
    }
    let start = out.len();
    put_section(&encoded, compressor, out);
    (out.len() - start) as u32
}

fn by_arrival(offsets: &[u64], compressor: Compressor) -> Vec<u8> {
    let mut rows: Vec<u32> = (0..offsets.len() as u32).collect();
    rows.sort_by_key(|&row| offsets[row as usize]);
    let rising = (0..).zip(&rows).map(|(at, &row)| (offsets[row as usize] as i64).wrapping_sub(at));
    let mut encoded = vec![BY_ARRIVAL];
    codes::put(&rows, compressor, &mut encoded);
    integers::put(&rising.collect::<Vec<_>>(), compressor, &mut encoded);
    encoded
}

/// The lag of every row, or of those at `picks`.
pub(super) fn read_lags(encoded: &[u8], rows: usize, picks: Option<&[u32]>) -> Result<Vec<i64>> {
    let mut reader = Reader::new(encoded);
    let form: u8 = reader.record()?;
    if form == BY_ROW {
        return match picks {
            Some(picks) => integers::read_at(&mut reader, rows, picks),
            None => integers::read(&mut reader, rows),
        };
    }
    ensure(form == BY_ARRIVAL)?;
    let order = codes::read_below(&mut reader, rows, rows)?;
    let mut lags = vec![0; rows];
    for ((at, row), rising) in (0..).zip(order).zip(integers::read(&mut reader, rows)?) {
        lags[row as usize] = rising.wrapping_add(at - i64::from(row));
    }
    Ok(picks.map(|picks| gather(&lags, picks)).unwrap_or(lags))
}
