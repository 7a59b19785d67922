//! `sankey`

use super::group_by::{self, ALL_GROUPS, GroupBy};
use super::{Arguments, Build, Function, count, pipe};
use crate::aggregate::Aggregate;
use crate::batch::Column;
use crate::compile::{Scope, Step};
use crate::error::Checked;
use crate::filter::{Filter, Test};

pub(super) const SANKEY: Function = Function {
    name: "sankey",
    help: "weighs the flow from each value of one field to each value of another",
    example: "sankey(source=service, target=level, weight=sum(bytes))",
    parameters: &["source!", "target!", "weight=count()"],
    build: Build::Steps(build),
};

fn build(arguments: &Arguments, scope: &mut Scope) -> Checked<Vec<Step>> {
    let ends = [arguments.column("source", scope)?, arguments.column("target", scope)?];
    let has_both = scope.filtered(Filter::all(
        ends.iter().map(|end| Filter::Field(end.clone(), Test::Present)).collect(),
    ));
    let weight = match arguments.given("weight") {
        Some(weight) => pipe::member(weight, scope)?,
        None => count::events(Some("weight")),
    };
    if weight.columns.len() != 1 || weight.others.is_some() {
        return Err(arguments.span.mistake("`weight` must be an aggregate that gives one value"));
    }
    let (keys, _) = group_by::keys(&ends, scope);
    let named =
        |(name, end): (&str, &Column)| Column { name: name.into(), kind: end.copied_kind() };
    let columns =
        ["source", "target"].into_iter().zip(&ends).map(named).chain([Column::number("weight")]);
    let guarded = Some(ends.iter().map(|end| end.name.to_string()).collect());
    let start = move || GroupBy {
        guarded: Option::clone(&guarded),
        ..GroupBy::new(&keys, &weight, ALL_GROUPS)
    };
    let aggregate = Aggregate::new(columns.collect(), start);
    Ok(vec![Step::Transform(has_both), Step::aggregate(aggregate, arguments.span, scope)?])
}
