//! What the steps so far mean for the next, and what the whole query asks of its surroundings.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::mem;
use std::sync::Arc;

use super::Fields;
use crate::aggregate::Reads;
use crate::batch::{Column, Demand, Kind, is_intrinsic};
use crate::environment::{Environment, Need};
use crate::error::{Checked, hint};
use crate::filter::{Filter, RegexBudget};
use crate::lookup::Lookup;
use crate::syntax::{MAX_QUERY_BYTES, Parameter, Span, Text};
use crate::transform::Transform;

/// The most steps, functions and operators, with saved queries written out.
const MAX_STEPS: usize = 10_000;
/// The most fields that a query's steps may name and set.
const MAX_FIELDS: usize = 1000;
/// The most fields that are warned of as gone.
const MAX_GONE: usize = 16;

/// A use of a saved query.
pub(crate) struct SavedCall {
    pub name: String,
    /// The values of each argument; `None` if it is only assumed to have some.
    pub arguments: BTreeMap<String, Option<Vec<String>>>,
    /// The parameters that its text has named so far.
    pub asked: BTreeSet<String>,
}

/// What a query shares with its subqueries.
pub(crate) struct Shared<'a> {
    pub environment: &'a Environment,
    /// Whether a parameter without a value is taken as supplied.
    pub assumes_parameters: bool,
    /// What the environment lacks, and where the query asks for it.
    pub needs: Vec<(Need, Span)>,
    /// How many times something has been asked for in vain.
    pub misses: usize,
    pub regexes: RegexBudget,
    /// The tables of `defineTable`, each `None` until its subquery has run.
    pub tables: BTreeMap<String, Option<Arc<Lookup>>>,
    pub table_rows: usize,
    pub subqueries: usize,
    /// The saved queries being written out, outermost first.
    pub calls: Vec<SavedCall>,
    /// The parameters that have been looked for among the caller's.
    pub asked: BTreeSet<String>,
    /// The bytes that saved queries and parameters have added to the query.
    pub added_bytes: usize,
    pub steps: usize,
    pub warnings: Vec<String>,
}

/// What the steps have read.
#[derive(Default)]
pub(crate) struct Log {
    /// Up to and with the first aggregate.
    pub early: Demand,
    pub all: Demand,
    /// The fields that are read as the event has them.
    pub stored: BTreeSet<Arc<str>>,
    /// The fields that steps set.
    pub set: BTreeSet<Arc<str>>,
    /// The fields that are named where no row can have them, each with what may have been meant.
    pub gone: BTreeMap<Arc<str>, String>,
}

pub(crate) struct Scope<'a, 'b> {
    pub shared: &'a mut Shared<'b>,
    pub fields: Fields,
    /// Whether rows are no longer events, so that free text means nothing.
    pub is_aggregated: bool,
    /// Whether the steps still work on stored blocks.
    pub is_early: bool,
    /// Whether the current step is inside a branch, a function or a list.
    pub is_nested: bool,
    /// What the current step's aggregates read.
    pub reads: Reads,
    /// The filters that run before all else.
    pub pushed: Vec<Filter>,
    /// Whether the first aggregate keeps whole rows.
    pub keeps_rows: bool,
    /// The keys of the first `groupBy` that the bound on groups applies to.
    pub guarded_keys: Option<Vec<Column>>,
    pub log: RefCell<Log>,
}

impl<'a, 'b> Scope<'a, 'b> {
    pub fn new(shared: &'a mut Shared<'b>) -> Self {
        Scope {
            shared,
            fields: Fields::default(),
            is_aggregated: false,
            is_early: true,
            is_nested: false,
            reads: Reads::default(),
            pushed: Vec::new(),
            keeps_rows: false,
            guarded_keys: None,
            log: RefCell::default(),
        }
    }

    pub fn demand(&self, add: impl Fn(&mut Demand)) {
        let log = &mut *self.log.borrow_mut();
        add(&mut log.all);
        if self.is_early {
            add(&mut log.early);
        }
    }

    /// A field that the query names, but that this step need not read.
    pub fn mention(&self, name: &str) -> Column {
        let column = self.fields.column(name);
        let log = &mut *self.log.borrow_mut();
        match column.kind {
            _ if is_intrinsic(name) => {}
            Kind::Stored => drop(log.stored.insert(column.name.clone())),
            Kind::Dropped if log.gone.len() < MAX_GONE => {
                log.gone.insert(column.name.clone(), hint(name, self.fields.live_names()));
            }
            _ => {}
        }
        column
    }

    /// A field that a step reads.
    pub fn column(&self, name: &str) -> Column {
        let column = self.mention(name);
        self.read(&column);
        column
    }

    pub fn read(&self, column: &Column) {
        if column.kind != Kind::Dropped {
            self.demand(|demand| demand.names.extend([column.name.clone()]));
        }
    }

    /// An array that a step reads, written `a` or `a[]`.
    pub fn array(&self, written: &str) -> String {
        let name = written.strip_suffix("[]").unwrap_or(written);
        self.demand(|demand| demand.arrays.extend([name.into()]));
        name.into()
    }

