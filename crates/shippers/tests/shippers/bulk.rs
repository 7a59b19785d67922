use kerf_shippers::Bulk;
use kerf_shippers::limits::{BULK_ITEMS, REPOSITORIES, TEXT_BYTES, WAITING_BYTES};
use serde_json::Value;

use super::*;

fn try_bulk(body: &str, piece_bytes: usize) -> Result<(Vec<Taken>, String), Failure> {
    let (mut bulk, mut collector, mut router) = (Bulk::default(), Collector::default(), router());
    let mut out = Output::new(&mut collector, &mut router);
    for piece in body.as_bytes().chunks(piece_bytes) {
        block_on(bulk.write(piece, &mut out))?;
    }
    block_on(bulk.finish(&mut out))?;
    while router.next_turn() {
        block_on(bulk.resume(&mut Output::new(&mut collector, &mut router))).unwrap();
    }
    let mut answer = Vec::new();
    bulk.answer(&mut answer).unwrap();
    Ok((collector.0, String::from_utf8(answer).unwrap()))
}

/// Each item's verb and status.
fn statuses(answer: &str) -> String {
    let answer: Value = serde_json::from_str(answer).unwrap();
    let items = answer["items"].as_array().unwrap().iter().flat_map(|it| it.as_object().unwrap());
    items.map(|(verb, item)| format!("{verb}:{}", item["status"])).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_body_gives_the_same_wherever_it_is_cut() {
    let body = "{\"create\":{\"_id\":null}}\r\n{\"n\":1}\r\n\n{ \"index\" : {} }\n{\"n\":2}";
    for piece_bytes in 1..=body.len() {
        let (taken, answer) = try_bulk(body, piece_bytes).unwrap();
        assert_eq!(raws(&taken), [r#"{"n":1}"#, r#"{"n":2}"#]);
        let items = r#"[{"create":{"status":201}},{"index":{"status":201}}]"#;
        assert_eq!(answer, format!(r#"{{"took":0,"errors":false,"items":{items}}}"#));
    }
}

#[test]
fn a_bad_item_is_refused_in_its_place_and_spares_its_neighbours() {
    let long = format!("{{\"index\":{{}}}}\n{{\"m\":\"{}\"}}", "x".repeat(TEXT_BYTES));
    let cases = [
        ("{\"index\":{}}\n{\"torn\":", "index"),
        ("{\"create\":{}}\n[1]", "create"),
        ("{\"create\":{}}\n", "create"),
        ("{\"update\":{\"_id\":\"1\"}}\n{\"doc\":{}}", "update"),
        ("{\"delete\":{\"_id\":\"1\"}}", "delete"),
        ("{\"upsert\":{}}\n{\"n\":0}", "index"),
        ("{\"n\":0}", "index"),
        (&long, "index"),
    ];
    for (bad, verb) in cases {
        let body =
            format!("{{\"index\":{{}}}}\n{{\"n\":1}}\n{bad}\n{{\"index\":{{}}}}\n{{\"n\":2}}\n");
        let (taken, answer) = try_bulk(&body, 100_000).unwrap();
        assert_eq!(raws(&taken), [r#"{"n":1}"#, r#"{"n":2}"#]);
        assert_eq!(statuses(&answer), format!("index:201 {verb}:400 index:201"));
        assert!(answer.contains(r#""errors":true"#));
    }
    assert_eq!(statuses(&try_bulk("{\"index\":{}}\n", 9).unwrap().1), "index:400");
    assert_eq!(try_bulk("\n", 9).unwrap_err().status, 400);
}

#[test]
fn repositories_take_turns_and_keep_their_order() {
    let item = |(n, index)| format!("{{\"index\":{{\"_index\":\"{index}\"}}}}\n{{\"n\":{n}}}\n");
    let body: String = ["a", "b", ".x", "a", "", "b"].into_iter().enumerate().map(item).collect();
    let taken = try_bulk(&body, 7).unwrap().0;
    let summary = taken.iter().map(|it| format!("{} {} {}", it.repository, it.raw, it.fields()));
    let expected = [
        r#"a {"n":0} #index=a"#,
        r#"a {"n":3} #index=a"#,
        r#"b {"n":1} #index=b"#,
        r#"b {"n":5} #index=b"#,
        r#"default {"n":2} #index=.x"#,
        r#"default {"n":4} "#,
    ];
    assert_eq!(summary.collect::<Vec<_>>(), expected);
}

#[test]
fn limits_hold_exactly() {
    let item = |index: usize, document: &str| {
        format!("{{\"index\":{{\"_index\":\"r{index}\"}}}}\n{document}\n")
    };
    let status = |body: String| try_bulk(&body, MIB).map_or_else(|it| it.status, |_| 200);
    let spread = |count| (0..count).map(|index| item(index, "{}")).collect();
    assert_eq!([status(spread(REPOSITORIES)), status(spread(REPOSITORIES + 1))], [200, 413]);
    let many = |count| item(0, "{}").repeat(count);
    assert_eq!([status(many(BULK_ITEMS)), status(many(BULK_ITEMS + 1))], [200, 413]);
    let large = item(1, &format!("{{\"m\":\"{}\"}}", "x".repeat(MIB - 100)));
    let waiting = |count| item(0, "{}") + &large.repeat(count);
    let most = WAITING_BYTES / MIB;
    assert_eq!([status(waiting(most)), status(waiting(most + 1))], [200, 413]);
}

#[test]
fn a_single_document_must_be_an_object() {
    let (taken, answer) = answered(Format::Document, "{\"n\":1}\n");
    assert_eq!((raws(&taken), answer.status), (vec![r#"{"n":1}"#], 201));
    assert_eq!(refused(Format::Document, "{\"n\":").status, 400);
}
