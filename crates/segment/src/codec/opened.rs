//! A list of codes that has been read as far as every use of it needs. Some forms can then give a
//! few values, or say which are among a set, for much less than unpacking them all.

use wide::u32x4;

use super::packed::Packed;
use crate::Mask;
use crate::number::gather;

pub(crate) enum Opened<'a> {
    Packed(Packed<'a>),
    /// Where each run of equal values starts, as the first value must, and the value of each.
    Runs(Mask, Vec<u32>),
    Values(Vec<u32>),
}

impl Opened<'_> {
    pub fn into_values(self) -> Vec<u32> {
        match self {
            Self::Packed(packed) => packed.unpack(),
            Self::Runs(starts, values) => repeated(&starts, values),
            Self::Values(values) => values,
        }
    }

    /// The values at `picks`, which may repeat and come in any order.
    pub fn at(&self, picks: &[u32]) -> Vec<u32> {
        match self {
            Self::Packed(packed) => packed.at(picks),
            Self::Runs(starts, values) => {
                let ranks = starts.ranks();
                let value = |&pick: &u32| {
                    let begun = ranks.before(starts, pick) + u32::from(starts.get(pick as usize));
                    values[begun as usize - 1]
                };
                picks.iter().map(value).collect()
            }
            Self::Values(values) => gather(values, picks),
        }
    }

    /// Which values are among `wanted`.
    pub fn among(self, wanted: &Mask) -> Mask {
        match self {
            Self::Packed(packed) => packed.among(wanted),
            other => wanted.gather(&other.into_values()),
        }
    }
}

/// Spreads each run's value over its places, four at a time.
fn repeated(starts: &Mask, mut values: Vec<u32>) -> Vec<u32> {
    /// For the starts among the last three of four places, how many runs on from the first each is.
    const RUNS_ON: [u32x4; 8] = {
        let mut table = [u32x4::splat(0); 8];
        let mut starts = 0;
        while starts < 8u32 {
            let counts = [0, starts & 1, (starts & 3).count_ones(), starts.count_ones()];
            table[starts as usize] = u32x4::from_array(counts);
            starts += 1;
        }
        table
    };
    values.extend([0; 4]);
    let (mut spread, mut begun) = (vec![0; starts.words().len() * 64], 0);
    for (places, &word) in spread.as_chunks_mut::<64>().0.iter_mut().zip(starts.words()) {
        for (index, four) in places.as_chunks_mut::<4>().0.iter_mut().enumerate() {
            let first = begun + (word << (63 - 4 * index)).count_ones() as usize - 1;
            let near =
                u32x4::from_array(values[first..].first_chunk().copied().unwrap_or_default());
            *four = near.shuffle(RUNS_ON[(word >> (4 * index + 1)) as usize % 8]).to_array();
        }
        begun += word.count_ones() as usize;
    }
    spread.truncate(starts.len());
    spread
}
