//! A regex literal to a [`Matcher`].

use regex_automata::meta;
use regex_automata::nfa::thompson::WhichCaptures;
use regex_syntax::ast::ErrorKind;
use regex_syntax::hir::Hir;

use super::automaton::LazyAutomaton;
use super::literals;
use super::matcher::{Check, Matcher};
use crate::compile::Scope;
use crate::error::{Checked, Mistake};
use crate::syntax::{self, MAX_NESTING, Span, Text};

/// Each of `\w` and `\p{..}` takes kilobytes as soon as it is parsed, before a size limit can see it.
const MAX_UNICODE_CLASSES: usize = 500;
/// A parsed regex is a hundred times its text.
const MAX_PATTERN_BYTES: usize = 64 << 10;
/// What the regexes of one query may take, compiled and with the caches of one thread.
const MAX_COMPILED_BYTES: usize = 16 << 20;
/// So many of them also get an automaton, of up to a megabyte.
const MAX_AUTOMATA: usize = 4;
/// What any regex takes beside its automata and their caches.
const FIXED_BYTES: usize = 8 << 10;

/// The memory that a query's regexes have taken so far.
#[derive(Default)]
pub(crate) struct RegexBudget {
    spent_bytes: usize,
    automata: usize,
}

/// Its groups set no fields.
pub(crate) fn compile(written: &syntax::Regex, scope: &mut Scope) -> Checked<Matcher> {
    let (hir, _) = parse(written)?;
    if let Some(required) = literals::equivalent(&hir) {
        return Ok(Matcher::holding(required));
    }
    let regex = build(&hir, false, written, scope)?;
    let is_anchored = !hir.properties().look_set().is_empty();
    let (required, first_bytes) = (literals::required(&hir), literals::first_bytes(&hir));
    let automata = &mut scope.shared.regexes.automata;
    *automata += 1;
    let automaton = (*automata <= MAX_AUTOMATA).then(|| LazyAutomaton::new(hir).into());
    let check = Check::Regex { regex, is_anchored, first_bytes, automaton };
    Ok(Matcher { pattern: None, required, check })
}

pub(crate) fn has_names(regex: &syntax::Regex) -> bool {
    let mut names = Vec::new();
    in_rust_syntax(&regex.body, &mut names);
    !names.is_empty()
}

fn too_large(regex: &syntax::Regex) -> Mistake {
    regex.body.span.mistake(format!(
        "this regex is too large: those of one query may take {} MiB compiled. \
         `[a-z0-9_]` takes far less than `\\w`",
        MAX_COMPILED_BYTES >> 20
    ))
}

pub(super) fn build(
    hir: &Hir,
    finds_groups: bool,
    written: &syntax::Regex,
    scope: &mut Scope,
) -> Checked<meta::Regex> {
    let budget = &mut scope.shared.regexes;
    let left_bytes =
        MAX_COMPILED_BYTES.checked_sub(budget.spent_bytes).ok_or_else(|| too_large(written))?;
    // A regex has an automaton and a cache for each direction. The first regexes get the largest caches:
    // one with counted repeats, such as `\w{40}`, is ten times slower if its states do not fit.
    let cache_bytes = left_bytes / if left_bytes > MAX_COMPILED_BYTES / 2 { 4 } else { 32 };
    let config = meta::Config::new()
        .utf8_empty(false)
        .backtrack(finds_groups)
        .which_captures(if finds_groups { WhichCaptures::All } else { WhichCaptures::Implicit })
        .nfa_size_limit(Some(left_bytes / 2))
        .onepass_size_limit(Some(cache_bytes / 4))
        .hybrid_cache_capacity(cache_bytes);
    let regex = meta::Builder::new()
        .configure(config)
        .build_from_hir(hir)
        .map_err(|_| too_large(written))?;
    // The slowest engine keeps the places of all groups for every state.
    let group_bytes = (regex.memory_usage() / 8).saturating_mul(regex.captures_len() - 1);
    if group_bytes > left_bytes {
        return Err(too_large(written));
    }
    budget.spent_bytes += regex.memory_usage() + group_bytes + cache_bytes + FIXED_BYTES;
    Ok(regex)
}

