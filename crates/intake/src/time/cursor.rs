//! Steps through the digits, names and marks of a date.

use std::ops::RangeInclusive;

use super::split_digits;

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

    /// Takes the one or two spaces that stand between the parts of a date.
    pub fn spaces(&mut self) {
        self.mark(b" ");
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

    /// Takes one of `names`, whole or cut to three letters or more. Gives its number, from 1.
    pub fn name(&mut self, names: &[&str]) -> Option<i16> {
        let length =
            self.rest().iter().take(10).take_while(|byte| byte.is_ascii_alphabetic()).count();
        let word = Some(&self.rest()[..length]).filter(|word| word.len() >= 3)?;
        let starts = |name: &&str| {
            name.as_bytes().get(..length).is_some_and(|it| it.eq_ignore_ascii_case(word))
        };
        let index = names.iter().position(starts)?;
        self.at += length;
        Some(index as i16 + 1)
    }
}
