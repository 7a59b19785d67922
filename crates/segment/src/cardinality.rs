//! How many distinct values a field has across blocks, from their footers alone.
//!
//! A column with few values lists them. Any other has a HyperLogLog [`Sketch`] of them.

use std::collections::BTreeSet;

use crate::codec::{Reader, codes};
use crate::compressor::Compressor;
use crate::error::Result;

const INDEX_BITS: u32 = 7;
const REGISTERS: usize = 1 << INDEX_BITS;
/// Five bits a register, which counts to hundreds of billions.
const MAX_RANK: u32 = 31;
/// Listed values are counted exactly up to this many, and sketched beyond it.
const MAX_EXACT: usize = 4096;

/// The hash of a decoded value. It is part of the format.
pub(crate) fn value_hash(value: &[u8]) -> u64 {
    xxhash_rust::xxh3::xxh3_64(value)
}

/// For each register, one more than the most trailing zeros of any hash that chose it.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Sketch(Vec<u32>);

impl Sketch {
    pub fn of(hashes: impl IntoIterator<Item = u64>) -> Self {
        let mut registers = vec![0; REGISTERS];
        for hash in hashes {
            let register = &mut registers[(hash >> (64 - INDEX_BITS)) as usize];
            *register = (hash.trailing_zeros() + 1).clamp(*register, MAX_RANK);
        }
        Self(registers)
    }

    /// As codes, so that a sketch of a few values takes a few bytes.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        codes::put(&self.0, Compressor::default(), &mut bytes);
        bytes
    }

    pub fn read(bytes: &[u8]) -> Result<Self> {
        codes::read_below(&mut Reader::new(bytes), REGISTERS, MAX_RANK as usize + 1).map(Self)
    }

    fn merge(&mut self, other: &Self) {
        self.0.iter_mut().zip(&other.0).for_each(|(own, &other)| *own = other.max(*own));
    }

    fn estimate(&self) -> f64 {
        let registers = REGISTERS as f64;
        let sum: f64 = self.0.iter().map(|&rank| 1.0 / f64::from(1u32 << rank)).sum();
        let raw = 0.7213 / (1.0 + 1.079 / registers) * registers * registers / sum;
        let empty = self.0.iter().filter(|&&rank| rank == 0).count();
        // The raw estimate runs high for small counts, which the empty registers tell better.
        match empty > 0 && raw <= 2.5 * registers {
            true => registers * (registers / empty as f64).ln(),
            false => raw,
        }
    }
}

/// The distinct values of a field in one block, or in several once [merged](Self::merge). The
/// default has none.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Cardinality {
    /// The hashes of the values that are known one by one.
    listed: BTreeSet<u64>,
    /// The other values, which may include some of those.
    sketch: Option<Sketch>,
    /// The most values that went into the sketch at once, and their sum.
    most_sketched: u64,
    all_sketched: u64,
}

impl Cardinality {
    /// Of these values, with their escapes decoded.
    pub fn of<'a>(values: impl IntoIterator<Item = &'a [u8]>) -> Self {
        Self { listed: values.into_iter().map(value_hash).collect(), ..Self::default() }
    }

    pub(crate) fn sketched(sketch: Sketch, distinct: u64) -> Self {
        let (most_sketched, all_sketched) = (distinct, distinct);
        Self { listed: BTreeSet::new(), sketch: Some(sketch), most_sketched, all_sketched }
    }

    /// Makes this the union of the two.
    pub fn merge(&mut self, other: &Self) {
        self.listed.extend(&other.listed);
        if let Some(sketch) = &other.sketch {
            self.sketch.get_or_insert_with(|| Sketch::of([])).merge(sketch);
        }
        self.most_sketched = self.most_sketched.max(other.most_sketched);
        self.all_sketched += other.all_sketched;
        if self.listed.len() > MAX_EXACT {
            self.shrink();
        }
    }

    /// Gives up exactness for a small, fixed size.
    pub fn shrink(&mut self) {
        let listed = std::mem::take(&mut self.listed);
        if !listed.is_empty() {
            self.merge(&Self::sketched(Sketch::of(listed.iter().copied()), listed.len() as u64));
        }
    }

    /// There are certainly this many. For one column of one block, it is their number.
    pub fn at_least(&self) -> u64 {
        self.most_sketched.max(self.listed.len() as u64)
    }

    /// There are no more than this.
    pub fn at_most(&self) -> u64 {
        self.all_sketched + self.listed.len() as u64
    }

    /// About how many there are. It lies within those bounds.
    pub fn estimate(&self) -> u64 {
        let Some(sketch) = &self.sketch else { return self.at_least() };
        let mut all = Sketch::of(self.listed.iter().copied());
        all.merge(sketch);
        (all.estimate().round() as u64).clamp(self.at_least(), self.at_most())
    }

    /// The standard error of the estimate, in values: about 9% of it, or zero if it is exact.
    pub fn standard_error(&self) -> f64 {
        let of_sketch = self.estimate() as f64 * 1.04 / (REGISTERS as f64).sqrt();
        of_sketch.min((self.at_most() - self.at_least()) as f64)
    }
}
