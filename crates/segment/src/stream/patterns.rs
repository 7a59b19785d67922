//! Reads what [`templates`](super::templates) wrote.

use std::ops::Range;
use std::sync::OnceLock;

use bytes::Bytes;

use super::cut::SLOT;
use super::lazy::Codes;
use super::{Body, Source, Stream};
use crate::alphabet::Alphabet;
use crate::codec::{Reader, codes};
use crate::error::{Error, MALFORMED, Result, ensure, lazily};
use crate::kept::Kept;
use crate::number::gather;
use crate::{Automaton, Mask, State, Strings};

/// The columns that the templates of whole events refer to.
pub(crate) trait Columns {
    /// What a column puts in its slot: nothing, for a field that is not part of the event's bytes.
    fn alphabet(&self, column: usize) -> Result<Alphabet>;
    /// That text, for each of `rows` that has the column. They are ascending.
    fn texts(&self, column: usize, rows: &[u32]) -> Result<Strings>;
    /// Moves each of `states` over that text of its row, which has the column.
    fn advance(
        &self,
        column: usize,
        automaton: &Automaton,
        rows: &[u32],
        states: &mut [State],
    ) -> Result<()>;
}

/// The templates within a column refer to no other.
pub(crate) struct NoColumns;

impl Columns for NoColumns {
    fn alphabet(&self, _: usize) -> Result<Alphabet> {
        Err(MALFORMED)
    }

    fn texts(&self, _: usize, _: &[u32]) -> Result<Strings> {
        Err(MALFORMED)
    }

