//! Takes an [`Automaton`] through texts as they are stored, many at a time.

use super::Stream;
use super::cut::SLOT;
use super::patterns::{Columns, NoColumns, Patterns, Slot};
use super::rebuild::Grouped;
use crate::Mask;
use crate::alphabet::Alphabet;
use crate::automaton::{Automaton, State, States};
use crate::error::Result;
use crate::number::gather;

/// Fewer texts than this are rebuilt, which spares a small search from making the automaton.
const MIN_TEXTS: usize = 64;
/// Texts are spelled this many at a time, to stay in the processor's cache.
const SLICE_TEXTS: usize = 2048;

/// The texts of `within` that pass a test. `advance` takes its automaton, if it has one, through those at
/// some picks, and `matching` tests whole the ones that it is unsure of.
pub(crate) fn passing<'a>(
    within: &Mask,
    automaton: impl FnOnce() -> Option<&'a Automaton>,
    advance: impl FnOnce(&Automaton, &[u32], &mut [State]) -> Result<()>,
    matching: impl FnOnce(&Mask) -> Result<Mask>,
) -> Result<Mask> {
    let Some(automaton) = (within.count() >= MIN_TEXTS).then(automaton).flatten() else {
        return matching(within);
    };
    let picks = within.rows();
    let mut states = vec![Automaton::START; picks.len()];
    advance(automaton, &picks, &mut states)?;
    states.iter_mut().for_each(|state| *state = automaton.end(*state));
    let ending = |end: State| within.expand(&Mask::from_values(&states, |&state| state == end));
    let (mut passed, unsure) = (ending(Automaton::PASSED), ending(Automaton::UNSURE));
    if unsure.any() {
        passed.or(&matching(&unsure)?);
    }
    Ok(passed)
}

impl Stream {
    /// Moves each of `states` over the text at its pick.
    pub fn advance(
        &self,
        automaton: &Automaton,
        picks: &[u32],
        states: &mut [State],
    ) -> Result<()> {
        let over = |texts: &crate::Strings, picks: &[u32], states: &mut [State]| {
            for (state, &pick) in states.iter_mut().zip(picks) {
                *state = automaton.run(*state, texts.get(pick as usize));
            }
        };
        match self {
            _ if picks.is_empty() => {}
            Self::Constant(text, _) => each(states, |state| automaton.run(state, text)),
            Self::Plain(texts) => over(texts, picks, states),
            Self::Patterns(patterns) => {
                patterns.advance(automaton, picks, states, None, &NoColumns)?
            }
            Self::Dictionary(dictionary) => {
                let (codes, entries) = (dictionary.codes.at(picks)?, &dictionary.entries);
                let starts = States::of(states);
                if starts.count() * entries.len() > picks.len() {
                    return match self.few_texts()? {
                        Some(texts) => {
                            over(texts, &codes, states);
                            Ok(())
                        }
                        None => entries.advance(automaton, &codes, states),
                    };
                }
                let (all, before) = (Mask::all(entries.len()).rows(), states.to_vec());
                for start in starts.iter() {
                    let mut after = vec![start; all.len()];
                    entries.advance(automaton, &all, &mut after)?;
                    for ((state, &before), &code) in states.iter_mut().zip(&before).zip(&codes) {
                        *state = if before == start { after[code as usize] } else { *state };
                    }
                }
            }
            Self::Integers(_) | Self::Hex(..) => {
                for (picks, states) in picks.chunks(SLICE_TEXTS).zip(states.chunks_mut(SLICE_TEXTS))
                {
                    for (state, text) in states.iter_mut().zip(self.texts(picks)?.iter()) {
                        *state = automaton.run(*state, text);
                    }
                }
            }
        }
        Ok(())
    }
}

impl Patterns {
    /// As [`Stream::advance`], a template at a time. A slot whose text can make no difference is not read.
    /// With `only`, the other slots are read as a zero byte each.
    pub fn advance(
        &self,
        automaton: &Automaton,
        picks: &[u32],
        states: &mut [State],
        only: Option<&Mask>,
        columns: &dyn Columns,
    ) -> Result<()> {
        let ids = self.ids.at(picks)?;
        let places = Grouped::new(&ids, 0.., self.template_count());
        let mut all_ranks = None;
        for template in 0..self.template_count() {
            let places = places.of(template);
            if places.is_empty() {
                continue;
            }
            let (mut own, rows) = (gather(states, places), gather(picks, places));
            let mut literals = self.literals(template)?.map(|range| &self.text[range]).peekable();
            let mut slots = self.slot_range(template);
            while let Some(literal) = literals.next() {
                each(&mut own, |state| automaton.run(state, literal));
                let (Some(slot), Some(&next)) = (slots.next(), literals.peek()) else { break };
                // Finding out must not take longer than reading the slot would.
                let is_forgotten = |alphabet: Alphabet| {
                    let states = States::of(&own);
                    let most_states = 8 + own.len() / states.count();
                    states.iter().all(|state| automaton.forgets(state, alphabet, next, most_states))
                };
                match self.slots[slot] {
                    // A field that is not part of the event's bytes.
                    Slot::Column(column) if columns.alphabet(column as usize)?.0 == 0 => {}
                    _ if only.is_some_and(|only| !only.get(slot)) => {
                        each(&mut own, |state| automaton.run(state, &[SLOT]))
                    }
                    Slot::Column(column) if !is_forgotten(columns.alphabet(column as usize)?) => {
                        columns.advance(column as usize, automaton, &rows, &mut own)?
                    }
                    Slot::Variable(index)
                        if !is_forgotten(self.variables[index as usize].alphabet) =>
                    {
                        let ranks = match &mut all_ranks {
                            Some(ranks) => ranks,
                            unknown => unknown.insert(self.ranks_at(picks, &ids)?),
                        };
                        self.variable(index as usize)?.advance(
                            automaton,
                            &gather(ranks, places),
                            &mut own,
                        )?
                    }
                    _ => {}
                }
            }
            places.iter().zip(own).for_each(|(&place, state)| states[place as usize] = state);
        }
        Ok(())
    }
}

/// Changes each state, asking `change` once for each that occurs.
fn each(states: &mut [State], change: impl Fn(State) -> State) {
    let distinct = States::of(states);
    if distinct.count() == 1 {
        return states.fill(change(states[0]));
    }
    let mut changed = [0; 1 << State::BITS];
    distinct.iter().for_each(|state| changed[usize::from(state)] = change(state));
    states.iter_mut().for_each(|state| *state = changed[usize::from(*state)]);
}
