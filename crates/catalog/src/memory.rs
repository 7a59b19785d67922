//! A store in memory.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Mutex, MutexGuard, PoisonError};

use bytes::Bytes;
use xxhash_rust::xxh3::xxh3_128;

use crate::{Store, StoreError, Version};

/// Keeps objects in memory. As in a bucket, equal content has an equal version.
#[derive(Debug, Default)]
pub struct MemoryStore {
    objects: Mutex<BTreeMap<String, Bytes>>,
}

impl MemoryStore {
    /// An empty store.
    pub fn new() -> Self {
        Self::default()
    }

    /// The keys of all objects, in order.
    pub fn keys(&self) -> Vec<String> {
        self.objects().keys().cloned().collect()
    }

    fn objects(&self) -> MutexGuard<'_, BTreeMap<String, Bytes>> {
        self.objects.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Version {
    /// A version for stores that keep none of their own: a hash of the content.
    pub fn of_content(body: &[u8]) -> Self {
        Self(format!("{:032x}", xxh3_128(body)))
    }
}

impl Store for MemoryStore {
    async fn read(&self, key: &str, range: Range<u64>) -> Result<Bytes, StoreError> {
        let objects = self.objects();
        let body = objects.get(key).ok_or_else(|| StoreError::Missing(key.to_owned()))?;
        if range.start > range.end || range.end > body.len() as u64 {
            return Err(StoreError::Truncated(key.to_owned()));
        }
        Ok(body.slice(range.start as usize..range.end as usize))
    }

    async fn load(&self, key: &str) -> Result<Option<(Bytes, Version)>, StoreError> {
        Ok(self.objects().get(key).map(|body| (body.clone(), Version::of_content(body))))
    }

    async fn create(&self, key: &str, body: Bytes) -> Result<(), StoreError> {
        self.objects().insert(key.to_owned(), body);
        Ok(())
    }

    async fn swap(
        &self,
        key: &str,
        expected: Option<&Version>,
        body: Bytes,
    ) -> Result<bool, StoreError> {
        let mut objects = self.objects();
        let unchanged = objects.get(key).map(|old| Version::of_content(old)).as_ref() == expected;
        if unchanged {
            objects.insert(key.to_owned(), body);
        }
        Ok(unchanged)
    }

    async fn delete(&self, key: &str) -> Result<(), StoreError> {
        self.objects().remove(key);
        Ok(())
    }

    async fn list(
        &self,
        folder: &str,
        after: &str,
        limit: usize,
    ) -> Result<Vec<String>, StoreError> {
        let is_wanted = |key: &&String| {
            key.as_str() > after && key.rsplit_once('/').is_some_and(|(own, _)| own == folder)
        };
        Ok(self.objects().keys().filter(is_wanted).take(limit).cloned().collect())
    }

    fn read_cost_bytes(&self) -> u64 {
        0
    }
}
