//! How a request's text is read. A repository's zone and its list of parsers are kept for a few seconds, so
//! that a small request costs no read of the bucket.

use std::cell::RefCell;
use std::num::NonZeroUsize;
use std::rc::Rc;

use kerf_catalog::Host;
use kerf_engine::{Asked, Defaults, Error, Rules, SECOND};
use lru::LruCache;

use crate::host::WorkerHost;
use crate::repository::Handle;

const LIFE_NANOS: i64 = 5 * SECOND;
const REPOSITORIES: NonZeroUsize = NonZeroUsize::new(64).unwrap();

thread_local! {
    /// By repository, with the time at which each was read.
    static KNOWN: RefCell<LruCache<String, (i64, Rc<Defaults>)>> = RefCell::new(LruCache::new(REPOSITORIES));
}

/// The rules that a sender has asked for. Without a parser it gets `hinted`, if the repository has one of that name.
pub async fn rules(
    handle: &Handle,
    mut asked: Asked,
    hinted: Option<&str>,
) -> Result<Rules, Error> {
    let now = WorkerHost.now();
    let known = KNOWN.with_borrow_mut(|known| known.get(&handle.name).cloned());
    let suits = |(time, defaults): &(i64, Rc<Defaults>)| {
        now - time < LIFE_NANOS
            && asked.custom_parser().is_none_or(|name| defaults.has_parser(name))
    };
    let defaults = match known {
        Some(known) if suits(&known) => known.1,
        stale => {
            // While the bucket fails, the Digest can still take events.
            let read = Defaults::read(&handle.store).await.map(Rc::new);
            let defaults =
                read.or_else(|error| stale.map(|(_, defaults)| defaults).ok_or(error))?;
            KNOWN.with_borrow_mut(|known| known.put(handle.name.clone(), (now, defaults.clone())));
            defaults
        }
    };
    asked.parser =
        asked.parser.or(hinted.filter(|name| defaults.has_parser(name)).map(str::to_owned));
    defaults.rules(&handle.store, &asked, now).await
}

/// Makes the next request read them again, since this isolate has changed them.
pub fn forget(handle: &Handle) {
    KNOWN.with_borrow_mut(|known| known.pop(&handle.name));
}
