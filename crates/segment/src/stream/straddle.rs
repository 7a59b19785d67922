//! Decides whether a needle could lie across the edge of a template's slot, from the template's text
//! and each slot's alphabet. Only the texts of such templates need rebuilding.
//!
//! This is the shift-and automaton: bit *i* of a state says that the needle's first *i* + 1 bytes
//! could end here.

use crate::alphabet::Alphabet;
use crate::{Case, Needle};

const MAX_LEN: usize = 64;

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
        mut literals: impl Iterator<Item = &'a [u8]>,
        slots: &[Alphabet],
    ) -> bool {
        let whole = 1 << (self.len - 1);
        let step = |state: u64, begins: u64, byte: &u8| {
            (state << 1 | begins) & self.places[usize::from(*byte)]
        };
        let mut state = 0;
        for (index, literal) in literals.by_ref().enumerate() {
            // Go on with what a slot began, for as long as any of it lasts.
            for byte in literal {
                if state == 0 {
                    break;
                }
                state = step(state, 0, byte);
                if state & whole != 0 {
                    return true;
                }
            }
            let Some(&alphabet) = slots.get(index) else { break };
            let ending = if self.partial {
                literal
            } else {
                &literal[literal.len().saturating_sub(self.len - 1)..]
            };
            let (mut begun, mut reached) = (0, 0);
            for byte in ending {
                begun = step(begun, 1, byte);
                reached |= begun;
            }

            // The slot may hold any number of bytes from its alphabet, or none.
            let classes = crate::mask::Bits(u64::from(alphabet.0 & self.classes.0));
            let fillable = classes.fold(0, |places, class| places | self.class_places[class]);
            let extend = |from: u64| {
                let first = from & fillable;
                // The carry runs from each first step to the end of its run of fillable places.
                first | (fillable & !fillable.wrapping_add(first))
            };
            state |= begun;
            state |= extend(state << 1);
            let inside = extend(1);
            if (state | reached | if self.partial { inside } else { 0 }) & whole != 0 {
                return true;
            }
            state |= inside & !whole;
        }
        false
    }
}
