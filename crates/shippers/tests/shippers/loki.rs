use super::*;

fn snappy(bytes: &[u8]) -> Vec<u8> {
    snap::raw::Encoder::new().compress_vec(bytes).unwrap()
}

pub fn push(labels: &str, line: &str) -> Vec<u8> {
    let time = message(1, &[&varint(1, 1_772_600_767), &varint(2, 5)]);
    let metadata = message(3, &[&message(1, &[b"trace"]), &message(2, &[b"t1"])]);
    let first = message(2, &[&time, &message(2, &[line.as_bytes()]), &metadata]);
    let second = message(2, &[&message(2, &[b"untimed"])]);
    message(1, &[&first, &second, &message(1, &[labels.as_bytes()]), &varint(3, 9)])
}

#[test]
fn both_encodings_give_the_same() {
    let json = r#"{"streams":[{"stream":{"job":"a\"b, c=d","k.l":""},"values":[
        ["1772600767000000005","line",{"trace":"t1"}],[null,"untimed"]]}]}"#;
    let (taken, answer) = answered(Format::Loki, json);
    assert_eq!((raws(&taken), answer.status), (vec!["line", "untimed"], 204));
    assert_eq!([taken[0].time, taken[1].time], [Some(T + 5), None]);
    assert_eq!(taken[0].fields(), "job=a\"b, c=d k.l= trace=t1");
    assert_eq!(taken[1].fields.len(), 2);
    let binary = snappy(&push(r#"{job="a\"b, c=d", "k.l"=""}"#, "line"));
    assert_eq!(self::taken(Format::Loki, binary), taken);
}

#[test]
fn a_block_whose_length_spells_a_brace_is_not_json() {
    let bodies = (0..100).map(|length| snappy(&push("{}", &"x".repeat(length))));
    let body = bodies.into_iter().find(|body| body[0] == b'{').unwrap();
    assert_eq!(taken(Format::Loki, body).len(), 2);
}

#[test]
fn bad_labels_and_bad_entries_are_kept() {
    assert_eq!(taken(Format::Loki, snappy(&push("job", "x")))[1].fields(), "labels=job");
    let taken = taken(Format::Loki, r#"{"streams":[{"values":[["1"],["","good"]]}]}"#);
    assert_eq!(raws(&taken), [r#"["1"]"#, "good"]);
}

#[test]
fn a_declared_length_is_checked_before_it_is_believed() {
    let declaring = |length: u64| {
        let mut body = Vec::new();
        prost::encoding::encode_varint(length, &mut body);
        body
    };
    assert_eq!(refused(Format::Loki, declaring(16 * MIB as u64 + 1)).status, 413);
    assert_eq!(refused(Format::Loki, declaring(16 * MIB as u64)).status, 400);
    let most = snappy(&push("{}", &"x".repeat(15 * MIB)));
    assert_eq!(taken(Format::Loki, most)[0].raw.len(), 15 * MIB);
    for body in ["", "{}", r#"{"streams":[{"entries":[]}]}"#] {
        assert_eq!(refused(Format::Loki, body).status, 400, "{body}");
    }
}
