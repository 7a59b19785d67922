//! Those who use the repository during the storm. Any of their jobs may crash at any await.

use kerf_catalog::{Host, Setting};
use kerf_engine::{ErrorKind, Limits, Pace, Result, SECOND, check, configure, maintain};
use kerf_segment::Compression;

use crate::client::Client;
use crate::oracle::{Fate, Scope, Sight, judge_error};
use crate::store::INJECTED;
use crate::world::{Fault, GRACE, Milestone, ORPHAN_AGE};

pub const HOUR: i64 = 3600 * SECOND;

impl Client {
    /// Waits for up to `pause`, and says whether the storm is still on.
    async fn goes_on_after(&self, pause: i64) -> bool {
        self.world.wait_up_to(pause).await;
        self.world.is_stormy()
    }

    /// `None` if the job crashed, or failed as it may.
    async fn attempt<T>(&self, name: &str, job: impl Future<Output = Result<T>>) -> Option<T> {
        let outcome = self.world.mortal(job).await?;
        self.world.note(format_args!("{}: {name}: {:?}", self.store.owner, outcome.as_ref().err()));
        outcome.inspect_err(|error| judge_error(name, error)).ok()
    }

    pub async fn writer(self) {
        let world = &self.world;
        let mut pause = world.pick(&[SECOND, SECOND, 20 * SECOND]);
        while self.goes_on_after(pause).await {
            pause = world.pick(&[SECOND, 20 * SECOND, 80 * SECOND]);
            let lines = if world.one_in(4) { world.draw(5..16) } else { world.draw(0..4) };
            // Most are on time. Others share one instant, or come late, or from a clock that is fast.
            let offsets: &[i64] =
                world.pick(&[&[0][..], &[0, -SECOND, -9 * SECOND], &[0, -3 * HOUR, 3 * HOUR]]);
            let request =
                self.oracle.announce((0..lines).map(|_| world.now() + world.pick(offsets)));
            if self.link.is_some() && !world.one_in(3) {
                while self.try_to_send(request, Some(&request.to_string())).await != Fate::Stored {
                    world.wait_up_to(10 * SECOND).await;
                }
                self.oracle.settle(request, Fate::Stored);
                continue;
            }
            match self.try_to_send(request, None).await {
                Fate::Open => {}
                fate => self.oracle.settle(request, fate),
            }
        }
    }

    async fn try_to_send(&self, request: usize, key: Option<&str>) -> Fate {
        let world = &self.world;
        match world.mortal(self.send(request, key)).await {
            None => Fate::Open,
            Some(None) => Fate::Refused,
            Some(Some(Ok(report))) => {
                world.reach_if(report.replayed, Milestone::Replay);
                Fate::Stored
            }
            Some(Some(Err(error))) => {
                judge_error("an ingest", &error);
                let is_unconfirmed = error.kind() == ErrorKind::Unconfirmed;
                world.reach_if(is_unconfirmed, Milestone::Unconfirmed);
                world.reach_if(error.to_string().contains("as orphans"), Milestone::BelowFloor);
                if error.to_string().contains("queue is full") {
                    world.reach_if(true, Milestone::FullQueue);
                    // After the storm no alarm rings for it.
                    self.attempt("a flush", self.repository().flush()).await;
                }
                // A link may repeat a call that was refused, and the repeat may be taken.
                let may_repeat = self.link.is_some() && world.has(Fault::LinkRepeats);
                if is_unconfirmed || may_repeat { Fate::Open } else { Fate::Refused }
            }
        }
    }

