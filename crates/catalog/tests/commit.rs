//! Commits against a store that races, throttles and fails.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::ops::Range;
use std::task::Poll;

use bytes::Bytes;
use futures::executor::block_on;
use futures::future::{join_all, poll_fn};
use kerf_catalog::{
    CatalogError, Change, HEAD_KEY, Head, Host, MemoryStore, Name, Staged, Store, StoreError,
    Version, Writer, commit, conformance, read_head,
};
use kerf_segment::{BlockBuilder, NewEvent, SegmentWriter};

/// What becomes of a swap that reports failure.
#[derive(Clone, Copy)]
enum Fate {
    Lands,
    /// It lands just before the next swap.
    LandsLater,
    IsLost,
}

/// A bucket and a clock. Time passes only while every writer waits.
struct World {
    objects: MemoryStore,
    random: RefCell<fastrand::Rng>,
    millis: Cell<u64>,
    fates: RefCell<VecDeque<Fate>>,
    late: RefCell<Option<(Option<Version>, Bytes)>>,
    millis_between_writes: u64,
    next_write_millis: Cell<u64>,
}

impl World {
    /// One with an empty repository.
    fn new(fates: impl IntoIterator<Item = Fate>) -> Self {
        let world = Self {
            objects: MemoryStore::new(),
            random: RefCell::new(fastrand::Rng::with_seed(7)),
            millis: Cell::new(0),
            fates: RefCell::default(),
            late: RefCell::new(None),
            millis_between_writes: 0,
            next_write_millis: Cell::new(0),
        };
        world.change(Change::Open).unwrap();
        world.fates.replace(fates.into_iter().collect());
        world
    }

    fn run<F: Future>(&self, writers: impl IntoIterator<Item = F>) -> Vec<F::Output> {
        let mut all = Box::pin(join_all(writers));
        block_on(poll_fn(|context| {
            self.millis.set(self.millis.get() + 20);
            all.as_mut().poll(context)
        }))
    }

    fn commit(&self, segments: &[Staged]) -> Result<Head, CatalogError> {
        self.change(Change::Append(segments.to_vec()))
    }

    fn change(&self, change: Change) -> Result<Head, CatalogError> {
        self.run([commit(self, self, Writer::Direct, &change)]).remove(0)
    }

    fn head(&self) -> Head {
        block_on(read_head(&self.objects)).unwrap().unwrap().0
    }

    fn staged(&self, events: i64) -> Staged {
        let (mut block, mut segment) = (BlockBuilder::new(), SegmentWriter::new());
        (0..events)
            .for_each(|time| block.push(NewEvent { raw: b"x", time, spans: &[], added: &[] }));
        segment.push(block.finish());
        Staged { name: Name::fresh(self), meta: segment.finish().1 }
    }
}

impl Host for World {
    fn now(&self) -> i64 {
        self.millis.get() as i64 * 1_000_000
    }

    fn random(&self) -> u64 {
        self.random.borrow_mut().u64(..)
    }

    async fn sleep(&self, millis: u64) {
        let until = self.millis.get() + millis;
        poll_fn(|context| {
            if self.millis.get() >= until {
                return Poll::Ready(());
            }
            context.waker().wake_by_ref();
            Poll::Pending
        })
        .await;
    }
}

impl Store for World {
    async fn read(&self, key: &str, range: Range<u64>) -> Result<Bytes, StoreError> {
        self.objects.read(key, range).await
    }

    async fn load(&self, key: &str) -> Result<Option<(Bytes, Version)>, StoreError> {
        self.objects.load(key).await
    }

    async fn create(&self, key: &str, body: Bytes) -> Result<(), StoreError> {
        self.objects.create(key, body).await
    }

    async fn swap(
        &self,
        key: &str,
        expected: Option<&Version>,
        body: Bytes,
    ) -> Result<bool, StoreError> {
        self.sleep(50).await;
        if let Some((expected, body)) = self.late.take() {
            self.objects.swap(key, expected.as_ref(), body).await?;
        }
        if self.millis.get() < self.next_write_millis.get() {
            return Err(StoreError::Throttled(key.into()));
        }
        let fate = self.fates.borrow_mut().pop_front();
        match fate {
            None => {
                let swapped = self.objects.swap(key, expected, body).await?;
                if swapped {
                    self.next_write_millis.set(self.millis.get() + self.millis_between_writes);
                }
                return Ok(swapped);
            }
            Some(Fate::Lands) => drop(self.objects.swap(key, expected, body).await?),
            Some(Fate::LandsLater) => *self.late.borrow_mut() = Some((expected.cloned(), body)),
            Some(Fate::IsLost) => {}
        }
        Err(StoreError::failed(key, "timed out"))
    }

    async fn delete(&self, key: &str) -> Result<(), StoreError> {
        self.objects.delete(key).await
    }

