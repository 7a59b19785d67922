//! Keeping the best rows by some keys: `sort`, and `head` and `tail` once rows have left their blocks.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::sync::Arc;

use kerf_segment::{EventId, Mask, Needs, Number, Numbers, Strings};

use crate::batch::{Batch, Column, ID, TIMESTAMP};
use crate::row::Row;
use crate::run::{Budget, Run, RunError};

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
    /// Whether the limit is one that the user did not write.
    pub warns_of_cut: bool,
}

/// A value to sort by. The kinds come in this order, whichever way their values are sorted.
#[derive(Clone)]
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
    texts: Strings,
}

impl SortKey {
    fn compare(&self, a: &Cell, b: &Cell) -> Ordering {
        let order = match (a, b) {
            (Cell::Number(a), Cell::Number(b)) => a.compare(b),
            (Cell::Wide(a, x), Cell::Wide(b, y)) => (a, x).cmp(&(b, y)),
            (Cell::Text(a), Cell::Text(b)) => a.cmp(b),
            _ => return a.kind().cmp(&b.kind()),
        };
        if self.is_descending { order.reverse() } else { order }
    }

    fn read(&self, batch: Batch, rows: &Mask) -> kerf_segment::Result<KeyValues> {
        let field = batch.field(&self.column, rows)?;
        let reads_numbers = matches!(self.sort_as, SortAs::NumberOrText | SortAs::Number);
        let numbers = reads_numbers.then(|| field.numbers(rows)).transpose()?;
        let mut others =
            if self.sort_as == SortAs::Number { Mask::none(rows.len()) } else { rows.clone() };
        others.and(field.present());
        numbers.iter().for_each(|(holders, _)| others.and_not(holders));
        let texts = if others.any() { field.texts(&others)? } else { Strings::new() };
        Ok(KeyValues { numbers, others, texts })
    }

    /// A cell for each row of the batch.
    fn cells<'a>(&self, values: &'a KeyValues) -> Vec<Cell<'a>> {
        let mut cells = vec![Cell::Missing; values.others.len()];
        if let Some((holders, numbers)) = &values.numbers {
            for (at, row) in holders.iter().enumerate() {
                cells[row] = Cell::Number(match numbers {
                    Numbers::Scaled { mantissas, scale } => {
                        Number::Scaled { mantissa: mantissas[at], scale: *scale }
                    }
                    Numbers::Mixed(numbers) => numbers[at],
                });
            }
        }
        let is_id = &*self.column.name == ID;
        for (row, text) in values.others.iter().zip(values.texts.iter()) {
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
    pub fn add_needs(&self, needs: &mut Needs) {
        self.keys.iter().for_each(|key| key.column.add_needs(needs));
        (needs.times, needs.ids) = (true, true);
    }

    fn compare<'a>(&self, pair: impl Fn(usize) -> (&'a Cell<'a>, &'a Cell<'a>)) -> Ordering {
        let mut orders = self.keys.iter().enumerate().map(|(at, key)| {
            let (a, b) = pair(at);
            key.compare(a, b)
        });
        orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
    }

    fn compare_origins(&self, a: &Origin, b: &Origin) -> Ordering {
        // A sort from old to new goes on that way within a millisecond.
        let is_oldest_first = self
            .keys
            .first()
            .is_some_and(|key| &*key.column.name == TIMESTAMP && !key.is_descending);
        match (a, b) {
            (Origin::Event(a), Origin::Event(b)) if is_oldest_first => a.cmp(b),
            (Origin::Event(a), Origin::Event(b)) => b.cmp(a),
            (Origin::Row(a, _), Origin::Row(b, _)) => a.cmp(b),
            _ => Ordering::Equal,
        }
    }
}

/// What a candidate stands for: an event that is fetched only if it wins, or a row and its place in the input.
pub(crate) enum Origin {
    Event(EventId),
    Row(u64, Row),
}

