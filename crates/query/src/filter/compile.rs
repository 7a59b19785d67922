//! A filter's syntax to a step.

use kerf_segment::Number;

use super::extract::Extractor;
use super::{Filter, Matcher, Test, regex};
use crate::batch::{Column, RAWSTRING};
use crate::compile::Scope;
use crate::error::Checked;
use crate::syntax::{self, FilterKind, Pattern, Span, Spanned};
use crate::transform::Transform;

/// The most operands of one `and` or `or`.
const MAX_TERMS: usize = 10_000;
/// The most events that a regex with the flag `g` makes of one.
const REPEATS: usize = 100;

/// A regex with named groups sets them before the filters to its right are tried.
pub(crate) fn step(written: &syntax::Filter, scope: &mut Scope) -> Checked<Transform> {
    if !has_groups(written) {
        return compile(written, scope).map(|filter| scope.filtered(filter));
    }
    let (field, regex) = match &written.node {
        FilterKind::All(operands) => {
            let steps = within_limit(operands)?.iter().map(|operand| step(operand, scope));
            return steps.collect::<Checked<_>>().map(Transform::Sequence);
        }
        FilterKind::Matches(field, Spanned { node: Pattern::Regex(regex), .. }) => {
            (Some(field), regex)
        }
        FilterKind::FreeText(Pattern::Regex(regex)) => (None, regex),
        _ => {
            return Err(written.span.mistake(
                "a named group cannot stand under `or`; use `case { a=/…/; b=/…/ }`, or `(?:…)` to set no field",
            ));
        }
    };
    let repeats = if regex.flags.node.contains('g') { REPEATS } else { 1 };
    let extractor = Extractor::new(regex, scope)?;
    if let Some(field) = field {
        return extractor.step(scope.column(&field.node), true, repeats, scope);
    }
    // Free text may match in a field, and the event then passes without its groups.
    let filter = compile(written, scope).map(|filter| scope.filtered(filter))?;
    Ok(Transform::Sequence(vec![
        filter,
        extractor.step(scope.column(RAWSTRING), false, repeats, scope)?,
    ]))
}

fn has_groups(filter: &syntax::Filter) -> bool {
    match &filter.node {
        FilterKind::All(operands) | FilterKind::Any(operands) => operands.iter().any(has_groups),
        FilterKind::FreeText(Pattern::Regex(regex))
        | FilterKind::Matches(_, Spanned { node: Pattern::Regex(regex), .. }) => {
            regex::has_names(regex)
        }
        _ => false,
    }
}

fn within_limit(operands: &[syntax::Filter]) -> Checked<&[syntax::Filter]> {
    match operands.get(MAX_TERMS) {
        Some(extra) => Err(extra.span.mistake(format!(
            "`and` and `or` may join at most {MAX_TERMS} terms; `in()` takes a longer list"
        ))),
        None => Ok(operands),
    }
}

fn compile(filter: &syntax::Filter, scope: &mut Scope) -> Checked<Filter> {
    let mut each = |operands: &[syntax::Filter]| -> Checked<Vec<Filter>> {
        within_limit(operands)?.iter().map(|operand| compile(operand, scope)).collect()
    };
    Ok(match &filter.node {
        FilterKind::Constant(passes) => Filter::constant(*passes),
        FilterKind::All(operands) => Filter::all(each(operands)?),
        FilterKind::Any(operands) => Filter::any(each(operands)?),
        FilterKind::Not(operand) => Filter::Not(Box::new(compile(operand, scope)?)),
        FilterKind::FreeText(Pattern::Regex(regex)) => {
            allow_free_text(filter.span, scope)?;
            Filter::FreeText(regex::compile(regex, scope)?)
        }
        FilterKind::FreeText(pattern) => {
            free_text(&texts(pattern, filter.span, scope)?, false, filter.span, scope)?
        }
        FilterKind::Matches(field, Spanned { node: Pattern::Regex(regex), .. }) => {
            Filter::Field(scope.mention(&field.node), Test::Match(regex::compile(regex, scope)?))
        }
        FilterKind::Matches(field, pattern) => {
            one_of(scope.mention(&field.node), &texts(&pattern.node, pattern.span, scope)?, false)
        }
        FilterKind::Like(field, pattern) => one_of(
            scope.mention(&field.node),
            &anywhere(&texts(&pattern.node, pattern.span, scope)?),
            false,
        ),
        FilterKind::Compares(field, comparison, bound) => {
            let text = match &bound.node {
                Pattern::Parameter(parameter) => scope.one_value(parameter, bound.span)?,
                other => texts(other, bound.span, scope)?.concat(),
            };
            let bound = Number::parse(text.as_bytes()).ok_or_else(|| {
                bound.span.mistake(format!(
                    "expected a number, found `{text}`; `test(a < b)` compares two fields"
                ))
            })?;
            Filter::Field(scope.mention(&field.node), Test::Compare(*comparison, bound))
        }
    })
}

fn texts(pattern: &Pattern, span: Span, scope: &mut Scope) -> Checked<Vec<String>> {
    match pattern {
        Pattern::Text(text) => Ok(vec![text.clone()]),
        Pattern::Regex(_) => Err(span.mistake("a regex can follow only `=` or `!=`")),
        Pattern::Parameter(parameter) => {
            Ok(scope.values(parameter, span)?.unwrap_or_else(|| vec!["*".into()]))
        }
    }
}

fn anywhere(patterns: &[String]) -> Vec<String> {
    patterns.iter().map(|pattern| format!("*{pattern}*")).collect()
}

fn is_only_stars(pattern: &str) -> bool {
    pattern.bytes().all(|byte| byte == b'*')
}

/// Rows whose field matches one of `patterns` as a whole.
pub(crate) fn one_of(column: Column, patterns: &[String], ignores_case: bool) -> Filter {
    let test = |pattern: &String| match pattern.contains('*') {
        true => Test::Match(Matcher::wildcard(pattern)),
        false => Test::Equal(pattern.as_bytes().into()),
    };
    if patterns.iter().any(|pattern| !pattern.is_empty() && is_only_stars(pattern)) {
        Filter::Field(column, Test::Present)
    } else if ignores_case || patterns.len() > super::FEW_FIELD_TERMS {
        Filter::Field(column, Test::Match(Matcher::any_of(patterns, ignores_case)))
    } else {
        Filter::any(
            patterns.iter().map(|pattern| Filter::Field(column.clone(), test(pattern))).collect(),
        )
    }
}

/// Events that hold one of `patterns`.
pub(crate) fn free_text(
    patterns: &[String],
    ignores_case: bool,
    span: Span,
    scope: &Scope,
) -> Checked<Filter> {
    if patterns.iter().any(|pattern| is_only_stars(pattern)) {
        return Ok(Filter::constant(true));
    }
    allow_free_text(span, scope)?;
    let patterns = anywhere(patterns);
    Ok(match ignores_case {
        true => Filter::FreeText(Matcher::any_of(&patterns, true)),
        false => {
            Filter::any(patterns.iter().map(|p| Filter::FreeText(Matcher::wildcard(p))).collect())
        }
    })
}

fn allow_free_text(span: Span, scope: &Scope) -> Checked<()> {
    match scope.is_aggregated {
        true => Err(span.mistake(
            "free text cannot follow an aggregate; move it to the start, or name a field, as in `host=*web*`",
        )),
        false => Ok(()),
    }
}
