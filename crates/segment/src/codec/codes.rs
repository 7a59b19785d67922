//! Lists of 32-bit values. One byte says which form follows:
//!
//! - `PACKED`: the values.
//! - `RISING`: how far each is from one more than the last, zigzagged.
//! - `REPEATS`: for each value, 0 if it is the last one again, 1 if it is fresh, or how far back it
//!   last stood; then the fresh values, in either form above. This holds the ids that the interleaved
//!   events of one request share.
//! - `RUNS`: the same, with only 0 and 1.

use std::hint::select_unpredictable;

use super::{Opened, Reader, list, packed};
use crate::Mask;
use crate::compressor::Compressor;
use crate::error::{MALFORMED, Result, ensure};

const PACKED: u8 = 0;
const RISING: u8 = 1;
const REPEATS: u8 = 2;
const RUNS: u8 = 3;
const FRESH: u32 = 1;

/// Below this many values, no other form repays the search for it.
const MIN_SEARCHED: usize = 16;
const MAX_DISTANCE: usize = 255;

/// Packed values, or their rises.
struct Direct {
    rises: Option<Vec<u32>>,
    bits: u64,
}

impl Direct {
    fn plan(values: &[u32], compressor: Compressor) -> Self {
        let plain = Self { rises: None, bits: list::estimate_bits(values, compressor) };
        if values.len() < MIN_SEARCHED || plain.bits < values.len() as u64 {
            return plain;
        }
        let rise = |last: u32, value: u32| {
            let rise = value.wrapping_sub(last).wrapping_sub(1) as i32;
            (rise << 1 ^ rise >> 31) as u32
        };
        let mut rises = vec![rise(u32::MAX, values[0])];
        rises.extend(values.iter().zip(&values[1..]).map(|(&last, &value)| rise(last, value)));
        let bits = list::estimate_bits(&rises, compressor);
        if compressor.repays(bits, plain.bits) { Self { rises: Some(rises), bits } } else { plain }
    }

    fn put(&self, values: &[u32], compressor: Compressor, out: &mut Vec<u8>) {
        out.push(if self.rises.is_some() { RISING } else { PACKED });
        list::put(self.rises.as_deref().unwrap_or(values), compressor, out);
    }
}

struct Repeats {
    form: u8,
    distances: Vec<u32>,
    fresh: Vec<u32>,
    direct: Direct,
    bits: u64,
}

/// For each value, 0 if it is the last one again and otherwise [`FRESH`].
fn run_starts(values: &[u32]) -> Vec<u32> {
    let later = values.iter().zip(&values[1..]).map(|(last, value)| u32::from(last != value));
    let mut starts = vec![FRESH];
    starts.extend(later);
    starts
}

fn distances(values: &[u32]) -> Vec<u32> {
    let mut last_seen = [0u32; 1024];
    let distance = |(index, &value): (usize, &u32)| {
        let slot = &mut last_seen[(value.wrapping_mul(0x9e37_79b1) >> 22) as usize];
        let earlier = std::mem::replace(slot, index as u32) as usize;
        let distance = index - earlier;
        let repeats = (values[earlier] == value) & (distance.wrapping_sub(1) < MAX_DISTANCE);
        select_unpredictable(repeats, distance as u32 * u32::from(distance > 1), FRESH)
    };
    values.iter().enumerate().map(distance).collect()
}

impl Repeats {
    /// Gives up if under a quarter of the values repeat.
    fn plan(values: &[u32], form: u8, compressor: Compressor) -> Option<Self> {
        let distances = if form == RUNS { run_starts(values) } else { distances(values) };
        let is_fresh = Mask::from_values(&distances, |&distance| distance == FRESH);
        if is_fresh.count() * 4 > values.len() * 3 {
            return None;
        }
        let fresh = is_fresh.pick(values);
        let direct = Direct::plan(&fresh, compressor);
        Some(Self {
            form,
            bits: list::estimate_bits(&distances, compressor) + direct.bits,
            distances,
            fresh,
            direct,
        })
    }
}

