//! A store that fails, stalls, throttles, and lands writes after it has reported their failure.

use std::ops::Range;
use std::rc::Rc;

use bytes::Bytes;
use kerf_catalog::{Head, Host, Store, StoreError, Version};

use crate::bucket::{Bucket, at_once};
use crate::world::{Fault, Milestone, World};

/// In the message of every failure that was injected.
pub const INJECTED: &str = "simulated fault";

/// One process's connection to the [`Bucket`].
#[derive(Clone)]
pub struct FaultyStore {
    pub world: World,
    pub bucket: Rc<Bucket>,
    /// Who it is in the trace.
    pub owner: Rc<str>,
}

impl FaultyStore {
    pub fn for_owner(&self, owner: &str) -> Self {
        Self { owner: owner.into(), ..self.clone() }
    }

    async fn call<T>(
        &self,
        verb: &str,
        key: &str,
        effect: impl Future<Output = Result<T, StoreError>>,
    ) -> Result<T, StoreError> {
        self.world.travel(Fault::StoreStalls).await;
        let outcome = if self.world.strikes(Fault::StoreFails) {
            Err(StoreError::failed(key, INJECTED))
        } else {
            at_once(effect)
        };
        self.world.note(format_args!("{} {verb} {key}: {:?}", self.owner, outcome.as_ref().err()));
        self.world.travel(Fault::StoreStalls).await;
        outcome
    }

    async fn write<T>(
        &self,
        verb: &'static str,
        key: &str,
        doubt: Fault,
        effect: impl AsyncFnOnce(&Self, &str) -> Result<T, StoreError> + 'static,
    ) -> Result<T, StoreError> {
        let maybe_now = async {
            if self.world.strikes(Fault::StoreThrottles) {
                return Err(StoreError::Throttled(key.to_owned()));
            }
            if !self.world.strikes(doubt) {
                return effect(self, key).await;
            }
            let (store, own_key) = (self.clone(), key.to_owned());
            self.world.clock.spawn(async move {
                if store.world.one_in(2) {
                    store.world.stall().await;
                }
                store.world.note(format_args!("{} {verb} {own_key}, late", store.owner));
                let commits = store.bucket.head.borrow().commits;
                _ = effect(&store, &own_key).await;
                store
                    .world
                    .reach_if(store.bucket.head.borrow().commits > commits, Milestone::LateSwap);
            });
            Err(StoreError::failed(key, INJECTED))
        };
        self.call(verb, key, maybe_now).await
    }
}

impl Store for FaultyStore {
    async fn read(&self, key: &str, range: Range<u64>) -> Result<Bytes, StoreError> {
        self.call("reads", key, self.bucket.objects.read(key, range)).await
    }

    async fn load(&self, key: &str) -> Result<Option<(Bytes, Version)>, StoreError> {
        self.call("loads", key, self.bucket.objects.load(key)).await
    }

    async fn create(&self, key: &str, body: Bytes) -> Result<(), StoreError> {
        let create = async move |store: &Self, key: &str| {
            require!(store.bucket.objects.load(key).await?.is_none(), "{key} is written twice");
            store.bucket.objects.create(key, body).await
        };
        self.write("creates", key, Fault::WriteInDoubt, create).await
    }

    async fn swap(
        &self,
        key: &str,
        expected: Option<&Version>,
        body: Bytes,
    ) -> Result<bool, StoreError> {
        let expected = expected.cloned();
        let swap = async move |store: &Self, key: &str| {
            let has_won = store.bucket.objects.swap(key, expected.as_ref(), body.clone()).await?;
            if has_won {
                store.bucket.judge_swap(&store.world, Head::decode(&body).unwrap());
            }
            Ok(has_won)
        };
        self.write("swaps", key, Fault::SwapInDoubt, swap).await
    }

    async fn delete(&self, key: &str) -> Result<(), StoreError> {
        let delete = async |store: &Self, key: &str| {
            store.bucket.judge_deletion(key, store.world.now());
            store.bucket.objects.delete(key).await
        };
        self.write("deletes", key, Fault::WriteInDoubt, delete).await
    }

    async fn list(
        &self,
        folder: &str,
        after: &str,
        limit: usize,
    ) -> Result<Vec<String>, StoreError> {
        self.call("lists", folder, self.bucket.objects.list(folder, after, limit)).await
    }

    fn read_cost_bytes(&self) -> u64 {
        512
    }
}
