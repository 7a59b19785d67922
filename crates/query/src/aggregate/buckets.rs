//! Cutting a search's time range into the buckets of a chart.

use kerf_segment::{Block, Mask, Result};

use super::LEFT_OUT;
use crate::run::{Context, RunError};
use crate::time::{NANOS_PER_MILLI, to_millis};

pub(crate) const MAX_BUCKETS: u64 = 100_000;
/// The most buckets that a chart gets when its span is left open.
const AUTO_BUCKETS: i64 = 120;

const SECOND: i64 = 1000;
const MINUTE: i64 = 60 * SECOND;
const HOUR: i64 = 60 * MINUTE;
const DAY: i64 = 24 * HOUR;
/// Units in milliseconds, and the multiples of each that read well on an axis.
const ROUND_SPANS: [(i64, &[i64]); 5] = [
    (1, &[1, 10, 100]),
    (SECOND, &[1, 5, 15, 30]),
    (MINUTE, &[1, 5, 15, 30]),
    (HOUR, &[1, 3, 6, 12]),
    (DAY, &[1, 7, 30, 365, 3650]),
];

/// How a query asks for buckets.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Bucketing {
    pub span_millis: Option<i64>,
    pub count: Option<i64>,
    pub min_span_millis: i64,
}

/// A chart's buckets, numbered from 1.
pub(crate) struct Buckets {
    first_millis: i64,
    span_millis: i64,
    pub count: u32,
}

/// Runs of rows in one bucket: the bucket, and how many rows.
pub(crate) type Runs = Vec<(u32, usize)>;

impl Bucketing {
    pub fn over(&self, context: &Context) -> std::result::Result<Buckets, RunError> {
        let (first, last) = (to_millis(context.first_time), to_millis(context.last_time));
        let length = last - first + 1;
        let mut round =
            ROUND_SPANS.iter().flat_map(|(unit, all)| all.iter().map(move |n| n * unit));
        let span_millis = match (self.span_millis, self.count) {
            (Some(span), _) => span,
            (None, Some(count)) => (length + count - 1) / count,
            (None, None) => round.find(|span| length / span <= AUTO_BUCKETS).unwrap_or(length),
        };
        let span_millis = span_millis.max(self.min_span_millis).max(1);
        // Buckets are aligned to the epoch, except that a given number of them must fit the range.
        let offset = if self.count.is_some() { 0 } else { first.rem_euclid(span_millis) };
        let first_millis = first - offset;
        let is_empty = context.last_time < context.first_time;
        let buckets =
            if is_empty { 0 } else { last.abs_diff(first_millis) / span_millis as u64 + 1 };
        if buckets > MAX_BUCKETS {
            return Err(RunError::TooManyBuckets { buckets });
        }
        Ok(Buckets { first_millis, span_millis, count: buckets as u32 })
    }
}

impl Buckets {
    pub fn start_millis(&self, bucket: u32) -> i128 {
        i128::from(self.first_millis) + (i128::from(bucket) - 1) * i128::from(self.span_millis)
    }

    /// The bucket that holds a time, or [`LEFT_OUT`].
    pub fn at(&self, millis: i64) -> u32 {
        let index = self.index(millis);
        if (1..=self.count.into()).contains(&index) { index as u32 } else { LEFT_OUT }
    }

    fn index(&self, millis: i64) -> i128 {
        (i128::from(millis) - i128::from(self.first_millis)).div_euclid(self.span_millis.into()) + 1
    }

    /// A block's rows are in time order, so only the edges between buckets need finding.
    pub fn runs(&self, block: &Block, rows: &Mask) -> Result<Runs> {
        let index = |time| self.index(to_millis(time)).clamp(0, i128::from(self.count) + 1) as u32;
        let (first, last) = (index(block.info().min_time()), index(block.info().max_time()));
        let (mut runs, mut start) = (Vec::new(), 0);
        for bucket in first..=last {
            let end = if bucket == last {
                block.rows()
            } else {
                let edge = self.start_millis(bucket + 1) * i128::from(NANOS_PER_MILLI);
                block.first_row_at(edge as i64)?.max(start)
            };
            let matching = rows.count_in(start..end);
            if matching > 0 {
                runs.push((if bucket > self.count { LEFT_OUT } else { bucket }, matching));
            }
            start = end;
        }
        Ok(runs)
    }
}
