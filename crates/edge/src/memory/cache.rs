//! Ranges of immutable objects that the isolate has read lately.

use std::cell::RefCell;
use std::ops::Range;

use bytes::Bytes;
use lru::LruCache;

/// What an entry costs beside its bytes: its key, its links and its slot in the table.
const ENTRY_OVERHEAD_BYTES: u64 = 384;

/// An object's full key in the bucket, and a range of it.
pub type Key = (String, Range<u64>);

struct Entry {
    bytes: Bytes,
    last_visit: u64,
}

struct Cache {
    entries: LruCache<Key, Entry>,
    held_bytes: u64,
    capacity_bytes: u64,
    visits: u64,
}

impl Cache {
    fn evict_oldest(&mut self) {
        if let Some((_, entry)) = self.entries.pop_lru() {
            self.held_bytes -= cost_bytes(&entry.bytes);
        }
    }

    fn shrink_to(&mut self, bytes: u64) {
        while self.held_bytes > bytes {
            self.evict_oldest();
        }
    }
}

fn cost_bytes(bytes: &Bytes) -> u64 {
    bytes.len() as u64 + ENTRY_OVERHEAD_BYTES
}

thread_local! {
    static CACHE: RefCell<Cache> =
        RefCell::new(Cache { entries: LruCache::unbounded(), held_bytes: 0, capacity_bytes: 0, visits: 0 });
}

/// Sets how much the cache may hold, and evicts what no longer fits.
pub fn resize(capacity_bytes: u64) {
    CACHE.with_borrow_mut(|cache| {
        cache.capacity_bytes = capacity_bytes;
        cache.shrink_to(capacity_bytes);
    });
}

/// Forgets everything: to free memory, or so that an object which has been repaired is read afresh.
pub fn clear() {
    // The allocator calls this, perhaps for an allocation that the cache itself is making.
    let _ = CACHE.try_with(|cache| cache.try_borrow_mut().map(|mut cache| cache.shrink_to(0)));
}

/// One request's use of the cache.
pub struct Visit(u64);

impl Visit {
    /// Begins a visit.
    pub fn start() -> Self {
        CACHE.with_borrow_mut(|cache| {
            cache.visits += 1;
            Self(cache.visits)
        })
    }

    /// The bytes that were kept under exactly this key.
    pub fn get(&self, key: &Key) -> Option<Bytes> {
        CACHE.with_borrow_mut(|cache| {
            let entry = cache.entries.get_mut(key)?;
            entry.last_visit = self.0;
            Some(entry.bytes.clone())
        })
    }

    /// Keeps the bytes, unless that takes evicting what this visit has used: a repeated scan that
    /// is larger than the cache then finds its first part there, where plain LRU would find nothing.
    pub fn offer(&self, key: Key, bytes: &Bytes) {
        CACHE.with_borrow_mut(|cache| {
            let Some(room_bytes) = cache.capacity_bytes.checked_sub(cost_bytes(bytes)) else {
                return;
            };
            if cache.entries.contains(&key) {
                return;
            }
            while cache.held_bytes > room_bytes {
                if cache.entries.peek_lru().is_some_and(|(_, oldest)| oldest.last_visit >= self.0) {
                    return;
                }
                cache.evict_oldest();
            }
            cache.held_bytes += cost_bytes(bytes);
            cache.entries.put(key, Entry { bytes: bytes.clone(), last_visit: self.0 });
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const COST: u64 = 100 + ENTRY_OVERHEAD_BYTES;

    /// Reads these parts of one object in one visit, and gives those that were cached.
    fn scan(parts: Range<u64>) -> Vec<u64> {
        let visit = Visit::start();
        let was_cached = |part: &u64| {
            let key = ("object".to_owned(), part * 100..part * 100 + 100);
            let bytes = Bytes::from(vec![*part as u8; 100]);
            let cached = visit.get(&key).inspect(|cached| assert_eq!(*cached, bytes));
            visit.offer(key, &bytes);
            cached.is_some()
        };
        parts.filter(was_cached).collect()
    }

    #[test]
    fn a_scan_larger_than_the_cache_keeps_its_first_part() {
        resize(3 * COST);
        assert!(scan(0..5).is_empty());
        assert_eq!(scan(0..5), [0, 1, 2]);
    }

    #[test]
    fn the_least_recently_used_gives_way_to_new_reads_and_to_leases() {
        resize(3 * COST);
        scan(0..3);
        scan(0..1);
        scan(3..4);
        resize(2 * COST);
        assert_eq!((scan(0..1), scan(3..4), scan(2..3)), (vec![0], vec![3], vec![]));
        clear();
        assert!(scan(0..4).is_empty());
    }
}
