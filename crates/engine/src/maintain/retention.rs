//! Which segments have outlived a repository's retention.

use kerf_catalog::{Entry, Head};

use super::Rules;
use super::tiers::MAX_REWRITES;

/// How many times smaller compaction usually makes events.
pub(super) const USUAL_RATIO: u64 = 20;

impl Rules<'_> {
    /// Events whose time and arrival are both before this have expired.
    pub fn cutoff(&self) -> i64 {
        self.settings.retention.map_or(i64::MIN, |retention| self.now.saturating_sub(retention))
    }

    /// The segments whose events have all expired.
    pub fn expired<'e>(&self, entries: &'e [Entry]) -> Vec<&'e Entry> {
        entries.iter().filter(|entry| entry.youngest() < self.cutoff()).collect()
    }

    /// A segment in which events that are dated in the future have kept expired ones for a window.
    pub fn held_back<'e>(&self, entries: &'e [Entry]) -> Option<&'e Entry> {
        let overdue = self.cutoff().saturating_sub(self.windows.width);
        entries.iter().find(|entry| entry.oldest() < overdue && self.can_rewrite(entry))
    }

    /// What a segment counts for against the size limit. One that is still to be compacted may shrink
    /// a hundredfold, and nothing should be dropped on account of bytes that are about to go.
    pub fn counted_bytes(&self, entry: &Entry) -> u64 {
        let will_shrink = entry.meta.compression.is_none() && self.can_rewrite(entry);
        entry.stored_bytes().min(if will_shrink {
            entry.meta.raw_bytes / USUAL_RATIO
        } else {
            u64::MAX
        })
    }

    /// By how many bytes the repository is over its size.
    pub fn excess_bytes(&self, head: &Head) -> u64 {
        let paged = head.pages.iter().map(|page| page.totals.stored_bytes);
        let bytes =
            || paged.chain(head.entries.iter().map(|entry| self.counted_bytes(entry))).sum::<u64>();
        self.settings.retention_bytes.map_or(0, |most| bytes().saturating_sub(most))
    }

    /// The oldest of `entries`, until they make up `excess_bytes` or are younger than `until`.
    pub fn oldest<'e>(
        &self,
        entries: &'e [Entry],
        mut excess_bytes: u64,
        until: i64,
    ) -> Vec<&'e Entry> {
        let mut oldest: Vec<&Entry> =
            entries.iter().filter(|entry| entry.oldest() <= until).collect();
        oldest.sort_by_key(|entry| (entry.oldest(), entry.meta.max_time, entry.first_sequence));
        oldest.retain(|entry| {
            let is_needed = excess_bytes > 0;
            excess_bytes = excess_bytes.saturating_sub(self.counted_bytes(entry));
            is_needed
        });
        oldest
    }

    /// Whether dropping it whole would take much of what the repository may keep. It was then written
    /// before the limit was set, and is cut up first, unless that has been tried.
    pub fn is_too_coarse(&self, entry: &Entry) -> bool {
        self.settings.retention_bytes.is_some_and(|most| entry.stored_bytes() > most / 2)
            && entry.history.rewrites < MAX_REWRITES + 2
            && self.can_rewrite(entry)
    }
}