pub(crate) fn put(values: &[u32], compressor: Compressor, out: &mut Vec<u8>) {
    let direct = Direct::plan(values, compressor);
    // Saying how far back a value stood takes several bits, so it only helps values wider than that.
    let worth_trying = |&(_, min_bits_each): &(u8, u64)| {
        values.len() >= MIN_SEARCHED && direct.bits > values.len() as u64 * min_bits_each + 64
    };
    let distance_bits = if compressor.is_high() { 3 } else { 7 };
    let repeats = [(RUNS, 0), (REPEATS, distance_bits)]
        .into_iter()
        .filter(worth_trying)
        .filter_map(|(form, _)| Repeats::plan(values, form, compressor))
        .min_by_key(|repeats| repeats.bits);
    // Symbols are no quicker to read than repeats, so the margin is owed only to packed bits.
    let repays = |bits: u64| match compressor.is_high() {
        true => {
            bits < direct.bits && compressor.repays(bits, packed::estimate_bits(values, compressor))
        }
        false => compressor.repays(bits, direct.bits),
    };
    match repeats {
        Some(repeats) if repays(repeats.bits) => {
            out.push(repeats.form);
            list::put(&repeats.distances, compressor, out);
            repeats.direct.put(&repeats.fresh, compressor, out);
        }
        _ => direct.put(values, compressor, out),
    }
}

pub(crate) fn read(reader: &mut Reader, count: usize) -> Result<Vec<u32>> {
    open(reader, count).map(Opened::into_values)
}

pub(crate) fn open<'a>(reader: &mut Reader<'a>, count: usize) -> Result<Opened<'a>> {
    match reader.record()? {
        RUNS => {
            let starts = list::open(reader, count)?.among(&Mask::range(2, 1..2));
            ensure(count > 0 && starts.get(0))?;
            let values = open_direct(reader.record()?, reader, starts.count())?.into_values();
            Ok(Opened::Runs(starts, values))
        }
        REPEATS => read_repeats(reader, count).map(Opened::Values),
        form => open_direct(form, reader, count),
    }
}

fn read_repeats(reader: &mut Reader, count: usize) -> Result<Vec<u32>> {
    let mut values = list::open(reader, count)?.into_values();
    let fresh_count: u32 = values.iter().map(|&distance| u32::from(distance == FRESH)).sum();
    let fresh = open_direct(reader.record()?, reader, fresh_count as usize)?.into_values();
    ensure(values.first().is_none_or(|&distance| distance == FRESH))?;
    // A copy of a value that was only just written stalls the processor, so the last is kept at hand.
    let (mut taken, mut last) = (0, 0);
    for index in 0..count {
        let distance = values[index];
        let back = if distance > FRESH { distance as usize } else { 0 };
        let earlier = *values.get(index.wrapping_sub(back)).ok_or(MALFORMED)?;
        taken += usize::from(distance == FRESH);
        let other = select_unpredictable(distance == FRESH, fresh[taken - 1], earlier);
        last = select_unpredictable(distance == 0, last, other);
        values[index] = last;
    }
    Ok(values)
}

/// Reads codes that must each be below `limit`.
pub(crate) fn read_below(reader: &mut Reader, count: usize, limit: usize) -> Result<Vec<u32>> {
    below(read(reader, count)?, limit)
}

/// Fails unless each of `codes` is below `limit`.
pub(crate) fn below(codes: Vec<u32>, limit: usize) -> Result<Vec<u32>> {
    let greatest = codes.iter().fold(0, |greatest, &code| code.max(greatest));
    ensure(codes.is_empty() || (greatest as usize) < limit).map(|()| codes)
}

fn open_direct<'a>(form: u8, reader: &mut Reader<'a>, count: usize) -> Result<Opened<'a>> {
    ensure(form == PACKED || form == RISING)?;
    let list = list::open(reader, count)?;
    if form == PACKED {
        return Ok(list);
    }
    let (mut values, mut last) = (list.into_values(), u32::MAX);
    for value in &mut values {
        last = last.wrapping_add((*value >> 1 ^ (*value & 1).wrapping_neg()).wrapping_add(1));
        *value = last;
    }
    Ok(Opened::Values(values))
}
