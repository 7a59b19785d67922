//! What the engine adds to the language: several repositories, stored files and queries, subqueries and warnings.

use std::collections::BTreeMap;
use std::fmt::Write;

use fastrand::Rng;
use futures::FutureExt;
use futures::executor::block_on;
use futures::future::LocalBoxFuture;
use kerf_catalog::{AssetKind, MemoryStore, Store};
use kerf_engine::*;
use kerf_loggen::{Generator, Kind, Options};
use kerf_query::Row;

use crate::common::*;

/// Repositories by name. Opening one copies it.
#[derive(Default)]
struct Shelf(BTreeMap<&'static str, MemoryStore>);

impl Shelf {
    fn add(&mut self, name: &'static str, text: &str) {
        ingest(self.0.entry(name).or_default(), sized(2000, 4000), text, usize::MAX).unwrap();
    }

    fn search(&self, pattern: &str, request: SearchRequest) -> Result<Answer> {
        let opened = block_on(find(self, pattern))?;
        search(Scope::new(&opened, is_pattern(pattern), Some(self)), request, AMPLE)
    }

    fn table(&self, pattern: &str, query: &str) -> String {
        text(&self.search(pattern, request(query)).unwrap().rows)
    }

    fn put(&self, repository: &str, kind: AssetKind, name: &str, body: &'static str) -> Result<()> {
        block_on(put_asset((&self.0[repository]).into(), &host(), kind, name, body.into()))
    }
}

impl Finder<MemoryStore> for Shelf {
    fn names(&self) -> LocalBoxFuture<'_, Result<Vec<String>>> {
        std::future::ready(Ok(self.0.keys().map(ToString::to_string).collect())).boxed_local()
    }

    fn open(&self, name: &str) -> Result<Opened<MemoryStore>> {
        let store = MemoryStore::new();
        for (original, key) in
            self.0.get(name).iter().flat_map(|it| it.keys().into_iter().map(move |key| (it, key)))
        {
            original
                .load(&key)
                .now_or_never()
                .unwrap()?
                .map(|(body, _)| store.create(&key, body).now_or_never());
        }
        Ok(Opened { name: name.into(), store, digest: None })
    }
}

fn text(rows: &[Row]) -> String {
    let line = |row: &Row| {
        row.0.iter().map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join(" ")
    };
    rows.iter().map(line).collect::<Vec<_>>().join("; ")
}

/// The same times and the same sequence numbers in each, so that only the repository tells events apart.
fn shelf() -> Shelf {
    let mut shelf = Shelf::default();
    for (name, count) in [("web-1", 100), ("web-2", 60), ("db", 10)] {
        let line = |n| {
            format!(
                "{{\"ts\":{},\"n\":{n},\"from\":\"{name}\",\"user\":\"u{}\"}}\n",
                1_800_000_000 + n / 7,
                n % 3
            )
        };
        shelf.add(name, &(0..count).map(line).collect::<String>());
    }
    shelf
}

#[test]
fn a_search_spans_repositories_and_labels_their_events() {
    let shelf = shelf();
    assert_eq!(
        shelf.table("web-*", "groupBy(#repo)"),
        "#repo=web-1 _count=100; #repo=web-2 _count=60"
    );
    assert_eq!(shelf.table("db,web-2,d*", "count()"), "_count=70");
    assert_eq!(shelf.table("*", "#repo=web-2 OR n=0 | count()"), "_count=62");
    assert_eq!(shelf.table("db", "#repo=db | count()"), "_count=10");
    for query in ["", "tail(170)", "head(170)", "sort(n, limit=170)", "m := n + 1"] {
        let answer = shelf.search("*", request(query)).unwrap();
        assert!(
            answer.rows.len() == 170 && answer.column("#repo") == answer.column("from"),
            "{query}"
        );
    }
    assert_eq!(shelf.search("db", request("")).unwrap().column("#repo"), [""; 0]);
    for (pattern, words) in [
        ("db,nope", "repository `nope`"),
        ("x*", "no repository matches `x*`"),
        ("../db", "not the name"),
    ] {
        assert!(
            shelf.search(pattern, request("")).err().unwrap().to_string().contains(words),
            "{pattern}"
        );
    }
}

#[test]
fn a_cursor_walks_several_repositories_blind_to_new_events_and_new_repositories() {
    for order in [Order::Newest, Order::Oldest] {
        let mut shelf = shelf();
        let whole = shelf.search("*", SearchRequest { order, ..request("") }).unwrap().rows;
        let (mut rows, mut cursor) = (Vec::new(), None);
        while rows.is_empty() || cursor.is_some() {
            let page = shelf
                .search("*", SearchRequest { order, cursor, limit: Some(4), ..request("") })
                .unwrap();
            rows.extend(page.rows);
            cursor = page.cursor;
            shelf.add(if rows.len() % 8 == 0 { "db" } else { "cache" }, "{\"ts\":1800000003}");
        }
        assert!(rows == whole);
    }
}

