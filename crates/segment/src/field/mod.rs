//! One field's values over a batch of rows, and the questions that queries ask of them. Each is
//! answered on the stored form where it can be: on integers, or once for each dictionary entry.

mod numeric;

use std::borrow::Cow;
use std::cmp::Ordering;
use std::sync::{Arc, OnceLock};

use self::numeric::{comparing, numbers, parse_numbers};
use crate::alphabet::Alphabet;
use crate::error::Result;
use crate::escape::{unescape_all, unescape_json};
use crate::mask::Ranks;
use crate::number::{Number, Numbers, gather};
use crate::stream::spelling::Spelling;
use crate::stream::{Dictionary, Stream, advance};
use crate::{Automaton, Case, Mask, Needle, State, Strings, TextTest};

/// With more entries than this, looking each up by its text is slower than each row by its integer.
const MANY_ENTRIES: usize = 256;

/// A field's values as keys to group by, one for each row.
#[derive(Debug, Clone)]
pub enum Keys {
    /// Each row's text is the entry at its code.
    Coded {
        /// A code for each row.
        codes: Vec<u32>,
        /// The texts. Some may repeat, or be unused.
        entries: Strings,
    },
    /// Each row's text is its integer, spelled.
    Integers {
        /// An integer for each row.
        values: Vec<i64>,
        /// How to write them.
        spelling: Spelling,
    },
}

impl Keys {
    /// The number of keys.
    pub fn count(&self) -> usize {
        match self {
            Self::Coded { codes, .. } => codes.len(),
            Self::Integers { values, .. } => values.len(),
        }
    }
}

/// One field's values. Masks span all the rows of the batch, and each result lies inside `within`.
#[derive(Clone)]
pub struct Field(Arc<Values>);

struct Values {
    present: Mask,
    ranks: OnceLock<Ranks>,
    /// One text for each present row, as spelled.
    stream: Stream,
    alphabet: Alphabet,
    /// The bytes that escapes are spelled with or stand for. Empty if the texts have no escapes.
    escapes: Alphabet,
}

impl Field {
    pub(crate) fn new(
        present: Mask,
        stream: Stream,
        alphabet: Alphabet,
        escapes: Alphabet,
    ) -> Self {
        Self(Arc::new(Values { present, ranks: OnceLock::new(), stream, alphabet, escapes }))
    }

    /// A field in memory, with a value or none for each row.
    pub fn from_values(values: impl IntoIterator<Item = Option<impl AsRef<[u8]>>>) -> Self {
        let mut texts = Strings::new();
        let has = |value: Option<_>| value.map(|text| texts.push(AsRef::as_ref(&text))).is_some();
        let present: Vec<bool> = values.into_iter().map(has).collect();
        Self::from_texts(Mask::from_values(&present, |&has| has), texts)
    }

    pub(crate) fn from_texts(present: Mask, texts: Strings) -> Self {
        let alphabet = Alphabet::of(&texts.bytes);
        Self::new(present, Stream::Plain(texts), alphabet, Alphabet::default())
    }

    /// A field in memory, with an integer for every row.
    pub fn from_integers(values: Vec<i64>) -> Self {
        let alphabet = Spelling::INTEGER.alphabet();
        Self::new(
            Mask::all(values.len()),
            Stream::from_integers(values),
            alphabet,
            Alphabet::default(),
        )
    }

    /// The rows that have the field.
    pub fn present(&self) -> &Mask {
        &self.0.present
    }

    /// Runs `test` on the texts of `within`, and gives the rows of those that it keeps.
    fn rows_where(&self, within: &Mask, test: impl FnOnce(&Mask) -> Result<Mask>) -> Result<Mask> {
        let texts = self.0.present.compress(within);
        if !texts.any() {
            return Ok(Mask::none(within.len()));
        }
        let mut kept = test(&texts)?;
        kept.and(&texts);
        Ok(self.0.present.expand(&kept))
    }

    /// The rows whose value is `text`.
    pub fn equal_to(&self, text: &[u8], within: &Mask) -> Result<Mask> {
        if self.0.escapes.meets(Alphabet::of(text)) {
            let holding = self.containing(&Needle::new(text, Case::Exact), within)?;
            return self.matching(&holding, &|value| value == text);
        }
        self.rows_where(within, |texts| equal_to(&self.0.stream, text, texts))
    }

