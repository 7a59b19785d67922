//! The cost guard, and the estimates behind it, on a week of transactions.

use std::fmt::Write;
use std::sync::LazyLock;

use futures::executor::block_on;
use kerf_catalog::MemoryStore;
use kerf_engine::*;

use crate::common::*;

const HOUR: i64 = 3600 * SECOND;
const DAY: i64 = 24 * HOUR;
const END: i64 = START + 7 * DAY;
const GUARDED: Resources = Resources { is_guarded: true, ..AMPLE };
const DAILY_EVENTS: i64 = 80_000;

/// Each day has 30,000 transactions, and 80,000 pairs of one with a user. `order` goes with the transaction.
static WEEK: LazyLock<MemoryStore> = LazyLock::new(|| {
    let (store, mut text) = (MemoryStore::new(), String::new());
    for n in 0..7 * DAILY_EVENTS {
        let (millis, transaction, user) =
            ((START + n * (DAY / DAILY_EVENTS)) / 1_000_000, n * 3 / 8, n * 7919 % 5000);
        let level = if n % 1000 == 0 { "ERROR" } else { "INFO" };
        let ids = format!(
            r#""transactionId":"t{transaction}","order":"o{transaction}","userId":"u{user}""#
        );
        writeln!(text, r#"{{"ts":{millis},"level":"{level}",{ids},"amount":{}}}"#, n % 100)
            .unwrap();
    }
    ingest(&store, sized(4 << 20, 1 << 20), &text, usize::MAX).unwrap();
    store
});

fn last(span: i64, query: &str) -> SearchRequest {
    SearchRequest { start: Some(END - span), end: Some(END), ..request(query) }
}

fn groups(request: SearchRequest) -> usize {
    search(&*WEEK, request, GUARDED).unwrap().rows.len()
}

/// Also requires that the range which it offers does pass, and is not a sliver.
fn refusal(request: SearchRequest, resources: Resources) -> Refusal {
    let Err(Error::TooManyGroups(refusal)) = search(&*WEEK, request.clone(), resources) else {
        panic!("{request:?} was not refused")
    };
    let offered = SearchRequest {
        start: Some(refusal.start * 1_000_000),
        end: Some(refusal.end * 1_000_000),
        ..request
    };
    assert!(groups(offered) > 10_000, "{refusal}");
    *refusal
}

#[test]
fn transactions_are_refused_for_a_week_from_the_summaries_and_answered_for_a_day() {
    let query = "groupBy(transactionId)";
    let refusal = refusal(last(7 * DAY, query), GUARDED);
    assert!(
        refusal.field == "transactionId" && (170_000..260_000).contains(&refusal.estimate),
        "{refusal}"
    );
    assert_eq!(groups(last(DAY, query)), 30_000);

    // With every chunk gone, only the footers can give the same refusal.
    let hollow = MemoryStore::new();
    let load =
        |key: &str| block_on(kerf_catalog::Store::load(&*WEEK, key)).unwrap().unwrap().0.to_vec();
    let put = |key: &str, body: Vec<u8>| {
        block_on(kerf_catalog::Store::create(&hollow, key, body.into())).unwrap()
    };
    put("head", load("head"));
    for entry in entries(&*WEEK) {
        let mut object = load(&entry.key());
        object[..entry.meta.footer_range().start as usize].fill(0);
        put(&entry.key(), object);
    }
    assert!(
        matches!(search(&hollow, last(7 * DAY, query), GUARDED), Err(Error::TooManyGroups(same)) if *same == refusal)
    );
}

#[test]
fn pairs_are_refused_for_a_day_and_answered_for_two_hours() {
    let query = "groupBy([userId, transactionId])";
    for threads in [1, 3] {
        let refusal = refusal(last(DAY, query), Resources { threads, ..GUARDED });
        // How far each of several threads has come is a matter of chance.
        let least = if threads == 1 { 60_000 } else { 50_001 };
        assert!(
            refusal.field == "transactionId" && (least..100_000).contains(&refusal.estimate),
            "{refusal}"
        );
    }
    assert_eq!(groups(last(2 * HOUR, query)), 6666);
}

#[test]
fn a_scan_stops_within_a_block_of_the_bound() {
    let request = last(7 * DAY, "key := concat([userId, transactionId]) | groupBy(key)");
    assert_eq!(refusal(request.clone(), GUARDED).field, "key");
    let blocks_done = std::cell::Cell::new(0);
    let progress = |done, _| blocks_done.set(done);
    assert!(block_on(Search::start(&*WEEK, request, GUARDED, &progress)).is_err());
    let totals = head(&*WEEK).totals();
    assert!(
        blocks_done.get() * (totals.events / totals.blocks) < 50_000 * 3,
        "{}",
        blocks_done.get()
    );
}

#[test]
fn what_is_under_the_bound_is_never_refused_whatever_the_estimate() {
    assert_eq!(groups(last(DAY, "groupBy([transactionId, order])")), 30_000);
    assert_eq!(groups(last(7 * DAY, "level=ERROR | groupBy(transactionId)")), 560);
    assert_eq!(groups(last(7 * DAY, "userId=u1 | groupBy([userId, transactionId])")), 112);
    assert_eq!(groups(last(7 * DAY, "test(amount == 7) | groupBy(transactionId)")), 5600);
    assert_eq!(groups(last(40 * HOUR, "groupBy(transactionId)")), 50_000);
    refusal(last(40 * HOUR + 10 * SECOND, "groupBy(transactionId)"), GUARDED);
}

#[test]
fn limit_max_sketches_and_the_command_line_are_not_guarded() {
    assert_eq!(groups(last(7 * DAY, "groupBy(transactionId, limit=max)")), 210_000);
    assert_eq!(
        search(&*WEEK, request("groupBy(transactionId)"), AMPLE).unwrap().rows.len(),
        210_000
    );
    for query in
        ["top(transactionId, limit=1)", "count(transactionId, distinct=true)", "percentile(amount)"]
    {
        assert_eq!(groups(last(7 * DAY, query)), 1);
    }
}

#[test]
fn explain_estimates_events_and_groups() {
    let estimate = |span, query| {
        block_on(explain(&*WEEK, last(span, query), GUARDED)).unwrap().estimate.unwrap()
    };
    let is_near = |estimate: u64, truth: u64| estimate.abs_diff(truth) <= truth / 4;
    let day = estimate(DAY, "groupBy(transactionId)");
    assert!(
        is_near(day.events_in_range, 80_000)
            && is_near(day.groups.unwrap(), 30_000)
            && day.refusal.is_none(),
        "{day:?}"
    );
    assert!(estimate(7 * DAY, "groupBy(transactionId)").refusal.is_some());
    for (filter, truth) in
        [("level=ERROR", 560), ("amount >= 90", 56_000), ("userId=u1", 112), ("level=FATAL", 0)]
    {
        assert!(
            is_near(estimate(7 * DAY, filter).events_matched, truth),
            "{filter}: {:?}",
            estimate(7 * DAY, filter)
        );
    }
    let query = "amount < 50 | groupBy(userId)";
    let (estimate, stats) =
        (estimate(7 * DAY, query), search(&*WEEK, last(7 * DAY, query), AMPLE).unwrap().stats);
    assert!(
        (stats.bytes_read / 3..=stats.bytes_read).contains(&estimate.bytes),
        "{estimate:?} {stats:?}"
    );
}

#[test]
fn fields_are_counted_exactly_and_estimates_say_so() {
    let list = block_on(fields(&*WEEK, last(3 * DAY, ""), AMPLE)).unwrap();
    let field = |name| list.fields.iter().find(|field| field.name == name).unwrap();
    assert!(list.events == 240_000 && list.fields.iter().all(|field| field.count == list.events));
    let level = field("level");
    let top: Vec<_> = level.top.iter().map(|top| (top.value.as_str(), top.count)).collect();
    assert_eq!(
        (level.exact, level.distinct, top),
        (true, 2, vec![("INFO", 239_760), ("ERROR", 240)])
    );
    assert_eq!((&field("amount").min, &field("amount").max), (&Some(0.into()), &Some(99.into())));
    assert!(
        !field("transactionId").exact && field("transactionId").distinct.abs_diff(90_000) < 25_000
    );
}
