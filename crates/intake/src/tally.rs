//! Counts what was taken in, and what the sender should hear about.

use std::collections::BTreeMap;

use kerf_segment::same;
use serde::{Deserialize, Serialize};

use crate::formats::json::MAX_DEPTH;

/// Counts under a few names.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counts(Vec<(Box<str>, u64)>);

impl Counts {
    pub(crate) fn add(&mut self, name: &str, count: u64) {
        match self.0.iter_mut().find(|(own, _)| same(own.as_bytes(), name.as_bytes())) {
            Some((_, own)) => *own += count,
            None => self.0.extend((count > 0).then(|| (name.into(), count))),
        }
    }

    fn to_map(&self) -> BTreeMap<String, u64> {
        self.0.iter().map(|(name, count)| (name.to_string(), *count)).collect()
    }
}

/// What a parser has seen.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tally {
    /// Events, counting each part of a split one.
    pub events: u64,
    /// The bytes of those events, without their final line ends.
    pub raw_bytes: u64,
    /// Events by their `#type`.
    pub(crate) formats: Counts,
    /// Events that have a time of their own, by where it came from.
    pub(crate) times: Counts,
    /// Those of them whose time said its zone.
    pub(crate) written_zones: u64,
    /// Events that had no time, and took that of their arrival.
    pub untimed: u64,
    /// Events that took it because their day and month could be either way round.
    pub unsettled: u64,
    /// Events whose zone has several meanings.
    pub ambiguous_zones: u64,
    /// Events that are not UTF-8.
    pub not_utf8: u64,
    /// Events that were split into parts.
    pub split: u64,
    /// JSON objects that were kept as text for being past a limit.
    pub oversized_json: u64,
    /// Events that start like a JSON object and are none.
    pub malformed_json: u64,
    /// Events that the chosen format did not fit.
    pub misfits: u64,
    /// Events that a program failed on.
    pub failed: u64,
    /// Rows that do not have a cell for each column.
    pub ragged: u64,
    /// Rows that have a number with a comma.
    pub comma_numbers: u64,
    /// Rows that seem to sum up the others.
    pub totals: u64,
    /// Lines above a table's header.
    pub title_lines: u64,
    /// NUL bytes that were skipped.
    pub hole_bytes: u64,
}

impl Tally {
    /// Adds another parser's counts.
    pub fn add(&mut self, other: &Tally) {
        self.events += other.events;
        self.raw_bytes += other.raw_bytes;
        other.formats.0.iter().for_each(|(name, count)| self.formats.add(name, *count));
        other.times.0.iter().for_each(|(name, count)| self.times.add(name, *count));
        self.written_zones += other.written_zones;
        self.untimed += other.untimed;
        self.unsettled += other.unsettled;
        self.ambiguous_zones += other.ambiguous_zones;
        self.not_utf8 += other.not_utf8;
        self.split += other.split;
        self.oversized_json += other.oversized_json;
        self.malformed_json += other.malformed_json;
        self.totals += other.totals;
        self.misfits += other.misfits;
        self.failed += other.failed;
        self.ragged += other.ragged;
        self.comma_numbers += other.comma_numbers;
        self.title_lines += other.title_lines;
        self.hole_bytes += other.hole_bytes;
    }

    /// Events by their `#type`.
    pub fn formats(&self) -> BTreeMap<String, u64> {
        self.formats.to_map()
    }

    /// Events by where their time came from: a key's name, `line`, `parser`, `shipper` or `arrival`.
    pub fn times(&self) -> BTreeMap<String, u64> {
        let mut times = self.times.clone();
        times.add("arrival", self.untimed + self.unsettled);
        times.to_map()
    }

    /// Events that have a time, by its zone: `own` if it said one, and else `assumed`.
    pub fn zones(&self, assumed: &str) -> BTreeMap<String, u64> {
        let mut zones = Counts::default();
        zones.add("own", self.written_zones);
        zones.add(assumed, self.events - self.untimed - self.unsettled - self.written_zones);
        zones.to_map()
    }

    /// One sentence for each kind of trouble, starting with its count.
    pub fn warnings(&self, max_event_bytes: usize) -> Vec<String> {
        let split = format!(
            "exceeded the limit of {max_event_bytes} bytes and went in as parts, numbered in @part"
        );
        let oversized_json = format!(
            "held JSON with over {MAX_DEPTH} levels or too many field names, and went in as text"
        );
        let unsettled = "had a date whose day and month could be either way round, and took the time of \
                         arrival; give --date-order or ?date_order= as dmy, mdy or ymd";
        let ambiguous_zones = "named an ambiguous time zone (AST, CST, GST or IST), which was ignored; \
                               give the one that is meant with --timezone or ?timezone=";
        let comma_numbers = "had a number with a comma or a space, such as 12,5 or 1,234, which counts as text; \
                             `replace` in a query makes it a number";
        [
            (self.untimed, "event", "had no usable time and took the time of arrival"),
            (self.unsettled, "event", unsettled),
            (self.ambiguous_zones, "event", ambiguous_zones),
            (self.not_utf8, "event", "held invalid UTF-8, stored as it came and shown as U+FFFD"),
            (self.split, "event", &split),
            (self.oversized_json, "event", &oversized_json),
            (
                self.malformed_json,
                "event",
                "started like JSON but held a mistake or ended early, and went in as text",
            ),
            (self.misfits, "event", "did not fit the chosen parser and went in as text"),
            (self.failed, "event", "failed in the parser and went in with @error"),
            (self.ragged, "row", "had an open quote, or more or fewer cells than the header"),
            (self.comma_numbers, "row", comma_numbers),
            (
                self.totals,
                "row",
                "started with `Total` and went in as an event, so a sum counts it too",
            ),
            (self.title_lines, "line", "above the table's header counted as a title and no event"),
            (
                self.hole_bytes,
                "NUL byte",
                "came where a line should start, and no event holds them",
            ),
        ]
        .into_iter()
        .filter(|&(count, ..)| count > 0)
        .map(|(count, noun, what)| {
            format!("{count} {noun}{} {what}", if count == 1 { "" } else { "s" })
        })
        .collect()
    }
}
