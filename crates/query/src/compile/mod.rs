//! A syntax tree to steps that can run, keeping track of which fields exist at each.

mod fields;
mod saved;
mod scope;

use std::sync::Arc;

use crate::aggregate::{Aggregate, Reads};
use crate::error::Checked;
use crate::lookup::Lookup;
use crate::ranking::Order;
use crate::syntax::{self, ExprKind, Span, StepKind, Text};
use crate::transform::{self, Expression, Transform};
use crate::{filter, functions};
pub(crate) use fields::Fields;
pub(crate) use scope::{Log, SavedCall, Scope, Shared};

/// An aggregate holds a batch of each field that it reads, all at once.
const MAX_FIELDS_READ: usize = 200;

#[derive(Clone)]
pub(crate) enum Step {
    Transform(Transform),
    Aggregate(Aggregate, Reads),
    Sort(Arc<Order>),
    /// `head` or `tail`. Over events the engine does the work, and over rows the order does.
    End {
        is_newest: bool,
        order: Arc<Order>,
    },
    /// The first rows of each table, in place of the input.
    Tables(Vec<(Arc<Lookup>, usize)>),
}

impl Step {
    /// The step of an aggregate that has just been compiled.
    pub fn aggregate(aggregate: Aggregate, span: Span, scope: &mut Scope) -> Checked<Step> {
        let reads = std::mem::take(&mut scope.reads);
        if reads.column_count() > MAX_FIELDS_READ {
            return Err(
                span.mistake(format!("one step may aggregate at most {MAX_FIELDS_READ} fields"))
            );
        }
        scope.fields = aggregate.fields();
        (scope.is_aggregated, scope.is_early) = (true, false);
        Ok(Step::Aggregate(aggregate, reads))
    }
}

/// Adds what one written step comes to.
pub(crate) fn step(
    written: &syntax::Step,
    scope: &mut Scope,
    steps: &mut Vec<Step>,
) -> Checked<()> {
    scope.count_step(written.span)?;
    let transform = match &written.node {
        StepKind::Filter(filter) => filter::step(filter, scope)?,
        StepKind::Call(call) => return functions::step(call, None, scope).map(|s| steps.extend(s)),
        StepKind::Assign(target, value) => match &value.node {
            ExprKind::Call(call) if functions::takes_target(call)? => {
                return functions::step(call, Some(target), scope).map(|s| steps.extend(s));
            }
            _ => assignment(target, value, scope)?,
        },
        StepKind::Array(functions) => {
            let aggregate = functions::list(functions, scope)?;
            return Step::aggregate(aggregate, written.span, scope).map(|step| steps.push(step));
        }
        StepKind::NotCall(call) => functions::negated(call, written.span, scope)?,
        StepKind::Saved(call) => return saved::insert(call, scope, steps),
        StepKind::Case(branches) => transform::case(branches, scope)?,
        StepKind::Match(field, arms) => transform::matching(field, arms, scope)?,
    };
    steps.push(Step::Transform(transform));
    Ok(())
}

pub(crate) fn assignment(
    target: &Text,
    value: &syntax::Expr,
    scope: &mut Scope,
) -> Checked<Transform> {
    Expression::compile(value, scope)?.assigned_to(target, scope)
}

/// Steps that must each work on one row at a time, as in a branch.
pub(crate) fn transforms(written: &[syntax::Step], scope: &mut Scope) -> Checked<Transform> {
    let mut transforms = Vec::new();
    for one in written {
        let mut steps = Vec::new();
        scope.nested(|scope| step(one, scope, &mut steps))?;
        for step in steps {
            let Step::Transform(transform) = step else {
                return Err(one.span.mistake(
                    "only filters and steps that set fields can stand here, not an aggregate",
                ));
            };
            transforms.push(transform);
        }
    }
    Ok(Transform::Sequence(transforms))
}

/// The steps before the first that needs all its input, and the others.
pub(crate) fn split(steps: Vec<Step>) -> (Transform, Vec<Step>) {
    let (mut before, mut others) = (Vec::new(), Vec::new());
    for step in steps {
        match step {
            Step::Transform(transform) if others.is_empty() => before.push(transform),
            step => others.push(step),
        }
    }
    (Transform::Sequence(before), others)
}
