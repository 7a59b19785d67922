//! `eval`, `if`, `coalesce` and `default`

use std::collections::BTreeMap;

use kerf_segment::{Mask, Number};

use super::{Arguments, Build, Function};
use crate::batch::{Column, FIELD_BYTES, Kind, Vector, both, is_intrinsic, without};
use crate::compile::{self, Scope};
use crate::error::Checked;
use crate::functions::elements;
use crate::row::lossy;
use crate::syntax::{Call, ExprKind, Text};
use crate::transform::{Expression, Transform, truth};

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
    Ok(Transform::setting(move |batch, rows| {
        let value = value.evaluate(batch, rows)?;
        let (named, names) = target.evaluate(batch, rows)?.texts(&both(rows, value.present()))?;
        // The rows that set each field that is wanted, and for each entry its place among those.
        let (mut fields, mut places) = (Vec::new(), BTreeMap::new());
        let mut place_of = |name| {
            let name = lossy(name);
            if !batch.demand.wants(&name) || is_intrinsic(&name) {
                return None;
            }
            Some(*places.entry(name).or_insert_with_key(|name| {
                fields.push((Column::text(name), Vec::new()));
                fields.len() - 1
            }))
        };
        let by_entry: Vec<_> = names.entries.iter().map(&mut place_of).collect();
        named.each_with(&names.codes, |row, code| {
            if let Some(place) = by_entry[code as usize] {
                fields[place].1.push(row);
            }
        });
        fields.into_iter().filter(|(_, own)| !own.is_empty()).try_for_each(|(column, own)| {
            let mut setting = Mask::none(rows.len());
            own.into_iter().for_each(|row| setting.set(row));
            batch.charge(FIELD_BYTES + column.name.len() as u64)?;
            batch.assign(&column, Vector::joined(rows.len(), &[(setting, value.clone())])?, rows)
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
            let mut vector = choice.evaluate(batch, &open)?;
            let mut taken = both(&open, vector.present());
            if skips_empty && choice.kind == Kind::Text {
                if matches!(vector, Vector::Stored(_)) && (at > 0 || taken != open) {
                    // Both the test and the joining need the texts, so they are spelled once.
                    vector = Vector::of_codes(&taken, vector.coded(&taken)?);
                }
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
