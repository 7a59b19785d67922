//! A list of codes that has been read as far as every use of it needs. Some forms can then give a
//! few values, or say which are among a set, for much less than unpacking them all.

use std::hint::select_unpredictable;

use wide::u32x4;

use super::packed::Packed;
use crate::Mask;
use crate::number::gather;

/// In place of a distance: the value is the next of the fresh ones.
pub(super) const FRESH: u32 = 1;

pub(crate) enum Opened<'a> {
    Packed(Packed<'a>),
    /// Ones and zeros.
    Flags(Mask),
    /// Where each run of equal values starts, as the first value must, and the value of each.
    Runs(Mask, Box<Opened<'a>>),
    /// For each value 0 if it is the last again, [`FRESH`], or how far back within the list it stood;
    /// which are fresh; and their values.
    Repeats(Vec<u32>, Mask, Box<Opened<'a>>),
    Values(Vec<u32>),
}

impl Opened<'_> {
    pub fn into_values(self) -> Vec<u32> {
        match self {
            Self::Packed(packed) => packed.unpack(),
            Self::Flags(ones) => ones.flags(),
            Self::Runs(starts, values) => spread(&starts, values.into_values()),
            Self::Repeats(distances, _, fresh) => copied(distances, &fresh.into_values()),
            Self::Values(values) => values,
        }
    }

    /// The values at `picks`, which may repeat and come in any order.
    pub fn at(self, picks: &[u32]) -> Vec<u32> {
        match self {
            Self::Packed(packed) => packed.at(picks),
            Self::Flags(ones) => picks.iter().map(|&pick| ones.get(pick as usize).into()).collect(),
            Self::Runs(starts, values) => values.at(&last_set(&starts, picks)),
            Self::Repeats(distances, is_fresh, fresh) => match sources(&distances, picks) {
                Some(sources) => fresh.at(&last_set(&is_fresh, &sources)),
                None => gather(&copied(distances, &fresh.into_values()), picks),
            },
            Self::Values(values) => gather(&values, picks),
        }
    }

    /// Which values are among `wanted`.
    pub fn among(self, wanted: &Mask) -> Mask {
        match self {
            Self::Packed(packed) => packed.among(wanted),
            Self::Flags(ones) => {
                let [if_zero, if_one] =
                    [0, 1].map(|value| (wanted.count_in(value..value + 1) as u64).wrapping_neg());
                let words = ones.words().iter().map(|word| word & if_one | !word & if_zero);
                Mask::from_words(words.collect(), ones.len())
            }
            other => wanted.gather(&other.into_values()),
        }
    }
}

/// For each of `picks`, the rank of the last set place at or before it.
fn last_set(places: &Mask, picks: &[u32]) -> Vec<u32> {
    let ranks = places.ranks();
    let rank = |&pick: &u32| ranks.before(places, pick) + u32::from(places.get(pick as usize)) - 1;
    picks.iter().map(rank).collect()
}

/// The fresh value that each of `picks` repeats. `None` once copying them all would have been quicker.
fn sources(distances: &[u32], picks: &[u32]) -> Option<Vec<u32>> {
    let mut steps = 0..distances.len() / 8;
    let source = |&(mut place): &u32| {
        while distances[place as usize] != FRESH {
            steps.next()?;
            place -= distances[place as usize].max(1);
        }
        Some(place)
    };
    picks.iter().map(source).collect()
}

/// Turns distances into the values that they stand for.
fn copied(mut values: Vec<u32>, fresh: &[u32]) -> Vec<u32> {
    // A copy of a value that was only just written stalls the processor, so the last is kept at hand.
    let (mut taken, mut last) = (0, 0);
    for index in 0..values.len() {
        let distance = values[index];
        let earlier = values[index - if distance > FRESH { distance as usize } else { 0 }];
        taken += usize::from(distance == FRESH);
        let other = select_unpredictable(distance == FRESH, fresh[taken - 1], earlier);
        last = select_unpredictable(distance == 0, last, other);
        values[index] = last;
    }
    values
}

/// Spreads each run's value over its places, four at a time.
fn spread(starts: &Mask, mut values: Vec<u32>) -> Vec<u32> {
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
