//! A panic would take down every request in the isolate, so no body may cause one.

use super::*;

#[test]
fn no_damage_to_a_body_makes_a_decoder_panic_or_hang() {
    let [binary, json] = otlp::samples();
    let text = |format, body: &str| (format, body.as_bytes().to_vec());
    let samples = [
        (Format::Otlp, binary),
        (Format::Otlp, json),
        (Format::Loki, loki::push(r#"{a="b", c="d"}"#, "line")),
        text(Format::Loki, r#"{"streams":[{"stream":{"a":"b"},"values":[["1","l\n",{"k":1}]]}]}"#),
        text(
            Format::HecEvents,
            r#"[{"event":"a\u00e9","fields":{"k":[1]}},{"event":{},"time":1}]"#,
        ),
        text(
            Format::HumioEvents,
            r#"[{"events":[{"attributes":{},"rawstring":""}],"tags":{"a":1}}]"#,
        ),
        text(Format::HumioMessages, r#"[{"messages":["a"],"type":"t","fields":{"a":1}}]"#),
        text(Format::HumioJson, r#"{"a":1}[{"b":2},"c"]"#),
        text(Format::Tail, tail::ITEMS),
    ];
    let mut random = fastrand::Rng::with_seed(1);
    for (format, sample) in samples {
        let mut outcomes = [0, 0];
        for _ in 0..5000 {
            let mut body = sample.clone();
            for _ in 0..random.usize(1..4) {
                let at = random.usize(..body.len());
                match random.u8(..3) {
                    0 => body[at] = random.u8(..),
                    1 => body[at] = *random.choice(br#"{}[]",:\"#).unwrap(),
                    _ => drop(body.remove(at)),
                }
            }
            if format == Format::Loki && sample[0] != b'{' {
                body = snap::raw::Encoder::new().compress_vec(&body).unwrap();
            }
            let read = batch(format, body).and_then(|batch| {
                batch.parser();
                read_batch(&batch, &mut Collector::default())
            });
            outcomes[usize::from(read.is_ok())] += 1;
        }
        assert!(!outcomes.contains(&0), "{format:?} took all or none: {outcomes:?}");
    }
}
