//! `lower`, `upper`, `lowercase`, `length` and `concat`

use std::sync::Arc;

use super::{Arguments, Build, Function, each_text};
use crate::batch::{Column, Kind, is_intrinsic};
use crate::compile::Scope;
use crate::error::Checked;
use crate::syntax::Spanned;
use crate::transform::{Cases, Transform, derive};

pub(super) const LOWER: Function = Function {
    name: "lower",
    help: "gives a field's text in lower case",
    example: "lower(level)",
    parameters: &["field!", "locale", "type", "as=_lower"],
    build: Build::Transform(|arguments, scope| {
        let casing = Casing::of(arguments, arguments.either("locale", "type")?)?;
        each_text(arguments, Kind::Text, scope, move |text, out| casing.write(false, text, out))
    }),
};

pub(super) const UPPER: Function = Function {
    name: "upper",
    help: "gives a field's text in upper case",
    example: "upper(service)",
    parameters: &["field!", "locale", "as=_upper"],
    build: Build::Transform(|arguments, scope| {
        let casing = Casing::of(arguments, "locale")?;
        each_text(arguments, Kind::Text, scope, move |text, out| casing.write(true, text, out))
    }),
};

pub(super) const LOWERCASE: Function = Function {
    name: "lowercase",
    help: "puts the `values`, the names (`fields`) or `both` of some fields, or of `*`, in lower case",
    example: "lowercase([level, service])",
    parameters: &["field!", "include=values", "locale"],
    build: Build::Transform(lowercase),
};

pub(super) const LENGTH: Function = Function {
    name: "length",
    help: "counts the characters in a field",
    example: "length(url)",
    parameters: &["field!", "as=_length"],
    build: Build::Transform(|arguments, scope| {
        each_text(arguments, Kind::Number, scope, |text, out| {
            let length = if text.is_ascii() {
                text.len()
            } else {
                String::from_utf8_lossy(text).chars().count()
            };
            out.extend_from_slice(itoa::Buffer::new().format(length).as_bytes());
            Some(())
        })
    }),
};

pub(super) const CONCAT: Function = Function {
    name: "concat",
    help: "joins the values of those of some fields that are there",
    example: "concat([service, level], as=key)",
    parameters: &["field!", "as=_concat"],
    build: Build::Transform(|arguments, scope| {
        let inputs = arguments.strings("field")?.iter().map(|name| scope.column(name)).collect();
        Ok(derive(inputs, arguments.target(Kind::Text, scope)?, |values, sink| {
            if !sink.can_join(values, 0) {
                return;
            }
            sink.write(0, |out| {
                values.iter().flatten().map(|value| out.extend_from_slice(value)).last()
            });
        }))
    }),
};

/// Turkish and Azerbaijani pair `I` with `ı` and `İ` with `i`. Other languages follow Unicode's general rules.
#[derive(Clone, Copy)]
struct Casing {
    is_turkic: bool,
}

impl Casing {
    fn of(arguments: &Arguments, parameter: &str) -> Checked<Casing> {
        let locale = arguments.string(parameter)?;
        Ok(Casing { is_turkic: matches!(locale.split(['_', '-']).next(), Some("tr" | "az")) })
    }

    fn write(self, is_upper: bool, text: &[u8], out: &mut Vec<u8>) -> Option<()> {
        if text.is_ascii() && !self.is_turkic {
            out.extend_from_slice(text);
            if is_upper {
                out.make_ascii_uppercase()
            } else {
                out.make_ascii_lowercase()
            }
            return Some(());
        }
        for chunk in text.utf8_chunks() {
            let text = match (is_upper, self.is_turkic) {
                (true, true) => chunk.valid().replace('i', "İ").to_uppercase(),
                (true, false) => chunk.valid().to_uppercase(),
                (false, true) => chunk.valid().replace('I', "ı").replace('İ', "i").to_lowercase(),
                (false, false) => chunk.valid().to_lowercase(),
            };
            out.extend(text.as_bytes().iter().chain(chunk.invalid()));
        }
        Some(())
    }

    fn lower_name(self, name: &str) -> String {
        let mut lower = Vec::new();
        self.write(false, name.as_bytes(), &mut lower);
        String::from_utf8_lossy(&lower).into_owned()
    }
}

fn lowercase(arguments: &Arguments, scope: &mut Scope) -> Checked<Transform> {
    let (casing, include) = (
        Casing::of(arguments, "locale")?,
        arguments.choice("include", &["values", "fields", "both"])?,
    );
    let new_name =
        move |name: &str| if include == "values" { name.into() } else { casing.lower_name(name) };
    let fields = arguments.texts("field")?;
    let mut listed = None;
    if fields.iter().any(|field| field.node == "*") {
        scope.demand(|demand| demand.everything = true);
        scope.fields.open("");
    } else {
        for field in &fields {
            let old = scope.column(&field.node);
            let new = Spanned { node: new_name(&field.node), span: field.span };
            scope.rename(&old, &new)?;
        }
        listed = Some(fields.into_iter().map(|field| field.node.into()).collect());
    }
    Ok(Transform::setting(move |batch, rows| {
        let all = || {
            batch
                .names(rows)
                .map(|names| names.into_iter().filter(|name| !is_intrinsic(name)).collect())
        };
        let names: Vec<Arc<str>> = listed.clone().map_or_else(all, Ok)?;
        for name in names {
            let cases = Cases::of(batch, &[batch.named(&name, rows)?], rows.clone())?;
            batch.remove(&name)?;
            cases.derive(
                batch,
                &[Column::text(&new_name(&name))],
                |values, sink| match values[0] {
                    Some(text) if include == "fields" => sink.put(0, text),
                    text => sink.write(0, |out| casing.write(false, text?, out)),
                },
            )?;
        }
        Ok(())
    }))
}
