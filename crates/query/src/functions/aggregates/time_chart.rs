//! `timeChart` and `bucket`

use std::cell::OnceCell;
use std::iter;

use super::group_by::{self, keyed_rows};
use super::{Arguments, Build, Function, pipe, stats};
use crate::aggregate::{
    Accumulator, Aggregate, Bucketing, EMPTY, Emit, Grouper, Groups, Inputs, MAX_BUCKETS, Pairs,
    twin,
};
use crate::batch::{Column, Kind, TIMESTAMP};
use crate::compile::Scope;
use crate::error::Checked;
use crate::functions::text::units::Rescaling;
use crate::row::Value;
use crate::run::{GroupLimit, Run, RunError};
use crate::wire::{Carried, Wire};

const MAX_SERIES: usize = 500;

pub(super) const TIME_CHART: Function = Function {
    name: "timeChart",
    help: "runs aggregates for each stretch of time, and for each value of a field",
    example: "timeChart(level, span=1h)",
    parameters: &[
        "series",
        "function=count()",
        "span=auto",
        "buckets",
        "minSpan",
        "limit=10",
        "timezone",
        "unit",
    ],
    build: Build::Aggregate(|arguments, scope| build("series", arguments, scope)),
};

pub(super) const BUCKET: Function = Function {
    name: "bucket",
    help: "runs aggregates for each stretch of time, and for each combination of some fields' values",
    example: "bucket(1h, field=[service, level], function=avg(duration_ms))",
    parameters: &[
        "span=auto",
        "field",
        "function=count()",
        "buckets",
        "minSpan",
        "limit=10",
        "timezone",
        "unit",
    ],
    build: Build::Aggregate(|arguments, scope| build("field", arguments, scope)),
};

fn build(series: &str, arguments: &Arguments, scope: &mut Scope) -> Checked<Aggregate> {
    // A step's inputs have one set of buckets, so a chart among other functions gets inputs of its own.
    match scope.is_nested {
        true => pipe::apart(scope, |scope| chart(series, arguments, scope)),
        false => chart(series, arguments, scope),
    }
}

fn chart(series: &str, arguments: &Arguments, scope: &mut Scope) -> Checked<Aggregate> {
    let (function, timestamp) = (arguments.function_name(), scope.column(TIMESTAMP));
    if timestamp.kind == Kind::Dropped {
        return Err(arguments
            .span
            .mistake(format!("`{function}` needs `@timestamp`, which an earlier step drops")));
    }
    arguments.at_most_one_of("span", "buckets")?;
    let bucketing = Bucketing {
        zone: arguments.zone("timezone")?,
        span_millis: arguments.span_millis("span")?,
        count: arguments
            .optional_count("buckets", 1..=MAX_BUCKETS as usize)?
            .map(|count| count as i64),
        min_span_millis: arguments.span_millis("minSpan")?.unwrap_or(1),
    };
    scope.reads.bucketing = Some((bucketing.clone(), timestamp));

    let (keys, series_columns) = group_by::keys(&arguments.columns(series, scope)?, scope);
    let inner = stats::function_argument(arguments, scope)?;
    let mut columns = vec![Column::number("_bucket")];
    stats::add_columns(&mut columns, &series_columns, arguments.span)?;
    stats::add_columns(&mut columns, &inner.columns, arguments.span)?;
    let limit = arguments.count("limit", 1..=MAX_SERIES)?;
    let units = arguments.texts("unit")?;
    if units.len() > 1 && units.len() != inner.columns.len() {
        return Err(units[0]
            .span
            .mistake("expected one `unit`, or one for each column of `function`"));
    }
    let units = units.iter().map(Rescaling::parse).collect::<Checked<Vec<_>>>()?;
    let units: Vec<_> = units.into_iter().cycle().take(inner.columns.len()).collect();
    let others = inner.others.clone();
    let start = move || Chart {
        function,
        bucketing: bucketing.clone(),
        series: (!keys.is_empty()).then(|| Grouper::new(&keys)),
        points: Pairs::needing_both(),
        inner: inner.start(),
        limit,
        units: units.clone(),
        totals: OnceCell::new(),
    };
    Ok(Aggregate::new(columns, start).with_others(others))
}

