//! One sort for all the lists that are short or seldom sorted. The standard library's is compiled again for
//! each type and key, at six kilobytes a time, and browsers download it all.

use std::cmp::Ordering;

/// A stable sort that takes little code.
pub trait SortSmall<T> {
    /// As `sort_by`.
    fn sort_small_by(&mut self, compare: impl Fn(&T, &T) -> Ordering);

    /// As `sort_by_key`.
    fn sort_small<K: Ord>(&mut self, key: impl Fn(&T) -> K) {
        self.sort_small_by(|a, b| key(a).cmp(&key(b)));
    }
}

impl<T> SortSmall<T> for [T] {
    fn sort_small_by(&mut self, compare: impl Fn(&T, &T) -> Ordering) {
        let mut sources = order(self.len(), &|a, b| compare(&self[a], &self[b]));
        for first in 0..self.len() {
            // Each cycle of the order is followed once, and marked as done on the way.
            let mut place = first;
            loop {
                let source = std::mem::replace(&mut sources[place], place);
                if source == first || source == place {
                    break;
                }
                self.swap(place, source);
                place = source;
            }
        }
    }
}

#[inline(never)]
fn order(len: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<usize> {
    let mut order: Vec<usize> = (0..len).collect();
    order.sort_by(|&a, &b| compare(a, b));
    order
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_the_standard_sort() {
        let mut rng = fastrand::Rng::with_seed(1);
        for len in 0..200 {
            let mut own: Vec<(u8, usize)> = (0..len).map(|at| (rng.u8(..20), at)).collect();
            let mut expected = own.clone();
            own.sort_small(|item| item.0);
            expected.sort_by_key(|item| item.0);
            assert_eq!(own, expected);
        }
    }
}
