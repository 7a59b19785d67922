//! Lists of 32-bit values. One byte says which form follows:
//!
//! - `PACKED`: the values.
//! - `RISING`: how far each is from one more than the last, zigzagged.
//! - `REPEATS`: for each value, 0 if it is the last one again, 1 if it is fresh, or how far back it
//!   last stood; then the fresh values, in either form above. This holds the ids that the interleaved
//!   events of one request share.
//! - `RUNS`: for each value, 0 if it is the last one again and otherwise 1; then the fresh values, in any
//!   form above.

use std::hint::select_unpredictable;

use super::opened::FRESH;
use super::{Opened, Reader, list, packed};
use crate::Mask;
use crate::compressor::Compressor;
use crate::error::{Result, ensure};

const PACKED: u8 = 0;
const RISING: u8 = 1;
const REPEATS: u8 = 2;
const RUNS: u8 = 3;

/// Below this many values, no other form repays the search for it.
const MIN_SEARCHED: usize = 16;
const MAX_DISTANCE: usize = 255;

/// A way to store a list, and about how many bits it takes.
struct Plan {
    form: u8,
    /// What is stored in place of the values, unless the form is `PACKED`.
    list: Vec<u32>,
    fresh: Option<Box<(Vec<u32>, Plan)>>,
    bits: u64,
}

impl Plan {
    /// The best of the forms up to `last_form`.
    fn best(values: &[u32], last_form: u8, compressor: Compressor) -> Self {
        let direct = Self::direct(values, compressor);
        // Saying how far back a value stood takes several bits, so it only helps values wider than that.
        let is_worth_trying = |form: u8, min_bits_each: u64| {
            form <= last_form
                && values.len() >= MIN_SEARCHED
                && direct.bits > values.len() as u64 * min_bits_each + 64
        };
        let runs =
            is_worth_trying(RUNS, 0).then(|| Self::repeats(values, RUNS, compressor)).flatten();
        // Runs are read several times as fast, and their fresh values can still be repeats.
        let repeats = runs.or_else(|| {
            let distance_bits = if compressor.is_high() { 3 } else { 7 };
            is_worth_trying(REPEATS, distance_bits)
                .then(|| Self::repeats(values, REPEATS, compressor))?
        });
        // Symbols are no quicker to read than repeats, so the margin is owed only to packed bits.
        let repays = |bits: u64| match compressor.is_high() {
            true => {
                bits < direct.bits
                    && compressor.repays(bits, packed::estimate_bits(values, compressor))
            }
            false => compressor.repays(bits, direct.bits),
        };
        repeats.filter(|repeats| repays(repeats.bits)).unwrap_or(direct)
    }

    /// Packed values, or their rises.
    fn direct(values: &[u32], compressor: Compressor) -> Self {
        let bits = list::estimate_bits(values, compressor);
        let plain = Self { form: PACKED, list: Vec::new(), fresh: None, bits };
        if values.len() < MIN_SEARCHED || plain.bits < values.len() as u64 {
            return plain;
        }
        let rise = |last: u32, value: u32| {
            let rise = value.wrapping_sub(last).wrapping_sub(1) as i32;
            (rise << 1 ^ rise >> 31) as u32
        };
        let mut list = vec![rise(u32::MAX, values[0])];
        list.extend(values.iter().zip(&values[1..]).map(|(&last, &value)| rise(last, value)));
        let bits = list::estimate_bits(&list, compressor);
        if compressor.repays(bits, plain.bits) {
            Self { form: RISING, list, fresh: None, bits }
        } else {
            plain
        }
    }

    /// Gives up if under a quarter of the values repeat.
    fn repeats(values: &[u32], form: u8, compressor: Compressor) -> Option<Self> {
        let distances = (form == REPEATS).then(|| distances(values));
        let is_fresh = match &distances {
            Some(distances) => Mask::from_values(distances, |&distance| distance == FRESH),
            None => Mask::run_starts(values),
        };
        if is_fresh.count() * 4 > values.len() * 3 {
            return None;
        }
        let (list, fresh) = (distances.unwrap_or_else(|| is_fresh.flags()), is_fresh.pick(values));
        let inner = Self::best(&fresh, form - 1, compressor);
        let bits = list::estimate_bits(&list, compressor) + inner.bits;
        Some(Self { form, list, fresh: Some((fresh, inner).into()), bits })
    }

    fn put(&self, values: &[u32], compressor: Compressor, out: &mut Vec<u8>) {
        out.push(self.form);
        list::put(if self.form == PACKED { values } else { &self.list }, compressor, out);
        if let Some((fresh, plan)) = self.fresh.as_deref() {
            plan.put(fresh, compressor, out);
        }
    }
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

pub(crate) fn put(values: &[u32], compressor: Compressor, out: &mut Vec<u8>) {
    Plan::best(values, RUNS, compressor).put(values, compressor, out);
}

pub(crate) fn read(reader: &mut Reader, count: usize) -> Result<Vec<u32>> {
    open(reader, count).map(Opened::into_values)
}

/// Where each run starts, and its value. `None` for a list in another form.
pub(crate) fn read_runs(reader: &mut Reader, count: usize) -> Result<Option<(Mask, Vec<u32>)>> {
    if reader.rest().first() != Some(&RUNS) {
        return Ok(None);
    }
    let Opened::Runs(starts, values) = open(reader, count)? else { return Ok(None) };
    Ok(Some((starts, values.into_values())))
}

pub(crate) fn open<'a>(reader: &mut Reader<'a>, count: usize) -> Result<Opened<'a>> {
    open_up_to(RUNS, reader, count)
}

fn open_up_to<'a>(last_form: u8, reader: &mut Reader<'a>, count: usize) -> Result<Opened<'a>> {
    let form = reader.record()?;
    ensure(form <= last_form)?;
    let list = list::open(reader, count)?;
    Ok(match form {
        PACKED => list,
        RISING => Opened::Values(risen(list.into_values())),
        REPEATS => {
            let distances = list.into_values();
            let is_fresh = Mask::from_values(&distances, |&distance| distance == FRESH);
            let reaches_out =
                |any: bool, (place, &distance): (u32, &u32)| any | (distance > place.max(1));
            ensure(
                count > 0 && is_fresh.get(0) && !(0..).zip(&distances).fold(false, reaches_out),
            )?;
            let fresh = open_up_to(RISING, reader, is_fresh.count())?;
            Opened::Repeats(distances, is_fresh, fresh.into())
        }
        _ => {
            let starts = list.among(&Mask::range(2, 1..2));
            ensure(count > 0 && starts.get(0))?;
            let values = open_up_to(REPEATS, reader, starts.count())?;
            Opened::Runs(starts, values.into())
        }
    })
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

fn risen(mut values: Vec<u32>) -> Vec<u32> {
    let mut last = u32::MAX;
    for value in &mut values {
        last = last.wrapping_add((*value >> 1 ^ (*value & 1).wrapping_neg()).wrapping_add(1));
        *value = last;
    }
    values
}
