//! Reads a block's fields and rebuilds its events. Nothing is decompressed until it is asked for.

use std::ops::{ControlFlow, Range};
use std::sync::{Arc, OnceLock};

use super::info::BlockInfo;
use super::rare;
use super::times::{RowTimes, Times};
use crate::alphabet::Alphabet;
use crate::chunk::read_section;
use crate::directory::{Column, Part, Role};
use crate::error::{MALFORMED, Result, ensure, lazily};
use crate::escape::unescape_json;
use crate::kept::Kept;
use crate::stream::patterns::{Columns, Patterns, Slot};
use crate::stream::{Body, Source, Stream};
use crate::{Automaton, Event, Field, Mask, Needs, Pieces, State, Strings, TIME_TEXT};

/// A block whose bytes, or those that a scan needs, are in memory.
pub struct Block {
    info: Arc<BlockInfo>,
    pub(super) pieces: Pieces,
    pub(super) times: Arc<Times>,
    pub(super) sequence_lags: Kept<i64>,
    templates: OnceLock<Patterns>,
    /// For each column, the templates that have it.
    users: OnceLock<Vec<Mask>>,
    columns: Vec<OnceLock<Field>>,
}

impl Block {
    /// The block that `info` describes, over the pieces of its segment that have been read.
    pub fn new(info: Arc<BlockInfo>, pieces: Pieces) -> Self {
        let times = Arc::new(Times::new(info.clone(), pieces.clone()));
        let columns = vec![OnceLock::new(); info.directory.columns.len()];
        let (sequence_lags, templates, users) = Default::default();
        Self { info, pieces, times, sequence_lags, templates, users, columns }
    }

    /// What the footer says of it.
    pub fn info(&self) -> &BlockInfo {
        &self.info
    }

    /// The number of events.
    pub fn rows(&self) -> usize {
        self.info.rows()
    }

    /// Fails with [`NotFetched`](crate::Error::NotFetched) unless all that `needs` plans to read is here.
    pub fn require(&self, needs: &Needs) -> Result<()> {
        self.info
            .extents(needs)
            .into_iter()
            .try_for_each(|extent| self.pieces.get(extent.range).map(|_| ()))
    }

    fn source(&self, part: &Part, rows: &Mask) -> Result<Source> {
        Ok(Source {
            head: read_section(&self.pieces.slice(part.head())?)?,
            body: Body::new(self.pieces.slice(part.body())?),
            times: part.timed.then(|| RowTimes { times: self.times.clone(), rows: rows.clone() }),
            depth: 0,
        })
    }

    /// The events' templates, perhaps without their variables.
    pub(super) fn templates(&self) -> Result<&Patterns> {
        lazily(&self.templates, || {
            let Source { head, body, .. } =
                self.source(&self.info.directory.templates, &Mask::default())?;
            Patterns::open(&head, body, self.rows(), None)
        })
    }

    pub(super) fn templates_with_variables(&self) -> Result<&Patterns> {
        let templates = self.templates()?;
        templates
            .supply(|| self.source(&self.info.directory.variables, &Mask::all(self.rows())))?;
        Ok(templates)
    }

    fn rows_having(&self, column: usize) -> Result<Mask> {
        let templates = self.templates()?;
        let users = lazily(&self.users, || {
            let mut users = vec![Mask::none(templates.template_count()); self.columns.len()];
            for template in 0..templates.template_count() {
                for slot in templates.slots(template) {
                    if let Slot::Column(column) = slot {
                        users.get_mut(*column as usize).ok_or(MALFORMED)?.set(template);
                    }
                }
            }
            Ok(users)
        })?;
        // Fields that come together, such as those of one nested object, have the same rows.
        let twin = |(other, field): (&Mask, &OnceLock<Field>)| {
            field.get().filter(|_| *other == users[column]).cloned()
        };
        match users.iter().zip(&self.columns).take(64).find_map(twin) {
            Some(field) => Ok(field.present().clone()),
            None => templates.ids.having(&users[column]),
        }
    }

    pub(super) fn column(&self, index: usize) -> Result<&Field> {
        lazily(&self.columns[index], || {
            let column = &self.info.directory.columns[index];
            let count = column.count as usize;
            let present =
                if count == self.rows() { Mask::all(count) } else { self.rows_having(index)? };
            ensure(present.count() == count)?;
            let stream = Stream::open(self.source(&column.part, &present)?, count)?;
            Ok(Field::new(present, stream, column.part.alphabet, column.escapes))
        })
    }

    /// The field called `name`, other than `@rawstring`. No row has a field that the block lacks.
    pub fn field(&self, name: &str) -> Result<Field> {
        let all = Mask::all(self.rows());
        let columns = self
            .info
            .columns_of(name)
            .map(|(index, _)| self.column(index))
            .collect::<Result<Vec<_>>>()?;
        match (&columns[..], self.info.rare_column()) {
            ([only], _) => Ok((*only).clone()),
            ([], Some((shared, _))) if name != TIME_TEXT => rare::field(self.column(shared)?, name),
            ([], _) => Ok(Field::from_texts(Mask::none(self.rows()), Strings::new())),
            (several, _) => {
                let texts =
                    several.iter().map(|column| column.texts(&all)).collect::<Result<Vec<_>>>()?;
                let mut values = vec![None; self.rows()];
                for (column, texts) in several.iter().zip(&texts) {
                    column
                        .present()
                        .iter()
                        .zip(texts.iter())
                        .for_each(|(row, text)| values[row] = Some(text));
                }
                Ok(Field::from_values(values))
            }
        }
    }

