//! Cuts texts into what repeats and what varies. The part that repeats is a text's *draft*: the
//! text with a [`SLOT`] byte in place of each variable.

use std::ops::Range;

use super::clock::{Clock, fraction_len};
use crate::Interner;
use crate::arena::{Arena, Words, bits_where};
use crate::word::low_bits;

/// Marks a slot in a draft or a template. A zero byte in a text is always cut out as a variable.
pub(crate) const SLOT: u8 = 0;

/// Variables allowed to all the texts together, and for each one more. Past that, the rest of a text
/// is one variable, so that a line of a million numbers takes bounded memory.
const SHARED_VARIABLES: usize = 16_384;
const VARIABLES_EACH: usize = 16;

/// How many shapes of event are remembered, and of up to how many fields: about a megabyte.
const SHAPES: usize = 128;
const MAX_SHAPE_FIELDS: usize = 128;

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
            let (window, inside) =
                (arena.window::<WINDOW>(&text[base..]), low_bits(text.len() - base));
            let digits = bits_where(&window, makes_variable) & inside;
            if digits == 0 {
                base += WINDOW;
                continue;
            }
            let at = digits.trailing_zeros() as usize;
            let joined = bits_where(&window, |byte| self.joins(byte)) & inside;
            let mut start = base + at + 1 - (joined << (63 - at)).leading_ones() as usize;
            let mut end = base + at + (joined >> at).trailing_ones() as usize;
            if start == base {
                start -= text[..start].iter().rev().take_while(|&&byte| self.joins(byte)).count();
            }
            let mut is_open = end == base + WINDOW;
            while is_open && end < text.len() {
                let joined =
                    bits_where(&arena.window::<WINDOW>(&text[end..]), |byte| self.joins(byte));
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
}

/// How often a draft occurs, and where the variables of its first text start.
#[derive(Clone, Copy)]
pub(crate) struct Usage {
    pub count: u32,
    pub first_variable: u32,
}

/// The drafts of some texts.
pub(crate) struct Drafts<'a> {
    pub cut: Cut,
    pub arena: Arena<'a>,
    /// Each is its text, its tags, and the length of the tags.
    distinct: Interner,
    pub usage: Vec<Usage>,
    /// The draft of each text.
    pub ids: Vec<u32>,
    /// Every variable of every text, in order.
    pub variables: Vec<&'a [u8]>,
    text: Vec<u8>,
    tags: Vec<u8>,
    /// Recent events that had no variable, by a hash of their pieces' lengths.
    shapes: Vec<Shape<'a>>,
}

/// What stands between the fields of an event, and its draft.
#[derive(Default)]
struct Shape<'a> {
    pieces: Vec<(&'a [u8], u16, Words)>,
    draft: u32,
}

impl<'a> Drafts<'a> {
    pub fn new(arena: Arena<'a>, cut: Cut) -> Self {
        Self {
            cut,
            arena,
            distinct: Interner::new(),
            usage: Vec::new(),
            ids: Vec::new(),
            variables: Vec::new(),
            text: Vec::new(),
            tags: Vec::new(),
            shapes: Vec::new(),
        }
    }

    pub fn of(arena: Arena<'a>, texts: &[&'a [u8]], cut: Cut) -> Self {
        let mut drafts = Self::new(arena, cut);
        drafts.ids.reserve_exact(texts.len());
        for text in texts {
            let first_variable = drafts.begin();
            if cut == Cut::Length {
                drafts.variables.push(text);
                drafts.slot(LENGTH_TAGS + text.len().min(255) as u16);
            } else {
                drafts.cut_text(text);
            }
            drafts.end(first_variable);
        }
        drafts
    }

    /// Adds an event: each of its columns with the text before it, and then the text that is left.
    pub fn push_event(&mut self, pieces: &[(&'a [u8], u16)], rest: &'a [u8]) {
        // In structured logs nothing between the fields varies, so look for that before cutting.
        let (first_variable, arena) = (self.begin(), self.arena);
        let mix = |hash: u32, (before, column): &(&[u8], u16)| {
            hash.rotate_left(7) ^ before.len() as u32 ^ u32::from(*column) << 8
        };
        let hash = pieces.iter().fold(rest.len() as u32, mix).wrapping_mul(0x9e37_79b1);
        let place = (hash >> (32 - SHAPES.ilog2())) as usize;
        self.shapes.resize_with(SHAPES, Shape::default);
        let all = || pieces.iter().copied().chain([(rest, u16::MAX)]);
        let shape = &self.shapes[place];
        if shape.pieces.len() == pieces.len() + 1
            && all().zip(&shape.pieces).all(|((before, column), &(known, own, words))| {
                column == own && arena.is_same(before, known, words)
            })
        {
            return self.record(shape.draft, first_variable);
        }
        for &(before, column) in pieces {
            self.cut_text(before);
            self.slot(column + 1);
        }
        self.cut_text(rest);
        let draft = self.end(first_variable);
        if self.variables.len() as u32 == first_variable && pieces.len() <= MAX_SHAPE_FIELDS {
            let shape = &mut self.shapes[place];
            shape.draft = draft;
            shape.pieces.clear();
            shape
                .pieces
                .extend(all().map(|(before, column)| (before, column, arena.words(before))));
        }
    }

    pub fn len(&self) -> usize {
        self.distinct.len()
    }

    pub fn get(&self, id: u32) -> Draft<'_> {
        let (rest, len) = self.distinct.get(id).split_last_chunk().expect("`end` wrote it");
        let (text, tags) = rest.split_at(rest.len() - u32::from_le_bytes(*len) as usize);
        Draft { text, tags }
    }

    /// Whether the cut achieved nothing: every text is one variable, in the same slot.
    pub fn is_trivial(&self) -> bool {
        self.len() == 1 && self.get(0).text == [SLOT]
    }

    fn begin(&mut self) -> u32 {
        self.text.clear();
        self.tags.clear();
        self.variables.len() as u32
    }

    #[inline]
    fn slot(&mut self, tag: u16) {
        self.text.push(SLOT);
        self.tags.extend_from_slice(&tag.to_le_bytes());
    }

    fn end(&mut self, first_variable: u32) -> u32 {
        self.text.extend_from_slice(&self.tags);
        self.text.extend_from_slice(&(self.tags.len() as u32).to_le_bytes());
        let id = self.distinct.intern(&self.text);
        self.record(id, first_variable);
        id
    }

    fn record(&mut self, id: u32, first_variable: u32) {
        self.ids.push(id);
        match self.usage.get_mut(id as usize) {
            Some(usage) => usage.count += 1,
            None => self.usage.push(Usage { count: 1, first_variable }),
        }
    }

    fn cut_text(&mut self, mut text: &'a [u8]) {
        let Self { cut, arena, .. } = *self;
        let allowed = SHARED_VARIABLES + self.ids.len() * VARIABLES_EACH;
        while let Some((Range { start, end }, digit)) = cut.first_variable(arena, text) {
            let time =
                Clock::at_start(&text[digit..]).filter(|_| cut == Cut::Tokens && start == digit);
            let end = match time.map(|clock| digit + clock.picture().len()) {
                _ if self.variables.len() >= allowed => text.len(),
                Some(seconds_end) => seconds_end + fraction_len(&text[seconds_end..], b".,"),
                None => end,
            };
            arena.append(&text[..start], &mut self.text);
            self.slot(0);
            self.variables.push(&text[start..end]);
            text = &text[end..];
        }
        arena.append(text, &mut self.text);
    }
}
