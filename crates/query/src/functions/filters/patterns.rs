//! `in`, `wildcard` and `dropEvent`

use super::{Arguments, Build, Function};
use crate::compile::Scope;
use crate::error::Checked;
use crate::filter::{self, Filter};

pub(super) const IN: Function = Function {
    name: "in",
    help: "keeps the events whose field matches one of some values, which may hold `*`",
    example: "in(level, values=[ERROR, \"WARN*\"])",
    parameters: &["field!", "values!", "ignoreCase=false"],
    build: Build::Filter(|arguments, scope| {
        let column = scope.mention(&arguments.text("field")?.node);
        Ok(filter::one_of(column, &arguments.strings("values")?, arguments.flag("ignoreCase")?))
    }),
};

pub(super) const WILDCARD: Function = Function {
    name: "wildcard",
    help: "keeps the events in which one of some fields matches a pattern; with no field it is free text",
    example: "wildcard(\"err*\", field=level, ignoreCase=true)",
    parameters: &["pattern!", "field", "ignoreCase=false", "includeEverythingOnAsterisk=false"],
    build: Build::Filter(wildcard),
};

pub(super) const DROP_EVENT: Function = Function {
    name: "dropEvent",
    help: "drops every event that reaches it",
    example: "level match { INFO => dropEvent(); * => * }",
    parameters: &[],
    build: Build::Filter(|_, _| Ok(Filter::constant(false))),
};

fn wildcard(arguments: &Arguments, scope: &mut Scope) -> Checked<Filter> {
    let (patterns, ignores_case) = (arguments.strings("pattern")?, arguments.flag("ignoreCase")?);
    if arguments.flag("includeEverythingOnAsterisk")? && patterns == ["*"] {
        return Ok(Filter::constant(true));
    }
    let fields = arguments.strings("field")?;
    if fields.is_empty() {
        return filter::free_text(&patterns, ignores_case, arguments.span, scope);
    }
    scope.add_bytes(patterns.concat().len() * (fields.len() - 1), arguments.span)?;
    let each = |field: &String| filter::one_of(scope.mention(field), &patterns, ignores_case);
    Ok(Filter::any(fields.iter().map(each).collect()))
}
