//! What a running query is given, and how it is held to its memory.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::aggregate::MAX_BUCKETS;
use crate::batch::Demand;
use crate::wire::{Carried, Wire};

/// What an aggregate needs to know about the search around it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Context {
    /// The start of the range asked for, else the time of the first event.
    pub first_time: i64,
    /// The last nanosecond of the range asked for, else the time of the last event.
    pub last_time: i64,
    /// How much one [`Partial`](crate::Partial) may hold, the rows of its answer included.
    pub memory_bytes: u64,
}

/// Why a query that compiled gave no answer.
#[derive(Debug, thiserror::Error)]
pub enum RunError {
    /// A block could not be read.
    #[error(transparent)]
    Segment(#[from] kerf_segment::Error),
    /// The groups or rows do not fit in [`Context::memory_bytes`].
    #[error(
        "this query has more groups or rows than fit in {} MB; narrow the time range or the filter, \
         group by fewer fields, or lower the limit",
        (memory_bytes / 1_000_000).max(1)
    )]
    TooManyGroups {
        /// The memory that was allowed.
        memory_bytes: u64,
    },
    /// A chart's span is too short for its time range.
    #[error(
        "this chart would have {buckets} buckets, and the most is {most}; \
         lengthen the span or narrow the time range"
    )]
    TooManyBuckets {
        /// How many buckets the range holds; or, inside a grouping, how many all the groups so far do.
        buckets: u64,
        /// How many it may.
        most: u64,
    },
}

/// A `groupBy` has met more groups than the cost guard allows.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error(
    "grouping by {} gives at least {groups} groups, and the most is {most}; narrow the time range \
     or the filter, use `top`, or add `limit=max`",
    fields.join(", ")
)]
pub struct GroupLimit {
    /// The keys.
    pub fields: Vec<String>,
    /// The key that has the most values.
    pub widest_field: String,
    /// How many groups there were when it was asked.
    pub groups: u64,
    /// The bound.
    pub most: u64,
}

/// A spent budget. It is smaller than [`RunError`], for the sake of loops over rows.
pub(crate) struct OverBudget(pub u64);

impl From<OverBudget> for RunError {
    fn from(OverBudget(memory_bytes): OverBudget) -> Self {
        RunError::TooManyGroups { memory_bytes }
    }
}

/// The memory that a query holds. Whatever grows with the data is charged here before it is allocated.
pub(crate) struct Budget {
    limit_bytes: u64,
    held_bytes: u64,
}

impl Budget {
    pub fn held_bytes(&self) -> u64 {
        self.held_bytes
    }

    pub fn left_bytes(&self) -> u64 {
        self.limit_bytes.saturating_sub(self.held_bytes)
    }

    pub fn charge(&mut self, bytes: u64) -> Result<(), OverBudget> {
        self.held_bytes = self.held_bytes.saturating_add(bytes);
        if self.held_bytes > self.limit_bytes { Err(OverBudget(self.limit_bytes)) } else { Ok(()) }
    }

    pub fn release(&mut self, bytes: u64) {
        self.held_bytes = self.held_bytes.saturating_sub(bytes);
    }

    /// Makes room for `len` values. The old and the new buffer both count while the values move.
    #[cold]
    fn reserve<T>(&mut self, values: &mut Vec<T>, len: usize) -> Result<(), OverBudget> {
        let bytes = |count: usize| count as u64 * size_of::<T>() as u64;
        let old = values.capacity();
        let new = len.max(old + old / 2).max(4);
        self.charge(bytes(new))?;
        values.reserve_exact(new - values.len());
        self.release(bytes(old));
        Ok(())
    }

    #[inline]
    pub fn push<T>(&mut self, values: &mut Vec<T>, value: T) -> Result<(), OverBudget> {
        if values.len() == values.capacity() {
            self.reserve(values, values.len() + 1)?;
        }
        values.push(value);
        Ok(())
    }

    /// Lengthens `values` to at least `len`, with defaults.
    pub fn grow<T: Default>(&mut self, values: &mut Vec<T>, len: usize) -> Result<(), OverBudget> {
        if len > values.capacity() {
            self.reserve(values, len)?;
        }
        values.resize_with(len.max(values.len()), T::default);
        Ok(())
    }

    /// Releases what [`Budget::push`] and [`Budget::grow`] charged for `values`.
    pub fn free<T>(&mut self, values: Vec<T>) {
        self.release(values.capacity() as u64 * size_of::<T>() as u64);
    }
}

/// What every step of one running query shares.
pub(crate) struct Run {
    pub context: Context,
    pub budget: Budget,
    pub warnings: Vec<String>,
    /// What the steps after the first aggregate read.
    pub demand: Arc<Demand>,
    /// The buckets that charts have given.
    buckets: u64,
    /// How much each function's `limit` has left out, and of what.
    cuts: BTreeMap<[Cow<'static, str>; 2], u64>,
}

impl Run {
    pub fn new(context: &Context, warnings: &[String]) -> Self {
        let budget = Budget { limit_bytes: context.memory_bytes, held_bytes: 0 };
        let (demand, cuts) = Default::default();
        Run { context: *context, budget, warnings: warnings.to_vec(), demand, buckets: 0, cuts }
    }

    /// For work that holds nothing from one batch to the next.
    pub fn unbounded() -> Self {
        Run::new(
            &Context { first_time: i64::MIN, last_time: i64::MAX, memory_bytes: u64::MAX },
            &[],
        )
    }

    /// A run inside this one, with the memory that is left.
    pub fn inner(&self) -> Self {
        let mut inner = Run { demand: self.demand.clone(), ..Run::new(&self.context, &[]) };
        inner.budget.limit_bytes = self.budget.left_bytes();
        inner
    }

    /// Empty buckets take no memory, so only this bounds a chart in each of many groups.
    pub fn count_buckets(&mut self, buckets: u64) -> Result<(), RunError> {
        const MOST: u64 = 100 * MAX_BUCKETS;
        self.buckets += buckets;
        if self.buckets > MOST {
            Err(RunError::TooManyBuckets { buckets: self.buckets, most: MOST })
        } else {
            Ok(())
        }
    }

    pub fn note_cut(&mut self, function: &'static str, things: &'static str, count: u64) {
        if count > 0 {
            *self.cuts.entry([function.into(), things.into()]).or_default() += count;
        }
    }

    pub fn add_cuts(&mut self, other: &Run) {
        other
            .cuts
            .iter()
            .for_each(|(cut, count)| *self.cuts.entry(cut.clone()).or_default() += count);
    }

    pub fn carry_cuts(&mut self, wire: &mut Wire) -> Carried {
        wire.carry(&mut self.cuts)
    }

    pub fn all_warnings(&self) -> Vec<String> {
        let cuts = self
            .cuts
            .iter()
            .map(|([function, things], count)| cut_warning(function, things, *count));
        self.warnings.iter().cloned().chain(cuts).collect()
    }
}

pub(crate) fn cut_warning(function: &str, things: &str, count: u64) -> String {
    format!("{function} left out {count} {things} to keep to its limit")
}
