//! What a running query is given, and how it is held to its memory.

use crate::aggregate::MAX_BUCKETS;

/// What an aggregate needs to know about the search around it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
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
        memory_bytes / 1_000_000
    )]
    TooManyGroups {
        /// The memory that was allowed.
        memory_bytes: u64,
    },
    /// A chart's span is too short for its time range.
    #[error(
        "this chart would have {buckets} buckets, and the most is {MAX_BUCKETS}; \
         lengthen the span or narrow the time range"
    )]
    TooManyBuckets {
        /// How many buckets the range holds.
        buckets: u64,
    },
}

/// A spent budget. It is smaller than [`RunError`], for the sake of loops over rows.
pub(crate) struct OverBudget(u64);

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
}

impl Run {
    pub fn new(context: &Context, warnings: &[String]) -> Self {
        let budget = Budget { limit_bytes: context.memory_bytes, held_bytes: 0 };
        Run { context: *context, budget, warnings: warnings.to_vec() }
    }
}
