//! A mergeable summary of numbers that gives any percentile within 1%.
//!
//! A float's exponent and the leading bits of its mantissa already are a logarithm of sorts, so a value's
//! bucket is a shift of its bits. Few values are kept as they are, which is exact and smaller.

use serde::{Deserialize, Serialize};

use crate::run::{Budget, OverBudget};

const EXACT_UP_TO: usize = 256;

/// How many of a float's bits a bucket ignores.
#[derive(Clone, Copy)]
pub(super) struct Precision(u32);

impl Precision {
    /// With six bits of mantissa a bucket is at most 1/64 of its values wide, and its middle is within 0.79%
    /// of all. Each further bit halves that. The rest of `accuracy` is left for rounding.
    pub fn within(accuracy: f64) -> Option<Precision> {
        let bits = (6..=13).find(|bits| 0.5 / f64::from(1 << bits) <= accuracy * 0.9);
        bits.filter(|_| (0.0001..=1.0).contains(&accuracy))
            .map(|bits| Precision(f64::MANTISSA_DIGITS - 1 - bits))
    }
}

#[derive(Serialize, Deserialize)]
pub(super) enum Sketch {
    Exact(Vec<f64>),
    Buckets(Box<Buckets>),
}

#[derive(Serialize, Deserialize)]
pub(super) struct Buckets {
    shift: u32,
    negative: Window,
    zeros: u64,
    positive: Window,
    min: f64,
    max: f64,
    has_fractions: bool,
}

/// Counts for a run of neighbouring buckets.
#[derive(Default, Serialize, Deserialize)]
struct Window {
    first: usize,
    counts: Vec<u64>,
}

impl Default for Sketch {
    fn default() -> Self {
        Sketch::Exact(Vec::new())
    }
}

/// The counts of a sketch, for the positive values that change nothing else of it.
#[derive(Default)]
pub(super) struct Lane<'a> {
    /// As bits, which sort as positive floats do.
    least: u64,
    spread: u64,
    first: usize,
    counts: &'a mut [u64],
}

impl Lane<'_> {
    /// Counts `value`, if it is such a one.
    #[inline(always)]
    pub fn count(&mut self, value: f64, Precision(shift): Precision) -> bool {
        let at = ((value.to_bits() >> shift) as usize).wrapping_sub(self.first);
        let is_known = value.to_bits().wrapping_sub(self.least) <= self.spread;
        self.counts.get_mut(at).filter(|_| is_known).map(|count| *count += 1).is_some()
    }
}

impl Sketch {
    /// For values that `are_whole`, or for any.
    pub fn lane(&mut self, are_whole: bool) -> Lane<'_> {
        match self {
            Sketch::Buckets(buckets)
                if buckets.max > 0.0 && (are_whole || buckets.has_fractions) =>
            {
                let least = if buckets.min > 0.0 { buckets.min.to_bits() } else { 1 };
                let Window { first, counts } = &mut buckets.positive;
                Lane { least, spread: buckets.max.to_bits() - least, first: *first, counts }
            }
            _ => Lane::default(),
        }
    }

    #[inline]
    pub fn insert(
        &mut self,
        value: f64,
        precision: Precision,
        budget: &mut Budget,
    ) -> Result<(), OverBudget> {
        match self {
            Sketch::Buckets(buckets) => buckets.insert(value, budget),
            Sketch::Exact(values) if values.len() < EXACT_UP_TO => budget.push(values, value),
            Sketch::Exact(_) => self.buckets(precision, budget)?.insert(value, budget),
        }
    }

    /// Moves the values into buckets, if they are not there.
    #[cold]
    fn buckets(
        &mut self,
        Precision(shift): Precision,
        budget: &mut Budget,
    ) -> Result<&mut Buckets, OverBudget> {
        if let Sketch::Exact(values) = self {
            budget.charge(size_of::<Buckets>() as u64)?;
            let mut buckets = Box::new(Buckets {
                shift,
                negative: Window::default(),
                zeros: 0,
                positive: Window::default(),
                min: f64::INFINITY,
                max: f64::NEG_INFINITY,
                has_fractions: false,
            });
            values.iter().try_for_each(|&value| buckets.insert(value, budget))?;
            budget.free(std::mem::take(values));
            *self = Sketch::Buckets(buckets);
        }
        let Sketch::Buckets(buckets) = self else { unreachable!("the values have just moved") };
        Ok(buckets)
    }

    pub fn merge(
        &mut self,
        other: &Sketch,
        precision: Precision,
        budget: &mut Budget,
    ) -> Result<(), OverBudget> {
        let theirs = match other {
            Sketch::Exact(values) => {
                return values.iter().try_for_each(|&v| self.insert(v, precision, budget));
            }
            Sketch::Buckets(theirs) => theirs,
        };
        let ours = self.buckets(precision, budget)?;
        (ours.min, ours.max) = (ours.min.min(theirs.min), ours.max.max(theirs.max));
        ours.zeros += theirs.zeros;
        ours.has_fractions |= theirs.has_fractions;
        theirs.negative.iter().try_for_each(|(bucket, n)| ours.negative.add(bucket, n, budget))?;
        theirs.positive.iter().try_for_each(|(bucket, n)| ours.positive.add(bucket, n, budget))
    }

    /// The least value that at least `percent` of all are at or below.
    pub fn percentile(&self, percent: f64) -> Option<f64> {
        match self {
            Sketch::Exact(values) if values.is_empty() => None,
            Sketch::Exact(values) => {
                let at = place(percent, values.len() as u64) as usize - 1;
                Some(*values.clone().select_nth_unstable_by(at, f64::total_cmp).1)
            }
            Sketch::Buckets(buckets) => buckets.percentile(percent),
        }
    }
}

