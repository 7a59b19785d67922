use super::*;

pub const ITEMS: &str = r#"[{"scriptName":"shop","outcome":"exception","eventTimestamp":1772600767000,
    "entrypoint":null,"event":{"request":{"url":"https://a/","headers":{"cf-ray":"r1"}}},
    "logs":[{"timestamp":1772600767001,"level":"log","message":[{"level":"debug"}]},
        {"timestamp":1772600767002,"level":"warn","message":["slow",{"ms":9},3]}],
    "exceptions":[{"timestamp":1772600767003,"name":"Error","message":"boom","stack":"  at f"}]}]"#;

#[test]
fn an_item_gives_its_invocation_its_logs_and_its_exceptions() {
    let taken = taken(Format::Tail, ITEMS);
    let invocation = r#"{"scriptName":"shop","outcome":"exception","eventTimestamp":1772600767000,"event":{"request":{"url":"https://a/","headers":{"cf-ray":"r1"}}}}"#;
    let texts = [invocation, r#"{"level":"debug"}"#, r#"slow {"ms":9} 3"#, "Error: boom\n  at f"];
    assert_eq!(raws(&taken), texts);
    let fields = [
        "#kind=invocation #script=shop ray=r1",
        "#kind=log #script=shop ray=r1",
        "#kind=log #script=shop level=WARN ms=9 ray=r1",
        "#kind=exception #script=shop level=ERROR ray=r1",
    ];
    assert_eq!(taken.iter().map(Taken::fields).collect::<Vec<_>>(), fields);
    assert!(taken.iter().zip(0..).all(|(event, n)| event.time == Some(T + n * 1_000_000)));
}

#[test]
fn what_storing_an_item_causes_is_not_stored() {
    let count =
        |members| taken(Format::Tail, format!(r#"[{{"scriptName":"kerf",{members}}}]"#)).len();
    let failed = r#""exceptions":[{"name":"Error"}]"#;
    let call = format!(r#"{failed},"event":{{"request":{{"url":"https://object/workers/call"}}}}"#);
    assert_eq!(count(call), 0);
    assert_eq!(
        count(format!(r#"{failed},"event":{{"consumedEvents":[{{"scriptName":"kerf"}}]}}"#)),
        0
    );
    assert_eq!(
        count(format!(r#"{failed},"event":{{"consumedEvents":[{{"scriptName":"shop"}}]}}"#)),
        2
    );
    let alarm = |class| format!(r#""entrypoint":"{class}","event":{{"scheduledTime":"2026"}}"#);
    assert_eq!([count(alarm("Digest")), count(alarm("Cart"))], [0, 1]);
}
