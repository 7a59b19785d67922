//! The functions. Each is one file that declares a [`Function`], and one entry in [`FUNCTIONS`].

mod arguments;
mod avg;
mod count;
mod distinct;
mod extreme;
mod group_by;
mod head_tail;
mod percentile;
mod select;
mod sketch;
mod sort;
mod stats;
mod sum;
mod time_chart;
mod top;

use std::mem;

use crate::aggregate::Aggregate;
use crate::compile::{Scope, Step};
use crate::error::Checked;
use crate::syntax::{Call, Text};
use arguments::Arguments;
pub(crate) use stats::list;

const FUNCTIONS: &[&Function] = &[
    &avg::AVG,
    &count::COUNT,
    &group_by::GROUP_BY,
    &head_tail::HEAD,
    &extreme::MAX,
    &extreme::MIN,
    &percentile::PERCENTILE,
    &select::SELECT,
    &sort::SORT,
    &stats::STATS,
    &sum::SUM,
    &head_tail::TAIL,
    &time_chart::TIME_CHART,
    &top::TOP,
];

/// Common functions of LogScale that do not run here. Naming one is no slip of the keys.
const UNSUPPORTED: &str = "array:contains base64Decode bucket cidr coalesce collect concat \
    concatArray createEvents default defineTable drop dropEvent eval fieldstats findTimestamp \
    format formatDuration formatTime if in join kvParse length lower lowercase match now parseCsv \
    parseJson parseTimestamp parseUrl range readFile regex rename replace round sankey \
    selectFromMax selectFromMin selectLast split splitString stdDev table test text:contains \
    unit:convert upper urlDecode wildcard";

pub(crate) struct Function {
    pub name: &'static str,
    /// What it does, to follow its name in a sentence.
    help: &'static str,
    example: &'static str,
    /// Names, each with `=default` or a final `!` for required where that applies. The first may go unnamed.
    parameters: &'static [&'static str],
    build: Build,
}

enum Build {
    /// It can also stand in a list of functions.
    Aggregate(fn(&Arguments, &mut Scope) -> Checked<Aggregate>),
    Step(fn(&Arguments, &mut Scope) -> Checked<Step>),
}

pub(crate) fn find(name: &Text) -> Checked<&'static Function> {
    let written = &name.node;
    if let Some(function) = FUNCTIONS.iter().find(|f| f.name.eq_ignore_ascii_case(written)) {
        return Ok(function);
    }
    let names = || FUNCTIONS.iter().map(|function| function.name);
    let all = names().collect::<Vec<_>>().join(", ");
    let is_known = UNSUPPORTED.split(' ').any(|known| known.eq_ignore_ascii_case(written));
    Err(name.span.mistake(match nearest(written, names()) {
        _ if is_known => format!("`{written}` is not supported; the functions are {all}"),
        Some(near) => format!("unknown function `{written}`; did you mean `{near}`?"),
        None => format!("unknown function `{written}`; expected one of {all}"),
    }))
}

/// The name that `written` is most likely a slip for.
fn nearest<'a>(written: &str, names: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let written = written.to_lowercase();
    let distances = names.map(|name| (strsim::osa_distance(&written, &name.to_lowercase()), name));
    distances.filter(|(slips, name)| *slips <= name.len().div_ceil(3)).min().map(|(_, name)| name)
}

/// A call that is a step of its own. `target` is the `x` of `x := f()`.
pub(crate) fn step(call: &Call, target: Option<&Text>, scope: &mut Scope) -> Checked<Step> {
    let function = find(&call.name)?;
    let arguments = Arguments::bind(function, call, target)?;
    match function.build {
        Build::Step(build) => build(&arguments, scope),
        Build::Aggregate(build) => {
            Ok(Step::Aggregate(build(&arguments, scope)?, mem::take(&mut scope.reads)))
        }
    }
}

/// A call inside another function or a list.
fn nested(call: &Call, target: Option<&Text>, scope: &mut Scope) -> Checked<Aggregate> {
    let function = find(&call.name)?;
    let Build::Aggregate(build) = function.build else {
        let message = format!("`{}` is not supported inside a function or a list", function.name);
        return Err(call.name.span.mistake(message));
    };
    let was_nested = mem::replace(&mut scope.is_nested, true);
    let aggregate = build(&Arguments::bind(function, call, target)?, scope);
    scope.is_nested = was_nested;
    aggregate
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_example_compiles_and_the_manual_has_every_parameter() {
        let manual = include_str!("../../../../docs/query-language.md");
        for function in FUNCTIONS {
            assert_eq!(crate::Plan::compile(function.example).err(), None);
            let start = format!("| `{}` |", function.name);
            let line = manual.lines().find(|line| line.starts_with(&start)).expect(function.name);
            for parameter in function.parameters {
                let written = format!("`{}`", parameter.trim_end_matches('!'));
                assert!(line.contains(&written), "{line} lacks {written}");
            }
        }
    }
}
