//! The cost guard, which refuses a grouping with too many groups and says what would pass.
//!
//! Estimates are wrong for fields that go together and for rare filters, so they refuse nothing.
//! Either the summaries prove that there are too many groups, or the scan counts them.

use std::fmt;

use kerf_query::GroupLimit;
use serde::Serialize;

use super::estimate::{Forecast, Groups, overlap};
use crate::SECOND;

/// Why a grouping was refused.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Refusal {
    /// About how many groups it has.
    pub estimate: u64,
    /// How many it may have.
    pub max_groups: u64,
    /// The key that has the most values.
    pub field: String,
    /// The start of a time range that would pass, in epoch milliseconds.
    pub start: i64,
    /// Its end.
    pub end: i64,
}

impl fmt::Display for Refusal {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let Self { estimate, max_groups, field, start, end } = self;
        let time = |millis| jiff::Timestamp::UNIX_EPOCH + jiff::SignedDuration::from_millis(millis);
        write!(
            formatter,
            "this grouping has about {estimate} groups, and the most is {max_groups}. `{}` has the most \
             values. It would pass from {} to {}. Or add a filter, use `top`, or add `limit=max`.",
            field.escape_debug(),
            time(*start),
            time(*end),
        )
    }
}

/// Watches a grouping that could have too many groups.
pub(super) struct Guard {
    max_groups: u64,
    /// Newest first.
    forecasts: Vec<Forecast>,
    /// The last time that the search asks for.
    last_time: i64,
}

impl Guard {
    pub fn new(max_groups: u64, forecasts: Vec<Forecast>, last_time: i64) -> Self {
        Self { max_groups, forecasts, last_time }
    }

    /// Whether the summaries leave room for a refusal.
    pub fn may_refuse(&self) -> bool {
        Groups::of(&self.forecasts).at_most() > self.max_groups
    }

    /// The refusal that the summaries prove, of a grouping by these stored fields.
    pub fn proven(&self, keys: &[&str]) -> Option<Refusal> {
        let certain = Groups::certain(&self.forecasts);
        let estimate = || Groups::of(&self.forecasts).estimate().max(certain.at_least());
        (certain.at_least() > self.max_groups)
            .then(|| self.refusal(estimate(), keys[certain.widest_key()].into(), None))
    }

    /// The refusal of a scan that has passed the bound after `scanned_rows`. All events later than
    /// `passed_after` had been counted within it.
    pub fn met(&self, limit: GroupLimit, scanned_rows: u64, passed_after: Option<i64>) -> Refusal {
        let all = Groups::of(&self.forecasts);
        let rows: u64 = self.forecasts.iter().map(|forecast| forecast.rows).sum();
        let at_this_rate = (limit.groups as f64 * rows as f64 / scanned_rows.max(1) as f64) as u64;
        let most = if all.estimate() > limit.groups { all.estimate() } else { all.at_most() };
        self.refusal(at_this_rate.min(most).max(limit.groups), limit.widest_field, passed_after)
    }

    fn refusal(&self, estimate: u64, field: String, passed_after: Option<i64>) -> Refusal {
        let last_time =
            self.forecasts.first().map_or(0, |newest| newest.max_time).min(self.last_time);
        let (sure, guess) =
            (self.by_summaries().into_iter().chain(passed_after).min(), self.by_rate(last_time));
        let is_useful =
            |&after: &i64| last_time.saturating_sub(after) > last_time.saturating_sub(guess) / 4;
        let after = sure.filter(is_useful).unwrap_or(guess);
        // As round a time as leaves most of the range.
        let units = [3600 * SECOND, 60 * SECOND, SECOND];
        let unit = units
            .into_iter()
            .find(|unit| last_time.saturating_sub(after) >= unit * 10)
            .unwrap_or(SECOND / 1000);
        let millis = |time: i64| (time.div_euclid(unit) + 1) * (unit / 1_000_000);
        let asked_end = self.last_time.div_euclid(1_000_000) + 1;
        let end = millis(last_time).min(asked_end);
        Refusal {
            estimate,
            max_groups: self.max_groups,
            field,
            start: millis(after).min(end - 1),
            end,
        }
    }

    /// The last time of the newest block that could take the groups past the bound.
    fn by_summaries(&self) -> Option<i64> {
        let mut groups = Groups::default();
        let is_too_many = |forecast: &&Forecast| {
            groups.add(forecast);
            groups.at_most() > self.max_groups
        };
        self.forecasts.iter().find(is_too_many).map(|forecast| forecast.max_time)
    }

    /// A time after which there should be half as many events as there may be groups. It serves when little is sure
    /// to pass, as when every block spans the whole range.
    fn by_rate(&self, last_time: i64) -> i64 {
        let events = |after: i64| -> f64 {
            let share = |it: &Forecast| {
                overlap(it.min_time, it.max_time, after.saturating_add(1), last_time)
            };
            self.forecasts.iter().map(|forecast| forecast.rows as f64 * share(forecast)).sum()
        };
        let (mut early, mut late) =
            (self.forecasts.iter().map(|it| it.min_time).min().unwrap_or(last_time), last_time);
        while early.saturating_add(1) < late {
            let middle = early.midpoint(late);
            if events(middle) > self.max_groups as f64 / 2.0 {
                early = middle
            } else {
                late = middle
            }
        }
        late
    }
}
