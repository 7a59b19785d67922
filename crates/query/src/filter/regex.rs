//! A regex literal to a [`Matcher`].

use regex_automata::meta;
use regex_automata::nfa::thompson::WhichCaptures;
use regex_syntax::ast::ErrorKind;
use regex_syntax::hir::Hir;

use super::literals;
use super::matcher::{Check, Matcher};
use crate::compile::Scope;
use crate::error::Checked;
use crate::syntax::{self, MAX_NESTING, Span, Text};

/// Each of `\w` and `\p{..}` takes kilobytes as soon as it is parsed, before a size limit can see it.
const MAX_UNICODE_CLASSES: usize = 500;
/// What the regexes of one query may take, compiled and with the caches of one thread.
const MAX_COMPILED_BYTES: usize = 16 << 20;
/// What any regex takes beside its automata and their caches.
const FIXED_BYTES: usize = 8 << 10;

/// The memory that a query's regexes have taken so far.
#[derive(Default)]
pub(crate) struct RegexBudget {
    spent_bytes: usize,
}

pub(super) fn compile(regex: &syntax::Regex, scope: &mut Scope) -> Checked<Matcher> {
    let body = &regex.body;
    let classes = [r"\w", r"\W", r"\p", r"\P"].map(|class| body.node.matches(class).count());
    let too_large = || {
        body.span.mistake(format!(
            "this regex is too large: those of one query may take {} MiB compiled. \
             `[a-z0-9_]` takes far less than `\\w`",
            MAX_COMPILED_BYTES >> 20
        ))
    };
    if classes.iter().sum::<usize>() > MAX_UNICODE_CLASSES {
        return Err(too_large());
    }
    let hir = parse(regex, &mut scope.captured)?;
    if let Some(required) = literals::equivalent(&hir) {
        return Ok(Matcher { required, check: Check::None });
    }
    let compiled = build(&hir, &mut scope.regexes).ok_or_else(too_large)?;
    let required = literals::required(&hir);
    let is_anchored = !hir.properties().look_set().is_empty();
    Ok(Matcher { required, check: Check::Regex { regex: compiled, is_anchored } })
}

fn build(hir: &Hir, budget: &mut RegexBudget) -> Option<meta::Regex> {
    let left_bytes = MAX_COMPILED_BYTES.checked_sub(budget.spent_bytes)?;
    // A regex has an automaton and a cache for each direction. The first regexes get the largest caches:
    // one with counted repeats, such as `\w{40}`, is ten times slower if its states do not fit.
    let cache_bytes = left_bytes / if left_bytes > MAX_COMPILED_BYTES / 2 { 4 } else { 32 };
    let config = meta::Config::new()
        .utf8_empty(false)
        .backtrack(false)
        .which_captures(WhichCaptures::Implicit)
        .nfa_size_limit(Some(left_bytes / 2))
        .hybrid_cache_capacity(cache_bytes);
    let regex = meta::Builder::new().configure(config).build_from_hir(hir).ok()?;
    budget.spent_bytes += regex.memory_usage() + cache_bytes + FIXED_BYTES;
    Some(regex)
}

fn parse(regex: &syntax::Regex, captured: &mut Vec<String>) -> Checked<Hir> {
    let mut parser = regex_syntax::ParserBuilder::new();
    parser.utf8(false).nest_limit(MAX_NESTING as u32);
    for flag in regex.flags.node.chars() {
        match flag {
            'i' => parser.case_insensitive(true),
            'm' => parser.multi_line(true),
            'd' => parser.dot_matches_new_line(true),
            // Repeating a match and LogScale's choice of engine do not change which events match.
            'g' | 'F' => continue,
            _ => {
                let expected = "expected the flags i, m or d; to search for a path, quote it";
                return Err(regex.flags.span.mistake(format!("unknown flag `{flag}`; {expected}")));
            }
        };
    }
    let (pattern, offsets) = in_rust_syntax(&regex.body, captured);
    parser.build().parse(&pattern).map_err(|error| {
        let (place, message) = match &error {
            regex_syntax::Error::Parse(error) => (error.span(), explain(error.kind())),
            regex_syntax::Error::Translate(error) => (error.span(), error.kind().to_string()),
            other => return regex.body.span.mistake(other.to_string()),
        };
        let span = Span { start: offsets[place.start.offset], end: offsets[place.end.offset] };
        span.mistake(format!("bad regex: {message}"))
    })
}

fn explain(error: &ErrorKind) -> String {
    match error {
        ErrorKind::UnsupportedLookAround => {
            "look-ahead and look-behind are not supported; join two filters instead, as in `/a/ not /b/`"
                .into()
        }
        other => other.to_string(),
    }
}

/// The pattern as the regex library reads it, and the place in the query of each of its bytes and its end.
///
/// Group names move to `captured`, since the library refuses names that fields may have. `\<` and `\>` are
/// those characters, not word boundaries, and a `{` that opens no count is itself.
fn in_rust_syntax(body: &Text, captured: &mut Vec<String>) -> (String, Vec<usize>) {
    let (mut pattern, mut offsets) = (String::new(), Vec::new());
    let (mut rest, mut in_class) = (&body.node[..], false);
    while let Some(c) = rest.chars().next() {
        let next = rest[c.len_utf8()..].chars().next();
        let named_group = if in_class { None } else { group_name(rest) };
        let (taken, written) = match (c, next, named_group) {
            ('\\', Some('<' | '>'), _) => (2, &rest[1..2]),
            ('\\', Some(escaped), _) => {
                let has_braces = "pPxub".contains(escaped) && rest[2..].starts_with('{');
                let taken = 1 + escaped.len_utf8() + usize::from(has_braces);
                (taken, &rest[..taken])
            }
            ('{', next, _) if !next.is_some_and(|c| c.is_ascii_digit() || c == ',') => (1, r"\{"),
            (_, _, Some((name, taken))) => {
                captured.push(name.into());
                (taken, "(")
            }
            _ => {
                in_class = (in_class || c == '[') && c != ']';
                (c.len_utf8(), &rest[..c.len_utf8()])
            }
        };
        pattern.push_str(written);
        offsets.resize(pattern.len(), body.span.end - rest.len());
        rest = &rest[taken..];
    }
    offsets.push(body.span.end);
    (pattern, offsets)
}

/// The name in a leading `(?<name>`, and the length of all that.
fn group_name(text: &str) -> Option<(&str, usize)> {
    let inside = text.strip_prefix("(?<").or_else(|| text.strip_prefix("(?P<"))?;
    let (name, after) = inside.split_at(inside.find(['>', '(', ')', '=', '!'])?);
    after.starts_with('>').then(|| (name, text.len() - after.len() + 1))
}
