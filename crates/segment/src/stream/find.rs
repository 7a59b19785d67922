//! Finds a needle in texts that are stored as templates, rebuilding as little as it can.

use super::cut::SLOT;
use super::patterns::{Columns, Patterns, Slot};
use super::straddle::{Filling, Straddle};
use super::{advance, by_slices};
use crate::error::Result;
use crate::{Mask, Needle};

impl Patterns {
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
        let mut found = self.ids.having(&always)?;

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
            let ids = self.ids.all()?;
            for row in self.ids.having(&Mask::from_values(&hits, Option::is_some))?.iter() {
                let (hits, rank) = (&hits[ids[row] as usize], &mut seen[ids[row] as usize]);
                if hits.as_ref().is_some_and(|hits| *rank < hits.len() && hits.get(*rank)) {
                    found.set(row);
                }
                *rank += 1;
            }
        }

        let (mut maybe, slots) = self.straddled(needle, columns)?;
        maybe.and_not(&always);
        let mut unsure = self.ids.having(&maybe)?;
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
        // A variable with text beside it is never empty, so a match that touches it has one of its bytes.
        let may_be_touched = |slot: &Slot| match *slot {
            Slot::Variable(index) => {
                self.variables[index as usize].alphabet.meets(needle.alphabet())
            }
            Slot::Column(_) => true,
        };
        for template in 0..self.template_count() {
            if !self.slots(template).iter().any(may_be_touched) {
                continue;
            }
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
                    && self.has_variables()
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
        let only = Some(&self.slots);
        advance::passing(
            &self.texts,
            || needle.automaton(),
            |automaton, picks, states| patterns.advance(automaton, picks, states, only, columns),
            |texts| {
                by_slices(texts, |picks| Ok(needle.among(&patterns.texts(picks, only, columns)?)))
            },
        )
    }
}
