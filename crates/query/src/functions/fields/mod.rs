//! Functions that keep, move and choose among fields.

mod arrays;
pub(super) mod select;
pub(super) mod values;

use super::{Arguments, Build, Function};

pub(super) const ALL: &[&Function] = &[
    &arrays::LENGTH,
    &values::COALESCE,
    &arrays::CONCAT_ARRAY,
    &values::DEFAULT,
    &select::DROP,
    &values::EVAL,
    &values::IF,
    &select::RENAME,
    &select::SELECT,
    &values::SET_FIELD,
    &arrays::SPLIT,
];
