//! Parameters, saved queries, lookup files, subqueries and repositories.

use kerf_query::{Environment, Lookup, Need, Plan, Prepared, Verdict};
use kerf_segment::Mask;

use crate::harness::Logs;

fn logs() -> Logs {
    Logs::new([
        "u=ann ip=10.1.2.3 ok=no",
        "u=bob ip=10.9.9.9 ok=yes",
        "u=Ann ip=8.8.8.8 ok=yes",
        "u=ann ok=yes",
    ])
}

#[test]
fn a_parameter_is_a_value_and_never_query_text() {
    let mut logs = logs();
    for (name, values) in
        [("p", &["a*"][..]), ("list", &["bob", "Ann"]), ("evil", &["x or u=*"]), ("n", &["1"])]
    {
        logs.environment
            .parameters
            .insert(name.into(), values.iter().map(|value| value.to_string()).collect());
    }
    assert_eq!(logs.seconds("u=?p"), [3, 0]);
    assert_eq!(logs.seconds("in(u, values=?list)"), [2, 1]);
    assert_eq!(logs.seconds("u=?evil or ?evil"), [0; 0]);
    assert_eq!(logs.seconds("u=?{other=bob} | tail(?n)"), [1]);
}

#[test]
fn saved_queries_are_asked_for_and_inserted() {
    let mut logs = logs();
    let query = "$outer(who=ann) | count()";
    for (name, text) in [("outer", "ok=yes | $\"a/b:inner\"(name=?who)"), ("a/b:inner", "u=?name")]
    {
        let Ok(Prepared::Needs(needs)) = Plan::prepare(query, &logs.environment) else {
            panic!("{name}")
        };
        assert!(matches!(&needs[..], [Need::SavedQuery(needed)] if needed == name));
        logs.environment.saved_queries.insert(name.into(), text.into());
    }
    logs.check(query, "_count=1");

    let saved = &mut logs.environment.saved_queries;
    saved.extend([("a".into(), "$b()".into()), ("b".into(), "case { $a() }".into())]);
    saved.extend((0..100).map(|n| {
        (format!("wide{n}"), format!("$wide{0}() | $wide{0}()", (n + 1) % 40 + n / 39 * 200))
    }));
    saved.extend((0..100).map(|n| (format!("deep{n}"), format!("$deep{}()", n + 1))));
    for (query, message) in
        [("$a()", "calls itself"), ("$wide0()", "at most"), ("$deep0()", "nest at most")]
    {
        let error = Plan::prepare(query, &logs.environment).err().expect(query);
        assert!(error.message().contains(message), "{error}");
    }
}

#[test]
fn an_outline_takes_everything_as_supplied() {
    let outline = |query| Plan::outline(query, &Environment::default()).map(drop);
    let query = "$s(a=?a) | n>?n | cidr(ip, subnet=?net) | match(f.csv, field=x) | timeChart(span=?span, limit=?limit)";
    assert_eq!(outline(query), Ok(()));
    assert!(outline("$s() | asn(ip)").is_err());
}

#[test]
fn lookup_files_are_read_as_people_save_them() {
    let utf16: Vec<u8> =
        "\u{feff}a\tb\r\né\t2\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [
        "\u{feff}a,b\r\n\r\né,2\r\n,\r\n".as_bytes(),
        "\"a\"; b;\né; 2;\n".as_bytes(),
        "Teams\n\na,b\ré,2".replace('\n', "\r").as_bytes(),
        "sep=|\na|b\né|2".as_bytes(),
        &utf16,
    ] {
        let mut logs = logs();
        logs.environment.files.insert("f".into(), Lookup::parse(bytes).unwrap().into());
        logs.check("readFile(f)", "a='é' b='2'");
    }
    for (text, reason) in [
        ("", "no header"),
        ("a,a\n", "two columns"),
        ("a,b\n1,2,3\n", "line 2"),
        ("a,b\n1,2\n3,\"x\n4,5\n", "line 3 opens a quote"),
        ("[1]", "JSON"),
        ("PK\0", "not text"),
    ] {
        assert!(Lookup::parse(text.as_bytes()).unwrap_err().to_string().contains(reason), "{text}");
    }
    assert_eq!(
        Lookup::parse(b"agent\ncurl\nMozilla (X11; Linux)\nMozilla (Mac; Intel)")
            .unwrap()
            .row_count(),
        3
    );
    assert!(Lookup::parse(b"a\n\xe9").unwrap_err().to_string().contains("not UTF-8"));
}

