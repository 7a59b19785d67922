//! The `head` object.
//!
//! ```text
//! "KERFHEAD" | format version, u32 LE | `Head` in postcard | XXH3-64 of all before it, LE
//! ```

use bytes::Bytes;
use kerf_segment::SegmentMeta;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::{CatalogError, Host, Store, Version};

/// The key of a repository's one mutable object.
pub const HEAD_KEY: &str = "head";
/// The format version of `head` that this build writes, and the newest that it reads.
pub const HEAD_VERSION: u32 = 1;
const MAGIC: &[u8; 8] = b"KERFHEAD";

/// The committed state of a repository.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Head {
    /// Drawn when the repository is created, so a cursor cannot be mistaken for a namesake's.
    pub incarnation: u64,
    /// How many times `head` has been written.
    pub commits: u64,
    /// Drawn for each write. With `commits` it keeps any content, and so any ETag, from recurring.
    pub write_id: u64,
    /// The last sequence number given to an event. They start at 1.
    pub watermark: u64,
    /// The segments, in sequence order.
    pub entries: Vec<Entry>,
}

/// One committed segment.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    /// Which object holds it.
    pub name: SegmentName,
    /// The sequence number of its first event; its rows store offsets from this.
    pub first_sequence: u64,
    /// Its counts, time range and footer position.
    pub meta: SegmentMeta,
}

impl Entry {
    /// The segment's key in the store.
    pub fn key(&self) -> String {
        self.name.key()
    }
}

/// A segment's name, never used twice. Names sort by the time of upload.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct SegmentName {
    upload_millis: u64,
    random: u64,
}

impl SegmentName {
    /// A name for a segment that is about to be uploaded.
    pub fn fresh(host: &impl Host) -> Self {
        Self { upload_millis: host.now().max(0) as u64 / 1_000_000, random: host.random() }
    }

    /// The segment's key in the store.
    pub fn key(&self) -> String {
        format!("segments/{:012x}-{:016x}.seg", self.upload_millis, self.random)
    }
}

impl Head {
    pub(crate) fn empty(incarnation: u64) -> Self {
        Self { incarnation, commits: 0, write_id: 0, watermark: 0, entries: Vec::new() }
    }

    /// The bytes of the `head` object.
    pub fn encode(&self) -> Bytes {
        let preamble = [MAGIC.as_slice(), &HEAD_VERSION.to_le_bytes()].concat();
        let mut object = postcard::to_extend(self, preamble).expect("a Vec takes any length");
        object.extend(xxh3_64(&object).to_le_bytes());
        object.into()
    }

    /// Reads the bytes of a `head` object.
    pub fn decode(object: &[u8]) -> Result<Self, CatalogError> {
        let truncated = || CatalogError::Damaged("it is truncated");
        let (checked, checksum) = object.split_last_chunk().ok_or_else(truncated)?;
        let (magic, rest) = checked.split_first_chunk().ok_or_else(truncated)?;
        let (version, body) = rest.split_first_chunk().ok_or_else(truncated)?;
        if magic != MAGIC {
            return Err(CatalogError::Damaged("it does not start like a Kerf catalog"));
        }
        let version = u32::from_le_bytes(*version);
        if version > HEAD_VERSION {
            return Err(CatalogError::NewerVersion(version));
        }
        if xxh3_64(checked) != u64::from_le_bytes(*checksum) {
            return Err(CatalogError::Damaged("its checksum does not hold"));
        }
        postcard::from_bytes(body)
            .ok()
            .filter(Self::is_numbered_in_order)
            .ok_or(CatalogError::Damaged("its entries are malformed"))
    }

    /// Lets readers and writers add to sequence numbers without checking for overflow.
    fn is_numbered_in_order(&self) -> bool {
        let next_free = self.entries.iter().try_fold(1, |next_free, entry| {
            let in_order = entry.first_sequence >= next_free;
            entry.first_sequence.checked_add(entry.meta.events).filter(|_| in_order)
        });
        self.watermark.max(self.commits) < 1 << 63
            && next_free.is_some_and(|next_free| next_free <= self.watermark + 1)
    }
}

/// The current head, its version and its size in bytes, or `None` if there is no repository.
pub async fn read_head(store: &impl Store) -> Result<Option<(Head, Version, u64)>, CatalogError> {
    let Some((object, version)) = store.load(HEAD_KEY).await? else { return Ok(None) };
    Ok(Some((Head::decode(&object)?, version, object.len() as u64)))
}
