//! Functions from texts and numbers to others.

mod decode;
mod format;
mod numbers;
mod replace;
mod simple;
pub(super) mod units;

use super::{Arguments, Build, Function};
use crate::batch::Kind;
use crate::compile::Scope;
use crate::error::Checked;
use crate::transform::{Transform, derive};

pub(super) const ALL: &[&Function] = &[
    &decode::BASE64_DECODE,
    &simple::CONCAT,
    &format::FORMAT,
    &simple::LENGTH,
    &simple::LOWER,
    &simple::LOWERCASE,
    &numbers::ABS,
    &numbers::CEIL,
    &numbers::FLOOR,
    &numbers::PARSE_INT,
    &replace::REPLACE,
    &numbers::ROUND,
    &replace::SPLIT_STRING,
    &units::CONVERT,
    &simple::UPPER,
    &decode::URL_DECODE,
];

/// A step that sets `as` to what `write` makes of `field`, where both give something.
pub(super) fn each_text(
    arguments: &Arguments,
    kind: Kind,
    scope: &mut Scope,
    write: impl Fn(&[u8], &mut Vec<u8>) -> Option<()> + Send + Sync + 'static,
) -> Checked<Transform> {
    let input = vec![arguments.column("field", scope)?];
    Ok(derive(input, arguments.target(kind, scope)?, move |values, sink| {
        sink.write(0, |out| write(values[0]?, out))
    }))
}
