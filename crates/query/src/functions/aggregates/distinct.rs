//! `count(distinct=true)`: a set of 64-bit hashes that turns into a HyperLogLog sketch when it grows large.

use std::borrow::Cow;
use std::hint::select_unpredictable;

use hashbrown::HashTable;
use kerf_segment::{Keys, Mask, Spelling};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::aggregate::{Accumulator, Emit, Groups, Inputs, LEFT_OUT, WHOLE, twin};
use crate::row::Value;
use crate::run::{Budget, OverBudget, Run, RunError};
use crate::wire::{Carried, Wire};

const EXACT_UP_TO: usize = 10_000;
/// 2^17 registers have a standard error of 0.29%, and take about as much memory as the largest exact set.
const INDEX_BITS: u32 = 17;
const REGISTERS: usize = 1 << INDEX_BITS;
const MAX_RANK: usize = (u64::BITS - INDEX_BITS) as usize + 1;
/// What a hash takes in a table that has just doubled.
const HASH_BYTES: u64 = 24;
/// Enough for two million neighbouring integers, or for this many scattered ones.
const SEEN_SLOTS: usize = 1 << 16;

type Registers = [u8; REGISTERS];

pub(super) struct Distinct {
    slot: usize,
    sets: Vec<Set>,
    seen: Seen,
}

/// Integers that an ungrouped count has hashed lately. A repeat then costs a look-up, not its spelling.
#[derive(Default)]
struct Seen {
    spelling: Option<Spelling>,
    /// A value's low bits choose a slot and a bit of it. The second number is the high bits of those that set them.
    slots: Vec<(u32, u32)>,
}

impl Seen {
    /// Those of `values` that may be new.
    fn unseen(
        &mut self,
        values: Vec<i64>,
        spelling: &Spelling,
        budget: &mut Budget,
    ) -> Result<Vec<i64>, OverBudget> {
        if self.spelling.get_or_insert_with(|| spelling.clone()) != spelling
            || values.len() < SEEN_SLOTS / 64
        {
            return Ok(values);
        }
        budget.grow(&mut self.slots, SEEN_SLOTS)?;
        let slots = &mut self.slots[..SEEN_SLOTS];
        let is_new = |&value: &i64| {
            let (high, low) = ((value >> 5) as u64 / SEEN_SLOTS as u64, (value >> 5) as usize);
            let Ok(high) = u32::try_from(high) else { return true };
            let (slot, bit) = (&mut slots[low % SEEN_SLOTS], 1 << (value & 31));
            let seen = select_unpredictable(slot.1 == high, slot.0, 0);
            *slot = (seen | bit, high);
            seen & bit == 0
        };
        Ok(Mask::from_values(&values, is_new).pick(&values))
    }
}

impl Distinct {
    pub fn new(slot: usize) -> Self {
        Distinct { slot, sets: Vec::new(), seen: Seen::default() }
    }

    fn of(&self, group: u32) -> u64 {
        self.sets.get(group as usize).map_or(0, Set::count)
    }
}

/// Adds a hash for each of `holders`, or any number if nothing groups them.
fn insert_each(
    sets: &mut [Set],
    groups: &Groups,
    holders: &Mask,
    hashes: impl Iterator<Item = u64>,
    budget: &mut Budget,
) -> Result<(), OverBudget> {
    if let (None, [Set::Sketch(registers)]) = (&groups.ids, &mut sets[WHOLE as usize..]) {
        hashes.for_each(|hash| observe(registers, hash));
        return Ok(());
    }
    groups.each(holders, hashes, |group, hash| sets[group].insert(hash, budget))
}

impl Accumulator for Distinct {
    fn absorb(&mut self, inputs: &Inputs, groups: &Groups, run: &mut Run) -> Result<(), RunError> {
        let budget = &mut run.budget;
        budget.grow(&mut self.sets, groups.count)?;
        let sets = &mut self.sets[..];
        let (holders, keys) = &inputs.keys[self.slot];
        match keys {
            Keys::Coded { codes, entries } if entries.len() >= codes.len() => {
                let hashes = entries.hashes();
                insert_each(
                    sets,
                    groups,
                    holders,
                    codes.iter().map(|&code| hashes[code as usize]),
                    budget,
                )?;
            }
            Keys::Coded { codes, entries } => {
                let hashes = entries.hashes();
                let mut last_groups = vec![LEFT_OUT as usize; hashes.len()];
                groups.each(holders, codes.iter().map(|&code| code as usize), |group, code| {
                    let is_repeat = std::mem::replace(&mut last_groups[code], group) == group;
                    if is_repeat { Ok(()) } else { sets[group].insert(hashes[code], budget) }
                })?;
            }
            Keys::Integers { values, spelling } => {
                let mut kept = Cow::Borrowed(values);
                if groups.ids.is_none() {
                    let changes = Mask::run_starts(values).pick(values);
                    kept = Cow::Owned(self.seen.unseen(changes, spelling, budget)?);
                }
                insert_each(
                    sets,
                    groups,
                    holders,
                    spelling.texts(&kept).hashes().into_iter(),
                    budget,
                )?;
            }
        }
        Ok(())
    }

