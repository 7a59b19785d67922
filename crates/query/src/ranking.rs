//! Keeping the best rows by some keys: `sort`, and `head` and `tail` once rows have left their blocks.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::sync::Arc;

use kerf_segment::{EventId, Mask, Number, Numbers, SortSmall};
use serde::{Deserialize, Serialize};

use crate::aggregate::{Groups, LEFT_OUT, WHOLE};
use crate::batch::{Base, Batch, Coded, Column, ID, TIMESTAMP, both, each_number, without};
use crate::row::Row;
use crate::run::{Budget, Run, RunError};
use crate::transform::arithmetic;
use crate::wire::{Carried, Wire};

/// How values are read for sorting.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum SortAs {
    NumberOrText,
    Number,
    Text,
    Hex,
}

pub(crate) struct SortKey {
    pub column: Column,
    pub sort_as: SortAs,
    pub is_descending: bool,
}

/// Rows that tie stay in the order they came in. Events come newest first.
pub(crate) struct Order {
    pub keys: Vec<SortKey>,
    pub limit: usize,
    /// The function to name when rows are left out, unless leaving them out is its purpose.
    pub reports_as: Option<&'static str>,
}

/// A value to sort by. The kinds come in this order, whichever way their values are sorted.
#[derive(Clone, Serialize, Deserialize)]
enum Cell<'a> {
    Number(Number),
    /// The halves of a hex number, or an event's time and sequence.
    Wide(u64, u64),
    Text(Cow<'a, [u8]>),
    Missing,
}

impl Cell<'_> {
    fn kind(&self) -> u8 {
        match self {
            Cell::Number(_) => 0,
            Cell::Wide(..) => 1,
            Cell::Text(_) => 2,
            Cell::Missing => 3,
        }
    }

    fn to_owned(&self) -> Cell<'static> {
        match *self {
            Cell::Number(number) => Cell::Number(number),
            Cell::Wide(high, low) => Cell::Wide(high, low),
            Cell::Text(ref text) => Cell::Text(text.to_vec().into()),
            Cell::Missing => Cell::Missing,
        }
    }
}

/// One key's values in a batch.
struct KeyValues {
    numbers: Option<(Mask, Numbers)>,
    others: Mask,
    texts: Coded,
}

impl SortKey {
    fn compare(&self, a: &Cell, b: &Cell) -> Ordering {
        let order = match (a, b) {
            (Cell::Number(a), Cell::Number(b)) => arithmetic::compare(*a, *b),
            (Cell::Wide(a, x), Cell::Wide(b, y)) => (a, x).cmp(&(b, y)),
            (Cell::Text(a), Cell::Text(b)) => a.cmp(b),
            _ => return a.kind().cmp(&b.kind()),
        };
        if self.is_descending { order.reverse() } else { order }
    }

    /// The masks of what it gives have a bit for each of `rows`.
    fn read(&self, batch: &Batch, rows: &Mask) -> kerf_segment::Result<KeyValues> {
        let vector = batch.vector(&self.column, rows)?;
        let reads_numbers = matches!(self.sort_as, SortAs::NumberOrText | SortAs::Number);
        let numbers = reads_numbers.then(|| vector.numbers(rows)).transpose()?;
        let others = match &numbers {
            _ if self.sort_as == SortAs::Number => Mask::none(rows.len()),
            Some((holders, _)) => without(&both(rows, vector.present()), holders),
            None => both(rows, vector.present()),
        };
        let texts = if others.any() { vector.coded(&others)? } else { Coded::default() };
        let numbers = numbers.map(|(holders, numbers)| (rows.compress(&holders), numbers));
        Ok(KeyValues { numbers, others: rows.compress(&others), texts })
    }

