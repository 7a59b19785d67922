//! What a step works on: a stored block or some rows, beneath the fields that earlier steps have set.
//!
//! Nothing is copied to make a batch, and a field is decoded only when a step asks for it. A mask travels
//! beside the batch and names the rows that are still alive; a vector is good only for the rows that it was
//! asked for.

mod column;
mod rows;
mod vector;

use std::cell::Cell;
use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::Arc;

use kerf_segment::{Block, EventId, Mask, Result, SortSmall, Strings};

use crate::row::{Row, Value};
use crate::run::{OverBudget, Run, RunError};
use crate::time::{NANOS_PER_MILLI, to_millis};
pub(crate) use column::*;
pub(crate) use rows::label;
pub(crate) use vector::*;

/// More than this for one batch gains no speed.
const AMPLE_BYTES: u64 = 64 << 20;
/// What a field that a step sets takes beside its name and its values.
pub(crate) const FIELD_BYTES: u64 = 256;

/// A step is charged for what it keeps. While its buffers grow and are copied, it holds up to three times that.
fn first_room_bytes(run: &Run) -> u64 {
    (run.budget.left_bytes() / 3).min(AMPLE_BYTES)
}

#[derive(Clone, Copy)]
pub(crate) enum Base<'a> {
    /// With the name of its repository, if events show it.
    Block(&'a Block, Option<&'a Arc<str>>),
    Rows(&'a [Row]),
}

/// A field that a step has set.
struct Overlay {
    column: Column,
    vector: Vector,
}

/// What a batch and its copies share.
struct Tally {
    memory_bytes: u64,
    room_bytes: Cell<u64>,
    rows_cut: Cell<u64>,
}

#[derive(Clone)]
pub(crate) struct Batch<'a> {
    pub base: Base<'a>,
    pub demand: &'a Demand,
    /// The rows whose base shows through. `select` hides it.
    shown: Mask,
    overlays: Vec<Rc<Overlay>>,
    /// For each row, its row in the base, once a step has made several rows of one.
    origins: Option<Rc<Vec<u32>>>,
    /// Likewise, its row in the batch that this one was forked from.
    parents: Option<Rc<Vec<u32>>>,
    tally: Rc<Tally>,
}

impl Base<'_> {
    pub fn len(self) -> usize {
        match self {
            Base::Block(block, _) => block.rows(),
            Base::Rows(rows) => rows.len(),
        }
    }

    fn vector(self, name: &str, rows: &Mask) -> Result<Vector> {
        Ok(match (self, name) {
            (Base::Rows(table), _) => {
                let values = rows.iter().map(|row| table[row].get(name).map(Value::as_bytes));
                Vector::of_texts(rows, values)
            }
            (Base::Block(block, _), TIMESTAMP) => {
                let millis = block.times(rows)?.into_iter().map(to_millis).collect();
                Vector::integers(rows.clone(), millis)
            }
            (Base::Block(block, _), ID) => {
                let mut texts = Strings::new();
                block.ids(rows)?.iter().for_each(|id| texts.push_with(|out| id.write(out)));
                Vector::of_each(rows.clone(), texts)
            }
            (Base::Block(block, _), RAWSTRING) => Vector::of_each(rows.clone(), block.raw(rows)?),
            (Base::Block(_, Some(repository)), REPOSITORY) => {
                Vector::constant(rows, repository.as_bytes())
            }
            (Base::Block(block, _), _) => Vector::Stored(block.field(name)?),
        })
    }
}

impl<'a> Batch<'a> {
    /// A batch whose steps may take a share of what is left of `run`'s memory.
    pub fn new(base: Base<'a>, demand: &'a Demand, run: &Run) -> Self {
        let room_bytes = first_room_bytes(run).into();
        let tally =
            Tally { memory_bytes: run.context.memory_bytes, room_bytes, rows_cut: 0.into() };
        let (shown, overlays) = (Mask::all(base.len()), Vec::new());
        Batch { base, demand, shown, overlays, origins: None, parents: None, tally: tally.into() }
    }