    /// Gives `each` the name and value of every field of `within` that [`BlockInfo::field_names`] leaves out.
    pub fn each_rare_field(&self, within: &Mask, mut each: impl FnMut(&str, &[u8])) -> Result<()> {
        if let Some((shared, _)) = self.info.rare_column() {
            let lists = self.column(shared)?.texts(within)?;
            let fields = lists.iter().flat_map(rare::fields).filter(|(name, _)| *name != TIME_TEXT);
            fields.for_each(|(name, value)| each(name, value));
        }
        Ok(())
    }

    /// The bytes of each event of `within`, as they arrived.
    pub fn raw(&self, within: &Mask) -> Result<Strings> {
        self.raw_rows(&within.rows())
    }

    /// `@rawstring` as a field that only the rows of `within` have.
    pub fn raw_field(&self, within: &Mask) -> Result<Field> {
        Ok(Field::from_texts(within.clone(), self.raw(within)?))
    }

    pub(super) fn raw_rows(&self, rows: &[u32]) -> Result<Strings> {
        self.templates_with_variables()?.texts(rows, None, self)
    }

    /// The events of `within`, with their fields.
    pub fn events(&self, within: &Mask) -> Result<Vec<Event>> {
        let columns = &self.info.directory.columns;
        let names: Vec<_> = columns.iter().map(Column::shared_name).collect();
        let (mut events, mut ids) = (Vec::new(), self.ids(within)?.into_iter());
        self.each_event(within, |raw, values| {
            let mut fields = Vec::with_capacity(values.len());
            for &Value { column, text, .. } in values {
                let Column { role, escapes, .. } = columns[column];
                if role == Role::Rare {
                    let named = rare::fields(text).filter(|(name, _)| *name != TIME_TEXT);
                    fields.extend(named.map(|(name, value)| (name.into(), value.to_vec())));
                } else if &*names[column] != TIME_TEXT {
                    let mut value = Vec::with_capacity(text.len());
                    match escapes.0 {
                        0 => value.extend_from_slice(text),
                        _ => unescape_json(text, &mut value),
                    }
                    fields.push((names[column].clone(), value));
                }
            }
            events.extend(ids.next().map(|id| Event { id, raw: raw.to_vec(), fields }));
            ControlFlow::Continue(())
        })?;
        Ok(events)
    }

    /// Rebuilds the events of `within`, and gives `each` the bytes and the columns' values of one after another.
    pub(super) fn each_event(
        &self,
        within: &Mask,
        mut each: impl FnMut(&[u8], &[Value]) -> ControlFlow<()>,
    ) -> Result<()> {
        let (mut slots, mut slot_ends) = (Vec::new(), Vec::new());
        let mark = |mark: Option<(u32, Range<usize>)>| match mark {
            Some((column, place)) => slots.push((column, place.start as u32..place.end as u32)),
            None => slot_ends.push(slots.len()),
        };
        let raws =
            self.templates_with_variables()?.marked_texts(&within.rows(), None, self, mark)?;
        let columns = &self.info.directory.columns;
        let unspanned = |(index, column): (usize, &Column)| match column.role {
            Role::Spanned => Ok(Strings::new()),
            Role::Added | Role::Rare => self.column(index)?.texts(within),
        };
        let unspanned = columns.iter().enumerate().map(unspanned).collect::<Result<Vec<_>>>()?;
        let mut unspanned: Vec<_> = unspanned.iter().map(Strings::iter).collect();

        let (mut values, mut first_slot) = (Vec::new(), 0);
        for (raw, slot_end) in raws.iter().zip(slot_ends) {
            values.clear();
            for (column, place) in &slots[std::mem::replace(&mut first_slot, slot_end)..slot_end] {
                let column = *column as usize;
                let text = match columns[column].role {
                    Role::Spanned => &raw[place.start as usize..place.end as usize],
                    Role::Added | Role::Rare => unspanned[column].next().ok_or(MALFORMED)?,
                };
                values.push(Value { column, start: place.start, text });
            }
            if each(raw, &values).is_break() {
                break;
            }
        }
        Ok(())
    }
}

/// What a column holds for one event.
pub(super) struct Value<'a> {
    pub column: usize,
    /// Where its slot is in the event's bytes.
    pub start: u32,
    /// As it is spelled.
    pub text: &'a [u8],
}

impl Columns for Block {
    fn alphabet(&self, column: usize) -> Result<Alphabet> {
        let column = self.info.directory.columns.get(column).ok_or(MALFORMED)?;
        Ok(if column.role == Role::Spanned { column.part.alphabet } else { Alphabet::default() })
    }

    fn texts(&self, column: usize, rows: &[u32]) -> Result<Strings> {
        self.column(column)?.spelled(rows)
    }

    fn advance(
        &self,
        column: usize,
        automaton: &Automaton,
        rows: &[u32],
        states: &mut [State],
    ) -> Result<()> {
        self.column(column)?.advance(automaton, rows, states)
    }
}
