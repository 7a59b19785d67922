//! `case` and `match`: each row goes through the first branch that lets it pass.

use super::Transform;
use crate::compile::{self, Fields, Scope};
use crate::error::Checked;
use crate::filter::Filter;
use crate::syntax::{ExprKind, FilterKind, Guard, Span, Spanned, Step, StepKind, Text};

pub(crate) fn case(branches: &[Vec<Step>], scope: &mut Scope) -> Checked<Transform> {
    compiled(branches.iter().map(|steps| (None, &steps[..])), scope)
}

/// `field match { guard => steps; ... }`
pub(crate) fn matching(
    field: &Text,
    arms: &[(Guard, Vec<Step>)],
    scope: &mut Scope,
) -> Checked<Transform> {
    let at = |span: Span, node| Some(Spanned { node, span });
    let guard = |guard: &Guard| match guard {
        Guard::Always => None,
        Guard::Pattern(pattern) => {
            let node = FilterKind::Matches(field.clone(), pattern.clone());
            at(pattern.span, StepKind::Filter(Spanned { node, span: pattern.span }))
        }
        Guard::Call(call) => {
            let (mut call, span) = (call.clone(), field.span);
            let value = Spanned { node: ExprKind::String(field.node.clone()), span };
            call.arguments.push((Some(Spanned { node: "field".into(), span }), value));
            at(call.name.span, StepKind::Call(call))
        }
    };
    compiled(arms.iter().map(|(written, steps)| (guard(written), &steps[..])), scope)
}

/// Once a row has passed a guard, it tries no other branch.
struct Branch {
    guard: Option<Transform>,
    steps: Transform,
}

fn compiled<'a>(
    written: impl Iterator<Item = (Option<Step>, &'a [Step])>,
    scope: &mut Scope,
) -> Checked<Transform> {
    let (before, mut after) = (scope.fields.clone(), None::<Fields>);
    let (mut branches, mut entrances) = (Vec::new(), Vec::new());
    for (guard, steps) in written {
        scope.fields = before.clone();
        let guard = guard.map(|guard| compile::transforms(&[guard], scope)).transpose()?;
        let steps = compile::transforms(steps, scope)?;
        entrances.push(entrance(guard.as_ref().unwrap_or(&steps)));
        branches.push(Branch { guard, steps });
        after = Some(after.map_or_else(|| scope.fields.clone(), |f| f.or(&scope.fields, &before)));
    }
    scope.fields = after.unwrap_or(before);
    if let Some(entrances) = entrances.into_iter().collect() {
        scope.imply(Filter::any(entrances));
    }
    let kinds = scope.fields.known().to_vec();
    Ok(Transform::new(move |batch, mut open| {
        let mut forks = Vec::new();
        for Branch { guard, steps } in &branches {
            let (mut fork, mut rows) = (batch.fork(), open.clone());
            if let Some(guard) = guard {
                rows = guard.apply(&mut fork, rows)?;
                open.and_not(&fork.parent_rows(&rows, batch));
            }
            let rows = steps.apply(&mut fork, rows)?;
            if rows.any() {
                open.and_not(&fork.parent_rows(&rows, batch));
                forks.push((fork, rows));
            }
        }
        batch.join(forks, &kinds)
    }))
}

/// The filter that a branch starts with.
fn entrance(steps: &Transform) -> Option<Filter> {
    match steps {
        Transform::Filter(filter) if !steps.does_nothing() => Some(filter.clone()),
        Transform::Sequence(steps) => entrance(steps.first()?),
        _ => None,
    }
}
