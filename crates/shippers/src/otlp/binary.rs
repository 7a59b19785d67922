//! OTLP in protobuf. The numbers are those of `logs.proto` and `common.proto`.

use std::borrow::Cow;

use base64::prelude::{BASE64_STANDARD, Engine};

use super::value::{Any, Encoding, Visit, push_attributes};
use super::{LogRecord, Rejected, push_scope};
use crate::answer::Answer;
use crate::draft::Mark;
use crate::failure::{Failure, Flaw};
use crate::limits::TEXT_BYTES;
use crate::output::{Output, Sink};
use crate::protobuf::{fields, pick, repeated};

pub async fn read(body: &[u8], out: &mut Output<'_, impl Sink>) -> Result<Answer, Failure> {
    let mut rejected = Rejected::default();
    for resource_logs in repeated(body, 1) {
        let resource_logs = resource_logs?;
        let [resource] = pick(resource_logs, [1])?;
        out.draft.go_back(Mark::default());
        push_attributes(List(resource.bytes, 1), "", &mut out.draft)?;
        let of_resource = out.draft.mark();
        for scope_logs in repeated(resource_logs, 2) {
            let scope_logs = scope_logs?;
            let [scope] = pick(scope_logs, [1])?;
            let names = pick(scope.bytes, [1, 2])?.map(|field| field.bytes);
            out.draft.go_back(of_resource);
            let shared = push_scope(names, List(scope.bytes, 3), &mut out.draft)?;
            for message in repeated(scope_logs, 2) {
                let read = record(message?).and_then(|record| record.into_event(&mut out.draft));
                rejected.emit(read, shared, out).await?;
            }
        }
    }
    Ok(rejected.into_protobuf())
}

fn record(message: &[u8]) -> Result<LogRecord<'_, List<'_>>, Flaw> {
    let [time, observed_time, severity_number, severity_text, body, trace_id, span_id, event_name] =
        pick(message, [1, 11, 2, 3, 5, 9, 10, 12])?;
    Ok(LogRecord {
        time: time.number,
        observed_time: observed_time.number,
        severity_number: severity_number.number,
        severity_text: severity_text.bytes.into(),
        body: any(body.bytes)?,
        attributes: List(message, 6),
        trace_id: hex(trace_id.bytes)?,
        span_id: hex(span_id.bytes)?,
        event_name: event_name.bytes.into(),
    })
}

/// A message, and the number of its repeated field.
#[derive(Clone, Copy)]
struct List<'a>(&'a [u8], u64);

impl<'a> Encoding<'a> for List<'a> {
    fn elements(self, visit: &mut Visit<'_, 'a, Self>) -> Result<(), Flaw> {
        repeated(self.0, self.1).try_for_each(|value| visit(b"", any(value?)?))
    }

    fn pairs(self, visit: &mut Visit<'_, 'a, Self>) -> Result<(), Flaw> {
        repeated(self.0, self.1).try_for_each(|pair| {
            let [key, value] = pick(pair?, [1, 2])?;
            visit(key.bytes, any(value.bytes)?)
        })
    }

    fn encoded(self) -> &'a [u8] {
        self.0
    }
}

fn any(message: &[u8]) -> Result<Any<'_, List<'_>>, Flaw> {
    let literal = |text: &str| Any::Literal(text.as_bytes().to_vec().into());
    let mut value = Any::Empty;
    for field in fields(message) {
        let (number, field) = field?;
        value = match number {
            1 => Any::Text(field.bytes.into()),
            2 => literal(if field.number == 0 { "false" } else { "true" }),
            3 => literal(itoa::Buffer::new().format(field.number as i64)),
            4 => match f64::from_bits(field.number) {
                number if number.is_finite() => literal(&format!("{number:?}")),
                number => Any::Text(number.to_string().into_bytes().into()),
            },
            5 => Any::Array(List(field.bytes, 1)),
            6 => Any::Map(List(field.bytes, 1)),
            7 => Any::Text(encoded(field.bytes, |bytes| BASE64_STANDARD.encode(bytes))?),
            _ => value,
        };
    }
    Ok(value)
}

fn hex(id: &[u8]) -> Result<Cow<'_, [u8]>, Flaw> {
    encoded(id, |id| const_hex::encode(id))
}

/// Bytes as text, spelled as OTLP's JSON would spell them.
fn encoded(bytes: &[u8], encode: fn(&[u8]) -> String) -> Result<Cow<'_, [u8]>, Flaw> {
    if bytes.len() > TEXT_BYTES / 2 {
        return Err(Flaw::TooLong);
    }
    Ok(encode(bytes).into_bytes().into())
}
