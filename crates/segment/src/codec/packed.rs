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
use crate::Mask;
use crate::chosen::Chosen;
use crate::compressor::Compressor;
use crate::error::{Result, ensure};

const FRAME: usize = BitPacker4x::BLOCK_LEN;
/// The first byte of a list of zeros and ones that has no patches.
pub(super) const ONE_BIT: u8 = 1;
const SAMPLE_VALUES: usize = 4096;
const PATCHED: u8 = 128;
/// How deep patches may be patched in their turn.
const MAX_DEPTH: u8 = 2;

/// How many values there are of each bit length.
struct Widths([u32; 33]);

impl Widths {
    fn of<'a>(pieces: impl Iterator<Item = &'a [u32]>) -> Self {
        // Four tallies, so that a run of equal widths does not wait on one counter.
        let mut tallies = [[0; 33]; 4];
        let width = |value: u32| 32 - value.leading_zeros() as usize;
        for (fours, rest) in pieces.map(<[u32]>::as_chunks::<4>) {
            for four in fours {
                tallies.iter_mut().zip(four).for_each(|(tally, &value)| tally[width(value)] += 1);
            }
            rest.iter().for_each(|&value| tallies[0][width(value)] += 1);
        }
        Self(std::array::from_fn(|width| tallies.iter().map(|tally| tally[width]).sum()))
    }

    fn widest(&self) -> usize {
        self.0.iter().rposition(|&count| count > 0).unwrap_or(0)
    }

    /// The width that makes the list smallest, and about how many bits it then takes. Each patch is
    /// charged `toll` bits more, for the time that it takes to read.
    fn best(&self, toll: u64) -> (usize, u64) {
        let total: u64 = self.0.iter().map(|&count| u64::from(count)).sum();
        let widest = self.widest();
        let mut best = (widest, total * widest as u64);
        let (mut patches, mut high_bits) = (0, 0);
        for width in (0..widest).rev() {
            patches += u64::from(self.0[width + 1]);
            high_bits += patches;
            let patch_bits = u64::from((total / patches).ilog2()) + 4 + toll;
            let bits = total * width as u64 + patches * patch_bits + high_bits + 32;
            if bits < best.1 {
                best = (width, bits);
            }
        }
        best
    }
}

/// About how many bits [`put`] would write.
pub(super) fn estimate_bits(values: &[u32], compressor: Compressor) -> u64 {
    // Of a long list, a frame in every few tells as much.
    let stride = (values.len() / SAMPLE_VALUES).max(1);
    let sample = values.chunks(FRAME).step_by(stride);
    let sampled: usize = sample.clone().map(<[u32]>::len).sum();
    Widths::of(sample).best(compressor.patch_toll_bits()).1 * values.len() as u64
        / sampled.max(1) as u64
}

pub(super) fn put(values: &[u32], compressor: Compressor, out: &mut Vec<u8>) {
    put_at(0, values, compressor.patch_toll_bits(), out);
}

fn put_at(depth: u8, values: &[u32], toll: u64, out: &mut Vec<u8>) {
    let widths = Widths::of([values].into_iter());
    let width = if depth < MAX_DEPTH { widths.best(toll).0 } else { widths.widest() };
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
        let is_wide = Mask::from_values(values, |&value| value > low);
        let (mut gaps, mut highs, mut next) = (is_wide.rows(), is_wide.pick(values), 0);
        highs.iter_mut().for_each(|high| *high = (*high >> width) - 1);
        for place in &mut gaps {
            (*place, next) = (*place - next, *place + 1);
        }
        put_varint(gaps.len() as u64, out);
        put_at(depth + 1, &gaps, toll, out);
        put_at(depth + 1, &highs, toll, out);
    }
}

/// A list whose frames are still packed.
pub(crate) struct Packed<'a> {
    count: usize,
    width: usize,
    frames: &'a [u8],
    tail: &'a [u8],
    /// Where each patch goes, ascending, and the bits that it adds.
    places: Vec<u32>,
    highs: Vec<u32>,
}

impl<'a> Packed<'a> {
    pub fn open(reader: &mut Reader<'a>, count: usize) -> Result<Self> {
        Self::open_at(0, reader, count)
    }

