//! Shares a long scan with other instances of the engine, which have no memory in common with this one.
//!
//! A *part* is some blocks of one repository, and all that the plan was made from. Whoever is given it compiles the
//! same plan, scans those blocks, and gives back the aggregate's state; or, for a search of events, which of them have a match.

use std::cell::OnceCell;
use std::rc::Rc;
use std::sync::Arc;

use futures::future::LocalBoxFuture;
use futures::{FutureExt, StreamExt, TryStreamExt, stream};
use kerf_catalog::{Entry, Store};
use kerf_query::{Context, Environment, Need, Plan, Prepared, Source};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::absorb::absorb;
use super::prune::{self, Candidate};
use super::reader::Reader;
use super::scan::{Member, Scanner};
use super::visibility::Visibility;
use super::walk::Walk;
use super::watch::Watch;
use super::{HAS_SCALE, Resources, Stats, Watcher};
use crate::view::Listed;
use crate::{Error, READS_IN_FLIGHT, Result};

/// The other instances that a host has.
pub trait Crew {
    /// How many parts may be out at once, given the rows that have been scanned and those that are left. It is asked
    /// before each wave of reads until it says more than 0, so a short search need never pay for a crew.
    fn hands(&self, scanned_rows: u64, left_rows: u64) -> usize;

    /// Has another instance run [`scan_part`] on this repository's store. After `None` there is one hand fewer, and the part
    /// goes to another. With none left the search goes on alone.
    fn scan(&self, repository: &str, part: Vec<u8>) -> LocalBoxFuture<'_, Option<Vec<u8>>>;

    /// Whether the search scans beside its crew. If not, it spends its own time only on merging.
    fn is_joined(&self) -> bool {
        true
    }
}

/// What a plan was made from.
#[derive(Serialize, Deserialize)]
pub(super) struct Recipe {
    pub query: String,
    pub environment: Environment,
    /// Which subquery the plan is of, if any.
    pub subquery: Option<usize>,
}

impl Recipe {
    fn plan(&self) -> Result<Plan> {
        let own = |need| match need {
            Need::Subquery(subquery) if Some(subquery.number) == self.subquery => {
                Some(subquery.plan)
            }
            _ => None,
        };
        match Plan::prepare(&self.query, &self.environment)? {
            Prepared::Ready(plan) => Ok(plan),
            Prepared::Needs(needs) => needs.into_iter().find_map(own).ok_or_else(not_a_part),
        }
    }
}

#[derive(Serialize, Deserialize)]
struct Part<'a> {
    recipe: &'a [u8],
    /// The events' `#repo`.
    label: Option<&'a str>,
    visibility: Visibility,
    context: Context,
    max_groups: Option<u64>,
    segments: Vec<(Entry, Vec<usize>)>,
}

/// A search's way to its crew.
pub(super) struct Sharing<'a> {
    pub crew: &'a dyn Crew,
    recipe: Rc<Recipe>,
    encoded: OnceCell<Vec<u8>>,
    /// Of each member.
    names: Vec<&'a str>,
}

impl<'a> Sharing<'a> {
    pub fn new(crew: &'a dyn Crew, recipe: Rc<Recipe>, names: Vec<&'a str>) -> Self {
        Self { crew, recipe, encoded: OnceCell::new(), names }
    }

    /// What another instance makes of these blocks, whose reads would have been on `trip`.
    pub async fn scan<S: Store>(
        &self,
        scanner: &Scanner<'_, S>,
        blocks: &[&Candidate],
        trip: u32,
    ) -> Option<Vec<u8>> {
        let (first, member) = (blocks[0], scanner.member(blocks[0]));
        let segment = |blocks: &[&Candidate]| {
            (blocks[0].segment.entry.clone(), blocks.iter().map(|it| it.block).collect())
        };
        let part = Part {
            recipe: self.encoded.get_or_init(|| encode(&*self.recipe)),
            label: member.plan.repository(),
            visibility: member.visibility,
            context: scanner.context,
            max_groups: scanner.max_groups,
            segments: blocks
                .chunk_by(|a, b| Arc::ptr_eq(&a.segment, &b.segment))
                .map(segment)
                .collect(),
        };
        let reply = self.crew.scan(self.names[first.segment.member], encode(&part)).await?;
        let (cost, state): (Stats, &[u8]) = postcard::from_bytes(&reply).ok()?;
        scanner.reader.stats().add_part(&cost, trip);
        Some(state.to_vec())
    }
}

/// Scans a part that a search has handed to its [`Crew`], and gives the reply to send back.
pub async fn scan_part<S: Store>(
    store: &S,
    part: &[u8],
    resources: Resources,
    watcher: Option<&dyn Watcher>,
) -> Result<Vec<u8>> {
    let part: Part = postcard::from_bytes(part).map_err(|_| not_a_part())?;
    let plan = decode::<Recipe>(part.recipe)?.plan()?;
    let labelled = part.label.map_or_else(|| plan.clone(), |name| plan.in_repository(name));
    let mut scanner = Scanner::new(
        Reader::new(vec![store], Rc::default()),
        plan,
        vec![Member::new(labelled, part.visibility)],
        resources,
        part.context,
        part.max_groups,
        &|_, _| {},
    );
    scanner.watch = Watch::new(watcher, &scanner.plan, false);
    let wanted = async |(entry, blocks): (Entry, Vec<usize>)| {
        let mut all = prune::blocks_of(&scanner, 0, &Listed { entry, queued: None }, 1).await?;
        all.retain(|candidate| blocks.contains(&candidate.block));
        Ok::<_, Error>(all)
    };
    let candidates: Vec<Candidate> =
        stream::iter(part.segments).map(wanted).buffered(READS_IN_FLIGHT).try_concat().await?;
    let state = match scanner.plan.source() {
        Source::Aggregate => absorb(&scanner, &candidates, None).await?.partial.into_bytes(),
        _ if HAS_SCALE => encode(&Walk::fruitful(&scanner, candidates).boxed_local().await?),
        _ => return Err(not_a_part()),
    };
    let cost = scanner.reader.stats().clone();
    Ok(encode(&(cost, &state[..])))
}

fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(value).expect("a Vec takes any length")
}

pub(super) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    postcard::from_bytes(bytes).map_err(|_| not_a_part())
}

fn not_a_part() -> Error {
    Error::BadRequest("this is not a part of a search by this version of Kerf.".into())
}
