//! Walking a JSON text once, to find each plain value and its path.
//!
//! Only brackets, strings without escapes and plain decimals are read here. `serde_json` judges the rest.

use std::ops::Range;

use kerf_segment::unescape_json;
use serde::de::IgnoredAny;

use crate::functions::bytes::{below, equal};

/// What lies deeper is kept as JSON text.
const MAX_DEPTH: usize = 32;

/// Shows `visit` the path, like `a.b[0].c`, and the place of each value that is no object or array.
/// `None` if the text is not one valid object or array, which may come to light only at its end.
pub(super) fn each_leaf(
    text: &[u8],
    path: &mut Vec<u8>,
    visit: impl FnMut(&[u8], Range<usize>),
) -> Option<()> {
    path.clear();
    text.first().filter(|first| b"{[".contains(first))?;
    let mut walk = Walk { text, at: 0, path, visit };
    walk.value(0)?;
    (walk.at == text.len()).then_some(())
}

struct Walk<'a, V> {
    text: &'a [u8],
    at: usize,
    path: &'a mut Vec<u8>,
    visit: V,
}

impl<V: FnMut(&[u8], Range<usize>)> Walk<'_, V> {
    /// The next byte that is no space.
    #[inline(always)]
    fn peek(&mut self) -> Option<u8> {
        loop {
            match *self.text.get(self.at)? {
                b' ' | b'\t' | b'\n' | b'\r' => self.at += 1,
                byte => return Some(byte),
            }
        }
    }

    /// Steps over `byte` if it comes next.
    #[inline(always)]
    fn take(&mut self, byte: u8) -> bool {
        let is_next = self.text.get(self.at) == Some(&byte) || self.peek() == Some(byte);
        if is_next {
            self.at += 1;
        }
        is_next
    }

    #[inline(always)]
    fn value(&mut self, depth: usize) -> Option<()> {
        let (first, start) = (self.peek()?, self.at);
        let end = match first {
            b'"' => plain_string_end(self.text, start),
            b'{' | b'[' if depth < MAX_DEPTH => return self.members(first == b'{', depth),
            _ => plain_number_end(self.text, start),
        };
        self.at = end.or_else(|| any_end(self.text, start))?;
        (self.visit)(self.path, start..self.at);
        Some(())
    }

    fn members(&mut self, is_object: bool, depth: usize) -> Option<()> {
        let (close, length) = (if is_object { b'}' } else { b']' }, self.path.len());
        self.at += 1;
        if self.take(close) {
            return Some(());
        }
        for index in 0usize.. {
            if is_object {
                self.path.extend((depth > 0).then_some(b'.'));
                self.key()?;
            } else {
                self.path.push(b'[');
                self.path.extend_from_slice(itoa::Buffer::new().format(index).as_bytes());
                self.path.push(b']');
            }
            self.value(depth + 1)?;
            self.path.truncate(length);
            if !self.take(b',') {
                break;
            }
        }
        self.take(close).then_some(())
    }

    /// Adds a key to the path, and steps over its colon.
    #[inline(always)]
    fn key(&mut self) -> Option<()> {
        self.peek().filter(|&first| first == b'"')?;
        let start = self.at;
        if let Some(end) = plain_string_end(self.text, start) {
            self.at = end;
            self.path.extend_from_slice(&self.text[start + 1..end - 1]);
        } else {
            self.at = any_end(self.text, start)?;
            unescape_json(&self.text[start + 1..self.at - 1], self.path);
        }
        self.take(b':').then_some(())
    }
}

/// Where the string at `start` ends, if it has no escape and no control character.
#[inline(always)]
fn plain_string_end(text: &[u8], start: usize) -> Option<usize> {
    let mut at = start + 1;
    loop {
        let Some(word) = text[at..].first_chunk().copied().map(u64::from_le_bytes) else {
            at += text[at..].iter().position(|byte| matches!(byte, b'"' | b'\\' | ..b' '))?;
            break;
        };
        let stops = equal(word, b'"') | equal(word, b'\\') | below(word, b' ');
        if stops != 0 {
            at += stops.trailing_zeros() as usize / 8;
            break;
        }
        at += 8;
    }
    (text[at] == b'"').then_some(at + 1)
}

/// Where the number at `start` ends, if it is like `12` or `12.5`.
#[inline(always)]
fn plain_number_end(text: &[u8], start: usize) -> Option<usize> {
    let digits_end = |from: usize| {
        Some(
            from + text[from..]
                .iter()
                .position(|byte| !byte.is_ascii_digit())
                .filter(|&count| count > 0)?,
        )
    };
    let mut end = digits_end(start).filter(|&end| text[start] != b'0' || end == start + 1)?;
    if text[end] == b'.' {
        end = digits_end(end + 1)?;
    }
    (!b"eE".contains(&text[end])).then_some(end)
}

/// Where the value at `start` ends, if it is valid.
#[cold]
fn any_end(text: &[u8], start: usize) -> Option<usize> {
    let mut values = serde_json::Deserializer::from_slice(&text[start..]).into_iter::<IgnoredAny>();
    values.next()?.ok()?;
    Some(start + values.byte_offset())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn takes_the_texts_that_serde_does() {
        let valid = br#"{"a" : [0, 10.25,-1, 2e3, true, null, {}, [ ]],"long\u0041key":{"b":"some more text\n","c":"d"}}"#;
        let bytes = b"{}[]\",:.e-019 \n\x01\\x";
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let mut text = valid.to_vec();
            for _ in 0..rng.usize(..3) {
                let at = rng.usize(1..text.len() - 1);
                text.splice(
                    at..at + rng.usize(..2),
                    rng.bool().then(|| bytes[rng.usize(..bytes.len())]),
                );
            }
            assert_eq!(
                each_leaf(&text, &mut Vec::new(), |_, _| {}).is_some(),
                serde_json::from_slice::<IgnoredAny>(&text).is_ok(),
                "{}",
                text.escape_ascii()
            );
        }
    }
}
