//! A scan that is shared with other instances, and searches as JSON asks for them.

use std::cell::Cell;

use futures::FutureExt;
use futures::executor::block_on;
use futures::future::LocalBoxFuture;
use kerf_catalog::{AssetKind, MemoryStore};
use kerf_engine::*;
use serde_json::json;

use crate::common::*;

const EVENTS: i64 = 3000;

pub fn repository() -> MemoryStore {
    let line = |n| format!("time={} n={n} user=u{} level={}\n", START / SECOND - n, n % 700, n % 3);
    let store = MemoryStore::new();
    ingest(&store, sized(8000, 9000), &(0..EVENTS).map(line).collect::<String>(), 4096).unwrap();
    let names = "level,name\n0,debug\n1,info\n".into();
    block_on(put_asset((&store).into(), &host(), AssetKind::File, "names.csv", names)).unwrap();
    store
}

/// It does so many parts, and fails at the rest.
pub struct Others<'a>(pub &'a MemoryStore, pub Cell<u32>);

impl Crew for Others<'_> {
    fn hands(&self, _: u64, _: u64) -> usize {
        3
    }

    fn scan(&self, _: &str, part: Vec<u8>) -> LocalBoxFuture<'_, Option<Vec<u8>>> {
        let scan = async move {
            self.1.set(self.1.get().checked_sub(1)?);
            scan_part(self.0, &part, AMPLE, None).await.ok()
        };
        scan.boxed_local()
    }
}

#[test]
fn a_crew_changes_no_answer_even_if_it_fails() {
    let store = repository();
    for query in [
        "n>10 | groupBy(user, function=[count(), sum(n), tail(1)], limit=50)",
        "level=?level | timeChart(level, function=percentile(n))",
        "match(names.csv, field=level) | groupBy(name, function=count(user, distinct=true))",
        "defineTable({level=1 | top(user, limit=5)}, name=busy, include=[user]) | match(busy, field=user) | count()",
        "sort([level, n], limit=7)",
    ] {
        let params = query.contains('?').then(|| ("level".into(), vec!["2".into()]));
        let (start, params) = (Some(START - 2900 * SECOND), params.into_iter().collect());
        let request = SearchRequest { start, params, ..request(query) };
        let alone = search(&store, request.clone(), AMPLE).unwrap();
        for parts in [0, 2, u32::MAX] {
            let crew = Others(&store, parts.into());
            let shared =
                search(Scope::from(&store).with_crew(&crew), request.clone(), AMPLE).unwrap();
            assert_eq!((&shared.rows, &shared.warnings), (&alone.rows, &alone.warnings), "{query}");
            assert_eq!(shared.stats.events_matched, alone.stats.events_matched, "{query}");
            assert!((parts.min(3)..=parts).contains(&shared.stats.shared_parts), "{query}");
        }
    }
}

fn ask(store: &MemoryStore, body: serde_json::Value, now: i64) -> Answer {
    let body: SearchBody = serde_json::from_value(body).unwrap();
    search(store, body.into_request(Paging::SEARCH, now).unwrap(), AMPLE).unwrap()
}

#[test]
fn an_age_counts_back_from_the_first_page() {
    let store = repository();
    let first = ask(&store, json!({"start": "5m"}), START);
    let second = ask(&store, json!({"start": "5m", "cursor": first.cursor}), START + 60 * SECOND);
    assert_eq!(first.rows.len() + second.rows.len(), 301);
    let again = json!({"query": "count()", "start": "5m", "now": START / 1_000_000});
    assert_eq!(ask(&store, again, START + 60 * SECOND).column("_count"), ["301"]);
}

#[test]
fn a_walk_starts_after_an_event_in_either_order() {
    let store = repository();
    let id = &ask(&store, json!({"query": "n=1500"}), START).column("@id")[0];
    for (order, expected) in [("newest", ["1501", "1502"]), ("oldest", ["1499", "1498"])] {
        assert_eq!(
            ask(&store, json!({"after": id, "order": order, "limit": 2}), START).column("n"),
            expected
        );
    }
}

#[test]
fn stats_say_what_pruned() {
    let store = repository();
    let Stats {
        blocks,
        blocks_pruned,
        blocks_pruned_by_time: time,
        blocks_pruned_by_bloom: bloom,
        ..
    } = ask(&store, json!({"query": "user=u1", "start": "25m"}), START).stats;
    // Where the filters rule out a whole segment, they get the credit for all its blocks.
    assert!(
        (blocks / 3..=blocks / 2 + 1).contains(&time) && bloom > blocks / 4,
        "{time} and {bloom} of {blocks}"
    );
    assert!(time + bloom <= blocks_pruned);
}
