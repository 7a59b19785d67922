//! What maintenance does next, in order of urgency.

use kerf_catalog::{Entry, Head, PageEntry, Store, by_pack};

use super::packs::{LAST_GROWTH, TIER_GROWTH};
use super::shelf::{Action, Edit};
use super::{Pace, Rules};
use crate::Result;

type Choice<'e> = Option<(Action, Vec<&'e Entry>)>;

const WHOLE: Action = Action::Compact(i64::MIN);

impl Rules<'_> {
    /// The next edit that is due.
    pub async fn next_edit(&self, store: &impl Store, head: &Head) -> Result<Option<Edit>> {
        let edit = |page, entries, choice: Choice| {
            choice.map(|(action, inputs)| Edit::new(page, entries, action, &inputs))
        };
        let excess_bytes = self.excess_bytes(head);
        // Compaction may bring the size down by itself, so it goes first unless it is far behind. A lone
        // `kerf compact` always catches up.
        let is_far_over = self.pace == Pace::Scheduled
            && self
                .settings
                .retention_bytes
                .is_some_and(|most| excess_bytes > most.saturating_mul(3));
        if let Some(edit) = edit(None, &head.entries, self.expiry(&head.entries)) {
            return Ok(Some(edit));
        }
        if let Some(edit) =
            self.in_pages(store, head, |page| page.oldest < self.cutoff(), Self::expiry).await?
        {
            return Ok(Some(edit));
        }
        if !is_far_over
            && !self.is_discouraged
            && let Some(edit) = edit(None, &head.entries, self.upkeep(&head.entries))
        {
            return Ok(Some(edit));
        }
        if excess_bytes > 0 {
            return self.shrink(store, head, excess_bytes).await;
        }
        if self.is_discouraged {
            return Ok(None);
        }
        let is_stale = |page: &PageEntry| {
            page.has_sparse_pack || page.compression != Some(self.settings.compression)
        };
        self.in_pages(store, head, is_stale, Self::renewal).await
    }

    async fn in_pages(
        &self,
        store: &impl Store,
        head: &Head,
        may_be_due: impl Fn(&PageEntry) -> bool,
        choose: impl for<'e> Fn(&Self, &'e [Entry]) -> Choice<'e>,
    ) -> Result<Option<Edit>> {
        for page in self.readable(head).filter(|page| may_be_due(page)) {
            let entries = page.read(store).await?;
            if let Some((action, inputs)) = choose(self, &entries) {
                return Ok(Some(Edit::new(Some(page), &entries, action, &inputs)));
            }
        }
        Ok(None)
    }

    fn readable<'h>(&self, head: &'h Head) -> impl Iterator<Item = &'h PageEntry> {
        head.pages.iter().filter(|page| !self.broken.contains(&page.name.page_key()))
    }

    fn expiry<'e>(&self, entries: &'e [Entry]) -> Choice<'e> {
        match self.expired(entries) {
            expired if expired.is_empty() => {
                Some((Action::Compact(self.cutoff()), vec![self.held_back(entries)?]))
            }
            expired => Some((Action::Drop, expired)),
        }
    }

    /// Paging, packs and merges, among `head`'s own entries.
    fn upkeep<'e>(&self, entries: &'e [Entry]) -> Choice<'e> {
        let packs = self.settled_packs(entries);
        let join = |packs, growth| Some((Action::Repack, self.packs_to_join(packs, growth)?));
        if let Some(page) = self.page_of(&packs) {
            return join(page, LAST_GROWTH).or_else(|| Some((Action::Page, page.concat())));
        }
        join(&packs, TIER_GROWTH)
            .or_else(|| Some((WHOLE, self.due_merge(entries)?)))
            .or_else(|| Some((WHOLE, vec![self.due_recompression(entries)?])))
            .or_else(|| Some((Action::Repack, self.sparse_pack(&packs)?)))
            .or_else(|| join(&packs, LAST_GROWTH).filter(|_| self.pace != Pace::Scheduled))
    }

    /// What a page needs after a change of `compression`, or after some of it has expired.
    fn renewal<'e>(&self, entries: &'e [Entry]) -> Choice<'e> {
        let packs = by_pack(entries);
        let join = |growth| Some((Action::Repack, self.packs_to_join(&packs, growth)?));
        join(TIER_GROWTH)
            .or_else(|| Some((WHOLE, vec![self.due_recompression(entries)?])))
            .or_else(|| Some((Action::Repack, self.sparse_pack(&packs)?)))
    }

    /// Drops the oldest segments, from the shelf that has them.
    async fn shrink(
        &self,
        store: &impl Store,
        head: &Head,
        excess_bytes: u64,
    ) -> Result<Option<Edit>> {
        // An unreadable page may hold the oldest, and nothing younger may go in their place.
        let in_head = head.entries.iter().map(Entry::oldest).min().map(|oldest| (oldest, None));
        let mut shelves: Vec<_> =
            head.pages.iter().map(|page| (page.oldest, Some(page))).chain(in_head).collect();
        shelves.sort_by_key(|(oldest, _)| *oldest);
        let until = shelves.get(1).map_or(i64::MAX, |(oldest, _)| *oldest);
        let page = shelves.first().and_then(|(_, page)| *page);
        let entries = match page {
            Some(page) if self.broken.contains(&page.name.page_key()) => return Ok(None),
            Some(page) => page.read(store).await?,
            None => head.entries.clone(),
        };
        let mut oldest = self.oldest(&entries, excess_bytes, until);
        let freed_bytes: u64 = oldest.iter().map(|entry| self.counted_bytes(entry)).sum();
        Ok(Some(
            match oldest.pop_if(|last| freed_bytes >= excess_bytes && self.is_too_coarse(last)) {
                Some(last) if oldest.is_empty() => Edit::new(page, &entries, WHOLE, &[last]),
                _ => Edit::new(page, &entries, Action::Drop, &oldest),
            },
        ))
    }
}
