//! What can be said of a plan without running it.

use std::sync::Arc;

use kerf_segment::BlockInfo;
use serde::Serialize;

use crate::batch::{ID, RAWSTRING, TIMESTAMP};
use crate::compile::Step;
use crate::plan::Plan;

/// Where a step's work is done.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Placement {
    /// It has moved to the start, where it can rule blocks out.
    Filter,
    /// It runs on each matching event, and a filter that it implies has moved to the start.
    FilterAndEvents,
    /// It runs on each matching event.
    Events,
    /// It is the first to need all its input.
    Aggregate,
    /// It runs on the rows of an aggregate.
    Rows,
    /// It is done before the search starts, or does nothing.
    Beforehand,
}

impl Placement {
    pub(crate) fn of(steps: &[Step], has_pushed: bool, is_early: bool) -> Placement {
        let is_idle = |step: &Step| matches!(step, Step::Transform(step) if step.does_nothing());
        match (steps.iter().all(is_idle), has_pushed) {
            (true, true) => Placement::Filter,
            (true, false) => Placement::Beforehand,
            _ if !is_early => Placement::Rows,
            _ if steps.iter().any(|step| !matches!(step, Step::Transform(_))) => {
                Placement::Aggregate
            }
            (false, true) => Placement::FilterAndEvents,
            (false, false) => Placement::Events,
        }
    }

    /// The same in words.
    pub fn describe(self) -> &'static str {
        match self {
            Placement::Filter => "filters stored events, before all else",
            Placement::FilterAndEvents => "runs on each matching event, and narrows the filter",
            Placement::Events => "runs on each matching event",
            Placement::Aggregate => "aggregates the matching events",
            Placement::Rows => "runs on the aggregate's rows",
            Placement::Beforehand => "takes no work during the scan",
        }
    }
}

impl Plan {
    /// Each step as it was written, and where it runs.
    pub fn steps(&self) -> &[(String, Placement)] {
        &self.parts.placements
    }

    /// For each part of the filter, a line on what can rule blocks out.
    pub fn pruning(&self) -> Vec<String> {
        self.parts.filter.describe(self.repository.as_deref())
    }

    /// The fields that the query reads as events have them, without those that every event has. If no event
    /// in range has one, [`hint`](crate::hint) finds what was meant.
    pub fn stored_fields(&self) -> &[Arc<str>] {
        &self.parts.stored_fields
    }

    /// The fields that its steps set, and those that every event has.
    pub fn own_fields(&self) -> impl Iterator<Item = &str> + Clone {
        self.parts.set_fields.iter().map(|name| &**name).chain([TIMESTAMP, ID, RAWSTRING])
    }

    /// The keys of the first `groupBy` that [`Partial::check_groups`](crate::Partial::check_groups) bounds, if
    /// they are all stored fields. Summaries can prove a refusal only if the plan [is plain](Plan::is_plain).
    pub fn guarded_keys(&self) -> Option<Vec<&str>> {
        Some(self.parts.guarded_keys.as_ref()?.iter().map(|key| &*key.name).collect())
    }

    /// A guess at the share of a block's rows that pass [`Plan::filter`], from 0 to 1. `distinct` gives the
    /// number of a field's values in the block, where that is known.
    pub fn passing_share(
        &self,
        info: &BlockInfo,
        distinct: &dyn Fn(&str) -> Option<u64>,
    ) -> kerf_segment::Result<f64> {
        self.parts.filter.share(info, self.repository.as_deref(), distinct)
    }
}
