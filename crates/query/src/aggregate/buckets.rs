//! Cutting a search's time range into the buckets of a chart.

use jiff::Timestamp;
use jiff::tz::{Offset, TimeZone};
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
#[derive(Debug, Clone)]
pub(crate) struct Bucketing {
    pub zone: Option<TimeZone>,
    pub span_millis: Option<i64>,
    pub count: Option<i64>,
    pub min_span_millis: i64,
}

/// A chart's buckets, numbered from 1.
pub(crate) struct Buckets {
    first_millis: i64,
    pub span_millis: i64,
    /// Buckets of whole days follow this zone's clock, on which `first_millis` is then read.
    clock: Option<TimeZone>,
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
        // Buckets are aligned to the epoch on the zone's clock, except that a given number must fit the range.
        let zone = self.zone.as_ref().filter(|_| self.count.is_none());
        let local = on_clock(zone, first);
        let offset = if self.count.is_some() { 0 } else { local.rem_euclid(span_millis) };
        let clock = zone.filter(|_| span_millis % DAY == 0).cloned();
        let first_millis = if clock.is_some() { local } else { first } - offset;
        let mut buckets = Buckets { first_millis, span_millis, clock, count: 0 };
        let count =
            if context.last_time < context.first_time { 0 } else { buckets.index(last) as u64 };
        if count > MAX_BUCKETS {
            return Err(RunError::TooManyBuckets { buckets: count, most: MAX_BUCKETS });
        }
        buckets.count = count as u32;
        Ok(buckets)
    }
}

/// What a zone's clock reads at a time, as if it were UTC.
fn on_clock(zone: Option<&TimeZone>, millis: i64) -> i64 {
    let offset =
        zone.and_then(|zone| Some(zone.to_offset(Timestamp::from_millisecond(millis).ok()?)));
    millis + offset.map_or(0, |offset| i64::from(offset.seconds()) * SECOND)
}

impl Buckets {
    pub fn start_millis(&self, bucket: u32) -> i128 {
        let start =
            i128::from(self.first_millis) + (i128::from(bucket) - 1) * i128::from(self.span_millis);
        let on_clock = self.clock.as_ref().and_then(|zone| {
            let reading =
                Offset::UTC.to_datetime(Timestamp::from_millisecond(start.try_into().ok()?).ok()?);
            Some(zone.to_timestamp(reading).ok()?.as_millisecond().into())
        });
        on_clock.unwrap_or(start)
    }

    /// The bucket that holds a time, or [`LEFT_OUT`].
    pub fn at(&self, millis: i64) -> u32 {
        let index = self.index(millis);
        if (1..=self.count.into()).contains(&index) { index as u32 } else { LEFT_OUT }
    }

    fn index(&self, millis: i64) -> i128 {
        let millis = on_clock(self.clock.as_ref(), millis);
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
