//! Steps through the digits, names and marks of a date.

use std::ops::RangeInclusive;

use super::split_digits;
use crate::words::{number_of, numbered};

/// Names that are told apart by their first three letters.
pub struct Names<const COUNT: usize> {
    whole: [&'static str; COUNT],
    starts: [u64; COUNT],
}

impl<const COUNT: usize> Names<COUNT> {
    pub const fn new(whole: [&'static str; COUNT]) -> Self {
        Self { whole, starts: numbered(whole, 3) }
    }
}

/// A place in a text. A step that finds nothing leaves it where it was.
#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    text: &'a [u8],
    pub at: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        Self { text, at: 0 }
    }

    pub fn rest(&self) -> &'a [u8] {
        &self.text[self.at..]
    }

    /// Takes one byte, if it is among `marks`.
    #[inline(always)]
    pub fn mark(&mut self, marks: &[u8]) -> Option<u8> {
        let mark = *self.rest().first().filter(|byte| marks.contains(byte))?;
        self.at += 1;
        Some(mark)
    }

    /// Takes `text`, in any letter case.
    pub fn literal(&mut self, text: &str) -> bool {
        let is_next = self
            .rest()
            .get(..text.len())
            .is_some_and(|it| it.eq_ignore_ascii_case(text.as_bytes()));
        self.at += if is_next { text.len() } else { 0 };
        is_next
    }

    /// Takes the one or two spaces that stand between the parts of a date. A web page may have a no-break one.
    pub fn spaces(&mut self) {
        let _ = self.mark(b" ").is_some() || self.literal("\u{a0}");
        self.mark(b" ");
    }

    /// The digits that come next.
    pub fn next_digits(&self) -> &'a [u8] {
        split_digits(self.rest()).0
    }

    /// Takes a run of digits whose length is within `lengths`, which end at four.
    pub fn number(&mut self, lengths: RangeInclusive<usize>) -> Option<i16> {
        let length = self.next_digits().len();
        lengths.contains(&length).then(|| self.digits(length))
    }

    /// Takes `count` of the digits that come next.
    pub fn digits(&mut self, count: usize) -> i16 {
        let digits = &self.rest()[..count];
        self.at += count;
        digits.iter().fold(0, |number, digit| number * 10 + i16::from(digit - b'0'))
    }

    /// Takes three numbers that are laid out just as `picture` is, with `0` for a digit, if no digit follows.
    /// Inlined, this is a few instructions.
    #[inline(always)]
    pub fn three<const BYTES: usize>(&mut self, picture: &[u8; BYTES]) -> Option<[i16; 3]> {
        let (text, rest) = self.rest().split_first_chunk::<BYTES>()?;
        let (mut numbers, mut count, mut fits) = ([0i16; 3], 0, true);
        for (&byte, &wanted) in text.iter().zip(picture) {
            if wanted == b'0' {
                fits &= byte.is_ascii_digit();
                numbers[count] = numbers[count] * 10 + i16::from(byte & 0xf);
            } else {
                (fits, count) = (fits & (byte == wanted), count + 1);
            }
        }
        fits &= !rest.first().is_some_and(u8::is_ascii_digit);
        self.at += if fits { BYTES } else { 0 };
        fits.then_some(numbers)
    }

    /// Takes one of `names`, whole or cut to three letters or more. Gives its number, from 1.
    #[inline(always)]
    pub fn name<const COUNT: usize>(&mut self, names: &Names<COUNT>) -> Option<i16> {
        let start = self.rest().first_chunk::<3>().filter(|start| start[0].is_ascii_alphabetic());
        let start = number_of(start?);
        if !names.starts.contains(&start) {
            return None;
        }
        let (index, names) = (names.starts.iter().position(|&own| own == start)?, &names.whole);
        let more = &self.rest()[3..];
        let more =
            &more[..more.iter().take(7).take_while(|byte| byte.is_ascii_alphabetic()).count()];
        let length = 3 + more.len();
        names[index].as_bytes().get(3..length).filter(|own| own.eq_ignore_ascii_case(more))?;
        self.at += length;
        Some(index as i16 + 1)
    }
}