/// The place, from 1, of a percentile among `count` sorted values.
fn place(percent: f64, count: u64) -> u64 {
    // Whole numbers keep 99.9% of 1,000 from rounding up to the last value.
    const UNIT: u128 = 100_000_000_000;
    let share = (percent * (UNIT / 100) as f64).round() as u128;
    ((share * u128::from(count)).div_ceil(UNIT) as u64).clamp(1, count)
}

impl Buckets {
    #[inline]
    fn insert(&mut self, value: f64, budget: &mut Budget) -> Result<(), OverBudget> {
        if value < self.min {
            self.min = value;
        }
        if value > self.max {
            self.max = value;
        }
        if !self.has_fractions && value != (value as i64) as f64 {
            self.has_fractions = true;
        }
        let bucket = (value.abs().to_bits() >> self.shift) as usize;
        if value > 0.0 {
            self.positive.add(bucket, 1, budget)
        } else if value < 0.0 {
            self.negative.add(bucket, 1, budget)
        } else {
            self.zeros += 1;
            Ok(())
        }
    }

    fn percentile(&self, percent: f64) -> Option<f64> {
        let negative = self.negative.iter().rev().map(|(bucket, n)| (-1.0, bucket, n));
        let positive = self.positive.iter().map(|(bucket, n)| (1.0, bucket, n));
        let mut ascending = negative.chain([(0.0, 0, self.zeros)]).chain(positive);
        let count = ascending.clone().map(|(.., n)| n).sum();
        let (wanted, mut passed) = (place(percent, count), 0);
        let (sign, bucket, _) = ascending.find(|(.., n)| {
            passed += n;
            passed >= wanted
        })?;
        Some(match wanted {
            1 => self.min,
            _ if wanted == count => self.max,
            _ => (sign * self.typical(bucket)).clamp(self.min, self.max),
        })
    }

    /// A value near the middle of a bucket, with no more digits than it can claim.
    fn typical(&self, bucket: usize) -> f64 {
        let middle = f64::from_bits((bucket as u64) << self.shift | 1 << (self.shift - 1));
        if self.has_fractions {
            let digits = (f64::MANTISSA_DIGITS - self.shift) as usize / 2;
            format!("{middle:.digits$e}").parse().unwrap_or(middle)
        } else {
            middle.floor()
        }
    }
}

impl Window {
    fn iter(&self) -> impl DoubleEndedIterator<Item = (usize, u64)> + Clone {
        let buckets = self.counts.iter().enumerate().filter(|&(_, &count)| count > 0);
        buckets.map(|(at, &count)| (self.first + at, count))
    }

    #[inline]
    fn add(&mut self, bucket: usize, count: u64, budget: &mut Budget) -> Result<(), OverBudget> {
        match self.counts.get_mut(bucket.wrapping_sub(self.first)) {
            Some(held) => *held += count,
            None => *self.widen(bucket, budget)? += count,
        }
        Ok(())
    }

    #[cold]
    fn widen(&mut self, bucket: usize, budget: &mut Budget) -> Result<&mut u64, OverBudget> {
        let len = self.counts.len();
        if len == 0 {
            self.first = bucket;
        }
        if bucket < self.first {
            // Room to spare keeps falling values from moving the counts each time.
            let added = self.first - bucket.saturating_sub(len / 4);
            budget.grow(&mut self.counts, len + added)?;
            self.counts.rotate_right(added);
            self.first -= added;
        }
        budget.grow(&mut self.counts, bucket - self.first + 1)?;
        Ok(&mut self.counts[bucket - self.first])
    }
}
