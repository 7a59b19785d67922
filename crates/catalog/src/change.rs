//! Every way in which `head` changes, and what each requires of the head that it finds.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::{
    Asset, AssetKind, CatalogError, Entry, Guard, Head, Name, Object, Outcome, PageEntry, Setting,
    Staged, Sweep,
};

/// One commit's effect.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Change {
    /// Creates the repository if there is none.
    Open,
    /// Creates the repository if there is none, and says who numbers its events from now on.
    Claim {
        /// A Digest, or else whoever commits.
        by_digest: bool,
        /// Its new incarnation, if its history may have forked.
        incarnation: Option<u64>,
    },
    /// Gives it to a Digest in a new incarnation, unless it has had another since the Digest looked.
    Reclaim {
        /// The incarnation that the Digest saw.
        old: u64,
        /// The one that takes its place.
        new: u64,
    },
    /// Changes some settings.
    Configure(Vec<Setting>),
    /// Replaces or removes what has this kind and name.
    SetAsset(AssetKind, String, Option<Asset>),
    /// Numbers the events of these segments, and lists them.
    Append(Vec<Staged>),
    /// Lists segments whose events a Digest has numbered.
    Flush {
        /// The incarnation that the numbers belong to.
        incarnation: u64,
        /// The number before the first of them.
        after: u64,
        /// The segments.
        entries: Vec<Entry>,
    },
    /// Compaction, paging or retention.
    Replace(Replacement),
    /// Forgets the objects that commits up to this one retired, now that they are deleted.
    Forget(u64),
    /// Raises the floor, before anything below it is collected.
    Sweep {
        /// The new floor.
        floor: i64,
        /// How far the search for orphans will have come.
        progress: Sweep,
    },
    /// Records how maintenance went.
    Report(Outcome),
    /// Another change, and with it a new version of an asset, unless that has changed since it was read.
    WithAsset {
        /// The other change.
        change: Box<Change>,
        /// The version that was read.
        old: Option<Name>,
        /// The one that takes its place.
        new: Asset,
    },
}

/// Entries and pages that leave `head`, and those that take their place.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Replacement {
    /// Each entry that leaves, by its name and its pack's.
    pub old_entries: Vec<(Name, Option<Name>)>,
    /// The page that leaves.
    pub old_page: Option<Name>,
    /// The entries that come.
    pub new_entries: Vec<Entry>,
    /// The page that comes.
    pub new_page: Option<PageEntry>,
    /// What was uploaded for this change.
    pub uploaded: Vec<Object>,
    /// What nothing refers to after it.
    pub retired: Vec<Object>,
}

impl Change {
    /// The objects that it lists for the first time.
    pub fn uploads(&self) -> Vec<Object> {
        match self {
            Self::Append(segments) => segments.iter().map(|it| Object::Segment(it.name)).collect(),
            Self::Flush { entries, .. } => {
                entries.iter().map(|it| Object::Segment(it.name)).collect()
            }
            Self::SetAsset(_, _, Some(asset)) => vec![Object::Asset(asset.object)],
            Self::WithAsset { change, new, .. } => {
                [change.uploads(), vec![Object::Asset(new.object)]].concat()
            }
            Self::Replace(replacement) => replacement.uploaded.clone(),
            _ => Vec::new(),
        }
    }

    pub(crate) fn creates(&self) -> bool {
        matches!(self, Self::Open | Self::Claim { .. })
    }

