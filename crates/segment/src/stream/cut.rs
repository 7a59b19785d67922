//! Cuts texts into what repeats and what varies. The part that repeats is a text's *draft*: the
//! text with a [`SLOT`] byte in place of each variable.

use std::ops::Range;

use super::clock::{Clock, fraction_len};
use crate::arena::Arena;
use crate::word::low_bits;
use crate::{Interner, SHORT_BYTES, Strings};

/// Marks a slot in a draft or a template. A zero byte in a text is always cut out as a variable.
pub(crate) const SLOT: u8 = 0;

/// Variables allowed to all the texts together, and for each one more. Past that, the rest of a text
/// is one variable, so that a line of a million numbers takes bounded memory.
const SHARED_VARIABLES: usize = 16_384;
const VARIABLES_EACH: usize = 16;

const TAG_BYTES: usize = size_of::<u16>();
const FRESH_BYTES: usize = 4 << 10;

/// What a variable is. Each cut is tried on the variables that the one before it left.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Cut {
    /// A time, or a run of letters, digits and `._-` that has a digit: `10.0.0.7`, `web-3`.
    Tokens,
    /// A run of letters and digits that has a digit.
    Words,
    /// A run of digits.
    Digits,
    /// The whole text, in one slot for each length, so that ids of several widths each get a layout.
    Length,
}

impl Cut {
    pub fn next(self) -> Option<Self> {
        match self {
            Self::Tokens => Some(Self::Words),
            Self::Words => Some(Self::Digits),
            Self::Digits => Some(Self::Length),
            Self::Length => None,
        }
    }

    /// Whether `byte` belongs to the variable or the word that it touches.
    #[inline(always)]
    pub fn joins(self, byte: u8) -> bool {
        let is_letter = (byte | 0x20).is_ascii_lowercase() | (byte >= 0x80);
        let is_mark = (byte == b'.') | (byte == b'_') | (byte == b'-');
        makes_variable(byte)
            | is_letter & matches!(self, Self::Tokens | Self::Words)
            | is_mark & (self == Self::Tokens)
    }

    /// The first variable of `text`, and where its first digit is.
    #[inline(always)]
    fn first_variable(self, arena: Arena, text: &[u8]) -> Option<(Range<usize>, usize)> {
        const WINDOW: usize = 32;
        let mut base = 0;
        while base < text.len() {
            let (rest, inside) = (&text[base..], low_bits(text.len() - base));
            let digits = arena.bits::<WINDOW>(rest, makes_variable) & inside;
            if digits == 0 {
                base += WINDOW;
                continue;
            }
            let at = digits.trailing_zeros() as usize;
            let joined = arena.bits::<WINDOW>(rest, |byte| self.joins(byte)) & inside;
            let mut start = base + at + 1 - (joined << (63 - at)).leading_ones() as usize;
            let mut end = base + at + (joined >> at).trailing_ones() as usize;
            if start == base {
                start -= text[..start].iter().rev().take_while(|&&byte| self.joins(byte)).count();
            }
            let mut is_open = end == base + WINDOW;
            while is_open && end < text.len() {
                let joined = arena.bits::<WINDOW>(&text[end..], |byte| self.joins(byte));
                is_open = joined.trailing_ones() as usize == WINDOW;
                end = text.len().min(end + joined.trailing_ones() as usize);
            }
            return Some((start..end, base + at));
        }
        None
    }
}

#[inline(always)]
fn makes_variable(byte: u8) -> bool {
    byte.is_ascii_digit() | (byte == SLOT)
}

/// What fills a slot.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Filler {
    Variable,
    /// The column with this number.
    Column(u16),
}

/// Tags from here up are variables, told apart by their length.
const LENGTH_TAGS: u16 = 0x8000;
pub(crate) const MAX_COLUMNS: usize = LENGTH_TAGS as usize - 1;

/// A draft's text, and a two-byte tag for each of its slots.
#[derive(Clone, Copy)]
pub(crate) struct Draft<'a> {
    pub text: &'a [u8],
    pub tags: &'a [u8],
}

impl Draft<'_> {
    pub fn fillers(self) -> impl Iterator<Item = Filler> {
        self.tags.as_chunks().0.iter().map(|&tag| match u16::from_le_bytes(tag) {
            0 | LENGTH_TAGS.. => Filler::Variable,
            column => Filler::Column(column - 1),
        })
    }

    pub fn variable_count(self) -> usize {
        self.fillers().filter(|&filler| filler == Filler::Variable).count()
    }
}

/// Makes the drafts of one text after another, and numbers them.
pub(crate) struct Cutter {
    cut: Cut,
    /// With each slot's tag right after it.
    distinct: Interner,
    ids: Vec<u32>,
    variables_left: usize,
    /// Drafts that are not numbered yet, and the one in hand. Reading one just after it was written would stall.
    fresh: Strings,
}

impl Cutter {
    pub fn new(cut: Cut) -> Self {
        let (distinct, ids, fresh) = Default::default();
        Self { cut, distinct, ids, variables_left: SHARED_VARIABLES, fresh }
    }

    /// The number of each draft so far. They are numbered in the order first seen.
    pub fn ids(&mut self) -> &[u32] {
        self.ids.extend(self.fresh.iter().map(|draft| self.distinct.intern(draft)));
        self.fresh.clear();
        &self.ids
    }

    /// How many distinct drafts [`ids`](Self::ids) has numbered.
    pub fn draft_count(&self) -> u32 {
        self.distinct.len() as u32
    }

