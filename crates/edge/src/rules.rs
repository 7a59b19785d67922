//! How a request's text is read. A repository's zone and its list of parsers are kept for a few seconds, so
//! that a small request costs no read of the bucket.

use std::cell::RefCell;
use std::num::NonZeroUsize;
use std::rc::Rc;

use kerf_catalog::Host;
use kerf_engine::{Asked, Defaults, Error, ErrorKind, Rules, SECOND};
use lru::LruCache;

use crate::access::Access;
use crate::error::ApiError;
use crate::host::WorkerHost;
use crate::memory::MIB;
use crate::repository::Handle;

/// What one of the repository's own parsers adds to an ingest's lease.
pub const PARSER_BYTES: u64 = 14 * MIB;
const LIFE_NANOS: i64 = 5 * SECOND;
const REPOSITORIES: NonZeroUsize = NonZeroUsize::new(64).unwrap();

thread_local! {
    /// By repository, with the time at which each was read.
    static KNOWN: RefCell<LruCache<String, (i64, Rc<Defaults>)>> = RefCell::new(LruCache::new(REPOSITORIES));
}

/// What a request and its token say of how to read it.
#[derive(Default)]
pub struct Reading {
    asked: Asked,
    /// The token has chosen the parser, and the request cannot choose another.
    is_bound: bool,
    /// What a shipper calls its events' kind. It counts only if the repository has a parser of that name.
    pub hinted_parser: Option<String>,
}

impl Reading {
    /// The parameters that it takes.
    pub const PARAMETERS: [&str; 4] = ["parser", "timezone", "date_order", "table"];

    pub fn new(query: &str, access: &Access) -> Self {
        let [parser, timezone, date_order, table] = Self::PARAMETERS.map(|wanted| {
            let value = form_urlencoded::parse(query.as_bytes()).find(|(name, _)| name == wanted);
            value.map(|(_, value)| value.into_owned())
        });
        let bound = access.grant().and_then(|grant| grant.parser.clone());
        // A `+` that was not escaped has become a space.
        let timezone = timezone.map(|name| name.replace(' ', "+"));
        Self {
            is_bound: bound.is_some(),
            asked: Asked {
                parser: bound.or(parser),
                timezone,
                date_order,
                is_no_table: table.is_some_and(|it| it == "no"),
            },
            hinted_parser: None,
        }
    }

    pub fn lease_bytes(&self) -> u64 {
        self.asked.custom_parser().map_or(0, |_| PARSER_BYTES)
    }

    pub async fn rules(&self, handle: &Handle) -> Result<Rules, ApiError> {
        self.asked.framing_rules()?;
        let (now, defaults) = (WorkerHost.now(), self.defaults(handle).await?);
        let hinted = self.hinted_parser.clone().filter(|name| defaults.has_parser(name));
        let asked = Asked { parser: self.asked.parser.clone().or(hinted), ..self.asked.clone() };
        let is_senders_choice = !self.is_bound && self.asked.parser.is_some();
        defaults.rules(&handle.store, &asked, now).await.map_err(|error| match error.kind() {
            // The sender cannot mend this, and after a 400 it would drop its events.
            ErrorKind::BadRequest | ErrorKind::NotFound if !is_senders_choice => ApiError::new(
                503,
                "parser_failed",
                format!("the parser for these events cannot run: {error}"),
            ),
            _ => error.into(),
        })
    }

    async fn defaults(&self, handle: &Handle) -> Result<Rc<Defaults>, Error> {
        let now = WorkerHost.now();
        let suits = |(time, defaults): &(i64, Rc<Defaults>)| {
            now - time < LIFE_NANOS
                && self.asked.custom_parser().is_none_or(|name| defaults.has_parser(name))
        };
        match KNOWN.with_borrow_mut(|known| known.get(&handle.name).cloned()) {
            Some(known) if suits(&known) => Ok(known.1),
            stale => {
                // While the bucket fails, the Digest can still take events.
                let read = Defaults::read(&handle.store).await.map(Rc::new);
                let defaults =
                    read.or_else(|error| stale.map(|(_, defaults)| defaults).ok_or(error))?;
                KNOWN.with_borrow_mut(|known| {
                    known.put(handle.name.clone(), (now, defaults.clone()))
                });
                Ok(defaults)
            }
        }
    }
}

/// Makes the next request read a repository's again, since this isolate has changed them.
pub fn forget(handle: &Handle) {
    KNOWN.with_borrow_mut(|known| known.pop(&handle.name));
}
