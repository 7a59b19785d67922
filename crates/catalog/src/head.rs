//! The `head` object.

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::object::{seal, unseal};
use crate::{
    Asset, AssetKind, CatalogError, Entry, Object, PageEntry, Settings, Store, Totals, Version,
};

/// The key of a repository's one mutable object.
pub const HEAD_KEY: &str = "head";
const MAGIC: &[u8; 8] = b"KERFHEAD";

/// The committed state of a repository.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Head {
    /// Drawn when the repository is created or restored, so that a cursor cannot be mistaken for a
    /// namesake's.
    pub incarnation: u64,
    /// How many times `head` has been written. It keeps any content, and so any ETag, from recurring.
    pub commits: u64,
    /// The random id of each of the last commits, by which a writer learns that its own has landed.
    pub receipts: Vec<u64>,
    /// The last sequence number that is in the store. They start at 1.
    pub watermark: u64,
    /// Whether a Digest numbers its events, and so must make every commit.
    pub has_digest: bool,
    /// What its owner has chosen.
    pub settings: Settings,
    /// An object that was named before this time may have been collected, so it cannot be added.
    pub floor: i64,
    /// How far the search for orphans has come.
    pub sweep: Sweep,
    /// How maintenance last went, unless a Digest keeps that.
    pub maintenance: Option<Outcome>,
    /// Objects that are no longer listed and not yet deleted, oldest first.
    pub retired: Vec<Retired>,
    /// What it keeps beside its events, by kind and name.
    pub assets: Vec<Asset>,
    /// The pages of older entries.
    pub pages: Vec<PageEntry>,
    /// The other segments.
    pub entries: Vec<Entry>,
}

/// The progress of a pass over the store's keys.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sweep {
    /// The last key that the pass under way has seen. Empty between passes.
    pub after: String,
    /// When it last moved.
    pub time: i64,
}

/// How a step of maintenance went.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Outcome {
    /// When it ended.
    pub time: i64,
    /// What went wrong.
    pub error: Option<String>,
}

/// The objects that one commit replaced. Searches that began before it may still read them.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Retired {
    /// The commit's number.
    pub commit: u64,
    /// A time by which it had landed. Until the next commit, only the time at which it was made.
    pub time: i64,
    /// The objects.
    pub objects: Vec<Object>,
}

impl Head {
    /// Sums over all its segments, those in pages too.
    pub fn totals(&self) -> Totals {
        self.pages.iter().map(|page| page.totals).fold(Totals::of(&self.entries), Totals::plus)
    }

    /// The asset of this kind and name.
    pub fn asset(&self, kind: AssetKind, name: &str) -> Option<&Asset> {
        self.assets.iter().find(|asset| (asset.kind, &*asset.name) == (kind, name))
    }

    /// Notes that the commit being made has stopped listing these.
    pub(crate) fn retire(&mut self, objects: Vec<Object>, now: i64) {
        if !objects.is_empty() {
            self.retired.push(Retired { commit: self.commits, time: now, objects });
        }
    }

    /// The bytes of the `head` object.
    pub fn encode(&self) -> Bytes {
        seal(MAGIC, self)
    }

    /// Reads the bytes of a `head` object.
    pub fn decode(object: &[u8]) -> Result<Self, CatalogError> {
        unseal(HEAD_KEY, MAGIC, object, |head: &Self| {
            let is_numbered =
                |entry: &Entry| entry.is_sound() && entry.first_sequence <= head.watermark;
            head.watermark.max(head.commits) < 1 << 56 && head.entries.iter().all(is_numbered)
        })
    }
}

/// The current head, its version and its size in bytes, or `None` if there is no repository.
pub async fn read_head(store: &impl Store) -> Result<Option<(Head, Version, u64)>, CatalogError> {
    let Some((object, version)) = store.load(HEAD_KEY).await? else { return Ok(None) };
    Ok(Some((Head::decode(&object)?, version, object.len() as u64)))
}
