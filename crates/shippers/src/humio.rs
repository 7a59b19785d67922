//! Humio's ingest API.

use crate::answer::Answer;
use crate::draft::{Draft, Mark};
use crate::failure::{Failure, Flaw};
use crate::json::{Cursor, Value, unescaped};
use crate::output::{Event, Output, Sink};

/// `[{"tags": {…}, "events": [{"timestamp": …, "attributes": {…}, "rawstring": "…"}]}]`
pub async fn events(body: &[u8], out: &mut Output<'_, impl Sink>) -> Result<Answer, Failure> {
    groups(body, ["tags"], "events", event, out).await
}

/// `[{"tags": {…}, "fields": {…}, "type": "…", "messages": ["…"]}]`
pub async fn messages(body: &[u8], out: &mut Output<'_, impl Sink>) -> Result<Answer, Failure> {
    groups(body, ["tags", "fields"], "messages", whole_value, out).await
}

/// The body is one event.
pub async fn raw(body: &[u8], out: &mut Output<'_, impl Sink>) -> Result<Answer, Failure> {
    let line = body.strip_suffix(b"\r\n").or(body.strip_suffix(b"\n")).unwrap_or(body);
    if !line.is_empty() {
        out.emit(&Event::of(line), Mark::default()).await?;
    }
    Ok(success())
}

/// Each object is an event, and so is each element of an array.
pub async fn json(body: &[u8], out: &mut Output<'_, impl Sink>) -> Result<Answer, Failure> {
    let mut json = Cursor::new(body);
    while json.peek() == Some(b'{') {
        out.emit(&Event::of(json.value()?.0), Mark::default()).await?;
    }
    if json.eat(b'[') {
        while json.has_element() {
            let read = json.attempt(|json| whole_value(json, &mut out.draft))?;
            out.emit_or_keep(read, Mark::default()).await?;
        }
    }
    json.end().map_err(|_| Flaw::Expected("JSON objects, or an array of them"))?;
    Ok(success())
}

/// The `type` of a body of messages, if all its groups have the same.
pub fn common_type(body: &[u8]) -> Option<String> {
    let (mut json, mut common) = (Cursor::new(body), None);
    json.open_array().ok()?;
    while json.has_element() {
        let [own] = json.pick(["type"]).ok()?;
        let own = own?;
        if common.get_or_insert(own).0 != own.0 {
            return None;
        }
    }
    String::from_utf8(common?.text().ok()?.into_owned()).ok()
}

/// humiolib throws if the reply is empty.
fn success() -> Answer {
    Answer::json(200, "{}")
}

/// `shared` names the tags, and then any objects of fields.
async fn groups<'a, const N: usize>(
    body: &'a [u8],
    shared: [&str; N],
    list: &str,
    element: fn(&mut Cursor<'a>, &mut Draft) -> Result<Event<'a>, Flaw>,
    out: &mut Output<'_, impl Sink>,
) -> Result<Answer, Failure> {
    let mut json = Cursor::new(body);
    json.open_array()?;
    while json.has_element() {
        let group = json.open_group(shared, list)?;
        if !group.has_list {
            return Err(Failure::new(400, format_args!("expected `{list}` in each group")));
        }
        out.draft.go_back(Mark::default());
        push_tags(group.shared[0], &mut out.draft)?;
        group.shared[1..].iter().try_for_each(|&fields| out.draft.push_object(fields))?;
        let shared = out.draft.mark();
        while json.has_element() {
            let read = json.attempt(|json| element(json, &mut out.draft))?;
            out.emit_or_keep(read, shared).await?;
        }
        json.close(group)?;
    }
    json.end()?;
    Ok(success())
}

fn push_tags(tags: Option<Value>, draft: &mut Draft) -> Result<(), Flaw> {
    let Some(mut json) = tags.map(Value::cursor) else { return Ok(()) };
    json.open_object()?;
    while let Some(key) = json.key()? {
        draft.push_tag(&unescaped(key), &json.value()?.text()?)?;
    }
    Ok(())
}

fn whole_value<'a>(json: &mut Cursor<'a>, _: &mut Draft) -> Result<Event<'a>, Flaw> {
    Ok(Event::of(json.value()?.text()?))
}

fn event<'a>(json: &mut Cursor<'a>, draft: &mut Draft) -> Result<Event<'a>, Flaw> {
    let [time, zone, attributes, text] =
        json.pick(["timestamp", "timezone", "attributes", "rawstring"])?;
    let raw = text.or(attributes).ok_or(Flaw::Expected("`rawstring` or `attributes`"))?.text()?;
    draft.push_object(attributes.filter(|_| text.is_some()))?;
    draft.push_value("@timezone", zone)?;
    Ok(Event { time: draft.time(time)?, ..Event::of(raw) })
}
