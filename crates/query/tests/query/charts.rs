use kerf_query::RunError;

use crate::harness::{Logs, SECOND};

fn logs() -> Logs {
    let events = [(-1, "l=a n=1"), (0, "l=a n=2"), (SECOND - 1, "l=b n=4"), (2 * SECOND, "n=8")];
    Logs::timed(events)
}

#[test]
fn buckets_include_their_start_and_may_be_empty() {
    logs().check(
        "timeChart(span=1s)",
        "_bucket=-1000 _count=1; _bucket=0 _count=2; _bucket=1000 _count=0; _bucket=2000 _count=1",
    );
    logs().check(
        "timeChart(span=1s, function=avg(n)) | _bucket>=0",
        "_bucket=0 _avg=3; _bucket=1000; _bucket=2000 _avg=8",
    );
    logs().check(
        "timeChart(l, span=\"2 seconds\") | _bucket<=0",
        "_bucket=-2000 l='a' _count=1; _bucket=-2000 l='b' _count=0; \
         _bucket=0 l='a' _count=1; _bucket=0 l='b' _count=1",
    );
    logs().check("tail(2) | timeChart(span=1m)", "_bucket=-60000 _count=0; _bucket=0 _count=2");
}

#[test]
fn the_span_follows_the_range() {
    logs().check("timeChart(buckets=2)", "_bucket=-1 _count=3; _bucket=1000 _count=1");
    logs().check("timeChart() | count()", "_count=22");
    logs().check("timeChart(minSpan=1s) | count()", "_count=4");
    let mut logs = logs();
    (logs.context.first_time, logs.context.last_time) = (i64::MIN, i64::MAX);
    logs.check("timeChart() | sum(_count)", "_sum=4");
    assert!(matches!(logs.run("timeChart(span=1h)"), Err(RunError::TooManyBuckets { .. })));
    (logs.context.first_time, logs.context.last_time) = (0, -1);
    logs.check("timeChart()", "");
}

#[test]
fn only_the_highest_series_are_kept() {
    let logs = Logs::new((0..12).map(|i| format!("s={i} n={i}")));
    let table = logs.run("timeChart(s, span=1m)").unwrap();
    assert_eq!(table.rows.len(), 10);
    assert_eq!(
        table.warnings,
        ["timeChart kept the 10 highest of 12 series and left out 2; set `limit` to keep more"]
    );
    let query = "timeChart(s, span=1m, limit=1, function=sum(n))";
    logs.check(query, "_bucket=0 s='11' _sum=11");
    assert_eq!(logs.run(query).unwrap().warnings, [""; 0]);
}