    fn cells<'a>(&self, values: &'a KeyValues) -> Vec<Cell<'a>> {
        let mut cells = vec![Cell::Missing; values.others.len()];
        if let Some((holders, numbers)) = &values.numbers {
            holders
                .iter()
                .zip(each_number(numbers))
                .for_each(|(at, n)| cells[at] = Cell::Number(n));
        }
        let is_id = &*self.column.name == ID;
        for (at, row) in values.others.iter().enumerate() {
            let text = values.texts.get(at).unwrap_or_default();
            cells[row] = match self.sort_as {
                SortAs::Hex => hex(text).unwrap_or(Cell::Missing),
                SortAs::NumberOrText if is_id => id(text).unwrap_or(Cell::Missing),
                _ => Cell::Text(text.into()),
            };
        }
        cells
    }
}

fn hex(text: &[u8]) -> Option<Cell<'static>> {
    let digits = text.strip_prefix(b"0x").or(text.strip_prefix(b"0X")).unwrap_or(text);
    let number = u128::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()?;
    Some(Cell::Wide((number >> 64) as u64, number as u64))
}

fn id(text: &[u8]) -> Option<Cell<'static>> {
    let id: EventId = str::from_utf8(text).ok()?.parse().ok()?;
    Some(Cell::Wide(id.time.abs_diff(i64::MIN), id.sequence))
}

impl Order {
    fn compare<'a>(&self, pair: impl Fn(usize) -> (&'a Cell<'a>, &'a Cell<'a>)) -> Ordering {
        let mut orders = self.keys.iter().enumerate().map(|(at, key)| {
            let (a, b) = pair(at);
            key.compare(a, b)
        });
        orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
    }

    /// A sort from old to new goes on that way within a millisecond.
    fn is_oldest_first(&self) -> bool {
        self.keys.first().is_some_and(|key| &*key.column.name == TIMESTAMP && !key.is_descending)
    }

    fn compare_events<T: Ord>(&self, a: T, b: T) -> Ordering {
        if self.is_oldest_first() { a.cmp(&b) } else { b.cmp(&a) }
    }

    fn compare_candidates(&self, a: &Candidate, b: &Candidate) -> Ordering {
        self.compare(|at| (&a.cells[at], &b.cells[at])).then_with(|| match (&a.place, &b.place) {
            (Place::Event { id: a, .. }, Place::Event { id: b, .. }) if a != b => {
                self.compare_events(a, b)
            }
            (a, b) => a.cmp(b),
        })
    }

    /// Those of `rows` that could win. A block is in time order, so a sort by time needs only one end of it.
    fn contenders(&self, batch: &Batch, rows: &Mask) -> Mask {
        let is_by_time = match &self.keys[..] {
            [key] => {
                &*key.column.name == TIMESTAMP
                    && matches!(key.sort_as, SortAs::NumberOrText | SortAs::Number)
                    && batch.block_holding(&key.column).is_some()
            }
            _ => false,
        };
        let end = match is_by_time {
            false => None,
            true if self.is_oldest_first() => rows.iter().nth(self.limit).map(|row| 0..row),
            true => rows.iter().nth_back(self.limit).map(|row| row + 1..rows.len()),
        };
        end.map_or_else(|| rows.clone(), |end| both(rows, &Mask::range(rows.len(), end)))
    }
}

/// Where a candidate stood in the input.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Place {
    /// `part` counts among the rows that the event became.
    Event {
        id: EventId,
        repository: Option<Arc<str>>,
        part: u32,
    },
    Row(u64),
}

