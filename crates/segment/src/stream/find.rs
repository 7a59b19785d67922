//! Finds a needle in texts that are stored as templates, rebuilding as little as it can.

use super::cut::SLOT;
use super::patterns::{Columns, Patterns, Slot};
use super::straddle::{Filling, Straddle};
use super::{advance, by_slices};
use crate::error::{Result, ensure};
use crate::{Automaton, Mask, Needle};

/// The texts of up to this many templates are found in a pass for each, which SIMD makes quicker than one for all.
const FEW_TEMPLATES: usize = 4;

/// For some templates, each once, some of its texts, in its own order.
type Hits = Vec<(usize, Mask)>;

impl Patterns {
    /// The texts that hold `needle` within their template or within one variable, and the other templates
    /// that might hold it across a slot's edge. What lies within a column is not looked at.
    pub fn find(&self, needle: &Needle, columns: &dyn Columns) -> Result<(Mask, Unsure)> {
        if needle.bytes().is_empty() {
            let templates = Mask::none(self.template_count());
            return Ok((Mask::all(self.len), Unsure { templates, slots: Mask::default() }));
        }
        let always = self.templates_holding(needle);
        let mut hits = Hits::new();
        for (index, variable) in self.variables.iter().enumerate() {
            let template = variable.template as usize;
            if needle.fits(variable.alphabet) && !always.get(template) {
                let own = self.variable(index)?.find(needle, None)?;
                match hits.last_mut().filter(|(last, _)| *last == template) {
                    Some((_, earlier)) => earlier.or(&own),
                    None => hits.extend(own.any().then_some((template, own))),
                }
            }
        }
        let (mut templates, slots) = self.straddled(needle, columns)?;
        templates.and_not(&always);
        Ok((self.texts_of(always, hits)?, Unsure { templates, slots }))
    }

    /// All the texts of the `whole` templates, and the `hits`.
    fn texts_of(&self, mut whole: Mask, mut hits: Hits) -> Result<Mask> {
        hits.iter().filter(|(_, own)| own.is_all()).for_each(|&(template, _)| whole.set(template));
        hits.retain(|(template, own)| own.any() && !whole.get(*template));
        let mut found = self.ids.having(&whole)?;
        if hits.len() <= FEW_TEMPLATES {
            for (template, own) in hits {
                let texts = self.ids.having(&Mask::range(whole.len(), template..template + 1))?;
                ensure(texts.count() == own.len())?;
                found.or(&texts.expand(&own));
            }
            return Ok(found);
        }
        // Each template's hits end to end, and how far its texts have come in them.
        let (mut flags, mut cursors) = (Vec::new(), vec![0; whole.len()]);
        let mut templates = Mask::none(whole.len());
        for (template, own) in hits {
            templates.set(template);
            cursors[template] = flags.len();
            flags.extend(own.flags());
        }
        let ids = self.ids.all()?;
        let texts = templates.gather(ids);
        let is_hit = |id: &u32| {
            let cursor = &mut cursors[*id as usize];
            flags.get(std::mem::replace(cursor, *cursor + 1)) == Some(&1)
        };
        found.or(&texts.expand(&Mask::from_values(&texts.pick(ids), is_hit)));
        Ok(found)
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

/// Templates that might hold a needle across a slot's edge.
pub(crate) struct Unsure {
    pub templates: Mask,
    /// The slots that it could touch.
    slots: Mask,
}

impl Unsure {
    /// Their texts that do hold it. Those outside `within` may be left out.
    pub fn settle(
        mut self,
        within: Option<&Mask>,
        patterns: &Patterns,
        needle: &Needle,
        columns: &dyn Columns,
    ) -> Result<Mask> {
        let texts: usize = self.templates.iter().map(|it| patterns.counts[it] as usize).sum();
        let is_wide = within.is_none_or(|within| within.count() * 4 > within.len());
        let mut hits = Hits::new();
        if is_wide
            && texts >= advance::MIN_TEXTS
            && let Some(automaton) = needle.automaton()
        {
            hits = self.settle_whole(patterns, automaton, columns)?;
        }
        let mut found = patterns.texts_of(Mask::none(self.templates.len()), hits)?;
        if self.templates.any() {
            let mut texts = patterns.ids.having(&self.templates)?;
            within.inspect(|within| texts.and(within));
            found.or(&self.settle_texts(&texts, patterns, needle, columns)?);
        }
        Ok(found)
    }

    /// Takes out the templates in which it could touch only variables. Those are in each template's own order, so
    /// this need not know where its texts are.
    fn settle_whole(
        &mut self,
        patterns: &Patterns,
        automaton: &Automaton,
        columns: &dyn Columns,
    ) -> Result<Hits> {
        let (mut hits, only) = (Hits::new(), Some(&self.slots));
        for template in self.templates.clone().iter() {
            let count = patterns.counts[template];
            let is_column = |slot| self.slots.get(slot) && patterns.slots[slot].column().is_some();
            if count == 0 || patterns.slot_range(template).any(is_column) {
                continue;
            }
            let (mut states, mut all) =
                (vec![Automaton::START; count as usize], |_| Ok((0..count).collect()));
            patterns.advance_template(template, automaton, &mut states, only, columns, &mut all)?;
            let [passed, unsure] = advance::outcomes(automaton, states);
            self.templates.assign(template, unsure.any());
            hits.push((template, passed));
        }
        Ok(hits)
    }

    fn settle_texts(
        &self,
        texts: &Mask,
        patterns: &Patterns,
        needle: &Needle,
        columns: &dyn Columns,
    ) -> Result<Mask> {
        let only = Some(&self.slots);
        advance::passing(
            texts,
            || needle.automaton(),
            |automaton, picks, states| patterns.advance(automaton, picks, states, only, columns),
            |texts| {
                by_slices(texts, |picks| Ok(needle.among(&patterns.texts(picks, only, columns)?)))
            },
        )
    }
}
