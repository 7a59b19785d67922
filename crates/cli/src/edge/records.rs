//! Reads the reply to a long search: a JSON text sequence, in which records of progress come before the answer.

use std::io::{self, BufRead, Read};
use std::sync::Arc;

use kerf_query::Row;
use serde::Deserialize;

pub const SEQUENCE_TYPE: &str = "application/json-seq";
const RECORD_SEPARATOR: u8 = 0x1e;

/// How far a search has come.
#[derive(Deserialize)]
pub struct Partial {
    pub done: u64,
    pub total: u64,
    /// The answer so far, unless the last one stands.
    pub rows: Option<Vec<Row>>,
    pub columns: Option<Vec<Arc<str>>>,
}

/// Gives each record of progress to `tell`, and returns the last record, of at most `most_bytes`.
pub fn last(
    mut stream: impl BufRead,
    most_bytes: u64,
    tell: &dyn Fn(Partial),
) -> io::Result<Vec<u8>> {
    loop {
        let (mut stream, mut record) = ((&mut stream).take(most_bytes), Vec::new());
        stream.read_until(b'\n', &mut record)?;
        if record.first() != Some(&RECORD_SEPARATOR) {
            let message = "the search was cut off before its answer";
            return Err(io::Error::new(io::ErrorKind::UnexpectedEof, message));
        }
        record.remove(0);
        // Only the last may span lines.
        let Ok(partial) = serde_json::from_slice(&record) else {
            return stream.read_to_end(&mut record).map(|_| record);
        };
        tell(partial);
    }
}

/// The status that the reply would have had, if the last record is an error.
pub fn failed_status(record: &[u8]) -> Option<u16> {
    #[derive(Deserialize)]
    struct Failed {
        status: u16,
    }
    let first_line = record.split(|&byte| byte == b'\n').next()?;
    serde_json::from_slice(first_line).ok().map(|Failed { status }| status)
}
