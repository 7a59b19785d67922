//! `select`, `drop` and `rename`

use super::{Arguments, Build, Function};
use crate::batch::Column;
use crate::compile::{Fields, Scope};
use crate::error::Checked;
use crate::functions::arguments::{MAX_LIST_LENGTH, MAX_VALUE_BYTES, elements, literal};
use crate::syntax::{ExprKind, Text};
use crate::transform::Transform;

pub(super) const SELECT: Function = Function {
    name: "select",
    help: "keeps only some fields",
    example: "select([@timestamp, level, url])",
    parameters: &["fields!"],
    build: Build::Transform(|arguments, scope| Ok(selection(&arguments.texts("fields")?, scope))),
};

pub(super) const DROP: Function = Function {
    name: "drop",
    help: "removes some fields",
    example: "drop([@rawstring, client])",
    parameters: &["fields!"],
    build: Build::Transform(|arguments, scope| {
        let names = arguments.strings("fields")?;
        names.iter().for_each(|name| scope.fields.remove(name));
        Ok(Transform::setting(move |batch, _| names.iter().try_for_each(|name| batch.remove(name))))
    }),
};

pub(super) const RENAME: Function = Function {
    name: "rename",
    help: "gives a field another name; `[[old, new], …]` renames several",
    example: "rename(duration_ms, as=took)",
    parameters: &["field!", "as"],
    build: Build::Transform(rename),
};

pub(crate) fn selection(names: &[Text], scope: &mut Scope) -> Transform {
    let columns: Vec<Column> = names.iter().map(|name| scope.mention(&name.node)).collect();
    scope.fields = Fields::only(Vec::new()).after(&columns);
    Transform::setting(move |batch, rows| batch.select(&columns, rows))
}

fn rename(arguments: &Arguments, scope: &mut Scope) -> Checked<Transform> {
    let pairs = match (arguments.given("as"), arguments.given("field")) {
        (None, Some(list)) if matches!(list.node, ExprKind::Array(_)) => {
            let pair = |pair| match elements(pair) {
                [old, new] => Ok((literal(old, MAX_VALUE_BYTES)?, literal(new, MAX_VALUE_BYTES)?)),
                _ => Err(pair.span.mistake("expected a pair of names, `[old, new]`")),
            };
            elements(list).iter().map(pair).collect::<Checked<_>>()?
        }
        _ => vec![(arguments.text("field")?, arguments.text("as")?)],
    };
    for (at, (_, new)) in pairs.iter().enumerate() {
        scope.count_step(new.span)?;
        if pairs[at + 1..].iter().take(MAX_LIST_LENGTH).any(|(old, _)| old.node == new.node) {
            return Err(new.span.mistake(
                "a later pair still needs this field; rename it first, or go by a third name",
            ));
        }
    }
    let mut steps = Vec::new();
    for (old, new) in pairs.iter().filter(|(old, new)| old.node != new.node) {
        let old = scope.column(&old.node);
        let new = scope.rename(&old, new)?;
        steps.push(Transform::setting(move |batch, rows| {
            let vector = batch.vector(&old, rows)?;
            batch.remove(&old.name)?;
            batch.assign(&new, vector, rows)
        }));
    }
    Ok(Transform::Sequence(steps))
}
