//! What a query may ask of its surroundings. This crate reads nothing itself: it says what it lacks.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::lookup::Lookup;
use crate::plan::Plan;
use crate::row::Table;
use crate::time::{TimeError, parse_time};

/// What the caller supplies to [`Plan::prepare`].
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Environment {
    /// The values of each `?name`. They are never read as query text.
    pub parameters: BTreeMap<String, Vec<String>>,
    /// The text of each `$name()`.
    pub saved_queries: BTreeMap<String, String>,
    /// The files of `match`, `cidr` and `readFile`.
    pub files: BTreeMap<String, Arc<Lookup>>,
    /// The time at which the search began, in nanoseconds since the epoch.
    pub now: i64,
    /// Whether the query is a parser, whose filters too must work on [`Projector::rows_of_events`](crate::Projector::rows_of_events).
    pub is_parser: bool,
    pub(crate) answers: BTreeMap<usize, (Arc<Lookup>, Vec<String>)>,
}

impl Environment {
    /// Supplies a subquery's rows. Its warnings become the main query's.
    pub fn answer(&mut self, subquery: &Subquery, table: Table) {
        let lookup = Lookup::of_rows(table.columns, &table.rows);
        self.answers.insert(subquery.number, (lookup.into(), table.warnings));
    }
}

/// The outcome of [`Plan::prepare`].
pub enum Prepared {
    /// The query can run.
    Ready(Plan),
    /// Add these to the environment and prepare again. More may follow, since they can have needs of their own.
    Needs(Vec<Need>),
}

/// Something that a query uses and its [`Environment`] lacks.
#[derive(Clone)]
pub enum Need {
    /// For [`Environment::saved_queries`].
    SavedQuery(String),
    /// For [`Environment::files`].
    File(String),
    /// For [`Environment::answer`].
    Subquery(Subquery),
}

impl Need {
    pub(crate) fn is_same(&self, other: &Need) -> bool {
        match (self, other) {
            (Need::SavedQuery(a), Need::SavedQuery(b)) | (Need::File(a), Need::File(b)) => a == b,
            _ => false,
        }
    }

    /// What to tell the user if it cannot be supplied.
    pub fn complaint(&self) -> String {
        match self {
            Need::SavedQuery(name) => format!("there is no saved query `{name}`"),
            Need::File(name) => format!("there is no lookup file `{name}`"),
            Need::Subquery(_) => "a subquery cannot run here".into(),
        }
    }
}

/// The query inside a `join` or a `defineTable`, which runs before the query around it.
#[derive(Clone)]
pub struct Subquery {
    /// What to run. Its source is never [`Source::Events`](crate::Source::Events).
    pub plan: Plan,
    /// The repositories to search, if not the main query's. The caller must check that the user may.
    pub repository: Option<String>,
    pub(crate) start: Option<String>,
    pub(crate) end: Option<String>,
    /// Which of the query's subqueries it is.
    pub number: usize,
}

impl Subquery {
    /// Its start and end, given the main query's. An age counts back from the main query's end.
    pub fn range(
        &self,
        start: Option<i64>,
        end: Option<i64>,
        now: i64,
    ) -> Result<(Option<i64>, Option<i64>), TimeError> {
        let own = |text: &Option<String>| {
            text.as_deref().map(|text| parse_time(text, end.unwrap_or(now))).transpose()
        };
        Ok((own(&self.start)?.or(start), own(&self.end)?.or(end)))
    }
}
