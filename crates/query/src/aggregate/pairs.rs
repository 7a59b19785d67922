//! Numbering pairs of ids, which is how several keys, nested groups and a chart's cells become one group.

use foldhash::fast::FixedState;
use hashbrown::HashMap;
use serde::{Deserialize, Serialize};

use super::key_table::ENTRY_BYTES;
use super::{Groups, LEFT_OUT};
use crate::run::{Budget, OverBudget};

const UNSEEN: u32 = u32::MAX;

/// Gives each pair a number from 1.
#[derive(Serialize, Deserialize)]
pub(crate) struct Pairs {
    /// Whether a pair is left out when one side is, or only when both are.
    needs_both: bool,
    #[serde(skip)]
    ids: HashMap<(u32, u32), u32, FixedState>,
    /// By id, less one.
    pairs: Vec<(u32, u32)>,
}

impl Pairs {
    pub fn needing_both() -> Self {
        Pairs { needs_both: true, ids: HashMap::default(), pairs: Vec::new() }
    }

    pub fn needing_either() -> Self {
        Pairs { needs_both: false, ..Pairs::needing_both() }
    }

    /// One more than the highest id.
    pub fn count(&self) -> usize {
        self.pairs.len() + 1
    }

    pub fn sides(&self, id: u32) -> (u32, u32) {
        id.checked_sub(1).map_or((LEFT_OUT, LEFT_OUT), |at| self.pairs[at as usize])
    }

    pub fn find(&self, left: u32, right: u32) -> Option<u32> {
        self.ids.get(&(left, right)).copied()
    }

    /// The pair of each row. `rights` are below `right_count`, and the ids take their place.
    pub fn join(
        &mut self,
        lefts: &Groups,
        mut rights: Vec<u32>,
        right_count: usize,
        budget: &mut Budget,
    ) -> Result<Groups, OverBudget> {
        let rows = kerf_segment::Mask::all(rights.len());
        let possible = lefts.count as u64 * right_count as u64;
        if possible <= 4 * rights.len() as u64 {
            // With few possible pairs, a table for this batch leaves one hash for each pair in it.
            let mut table = vec![UNSEEN; possible as usize];
            lefts.each(&rows, rights.iter_mut(), |left, right| {
                let id = &mut table[left * right_count + *right as usize];
                if *id == UNSEEN {
                    *id = self.id(left as u32, *right, budget)?;
                }
                *right = *id;
                Ok(())
            })?;
        } else {
            lefts.each(&rows, rights.iter_mut(), |left, right| {
                *right = self.id(left as u32, *right, budget)?;
                Ok(())
            })?;
        }
        Ok(Groups { ids: Some(rights), count: self.count() })
    }

    /// This table's id for each id of `other`, given the same for each side.
    pub fn merge(
        &mut self,
        other: &Pairs,
        lefts: &Groups,
        right: impl Fn(u32) -> u32,
        budget: &mut Budget,
    ) -> Result<Groups, OverBudget> {
        let left = |id: u32| lefts.ids.as_ref().map_or(id, |ids| ids[id as usize]);
        let mut ids = Vec::with_capacity(other.count());
        ids.push(LEFT_OUT);
        for &(their_left, their_right) in &other.pairs {
            ids.push(self.id(left(their_left), right(their_right), budget)?);
        }
        Ok(Groups { ids: Some(ids), count: self.count() })
    }

    fn id(&mut self, left: u32, right: u32, budget: &mut Budget) -> Result<u32, OverBudget> {
        let sides = [left, right].iter().filter(|&&side| side != LEFT_OUT).count();
        if sides < if self.needs_both { 2 } else { 1 } {
            return Ok(LEFT_OUT);
        }
        if let Some(id) = self.find(left, right) {
            return Ok(id);
        }
        let id = self.count() as u32;
        budget.charge(ENTRY_BYTES)?;
        budget.push(&mut self.pairs, (left, right))?;
        self.ids.insert((left, right), id);
        Ok(id)
    }
}
