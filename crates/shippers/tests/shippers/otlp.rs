use super::*;

fn string(text: &str) -> Vec<u8> {
    message(1, &[text.as_bytes()])
}

fn pair(number: u32, key: &str, value: &[u8]) -> Vec<u8> {
    message(number, &[&string(key), &message(2, &[value])])
}

/// The resource and the scope come last, as protobuf allows.
fn request(records: &[Vec<u8>]) -> Vec<u8> {
    let records: Vec<u8> = records.iter().flat_map(|record| message(2, &[record])).collect();
    let scope = message(1, &[&string("lib"), &pair(3, "k", &varint(2, 1))]);
    let resource = message(1, &[&pair(1, "service.name", &string("shop"))]);
    message(1, &[&message(2, &[&records, &scope]), &resource])
}

fn json_request(records: &str) -> String {
    format!(
        r#"{{"resourceLogs":[{{"scopeLogs":[{{"logRecords":[{records}],
        "scope":{{"name":"lib","attributes":[{{"key":"k","value":{{"boolValue":true}}}}]}}}}],
        "resource":{{"attributes":[{{"value":{{"stringValue":"shop"}},"key":"service.name"}}]}}}}]}}"#
    )
}

pub fn samples() -> [Vec<u8>; 2] {
    let list = message(5, &[&message(1, &[&varint(3, -2)]), &message(1, &[&message(7, &[b"hi"])])]);
    let first = [
        fixed(1, T as u64 + 1),
        varint(2, 17),
        message(5, &[&string("paid")]),
        pair(6, "cart", &message(6, &[&pair(1, "items", &list)])),
        message(9, &[&[0xab; 16]]),
        message(10, &[&[0; 8]]),
        varint(99, 1),
    ];
    let map = [pair(1, "a\"", &string("b\n\t")), pair(1, "x", &fixed(4, 1.5f64.to_bits()))];
    let map = message(6, &[&map.concat(), &pair(1, "l", &list), &pair(1, "none", b"")]);
    let second = [fixed(11, T as u64), message(3, &[b"warn"]), message(5, &[&map])];

    let list = r#"{"arrayValue":{"values":[{"intValue":"-2"},{"bytesValue":"aGk="}]}}"#;
    let records = format!(
        r#"{{"timeUnixNano":"1772600767000000001","severityNumber":17,"body":{{"stringValue":"paid"}},
        "attributes":[{{"key":"cart","value":{{"kvlistValue":{{"values":[{{"key":"items","value":{list}}}]}}}}}}],
        "traceId":"{}","spanId":""}},
        {{"observed_time_unix_nano":1772600767000000000,"severityText":"warn","body":{{"kvlistValue":{{"values":[
        {{"key":"a\"","value":{{"stringValue":"b\n\t"}}}},{{"key":"x","value":{{"doubleValue":1.5}}}},
        {{"key":"l","value":{list}}},{{"key":"none","value":null}}]}}}}}}"#,
        "ab".repeat(16)
    );
    [request(&[first.concat(), second.concat()]), json_request(&records).into()]
}

#[test]
fn both_encodings_give_the_same() {
    for (body, success) in samples().into_iter().zip(["", "{}"]) {
        let (taken, answer) = answered(Format::Otlp, body);
        let map = r#"{"a\"":"b\n\u0009","x":1.5,"l":[-2,"aGk="],"none":null}"#;
        assert_eq!(raws(&taken), ["paid", map]);
        assert_eq!([taken[0].time, taken[1].time, taken[1].seen], [Some(T + 1), None, Some(T)]);
        let shared = "scope.k=true scope.name=lib service.name=shop";
        let own = "cart.items[0]=-2 cart.items[1]=aGk= level=ERROR";
        assert_eq!(taken[0].fields(), format!("{own} {shared} trace_id={}", "ab".repeat(16)));
        assert_eq!(taken[1].fields(), format!("level=warn {shared}"));
        assert_eq!((answer.status, answer.body), (200, success.into()));
    }
}

#[test]
fn a_record_that_cannot_be_read_is_counted_in_the_reply() {
    let heavy = pair(6, "k", &string(&"x".repeat(MIB)));
    let body = request(&[vec![0xff], message(5, &[&string("good")]), heavy]);
    let (taken, answer) = answered(Format::Otlp, body);
    assert_eq!(raws(&taken), ["good"]);
    let reason = message(2, &[b"expected a whole protobuf message"]);
    assert_eq!(answer.body, message(1, &[&varint(1, 2), &reason]));

    let (taken, answer) = answered(Format::Otlp, json_request(r#"7,{"body":{"intValue":1}}"#));
    assert_eq!(raws(&taken), ["1"]);
    assert!(String::from_utf8(answer.body).unwrap().contains(r#""rejectedLogRecords":"1""#));
}

#[test]
fn what_is_too_deep_is_kept_as_text() {
    let nest = |inner: Vec<u8>, _| message(5, &[&message(1, &[&inner])]);
    let deep = (0..5000).fold(string("core"), nest);
    let binary = request(&[[message(5, &[&deep]), pair(6, "k", &deep)].concat()]);
    let (open, close) = (r#"{"arrayValue":{"values":["#.repeat(5000), "]}}".repeat(5000));
    let deep = format!(r#"{open}{{"stringValue":"core"}}{close}"#);
    let json =
        json_request(&format!(r#"{{"body":{deep},"attributes":[{{"key":"k","value":{deep}}}]}}"#));
    for body in [binary, json.into()] {
        let event = taken(Format::Otlp, body).remove(0);
        assert!(event.raw.contains("core"));
        assert!(event.fields[&format!("k{}", "[0]".repeat(31))].contains("core"));
    }
}

#[test]
fn a_long_key_cannot_be_multiplied_by_its_children() {
    let list = message(5, &[&message(1, &[&varint(2, 1)]).repeat(100_000)]);
    let (taken, answer) = answered(Format::Otlp, request(&[pair(6, &"k".repeat(100_000), &list)]));
    assert!(taken.is_empty() && String::from_utf8_lossy(&answer.body).contains("1 MiB"));
}

#[test]
fn a_body_of_another_shape_is_no_success() {
    let whole = request(&[Vec::new()]);
    for body in [&whole[..whole.len() - 1], br#"{"resourceSpans":[]}"#, b"{"] {
        assert_eq!(refused(Format::Otlp, body).status, 400);
    }
    assert!(taken(Format::Otlp, "").is_empty() && taken(Format::Otlp, "{}").is_empty());
}
