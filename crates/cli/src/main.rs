//! The `kerf` command: ingests, searches and maintains a repository in a folder, in S3 or at the edge.
//!
//! A search can take a millisecond, so nothing is set up before it is needed: there is no async
//! runtime, and TLS, threads and the progress bar start only when used.

mod args;
mod assets;
mod backoff;
mod commands;
mod direct;
mod edge;
mod failure;
mod folder;
mod host;
mod http;
mod ingest;
mod inspect;
mod manage;
mod output;
mod progress;
mod repository;
mod s3;
mod siblings;
mod tokens;

use std::process::ExitCode;

use clap::Parser;

use args::Command;
use failure::Failure;

/// A scan allocates and frees buffers of a block's size without pause. The system's allocator hands
/// them back to the kernel each time, and faulting them in again took as long as the scan.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Ingest(args) => ingest::ingest(args),
        Command::Search(args) => commands::search(args),
        Command::Export(args) => commands::export(args),
        Command::Explain(args) => inspect::explain(args),
        Command::Fields(args) => inspect::fields(args),
        Command::Files(command) => assets::files(command),
        Command::Queries(command) => assets::queries(command),
        Command::Parsers(command) => assets::parsers(command),
        Command::Tokens(command) => tokens::run(command),
        Command::Check(args) => manage::check(args),
        Command::Info(args) => manage::info(args),
        Command::Config(args) => manage::config(args),
        Command::Compact(args) => manage::compact(args),
        Command::Adopt(args) => manage::adopt(args),
    };
    let (status, message) = match outcome {
        Ok(()) | Err(Failure::ClosedPipe) => return ExitCode::SUCCESS,
        Err(Failure::Failed(message)) => (1, message),
        Err(Failure::Usage(message)) => (2, message),
    };
    output::note(format_args!("error: {message}"));
    ExitCode::from(status)
}
