//! One field's values over a batch, whether they are stored or computed.

use std::borrow::Cow;
use std::io::Write;
use std::rc::Rc;

use kerf_segment::{Field, Keys, Mask, Needle, Number, Numbers, Result, Strings};

use crate::row::Value;

/// The code of a row that has no value.
pub(crate) const MISSING: u32 = u32::MAX;

/// A code for each of some rows, and the texts that the codes stand for. Entries may repeat or be unused.
#[derive(Clone, Default)]
pub(crate) struct Coded {
    pub codes: Vec<u32>,
    pub entries: Rc<Strings>,
}

impl Coded {
    #[inline(always)]
    pub fn get(&self, at: usize) -> Option<&[u8]> {
        let code = self.codes[at];
        (code != MISSING).then(|| self.entries.get(code as usize))
    }

    /// Whether to work on all entries at once, used or not, is no more than to work on each row's.
    fn is_dense(&self) -> bool {
        self.entries.len() <= self.codes.len()
    }

    /// The same texts, none of which is missing, with no more entries than rows.
    fn dense(self) -> Coded {
        if self.is_dense() {
            return self;
        }
        let (mut moved, mut entries) = (vec![MISSING; self.entries.len()], Strings::new());
        let mut codes = self.codes;
        for code in &mut codes {
            let known = &mut moved[*code as usize];
            if *known == MISSING {
                *known = entries.len() as u32;
                entries.push_from(&self.entries, *code as usize);
            }
            *code = *known;
        }
        Coded { codes, entries: entries.into() }
    }

    /// For each row, none of which is missing, the one of `values` that belongs to its entry.
    pub fn by_row<T: Copy>(&self, values: &[T]) -> Vec<T> {
        self.codes.iter().map(|&code| values[code as usize]).collect()
    }

    /// Writes each integer, and only once where they lie close together.
    fn of_integers(values: &[i64], write: impl Fn(i64, &mut Vec<u8>)) -> Coded {
        let mut entries = Strings::with_capacity(values.len(), 0);
        let mut add = |value| {
            entries.push_with(|out| write(value, out));
            entries.len() as u32 - 1
        };
        let min = values.iter().copied().min().unwrap_or(0);
        let spread = values.iter().copied().max().unwrap_or(0).abs_diff(min);
        let codes = if spread < 4 * values.len() as u64 {
            let mut known = vec![MISSING; spread as usize + 1];
            let code = |&value: &i64| {
                let code = &mut known[(value - min) as usize];
                if *code == MISSING {
                    *code = add(value);
                }
                *code
            };
            values.iter().map(code).collect()
        } else {
            values.iter().copied().map(add).collect()
        };
        Coded { codes, entries: entries.into() }
    }

    fn of_numbers(numbers: &Numbers) -> Coded {
        if let Numbers::Scaled { mantissas, scale } = numbers {
            let write = |mantissa, out: &mut _| {
                write_number(Number::Scaled { mantissa, scale: *scale }, out);
            };
            return Coded::of_integers(mantissas, write);
        }
        let mut entries = Strings::new();
        each_number(numbers).for_each(|number| entries.push_with(|out| write_number(number, out)));
        Coded { codes: (0..entries.len() as u32).collect(), entries: entries.into() }
    }
}

/// Writes a number as a row shows it.
pub(crate) fn write_number(number: Number, out: &mut Vec<u8>) {
    match number {
        Number::Scaled { mantissa, scale: 0 } => {
            out.extend_from_slice(itoa::Buffer::new().format(mantissa).as_bytes());
        }
        _ => {
            if let Some(value) = Value::number(number) {
                // Writing to a vector cannot fail.
                let _ = write!(out, "{value}");
            }
        }
    }
}

#[inline]
pub(crate) fn number_at(numbers: &Numbers, at: usize) -> Number {
    match numbers {
        Numbers::Scaled { mantissas, scale } => {
            Number::Scaled { mantissa: mantissas[at], scale: *scale }
        }
        Numbers::Mixed(numbers) => numbers[at],
    }
}

pub(crate) fn each_number(numbers: &Numbers) -> impl Iterator<Item = Number> {
    let count = match numbers {
        Numbers::Scaled { mantissas, .. } => mantissas.len(),
        Numbers::Mixed(numbers) => numbers.len(),
    };
    (0..count).map(|at| number_at(numbers, at))
}

