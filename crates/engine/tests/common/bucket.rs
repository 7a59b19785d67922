//! A store in memory that counts what is asked of it, and fails on demand.

use std::cell::Cell;
use std::ops::Range;

use bytes::Bytes;
use kerf_catalog::{MemoryStore, Store, StoreError, Version};

/// Like a bucket, it would rather read a megabyte in vain than make another read.
#[derive(Default)]
pub struct Bucket {
    pub objects: MemoryStore,
    pub reads: Cell<u64>,
    pub read_bytes: Cell<u64>,
    pub writes: Cell<u64>,
    pub written_bytes: Cell<u64>,
    /// Keeps no segment or pack, so that a test of memory counts only the job's.
    pub forgets: Cell<bool>,
    pub throttles: Cell<bool>,
    /// The next swap lands and reports a failure, and from then on loads fail.
    pub goes_dark: Cell<bool>,
    is_dark: Cell<bool>,
}

fn add(counter: &Cell<u64>, amount: usize) {
    counter.set(counter.get() + amount as u64);
}

impl Bucket {
    /// A copy, as a real store's would be.
    fn send(&self, bytes: &Bytes) -> Bytes {
        add(&self.reads, 1);
        add(&self.read_bytes, bytes.len());
        Bytes::copy_from_slice(bytes)
    }

    fn count_write(&self, body: &Bytes) {
        add(&self.writes, 1);
        add(&self.written_bytes, body.len());
    }
}

impl Store for Bucket {
    async fn read(&self, key: &str, range: Range<u64>) -> Result<Bytes, StoreError> {
        Ok(self.send(&self.objects.read(key, range).await?))
    }

    async fn load(&self, key: &str) -> Result<Option<(Bytes, Version)>, StoreError> {
        if self.is_dark.get() {
            return Err(StoreError::failed(key, "timed out"));
        }
        Ok(self.objects.load(key).await?.map(|(body, version)| (self.send(&body), version)))
    }

    async fn create(&self, key: &str, body: Bytes) -> Result<(), StoreError> {
        self.count_write(&body);
        if self.forgets.get() { Ok(()) } else { self.objects.create(key, body).await }
    }

    async fn swap(
        &self,
        key: &str,
        expected: Option<&Version>,
        body: Bytes,
    ) -> Result<bool, StoreError> {
        if self.throttles.get() {
            return Err(StoreError::Throttled(key.into()));
        }
        self.count_write(&body);
        let swapped = self.objects.swap(key, expected, body).await;
        self.is_dark.set(self.goes_dark.get());
        if self.is_dark.get() { Err(StoreError::failed(key, "timed out")) } else { swapped }
    }

    async fn delete(&self, key: &str) -> Result<(), StoreError> {
        self.objects.delete(key).await
    }

    async fn list(
        &self,
        folder: &str,
        after: &str,
        limit: usize,
    ) -> Result<Vec<String>, StoreError> {
        self.objects.list(folder, after, limit).await
    }

    fn read_cost_bytes(&self) -> u64 {
        1 << 20
    }
}
