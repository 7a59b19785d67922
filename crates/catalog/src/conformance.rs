//! The behaviour that every [`Store`] must have, as one test to run on each.

use bytes::Bytes;

use crate::{Store, StoreError};

/// Runs the suite on an empty store.
///
/// # Panics
///
/// When the store breaks a promise of the [`Store`] trait.
pub async fn run(store: &impl Store) {
    ranged_reads(store).await;
    swaps(store).await;
    deletion(store).await;
    listing(store).await;
}

async fn ranged_reads(store: &impl Store) {
    let key = "objects/ranges.seg";
    assert_eq!(store.read(key, 0..1).await, Err(StoreError::Missing(key.into())));
    assert_eq!(store.load(key).await, Ok(None));

    let body: Bytes = (0..200_000u32).map(|i| (i % 251) as u8).collect();
    assert_eq!(store.create(key, body.clone()).await, Ok(()));
    for range in [0..200_000, 0..1, 199_999..200_000, 4_000..140_000, 7..7] {
        let read = store.read(key, range.start as u64..range.end as u64).await;
        assert!(read == Ok(body.slice(range.clone())), "wrong bytes for {range:?}");
    }
    for range in [0..200_001, 200_000..200_001, 300_000..300_010, 0..1 << 50] {
        assert_eq!(store.read(key, range).await, Err(StoreError::Truncated(key.into())));
    }
    assert!(store.load(key).await.expect("load").is_some_and(|(loaded, _)| loaded == body));
}

async fn swaps(store: &impl Store) {
    let load = async || store.load("swapped").await.expect("load").expect("the object exists");
    assert_eq!(store.swap("swapped", None, "one".into()).await, Ok(true));
    assert_eq!(store.swap("swapped", None, "lost".into()).await, Ok(false));
    let (body, first) = load().await;
    assert_eq!(body, "one");

    assert_eq!(store.swap("swapped", Some(&first), "two".into()).await, Ok(true));
    assert_eq!(store.swap("swapped", Some(&first), "lost".into()).await, Ok(false));
    let (body, second) = load().await;
    assert_eq!(body, "two");
    assert_ne!(first, second);

    assert_eq!(store.swap("absent", Some(&second), "lost".into()).await, Ok(false));
    assert_eq!(store.load("absent").await, Ok(None));
}

async fn deletion(store: &impl Store) {
    let key = "objects/deleted.seg";
    assert_eq!(store.create(key, "body".into()).await, Ok(()));
    assert_eq!(store.delete(key).await, Ok(()));
    assert_eq!(store.load(key).await, Ok(None));
    assert_eq!(store.read(key, 0..4).await, Err(StoreError::Missing(key.into())));
    assert_eq!(store.delete(key).await, Ok(()));
}

async fn listing(store: &impl Store) {
    let list = async |after, limit| store.list("listed", after, limit).await.expect("list");
    assert_eq!(list("", 10).await, [""; 0]);
    for key in ["listed/b", "listed/c.1", "listed/a", "listed-not/a", "listed/deeper/a"] {
        assert_eq!(store.create(key, "body".into()).await, Ok(()));
    }
    assert_eq!(list("", 10).await, ["listed/a", "listed/b", "listed/c.1"]);
    assert_eq!(list("", 2).await, ["listed/a", "listed/b"]);
    assert_eq!(list("listed/a", 1).await, ["listed/b"]);
    assert_eq!(list("listed/bb", 10).await, ["listed/c.1"]);
    assert_eq!(list("listed/c.1", 10).await, [""; 0]);
}