#[derive(Clone, Serialize, Deserialize)]
struct Candidate {
    cells: Box<[Cell<'static>]>,
    place: Place,
    /// `None`: the event is fetched only if it wins.
    row: Option<Row>,
}

impl Candidate {
    fn heap_bytes(&self) -> u64 {
        let text = |cell: &Cell| if let Cell::Text(text) = cell { text.len() + 16 } else { 0 };
        let row = self.row.as_ref().map_or(0, Row::heap_bytes);
        (size_of_val(&*self.cells) + self.cells.iter().map(text).sum::<usize>() + row) as u64
    }
}

/// The best rows of one group so far.
#[derive(Default, Serialize, Deserialize)]
struct Best {
    candidates: Vec<Candidate>,
    /// The keys of the best row that was cut when rows were last cut. A worse row cannot win.
    bar: Option<Box<[Cell<'static>]>>,
    seen: u64,
}

impl Best {
    fn add(
        &mut self,
        candidate: Candidate,
        order: &Order,
        budget: &mut Budget,
    ) -> Result<(), RunError> {
        budget.charge(candidate.heap_bytes())?;
        budget.push(&mut self.candidates, candidate)?;
        let limit = order.limit;
        if self.candidates.len() > limit + limit / 2 {
            self.candidates.select_nth_unstable_by(limit, |a, b| order.compare_candidates(a, b));
            self.bar = Some(self.candidates[limit].cells.clone());
            self.candidates.drain(limit..).for_each(|loser| budget.release(loser.heap_bytes()));
        }
        Ok(())
    }
}

/// The best rows of each group so far.
pub(crate) struct Ranking {
    order: Arc<Order>,
    keeps_rows: bool,
    groups: Vec<Best>,
    arrivals: u64,
}

impl Ranking {
    pub fn new(order: &Arc<Order>, keeps_rows: bool) -> Self {
        Ranking { order: order.clone(), keeps_rows, groups: Vec::new(), arrivals: 0 }
    }

    /// `groups` has a group for each of `rows`.
    pub fn absorb(
        &mut self,
        batch: &Batch,
        rows: &Mask,
        groups: Option<&Groups>,
        run: &mut Run,
    ) -> Result<(), RunError> {
        let groups = groups.unwrap_or(&Groups::UNGROUPED);
        let order = &*self.order;
        let contenders =
            if groups.ids.is_none() { order.contenders(batch, rows) } else { rows.clone() };
        let values = order.keys.iter().map(|key| key.read(batch, &contenders));
        let values = values.collect::<Result<Vec<_>, _>>()?;
        let cells: Vec<_> = order.keys.iter().zip(&values).map(|(key, v)| key.cells(v)).collect();
        run.budget.grow(&mut self.groups, groups.count)?;

        // Each is a group, a place among the contenders and a row of the batch.
        let mut hopefuls: Vec<(u32, u32, u32)> = Vec::new();
        for (at, row) in contenders.iter().enumerate() {
            let group = groups.ids.as_ref().map_or(WHOLE, |ids| ids[at]);
            let reaches = |bar: &[Cell]| order.compare(|key| (&cells[key][at], &bar[key])).is_le();
            if group != LEFT_OUT && self.groups[group as usize].bar.as_deref().is_none_or(reaches) {
                hopefuls.push((group, at as u32, row as u32));
            }
        }
        let is_of_events = matches!(batch.base, Base::Block(..));
        let compare = |&(_, a, x): &(u32, u32, u32), &(_, b, y): &(u32, u32, u32)| {
            let by_keys = order.compare(|key| (&cells[key][a as usize], &cells[key][b as usize]));
            let by_events =
                || order.compare_events(batch.origin(x as usize), batch.origin(y as usize));
            if is_of_events { by_keys.then_with(by_events) } else { by_keys }.then(a.cmp(&b))
        };
        // Only the batch's own best are worth making into candidates. One closure means one compiled sort.
        let sort = |rows: &mut [(u32, u32, u32)], by_group: bool| {
            rows.sort_unstable_by_key(|&(group, at, _)| if by_group { group } else { at })
        };
        sort(&mut hopefuls, true);
        let mut chosen = Vec::new();
        for group in hopefuls.chunk_by_mut(|a, b| a.0 == b.0) {
            if group.len() > order.limit {
                group.select_nth_unstable_by(order.limit, compare);
            }
            chosen.extend(group.iter().take(order.limit).copied());
        }
        sort(&mut chosen, false);
        let mut kept = Mask::none(rows.len());
        chosen.iter().for_each(|&(.., row)| kept.set(row as usize));
        let places = self.places(batch, rows, &kept)?;
        let mut made =
            if self.keeps_rows { batch.demanded_rows(&kept)? } else { Vec::new() }.into_iter();

        for ((group, at, _), place) in chosen.into_iter().zip(places) {
            let cells = cells.iter().map(|cells| cells[at as usize].to_owned()).collect();
            self.groups[group as usize].add(
                Candidate { cells, place, row: made.next() },
                order,
                &mut run.budget,
            )?;
        }
        match &groups.ids {
            Some(ids) => ids.iter().for_each(|&group| self.groups[group as usize].seen += 1),
            None => self.groups[WHOLE as usize].seen += rows.count() as u64,
        }
        self.arrivals += rows.len() as u64;
        Ok(())
    }

