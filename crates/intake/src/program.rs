//! Parsers that users write.

use std::sync::Arc;

use kerf_segment::Event;
use memchr::memmem;

use crate::draft::Draft;
use crate::names;
use crate::span::Span;

/// After this many values that are not in an event, its others are not looked for.
const MAX_MISSES: usize = 32;

/// A parser that a user has written.
pub trait Program: Send + Sync {
    /// Its events' `#type`.
    fn name(&self) -> &str;

    /// What it makes of each event, whose fields are those that the sender gave, or why it made nothing.
    fn run(&self, events: &[Event]) -> Vec<Result<Event, String>>;
}

/// Gives `draft` the fields that a program has set. A value that stands in `raw` is stored only there.
pub fn add_fields(raw: &[u8], fields: &[(Arc<str>, Vec<u8>)], draft: &mut Draft) {
    let (mut from, mut misses) = (0, 0);
    for (name, value) in fields {
        let is_tag = name.strip_prefix('#').is_some_and(|key| names::check_tag(key, value).is_ok());
        let id = if is_tag { draft.name(name) } else { draft.name(&names::unreserved(name)) };
        let is_edge = |at: Option<usize>| {
            at.and_then(|at| raw.get(at)).is_none_or(|byte| !byte.is_ascii_alphanumeric())
        };
        let stands_apart =
            |&start: &usize| is_edge(start.checked_sub(1)) && is_edge(Some(start + value.len()));
        let is_sought = !is_tag && !value.is_empty() && misses < MAX_MISSES;
        let find = || memmem::find_iter(&raw[from..], value).map(|at| from + at).find(stands_apart);
        match is_sought.then(find).flatten() {
            Some(start) => {
                from = start + value.len();
                draft.span(id, Span::plain(start, from));
            }
            None => {
                misses += usize::from(is_sought);
                draft.value(id, value);
            }
        }
    }
}
