//! From a query's text to its plan: fetches its saved queries and lookup files, and runs its subqueries.

use std::rc::Rc;
use std::sync::Arc;

use futures::{StreamExt, TryStreamExt, future, stream};
use kerf_catalog::{Asset, AssetKind, Store, read_head};
use kerf_query::{Environment, Lookup, Need, Plan, Prepared, Subquery, Table, hint};

use super::crew::Recipe;
use super::scope::{Scope, find, is_pattern};
use super::task::Task;
use super::{SearchRequest, aggregate};
use crate::{Error, READS_IN_FLIGHT, Result};

/// Parsed and indexed, a lookup file takes about this many times its size.
const HELD_BYTES_A_FILE_BYTE: u64 = 3;

impl<S: Store> Task<'_, S> {
    /// The plan. Without `runs_subqueries` it is only good for describing.
    pub async fn prepare(&mut self, runs_subqueries: bool) -> Result<Plan> {
        let mut environment = Environment::default();
        (environment.parameters, environment.now) = (self.request.params.clone(), self.request.now);
        loop {
            let needs = match Plan::prepare(&self.request.query, &environment)? {
                Prepared::Ready(plan) => {
                    self.recipe = self.recipe_of(&environment, None);
                    return Ok(plan);
                }
                Prepared::Needs(needs) => needs,
            };
            let (mut wanted, mut subqueries) = (Vec::new(), Vec::new());
            for need in needs {
                match need {
                    Need::SavedQuery(name) => wanted.push((AssetKind::Query, name)),
                    Need::File(name) => wanted.push((AssetKind::File, name)),
                    Need::Subquery(subquery) => subqueries.push(subquery),
                }
            }
            if !wanted.is_empty() {
                self.fetch(&wanted, &mut environment).await.or_else(|error| self.excuse(error))?;
            } else if !runs_subqueries {
                return Ok(Plan::outline(&self.request.query, &environment)?);
            } else {
                for subquery in subqueries {
                    let table = self.run_subquery(&subquery, &environment).await?;
                    self.hold(
                        table
                            .rows
                            .iter()
                            .flat_map(|row| &row.0)
                            .map(|(_, value)| value.as_bytes().len() as u64 + 8)
                            .sum(),
                    )?;
                    environment.answer(&subquery, table);
                }
            }
        }
    }

    fn recipe_of(&self, environment: &Environment, subquery: Option<usize>) -> Option<Rc<Recipe>> {
        let (query, environment) =
            self.scope.crew.map(|_| (self.request.query.clone(), environment.clone()))?;
        Some(Recipe { query, environment, subquery }.into())
    }

    /// Takes memory from the scan, for a table that the plan holds.
    fn hold(&mut self, table_bytes: u64) -> Result<()> {
        const LEAST_BYTES: u64 = 10 << 20;
        let memory_bytes = self.resources.memory_bytes;
        let left = memory_bytes.saturating_sub(table_bytes * HELD_BYTES_A_FILE_BYTE);
        if left < LEAST_BYTES.min(memory_bytes / 2) {
            return Err(Error::Refused(kerf_query::RunError::TooManyGroups { memory_bytes }));
        }
        self.resources.memory_bytes = left;
        Ok(())
    }

    /// Each comes from the first repository that has it.
    async fn fetch(
        &mut self,
        wanted: &[(AssetKind, String)],
        environment: &mut Environment,
    ) -> Result<()> {
        let scope = self.scope.clone();
        let assets_of = async |&(name, repository): &(&str, crate::Repository<'_, S>)| {
            let read = read_head(repository.store)
                .await
                .and_then(|head| head.ok_or(kerf_catalog::CatalogError::NoHead));
            read.map(|(head, _, bytes)| (head.assets, bytes))
                .map_err(|error| scope.blame(name, error.into()))
        };
        let lists: Vec<_> = stream::iter(&scope.members)
            .map(assets_of)
            .buffered(READS_IN_FLIGHT)
            .try_collect()
            .await?;
        let all = || {
            lists
                .iter()
                .zip(&scope.members)
                .flat_map(|((assets, _), (_, it))| assets.iter().map(|asset| (asset, it.store)))
        };
        let locate = |(kind, name): &(AssetKind, String)| {
            let of_kind = || all().filter(|(asset, _)| asset.kind == *kind);
            of_kind().find(|(asset, _)| asset.name == *name).ok_or_else(|| {
                let hint = hint(name, of_kind().map(|(asset, _)| asset.name.as_str()));
                Error::BadRequest(format!("there is no {kind} `{}`{hint}", name.escape_debug()))
            })
        };
        let found: Vec<(&Asset, &S)> = wanted.iter().map(locate).collect::<Result<_>>()?;
        let bytes: u64 = found.iter().map(|(asset, _)| asset.bytes).sum();
        self.hold(bytes)?;
        let bodies =
            future::try_join_all(found.iter().map(|(asset, store)| asset.read(*store))).await?;

        let mut stats = self.stats.borrow_mut();
        stats.object_reads += (lists.len() + found.len()) as u64;
        stats.bytes_read += bytes + lists.iter().map(|(_, bytes)| bytes).sum::<u64>();
        stats.round_trips += 2;
        for ((Asset { kind, name, .. }, _), body) in found.into_iter().zip(bodies) {
            if *kind == AssetKind::File {
                let lookup = Lookup::parse(&body)
                    .map_err(|error| Error::BadRequest(format!("`{name}`: {error}")))?;
                environment.files.insert(name.clone(), Arc::new(lookup));
            } else {
                environment
                    .saved_queries
                    .insert(name.clone(), String::from_utf8_lossy(&body).into());
            }
        }
        Ok(())
    }

    /// One on the same repositories sees the same snapshot, so every page of a walk joins with the same rows.
    async fn run_subquery(
        &mut self,
        subquery: &Subquery,
        environment: &Environment,
    ) -> Result<Table> {
        let SearchRequest { start, end, now, .. } = self.request;
        let (start, end) = subquery
            .range(start, end, now)
            .map_err(|error| Error::BadRequest(error.to_string()))?;
        let is_own = |name: &&str| matches!(self.scope.members[..], [(own, _)] if own == *name);
        let other = subquery.repository.as_deref().filter(|name| !is_own(name));
        let opened = match (other, self.scope.finder) {
            (None, _) => Vec::new(),
            (Some(pattern), Some(finder)) => find(finder, pattern).await?,
            (Some(_), None) => {
                return Err(Error::BadRequest(
                    "a subquery cannot search another repository here".into(),
                ));
            }
        };
        let scope = other.map_or(self.scope.clone(), |pattern| Scope {
            crew: self.scope.crew,
            watcher: self.scope.watcher,
            credit_bytes: self.scope.credit_bytes,
            ..Scope::new(&opened, is_pattern(pattern), self.scope.finder)
        });
        let request = SearchRequest { start, end, now, ..SearchRequest::default() };
        let mut task = Task::new(scope, request, self.resources, self.progress)?;
        (task.stats, task.snapshot) =
            (self.stats.clone(), self.snapshot.clone().filter(|_| other.is_none()));
        task.recipe = self.recipe_of(environment, Some(subquery.number));

        let outcome = task.attempt(&subquery.plan, aggregate::answer).await;
        let (_, table) = outcome.map_err(|error| match other.filter(|name| !is_pattern(name)) {
            Some(name) => Error::In(name.to_owned(), Box::new(error)),
            None => error,
        })?;
        self.stats.borrow_mut().events_matched = 0;
        if other.is_none() {
            self.snapshot = task.snapshot;
        }
        Ok(table)
    }
}
