//! The Durable Object that runs a repository's maintenance, a step for each call.
//!
//! It stores nothing. It gives each step limits of its own on time and subrequests, so that a
//! repository which breaks a step breaks no other's, and it keeps steps from doing the same work twice.

use std::cell::Cell;

use js_sys::Uint8Array;
use kerf_catalog::Host;
use kerf_engine::{Limits, Pace, SECOND, Step, maintain, report_failure};
use worker::{DurableObject, Env, Request, Response, State, console_error, durable_object};

use crate::error::ApiError;
use crate::host::WorkerHost;
use crate::memory::{MIB, run_leased};
use crate::reply::Reply;
use crate::repository::open;
use crate::route::RepositoryName;
use crate::stub::{Stub, addressee};

/// The action of any other step is its `arrived_by`.
const SCHEDULED: &str = "scheduled";
/// For `head`, a page and a list of keys. A merge asks for more.
const LEASE_BYTES: u64 = 4 * MIB;
/// A step that has run this long has been abandoned, and another may start.
const LONGEST_STEP: i64 = 600 * SECOND;
const POLL_MILLIS: u64 = 100;

/// One repository's Compactor.
#[durable_object(fetch)]
pub struct Compactor {
    env: Env,
    /// When the step that is running began.
    busy_since: Cell<Option<i64>>,
}

impl DurableObject for Compactor {
    fn new(_: State, env: Env) -> Self {
        Self { env, busy_since: Cell::new(None) }
    }

    async fn fetch(&self, request: Request) -> worker::Result<Response> {
        let (repository, action) = addressee(&request)?;
        let pace = action.parse().map_or(Pace::Scheduled, |arrived_by| Pace::ByHand { arrived_by });
        let reply = match self.step(&repository, pace).await {
            Ok(step) => Reply::json(&step),
            Err(error) => error.into_reply(),
        };
        Ok(reply.into_response()?.into())
    }
}

impl Compactor {
    async fn step(&self, repository: &RepositoryName, pace: Pace) -> Result<Step, ApiError> {
        while self.busy_since.get().is_some_and(|since| WorkerHost.now() < since + LONGEST_STEP) {
            if pace == Pace::Scheduled {
                return Ok(Step { done: true, ..Step::default() });
            }
            WorkerHost.sleep(POLL_MILLIS).await;
        }
        let handle = open(&self.env, repository)?;
        self.busy_since.set(Some(WorkerHost.now()));
        let job = async move {
            Ok(Box::pin(maintain(handle.repository(), &WorkerHost, Limits::WORKER, pace)).await?)
        };
        let step = run_leased(&WorkerHost, LEASE_BYTES, job).await;
        self.busy_since.set(None);
        let problems = step.iter().flat_map(|step| &step.problems).map(|it| it.message.clone());
        for message in problems.chain(step.as_ref().err().map(ToString::to_string)) {
            crate::memory::cache::clear();
            log_failure(repository, &message);
        }
        step
    }
}

fn log_failure(repository: &RepositoryName, message: &str) {
    console_error!("repository {}: maintenance failed: {message}", repository.as_str());
}

/// Has the repository's Compactor do one step. Gives the status and the JSON of its reply.
pub async fn request_step(
    env: &Env,
    repository: &RepositoryName,
    pace: Pace,
) -> Result<(u16, bytes::Bytes), ApiError> {
    let action = if let Pace::ByHand { arrived_by } = pace {
        arrived_by.to_string()
    } else {
        SCHEDULED.into()
    };
    let exception =
        match Stub::compactor(env, repository)?.post(&action, Uint8Array::default()).await {
            Ok(reply) => return Ok(reply),
            Err(exception) => exception,
        };
    let message = format!("a step of maintenance died ({}).", worker::Error::from(exception));
    log_failure(repository, &message);
    report_failure(open(env, repository)?.repository(), &WorkerHost, message.clone()).await?;
    Err(ApiError::internal(message))
}
