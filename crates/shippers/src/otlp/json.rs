//! OTLP in JSON.

use super::value::{Any, Encoding, Visit, push_attributes};
use super::{LogRecord, Rejected, push_scope};
use crate::answer::Answer;
use crate::draft::Mark;
use crate::failure::{Failure, Flaw};
use crate::json::{Cursor, Value, text_of};
use crate::output::{Output, Sink};

const EMPTY: Value = Value(b"{}");

pub async fn read(body: &[u8], out: &mut Output<'_, impl Sink>) -> Result<Answer, Failure> {
    let (mut json, mut rejected) = (Cursor::new(body), Rejected::default());
    let request = json.open_group([], "resourceLogs")?;
    if !request.has_list && body.trim_ascii() != EMPTY.0 {
        return Err(Flaw::Expected("the key `resourceLogs`").into());
    }
    while json.has_element() {
        let resource_logs = json.open_group(["resource"], "scopeLogs")?;
        let [attributes] =
            resource_logs.shared[0].unwrap_or(EMPTY).cursor().pick(["attributes"])?;
        out.draft.go_back(Mark::default());
        push_attributes(List::of(attributes), "", &mut out.draft)?;
        let of_resource = out.draft.mark();
        while json.has_element() {
            let scope_logs = json.open_group(["scope"], "logRecords")?;
            let mut scope = scope_logs.shared[0].unwrap_or(EMPTY).cursor();
            let [name, version, attributes] = scope.pick(["name", "version", "attributes"])?;
            let [name, version] =
                [text_of(name)?, text_of(version)?].map(Option::unwrap_or_default);
            out.draft.go_back(of_resource);
            let shared = push_scope([&name, &version], List::of(attributes), &mut out.draft)?;
            while json.has_element() {
                let read = json.attempt(|json| record(json)?.into_event(&mut out.draft))?;
                rejected.emit(read.map_err(|(flaw, _)| flaw), shared, out).await?;
            }
            json.close(scope_logs)?;
        }
        json.close(resource_logs)?;
    }
    json.close(request)?;
    json.end()?;
    Ok(rejected.into_json())
}

fn record<'a>(json: &mut Cursor<'a>) -> Result<LogRecord<'a, List<'a>>, Flaw> {
    let keys = [
        "timeUnixNano",
        "observedTimeUnixNano",
        "severityNumber",
        "severityText",
        "attributes",
        "traceId",
        "spanId",
        "eventName",
    ];
    // The body is most of a record, so it is decoded where it is met, and not scanned twice.
    let mut body = Any::Empty;
    let [time, observed_time, severity_number, severity_text, attributes, trace_id, span_id, name] =
        json.pick_with(keys, "body", |json| any(json).map(|value| body = value))?;
    let text = |value| text_of(value).map(Option::unwrap_or_default);
    let number = |value| -> Option<u64> { str::from_utf8(&text(value).ok()?).ok()?.parse().ok() };
    Ok(LogRecord {
        time: number(time).unwrap_or(0),
        observed_time: number(observed_time).unwrap_or(0),
        severity_number: number(severity_number).unwrap_or(0),
        severity_text: text(severity_text)?,
        body,
        attributes: List::of(attributes),
        trace_id: text(trace_id)?,
        span_id: text(span_id)?,
        event_name: text(name)?,
    })
}

/// A JSON array.
#[derive(Clone, Copy)]
struct List<'a>(Value<'a>);

impl<'a> List<'a> {
    fn of(array: Option<Value<'a>>) -> Self {
        Self(array.unwrap_or(Value(b"[]")))
    }

    fn each(self, mut read: impl FnMut(&mut Cursor<'a>) -> Result<(), Flaw>) -> Result<(), Flaw> {
        let mut json = self.0.cursor();
        json.open_array()?;
        while json.has_element() {
            read(&mut json)?;
        }
        Ok(())
    }
}

impl<'a> Encoding<'a> for List<'a> {
    fn elements(self, visit: &mut Visit<'_, 'a, Self>) -> Result<(), Flaw> {
        self.each(|json| visit(b"", any(json)?))
    }

    fn pairs(self, visit: &mut Visit<'_, 'a, Self>) -> Result<(), Flaw> {
        self.each(|json| {
            if let Some([key, text]) = usual_pair(json) {
                return visit(&key.text()?, Any::Text(text.text()?));
            }
            let mut value = Any::Empty;
            let [key] =
                json.pick_with(["key"], "value", |json| any(json).map(|own| value = own))?;
            visit(&text_of(key)?.unwrap_or_default(), value)
        })
    }

    fn encoded(self) -> &'a [u8] {
        self.0.0
    }
}

/// Takes the key and the text of the next attribute, if it is spelled as most are.
fn usual_pair<'a>(json: &mut Cursor<'a>) -> Option<[Value<'a>; 2]> {
    let mut own = Cursor::new(json.rest.strip_prefix(br#"{"key":"#)?);
    let key = own.optional().ok()??;
    own.rest = own.rest.strip_prefix(br#","value":{"stringValue":"#)?;
    let text = own.optional().ok()??;
    json.rest = own.rest.strip_prefix(b"}}")?;
    Some([key, text])
}

fn any<'a>(json: &mut Cursor<'a>) -> Result<Any<'a, List<'a>>, Flaw> {
    let keys = [
        "stringValue",
        "bytesValue",
        "intValue",
        "doubleValue",
        "boolValue",
        "arrayValue",
        "kvlistValue",
    ];
    let [string, bytes, integer, double, boolean, array, map] = json.pick(keys)?;
    let list = |holder: Value<'a>| holder.cursor().pick(["values"]).map(|[list]| List::of(list));
    Ok(match (string.or(bytes), integer.or(double).or(boolean), array, map) {
        (Some(text), ..) => Any::Text(text.text()?),
        (_, Some(literal), ..) => Any::Literal(literal.text()?),
        (_, _, Some(array), _) => Any::Array(list(array)?),
        (.., Some(map)) => Any::Map(list(map)?),
        _ => Any::Empty,
    })
}
