//! A list of 32-bit values, as [`packed`] bits or, after the byte [`SYMBOLS`], as [`symbols`].

use super::packed::{self, Packed};
use super::{Opened, Reader, symbols};
use crate::compressor::Compressor;
use crate::error::Result;

/// No packed list starts with this.
const SYMBOLS: u8 = 64;

/// About how many bits [`put`] would write.
pub(super) fn estimate_bits(values: &[u32], compressor: Compressor) -> u64 {
    let packed_bits = packed::estimate_bits(values, compressor);
    symbols::estimate_bits(values, compressor)
        .filter(|&bits| bits < compressor.list_bits_to_beat(packed_bits, values.len()))
        .unwrap_or(packed_bits)
}

pub(super) fn put(values: &[u32], compressor: Compressor, out: &mut Vec<u8>) {
    let start = out.len();
    packed::put(values, compressor, out);
    if !compressor.is_high() {
        return;
    }
    let limit_bits = compressor.list_bits_to_beat((out.len() - start) as u64 * 8, values.len());
    if let Some(symbols) = symbols::encode(values, limit_bits, compressor) {
        out.truncate(start);
        out.push(SYMBOLS);
        out.extend(symbols);
    }
}

pub(super) fn open<'a>(reader: &mut Reader<'a>, count: usize) -> Result<Opened<'a>> {
    if reader.rest().first() != Some(&SYMBOLS) {
        return Packed::open(reader, count).map(Opened::Packed);
    }
    reader.take(1)?;
    symbols::read(reader, count).map(Opened::Values)
}
