//! Which segments make up a repository.
//!
//! A repository is a set of objects in a [`Store`]: immutable segments, and one small [`Head`]
//! that lists them. A writer uploads its segments first and then [`commit`]s them by replacing
//! `head` with compare-and-swap, so a reader sees all of a commit or none of it.

mod commit;
pub mod conformance;
mod head;
mod memory;
mod store;

pub use commit::{Staged, commit};
pub use head::{Entry, HEAD_KEY, HEAD_VERSION, Head, SegmentName, read_head};
pub use memory::MemoryStore;
pub use store::{Host, Store, StoreError, Version};

/// Why `head` could not be read or replaced.
#[derive(Debug, thiserror::Error)]
pub enum CatalogError {
    /// The store failed, and `head` is unchanged.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// `head` is not what a writer wrote.
    #[error("object `head` is damaged ({0}). Restore it from a backup.")]
    Damaged(&'static str),
    /// `head` is in a format that this build does not know.
    #[error(
        "object `head` has format version {0}, newer than the {HEAD_VERSION} that this Kerf reads. \
         Upgrade Kerf."
    )]
    NewerVersion(u32),
    /// Other writers won every race for `head`.
    #[error("too many writers are committing to the repository; nothing was stored. Try again.")]
    Contended,
    /// A swap failed in a way that may have landed, or may yet. The segments must stay.
    #[error(
        "the commit may or may not have been stored ({0}). Search for its events before sending \
         them again."
    )]
    Unconfirmed(Box<CatalogError>),
}
