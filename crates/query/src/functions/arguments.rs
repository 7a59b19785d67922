//! Matching a call's arguments to its function's parameters, and reading them.

use kerf_intake::parse_zone;
use std::borrow::Cow;
use std::ops::RangeInclusive;
use std::slice;

use jiff::tz::TimeZone;

use super::Function;
use crate::batch::{Column, Kind};
use crate::compile::Scope;
use crate::error::{Checked, Mistake, nearest};
use crate::syntax::{Call, Expr, ExprKind, Regex, Span, Spanned, Text};
use crate::time::parse_span_millis;
use crate::transform::Expression;

/// The most values in one list, and the most columns that a step gives.
pub(super) const MAX_LIST_LENGTH: usize = 1000;
/// A name or label may be copied into each of a step's columns.
pub(super) const MAX_VALUE_BYTES: usize = 4096;

/// The parameters that hold data and not names, and the most values in one of those.
const DATA_PARAMETERS: [&str; 5] = ["values", "rawstring", "regex", "subnet", "format"];
const MAX_DATA_LENGTH: usize = 40_000;

pub(crate) struct Arguments<'q> {
    function: &'static Function,
    /// Where the function is named.
    pub span: Span,
    /// By parameter.
    values: Vec<Option<Cow<'q, Expr>>>,
}

pub(super) fn name_of(parameter: &'static str) -> &'static str {
    parameter.split(['=', '!']).next().unwrap_or(parameter)
}

/// A value that is sure to suit a parameter, for a `?name` that is only assumed to have one.
fn stand_in<'a>(parameter: &'static str, name: &'a str) -> &'a str {
    match (name_of(parameter), parameter.split_once('=')) {
        (_, Some((_, default))) if !default.starts_with('[') => default,
        ("subnet", _) => "0.0.0.0/0",
        ("minSpan" | "start" | "end", _) => "1h",
        ("timezone", _) => "UTC",
        ("locale", _) => "en",
        ("reverse", _) => "true",
        ("limit" | "buckets" | "index" | "percentiles" | "error" | "to" | "unit" | "from", _) => {
            "1"
        }
        _ => name,
    }
}

/// `value`, with the values of its `?parameters` in their places.
fn resolved<'q>(
    value: &'q Expr,
    parameter: &'static str,
    scope: &mut Scope,
) -> Checked<Cow<'q, Expr>> {
    if !elements(value).iter().any(|element| matches!(element.node, ExprKind::Parameter(_))) {
        return Ok(Cow::Borrowed(value));
    }
    let (span, mut all) = (value.span, Vec::new());
    for element in elements(value) {
        let ExprKind::Parameter(given) = &element.node else {
            all.push(element.clone());
            continue;
        };
        let span = element.span;
        let values = scope
            .values(given, span)?
            .unwrap_or_else(|| vec![stand_in(parameter, &given.name).into()]);
        all.extend(values.into_iter().map(|text| Spanned { node: ExprKind::String(text), span }));
    }
    let is_list = matches!(value.node, ExprKind::Array(_)) || all.len() != 1;
    Ok(Cow::Owned(if is_list {
        Spanned { node: ExprKind::Array(all), span }
    } else {
        all.remove(0)
    }))
}

impl<'q> Arguments<'q> {
    /// `target` is the `x` of `x := f()`, which means `f(as=x)`.
    pub fn bind(
        function: &'static Function,
        call: &'q Call,
        target: Option<&Text>,
        scope: &mut Scope,
    ) -> Checked<Self> {
        scope.count_step(call.name.span)?;
        let values = vec![None; function.parameters.len()];
        let mut bound = Arguments { function, span: call.name.span, values };
        for (name, value) in &call.arguments {
            match (name, bound.values.first()) {
                (Some(name), _) => {
                    bound.set(&name.node, name.span, |to| resolved(value, to, scope))?
                }
                (None, Some(None)) => {
                    bound.set(name_of(function.parameters[0]), value.span, |to| {
                        resolved(value, to, scope)
                    })?
                }
                (None, Some(_)) => {
                    let message = "only one argument may go without its name; a list goes in `[ ]`";
                    return Err(bound.misuse(value.span, message));
                }
                (None, None) => return Err(bound.misuse(value.span, "expected no argument")),
            }
        }
        if let Some(Spanned { node, span }) = target {
            let value = Spanned { node: ExprKind::String(node.clone()), span: *span };
            bound.set("as", *span, |_| Ok(Cow::Owned(value)))?;
        }
        let mut parameters = function.parameters.iter().zip(&bound.values);
        match parameters.find(|(parameter, value)| parameter.ends_with('!') && value.is_none()) {
            Some((missing, _)) => Err(bound.lacks(name_of(missing))),
            None => Ok(bound),
        }
    }

