//! Finds the values of a JSON object, in one pass and without copying them.
//!
//! The structure must be valid. Inside strings anything goes, and `NaN` and `Infinity` count as
//! numbers, since common loggers write them.

mod paths;

use crate::draft::Draft;
use crate::span::Span;
use crate::time::{Finder, Stamp};
use paths::{PathId, Paths, ROOT};

/// How deeply objects and arrays may nest.
pub const MAX_DEPTH: usize = 128;
/// A long key is repeated in the name of everything below it, so a short line could otherwise
/// flatten to gigabytes. Both the total and its ratio to the line are bounded.
const MAX_NAME_BYTES: usize = 4 << 20;
const MAX_NAME_BYTES_PER_LINE_BYTE: usize = 128;
/// What a name is charged on top of its length, for the tables that hold it.
const NAME_OVERHEAD_BYTES: usize = 32;

/// Why a line gives no JSON fields.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Refusal {
    /// It is not one JSON object.
    Malformed,
    /// It nests too deeply, or its flattened names are too large.
    PastLimit,
}

/// Scans lines, learning their keys as it goes.
#[derive(Default)]
pub struct Scanner {
    paths: Paths,
    values: Vec<(PathId, Span)>,
    name_bytes_left: usize,
}

impl Scanner {
    /// Scans `line`. If it is an object, [`add_fields`](Self::add_fields) then gives its values.
    pub fn scan(&mut self, line: &[u8]) -> Result<(), Refusal> {
        let start = skip_space(line, 0);
        if line.get(start) != Some(&b'{') {
            return Err(Refusal::Malformed);
        }
        self.paths.forget_if_large();
        self.values.clear();
        self.name_bytes_left =
            line.len().saturating_mul(MAX_NAME_BYTES_PER_LINE_BYTE).min(MAX_NAME_BYTES);
        let end = self.object(line, start + 1, ROOT, 1)?;
        if skip_space(line, end) == line.len() { Ok(()) } else { Err(Refusal::Malformed) }
    }

    /// Gives `draft` the fields of the `line` just scanned. Returns its time, and the name that it goes by.
    pub fn add_fields(&mut self, line: &[u8], draft: &mut Draft) -> Option<(&'static str, Stamp)> {
        let mut finder = Finder::default();
        for &(path, value) in &self.values {
            let name = self.paths.name(path, draft);
            draft.span(name, value);
            if let Some(rank) = self.paths.time_rank(path) {
                finder.offer(rank, value.of(line));
            }
        }
        finder.finish()
    }

    /// The values of the line just scanned, each with its flattened name after `prefix`.
    pub fn named_values(&self, prefix: &str) -> impl Iterator<Item = (String, Span)> {
        self.values.iter().map(move |&(path, value)| (self.paths.flattened(prefix, path), value))
    }

    /// Forgets the name ids of a block that has been finished.
    pub fn forget_names(&mut self) {
        self.paths = Paths::default();
    }

    /// Scans from just after a `{`, and returns the position after its `}`.
    fn object(
        &mut self,
        line: &[u8],
        start: usize,
        parent: PathId,
        depth: usize,
    ) -> Result<usize, Refusal> {
        let mut at = skip_space(line, start);
        if line.get(at) == Some(&b'}') {
            return Ok(at + 1);
        }
        let mut previous = None;
        loop {
            let (path, key_bytes) =
                self.paths.member(parent, previous, &line[at..]).ok_or(Refusal::Malformed)?;
            at = skip_space(line, at + key_bytes);
            if line.get(at) != Some(&b':') {
                return Err(Refusal::Malformed);
            }
            at = skip_space(line, self.value(line, at + 1, path, depth)?);
            match line.get(at) {
                Some(b',') => at = skip_space(line, at + 1),
                Some(b'}') => return Ok(at + 1),
                _ => return Err(Refusal::Malformed),
            }
            previous = Some(path);
        }
    }

    /// Scans from just after a `[`, and returns the position after its `]`.
    fn array(
        &mut self,
        line: &[u8],
        start: usize,
        parent: PathId,
        depth: usize,
    ) -> Result<usize, Refusal> {
        let mut at = skip_space(line, start);
        if line.get(at) == Some(&b']') {
            return Ok(at + 1);
        }
        let mut previous = None;
        let mut index = 0;
        loop {
            let path = self.paths.element(parent, previous, index);
            at = skip_space(line, self.value(line, at, path, depth)?);
            match line.get(at) {
                Some(b',') => at += 1,
                Some(b']') => return Ok(at + 1),
                _ => return Err(Refusal::Malformed),
            }
            previous = Some(path);
            index += 1;
        }
    }

    /// Scans the value at or after `start`, and returns the position after it.
    #[inline(always)]
    fn value(
        &mut self,
        line: &[u8],
        start: usize,
        path: PathId,
        depth: usize,
    ) -> Result<usize, Refusal> {
        let cost = self.paths.name_bytes(path) + NAME_OVERHEAD_BYTES;
        self.name_bytes_left = self.name_bytes_left.checked_sub(cost).ok_or(Refusal::PastLimit)?;
        let at = skip_space(line, start);
        match line.get(at) {
            Some(b'"') => {
                let value = Span::quoted(line, at + 1).ok_or(Refusal::Malformed)?;
                self.values.push((path, value));
                Ok(value.end + 1)
            }
            Some(b'{' | b'[') if depth == MAX_DEPTH => Err(Refusal::PastLimit),
            Some(b'{') => self.object(line, at + 1, path, depth + 1),
            Some(b'[') => self.array(line, at + 1, path, depth + 1),
            _ => {
                let rest = &line[at..];
                let length = number_length(rest).or_else(|| literal_length(rest));
                let end = at + length.ok_or(Refusal::Malformed)?;
                self.values.push((path, Span::plain(at, end)));
                Ok(end)
            }
        }
    }
}

#[inline(always)]
fn skip_space(line: &[u8], mut at: usize) -> usize {
    while let Some(b' ' | b'\t' | b'\r' | b'\n') = line.get(at) {
        at += 1;
    }
    at
}

fn number_length(text: &[u8]) -> Option<usize> {
    let after_digits = |start: usize| {
        let count = text[start..].iter().take_while(|byte| byte.is_ascii_digit()).count();
        (count > 0).then_some(start + count)
    };
    let mut at = after_digits(usize::from(text.first() == Some(&b'-')))?;
    if text.get(at) == Some(&b'.') {
        at = after_digits(at + 1)?;
    }
    match text[at..] {
        [b'e' | b'E', b'+' | b'-', ..] => after_digits(at + 2),
        [b'e' | b'E', ..] => after_digits(at + 1),
        _ => Some(at),
    }
}

fn literal_length(text: &[u8]) -> Option<usize> {
    let literals = ["true", "false", "null", "NaN", "Infinity", "-Infinity"];
    literals.into_iter().find(|literal| text.starts_with(literal.as_bytes())).map(str::len)
}
