//! A filter's syntax to a [`Filter`].

use kerf_segment::Number;

use super::{Filter, Matcher, Test, regex};
use crate::compile::{PARAMETERS_UNSUPPORTED, Scope};
use crate::error::Checked;
use crate::syntax::{self, FilterKind, Pattern, Span, Spanned};

pub(crate) fn compile(filter: &syntax::Filter, scope: &mut Scope) -> Checked<Filter> {
    let mut each = |operands: &[syntax::Filter]| -> Checked<Vec<Filter>> {
        operands.iter().map(|operand| compile(operand, scope)).collect()
    };
    Ok(match &filter.node {
        FilterKind::Constant(passes) => Filter::constant(*passes),
        FilterKind::All(operands) => Filter::all(each(operands)?),
        FilterKind::Any(operands) => Filter::any(each(operands)?),
        FilterKind::Not(operand) => Filter::Not(Box::new(compile(operand, scope)?)),
        FilterKind::FreeText(pattern) => free_text(pattern, filter.span, scope)?,
        FilterKind::Matches(field, pattern) => {
            let column = scope.column(field)?;
            let test = match &pattern.node {
                Pattern::Regex(regex) => Test::Match(regex::compile(regex, scope)?),
                _ => whole_value(text(pattern)?),
            };
            Filter::Field(column, test)
        }
        FilterKind::Like(field, pattern) => {
            Filter::Field(scope.column(field)?, whole_value(&format!("*{}*", text(pattern)?)))
        }
        FilterKind::Compares(field, comparison, bound) => {
            let text = text(bound)?;
            let bound = Number::parse(text.as_bytes())
                .ok_or_else(|| bound.span.mistake(format!("expected a number, found `{text}`")))?;
            Filter::Field(scope.column(field)?, Test::Compare(*comparison, bound))
        }
    })
}

fn text(pattern: &Spanned<Pattern>) -> Checked<&str> {
    match &pattern.node {
        Pattern::Text(text) => Ok(text),
        Pattern::Regex(_) => Err(pattern.span.mistake("a regex can follow only `=` or `!=`")),
        Pattern::Parameter(_) => Err(pattern.span.mistake(PARAMETERS_UNSUPPORTED)),
    }
}

fn whole_value(pattern: &str) -> Test {
    if !pattern.contains('*') {
        Test::Equal(pattern.into())
    } else if pattern.bytes().all(|byte| byte == b'*') {
        Test::Present
    } else {
        Test::Match(Matcher::wildcard(pattern))
    }
}

fn free_text(pattern: &Pattern, span: Span, scope: &mut Scope) -> Checked<Filter> {
    let matcher = match pattern {
        Pattern::Text(text) if text.bytes().all(|byte| byte == b'*') => {
            return Ok(Filter::constant(true));
        }
        _ if scope.is_aggregated => {
            return Err(span.mistake(
                "free text cannot follow an aggregate; move it to the start, or name a field, \
                 as in `host=*web*`",
            ));
        }
        Pattern::Text(text) => Matcher::wildcard(&format!("*{text}*")),
        Pattern::Regex(regex) => regex::compile(regex, scope)?,
        Pattern::Parameter(_) => return Err(span.mistake(PARAMETERS_UNSUPPORTED)),
    };
    Ok(Filter::FreeText(matcher))
}
