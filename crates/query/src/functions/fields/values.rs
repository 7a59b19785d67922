//! `eval`, `if`, `coalesce` and `default`

use kerf_segment::Number;

use super::{Arguments, Build, Function};
use crate::batch::{Kind, Vector, both, without};
use crate::compile::{self, Scope};
use crate::error::Checked;
use crate::functions::elements;
use crate::syntax::{Call, ExprKind, Text};
use crate::transform::{Cases, Expression, Transform, truth};

pub(super) const EVAL: Function = Function {
    name: "eval",
    help: "sets each field that an argument names to that argument's expression",
    example: "eval(seconds = duration_ms / 1000)",
    parameters: &[],
    build: Build::Assignments,
};

pub(super) const IF: Function = Function {
    name: "if",
    help: "gives one of two expressions; a condition that is null takes `else`",
    example: "speed := if(duration_ms > 100, then=\"slow\", else=\"fast\")",
    parameters: &["condition!", "then!", "else!", "as=_if"],
    build: Build::Value(choice),
};

pub(super) const COALESCE: Function = Function {
    name: "coalesce",
    help: "gives the first of some expressions that is neither null nor empty",
    example: "who := coalesce([user, client, \"nobody\"])",
    parameters: &["expressions!", "ignoreEmpty=true", "as=_coalesce"],
    build: Build::Value(coalesce),
};

pub(super) const DEFAULT: Function = Function {
    name: "default",
    help: "sets those of some fields that are missing",
    example: "default(value=unknown, field=[user])",
    parameters: &["value!", "field!", "replaceEmpty=false"],
    build: Build::Transform(default),
};

pub(super) const SET_FIELD: Function = Function {
    name: "setField",
    help: "sets the field that one expression names to the value of another",
    example: "setField(target=service, value=duration_ms)",
    parameters: &["target!", "value!"],
    build: Build::Transform(set_field),
};

fn set_field(arguments: &Arguments, scope: &mut Scope) -> Checked<Transform> {
    let value = arguments.expression("value", scope)?;
    if let Some(ExprKind::String(_)) = arguments.given("target").map(|target| &target.node) {
        return value.assigned_to(&arguments.text("target")?, scope);
    }
    let target = arguments.expression("target", scope)?;
    scope.fields.open("");
    Ok(Transform::new(move |batch, rows| {
        let vectors = [target.evaluate(batch, &rows)?, value.evaluate(batch, &rows)?];
        Cases::of(batch, &vectors, rows)?.derive(batch, &[], |values, sink| {
            if let [Some(name), Some(value)] = values {
                sink.put_named(&String::from_utf8_lossy(name), value);
            }
        })
    }))
}

pub(crate) fn assignments(
    call: &Call,
    target: Option<&Text>,
    scope: &mut Scope,
) -> Checked<Transform> {
    let mut steps = Vec::new();
    for (name, value) in &call.arguments {
        scope.count_step(value.span)?;
        let name = name
            .as_ref()
            .or(target)
            .ok_or_else(|| value.span.mistake("expected `name = expression`"))?;
        steps.push(compile::assignment(name, value, scope)?);
    }
    Ok(Transform::Sequence(steps))
}

fn choice(arguments: &Arguments, scope: &mut Scope) -> Checked<Expression> {
    let condition = arguments.expression("condition", scope)?;
    let (yes, no) = (arguments.expression("then", scope)?, arguments.expression("else", scope)?);
    Ok(Expression::new(Expression::kind_of([&yes, &no]), move |batch, rows| {
        let holding = truth(&condition.evaluate(batch, rows)?, rows)?;
        let others = without(rows, &holding);
        let (yes, no) = (yes.evaluate(batch, &holding)?, no.evaluate(batch, &others)?);
        Ok(Vector::joined(rows.len(), &[(holding, yes), (others, no)])?)
    }))
}

fn coalesce(arguments: &Arguments, scope: &mut Scope) -> Checked<Expression> {
    let written = arguments.given("expressions").map_or(&[][..], elements);
    let choices = written.iter().map(|choice| Expression::compile(choice, scope));
    Ok(first_of(choices.collect::<Checked<_>>()?, arguments.flag("ignoreEmpty")?))
}

fn first_of(choices: Vec<Expression>, skips_empty: bool) -> Expression {
    Expression::new(Expression::kind_of(&choices), move |batch, rows| {
        let (mut open, mut parts) = (rows.clone(), Vec::new());
        for (at, choice) in choices.iter().enumerate() {
            let vector = choice.evaluate(batch, &open)?;
            let mut taken = both(&open, vector.present());
            if skips_empty && choice.kind == Kind::Text {
                taken.and_not(&vector.matching(&taken, &<[u8]>::is_empty)?);
            }
            if at == 0 && taken == open {
                return Ok(vector);
            }
            open.and_not(&taken);
            parts.push((taken, vector));
        }
        Ok(Vector::joined(rows.len(), &parts)?)
    })
}

fn default(arguments: &Arguments, scope: &mut Scope) -> Checked<Transform> {
    let (value, replaces_empty) = (arguments.string("value")?, arguments.flag("replaceEmpty")?);
    let mut steps = Vec::new();
    for name in arguments.texts("field")? {
        let field = Expression::field(scope.column(&name.node));
        let number = Number::parse(value.as_bytes()).filter(|_| field.kind == Kind::Number);
        let fallback = number.map_or_else(|| Expression::text(&value), Expression::number);
        // A label such as `-` in a column of numbers leaves the others numbers.
        let kind = field.kind;
        let mut filled = first_of(vec![field, fallback], replaces_empty && !value.is_empty());
        filled.kind = kind;
        steps.push(filled.assigned_to(&name, scope)?);
    }
    Ok(Transform::Sequence(steps))
}