/// The regex, and the names of its groups. In the regex, the group with the nth name is called `gn`.
pub(crate) fn parse(regex: &syntax::Regex) -> Checked<(Hir, Vec<String>)> {
    let body = &regex.body.node;
    let classes = [r"\w", r"\W", r"\p", r"\P"].map(|class| body.matches(class).count());
    if classes.iter().sum::<usize>() > MAX_UNICODE_CLASSES {
        return Err(too_large(regex));
    }
    if body.len() > MAX_PATTERN_BYTES {
        let most = MAX_PATTERN_BYTES >> 10;
        return Err(regex
            .body
            .span
            .mistake(format!("this regex is too large: one may have {most} KiB")));
    }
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
    let mut names = Vec::new();
    let (pattern, offsets) = in_rust_syntax(&regex.body, &mut names);
    parser.build().parse(&pattern).map(|hir| (hir, names)).map_err(|error| {
        let (place, message) = match &error {
            regex_syntax::Error::Parse(error) => (error.span(), explain(error.kind())),
            regex_syntax::Error::Translate(error) => (error.span(), error.kind().to_string()),
            other => return regex.body.span.mistake(other.to_string()),
        };
        // A regex in quotes or from a parameter is not in the query byte for byte.
        let Span { start, end } = regex.body.span;
        let exact = || Span {
            start: start + offsets[place.start.offset],
            end: start + offsets[place.end.offset],
        };
        let span = if end - start == body.len() { exact() } else { regex.body.span };
        span.mistake(format!("bad regex: {message}"))
    })
}

fn explain(error: &ErrorKind) -> String {
    match error {
        ErrorKind::UnsupportedLookAround => {
            "look-ahead and look-behind are not supported; write `a(?:b)` for `a(?=b)`, `(?:a)(?<x>b)` for \
             `(?<=a)b`, and two filters, as in `/a/ not /ab/`, for `a(?!b)`"
                .into()
        }
        other => other.to_string(),
    }
}

/// The pattern as the regex library reads it, and the place in `body` of each of its bytes and its end.
///
/// Group names move to `captured`, since the library refuses names that fields may have. `\<` and `\>` are
/// those characters, not word boundaries, and a `{` that opens no count is itself.
fn in_rust_syntax(body: &Text, captured: &mut Vec<String>) -> (String, Vec<usize>) {
    let (mut pattern, mut offsets) = (String::new(), Vec::new());
    let (mut rest, mut in_class) = (&body.node[..], false);
    while let Some(c) = rest.chars().next() {
        let next = rest[c.len_utf8()..].chars().next();
        let named_group = if in_class { None } else { group_name(rest) };
        let opening;
        let (taken, written) = match (c, next, named_group) {
            ('\\', Some('<' | '>'), _) => (2, &rest[1..2]),
            ('\\', Some(escaped), _) => {
                let has_braces = "pPxub".contains(escaped) && rest[2..].starts_with('{');
                let taken = 1 + escaped.len_utf8() + usize::from(has_braces);
                (taken, &rest[..taken])
            }
            ('{', next, _) if !next.is_some_and(|c| c.is_ascii_digit() || c == ',') => (1, r"\{"),
            (_, _, Some((name, taken))) => {
                opening = format!("(?<g{}>", captured.len());
                captured.push(name.into());
                (taken, &opening[..])
            }
            _ => {
                in_class = (in_class || c == '[') && c != ']';
                (c.len_utf8(), &rest[..c.len_utf8()])
            }
        };
        pattern.push_str(written);
        offsets.resize(pattern.len(), body.node.len() - rest.len());
        rest = &rest[taken..];
    }
    offsets.push(body.node.len());
    (pattern, offsets)
}

/// The name in a leading `(?<name>`, and the length of all that.
fn group_name(text: &str) -> Option<(&str, usize)> {
    let inside = text.strip_prefix("(?<").or_else(|| text.strip_prefix("(?P<"))?;
    let (name, after) = inside.split_at(inside.find(['>', '(', ')', '=', '!'])?);
    after.starts_with('>').then(|| (name, text.len() - after.len() + 1))
}
