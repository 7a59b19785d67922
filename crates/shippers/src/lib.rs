//! Other log systems' ingest protocols, without any I/O. `docs/shippers.md` describes them.
//!
//! [`route`] tells what a request is. Its body is then read as a [`Bulk`], which is streamed, or as
//! a [`Batch`], which is held whole. Either hands records to an [`Output`], whose [`Router`] says
//! which repository each is for. A request that names several is read once for each, in turns.
//! [`Protocol`] words the reply as that protocol's clients need it.
//!
//! Bodies are walked in place and never decoded into a tree, since a tree of tiny elements takes
//! fifty times the memory of its body.

mod answer;
mod batch;
mod bulk;
mod draft;
mod failure;
mod hec;
mod humio;
mod json;
pub mod limits;
pub mod logpush;
mod loki;
mod otlp;
mod output;
mod protobuf;
mod route;
mod router;
mod tail;

pub use answer::{Answer, Protocol};
pub use batch::{Batch, Format};
pub use bulk::Bulk;
pub use failure::Failure;
pub use output::{Output, Sink};
pub use route::{Route, Task, route};
pub use router::Router;
pub use tail::OBJECT_URL;