    /// A field that a step sets.
    pub fn set(&mut self, name: &Text, kind: Kind) -> Checked<Column> {
        let column = Column { name: name.node.as_str().into(), kind };
        self.fields.set(column.clone());
        self.log.get_mut().set.insert(column.name.clone());
        self.check_fields(name.span)?;
        Ok(column)
    }

    /// Notes that `old` becomes `new`, in its place among the columns.
    pub fn rename(&mut self, old: &Column, new: &Text) -> Checked<Column> {
        self.fields.rename(&old.name, &new.node);
        self.set(new, old.copied_kind())
    }

    /// The step that applies `filter`. What of it asks only about the stored event runs before all else.
    pub fn filtered(&mut self, filter: Filter) -> Transform {
        let may_move = self.is_early && !self.is_nested;
        let (moved, kept): (Vec<_>, _) =
            filter.into_conjuncts().into_iter().partition(|part| may_move && part.is_stored());
        self.pushed.extend(moved);
        let kept = Filter::all(kept);
        kept.each_leaf(&mut |column| match column {
            Some(column) => self.read(column),
            None if self.is_early => self.demand(|demand| demand.whole_blocks = true),
            None => {}
        });
        Transform::Filter(kept)
    }

    /// Prunes by `filter`, which every row that leaves the current step passes as it comes in.
    pub fn imply(&mut self, filter: Filter) {
        if self.is_early && !self.is_nested && filter.is_stored() {
            self.pushed.push(filter);
        }
    }

    /// Compiles something whose filters speak only for some rows.
    pub fn nested<T>(&mut self, compile: impl FnOnce(&mut Self) -> T) -> T {
        let was_nested = mem::replace(&mut self.is_nested, true);
        let compiled = compile(self);
        self.is_nested = was_nested;
        compiled
    }

    /// Compiles something whose fields are forgotten after it.
    pub fn aside<T>(&mut self, compile: impl FnOnce(&mut Self) -> T) -> T {
        let before = (self.fields.clone(), self.is_aggregated, self.is_early);
        let compiled = self.nested(compile);
        (self.fields, self.is_aggregated, self.is_early) = before;
        compiled
    }

    pub fn count_step(&mut self, span: Span) -> Checked<()> {
        self.shared.steps += 1;
        if self.shared.steps > MAX_STEPS {
            return Err(
                span.mistake(format!("a query may have at most {MAX_STEPS} steps and operators"))
            );
        }
        self.check_fields(span)
    }

    fn check_fields(&self, span: Span) -> Checked<()> {
        if self.fields.known().len() > MAX_FIELDS {
            return Err(
                span.mistake(format!("a query may set, keep or drop at most {MAX_FIELDS} fields"))
            );
        }
        Ok(())
    }

    pub fn add_bytes(&mut self, bytes: usize, span: Span) -> Checked<()> {
        self.shared.added_bytes = self.shared.added_bytes.saturating_add(bytes);
        if self.shared.added_bytes > MAX_QUERY_BYTES {
            let most = MAX_QUERY_BYTES >> 20;
            return Err(span.mistake(format!(
                "saved queries and parameters may add at most {most} MiB to a query"
            )));
        }
        Ok(())
    }

    pub fn need(&mut self, need: Need, span: Span) {
        self.shared.misses += 1;
        if !self.shared.needs.iter().any(|(earlier, _)| earlier.is_same(&need)) {
            self.shared.needs.push((need, span));
        }
    }

    /// A parameter's values; `None` if it is only assumed to have some.
    pub fn values(&mut self, parameter: &Parameter, span: Span) -> Checked<Option<Vec<String>>> {
        let Parameter { name, default } = parameter;
        let bound = self.shared.calls.last_mut().and_then(|call| {
            call.asked.insert(name.clone());
            call.arguments.get(name).cloned()
        });
        if bound.is_none() {
            self.shared.asked.insert(name.clone());
        }
        let given = || self.shared.environment.parameters.get(name).cloned().map(Some);
        let values = match bound.or_else(given).or_else(|| Some(Some(vec![default.clone()?]))) {
            Some(values) => values,
            None if self.shared.assumes_parameters => None,
            None => {
                return Err(span.mistake(format!(
                    "the parameter `{name}` has no value; supply one, write a default as in \
                     `?{{{name}=*}}`, or quote text that holds `?`"
                )));
            }
        };
        self.add_bytes(values.iter().flatten().map(|value| value.len() + 1).sum(), span)?;
        Ok(values)
    }

    /// The value of a parameter where a list would mean nothing.
    pub fn one_value(&mut self, parameter: &Parameter, span: Span) -> Checked<String> {
        let mut values = self.values(parameter, span)?.unwrap_or_else(|| vec!["1".into()]);
        values.pop().filter(|_| values.is_empty()).ok_or_else(|| {
            span.mistake(format!("the parameter `{}` must have one value here", parameter.name))
        })
    }
}
