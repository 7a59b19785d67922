use std::ops::Range;

use crate::chosen::Chosen;
use crate::word::{Bits, deposit, extract, low_bits, pack, write_each};

/// A set of rows, one bit each. Bits past the length are always clear.
#[derive(Debug, Clone, PartialEq, Eq, Default)]
pub struct Mask {
    words: Vec<u64>,
    len: usize,
}

impl Mask {
    /// No row out of `len`.
    pub fn none(len: usize) -> Self {
        Self { words: vec![0; len.div_ceil(64)], len }
    }

    /// Every row out of `len`.
    pub fn all(len: usize) -> Self {
        Self::range(len, 0..len)
    }

    /// The rows in `rows`, out of `len`.
    pub fn range(len: usize, rows: Range<usize>) -> Self {
        let (mut mask, rows) = (Self::none(len), rows.start..rows.end.min(len));
        if !rows.is_empty() {
            let words = &mut mask.words[rows.start / 64..rows.end.div_ceil(64)];
            words.fill(u64::MAX);
            words[0] &= !low_bits(rows.start % 64);
            words[words.len() - 1] &= low_bits((rows.end - 1) % 64 + 1);
        }
        mask
    }

    /// The rows for which `test` holds, asked in order.
    pub fn from_fn(len: usize, mut test: impl FnMut(usize) -> bool) -> Self {
        let word = |start: usize| {
            (start..len.min(start + 64))
                .fold(0, |word, row| word | u64::from(test(row)) << (row % 64))
        };
        Self { words: (0..len).step_by(64).map(word).collect(), len }
    }

    /// The positions of the values that pass `test`. A simple test compiles to SIMD.
    #[inline]
    pub fn from_values<T>(values: &[T], mut test: impl FnMut(&T) -> bool) -> Self {
        let mut word = |values: &[T]| pack(values.iter().map(&mut test));
        let (whole, rest) = values.as_chunks::<64>();
        let mut words = Vec::with_capacity(whole.len() + 1);
        words.extend(whole.iter().map(|values| word(values)));
        words.extend((!rest.is_empty()).then(|| word(rest)));
        Self { words, len: values.len() }
    }

    /// The values that differ from the one before them, as the first does.
    #[inline]
    pub fn run_starts<T: Eq>(values: &[T]) -> Self {
        let mut carry = 1;
        let word = |start: usize| {
            let own = &values[start..values.len().min(start + 65)];
            let ends = pack(own.iter().zip(&own[1..]).map(|(own, next)| own != next));
            ends << 1 | std::mem::replace(&mut carry, ends >> 63)
        };
        Self { words: (0..values.len()).step_by(64).map(word).collect(), len: values.len() }
    }

    /// The first `len` bits of `words`, which must have that many.
    pub(crate) fn from_words(mut words: Vec<u64>, len: usize) -> Self {
        words.truncate(len.div_ceil(64));
        if let Some(partial) = words.get_mut(len / 64) {
            *partial &= low_bits(len % 64);
        }
        Self { words, len }
    }

    pub(crate) fn words(&self) -> &[u64] {
        &self.words
    }

    /// For each code, this mask's bit at that code.
    pub fn gather(&self, codes: &[u32]) -> Self {
        if !self.any() || self.is_all() {
            return Self::range(codes.len(), 0..if self.any() { codes.len() } else { 0 });
        }
        let (chosen, (whole, rest)) = (Chosen::of(self), codes.as_chunks());
        let mut last = [0; 64];
        last[..rest.len()].copy_from_slice(rest);
        let words = whole.iter().chain([&last]).map(|codes| chosen.word(codes));
        Self::from_words(words.collect(), codes.len())
    }

    /// The number of rows, set or not.
    #[expect(clippy::len_without_is_empty, reason = "it would be mistaken for `!any()`")]
    pub fn len(&self) -> usize {
        self.len
    }

    /// The number of set rows.
    pub fn count(&self) -> usize {
        self.words.iter().map(|word| word.count_ones() as usize).sum()
    }

    /// The number of set rows among `rows`.
    pub fn count_in(&self, rows: Range<usize>) -> usize {
        words_of(rows.start..rows.end.min(self.len))
            .map(|(index, bits)| (self.words[index] & bits).count_ones() as usize)
            .sum()
    }

    /// Whether any row is set.
    pub fn any(&self) -> bool {
        self.words.iter().any(|&word| word != 0)
    }