    /// Adds `text` to the draft in hand, and gives `variable` what it cuts out.
    #[inline(always)]
    pub fn cut<'a>(&mut self, arena: Arena, text: &'a [u8], variable: impl FnMut(&'a [u8])) {
        // In structured logs, what stands between two fields is short and has no variable.
        if text.len()
            <= (arena.bits::<SHORT_BYTES>(text, makes_variable) as u32).trailing_zeros() as usize
        {
            let (len, out) = (self.fresh.byte_len() + text.len(), &mut self.fresh.bytes);
            arena.with_window::<SHORT_BYTES, _>(text, |window| out.extend_from_slice(window));
            out.truncate(len);
        } else {
            self.cut_variables(arena, text, variable);
        }
    }

    #[inline(never)]
    fn cut_variables<'a>(
        &mut self,
        arena: Arena,
        mut text: &'a [u8],
        mut variable: impl FnMut(&'a [u8]),
    ) {
        let cut = self.cut;
        while let Some((Range { start, end }, digit)) = cut.first_variable(arena, text) {
            let may_be_time = cut == Cut::Tokens && start == digit;
            let time = may_be_time.then(|| Clock::at_start(&text[digit..])).flatten();
            let end = match time.map(|clock| digit + clock.picture().len()) {
                _ if self.variables_left == 0 => text.len(),
                Some(seconds_end) => seconds_end + fraction_len(&text[seconds_end..], b".,"),
                None => end,
            };
            self.append(arena, &text[..start]);
            self.slot(0);
            self.variables_left = self.variables_left.saturating_sub(1);
            variable(&text[start..end]);
            text = &text[end..];
        }
        self.append(arena, text);
    }

    #[inline(always)]
    fn append(&mut self, arena: Arena, text: &[u8]) {
        arena.append::<{ 3 * SHORT_BYTES }>(text, &mut self.fresh.bytes);
    }

    /// Adds a slot for the column with this number.
    #[inline(always)]
    pub fn column(&mut self, column: u16) {
        self.slot(column + 1);
    }

    #[inline(always)]
    fn slot(&mut self, tag: u16) {
        let [low, high] = tag.to_le_bytes();
        self.fresh.bytes.extend_from_slice(&[SLOT, low, high]);
    }

    /// Ends the draft in hand.
    #[inline]
    pub fn end(&mut self) {
        self.fresh.push_with(|_| {});
        self.variables_left += VARIABLES_EACH;
        if self.fresh.byte_len() > FRESH_BYTES {
            self.ids();
        }
    }
}

/// Moves a draft's tags from after their slots to its end. Gives the length of the text before them.
fn part_tags(draft: &mut [u8], tags: &mut Vec<u8>) -> u32 {
    let (mut read, mut written) = (0, 0);
    tags.clear();
    while read < draft.len() {
        let slot = memchr::memchr(SLOT, &draft[read..]);
        let end = slot.map_or(draft.len(), |slot| read + slot + 1);
        draft.copy_within(read..end, written);
        tags.extend(draft[end..].iter().take(TAG_BYTES));
        (written, read) = (written + end - read, end + TAG_BYTES);
    }
    draft[written..].copy_from_slice(tags);
    written as u32
}

/// How often a draft occurs, and where the variables of one of its texts start.
#[derive(Clone, Copy, Default)]
pub(crate) struct Usage {
    pub count: u32,
    pub first_variable: u32,
}

/// The drafts of some texts.
pub(crate) struct Drafts<'a> {
    pub cut: Cut,
    pub arena: Arena<'a>,
    /// Each is its text, which has this length, and then its tags.
    distinct: Interner,
    text_lengths: Vec<u32>,
    pub usage: Vec<Usage>,
    /// The draft of each text.
    pub ids: Vec<u32>,
    /// Every variable of every text, in order.
    pub variables: Vec<&'a [u8]>,
}

impl<'a> Drafts<'a> {
    /// Of the texts that `cutter` gave these `ids` and `variables`, in any one order.
    pub fn new(arena: Arena<'a>, cutter: Cutter, ids: Vec<u32>, variables: Vec<&'a [u8]>) -> Self {
        let (Cutter { cut, mut distinct, .. }, mut tags) = (cutter, Vec::new());
        let text_lengths = distinct.rewrite(|draft| part_tags(draft, &mut tags));
        let mut drafts =
            Self { cut, arena, distinct, text_lengths, usage: Vec::new(), ids, variables };
        let counts: Vec<u32> =
            (0..drafts.len() as u32).map(|id| drafts.get(id).variable_count() as u32).collect();
        let (mut usage, mut first_variable) = (vec![Usage::default(); counts.len()], 0);
        for id in drafts.ids.iter().map(|&id| id as usize) {
            usage[id] = Usage { count: usage[id].count + 1, first_variable };
            first_variable += counts[id];
        }
        drafts.usage = usage;
        drafts
    }

    pub fn of(arena: Arena<'a>, texts: &[&'a [u8]], cut: Cut) -> Self {
        let (mut cutter, mut variables) = (Cutter::new(cut), Vec::with_capacity(texts.len()));
        for &text in texts {
            if cut == Cut::Length {
                variables.push(text);
                cutter.slot(LENGTH_TAGS + text.len().min(255) as u16);
            } else {
                cutter.cut_variables(arena, text, |variable| variables.push(variable));
            }
            cutter.end();
        }
        let ids = cutter.ids().to_vec();
        Self::new(arena, cutter, ids, variables)
    }

    pub fn len(&self) -> usize {
        self.distinct.len()
    }

    pub fn get(&self, id: u32) -> Draft<'_> {
        let (text, tags) = self.distinct.get(id).split_at(self.text_lengths[id as usize] as usize);
        Draft { text, tags }
    }

    /// Whether the cut achieved nothing: every text is one variable, in the same slot.
    pub fn is_trivial(&self) -> bool {
        self.len() == 1 && self.get(0).text == [SLOT]
    }
}