#[test]
fn stored_files_and_queries_are_found_replaced_and_missed() {
    let shelf = shelf();
    shelf.put("db", AssetKind::File, "teams.csv", "user,team\nu0,red\nu1,blue\n").unwrap();
    shelf
        .put("db", AssetKind::Query, "teams", "match(teams.csv, field=user) | team=?{team=*}")
        .unwrap();
    shelf.put("db", AssetKind::Query, "red", "$teams(team=red) | count()").unwrap();
    assert_eq!(
        shelf.table("db", "$teams() | groupBy(team)"),
        "team=red _count=4; team=blue _count=3"
    );
    assert_eq!(shelf.table("*", "$red()"), "_count=58");

    shelf.put("db", AssetKind::File, "teams.csv", "user;team\r\nu2;red\r\n").unwrap();
    let (store, host) = (&shelf.0["db"], host());
    host.now.set(START + 3 * 86_400 * SECOND);
    tidy(store, &host, Limits { grace: 0, ..Limits::NATIVE }, BY_HAND);
    assert_eq!(shelf.table("db", "$red()"), "_count=3");
    assert_eq!(store.keys().iter().filter(|key| key.ends_with(".asset")).count(), 3);

    let error =
        |repository, query| shelf.search(repository, request(query)).err().unwrap().to_string();
    assert!(
        error("db", "readFile(team.csv)")
            .contains("no lookup file `team.csv`; did you mean `teams.csv`?")
    );
    assert!(error("web-1", "$red()").contains("no saved query `red`"));
    assert!(shelf.put("db", AssetKind::Query, "bad", "gruopBy(x)").is_err());
    assert!(shelf.put("db", AssetKind::File, "bad.csv", "").is_err());

    let key = head(store).assets[0].key();
    block_on(store.create(&key, "user;team\r\nu1;red\r\n".into())).unwrap();
    assert!(error("db", "$red()").contains(&key));
    assert_eq!(block_on(check(store, 0, u64::MAX, &|_, _| {})).unwrap().problems[0].object, key);
}

#[test]
fn a_subquery_may_search_another_repository_and_keeps_to_the_snapshot() {
    let mut shelf = shelf();
    assert_eq!(shelf.table("web-1", "join({n > 7}, field=n, repo=db) | sum(n)"), "_sum=17");
    assert_eq!(shelf.table("db", "defineTable({groupBy(#repo)}, name=t, include=[*], view=\"web-*\") | readFile(t) | sum(_count)"), "_sum=160");
    assert!(shelf.search("db", request("join({*}, field=n, repo=\"../web-1\")")).is_err());

    let query = "join({marked=yes}, field=user) | count()";
    let snapshot = Some(shelf.search("db", request(query)).unwrap().snapshot);
    shelf.add("db", "marked=yes user=u0");
    assert_eq!(shelf.table("db", query), "_count=5");
    assert_eq!(
        text(&shelf.search("db", SearchRequest { snapshot, ..request(query) }).unwrap().rows),
        "_count=0"
    );
}

#[test]
fn a_field_that_no_event_in_range_has_draws_a_warning() {
    let mut shelf = shelf();
    shelf.add("web-1", "{\"ts\":1700000000,\"legacy\":1}");
    (0..20).for_each(|_| shelf.add("web-1", "{\"ts\":1800000100,\"user\":\"u9\"}"));
    let warnings = |start, query| {
        shelf.search("web-1", SearchRequest { start, ..request(query) }).unwrap().warnings.join(" ")
    };
    for query in ["usre=u1", "groupBy(usre)", "usre != x | tail(1)", "x := usre | select([x])"] {
        assert!(warnings(None, query).contains("field `usre`; did you mean `user`?"), "{query}");
    }
    assert!(warnings(None, "#tpye=json").contains("did you mean `#type`?"));
    for query in [
        "user=nobody",
        "legacy=2",
        "groupBy([legacy, n])",
        "x := 1 | x=1",
        "#type=text",
        "/(?<d>\\d)/ | top(d)",
        "kvParse() | k=1",
    ] {
        assert_eq!(warnings(None, query), "", "{query}");
    }
    assert!(warnings(Some(START), "legacy=1").contains("`legacy`"));
}

#[test]
fn selecting_columns_reads_only_those() {
    let text: String =
        Generator::new(&Options::new(Kind::Json, 3_000_000, 1)).map(|line| line + "\n").collect();
    let store = MemoryStore::new();
    ingest(&store, IngestOptions::default(), &text, usize::MAX).unwrap();
    let [narrow, whole] = ["select([level, service])", ""]
        .map(|query| search(&store, request(query), AMPLE).unwrap());
    assert_eq!(narrow.column("service"), whole.column("service"));
    assert!(
        narrow.stats.bytes_read * 3 < whole.stats.bytes_read,
        "{:?} {:?}",
        narrow.stats,
        whole.stats
    );
}

