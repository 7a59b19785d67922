//! Splitting groups by the values of some fields, and putting the new groups in order.

use std::cell::OnceCell;
use std::cmp::Ordering;

use kerf_segment::{Keys, Mask, Strings};

use super::key_table::KeyTable;
use super::{Groups, Inputs, LEFT_OUT, Pairs, WHOLE};
use crate::row::Value;
use crate::run::{Budget, OverBudget};
use crate::wire::{Carried, Wire};

/// A field to group by.
#[derive(Clone, Copy)]
pub(crate) struct Key {
    pub slot: usize,
    pub is_number: bool,
}

/// Numbers the combinations of its keys within each group of the function around it, its parent.
pub(crate) struct Grouper {
    keys: Vec<(Key, KeyTable)>,
    /// Each key after the first is paired with the combination of those before it.
    joins: Vec<Pairs>,
    /// Parents paired with combinations. Where nothing groups the rows already, a combination is a group.
    nesting: Option<Pairs>,
    /// Nested groups in order of their parents, once all rows are in.
    by_parent: OnceCell<Vec<u32>>,
}

impl Grouper {
    /// `keys` is not empty.
    pub fn new(keys: &[Key]) -> Self {
        Grouper {
            keys: keys.iter().map(|&key| (key, KeyTable::default())).collect(),
            joins: keys[1..].iter().map(|_| Pairs::needing_either()).collect(),
            nesting: None,
            by_parent: OnceCell::new(),
        }
    }

    /// One more than the highest group.
    pub fn count(&self) -> usize {
        let last_pairs = self.nesting.as_ref().or(self.joins.last());
        last_pairs.map_or(self.keys[0].1.count(), Pairs::count)
    }

    /// Which key has the most values.
    pub fn widest_key(&self) -> usize {
        (0..self.keys.len()).max_by_key(|&at| self.keys[at].1.count()).unwrap_or(0)
    }

    /// A grouper of only the `kept` groups, which have no parents; and its group for each of this one's.
    pub fn narrowed(
        &self,
        kept: &[u32],
        budget: &mut Budget,
    ) -> Result<(Grouper, Groups), OverBudget> {
        let keys: Vec<Key> = self.keys.iter().map(|(key, _)| *key).collect();
        let (mut inputs, mut scratch) = (Inputs::default(), Vec::new());
        let nothing = (Mask::default(), Keys::Coded { codes: Vec::new(), entries: Strings::new() });
        inputs.keys.resize(keys.iter().map(|key| key.slot + 1).max().unwrap_or(0), nothing);
        for (at, (key, table)) in self.keys.iter().enumerate() {
            let mut entries = Strings::new();
            let holders = Mask::from_fn(kept.len(), |row| {
                table
                    .text(self.key_id(kept[row], at), &mut scratch)
                    .map(|text| entries.push(text))
                    .is_some()
            });
            inputs.keys[key.slot] =
                (holders, Keys::Coded { codes: (0..entries.len() as u32).collect(), entries });
        }
        let mut narrowed = Grouper::new(&keys);
        let groups = narrowed.assign(&inputs, &Groups::UNGROUPED, budget)?;
        let mut ids = vec![LEFT_OUT; self.count()];
        kept.iter()
            .zip(groups.ids.iter().flatten())
            .for_each(|(&old, &new)| ids[old as usize] = new);
        Ok((narrowed, Groups { ids: Some(ids), count: groups.count }))
    }

    pub fn assign(
        &mut self,
        inputs: &Inputs,
        parents: &Groups,
        budget: &mut Budget,
    ) -> Result<Groups, OverBudget> {
        let mut groups = Groups::UNGROUPED;
        for (at, (key, table)) in self.keys.iter_mut().enumerate() {
            let ids = table.ids(&inputs.keys[key.slot], budget)?;
            groups = match at.checked_sub(1) {
                None => Groups { ids: Some(ids), count: table.count() },
                Some(join) => self.joins[join].join(&groups, ids, table.count(), budget)?,
            };
        }
        if parents.ids.is_none() {
            return Ok(groups);
        }
        let nesting = self.nesting.get_or_insert_with(Pairs::needing_both);
        nesting.join(parents, groups.ids.unwrap_or_default(), groups.count, budget)
    }

    /// This side's group for each group of `other`.
    pub fn merge(
        &mut self,
        other: &Grouper,
        parents: &Groups,
        budget: &mut Budget,
    ) -> Result<Groups, OverBudget> {
        let mut groups = Groups::UNGROUPED;
        for (at, ((_, table), (_, theirs))) in self.keys.iter_mut().zip(&other.keys).enumerate() {
            let ids = table.merge(theirs, budget)?;
            groups = match at.checked_sub(1) {
                None => Groups { ids: Some(ids), count: table.count() },
                Some(join) => {
                    let right = |id: u32| ids[id as usize];
                    self.joins[join].merge(&other.joins[join], &groups, right, budget)?
                }
            };
        }
        let Some(theirs) = &other.nesting else { return Ok(groups) };
        let ids = groups.ids.unwrap_or_default();
        let nesting = self.nesting.get_or_insert_with(Pairs::needing_both);
        nesting.merge(theirs, parents, |id| ids[id as usize], budget)
    }

