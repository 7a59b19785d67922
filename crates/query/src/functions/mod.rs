//! The functions. Each is declared once, as a [`Function`] in its file, and listed in its folder's `ALL`.
//! Argument checks, error messages, `docs/functions.md` and the editor's completion all come from that.

mod aggregates;
mod arguments;
mod bytes;
pub(crate) mod catalog;
mod fields;
mod filters;
mod parsing;
mod tables;
mod text;
mod times;

use crate::aggregate::Aggregate;
use crate::batch::{Column, Kind};
use crate::compile::{Scope, Step};
use crate::error::{Checked, nearest};
use crate::filter::Filter;
use crate::syntax::{Call, Span, Spanned, Text};
use crate::transform::{Expression, Transform};
pub(crate) use aggregates::stats::list;
use arguments::Arguments;
pub(crate) use arguments::elements;

const FAMILIES: [(&str, &[&Function]); 7] = [
    ("Aggregates", aggregates::ALL),
    ("Filters", filters::ALL),
    ("Fields and expressions", fields::ALL),
    ("Text and numbers", text::ALL),
    ("Parsing", parsing::ALL),
    ("Time", times::ALL),
    ("Tables and subqueries", tables::ALL),
];

/// Functions of LogScale that Kerf lacks. Naming one is no slip of the keys.
const MISSING: &str = "accumulate asn callFunction communityId copyEvent correlate counterAsRate \
    eventFieldCount eventInternals eventSize fieldset geohash getField hash hashMatch hashRewrite \
    ipLocation linReg neighbor parseCEF parseFixedWidth parseHexString parseLEEF parseUri parseXml \
    partition rdns reverseDns sample selfJoin selfJoinFilter series session shannonEntropy \
    slidingTimeWindow slidingWindow stripAnsiCodes subnet tokenHash transpose window worldMap writeJson";

/// What a function's result is called while an expression reads it. No query can spell it.
const RESULT: &str = "\0result";

pub(crate) struct Function {
    pub name: &'static str,
    /// What it does, to follow its name in a sentence.
    help: &'static str,
    example: &'static str,
    /// Names, each with `=default` or a final `!` for required where that applies. The first may go unnamed.
    parameters: &'static [&'static str],
    build: Build,
}

type Builder<T> = fn(&Arguments, &mut Scope) -> Checked<T>;

enum Build {
    /// It can also stand in a list of functions.
    Aggregate(Builder<Aggregate>),
    /// A test of fields, which can be negated and can prune.
    Filter(Builder<Filter>),
    /// Another step that drops rows. It can be negated.
    Test(Builder<Transform>),
    /// A value, which a step assigns to `as`.
    Value(Builder<Expression>),
    /// A step that sets fields.
    Transform(Builder<Transform>),
    Steps(Builder<Vec<Step>>),
    /// Each argument assigns to the field that it names.
    Assignments,
}

fn all() -> impl Iterator<Item = &'static Function> {
    FAMILIES.iter().flat_map(|(_, functions)| functions.iter().copied())
}

fn find(name: &Text) -> Checked<&'static Function> {
    let written = &name.node;
    if let Some(function) = all().find(|f| f.name.eq_ignore_ascii_case(written)) {
        return Ok(function);
    }
    let is_known = MISSING.split(' ').any(|known| known.eq_ignore_ascii_case(written));
    Err(name.span.mistake(match nearest(written, all().map(|function| function.name)) {
        _ if is_known => format!("the function `{written}` is missing from Kerf"),
        Some(near) => format!("unknown function `{written}`; did you mean `{near}`?"),
        None => format!("unknown function `{written}`; it is missing from Kerf, or misspelled"),
    }))
}

/// Whether `x := f()` means `f(as=x)`. Otherwise the call is an expression.
pub(crate) fn takes_target(call: &Call) -> Checked<bool> {
    Ok(!matches!(find(&call.name)?.build, Build::Filter(_) | Build::Test(_)))
}

/// A call that is a step of its own. `target` is the `x` of `x := f()`.
pub(crate) fn step(call: &Call, target: Option<&Text>, scope: &mut Scope) -> Checked<Vec<Step>> {
    let function = find(&call.name)?;
    let mut bind = || Arguments::bind(function, call, target, scope);
    let transform = match function.build {
        Build::Steps(build) => return build(&bind()?, scope),
        Build::Aggregate(build) => {
            let aggregate = build(&bind()?, scope)?;
            return Ok(vec![Step::aggregate(aggregate, call.name.span, scope)?]);
        }
        Build::Filter(build) => build(&bind()?, scope).map(|filter| scope.filtered(filter))?,
        Build::Test(build) | Build::Transform(build) => build(&bind()?, scope)?,
        Build::Value(build) => {
            let arguments = bind()?;
            build(&arguments, scope)?.assigned_to(&arguments.target_name()?, scope)?
        }
        Build::Assignments => fields::values::assignments(call, target, scope)?,
    };
    Ok(vec![Step::Transform(transform)])
}

/// `!f()`
pub(crate) fn negated(call: &Call, span: Span, scope: &mut Scope) -> Checked<Transform> {
    let function = find(&call.name)?;
    match function.build {
        Build::Filter(build) => {
            let filter = build(&Arguments::bind(function, call, None, scope)?, scope)?;
            Ok(scope.filtered(Filter::Not(Box::new(filter))))
        }
        Build::Test(_) => Ok(aside(call, None, scope)?.0.negated()),
        _ => {
            Err(span.mistake(format!("`{}` is no filter, so it cannot be negated", function.name)))
        }
    }
}

/// A call inside an expression.
pub(crate) fn value(call: &Call, scope: &mut Scope) -> Checked<Expression> {
    let (function, span) = (find(&call.name)?, call.name.span);
    match function.build {
        Build::Value(build) => build(&Arguments::bind(function, call, None, scope)?, scope),
        Build::Filter(_) | Build::Test(_) => Ok(Expression::passes(aside(call, None, scope)?.0)),
        Build::Transform(_)
            if function.parameters.iter().any(|p| arguments::name_of(p) == "as") =>
        {
            let (transform, kind) =
                aside(call, Some(&Spanned { node: RESULT.into(), span }), scope)?;
            if matches!(kind, Kind::Stored | Kind::Dropped) {
                return Err(span.mistake(format!(
                    "`{}` gives several values, so it must be a step of its own",
                    function.name
                )));
            }
            scope.read(&Column::text(RESULT));
            Ok(Expression::new(kind, move |batch, rows| {
                let mut fork = batch.fork();
                transform.apply(&mut fork, rows.clone())?;
                Ok(fork.named(RESULT, rows)?)
            }))
        }
        _ => Err(span.mistake(format!(
            "`{}` gives no single value, so it must be a step of its own",
            function.name
        ))),
    }
}

/// A call whose effects are forgotten, and the kind of its [`RESULT`].
fn aside(call: &Call, target: Option<&Text>, scope: &mut Scope) -> Checked<(Transform, Kind)> {
    scope.aside(|scope| {
        let (transform, _) = crate::compile::split(step(call, target, scope)?);
        let result = scope.fields.known().iter().find(|column| &*column.name == RESULT);
        Ok((transform, result.map_or(Kind::Dropped, |column| column.kind)))
    })
}
