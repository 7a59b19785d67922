//! What the catalog says of one segment, and of many.

use kerf_segment::SegmentMeta;
use serde::{Deserialize, Serialize};

use crate::{Name, Object};

/// A segment that is not numbered yet.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Staged {
    /// The name it was uploaded under.
    pub name: Name,
    /// What its writer returned.
    pub meta: SegmentMeta,
}

/// Where a segment's events came from. Compaction and retention go by it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct History {
    /// No event arrived earlier.
    pub first_arrival: i64,
    /// No event arrived later.
    pub last_arrival: i64,
    /// The most times that any event has been written again since it was acknowledged.
    pub rewrites: u8,
    /// A hash of the tag and the value for which compaction set the events apart, or 0.
    pub lane: u32,
}

impl History {
    /// That of events that have just arrived.
    pub fn arriving(time: i64) -> Self {
        Self { first_arrival: time, last_arrival: time, rewrites: 0, lane: 0 }
    }

    /// That of a merge of the events of all these, of which there must be some.
    pub fn merged(all: impl IntoIterator<Item = Self>) -> Self {
        let both = |a: Self, b: Self| Self {
            first_arrival: a.first_arrival.min(b.first_arrival),
            last_arrival: a.last_arrival.max(b.last_arrival),
            rewrites: a.rewrites.max(b.rewrites),
            lane: if a.lane == b.lane { a.lane } else { 0 },
        };
        let merged = all.into_iter().reduce(both).expect("a merge has an input");
        Self { rewrites: merged.rewrites.saturating_add(1), ..merged }
    }
}

/// One numbered segment.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    /// Which object holds it.
    pub name: Name,
    /// The least sequence number of its events; its rows store offsets from this.
    pub first_sequence: u64,
    /// Where its events came from.
    pub history: History,
    /// The pack that holds its filters, unless it does itself.
    pub pack: Option<Name>,
    /// Its counts, time range, tags, and the positions of its filters and footer.
    pub meta: SegmentMeta,
}

impl Entry {
    /// Entries for the segments of one ingest, whose events are numbered in order after `watermark`.
    pub fn number(
        segments: &[Staged],
        mut watermark: u64,
        arrival: i64,
    ) -> impl Iterator<Item = Self> {
        segments.iter().map(move |Staged { name, meta }| {
            let first_sequence = watermark + 1;
            watermark += meta.events;
            let history = History::arriving(arrival);
            Self { name: *name, first_sequence, history, pack: None, meta: meta.clone() }
        })
    }

    /// The segment's key in the store.
    pub fn key(&self) -> String {
        self.name.segment_key()
    }

    /// The key of the object that holds a part of its filters.
    pub fn filter_key(&self, part: usize) -> String {
        self.pack.map_or_else(|| self.key(), |pack| pack.pack_key(part))
    }

    /// Its pack, if it has one.
    pub fn pack_object(&self) -> Option<Object> {
        Some(Object::Pack(self.pack?, self.meta.filters.pack_parts()? as u16))
    }

    /// Its size, with its share of its pack.
    pub fn stored_bytes(&self) -> u64 {
        let packed_bytes = self.pack.map_or(0, |_| self.meta.filters.stored_bytes());
        self.meta.stored_bytes.saturating_add(packed_bytes)
    }

    /// From when retention counts for its oldest event: the later of that one's time and its arrival.
    pub fn oldest(&self) -> i64 {
        self.meta.min_time.max(self.history.last_arrival)
    }

    /// The same for its youngest.
    pub fn youngest(&self) -> i64 {
        self.meta.max_time.max(self.history.last_arrival)
    }

    /// Lets readers and writers add to its numbers without checking for overflow.
    pub(crate) fn is_sound(&self) -> bool {
        let SegmentMeta { events, raw_bytes, stored_bytes, filters, .. } = &self.meta;
        self.first_sequence < 1 << 56
            && events.max(raw_bytes).max(stored_bytes) < &(1 << 44)
            && self.pack.is_some() == filters.pack_parts().is_some()
    }
}

/// Sums over some segments.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Totals {
    /// How many there are.
    pub segments: u64,
    /// Their blocks.
    pub blocks: u64,
    /// Their events.
    pub events: u64,
    /// The bytes of those.
    pub raw_bytes: u64,
    /// Their size, filters included.
    pub stored_bytes: u64,
}

impl Totals {
    /// Sums `entries`.
    pub fn of<'a>(entries: impl IntoIterator<Item = &'a Entry>) -> Self {
        let one = |entry: &Entry| Self {
            segments: 1,
            blocks: entry.meta.blocks.into(),
            events: entry.meta.events,
            raw_bytes: entry.meta.raw_bytes,
            stored_bytes: entry.stored_bytes(),
        };
        entries.into_iter().map(one).fold(Self::default(), Self::plus)
    }

    /// The sums over both.
    pub fn plus(self, other: Self) -> Self {
        Self {
            segments: self.segments.saturating_add(other.segments),
            blocks: self.blocks.saturating_add(other.blocks),
            events: self.events.saturating_add(other.events),
            raw_bytes: self.raw_bytes.saturating_add(other.raw_bytes),
            stored_bytes: self.stored_bytes.saturating_add(other.stored_bytes),
        }
    }
}
