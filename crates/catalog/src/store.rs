//! What a host hands to the engine: objects, a clock and randomness.

use std::ops::Range;

use bytes::Bytes;

/// Identifies one content of an object, like an ETag. Equal content may have an equal version.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Version(pub String);

/// Why a store could not do what was asked.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum StoreError {
    /// There is no object with this key.
    #[error("object `{0}` is missing. Restore it from a backup.")]
    Missing(String),
    /// The object with this key ends before the range does.
    #[error("object `{0}` is truncated. Restore it from a backup.")]
    Truncated(String),
    /// This key is being written too often. The write had no effect and may be tried again.
    #[error("object `{0}` is being written too often. Try again shortly.")]
    Throttled(String),
    /// Anything else. A write that failed like this may have landed, or may land later.
    #[error("cannot access object `{key}`: {reason}")]
    Failed {
        /// The object's key.
        key: String,
        /// What the backend said.
        reason: String,
    },
}

impl StoreError {
    /// A [`StoreError::Failed`] from a backend's own error.
    pub fn failed(key: &str, reason: impl ToString) -> Self {
        Self::Failed { key: key.to_owned(), reason: reason.to_string() }
    }
}

/// One repository's objects, under relative keys such as `head` and `objects/NAME.seg`.
///
/// Every call sees all writes that returned before it began, and never part of a write.
/// [`conformance::run`](crate::conformance::run) tests an implementation.
#[expect(async_fn_in_trait, reason = "JavaScript handles are not Send, so the futures cannot be")]
pub trait Store {
    /// Exactly these bytes of an immutable object, or [`StoreError::Missing`] or
    /// [`StoreError::Truncated`]. May be served from a cache.
    async fn read(&self, key: &str, range: Range<u64>) -> Result<Bytes, StoreError>;

    /// A whole object as it is now, never from a cache, or `None` if there is none.
    async fn load(&self, key: &str) -> Result<Option<(Bytes, Version)>, StoreError>;

    /// Writes an immutable object under a key that was never used. Durable on return.
    async fn create(&self, key: &str, body: Bytes) -> Result<(), StoreError>;

    /// Replaces an object if it still has the `expected` version, or with `None` creates it if it
    /// does not exist. `true` means written and durable; `false` that another writer came first.
    async fn swap(
        &self,
        key: &str,
        expected: Option<&Version>,
        body: Bytes,
    ) -> Result<bool, StoreError>;

    /// Removes an object. One that is already gone is no error.
    async fn delete(&self, key: &str) -> Result<(), StoreError>;

    /// The first `limit` keys directly in `folder` that sort after the key `after`, in order. Fewer
    /// come only when there are no more. Searches never call this.
    async fn list(
        &self,
        folder: &str,
        after: &str,
        limit: usize,
    ) -> Result<Vec<String>, StoreError>;

    /// Reading this many unwanted bytes is cheaper than making one more read.
    fn read_cost_bytes(&self) -> u64;
}

/// The clock, the random source and memory, handed in so that a seeded test can drive them.
#[expect(async_fn_in_trait, reason = "JavaScript handles are not Send, so the futures cannot be")]
pub trait Host {
    /// Nanoseconds since the epoch.
    fn now(&self) -> i64;

    /// Random bits. They name objects, so no two writers may draw the same sequence.
    fn random(&self) -> u64;

    /// Waits for about this long.
    async fn sleep(&self, millis: u64);

    /// Waits until the calling job may use this much memory, in place of what it could. False if
    /// there was no room in time. A host that does not share its memory out always has room.
    async fn reserve(&self, _bytes: u64) -> bool {
        true
    }
}
