//! `test`, `text:contains`, `array:contains` and `array:regex`

use kerf_segment::{Mask, Number};
use memchr::memmem;

use super::{Arguments, Build, Function};
use crate::batch::element;
use crate::compile::Scope;
use crate::error::Checked;
use crate::filter::{self, Filter, Matcher, Test};
use crate::syntax::ExprKind;
use crate::transform::{Cases, Transform, truth};

pub(super) const TEST: Function = Function {
    name: "test",
    help: "keeps the events for which an expression is true",
    example: "test(bytes > duration_ms * 2)",
    parameters: &["expression!"],
    build: Build::Test(|arguments, scope| {
        let expression = arguments.expression("expression", scope)?;
        Ok(Transform::new(move |batch, rows| {
            Ok(truth(&expression.evaluate(batch, &rows)?, &rows)?)
        }))
    }),
};

pub(super) const TEXT_CONTAINS: Function = Function {
    name: "text:contains",
    help: "keeps the events in which one expression's text holds another's",
    example: "text:contains(url, substring=\"/api\")",
    parameters: &["string!", "substring!"],
    build: Build::Test(text_contains),
};

pub(super) const ARRAY_CONTAINS: Function = Function {
    name: "array:contains",
    help: "keeps the events whose array has an element equal to a value",
    example: "array:contains(\"tags[]\", value=beta)",
    parameters: &["array!", "value!"],
    build: Build::Test(|arguments, scope| {
        any_element(Test::Equal(arguments.string("value")?.into()), arguments, scope)
    }),
};

pub(super) const ARRAY_REGEX: Function = Function {
    name: "array:regex",
    help: "keeps the events whose array has an element that matches a regex",
    example: "array:regex(\"tags[]\", regex=\"^BETA\", flags=i)",
    parameters: &["array!", "regex!", "flags"],
    build: Build::Test(|arguments, scope| {
        any_element(
            Test::Match(filter::regex_matcher(&arguments.regex("regex")?, scope)?),
            arguments,
            scope,
        )
    }),
};

fn text_contains(arguments: &Arguments, scope: &mut Scope) -> Checked<Transform> {
    let written =
        ["string", "substring"].map(|name| arguments.given(name).map(|given| &given.node));
    if let [Some(ExprKind::Word(field)), Some(ExprKind::String(text))] = written
        && Number::parse(field.as_bytes()).is_none()
    {
        let test = Test::Match(Matcher::substring(text.as_bytes()));
        return Ok(scope.filtered(Filter::Field(scope.mention(field), test)));
    }
    let (text, part) =
        (arguments.expression("string", scope)?, arguments.expression("substring", scope)?);
    Ok(Transform::new(move |batch, rows| {
        let vectors = [text.evaluate(batch, &rows)?, part.evaluate(batch, &rows)?];
        Cases::of(batch, &vectors, rows)?.derive(batch, &[], |values, sink| {
            if values[0].zip(values[1]).and_then(|(text, part)| memmem::find(text, part)).is_none()
            {
                sink.reject();
            }
        })
    }))
}

fn any_element(test: Test, arguments: &Arguments, scope: &mut Scope) -> Checked<Transform> {
    let array = scope.array(&arguments.text("array")?.node);
    scope.imply(Filter::Field(scope.mention(&element(&array, 0)), Test::Present));
    Ok(Transform::new(move |batch, rows| {
        let mut found = Mask::none(rows.len());
        for (reaching, element) in batch.elements(&array, &rows)? {
            found.or(&test.rows(&element, reaching)?);
        }
        Ok(found)
    }))
}
