//! `lower`, `upper`, `lowercase`, `length` and `concat`

use std::sync::Arc;

use kerf_segment::{Mask, Strings};

use super::{Arguments, Build, Function};
use crate::batch::{Coded, Column, Kind, Vector, is_intrinsic};
use crate::compile::Scope;
use crate::error::Checked;
use crate::row::lossy;
use crate::syntax::Spanned;
use crate::transform::{Expression, Transform, derive};

pub(super) const LOWER: Function = Function {
    name: "lower",
    help: "gives a field's text in lower case",
    example: "lower(level)",
    parameters: &["field!", "locale", "type", "as=_lower"],
    build: Build::Value(|arguments, scope| {
        Casing::of(arguments, arguments.either("locale", "type")?)?
            .of_field(false, arguments, scope)
    }),
};

pub(super) const UPPER: Function = Function {
    name: "upper",
    help: "gives a field's text in upper case",
    example: "upper(service)",
    parameters: &["field!", "locale", "as=_upper"],
    build: Build::Value(|arguments, scope| {
        Casing::of(arguments, "locale")?.of_field(true, arguments, scope)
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
    build: Build::Value(|arguments, scope| {
        let column = arguments.column("field", scope)?;
        Ok(Expression::new(Kind::Number, move |batch, rows| {
            let (rows, coded) = batch.vector(&column, rows)?.texts(rows)?;
            let texts = coded.entries.iter();
            let lengths: Vec<i64> = match coded.entries.is_ascii() {
                true => texts.map(|text| text.len() as i64).collect(),
                false => texts.map(|text| lossy(text).chars().count() as i64).collect(),
            };
            Ok(Vector::integers(rows, coded.by_row(&lengths)))
        }))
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

    fn of_field(
        self,
        is_upper: bool,
        arguments: &Arguments,
        scope: &mut Scope,
    ) -> Checked<Expression> {
        let column = arguments.column("field", scope)?;
        Ok(Expression::new(Kind::Text, move |batch, rows| {
            Ok(self.of_vector(is_upper, &batch.vector(&column, rows)?, rows)?)
        }))
    }

    fn of_vector(
        self,
        is_upper: bool,
        vector: &Vector,
        rows: &Mask,
    ) -> kerf_segment::Result<Vector> {
        let (rows, Coded { codes, entries }) = vector.texts(rows)?;
        let entries = match (entries.is_ascii() && !self.is_turkic, is_upper) {
            (true, true) => entries.map_bytes(u8::to_ascii_uppercase),
            (true, false) => entries.map_bytes(u8::to_ascii_lowercase),
            (false, _) => {
                let mut changed = Strings::new();
                entries
                    .iter()
                    .for_each(|text| changed.push_with(|out| self.write(is_upper, text, out)));
                changed
            }
        };
        Ok(Vector::of_codes(&rows, Coded { codes, entries: entries.into() }))
    }

    fn write(self, is_upper: bool, text: &[u8], out: &mut Vec<u8>) {
        if text.is_ascii() && !self.is_turkic {
            return match is_upper {
                true => out.extend(text.iter().map(u8::to_ascii_uppercase)),
                false => out.extend(text.iter().map(u8::to_ascii_lowercase)),
            };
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
            let new = Column::text(&new_name(&name));
            let mut vector = batch.named(&name, rows)?;
            if include != "fields" && batch.demand.wants(&new.name) {
                vector = casing.of_vector(false, &vector, rows)?;
            }
            batch.remove(&name)?;
            batch.assign(&new, vector, rows)?;
        }
        Ok(())
    }))
}