    /// The places of `kept`, which are among `rows`.
    fn places(&self, batch: &Batch, rows: &Mask, kept: &Mask) -> Result<Vec<Place>, RunError> {
        let (Base::Block(_, repository), true) = (batch.base, kept.any()) else {
            return Ok(kept.iter().map(|row| Place::Row(self.arrivals + row as u64)).collect());
        };
        let place = |(row, id): (usize, EventId)| {
            let part = rows.count_in(batch.first_part(row)..row) as u32;
            Place::Event { id, repository: repository.cloned(), part }
        };
        Ok(kept.iter().zip(batch.ids(kept)?).map(place).collect())
    }

    pub fn merge(
        &mut self,
        other: &Ranking,
        groups: Option<&Groups>,
        run: &mut Run,
    ) -> Result<(), RunError> {
        let groups = groups.unwrap_or(&Groups::UNGROUPED);
        run.budget.grow(&mut self.groups, groups.count)?;
        for (group, theirs) in groups.pair(&other.groups) {
            let ours = &mut self.groups[group];
            ours.seen += theirs.seen;
            theirs
                .candidates
                .iter()
                .try_for_each(|c| ours.add(c.clone(), &self.order, &mut run.budget))?;
        }
        Ok(())
    }

    pub fn carry(&mut self, wire: &mut Wire) -> Carried {
        wire.carry(&mut self.groups)
    }

    /// How many rows a group has had.
    pub fn seen(&self, group: u32) -> u64 {
        self.groups.get(group as usize).map_or(0, |best| best.seen)
    }

    fn winners(&self, group: u32) -> Vec<&Candidate> {
        let mut sorted: Vec<_> =
            self.groups.get(group as usize).iter().flat_map(|best| &best.candidates).collect();
        sorted.sort_small_by(|a, b| self.order.compare_candidates(a, b));
        sorted.truncate(self.order.limit);
        sorted
    }

    /// The winners that are events of this repository, each once.
    pub fn winning_events(&self, of: Option<&str>) -> Vec<EventId> {
        let event = |candidate: &Candidate| match &candidate.place {
            Place::Event { id, repository, .. } if repository.as_deref() == of => Some(*id),
            _ => None,
        };
        let mut ids: Vec<_> = self.winners(WHOLE).into_iter().filter_map(event).collect();
        ids.sort_unstable();
        ids.dedup();
        ids
    }

    fn report(&self, group: u32, run: &mut Run) {
        if let Some(function) = self.order.reports_as {
            run.note_cut(
                function,
                "rows",
                self.seen(group).saturating_sub(self.order.limit as u64),
            );
        }
    }

    /// A group's winners, in order.
    pub fn rows(&self, group: u32, run: &mut Run) -> impl Iterator<Item = Row> + use<'_> {
        self.report(group, run);
        self.winners(group).into_iter().filter_map(|candidate| candidate.row.clone())
    }

    /// The winners in order, where nothing groups the rows.
    pub fn finish(mut self, run: &mut Run) -> impl Iterator<Item = (Place, Option<Row>)> + use<> {
        self.report(WHOLE, run);
        let mut candidates = self.groups.pop().unwrap_or_default().candidates;
        candidates.sort_small_by(|a, b| self.order.compare_candidates(a, b));
        candidates
            .into_iter()
            .take(self.order.limit)
            .map(|candidate| (candidate.place, candidate.row))
    }
}
