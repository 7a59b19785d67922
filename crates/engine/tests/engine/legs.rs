//! A search whose footers do not all fit in its memory.

use std::cell::RefCell;
use std::sync::LazyLock;

use futures::executor::block_on;
use kerf_catalog::MemoryStore;
use kerf_engine::*;

use crate::common::*;

const LITTLE: Resources = Resources { memory_bytes: 1 << 20, ..AMPLE };

/// 400 segments with large footers, out of order, each of which overlaps some others in time.
static WIDE: LazyLock<MemoryStore> = LazyLock::new(|| {
    let (store, keys) =
        (MemoryStore::new(), (0..250).map(|key| format!(" field{key}=1")).collect::<String>());
    for segment in 0..400 {
        let line = |n: i64| {
            let time = START / SECOND - segment * 157 % 400 - n % 3 * 9;
            format!("time={time} n={n} level={}{keys}\n", n * n % 7)
        };
        let text: String = (segment * 3..segment * 3 + 3).map(line).collect();
        ingest(&store, IngestOptions::default(), &text, usize::MAX).unwrap();
    }
    store
});

#[test]
fn an_aggregate_in_legs_has_the_same_answer_and_figures() {
    let on_trial = search(Scope::from(&*WIDE).on_trial(1 << 30), request("count()"), LITTLE);
    assert!(matches!(on_trial, Err(Error::TooWide)));
    for query in [
        "count()",
        "n>99 | groupBy(level, function=sum(n))",
        "level=2 | count()",
        "sort([level, n], limit=3)",
        "absent=* or n=7 | count()",
    ] {
        let request = SearchRequest { end: Some(START - 20 * SECOND), ..request(query) };
        let [whole, legs] = [AMPLE, LITTLE].map(|it| search(&*WIDE, request.clone(), it).unwrap());
        assert_eq!((legs.rows, legs.warnings), (whole.rows, whole.warnings), "{query}");
        let Stats { bytes_read, object_reads, round_trips, read_waves, .. } = whole.stats;
        let but_for_reads =
            Stats { bytes_read, object_reads, round_trips, read_waves, ..legs.stats };
        assert_eq!(but_for_reads, whole.stats, "{query}");
    }
}

#[test]
fn a_query_is_explained_and_fields_are_listed_across_legs() {
    let request =
        SearchRequest { end: Some(START - 20 * SECOND), ..request("n>99 | groupBy(level)") };
    let [whole, legs] =
        [AMPLE, LITTLE].map(|it| block_on(explain(&*WIDE, request.clone(), it)).unwrap());
    assert_eq!(legs, whole);
    let counts = |resources| {
        let list = block_on(fields(&*WIDE, request.clone(), resources)).unwrap();
        list.fields.into_iter().map(|field| (field.name, field.count)).collect::<Vec<_>>()
    };
    assert_eq!(counts(Resources { memory_bytes: 2 << 20, ..AMPLE }), counts(AMPLE));
}

#[test]
fn progress_runs_through_all_the_legs() {
    let reports = RefCell::new(Vec::new());
    let progress = |done, _| reports.borrow_mut().push(done);
    block_on(Search::start(&*WIDE, request("sum(n)"), LITTLE, &progress)).unwrap();
    let reports = reports.take();
    assert!(reports.is_sorted() && reports[0] < 200 && reports.last() == Some(&400), "{reports:?}");
}

#[test]
fn events_come_in_order_across_legs_and_pages() {
    for order in [Order::Newest, Order::Oldest] {
        let mut request = SearchRequest { order, ..request("level!=1 | select([n])") };
        let expected = search(&*WIDE, request.clone(), AMPLE).unwrap().rows;
        assert_eq!(search(&*WIDE, request.clone(), LITTLE).unwrap().rows, expected);
        let mut paged = Vec::new();
        request.limit = Some(300);
        while paged.is_empty() || request.cursor.is_some() {
            let page = search(&*WIDE, request.clone(), LITTLE).unwrap();
            paged.extend(page.rows);
            request.cursor = page.cursor;
        }
        assert_eq!(paged, expected);
    }
    for query in ["head(5)", "tail(5)"] {
        let [whole, legs] = [AMPLE, LITTLE].map(|it| search(&*WIDE, request(query), it).unwrap());
        assert_eq!(legs.rows, whole.rows);
        assert!(legs.stats.segments_pruned > 200);
    }
}

#[test]
fn the_newest_few_are_found_without_the_footers_of_old_segments() {
    for filter in ["*", "level=2"] {
        let all = search(&*WIDE, request(&format!("{filter} | select([n])")), AMPLE).unwrap();
        let limited =
            SearchRequest { limit: Some(2), ..request(&format!("{filter} | select([n])")) };
        let newest = search(&*WIDE, limited, AMPLE).unwrap();
        assert_eq!(newest.rows, all.rows[..2], "{filter}");
        assert!(newest.stats.bytes_read * 4 < all.stats.bytes_read, "{filter}: {:?}", newest.stats);
    }
    let tail = search(&*WIDE, request("tail(2)"), AMPLE).unwrap();
    assert!(tail.rows.len() == 2 && tail.stats.object_reads < 20, "{:?}", tail.stats);
}
