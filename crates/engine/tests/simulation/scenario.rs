//! What one seed makes: a repository, its limits and settings, and its cast.

use std::rc::Rc;

use kerf_catalog::Setting;
use kerf_engine::{Limits, SECOND};
use kerf_segment::Compression;

use crate::bucket::Bucket;
use crate::client::Client;
use crate::drain::drain;
use crate::executor::Executor;
use crate::link::FaultyLink;
use crate::oracle::Oracle;
use crate::store::FaultyStore;
use crate::world::{GRACE, ORPHAN_AGE, Record, World};

const STORM: i64 = 4 * ORPHAN_AGE;

/// So small that a few dozen events fill segments, packs and pages.
pub const TINY: Limits = Limits {
    block_bytes: 1500,
    segment_bytes: 1500,
    merge_bytes: 16_000,
    pack_bytes: 4000,
    pack_part_bytes: 300,
    page_entries: 3,
    mini_segment_bytes: 1000,
    batch_bytes: 2000,
    grace: GRACE,
    orphan_age: ORPHAN_AGE,
    ..Limits::NATIVE
};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Digest,
    /// A Digest that takes the repository from processes which write to the bucket.
    Takeover,
    Bucket,
    Folder,
}

/// The first client of a repository that does not exist yet.
pub fn client(world: &World, kind: Kind, limits: Limits, retention: Option<i64>) -> Client {
    let limits = Limits { grace: if kind == Kind::Folder { 0 } else { limits.grace }, ..limits };
    let bucket = Rc::new(Bucket { grace: limits.grace, ..Bucket::default() });
    let oracle = Rc::new(Oracle::new(world.clone(), bucket.clone(), retention));
    let store = FaultyStore { world: world.clone(), bucket, owner: "main".into() };
    let has_digest = matches!(kind, Kind::Digest | Kind::Takeover);
    let link = has_digest.then(|| FaultyLink::new(store.clone(), limits));
    Client { world: world.clone(), store, link, limits, oracle }
}

/// Unwinds if the seed fails.
pub fn run(seed: u64, record: Rc<Record>) {
    let mut executor = Executor::new();
    let world = World::new(seed, executor.clock.clone(), record);
    let kind = world.pick(&[
        Kind::Digest,
        Kind::Digest,
        Kind::Digest,
        Kind::Takeover,
        Kind::Bucket,
        Kind::Folder,
    ]);
    let limits = Limits {
        block_bytes: world.pick(&[1500, 4000]),
        segment_bytes: world.pick(&[800, 1500, 4000]),
        page_entries: world.pick(&[2, 3, 6]),
        batch_bytes: world.pick(&[500, 2000, 8000]),
        ..TINY
    };
    let (retention, retention_bytes) = match world.draw(0..6) {
        0 => (Some(world.draw(GRACE..STORM)), None),
        1 => (None, Some(world.draw(3000..12_000) as u64)),
        _ => (None, None),
    };
    let settings = vec![
        Setting::Retention(retention),
        Setting::RetentionBytes(retention_bytes),
        Setting::Compression(world.pick(&[Compression::Fast, Compression::High])),
        Setting::BatchAge(world.pick(&[SECOND, 10 * SECOND, 2 * ORPHAN_AGE])),
    ];
    world.note(format_args!("{kind:?} {limits:?} {settings:?}"));

    let main = client(&world, kind, limits, retention);
    executor.run(storm(main.clone(), kind, settings));
    executor.run(drain(main));
}

async fn storm(main: Client, kind: Kind, settings: Vec<Setting>) {
    let (world, clock) = (&main.world, &main.world.clock);
    world.start_storm(STORM);
    for number in 0..2 {
        clock.spawn(main.named(&format!("searcher {number}")).searcher());
        clock.spawn(main.named(&format!("maintainer {number}")).maintainer());
    }
    clock.spawn(main.named("operator").operator(world.one_in(3)));
    clock.spawn(main.clone().runtime());
    if kind == Kind::Takeover {
        clock.spawn(main.direct().named("direct writer").writer());
        clock.spawn(main.direct().named("direct maintainer").maintainer());
        world.wait_up_to(STORM / 2).await;
    }
    clock.spawn(main.named("owner").owner(world.pick(&[SECOND, STORM / 2]), settings));
    for number in 0..world.draw(2..4) {
        clock.spawn(main.named(&format!("writer {number}")).writer());
    }
}
