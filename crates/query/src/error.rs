//! What can be wrong with a query, and how that is shown.

use std::fmt;

use unicode_width::UnicodeWidthStr;

use crate::syntax::Span;

/// How many characters of the query's line are shown before the caret, and from it on.
const SHOWN_CHARS: usize = 60;
/// Messages quote the query, whose words may be of any length.
const MESSAGE_CHARS: usize = 400;

/// A mistake and its place, before it is joined with the query's text.
#[derive(Debug)]
pub(crate) struct Mistake {
    span: Span,
    message: String,
}

pub(crate) type Checked<T> = Result<T, Mistake>;

impl Span {
    pub(crate) fn mistake(self, message: impl Into<String>) -> Mistake {
        Mistake { span: self, message: message.into() }
    }
}

/// A query that cannot run. It displays as the message, the query's line and a caret.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct QueryError {
    message: String,
    line: usize,
    column: usize,
    length: usize,
    excerpt: String,
}

impl QueryError {
    pub(crate) fn new(query: &str, Mistake { span, message }: Mistake) -> Self {
        let [start, end] = [span.start, span.end].map(|at| query.floor_char_boundary(at));
        let span = Span { start, end };
        let (earlier, later) = query.split_at(span.start);
        let before = earlier.rsplit('\n').next().unwrap_or_default();
        let after = later.lines().next().unwrap_or_default();
        let column = before.chars().count() + 1;

        let skipped = (column - 1).saturating_sub(SHOWN_CHARS);
        let mut lead = String::from(if skipped > 0 { "…" } else { "" });
        lead.extend(before.chars().skip(skipped).map(harmless));
        let tail = shortened(after, SHOWN_CHARS);
        let length = query[span.start..span.end].chars().count();
        let marked: String = tail.chars().take(length).collect();
        let indent = " ".repeat(lead.width());
        let carets = "^".repeat(marked.width().max(1));
        QueryError {
            message: shortened(&message, MESSAGE_CHARS),
            line: earlier.matches('\n').count() + 1,
            column,
            length,
            excerpt: format!("  {lead}{tail}\n  {indent}{carets}"),
        }
    }

    /// What is wrong, on one line.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The line of the mistake, from 1.
    pub fn line(&self) -> usize {
        self.line
    }

    /// The column of the mistake in characters, from 1.
    pub fn column(&self) -> usize {
        self.column
    }

    /// How many characters it covers, which may be none.
    pub fn length(&self) -> usize {
        self.length
    }
}

impl fmt::Display for QueryError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}, column {}: {}\n{}", self.line, self.column, self.message, self.excerpt)
    }
}

impl std::error::Error for QueryError {}

/// At most `chars` characters of `text`, safe to print on a terminal.
pub(crate) fn shortened(text: &str, chars: usize) -> String {
    let mut rest = text.chars();
    let mut shown: String = rest.by_ref().take(chars).map(harmless).collect();
    shown.extend(rest.next().map(|_| '…'));
    shown
}

/// Replaces what could move a terminal's cursor or reorder its text.
fn harmless(c: char) -> char {
    match c {
        _ if c.is_whitespace() => ' ',
        '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}' => char::REPLACEMENT_CHARACTER,
        _ if c.is_control() => char::REPLACEMENT_CHARACTER,
        _ => c,
    }
}

/// The one of `names` that `written` is most likely a slip for.
pub fn nearest<'a>(written: &str, names: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let written = written.to_lowercase();
    let slips = |name: &'a str| {
        let most = name.len().div_ceil(3);
        // The distance takes quadratic time, so lengths rule out what they can.
        (name.len().abs_diff(written.len()) <= most && name.len() <= 256)
            .then(|| (strsim::osa_distance(&written, &name.to_lowercase()), name))
            .filter(|(slips, _)| *slips <= most)
    };
    names.into_iter().filter_map(slips).min().map(|(_, name)| name)
}

/// The end of a sentence about an unknown name: what it may be a slip or a short form for, or a full stop.
pub fn hint<'a>(written: &str, names: impl Iterator<Item = &'a str> + Clone) -> String {
    let is_longer = |name: &&str| name.strip_suffix(written).is_some_and(|it| it.ends_with('.'));
    let near = names.clone().find(is_longer).or_else(|| nearest(written, names));
    near.map_or(".".into(), |near| format!("; did you mean `{}`?", near.escape_debug()))
}
