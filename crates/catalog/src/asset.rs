//! What a repository keeps beside its events: lookup files, saved queries, parsers, and what it has taken of
//! which files. Each is an object that `head` lists.

use std::fmt;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::{CatalogError, Name, Store};

/// What an [`Asset`] is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum AssetKind {
    /// A table, for `match` and `readFile`.
    File,
    /// A query, for `$name()`.
    Query,
    /// A query that reads events as they come in.
    Parser,
    /// The one list of the files that have been ingested.
    Sources,
}

impl fmt::Display for AssetKind {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(
            ["lookup file", "saved query", "parser", "list of ingested files"][*self as usize],
        )
    }
}

/// One of them. Its object is its bytes, as they were given.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Asset {
    /// What it is.
    pub kind: AssetKind,
    /// What queries call it.
    pub name: String,
    /// Which object holds it.
    pub object: Name,
    /// Its size.
    pub bytes: u64,
    checksum: u64,
}

impl Asset {
    /// Describes `body`, which is to be stored as `object`.
    pub fn new(kind: AssetKind, name: &str, object: Name, body: &[u8]) -> Self {
        Self {
            kind,
            name: name.to_owned(),
            object,
            bytes: body.len() as u64,
            checksum: xxh3_64(body),
        }
    }

    /// Its key in the store.
    pub fn key(&self) -> String {
        self.object.asset_key()
    }

    /// Its bytes.
    pub async fn read(&self, store: &impl Store) -> Result<Bytes, CatalogError> {
        self.verify(store.read(&self.key(), 0..self.bytes).await?)
    }

    /// Gives `body` back if it is what was stored.
    pub fn verify(&self, body: Bytes) -> Result<Bytes, CatalogError> {
        let damaged =
            || CatalogError::Damaged { object: self.key(), reason: "its checksum does not hold" };
        (xxh3_64(&body) == self.checksum).then_some(body).ok_or_else(damaged)
    }
}
