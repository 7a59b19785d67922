//! What a search keeps from one try to the next, and how each try sees its repositories.

use std::cell::RefCell;
use std::rc::Rc;

use futures::{StreamExt, TryStreamExt, stream};
use kerf_catalog::{Store, Totals};
use kerf_query::{Context, Plan};

use super::crew::{Recipe, Sharing};
use super::legs::footer_bytes;
use super::position::{Cursor, Place, Snapshot, member_id};
use super::reader::Reader;
use super::scan::{Member, Scanner};
use super::scope::Scope;
use super::visibility::Visibility;
use super::watch::Watch;
use super::{Resources, SearchRequest, Stats};
use crate::digest::tail::TailRequest;
use crate::view::{Cost, Listed, Misses, View};
use crate::{Error, READS_IN_FLIGHT, Result};

/// The field that names an event's repository.
const REPOSITORY: &str = "#repo";

pub(super) struct Task<'a, S> {
    pub scope: Scope<'a, S>,
    pub request: SearchRequest,
    pub resources: Resources,
    pub progress: &'a dyn Fn(u64, u64),
    /// A walk starts after this.
    pub last: Option<Place>,
    /// What the plan was made from, if there is a crew to tell.
    pub recipe: Option<Rc<Recipe>>,
    /// `None` until the repositories have been seen, unless the request names one.
    pub snapshot: Option<Snapshot>,
    pub stats: Rc<RefCell<Stats>>,
    /// Whether the plan in hand is the search's own, and one whose answer grows as it scans.
    pub has_previews: bool,
    misses: Misses,
}

impl<'a, S: Store> Task<'a, S> {
    pub fn new(
        scope: Scope<'a, S>,
        request: SearchRequest,
        resources: Resources,
        progress: &'a dyn Fn(u64, u64),
    ) -> Result<Self> {
        let cursor = request.cursor.as_deref().map(Cursor::parse).transpose()?;
        let asked = request.snapshot.as_deref().map(Snapshot::parse).transpose()?;
        request
            .check(cursor.as_ref(), asked.as_ref())
            .map_err(|reason| Error::BadRequest(reason.into()))?;
        let snapshot = cursor.as_ref().map(|cursor| cursor.snapshot.clone()).or(asked);
        let after = request.after.map(|id| request.order.place(id, 0));
        let last = cursor.map(|cursor| cursor.last).or(after);
        let resources = Resources { threads: resources.threads.max(1), ..resources };
        let (stats, misses) = Default::default();
        Ok(Self {
            has_previews: false,
            scope,
            request,
            resources,
            progress,
            last,
            recipe: None,
            snapshot,
            stats,
            misses,
        })
    }

    /// `Ok` if the error was compaction's doing, and another try should follow.
    pub fn excuse(&mut self, error: Error) -> Result<()> {
        self.misses.excuse(error)?;
        self.stats.borrow_mut().restarts += 1;
        Ok(())
    }

