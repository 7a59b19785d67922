//! Running a function of some texts once for each distinct input, and spreading what it gives over the rows.

use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use foldhash::fast::FixedState;
use hashbrown::HashMap;
use kerf_segment::{Mask, Strings};

use super::Transform;
use super::arithmetic::integer;
use crate::batch::{Batch, Coded, Column, Demand, FIELD_BYTES, MISSING, Vector, is_intrinsic};
use crate::run::RunError;

/// A step that sets `outputs` from the values of `inputs`.
pub(crate) fn derive(
    inputs: Vec<Column>,
    outputs: Vec<Column>,
    function: impl Fn(&[Option<&[u8]>], &mut Sink) + Send + Sync + 'static,
) -> Transform {
    Transform::new(move |batch, rows| {
        Cases::read(batch, &inputs, rows)?.derive(batch, &outputs, &function)
    })
}

/// Rows, sorted into those that have the same inputs.
pub(crate) struct Cases {
    rows: Mask,
    inputs: Vec<Coded>,
    /// The case of each row.
    cases: Vec<u32>,
    /// The first row of each case.
    firsts: Vec<u32>,
    /// Whether a field that a row has already wins over the function's.
    pub keeps_existing: bool,
}

impl Cases {
    pub fn read(batch: &Batch, columns: &[Column], rows: Mask) -> Result<Cases, RunError> {
        let vectors = columns.iter().map(|column| batch.vector(column, &rows));
        Cases::of(batch, &vectors.collect::<Result<Vec<_>, _>>()?, rows)
    }

    pub fn of(batch: &Batch, vectors: &[Vector], rows: Mask) -> Result<Cases, RunError> {
        let count = rows.count();
        batch.charge(4 * count as u64 * (vectors.len() as u64 + 2))?;
        let mut inputs = Vec::with_capacity(vectors.len());
        for vector in vectors {
            let coded = vector.coded(&rows)?;
            // The size of a slice allows for one stored field. Computed texts are shared, not copied.
            if !inputs.is_empty() && Rc::strong_count(&coded.entries) == 1 {
                batch.charge(coded.entries.byte_len() as u64)?;
            }
            inputs.push(coded);
        }
        let (mut cases, mut firsts) = (vec![0; count], vec![0; count.min(1)]);
        for input in &inputs {
            let width = input.entries.len() + 1;
            // With so many combinations possible, few rows are likely to share one.
            if input.entries.len() == count
                || firsts.len() as u64 * width as u64 > 4 * count as u64 + 256
            {
                cases = (0..count as u32).collect();
                firsts.clone_from(&cases);
                break;
            }
            let mut known = vec![MISSING; firsts.len() * width];
            firsts.clear();
            for ((case, code), row) in cases.iter_mut().zip(&input.codes).zip(0..) {
                let known = &mut known[*case as usize * width + code.wrapping_add(1) as usize];
                if *known == MISSING {
                    *known = firsts.len() as u32;
                    firsts.push(row);
                }
                *case = *known;
            }
        }
        Ok(Cases { rows, inputs, cases, firsts, keeps_existing: false })
    }

    /// Asks `function` about each case, and gives the rows that go on.
    pub fn derive(
        self,
        batch: &mut Batch,
        outputs: &[Column],
        mut function: impl FnMut(&[Option<&[u8]>], &mut Sink),
    ) -> Result<Mask, RunError> {
        let mut sink = Sink::new(outputs, batch);
        let (mut starts, mut cuts) = (Vec::with_capacity(self.firsts.len() + 1), Vec::new());
        starts.push(0);
        let mut values = vec![None; self.inputs.len()];
        for (case, &row) in self.firsts.iter().enumerate() {
            for (value, input) in values.iter_mut().zip(&self.inputs) {
                *value = input.get(row as usize);
            }
            function(&values, &mut sink);
            if !std::mem::take(&mut sink.is_rejected) {
                sink.variant += 1;
            }
            starts.push(sink.variant);
            if sink.cut > 0 {
                cuts.resize(self.firsts.len(), 0);
                cuts[case] = std::mem::take(&mut sink.cut);
            }
            if sink.is_full() {
                break;
            }
        }
        let Sink { outputs, spent_bytes, variant: variant_count, .. } = sink;
        batch.charge(spent_bytes)?;
        if !cuts.is_empty() {
            let cut: u64 = self.cases.iter().map(|&case| cuts[case as usize]).sum();
            batch.rows_cut().update(|earlier| earlier + cut);
        }
        let keeps_existing = self.keeps_existing;
        let (rows, variants) = self.spread(&starts, batch)?;
        let is_by_row = variants.iter().copied().eq(0..variant_count);
        for output in outputs.into_iter().filter(|output| output.is_wanted) {
            let column = output.column.clone();
            let mut vector = match is_by_row && output.owners.is_sorted_by(|a, b| a < b) {
                true => output.by_row(&rows),
                false => output.by_variant(&rows, &variants, variant_count),
            };
            if keeps_existing {
                let existing = batch.named(&column.name, &rows)?;
                batch.assign(&column, vector, &rows)?;
                vector = existing;
            }
            batch.assign(&column, vector, &rows)?;
        }
        Ok(rows)
    }