    async fn list(
        &self,
        folder: &str,
        after: &str,
        limit: usize,
    ) -> Result<Vec<String>, StoreError> {
        self.objects.list(folder, after, limit).await
    }

    fn read_cost_bytes(&self) -> u64 {
        0
    }
}

#[test]
fn the_memory_store_conforms() {
    block_on(conformance::run(&MemoryStore::new()));
}

#[test]
fn commits_number_events_from_one() {
    let world = World::new([]);
    let first = world.commit(&[world.staged(3), world.staged(2)]).unwrap();
    let second = world.commit(&[world.staged(4)]).unwrap();
    let starts: Vec<u64> = second.entries.iter().map(|entry| entry.first_sequence).collect();
    assert_eq!((starts, second.watermark, second.commits), (vec![1, 4, 6], 9, 3));
    assert_eq!(first.incarnation, second.incarnation);
    assert_eq!(world.head(), second);
}

#[test]
fn opening_a_repository_that_exists_writes_nothing() {
    let world = World::new([]);
    let created = world.head();
    world.change(Change::Open).unwrap();
    assert_eq!(world.head(), created);
}

#[test]
fn no_new_head_is_put_over_the_objects_of_a_lost_one() {
    let world = World::new([]);
    block_on(world.create(&world.staged(1).name.segment_key(), "events".into())).unwrap();
    block_on(world.delete(HEAD_KEY)).unwrap();
    assert!(matches!(world.change(Change::Open), Err(CatalogError::LostHead)));
    assert_eq!(block_on(world.load(HEAD_KEY)), Ok(None));
}

#[test]
fn only_its_digest_commits_to_a_claimed_repository() {
    let world = World::new([]);
    world.change(Change::Claim { by_digest: true, incarnation: None }).unwrap();
    assert!(matches!(world.commit(&[world.staged(1)]), Err(CatalogError::HasDigest)));
    world.change(Change::Claim { by_digest: false, incarnation: Some(5) }).unwrap();
    assert_eq!(world.commit(&[world.staged(1)]).unwrap().incarnation, 5);
}

#[test]
fn a_swap_that_fails_is_committed_exactly_once() {
    for fate in [Fate::Lands, Fate::LandsLater, Fate::IsLost] {
        let world = World::new([fate]);
        world.commit(&[world.staged(3)]).unwrap();
        assert_eq!((world.head().entries.len(), world.head().watermark), (1, 3));
    }
}

#[test]
fn a_store_that_keeps_failing_leaves_the_commit_unconfirmed() {
    let world = World::new([Fate::IsLost; 100]);
    assert!(matches!(world.commit(&[world.staged(1)]), Err(CatalogError::Unconfirmed(_))));
}

#[test]
fn endless_throttling_is_a_certain_failure() {
    let world = World::new([]);
    world.next_write_millis.set(u64::MAX);
    assert!(matches!(world.commit(&[world.staged(1)]), Err(CatalogError::Contended)));
    assert_eq!(world.head().entries, []);
}

#[test]
fn a_hundred_writers_all_get_through_at_one_write_a_second() {
    let fates = [Fate::Lands, Fate::LandsLater, Fate::IsLost].repeat(5);
    let world = World { millis_between_writes: 1_000, ..World::new(fates) };
    let segments: Vec<Staged> = (0..100).map(|_| world.staged(2)).collect();
    let changes: Vec<Change> = segments.chunks(1).map(|one| Change::Append(one.to_vec())).collect();
    let outcomes = world.run(changes.iter().map(|one| commit(&world, &world, Writer::Direct, one)));
    assert!(outcomes.iter().all(Result::is_ok));

    let head = world.head();
    assert_eq!((head.entries.len(), head.watermark), (100, 200));
    assert!(segments.iter().all(|staged| head.entries.iter().any(|it| it.name == staged.name)));
}

#[test]
fn any_damage_to_head_is_an_error_that_names_it() {
    let world = World::new([]);
    let object = world.commit(&[world.staged(3)]).unwrap().encode();
    for at in 0..object.len() {
        let mut flipped = object.to_vec();
        flipped[at] ^= 0x10;
        for damaged in [&flipped[..], &object[..at]] {
            assert!(Head::decode(damaged).unwrap_err().to_string().contains("`head`"));
        }
    }
    let mut overlapping = world.head();
    overlapping.watermark = 0;
    assert!(matches!(Head::decode(&overlapping.encode()), Err(CatalogError::Damaged { .. })));
}

#[test]
fn a_newer_head_is_refused_and_left_alone() {
    let world = World::new([]);
    let mut object = world.head().encode().to_vec();
    object[8] = 2;
    block_on(world.create(HEAD_KEY, object.clone().into())).unwrap();
    assert!(matches!(
        world.commit(&[world.staged(1)]),
        Err(CatalogError::NewerVersion { version: 2, .. })
    ));
    assert_eq!(block_on(world.load(HEAD_KEY)).unwrap().unwrap().0, object);
}
