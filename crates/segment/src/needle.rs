use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use memchr::memmem::Finder;

use crate::alphabet::Alphabet;
use crate::arena::is_ascii;
use crate::{Automaton, Mask, State, Strings};

/// The only characters outside ASCII that Unicode folds to an ASCII letter: long s and the Kelvin sign.
const ODD_LETTERS: [(&str, u8); 2] = [("\u{17f}", b's'), ("\u{212a}", b'k')];

/// Whether letter case matters to a [`Needle`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Case {
    /// Every byte must be the same.
    Exact,
    /// ASCII letters match in any case. Other bytes must be the same.
    Any,
}

/// A substring to look for.
#[derive(Debug, Clone)]
pub struct Needle {
    finder: Box<Finder<'static>>,
    case: Case,
    alphabet: Alphabet,
    automaton: Arc<OnceLock<Option<Automaton>>>,
}

impl Needle {
    /// A needle for `text`. An empty one is in every text.
    pub fn new(text: &[u8], case: Case) -> Self {
        let text = if case == Case::Any { Cow::Owned(fold(text)) } else { Cow::Borrowed(text) };
        Self {
            finder: Box::new(Finder::new(&text).into_owned()),
            case,
            alphabet: Alphabet::of(&text),
            automaton: Arc::default(),
        }
    }

    /// Whether `text` holds the needle.
    pub fn is_in(&self, text: &[u8]) -> bool {
        match self.case {
            Case::Exact => self.finder.find(text).is_some(),
            Case::Any => self.finder.find(&fold(text)).is_some(),
        }
    }

    /// Which of `texts` hold the needle.
    pub fn is_in_each(&self, texts: &Strings) -> Mask {
        if self.case == Case::Any && has_odd_letter(&texts.bytes) {
            return texts.passing(|text| self.is_in(text));
        }
        self.among(texts)
    }

    /// The bytes looked for: in lower case, if case does not matter.
    pub(crate) fn bytes(&self) -> &[u8] {
        self.finder.needle()
    }

    pub(crate) fn case(&self) -> Case {
        self.case
    }

    pub(crate) fn alphabet(&self) -> Alphabet {
        self.alphabet
    }

    /// The Knuth-Morris-Pratt automaton, if the needle is ASCII and not long.
    pub(crate) fn automaton(&self) -> Option<&Automaton> {
        const MAX_BYTES: usize = 64;
        let tabulate = || {
            let (mut states, mut fallback) = (Vec::new(), [Automaton::START; 128]);
            for (at, &byte) in self.bytes().iter().enumerate() {
                let is_last = at + 1 == self.bytes().len();
                let on =
                    if is_last { Automaton::PASSED } else { Automaton::START + at as State + 1 };
                let mut next = fallback;
                next[usize::from(byte)] = on;
                if self.case == Case::Any {
                    next[usize::from(byte.to_ascii_uppercase())] = on;
                }
                states.push((next, Automaton::FAILED));
                fallback = states[usize::from(fallback[usize::from(byte)] - Automaton::START)].0;
            }
            Automaton::new(states)
        };
        let suits = self.bytes().is_ascii() && (1..=MAX_BYTES).contains(&self.bytes().len());
        self.automaton.get_or_init(|| suits.then(tabulate)).as_ref()
    }

    /// Whether a text with this alphabet could hold the needle.
    pub(crate) fn fits(&self, alphabet: Alphabet) -> bool {
        alphabet.covers(self.alphabet) || !self.matches_bytewise(alphabet)
    }

    /// Whether, in texts with this alphabet, each byte of a match answers to one byte of the needle.
    pub(crate) fn matches_bytewise(&self, alphabet: Alphabet) -> bool {
        self.case == Case::Exact || !alphabet.has_odd_letter()
    }

    /// Where the needle starts in `text`, overlaps included, comparing byte by byte. `next` is
    /// given each place, and says where to go on from.
    pub(crate) fn each_place(&self, text: &[u8], mut next: impl FnMut(usize) -> usize) {
        let text = match self.case {
            Case::Exact => Cow::Borrowed(text),
            Case::Any => Cow::Owned(text.to_ascii_lowercase()),
        };
        let mut from = 0;
        while let Some(offset) = text.get(from..).and_then(|rest| self.finder.find(rest)) {
            from = next(from + offset);
        }
    }

    /// Which of `texts` hold the needle, comparing byte by byte, in one pass over their buffer.
    pub(crate) fn among(&self, texts: &Strings) -> Mask {
        if self.bytes().is_empty() {
            return Mask::all(texts.len());
        }
        let mut found = Mask::none(texts.len());
        let mut index = 0;
        self.each_place(&texts.bytes, |place| {
            while texts.ends[index] <= place {
                index += 1;
            }
            if place + self.bytes().len() <= texts.ends[index] {
                found.set(index);
            }
            texts.ends[index]
        });
        found
    }
}

/// `text` with ASCII letters, and the [`ODD_LETTERS`], as lower-case ASCII.
pub(crate) fn fold(text: &[u8]) -> Vec<u8> {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    let mut folded = Vec::with_capacity(text.len());
    let mut rest = text;
    while let Some(first) = rest.first() {
        let odd = ODD_LETTERS.iter().find(|(odd, _)| rest.starts_with(odd.as_bytes()));
        let (len, byte) =
            odd.map_or((1, first.to_ascii_lowercase()), |(odd, byte)| (odd.len(), *byte));
        folded.push(byte);
        rest = &rest[len..];
    }
    folded
}

pub(crate) fn has_odd_letter(text: &[u8]) -> bool {
    let holds = |(odd, _): &(&str, u8)| memchr::memmem::find(text, odd.as_bytes()).is_some();
    !is_ascii(text) && ODD_LETTERS.iter().any(holds)
}
