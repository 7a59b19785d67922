//! Decides whether a needle could lie across the edge of a template's slot, from the template's text
//! and each slot's alphabet. Only those slots, of the texts of such templates, need rebuilding.
//!
//! This is the shift-and automaton: bit *i* of a state says that the needle's first *i* + 1 bytes
//! could end here.

use crate::alphabet::Alphabet;
use crate::word::Bits;
use crate::{Case, Needle, Strings};

const MAX_LEN: usize = 64;

/// What is known of the texts that fill a slot.
pub(crate) enum Filling<'a> {
    /// Any number of bytes from this alphabet, or none.
    Any(Alphabet),
    OneOf(&'a Strings),
}

pub(crate) struct Straddle {
    /// For each byte, the places in the needle that it matches.
    places: [u64; 256],
    /// The same for each class of bytes.
    class_places: [u64; 32],
    classes: Alphabet,
    len: usize,
    /// Whether the needle is longer than the automaton, which then looks for its start.
    partial: bool,
}

impl Straddle {
    /// `needle` must not be empty.
    pub fn new(needle: &Needle) -> Self {
        let bytes = &needle.bytes()[..needle.bytes().len().min(MAX_LEN)];
        let (mut places, mut class_places) = ([0; 256], [0; 32]);
        for (place, &byte) in bytes.iter().enumerate() {
            places[usize::from(byte)] |= 1 << place;
            if needle.case() == Case::Any {
                places[usize::from(byte.to_ascii_uppercase())] |= 1 << place;
            }
            class_places[Alphabet::class_of(byte)] |= 1 << place;
        }
        let partial = bytes.len() < needle.bytes().len();
        Self { places, class_places, classes: Alphabet::of(bytes), len: bytes.len(), partial }
    }

    /// Which slots a match could lie in, other than one that lies within a single slot. `literals` are
    /// the texts before each slot, and after the last.
    pub fn involved<'a>(
        &'a self,
        literals: &'a [&[u8]],
        slots: &'a [Filling],
    ) -> impl Iterator<Item = bool> {
        let whole = self.whole();
        let mut state = 0;
        slots.iter().enumerate().map(move |(index, filling)| {
            let before = self.carry(state, literals[index]) & !whole | self.begin(literals[index]);
            let after = self.pass(before & !whole, filling, true) | before & whole;
            state = after & !whole;

            // Follow the matches that touch this slot, and no others, until they end.
            let mut touching = after;
            let mut later = slots[index + 1..].iter();
            for literal in &literals[index + 1..] {
                if touching == 0 || touching & whole != 0 {
                    break;
                }
                touching = self.carry(touching, literal);
                if let Some(filling) = later.next().filter(|_| touching & whole == 0) {
                    touching = self.pass(touching, filling, false);
                }
            }
            touching & whole != 0
        })
    }

    /// Whether [`involved`](Self::involved) names every slot of a match, and not just those of its start.
    pub fn is_exact(&self) -> bool {
        !self.partial
    }

    /// The bit that says a match could be complete. The functions below set it if one could be at any point.
    fn whole(&self) -> u64 {
        1 << (self.len - 1)
    }

    /// What is left of the matches under way after `text`.
    #[inline]
    fn carry(&self, mut state: u64, text: &[u8]) -> u64 {
        let mut reached = 0;
        for &byte in text {
            if state == 0 {
                break;
            }
            state = state << 1 & self.places[usize::from(byte)];
            reached |= state;
        }
        state | reached & self.whole()
    }

    /// The matches that begin in `text` and run past its end.
    #[inline]
    fn begin(&self, text: &[u8]) -> u64 {
        if !self.partial {
            // Backwards, since the last few bytes rule out most. Bits below `seen` are settled.
            let (mut state, mut seen) = (self.whole() - 1, 0);
            for &byte in text.iter().rev() {
                if state >> seen == 0 {
                    break;
                }
                state &= self.places[usize::from(byte)] << seen | ((1 << seen) - 1);
                seen += 1;
            }
            return state & ((1 << seen) - 1);
        }
        let (mut state, mut reached) = (0, 0);
        for &byte in text {
            state = (state << 1 | 1) & self.places[usize::from(byte)];
            reached |= state;
        }
        state | reached & self.whole()
    }

    /// The matches under way after a slot: those from `before` it, and if `begins`, those that begin in it.
    #[inline]
    fn pass(&self, before: u64, filling: &Filling, begins: bool) -> u64 {
        let alphabet = match filling {
            Filling::Any(alphabet) => alphabet,
            Filling::OneOf(texts) => {
                let after =
                    |text| self.carry(before, text) | if begins { self.begin(text) } else { 0 };
                return texts.iter().fold(0, |all, text| all | after(text));
            }
        };
        let classes = Bits(u64::from(alphabet.0 & self.classes.0));
        let fillable = classes.fold(0, |places, class| places | self.class_places[class]);
        let extend = |from: u64| {
            let first = from & fillable;
            // The carry runs from each first step to the end of its run of fillable places.
            first | (fillable & !fillable.wrapping_add(first))
        };
        let inside = if self.partial { 0 } else { self.whole() };
        before | extend(before << 1) | extend(u64::from(begins)) & !inside
    }
}
