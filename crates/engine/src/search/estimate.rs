//! What the footers say a query would meet: events, bytes and groups.

use kerf_catalog::Store;
use kerf_query::Verdict;
use kerf_segment::{BlockInfo, Cardinality, SortSmall};

use super::HAS_SCALE;
use super::legs::Legs;
use super::prune::Candidate;
use super::scan::Scanner;
use crate::Result;

/// A sketch is this far above the truth less than once in ten billion times.
const CERTAIN_FACTOR: u64 = 2;
/// It is this far below the truth, as a percentage, about once in a thousand times.
const AMPLE_PERCENT: u64 = 135;

/// One block that could hold a match.
pub(super) struct Forecast {
    pub min_time: i64,
    pub max_time: i64,
    pub rows: u64,
    /// About how many of its events pass the time range and the filter.
    pub matching: f64,
    /// Whether all of them certainly reach the aggregate.
    is_certain: bool,
    /// The values of each key of the guarded grouping, where they are known.
    keys: Vec<Option<Cardinality>>,
    /// What a scan would read of it.
    pub read_bytes: u64,
}

/// The share of the span from `first` to `last` that lies within `from..=to`.
pub(super) fn overlap(first: i64, last: i64, from: i64, to: i64) -> f64 {
    let span = |first: i64, last: i64| (i128::from(last) - i128::from(first) + 1).max(0) as f64;
    span(first.max(from), last.min(to)) / span(first, last)
}

/// The candidates that their summaries do not rule out, newest first.
pub(super) fn forecasts<S: Store>(
    scanner: &Scanner<'_, S>,
    candidates: &[Candidate],
) -> Result<Vec<Forecast>> {
    let keys = scanner.plan.guarded_keys().unwrap_or_default();
    let mut forecasts = Vec::new();
    for candidate in candidates {
        let forecast = forecast(scanner, candidate, &candidate.info()?, &keys);
        forecasts.extend(forecast.map_err(|error| candidate.blame(error))?);
    }
    put_newest_first(&mut forecasts);
    Ok(forecasts)
}

fn forecast<S: Store>(
    scanner: &Scanner<'_, S>,
    candidate: &Candidate,
    info: &BlockInfo,
    keys: &[&str],
) -> kerf_segment::Result<Option<Forecast>> {
    let member = scanner.member(candidate);
    let (plan, visibility) = (&member.plan, &member.visibility);
    let verdict = plan.verdict(info)?;
    if verdict == Verdict::Never {
        return Ok(None);
    }
    let distinct = |name: &str| Some(info.cardinality(name).ok()??.estimate());
    let passing =
        if verdict == Verdict::Always { 1.0 } else { plan.passing_share(info, &distinct)? };
    let in_range =
        overlap(info.min_time(), info.max_time(), visibility.first_time, visibility.last_time);
    let mut extents = member.extents(info, &member.answer_needs(), verdict == Verdict::Always);
    extents.sort_small(|extent| (extent.range.start, std::cmp::Reverse(extent.range.end)));
    extents.dedup_by(|next, last| next.range.end <= last.range.end);
    Ok(Some(Forecast {
        min_time: info.min_time(),
        max_time: info.max_time(),
        rows: info.rows() as u64,
        matching: info.rows() as f64 * in_range * passing,
        is_certain: verdict == Verdict::Always && visibility.covers(info) && plan.is_plain(),
        keys: keys.iter().map(|key| info.cardinality(key)).collect::<kerf_segment::Result<_>>()?,
        read_bytes: extents.iter().map(|extent| extent.range.end - extent.range.start).sum(),
    }))
}

/// The forecasts of every leg, newest first, and how many blocks they are of.
pub(super) async fn across_legs<S: Store>(
    scanner: &Scanner<'_, S>,
    first_leg: Vec<Candidate>,
    mut legs: Legs,
) -> Result<(Vec<Forecast>, usize)> {
    let mut all = forecasts(scanner, &first_leg)?;
    let mut blocks = all.len();
    drop(first_leg);
    while HAS_SCALE && let Some(candidates) = legs.next(scanner, Vec::new()).await? {
        let own = forecasts(scanner, &candidates)?;
        blocks += own.len();
        all.extend(joined(own));
        put_newest_first(&mut all);
    }
    Ok((all, blocks))
}

