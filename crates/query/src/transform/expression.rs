//! Expressions, worked out a column at a time. A row without a value is null.

use std::sync::Arc;

use kerf_segment::{Mask, Number};

use super::Transform;
use super::arithmetic::{self, integer};
use crate::batch::{Batch, Column, Kind, Vector, both};
use crate::compile::Scope;
use crate::error::Checked;
use crate::functions;
use crate::run::RunError;
use crate::syntax::{Expr, ExprKind, Operator, Text};

type Evaluate = dyn Fn(&Batch, &Mask) -> Result<Vector, RunError> + Send + Sync;

#[derive(Clone)]
pub(crate) struct Expression {
    /// [`Kind::Number`] or [`Kind::Text`].
    pub kind: Kind,
    evaluate: Arc<Evaluate>,
}

impl Expression {
    pub fn new(
        kind: Kind,
        evaluate: impl Fn(&Batch, &Mask) -> Result<Vector, RunError> + Send + Sync + 'static,
    ) -> Self {
        Expression { kind, evaluate: Arc::new(evaluate) }
    }

    /// A number if all of `choices` are.
    pub fn kind_of<'a>(choices: impl IntoIterator<Item = &'a Expression>) -> Kind {
        if choices.into_iter().all(|e| e.kind == Kind::Number) { Kind::Number } else { Kind::Text }
    }

    pub fn text(text: &str) -> Self {
        let text = text.to_owned();
        Expression::new(Kind::Text, move |_, rows| Ok(Vector::constant(rows, text.as_bytes())))
    }

    pub fn number(number: Number) -> Self {
        Expression::new(Kind::Number, move |_, rows| {
            Ok(match arithmetic::whole(number) {
                Some(whole) => Vector::integers(rows.clone(), vec![whole; rows.count()]),
                None => Vector::of_numbers(rows, (0..rows.count()).map(|_| Some(number))),
            })
        })
    }

    pub fn field(column: Column) -> Self {
        Expression::new(column.copied_kind(), move |batch, rows| Ok(batch.vector(&column, rows)?))
    }

    /// `function` of the value, where that is a number.
    pub fn map(self, function: impl Fn(Number) -> Option<Number> + Send + Sync + 'static) -> Self {
        Expression::new(Kind::Number, move |batch, rows| {
            Ok(arithmetic::map(&self.evaluate(batch, rows)?, rows, &function)?)
        })
    }

    /// Whether each row passes `test`.
    pub fn passes(test: Transform) -> Self {
        Expression::new(Kind::Text, move |batch, rows| {
            Ok(Vector::booleans(rows, &test.passing(batch, rows)?))
        })
    }

    pub fn evaluate(&self, batch: &Batch, rows: &Mask) -> Result<Vector, RunError> {
        if rows.any() { (self.evaluate)(batch, rows) } else { Ok(Vector::none(rows.len())) }
    }

    /// The step `target := self`.
    pub fn assigned_to(self, target: &Text, scope: &mut Scope) -> Checked<Transform> {
        let column = scope.set(target, self.kind)?;
        Ok(Transform::setting(move |batch, rows| match batch.demand.wants(&column.name) {
            true => batch.assign(&column, self.evaluate(batch, rows)?, rows),
            false => Ok(()),
        }))
    }

    pub fn compile(written: &Expr, scope: &mut Scope) -> Checked<Self> {
        let span = written.span;
        Ok(match &written.node {
            ExprKind::Word(word) => match Number::parse(word.as_bytes()) {
                Some(number) => Expression::number(number),
                None if word == "true" || word == "false" => Expression::text(word),
                None => Expression::field(scope.column(word)),
            },
            ExprKind::WordOr(_, arithmetic) => Expression::compile(arithmetic, scope)?,
            ExprKind::String(text) => Expression::text(text),
            ExprKind::Parameter(parameter) => Expression::text(&scope.one_value(parameter, span)?),
            ExprKind::Call(call) => functions::value(call, scope)?,
            ExprKind::Negative(operand) => Expression::compile(operand, scope)?
                .map(|number| arithmetic::calculate(Operator::Subtract, integer(0), number)),
            ExprKind::Not(operand) => {
                let operand = Expression::compile(operand, scope)?;
                Expression::new(Kind::Text, move |batch, rows| {
                    let value = operand.evaluate(batch, rows)?;
                    let is_false = value.matching(rows, &|text| as_boolean(text) == Some(false))?;
                    let mut known = truth(&value, rows)?;
                    known.or(&is_false);
                    Ok(Vector::booleans(&known, &is_false))
                })
            }
            ExprKind::Chain(first, others) => chain(first, others, scope)?,
            ExprKind::Array(_) | ExprKind::Assign(..) | ExprKind::Pipe(_) | ExprKind::Saved(_) => {
                return Err(
                    span.mistake("expected one value: a field, a number, a string or a function")
                );
            }
        })
    }
}

fn chain(first: &Expr, others: &[(Operator, Expr)], scope: &mut Scope) -> Checked<Expression> {
    let first = Expression::compile(first, scope)?;
    let (mut operands, mut kind) = (Vec::new(), Kind::Number);
    for (operator, operand) in others {
        scope.count_step(operand.span)?;
        if matches!(operator, Operator::Equal | Operator::NotEqual | Operator::Compare(_)) {
            kind = Kind::Text;
        }
        operands.push((*operator, Expression::compile(operand, scope)?));
    }
    Ok(Expression::new(kind, move |batch, rows| {
        operands.iter().try_fold(first.evaluate(batch, rows)?, |left, (operator, right)| {
            let rows = both(rows, left.present());
            Ok(arithmetic::apply(*operator, &left, &right.evaluate(batch, &rows)?, &rows)?)
        })
    }))
}

fn as_boolean(text: &[u8]) -> Option<bool> {
    match text {
        b"true" => Some(true),
        b"false" => Some(false),
        _ => Number::parse(text).map(|number| number.to_f64() != 0.0),
    }
}

/// The rows whose value is `true`, or a number other than 0.
pub(crate) fn truth(value: &Vector, rows: &Mask) -> kerf_segment::Result<Mask> {
    value.matching(rows, &|text| as_boolean(text) == Some(true))
}