    fn names(&self) -> impl Iterator<Item = &'static str> {
        self.function.parameters.iter().map(|parameter| name_of(parameter))
    }

    fn set(
        &mut self,
        name: &str,
        span: Span,
        value: impl FnOnce(&'static str) -> Checked<Cow<'q, Expr>>,
    ) -> Checked<()> {
        let Some(at) = self.names().position(|known| known.eq_ignore_ascii_case(name)) else {
            let advice = match nearest(name, self.names()) {
                Some(near) => format!("did you mean `{near}`?"),
                None => format!("expected one of {}", self.names().collect::<Vec<_>>().join(", ")),
            };
            let function = self.function.name;
            return Err(span.mistake(format!("`{function}` does not take `{name}`; {advice}")));
        };
        match self.values[at].replace(value(self.function.parameters[at])?) {
            Some(_) => Err(span.mistake(format!("`{name}` is given twice"))),
            None => Ok(()),
        }
    }

    fn misuse(&self, span: Span, message: &str) -> Mistake {
        let Function { name, help, example, .. } = self.function;
        span.mistake(format!("{message}. `{name}` {help}, as in `{example}`"))
    }

    pub fn function_name(&self) -> &'static str {
        self.function.name
    }

    pub fn lacks(&self, name: &str) -> Mistake {
        self.misuse(self.span, &format!("expected a value for `{name}`"))
    }

    fn position(&self, name: &str) -> usize {
        self.names().position(|known| known == name).expect("a function reads only its parameters")
    }

    /// The argument as it was written.
    pub fn given(&self, name: &str) -> Option<&Expr> {
        self.values[self.position(name)].as_deref()
    }

    /// The values of a list, for which one value will do. Without the argument, its default.
    pub fn texts(&self, name: &str) -> Checked<Vec<Text>> {
        let Some(given) = self.given(name) else {
            let default = self.function.parameters[self.position(name)].split_once('=');
            let values = match default {
                Some((_, list)) if list.starts_with('[') => {
                    list.trim_matches(['[', ']']).split(',').collect()
                }
                other => Vec::from_iter(other.map(|(_, value)| value)),
            };
            return Ok(values
                .into_iter()
                .map(|value| Spanned { node: value.into(), span: self.span })
                .collect());
        };
        let is_data = DATA_PARAMETERS.contains(&name);
        let most = if is_data { MAX_DATA_LENGTH } else { MAX_LIST_LENGTH };
        match elements(given) {
            [] if !is_data && self.function.parameters[self.position(name)] != name => {
                Err(self.lacks(name))
            }
            long if long.len() > most => {
                Err(given.span.mistake(format!("this list may hold at most {most} values")))
            }
            values => values
                .iter()
                .map(|value| literal(value, if is_data { usize::MAX } else { MAX_VALUE_BYTES }))
                .collect(),
        }
    }

    pub fn strings(&self, name: &str) -> Checked<Vec<String>> {
        Ok(self.texts(name)?.into_iter().map(|text| text.node).collect())
    }

    /// The argument, or else the empty text.
    pub fn string(&self, name: &str) -> Checked<String> {
        Ok(self.optional_text(name)?.map(|text| text.node).unwrap_or_default())
    }

    /// The one of two names for a parameter that the call uses.
    pub fn either<'a>(&self, usual: &'a str, other: &'a str) -> Checked<&'a str> {
        self.at_most_one_of(usual, other)?;
        Ok(if self.given(other).is_some() { other } else { usual })
    }

    /// Which of `choices` the argument is, in any case.
    pub fn choice(&self, name: &str, choices: &[&'static str]) -> Checked<&'static str> {
        let text = self.text(name)?;
        let chosen = choices.iter().find(|choice| choice.eq_ignore_ascii_case(&text.node));
        chosen.copied().ok_or_else(|| expected(&format!("one of {}", choices.join(", ")), &text))
    }

    pub fn expression(&self, name: &str, scope: &mut Scope) -> Checked<Expression> {
        Expression::compile(self.given(name).ok_or_else(|| self.lacks(name))?, scope)
    }

    /// A regex, with the function's `flags` if it has them.
    pub fn regex(&self, name: &str) -> Checked<Regex> {
        let flags = if self.names().any(|known| known == "flags") {
            self.string("flags")?
        } else {
            String::new()
        };
        Ok(Regex { body: self.text(name)?, flags: Spanned { node: flags, span: self.span } })
    }

    pub fn zone(&self, name: &str) -> Checked<Option<TimeZone>> {
        let zone = |text: Text| {
            parse_zone(&text.node)
                .ok_or_else(|| expected("a time zone such as UTC, +02:00 or Europe/Oslo", &text))
        };
        self.optional_text(name)?.map(zone).transpose()
    }

    /// The name in `as`, or else that of `field`, for a function that works in place.
    pub fn target_name(&self) -> Checked<Text> {
        self.optional_text("as")?.map_or_else(|| self.text("field"), Ok)
    }

    /// Notes that the step sets [`Arguments::target_name`].
    pub fn target(&self, kind: Kind, scope: &mut Scope) -> Checked<Vec<Column>> {
        Ok(vec![scope.set(&self.target_name()?, kind)?])
    }

    pub fn optional_text(&self, name: &str) -> Checked<Option<Text>> {
        let mut texts = self.texts(name)?;
        match texts.get(1) {
            Some(second) => Err(second.span.mistake(format!("`{name}` takes only one value"))),
            None => Ok(texts.pop()),
        }
    }

    /// For a parameter that is required or has a default.
    pub fn text(&self, name: &str) -> Checked<Text> {
        self.optional_text(name)?.ok_or_else(|| self.lacks(name))
    }

    pub fn column(&self, name: &str, scope: &Scope) -> Checked<Column> {
        Ok(scope.column(&self.text(name)?.node))
    }

    /// The fields of a list, each once.
    pub fn columns(&self, name: &str, scope: &Scope) -> Checked<Vec<Column>> {
        let mut columns = Vec::new();
        for text in self.texts(name)? {
            let column = scope.column(&text.node);
            columns.extend((!columns.contains(&column)).then_some(column));
        }
        Ok(columns)
    }

    /// The one column that `as` names.
    pub fn output(&self) -> Checked<Vec<Column>> {
        Ok(vec![Column::number(&self.text("as")?.node)])
    }

    pub fn flag(&self, name: &str) -> Checked<bool> {
        let text = self.text(name)?;
        text.node.to_ascii_lowercase().parse().map_err(|_| expected("true or false", &text))
    }

    /// A whole number in `range`, whose end may be written `max`.
    pub fn count(&self, name: &str, range: RangeInclusive<usize>) -> Checked<usize> {
        let text = self.text(name)?;
        let count = if text.node.eq_ignore_ascii_case("max") {
            Some(*range.end())
        } else {
            text.node.parse().ok()
        };
        let wanted = format!("`max` or a whole number from {} to {}", range.start(), range.end());
        count.filter(|count| range.contains(count)).ok_or_else(|| expected(&wanted, &text))
    }

    pub fn optional_count(
        &self,
        name: &str,
        range: RangeInclusive<usize>,
    ) -> Checked<Option<usize>> {
        self.given(name).map(|_| self.count(name, range)).transpose()
    }

    /// A length of time, or `None` for `auto` or no argument.
    pub fn span_millis(&self, name: &str) -> Checked<Option<i64>> {
        let Some(text) = self.optional_text(name)?.filter(|text| text.node != "auto") else {
            return Ok(None);
        };
        let millis = parse_span_millis(&text.node).filter(|&millis| millis > 0);
        millis
            .map(Some)
            .ok_or_else(|| expected("a length of time such as 30s, 5m, 1h or 1d", &text))
    }

    /// Refuses a call that gives both of these.
    pub fn at_most_one_of(&self, first: &str, second: &str) -> Checked<()> {
        match self.given(first).and(self.given(second)) {
            Some(value) => {
                Err(value.span.mistake(format!("give `{first}` or `{second}`, not both")))
            }
            None => Ok(()),
        }
    }
}

pub(super) fn expected(what: &str, found: &Text) -> Mistake {
    found.span.mistake(format!("expected {what}, found `{}`", found.node))
}

/// An array's elements, or anything else as a list of one.
pub(crate) fn elements(value: &Expr) -> &[Expr] {
    match &value.node {
        ExprKind::Array(elements) => elements,
        _ => slice::from_ref(value),
    }
}

pub(super) fn literal(value: &Expr, most_bytes: usize) -> Checked<Text> {
    match &value.node {
        ExprKind::Word(text) | ExprKind::WordOr(text, _) | ExprKind::String(text) => {
            if text.len() > most_bytes {
                return Err(value
                    .span
                    .mistake(format!("a value may be at most {most_bytes} bytes long")));
            }
            Ok(Spanned { node: text.clone(), span: value.span })
        }
        _ => Err(value.span.mistake("expected a field's name or a plain value")),
    }
}
