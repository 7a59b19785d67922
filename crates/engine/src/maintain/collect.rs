//! Deletes objects: those that were replaced, and orphans, which were never listed.

use std::collections::BTreeMap;

use kerf_catalog::{Change, Entry, Guard, Head, Host, Name, OBJECTS, Retired, Store, Sweep};

use super::{Pace, Rules};
use crate::repository::{delete, head};
use crate::{DAY, HOUR, Repository, Result};

/// Each is a request to the store.
const MAX_DELETIONS: usize = 1000;
/// A sweep reads the whole catalog for each batch of keys, so a batch is many lists.
const SWEPT_KEYS: usize = 10_000;

impl Rules<'_> {
    /// The first of the retired objects that are past their grace, if enough are to be worth a commit.
    pub fn due_purge<'h>(&self, head: &'h Head) -> &'h [Retired] {
        let grace = if Guard::Grace.is_on() { self.limits.grace } else { 0 };
        let patience = if self.pace == Pace::Scheduled { grace } else { 0 };
        let mut objects = 0;
        let is_due = |retired: &&Retired| {
            let wait = if objects == 0 { grace + patience } else { grace };
            let has_room = objects < MAX_DELETIONS;
            objects += retired.objects.len();
            has_room && (wait == 0 || retired.time + wait <= self.now)
        };
        &head.retired[..head.retired.iter().take_while(is_due).count()]
    }

    /// Those of `due` whose grace is known to be over. That of the last commit's objects only starts
    /// with the next, which is then the purge's own.
    pub fn surely_due<'h>(&self, head: &Head, due: &'h [Retired]) -> &'h [Retired] {
        &due[..due.partition_point(|it| it.commit < head.commits || self.limits.grace == 0)]
    }

    pub fn is_sweep_due(&self, head: &Head) -> bool {
        let interval = if self.pace == Pace::Scheduled { DAY } else { HOUR };
        !head.sweep.after.is_empty()
            || head.sweep.time + interval.min(self.limits.orphan_age) <= self.now
    }
}

/// Returns how many objects it deleted.
pub(super) async fn purge<S: Store>(
    repository: Repository<'_, S>,
    host: &impl Host,
    due: &[Retired],
) -> Result<u64> {
    let keys: Vec<String> =
        due.iter().flat_map(|it| &it.objects).flat_map(|it| it.keys()).collect();
    let count = keys.len() as u64;
    delete(repository.store, keys).await?;
    let last_commit = due.last().map_or(0, |retired| retired.commit);
    repository.commit(host, Change::Forget(last_commit)).await.map(|()| count)
}

/// Deletes the orphans among the next batch of keys, and returns their number.
///
/// The floor is committed first. From then on no object below it can be added, so one that the
/// catalog does not have now it will never have.
pub(super) async fn sweep<S: Store>(
    repository: Repository<'_, S>,
    host: &impl Host,
    after: &str,
    floor: i64,
) -> Result<u64> {
    let store = repository.store;
    let keys = store.list(OBJECTS, after, SWEPT_KEYS).await?;
    let after = keys.get(SWEPT_KEYS - 1).cloned().unwrap_or_default();
    repository
        .commit(host, Change::Sweep { floor, progress: Sweep { after, time: host.now() } })
        .await?;

    let head = head(store).await?;
    let mut orphans: BTreeMap<Name, Vec<String>> = BTreeMap::new();
    for key in keys {
        if let Some(name) = Name::in_key(&key).filter(|name| name.time() < head.floor) {
            orphans.entry(name).or_default().push(key);
        }
    }
    let names = |entries: &[Entry]| -> Vec<Name> {
        entries.iter().flat_map(|entry| [Some(entry.name), entry.pack]).flatten().collect()
    };
    let retired = head.retired.iter().flat_map(|it| &it.objects).map(|object| object.name());
    let pages =
        head.pages.iter().map(|page| page.name).chain(head.assets.iter().map(|it| it.object));
    names(&head.entries)
        .into_iter()
        .chain(retired)
        .chain(pages)
        .for_each(|name| _ = orphans.remove(&name));
    for page in &head.pages {
        if orphans.is_empty() {
            break;
        }
        names(&page.read(store).await?).iter().for_each(|name| _ = orphans.remove(name));
    }
    let keys: Vec<String> = orphans.into_values().flatten().take(MAX_DELETIONS * 2).collect();
    let count = keys.len() as u64;
    delete(store, keys).await.map(|()| count)
}