    /// Whether every row is set.
    pub fn is_all(&self) -> bool {
        let (whole, rest) = self.words.split_at(self.len / 64);
        whole.iter().all(|&word| word == u64::MAX)
            && rest.iter().all(|word| word.count_ones() as usize == self.len % 64)
    }

    /// Whether `row` is set.
    #[inline]
    pub fn get(&self, row: usize) -> bool {
        self.words[row / 64] >> (row % 64) & 1 == 1
    }

    /// Sets `row`.
    #[inline]
    pub fn set(&mut self, row: usize) {
        debug_assert!(row < self.len);
        self.words[row / 64] |= 1 << (row % 64);
    }

    /// Sets or clears `row`.
    #[inline]
    pub(crate) fn assign(&mut self, row: usize, is_set: bool) {
        let word = &mut self.words[row / 64];
        *word = *word & !(1 << (row % 64)) | u64::from(is_set) << (row % 64);
    }

    /// The set rows, ascending.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = usize> + '_ {
        let words = self.words.iter().enumerate();
        words.flat_map(|(index, &word)| Bits(word).map(move |bit| index * 64 + bit))
    }

    /// For each row, 1 if it is set and 0 if not.
    pub fn flags(&self) -> Vec<u32> {
        let mut flags = Vec::with_capacity(self.words.len() * 64);
        for half in self.words.iter().flat_map(|&word| [word as u32, (word >> 32) as u32]) {
            flags.extend(std::array::from_fn::<_, 32, _>(|bit| u32::from(half & (1 << bit) != 0)));
        }
        flags.truncate(self.len);
        flags
    }

    /// Visits each set row with the next of `values`, which has one for each. Quicker than a `zip`.
    #[inline]
    pub fn each_with<T: Copy>(&self, values: &[T], mut visit: impl FnMut(usize, T)) {
        self.iter().enumerate().for_each(|(at, row)| visit(row, values[at]));
    }

    /// The same, as a list.
    pub fn rows(&self) -> Vec<u32> {
        let (mut rows, mut count) = (vec![0; self.count() + 8], 0);
        for (first, &word) in (0..).step_by(64).zip(&self.words).filter(|(_, word)| **word != 0) {
            if word == u64::MAX {
                rows[count..count + 64].iter_mut().zip(first..).for_each(|(out, row)| *out = row);
            } else {
                write_each(word, &mut rows[count..], |bit| first + bit as u32);
            }
            count += word.count_ones() as usize;
        }
        rows.truncate(count);
        rows
    }

    /// Keeps the rows that `other` has too.
    pub fn and(&mut self, other: &Self) {
        self.combine(other, |a, b| a & b);
    }

    /// Adds the rows of `other`.
    pub fn or(&mut self, other: &Self) {
        self.combine(other, |a, b| a | b);
    }

    /// Removes the rows of `other`.
    pub fn and_not(&mut self, other: &Self) {
        self.combine(other, |a, b| a & !b);
    }

    fn combine(&mut self, other: &Self, operation: impl Fn(u64, u64) -> u64) {
        assert_eq!(self.len, other.len, "masks of different batches");
        for (word, &other) in self.words.iter_mut().zip(&other.words) {
            *word = operation(*word, other);
        }
    }

    /// Keeps the values, one per row, whose row is set.
    pub fn select<T>(&self, mut values: Vec<T>) -> Vec<T> {
        if !self.is_all() {
            let mut kept = 0;
            self.iter().for_each(|row| {
                values.swap(kept, row);
                kept += 1;
            });
            values.truncate(kept);
        }
        values
    }

    /// Copies the values, one per row, whose row is set.
    pub fn pick<T: Copy>(&self, values: &[T]) -> Vec<T> {
        if self.is_all() {
            return values[..self.len.min(values.len())].to_vec();
        }
        let mut picked = Vec::with_capacity(self.count() + 8);
        self.pick_into(0, values, &mut picked);
        picked
    }

    /// The same, for the values of the rows from `first`, a multiple of 64.
    pub(crate) fn pick_into<T: Copy>(&self, first: usize, values: &[T], picked: &mut Vec<T>) {
        let (Some(&any), words) = (values.first(), &self.words[first / 64..]) else { return };
        let (whole, rest) = values.as_chunks::<64>();
        let mut count = picked.len();
        picked.resize(count + self.count_in(first..first + whole.len() * 64) + 8, any);
        for (&word, values) in words.iter().zip(whole) {
            if word == u64::MAX {
                picked[count..count + 64].copy_from_slice(values);
            } else {
                write_each(word, &mut picked[count..], |bit| values[bit]);
            }
            count += word.count_ones() as usize;
        }
        picked.truncate(count);
        let last = words.get(whole.len()).map_or(0, |word| word & low_bits(rest.len()));
        picked.extend(Bits(last).map(|bit| rest[bit]));
    }

    /// For each set row of `self`, in order, that row's bit in `sub`.
    pub fn compress(&self, sub: &Self) -> Self {
        if self.is_all() {
            return sub.clone();
        }
        let mut dense = Self::none(self.count());
        let mut at = 0;
        for (&word, &sub) in self.words.iter().zip(&sub.words) {
            let ones = word.count_ones() as usize;
            let bits = extract(sub, word);
            if bits != 0 {
                dense.words[at / 64] |= bits << (at % 64);
                if at % 64 + ones > 64 {
                    dense.words[at / 64 + 1] |= bits >> (64 - at % 64);
                }
            }
            at += ones;
        }
        dense
    }

    /// The inverse of [`compress`](Self::compress): the set rows of `self` that `dense` keeps.
    pub fn expand(&self, dense: &Self) -> Self {
        if self.is_all() {
            return dense.clone();
        }
        let mut at = 0;
        let word = |&word: &u64| {
            let get = |index: usize| dense.words.get(index).copied().unwrap_or(0);
            let bits = get(at / 64) >> (at % 64) | get(at / 64 + 1) << 1 << (63 - at % 64);
            at += word.count_ones() as usize;
            deposit(bits, word)
        };
        Self { words: self.words.iter().map(word).collect(), len: self.len }
    }

    pub(crate) fn ranks(&self) -> Ranks {
        let mut total = 0;
        let before = |word: &u64| {
            total += word.count_ones();
            total - word.count_ones()
        };
        Ranks(self.words.iter().map(before).collect())
    }
}

