//! What the isolate has lately read of tokens, so that most requests do not wait for the bucket.

use std::cell::RefCell;
use std::num::NonZeroUsize;

use kerf_engine::SECOND;
use lru::LruCache;

use super::Stored;

/// So a revoked token works for no longer than this in another isolate.
const LIFE: i64 = 8 * SECOND;
/// Under a mebibyte.
const CAPACITY: NonZeroUsize = NonZeroUsize::new(1024).unwrap();

/// When the read began, and what it found. Ids are random, so none is asked for before it is issued.
type Entry = (i64, Option<Stored>);

thread_local! {
    static ENTRIES: RefCell<LruCache<String, Entry>> = RefCell::new(LruCache::new(CAPACITY));
}

/// `None` if the bucket must be asked.
pub fn get(id: &str, now: i64) -> Option<Option<Stored>> {
    ENTRIES.with_borrow_mut(|entries| {
        let (read_time, stored) = entries.get(id)?;
        (0..LIFE).contains(&(now - read_time)).then(|| stored.clone())
    })
}

/// Notes what a read that began at `read_time` found.
pub fn put(id: &str, read_time: i64, stored: Option<Stored>) {
    ENTRIES.with_borrow_mut(|entries| {
        // A slow read must not bring back a token that has been revoked meanwhile.
        if stored.is_none() || entries.peek(id).is_none_or(|(known, _)| *known < read_time) {
            entries.put(id.to_owned(), (read_time, stored));
        }
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stored() -> Option<Stored> {
        let json = r#"{"sha256":"","id":"a","repository":"web","role":"ingest","created":0}"#;
        serde_json::from_str(json).unwrap()
    }

    #[test]
    fn an_entry_serves_for_under_ten_seconds() {
        put("a", 100 * SECOND, stored());
        assert!(get("a", 105 * SECOND).unwrap().is_some());
        assert!(get("a", 109 * SECOND).is_none());
    }

    #[test]
    fn a_slow_read_does_not_undo_a_revocation() {
        put("a", SECOND, None);
        put("a", 0, stored());
        assert!(get("a", 2 * SECOND).unwrap().is_none());
    }

    #[test]
    fn unknown_ids_fill_no_more_than_the_capacity_and_spare_a_token_in_use() {
        put("a", 0, stored());
        for number in 0..10 * CAPACITY.get() {
            put(&number.to_string(), 0, None);
            assert!(get("a", 0).is_some());
        }
        assert_eq!(ENTRIES.with_borrow(LruCache::len), CAPACITY.get());
    }
}