#[test]
fn matching() {
    let logs = logs()
        .with_file("users", "u,team\nann,old\nann,new\nb*,stars\n")
        .with_file("nets", "net,site\n10.1.0.0/16,lab\n10.0.0.0/8,office\n");
    let check = |query: &str, expected| {
        logs.check(&format!("{query} | head() | select([team, site])"), expected)
    };
    check("match(users, field=u)", "team='new'; team='new'");
    check(
        "match(users, field=u, strict=false, ignoreCase=true)",
        "team='new'; ; team='new'; team='new'",
    );
    check("ok=no | match(users, field=u, nrows=max)", "team='new'; team='old'");
    check("u=bob | match(users, field=u, mode=glob)", "team='stars'");
    check("match(nets, field=ip, column=net, mode=cidr)", "site='lab'; site='office'");
    assert_eq!(logs.seconds("!match(users, field=u)"), [2, 1]);
    assert_eq!(logs.seconds("cidr(ip, file=nets, column=net)"), [1, 0]);
    logs.check("readFile([users, nets], include=[team], limit=2)", "team='old'; team='new'");
}

#[test]
fn subqueries() {
    let logs = logs();
    assert_eq!(logs.seconds("ok=yes | join({ok=no}, field=u)"), [3]);
    assert_eq!(logs.seconds("!join({ok=no}, field=u)"), [2, 1]);
    logs.check("ok=yes | join({groupBy(u) | _count>1}, field=u, include=[_count, none], mode=left) | select([_count, none])", "_count=2 none=''; ; ");
    logs.check("defineTable({ok=no}, name=t, include=[u, ip]) | join({readFile(t)}, field=u, include=ip) | groupBy(ip)", "ip='10.1.2.3' _count=2");
    logs.check("createEvents([\"n=1\", \"n=2 hit\"]) | hit | kvParse() | sum(n)", "_sum=2");

    let Ok(Prepared::Needs(needs)) =
        Plan::prepare("join({*}, field=u, start=1s, repo=other)", &logs.environment)
    else {
        panic!()
    };
    let [Need::Subquery(subquery)] = &needs[..] else { panic!() };
    assert_eq!(
        subquery.range(None, Some(5_000_000_000), 0),
        Ok((Some(4_000_000_000), Some(5_000_000_000)))
    );
    assert_eq!(subquery.repository.as_deref(), Some("other"));
}

#[test]
fn a_search_spans_repositories() {
    let logs = logs();
    let plan = Plan::compile("#repo=web-* u=bob").unwrap();
    assert!(plan.in_repository("web-1").reads_events() && !plan.in_repository("db").reads_events());
    let only_repository = Plan::compile("#repo=a").unwrap().in_repository("a");
    assert_eq!(only_repository.verdict(logs.blocks()[0].info()).unwrap(), Verdict::Always);
    assert_eq!(logs.run_plan(&only_repository, "").unwrap().rows.len(), 4);

    // The two repositories' events have the same ids.
    let answer = |query, field| {
        let plan = Plan::compile(query).unwrap();
        let mut partial = plan.start(&logs.context);
        for name in ["b", "a"] {
            let mut own = plan.in_repository(name).start(&logs.context);
            logs.blocks()
                .iter()
                .for_each(|block| own.absorb(block, &Mask::all(block.rows())).unwrap());
            partial.merge(own).unwrap();
        }
        let mut events = Vec::new();
        for name in ["a", "b"] {
            partial.enter_repository(name);
            let wanted = partial.wanted_events();
            let all = logs
                .blocks()
                .iter()
                .flat_map(|block| block.events(&Mask::all(block.rows())).unwrap());
            for mut event in all.filter(|event| wanted.contains(&event.id)) {
                plan.in_repository(name).label(&mut event);
                events.push(event);
            }
        }
        let rows = partial.finish(events).unwrap().rows;
        rows.iter()
            .map(|row| format!("{}:{}", row.get("#repo").unwrap(), row.get(field).unwrap()))
            .collect::<Vec<_>>()
    };
    assert_eq!(answer("groupBy(#repo)", "_count"), ["a:4", "b:4"]);
    assert_eq!(answer("sort(u, limit=3)", "u"), ["a:bob", "b:bob", "a:ann"]);
}
