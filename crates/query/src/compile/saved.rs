//! `$name(p=v)`: a saved query, compiled in place with its parameters bound.

use std::collections::BTreeMap;

use super::{SavedCall, Scope, Step};
use crate::environment::Need;
use crate::error::{Checked, QueryError, hint};
use crate::functions::elements;
use crate::syntax::{self, Call, Expr, ExprKind};

/// Adds the saved query's steps to `steps`.
pub(super) fn insert(call: &Call, scope: &mut Scope, steps: &mut Vec<Step>) -> Checked<()> {
    let (name, span) = (&call.name.node, call.name.span);
    let mut arguments = BTreeMap::new();
    for (parameter, value) in &call.arguments {
        let unnamed = || value.span.mistake("a saved query's arguments are written `name=value`");
        let parameter = parameter.as_ref().ok_or_else(unnamed)?;
        if arguments.insert(parameter.node.clone(), values(value, scope)?).is_some() {
            return Err(parameter.span.mistake(format!("`{}` is given twice", parameter.node)));
        }
    }
    if scope.shared.calls.iter().any(|caller| caller.name == *name) {
        return Err(span.mistake(format!("the saved query `{name}` calls itself")));
    }
    let environment = scope.shared.environment;
    let Some(text) = environment.saved_queries.get(name) else {
        scope.need(Need::SavedQuery(name.clone()), span);
        scope.fields.open("");
        return Ok(());
    };
    scope.add_bytes(text.len(), span)?;
    let (known_needs, misses) = (scope.shared.needs.len(), scope.shared.misses);
    scope.shared.calls.push(SavedCall { name: name.clone(), arguments, asked: Default::default() });
    let inserted = syntax::steps(text, call.depth + 1)
        .and_then(|written| written.iter().try_for_each(|step| super::step(step, scope, steps)));
    let asked = scope.shared.calls.pop().map(|call| call.asked).unwrap_or_default();
    // Places in the saved text mean nothing in the caller's.
    scope.shared.needs[known_needs..].iter_mut().for_each(|(_, place)| *place = span);
    inserted.map_err(|mistake| {
        let error = QueryError::new(text, mistake);
        span.mistake(format!("{} (line {} of `${name}`)", error.message(), error.line()))
    })?;
    let mut given = call.arguments.iter().filter_map(|(parameter, _)| parameter.as_ref());
    match given.find(|it| !asked.contains(&it.node) && scope.shared.misses == misses) {
        Some(unknown) => Err(unknown.span.mistake(format!(
            "`${name}` has no parameter `{}`{}",
            unknown.node,
            hint(&unknown.node, asked.iter().map(String::as_str))
        ))),
        None => Ok(()),
    }
}

fn values(argument: &Expr, scope: &mut Scope) -> Checked<Option<Vec<String>>> {
    let mut values = Vec::new();
    for value in elements(argument) {
        match &value.node {
            ExprKind::Word(text) | ExprKind::WordOr(text, _) | ExprKind::String(text) => {
                values.push(text.clone());
            }
            ExprKind::Parameter(parameter) => match scope.values(parameter, value.span)? {
                Some(given) => values.extend(given),
                None => return Ok(None),
            },
            _ => return Err(value.span.mistake("expected a plain value, a list or a parameter")),
        }
    }
    Ok(Some(values))
}
