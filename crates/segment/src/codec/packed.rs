//! Bit packing at one width, with the few values that are wider patched in afterwards.
//!
//! ```text
//! u8       the width, plus 128 if there are patches
//! frames   128 values each, in the four-lane layout that SIMD unpacks
//! tail     the remaining values, low bit first
//! patches  their count, then two packed lists: the gaps between them, and their high bits
//! ```

use bitpacking::{BitPacker, BitPacker4x};

use super::bits::BitWriter;
use super::{Reader, put_varint};
use crate::error::{MALFORMED, Result, ensure};

const FRAME: usize = BitPacker4x::BLOCK_LEN;
const PATCHED: u8 = 128;
/// How deep patches may be patched in their turn.
const MAX_DEPTH: u8 = 2;

/// How many values there are of each bit length.
struct Widths([u32; 33]);

impl Widths {
    fn of(values: &[u32]) -> Self {
        // Four tallies, so that a run of equal widths does not wait on one counter.
        let mut tallies = [[0; 33]; 4];
        for (index, value) in values.iter().enumerate() {
            tallies[index % 4][32 - value.leading_zeros() as usize] += 1;
        }
        Self(std::array::from_fn(|width| tallies.iter().map(|tally| tally[width]).sum()))
    }

    fn widest(&self) -> usize {
        self.0.iter().rposition(|&count| count > 0).unwrap_or(0)
    }

    /// The width that makes the list smallest, and about how many bits it then takes.
    fn best(&self) -> (usize, u64) {
        let total: u64 = self.0.iter().map(|&count| u64::from(count)).sum();
        let widest = self.widest();
        let mut best = (widest, total * widest as u64);
        let (mut patches, mut high_bits) = (0, 0);
        for width in (0..widest).rev() {
            patches += u64::from(self.0[width + 1]);
            high_bits += patches;
            let patch_bits = u64::from((total / patches).ilog2()) + 4;
            let bits = total * width as u64 + patches * patch_bits + high_bits + 32;
            if bits < best.1 {
                best = (width, bits);
            }
        }
        best
    }
}

/// About how many bits [`put`] would write.
pub(super) fn estimate_bits(values: &[u32]) -> u64 {
    Widths::of(values).best().1
}

pub(super) fn put(values: &[u32], out: &mut Vec<u8>) {
    put_at(0, values, out);
}

fn put_at(depth: u8, values: &[u32], out: &mut Vec<u8>) {
    let widths = Widths::of(values);
    let width = if depth < MAX_DEPTH { widths.best().0 } else { widths.widest() };
    let patched = width < widths.widest();
    out.push(width as u8 + if patched { PATCHED } else { 0 });

    let low = ((1u64 << width) - 1) as u32;
    let (frames, tail) = values.as_chunks::<FRAME>();
    let packer = BitPacker4x::new();
    for frame in frames {
        let start = out.len();
        out.resize(start + FRAME * width / 8, 0);
        packer.compress(&frame.map(|value| value & low), &mut out[start..], width as u8);
    }
    let mut bits = BitWriter::new(out);
    tail.iter().for_each(|&value| bits.push(value, width as u32));
    bits.finish();

    if patched {
        let (mut gaps, mut highs, mut next) = (Vec::new(), Vec::new(), 0);
        for (index, value) in values.iter().enumerate().filter(|(_, value)| **value > low) {
            gaps.push((index - next) as u32);
            highs.push((value >> width) - 1);
            next = index + 1;
        }
        put_varint(gaps.len() as u64, out);
        put_at(depth + 1, &gaps, out);
        put_at(depth + 1, &highs, out);
    }
}

pub(super) fn read(reader: &mut Reader, count: usize) -> Result<Vec<u32>> {
    read_at(0, reader, count)
}

fn read_at(depth: u8, reader: &mut Reader, count: usize) -> Result<Vec<u32>> {
    let header: u8 = reader.record()?;
    let (width, patched) = (usize::from(header % PATCHED), header >= PATCHED);
    ensure(width <= 32 && !(patched && (width == 32 || depth == MAX_DEPTH)))?;

    let mut values = vec![0; count];
    if width > 0 {
        let (frames, tail) = values.as_chunks_mut::<FRAME>();
        let packer = BitPacker4x::new();
        for frame in frames {
            packer.decompress(reader.take(FRAME * width / 8)?, frame, width as u8);
        }
        let mut bytes = reader.take((tail.len() * width).div_ceil(8))?.iter();
        let (mut pending, mut pending_bits) = (0u64, 0);
        for value in tail {
            while pending_bits < width {
                pending |= u64::from(*bytes.next().ok_or(MALFORMED)?) << pending_bits;
                pending_bits += 8;
            }
            *value = (pending & ((1 << width) - 1)) as u32;
            (pending, pending_bits) = (pending >> width, pending_bits - width);
        }
    }

    if patched {
        let patches = reader.size()?;
        ensure(patches <= count)?;
        let gaps = read_at(depth + 1, reader, patches)?;
        let highs = read_at(depth + 1, reader, patches)?;
        let mut next = 0usize;
        for (gap, high) in gaps.into_iter().zip(highs) {
            let index = next.wrapping_add(gap as usize);
            *values.get_mut(index).ok_or(MALFORMED)? |= high.wrapping_add(1) << width;
            next = index + 1;
        }
    }
    Ok(values)
}