    /// `head.commits` is this commit's number already.
    pub(crate) fn apply(&self, head: &mut Head, now: i64) -> Result<(), CatalogError> {
        if Guard::Floor.is_on() && self.uploads().iter().any(|it| it.name().time() < head.floor) {
            return Err(CatalogError::BelowFloor);
        }
        // A swap may land long after it was made. Only the next commit knows a time by which it had.
        if let Some(last) = head.retired.last_mut().filter(|it| it.commit + 1 == head.commits) {
            last.time = last.time.max(now);
        }
        match self {
            Self::Open => {}
            &Self::Claim { by_digest, incarnation } => {
                head.has_digest = by_digest;
                head.incarnation = incarnation.unwrap_or(head.incarnation);
            }
            &Self::Reclaim { old, new } => {
                // A Digest that has been replaced may still be trying, under its successor's queue.
                if head.incarnation != old {
                    return Err(CatalogError::Conflict);
                }
                (head.has_digest, head.incarnation) = (true, new);
            }
            Self::Configure(settings) => {
                settings.iter().for_each(|it| head.settings.set(it.clone()))
            }
            Self::SetAsset(kind, name, new) => {
                // A call that runs twice must not bring back what a later one has retired.
                let retired = head.retired.iter().flat_map(|it| &it.objects);
                if retired.into_iter().any(|object| self.uploads().contains(object)) {
                    return Ok(());
                }
                let at = head.assets.binary_search_by_key(&(*kind, name), |it| (it.kind, &it.name));
                let place = at.map_or_else(|at| at..at, |at| at..at + 1);
                let old = head.assets.splice(place, new.clone()).next();
                let replaced = old.filter(|old| Some(old) != new.as_ref());
                head.retire(replaced.iter().map(|old| Object::Asset(old.object)).collect(), now);
            }
            Self::Append(segments) => {
                head.entries.extend(Entry::number(segments, head.watermark, now));
                head.watermark += segments.iter().map(|it| it.meta.events).sum::<u64>();
            }
            Self::Flush { incarnation, after, entries } => {
                if (*incarnation, *after) != (head.incarnation, head.watermark)
                    && Guard::Watermark.is_on()
                {
                    return Err(CatalogError::Conflict);
                }
                head.entries.extend_from_slice(entries);
                head.watermark = head
                    .watermark
                    .max(after + entries.iter().map(|it| it.meta.events).sum::<u64>());
            }
            Self::Replace(replacement) => replacement.apply(head, now)?,
            Self::Forget(commit) => head.retired.retain(|retired| retired.commit > *commit),
            Self::Sweep { floor, progress } => {
                head.floor = head.floor.max(*floor);
                head.sweep = progress.clone();
            }
            Self::Report(outcome) => head.maintenance = Some(outcome.clone()),
            Self::WithAsset { change, old, new } => {
                if head.asset(new.kind, &new.name).map(|asset| asset.object) != *old {
                    return Err(CatalogError::Conflict);
                }
                change.apply(head, now)?;
                Self::SetAsset(new.kind, new.name.clone(), Some(new.clone())).apply(head, now)?;
            }
        }
        Ok(())
    }
}

impl Replacement {
    fn apply(&self, head: &mut Head, now: i64) -> Result<(), CatalogError> {
        let leaving: BTreeMap<Name, Option<Name>> = self.old_entries.iter().copied().collect();
        let count = |head: &Head| head.entries.len() + head.pages.len();
        let before = count(head);
        let leaves = |entry: &mut Entry| leaving.get(&entry.name) == Some(&entry.pack);
        let left: Vec<Entry> = head.entries.extract_if(.., leaves).collect();
        head.pages.retain(|page| Some(page.name) != self.old_page);
        let expected = leaving.len() + usize::from(self.old_page.is_some());
        if before - count(head) != expected && Guard::LiveInputs.is_on() {
            return Err(CatalogError::Conflict);
        }
        head.entries.extend_from_slice(&self.new_entries);
        head.pages.extend(self.new_page.clone());
        let mut retired: BTreeSet<Object> = self.retired.iter().copied().collect();
        if self.new_page.is_none() {
            // Two replacements may each take some users of a pack, and each see the other's stay.
            let used: BTreeSet<Name> = head.entries.iter().filter_map(|entry| entry.pack).collect();
            let packs = left.iter().filter_map(Entry::pack_object);
            retired.extend(packs.filter(|pack| !used.contains(&pack.name())));
        }
        head.retire(retired.into_iter().collect(), now);
        Ok(())
    }
}
