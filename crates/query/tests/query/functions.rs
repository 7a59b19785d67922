use kerf_query::{functions, functions_markdown};

use crate::harness::Logs;

#[test]
fn every_example_gives_rows() {
    let logs = Logs::new([
        "level=ERROR service=api duration_ms=250 bytes=900 status=500 url=/api/users/7 client=10.1.2.3 tags[0]=beta user=ann",
        "level=INFO service=web duration_ms=5 bytes=2000 status=200 url=/ client=8.8.8.8",
    ]);
    let logs = logs.with_file("teams.csv", "service,team\napi,core\n");
    for function in functions() {
        assert!(function.example.contains(function.name), "{}", function.example);
        assert!(!logs.rows(function.example).is_empty(), "{}", function.example);
    }
}

#[test]
fn the_manual_is_the_declarations() {
    assert!(
        include_str!("../../../../docs/functions.md") == functions_markdown(),
        "run `cargo run -p kerf-query --example functions > docs/functions.md`"
    );
}

/// Each case is a value for the field `v`, some steps, and the rows without the fields that were there before.
#[track_caller]
fn check(cases: &[(&str, &str, &str)]) {
    let mut logs = Logs::new(["n=1"]);
    let mut wrong = Vec::new();
    for (value, steps, expected) in cases {
        logs.environment.parameters.insert("v".into(), vec![value.to_string()]);
        let query = format!("v := ?v | select(v) | {steps} | drop([v, @timezone])");
        let rows = logs.rows(&query);
        wrong.extend((rows != *expected).then(|| format!("{steps} of {value}: {rows}")));
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn text() {
    check(&[
        ("ÜbEr", "lower(v) | upper(v) | length(v)", "_lower='über' _upper='ÜBER' _length=4"),
        ("I", "lower(v, locale=tr)", "_lower='ı'"),
        ("AB", "Name := v | lowercase(Name, include=both)", "name='ab'"),
        ("AB", "x := v | lowercase(\"*\")", "x='ab'"),
        ("k", "setField(v, value=2) | setField(\"x\", value=k + 1)", "k='2' x=3"),
        ("a", "concat([v, none, v])", "_concat='aa'"),
        ("a1b22", r#"x := replace("(?<n>\d)+", with="\(${n}$1\)", field=v)"#, "x='a(11)b(22)'"),
        ("é", "x := replace(\"\", with=\"-\", field=v)", "x='-é-'"),
        ("a,b,,c", "splitString(v, by=\",\", as=p)", "p[0]='a' p[1]='b' p[2]='' p[3]='c'"),
        ("a,b,c", "splitString(v, by=\",\", index=-1)", "_splitstring='c'"),
        (
            "a,b,c",
            "splitString(v, by=\",\", as=p) | concatArray(p, separator=\"+\", prefix=\"<\", suffix=\">\", from=1, to=2, as=x) | array:length(p) | select([x, _length])",
            "x='<b+c>' _length=3",
        ),
        ("a%20b+c", "urlDecode(v)", "_urldecode='a b c'"),
        ("aABpAA", "base64Decode(v, charset=\"UTF-16LE\")", "_base64Decode='hi'"),
        ("!!", "base64Decode(v)", ""),
        ("", "default(value=d, field=[v, w], replaceEmpty=true) | x := v", "w='d' x='d'"),
        ("1", "w := 2 | rename([[v, x], [w, y]])", "x='1' y=2"),
    ]);
}

#[test]
fn numbers() {
    check(&[
        (
            "-2.5",
            "a := round(v) | b := round(v, how=ceil) | c := math:floor(v) | d := math:abs(v)",
            "a=-2 b=-2 c=-3 d=2.5",
        ),
        ("0xff", "x := parseInt(v)", "x=255"),
        (
            "2 kB",
            "x := unit:convert(v) | y := unit:convert(v, to=M, keepUnit=true)",
            "x=2000 y='0.002MB'",
        ),
        ("2", "x := unit:convert(v, from=M, to=k, binary=true)", "x=2048"),
        (
            "1234567.125",
            r#"format("%,.2f|%1$d|%1$e|%1$.f|%1$-12.3s|", field=v)"#,
            "_format='1,234,567.13|1234567|1.234567e+06|1234567|123         |'",
        ),
        ("-42", r#"format("%05d %<(d %%%n%s", field=[v, none])"#, r"_format='-0042 (42) %\nnull'"),
        ("255", r#"format("%X %1$#x %1$g", field=v)"#, "_format='FF 0xff 255.000'"),
        ("n/a", r#"format("%d", field=v)"#, "_format='null'"),
        (
            "61500",
            "x := formatDuration(v) | y := formatDuration(v, from=s, precision=1)",
            "x='1m1s500ms' y='17h'",
        ),
    ]);
}

#[test]
fn parsing() {
    let json = r#"{"a": {"b": [1.50, {"c": "x\u00e9"}]}, "n": null, "e": "", "@timestamp": 1}"#;
    check(&[
        (json, "parseJson(v)", "a.b[0]='1.50' a.b[1].c='xé' n='null' e=''"),
        (
            json,
            "parseJson(v, prefix=p_, exclude=[a, \"@\"], include=\"a.b[*].c\", removePrefixes=a., excludeEmpty=true, handleNull=discard)",
            "p_b[1].c='xé'",
        ),
        (r#"{"a": 1, "b": "#, "parseJson(v)", ""),
        (
            r#"{"a": [{"x": 1}, {"x": 2, "y": 3}]}"#,
            "parseJson(v) | split(a, strip=true)",
            "_index=0 x='1'; _index=1 x='2' y='3'",
        ),
        (
            r#"a=1 b = "two \"2\"" 'c d'=3, e= a=4"#,
            "kvParse(v)",
            r"a='4' b='two \'2\'' c d='3' e=''",
        ),
        (
            "a:1 a:2 e:",
            "kvParse(v, as=p, separator=\":\", onDuplicate=keepFirst, excludeEmpty=true)",
            "p.a='1'",
        ),
        (
            "a=1 b=1",
            "a := \"old\" | kvParse(v) | b := \"old\" | x := a | kvParse(v, override=true)",
            "a='1' b='1' x='old'",
        ),
        (
            "1, \"a,\"\"b\" ,,z",
            "parseCsv(v, columns=[a, b, c, d, e], trim=true, excludeEmpty=true)",
            r"a='1' b='a,\'b' d='z'",
        ),
        (
            "https://u:p@[::1]:8/a/b?q=1#f",
            "parseUrl(v, as=u)",
            "u.scheme='https' u.username='u' u.password='p' u.host='[::1]' u.port='8' u.path='/a/b' u.query='q=1' u.fragment='f'",
        ),
    ]);
}

#[test]
fn times() {
    let at = "t=1772600767000";
    check(&[
        (
            "1772600767",
            "x := formatTime(\"%F %T.%L %Z %z|%D %r %b %e\", field=v, timezone=\"Europe/Oslo\")",
            "x='2026-03-04 06:06:07.000 CET +0100|03/04/26 06:06:07 AM Mar 4'",
        ),
        (
            "1772600767000",
            "time:hour(v, timezone=\"-05:00\") | time:dayOfWeek(v) | time:dayOfWeekName(v) | format(\"%tR\", field=v)",
            "_hour=0 _dayOfWeek=3 _dayOfWeekName='Wednesday' _format='05:06'",
        ),
        ("2026-03-04T06:06:07+01:00", "t := parseTimestamp(field=v)", at),
        (
            "2026-03-04 06:06:07",
            "t := parseTimestamp(\"yyyy-MM-dd HH:mm:ss[.SSS]\", field=v, timezone=\"Europe/Oslo\")",
            at,
        ),
        (
            "04/Mar/2026:05:06:07 Z",
            "t := parseTimestamp(\"dd/MMM/yyyy:HH:mm:ss XXX\", field=v)",
            at,
        ),
        (
            "04 MAR 2026 05:06:07",
            "t := parseTimestamp(\"dd MMM yyyy HH:mm:ss\", field=v, caseSensitive=false)",
            at,
        ),
        (
            "04 MAR 2026 05:06:07",
            "t := parseTimestamp(\"dd MMM yyyy HH:mm:ss\", field=v, addErrors=false)",
            "",
        ),
        ("1772600767", "t := parseTimestamp(seconds, field=v)", at),
        (
            "soon",
            "t := parseTimestamp(field=v)",
            "@error='true' @error_msg='parseTimestamp found no time in v'",
        ),
        ("x [04/Mar/2026:00:06:07 -0500] y", "t := findTimestamp(field=v)", at),
        ("at Mar  4 2026 05:06:07 x", "t := findTimestamp(field=v)", at),
    ]);
}

#[test]
fn filters() {
    let logs = Logs::new([
        "ip=10.1.2.3 l=Warn t[0]=a t[1]=b",
        "ip=fc00::1 l=ERROR t[0]=b*",
        "ip=8.8.8.8 l=info",
        "none",
    ]);
    for (query, expected) in [
        ("in(l, values=[\"w*\", error], ignoreCase=true)", &[1, 0][..]),
        ("!in(l, values=[info])", &[3, 1, 0]),
        ("l =~ wildcard(\"*\")", &[2, 1, 0]),
        ("l =~ wildcard(\"*\", includeEverythingOnAsterisk=true)", &[3, 2, 1, 0]),
        ("wildcard(\"rro\", ignoreCase=true)", &[1]),
        ("cidr(ip, subnet=[\"10.0.0.0/8\", \"fc00::/7\"])", &[1, 0]),
        ("cidr(ip, subnet=\"8.8.8.8\", negate=true)", &[3, 1, 0]),
        ("array:contains(\"t[]\", value=b)", &[0]),
        ("array:regex(\"t[]\", regex=\"^B\", flags=i)", &[1, 0]),
        ("text:contains(t[0], substring=\"*\")", &[1]),
        ("text:contains(\"Warning\", substring=l)", &[0]),
        ("test(length(l) == 4)", &[2, 0]),
        ("dropEvent()", &[]),
    ] {
        assert_eq!(logs.seconds(query), expected, "{query}");
    }
}

#[test]
fn aggregates() {
    let logs =
        Logs::new(["k=a n=2 u=x", "k=b n=9 u=y", "k=a n=4 u=z", "k=a n=4", "#type=t k=b u=y"]);
    logs.check("[range(n), stdDev(n)]", "_range=7 _stddev=2.586020108");
    logs.check(
        "groupBy(k, function=collect([u, n], separator=\",\"))",
        "k='a' u='x,z' n='2,4'; k='b' u='y' n='9'",
    );
    logs.check("collect(k, multival=false)", "k='a'; k='b'");
    logs.check("groupBy(k, function=selectLast([u, n]))", "k='a' u='z' n='4'; k='b' u='y' n='9'");
    logs.check(
        "[selectFromMax(n, include=u), selectFromMin(n, include=[k, n])]",
        "u='y' k='a' n='2'",
    );
    logs.check("sankey(source=k, target=u, weight=sum(n))", "source='b' target='y' weight=9; source='a' target='z' weight=4; source='a' target='x' weight=2");
    logs.check("fieldstats() | field=/^[nu]/", "field='n' _count=4 distinct=3; field='u' _count=3 distinct=3; #type='t' field='u' _count=1 distinct=1");
    logs.check("table([u, k], limit=2)", "u='y' k='b'; k='a'");
    logs.check("table([@rawstring], sortby=n, order=asc, limit=1)", "@rawstring='k=a n=2 u=x'");
    for (query, warning) in [
        ("groupBy(u, limit=1)", "groupBy left out 2 groups"),
        ("collect(u, limit=2)", "collect left out 1 values"),
        ("table(u, limit=2)", "table left out 3 rows"),
    ] {
        assert!(logs.run(query).unwrap().warnings[0].starts_with(warning), "{query}");
    }
}

#[test]
fn percentile_takes_a_finer_accuracy() {
    let logs = Logs::new((0..1001).map(|i| format!("v={}", 1_000_000 + i * 10)));
    let median: f64 =
        logs.rows("percentile(v, percentiles=50, accuracy=0.0001)")[4..].parse().unwrap();
    assert!((median - 1_005_000.0).abs() <= 100.0, "{median}");
}

/// The harness compares one pass over one block with pruned blocks and merged partials.
#[test]
fn examples_in_any_order_give_one_answer() {
    let random = &mut fastrand::Rng::with_seed(3);
    let line = |i: usize| {
        let words = format!(
            "level={} service=s{} duration_ms={} bytes={}.5 status={} url=/api/u{}?q=a%20b client=10.0.{i}.1 tags[0]=beta tags[1]=t{} user=u{}",
            ["INFO", "ERROR"][i % 2],
            i % 3,
            i * 37 % 300,
            i * 91 % 2000,
            200 + i % 4 * 100,
            i % 9,
            i % 5,
            i % 7
        );
        words.split(' ').filter(|_| random.u8(..6) > 0).collect::<Vec<_>>().join(" ")
    };
    let logs = Logs::new((0..60).map(line)).with_file("teams.csv", "service,team\ns1,core\n");
    let (functions, mut ran) = (functions(), 0);
    for _ in 0..1500 {
        let [a, b, c] = [(); 3].map(|()| functions[random.usize(..functions.len())].example);
        let query = match random.u8(..4) {
            0 => format!("case {{ {a}; {b}; * }} | {c}"),
            1 => format!("{a} | groupBy(status, function=[count(as=all), {{{b} | {c}}}])"),
            _ => format!("{a} | {b} | {c}"),
        };
        if let Ok(plan) = logs.plan(&query) {
            logs.run_plan(&plan, &query).unwrap_or_else(|error| panic!("{query}: {error}"));
            ran += 1;
        }
    }
    assert!(ran > 700, "{ran}");
}
