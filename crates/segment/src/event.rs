use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// An event's identity within its repository, and its place in the order of events.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct EventId {
    /// Nanoseconds since the epoch.
    pub time: i64,
    /// The order of arrival.
    pub sequence: u64,
}

impl EventId {
    /// Appends its text.
    pub fn write(self, out: &mut Vec<u8>) {
        out.extend_from_slice(itoa::Buffer::new().format(self.time).as_bytes());
        out.push(b'_');
        out.extend_from_slice(itoa::Buffer::new().format(self.sequence).as_bytes());
    }
}

impl fmt::Display for EventId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = Vec::new();
        self.write(&mut text);
        f.write_str(&String::from_utf8_lossy(&text))
    }
}

impl FromStr for EventId {
    type Err = std::num::ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (time, sequence) = text.split_once('_').unwrap_or((text, ""));
        Ok(Self { time: time.parse()?, sequence: sequence.parse()? })
    }
}

/// An event, rebuilt.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Event {
    /// Its time and sequence number.
    pub id: EventId,
    /// Its bytes, as they arrived.
    pub raw: Vec<u8>,
    /// Its fields, with escapes decoded.
    pub fields: Vec<(Arc<str>, Vec<u8>)>,
}