    pub async fn maintainer(self) {
        let world = &self.world;
        while self.goes_on_after(SECOND).await {
            // In step with the others at times, so that they plan from the same head.
            let period = world.pick(&[5 * SECOND, 20 * SECOND, 40 * SECOND]);
            world.wait(period - world.now() % period).await;
            let by_hand = Pace::ByHand { arrived_by: world.now() };
            let pace = world.pick(&[Pace::Scheduled, by_hand]);
            // Hosts differ in memory, so steps that overlap may each take a part of the same work.
            let merge_bytes = self.limits.merge_bytes / world.pick(&[1, 1, 4, 8]);
            let step =
                maintain(self.repository(), world, Limits { merge_bytes, ..self.limits }, pace);
            if let Some(step) = self.attempt("maintenance", step).await {
                require!(step.problems.is_empty(), "maintenance found {:?}", step.problems);
                world.reach_if(step.compacted_segments > 1, Milestone::Merge);
            }
        }
    }

    pub async fn searcher(self) {
        let world = &self.world;
        while self.goes_on_after(30 * SECOND).await {
            let promise = self.oracle.promise();
            let may_be_refused = self.link.is_some() && !self.store.bucket.is_claimed.get();
            let search = async |snapshot| {
                let scope = world.pick(&[
                    Scope::All,
                    Scope::All,
                    Scope::Request(world.draw(0..self.oracle.requests() as i64 + 1) as usize),
                    Scope::Since(world.now() - world.draw(0..2 * ORPHAN_AGE)),
                ]);
                let limit = world.pick(&[None, None, Some(12)]);
                let outcome = match world.one_in(2) {
                    true => self.count(&promise, scope, snapshot).await,
                    false => self.walk(&promise, scope, snapshot, limit).await.map(|it| it.0),
                };
                match outcome {
                    Err(error) if error.kind() == ErrorKind::BadRequest && may_be_refused => {
                        Ok(None)
                    }
                    Err(error) if error.kind() == ErrorKind::NoRepository => {
                        self.oracle.judge(&promise, scope, None, &Sight::Count(0));
                        Ok(None)
                    }
                    outcome => outcome.map(Some),
                }
            };
            let snapshot = self.attempt("a search", search(None)).await.flatten();
            if snapshot.is_some() && world.one_in(5) {
                world.wait_up_to(4 * GRACE).await;
                self.attempt("a search of a snapshot", search(snapshot)).await;
            }
        }
    }

    /// Asks for `info`, flushes, checks and, if it `recompresses`, changes that setting.
    pub async fn operator(self, recompresses: bool) {
        let world = &self.world;
        while self.goes_on_after(30 * SECOND).await {
            match world.draw(0..6) {
                0 | 1 => _ = self.attempt("a flush", self.repository().flush()).await,
                2 => self.check().await,
                3 if recompresses => {
                    let setting =
                        Setting::Compression(world.pick(&[Compression::Fast, Compression::High]));
                    let change = configure(self.repository(), world, vec![setting]);
                    self.attempt("configuring", change).await;
                }
                _ => _ = self.attempt("info", self.info()).await,
            }
        }
    }

    async fn check(&self) {
        let report = self.attempt("a check", check(&self.store, 0, u64::MAX, &|_, _| {})).await;
        for problem in report.iter().flat_map(|report| &report.problems) {
            require!(problem.message.contains(INJECTED), "a check found {problem:?}");
        }
    }

    /// Sets `settings` after up to `pause`, however many tries that takes.
    pub async fn owner(self, pause: i64, settings: Vec<Setting>) {
        self.world.wait_up_to(pause).await;
        let change = || configure(self.repository(), &self.world, settings.clone());
        while self.attempt("configuring", change()).await.is_none() {
            self.world.wait(SECOND).await;
        }
    }

    /// Rings the Digest's alarm, and resets the Digest even while no call comes.
    pub async fn runtime(self) {
        let Some(link) = &self.link else { return };
        while self.goes_on_after(8 * SECOND).await {
            if self.world.strikes(Fault::Reset) {
                link.reset();
            }
            let link = link.clone();
            self.world.clock.spawn(async move {
                if let Some(Err(error)) = link.ring_alarm().await {
                    judge_error("the alarm", &error);
                }
            });
        }
    }
}
