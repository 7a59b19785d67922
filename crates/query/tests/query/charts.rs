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
    assert_eq!(table.warnings, ["timeChart left out 2 series to keep to its limit"]);
    let query = "timeChart(s, span=1m, limit=1, function=sum(n))";
    logs.check(query, "_bucket=0 s='11' _sum=11");
}

#[test]
fn days_follow_a_zone_through_its_change_of_clock() {
    // Oslo's 29 March 2026 has 23 hours.
    let logs = Logs::timed((0..48).map(|hour| ((1_774_738_800 + hour * 3600) * SECOND, "x")));
    logs.check(
        "bucket(1d, timezone=\"Europe/Oslo\")",
        "_bucket=1774738800000 _count=23; _bucket=1774821600000 _count=24; _bucket=1774908000000 _count=1",
    );
}

#[test]
fn units_and_nesting() {
    logs().check(
        "timeChart(span=2s, function=sum(n), unit=\"1/s\") | select(_sum)",
        "_sum=0.5; _sum=3; _sum=4",
    );
    logs().check(
        "timeChart(span=1m, unit=\"B/span to kB/hour\") | select(_count)",
        "_count=0.06; _count=0.18",
    );
    logs().check(
        "groupBy(l, function=timeChart(span=1m)) | _bucket=0",
        "l='a' _bucket=0 _count=1; l='b' _bucket=0 _count=1",
    );
    logs().check("@timestamp := n * 100 | timeChart(span=1m) | _count>0", "_bucket=0 _count=4");
}
