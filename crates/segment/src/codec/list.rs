//! A list of 32-bit values, as [`packed`] bits; or after the byte [`SYMBOLS`], as [`symbols`]; or after
//! [`FLAGS`], as a bit each, low bit first.

use super::packed::{self, Packed};
use super::{Opened, Reader, symbols};
use crate::Mask;
use crate::compressor::Compressor;
use crate::error::Result;

/// No packed list starts with these.
const SYMBOLS: u8 = 64;
const FLAGS: u8 = 65;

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
    // The same size, but a mask as it stands.
    if out[start] == packed::ONE_BIT {
        out.truncate(start);
        out.push(FLAGS);
        let flags = Mask::from_values(values, |&value| value == 1);
        out.extend(
            flags.words().iter().flat_map(|word| word.to_le_bytes()).take(values.len().div_ceil(8)),
        );
    }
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
    match reader.rest().first() {
        Some(&SYMBOLS) => {
            reader.take(1)?;
            symbols::read(reader, count).map(Opened::Values)
        }
        Some(&FLAGS) => {
            let (whole, rest) = reader.take(1 + count.div_ceil(8))?[1..].as_chunks();
            let last = rest.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte));
            let words = whole.iter().map(|&bytes| u64::from_le_bytes(bytes)).chain([last]);
            Ok(Opened::Flags(Mask::from_words(words.collect(), count)))
        }
        _ => Packed::open(reader, count).map(Opened::Packed),
    }
}
