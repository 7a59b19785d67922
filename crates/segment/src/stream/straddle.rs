//! Decides whether a needle could lie across the edge of a template's slot, from the template's text
//! and each slot's alphabet. Only the texts of such templates need rebuilding.
//!
//! This is the shift-and automaton: bit *i* of a state says that the needle's first *i* + 1 bytes
//! could end here.

use crate::alphabet::Alphabet;
use crate::mask::Bits;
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

    /// `literals` are the texts before each slot, and after the last.
    pub fn is_possible<'a>(
        &self,
        literals: impl Iterator<Item = &'a [u8]>,
        slots: &[Filling],
    ) -> bool {
        let mut state = 0;
        for (index, literal) in literals.enumerate() {
            let Some(carried) = self.carry(state, literal) else { return true };
            let Some(filling) = slots.get(index) else { break };
            let Some(begun) = self.begin(literal) else { return true };
            let before = carried | begun;
            let after = match filling {
                Filling::Any(alphabet) => self.fill(before, *alphabet),
                Filling::OneOf(texts) => texts.iter().try_fold(0, |after, text| {
                    Some(after | self.carry(before, text)? | self.begin(text)?)
                }),
            };
            let Some(after) = after else { return true };
            state = after;
        }
        false
    }

    fn whole(&self) -> u64 {
        1 << (self.len - 1)
    }

    /// What is left of the matches under way after `text`. Like the two below, it is none if a match
    /// could be complete.
    #[inline]
    fn carry(&self, mut state: u64, text: &[u8]) -> Option<u64> {
        for &byte in text {
            state = state << 1 & self.places[usize::from(byte)];
            if state == 0 {
                break;
            } else if state & self.whole() != 0 {
                return None;
            }
        }
        Some(state)
    }

    /// The matches that begin in `text` and run past its end.
    #[inline]
    fn begin(&self, text: &[u8]) -> Option<u64> {
        let from = if self.partial { 0 } else { text.len().saturating_sub(self.len - 1) };
        let (mut state, mut reached) = (0, 0);
        for &byte in &text[from..] {
            state = (state << 1 | 1) & self.places[usize::from(byte)];
            reached |= state;
        }
        (reached & self.whole() == 0).then_some(state)
    }

    /// The matches under way after any bytes of `alphabet`.
    #[inline]
    fn fill(&self, before: u64, alphabet: Alphabet) -> Option<u64> {
        let classes = Bits(u64::from(alphabet.0 & self.classes.0));
        let fillable = classes.fold(0, |places, class| places | self.class_places[class]);
        let extend = |from: u64| {
            let first = from & fillable;
            // The carry runs from each first step to the end of its run of fillable places.
            first | (fillable & !fillable.wrapping_add(first))
        };
        let (carried, begun) = (before | extend(before << 1), extend(1));
        let complete = (carried | if self.partial { begun } else { 0 }) & self.whole();
        (complete == 0).then_some(carried | begun & !self.whole())
    }
}
