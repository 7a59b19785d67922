use super::*;

#[test]
fn a_group_shares_its_tags_wherever_they_are_in_it() {
    let events = r#""events":[
        {"timestamp":1772600767123,"attributes":{"a":{"b":NaN}}},
        {"timestamp":"2026-03-04T06:06:07+01:00","attributes":{"a":{"b":2}},"rawstring":"x \ud83d"},
        {"timestamp":"soon","rawstring":"y"}]"#;
    let tags = r#""tags":{"host":"h"}"#;
    for group in [format!("{tags},{events},\"more\":[1]"), format!("{events},{tags}")] {
        let body = format!(r#"[{{{group}}},{{"events":[{{"rawstring":"z"}}]}}]"#);
        let taken = taken(Format::HumioEvents, body);
        assert_eq!(raws(&taken), [r#"{"a":{"b":NaN}}"#, "x \u{fffd}", "y", "z"]);
        let times: Vec<_> = taken.iter().map(|it| it.time).collect();
        assert_eq!(times, [Some(T + 123_000_000), Some(T), None, None]);
        let fields: Vec<_> = taken.iter().map(Taken::fields).collect();
        assert_eq!(fields, ["#host=h", "#host=h a.b=2", "#host=h _@timestamp=soon", ""]);
    }
}

#[test]
fn an_event_that_cannot_be_read_is_kept_as_it_came() {
    let heavy = format!(r#"{{"rawstring":"r","attributes":{{"a":"{}"}}}}"#, "x".repeat(MIB));
    for bad in ["7", "{}", r#"{"rawstring":"r","attributes":[]}"#, &heavy] {
        let body = format!(r#"[{{"events":[{bad},{{"rawstring":"good"}}]}}]"#);
        let taken = taken(Format::HumioEvents, body);
        assert_eq!(raws(&taken), [bad, "good"]);
        assert_eq!(taken[0].fields.keys().collect::<Vec<_>>(), ["@error", "@error_msg"]);
        assert_eq!(taken[1].fields(), "");
    }
}

#[test]
fn messages_share_fields_and_name_a_parser_only_if_all_agree() {
    let group =
        |kind: &str| format!(r#"{{"messages":["a\tb"],"type":"{kind}","fields":{{"k":"v"}}}}"#);
    let body = |kinds: [&str; 2]| format!("[{}]", kinds.map(group).join(","));
    let taken = taken(Format::HumioMessages, body(["p", "q"]));
    assert_eq!((raws(&taken), taken[1].fields()), (vec!["a\tb"; 2], "k=v".into()));
    let parser = |kinds| batch(Format::HumioMessages, body(kinds)).unwrap().parser();
    assert_eq!([parser(["p", "p"]), parser(["p", "q"])], [Some("p".into()), None]);
}

#[test]
fn raw_is_one_event_and_json_one_for_each_object() {
    assert_eq!(raws(&taken(Format::HumioRaw, "a\nb\r\n")), ["a\nb"]);
    for body in [r#"[{"n":1}, {"n":2}]"#, "{\"n\":1}\n{\"n\":2}\n"] {
        assert_eq!(raws(&taken(Format::HumioJson, body)), [r#"{"n":1}"#, r#"{"n":2}"#]);
    }
    assert_eq!(refused(Format::HumioJson, "plain text").status, 400);
}

#[test]
fn a_body_of_another_shape_is_no_success() {
    for body in ["", "{}", r#"[{"messages":["a"]}]"#, r#"[{"events":[{}"#, r#"[{"events":[]}] x"#] {
        assert_eq!(refused(Format::HumioEvents, body).status, 400, "{body}");
    }
}

#[test]
fn shared_fields_count_once_for_each_event() {
    let body = |events| {
        let (value, messages) = ("x".repeat(100_000), r#""m","#.repeat(events));
        format!(r#"[{{"fields":{{"k":"{value}"}},"messages":[{messages}"m"]}}]"#)
    };
    assert!(read_batch(&batch(Format::HumioMessages, body(1600)).unwrap(), &mut Drain).is_ok());
    let failure = refused(Format::HumioMessages, body(1700));
    assert_eq!((failure.status, failure.message.contains("160 MiB")), (413, true));
}
