//! Which repositories a search covers.

use futures::future::LocalBoxFuture;
use futures::{StreamExt, TryStreamExt, stream};
use kerf_catalog::Store;
use kerf_segment::SortSmall;

use crate::{Crew, Error, Link, READS_IN_FLIGHT, Repository, Resources, Result, Watcher};

/// Each takes reads of its own, and a part of every cursor.
pub const MAX_REPOSITORIES: usize = 100;

/// A repository that a host has opened by its name.
pub struct Opened<S> {
    /// Its `#repo`.
    pub name: String,
    /// Its objects.
    pub store: S,
    /// The way to its Digest, if it has one.
    pub digest: Option<Box<dyn Link>>,
}

impl<S> Opened<S> {
    /// The repository, as the jobs take it.
    pub fn repository(&self) -> Repository<'_, S> {
        Repository { store: &self.store, digest: self.digest.as_deref() }
    }
}

/// The repositories that a host keeps side by side.
pub trait Finder<S> {
    /// The names of all of them.
    fn names(&self) -> LocalBoxFuture<'_, Result<Vec<String>>>;

    /// Touches nothing, so the repository need not exist.
    fn open(&self, name: &str) -> Result<Opened<S>>;
}

/// Whether `text` is a list such as `a,b` or has a `*`, and so may name several repositories.
pub fn is_pattern(text: &str) -> bool {
    text.contains([',', '*'])
}

/// Opens the repositories that `pattern` names.
pub async fn find<S>(finder: &dyn Finder<S>, pattern: &str) -> Result<Vec<Opened<S>>> {
    let all = if pattern.contains('*') { finder.names().await? } else { Vec::new() };
    let mut names = std::collections::BTreeSet::new();
    for part in pattern.split(',').map(str::trim) {
        if matches!(part, "" | "." | "..") || part.contains(['/', '\\']) {
            return Err(Error::BadRequest(format!("`{part}` is not the name of a repository")));
        }
        let glob = wildmatch::WildMatchPattern::<'*', '\0'>::new(part);
        let matches: Vec<&str> =
            all.iter().map(String::as_str).filter(|name| glob.matches(name)).collect();
        if part.contains('*') && matches.is_empty() {
            return Err(Error::NoMatch(part.to_owned()));
        }
        names.extend(if part.contains('*') { matches } else { vec![part] });
    }
    if names.len() > MAX_REPOSITORIES {
        let message = format!(
            "that is {} repositories, and a search may span {MAX_REPOSITORIES}",
            names.len()
        );
        return Err(Error::BadRequest(message));
    }
    names.into_iter().map(|name| finder.open(name)).collect()
}

/// The repositories of one search.
pub struct Scope<'a, S> {
    pub(super) members: Vec<(&'a str, Repository<'a, S>)>,
    /// Whether they were named by a pattern. Every event then has a `#repo`.
    pub(super) spans: bool,
    /// For the subqueries that name other repositories.
    pub(super) finder: Option<&'a dyn Finder<S>>,
    pub(super) crew: Option<&'a dyn Crew>,
    pub(super) watcher: Option<&'a dyn Watcher>,
    /// What a search on trial lacks of its usual memory.
    pub(super) credit_bytes: u64,
}

impl<'a, S> Scope<'a, S> {
    /// Repositories of different names, of which there must be some. They span if a pattern named them.
    pub fn new(opened: &'a [Opened<S>], spans: bool, finder: Option<&'a dyn Finder<S>>) -> Self {
        let mut members: Vec<_> =
            opened.iter().map(|it| (it.name.as_str(), it.repository())).collect();
        members.sort_small(|(name, _)| *name);
        Self { members, spans, finder, crew: None, watcher: None, credit_bytes: 0 }
    }

    /// The same, with other instances to share a long scan with.
    pub fn with_crew(self, crew: &'a dyn Crew) -> Self {
        Self { crew: Some(crew), ..self }
    }

    /// The same, with a host that weighs and interrupts the scan.
    #[cfg(feature = "scale")]
    pub fn with_watcher(self, watcher: &'a dyn Watcher) -> Self {
        Self { watcher: Some(watcher), ..self }
    }

    /// For a search whose [`Resources`] are `credit_bytes` short of the usual. It gives the usual answer or fails, though `top`
    /// would otherwise make do with what there is.
    pub fn on_trial(self, credit_bytes: u64) -> Self {
        Self { credit_bytes, ..self }
    }

    /// The tails are all held at once, so each may have only this much.
    pub(super) fn tail_bytes(&self, resources: Resources) -> u64 {
        match self.members.len() as u64 {
            0 | 1 if self.credit_bytes == 0 => u64::MAX,
            0 | 1 => resources.memory_bytes / 2,
            count => resources.memory_bytes / 3 / count,
        }
    }

    /// Has each Digest flush whose tail is near its share of a search. Call it before reserving the search's
    /// memory, since a flush reserves its own.
    pub async fn shorten_tails(&self, resources: Resources) -> Result<()>
    where
        S: Store,
    {
        let most = Some(self.tail_bytes(resources) / 2);
        let flush = async |&(name, it): &(&str, Repository<'_, S>)| {
            it.flush_above(most).await.map_err(|error| self.blame(name, error))
        };
        let several = self.members.iter().filter(|_| self.members.len() > 1);
        stream::iter(several).map(flush).buffer_unordered(READS_IN_FLIGHT).try_collect().await
    }

    /// Says which repository failed, where that is not plain.
    pub(super) fn blame(&self, name: &str, error: Error) -> Error {
        if self.spans && error.missing_key().is_none() {
            Error::In(name.to_owned(), Box::new(error))
        } else {
            error
        }
    }
}

impl<S> Clone for Scope<'_, S> {
    fn clone(&self) -> Self {
        Self { members: self.members.clone(), ..*self }
    }
}

impl<'a, S> From<Repository<'a, S>> for Scope<'a, S> {
    fn from(repository: Repository<'a, S>) -> Self {
        Self {
            members: vec![("", repository)],
            spans: false,
            finder: None,
            crew: None,
            watcher: None,
            credit_bytes: 0,
        }
    }
}

impl<'a, S> From<&'a S> for Scope<'a, S> {
    fn from(store: &'a S) -> Self {
        Repository::from(store).into()
    }
}
