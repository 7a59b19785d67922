//! Running a function of some texts once for each distinct input, and spreading what it gives over the rows.

use std::rc::Rc;
use std::sync::Arc;

use foldhash::fast::FixedState;
use hashbrown::HashMap;
use kerf_segment::{Mask, Number, Strings};

use super::Transform;
use crate::batch::{Batch, Coded, Column, Demand, MISSING, Vector, is_intrinsic, write_number};
use crate::run::RunError;

/// What an output takes beside its values.
const OUTPUT_BYTES: u64 = 256;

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
            if firsts.len() as u64 * width as u64 > 4 * count as u64 + 256 {
                // So many combinations are possible that few rows are likely to share one.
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
        let (mut starts, mut cuts) = (vec![0], Vec::new());
        let mut values = Vec::with_capacity(self.inputs.len());
        for (case, &row) in self.firsts.iter().enumerate() {
            values.clear();
            values.extend(self.inputs.iter().map(|input| input.get(row as usize)));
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
        for Output { column, entries, owners, .. } in outputs {
            if !batch.demand.wants(&column.name) {
                continue;
            }
            let mut by_variant = vec![MISSING; variant_count as usize + 1];
            owners.iter().zip(0..).for_each(|(&owner, code)| by_variant[owner as usize] = code);
            let codes = variants.iter().map(|&variant| by_variant[variant as usize]).collect();
            let mut vector = Vector::of_codes(&rows, Coded { codes, entries: entries.into() });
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
    entries: Strings,
    /// The variant that each entry belongs to.
    owners: Vec<u32>,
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
        self.spent_bytes += OUTPUT_BYTES + column.name.len() as u64;
        let is_wanted = self.demand.wants(&column.name);
        self.outputs.push(Output {
            column,
            is_wanted,
            entries: Strings::new(),
            owners: Vec::new(),
        });
    }

    /// Whether memory has run out, so that nothing more will be kept.
    pub fn is_full(&self) -> bool {
        self.spent_bytes > self.room_bytes
    }

    /// How long one text may grow before it is sure to be refused.
    pub fn room_bytes(&self) -> usize {
        self.room_bytes.saturating_sub(self.spent_bytes).try_into().unwrap_or(usize::MAX)
    }

    /// Whether there is room to join `values`, with `extra` bytes beside each. If not, memory has run out.
    pub fn can_join(&mut self, values: &[Option<&[u8]>], extra: usize) -> bool {
        let bytes: u64 = values.iter().flatten().map(|value| (value.len() + extra) as u64).sum();
        if bytes > self.room_bytes() as u64 {
            self.spent_bytes += bytes;
        }
        !self.is_full()
    }

    #[inline]
    pub fn put(&mut self, slot: usize, value: &[u8]) {
        if self.outputs[slot].is_wanted {
            self.spent_bytes += value.len() as u64 + 12;
            if !self.is_full() {
                self.outputs[slot].entries.push(value);
                self.outputs[slot].owners.push(self.variant);
            }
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

    pub fn put_integer(&mut self, slot: usize, mantissa: i64) {
        self.write(slot, |out| {
            write_number(Number::Scaled { mantissa, scale: 0 }, out);
            Some(())
        });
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

    pub fn put_named(&mut self, name: &str, value: &[u8]) {
        if let Some(slot) = self.slot(name) {
            self.put(slot, value);
        }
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
