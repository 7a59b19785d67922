//! Reads and searches what [`templates`](super::templates) wrote.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;

use super::cut::SLOT;
use super::straddle::{Filling, Straddle};
use super::{Body, Source, Stream, by_slices};
use crate::alphabet::Alphabet;
use crate::codec::{Reader, codes};
use crate::error::{Error, MALFORMED, Result, ensure, lazily};
use crate::{Mask, Needle, Strings};

/// The columns that the templates of whole events refer to.
pub(crate) trait Columns {
    /// What a column puts in its slot: nothing, for a field that is not part of the event's bytes.
    fn alphabet(&self, column: usize) -> Result<Alphabet>;
    /// That text, for each of `rows` that has the column. They are ascending.
    fn texts(&self, column: usize, rows: &[u32]) -> Result<Strings>;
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
}

#[derive(Clone, Copy)]
pub(crate) enum Slot {
    Variable(u32),
    Column(u32),
}

struct Variable {
    template: u32,
    alphabet: Alphabet,
    timed: bool,
    head: Range<u32>,
    body_start: u32,
    stream: OnceLock<Box<Stream>>,
}

pub(crate) struct Patterns {
    len: usize,
    /// How many texts use each template.
    counts: Vec<u32>,
    /// Where each template starts in `text`, and where the last ends.
    text_starts: Vec<u32>,
    /// The same for `slots`.
    slot_starts: Vec<u32>,
    pub(super) text: Bytes,
    pub(super) slots: Vec<Slot>,
    variables: Vec<Variable>,
    source: OnceLock<Source>,
    id_body: Body,
    ids: OnceLock<Vec<u32>>,
    ranks: OnceLock<Vec<u32>>,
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
        let (ids, ranks, slot_places) = Default::default();
        Ok(Self {
            len,
            counts,
            text_starts,
            slot_starts,
            text,
            slots,
            variables,
            source,
            id_body,
            ids,
            ranks,
            slot_places,
        })
    }

    /// Supplies the variables' streams, unless they are here already.
    pub fn supply(&self, source: impl FnOnce() -> Result<Source>) -> Result<()> {
        lazily(&self.source, source).map(|_| ())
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

    /// The template of each text.
    pub(super) fn ids(&self) -> Result<&[u32]> {
        let unpack =
            || codes::read_below(&mut self.id_body.reader()?, self.len, self.template_count());
        lazily(&self.ids, unpack).map(Vec::as_slice)
    }

    /// For each text, how many before it have its template: its place in the variables' streams.
    pub(super) fn ranks(&self) -> Result<&[u32]> {
        let count = || {
            let mut seen = vec![0; self.template_count()];
            let rank = |&id: &u32| {
                seen[id as usize] += 1;
                seen[id as usize] - 1
            };
            let ranks = self.ids()?.iter().map(rank).collect();
            ensure(seen == self.counts).map(|()| ranks)
        };
        lazily(&self.ranks, count).map(Vec::as_slice)
    }

    /// The texts whose template is among `templates`.
    pub fn having(&self, templates: &Mask) -> Result<Mask> {
        Ok(if templates.any() { templates.gather(self.ids()?) } else { Mask::none(self.len) })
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
                let own = Mask::from_values(self.ids()?, |&id| id == variable.template).pick(all);
                ensure(own.len() == len)?;
                times = Some(Arc::from(own));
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

    /// The texts that hold `needle` within their template or within one variable, and the others
    /// that might hold it across a slot's edge. What lies within a column is not looked at.
    pub fn find(&self, needle: &Needle, columns: &dyn Columns) -> Result<(Mask, Unsure)> {
        if needle.bytes().is_empty() {
            return Ok((
                Mask::all(self.len),
                Unsure { texts: Mask::none(self.len), slots: Mask::default() },
            ));
        }
        let always = self.templates_holding(needle);
        let mut found = self.having(&always)?;

        // The hits among each template's texts, in that template's order.
        let mut hits: Vec<Option<Mask>> = Vec::new();
        for (index, variable) in self.variables.iter().enumerate() {
            let template = variable.template as usize;
            if needle.fits(variable.alphabet) && !always.get(template) {
                let own = self.variable(index)?.find(needle, None)?;
                if own.any() {
                    hits.resize(self.template_count(), None);
                    hits[template].get_or_insert_with(|| Mask::none(own.len())).or(&own);
                }
            }
        }
        if !hits.is_empty() {
            let mut seen = vec![0; hits.len()];
            let ids = self.ids()?;
            for row in self.having(&Mask::from_values(&hits, Option::is_some))?.iter() {
                let (hits, rank) = (&hits[ids[row] as usize], &mut seen[ids[row] as usize]);
                if hits.as_ref().is_some_and(|hits| *rank < hits.len() && hits.get(*rank)) {
                    found.set(row);
                }
                *rank += 1;
            }
        }

        let (mut maybe, slots) = self.straddled(needle, columns)?;
        maybe.and_not(&always);
        let mut unsure = self.having(&maybe)?;
        unsure.and_not(&found);
        Ok((found, Unsure { texts: unsure, slots }))
    }

    fn templates_holding(&self, needle: &Needle) -> Mask {
        let mut holding = Mask::none(self.template_count());
        if !needle.bytes().contains(&SLOT) {
            needle.each_place(&self.text, |place| {
                let next = self.text_starts.partition_point(|&start| start as usize <= place);
                let end = self.text_starts[next] as usize;
                if place + needle.bytes().len() <= end {
                    holding.set(next - 1);
                }
                end
            });
        }
        holding
    }

    /// The templates in which `needle` could lie across a slot's edge, and the slots that it could touch.
    fn straddled(&self, needle: &Needle, columns: &dyn Columns) -> Result<(Mask, Mask)> {
        let straddle = Straddle::new(needle);
        let (mut templates, mut slots) =
            (Mask::none(self.template_count()), Mask::none(self.slots.len()));
        let (mut literals, mut fillings, mut involved) = (Vec::new(), Vec::new(), Vec::new());
        for template in
            (0..self.template_count()).filter(|&template| !self.slots(template).is_empty())
        {
            literals.clear();
            literals.extend(self.literals(template)?.map(|range| &self.text[range]));
            fillings.clear();
            for slot in self.slots(template) {
                fillings.push(Filling::Any(match *slot {
                    Slot::Variable(index) => self.variables[index as usize].alphabet,
                    Slot::Column(column) => columns.alphabet(column as usize)?,
                }));
            }
            involved.clear();
            involved.extend(straddle.involved(&literals, &fillings));
            if !involved.contains(&true) {
                continue;
            }
            // Words have most letters between them, so ask again with the words themselves.
            for ((filling, slot), _) in
                fillings.iter_mut().zip(self.slots(template)).zip(&involved).filter(|(_, is)| **is)
            {
                if let Slot::Variable(index) = *slot
                    && self.source.get().is_some()
                    && let Some(texts) = self.variable(index as usize)?.few_texts()?
                {
                    *filling = Filling::OneOf(texts);
                }
            }
            for (slot, _) in self
                .slot_range(template)
                .zip(straddle.involved(&literals, &fillings))
                .filter(|(_, is)| *is)
            {
                templates.set(template);
                slots.set(slot);
            }
        }
        // A slot that is left out stands as a zero byte, which such a needle could take for its own.
        if !straddle.is_exact() || needle.bytes().contains(&SLOT) {
            slots = Mask::all(slots.len());
        }
        Ok((templates, slots))
    }
}

/// Texts that might hold a needle across a slot's edge.
pub(crate) struct Unsure {
    pub texts: Mask,
    /// The slots that it could touch.
    slots: Mask,
}

impl Unsure {
    /// Those among `within` that do hold it.
    pub fn settle(
        mut self,
        within: Option<&Mask>,
        patterns: &Patterns,
        needle: &Needle,
        columns: &dyn Columns,
    ) -> Result<Mask> {
        within.inspect(|within| self.texts.and(within));
        by_slices(&self.texts, |picks| {
            Ok(needle.among(&patterns.texts(picks, Some(&self.slots), columns)?))
        })
    }
}
