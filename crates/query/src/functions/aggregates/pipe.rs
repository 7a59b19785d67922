//! What may stand in a list of functions: an aggregate, `{ steps }` around one, or a step that keeps rows.

use std::mem;
use std::sync::Arc;

use crate::aggregate::{Accumulator, Aggregate, Emit, Groups, Inputs, Reads, twin};
use crate::batch::Column;
use crate::compile::{self, Scope, Step};
use crate::environment::Need;
use crate::error::Checked;
use crate::functions::{self, Arguments, Build};
use crate::pipeline::Pipeline;
use crate::ranking::Ranking;
use crate::run::{GroupLimit, Run, RunError};
use crate::syntax::{self, Expr, ExprKind, Span, Spanned, StepKind};
use crate::transform::Transform;
use crate::wire::{Carried, Wire};

const EXPECTED: &str = "expected an aggregate function, such as `count()`";

pub(super) fn member(written: &Expr, scope: &mut Scope) -> Checked<Aggregate> {
    let (target, value) = match &written.node {
        ExprKind::Assign(target, value) => (Some(target), &**value),
        _ => (None, written),
    };
    let span = value.span;
    let node = match (&value.node, target) {
        (ExprKind::Pipe(steps), None) => return pipe(steps, span, scope),
        (ExprKind::Saved(call), None) => StepKind::Saved(call.clone()),
        (ExprKind::Call(call), _) => {
            let function = functions::find(&call.name)?;
            match (&function.build, target) {
                (Build::Aggregate(build), _) => {
                    let arguments = Arguments::bind(function, call, target, scope)?;
                    return scope.nested(|scope| build(&arguments, scope));
                }
                (_, None) => StepKind::Call(call.clone()),
                _ => return Err(span.mistake(EXPECTED)),
            }
        }
        _ => return Err(span.mistake(EXPECTED)),
    };
    pipe(&[Spanned { node, span }], span, scope)
}

fn pipe(written: &[syntax::Step], span: Span, scope: &mut Scope) -> Checked<Aggregate> {
    let outer_reads = mem::take(&mut scope.reads);
    let (steps, fields) = scope.aside(|scope| {
        let mut steps = Vec::new();
        written.iter().try_for_each(|step| compile::step(step, scope, &mut steps))?;
        Checked::Ok((steps, scope.fields.clone()))
    })?;
    scope.reads = outer_reads;
    let (before, mut after) = compile::split(steps);
    let (inner, reads) = match (!after.is_empty()).then(|| after.remove(0)) {
        Some(Step::Aggregate(aggregate, reads)) => (aggregate, reads),
        Some(Step::Sort(order) | Step::End { order, .. }) => {
            scope.keeps_rows |= scope.is_early;
            let mut reads = Reads::default();
            reads.wants_batch = true;
            (
                Aggregate::new(Vec::new(), move || Kept(Ranking::new(&order, true)))
                    .with_others(Some(fields.clone())),
                reads,
            )
        }
        // The aggregate may be in a saved query that has yet to be supplied.
        None if written.iter().any(|step| matches!(step.node, StepKind::Saved(_)))
            && scope.shared.needs.iter().any(|(need, _)| matches!(need, Need::SavedQuery(_))) =>
        {
            return Ok(super::count::events(None).with_others(Some(fields)));
        }
        _ => return Err(span.mistake(EXPECTED)),
    };
    let slot = scope.reads.nested(before, reads);
    if after.is_empty() {
        return Ok(piped(slot, inner, None));
    }
    let after = After { inner_columns: inner.columns.clone(), steps: after, names: fields.names() };
    let mut aggregate = piped(slot, inner, Some(after.into()));
    (aggregate.columns, aggregate.others) = (Vec::new(), Some(fields));
    Ok(aggregate)
}

/// An aggregate that has inputs of its own.
pub(super) fn apart(
    scope: &mut Scope,
    build: impl FnOnce(&mut Scope) -> Checked<Aggregate>,
) -> Checked<Aggregate> {
    let outer_reads = mem::take(&mut scope.reads);
    let inner = build(scope)?;
    let reads = mem::replace(&mut scope.reads, outer_reads);
    Ok(piped(scope.reads.nested(Transform::NOTHING, reads), inner, None))
}

fn piped(slot: usize, inner: Aggregate, after: Option<Arc<After>>) -> Aggregate {
    let (columns, others) = (inner.columns.clone(), inner.others.clone());
    Aggregate::new(columns, move || Piped { slot, inner: inner.start(), after: after.clone() })
        .with_others(others)
}

/// The steps that run on each group's rows.
struct After {
    inner_columns: Vec<Column>,
    steps: Vec<Step>,
    names: Option<Vec<Arc<str>>>,
}

struct Piped {
    slot: usize,
    inner: Box<dyn Accumulator>,
    after: Option<Arc<After>>,
}

impl Accumulator for Piped {
    fn absorb(&mut self, inputs: &Inputs, groups: &Groups, run: &mut Run) -> Result<(), RunError> {
        let (parents, inputs) = &inputs.nested[self.slot];
        if inputs.rows == 0 {
            return Ok(());
        }
        let ids =
            groups.ids.as_ref().map(|ids| parents.iter().map(|&at| ids[at as usize]).collect());
        self.inner.absorb(inputs, &Groups { ids, count: groups.count }, run)
    }

    fn merge(
        &mut self,
        other: &dyn Accumulator,
        groups: &Groups,
        run: &mut Run,
    ) -> Result<(), RunError> {
        self.inner.merge(&*twin::<Self>(other).inner, groups, run)
    }

    fn carry(&mut self, wire: &mut Wire) -> Carried {
        self.inner.carry(wire)
    }

    fn check_groups(&self, most: u64) -> Result<(), GroupLimit> {
        self.inner.check_groups(most)
    }

    fn rank(&self, group: u32) -> Option<f64> {
        self.inner.rank(group)
    }

    fn rows(&self, group: u32, run: &mut Run, emit: Emit) -> Result<(), RunError> {
        let Some(after) = &self.after else { return self.inner.rows(group, run, emit) };
        let mut own = run.inner();
        let rows = Pipeline::new(&after.steps, after.names.as_deref()).run(
            &mut own,
            |pipeline, run| {
                self.inner.rows(group, run, &mut |cells, run| {
                    let row = cells.into_row(&after.inner_columns);
                    if row.0.is_empty() { Ok(()) } else { pipeline.push(row, run) }
                })
            },
        )?;
        run.add_cuts(&own);
        run.warnings.append(&mut own.warnings);
        rows.into_iter().try_for_each(|row| emit(row.into(), run))
    }
}

/// `sort`, `head` or `tail` within each group.
struct Kept(Ranking);

impl Accumulator for Kept {
    fn absorb(&mut self, inputs: &Inputs, groups: &Groups, run: &mut Run) -> Result<(), RunError> {
        inputs
            .batch
            .iter()
            .try_for_each(|(batch, rows)| self.0.absorb(batch, rows, Some(groups), run))
    }

    fn merge(
        &mut self,
        other: &dyn Accumulator,
        groups: &Groups,
        run: &mut Run,
    ) -> Result<(), RunError> {
        self.0.merge(&twin::<Self>(other).0, Some(groups), run)
    }

    fn carry(&mut self, wire: &mut Wire) -> Carried {
        self.0.carry(wire)
    }

    fn rank(&self, group: u32) -> Option<f64> {
        Some(self.0.seen(group) as f64)
    }

    fn rows(&self, group: u32, run: &mut Run, emit: Emit) -> Result<(), RunError> {
        self.0.rows(group, run).try_for_each(|row| emit(row.into(), run))
    }
}
