//! How a command can end badly, by exit status.

use std::fmt::Display;
use std::io;

/// The result of a command or of a step in one.
pub type Result<T> = std::result::Result<T, Failure>;

#[derive(Debug)]
pub enum Failure {
    /// The work could not be done. Status 1.
    Failed(String),
    /// The command line or the query is wrong. Status 2.
    Usage(String),
    /// The reader of standard output has had enough. Status 0, and nothing is said.
    ClosedPipe,
}

impl Failure {
    /// A failure of `subject`, which is a file or a repository.
    pub fn of(subject: impl Display, reason: impl Display) -> Self {
        Self::Failed(format!("{subject}: {reason}"))
    }

    /// A failure to write results.
    pub fn of_output(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::BrokenPipe => Self::ClosedPipe,
            _ => Self::of("cannot write the output", error),
        }
    }

    pub fn into_message(self) -> String {
        match self {
            Self::Failed(message) | Self::Usage(message) => message,
            Self::ClosedPipe => String::new(),
        }
    }

    /// Adds a line to the message.
    pub fn with_line(mut self, line: impl Display) -> Self {
        if let Self::Failed(message) | Self::Usage(message) = &mut self {
            *message = format!("{message}\n{line}");
        }
        self
    }
}
