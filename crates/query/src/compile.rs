//! A syntax tree to steps that can run, keeping track of which fields exist at each.

use std::mem;
use std::sync::Arc;

use crate::aggregate::{Aggregate, Reads};
use crate::batch::{Column, Kind, TIMESTAMP};
use crate::error::{Checked, shortened};
use crate::filter::{self, Filter, RegexBudget};
use crate::functions;
use crate::ranking::Order;
use crate::syntax::{self, ExprKind, StepKind, Text};

pub(crate) const PARAMETERS_UNSUPPORTED: &str =
    "query parameters (`?name`) are not supported; write the value, or quote text that holds `?`";
/// An aggregate holds a batch of each field that it reads, all at once.
const MAX_FIELDS_READ: usize = 64;

pub(crate) enum Step {
    Filter(Filter),
    Select(Vec<Column>),
    Aggregate(Aggregate, Reads),
    Sort(Arc<Order>),
    /// `head` or `tail`. Over events the engine does the work, and over rows the order does.
    End {
        is_newest: bool,
        order: Arc<Order>,
    },
}

/// What the steps so far mean for the next.
#[derive(Default)]
pub(crate) struct Scope {
    /// The fields that rows have, or `None` for whole events.
    pub columns: Option<Vec<Column>>,
    pub is_aggregated: bool,
    /// The named groups of regexes. LogScale would set these fields.
    pub captured: Vec<String>,
    pub regexes: RegexBudget,
    /// What the current step's functions read.
    pub reads: Reads,
    /// Whether the current function is inside another.
    pub is_nested: bool,
}

impl Scope {
    /// The field that a step reads.
    pub fn column(&self, name: &Text) -> Checked<Column> {
        if self.captured.contains(&name.node) {
            return Err(name.span.mistake(format!(
                "`{}` would be set by a regex's named group, and setting fields is not supported",
                name.node
            )));
        }
        Ok(self.column_named(&name.node))
    }

    pub fn column_named(&self, name: &str) -> Column {
        let kind = match &self.columns {
            None if name == TIMESTAMP => Kind::Number,
            None => Kind::Text,
            Some(columns) => {
                let column = columns.iter().find(|column| &*column.name == name);
                column.map_or(Kind::Dropped, |column| column.kind)
            }
        };
        Column { name: name.into(), kind }
    }
}

pub(crate) struct Compiled {
    pub steps: Vec<Step>,
    /// The columns of the answer, unless its rows are whole events.
    pub columns: Option<Vec<Arc<str>>>,
    pub warnings: Vec<String>,
}

pub(crate) fn compile(query: &str) -> Checked<Compiled> {
    let mut scope = Scope::default();
    let mut steps = Vec::new();
    for written in syntax::steps(query)? {
        let step = step(&written, &mut scope)?;
        let columns = match &step {
            Step::Aggregate(_, reads) if reads.column_count() > MAX_FIELDS_READ => {
                let message = format!("one step may aggregate at most {MAX_FIELDS_READ} fields");
                return Err(written.span.mistake(message));
            }
            Step::Aggregate(Aggregate { columns, .. }, _) | Step::Select(columns) => Some(columns),
            _ => None,
        };
        if let Some(columns) = columns {
            scope.columns = Some(columns.clone());
            scope.captured.clear();
        }
        scope.is_aggregated |= !matches!(step, Step::Filter(_) | Step::Select(_));
        steps.push(step);
    }
    let unset = scope.captured.first().map(|name| {
        format!("named groups match but set no fields, so rows lack `{}`", shortened(name, 60))
    });
    let names = |columns: Vec<Column>| columns.into_iter().map(|column| column.name).collect();
    Ok(Compiled { steps, columns: scope.columns.map(names), warnings: unset.into_iter().collect() })
}

fn step(step: &syntax::Step, scope: &mut Scope) -> Checked<Step> {
    let unsupported = |what: &str| Err(step.span.mistake(format!("{what} not supported")));
    let aggregate = match &step.node {
        StepKind::Filter(filter) => return filter::compile(filter, scope).map(Step::Filter),
        StepKind::Call(call) => return functions::step(call, None, scope),
        StepKind::Assign(field, value) => match &value.node {
            ExprKind::Call(call) => return functions::step(call, Some(field), scope),
            _ => return unsupported("assigning an expression with `:=` is"),
        },
        StepKind::Array(functions) => functions::list(functions, scope)?,
        StepKind::NotCall(call) => {
            let name = functions::find(&call.name)?.name;
            return Err(step
                .span
                .mistake(format!("`{name}` is no filter, so it cannot be negated")));
        }
        StepKind::Saved(_) => return unsupported("saved queries (`$name()`) are"),
        StepKind::Case(_) => return unsupported("`case` is"),
        StepKind::Match(..) => return unsupported("`match` is"),
    };
    Ok(Step::Aggregate(aggregate, mem::take(&mut scope.reads)))
}
