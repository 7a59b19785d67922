//! `join` and `defineTable`

use std::sync::Arc;

use super::index::{Finder, Index, Joining};
use super::{Arguments, Build, Function, paired, position, unknown};
use crate::batch::Kind;
use crate::compile::{self, Scope, Step};
use crate::environment::{Need, Subquery};
use crate::error::Checked;
use crate::functions::aggregates::sort::{MAX_ROWS, ranked};
use crate::functions::fields::select::selection;
use crate::lookup::Lookup;
use crate::plan::{Parts, Plan};
use crate::ranking::Order;
use crate::syntax::{ExprKind, Spanned, StepKind, Text};
use crate::time::parse_time;
use crate::transform::Transform;

/// Each is a search of its own.
const MAX_SUBQUERIES: usize = 16;

pub(super) const JOIN: Function = Function {
    name: "join",
    help: "keeps the events that match a row of a subquery, or all with `mode=left`, and adds fields of that row",
    example: "join({level=ERROR | groupBy(service, function=count(as=errors))}, field=service, include=errors)",
    parameters: &[
        "query!",
        "field!",
        "key",
        "include",
        "mode=inner",
        "max=1",
        "limit=100000",
        "start",
        "end",
        "repo",
        "view",
        "live=false",
    ],
    build: Build::Test(join),
};

pub(super) const DEFINE_TABLE: Function = Function {
    name: "defineTable",
    help: "runs a subquery, and names its rows for `match` and `readFile`",
    example: "defineTable({level=ERROR}, name=failed, include=[client]) | match(failed, field=client)",
    parameters: &["query!", "name!", "include!", "start", "end", "view"],
    build: Build::Transform(|arguments, scope| {
        let include = arguments.texts("include")?;
        let kept = include.iter().all(|name| name.node != "*").then_some(&include[..]);
        let table = rows(arguments, kept, MAX_ROWS, "view", scope)?;
        scope.shared.tables.insert(arguments.string("name")?, table);
        Ok(Transform::NOTHING)
    }),
};

fn join(arguments: &Arguments, scope: &mut Scope) -> Checked<Transform> {
    if arguments.flag("live")? {
        return Err(arguments
            .span
            .mistake("a subquery runs once, before the search; leave out `live=true`"));
    }
    let ((fields, keys), include) = (paired(arguments, "key", scope)?, arguments.texts("include")?);
    let keeps_misses = arguments.choice("mode", &["inner", "left"])? == "left";
    let (most_rows, limit) =
        (arguments.count("max", 1..=MAX_ROWS)?, arguments.count("limit", 1..=MAX_ROWS)?);
    let kept = [&keys[..], &include].concat();
    let Some(table) =
        rows(arguments, Some(&kept), limit, arguments.either("repo", "view")?, scope)?
    else {
        return Ok(unknown(scope));
    };
    let keys = keys.iter().map(|key| position(&table, key)).collect::<Checked<Vec<_>>>()?;
    let included: Vec<_> = include.iter().map(|name| position(&table, name).ok()).collect();
    let output = |(name, column): (&Text, &Option<usize>)| {
        scope.set(name, column.map_or(Kind::Text, |at| table.columns[at].kind))
    };
    let outputs = include.iter().zip(&included).map(output).collect::<Checked<_>>()?;
    let finder = Finder::exact(&table, &keys, false, (0..table.row_count()).rev());
    let joining = Joining { included, outputs, keeps_misses, fills_gaps: true, most_rows };
    Ok(Index { table, keys, ignores_case: false, finder }.step(fields, joining, scope))
}

/// The first `limit` rows of the call's `query`, if it has run. If not, it is asked for.
fn rows(
    arguments: &Arguments,
    kept: Option<&[Text]>,
    limit: usize,
    repository: &str,
    scope: &mut Scope,
) -> Checked<Option<Arc<Lookup>>> {
    let written = match arguments.given("query") {
        Some(Spanned { node: ExprKind::Pipe(steps), .. }) => &steps[..],
        Some(Spanned { node: ExprKind::Saved(call), span }) => {
            &[Spanned { node: StepKind::Saved(call.clone()), span: *span }]
        }
        other => {
            return Err(other
                .map_or(arguments.span, |query| query.span)
                .mistake("expected a query in `{ }`"));
        }
    };
    let (number, misses) = (scope.shared.subqueries, scope.shared.misses);
    if number == MAX_SUBQUERIES {
        return Err(arguments
            .span
            .mistake(format!("a query may have at most {MAX_SUBQUERIES} subqueries")));
    }
    scope.shared.subqueries += 1;
    let time = |name| {
        let checked = |text: Text| match parse_time(&text.node, 0) {
            Ok(_) => Ok(text.node),
            Err(error) => Err(text.span.mistake(error.to_string())),
        };
        arguments.optional_text(name)?.map(checked).transpose()
    };
    let (start, end) = (time("start")?, time("end")?);
    let repository = arguments.optional_text(repository)?.map(|name| name.node);

    let (mut inner, mut steps) = (Scope::new(scope.shared), Vec::new());
    written.iter().try_for_each(|step| compile::step(step, &mut inner, &mut steps))?;
    let order = Order { keys: Vec::new(), limit, reports_as: Some(arguments.function_name()) };
    steps.push(Step::Sort(ranked(order, &mut inner)));
    steps.extend(kept.map(|names| Step::Transform(selection(names, &mut inner))));
    let plan = Plan::new(Parts::new(steps, inner));

    if let Some((table, warnings)) = scope.shared.environment.answers.get(&number) {
        scope.shared.warnings.extend_from_slice(warnings);
        return Ok(Some(table.clone()));
    }
    // One that lacks something itself is asked for once it has that.
    if scope.shared.misses == misses {
        scope.need(
            Need::Subquery(Subquery { plan, repository, start, end, number }),
            arguments.span,
        );
    }
    Ok(None)
}
