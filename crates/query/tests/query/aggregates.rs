use crate::harness::Logs;

fn requests() -> Logs {
    Logs::new([
        "host=a code=200 ms=10",
        "host=b code=500 ms=2.5",
        "host=a code=200 ms=n/a",
        "host=a code=404 ms=30",
        "host=c",
        "code=200 ms=-4",
        "idle",
    ])
}

#[test]
fn single_values() {
    let logs = requests();
    logs.check("count()", "_count=7");
    logs.check("n := count(ms)", "n=5");
    logs.check("host =~ COUNT(distinct=true)", "_count=3");
    logs.check(
        "[sum(ms), avg(ms), min(ms), top := max(ms)]",
        "_sum=38.5 _avg=9.625 _min=-4 top=30",
    );
    logs.check(
        "stats([min(@timestamp), max(@timestamp), count(host)])",
        "_min=0 _max=6000 _count=5",
    );
    logs.check("percentile(ms)", "_50=2.5 _75=10 _99=30");
    logs.check("percentile(ms, percentiles=[0, 99.9], as=t)", "t_0=-4 t_99.9=30");
}

#[test]
fn no_input() {
    let logs = requests();
    logs.check("absent | count()", "_count=0");
    logs.check("[sum(host), avg(host), max(host)]", "_sum=0");
    for query in ["avg(host)", "percentile(host)", "groupBy(other)", "false | top(host)"] {
        logs.check(query, "");
    }
    logs.check("select(host) | [count(), count(code, as=n)]", "_count=7 n=0");
}

#[test]
fn groups() {
    let logs = requests();
    logs.check("groupBy(host)", "host='a' _count=3; host='b' _count=1; host='c' _count=1");
    logs.check("groupBy(host, limit=2, function=[])", "host='a'; host='b'");
    logs.check("groupBy(host, function=min(ms))", "host='a' _min=10; host='b' _min=2.5; host='c'");
    logs.check(
        "groupBy([host, code])",
        "host='a' code='200' _count=2; host='a' code='404' _count=1; host='b' code='500' _count=1; \
         host='c' _count=1; code='200' _count=1",
    );
    logs.check(
        "groupBy(host, function=[count(as=all), groupBy(code)])",
        "host='a' all=3 code='200' _count=2; host='a' all=3 code='404' _count=1; \
         host='b' all=1 code='500' _count=1; host='c' all=1",
    );
    logs.check(
        "groupBy(code, function=top(host, limit=1)) | code<500",
        "code='200' host='a' _count=2; code='404' host='a' _count=1",
    );
}

#[test]
fn keys_keep_their_spelling() {
    let logs = Logs::new(["1.0", "1e3", "0.072", "007", "7"].map(|v| format!("v={v}")));
    logs.check("groupBy(v, function=[])", "v='0.072'; v='007'; v='1.0'; v='1e3'; v='7'");
}

#[test]
fn a_key_is_one_group_however_its_blocks_store_it() {
    let spellings: [fn(usize) -> String; 5] = [
        |i| if i == 0 { "none".into() } else { format!("u{i:03}") },
        |i| format!("u{i:03}"),
        |i| format!("u{i}"),
        |i| format!("u{:03}", i * 1_000_000),
        |i| format!("u{i}.5"),
    ];
    let logs =
        Logs::new(spellings.iter().flat_map(|spell| (0..200).map(|i| format!("u={}", spell(i)))));
    logs.check("top(u, limit=2)", "u='u100' _count=3; u='u101' _count=3");
    logs.check("groupBy(u) | count()", "_count=700");
    logs.check("count(u, distinct=true)", "_count=700");
}

#[test]
fn top() {
    let logs = requests();
    logs.check(
        "top(host, limit=1, percent=true, rest=other)",
        "host='a' _count=3 percent=60; host='other' _count=2 percent=40",
    );
    logs.check("top(host, rest=other, as=n)", "host='a' n=3; host='b' n=1; host='c' n=1");
    logs.check("top(code, sum=ms, limit=2)", "code='404' _sum=30; code='200' _sum=6");
    logs.check("top(code, max=ms, limit=1, rest=x)", "code='404' _max=30; code='x' _max=10");
}

#[test]
fn steps_after_an_aggregate() {
    let logs = requests();
    logs.check("groupBy(host) | _count>1 | select(host)", "host='a'");
    logs.check("groupBy(host) | host=/[bc]/ | sum(_count)", "_sum=2");
    logs.check(
        "groupBy(host) | groupBy(_count, function=count(as=n))",
        "_count=1 n=2; _count=3 n=1",
    );
    logs.check("head(3) | groupBy(host)", "host='a' _count=2; host='b' _count=1");
    let columns = logs.run("groupBy([host, code], function=avg(ms))").unwrap().columns.unwrap();
    assert_eq!(columns, ["host", "code", "_avg"].map(Into::into));
}

