//! Ingest and check, on a store in memory.

use std::fmt::Write;

use futures::executor::block_on;
use kerf_catalog::{CatalogError, Entry, MemoryStore, Store};
use kerf_engine::{Error, Ingest, IngestOptions, check};

use crate::common::*;

fn logs(events: u64) -> String {
    let mut random = fastrand::Rng::with_seed(events);
    (0..events).fold(String::new(), |mut text, n| {
        let (time, id) = (1_772_600_767 + n, random.u128(..));
        writeln!(text, r#"{{"ts":{time},"n":{n},"id":"{id:032x}","a":[1,2,3]}}"#).unwrap();
        text
    })
}

fn small_units() -> IngestOptions {
    sized(128 << 10, 64 << 10)
}

#[test]
fn the_size_of_writes_changes_no_stored_byte() {
    let objects = |write_bytes| {
        let store = MemoryStore::new();
        assert_eq!(
            ingest(&store, small_units(), &logs(5_000), write_bytes).unwrap().accepted,
            5_000
        );
        entries(&store)
            .iter()
            .map(|entry| block_on(store.load(&entry.key())).unwrap())
            .collect::<Vec<_>>()
    };
    assert!(objects(1) == objects(usize::MAX));
}

#[test]
fn threads_keep_the_order_of_events_and_fill_their_blocks() {
    let block_counts = [1, 4].map(|threads| {
        let store = MemoryStore::new();
        let options = IngestOptions { threads, ..sized(128 << 10, 1) };
        ingest(&store, options, &logs(20_000), 70_000).unwrap();
        for entry in entries(&store) {
            let first_second = 1_772_600_767 + entry.first_sequence as i64 - 1;
            let last_second = first_second + entry.meta.events as i64 - 1;
            assert_eq!(entry.meta.min_time, first_second * 1_000_000_000);
            assert_eq!(entry.meta.max_time, last_second * 1_000_000_000);
        }
        assert_eq!(entries(&store).iter().map(|entry| entry.meta.events).sum::<u64>(), 20_000);
        entries(&store).len()
    });
    assert!(
        block_counts[0] > 10 && block_counts[1] * 10 <= block_counts[0] * 12,
        "{block_counts:?}"
    );
}

#[test]
fn nothing_is_visible_before_the_commit_and_an_abort_leaves_nothing() {
    let (store, host) = (MemoryStore::new(), host());
    let mut ingest = Ingest::new(&store, &host, small_units()).unwrap();
    block_on(ingest.write(logs(20_000).as_bytes())).unwrap();
    assert!(store.keys().len() > 2);
    assert_eq!(entries(&store), []);
    block_on(ingest.abort());
    assert_eq!(store.keys(), ["head"]);
}

#[test]
fn too_many_tags_are_refused() {
    let tags = (0..33).map(|n| format!("k{n}=v").parse().unwrap()).collect();
    let refused = ingest(&MemoryStore::new(), IngestOptions { tags, ..small_units() }, "x", 1);
    assert!(matches!(refused, Err(Error::BadRequest(_))));
}

fn empty_repository() -> Bucket {
    let store = Bucket::default();
    ingest(&store, small_units(), "", 1).unwrap();
    store
}

#[test]
fn a_commit_that_may_have_landed_keeps_its_segments() {
    let store = empty_repository();
    store.goes_dark.set(true);
    let failed = ingest(&store, small_units(), &logs(10), 100);
    assert!(matches!(failed, Err(Error::Catalog(CatalogError::Unconfirmed(_)))));
    let report = block_on(check(&store.objects, 0, u64::MAX, &|_, _| {})).unwrap();
    assert_eq!((report.events, report.problems), (10, vec![]));
}

#[test]
fn a_commit_that_certainly_failed_removes_its_segments() {
    let store = empty_repository();
    store.throttles.set(true);
    let failed = ingest(&store, small_units(), &logs(10), 100);
    assert!(matches!(failed, Err(Error::Catalog(CatalogError::Contended))));
    assert_eq!(store.objects.keys(), ["head"]);
}

#[test]
fn check_goes_in_steps_and_names_every_broken_object() {
    let store = MemoryStore::new();
    ingest(&store, small_units(), &logs(20_000), usize::MAX).unwrap();
    let keys: Vec<String> = entries(&store).iter().map(Entry::key).collect();
    block_on(store.delete(&keys[0])).unwrap();
    let mut flipped = block_on(store.load(&keys[2])).unwrap().unwrap().0.to_vec();
    flipped[1_000] ^= 1;
    block_on(store.create(&keys[2], flipped.into())).unwrap();

    let (mut next, mut steps, mut events, mut broken) = (Some(0), 0, 0, Vec::new());
    while let Some(from_segment) = next {
        let report = block_on(check(&store, from_segment, 1, &|_, _| {})).unwrap();
        assert!(report.problems.iter().all(|problem| problem.message.contains(&problem.object)));
        broken.extend(report.problems.into_iter().map(|problem| problem.object));
        (next, steps, events) = (report.next, steps + 1, events + report.events);
    }
    assert_eq!((steps, events), (keys.len(), 20_000));
    assert_eq!(broken, [keys[0].clone(), keys[2].clone()]);
}
