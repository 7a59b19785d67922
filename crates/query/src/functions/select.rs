//! `select`

use super::{Build, Function};
use crate::compile::Step;

pub(super) const SELECT: Function = Function {
    name: "select",
    help: "keeps only some fields",
    example: "select([@timestamp, level, message])",
    parameters: &["fields!"],
    build: Build::Step(|arguments, scope| Ok(Step::Select(arguments.columns("fields", scope)?))),
};