    /// The rows that go on and the variant of each, given where each case's variants start.
    fn spread(self, starts: &[u32], batch: &mut Batch) -> Result<(Mask, Vec<u32>), RunError> {
        let Cases { rows, cases, .. } = self;
        let variants = |case: &u32| starts[*case as usize]..starts[*case as usize + 1];
        if starts.windows(2).all(|pair| pair[1] - pair[0] == 1) {
            return Ok((rows, cases));
        }
        let count: u64 = cases.iter().map(|case| variants(case).len() as u64).sum();
        batch.charge(8 * count)?;
        let all = cases.iter().flat_map(variants).collect();
        if starts.windows(2).all(|pair| pair[1] - pair[0] <= 1) {
            return Ok((rows.expand(&Mask::from_values(&cases, |c| !variants(c).is_empty())), all));
        }
        let copies = |(row, case)| variants(case).map(move |_| row as u32);
        let picks = rows.iter().zip(&cases).flat_map(copies).collect();
        let rows = Mask::all(count as usize);
        batch.gather(picks, &rows)?;
        Ok((rows, all))
    }
}

struct Output {
    column: Column,
    is_wanted: bool,
    /// Its values are all texts or all integers.
    entries: Strings,
    integers: Vec<i64>,
    /// The variant that each value belongs to.
    owners: Vec<u32>,
}

impl Output {
    /// Where each of `rows` is a variant of its own, with at most one value. It costs what the values do.
    fn by_row(self, rows: &Mask) -> Vector {
        let mut holders = Mask::none(rows.count());
        self.owners.iter().for_each(|&owner| holders.set(owner as usize));
        match self.integers.is_empty() {
            true => Vector::of_each(rows.expand(&holders), self.entries),
            false => Vector::integers(rows.expand(&holders), self.integers),
        }
    }

    /// `variants` has one, out of `count`, for each of `rows`. A variant's last value wins.
    fn by_variant(self, rows: &Mask, variants: &[u32], count: u32) -> Vector {
        let mut places = vec![MISSING; count as usize + 1];
        self.owners.iter().zip(0..).for_each(|(&owner, at)| places[owner as usize] = at);
        let codes = variants.iter().map(|&variant| places[variant as usize]);
        if self.integers.is_empty() {
            return Vector::of_codes(
                rows,
                Coded { codes: codes.collect(), entries: self.entries.into() },
            );
        }
        Vector::of_numbers(
            rows,
            codes.map(|at| self.integers.get(at as usize).copied().map(integer)),
        )
    }
}

/// Takes what a function makes of one case: usually one row, which is a *variant*; or none, or several.
pub(crate) struct Sink<'a> {
    demand: &'a Demand,
    outputs: Vec<Output>,
    /// The outputs that the data has named.
    slots: HashMap<Arc<str>, usize, FixedState>,
    variant: u32,
    is_rejected: bool,
    cut: u64,
    scratch: Vec<u8>,
    spent_bytes: u64,
    room_bytes: u64,
}