/// As plain integers if they all are, since every consumer has a quicker loop for those.
fn packed(numbers: Vec<Number>) -> Numbers {
    let whole = |number: &Number| match *number {
        Number::Scaled { mantissa, scale: 0 } => Some(mantissa),
        _ => None,
    };
    match numbers.iter().map(whole).collect() {
        Some(mantissas) => Numbers::Scaled { mantissas, scale: 0 },
        None => Numbers::Mixed(numbers),
    }
}

fn picked<T: Copy>(values: &[T], kept: &Mask) -> Vec<T> {
    if kept.is_all() { values.to_vec() } else { kept.iter().map(|at| values[at]).collect() }
}

pub(crate) fn picked_numbers(numbers: &Numbers, kept: &Mask) -> Numbers {
    match numbers {
        Numbers::Scaled { mantissas, scale } => {
            Numbers::Scaled { mantissas: picked(mantissas, kept), scale: *scale }
        }
        Numbers::Mixed(numbers) => Numbers::Mixed(picked(numbers, kept)),
    }
}

/// The rows that both masks have.
pub(crate) fn both(a: &Mask, b: &Mask) -> Mask {
    let mut rows = a.clone();
    rows.and(b);
    rows
}

/// The rows of `a` that `b` lacks.
pub(crate) fn without(a: &Mask, b: &Mask) -> Mask {
    let mut rows = a.clone();
    rows.and_not(b);
    rows
}

/// Masks span the batch. Values are listed only for the rows that have one, so a step costs what its rows do.
#[derive(Clone)]
pub(crate) enum Vector {
    Stored(Field),
    Numbers(Rc<(Mask, Numbers)>),
    Texts(Rc<(Mask, Coded)>),
}

impl Vector {
    pub fn none(len: usize) -> Vector {
        Vector::Texts(Rc::new((Mask::none(len), Coded::default())))
    }

    pub fn constant(rows: &Mask, text: &[u8]) -> Vector {
        let entries = Rc::new([text].into_iter().collect());
        Vector::Texts(Rc::new((rows.clone(), Coded { codes: vec![0; rows.count()], entries })))
    }

    /// `true` for the rows of `holds`, and `false` for the others of `rows`.
    pub fn booleans(rows: &Mask, holds: &Mask) -> Vector {
        let codes = rows.compress(holds).flags();
        let entries = Rc::new(["false", "true"].into_iter().collect());
        Vector::Texts(Rc::new((rows.clone(), Coded { codes, entries })))
    }

    pub fn integers(rows: Mask, mantissas: Vec<i64>) -> Vector {
        Vector::Numbers(Rc::new((rows, Numbers::Scaled { mantissas, scale: 0 })))
    }

    /// From a number or none for each of `rows`.
    pub fn of_numbers(rows: &Mask, numbers: impl Iterator<Item = Option<Number>>) -> Vector {
        let (mut wholes, mut others) = (Vec::with_capacity(rows.count()), Vec::new());
        let (mut lacking, mut at) = (Mask::none(rows.count()), 0);
        numbers.for_each(|number| {
            match number {
                None => lacking.set(at),
                Some(Number::Scaled { mantissa, scale: 0 }) if others.is_empty() => {
                    wholes.push(mantissa)
                }
                Some(number) => {
                    if others.is_empty() {
                        others.reserve(lacking.len());
                        others.extend(
                            wholes.iter().map(|&mantissa| Number::Scaled { mantissa, scale: 0 }),
                        );
                    }
                    others.push(number);
                }
            }
            at += 1;
        });
        let rows = without(rows, &rows.expand(&lacking));
        if others.is_empty() {
            return Vector::integers(rows, wholes);
        }
        Vector::Numbers(Rc::new((rows, Numbers::Mixed(others))))
    }

    /// From a text for each of `rows`.
    pub fn of_each(rows: Mask, texts: Strings) -> Vector {
        let codes = (0..texts.len() as u32).collect();
        Vector::Texts(Rc::new((rows, Coded { codes, entries: texts.into() })))
    }

    /// From a code or [`MISSING`] for each of `rows`.
    pub fn of_codes(rows: &Mask, mut coded: Coded) -> Vector {
        let has = Mask::from_values(&coded.codes, |&code| code != MISSING);
        coded.codes = has.select(coded.codes);
        Vector::Texts(Rc::new((rows.expand(&has), coded)))
    }

