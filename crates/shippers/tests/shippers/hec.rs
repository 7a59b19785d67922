use kerf_shippers::Protocol;
use serde_json::Value;

use super::*;

#[test]
fn envelopes_come_back_to_back_or_in_an_array() {
    let envelopes = [
        r#"{"time":"1772600767.393","host":"h","source":"s","sourcetype":"t","event":"a \"}{"}"#,
        r#"{"event":{"b":1},"fields":{"zone":"eu","n":[1]},"time":1772600767,"index":null}"#,
    ];
    let array = format!("[{}]", envelopes.join(","));
    for body in [envelopes.concat(), envelopes.join("\r\n"), array] {
        let (taken, answer) = answered(Format::HecEvents, body);
        assert_eq!(raws(&taken), ["a \"}{", r#"{"b":1}"#]);
        assert_eq!([taken[0].time, taken[1].time], [Some(T + 393_000_000), Some(T)]);
        assert_eq!(taken[0].fields(), "host=h source=s sourcetype=t");
        assert_eq!(taken[1].fields(), "n[0]=1 zone=eu");
        assert_eq!(answer.body, br#"{"text":"Success","code":0}"#);
    }
}

#[test]
fn what_cannot_be_read_is_kept_beside_good_events() {
    for bad in [r#"{"host":"h"}"#, r#"{"event":""}"#, r#"{"event":"tor"#, "plain text"] {
        let taken = taken(Format::HecEvents, format!("{{\"event\":1}}\n{bad}\n{{\"event\":2}}"));
        assert_eq!(raws(&taken), ["1", bad, "2"]);
        let has_error: Vec<_> = taken.iter().map(|it| it.fields.contains_key("@error")).collect();
        assert_eq!(has_error, [false, true, false]);
    }
}

#[test]
fn a_body_with_no_good_event_gets_its_code() {
    let torn = "{\"event\":[\n".repeat(100_000);
    let cases = [(" ", 5), ("{", 6), ("{}", 12), (r#"{"event":""}"#, 13), (&torn, 6)];
    for (body, code) in cases {
        let answer = Protocol::Hec.refuse(&refused(Format::HecEvents, body), false);
        let json: Value = serde_json::from_slice(&answer.body).unwrap();
        assert_eq!((answer.status, json["code"].as_u64()), (400, Some(code)));
    }
}

#[test]
fn each_index_has_its_turn() {
    let body = r#"{"event":1,"index":"a"}{"event":2}{"event":3,"index":"a"}"#;
    let taken = taken(Format::HecEvents, body);
    let places: Vec<_> = taken.iter().map(|it| [&it.repository, &it.raw]).collect();
    assert_eq!(places, [["a", "1"], ["a", "3"], ["default", "2"]]);
}

#[test]
fn raw_lines_take_their_origin_from_the_query_string() {
    let parameters = [("sourcetype", "nginx"), ("channel", "c")].map(|(a, b)| (a.into(), b.into()));
    let batch = Batch::new(Format::HecLines, b"a\r\nb\rc\n\nd".into(), false, parameters.into());
    let (batch, mut collector) = (batch.unwrap(), Collector::default());
    read_batch(&batch, &mut collector).unwrap();
    assert_eq!(raws(&collector.0), ["a", "b", "c", "d"]);
    assert_eq!(collector.0[3].fields(), "sourcetype=nginx");
    assert_eq!(batch.parser().as_deref(), Some("nginx"));
}
