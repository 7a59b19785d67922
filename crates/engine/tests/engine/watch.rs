//! A search whose host weighs it, interrupts it and asks for previews.

use std::cell::{Cell, RefCell};

use futures::FutureExt;
use futures::executor::block_on;
use futures::future::{LocalBoxFuture, ready};
use kerf_catalog::MemoryStore;
use kerf_engine::*;
use kerf_query::Row;

use crate::common::*;
use crate::crew::{Others, repository};

/// It wants every preview that it can get.
#[derive(Default)]
struct Eager {
    foreseen: Cell<Option<u64>>,
    spent: Cell<u64>,
    previews: RefCell<Vec<Vec<Row>>>,
}

impl Watcher for Eager {
    fn foresee(&self, work: u64) -> Result<()> {
        self.foreseen.update(|first| first.or(Some(work)));
        Ok(())
    }

    fn pause(&self, work: u64) -> LocalBoxFuture<'_, Result<()>> {
        self.spent.update(|spent| spent + work);
        ready(Ok(())).boxed_local()
    }

    fn wants_preview(&self) -> bool {
        true
    }

    fn show(&self, preview: Option<Preview>) {
        self.previews.borrow_mut().extend(preview.map(|it| it.rows.to_vec()));
    }
}

#[test]
fn previews_lead_up_to_the_answer_and_do_not_change_it() {
    let store = repository();
    for step in [
        "top(user, limit=3, rest=others)",
        "timeChart(level, function=percentile(n))",
        "groupBy(level, function=[count(user, distinct=true), tail(1), collect(user)])",
        "table([n, user], sortby=user, limit=5)",
    ] {
        let (request, watcher) = (request(&format!("/n=.*[1-8] / | {step}")), Eager::default());
        let alone = search(&store, request.clone(), AMPLE).unwrap();
        let watched = search(Scope::from(&store).with_watcher(&watcher), request, AMPLE).unwrap();
        assert_eq!((&watched.rows, &watched.warnings), (&alone.rows, &alone.warnings), "{step}");
        assert_eq!(watched.stats, alone.stats, "{step}");
        let previews = watcher.previews.take();
        assert!(previews[2] != alone.rows && previews.last() == Some(&alone.rows), "{step}");
    }
}

#[test]
fn the_work_that_is_foreseen_is_about_what_is_done() {
    let store = repository();
    let work = |query| {
        let watcher = Eager::default();
        search(Scope::from(&store).with_watcher(&watcher), request(query), AMPLE).unwrap();
        (watcher.foreseen.get().unwrap(), watcher.spent.get())
    };
    let (foreseen, spent) = work("level=1 | percentile(n)");
    assert!(foreseen.abs_diff(spent) < spent / 4, "{foreseen} and {spent}");
    assert_eq!(work("count()").0, 0);
    assert!(work("/[a-z].*[0-9]/ | count()").1 > 3 * spent);
}

/// The events of each reply of a walk.
fn pages(scope: Scope<MemoryStore>, mut request: SearchRequest) -> (Vec<serde_json::Value>, u64) {
    let (mut pages, mut shared_parts) = (Vec::new(), 0);
    loop {
        let mut json = Vec::new();
        let search = block_on(Search::start(scope.clone(), request.clone(), AMPLE, &|_, _| {}));
        block_on(search.unwrap().write_json(&mut json, || 0)).unwrap();
        let reply: serde_json::Value = serde_json::from_slice(&json).unwrap();
        pages.push(reply["rows"].clone());
        shared_parts += reply["stats"]["shared_parts"].as_u64().unwrap();
        request.cursor = reply["cursor"].as_str().map(str::to_owned);
        if request.cursor.is_none() {
            return (pages, shared_parts);
        }
    }
}

#[test]
fn pages_of_rare_events_are_the_same_when_previewed_and_sifted() {
    let store = repository();
    for (order, limit) in [(Order::Newest, 200), (Order::Newest, 2), (Order::Oldest, 1)] {
        let request =
            SearchRequest { order, limit: Some(limit), ..request("/[m-n]=[12][05]4[89]\\s/i") };
        let (expected, _) = pages((&store).into(), request.clone());
        assert!(expected[0] != serde_json::json!([]));
        for parts in [0, 2, u32::MAX] {
            let (crew, watcher) = (Others(&store, parts.into()), Eager::default());
            let scope = Scope::from(&store).with_crew(&crew).with_watcher(&watcher);
            let (pages, shared_parts) = pages(scope, request.clone());
            assert_eq!(pages, expected, "{limit} {parts}");
            assert_eq!(shared_parts > 0, parts > 0, "{limit} {parts}");
            assert!(limit < 200 || watcher.previews.borrow().len() > 1);
        }
    }
}

#[test]
fn a_search_on_trial_fails_where_it_would_have_made_do() {
    let store = MemoryStore::new();
    let text: String = (0..40_000).map(|n| format!("user=u{}\n", n % 30_000)).collect();
    ingest(&store, sized(80_000, 900_000), &text, 4096).unwrap();
    let little = Resources { memory_bytes: 1 << 20, ..AMPLE };
    let on_trial = |query| search(Scope::from(&store).on_trial(1 << 30), request(query), little);
    assert_eq!(search(&store, request("top(user)"), little).unwrap().warnings.len(), 1);
    assert!(on_trial("top(user)").is_err_and(|error| Fault::from(error).is_out_of_room()));
    assert_eq!(on_trial("user=u1 | top(user)").unwrap().column("_count"), ["2"]);
}
