//! A search's [`Scanner`](super::scanner) objects: when to call them, which, and what to do if one fails.

use std::cell::{Cell, RefCell};

use futures::FutureExt;
use futures::future::LocalBoxFuture;
use js_sys::{Reflect, Uint8Array};
use kerf_catalog::Host;
use kerf_engine::Crew;
use worker::{Env, console_error, console_warn};

use super::pacer::Pacer;
use super::scanner::{MAX_PART_BYTES, version};
use crate::host::WorkerHost;
use crate::memory::MIB;
use crate::route::RepositoryName;
use crate::stub::Stub;

const THRESHOLD_VARIABLE: &str = "KERF_FAN_OUT_BYTES";
/// About ten waves of reads, or several seconds of the slowest scans. A Scanner may take some 100 ms to start.
const THRESHOLD_WORK: u64 = 64 * MIB;
const HANDS_VARIABLE: &str = "KERF_SCANNERS";
/// The platform lets an invocation wait for six replies at once.
const MAX_HANDS: u64 = 6;
/// Each search starts somewhere among so many objects, so that two seldom share one.
const OBJECTS: u64 = 256;
/// For each part, each on another object.
const TRIES: usize = 2;

pub struct Scanners<'a> {
    env: &'a Env,
    pacer: &'a Pacer<'a>,
    /// Those that have done a part well, and are awake.
    idle: RefCell<Vec<u64>>,
    last_woken: Cell<Option<u64>>,
}

impl<'a> Scanners<'a> {
    pub fn new(env: &'a Env, pacer: &'a Pacer<'a>) -> Self {
        Self { env, pacer, idle: RefCell::default(), last_woken: Cell::new(None) }
    }

    fn setting(&self, name: &str) -> Option<u64> {
        let value = Reflect::get(self.env, &name.into()).ok().filter(|it| !it.is_undefined())?;
        let text = value.as_string().or_else(|| Some(value.as_f64()?.to_string()));
        let number = text.and_then(|text| text.parse().ok());
        if number.is_none() {
            console_error!("{name} is not a whole number, and is ignored");
        }
        number
    }

    fn take_one(&self) -> u64 {
        self.idle.borrow_mut().pop().unwrap_or_else(|| {
            let number = self.last_woken.get().map_or_else(|| WorkerHost.random(), |last| last + 1);
            self.last_woken.set(Some(number % OBJECTS));
            number % OBJECTS
        })
    }

    async fn send(&self, repository: &str, part: Uint8Array) -> Option<Vec<u8>> {
        let repository = RepositoryName::parse(repository).ok()?;
        for _ in 0..TRIES {
            let number = self.take_one();
            let stub = Stub::scanner(self.env, &repository, number).ok()?;
            let reason = match stub.post(&version(self.env), part.clone()).await {
                Ok((200, outcome)) => {
                    self.idle.borrow_mut().push(number);
                    return Some(outcome.into());
                }
                Ok((503, reply)) => String::from_utf8_lossy(&reply).into_owned(),
                // It has no memory free, or it would fail in the same way again.
                Ok(_) => return None,
                Err(exception) => worker::Error::from(exception).to_string(),
            };
            console_warn!("repository {}: a Scanner failed: {reason}", repository.as_str());
        }
        None
    }
}

impl Crew for Scanners<'_> {
    fn hands(&self, _: u64, _: u64) -> usize {
        if self.pacer.work_ahead() <= self.setting(THRESHOLD_VARIABLE).unwrap_or(THRESHOLD_WORK) {
            return 0;
        }
        self.setting(HANDS_VARIABLE).unwrap_or(MAX_HANDS).min(MAX_HANDS) as usize
    }

    fn scan(&self, repository: &str, part: Vec<u8>) -> LocalBoxFuture<'_, Option<Vec<u8>>> {
        let repository = repository.to_owned();
        let part = (part.len() as u64 <= MAX_PART_BYTES).then(|| Uint8Array::from(&part[..]));
        async move { self.send(&repository, part?).await }.boxed_local()
    }

    /// Its own reads would queue behind the six calls, and its own limit on CPU time would bound the search.
    fn is_joined(&self) -> bool {
        false
    }
}
