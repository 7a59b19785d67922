//! Each protocol from a body to records and a reply.

mod bulk;
mod hec;
mod humio;
mod loki;
mod mangled;
mod otlp;
mod routes;
mod tail;

use std::collections::BTreeMap;

use futures::executor::block_on;
use kerf_intake::Record;
use kerf_shippers::{Answer, Batch, Failure, Format, Output, Router, Sink};

/// 2026-03-04T05:06:07Z.
const T: i64 = 1_772_600_767_000_000_000;
const MIB: usize = 1 << 20;

/// A record, and where it went.
#[derive(Debug, Default, PartialEq)]
struct Taken {
    repository: String,
    raw: String,
    time: Option<i64>,
    seen: Option<i64>,
    fields: BTreeMap<String, String>,
}

impl Taken {
    /// `name=value`, by name, with a space between each two.
    fn fields(&self) -> String {
        let pairs = self.fields.iter().map(|(name, value)| format!("{name}={value}"));
        pairs.collect::<Vec<_>>().join(" ")
    }
}

#[derive(Default)]
struct Collector(Vec<Taken>);

impl Sink for Collector {
    async fn take(&mut self, repository: &str, record: Record<'_>) -> Result<(), Failure> {
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        let Record { raw, time, seen, fields } = record;
        let fields = fields.iter().map(|(name, value)| (name.into(), text(value))).collect();
        self.0.push(Taken { repository: repository.into(), raw: text(raw), time, seen, fields });
        Ok(())
    }
}

/// Keeps nothing, for requests that expand to much.
struct Drain;

impl Sink for Drain {
    async fn take(&mut self, _: &str, _: Record<'_>) -> Result<(), Failure> {
        Ok(())
    }
}

/// As the admin token's: an index is a repository, unless it starts with a dot.
fn router() -> Router {
    Router::by_index("default".into(), |name| !name.starts_with('.'))
}

fn read_batch(batch: &Batch, sink: &mut impl Sink) -> Result<Answer, Failure> {
    let mut router = router();
    loop {
        let answer = block_on(batch.read(&mut Output::new(sink, &mut router)))?;
        if !router.next_turn() {
            return Ok(answer);
        }
    }
}

fn batch(format: Format, body: impl AsRef<[u8]>) -> Result<Batch, Failure> {
    Batch::new(format, body.as_ref().into(), false, Vec::new())
}

#[track_caller]
fn answered(format: Format, body: impl AsRef<[u8]>) -> (Vec<Taken>, Answer) {
    let mut collector = Collector::default();
    let answer = read_batch(&batch(format, body).unwrap(), &mut collector).unwrap();
    (collector.0, answer)
}

#[track_caller]
fn taken(format: Format, body: impl AsRef<[u8]>) -> Vec<Taken> {
    answered(format, body).0
}

#[track_caller]
fn refused(format: Format, body: impl AsRef<[u8]>) -> Failure {
    batch(format, body).and_then(|batch| read_batch(&batch, &mut Drain)).unwrap_err()
}

fn raws(taken: &[Taken]) -> Vec<&str> {
    taken.iter().map(|event| event.raw.as_str()).collect()
}

/// A length-delimited protobuf field.
fn message(number: u32, parts: &[&[u8]]) -> Vec<u8> {
    let mut field = Vec::new();
    prost::encoding::bytes::encode(number, &parts.concat(), &mut field);
    field
}

fn varint(number: u32, value: i64) -> Vec<u8> {
    let mut field = Vec::new();
    prost::encoding::int64::encode(number, &value, &mut field);
    field
}

fn fixed(number: u32, value: u64) -> Vec<u8> {
    let mut field = Vec::new();
    prost::encoding::fixed64::encode(number, &value, &mut field);
    field
}
