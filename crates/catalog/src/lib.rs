//! Which segments make up a repository.
//!
//! A repository is a set of objects in a [`Store`]: immutable segments, filter packs and pages, and
//! one small [`Head`] that lists them. A writer uploads its objects first and then [`commit`]s a
//! [`Change`] by replacing `head` with compare-and-swap, so a reader sees all of a commit or none.

mod asset;
mod change;
mod commit;
pub mod conformance;
mod entry;
mod guard;
mod head;
mod memory;
mod object;
mod page;
mod settings;
mod store;

pub use asset::{Asset, AssetKind};
pub use change::{Change, Replacement};
pub use commit::{Writer, commit, has_objects};
pub use entry::{Entry, History, Staged, Totals};
#[cfg(feature = "sabotage")]
pub use guard::GUARD_OFF;
pub use guard::Guard;
pub use head::{HEAD_KEY, Head, Outcome, Retired, Sweep, read_head};
pub use memory::MemoryStore;
pub use object::{CATALOG_VERSION, Name, OBJECTS, Object};
pub use page::{PageEntry, by_pack, is_sparse};
pub use settings::{Setting, Settings};
pub use store::{Host, Store, StoreError, Version};

/// Why the catalog could not be read or changed.
#[derive(Debug, thiserror::Error)]
pub enum CatalogError {
    /// The store failed, and `head` is unchanged.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// The store has no `head`.
    #[error("there is no such repository. Check the name, or ingest some logs to create it.")]
    NoHead,
    /// The store has no `head`, but has had one.
    #[error(
        "object `head` is missing from a repository that has had events. Restore it from a backup, \
         or delete the repository's other objects to start afresh."
    )]
    LostHead,
    /// `head` or a page is not what a writer wrote.
    #[error("object `{object}` is damaged ({reason}). Restore it from a backup.")]
    Damaged {
        /// Its key.
        object: String,
        /// What is wrong.
        reason: &'static str,
    },
    /// `head` or a page is in a format that this build does not know.
    #[error(
        "object `{object}` has format version {version}, newer than the {CATALOG_VERSION} that this \
         Kerf reads. Upgrade Kerf."
    )]
    NewerVersion {
        /// Its key.
        object: String,
        /// Its version.
        version: u32,
    },
    /// Only the repository's Digest may commit.
    #[error(
        "a Worker owns this repository, so write to it through its URL. If this is a copy, \
         `kerf adopt` makes it writable."
    )]
    HasDigest,
    /// Another commit has changed what this one builds on.
    #[error("another writer has changed the same segments. Try again.")]
    Conflict,
    /// An upload waited so long for its commit that the collector may have taken it.
    #[error(
        "the upload began over a day ago, or this machine's clock is slow, and its segments may have \
         been collected as orphans. Send it again."
    )]
    BelowFloor,
    /// Other writers won every race for `head`.
    #[error("too many writers are committing to the repository. Try again.")]
    Contended,
    /// A swap failed in a way that may have landed, or may yet. The uploads must stay.
    #[error(
        "the commit may or may not have been stored ({0}). Search for its events before sending \
         them again."
    )]
    Unconfirmed(Box<CatalogError>),
}
