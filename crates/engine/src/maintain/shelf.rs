//! A shelf is `head`'s own entries, or one page's. Each commit of maintenance changes one.

use std::collections::BTreeSet;

use kerf_catalog::{Entry, Host, Name, Object, PageEntry, Replacement, Store, Totals};

use super::Rules;
use super::compact::compact;
use crate::Result;
use crate::rewrite::Rewrite;

/// What to do with some of a shelf's entries.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Action {
    /// Forget them.
    Drop,
    /// Merge their events from this time on.
    Compact(i64),
    /// Move their filters to one pack.
    Repack,
    /// Move them from `head` to a page.
    Page,
}

pub(super) struct Edit {
    pub action: Action,
    pub inputs: Vec<Entry>,
    /// The shelf's other entries.
    others: Vec<Entry>,
    page: Option<Name>,
}

impl Edit {
    pub fn new(
        page: Option<&PageEntry>,
        shelf: &[Entry],
        action: Action,
        inputs: &[&Entry],
    ) -> Self {
        let taken: BTreeSet<Name> = inputs.iter().map(|entry| entry.name).collect();
        let (inputs, others) = shelf.iter().cloned().partition(|entry| taken.contains(&entry.name));
        Self { action, inputs, others, page: page.map(|page| page.name) }
    }

    /// Uploads all that it needs, and gives the change that would make it so, and how many of the
    /// inputs' events that keeps.
    pub async fn prepare<S: Store, H: Host>(
        &self,
        store: &S,
        host: &H,
        rules: &Rules<'_>,
    ) -> Result<(Replacement, u64)> {
        let mut rewrite = Rewrite::new(store, host, rules.limits, Some(rules.settings.compression));
        let mut new_page = None;
        let uploads = async {
            match self.action {
                Action::Drop => {}
                Action::Compact(first_time) => {
                    let inputs: Vec<&Entry> = self.inputs.iter().collect();
                    compact(store, &mut rewrite, rules, &inputs, first_time).await?;
                }
                Action::Repack => {
                    rewrite.reserve_for_pack(&self.inputs).await?;
                    rewrite.pack(self.inputs.clone(), None).await?;
                }
                Action::Page => rewrite.written.entries.clone_from(&self.inputs),
            }
            let paged = match (self.page, self.action) {
                (Some(_), _) => [&self.others[..], &rewrite.written.entries].concat(),
                (None, Action::Page) => self.inputs.clone(),
                (None, _) => Vec::new(),
            };
            if !paged.is_empty() {
                let (page, object) = PageEntry::write(rewrite.name(Object::Page), &paged);
                store.create(&page.name.page_key(), object).await?;
                new_page = Some(page);
            }
            Ok(())
        };
        let outcome = uploads.await;
        let written = rewrite.finish(outcome).await?;

        let objects = |entry: &Entry| [Some(Object::Segment(entry.name)), entry.pack_object()];
        let mut retired: BTreeSet<Object> =
            self.inputs.iter().flat_map(objects).flatten().collect();
        for kept in self.others.iter().chain(&written.entries).flat_map(objects).flatten() {
            retired.remove(&kept);
        }
        retired.extend(self.page.map(Object::Page));
        let in_head = self.inputs.iter().filter(|_| self.page.is_none());
        let kept_events = Totals::of(&written.entries).events;
        let replacement = Replacement {
            old_entries: in_head.map(|entry| (entry.name, entry.pack)).collect(),
            old_page: self.page,
            new_entries: if new_page.is_some() { Vec::new() } else { written.entries },
            new_page,
            uploaded: written.objects,
            retired: retired.into_iter().collect(),
        };
        Ok((replacement, kept_events))
    }
}
