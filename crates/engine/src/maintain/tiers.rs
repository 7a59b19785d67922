//! Which segments to merge next.
//!
//! A segment is *fresh* as ingest or a flush wrote it, and is rewritten once whatever its size, for
//! its compression and its filters. A small one is merged again, but only with enough others to reach
//! full size within the rewrites that it has left. Then it is *settled*.

use std::collections::{BTreeMap, BTreeSet};

use kerf_catalog::{Entry, Name, Totals};

use super::{Pace, Rules};
use crate::{HOUR, MINUTE};

/// The most times that compaction and the flush write an event again.
pub(super) const MAX_REWRITES: u8 = 4;
/// An event that is further than this from its arrival is kept apart from those that came on time.
pub(super) const ON_TIME: i64 = HOUR;
/// Fresh segments are merged once there are this many, or the oldest has waited this long.
const FRESH_COUNT: usize = 8;
const FRESH_WAIT: i64 = 10 * MINUTE;
/// However small segments are, no more than this many of one tier wait for each other.
const MAX_GROWTH: usize = 32;
/// Each input is a read.
const MAX_INPUTS: usize = 500;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Timing {
    Late,
    OnTime,
    Early,
}

impl Timing {
    fn of(Entry { meta, history, .. }: &Entry) -> Self {
        if meta.max_time < history.first_arrival - ON_TIME {
            Self::Late
        } else if meta.min_time > history.last_arrival + ON_TIME {
            Self::Early
        } else {
            Self::OnTime
        }
    }
}

fn is_fresh(entry: &Entry) -> bool {
    entry.meta.compression.is_none()
}

/// Segments that may be merged with each other, in the order in which they would be taken.
struct Group<'e> {
    is_closed: bool,
    entries: Vec<&'e Entry>,
}

impl Rules<'_> {
    /// Whether this host can rewrite it.
    pub fn can_rewrite(&self, entry: &Entry) -> bool {
        entry.meta.longest_event_bytes as usize <= self.limits.event_bytes
            && self.fits(Totals::of([entry]))
            && !self.broken.contains(&entry.key())
    }

    fn fits(&self, inputs: Totals) -> bool {
        inputs.stored_bytes <= self.limits.merge_bytes
            && inputs.raw_bytes <= self.limits.merge_raw_bytes
            && inputs.segments <= MAX_INPUTS as u64
    }

    /// The bytes of events in a segment that is large enough.
    pub fn ample_raw_bytes(&self) -> u64 {
        self.limits.segment_bytes * 10
    }

    pub fn is_ample(&self, segments: Totals) -> bool {
        segments.stored_bytes >= self.limits.segment_bytes / 2
            || segments.raw_bytes >= self.ample_raw_bytes()
    }

    fn groups<'e>(&self, entries: &'e [Entry]) -> impl Iterator<Item = Group<'e>> {
        let may_grow = |entry: &Entry| {
            entry.history.rewrites < MAX_REWRITES && !self.is_ample(Totals::of([entry]))
        };
        let mut groups: BTreeMap<_, Vec<&Entry>> = BTreeMap::new();
        for entry in
            entries.iter().filter(|it| (is_fresh(it) || may_grow(it)) && self.can_rewrite(it))
        {
            let key = (self.windows.number(entry), Timing::of(entry), entry.history.lane);
            groups.entry(key).or_default().push(entry);
        }
        groups.into_iter().map(|((window, ..), mut entries)| {
            // Fresh ones may be many and large, so neighbours in time go together.
            entries.sort_by_key(|entry| match is_fresh(entry) {
                true => (0, entry.meta.min_time),
                false => (entry.history.rewrites, entry.meta.raw_bytes as i64),
            });
            Group { is_closed: self.windows.is_closed(window, self.now), entries }
        })
    }

    /// The segments that no merge will take.
    pub fn settled(&self, entries: &[Entry]) -> BTreeSet<Name> {
        let mut settled: BTreeSet<Name> =
            entries.iter().filter(|it| !is_fresh(it)).map(|it| it.name).collect();
        for group in
            self.groups(entries).filter(|group| !group.is_closed || group.entries.len() > 1)
        {
            group.entries.iter().for_each(|entry| _ = settled.remove(&entry.name));
        }
        settled
    }

    /// The inputs of a merge that is due.
    pub fn due_merge<'e>(&self, entries: &'e [Entry]) -> Option<Vec<&'e Entry>> {
        self.groups(entries).find_map(|mut group| {
            if let Pace::ByHand { arrived_by } = self.pace {
                group.entries.retain(|entry| entry.history.last_arrival <= arrived_by);
            }
            let fitting = self.fitting(&group.entries);
            let is_full = |count| count == fitting && fitting < group.entries.len();
            let is_due = |&count: &usize| {
                self.is_due(&group.entries[..count], group.is_closed || is_full(count))
            };
            let count = (1..=fitting).rev().find(is_due)?;
            group.entries.truncate(count);
            Some(group.entries)
        })
    }

    /// A segment that was compacted under another `compression`.
    pub fn due_recompression<'e>(&self, entries: &'e [Entry]) -> Option<&'e Entry> {
        let is_other = |entry: &Entry| {
            entry.meta.compression.is_some_and(|own| own != self.settings.compression)
        };
        entries.iter().find(|entry| is_other(entry) && self.can_rewrite(entry))
    }

    /// How many of the first entries one merge can take.
    fn fitting(&self, entries: &[&Entry]) -> usize {
        let mut sum = Totals::default();
        let still_fit = |entry: &&&Entry| {
            sum = sum.plus(Totals::of([**entry]));
            self.fits(sum)
        };
        entries.iter().take_while(still_fit).count()
    }

    /// `is_last_chance` if waiting would bring no more segments to this merge.
    fn is_due(&self, inputs: &[&Entry], is_last_chance: bool) -> bool {
        let is_by_hand = self.pace != Pace::Scheduled;
        let totals = Totals::of(inputs.iter().copied());
        if inputs.iter().all(|entry| is_fresh(entry)) {
            let has_waited =
                inputs.iter().any(|entry| entry.history.last_arrival + FRESH_WAIT <= self.now);
            // Until it is rewritten, a segment counts for less than its size against a limit.
            let is_limited = self.settings.retention_bytes.is_some();
            return is_last_chance
                || is_by_hand
                || inputs.len() >= FRESH_COUNT
                || (has_waited && (inputs.len() > 1 || self.is_ample(totals) || is_limited));
        }
        let rewrites = inputs.iter().map(|entry| entry.history.rewrites).max().unwrap_or(0);
        let rewrites_left = MAX_REWRITES.saturating_sub(rewrites).max(1);
        let compacted = || inputs.iter().filter(|entry| !is_fresh(entry));
        let largest =
            compacted().map(|entry| entry.meta.raw_bytes.max(1)).max().unwrap_or(1) as f64;
        let growth = (self.ample_raw_bytes() as f64 / largest).powf(1.0 / f64::from(rewrites_left));
        inputs.len() > 1
            && (is_last_chance
                || (is_by_hand && rewrites_left > 1)
                || self.is_ample(totals)
                || totals.raw_bytes as f64 >= largest * growth.clamp(2.0, MAX_GROWTH as f64)
                || compacted().filter(|entry| entry.history.rewrites == rewrites).count()
                    >= MAX_GROWTH)
    }
}
