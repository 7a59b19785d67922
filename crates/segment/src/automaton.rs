//! A test of texts as a table of states, which can read a text in pieces.
//!
//! What a piece does to a state depends on nothing else. So a template's text, or a dictionary's entry,
//! is read once for all the rows that reach it in one state, and no event need be rebuilt.

use std::sync::OnceLock;

use crate::Strings;
use crate::alphabet::Alphabet;
use crate::escape::escapes;
use crate::word::Bits;

/// A test of texts.
pub trait TextTest {
    /// Whether `text` passes.
    fn accepts(&self, text: &[u8]) -> bool;

    /// The same test, if it can be had in this form.
    fn automaton(&self) -> Option<&Automaton> {
        None
    }
}

impl<F: Fn(&[u8]) -> bool> TextTest for F {
    fn accepts(&self, text: &[u8]) -> bool {
        self(text)
    }
}

/// Where an [`Automaton`] stands after some bytes.
pub type State = u8;

const STATES: usize = 1 << State::BITS;

/// A deterministic automaton over ASCII. Any other byte leaves it [unsure](Self::UNSURE).
pub struct Automaton {
    /// For each state, the next on each byte.
    next: Vec<[State; 256]>,
    /// For each state, the one of the three final states that a text which ends there comes to.
    ends: [State; STATES],
    /// For each state and class of bytes, the states that one such byte may lead to.
    by_class: Vec<[States; 32]>,
    unescaping: OnceLock<Box<Self>>,
}

impl Automaton {
    /// The text passes, whatever follows.
    pub const PASSED: State = 0;
    /// It fails, whatever follows.
    pub const FAILED: State = 1;
    /// It has to be tested whole.
    pub const UNSURE: State = 2;
    /// Nothing has been read.
    pub const START: State = 3;

    /// From the states from [`START`](Self::START) up: the next on each ASCII byte, and the final one
    /// if the text ends there. There are at most 256 states in all, and none leads to a missing one.
    pub fn new(states: impl IntoIterator<Item = ([State; 128], State)>) -> Self {
        let (mut next, mut ends) = (Vec::new(), [Self::UNSURE; STATES]);
        for state in 0..Self::START {
            ends[next.len()] = state;
            next.push([state; 256]);
        }
        for (ascii, end) in states {
            ends[next.len()] = end;
            next.push(std::array::from_fn(|byte| *ascii.get(byte).unwrap_or(&Self::UNSURE)));
        }
        let by_class = |next: &[State; 256]| {
            let mut reached = [States::default(); 32];
            (0..=128)
                .for_each(|byte| reached[Alphabet::class_of(byte)].add(next[usize::from(byte)]));
            reached
        };
        Self {
            by_class: next.iter().map(by_class).collect(),
            next,
            ends,
            unescaping: OnceLock::new(),
        }
    }

    /// The same test, for texts as they are spelled inside a JSON string.
    pub(crate) fn unescaping(&self) -> &Self {
        self.unescaping.get_or_init(|| {
            let own = Self::START..=(self.next.len() - 1) as State;
            // Each state gets a twin for after a backslash, if there is room.
            let twins = if self.next.len() + own.len() <= STATES { own.len() } else { 0 };
            let plain = own.clone().map(|state| {
                let mut next = std::array::from_fn(|byte| self.run(state, &[byte as u8]));
                next[usize::from(b'\\')] =
                    if twins > 0 { state + twins as State } else { Self::UNSURE };
                (next, self.end(state))
            });
            let meanings: [_; 128] = std::array::from_fn(|byte| {
                escapes(&[b'\\', byte as u8])
                    .next()
                    .filter(|&(_, len, _)| len == 2)
                    .map(|it| it.2 as u8)
            });
            let escaped = own.clone().take(twins).map(|state| {
                let next =
                    |meant: Option<u8>| meant.map_or(Self::UNSURE, |byte| self.run(state, &[byte]));
                (meanings.map(next), Self::UNSURE)
            });
            Box::new(Self::new(plain.chain(escaped)))
        })
    }

    #[inline]
    pub(crate) fn run(&self, state: State, text: &[u8]) -> State {
        text.iter().fold(state, |state, &byte| self.next[usize::from(state)][usize::from(byte)])
    }

    /// The final state of a text that ends in `state`.
    #[inline]
    pub(crate) fn end(&self, state: State) -> State {
        self.ends[usize::from(state)]
    }

    /// Whether it is sure that after `next`, no text of this alphabet would have made a difference to `state`.
    /// It gives up on more than `most_states` that such a text could lead to.
    pub(crate) fn forgets(
        &self,
        state: State,
        alphabet: Alphabet,
        next: &[u8],
        most_states: usize,
    ) -> bool {
        let (mut reached, mut done) = (States::default(), States::default());
        reached.add(state);
        while let Some(state) = reached.without(done).iter().next() {
            if reached.count() > most_states {
                return false;
            }
            done.add(state);
            let by_class = &self.by_class[usize::from(state)];
            Bits(alphabet.0.into()).for_each(|class| reached.add_all(by_class[class]));
        }
        self.all_meet(reached, next)
    }

    /// Whether it is sure that after `next`, it makes no difference to `state` which of `texts` came before.
    pub(crate) fn meet(&self, state: State, texts: &Strings, next: &[u8]) -> bool {
        let mut reached = States::default();
        texts.iter().for_each(|text| reached.add(self.run(state, text)));
        self.all_meet(reached, next)
    }

    fn all_meet(&self, mut reached: States, next: &[u8]) -> bool {
        /// States that have not met by now seldom do.
        const MEETING_BYTES: usize = 16;
        for byte in next.chunks(1).take(MEETING_BYTES) {
            if reached.count() == 1 {
                break;
            }
            let before = std::mem::take(&mut reached);
            before.iter().for_each(|state| reached.add(self.run(state, byte)));
        }
        reached.count() == 1
    }
}

impl std::fmt::Debug for Automaton {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Automaton of {} states", self.next.len())
    }
}

/// A set of states.
#[derive(Clone, Copy, Default)]
pub(crate) struct States([u64; STATES / 64]);

impl States {
    /// Those among `states`, which is not empty.
    pub fn of(states: &[State]) -> Self {
        let mut set = Self::default();
        set.add(states[0]);
        if states.iter().fold(false, |differs, &state| differs | (state != states[0])) {
            let mut flags = [0; STATES];
            states.iter().for_each(|&state| flags[usize::from(state)] = 1);
            set.0 = std::array::from_fn(|word| crate::word::pack_flags(&flags.as_chunks().0[word]));
        }
        set
    }

    pub fn add(&mut self, state: State) {
        self.0[usize::from(state / 64)] |= 1 << (state % 64);
    }

    fn add_all(&mut self, other: Self) {
        self.0 = std::array::from_fn(|word| self.0[word] | other.0[word]);
    }

    fn without(self, other: Self) -> Self {
        Self(std::array::from_fn(|word| self.0[word] & !other.0[word]))
    }

    pub fn count(self) -> usize {
        self.0.iter().map(|word| word.count_ones() as usize).sum()
    }

    pub fn iter(self) -> impl Iterator<Item = State> {
        let words = self.0.into_iter().enumerate();
        words.flat_map(|(index, word)| Bits(word).map(move |bit| (index * 64 + bit) as State))
    }
}
