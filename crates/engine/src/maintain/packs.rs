//! Which filter packs to join next, and which entries to move to a page.

use kerf_catalog::{Entry, by_pack, is_sparse};

use super::Rules;

/// Packs are joined when that makes the largest of them this many times larger.
pub(super) const TIER_GROWTH: f64 = 4.0;
/// The same, when no more are coming.
pub(super) const LAST_GROWTH: f64 = 1.25;
/// Each is a read for each part.
const MAX_INPUTS: usize = 32;

/// The entries that share a pack.
pub(super) type Users<'e> = Vec<&'e Entry>;

fn live_bytes(users: &Users) -> u64 {
    users.iter().map(|entry| entry.meta.filters.stored_bytes()).sum()
}

impl Rules<'_> {
    /// The packs whose segments are all settled, oldest segments first.
    pub fn settled_packs<'e>(&self, entries: &'e [Entry]) -> Vec<Users<'e>> {
        let settled = self.settled(entries);
        let mut packs = by_pack(entries);
        packs.retain(|users| users.iter().all(|entry| settled.contains(&entry.name)));
        packs.sort_by_key(|users| users.iter().map(|entry| entry.history.last_arrival).min());
        packs
    }

    fn can_repack(&self, users: &Users) -> bool {
        let keys = users[0].pack_object().map(|pack| pack.keys()).unwrap_or_default();
        !keys.iter().any(|key| self.broken.contains(key))
    }

    /// A pack that is mostly the filters of segments that are gone.
    pub fn sparse_pack<'e>(&self, packs: &[Users<'e>]) -> Option<Users<'e>> {
        packs.iter().find(|users| is_sparse(users) && self.can_repack(users)).cloned()
    }

    /// The entries of the most packs, from the smallest up, that grow by `growth` when joined.
    pub fn packs_to_join<'e>(&self, packs: &[Users<'e>], growth: f64) -> Option<Users<'e>> {
        let mut packs: Vec<&Users> = packs.iter().filter(|users| self.can_repack(users)).collect();
        packs.sort_by_key(|users| live_bytes(users));
        let (mut bytes, mut entries, mut count) = (0, 0, 0);
        for (index, users) in packs.iter().take(MAX_INPUTS).enumerate() {
            bytes += live_bytes(users);
            entries += users.len();
            if bytes > self.limits.pack_bytes || entries > self.limits.page_entries * 2 {
                break;
            }
            if bytes as f64 >= live_bytes(users) as f64 * growth {
                count = index + 1;
            }
        }
        (count > 1).then(|| packs[..count].iter().flat_map(|users| users.iter().copied()).collect())
    }

    /// The first of `packs` that together fill a page, if they do.
    pub fn page_of<'p, 'e>(&self, packs: &'p [Users<'e>]) -> Option<&'p [Users<'e>]> {
        let mut entries = 0;
        let last = packs.iter().position(|users| {
            entries += users.len();
            entries >= self.limits.page_entries
        })?;
        Some(&packs[..=last])
    }
}
