//! Keeps text from a log from acting on a terminal that shows it.

use std::borrow::Cow;
use std::fmt::Write as _;

/// The control characters that only lay text out.
pub const LAYOUT: &[char] = &['\n', '\t'];

/// Makes `bytes` UTF-8, and spells control and reordering characters other than those in `kept` as
/// `\u001b`, which inside a JSON string means the same.
pub fn neutralise<'a>(bytes: &'a [u8], kept: &[char]) -> Cow<'a, str> {
    let acts = |c: char| {
        (c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}'))
            && !kept.contains(&c)
    };
    let text = String::from_utf8_lossy(bytes);
    let is_printable_ascii =
        bytes.iter().fold(true, |all, byte| all & (b' '..=b'~').contains(byte));
    if is_printable_ascii || !text.contains(acts) {
        return text;
    }
    let mut safe = String::with_capacity(text.len() + 16);
    for c in text.chars() {
        match c {
            c if !acts(c) => safe.push(c),
            '\n' => safe.push_str("\\n"),
            '\r' => safe.push_str("\\r"),
            '\t' => safe.push_str("\\t"),
            c => write!(safe, "\\u{:04x}", u32::from(c)).expect("a String takes any text"),
        }
    }
    safe.into()
}
