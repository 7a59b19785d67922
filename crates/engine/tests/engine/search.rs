//! A search gives what a plain scan gives, however the events are split, ordered, paged or shared
//! among threads; and it fails rather than give less.

use bytes::Bytes;
use fastrand::Rng;
use futures::executor::block_on;
use kerf_catalog::{MemoryStore, Store};
use kerf_engine::*;

use crate::common::*;

const SECOND: i64 = 1_000_000_000;
const EPOCH: i64 = 1_772_600_767;

#[derive(Clone)]
struct Plain {
    seconds: i64,
    n: u32,
    raw: String,
}

type Test = fn(&Plain) -> bool;

const FILTERS: [(&str, Test); 7] = [
    ("", |_| true),
    ("n<300", |event| event.n < 300),
    ("level=ERROR", |event| event.raw.contains("ERROR")),
    (r#""7 to web""#, |event| event.raw.contains("7 to web")),
    (r#""R\",\"n\":1""#, |event| event.raw.contains(r#"R","n":1"#)),
    ("/sent 1\\d\\d to/ or not level=*", |event| {
        event.raw.contains("sent 1") && event.n >= 100 || !event.raw.contains("level")
    }),
    ("nowhere-to-be-found", |_| false),
];

/// Adds events whose times are in order, shuffled or all the same, in small blocks and segments.
fn add_events(rng: &mut Rng, store: &MemoryStore, events: &mut Vec<Plain>) {
    let style = rng.u8(0..3);
    let event = |index: i64| {
        let seconds = EPOCH + [index / 3, rng.i64(0..400), 77][usize::from(style)];
        let n = rng.u32(0..1000);
        let level = [r#""level":"INFO","#, r#""level":"ERROR","#, ""][rng.usize(0..3)];
        let raw = format!(
            r#"{{"ts":{seconds},{level}"n":{n},"msg":"sent {n} to web-{}","id":"{:x}"}}"#,
            n % 7,
            rng.u64(..)
        );
        Plain { seconds, n, raw }
    };
    let added: Vec<Plain> = (0..600).map(event).collect();
    let text: String = added.iter().map(|event| format!("{}\n", event.raw)).collect();
    let options = sized(rng.usize(3_000..60_000), rng.u64(1..20_000));
    ingest(store, options, &text, usize::MAX).unwrap();
    events.extend(added);
}

struct Case {
    store: MemoryStore,
    request: SearchRequest,
    resources: Resources,
    /// The matches, oldest first.
    matches: Vec<Plain>,
}

fn case(rng: &mut Rng) -> Case {
    let (store, mut events) = (MemoryStore::new(), Vec::new());
    (0..rng.u8(1..4)).for_each(|_| add_events(rng, &store, &mut events));
    let (query, test) = FILTERS[rng.usize(0..FILTERS.len())];
    let start = rng.bool().then(|| EPOCH + rng.i64(0..100));
    let end = rng.bool().then(|| EPOCH + rng.i64(100..300));
    events.retain(|event| {
        test(event) && (start.unwrap_or(0)..end.unwrap_or(i64::MAX)).contains(&event.seconds)
    });
    events.sort_by_key(|event| event.seconds);
    let request = SearchRequest {
        start: start.map(|s| s * SECOND),
        end: end.map(|s| s * SECOND),
        ..request(query)
    };
    Case {
        store,
        request,
        resources: Resources { threads: rng.usize(1..4), ..AMPLE },
        matches: events,
    }
}

fn raw<'a>(events: impl Iterator<Item = &'a Plain>) -> Vec<String> {
    events.map(|event| event.raw.clone()).collect()
}

#[test]
fn pages_give_each_event_once_and_in_order_while_more_arrive() {
    for seed in 0..80 {
        let mut rng = Rng::with_seed(seed);
        let Case { store, mut request, mut resources, mut matches } = case(&mut rng);
        (request.raw_only, request.limit) =
            (rng.bool(), [None, Some(37), Some(600)][rng.usize(0..3)]);
        resources.memory_bytes = [50_000, 1 << 30][rng.usize(0..2)];
        if rng.bool() {
            request.order = Order::Oldest;
        } else {
            matches.reverse();
        }
        let mut given = Vec::new();
        loop {
            let page = search(&store, request.clone(), resources).unwrap();
            assert!(page.stats.round_trips <= 6, "seed {seed}");
            given.extend(page.raw);
            assert_eq!(page.cursor.is_some(), given.len() < matches.len(), "seed {seed}");
            if request.cursor.is_none() {
                add_events(&mut rng, &store, &mut Vec::new());
            }
            request.cursor = page.cursor;
            if request.cursor.is_none() {
                break;
            }
        }
        assert!(given == raw(matches.iter()), "seed {seed}");
    }
}

#[test]
fn aggregates_agree_with_a_plain_scan() {
    for seed in 0..60 {
        let mut rng = Rng::with_seed(seed);
        let Case { store, mut request, resources, mut matches } = case(&mut rng);
        request.snapshot =
            Some(search(&store, crate::common::request("count()"), AMPLE).unwrap().snapshot);
        add_events(&mut rng, &store, &mut Vec::new());
        let then = |step: &str| {
            let request =
                SearchRequest { query: format!("{} | {step}", request.query), ..request.clone() };
            let answer = search(&store, request, resources).unwrap();
            assert!(answer.stats.round_trips <= 6, "seed {seed}: {step}");
            answer
        };

        let counted = then("count()");
        assert_eq!(counted.column("_count"), [matches.len().to_string()], "seed {seed}");
        assert_eq!(counted.stats.events_matched, matches.len() as u64, "seed {seed}");
        let total = |counts: Vec<String>| {
            counts.iter().map(|count| count.parse::<u32>().unwrap()).sum::<u32>()
        };
        assert_eq!(
            total(then("sum(n)").column("_sum")),
            matches.iter().map(|event| event.n).sum::<u32>(),
            "seed {seed}"
        );
        assert_eq!(
            total(then("timeChart(span=7s)").column("_count")) as usize,
            matches.len(),
            "seed {seed}"
        );
        assert_eq!(then("head(50)").raw, raw(matches.iter().take(50)), "seed {seed}");
        assert_eq!(then("tail(50)").raw, raw(matches.iter().rev().take(50)), "seed {seed}");
        matches.sort_by_key(|event| event.n);
        let least: Vec<String> = matches.iter().take(30).map(|event| event.n.to_string()).collect();
        assert_eq!(then("sort(n, order=asc, limit=30)").column("n"), least, "seed {seed}");
    }
}

#[test]
fn a_chart_that_starts_at_an_age_runs_to_the_present() {
    let store = MemoryStore::new();
    ingest(&store, IngestOptions::default(), &format!("{{\"ts\":{EPOCH}}}"), usize::MAX).unwrap();
    let chart =
        SearchRequest { start: Some((EPOCH - 1) * SECOND), ..request("timeChart(span=1s)") };
    let counts = |runs_to_now| {
        search(
            &store,
            SearchRequest { now: (EPOCH + 2) * SECOND, runs_to_now, ..chart.clone() },
            AMPLE,
        )
        .unwrap()
        .column("_count")
    };
    assert_eq!(counts(false), ["0", "1"]);
    assert_eq!(counts(true), ["0", "1", "0", "0"]);
}

#[test]
fn a_broken_segment_is_an_error_that_names_it() {
    let (store, mut events) = (MemoryStore::new(), Vec::new());
    add_events(&mut Rng::with_seed(3), &store, &mut events);
    let key = store.keys().pop().unwrap();
    let (whole, _) = block_on(store.load(&key)).unwrap().unwrap();
    let changed =
        |at: usize| Some([&whole[..at], &[whole[at] + 1], &whole[at + 1..]].concat().into());
    let breaks: [(Option<Bytes>, &str, &str); 5] = [
        (None, "count()", "missing"),
        (Some(whole.slice(..whole.len() - 1)), "count()", "truncated"),
        (changed(whole.len() - 8), "count()", "Upgrade"),
        (changed(whole.len() - 20), "count()", "checksum"),
        (changed(5), "", "checksum"),
    ];
    for (body, query, cause) in breaks {
        block_on(store.delete(&key)).unwrap();
        body.into_iter().for_each(|body| block_on(store.create(&key, body)).unwrap());
        let message = search(&store, request(query), AMPLE).err().unwrap().to_string();
        assert!(message.contains(&key) && message.contains(cause), "{message}");
    }
}

#[test]
fn a_cursor_serves_only_its_own_repository_and_order() {
    let stores = [MemoryStore::new(), MemoryStore::new()];
    add_events(&mut Rng::with_seed(1), &stores[0], &mut Vec::new());
    add_events(&mut Rng::with_seed(1), &stores[0], &mut Vec::new());
    add_events(&mut Rng::with_seed(1), &stores[1], &mut Vec::new());
    let cursor =
        search(&stores[0], SearchRequest { limit: Some(1), ..request("") }, AMPLE).unwrap().cursor;
    let resumed = SearchRequest { cursor, ..request("") };
    assert_eq!(search(&stores[0], resumed.clone(), AMPLE).unwrap().raw.len(), 1199);
    for (store, request) in [
        (&stores[1], resumed.clone()),
        (&stores[0], SearchRequest { order: Order::Oldest, ..resumed.clone() }),
        (&stores[0], SearchRequest { query: "count()".into(), ..resumed.clone() }),
        (&stores[0], SearchRequest { cursor: Some("é.é".into()), ..resumed }),
    ] {
        assert!(matches!(search(store, request, AMPLE), Err(Error::BadRequest(_))));
    }
}

#[test]
fn more_events_than_fit_in_memory_are_refused() {
    let store = MemoryStore::new();
    add_events(&mut Rng::with_seed(1), &store, &mut Vec::new());
    let answer = search(&store, request("tail(600)"), Resources { memory_bytes: 100_000, ..AMPLE });
    assert!(matches!(answer, Err(Error::Refused(_))));
}