struct Candidate {
    cells: Box<[Cell<'static>]>,
    origin: Origin,
}

impl Candidate {
    fn heap_bytes(&self) -> u64 {
        let text = |cell: &Cell| if let Cell::Text(text) = cell { text.len() + 16 } else { 0 };
        let row = if let Origin::Row(_, row) = &self.origin { row.heap_bytes() } else { 0 };
        (size_of_val(&*self.cells) + self.cells.iter().map(text).sum::<usize>() + row) as u64
    }
}

/// The best rows so far.
pub(crate) struct Ranking {
    order: Arc<Order>,
    candidates: Vec<Candidate>,
    /// The keys of the worst row that was kept when rows were last cut. A worse row cannot win.
    bar: Option<Box<[Cell<'static>]>>,
    seen: u64,
}

impl Ranking {
    pub fn new(order: &Arc<Order>) -> Self {
        Ranking { order: order.clone(), candidates: Vec::new(), bar: None, seen: 0 }
    }

    pub fn absorb(&mut self, batch: Batch, rows: &Mask, run: &mut Run) -> Result<(), RunError> {
        let order = self.order.clone();
        let values = order.keys.iter().map(|key| key.read(batch, rows));
        let values = values.collect::<Result<Vec<_>, _>>()?;
        let cells: Vec<_> = order.keys.iter().zip(&values).map(|(key, v)| key.cells(v)).collect();
        let reaches = |bar: &Option<Box<[Cell]>>, row: usize| {
            bar.as_ref().is_none_or(|bar| order.compare(|at| (&cells[at][row], &bar[at])).is_le())
        };
        let mut hopeful = Mask::none(rows.len());
        rows.iter().filter(|&row| reaches(&self.bar, row)).for_each(|row| hopeful.set(row));
        let ids = match batch {
            Batch::Block(block) if hopeful.any() => block.ids(&hopeful)?,
            _ => Vec::new(),
        };
        for (at, row) in hopeful.iter().enumerate() {
            if reaches(&self.bar, row) {
                let origin = match batch {
                    Batch::Block(_) => Origin::Event(ids[at]),
                    Batch::Rows(table) => Origin::Row(self.seen + at as u64, table[row].clone()),
                };
                let cells = cells.iter().map(|cells| cells[row].to_owned()).collect();
                self.add(Candidate { cells, origin }, &mut run.budget)?;
            }
        }
        self.seen += rows.count() as u64;
        Ok(())
    }

    pub fn merge(&mut self, other: Ranking, run: &mut Run) -> Result<(), RunError> {
        self.seen += other.seen;
        other.candidates.into_iter().try_for_each(|candidate| self.add(candidate, &mut run.budget))
    }

    fn add(&mut self, candidate: Candidate, budget: &mut Budget) -> Result<(), RunError> {
        budget.charge(candidate.heap_bytes())?;
        budget.push(&mut self.candidates, candidate)?;
        let limit = self.order.limit;
        if self.candidates.len() > limit + limit / 2 + 16 {
            let order = &self.order;
            self.candidates.select_nth_unstable_by(limit, |a, b| compare(order, a, b));
            self.bar = Some(self.candidates[limit].cells.clone());
            self.candidates.drain(limit..).for_each(|loser| budget.release(loser.heap_bytes()));
        }
        Ok(())
    }

    /// The winners that are events, in order.
    pub fn winning_events(&self) -> Vec<EventId> {
        let mut sorted: Vec<&Candidate> = self.candidates.iter().collect();
        sorted.sort_unstable_by(|a, b| compare(&self.order, a, b));
        let event = |candidate: &Candidate| match candidate.origin {
            Origin::Event(id) => Some(id),
            Origin::Row(..) => None,
        };
        sorted.into_iter().take(self.order.limit).filter_map(event).collect()
    }

    /// The winners in order.
    pub fn finish(mut self, run: &mut Run) -> impl Iterator<Item = Origin> + use<> {
        let limit = self.order.limit;
        if self.order.warns_of_cut && self.seen > limit as u64 {
            run.warnings.push(format!(
                "sort kept {limit} of {} rows and left out {}; set `limit` to keep more",
                self.seen,
                self.seen - limit as u64
            ));
        }
        self.candidates.sort_unstable_by(|a, b| compare(&self.order, a, b));
        self.candidates.into_iter().take(limit).map(|candidate| candidate.origin)
    }
}

fn compare(order: &Order, a: &Candidate, b: &Candidate) -> Ordering {
    let by_keys = order.compare(|at| (&a.cells[at], &b.cells[at]));
    by_keys.then_with(|| order.compare_origins(&a.origin, &b.origin))
}