    /// The rows whose value holds `needle`.
    pub fn containing(&self, needle: &Needle, within: &Mask) -> Result<Mask> {
        let Values { alphabet, escapes, .. } = &*self.0;
        if !needle.fits(*alphabet | *escapes) {
            return Ok(Mask::none(within.len()));
        }
        if !needle.matches_bytewise(*alphabet | *escapes) {
            return self.matching(within, &|value| needle.is_in(value));
        }
        let mut found = self.spelled_with(needle, within)?;
        if escapes.meets(needle.alphabet()) {
            let escaped = self.escaped(within)?;
            found.and_not(&escaped);
            found.or(&self.matching(&escaped, &|value| needle.is_in(value))?);
        }
        Ok(found)
    }

    /// The rows whose value is spelled with an escape.
    pub(crate) fn escaped(&self, within: &Mask) -> Result<Mask> {
        match self.has_escapes() {
            true => self.spelled_with(&Needle::new(b"\\", Case::Exact), within),
            false => Ok(Mask::none(within.len())),
        }
    }

    /// The rows whose value, as it is spelled in the event, holds `needle` byte for byte.
    pub(crate) fn spelled_with(&self, needle: &Needle, within: &Mask) -> Result<Mask> {
        self.rows_where(within, |texts| self.0.stream.find(needle, Some(texts)))
    }

    /// The rows whose value passes `test`.
    pub fn matching(&self, within: &Mask, test: &dyn Fn(&[u8]) -> bool) -> Result<Mask> {
        let decoding = |spelled: &[u8]| {
            if memchr::memchr(b'\\', spelled).is_none() {
                return test(spelled);
            }
            let mut text = Vec::with_capacity(spelled.len());
            unescape_json(spelled, &mut text);
            test(&text)
        };
        self.rows_where(within, |texts| {
            self.0.stream.matching(texts, if self.has_escapes() { &decoding } else { test })
        })
    }

    /// The same, by the test's automaton if it has one.
    pub fn passing(&self, within: &Mask, test: &dyn TextTest) -> Result<Mask> {
        let mut within = within.clone();
        within.and(&self.0.present);
        advance::passing(
            &within,
            || test.automaton().map(|own| if self.has_escapes() { own.unescaping() } else { own }),
            |automaton, rows, states| self.advance(automaton, rows, states),
            |rows| self.matching(rows, &|text| test.accepts(text)),
        )
    }

    /// Moves each of `states` over its row's value, as it is spelled in the event.
    pub(crate) fn advance(
        &self,
        automaton: &Automaton,
        rows: &[u32],
        states: &mut [State],
    ) -> Result<()> {
        self.0.stream.advance(automaton, &self.places(rows), states)
    }

