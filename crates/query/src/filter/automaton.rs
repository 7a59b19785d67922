//! A regex as an [`Automaton`], which searches stored texts without rebuilding them.

use std::sync::OnceLock;

use kerf_segment::{Automaton, State};
use regex_automata::hybrid::dfa::DFA;
use regex_automata::nfa::thompson::{self, WhichCaptures};
use regex_automata::util::start;
use regex_syntax::hir::Hir;

/// What making one may take, and so what one may hold. A regex that needs more has too many states anyway.
const AUTOMATON_BYTES: usize = 1 << 20;

/// A regex whose automaton is made when it is first wanted.
pub(super) struct LazyAutomaton(Hir, OnceLock<Option<Automaton>>);

impl LazyAutomaton {
    pub fn new(hir: Hir) -> Self {
        Self(hir, OnceLock::new())
    }

    pub fn get(&self) -> Option<&Automaton> {
        self.1.get_or_init(|| tabulate(&self.0)).as_ref()
    }
}

/// Visits every state that ASCII text can reach. `None` if they are too many.
fn tabulate(hir: &Hir) -> Option<Automaton> {
    let config = thompson::Config::new()
        .utf8(false)
        .which_captures(WhichCaptures::None)
        .nfa_size_limit(Some(AUTOMATON_BYTES / 2));
    let nfa = thompson::Compiler::new().configure(config).build_from_hir(hir).ok()?;
    // A cache that was cleared would number its states anew, so it fails instead.
    let config = DFA::config()
        .unicode_word_boundary(true)
        .cache_capacity(AUTOMATON_BYTES / 2)
        .minimum_cache_clear_count(Some(0));
    let dfa = DFA::builder().configure(config).build_from_nfa(nfa).ok()?;
    let cache = &mut dfa.create_cache();
    let mut found = vec![dfa.start_state(cache, &start::Config::new()).ok()?];
    let mut states = Vec::new();
    while let Some(&from) = found.get(states.len()) {
        let mut next = [Automaton::UNSURE; 128];
        for (byte, next) in (0..).zip(&mut next) {
            *next = match dfa.next_state(cache, from, byte).ok()? {
                to if to.is_match() => Automaton::PASSED,
                to if to.is_dead() => Automaton::FAILED,
                to if to.is_quit() => Automaton::UNSURE,
                to => {
                    let place = found.iter().position(|&known| known == to).unwrap_or(found.len());
                    found.extend((place == found.len()).then_some(to));
                    State::try_from(place).ok()?.checked_add(Automaton::START)?
                }
            };
        }
        let passes = dfa.next_eoi_state(cache, from).ok()?.is_match();
        states.push((next, if passes { Automaton::PASSED } else { Automaton::FAILED }));
    }
    Some(Automaton::new(states))
}
