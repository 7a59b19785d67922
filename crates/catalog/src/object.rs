//! The names of immutable objects, and the envelope around `head` and pages.

use bytes::Bytes;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::{CatalogError, Host};

/// The folder of every object but `head`.
pub const OBJECTS: &str = "objects";
/// The format version of `head` and pages that this build writes, and the newest that it reads.
pub const CATALOG_VERSION: u32 = 1;

/// A name that is never used twice. Names, and their keys, sort by the time of upload.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Name {
    upload_millis: u64,
    random: u64,
}

impl Name {
    /// A name for an object that is about to be uploaded.
    pub fn fresh(host: &impl Host) -> Self {
        Self { upload_millis: host.now().max(0) as u64 / 1_000_000, random: host.random() }
    }

    /// The name in a key. `None` for a key that Kerf did not make.
    pub fn in_key(key: &str) -> Option<Self> {
        let (stem, _) = key.strip_prefix(OBJECTS)?.strip_prefix('/')?.split_once('.')?;
        let (millis, random) = stem.split_once('-').filter(|_| stem.len() == 29)?;
        let number = |digits| u64::from_str_radix(digits, 16).ok();
        Some(Self { upload_millis: number(millis)?, random: number(random)? })
    }

    /// When it was made, in nanoseconds.
    pub fn time(self) -> i64 {
        (self.upload_millis as i64).saturating_mul(1_000_000)
    }

    /// The key of the segment with this name.
    pub fn segment_key(self) -> String {
        self.key("seg")
    }

    /// The key of the catalog page with this name.
    pub fn page_key(self) -> String {
        self.key("page")
    }

    /// The key of the [`Asset`](crate::Asset) with this name.
    pub fn asset_key(self) -> String {
        self.key("asset")
    }

    /// The key of a part of the filter pack with this name.
    pub fn pack_key(self, part: usize) -> String {
        self.key(format_args!("{part}.pack"))
    }

    fn key(self, suffix: impl std::fmt::Display) -> String {
        format!("{OBJECTS}/{:012x}-{:016x}.{suffix}", self.upload_millis, self.random)
    }
}

/// Something that the catalog lists.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Object {
    /// A segment.
    Segment(Name),
    /// A page of the catalog.
    Page(Name),
    /// A filter pack, and how many parts it has.
    Pack(Name, u16),
    /// An [`Asset`](crate::Asset).
    Asset(Name),
}

impl Object {
    /// Its name.
    pub fn name(self) -> Name {
        let (Self::Segment(name) | Self::Page(name) | Self::Pack(name, _) | Self::Asset(name)) =
            self;
        name
    }

    /// Its keys in the store.
    pub fn keys(self) -> Vec<String> {
        match self {
            Self::Segment(name) => vec![name.segment_key()],
            Self::Asset(name) => vec![name.asset_key()],
            Self::Page(name) => vec![name.page_key()],
            Self::Pack(name, parts) => (0..parts.into()).map(|part| name.pack_key(part)).collect(),
        }
    }
}

/// `magic | format version, u32 LE | the record in postcard | XXH3-64 of all before it, LE`
pub(crate) fn seal(magic: &[u8; 8], record: &impl Serialize) -> Bytes {
    let preamble = [magic.as_slice(), &CATALOG_VERSION.to_le_bytes()].concat();
    let mut object = postcard::to_extend(record, preamble).expect("a Vec takes any length");
    object.extend(xxh3_64(&object).to_le_bytes());
    object.into()
}

/// Reads what [`seal`] wrote under `key`.
pub(crate) fn unseal<T: DeserializeOwned>(
    key: &str,
    magic: &[u8; 8],
    object: &[u8],
    is_sound: impl Fn(&T) -> bool,
) -> Result<T, CatalogError> {
    let damaged = |reason| CatalogError::Damaged { object: key.to_owned(), reason };
    let truncated = || damaged("it is truncated");
    let (checked, checksum) = object.split_last_chunk().ok_or_else(truncated)?;
    let (own_magic, rest) = checked.split_first_chunk().ok_or_else(truncated)?;
    let (version, body) = rest.split_first_chunk().ok_or_else(truncated)?;
    if own_magic != magic {
        return Err(damaged("it does not start like a Kerf catalog"));
    }
    let version = u32::from_le_bytes(*version);
    if version > CATALOG_VERSION {
        return Err(CatalogError::NewerVersion { object: key.to_owned(), version });
    }
    if xxh3_64(checked) != u64::from_le_bytes(*checksum) {
        return Err(damaged("its checksum does not hold"));
    }
    postcard::from_bytes(body)
        .ok()
        .filter(is_sound)
        .ok_or_else(|| damaged("its entries are malformed"))
}
