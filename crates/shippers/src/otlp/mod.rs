//! OTLP's logs. [`binary`] and [`json`] each find the parts of a request, and what those mean is here.

pub mod binary;
pub mod json;
mod value;

use std::borrow::Cow;

use prost::Message;
use serde_json::json;

use self::value::{Any, Encoding, push_attributes, text};
use crate::answer::Answer;
use crate::draft::{Draft, Mark};
use crate::failure::{Failure, Flaw};
use crate::output::{Event, Output, Sink};

const PROTOBUF: &str = "application/x-protobuf";
/// Each has four severity numbers, from 1.
const LEVELS: [&str; 6] = ["TRACE", "DEBUG", "INFO", "WARN", "ERROR", "FATAL"];

/// A protobuf request starts with a newline byte, so only the header can vouch for JSON that does.
pub fn is_json(body: &[u8], claims_json: bool) -> bool {
    (if claims_json { body.trim_ascii_start() } else { body }).starts_with(b"{")
}

/// A `google.rpc.Status`, without its code, which OTLP does not use.
pub fn refusal(status: u16, message: &str, is_json: bool) -> Answer {
    #[derive(Message)]
    struct Status {
        #[prost(string, tag = "2")]
        message: String,
    }
    if is_json {
        return Answer::json(status, json!({ "message": message }));
    }
    let body = Status { message: message.into() }.encode_to_vec();
    Answer { status, content_type: PROTOBUF, body }
}

/// A record as its encoding gives it. What is absent is zero or empty.
struct LogRecord<'a, E: Encoding<'a>> {
    time: u64,
    observed_time: u64,
    severity_number: u64,
    severity_text: Cow<'a, [u8]>,
    body: Any<'a, E>,
    attributes: E,
    /// In hexadecimal, as is the next.
    trace_id: Cow<'a, [u8]>,
    span_id: Cow<'a, [u8]>,
    event_name: Cow<'a, [u8]>,
}

impl<'a, E: Encoding<'a>> LogRecord<'a, E> {
    fn into_event(self, draft: &mut Draft) -> Result<Event<'a>, Flaw> {
        let by_number = usize::try_from(self.severity_number.wrapping_sub(1) / 4).ok();
        let by_number = by_number.and_then(|at| LEVELS.get(at)).copied().unwrap_or_default();
        let level =
            if self.severity_text.is_empty() { by_number.as_bytes() } else { &self.severity_text };
        draft.push_unless_empty("level", level)?;
        for (name, id) in [("trace_id", &self.trace_id), ("span_id", &self.span_id)] {
            if id.iter().any(|&digit| digit != b'0') {
                draft.push(name.as_bytes(), id)?;
            }
        }
        draft.push_unless_empty("event_name", &self.event_name)?;
        push_attributes(self.attributes, "", draft)?;
        let nanos = |time: u64| i64::try_from(time).ok().filter(|&time| time != 0);
        let (time, seen) = (nanos(self.time), nanos(self.observed_time));
        Ok(Event { raw: text(self.body)?, time, seen, index: None })
    }
}

fn push_scope<'a>(
    [name, version]: [&[u8]; 2],
    attributes: impl Encoding<'a>,
    draft: &mut Draft,
) -> Result<Mark, Flaw> {
    draft.push_unless_empty("scope.name", name)?;
    draft.push_unless_empty("scope.version", version)?;
    push_attributes(attributes, "scope.", draft)?;
    Ok(draft.mark())
}

/// An `ExportLogsPartialSuccess`: the records that were left out, and why the first was.
#[derive(Message)]
struct Rejected {
    #[prost(int64, tag = "1")]
    count: i64,
    #[prost(string, tag = "2")]
    reason: String,
}

impl Rejected {
    /// Gives the event, or notes why there is none.
    async fn emit(
        &mut self,
        read: Result<Event<'_>, Flaw>,
        shared: Mark,
        out: &mut Output<'_, impl Sink>,
    ) -> Result<(), Failure> {
        match read {
            Ok(event) => return out.emit(&event, shared).await.map(drop),
            Err(flaw) if self.count == 0 => self.reason = flaw.to_string(),
            Err(_) => {}
        }
        self.count += 1;
        out.pass_over(shared)
    }

    fn into_json(self) -> Answer {
        if self.count == 0 {
            return Answer::json(200, "{}");
        }
        let partial =
            json!({ "rejectedLogRecords": self.count.to_string(), "errorMessage": self.reason });
        Answer::json(200, json!({ "partialSuccess": partial }))
    }

    fn into_protobuf(self) -> Answer {
        #[derive(Message)]
        struct Response {
            #[prost(message, optional, tag = "1")]
            partial_success: Option<Rejected>,
        }
        let response = Response { partial_success: (self.count > 0).then_some(self) };
        Answer { status: 200, content_type: PROTOBUF, body: response.encode_to_vec() }
    }
}