fn put_newest_first(forecasts: &mut [Forecast]) {
    forecasts.sort_small(|forecast| std::cmp::Reverse(forecast.max_time));
}

/// One forecast for all the blocks that are certain and one for the others, to save memory.
fn joined(forecasts: Vec<Forecast>) -> impl Iterator<Item = Forecast> {
    let mut joined: [Option<Forecast>; 2] = Default::default();
    for own in forecasts {
        let place = &mut joined[usize::from(own.is_certain)];
        let Some(all) = place else {
            *place = Some(own);
            continue;
        };
        (all.min_time, all.max_time) =
            (all.min_time.min(own.min_time), all.max_time.max(own.max_time));
        all.rows += own.rows;
        all.matching += own.matching;
        all.read_bytes += own.read_bytes;
        for (known, more) in all.keys.iter_mut().zip(&own.keys) {
            *known = known.take().zip(more.as_ref()).map(|(mut known, more)| {
                known.merge(more);
                known
            });
        }
    }
    joined.into_iter().flatten()
}

/// The keys' values in some blocks.
#[derive(Default)]
pub(super) struct Groups {
    rows: u64,
    matching: f64,
    /// For each key, its known values, and the rows of the blocks in which they are not known.
    keys: Vec<(Cardinality, u64)>,
}

impl Groups {
    pub fn of<'a>(forecasts: impl IntoIterator<Item = &'a Forecast>) -> Self {
        let mut groups = Self::default();
        forecasts.into_iter().for_each(|forecast| groups.add(forecast));
        groups
    }

    /// Those of the blocks all of whose events reach the aggregate.
    pub fn certain(forecasts: &[Forecast]) -> Self {
        Self::of(forecasts.iter().filter(|forecast| forecast.is_certain))
    }

    pub fn add(&mut self, forecast: &Forecast) {
        self.rows += forecast.rows;
        self.matching += forecast.matching;
        self.keys.resize_with(forecast.keys.len(), Default::default);
        for ((values, unknown_rows), own) in self.keys.iter_mut().zip(&forecast.keys) {
            match own {
                Some(own) => values.merge(own),
                None => *unknown_rows += forecast.rows,
            }
        }
    }

    /// These blocks surely have this many groups: as many as any one key has values.
    pub fn at_least(&self) -> u64 {
        let surely = |(values, _): &(Cardinality, u64)| {
            values.at_least().max(values.estimate() / CERTAIN_FACTOR)
        };
        self.keys.iter().map(surely).max().unwrap_or(0)
    }

    /// They are very unlikely to have more. An event may lack a key, which is one more value of it.
    pub fn at_most(&self) -> u64 {
        let amply = |(values, unknown_rows): &(Cardinality, u64)| {
            values.at_most().min(values.estimate() * AMPLE_PERCENT / 100) + unknown_rows + 1
        };
        self.keys.iter().map(amply).reduce(u64::saturating_mul).unwrap_or(u64::MAX).min(self.rows)
    }

    /// A guess, for which the keys are independent of each other and of the filter.
    pub fn estimate(&self) -> u64 {
        let (rows, passing) = (self.rows as f64, self.matching / self.rows.max(1) as f64);
        let surviving = |(values, unknown_rows): &(Cardinality, u64)| {
            let values = (values.estimate() + unknown_rows).max(1) as f64;
            values * (1.0 - (1.0 - passing).powf(rows / values))
        };
        let each = self.keys.iter().map(surviving);
        let combinations = each.clone().product::<f64>().max(1.0);
        let met = -combinations * (-self.matching / combinations).exp_m1();
        each.fold(if self.keys.len() > 1 { met } else { 0.0 }, f64::max).round() as u64
    }

    /// Which key has the most values.
    pub fn widest_key(&self) -> usize {
        (0..self.keys.len()).max_by_key(|&key| self.keys[key].0.estimate()).unwrap_or(0)
    }
}
