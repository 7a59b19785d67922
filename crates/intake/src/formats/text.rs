//! Plain text: its `key=value` pairs and its level.

use std::ops::Range;

use memchr::{memchr, memrchr};

use crate::draft::Draft;
use crate::span::{Span, find};
use crate::time::{Finder, Rank, Stamp};
use crate::words::{number_of, numbered};

/// The name of the field that holds a line's severity.
pub const LEVEL: &str = "level";
/// How far past the time a level may start. Further on, it is a word of the message.
const LEVEL_WINDOW_BYTES: usize = 128;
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
            let equals = Some(find(line, at, |byte| byte == b'=')).filter(|&at| at < line.len())?;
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

/// The time in a pair such as `ts=2026-03-04T05:06:07Z`, and the name that it goes by.
pub fn time_in_pairs(line: &[u8]) -> Option<(&'static str, Stamp)> {
    let mut finder = Finder::default();
    for Pair { key, value } in pairs(line, 0) {
        if let Some(serial) = value.of(line).strip_prefix(b"audit(") {
            finder.offer(Rank::LAST, serial.split(|&byte| byte == b':').next().unwrap_or_default());
        }
        // Every spelling of a time has a digit in its first few bytes, and few other values do.
        let value = value.of(line);
        if value.len() >= 4
            && value.iter().take(24).any(u8::is_ascii_digit)
            && let Some(rank) = Rank::of(&line[key])
        {
            finder.offer(rank, value);
            if finder.is_sure() {
                break;
            }
        }
    }
    finder.finish()
}

/// Whether the line starts with a pair, as logfmt does.
pub fn starts_with_pair(line: &[u8]) -> bool {
    if line.first().is_some_and(u8::is_ascii_digit) {
        return false;
    }
    let (key, rest) = line.split_at(find(line, 0, |byte| !is_key_byte(&byte)));
    is_key(key) && rest.starts_with(b"=") && !rest.starts_with(b"==")
}

/// Gives `draft` the level and the pairs of a line, and the text of the time that it starts with.
pub fn add_fields(line: &[u8], stamp: Option<&Stamp>, draft: &mut Draft) {
    let mut level_word = None;
    if let Some(stamp) = stamp {
        level_word = level(line, 0..stamp.start as usize, Some(0));
        level_word.inspect(|&word| draft.fixed_span(LEVEL, word));
        draft.time_text(stamp);
        if let (1, Some(at)) = (stamp.start, b"IWEF".iter().position(|&letter| letter == line[0])) {
            draft.fixed_field(LEVEL, ["INFO", "WARNING", "ERROR", "FATAL"][at]);
            level_word = Some(Span::plain(0, 1));
        }
    }
    let time_end = stamp.map(|stamp| stamp.end as usize);
    let mut gap_start = time_end.unwrap_or(0);
    let mut level_limit =
        if level_word.is_some() { 0 } else { line.len().min(gap_start + LEVEL_WINDOW_BYTES) };
    let mut pairs = pairs(line, gap_start);
    // The level is the first of a level word between the pairs and a pair named `level`.
    loop {
        let pair = pairs.next();
        let gap_end = pair.as_ref().map_or(level_limit, |pair| level_limit.min(pair.key.start));
        if let Some(word) = level(line, gap_start..gap_end, time_end) {
            draft.fixed_span(LEVEL, word);
            (level_word, level_limit) = (Some(word), 0);
        }
        let Some(pair) = pair else { return };
        gap_start = pair.value.end;
        if &line[pair.key.clone()] == LEVEL.as_bytes() {
            level_limit = 0;
            if level_word.is_some() {
                continue;
            }
        }
        pair.add_to(draft, line);
    }
}

impl Pair {
    pub fn add_to(self, draft: &mut Draft, line: &[u8]) {
        let name = draft.name_as_spelled(&line[self.key]);
        draft.span(name, self.value);
    }
}

#[inline(always)]
pub fn is_key_byte(&byte: &u8) -> bool {
    is_word_byte(byte) | (byte == b'-')
}

#[inline(always)]
fn is_word_byte(byte: u8) -> bool {
    (byte | 0x20).is_ascii_lowercase() | byte.is_ascii_digit() | (byte == b'_') | (byte == b'.')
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
    quoted.unwrap_or_else(|| Span::plain(start, bare_value_end(line, start)))
}

/// A bare value ends at a space, at a bracket that it did not open, or where a list goes on.
fn bare_value_end(line: &[u8], mut at: usize) -> usize {
    let mut depth = 0usize;
    loop {
        at = find(line, at, |byte| !is_key_byte(&byte) & (byte != b'/') & (byte != b':'));
        match line.get(at) {
            None | Some(b' ' | b'\t' | 0x1b) => return at,
            Some(b'(' | b'[' | b'{') => depth += 1,
            Some(b')' | b']' | b'}') if depth == 0 => return at,
            Some(b')' | b']' | b'}') => depth -= 1,
            Some(b',' | b';' | b'|') if depth == 0 && ends_item(&line[at + 1..]) => return at,
            _ => {}
        }
        at += 1;
    }
}

/// Whether what follows a separator is a new pair or nothing, rather than more of the value.
fn ends_item(rest: &[u8]) -> bool {
    let (key, after_key) = rest.split_at(rest.iter().take_while(|b| is_key_byte(b)).count());
    matches!(rest, [] | [b' ' | b'\t', ..]) || (is_key(key) && after_key.starts_with(b"="))
}

/// The first level that starts in `line[range]`: a level's name in capitals, or in any case when it
/// is in brackets or is the first word after a time that ends at `time_end`.
fn level(line: &[u8], range: Range<usize>, time_end: Option<usize>) -> Option<Span> {
    let mut is_first_after_time = time_end == Some(range.start);
    let mut at = range.start;
    loop {
        at = skip_colours(line, at);
        if at >= range.end {
            return None;
        }
        let word = Span::plain(at, find(line, at, |byte| !is_word_byte(byte)));
        let text = word.of(line);
        // Laravel's `production.ERROR:`.
        if line.get(word.end) == Some(&b':')
            && let Some(dot) = memrchr(b'.', text)
            && is_level(&text[dot + 1..])
            && text[dot + 1..].iter().all(u8::is_ascii_uppercase)
        {
            return Some(Span::plain(at + dot + 1, word.end));
        }
        if is_level(text) && line.get(word.end) != Some(&b'=') {
            let in_brackets =
                at > 0 && b"[:".contains(&line[at - 1]) && line.get(word.end) == Some(&b']');
            if in_brackets || is_first_after_time || text.iter().all(u8::is_ascii_uppercase) {
                return Some(word);
            }
        }
        is_first_after_time &= text.is_empty();
        at = word.end.max(at + 1);
    }
}

/// Whether `word` names a severity, in any letter case.
pub fn is_level(word: &[u8]) -> bool {
    const LEVELS: [u64; 19] = numbered(
        [
            "LOG", "ERR", "WRN", "INF", "DBG", "INFO", "WARN", "CRIT", "ERROR", "DEBUG", "TRACE",
            "FATAL", "PANIC", "ALERT", "EMERG", "WARNING", "NOTICE", "SEVERE", "CRITICAL",
        ],
        8,
    );
    (3..=8).contains(&word.len()) && LEVELS.contains(&number_of(word))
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
