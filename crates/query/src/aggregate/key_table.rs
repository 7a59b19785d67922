//! Numbering the values of one field, across blocks that each store it in their own way.

use std::hint::select_unpredictable;

use foldhash::fast::FixedState;
use hashbrown::HashMap;
use kerf_segment::{Interner, Keys, Mask, Spelling, Strings, gather};

use super::LEFT_OUT;
use crate::run::{Budget, OverBudget};
use crate::wire::{Carried, Wire};

/// Integers that span more than this many values go in a hash map instead of a vector.
const MAX_DENSE_SPAN: u64 = 1 << 21;
/// What an entry of a hash map or an interner takes beside its text, when the table has just doubled.
pub(super) const ENTRY_BYTES: u64 = 40;
const INTERNED_BYTES: u64 = 30;

/// Gives each distinct text a number from 1.
///
/// The first [`Spelling`] that it meets becomes its own: every text that this can write is held as
/// an integer, however it arrives, and is not spelled out until a row shows it.
#[derive(Default)]
pub(super) struct KeyTable {
    spelling: Option<Spelling>,
    scratch: Vec<u8>,
    integers: IntegerIds,
    texts: Interner,
    /// The id of each entry in `texts`.
    text_ids: Vec<u32>,
    /// By id, less one: the integer, or the place in `texts`.
    payloads: Vec<i64>,
    is_integer: Vec<bool>,
}

impl KeyTable {
    /// One more than the highest id.
    pub fn count(&self) -> usize {
        self.payloads.len() + 1
    }

    /// An id for each row, [`LEFT_OUT`] for those that are not among `holders`.
    pub fn ids(
        &mut self,
        (holders, keys): &(Mask, Keys),
        budget: &mut Budget,
    ) -> Result<Vec<u32>, OverBudget> {
        let ids = match keys {
            Keys::Coded { codes, entries } => self.coded_ids(codes, entries, budget)?,
            Keys::Integers { values, spelling } => self.spelled_ids(values, spelling, budget)?,
        };
        if ids.len() == holders.len() {
            return Ok(ids);
        }
        let mut spread = vec![LEFT_OUT; holders.len()];
        holders.each_with(&ids, |row, id| spread[row] = id);
        Ok(spread)
    }

    /// This table's id for each id of `other`.
    pub fn merge(&mut self, other: &Self, budget: &mut Budget) -> Result<Vec<u32>, OverBudget> {
        let is_alike = match &other.spelling {
            Some(theirs) => self.adopt(theirs, budget)?,
            None => false,
        };
        let mut ids = Vec::with_capacity(other.count());
        ids.push(LEFT_OUT);
        let mut scratch = Vec::new();
        for (at, (&payload, &is_integer)) in
            other.payloads.iter().zip(&other.is_integer).enumerate()
        {
            ids.push(if is_integer && is_alike {
                self.integer_id(payload, budget)?
            } else {
                self.text_id(other.text(at as u32 + 1, &mut scratch).unwrap_or_default(), budget)?
            });
        }
        Ok(ids)
    }

    pub fn carry(&mut self, wire: &mut Wire) -> Carried {
        wire.carry(&mut self.spelling)?;
        wire.carry(&mut self.payloads)?;
        wire.carry(&mut self.is_integer)?;
        wire.carry_texts(&mut self.texts)
    }

    /// The text of an id, which may be written into `scratch`.
    pub fn text<'a>(&'a self, id: u32, scratch: &'a mut Vec<u8>) -> Option<&'a [u8]> {
        let at = id.checked_sub(1)? as usize;
        match &self.spelling {
            Some(spelling) if self.is_integer[at] => {
                scratch.clear();
                spelling.write(self.payloads[at], scratch);
                Some(scratch)
            }
            _ => Some(self.texts.get(self.payloads[at] as u32)),
        }
    }

