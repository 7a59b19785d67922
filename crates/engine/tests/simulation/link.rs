//! The way to a Digest that gets reset. It loses requests and replies, delays them, and repeats calls.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use bytes::Bytes;
use futures::FutureExt;
use futures::channel::oneshot;
use futures::future::LocalBoxFuture;
use kerf_engine::{Call, Digest, Limits, Link, NoReply, Result, refusal};

use crate::queue::{FaultyQueue, Storage};
use crate::store::{FaultyStore, INJECTED};
use crate::world::{Fault, MILLISECOND, World, unless};

type Engine = Digest<FaultyStore, World, FaultyQueue>;

struct Instance {
    digest: Engine,
    is_killed: Cell<bool>,
}

#[derive(Clone)]
pub struct FaultyLink {
    store: FaultyStore,
    limits: Limits,
    storage: Rc<RefCell<Storage>>,
    /// `None` after a reset, until the next call.
    current: Rc<RefCell<Option<Rc<Instance>>>>,
}

impl FaultyLink {
    pub fn new(store: FaultyStore, limits: Limits) -> Self {
        Self { store, limits, storage: Rc::default(), current: Rc::default() }
    }

    /// The old instance either dies at once, or runs on until the queue refuses it.
    pub fn reset(&self) {
        if let Some(old) = self.current.take() {
            old.is_killed.set(self.store.world.one_in(3));
        }
    }

    /// `None` if the instance died meanwhile.
    pub async fn ring_alarm(&self) -> Option<Result<()>> {
        self.on_instance(async |digest| digest.flush_if_due().await).await
    }

    async fn on_instance<T>(&self, work: impl AsyncFnOnce(&Engine) -> T) -> Option<T> {
        let world = &self.store.world;
        if world.strikes(Fault::Reset) {
            // While this call is in the middle of its reads and writes.
            let link = self.clone();
            world.clock.spawn(async move {
                link.store.world.wait_up_to(400 * MILLISECOND).await;
                link.reset();
            });
        }
        let start = || {
            let queue = FaultyQueue::take_over(world.clone(), self.storage.clone());
            let store = self.store.for_owner(&format!("digest {}", queue.instance()));
            let digest = Digest::new(store, world.clone(), queue, self.limits);
            Rc::new(Instance { digest, is_killed: false.into() })
        };
        let instance = self.current.borrow_mut().get_or_insert_with(start).clone();
        unless(|| instance.is_killed.get(), world.mortal(work(&instance.digest))).await?
    }

    /// Runs a call as a task of its own, since it goes on when its caller is gone.
    fn deliver(&self, message: &[u8], is_late: bool) -> oneshot::Receiver<Bytes> {
        let (link, call) = (self.clone(), Call::decode(message).unwrap());
        let (sender, receiver) = oneshot::channel();
        let serve = async move |digest: &Engine| {
            let mut reply = Vec::new();
            let served = digest.serve(call, &mut |piece| reply.extend_from_slice(piece)).await;
            served.map_or_else(|error| refusal(&error), |()| reply)
        };
        self.store.world.clock.spawn(async move {
            let world = &link.store.world;
            if is_late {
                world.stall().await
            } else {
                world.travel(Fault::LinkStalls).await
            }
            if let Some(reply) = link.on_instance(serve).await {
                _ = sender.send(reply.into());
            }
        });
        receiver
    }
}

impl Link for FaultyLink {
    fn send(&self, message: &[u8]) -> LocalBoxFuture<'_, Result<Bytes, NoReply>> {
        let world = &self.store.world;
        if world.strikes(Fault::LinkRepeats) {
            drop(self.deliver(message, world.one_in(2)));
        }
        let is_lost = world.strikes(Fault::LinkLoses);
        let arrives = !is_lost || world.one_in(2);
        let reply = arrives.then(|| self.deliver(message, is_lost && world.one_in(2)));
        async move {
            let reply = match reply.filter(|_| !is_lost) {
                Some(reply) => reply.await.ok(),
                None => None,
            };
            world.travel(Fault::LinkStalls).await;
            match reply {
                Some(reply) if !world.strikes(Fault::LinkLoses) => Ok(reply),
                _ if !arrives && world.one_in(3) => Err(NoReply::Overloaded),
                _ => Err(NoReply::Failed(INJECTED.into())),
            }
        }
        .boxed_local()
    }
}
