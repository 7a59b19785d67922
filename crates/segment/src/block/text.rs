//! Free text: a search of the events' bytes, of their fields' decoded values, and of the fields that
//! were added to them, other than tags and `@` fields.

use super::rare;
use super::read::Block;
use crate::directory::{Role, is_searched};
use crate::error::Result;
use crate::stream::{advance, by_slices};
use crate::{Mask, Needle, TextTest};

impl Block {
    /// The rows of `within` in which free text finds `needle`.
    ///
    /// A match lies within a template, within one variable or field, or across a slot's edge. Only
    /// rows that could have the last kind are rebuilt.
    pub fn containing(&self, needle: &Needle, within: &Mask) -> Result<Mask> {
        let alphabet = self.info().alphabet();
        if !within.any() || !needle.fits(alphabet) {
            return Ok(Mask::none(self.rows()));
        }
        if !needle.matches_bytewise(alphabet) {
            return self.text_matching(within, false, &|text: &[u8]| needle.is_in(text));
        }
        let in_variables = needle.fits(self.info().directory.variables.alphabet);
        let templates =
            if in_variables { self.templates_with_variables()? } else { self.templates()? };
        let (found, unsure) = templates.find(needle, self)?;

        let mut left = within.clone();
        left.and_not(&found);
        for (index, column) in self.info().columns_for(needle) {
            if !left.any() {
                break;
            }
            let field = self.column(index)?;
            if column.role == Role::Rare {
                let candidates = field.containing(needle, &left)?;
                left.and_not(
                    &self.values_matching(index, &candidates, &|text: &[u8]| needle.is_in(text))?,
                );
                continue;
            }
            left.and_not(&field.spelled_with(needle, &left)?);
            if column.is_searched() && column.escapes.meets(needle.alphabet()) {
                left.and_not(&field.containing(needle, &left)?);
            }
        }
        if unsure.templates.any() && left.any() {
            left.and_not(&unsure.settle(
                Some(&left),
                self.templates_with_variables()?,
                needle,
                self,
            )?);
        }

        let mut found = within.clone();
        found.and_not(&left);
        Ok(found)
    }

    /// The rows of `within` in which one of the texts that free text sees passes `test`. Unless the test
    /// `is_anchored`, it must pass any text that holds one that it passes.
    pub fn text_matching(
        &self,
        within: &Mask,
        is_anchored: bool,
        test: &dyn TextTest,
    ) -> Result<Mask> {
        let mut found = self.raw_matching(within, test)?;
        for (index, column) in self.info().directory.columns.iter().enumerate() {
            let mut left = within.clone();
            left.and_not(&found);
            if !column.is_searched() || !left.any() {
                continue;
            }
            if !is_anchored && column.role == Role::Spanned {
                // The other values have been seen, as part of their events.
                left = self.column(index)?.escaped(&left)?;
            }
            found.or(&self.values_matching(index, &left, test)?);
        }
        Ok(found)
    }

    /// The rows of `within` whose bytes pass `test`.
    pub fn raw_matching(&self, within: &Mask, test: &dyn TextTest) -> Result<Mask> {
        advance::passing(
            within,
            || test.automaton(),
            |automaton, rows, states| {
                self.templates_with_variables()?.advance(automaton, rows, states, None, self)
            },
            |rows| {
                by_slices(rows, |rows| Ok(self.raw_rows(rows)?.passing(|raw| test.accepts(raw))))
            },
        )
    }

    fn values_matching(&self, index: usize, within: &Mask, test: &dyn TextTest) -> Result<Mask> {
        let in_list = |list: &[u8]| {
            rare::fields(list).any(|(name, value)| is_searched(name) && test.accepts(value))
        };
        let is_rare = self.info().directory.columns[index].role == Role::Rare;
        self.column(index)?.passing(within, if is_rare { &in_list } else { test })
    }
}