    fn coded_ids(
        &mut self,
        codes: &[u32],
        entries: &Strings,
        budget: &mut Budget,
    ) -> Result<Vec<u32>, OverBudget> {
        let (mut by_code, mut unseen) = (vec![LEFT_OUT; entries.len()], entries.len());
        // Where rows share entries, few of them are looked up at all.
        let has_many_entries = entries.len() * 2 > codes.len();
        // An entry that no row has must get no id, so the rows are gone through until all have one.
        for chunk in codes.chunks(Interner::WARM_TEXTS) {
            if unseen == 0 {
                break;
            } else if has_many_entries {
                self.texts.warm(chunk.iter().map(|&code| entries.get(code as usize)));
            }
            for &code in chunk {
                if by_code[code as usize] == LEFT_OUT {
                    by_code[code as usize] = self.text_id(entries.get(code as usize), budget)?;
                    unseen -= 1;
                }
            }
        }
        if by_code.len() > 256 {
            return Ok(gather(&by_code, codes));
        }
        // No byte is out of these bounds, so the loop checks none.
        let mut by_byte = [LEFT_OUT; 256];
        by_byte[..by_code.len()].copy_from_slice(&by_code);
        Ok(codes.iter().map(|&code| by_byte[usize::from(code as u8)]).collect())
    }

    fn spelled_ids(
        &mut self,
        values: &[i64],
        spelling: &Spelling,
        budget: &mut Budget,
    ) -> Result<Vec<u32>, OverBudget> {
        if !self.adopt(spelling, budget)? {
            let mut text = Vec::new();
            let spelled_id = |&value: &i64| {
                text.clear();
                spelling.write(value, &mut text);
                self.text_id(&text, budget)
            };
            return values.iter().map(spelled_id).collect();
        }
        let (mut ids, mut fresh) = (vec![LEFT_OUT; values.len()], Vec::new());
        let mut done = 0;
        while done < values.len() {
            let (next, known) = (self.count() as u32, self.payloads.len());
            let (numbered, added) = self.integers.number(&values[done..], next, &mut ids[done..]);
            // Place 0 takes the values that are known.
            fresh.resize(added + 1, 0);
            for (&id, &value) in ids[done..done + numbered].iter().zip(&values[done..]) {
                fresh[id.wrapping_add(1).saturating_sub(next) as usize] = value;
            }
            budget.grow(&mut self.payloads, known + added)?;
            budget.grow(&mut self.is_integer, known + added)?;
            self.payloads[known..].copy_from_slice(&fresh[1..]);
            self.is_integer[known..].fill(true);
            done += numbered;
            if let Some(&value) = values.get(done) {
                ids[done] = self.integer_id(value, budget)?;
                done += 1;
            }
        }
        Ok(ids)
    }

    /// Whether `spelling` is its own. On taking it, it finds the texts so far that the spelling can write.
    fn adopt(&mut self, spelling: &Spelling, budget: &mut Budget) -> Result<bool, OverBudget> {
        if let Some(own) = &self.spelling {
            return Ok(own == spelling);
        }
        for (at, &id) in (0..).zip(&self.text_ids) {
            if let Some(value) = spelling.value_of(self.texts.get(at), &mut self.scratch) {
                *self.integers.slot(value, budget)? = id;
            }
        }
        self.spelling = Some(spelling.clone());
        Ok(true)
    }

    fn text_id(&mut self, text: &[u8], budget: &mut Budget) -> Result<u32, OverBudget> {
        if let Some(value) =
            self.spelling.as_ref().and_then(|own| own.value_of(text, &mut self.scratch))
        {
            return self.integer_id(value, budget);
        }
        let bytes = text.len() as u64 + INTERNED_BYTES;
        budget.charge(bytes)?;
        let at = self.texts.intern(text);
        if let Some(&id) = self.text_ids.get(at as usize) {
            budget.release(bytes);
            return Ok(id);
        }
        let id = self.count() as u32;
        budget.push(&mut self.text_ids, id)?;
        budget.push(&mut self.payloads, at.into())?;
        budget.push(&mut self.is_integer, false)?;
        Ok(id)
    }

