//! Counts what was taken in, and what the sender should hear about.

use crate::json::MAX_DEPTH;

/// What a parser has seen.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Tally {
    /// Events, counting each part of a split one.
    pub events: u64,
    /// The bytes of those events, without their final line ends.
    pub raw_bytes: u64,
    /// Events that took the time of arrival.
    pub untimed: u64,
    /// Events whose zone has several meanings.
    pub ambiguous_zones: u64,
    /// Events that are not UTF-8.
    pub not_utf8: u64,
    /// Events that were split into parts.
    pub split: u64,
    /// JSON objects that were kept as text for being past a limit.
    pub oversized_json: u64,
    /// NUL bytes skipped at the start of a stream.
    pub hole_bytes: u64,
}

impl Tally {
    /// Adds another parser's counts.
    pub fn add(&mut self, other: &Tally) {
        self.events += other.events;
        self.raw_bytes += other.raw_bytes;
        self.untimed += other.untimed;
        self.ambiguous_zones += other.ambiguous_zones;
        self.not_utf8 += other.not_utf8;
        self.split += other.split;
        self.oversized_json += other.oversized_json;
        self.hole_bytes += other.hole_bytes;
    }

    /// One sentence for each kind of trouble, starting with its count.
    pub fn warnings(&self, max_event_bytes: usize) -> Vec<String> {
        let split = format!(
            "exceeded the limit of {max_event_bytes} bytes and went in as parts, numbered in @part"
        );
        let oversized_json = format!(
            "held JSON with over {MAX_DEPTH} levels or too many field names, and went in as text"
        );
        let ambiguous_zones = "named an ambiguous time zone (AST, CST, GST or IST), read as UTC; \
                               log a numeric offset instead";
        [
            (self.untimed, "event", "had no usable time and took the time of arrival"),
            (self.ambiguous_zones, "event", ambiguous_zones),
            (self.not_utf8, "event", "held invalid UTF-8, stored as it came and shown as U+FFFD"),
            (self.split, "event", &split),
            (self.oversized_json, "event", &oversized_json),
            (self.hole_bytes, "NUL byte", "at the start of the input were skipped"),
        ]
        .into_iter()
        .filter(|&(count, ..)| count > 0)
        .map(|(count, noun, what)| {
            format!("{count} {noun}{} {what}", if count == 1 { "" } else { "s" })
        })
        .collect()
    }
}
