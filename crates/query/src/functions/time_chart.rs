//! `timeChart`

use std::iter;

use super::group_by::{self, keyed_rows};
use super::{Arguments, Build, Function, stats};
use crate::aggregate::{
    Accumulator, Aggregate, Bucketing, EMPTY, Emit, Grouper, Groups, Inputs, MAX_BUCKETS, Pairs,
    WHOLE, twin,
};
use crate::batch::{Column, Kind, TIMESTAMP};
use crate::compile::Scope;
use crate::error::Checked;
use crate::row::Value;
use crate::run::{Run, RunError};

const MAX_SERIES: usize = 500;

pub(super) const TIME_CHART: Function = Function {
    name: "timeChart",
    help: "runs aggregates for each stretch of time, and for each value of a field",
    example: "timeChart(level, span=1h)",
    parameters: &["series", "function=count()", "span=auto", "buckets", "minSpan", "limit=10"],
    build: Build::Aggregate(build),
};

fn build(arguments: &Arguments, scope: &mut Scope) -> Checked<Aggregate> {
    if scope.is_nested {
        return Err(arguments
            .span
            .mistake("`timeChart` is not supported inside a function or a list"));
    }
    if scope.column_named(TIMESTAMP).kind == Kind::Dropped {
        return Err(arguments
            .span
            .mistake("`timeChart` needs `@timestamp`, which an earlier step drops"));
    }
    arguments.at_most_one_of("span", "buckets")?;
    let count =
        arguments.given("buckets").map(|_| arguments.count("buckets", 1..=MAX_BUCKETS as usize));
    let bucketing = Bucketing {
        span_millis: arguments.span_millis("span")?,
        count: count.transpose()?.map(|count| count as i64),
        min_span_millis: arguments.span_millis("minSpan")?.unwrap_or(1),
    };
    scope.reads.bucketing = Some(bucketing);

    let (keys, series_columns) = group_by::keys(arguments, "series", scope)?;
    let inner = stats::function_argument(arguments, scope)?;
    let mut columns = vec![Column::number("_bucket")];
    stats::add_columns(&mut columns, &series_columns, arguments.span)?;
    stats::add_columns(&mut columns, &inner.columns, arguments.span)?;
    let limit = arguments.count("limit", 1..=MAX_SERIES)?;
    let warns_of_cut = arguments.given("limit").is_none();
    Ok(Aggregate::new(columns, move || Chart {
        bucketing,
        series: (!keys.is_empty()).then(|| Grouper::new(&keys)),
        points: Pairs::needing_both(),
        inner: inner.start(),
        limit,
        warns_of_cut,
    }))
}

struct Chart {
    bucketing: Bucketing,
    series: Option<Grouper>,
    /// A series and a bucket make one of `inner`'s groups.
    points: Pairs,
    inner: Box<dyn Accumulator>,
    limit: usize,
    warns_of_cut: bool,
}

impl Chart {
    /// The series with the highest totals.
    fn kept_series(&self, run: &mut Run) -> Result<Vec<u32>, RunError> {
        let Some(series) = &self.series else { return Ok(vec![WHOLE]) };
        let mut totals: Vec<f64> = Vec::new();
        run.budget.grow(&mut totals, series.count())?;
        for point in 1..self.points.count() as u32 {
            totals[self.points.sides(point).0 as usize] += self.inner.rank(point).unwrap_or(0.0);
        }
        let total = |id: u32| Some(totals[id as usize]);
        let kept = series.largest(WHOLE, self.limit, total, &mut run.budget)?;
        let all = series.children(WHOLE).count();
        if self.warns_of_cut && all > kept.len() {
            run.warnings.push(format!(
                "timeChart kept the {} highest of {all} series and left out {}; set `limit` to keep more",
                kept.len(),
                all - kept.len()
            ));
        }
        Ok(kept.into_iter().map(|(_, id)| id).collect())
    }
}

impl Accumulator for Chart {
    fn absorb(&mut self, inputs: &Inputs, whole: &Groups, run: &mut Run) -> Result<(), RunError> {
        let bucket_count = self.bucketing.over(&run.context)?.count as usize + 1;
        let mut buckets = Vec::with_capacity(inputs.rows);
        inputs
            .buckets
            .iter()
            .for_each(|&(bucket, rows)| buckets.extend(iter::repeat_n(bucket, rows)));
        let series = match &mut self.series {
            Some(series) => series.assign(inputs, whole, &mut run.budget)?,
            None => Groups::UNGROUPED,
        };
        let points = self.points.join(&series, buckets, bucket_count, &mut run.budget)?;
        self.inner.absorb(inputs, &points, run)
    }

    fn merge(
        &mut self,
        other: &dyn Accumulator,
        whole: &Groups,
        run: &mut Run,
    ) -> Result<(), RunError> {
        let other = twin::<Self>(other);
        let series = match self.series.as_mut().zip(other.series.as_ref()) {
            Some((ours, theirs)) => ours.merge(theirs, whole, &mut run.budget)?,
            None => Groups::UNGROUPED,
        };
        let points = self.points.merge(&other.points, &series, |bucket| bucket, &mut run.budget)?;
        self.inner.merge(&*other.inner, &points, run)
    }

    /// A chart is a step of its own, so nothing orders groups by it.
    fn rank(&self, _: u32) -> Option<f64> {
        None
    }

    fn rows(&self, _: u32, run: &mut Run, emit: Emit) -> Result<(), RunError> {
        let buckets = self.bucketing.over(&run.context)?;
        let kept = self.kept_series(run)?;
        for bucket in 1..=buckets.count {
            for &id in &kept {
                let mut keys = vec![Some(Value::Int(buckets.start_millis(bucket)))];
                keys.extend(self.series.iter().flat_map(|series| series.cells(id)));
                let point = self.points.find(id, bucket).unwrap_or(EMPTY);
                keyed_rows(keys, &*self.inner, point, run, emit)?;
            }
        }
        Ok(())
    }
}
