//! Functions that drop events.

mod conditions;
mod patterns;
mod regex;
pub(super) mod subnets;

use super::{Arguments, Build, Function};

pub(super) const ALL: &[&Function] = &[
    &conditions::ARRAY_CONTAINS,
    &conditions::ARRAY_REGEX,
    &subnets::CIDR,
    &patterns::DROP_EVENT,
    &patterns::IN,
    &regex::REGEX,
    &conditions::TEST,
    &conditions::TEXT_CONTAINS,
    &patterns::WILDCARD,
];
