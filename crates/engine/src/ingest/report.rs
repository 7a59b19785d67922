//! What an ingest tells its sender.

use std::collections::BTreeMap;

use kerf_catalog::Staged;
use kerf_intake::{Rules, Tally};
use serde::{Deserialize, Serialize};

use crate::Limits;

/// What a commit stored.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct IngestReport {
    /// Events stored.
    pub accepted: u64,
    /// Their bytes, without line ends.
    pub raw_bytes: u64,
    /// The size of the segments that hold them.
    pub stored_bytes: u64,
    /// The events by their `#type`.
    pub formats: BTreeMap<String, u64>,
    /// The events by where their time came from: a key's name, `line`, `parser`, `shipper` or `arrival`.
    pub times: BTreeMap<String, u64>,
    /// Those that had a time by its zone: `own` if it said one, and else the one that was assumed.
    pub zones: BTreeMap<String, u64>,
    /// What the sender should know, a sentence each.
    pub warnings: Vec<String>,
    /// Whether they had been stored already, by an earlier request with the same key.
    pub replayed: bool,
}

impl IngestReport {
    pub(super) fn of(tally: &Tally, rules: &Rules, limits: Limits) -> Self {
        Self {
            accepted: tally.events,
            raw_bytes: tally.raw_bytes,
            formats: tally.formats(),
            times: tally.times(),
            zones: tally.zones(&rules.zone_name()),
            warnings: tally.warnings(limits.event_bytes),
            ..Self::default()
        }
    }

    pub(super) fn stored_in(self, segments: &[Staged]) -> Self {
        Self { stored_bytes: segments.iter().map(|staged| staged.meta.stored_bytes).sum(), ..self }
    }

    /// Adds the counts of another commit, and not its warnings.
    pub fn add(&mut self, other: &IngestReport) {
        self.accepted += other.accepted;
        self.raw_bytes += other.raw_bytes;
        self.stored_bytes += other.stored_bytes;
        for (own, others) in [
            (&mut self.formats, &other.formats),
            (&mut self.times, &other.times),
            (&mut self.zones, &other.zones),
        ] {
            others.iter().for_each(|(name, count)| *own.entry(name.clone()).or_default() += count);
        }
    }
}
