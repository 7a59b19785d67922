//! Which lines belong to the event before them.

use crate::formats::{Class, json, text};

/// How far an event has come, which decides what else it takes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Trail {
    /// It starts with a time, so it takes every line that is not an event by itself.
    Timed,
    /// It is a message, which an exception or a traceback may follow.
    Message,
    /// It takes only more of a trace.
    Frames,
    /// A Python traceback or a Rust panic, which takes one line that is not indented.
    Traceback,
    /// A Go panic, which has a line for each call.
    Goroutines,
    /// It is indented itself, or must not grow.
    Closed,
}

const TRACEBACK: &[u8] = b"Traceback (most recent call last)";
const CHAINS: [&[u8]; 2] =
    [b"During handling of the above exception", b"The above exception was the direct cause"];
const SEQUELS: [&[u8]; 4] = [
    b"Caused by:",
    b"stack backtrace:",
    b"note: run with `RUST_",
    b"note: Some details are omitted",
];
const GO_PANICS: [&[u8]; 2] = [b"panic: ", b"fatal error: "];

impl Trail {
    /// That of an event which has no time in front, and starts with `line`.
    pub fn of(line: &[u8]) -> Trail {
        match line {
            _ if line.trim_ascii_start().starts_with(b"at ") => Trail::Frames,
            _ if is_indented(line) => Trail::Closed,
            _ if line.starts_with(TRACEBACK) || is_rust_panic(line) => Trail::Traceback,
            _ if starts_with_any(line, &GO_PANICS) => Trail::Goroutines,
            _ if is_exception(line) => Trail::Frames,
            _ => Trail::Message,
        }
    }

    /// What it becomes by taking `line`, if the line looks like more of it.
    pub fn after(self, line: &[u8]) -> Option<Trail> {
        Some(match self {
            Trail::Timed => self,
            Trail::Closed => return None,
            Trail::Goroutines if line.is_empty() || is_indented(line) || is_go_line(line) => self,
            Trail::Traceback if is_indented(line) => self,
            Trail::Traceback => Trail::Frames,
            Trail::Message if line.starts_with(TRACEBACK) => Trail::Traceback,
            Trail::Message if is_exception(line) => Trail::Frames,
            _ if is_indented(line) || starts_with_any(line, &SEQUELS) => Trail::Frames,
            _ if starts_with_any(line, &CHAINS) => Trail::Message,
            _ => return None,
        })
    }
}

fn starts_with_any(line: &[u8], starts: &[&[u8]]) -> bool {
    starts.iter().any(|start| line.starts_with(start))
}

fn is_rust_panic(line: &[u8]) -> bool {
    line.starts_with(b"thread '") && line.ends_with(b":")
}

fn is_go_line(line: &[u8]) -> bool {
    let name = line.split(|byte| b"( ".contains(byte)).next().unwrap_or_default();
    let is_call = line.ends_with(b")") && line.get(name.len()) == Some(&b'(');
    is_call || starts_with_any(line, &[b"goroutine ", b"created by ", b"[signal ", b"exit status "])
}

/// Docker spells a tab as an escape.
fn is_indented(line: &[u8]) -> bool {
    matches!(line, [b'\t', ..] | [b' ', b' ', ..] | [b'\\', b't', ..])
        || line.starts_with(br"\u0009")
}

/// A line such as `java.io.IOException: closed` or `TypeError: x`.
fn is_exception(line: &[u8]) -> bool {
    let is_name_byte = |byte: &&u8| byte.is_ascii_alphanumeric() || b"._$".contains(byte);
    let (name, rest) = line.split_at(line.iter().take_while(is_name_byte).count());
    let is_kind = |kind: &[u8]| name.len() > kind.len() && name.ends_with(kind);
    matches!(rest, [] | [b':', ..]) && (is_kind(b"Exception") || is_kind(b"Error"))
}

/// Whether a line is an event of its own, whatever comes before it.
pub fn stands_alone(line: &[u8], class: &Class, json: &mut json::Scanner) -> bool {
    match class {
        Class::Json => line.starts_with(b"{") && json.scan(line) != Err(json::Refusal::Malformed),
        Class::Other => !is_indented(line) && text::time_in_pairs(line).is_some(),
        _ => true,
    }
}
