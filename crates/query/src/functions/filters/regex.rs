//! `regex`

use super::{Arguments, Build, Function};
use crate::compile::Scope;
use crate::error::Checked;
use crate::filter::{self, Extractor, Filter, Test};
use crate::transform::Transform;

pub(super) const REGEX: Function = Function {
    name: "regex",
    help: "keeps the events whose field matches a regex, and sets a field for each named group",
    example: r#"regex("^/(?<section>\w+)", field=url)"#,
    parameters: &[
        "regex!",
        "field=@rawstring",
        "flags=m",
        "strict=true",
        "repeat=false",
        "limit=100",
    ],
    build: Build::Test(build),
};

fn build(arguments: &Arguments, scope: &mut Scope) -> Checked<Transform> {
    let (regex, field) = (arguments.regex("regex")?, arguments.text("field")?.node);
    let is_strict = arguments.flag("strict")?;
    let repeats = arguments.flag("repeat")? || regex.flags.node.contains('g');
    let limit = arguments.count("limit", 1..=i32::MAX as usize)?;
    if is_strict && !repeats && !filter::has_names(&regex) {
        let test = Test::Match(filter::regex_matcher(&regex, scope)?);
        return Ok(scope.filtered(Filter::Field(scope.mention(&field), test)));
    }
    Extractor::new(&regex, scope)?.step(
        scope.column(&field),
        is_strict,
        if repeats { limit } else { 1 },
        scope,
    )
}
