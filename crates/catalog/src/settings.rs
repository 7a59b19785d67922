//! A repository's settings.

use kerf_segment::Compression;
use serde::{Deserialize, Serialize};

/// What the owner of a repository has chosen.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Settings {
    /// How long an event is kept, in nanoseconds from the later of its time and its arrival.
    pub retention: Option<i64>,
    /// The oldest segments go once all are larger than this.
    pub retention_bytes: Option<u64>,
    /// Which way compaction leans.
    pub compression: Compression,
    /// How long an event may wait in the Digest's queue, in nanoseconds.
    pub batch_age: i64,
    /// The cost guard refuses a grouping with more groups than this.
    pub max_groups: u64,
    /// The zone of a time that says none, if not UTC.
    pub timezone: Option<String>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            retention: None,
            retention_bytes: None,
            compression: Compression::default(),
            batch_age: 30_000_000_000,
            max_groups: 50_000,
            timezone: None,
        }
    }
}

/// A new value for one of the [`Settings`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[expect(missing_docs, reason = "each is described there")]
pub enum Setting {
    Retention(Option<i64>),
    RetentionBytes(Option<u64>),
    Compression(Compression),
    BatchAge(i64),
    MaxGroups(u64),
    Timezone(Option<String>),
}

impl Settings {
    pub(crate) fn set(&mut self, setting: Setting) {
        match setting {
            Setting::Retention(value) => self.retention = value,
            Setting::RetentionBytes(value) => self.retention_bytes = value,
            Setting::Compression(value) => self.compression = value,
            Setting::BatchAge(value) => self.batch_age = value,
            Setting::MaxGroups(value) => self.max_groups = value,
            Setting::Timezone(value) => self.timezone = value,
        }
    }
}
