//! The declarations, for the editor's completion and for `docs/functions.md`.

use serde::Serialize;

use super::FAMILIES;
use super::arguments::name_of;

/// A function of the query language.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct FunctionInfo {
    /// Its name, which a query may write in any case.
    pub name: &'static str,
    /// The heading that it is listed under.
    pub family: &'static str,
    /// What it does, to follow its name in a sentence.
    pub help: &'static str,
    /// A query that uses it.
    pub example: &'static str,
    /// Its parameters. The name of the first may be left out.
    pub parameters: Vec<ParameterInfo>,
}

/// A parameter of a function.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct ParameterInfo {
    /// Its name.
    pub name: &'static str,
    /// Its value when none is given.
    pub default: Option<&'static str>,
    /// Whether a call must give it.
    pub required: bool,
}

/// Every function, family by family.
pub fn functions() -> Vec<FunctionInfo> {
    let parameter = |written: &&'static str| ParameterInfo {
        name: name_of(written),
        default: written.split_once('=').map(|(_, default)| default),
        required: written.ends_with('!'),
    };
    let families = FAMILIES.iter().flat_map(|&(family, functions)| {
        functions.iter().map(move |function| FunctionInfo {
            name: function.name,
            family,
            help: function.help,
            example: function.example,
            parameters: function.parameters.iter().map(parameter).collect(),
        })
    });
    families.collect()
}

/// The text of `docs/functions.md`.
pub fn functions_markdown() -> String {
    let mut page = String::from(
        "# Functions\n\n\
         The name of a function's first parameter may be left out. Those in **bold** are required, and `=` gives a default.\n\
         [The query language](query-language.md) covers the rest.\n\n\
         This page is written by `cargo run -p kerf-query --example functions > docs/functions.md`.\n",
    );
    let parameter = |parameter: &ParameterInfo| match parameter.default {
        _ if parameter.required => format!("**`{}`**", parameter.name),
        Some(default) => format!("`{}={}`", parameter.name, default.replace('\n', "\\n")),
        None => format!("`{}`", parameter.name),
    };
    for family in functions().chunk_by(|a, b| a.family == b.family) {
        page += &format!(
            "\n## {}\n\n| Function | What it does | Parameters | Example |\n| --- | --- | --- | --- |\n",
            family[0].family
        );
        for FunctionInfo { name, help, example, parameters, .. } in family {
            let parameters: Vec<_> = parameters.iter().map(parameter).collect();
            let help = help[..1].to_uppercase() + &help[1..];
            let example = example.replace('|', "\\|");
            page += &format!("| `{name}` | {help} | {} | `{example}` |\n", parameters.join(", "));
        }
    }
    page
}
