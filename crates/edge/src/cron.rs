//! The cron trigger: gives each repository steps of maintenance, in turn, until none is due.

use futures::{StreamExt, future, stream};
use kerf_catalog::Host;
use kerf_engine::{Pace, SECOND, Step};
use worker::Env;

use crate::compactor::request_step;
use crate::error::ApiError;
use crate::host::WorkerHost;
use crate::route::RepositoryName;
use crate::store::repositories;

/// No further round starts after this, since the next tick is about to.
const TICK: i64 = 50 * SECOND;
/// As many as may await their replies at once.
const STEPS_IN_FLIGHT: usize = 6;
/// A step is one subrequest, or three if it dies, and 10,000 is the default limit of an invocation.
const MAX_STEPS: usize = 3000;

/// One tick.
pub async fn tick(env: &Env) -> Result<(), ApiError> {
    let deadline = WorkerHost.now() + TICK;
    let mut waiting = repositories(env).await?;
    // So that no repository is always among those that a tick does not reach.
    let first = WorkerHost.random() as usize % waiting.len().max(1);
    waiting.rotate_left(first);
    let mut steps_left = MAX_STEPS;
    while !waiting.is_empty() && WorkerHost.now() < deadline {
        waiting.truncate(steps_left);
        steps_left -= waiting.len();
        let steps = stream::iter(waiting).map(|repository| step(env, repository));
        waiting = steps.buffer_unordered(STEPS_IN_FLIGHT).filter_map(future::ready).collect().await;
    }
    Ok(())
}

/// Gives the repository back if more is due. A failure has been logged and recorded where it arose.
async fn step(env: &Env, repository: RepositoryName) -> Option<RepositoryName> {
    let (_, reply) = request_step(env, &repository, Pace::Scheduled).await.ok()?;
    let step: Step = serde_json::from_slice(&reply).ok()?;
    (!step.done).then_some(repository)
}