    fn advance(&self, _: usize, _: &Automaton, _: &[u32], _: &mut [State]) -> Result<()> {
        Err(MALFORMED)
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Slot {
    Variable(u32),
    Column(u32),
}

impl Slot {
    pub fn column(self) -> Option<u32> {
        match self {
            Self::Column(column) => Some(column),
            Self::Variable(_) => None,
        }
    }
}

pub(super) struct Variable {
    pub template: u32,
    pub alphabet: Alphabet,
    timed: bool,
    head: Range<u32>,
    body_start: u32,
    stream: OnceLock<Box<Stream>>,
}

pub(crate) struct Patterns {
    pub(super) len: usize,
    /// How many texts use each template.
    pub(super) counts: Vec<u32>,
    /// Where each template starts in `text`, and where the last ends.
    pub(super) text_starts: Vec<u32>,
    /// The same for `slots`.
    slot_starts: Vec<u32>,
    pub(super) text: Bytes,
    pub(super) slots: Vec<Slot>,
    pub(super) variables: Vec<Variable>,
    source: OnceLock<Source>,
    /// The template of each text.
    pub ids: Codes,
    ranks: Kept<u32>,
    slot_places: OnceLock<Vec<u32>>,
}

/// Running totals of `lengths`, from zero.
fn starts(lengths: impl ExactSizeIterator<Item = u32>) -> Result<Vec<u32>> {
    let mut total = 0u64;
    let mut starts = Vec::with_capacity(lengths.len() + 1);
    starts.push(0);
    starts.extend(lengths.map(|length| {
        total += u64::from(length);
        total as u32
    }));
    ensure(total <= u64::from(u32::MAX)).map(|()| starts)
}

impl Patterns {
    /// Opens `len` texts. Without `variables`, only the ids can be read until they are supplied.
    pub fn open(
        directory: &Bytes,
        id_body: Body,
        len: usize,
        variables: Option<Source>,
    ) -> Result<Self> {
        let mut reader = Reader::new(directory);
        let templates = reader.size()?;
        ensure(templates <= len)?;
        let counts = codes::read_below(&mut reader, templates, len + 1)?;
        ensure(counts.iter().map(|&count| u64::from(count)).sum::<u64>() == len as u64)?;
        let slot_starts = starts(codes::read(&mut reader, templates)?.into_iter())?;
        let text_starts = starts(codes::read(&mut reader, templates)?.into_iter())?;
        ensure(slot_starts[templates] as usize <= directory.len())?;
        let fillers = codes::read(&mut reader, slot_starts[templates] as usize)?;
        let variable_count = fillers.iter().filter(|&&filler| filler == 0).count();
        let alphabets = codes::read(&mut reader, variable_count)?;
        let heads = codes::read(&mut reader, variable_count)?;
        let head_starts = starts(heads.iter().map(|head| head / 2))?;
        let body_starts = starts(codes::read(&mut reader, variable_count)?.into_iter())?;
        let text = directory.slice_ref(reader.take(text_starts[templates] as usize)?);

        let source = variables.map_or_else(OnceLock::new, OnceLock::from);
        let mut variables = Vec::with_capacity(variable_count);
        let mut slots = Vec::with_capacity(fillers.len());
        for (template, bounds) in (0..).zip(slot_starts.windows(2)) {
            for &filler in &fillers[bounds[0] as usize..bounds[1] as usize] {
                let index = variables.len();
                slots
                    .push(filler.checked_sub(1).map_or(Slot::Variable(index as u32), Slot::Column));
                if filler == 0 {
                    variables.push(Variable {
                        template,
                        alphabet: Alphabet(alphabets[index]),
                        timed: heads[index] % 2 == 1,
                        head: head_starts[index]..head_starts[index + 1],
                        body_start: body_starts[index],
                        stream: OnceLock::new(),
                    });
                }
            }
        }
        let (ranks, slot_places) = Default::default();
        Ok(Self {
            len,
            counts,
            text_starts,
            slot_starts,
            text,
            slots,
            variables,
            source,
            ids: Codes::new(id_body, len, templates),
            ranks,
            slot_places,
        })
    }

    /// Supplies the variables' streams, unless they are here already.
    pub fn supply(&self, source: impl FnOnce() -> Result<Source>) -> Result<()> {
        lazily(&self.source, source).map(|_| ())
    }

    pub(super) fn has_variables(&self) -> bool {
        self.source.get().is_some()
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn template_count(&self) -> usize {
        self.counts.len()
    }

    pub(super) fn slot_range(&self, template: usize) -> Range<usize> {
        self.slot_starts[template] as usize..self.slot_starts[template + 1] as usize
    }

    pub fn slots(&self, template: usize) -> &[Slot] {
        &self.slots[self.slot_range(template)]
    }

    /// Where in `text` a template has what comes before each of its slots, and after the last.
    pub(super) fn literals(&self, template: usize) -> Result<impl Iterator<Item = Range<usize>>> {
        let places = lazily(&self.slot_places, || {
            let places: Vec<u32> =
                memchr::memchr_iter(SLOT, &self.text).map(|place| place as u32).collect();
            let inside = |template: usize| {
                let text = self.text_starts[template]..self.text_starts[template + 1];
                places[self.slot_range(template)].iter().all(|place| text.contains(place))
            };
            ensure(places.len() == self.slots.len() && (0..self.template_count()).all(inside))?;
            Ok(places)
        })?;
        let mut from = self.text_starts[template] as usize;
        let ends =
            places[self.slot_range(template)].iter().chain([&self.text_starts[template + 1]]);
        Ok(ends.map(move |&end| std::mem::replace(&mut from, end as usize + 1)..end as usize))
    }

    /// For the texts at `picks`, whose templates are `ids`, how many before each have its template: its
    /// place in the variables' streams. It means nothing where the template has no variable.
    pub(super) fn ranks_at(&self, picks: &[u32], ids: &[u32]) -> Result<Vec<u32>> {
        if self.variables.is_empty() {
            return Ok(vec![0; picks.len()]);
        }
        let mut wanted = Mask::none(self.template_count());
        if self.ranks.is_passing() {
            ids.iter().for_each(|&id| wanted.set(id as usize));
            if wanted.iter().map(|id| self.counts[id] as usize).sum::<usize>() < self.len / 2 {
                return Ok(gather(&self.ranks_of(&wanted)?, picks));
            }
        }
        Ok(gather(lazily(&self.ranks.all, || self.ranks_of(&Mask::all(wanted.len())))?, picks))
    }

    /// A rank for each text, which is right if its template is among `templates`.
    fn ranks_of(&self, templates: &Mask) -> Result<Vec<u32>> {
        let (ids, mut seen) = (self.ids.all()?, vec![0; self.template_count()]);
        let mut ranks = vec![0; self.len];
        for text in templates.gather(ids).rows() {
            let seen = &mut seen[ids[text as usize] as usize];
            (ranks[text as usize], *seen) = (*seen, *seen + 1);
        }
        ensure(templates.iter().all(|id| seen[id] == self.counts[id])).map(|()| ranks)
    }

    pub(super) fn variable(&self, index: usize) -> Result<&Stream> {
        let variable = &self.variables[index];
        let open = || {
            let source = self.source.get().ok_or(Error::NotFetched)?;
            let head = source
                .head
                .get(variable.head.start as usize..variable.head.end as usize)
                .ok_or(MALFORMED)?;
            let len = self.counts[variable.template as usize] as usize;
            let mut times = None;
            if let Some(all) = source.times.as_ref().filter(|_| variable.timed) {
                let own = Mask::from_values(self.ids.all()?, |&id| id == variable.template);
                ensure(own.count() == len)?;
                times = Some(all.narrowed(&own));
            }
            let body = source.body.skip(variable.body_start as usize);
            Stream::open(
                Source { head: source.head.slice_ref(head), body, times, depth: source.depth },
                len,
            )
            .map(Box::new)
        };
        lazily(&variable.stream, open).map(|stream| &**stream)
    }
}
