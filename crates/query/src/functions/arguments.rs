//! Matching a call's arguments to its function's parameters, and reading them.

use std::ops::RangeInclusive;
use std::slice;

use super::{Function, nearest};
use crate::batch::Column;
use crate::compile::{PARAMETERS_UNSUPPORTED, Scope};
use crate::error::{Checked, Mistake};
use crate::syntax::{Call, Expr, ExprKind, Span, Spanned, Text};
use crate::time::parse_span_millis;

/// The most values in one list, and the most columns that a step gives.
pub(super) const MAX_LIST_LENGTH: usize = 1000;
/// A name or label may be copied into each of a step's columns.
const MAX_VALUE_BYTES: usize = 4096;

pub(super) struct Arguments {
    function: &'static Function,
    /// Where the function is named.
    pub span: Span,
    /// By parameter.
    values: Vec<Option<Expr>>,
}

fn name_of(parameter: &'static str) -> &'static str {
    parameter.split(['=', '!']).next().unwrap_or(parameter)
}

impl Arguments {
    /// `target` is the `x` of `x := f()`, which means `f(as=x)`.
    pub fn bind(function: &'static Function, call: &Call, target: Option<&Text>) -> Checked<Self> {
        let values = vec![None; function.parameters.len()];
        let mut bound = Arguments { function, span: call.name.span, values };
        for (name, value) in &call.arguments {
            match name {
                Some(name) => bound.set(&name.node, name.span, value.clone())?,
                None if bound.values[0].is_some() => {
                    let message = "only one argument may go without its name; a list goes in `[ ]`";
                    return Err(bound.misuse(value.span, message));
                }
                None => bound.values[0] = Some(value.clone()),
            }
        }
        if let Some(Spanned { node, span }) = target {
            bound.set(
                "as",
                *span,
                Spanned { node: ExprKind::String(node.clone()), span: *span },
            )?;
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

    fn set(&mut self, name: &str, span: Span, value: Expr) -> Checked<()> {
        let Some(at) = self.names().position(|known| known.eq_ignore_ascii_case(name)) else {
            let advice = match nearest(name, self.names()) {
                Some(near) => format!("did you mean `{near}`?"),
                None => format!("expected one of {}", self.names().collect::<Vec<_>>().join(", ")),
            };
            let function = self.function.name;
            return Err(span.mistake(format!("`{function}` does not take `{name}`; {advice}")));
        };
        match self.values[at].replace(value) {
            Some(_) => Err(span.mistake(format!("`{name}` is given twice"))),
            None => Ok(()),
        }
    }

    fn misuse(&self, span: Span, message: &str) -> Mistake {
        let Function { name, help, example, .. } = self.function;
        span.mistake(format!("{message}. `{name}` {help}, as in `{example}`"))
    }

    fn lacks(&self, name: &str) -> Mistake {
        self.misuse(self.span, &format!("expected a value for `{name}`"))
    }

    fn position(&self, name: &str) -> usize {
        self.names().position(|known| known == name).expect("a function reads only its parameters")
    }

    /// The argument as it was written.
    pub fn given(&self, name: &str) -> Option<&Expr> {
        self.values[self.position(name)].as_ref()
    }

    /// The values of a list, for which one value will do. Without the argument, its default.
    pub fn texts(&self, name: &str) -> Checked<Vec<Text>> {
        let Some(given) = self.given(name) else {
            let default = self.function.parameters[self.position(name)].split_once('=');
            let values =
                default.into_iter().flat_map(|(_, list)| list.trim_matches(['[', ']']).split(','));
            return Ok(values
                .map(|value| Spanned { node: value.into(), span: self.span })
                .collect());
        };
        match elements(given) {
            [] => Err(self.lacks(name)),
            long if long.len() > MAX_LIST_LENGTH => {
                Err(given.span.mistake(format!("a list may hold at most {MAX_LIST_LENGTH} values")))
            }
            values => values.iter().map(literal).collect(),
        }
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
        scope.column(&self.text(name)?)
    }

    /// The fields of a list, each once.
    pub fn columns(&self, name: &str, scope: &Scope) -> Checked<Vec<Column>> {
        let mut columns = Vec::new();
        for text in self.texts(name)? {
            let column = scope.column(&text)?;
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
        let count = if text.node == "max" { Some(*range.end()) } else { text.node.parse().ok() };
        let wanted = format!("`max` or a whole number from {} to {}", range.start(), range.end());
        count.filter(|count| range.contains(count)).ok_or_else(|| expected(&wanted, &text))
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
pub(super) fn elements(value: &Expr) -> &[Expr] {
    match &value.node {
        ExprKind::Array(elements) => elements,
        _ => slice::from_ref(value),
    }
}

fn literal(value: &Expr) -> Checked<Text> {
    match &value.node {
        ExprKind::Word(text) | ExprKind::WordOr(text, _) | ExprKind::String(text) => {
            if text.len() > MAX_VALUE_BYTES {
                return Err(value
                    .span
                    .mistake(format!("a value may be at most {MAX_VALUE_BYTES} bytes long")));
            }
            Ok(Spanned { node: text.clone(), span: value.span })
        }
        ExprKind::Parameter(_) => Err(value.span.mistake(PARAMETERS_UNSUPPORTED)),
        _ => Err(value.span.mistake("expected a field's name or a plain value")),
    }
}