    fn open_at(depth: u8, reader: &mut Reader<'a>, count: usize) -> Result<Self> {
        let header: u8 = reader.record()?;
        let (width, patched) = (usize::from(header % PATCHED), header >= PATCHED);
        ensure(width <= 32 && !(patched && (width == 32 || depth == MAX_DEPTH)))?;
        let frames = reader.take((count / FRAME).saturating_mul(FRAME / 8 * width))?;
        let tail = reader.take((count % FRAME * width).div_ceil(8))?;
        let (mut places, mut highs) = (Vec::new(), Vec::new());
        if patched {
            let patches = reader.size()?;
            ensure(patches <= count)?;
            places = Self::open_at(depth + 1, reader, patches)?.unpack();
            highs = Self::open_at(depth + 1, reader, patches)?.unpack();
            highs.iter_mut().for_each(|high| *high = high.wrapping_add(1) << width);
            let mut next = 0u64;
            for place in &mut places {
                next += u64::from(*place) + 1;
                *place = (next - 1) as u32;
            }
            ensure(next <= count as u64)?;
        }
        Ok(Self { count, width, frames, tail, places, highs })
    }

    pub fn unpack(&self) -> Vec<u32> {
        let mut values = vec![0; self.count];
        if self.width > 0 {
            let (frames, tail) = values.as_chunks_mut::<FRAME>();
            let packer = BitPacker4x::new();
            for (frame, packed) in frames.iter_mut().zip(self.each_frame()) {
                packer.decompress(packed, frame, self.width as u8);
            }
            tail.iter_mut().enumerate().for_each(|(at, value)| *value = self.in_tail(at));
        }
        for (&place, high) in self.places.iter().zip(&self.highs) {
            values[place as usize] |= high;
        }
        values
    }

    /// The values at `picks`, without unpacking the others.
    pub fn at(&self, picks: &[u32]) -> Vec<u32> {
        let high = |pick: &u32| self.places.binary_search(pick).map_or(0, |at| self.highs[at]);
        picks.iter().map(|pick| self.low(*pick as usize) | high(pick)).collect()
    }

    /// Which values are among `wanted`. Rare ones are all in patches, so that no frame is unpacked.
    pub fn among(&self, wanted: &Mask) -> Mask {
        let is_wanted = |value: u32| (value as usize) < wanted.len() && wanted.get(value as usize);
        let lows = 1usize.checked_shl(self.width as u32).unwrap_or(usize::MAX);
        let mut found = match wanted.count_in(0..lows) {
            0 => Mask::none(self.count),
            count if count == lows => Mask::all(self.count),
            _ => {
                let mut low = Mask::range(wanted.len(), 0..lows);
                low.and(wanted);
                self.lows_among(&Chosen::of(&low))
            }
        };
        // Most patches are ruled out by their high bits alone.
        let mut may_be_wanted = vec![false; wanted.len() / lows + 1];
        wanted.iter().for_each(|value| may_be_wanted[value / lows] = true);
        for (&place, &high) in self.places.iter().zip(&self.highs) {
            let place = place as usize;
            if may_be_wanted.get((high >> self.width) as usize) == Some(&true) {
                found.assign(place, is_wanted(self.low(place) | high));
            } else if may_be_wanted[0] {
                found.assign(place, false);
            }
        }
        found
    }

    fn lows_among(&self, chosen: &Chosen) -> Mask {
        let (packer, mut frame) = (BitPacker4x::new(), [0; FRAME]);
        let mut words = Vec::with_capacity(self.count / 64 + 2);
        let mut test = |frame: &[u32; FRAME]| {
            words.extend(frame.as_chunks().0.iter().map(|codes| chosen.word(codes)));
        };
        for packed in self.each_frame() {
            packer.decompress(packed, &mut frame, self.width as u8);
            test(&frame);
        }
        (0..self.count % FRAME).for_each(|at| frame[at] = self.in_tail(at));
        test(&frame);
        Mask::from_words(words, self.count)
    }

    /// The width must not be zero.
    fn each_frame(&self) -> impl Iterator<Item = &'a [u8]> + use<'a> {
        self.frames.chunks_exact(FRAME / 8 * self.width)
    }

    /// A value without its patch. Within a frame, every fourth value is in every fourth word.
    #[inline]
    fn low(&self, index: usize) -> u32 {
        if index / FRAME == self.count / FRAME {
            return self.in_tail(index % FRAME);
        }
        let (words, bit) = (self.frames.as_chunks().0, index / 4 * self.width);
        let word =
            |at: usize| words.get(at * 4 + index % 4).map_or(0, |&it| u32::from_le_bytes(it));
        self.masked((u64::from(word(bit / 32)) | u64::from(word(bit / 32 + 1)) << 32) >> (bit % 32))
    }

    #[inline]
    fn in_tail(&self, index: usize) -> u32 {
        let (bit, rest) = (index * self.width, &self.tail[index * self.width / 8..]);
        let word = match rest.first_chunk() {
            Some(bytes) => u64::from_le_bytes(*bytes),
            None => rest.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte)),
        };
        self.masked(word >> (bit % 8))
    }

    #[inline]
    fn masked(&self, bits: u64) -> u32 {
        (bits & ((1 << self.width) - 1)) as u32
    }
}
