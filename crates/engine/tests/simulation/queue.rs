//! A Digest's queue in memory. It outlives each instance, and its writes may fail.

use std::cell::{Ref, RefCell, RefMut};
use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::rc::Rc;

use bytes::Bytes;
use kerf_engine::{Key, Queue, QueueError, Receipt};

use crate::store::INJECTED;
use crate::world::{Fault, World};

#[derive(Default)]
pub struct Storage {
    /// The number of the one instance that may use it.
    owner: u32,
    state: Option<Vec<u8>>,
    items: BTreeMap<u64, Bytes>,
    /// Each record, and its expiry.
    receipts: BTreeMap<Key, (Vec<u8>, i64)>,
}

/// One instance's handle on the [`Storage`].
pub struct FaultyQueue {
    world: World,
    storage: Rc<RefCell<Storage>>,
    instance: u32,
}

impl FaultyQueue {
    /// Every call through an earlier handle fails from now on.
    pub fn take_over(world: World, storage: Rc<RefCell<Storage>>) -> Self {
        storage.borrow_mut().owner += 1;
        let instance = storage.borrow().owner;
        Self { world, storage, instance }
    }

    pub fn instance(&self) -> u32 {
        self.instance
    }

    fn read(&self) -> Result<Ref<'_, Storage>, QueueError> {
        let storage = Some(self.storage.borrow()).filter(|it| it.owner == self.instance);
        storage.ok_or_else(|| QueueError("another instance has taken over".into()))
    }

    fn write(&self) -> Result<RefMut<'_, Storage>, QueueError> {
        self.read()?;
        if self.world.strikes(Fault::QueueFails) {
            return Err(QueueError(INJECTED.into()));
        }
        Ok(self.storage.borrow_mut())
    }
}

impl Queue for FaultyQueue {
    fn state(&self) -> Result<Option<Vec<u8>>, QueueError> {
        Ok(self.read()?.state.clone())
    }

    fn save(&self, state: &[u8], first_position: u64) -> Result<(), QueueError> {
        let mut storage = self.write()?;
        self.world.note(format_args!("the queue is saved, from {first_position}"));
        storage.state = Some(state.to_vec());
        storage.items = storage.items.split_off(&first_position);
        Ok(())
    }

    fn push(&self, receipt: &Receipt, item: Option<(u64, &[u8])>) -> Result<(), QueueError> {
        let mut storage = self.write()?;
        storage.receipts.insert(receipt.key, (receipt.record.clone(), receipt.expiry));
        if let Some((position, record)) = item {
            self.world.note(format_args!("the queue takes {} bytes at {position}", record.len()));
            require!(storage.items.range(position..).count() == 0, "{position} is not the end");
            storage.items.insert(position, Bytes::copy_from_slice(record));
        }
        Ok(())
    }

    fn scan(&self, each: &mut dyn FnMut(Bytes) -> ControlFlow<()>) -> Result<(), QueueError> {
        _ = self.read()?.items.values().cloned().try_for_each(each);
        Ok(())
    }

    fn receipt(&self, key: &Key, now: i64) -> Result<Option<Vec<u8>>, QueueError> {
        let storage = self.read()?;
        Ok(storage.receipts.get(key).filter(|it| now <= it.1).map(|it| it.0.clone()))
    }

    fn expire(&self, now: i64) -> Result<(), QueueError> {
        self.write()?.receipts.retain(|_, (_, expiry)| now <= *expiry);
        Ok(())
    }
}
