//! Writes seeded, realistic logs to standard output.

use std::io::{self, ErrorKind};
use std::process::ExitCode;

use clap::Parser;
use kerf_loggen::{Generator, Options};

/// Writes seeded, realistic logs to standard output
#[derive(Parser)]
#[command(version)]
struct Arguments {
    #[command(flatten)]
    options: Options,
}

fn main() -> ExitCode {
    match Generator::new(&Arguments::parse().options).write_to(io::stdout().lock()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            eprintln!("kerf-loggen: cannot write the logs: {error}");
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}
