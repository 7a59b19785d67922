//! The engine's jobs, on a store in memory.

#[path = "../common/mod.rs"]
mod common;
mod cost;
mod crew;
mod guard;
mod ingest;
mod language;
mod legs;
mod maintain;
mod scale;
mod search;
mod watch;
