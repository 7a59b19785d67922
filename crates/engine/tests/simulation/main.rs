//! A seeded simulation of writers, Digests, maintenance and searches, over parts that fail.
//!
//! A seed draws a [`scenario`]: the kind of repository, its limits, and how often each fault strikes.
//! The [`actors`] run through a storm of those faults while the [`oracle`] judges all that they see.
//! Then the faults stop, and everything must [`drain`].
//!
//! `KERF_SEEDS=100000` runs that many seeds. `KERF_SEED=17` runs that one, and prints its trace.

/// Fails the seed. It skips the panic hook, since the seeds with a guard off are meant to fail.
macro_rules! require {
    ($holds:expr, $($message:tt)+) => {
        if !$holds {
            std::panic::resume_unwind(Box::new(format!($($message)+)));
        }
    };
}

mod actors;
mod bucket;
mod client;
mod drain;
mod executor;
mod link;
mod oracle;
mod queue;
mod recovery;
mod scenario;
mod seeds;
mod store;
mod world;