/// For each word of a mask, how many set rows come before it.
pub(crate) struct Ranks(Vec<u32>);

impl Ranks {
    /// How many set rows of `mask` come before `row`.
    #[inline]
    pub fn before(&self, mask: &Mask, row: u32) -> u32 {
        let word = row as usize / 64;
        self.0[word] + (mask.words[word] & low_bits(row as usize % 64)).count_ones()
    }
}

/// Each word that `rows` touches, with the bits that it covers there.
fn words_of(rows: Range<usize>) -> impl Iterator<Item = (usize, u64)> {
    let words = if rows.is_empty() { 0..0 } else { rows.start / 64..rows.end.div_ceil(64) };
    words.map(move |index| {
        (index, low_bits(rows.end - index * 64) & !low_bits(rows.start.saturating_sub(index * 64)))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_a_list_of_booleans() {
        for seed in 0..300 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let len = rng.usize(0..300);
            let mut random = || {
                let share = [0.0, 0.05, 0.5, 0.99, 1.0][rng.usize(0..5)];
                (0..len).map(|_| rng.f64() < share).collect::<Vec<bool>>()
            };
            let (outer, inner) = (random(), random());
            let (mask, sub) = (Mask::from_values(&outer, |&b| b), Mask::from_fn(len, |i| inner[i]));
            let rows: Vec<usize> = (0..len).filter(|&row| outer[row]).collect();
            assert_eq!(mask.iter().collect::<Vec<_>>(), rows);
            assert!(mask.iter().rev().eq(rows.iter().rev().copied()));
            assert_eq!(mask.select((0..len).collect()), rows);
            assert_eq!(mask.pick(&(0..len).collect::<Vec<_>>()), rows);
            assert_eq!(mask.is_all(), rows.len() == len);
            let ranks = mask.ranks();
            assert!((0..).zip(mask.rows()).all(|(rank, row)| ranks.before(&mask, row) == rank));

            let dense = mask.compress(&sub);
            assert_eq!(dense, Mask::from_values(&rows, |&row| inner[row]));
            assert_eq!(mask.expand(&dense), Mask::from_fn(len, |row| outer[row] && inner[row]));

            let part = rng.usize(0..=len)..rng.usize(0..=len);
            assert_eq!(
                Mask::range(len, part.clone()),
                Mask::from_fn(len, |row| part.contains(&row))
            );
            assert_eq!(
                mask.count_in(part.clone()),
                rows.iter().filter(|r| part.contains(r)).count()
            );
        }
    }
}
