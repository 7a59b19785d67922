//! Writes query text for a page, so that a click can change a query and a log's text never becomes syntax.

use serde::Deserialize;

use crate::error::QueryError;
use crate::{Environment, Placement, Plan, syntax};

/// A name or a value as a query spells it: in quotes, unless it is a plain word.
pub fn quoted(text: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "_.#@".contains(c);
    let is_keyword = ["and", "or", "not", "like", "match", "case", "true", "false"]
        .iter()
        .any(|keyword| text.eq_ignore_ascii_case(keyword));
    if !text.is_empty() && text.chars().all(is_plain) && !is_keyword {
        return text.to_owned();
    }
    format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n"))
}

/// The filter for the events whose `field` is exactly `value`, or for all the others.
pub fn condition(field: &str, value: &str, is_excluded: bool) -> String {
    let operator = if is_excluded { "!=" } else { "=" };
    // A star is a wildcard even in quotes, an editor changes control characters, and U+FFFD stands for unknown bytes.
    let needs_regex = |c: char| c == '*' || c.is_control() || c == char::REPLACEMENT_CHARACTER;
    if !value.contains(needs_regex) {
        return format!("{}{operator}{}", quoted(field), quoted(value));
    }
    let spelled = |c: char| match c {
        char::REPLACEMENT_CHARACTER => r"(?-u:[\x80-\xff]{1,3})".to_owned(),
        _ if c.is_control() => format!(r"\x{{{:x}}}", u32::from(c)),
        _ if c == '/' || regex_syntax::is_meta_character(c) => format!(r"\{c}"),
        _ => c.to_string(),
    };
    format!("{}{operator}/^{}$/", quoted(field), value.chars().map(spelled).collect::<String>())
}

/// Where a value was shown.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Origin {
    /// Among the fields of the query's events.
    Events,
    /// In its answer, as text.
    Text,
    /// In its answer, as a number that it has computed.
    Number,
}

fn only_hides(step: &syntax::Step) -> bool {
    let hides = |name: &str| ["select", "drop"].iter().any(|own| name.eq_ignore_ascii_case(own));
    matches!(&step.node, syntax::StepKind::Call(call) if hides(&call.name.node))
}

/// A query, cut where its events end and its first aggregate begins.
pub struct Draft<'a> {
    query: &'a str,
    plan: Plan,
    steps: Vec<syntax::Span>,
    /// How many of the steps work on events, less any at their end that only hide fields.
    early_steps: usize,
}

impl<'a> Draft<'a> {
    /// Checks a query as [`Plan::outline`] does.
    pub fn new(query: &'a str) -> Result<Self, QueryError> {
        let plan = Plan::outline(query, &Environment::default())?;
        let steps = syntax::parse(query)?;
        let is_early = |(_, placement): &&(String, Placement)| *placement != Placement::Aggregate;
        let early = &steps[..plan.steps().iter().take_while(is_early).count()];
        let early_steps =
            early.iter().rposition(|step| !only_hides(step)).map_or(0, |last| last + 1);
        Ok(Self { early_steps, query, plan, steps: steps.iter().map(|step| step.span).collect() })
    }

    /// The query for the events that go into the first aggregate. Further steps can follow it after a `|`.
    pub fn events(&self) -> &'a str {
        self.steps[..self.early_steps].last().map_or("*", |last| &self.query[..last.end])
    }

    /// The query with a [`condition`] added: on its events, unless it is an aggregate that makes the field.
    pub fn narrowed(&self, field: &str, value: &str, is_excluded: bool, origin: Origin) -> String {
        let (query, condition) = (self.query, condition(field, value, is_excluded));
        let is_late =
            origin == Origin::Number || origin == Origin::Text && self.is_made_late(field);
        let before = if is_late { self.steps.len() } else { self.early_steps };
        match (self.steps[..before].last(), self.steps.first()) {
            (Some(last), _) => {
                format!("{} | {condition}{}", &query[..last.end], &query[last.end..])
            }
            (None, Some(first)) => {
                format!("{}{condition} | {}", &query[..first.start], &query[first.start..])
            }
            (None, None) => condition,
        }
    }

    fn is_made_late(&self, field: &str) -> bool {
        let has = |names: &[std::sync::Arc<str>]| names.iter().any(|name| &**name == field);
        let events = Plan::outline(self.events(), &Environment::default());
        let is_set_early = events.is_ok_and(|events| has(&events.parts.set_fields));
        let is_computed =
            has(self.plan.columns().unwrap_or_default()) && !has(self.plan.stored_fields());
        !is_set_early && (is_computed || has(&self.plan.parts.set_fields))
    }
}
