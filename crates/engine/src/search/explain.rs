//! Says how a query would run and what it would meet, from filters and footers alone.

use kerf_catalog::Store;
use kerf_query::{Plan, Source};
use serde::{Deserialize, Serialize};

use super::estimate::{Groups, across_legs, overlap};
use super::guard::Guard;
use super::legs::Legs;
use super::scope::Scope;
use super::task::Task;
use super::{Order, Resources, SearchRequest, absent};
use crate::Result;
use crate::view::Listed;

/// A query's plan, and what running it would take.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Explanation {
    /// Its steps, in order.
    pub steps: Vec<PlannedStep>,
    /// For each part of its filter, what can rule blocks out.
    pub pruning: Vec<String>,
    /// What it would meet, unless it was explained without a repository.
    pub estimate: Option<Estimate>,
    /// What the user should know.
    pub warnings: Vec<String>,
}

/// One step of a query.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct PlannedStep {
    /// As it was written.
    pub step: String,
    /// Where its work is done.
    pub runs: String,
}

/// What the catalog, the filters and the footers say of a search.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Estimate {
    /// The segments in the repositories.
    pub segments: u64,
    /// Those that time, tags or the bloom filters rule out.
    pub segments_pruned: u64,
    /// The blocks in the repositories.
    pub blocks: u64,
    /// Those that time, tags, the bloom filters or the summaries rule out.
    pub blocks_pruned: u64,
    /// About how many events are in the time range.
    pub events_in_range: u64,
    /// About how many of them pass the filter.
    pub events_matched: u64,
    /// About the most that a scan of the remaining blocks would read.
    pub bytes: u64,
    /// About how many groups its first `groupBy` has, if the cost guard applies and its keys are stored fields.
    pub groups: Option<u64>,
    /// How many it may have, where there is a cost guard.
    pub max_groups: Option<u64>,
    /// The guard's refusal, if the summaries prove one.
    pub refusal: Option<String>,
}

impl Explanation {
    /// Describes a plan by itself.
    pub fn of(plan: &Plan) -> Self {
        let step = |(step, placement): &(String, kerf_query::Placement)| PlannedStep {
            step: step.clone(),
            runs: placement.describe().into(),
        };
        Self {
            steps: plan.steps().iter().map(step).collect(),
            pruning: plan.pruning(),
            estimate: None,
            warnings: plan.warnings().to_vec(),
        }
    }
}

/// Explains a search. It reads no chunk, and runs no subquery.
pub async fn explain<'a, S: Store + 'a>(
    scope: impl Into<Scope<'a, S>>,
    request: SearchRequest,
    resources: Resources,
) -> Result<Explanation> {
    let mut task = Task::new(scope.into(), request, resources, &|_, _| {})?;
    let plan = task.prepare(false).await?;
    let work = async |scanner: &super::scan::Scanner<'a, S>, segments: Vec<Vec<Listed>>| {
        let (first, last) = (scanner.context.first_time, scanner.context.last_time);
        let in_range = |Listed { entry, .. }: &Listed| {
            entry.meta.events as f64
                * overlap(entry.meta.min_time, entry.meta.max_time, first, last)
        };
        let events_in_range: f64 = segments.iter().flatten().map(in_range).sum();
        let trip = scanner.reader.next_trip();
        let (candidates, legs) = Legs::open(scanner, &segments, Order::Newest, false).await?;
        let warnings = absent::warnings(scanner, &segments, &candidates, trip).await?;
        let (forecasts, kept_blocks) = across_legs(scanner, candidates, legs).await?;
        let stats = scanner.reader.stats().clone();
        let keys = plan.guarded_keys().filter(|_| plan.source() == Source::Aggregate);
        let events_matched =
            forecasts.iter().map(|forecast| forecast.matching).sum::<f64>().ceil() as u64;
        let mut estimate = Estimate {
            segments: stats.segments,
            segments_pruned: stats.segments_pruned,
            blocks: stats.blocks,
            blocks_pruned: stats.blocks - kept_blocks as u64,
            events_in_range: (events_in_range.round() as u64).max(events_matched),
            events_matched,
            bytes: forecasts.iter().map(|forecast| forecast.read_bytes).sum(),
            groups: keys.as_ref().map(|_| Groups::of(&forecasts).estimate()),
            max_groups: scanner.max_groups,
            refusal: None,
        };
        if let Some((max_groups, keys)) = scanner.max_groups.zip(keys) {
            estimate.refusal =
                Guard::new(max_groups, forecasts, last).proven(&keys).map(|it| it.to_string());
        }
        Ok((estimate, warnings))
    };
    let (_, (estimate, warnings)) = task.attempt(&plan, work).await?;
    let mut explanation = Explanation { estimate: Some(estimate), ..Explanation::of(&plan) };
    explanation.warnings.extend(warnings);
    Ok(explanation)
}