    /// Runs `work` on a fresh sight of the repositories, and again if compaction outruns it.
    pub async fn attempt<T>(
        &mut self,
        plan: &Plan,
        work: impl AsyncFn(&Scanner<'a, S>, Vec<Vec<Listed>>) -> Result<T>,
    ) -> Result<(Scanner<'a, S>, T)> {
        let matched = self.stats.borrow().events_matched;
        loop {
            let outcome = match self.see(plan).await {
                Ok((scanner, segments)) => {
                    work(&scanner, segments).await.map(|done| (scanner, done))
                }
                Err(error) => Err(error),
            };
            let Err(error) = outcome else { return outcome };
            self.excuse(error)?;
            self.stats.borrow_mut().events_matched = matched;
        }
    }

    /// The times that are asked for, less those that the cursor has passed.
    fn visibility(&self) -> Visibility {
        let SearchRequest { start, end, .. } = self.request;
        let last_time = end.map_or(i64::MAX, |end| end.saturating_sub(1));
        let asked =
            Visibility { first_time: start.unwrap_or(i64::MIN), last_time, last_sequence: 0 };
        self.last.map_or(asked, |last| asked.after(self.request.order, last))
    }

    /// Reads the catalogs and the tails. Gives each member's segments that could hold a visible event.
    async fn see(&mut self, plan: &Plan) -> Result<(Scanner<'a, S>, Vec<Vec<Listed>>)> {
        let (visibility, scope) = (self.visibility(), &self.scope);
        let is_labelled =
            scope.spans || plan.stored_fields().iter().any(|name| &**name == REPOSITORY);
        let times = visibility.first_time..=visibility.last_time;
        let max_bytes = scope.tail_bytes(self.resources);
        let open = async |&(name, repository): &(&'a str, crate::Repository<'a, S>)| {
            let plan = if is_labelled && !name.is_empty() {
                plan.in_repository(name)
            } else {
                plan.clone()
            };
            let request =
                TailRequest { times: times.clone(), with_bodies: plan.reads_events(), max_bytes };
            let opened = async {
                let mut view = View::open(repository, request).await?;
                let totals = view.totals();
                let segments = if plan.reads_events() {
                    view.take_within(repository.store, times.clone()).await?
                } else {
                    Vec::new()
                };
                let id = member_id(view.head.incarnation, if scope.spans { name } else { "" });
                let View { last_sequence, cost, head, .. } = view;
                Ok(Seen {
                    id,
                    last_sequence,
                    cost,
                    totals,
                    max_groups: head.settings.max_groups,
                    segments,
                })
            };
            opened
                .await
                .map(|seen| (repository.store, name, plan, seen))
                .map_err(|error| scope.blame(name, error))
        };
        let mut all: Vec<_> =
            stream::iter(&scope.members).map(open).buffered(READS_IN_FLIGHT).try_collect().await?;
        let cost = all.iter().map(|(.., seen)| seen.cost).fold(Cost::default(), Cost::beside);

        let present = Snapshot::of(all.iter().map(|(.., seen)| (seen.id, seen.last_sequence)));
        let snapshot = self.snapshot.get_or_insert_with(|| present.clone());
        snapshot.check(&present)?;
        // A repository that has come to match the pattern since is as unseen as any later event.
        all.retain(|(.., seen)| snapshot.last_sequence(seen.id).is_some());

        let reader =
            Reader::new(all.iter().map(|(store, ..)| *store).collect(), self.stats.clone());
        reader.add_cost(cost);
        reader.set_totals(
            all.iter().map(|(.., seen)| seen.totals).fold(Totals::default(), Totals::plus),
        );
        let max_groups = all
            .iter()
            .map(|(.., seen)| seen.max_groups)
            .min()
            .filter(|_| self.resources.is_guarded);
        let names = all.iter().map(|(_, name, ..)| *name).collect();
        let (mut members, mut segments) = (Vec::new(), Vec::new());
        for (.., plan, mut seen) in all {
            let last_sequence = snapshot.last_sequence(seen.id).unwrap_or(0);
            seen.segments.retain(|listed| listed.entry.first_sequence <= last_sequence);
            members.push(Member::new(plan, Visibility { last_sequence, ..visibility }));
            segments.push(seen.segments);
        }
        let whole_bytes = self.resources.memory_bytes;
        let footers = segments.iter().flatten().map(|listed: &Listed| footer_bytes(&listed.entry));
        let held_bytes = cost.bytes + footers.sum::<u64>();
        let resources = Resources {
            memory_bytes: whole_bytes.saturating_sub(held_bytes).max(whole_bytes / 2),
            ..self.resources
        };
        let context = self.context(&segments, resources);
        let mut scanner = Scanner::new(
            reader,
            plan.clone(),
            members,
            resources,
            context,
            max_groups,
            self.progress,
        );
        scanner.watch = Watch::new(scope.watcher, plan, self.has_previews);
        let shared = scope.crew.zip(self.recipe.clone());
        scanner.sharing = shared.map(|(crew, recipe)| Sharing::new(crew, recipe, names));
        Ok((scanner, segments))
    }

    /// An end of the range that was left open is the first or the last event.
    fn context(&self, segments: &[Vec<Listed>], resources: Resources) -> Context {
        let SearchRequest { start, end, now, runs_to_now, .. } = self.request;
        let metas = || segments.iter().flatten().map(|listed| &listed.entry.meta);
        let last_asked = end.map(|end| end.saturating_sub(1));
        let first_time =
            start.or(metas().map(|meta| meta.min_time).min()).or(last_asked).unwrap_or(0);
        let last_seen = metas().map(|meta| meta.max_time).max().max(runs_to_now.then_some(now));
        // A wave of reads, and the block that is being scanned, take the rest.
        let memory_bytes = (resources.memory_bytes + self.scope.credit_bytes) / 3 * 2;
        Context {
            first_time,
            last_time: last_asked.or(last_seen).unwrap_or(first_time),
            memory_bytes,
        }
    }
}

/// One repository, as a try has found it.
struct Seen {
    id: u64,
    last_sequence: u64,
    cost: Cost,
    totals: Totals,
    max_groups: u64,
    segments: Vec<Listed>,
}
