//! The Durable Object that runs a repository's Digest, and sets the alarm for its flushes.

mod queue;

use std::cell::{Cell, OnceCell};
use std::rc::Rc;

use kerf_catalog::Host;
use kerf_engine::{Call, Error, ErrorKind, Limits, SECOND, refusal};
use wasm_bindgen::JsCast;
use worker::{DurableObject, Env, Request, Response, State, console_error, durable_object};

use self::queue::{SqlQueue, Storage};
use crate::error::ApiError;
use crate::host::WorkerHost;
use crate::memory::run_leased;
use crate::reply::Reply;
use crate::route::RepositoryName;
use crate::store::R2Store;
use crate::stub::addressee;

const FIRST_RETRY: i64 = 2 * SECOND;
const LAST_RETRY: i64 = 60 * SECOND;
/// An alarm that is this late is taken for lost, and set again.
const LOST_ALARM: i64 = 120 * SECOND;

type Engine = kerf_engine::Digest<R2Store, WorkerHost, SqlQueue>;

/// One repository's Digest.
#[durable_object(alarm)]
pub struct Digest {
    env: Env,
    storage: Storage,
    engine: OnceCell<Rc<Engine>>,
    /// When the alarm that this instance has set rings, or began to.
    alarm: Cell<Option<i64>>,
    /// How long to wait after a flush that failed. Zero after one that did not.
    retry_wait: Cell<i64>,
    retry_time: Cell<i64>,
}

impl DurableObject for Digest {
    fn new(state: State, env: Env) -> Self {
        let storage = state.storage().as_raw().unchecked_ref::<Storage>().clone();
        let (engine, alarm, retry_wait, retry_time) = Default::default();
        Self { env, storage, engine, alarm, retry_wait, retry_time }
    }

    async fn fetch(&self, mut request: Request) -> worker::Result<Response> {
        let engine = self.engine(&addressee(&request)?.0)?;
        let call = Call::decode(&request.bytes().await?);
        // No call waits for a lease, since its caller may hold one: what it takes is in the reserve.
        let served = run_leased(&WorkerHost, 0, serve(engine.clone(), call)).await;
        // In the same turn as an append, so that both are stored or neither.
        self.set_alarm(&engine)?;
        Ok(served?.into_response()?.into())
    }

    async fn alarm(&self) -> worker::Result<Response> {
        let repository = self.storage.repository()?.unwrap_or_default();
        let engine = self.engine(&RepositoryName::parse(&repository)?)?;
        self.alarm.set(Some(WorkerHost.now()));
        let flushing = engine.clone();
        let flush = async move { Ok(flushing.flush_if_due().await?) };
        let wait = match run_leased(&WorkerHost, 0, flush).await {
            Ok(()) => 0,
            Err(error) => {
                console_error!("repository {repository}: the flush failed: {error}");
                (self.retry_wait.get() * 2).clamp(FIRST_RETRY, LAST_RETRY)
            }
        };
        self.retry_wait.set(wait);
        self.retry_time.set(WorkerHost.now() + wait);
        self.alarm.set(None);
        self.set_alarm(&engine)?;
        Response::empty()
    }
}

impl Digest {
    fn engine(&self, repository: &RepositoryName) -> Result<Rc<Engine>, ApiError> {
        if let Some(engine) = self.engine.get() {
            return Ok(engine.clone());
        }
        let store = R2Store::open(&self.env, repository)?;
        let queue = SqlQueue::new(self.storage.clone(), repository.as_str());
        Ok(self
            .engine
            .get_or_init(|| Rc::new(Engine::new(store, WorkerHost, queue, Limits::WORKER)))
            .clone())
    }

    /// Makes sure that an alarm rings when the next flush is due.
    fn set_alarm(&self, engine: &Engine) -> Result<(), ApiError> {
        let now = WorkerHost.now();
        let Some(due) = engine.flush_due()? else { return Ok(()) };
        let due = due.max(self.retry_time.get()).max(now);
        if self.alarm.get().is_none_or(|set| due < set || set + LOST_ALARM < now) {
            self.storage.set_alarm((due / 1_000_000) as f64)?;
            self.alarm.set(Some(due));
        }
        Ok(())
    }
}

async fn serve(engine: Rc<Engine>, call: Result<Call, Error>) -> Result<Reply, ApiError> {
    const BINARY: &str = "application/octet-stream";
    let mut reply = Reply::new(BINARY);
    let served = async { engine.serve(call?, &mut |piece| reply.push(piece)).await };
    if let Err(error) = served.await {
        if error.kind() == ErrorKind::Damaged {
            crate::memory::cache::clear();
        }
        reply = Reply::new(BINARY);
        reply.push(&refusal(&error));
    }
    Ok(reply)
}