#[test]
fn sums_are_exact() {
    Logs::new(["v=0.1", "v=0.2"]).check("sum(v)", "_sum=0.3");
    Logs::new(["v=9007199254740993", "v=0.5", "v=-0.50"]).check("sum(v)", "_sum=9007199254740993");
    Logs::new(["v=9223372036854775807"; 3]).check("sum(v)", "_sum=27670116110564327421");
    Logs::new(["v=1e3", "v=0.5"]).check("sum(v)", "_sum=1000.5");
    Logs::new(["v=1e308"; 2]).check("[count(), sum(v)]", "_count=2");
}

#[test]
fn summaries_answer_without_a_scan() {
    let logs = Logs::new((0..500).map(|i| format!("level=l{} n={i}", i % 3)));
    for query in ["count()", "[count(n), min(n), max(@timestamp)]", "groupBy(level)", "top(other)"]
    {
        assert!(logs.is_summarised(query), "{query}");
    }
    assert!(!logs.is_summarised("groupBy(level, function=max(n))"));
    logs.check("[count(n), min(n), max(n)]", "_count=500 _min=0 _max=499");
    logs.check("top(level)", "level='l0' _count=167; level='l1' _count=167; level='l2' _count=166");
}

fn number(logs: &Logs, query: &str) -> f64 {
    logs.rows(query).split_once('=').unwrap().1.parse().unwrap()
}

#[test]
fn values_in_bursts_are_counted_with_the_events_that_lack_them() {
    let mut random = fastrand::Rng::with_seed(1);
    let (mut lines, mut counts) = (Vec::new(), std::collections::BTreeMap::new());
    for _ in 0..4000 {
        let (user, burst) = (random.u32(..3000) * 977, random.usize(1..9));
        lines.extend(std::iter::repeat_n(format!("id={user} name=n{user:x}z"), burst));
        lines.extend(random.bool().then(|| "other=1".to_owned()));
        *counts.entry(user).or_insert(0) += burst;
    }
    let (logs, all) = (Logs::new(lines), counts.values().sum::<usize>());
    let squares: usize = counts.values().map(|count| count * count).sum();
    for field in ["id", "name"] {
        let query = format!(
            "groupBy({field}) | s := _count * _count | [count(), sum(_count, as=n), sum(s)]"
        );
        logs.check(&query, &format!("_count={} n={all} _sum={squares}", counts.len()));
        logs.check(&format!("count({field}, distinct=true)"), &format!("_count={}", counts.len()));
    }
}

#[test]
fn a_group_is_captured_after_any_number_of_false_starts() {
    let logs = Logs::new(
        (0..6).map(|starts| format!("{}aaa{starts}", "aa ".repeat(starts))).chain(["aa".into()]),
    );
    logs.check(r"/aa(?<n>\d)/ | [count(), sum(n)]", "_count=6 _sum=15");
}

#[test]
fn distinct_counts_are_exact_and_then_close() {
    let id = |i: u64| i.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let logs =
        Logs::new((0..150_000).map(|i| format!("n={i} few={} id={:016x}", i % 10_000, id(i))));
    logs.check("count(few, distinct=true)", "_count=10000");
    for (count, field) in [(10_001.0, "n"), (40_000.0, "id"), (150_000.0, "n"), (150_000.0, "id")] {
        let estimate = number(&logs, &format!("n<{count} | count({field}, distinct=true)"));
        assert!((estimate / count - 1.0).abs() < 0.01, "{estimate} for {count}");
    }
}

#[test]
fn percentiles_are_within_one_percent() {
    let mut random = fastrand::Rng::with_seed(1);
    for decimals in [0, 4] {
        let mut value = || (random.f64() * 16.0 - 4.0).exp() * f64::from(random.i8(-1..=3));
        let texts: Vec<_> = (0..4000).map(|_| format!("{:.decimals$}", value())).collect();
        let logs = Logs::new(texts.iter().map(|text| format!("v={text}")));
        let mut sorted: Vec<f64> = texts.iter().map(|text| text.parse().unwrap()).collect();
        sorted.sort_by(f64::total_cmp);
        for percent in 0..=100usize {
            let exact = sorted[(percent * 40).max(1) - 1];
            let estimate = number(&logs, &format!("percentile(v, percentiles={percent})"));
            assert!((estimate - exact).abs() <= exact.abs() / 100.0, "{estimate} for {exact}");
        }
    }
}

#[test]
fn each_group_has_a_rest_of_its_own() {
    let logs = Logs::new(["g=1 v=a", "g=1 v=a", "g=1 v=b", "g=1 v=c", "g=1 v=a", "g=2 v=c"]);
    logs.check(
        "groupBy(g, function=top(v, limit=1, rest=other))",
        "g='1' v='a' _count=3; g='1' v='other' _count=2; g='2' v='c' _count=1",
    );
}
