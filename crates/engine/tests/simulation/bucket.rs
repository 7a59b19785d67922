//! The objects as they really are, and the rules that every change to them must keep.
//!
//! A search notices a broken rule only if it comes at the wrong moment. This notices it every time.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};

use futures::FutureExt;
use kerf_catalog::{Entry, HEAD_KEY, Head, Host, MemoryStore, Name, Object, PageEntry};

use crate::world::{Milestone, World};

#[derive(Default)]
pub struct Bucket {
    pub objects: MemoryStore,
    /// The last that was swapped in.
    pub head: RefCell<Head>,
    /// When a head that was over its size limit was last replaced.
    pub last_oversize: Cell<Option<i64>>,
    /// Whether a Digest has acknowledged anything. Until then it may renew the incarnation.
    pub is_claimed: Cell<bool>,
    pub grace: i64,
    /// For each object that a head has listed, when that ended, if it has.
    pub listed_until: RefCell<BTreeMap<Name, Option<i64>>>,
}

/// The result of a call to a [`MemoryStore`], which never waits.
pub fn at_once<T>(call: impl Future<Output = T>) -> T {
    call.now_or_never().expect("memory does not wait")
}

impl Bucket {
    /// Those of the pages too.
    pub fn entries(&self) -> Vec<Entry> {
        let head = self.head.borrow();
        let read = |page: &PageEntry| {
            let entries = at_once(page.read(&self.objects));
            require!(entries.is_ok(), "a listed page is lost: {entries:?}");
            entries.unwrap_or_default()
        };
        head.pages.iter().flat_map(read).chain(head.entries.iter().cloned()).collect()
    }

    fn listed(&self) -> Vec<Object> {
        let of_entry = |entry: Entry| [Some(Object::Segment(entry.name)), entry.pack_object()];
        let head = self.head.borrow();
        let pages = head.pages.iter().map(|page| Object::Page(page.name));
        self.entries().into_iter().flat_map(of_entry).flatten().chain(pages).collect()
    }

    /// The keys of all that a search may read.
    pub fn listed_keys(&self) -> BTreeSet<String> {
        self.listed().into_iter().flat_map(Object::keys).chain([HEAD_KEY.to_owned()]).collect()
    }

    pub fn judge_deletion(&self, key: &str, now: i64) {
        if let Some(until) = self.listed_until.borrow().get(&Name::in_key(key).unwrap()) {
            let unlisted_for = until.map(|until| now - until);
            require!(
                unlisted_for >= Some(self.grace),
                "{key} is deleted within its grace: unlisted for {unlisted_for:?} ns"
            );
        }
    }

    /// Takes note of a head that has just been swapped in.
    pub fn judge_swap(&self, world: &World, new: Head) {
        let old = self.head.replace(new);
        let new = self.head.borrow();
        world.note(format_args!(
            "head {} of {:x}: watermark {}, {} events, {} entries, {} pages, {} retired",
            new.commits,
            new.incarnation,
            new.watermark,
            new.totals().events,
            new.entries.len(),
            new.pages.len(),
            new.retired.len()
        ));
        let is_renewed = new.incarnation != old.incarnation;
        require!(!(is_renewed && self.is_claimed.get()), "the incarnation changes under a Digest");
        if (&new.entries, &new.pages) != (&old.entries, &old.pages) {
            self.judge_listing(&new, world.now());
        }
        if old.settings.retention_bytes.is_some_and(|most| old.totals().stored_bytes > most) {
            self.last_oversize.set(Some(world.now()));
        }
        Self::mark_milestones(world, &old, &new);
    }

    /// What leaves the catalog must be retired, or a sweep could take it at once, as an orphan.
    fn judge_listing(&self, head: &Head, now: i64) {
        let listed: BTreeSet<Name> = self.listed().into_iter().map(Object::name).collect();
        let mut listed_until = self.listed_until.borrow_mut();
        for (name, until) in listed_until.iter_mut() {
            if until.is_none() && !listed.contains(name) {
                let mut retired = head.retired.iter().flat_map(|it| &it.objects);
                require!(retired.any(|it| it.name() == *name), "{name:x?} leaves without a grace");
                *until = Some(now);
            }
        }
        listed_until.extend(listed.into_iter().map(|name| (name, None)));
    }

    fn mark_milestones(world: &World, old: &Head, new: &Head) {
        let is_repacked = |entry: &Entry| {
            old.entries.iter().any(|it| it.name == entry.name && it.pack != entry.pack)
        };
        let has_parts = |entry: &Entry| entry.meta.filters.pack_parts() > Some(1);
        let has_shrunk = new.totals().events < old.totals().events;
        for (is_reached, milestone) in [
            (new.pages.len() > old.pages.len(), Milestone::Paging),
            (new.pages.len() == old.pages.len() && new.pages != old.pages, Milestone::PageRewrite),
            (new.entries.iter().any(is_repacked), Milestone::Repack),
            (new.entries.iter().any(has_parts), Milestone::PackInParts),
            (new.retired.len() < old.retired.len(), Milestone::Purge),
            (new.floor > old.floor, Milestone::FloorRaised),
            (new.has_digest && !old.has_digest && old.watermark > 0, Milestone::Takeover),
            (has_shrunk && new.settings.retention.is_some(), Milestone::ExpiryByAge),
            (has_shrunk && new.settings.retention_bytes.is_some(), Milestone::ExpiryBySize),
        ] {
            world.reach_if(is_reached && world.is_stormy(), milestone);
        }
    }
}