    fn merge(
        &mut self,
        other: &dyn Accumulator,
        groups: &Groups,
        run: &mut Run,
    ) -> Result<(), RunError> {
        run.budget.grow(&mut self.sets, groups.count)?;
        let mut pairs = groups.pair(&twin::<Self>(other).sets);
        Ok(pairs.try_for_each(|(group, set)| self.sets[group].merge(set, &mut run.budget))?)
    }

    fn carry(&mut self, wire: &mut Wire) -> Carried {
        wire.carry(&mut self.sets)
    }

    fn rank(&self, group: u32) -> Option<f64> {
        Some(self.of(group) as f64)
    }

    fn rows(&self, group: u32, run: &mut Run, emit: Emit) -> Result<(), RunError> {
        emit(vec![Some(Value::Int(self.of(group).into()))].into(), run)
    }
}

enum Set {
    Exact(HashTable<u64>),
    Sketch(Box<Registers>),
}

impl Default for Set {
    fn default() -> Self {
        Set::Exact(HashTable::new())
    }
}

/// It travels as its hashes and its registers, of which one list is empty.
impl Serialize for Set {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let lists: (Vec<u64>, &[u8]) = match self {
            Set::Exact(hashes) => (hashes.iter().copied().collect(), &[]),
            Set::Sketch(registers) => (Vec::new(), &registers[..]),
        };
        lists.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Set {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (hashes, registers): (Vec<u64>, Vec<u8>) = Deserialize::deserialize(deserializer)?;
        if !registers.is_empty() {
            let registers = registers.try_into().map_err(|_| de::Error::custom("not a sketch"))?;
            return Ok(Set::Sketch(registers));
        }
        let mut table = HashTable::with_capacity(hashes.len());
        for hash in hashes {
            table.insert_unique(hash, hash, |&held| held);
        }
        Ok(Set::Exact(table))
    }
}

impl Set {
    #[inline]
    fn insert(&mut self, hash: u64, budget: &mut Budget) -> Result<(), OverBudget> {
        match self {
            Set::Sketch(registers) => observe(registers, hash),
            Set::Exact(hashes) if hashes.find(hash, |&held| held == hash).is_some() => {}
            Set::Exact(hashes) if hashes.len() < EXACT_UP_TO => {
                // The smallest table has room for three.
                budget.charge(if hashes.is_empty() { 3 * HASH_BYTES } else { HASH_BYTES })?;
                hashes.insert_unique(hash, hash, |&held| held);
            }
            Set::Exact(_) => observe(self.registers(budget)?, hash),
        }
        Ok(())
    }

    /// Turns the set into a sketch, if it is not one.
    fn registers(&mut self, budget: &mut Budget) -> Result<&mut Registers, OverBudget> {
        if let Set::Exact(hashes) = self {
            budget.charge(REGISTERS as u64)?;
            let mut registers = Box::new([0; REGISTERS]);
            hashes.iter().for_each(|&hash| observe(&mut registers, hash));
            budget.release(hashes.len() as u64 * HASH_BYTES);
            *self = Set::Sketch(registers);
        }
        let Set::Sketch(registers) = self else { unreachable!("it has just become a sketch") };
        Ok(registers)
    }

    fn merge(&mut self, other: &Set, budget: &mut Budget) -> Result<(), OverBudget> {
        match other {
            Set::Exact(hashes) => hashes.iter().try_for_each(|&hash| self.insert(hash, budget)),
            Set::Sketch(theirs) => {
                let pairs = self.registers(budget)?.iter_mut().zip(theirs.iter());
                pairs.for_each(|(ours, &theirs)| *ours = theirs.max(*ours));
                Ok(())
            }
        }
    }

    fn count(&self) -> u64 {
        match self {
            Set::Exact(hashes) => hashes.len() as u64,
            Set::Sketch(registers) => {
                (estimate(registers).round() as u64).max(EXACT_UP_TO as u64 + 1)
            }
        }
    }
}

#[inline]
fn observe(registers: &mut Registers, hash: u64) {
    let rank = (hash | 1 << (MAX_RANK - 1)).trailing_zeros() as u8 + 1;
    let register = &mut registers[(hash >> (u64::BITS - INDEX_BITS)) as usize];
    *register = rank.max(*register);
}

/// Ertl's estimator, which needs no table of biases: a series stands in for the registers that are still empty.
/// Its like for full registers would matter only near 2^64 values.
fn estimate(registers: &Registers) -> f64 {
    let mut by_rank = [0u32; MAX_RANK + 1];
    registers.iter().for_each(|&rank| by_rank[usize::from(rank)] += 1);
    let filled = by_rank[1..].iter().rfold(0.0, |sum, &count| (sum + f64::from(count)) / 2.0);

    let all = REGISTERS as f64;
    let mut power = f64::from(by_rank[0]) / all;
    let (mut empty, mut weight) = (power, 1.0);
    for _ in 0..u32::BITS {
        power *= power;
        empty += power * weight;
        weight *= 2.0;
    }
    all * all / (2.0 * std::f64::consts::LN_2) / (all * empty + filled)
}
