//! The built-in parsers, and how a line's start tells which of them it is for.

pub mod access;
pub mod container;
pub mod json;
pub mod syslog;
pub mod table;
pub mod text;

use self::container::Wrapped;
use crate::time::{self, Stamp};

/// A built-in parser.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[expect(missing_docs, reason = "the manual describes each")]
pub enum Format {
    Json,
    Logfmt,
    AccessLog,
    Syslog,
    Cri,
    Docker,
    Csv,
    Tsv,
    Text,
}

impl Format {
    /// Every one.
    pub const ALL: [Format; 9] = [
        Self::Json,
        Self::Logfmt,
        Self::AccessLog,
        Self::Syslog,
        Self::Cri,
        Self::Docker,
        Self::Csv,
        Self::Tsv,
        Self::Text,
    ];

    /// Its `#type`.
    pub fn name(self) -> &'static str {
        ["json", "logfmt", "accesslog", "syslog", "cri", "docker", "csv", "tsv", "text"]
            [self as usize]
    }

    /// The one that users call `name`.
    pub fn named(name: &str) -> Option<Format> {
        match &*name.to_ascii_lowercase() {
            "ndjson" | "jsonl" => Some(Self::Json),
            "apache" | "nginx" => Some(Self::AccessLog),
            name => Self::ALL.into_iter().find(|format| format.name() == name),
        }
    }
}

/// What a line seems to be, by a look that is quick enough for the one thread that frames.
#[derive(Debug, Clone)]
pub enum Class {
    /// It starts like a JSON object.
    Json,
    Access,
    /// It starts with a syslog priority.
    Priority,
    Timed(Stamp),
    Wrapped(Wrapped, Option<Stamp>),
    /// A table's row.
    Row,
    Other,
}

impl Class {
    /// With `only`, a line is of that format or plain text.
    pub fn of(line: &[u8], only: Option<Format>) -> Class {
        let allows = |format| only.is_none_or(|only| only == format);
        if line.trim_ascii_start().starts_with(b"{") {
            return match container::docker(line) {
                Some(wrapped) if allows(Format::Docker) => Class::Wrapped(wrapped, None),
                _ if allows(Format::Json) => Class::Json,
                _ => Class::Other,
            };
        }
        if let Some(stamp) = time::leading(line) {
            return match container::cri(line, &stamp) {
                Some(wrapped) if allows(Format::Cri) => Class::Wrapped(wrapped, Some(stamp)),
                _ => Class::Timed(stamp),
            };
        }
        if allows(Format::Syslog) && syslog::priority(line).is_some() {
            Class::Priority
        } else if allows(Format::AccessLog) && access::parse(line).is_some() {
            Class::Access
        } else {
            time::after_prefix(line).map_or(Class::Other, Class::Timed)
        }
    }

    /// The time that the line starts with.
    pub fn stamp(&self) -> Option<&Stamp> {
        match self {
            Class::Timed(stamp) | Class::Wrapped(_, Some(stamp)) => Some(stamp),
            _ => None,
        }
    }
}

/// An event's first line. What a stack trace or a statement says on later ones does not describe the event.
pub fn first_line(raw: &[u8]) -> &[u8] {
    memchr::memchr(b'\n', raw)
        .map_or(raw, |newline| raw[..newline].strip_suffix(b"\r").unwrap_or(&raw[..newline]))
}