    /// From a text or none for each of `rows`.
    pub fn of_texts(rows: &Mask, texts: impl Iterator<Item = Option<impl AsRef<[u8]>>>) -> Vector {
        let mut entries = Strings::new();
        let code = |text: Option<_>| {
            text.map_or(MISSING, |text| {
                entries.push(AsRef::as_ref(&text));
                entries.len() as u32 - 1
            })
        };
        let codes = texts.map(code).collect();
        Vector::of_codes(rows, Coded { codes, entries: entries.into() })
    }

    /// Each vector's values for its rows. No row is in two parts.
    pub fn joined(len: usize, parts: &[(Mask, Vector)]) -> Result<Vector> {
        let parts = parts.iter().map(|(rows, vector)| (both(rows, vector.present()), vector));
        let parts: Vec<_> = parts.filter(|(rows, _)| rows.any()).collect();
        let mut all = Mask::none(len);
        parts.iter().for_each(|(rows, _)| all.or(rows));
        if parts.iter().all(|(_, vector)| matches!(vector, Vector::Numbers(_))) {
            let mut numbers = vec![Number::Float(0.0); all.count()];
            for (rows, vector) in &parts {
                let (places, (_, own)) = (all.compress(rows), vector.numbers(rows)?);
                places.iter().zip(each_number(&own)).for_each(|(at, number)| numbers[at] = number);
            }
            return Ok(Vector::Numbers(Rc::new((all, packed(numbers)))));
        }
        let (mut codes, mut entries) = (vec![MISSING; all.count()], Strings::new());
        for (rows, vector) in &parts {
            let (own, first) = (vector.coded(rows)?.dense(), entries.len() as u32);
            all.compress(rows).each_with(&own.codes, |at, code| codes[at] = first + code);
            entries.push_all(&own.entries);
        }
        Ok(Vector::Texts(Rc::new((all, Coded { codes, entries: entries.into() }))))
    }

    /// A vector in which each of `rows` has the value of the row that `picks` names for it.
    pub fn gathered(&self, picks: &[u32], rows: &Mask) -> Result<Vector> {
        if !self.present().any() {
            return Ok(Vector::none(rows.len()));
        }
        let sources = picked_rows(picks, rows, self.present().len());
        let held = both(&sources, self.present());
        let mut places = vec![MISSING; held.len()];
        held.iter().zip(0..).for_each(|(row, at)| places[row] = at);
        let places = rows.iter().map(|row| places[picks[row] as usize]);
        if let Vector::Numbers(_) = self {
            let (_, numbers) = self.numbers(&held)?;
            let number = |at| (at != MISSING).then(|| number_at(&numbers, at as usize));
            return Ok(Vector::of_numbers(rows, places.map(number)));
        }
        let Coded { codes, entries } = self.coded(&held)?;
        let codes = places.map(|at| codes.get(at as usize).copied().unwrap_or(MISSING)).collect();
        Ok(Vector::of_codes(rows, Coded { codes, entries }))
    }

    pub fn present(&self) -> &Mask {
        match self {
            Vector::Stored(field) => field.present(),
            Vector::Numbers(held) => &held.0,
            Vector::Texts(held) => &held.0,
        }
    }

    /// What it holds beyond the block that it came from.
    pub fn heap_bytes(&self) -> u64 {
        let values = match self {
            Vector::Stored(_) => 0,
            Vector::Numbers(held) => held.0.count() * size_of::<Number>(),
            Vector::Texts(held) => {
                held.1.codes.len() * 4 + held.1.entries.len() * 8 + held.1.entries.byte_len()
            }
        };
        (values + self.present().len() / 8) as u64
    }

    /// A code for each of `rows`.
    pub fn coded(&self, rows: &Mask) -> Result<Coded> {
        let kept = || self.present().compress(rows);
        let mut coded = match self {
            Vector::Stored(field) => match field.keys_to_spell(rows)? {
                Keys::Coded { codes, entries } => Coded { codes, entries: entries.into() },
                Keys::Integers { values, spelling } => {
                    Coded::of_integers(&values, |value, out| spelling.write(value, out))
                }
            },
            Vector::Numbers(held) => Coded::of_numbers(&picked_numbers(&held.1, &kept())),
            Vector::Texts(held) => {
                Coded { codes: picked(&held.1.codes, &kept()), entries: held.1.entries.clone() }
            }
        };
        if coded.codes.len() < rows.count() {
            let mut spread = vec![MISSING; rows.count()];
            let places = rows.compress(self.present());
            places.each_with(&coded.codes, |at, code| spread[at] = code);
            coded.codes = spread;
        }
        Ok(coded)
    }