fn random_query(rng: &mut Rng, lines: &[String]) -> String {
    let line = &lines[rng.usize(..lines.len())];
    let start = rng.usize(..line.len() - 20);
    let piece: String = line[start..start + rng.usize(3..20)]
        .chars()
        .take_while(|c| !"\"\\*".contains(*c))
        .collect();
    let mut pick = |options: &[&str]| options[rng.usize(..options.len())].to_owned();
    let keys = [
        "level",
        "service",
        "pod",
        "user_id",
        "http.method",
        "http.status",
        "#type",
        "status",
        "method",
        "x",
    ];
    let numbers = ["http.status", "http.bytes", "bytes", "status", "x"];
    let (key, other, number) = (pick(&keys), pick(&keys), pick(&numbers));
    let tests = [
        format!("\"{piece}\""),
        format!("{key}=*"),
        format!("{key}=*e*"),
        format!("{key}!=/^[a-gA-G2]/"),
        format!("{number} >= 404"),
        format!("{number} < 3000"),
        "level=ERROR".into(),
        "#type=accesslog".into(),
        "/time ?out|refused/i".into(),
        "*".into(),
    ];
    let tests: Vec<&str> = tests.iter().map(String::as_str).collect();
    let mut query =
        format!("{} {} {}", pick(&tests), pick(&["", "or", "not", "or not"]), pick(&tests));
    for _ in 0..2 {
        let steps = [
            format!("x := {number} % 7"),
            format!("x := lower({other})"),
            format!("length({other}, as=x)"),
            format!("in({key}, values=[INFO, GET, \"*a*\", 200])"),
            format!("case {{ {} | x := 1; {other}=* | x := 2 }}", pick(&tests)),
            format!("{key} match {{ /^[A-Z]/ => x := 3; * => * }}"),
            format!("regex(\"(?<x>[0-9]+)\", field={other})"),
            format!("test({number} > 250)"),
            format!("default(field={key}, value=none)"),
            format!("rename({other}, as=x)"),
            "*".into(),
            "*".into(),
            "*".into(),
        ];
        write!(query, " | {}", pick(&steps.each_ref().map(String::as_str))).unwrap();
    }
    let ends = [
        "*".into(),
        format!("select([@id, {key}, x])"),
        "count()".into(),
        format!("groupBy({key})"),
        format!("top({key}, limit=1000)"),
        format!(
            "groupBy([{key}, #type], function=[sum({number}), min({number}), max({number}), count({other}, distinct=true, as=d)])"
        ),
        format!("timeChart({key}, span=1d, limit=500)"),
        format!("sort({number}, limit=9)"),
        "tail(7)".into(),
        "head(7)".into(),
        format!("[range({number}), selectLast([{key}])]"),
        format!("table([{key}, {number}], limit=12)"),
        format!("groupBy(level, function={{{number} > 300 | count()}})"),
    ];
    format!("{query} | {}", pick(&ends.each_ref().map(String::as_str)))
}

/// The query crate holds a scan of one block to a plain one. This holds every other split to that block.
#[test]
fn random_queries_agree_whatever_the_segments_and_threads() {
    let lines: Vec<String> = [Kind::Json, Kind::Access, Kind::Text]
        .into_iter()
        .flat_map(|kind| Generator::new(&Options::new(kind, 80_000, 5)))
        .collect();
    let (one, split, compacted) = (MemoryStore::new(), MemoryStore::new(), MemoryStore::new());
    ingest(&one, IngestOptions::default(), &lines.join("\n"), usize::MAX).unwrap();
    for store in [&split, &compacted] {
        lines.chunks(170).for_each(|chunk| {
            drop(ingest(store, sized(12_000, 9_000), &chunk.join("\n"), usize::MAX).unwrap())
        });
    }
    tidy(&compacted, &host(), Limits { page_entries: 3, ..sized(40_000, 8_000).limits }, BY_HAND);

    let mut answered = 0;
    for seed in 0..std::env::var("KERF_SEEDS").map_or(2000, |seeds| seeds.parse().unwrap()) {
        let mut rng = Rng::with_seed(seed);
        let start = rng.bool().then(|| kerf_query::parse_time("2026-01-07T05:00:00Z", 0).unwrap());
        let request =
            SearchRequest { start, limit: Some(40), ..request(&random_query(&mut rng, &lines)) };
        let rows = |store, threads| {
            let answer = search(store, request.clone(), Resources { threads, ..AMPLE });
            let mut rows = answer.unwrap_or_else(|error| panic!("{}: {error}", request.query)).rows;
            rows.iter_mut().for_each(|row| row.0.sort_by(|a, b| a.0.cmp(&b.0)));
            rows
        };
        let (right, other) =
            (rows(&one, 1), rows(if rng.bool() { &split } else { &compacted }, rng.usize(1..4)));
        assert!(
            other == right,
            "seed {seed}: {}\n{}\n{}",
            request.query,
            text(&other),
            text(&right)
        );
        answered += usize::from(right.len() > 1);
    }
    assert!(answered > 500, "{answered}");
}