    /// Where in the stream the values of `rows` are. They must have one each.
    fn places<'a>(&self, rows: &'a [u32]) -> Cow<'a, [u32]> {
        let Values { present, stream, ranks, .. } = &*self.0;
        if stream.len() == present.len() {
            return rows.into();
        }
        let ranks = ranks.get_or_init(|| present.ranks());
        rows.iter().map(|&row| ranks.before(present, row)).collect()
    }

    /// The rows whose value is a number, and whose order against `bound` is accepted.
    pub fn comparing(
        &self,
        within: &Mask,
        bound: Number,
        accept: &dyn Fn(Ordering) -> bool,
    ) -> Result<Mask> {
        let accepted = [Ordering::Less, Ordering::Equal, Ordering::Greater].map(accept);
        if self.has_escapes() {
            let passes = |number: Number| accept(number.compare(&bound));
            return self.matching(within, &|value| Number::parse(value).is_some_and(passes));
        }
        self.rows_where(within, |texts| comparing(&self.0.stream, texts, bound, accepted))
    }

    /// The value of each row of `within` that has one.
    pub fn texts(&self, within: &Mask) -> Result<Strings> {
        Ok(self.decode(self.0.stream.texts(&self.0.present.compress(within).rows())?))
    }

    /// The value, as it is spelled in the event, of each of `rows` that has one. They are ascending.
    pub(crate) fn spelled(&self, rows: &[u32]) -> Result<Strings> {
        let Values { present, stream, .. } = &*self.0;
        if present.is_all() {
            return stream.texts(rows);
        }
        let having: Vec<u32> =
            rows.iter().copied().filter(|&row| present.get(row as usize)).collect();
        stream.texts(&self.places(&having))
    }

    /// The same as [`texts`](Self::texts), in the form that is quickest to group by.
    pub fn keys(&self, within: &Mask) -> Result<Keys> {
        self.keys_of(&self.0.stream, &self.0.present.compress(within), MANY_ENTRIES)
    }

    /// The same for a caller that will spell the keys, and so is better served by a dictionary's codes.
    pub fn keys_to_spell(&self, within: &Mask) -> Result<Keys> {
        let texts = self.0.present.compress(within);
        self.keys_of(&self.0.stream, &texts, texts.count().max(MANY_ENTRIES))
    }

    /// Each value that the rows of `within` have, at least once, and in no order.
    pub fn distinct(&self, within: &Mask) -> Result<Keys> {
        let texts = self.0.present.compress(within);
        match &self.0.stream {
            Stream::Dictionary(dictionary) => {
                let mut used = Mask::all(dictionary.entries.len());
                if !texts.is_all() {
                    used = Mask::none(used.len());
                    dictionary
                        .codes
                        .within(&texts)?
                        .into_iter()
                        .for_each(|code| used.set(code as usize));
                }
                self.keys_of(&dictionary.entries, &used, MANY_ENTRIES)
            }
            stream => self.keys_of(stream, &texts, MANY_ENTRIES),
        }
    }

    /// A dictionary of more than `most_entries` integers gives those, and not its codes.
    fn keys_of(&self, stream: &Stream, texts: &Mask, most_entries: usize) -> Result<Keys> {
        let count = texts.count();
        let (codes, entries) = match stream {
            Stream::Integers(integers) if !self.has_escapes() => {
                return Ok(Keys::Integers {
                    values: integers.within(texts)?,
                    spelling: integers.spelling.clone(),
                });
            }
            Stream::Constant(text, _) => (vec![0; count], [text].into_iter().collect()),
            Stream::Dictionary(dictionary) if !dictionary.is_few(count) => {
                return self.coded_keys(dictionary, dictionary.codes.within(texts)?, most_entries);
            }
            _ if texts.is_all() => ((0..count as u32).collect(), stream.all_texts()?.into_owned()),
            _ => ((0..count as u32).collect(), stream.texts(&texts.rows())?),
        };
        Ok(Keys::Coded { codes, entries: self.decode(entries) })
    }

    fn coded_keys(
        &self,
        dictionary: &Dictionary,
        codes: Vec<u32>,
        most_entries: usize,
    ) -> Result<Keys> {
        Ok(match &dictionary.entries {
            Stream::Integers(entries) if entries.len > most_entries && !self.has_escapes() => {
                let values = gather(entries.values()?, &codes);
                Keys::Integers { values, spelling: entries.spelling.clone() }
            }
            _ => Keys::Coded { codes, entries: self.decode(dictionary.entry_texts()?.clone()) },
        })
    }

    /// If the field has many values and is stored in runs of equal ones: a key for each run, and where among the
    /// present rows it starts.
    pub fn runs(&self) -> Result<Option<(Mask, Keys)>> {
        Ok(match &self.0.stream {
            Stream::Integers(integers) if !self.has_escapes() => {
                let keys = |values| Keys::Integers { values, spelling: integers.spelling.clone() };
                integers.runs()?.map(|(starts, values)| (starts, keys(values)))
            }
            Stream::Dictionary(dictionary) if dictionary.entries.len() > MANY_ENTRIES => {
                let Some((starts, codes)) = dictionary.codes.runs()? else { return Ok(None) };
                Some((starts, self.coded_keys(dictionary, codes, MANY_ENTRIES)?))
            }
            _ => None,
        })
    }

    /// The rows of `within` whose value is a number, and those numbers.
    pub fn numbers(&self, within: &Mask) -> Result<(Mask, Numbers)> {
        let texts = self.0.present.compress(within);
        let (numeric, numbers) = match self.has_escapes() {
            true => parse_numbers(&texts, &self.texts(within)?),
            false => numbers(&self.0.stream, &texts)?,
        };
        Ok((self.0.present.expand(&numeric), numbers))
    }

    fn has_escapes(&self) -> bool {
        self.0.escapes != Alphabet::default()
    }

    fn decode(&self, spelled: Strings) -> Strings {
        if !self.has_escapes() || memchr::memchr(b'\\', &spelled.bytes).is_none() {
            return spelled;
        }
        unescape_all(&spelled)
    }
}

fn equal_to(stream: &Stream, text: &[u8], within: &Mask) -> Result<Mask> {
    match stream {
        Stream::Integers(integers) => Ok(match integers.spelling.value_of(text, &mut Vec::new()) {
            Some(wanted) => Mask::from_values(integers.values()?, |&value| value == wanted),
            None => Mask::none(within.len()),
        }),
        Stream::Dictionary(dictionary) => {
            let entries = &dictionary.entries;
            dictionary.codes.having(&equal_to(entries, text, &Mask::all(entries.len()))?)
        }
        Stream::Plain(texts) => Ok(texts.passing(|value| value == text)),
        Stream::Constant(..) => stream.matching(within, &|value| value == text),
        Stream::Hex(..) | Stream::Patterns(_) => {
            let mut holding = stream.find(&Needle::new(text, Case::Exact), Some(within))?;
            holding.and(within);
            stream.matching(&holding, &|value| value == text)
        }
    }
}