    pub fn len(&self) -> usize {
        self.shown.len()
    }

    pub fn room_bytes(&self) -> u64 {
        self.tally.room_bytes.get()
    }

    /// Lets what is made of this batch take all that is left of `run`'s memory, now that its size is settled.
    pub fn widen(&self, run: &Run) {
        self.tally.room_bytes.update(|room| room + run.budget.left_bytes() - first_room_bytes(run));
    }

    pub fn charge(&self, bytes: u64) -> std::result::Result<(), OverBudget> {
        let left = self.room_bytes().checked_sub(bytes);
        self.tally.room_bytes.set(left.ok_or(OverBudget(self.tally.memory_bytes))?);
        Ok(())
    }

    /// How many rows the steps' own limits have left out.
    pub fn rows_cut(&self) -> &Cell<u64> {
        &self.tally.rows_cut
    }

    /// The block, if `column` is just what it holds, row for row.
    pub fn block_holding(&self, column: &Column) -> Option<&'a Block> {
        match self.base {
            Base::Block(block, _) if column.kind == Kind::Stored && self.origins.is_none() => {
                Some(block)
            }
            _ => None,
        }
    }

    pub fn vector(&self, column: &Column, rows: &Mask) -> Result<Vector> {
        match column.live_name() {
            Some(name) => self.named(name, rows),
            None => Ok(Vector::none(self.len())),
        }
    }

    fn overlay(&self, name: &str) -> Option<&Rc<Overlay>> {
        self.overlays.iter().find(|overlay| &*overlay.column.name == name)
    }

    pub fn named(&self, name: &str, rows: &Mask) -> Result<Vector> {
        if let Some(overlay) = self.overlay(name) {
            return Ok(overlay.vector.clone());
        }
        let rows = both(rows, &self.shown);
        if !rows.any() {
            return Ok(Vector::none(self.len()));
        }
        let vector = self.base.vector(name, &self.base_rows(&rows))?;
        match &self.origins {
            Some(origins) => vector.gathered(origins, &rows),
            None if self.shown.is_all() => Ok(vector),
            None => Vector::joined(self.len(), &[(rows, vector)]),
        }
    }

    /// The elements of an array up to its first gap, each with the rows that reach it.
    pub fn elements(&self, array: &str, rows: &Mask) -> Result<Vec<(Mask, Vector)>> {
        let (mut elements, mut rows) = (Vec::new(), rows.clone());
        loop {
            let vector = self.named(&element(array, elements.len()), &rows)?;
            rows.and(vector.present());
            if !rows.any() {
                return Ok(elements);
            }
            elements.push((rows.clone(), vector));
        }
    }

    /// The names of the fields that steps have set.
    pub fn set_names(&self) -> BTreeSet<Arc<str>> {
        self.overlays.iter().map(|overlay| overlay.column.name.clone()).collect()
    }

    /// The name of every field that one of `rows` has, and perhaps of others.
    pub fn names(&self, rows: &Mask) -> Result<BTreeSet<Arc<str>>> {
        let mut names = self.set_names();
        self.base.add_names(&self.base_rows(&both(rows, &self.shown)), &mut names)?;
        Ok(names)
    }

    /// Replaces a field in every row.
    pub fn replace(
        &mut self,
        column: &Column,
        vector: Vector,
    ) -> std::result::Result<(), RunError> {
        self.charge(vector.heap_bytes())?;
        let overlay = Rc::new(Overlay { column: column.clone(), vector });
        match self.overlays.iter_mut().find(|held| held.column.name == column.name) {
            Some(held) => *held = overlay,
            None => self.overlays.push(overlay),
        }
        Ok(())
    }

    /// Sets a field. Those of `rows` for which `vector` has no value keep the one that they had.
    pub fn assign(
        &mut self,
        column: &Column,
        mut vector: Vector,
        rows: &Mask,
    ) -> std::result::Result<(), RunError> {
        if !self.demand.wants(&column.name) {
            return Ok(());
        }
        let unset = without(rows, vector.present());
        if unset.any() {
            let old = self.named(&column.name, &unset)?;
            if both(&unset, old.present()).any() {
                vector = Vector::joined(self.len(), &[(rows.clone(), vector), (unset, old)])?;
            }
        }
        self.replace(column, vector)
    }

    pub fn remove(&mut self, name: &str) -> std::result::Result<(), RunError> {
        self.replace(&Column::text(name), Vector::none(self.len()))
    }

    /// Keeps only these fields.
    pub fn select(&mut self, columns: &[Column], rows: &Mask) -> std::result::Result<(), RunError> {
        let wanted = columns.iter().filter(|column| self.demand.wants(&column.name));
        let kept = wanted.map(|column| Ok((column, self.vector(column, rows)?)));
        let kept = kept.collect::<Result<Vec<_>>>()?;
        (self.shown, self.overlays) = (Mask::none(self.len()), Vec::new());
        kept.into_iter().try_for_each(|(column, vector)| self.replace(column, vector))
    }

    /// Makes each row a copy of the one that `picks` names for it. Only `rows` will be read.
    pub fn gather(&mut self, picks: Vec<u32>, rows: &Mask) -> std::result::Result<(), RunError> {
        self.charge(picks.len() as u64 * 12)?;
        self.shown = self.shown.gather(&picks);
        for overlay in std::mem::take(&mut self.overlays) {
            self.replace(&overlay.column, overlay.vector.gathered(&picks, rows)?)?;
        }
        let picks = Rc::new(picks);
        for earlier in [&mut self.origins, &mut self.parents] {
            *earlier = Some(match earlier {
                Some(earlier) => Rc::new(picks.iter().map(|&row| earlier[row as usize]).collect()),
                None => picks.clone(),
            });
        }
        Ok(())
    }

    /// A copy for steps whose effects are to be kept apart.
    pub fn fork(&self) -> Self {
        Batch { parents: None, ..self.clone() }
    }

    /// A row's place in the batch that this one was forked from.
    pub fn parent(&self, row: usize) -> usize {
        self.parents.as_ref().map_or(row, |parents| parents[row] as usize)
    }

    /// The rows of `parent` that `rows` of its fork came from.
    pub fn parent_rows(&self, rows: &Mask, parent: &Batch) -> Mask {
        self.parents.as_ref().map_or_else(|| rows.clone(), |p| picked_rows(p, rows, parent.len()))
    }

    /// Takes over what its forks did, each to rows of its own. `kinds` are those of the fields that they set.
    pub fn join(
        &mut self,
        mut forks: Vec<(Batch, Mask)>,
        kinds: &[Column],
    ) -> std::result::Result<Mask, RunError> {
        if forks.iter().any(|(fork, _)| fork.parents.is_some()) {
            self.align(&mut forks)?;
        }
        let (mut all, mut shown) = (Mask::none(self.len()), Mask::none(self.len()));
        let mut changed = BTreeSet::new();
        for (fork, rows) in &forks {
            all.or(rows);
            shown.or(&both(rows, &fork.shown));
            for (one, other) in [(&fork.overlays, &self.overlays), (&self.overlays, &fork.overlays)]
            {
                let is_shared = |at: usize| other.get(at).is_some_and(|o| Rc::ptr_eq(o, &one[at]));
                let differing = (0..one.len()).filter(|&at| !is_shared(at));
                changed.extend(differing.map(|at| one[at].column.name.clone()));
            }
        }
        for name in changed {
            if !self.demand.wants(&name) {
                continue;
            }
            let parts =
                forks.iter().map(|(fork, rows)| Ok((rows.clone(), fork.named(&name, rows)?)));
            let vector = Vector::joined(self.len(), &parts.collect::<Result<Vec<_>>>()?)?;
            let known = kinds.iter().find(|column| column.name == name).cloned();
            self.replace(&known.unwrap_or_else(|| Column::text(&name)), vector)?;
        }
        self.shown = if shown == all { Mask::all(all.len()) } else { shown };
        Ok(all)
    }

    /// Gives this batch and its forks the same rows: those that the forks gave, in order of their parents.
    fn align(&mut self, forks: &mut [(Batch, Mask)]) -> std::result::Result<(), RunError> {
        let mut places = Vec::new();
        for (at, (fork, rows)) in forks.iter().enumerate() {
            places.extend(rows.iter().map(|row| (fork.parent(row) as u32, at, row as u32)));
        }
        places.sort_small(|&place| place);
        for (at, (fork, rows)) in forks.iter_mut().enumerate() {
            *rows = Mask::from_values(&places, |place| place.1 == at);
            let picks = places.iter().map(|place| if place.1 == at { place.2 } else { 0 });
            fork.gather(picks.collect(), rows)?;
        }
        self.gather(places.iter().map(|place| place.0).collect(), &Mask::all(places.len()))
    }

    /// A row's place in the base.
    pub fn origin(&self, row: usize) -> usize {
        self.origins.as_ref().map_or(row, |origins| origins[row] as usize)
    }

    /// The first row that has the same origin as this one. Such rows stand together.
    pub fn first_part(&self, row: usize) -> usize {
        self.origins.as_ref().map_or(row, |origins| origins.partition_point(|&o| o < origins[row]))
    }

    /// The rows of the base that `rows` came from.
    pub fn base_rows(&self, rows: &Mask) -> Mask {
        self.origins
            .as_ref()
            .map_or_else(|| rows.clone(), |o| picked_rows(o, rows, self.base.len()))
    }

    /// Those of `rows` that came from `base_rows`.
    pub fn rows_from(&self, base_rows: Mask, rows: &Mask) -> Mask {
        match &self.origins {
            Some(origins) => {
                both(rows, &Mask::from_values(origins, |&o| base_rows.get(o as usize)))
            }
            None => base_rows,
        }
    }

    /// For each of `rows`, one of `values`, which has one for each of their base rows.
    fn spread<T: Clone>(&self, values: Vec<T>, rows: &Mask) -> Vec<T> {
        if self.origins.is_none() {
            return values;
        }
        let bases: Vec<usize> = self.base_rows(rows).iter().collect();
        let value = |row| values[bases.partition_point(|&base| base < self.origin(row))].clone();
        rows.iter().map(value).collect()
    }

    /// The id of the event behind each of `rows`. A row that no longer has one gets the least id.
    pub fn ids(&self, rows: &Mask) -> Result<Vec<EventId>> {
        let bases = self.base_rows(rows);
        let of_row = |row: &Row| str::from_utf8(&row.get(ID)?.as_bytes()).ok()?.parse().ok();
        let least = EventId { time: i64::MIN, sequence: 0 };
        let ids = match self.base {
            Base::Block(block, _) => block.ids(&bases)?,
            Base::Rows(table) => {
                bases.iter().map(|at| of_row(&table[at]).unwrap_or(least)).collect()
            }
        };
        Ok(self.spread(ids, rows))
    }

    /// What orders `rows` in time: their ids, with the time that a step has set if one has.
    pub fn stamps(&self, timestamp: &Column, rows: &Mask) -> Result<Vec<EventId>> {
        let mut stamps = self.ids(rows)?;
        if matches!(timestamp.kind, Kind::Text | Kind::Number) {
            let (timed, millis) = self.vector(timestamp, rows)?.numbers(rows)?;
            for (at, millis) in rows.compress(&timed).iter().zip(each_number(&millis)) {
                stamps[at].time = (millis.to_f64() as i64).saturating_mul(NANOS_PER_MILLI);
            }
        }
        Ok(stamps)
    }
}
