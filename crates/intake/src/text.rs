//! Plain text: its `key=value` pairs and its level.

use std::ops::Range;

use memchr::memchr;

use crate::span::Span;
use crate::time::{self, Stamp};

/// The name of the field that holds a line's severity.
pub const LEVEL: &str = "level";
/// How far past the time a level may start. Further on, it is a word of the message.
pub const LEVEL_WINDOW_BYTES: usize = 128;
const MAX_KEY_BYTES: usize = 128;
/// Bounds the memory that one line's names can take. Later pairs stay searchable as text.
pub const MAX_PAIRS: usize = 65_536;

/// One `key=value`.
pub struct Pair {
    /// ASCII letters, digits, `_`, `.` and `-`.
    pub key: Range<usize>,
    /// Without its quotes.
    pub value: Span,
}

/// The pairs of `line[start..]`, in order.
pub fn pairs(line: &[u8], start: usize) -> impl Iterator<Item = Pair> {
    let mut at = start;
    let next_pair = move || {
        loop {
            let floor = at;
            let equals = at + memchr(b'=', line.get(at..)?)?;
            at = equals + 1;
            let length = line[floor..equals].iter().rev().take_while(|b| is_key_byte(b)).count();
            let key = equals - length..equals;
            let stands_apart = key.start == 0 || b" \t([{,;|".contains(&line[key.start - 1]);
            if stands_apart && is_key(&line[key.clone()]) && line.get(at) != Some(&b'=') {
                let value = value(line, at);
                at = value.end;
                return Some(Pair { key, value });
            }
        }
    };
    std::iter::from_fn(next_pair).take(MAX_PAIRS)
}

/// The time in a pair such as `ts=2026-03-04T05:06:07Z`.
pub fn time_in_pairs(line: &[u8]) -> Option<Stamp> {
    pairs(line, 0).find_map(|Pair { key, value }| {
        time::key_rank(&line[key]).and_then(|_| time::in_value(value.of(line)))
    })
}

fn is_key_byte(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'-')
}

fn is_key(text: &[u8]) -> bool {
    matches!(text, [b'a'..=b'z' | b'A'..=b'Z' | b'_', ..]) && text.len() <= MAX_KEY_BYTES
}

fn value(line: &[u8], start: usize) -> Span {
    let quoted = match line.get(start) {
        Some(b'"') => Span::quoted(line, start + 1),
        Some(b'\'') => memchr(b'\'', &line[start + 1..])
            .map(|length| Span::plain(start + 1, start + 1 + length)),
        _ => None,
    };
    quoted.unwrap_or_else(|| Span::plain(start, start + bare_value_length(&line[start..])))
}

/// A bare value ends at a space, at a bracket that it did not open, or where a list goes on.
fn bare_value_length(text: &[u8]) -> usize {
    let mut depth = 0usize;
    for (at, byte) in text.iter().enumerate() {
        match byte {
            b' ' | b'\t' | 0x1b => return at,
            b'(' | b'[' | b'{' => depth += 1,
            b')' | b']' | b'}' if depth == 0 => return at,
            b')' | b']' | b'}' => depth -= 1,
            b',' | b';' | b'|' if depth == 0 && ends_item(&text[at + 1..]) => return at,
            _ => {}
        }
    }
    text.len()
}

/// Whether what follows a separator is a new pair or nothing, rather than more of the value.
fn ends_item(rest: &[u8]) -> bool {
    let (key, after_key) = rest.split_at(rest.iter().take_while(|b| is_key_byte(b)).count());
    matches!(rest, [] | [b' ' | b'\t', ..]) || (is_key(key) && after_key.starts_with(b"="))
}

/// The first level that starts in `line[range]`: a level's name in capitals, or in any case when it
/// is in brackets or is the first word after a time that ends at `time_end`.
pub fn level(line: &[u8], range: Range<usize>, time_end: Option<usize>) -> Option<Span> {
    let is_word_byte = |byte: &&u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.');
    let mut is_first_after_time = time_end == Some(range.start);
    let mut at = range.start;
    loop {
        at = skip_colours(line, at);
        if at >= range.end {
            return None;
        }
        let word = Span::plain(at, at + line[at..].iter().take_while(is_word_byte).count());
        let text = word.of(line);
        if is_level(text) && line.get(word.end) != Some(&b'=') {
            let in_brackets = at > 0 && line[at - 1] == b'[' && line.get(word.end) == Some(&b']');
            if in_brackets || is_first_after_time || text.iter().all(u8::is_ascii_uppercase) {
                return Some(word);
            }
        }
        is_first_after_time &= text.is_empty();
        at = word.end.max(at + 1);
    }
}

fn is_level(word: &[u8]) -> bool {
    let names: &[&str] = match word.len() {
        3 => &["LOG", "ERR", "WRN", "INF", "DBG"],
        4 => &["INFO", "WARN", "CRIT"],
        5 => &["ERROR", "DEBUG", "TRACE", "FATAL", "PANIC", "ALERT", "EMERG"],
        6..=8 => &["WARNING", "NOTICE", "SEVERE", "CRITICAL"],
        _ => &[],
    };
    names.iter().any(|name| name.as_bytes().eq_ignore_ascii_case(word))
}

/// The position after any terminal colour codes at `at`.
pub fn skip_colours(line: &[u8], mut at: usize) -> usize {
    while let Some([0x1b, b'[', rest @ ..]) = line.get(at..) {
        let length = rest.iter().take_while(|byte| matches!(byte, b'0'..=b'9' | b';')).count();
        if rest.get(length) != Some(&b'm') {
            break;
        }
        at += length + 3;
    }
    at
}
