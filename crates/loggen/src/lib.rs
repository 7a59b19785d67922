//! Seeded logs of an imaginary web shop: JSON application logs, access logs and plain text.
//!
//! Requests arrive with a daily rhythm, overlap, and each write several lines. Values are skewed and ids are random,
//! so the output compresses no better than real logs do. The same [`Options`] always give the same bytes.
//!
//! ```
//! use kerf_loggen::{Generator, Kind, Options};
//!
//! let lines: Vec<String> = Generator::new(&Options::new(Kind::Json, 10_000, 1)).collect();
//! assert!(lines[0].starts_with(r#"{"timestamp":"#));
//! ```

mod access;
mod application;
mod clock;
mod messages;
mod phrases;
mod random;
mod traffic;

use std::io::{self, Write};

use access::AccessLog;
use application::{ApplicationLog, Layout};
use jiff::Timestamp;
use traffic::Traffic;

/// A format of log.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Kind {
    /// Application logs, one JSON object a line
    Json,
    /// A web server's access log in the combined format
    Access,
    /// Application logs as plain text, with some key=value pairs
    Text,
}

/// 2026-01-12T00:00:00Z. A fixed default keeps the output a function of the seed.
const DEFAULT_END: Timestamp = Timestamp::constant(1_768_176_000, 0);
const DEFAULT_DAYS: u16 = 7;

/// What to generate.
#[derive(Clone, Debug, clap::Args)]
pub struct Options {
    /// The format of the lines
    #[arg(long)]
    pub kind: Kind,
    /// Stop with the line that reaches this many bytes, line ends included
    #[arg(long)]
    pub bytes: u64,
    /// The same seed gives the same lines
    #[arg(long, default_value_t = 1)]
    pub seed: u64,
    /// Every event is earlier than this time (RFC 3339)
    #[arg(long, default_value_t = DEFAULT_END)]
    pub end: Timestamp,
    /// How many days the events span
    #[arg(long, default_value_t = DEFAULT_DAYS, value_parser = clap::value_parser!(u16).range(1..))]
    pub days: u16,
}

impl Options {
    /// Seven days of logs that end at 2026-01-12T00:00:00Z.
    pub fn new(kind: Kind, bytes: u64, seed: u64) -> Self {
        Self { kind, bytes, seed, end: DEFAULT_END, days: DEFAULT_DAYS }
    }
}

/// Yields the lines of one log, without their line ends.
pub struct Generator(Box<dyn FnMut(&mut String) -> bool + Send>);

impl Generator {
    /// Starts the log that `options` describes.
    pub fn new(options: &Options) -> Self {
        match options.kind {
            Kind::Json => Self::over(ApplicationLog::new(Layout::Json), options),
            Kind::Text => Self::over(ApplicationLog::new(Layout::Text), options),
            Kind::Access => Self::over(AccessLog::new(), options),
        }
    }

    fn over(log: impl traffic::Log + Send + 'static, options: &Options) -> Self {
        let mut traffic = Traffic::new(log, options);
        Self(Box::new(move |out| traffic.push_line(out)))
    }

    /// Writes the remaining lines, each with a newline. `out` needs no buffer of its own.
    pub fn write_to(mut self, mut out: impl Write) -> io::Result<()> {
        const BATCH_BYTES: usize = 64 << 10;
        let mut batch = String::new();
        while (self.0)(&mut batch) {
            batch.push('\n');
            if batch.len() >= BATCH_BYTES {
                out.write_all(batch.as_bytes())?;
                batch.clear();
            }
        }
        out.write_all(batch.as_bytes())?;
        out.flush()
    }
}

impl Iterator for Generator {
    type Item = String;

    fn next(&mut self) -> Option<String> {
        let mut line = String::new();
        (self.0)(&mut line).then_some(line)
    }
}
