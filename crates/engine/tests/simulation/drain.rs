//! What must hold once the faults have stopped, and all that they delayed has landed.

use std::collections::BTreeSet;

use kerf_catalog::Host;
use kerf_engine::{Pace, Result, check, maintain};

use crate::actors::HOUR;
use crate::client::Client;
use crate::world::Milestone;

const MAX_STEPS: usize = 100;

pub async fn drain(client: Client) {
    let outcome = settle(&client).await;
    require!(outcome.is_ok(), "without any fault: {outcome:?}");
}

async fn settle(client: &Client) -> Result<()> {
    let (world, bucket) = (&client.world, &client.store.bucket);
    world.note(format_args!("the storm is over"));
    let settings = bucket.head.borrow().settings.clone();
    if let Some(link) = &client.link {
        // The Digest may not have heard of the last `batch_age`, but none is longer than this.
        world.wait(2 * client.limits.orphan_age).await;
        link.ring_alarm().await.expect("nothing crashes now")?;
    }
    let queue = client.info().await?.queue;
    require!(queue.events == 0, "the alarm left {queue:?}");
    require!(queue.error.is_none(), "an empty queue still shows {queue:?}");

    let stored_keys = || BTreeSet::from_iter(bucket.objects.keys());
    let mut known = bucket.listed_keys();
    known.extend(
        bucket.head.borrow().retired.iter().flat_map(|it| &it.objects).flat_map(|it| it.keys()),
    );
    world.reach_if(!stored_keys().is_subset(&known), Milestone::OrphanSwept);
    let is_other = |own| own != settings.compression;
    let is_stale = || bucket.entries().iter().any(|it| it.meta.compression.is_some_and(is_other));
    world.reach_if(is_stale(), Milestone::Recompression);

    // By then every window has closed, and only events from a fast clock have yet to expire.
    world.wait(HOUR).await;
    let cutoff = settings.retention.map_or(i64::MIN, |kept| world.now() - 2 * kept);
    let pace = world.pick(&[Pace::Scheduled, Pace::ByHand { arrived_by: i64::MAX }]);
    // One round replaces objects, one may have to start their grace, and one deletes them.
    for _ in 0..3 {
        tidy(client, pace).await?;
        world.wait(2 * client.limits.grace + client.limits.orphan_age).await;
    }

    let ids = client.walk_all().await?;
    require!(ids.iter().all(|id| id.time >= cutoff), "some of {ids:?} should have expired");
    let info = client.info().await?;
    require!(info.events == ids.len() as u64, "{} events are found in {info:?}", ids.len());
    require!(
        info.stored_bytes <= settings.retention_bytes.unwrap_or(u64::MAX),
        "too large: {info:?}"
    );
    require!(info.last_maintenance.as_ref().is_some_and(|it| it.error.is_none()), "{info:?}");
    require!(!is_stale(), "a segment keeps its old compression");
    let problems = check(&bucket.objects, 0, u64::MAX, &|_, _| {}).await?.problems;
    require!(problems.is_empty(), "the last check found {problems:?}");
    let (stored, listed) = (stored_keys(), bucket.listed_keys());
    let odd: Vec<_> = stored.symmetric_difference(&listed).collect();
    require!(odd.is_empty(), "the store and the catalog differ in {odd:?}");
    Ok(())
}

async fn tidy(client: &Client, pace: Pace) -> Result<()> {
    for steps in 0.. {
        require!(steps < MAX_STEPS, "maintenance does not end");
        let step = maintain(client.repository(), &client.world, client.limits, pace).await?;
        require!(step.problems.is_empty(), "maintenance found {:?}", step.problems);
        if step.done {
            break;
        }
    }
    Ok(())
}