impl<'a> Sink<'a> {
    fn new(outputs: &[Column], batch: &Batch<'a>) -> Self {
        let mut sink = Sink {
            demand: batch.demand,
            outputs: Vec::new(),
            slots: HashMap::default(),
            variant: 0,
            is_rejected: false,
            cut: 0,
            scratch: Vec::new(),
            spent_bytes: 0,
            room_bytes: batch.room_bytes(),
        };
        outputs.iter().for_each(|column| sink.add(column.clone()));
        sink
    }

    fn add(&mut self, column: Column) {
        self.spent_bytes += FIELD_BYTES + column.name.len() as u64;
        let is_wanted = self.demand.wants(&column.name);
        self.outputs.push(Output {
            column,
            is_wanted,
            entries: Strings::new(),
            integers: Vec::new(),
            owners: Vec::new(),
        });
    }

    /// Whether memory has run out, so that nothing more will be kept.
    #[inline]
    pub fn is_full(&self) -> bool {
        self.spent_bytes > self.room_bytes
    }

    /// How long one text may grow before it is sure to be refused.
    pub fn room_bytes(&self) -> usize {
        self.room_bytes.saturating_sub(self.spent_bytes).try_into().unwrap_or(usize::MAX)
    }

    /// Whether there is room to join `values`, with `extra` bytes beside each. If not, memory has run out.
    #[inline]
    pub fn can_join(&mut self, values: &[Option<&[u8]>], extra: usize) -> bool {
        let bytes: u64 = values.iter().flatten().map(|value| (value.len() + extra) as u64).sum();
        if bytes > self.room_bytes() as u64 {
            self.spent_bytes += bytes;
        }
        !self.is_full()
    }

    /// The output, if it is wanted and there is room for a value of `bytes`, which must then be added.
    #[inline(always)]
    fn admit(&mut self, slot: usize, bytes: usize) -> Option<&mut Output> {
        let output = Some(&mut self.outputs[slot]).filter(|output| output.is_wanted)?;
        self.spent_bytes += bytes as u64 + 12;
        (self.spent_bytes <= self.room_bytes).then(|| {
            output.owners.push(self.variant);
            output
        })
    }

    #[inline(always)]
    pub fn put(&mut self, slot: usize, value: &[u8]) {
        if let Some(output) = self.admit(slot, value.len()) {
            output.entries.push(value);
        }
    }

    /// Puts a part of a text, as [`Strings::push_part`] does.
    #[inline(always)]
    pub fn put_part(&mut self, slot: usize, text: &[u8], part: Range<usize>) {
        if let Some(output) = self.admit(slot, part.len()) {
            output.entries.push_part(text, part);
        }
    }

    /// Puts the text that `write` makes, unless it gives `None`.
    #[inline]
    pub fn write(&mut self, slot: usize, write: impl FnOnce(&mut Vec<u8>) -> Option<()>) {
        if !self.outputs[slot].is_wanted {
            return;
        }
        let mut text = std::mem::take(&mut self.scratch);
        text.clear();
        if write(&mut text).is_some() {
            self.put(slot, &text);
        }
        self.scratch = text;
    }

    /// For a slot that takes no text.
    #[inline]
    pub fn put_integer(&mut self, slot: usize, value: i64) {
        if let Some(output) = self.admit(slot, 0) {
            output.integers.push(value);
        }
    }

    /// The slot of a field that the data names, if some step reads it and it may be set.
    pub fn slot(&mut self, name: &str) -> Option<usize> {
        if let Some(&slot) = self.slots.get(name) {
            return Some(slot);
        }
        if !self.demand.wants(name) || is_intrinsic(name) || self.is_full() {
            return None;
        }
        let column = Column::text(name);
        self.slots.insert(column.name.clone(), self.outputs.len());
        self.add(column);
        Some(self.outputs.len() - 1)
    }

    /// Whether this row has been given a value for `slot`.
    pub fn has(&self, slot: usize) -> bool {
        self.outputs[slot].owners.last() == Some(&self.variant)
    }

    /// Starts another row for the same input.
    pub fn next_row(&mut self) {
        self.spent_bytes += 4;
        self.variant += 1;
    }

    /// Drops the row, which has been given no value.
    pub fn reject(&mut self) {
        self.is_rejected = true;
    }

    /// Counts rows that a limit kept the function from making.
    pub fn note_cut(&mut self, rows: u64) {
        self.cut += rows;
    }
}
