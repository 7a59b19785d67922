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
pub(super) const MIN_TEXTS: usize = 64;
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
    let [passed, unsure] = outcomes(automaton, states);
    let mut passed = within.expand(&passed);
    if unsure.any() {
        passed.or(&matching(&within.expand(&unsure))?);
    }
    Ok(passed)
}

/// Which of the texts that end in `states` pass, and which must be tested whole.
pub(super) fn outcomes(automaton: &Automaton, mut states: Vec<State>) -> [Mask; 2] {
    let mut changes = Changes::new(&states);
    changes.each(|state| automaton.end(state));
    changes.apply(&mut states);
    [Automaton::PASSED, Automaton::UNSURE]
        .map(|end| Mask::from_values(&states, |&state| state == end))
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
            Self::Constant(text, _) => {
                let mut changes = Changes::new(states);
                changes.each(|state| automaton.run(state, text));
                changes.apply(states);
            }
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
        let (is_ascending, mut all_ranks) = (picks.is_sorted_by(|a, b| a < b), None);
        for template in 0..self.template_count() {
            let places = places.of(template);
            if places.is_empty() {
                continue;
            }
            let mut own = gather(states, places);
            let is_whole = is_ascending && places.len() == self.counts[template] as usize;
            let mut picks_of = |slot: Slot| {
                Ok(match (slot, &mut all_ranks) {
                    (Slot::Column(_), _) => gather(picks, places),
                    _ if is_whole => (0..places.len() as u32).collect(),
                    (_, Some(ranks)) => gather::<u32>(ranks as &Vec<u32>, places),
                    (_, unknown) => gather(unknown.insert(self.ranks_at(picks, &ids)?), places),
                })
            };
            self.advance_template(template, automaton, &mut own, only, columns, &mut picks_of)?;
            places.iter().zip(own).for_each(|(&place, state)| states[place as usize] = state);
        }
        Ok(())
    }

    /// The same for some texts of one template. `picks_of` says where they are in what fills a slot.
    pub(super) fn advance_template(
        &self,
        template: usize,
        automaton: &Automaton,
        states: &mut [State],
        only: Option<&Mask>,
        columns: &dyn Columns,
        picks_of: &mut dyn FnMut(Slot) -> Result<Vec<u32>>,
    ) -> Result<()> {
        let mut literals = self.literals(template)?.map(|range| &self.text[range]).peekable();
        let (mut slots, mut changes) = (self.slot_range(template), Changes::new(states));
        while let Some(literal) = literals.next() {
            changes.each(|state| automaton.run(state, literal));
            let (Some(slot), Some(&next)) = (slots.next(), literals.peek()) else { break };
            if changes.now().all(|state| state < Automaton::START) {
                break;
            }
            // Finding out must not take longer than reading the slot would.
            let most_states = 8 + states.len() / changes.0.len();
            let is_forgotten = |alphabet: Alphabet| {
                changes.now().all(|state| automaton.forgets(state, alphabet, next, most_states))
            };
            let filler = self.slots[slot];
            match filler {
                // A field that is not part of the event's bytes.
                Slot::Column(column) if columns.alphabet(column as usize)?.0 == 0 => continue,
                _ if only.is_some_and(|only| !only.get(slot)) => {
                    changes.each(|state| automaton.run(state, &[SLOT]));
                    continue;
                }
                Slot::Column(column) if !is_forgotten(columns.alphabet(column as usize)?) => {
                    changes.apply(states);
                    columns.advance(column as usize, automaton, &picks_of(filler)?, states)?;
                }
                Slot::Variable(index) if !is_forgotten(self.variables[index as usize].alphabet) => {
                    let variable = self.variable(index as usize)?;
                    let few =
                        variable.few_texts()?.filter(|few| (1..most_states).contains(&few.len()));
                    if let Some(few) = few
                        .filter(|few| changes.now().all(|state| automaton.meet(state, few, next)))
                    {
                        changes.each(|state| automaton.run(state, few.get(0)));
                        continue;
                    }
                    changes.apply(states);
                    variable.advance(automaton, &picks_of(filler)?, states)?;
                }
                _ => continue,
            }
            changes = Changes::new(states);
        }
        changes.apply(states);
        Ok(())
    }
}

/// What has become of each state that some texts have, so that they need not each be changed at every step.
struct Changes(Vec<(State, State)>);

impl Changes {
    fn new(states: &[State]) -> Self {
        Self(States::of(states).iter().map(|state| (state, state)).collect())
    }

    fn now(&self) -> impl Iterator<Item = State> {
        self.0.iter().map(|&(_, now)| now)
    }

    fn each(&mut self, change: impl Fn(State) -> State) {
        let mut last = None;
        for (_, now) in &mut self.0 {
            // States soon meet, and then a long text is read once for all.
            let changed =
                last.filter(|&(from, _)| from == *now).map_or_else(|| change(*now), |(_, to)| to);
            last = Some((std::mem::replace(now, changed), changed));
        }
    }

    fn apply(&self, states: &mut [State]) {
        if self.now().all(|now| now == self.0[0].1) {
            return states.fill(self.0[0].1);
        }
        let mut changed = [0; 1 << State::BITS];
        self.0.iter().for_each(|&(from, to)| changed[usize::from(from)] = to);
        states.iter_mut().for_each(|state| *state = changed[usize::from(*state)]);
    }
}