    /// Those of `rows` that have a value, and their texts, with no more entries than rows.
    pub fn texts(&self, rows: &Mask) -> Result<(Mask, Coded)> {
        let rows = both(rows, self.present());
        let coded = self.coded(&rows)?.dense();
        Ok((rows, coded))
    }

    /// The value of each of `rows` that has one, in the form that is quickest to group by.
    pub fn keys(&self, rows: &Mask) -> Result<Keys> {
        let rows = both(rows, self.present());
        match self {
            Vector::Stored(field) => return field.keys(&rows),
            Vector::Numbers(_) => {
                if let (_, Numbers::Scaled { mantissas, scale: 0 }) = self.numbers(&rows)? {
                    return Field::from_integers(mantissas).keys(&Mask::all(rows.count()));
                }
            }
            Vector::Texts(_) => {}
        }
        let Coded { codes, entries } = self.coded(&rows)?;
        Ok(Keys::Coded { codes, entries: Rc::unwrap_or_clone(entries) })
    }

    /// Each value that `rows` have, at least once.
    pub fn distinct(&self, rows: &Mask) -> Result<Keys> {
        match self {
            Vector::Stored(field) => field.distinct(rows),
            _ => self.keys(rows),
        }
    }

    /// The rows of `rows` whose value is a number, and those numbers.
    pub fn numbers(&self, rows: &Mask) -> Result<(Mask, Numbers)> {
        match self {
            Vector::Stored(field) => field.numbers(rows),
            Vector::Numbers(held) => {
                Ok((both(&held.0, rows), picked_numbers(&held.1, &held.0.compress(rows))))
            }
            Vector::Texts(_) => self.read_as(rows, Number::parse)?.numbers(rows),
        }
    }

    /// The same, without a copy where they are all that it holds.
    pub fn borrowed_numbers(&self, rows: &Mask) -> Result<(Mask, Cow<'_, Numbers>)> {
        match self {
            Vector::Numbers(held) if !without(&held.0, rows).any() => {
                Ok((held.0.clone(), Cow::Borrowed(&held.1)))
            }
            _ => self.numbers(rows).map(|(rows, numbers)| (rows, Cow::Owned(numbers))),
        }
    }

    /// The numbers that `read` finds in the values of `rows`. It is asked once for an entry.
    pub fn read_as(&self, rows: &Mask, read: impl Fn(&[u8]) -> Option<Number>) -> Result<Vector> {
        let (rows, coded) = self.texts(rows)?;
        let numbers: Vec<_> = coded.entries.iter().map(read).collect();
        Ok(Vector::of_numbers(&rows, coded.codes.iter().map(|&code| numbers[code as usize])))
    }

    /// The rows of `rows` whose value passes `test`.
    pub fn matching(&self, rows: &Mask, test: &impl Fn(&[u8]) -> bool) -> Result<Mask> {
        match self {
            Vector::Stored(field) => field.matching(rows, test),
            _ => {
                self.rows_among(rows, |texts| Mask::from_fn(texts.len(), |at| test(texts.get(at))))
            }
        }
    }

    /// The rows of `rows` whose value holds `needle`.
    pub fn containing(&self, needle: &Needle, rows: &Mask) -> Result<Mask> {
        match self {
            Vector::Stored(field) => field.containing(needle, rows),
            _ => self.rows_among(rows, |texts| needle.is_in_each(texts)),
        }
    }

    /// The rows of `rows` whose entry `choose` keeps.
    fn rows_among(&self, rows: &Mask, choose: impl FnOnce(&Strings) -> Mask) -> Result<Mask> {
        let (rows, coded) = self.texts(rows)?;
        Ok(rows.expand(&choose(&coded.entries).gather(&coded.codes)))
    }
}

/// The rows, out of `len`, that `picks` names for `rows`.
pub(crate) fn picked_rows(picks: &[u32], rows: &Mask, len: usize) -> Mask {
    let mut sources = Mask::none(len);
    rows.iter().for_each(|row| sources.set(picks[row] as usize));
    sources
}