    pub fn carry(&mut self, wire: &mut Wire) -> Carried {
        self.keys.iter_mut().try_for_each(|(_, table)| table.carry(wire))?;
        wire.carry(&mut self.joins)?;
        wire.carry(&mut self.nesting)
    }

    /// The group around `group`.
    pub fn parent(&self, group: u32) -> u32 {
        self.nesting.as_ref().map_or(WHOLE, |nesting| nesting.sides(group).0)
    }

    /// The groups inside `parent`.
    pub fn children(&self, parent: u32) -> impl Iterator<Item = u32> {
        let all = 1..self.count() as u32;
        let (top_level, nested) = match &self.nesting {
            None if parent == WHOLE => (all, &[][..]),
            None => (0..0, &[][..]),
            Some(nesting) => {
                let parent_of = |group: &u32| nesting.sides(*group).0;
                let sorted = self.by_parent.get_or_init(|| {
                    let mut keys: Vec<u64> = all
                        .map(|group| u64::from(parent_of(&group)) << 32 | u64::from(group))
                        .collect();
                    keys.sort_unstable();
                    keys.into_iter().map(|key| key as u32).collect()
                });
                let later = &sorted[sorted.partition_point(|group| parent_of(group) < parent)..];
                (0..0, &later[..later.partition_point(|group| parent_of(group) == parent)])
            }
        };
        top_level.chain(nested.iter().copied())
    }

    /// The `limit` groups of `parent` that rank highest, largest first and then by key. Free the list when done.
    pub fn largest(
        &self,
        parent: u32,
        limit: usize,
        rank: impl Fn(u32) -> Option<f64>,
        budget: &mut Budget,
    ) -> Result<Vec<(f64, u32)>, OverBudget> {
        let mut scratch = [Vec::new(), Vec::new()];
        let mut order = |a: &(f64, u32), b: &(f64, u32)| {
            b.0.total_cmp(&a.0).then_with(|| self.compare_keys(a.1, b.1, &mut scratch))
        };
        let (mut best, mut bar) = (Vec::new(), f64::NEG_INFINITY);
        for group in self.children(parent) {
            let rank = rank(group).unwrap_or(f64::NEG_INFINITY);
            if rank >= bar {
                budget.push(&mut best, (rank, group))?;
                if best.len() > limit.saturating_mul(2) {
                    bar = best.select_nth_unstable_by(limit, &mut order).1.0;
                    best.truncate(limit);
                }
            }
        }
        if budget.left_bytes() >= (best.len() * size_of::<(u64, f64, u32)>()) as u64 {
            // Most groups tie with many others, and comparing their keys spells both each time.
            let mut text = Vec::new();
            let mut keyed: Vec<_> =
                best.iter().map(|&own| (self.key_start(own.1, &mut text), own)).collect();
            keyed.sort_unstable_by(|(x, a), (y, b)| {
                b.0.total_cmp(&a.0).then(x.cmp(y)).then_with(|| order(a, b))
            });
            best.iter_mut().zip(keyed).for_each(|(own, (_, sorted))| *own = sorted);
        } else {
            best.sort_unstable_by(order);
        }
        best.truncate(limit);
        Ok(best)
    }

    /// A group's id in the table of its `at`th key.
    fn key_id(&self, group: u32, at: usize) -> u32 {
        let combination = self.nesting.as_ref().map_or(group, |nesting| nesting.sides(group).1);
        let through = self.joins[at..].iter().rfold(combination, |id, join| join.sides(id).0);
        at.checked_sub(1).map_or(through, |join| self.joins[join].sides(through).1)
    }

    /// The first bytes of a group's first key, as a number that sorts as they do.
    fn key_start(&self, group: u32, scratch: &mut Vec<u8>) -> u64 {
        self.keys[0].1.text(self.key_id(group, 0), scratch).map_or(u64::MAX, |text| {
            u64::from_be_bytes(std::array::from_fn(|at| text.get(at).copied().unwrap_or(0)))
        })
    }

    /// Text order, with a missing key last.
    fn compare_keys(&self, a: u32, b: u32, [left, right]: &mut [Vec<u8>; 2]) -> Ordering {
        let mut orders = self.keys.iter().enumerate().map(|(at, (_, table))| {
            let a = table.text(self.key_id(a, at), left);
            let b = table.text(self.key_id(b, at), right);
            (a.is_none(), a).cmp(&(b.is_none(), b))
        });
        orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
    }

    /// The values of a group's keys.
    pub fn cells(&self, group: u32) -> Vec<Option<Value>> {
        let mut scratch = Vec::new();
        let cells = self.keys.iter().enumerate().map(|(at, (key, table))| {
            let text = table.text(self.key_id(group, at), &mut scratch)?;
            Some(Value::shown(text, key.is_number))
        });
        cells.collect()
    }
}