struct Chart {
    function: &'static str,
    bucketing: Bucketing,
    /// Without it, each group around the chart is one series.
    series: Option<Grouper>,
    /// A series and a bucket make one of `inner`'s groups.
    points: Pairs,
    inner: Box<dyn Accumulator>,
    limit: usize,
    /// For each of `inner`'s columns, or for none.
    units: Vec<Rescaling>,
    /// By series, once all rows are in.
    totals: OnceCell<Vec<f64>>,
}

impl Chart {
    fn total(&self, series: u32) -> Option<f64> {
        let totals = self.totals.get_or_init(|| {
            let mut totals = Vec::new();
            for point in 1..self.points.count() as u32 {
                let series = self.points.sides(point).0 as usize;
                totals.resize(totals.len().max(series + 1), 0.0);
                totals[series] += self.inner.rank(point).unwrap_or(0.0);
            }
            totals
        });
        Some(totals.get(series as usize).copied().unwrap_or(0.0))
    }

    /// The series with the highest totals.
    fn kept_series(&self, parent: u32, run: &mut Run) -> Result<Vec<u32>, RunError> {
        let Some(series) = &self.series else { return Ok(vec![parent]) };
        let kept = series.largest(parent, self.limit, |id| self.total(id), &mut run.budget)?;
        run.note_cut(
            self.function,
            "series",
            (series.children(parent).count() - kept.len()) as u64,
        );
        let ids = kept.iter().map(|&(_, id)| id).collect();
        run.budget.free(kept);
        Ok(ids)
    }
}

impl Accumulator for Chart {
    fn absorb(&mut self, inputs: &Inputs, parents: &Groups, run: &mut Run) -> Result<(), RunError> {
        let bucket_count = self.bucketing.over(&run.context)?.count as usize + 1;
        let mut buckets = Vec::with_capacity(inputs.rows);
        inputs
            .buckets
            .iter()
            .for_each(|&(bucket, rows)| buckets.extend(iter::repeat_n(bucket, rows)));
        let series = match &mut self.series {
            Some(series) => &series.assign(inputs, parents, &mut run.budget)?,
            None => parents,
        };
        let points = self.points.join(series, buckets, bucket_count, &mut run.budget)?;
        self.inner.absorb(inputs, &points, run)
    }

    fn merge(
        &mut self,
        other: &dyn Accumulator,
        parents: &Groups,
        run: &mut Run,
    ) -> Result<(), RunError> {
        let other = twin::<Self>(other);
        let series = match self.series.as_mut().zip(other.series.as_ref()) {
            Some((ours, theirs)) => &ours.merge(theirs, parents, &mut run.budget)?,
            None => parents,
        };
        let points = self.points.merge(&other.points, series, |bucket| bucket, &mut run.budget)?;
        self.inner.merge(&*other.inner, &points, run)
    }

    fn carry(&mut self, wire: &mut Wire) -> Carried {
        self.series.iter_mut().try_for_each(|series| series.carry(wire))?;
        wire.carry(&mut self.points)?;
        self.inner.carry(wire)
    }

    fn check_groups(&self, most: u64) -> Result<(), GroupLimit> {
        self.inner.check_groups(most)
    }

    fn rank(&self, parent: u32) -> Option<f64> {
        match &self.series {
            Some(series) => series.children(parent).map(|id| self.total(id)).sum(),
            None => self.total(parent),
        }
    }

    fn rows(&self, parent: u32, run: &mut Run, emit: Emit) -> Result<(), RunError> {
        let buckets = self.bucketing.over(&run.context)?;
        run.count_buckets(buckets.count.into())?;
        let kept = self.kept_series(parent, run)?;
        for bucket in 1..=buckets.count {
            for &id in &kept {
                let mut keys = vec![Some(Value::Int(buckets.start_millis(bucket)))];
                keys.extend(self.series.iter().flat_map(|series| series.cells(id)));
                let point = self.points.find(id, bucket).unwrap_or(EMPTY);
                let key_count = keys.len();
                keyed_rows(keys, &*self.inner, point, run, &mut |mut cells, run| {
                    for (value, unit) in cells.values.iter_mut().skip(key_count).zip(&self.units) {
                        if let Some(number) = value.as_ref().and_then(Value::to_f64) {
                            *value = Value::float(unit.apply(number, buckets.span_millis));
                        }
                    }
                    emit(cells, run)
                })?;
            }
        }
        Ok(())
    }
}