    fn integer_id(&mut self, value: i64, budget: &mut Budget) -> Result<u32, OverBudget> {
        let next = self.count() as u32;
        let id = self.integers.slot(value, budget)?;
        if *id == LEFT_OUT {
            *id = next;
            budget.push(&mut self.payloads, value)?;
            budget.push(&mut self.is_integer, true)?;
        }
        Ok(*id)
    }
}

/// The ids of integers, [`LEFT_OUT`] for one that is new.
enum IntegerIds {
    Dense { base: i64, ids: Vec<u32> },
    Hashed(HashMap<i64, u32, FixedState>),
}

impl Default for IntegerIds {
    fn default() -> Self {
        IntegerIds::Dense { base: 0, ids: Vec::new() }
    }
}

/// Where `value` is in a vector that starts at `base`; past the end of any if it is lower.
fn offset(value: i64, base: i64) -> usize {
    usize::try_from(value.wrapping_sub(base) as u64).unwrap_or(usize::MAX)
}

impl IntegerIds {
    /// Gives `values` their `ids`, until one needs more room. New ones get ids from `next`.
    /// Returns how many it numbered, and how many were new.
    fn number(&mut self, values: &[i64], next: u32, ids: &mut [u32]) -> (usize, usize) {
        let mut added = 0;
        match self {
            // Whether a value is new cannot be predicted. Without that branch, the cache misses overlap.
            IntegerIds::Dense { base, ids: known } => {
                let (base, known) = (*base, &mut known[..]);
                for (at, (id, &value)) in ids.iter_mut().zip(values).enumerate() {
                    let Some(slot) = known.get_mut(offset(value, base)) else { return (at, added) };
                    let is_new = *slot == LEFT_OUT;
                    *slot = select_unpredictable(is_new, next + added as u32, *slot);
                    *id = *slot;
                    added += usize::from(is_new);
                }
            }
            IntegerIds::Hashed(known) => {
                for (at, (id, value)) in ids.iter_mut().zip(values).enumerate() {
                    let Some(known) = known.get(value) else { return (at, 0) };
                    *id = *known;
                }
            }
        }
        (values.len(), added)
    }

    #[inline]
    fn slot(&mut self, value: i64, budget: &mut Budget) -> Result<&mut u32, OverBudget> {
        if matches!(self, IntegerIds::Dense { base, ids } if offset(value, *base) >= ids.len()) {
            self.widen(value, budget)?;
        }
        match self {
            IntegerIds::Dense { base, ids } => Ok(&mut ids[offset(value, *base)]),
            IntegerIds::Hashed(ids) => {
                if !ids.contains_key(&value) {
                    budget.charge(ENTRY_BYTES)?;
                }
                Ok(ids.entry(value).or_insert(LEFT_OUT))
            }
        }
    }

    /// Stretches the vector past `value`, or gives it up for a hash map.
    #[cold]
    fn widen(&mut self, value: i64, budget: &mut Budget) -> Result<(), OverBudget> {
        let IntegerIds::Dense { base, ids: old } = std::mem::take(self) else { return Ok(()) };
        let base = if old.is_empty() { value } else { base };
        let last = base + old.len().saturating_sub(1) as i64;
        let slack = old.len() as i64 / 2;
        let low = if value < base { value.saturating_sub(slack) } else { base };
        let high = if value > last { value.saturating_add(slack) } else { last };
        if high.abs_diff(low) < MAX_DENSE_SPAN {
            let mut ids = Vec::new();
            budget.grow(&mut ids, offset(high, low) + 1)?;
            ids[offset(base, low)..][..old.len()].copy_from_slice(&old);
            *self = IntegerIds::Dense { base: low, ids };
        } else {
            let known = old.iter().enumerate().filter(|&(_, &id)| id != LEFT_OUT);
            budget.charge(known.clone().count() as u64 * ENTRY_BYTES)?;
            *self = IntegerIds::Hashed(known.map(|(at, &id)| (base + at as i64, id)).collect());
        }
        budget.free(old);
        Ok(())
    }
}
