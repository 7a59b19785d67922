//! A list of 32-bit values as a byte each, under zstd, which codes common ones in fewer bits and
//! finds sequences that repeat. A small value is its own symbol. A larger one's symbol gives its
//! length and its first bits, and the rest of its bits are stored as they are.
//!
//! ```text
//! u8       how many bits a value may have and be its own symbol
//! varint   the frame's length
//! frame    the symbols
//! varint   the length of the rest
//! rest     the bits that the symbols leave out, low bit first
//! ```

use super::bits::BitWriter;
use super::{Reader, put_text};
use crate::chunk::CHUNK_BYTES;
use crate::compressor::Compressor;
use crate::error::{MALFORMED, Result, ensure};
use crate::zstd::{self, Search};

/// Fewer values than this do not repay a frame and its table.
const MIN_VALUES: usize = 96;
/// Nor, with fewer than this, a search for sequences.
const MIN_SEARCHED: usize = 512;
/// A large value's symbol holds this many of its bits, after the leading one.
const KEPT_BITS: u32 = 2;
const FRAME_BITS: f64 = 128.0;
const TABLE_BITS_EACH: f64 = 4.0;

/// How many bits a value may have and be its own symbol.
#[derive(Clone, Copy)]
struct Scale(u32);

impl Scale {
    fn of(values: &[u32]) -> Self {
        let below = |bits: u32| values.iter().filter(|&&value| value >> bits == 0).count();
        match below(8) {
            all if all == values.len() => Self(8),
            // Where few values are small, symbols for them would only lengthen the table.
            small if small * 2 < values.len() => Self(KEPT_BITS + 1),
            _ => Self(7),
        }
    }

    /// A value's symbol, and how many of its bits that leaves out.
    #[inline]
    fn split(self, value: u32) -> (u8, u32) {
        if value >> self.0 == 0 {
            return (value as u8, 0);
        }
        let left_out = value.ilog2() - KEPT_BITS;
        let large =
            ((value.ilog2() - self.0) << KEPT_BITS) + (value >> left_out) % (1 << KEPT_BITS);
        (((1 << self.0) + large) as u8, left_out)
    }

    /// A symbol's least value, and a mask of the bits that it leaves out with their number.
    fn meaning(self, symbol: u32) -> (u32, u32, u32) {
        let Some(large) = symbol.checked_sub(1 << self.0) else { return (symbol, 0, 0) };
        let left_out = ((large >> KEPT_BITS) + self.0).min(31) - KEPT_BITS;
        let first_bits = (1 << KEPT_BITS) + large % (1 << KEPT_BITS);
        (first_bits << left_out, (1 << left_out) - 1, left_out)
    }
}

fn suits(values: &[u32], compressor: Compressor) -> bool {
    compressor.is_high() && (MIN_VALUES..=CHUNK_BYTES).contains(&values.len())
}

/// About how many bits the list takes if no sequence repeats. `None` if this form is not in use.
pub(super) fn estimate_bits(values: &[u32], compressor: Compressor) -> Option<u64> {
    suits(values, compressor).then(|| {
        let (scale, mut counts, mut rest_bits) = (Scale::of(values), [0u32; 256], 0);
        for &value in values {
            let (symbol, left_out) = scale.split(value);
            counts[usize::from(symbol)] += 1;
            rest_bits += u64::from(left_out);
        }
        // A Huffman code is at least a bit long.
        let bits = |count: f64| count * (values.len() as f64 / count).log2().max(1.0);
        let used = counts.into_iter().filter(|&count| count > 0);
        let coded: f64 = used.map(|count| bits(count.into()) + TABLE_BITS_EACH).sum();
        (coded + FRAME_BITS) as u64 + rest_bits
    })
}

/// The list, if it takes fewer than `limit_bits`.
pub(super) fn encode(values: &[u32], limit_bits: u64, compressor: Compressor) -> Option<Vec<u8>> {
    if limit_bits <= FRAME_BITS as u64 {
        return None;
    }
    let may_pay = estimate_bits(values, compressor)? < limit_bits;
    if !may_pay && values.len() < MIN_SEARCHED {
        return None;
    }
    let (scale, mut rest) = (Scale::of(values), Vec::new());
    let mut bits = BitWriter::new(&mut rest);
    let split = |&value: &u32| {
        let (symbol, left_out) = scale.split(value);
        bits.push(value, left_out);
        symbol
    };
    let symbols: Vec<u8> = values.iter().map(split).collect();
    bits.finish();

    let mut frame = compressor.frame(&symbols, Search::Nothing)?;
    if values.len() >= MIN_SEARCHED {
        // Matches that come by chance cost more than they save, so a quick search must win clearly.
        let quick = compressor.frame(&symbols, Search::Quick)?;
        if quick.len() < frame.len() - frame.len() / 16 {
            let thorough = compressor.frame(&symbols, Search::Thorough)?;
            frame = std::cmp::min_by_key(quick, thorough, Vec::len);
        }
    }
    let mut out = vec![scale.0 as u8];
    put_text(&frame, &mut out);
    put_text(&rest, &mut out);
    (out.len() as u64 * 8 < limit_bits).then_some(out)
}

pub(super) fn read(reader: &mut Reader, count: usize) -> Result<Vec<u32>> {
    let scale = Scale(reader.record::<u8>()?.into());
    ensure((KEPT_BITS..=8).contains(&scale.0) && count <= CHUNK_BYTES)?;
    let mut symbols = vec![0; count];
    zstd::decompress(reader.text()?, &mut symbols)?;
    let rest = reader.text()?;
    if scale.0 == 8 {
        return Ok(symbols.into_iter().map(u32::from).collect());
    }
    let meanings: [_; 256] = std::array::from_fn(|symbol| scale.meaning(symbol as u32));
    // Padded, so that every value is one whole load.
    let (padded, mut at) = ([rest, &[0; 8]].concat(), 0);
    let mut values = vec![0; count];
    for (value, &symbol) in values.iter_mut().zip(&symbols) {
        let (least, mask, left_out) = meanings[usize::from(symbol)];
        let word = padded.get(at / 8..at / 8 + 8).and_then(<[u8]>::first_chunk).ok_or(MALFORMED)?;
        *value = least | (u64::from_le_bytes(*word) >> (at % 8)) as u32 & mask;
        at += left_out as usize;
    }
    ensure(at.div_ceil(8) == rest.len()).map(|()| values)
}
