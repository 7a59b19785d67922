//! Lists of 64-bit integers: a [`Header`], then the low halves of small offsets as codes, then the
//! high halves if any is not zero. All arithmetic wraps.

use serde::{Deserialize, Serialize};

use super::{Reader, codes, put_record};
use crate::Mask;
use crate::compressor::Compressor;
use crate::error::Result;
use crate::number::gather;

/// What a value's offset is measured from.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Origin {
    /// The base, which is the least value.
    Least,
    /// The base, in either direction: zigzagged. One low outlier then widens no other value.
    Typical,
    /// The value before, upwards.
    PreviousRising,
    /// The value before, in either direction: zigzagged.
    Previous,
}

#[derive(Serialize, Deserialize)]
struct Header {
    origin: Origin,
    base: i64,
    /// What every offset is a multiple of.
    step: u64,
    wide: bool,
}

fn zigzag(value: i64) -> u64 {
    (value << 1 ^ value >> 63) as u64
}

fn unzigzag(value: u64) -> u64 {
    value >> 1 ^ (value & 1).wrapping_neg()
}

fn bit_length(value: u64) -> u64 {
    u64::from(64 - value.leading_zeros())
}

/// The best origin and its base, and about how many bits a sample of the offsets then takes.
fn choose(values: &[i64]) -> (Origin, i64, u64) {
    let Some(&least) = values.iter().min() else { return (Origin::Least, 0, 0) };
    let typical = values[values.len() / 2];
    let rising = values.is_sorted();
    let (mut from_least, mut from_typical, mut from_previous) = (0, 0, 0);
    // A run of one value costs little from any origin, unless the values are in order and it is a rise of zero.
    let is_telling = |pair: &&[i64]| rising || pair[0] != pair[1];
    for pair in values.windows(2).step_by(values.len() / 512 + 1).filter(is_telling) {
        from_least += bit_length(pair[1].wrapping_sub(least) as u64);
        from_typical += bit_length(zigzag(pair[1].wrapping_sub(typical))) + 2;
        from_previous +=
            bit_length(zigzag(pair[1].wrapping_sub(pair[0]))) + if rising { 0 } else { 2 };
    }
    // Differences hide repeats from the layer below, so they must save at least a third.
    let previous = match rising {
        true => (Origin::PreviousRising, values[0], from_previous),
        false => (Origin::Previous, values[0], from_previous * 3 / 2),
    };
    let choices =
        [(Origin::Least, least, from_least), (Origin::Typical, typical, from_typical), previous];
    choices.into_iter().min_by_key(|choice| choice.2).unwrap_or(previous)
}

/// A measure of size, for comparing two lists of one length.
pub(crate) fn relative_size(values: &[i64]) -> u64 {
    choose(values).2
}

pub(crate) fn put(values: &[i64], compressor: Compressor, out: &mut Vec<u8>) {
    let (origin, base, _) = choose(values);
    let signed = matches!(origin, Origin::Typical | Origin::Previous);
    let chained = matches!(origin, Origin::PreviousRising | Origin::Previous);
    let mut from = base;
    let difference = |&value: &i64| {
        let difference = value.wrapping_sub(from) as u64;
        from = if chained { value } else { base };
        difference
    };
    let mut offsets: Vec<u64> = values.iter().map(difference).collect();

    let magnitude = |offset: u64| if signed { (offset as i64).unsigned_abs() } else { offset };
    let mut step = 0;
    for &offset in &offsets {
        let mut other = magnitude(offset);
        while step != 0 {
            (other, step) = (step, other % step);
        }
        step = other;
        if step == 1 {
            break;
        }
    }
    if step > 1 || signed {
        step = step.max(1);
        for offset in &mut offsets {
            *offset = match signed {
                true => zigzag((*offset as i64).wrapping_div(step as i64)),
                false => *offset / step,
            };
        }
    }

    let wide = offsets.iter().any(|&offset| offset > u64::from(u32::MAX));
    put_record(&Header { origin, base, step, wide }, out);
    for shift in [0, 32].into_iter().take(1 + usize::from(wide)) {
        codes::put(
            &offsets.iter().map(|offset| (offset >> shift) as u32).collect::<Vec<_>>(),
            compressor,
            out,
        );
    }
}

pub(crate) fn read(reader: &mut Reader, count: usize) -> Result<Vec<i64>> {
    reader.record::<Header>()?.values(|| codes::read(reader, count))
}

/// The values at `picks`. Unless each is measured from the one before, the others are not unpacked.
pub(crate) fn read_at(reader: &mut Reader, count: usize, picks: &[u32]) -> Result<Vec<i64>> {
    let header: Header = reader.record()?;
    match header.origin {
        Origin::Least | Origin::Typical => {
            header.values(|| Ok(codes::open(reader, count)?.at(picks)))
        }
        _ => Ok(gather(&header.values(|| codes::read(reader, count))?, picks)),
    }
}

/// As [`codes::read_runs`].
pub(crate) fn read_runs(reader: &mut Reader, count: usize) -> Result<Option<(Mask, Vec<i64>)>> {
    let header: Header = reader.record()?;
    if header.wide || !matches!(header.origin, Origin::Least | Origin::Typical) {
        return Ok(None);
    }
    let runs = codes::read_runs(reader, count)?;
    Ok(runs.map(|(starts, lows)| (starts, header.offset(lows.into_iter().map(u64::from)))))
}

/// How many of some ascending values are below `bound`. Rises are only summed, which is quicker than following them.
pub(crate) fn count_below(reader: &mut Reader, count: usize, bound: i64) -> Result<usize> {
    let header: Header = reader.record()?;
    if header.wide || header.origin != Origin::PreviousRising || bound <= header.base {
        let values = header.values(|| codes::read(reader, count))?;
        return Ok(values.partition_point(|&value| value < bound));
    }
    let rises = codes::read(reader, count)?;
    let (mut steps_left, mut below) = (bound.abs_diff(header.base).div_ceil(header.step.max(1)), 0);
    for stride in [128, 1] {
        for some in rises[below..].chunks(stride) {
            let steps: u64 = some.iter().map(|&rise| u64::from(rise)).sum();
            if steps >= steps_left {
                break;
            }
            (steps_left, below) = (steps_left - steps, below + some.len());
        }
    }
    Ok(below)
}

impl Header {
    /// `halves` gives the offsets' low halves, and if it is asked again, their high ones.
    fn values(&self, mut halves: impl FnMut() -> Result<Vec<u32>>) -> Result<Vec<i64>> {
        let lows = halves()?.into_iter().map(u64::from);
        Ok(match self.wide {
            true => self.offset(lows.zip(halves()?).map(|(low, high)| low | u64::from(high) << 32)),
            false => self.offset(lows),
        })
    }

    #[inline]
    fn offset(&self, offsets: impl Iterator<Item = u64>) -> Vec<i64> {
        let Self { origin, base, step, .. } = *self;
        let from = |start: i64, offset: u64| start.wrapping_add(offset.wrapping_mul(step) as i64);
        let mut last = base;
        let mut chained = move |offset| {
            last = from(last, offset);
            last
        };
        match origin {
            Origin::Least if step == 1 => offsets.map(|it| base.wrapping_add(it as i64)).collect(),
            Origin::Least => offsets.map(|offset| from(base, offset)).collect(),
            Origin::Typical => offsets.map(|offset| from(base, unzigzag(offset))).collect(),
            Origin::PreviousRising => offsets.map(chained).collect(),
            Origin::Previous => offsets.map(move |offset| chained(unzigzag(offset))).collect(),
        }
    }
}
