use kerf_query::Plan;

fn error(query: &str) -> String {
    Plan::compile(query).err().expect(query).to_string()
}

#[test]
fn an_error_shows_its_line_and_a_caret() {
    assert_eq!(
        error("status=500\n| größe>1 | gruopBy(host)\n| head()"),
        "line 2, column 13: unknown function `gruopBy`; did you mean `groupBy`?\n  \
         | größe>1 | gruopBy(host)\n              ^^^^^^^"
    );
    assert_eq!(
        error("\"\u{1b}[2J\"\t连接 ("),
        "line 1, column 12: expected text to search for, a field filter or a function, but the query \
         ends here\n  \"\u{fffd}[2J\" 连接 (\n               ^"
    );
}

#[test]
fn each_mistake_is_named_and_placed() {
    for (query, column, message) in [
        ("a=", 3, "expected a value"),
        ("a==b", 2, "expected `=`"),
        ("a=\"b", 3, "string is not closed"),
        ("a='b'", 3, "double quotes"),
        ("a /* b", 3, "comment is not closed"),
        ("a or or b", 6, "found `or`"),
        ("(a b", 5, "expected `)`"),
        ("a) b", 2, "expected `|` or the end"),
        ("a>b", 3, "expected a number"),
        ("a count()", 3, "expected `|` before"),
        ("url=/api", 5, "regex is not closed"),
        ("url=/api/users", 10, "unknown flag `u`"),
        ("/(?<n>é)(b/", 9, "unclosed group"),
        ("/a(?=b)/", 3, "look-ahead"),
        (r"/(a)\1/", 5, "backreferences"),
        ("count(a b)", 9, "expected `,` or `)`"),
        ("sum()", 1, "expected a value for `field`. `sum` adds up"),
        ("count(distinct=true)", 1, "expected a value for `field`"),
        ("count(a, distinct=yes)", 19, "true or false"),
        ("groupBy(a, b)", 12, "only one argument"),
        ("top(a, limt=3)", 8, "did you mean `limit`?"),
        ("top(a, limit=1, limit=2)", 17, "given twice"),
        ("top(a, sum=b, max=c)", 19, "not both"),
        ("head(0)", 6, "from 1 to 200000"),
        ("timeChart(span=1)", 16, "length of time"),
        ("timeChart(timezone=\"Europe/Berlim\")", 20, "a time zone"),
        ("percentile(a, percentiles=[101])", 28, "from 0 to 100"),
        ("sort([a, b, c], order=[asc, desc])", 24, "one for each"),
        ("sort([a, a])", 10, "listed twice"),
        ("[count(), count(a)]", 11, "two columns are named `_count`"),
        ("x := groupBy(a)", 1, "does not take `as`"),
        ("!count()", 1, "cannot be negated"),
        ("count() | text", 11, "free text cannot follow"),
        ("count() | tail(1)", 11, "goes by `@timestamp`"),
        ("count() | timeChart()", 11, "needs `@timestamp`"),
        ("/(?<n>.)/ or b", 1, "named group"),
        ("a | ipLocation()", 5, "`ipLocation` is missing"),
        ("x := [a]", 6, "expected one value"),
        ("x := 1 + select(a)", 10, "no single value"),
        ("case { count(); * }", 8, "not an aggregate"),
        ("a=?p", 3, "`p` has no value"),
        ("$saved()", 2, "no saved query `saved`"),
        ("match(f.csv, field=a)", 7, "no lookup file `f.csv`"),
        ("groupBy(a, function={b})", 21, "expected an aggregate"),
        ("format(\"%s %s\", field=a)", 8, "more codes"),
        ("replace(a, with=\"$1\")", 17, "group that the regex lacks"),
        ("cidr(a, subnet=\"10/8\")", 16, "a subnet"),
        ("regex(\"\\\"é(\")", 7, "unclosed group"),
    ] {
        let error = Plan::compile(query).err().expect(query);
        assert!(error.column() == column && error.message().contains(message), "{error}");
    }
}

#[test]
fn no_text_panics() {
    let pieces: Vec<&str> =
        r#"( ) [ ] { } | " \ / // /* */ = != := =~ => < ? $ , ; * - ! é 连 1 1e a
        (?< > \p or not like case match count( groupBy( sort( limit= function= format( regex( if( in( values= "%" join( rename("#
            .split_whitespace()
            .chain([" ", "\n", "\r"])
            .collect();
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..100_000 {
        let count = random.usize(..10);
        let query: String = (0..count).map(|_| pieces[random.usize(..pieces.len())]).collect();
        if let Err(error) = Plan::compile(&query) {
            let line = query.split('\n').nth(error.line() - 1).unwrap();
            assert!(error.column() <= line.chars().count() + 1, "{query:?}");
        }
    }
}

#[test]
fn a_name_that_can_have_no_effect_is_pointed_out() {
    let mut logs = crate::harness::Logs::new(["s=a", "s=b", "s=b"]);
    logs.environment.saved_queries.insert("q".into(), "s=?{which=a}".into());
    let refusal = |query| logs.plan(query).err().unwrap().message().to_owned();
    assert_eq!(refusal("$q(whihc=b)"), "`$q` has no parameter `whihc`; did you mean `which`?");
    assert_eq!(refusal("$q(which=a, which=b)"), "`which` is given twice");
    assert!(refusal("rename([[s, t], [t, s]])").contains("third name"));
    let gone = "after the earlier steps, no row has the field `count`; did you mean `_count`?";
    assert_eq!(logs.run("groupBy(s) | sort(count)").unwrap().warnings, [gone]);
    assert!(logs.run("groupBy(s) | groupBy(_count)").unwrap().warnings[0].contains("is a key"));

    logs.environment.parameters.insert("whihc".into(), vec!["2".into()]);
    let unused = "the query has no parameter `whihc`; did you mean `which`?";
    assert_eq!(logs.run("$q() | count()").unwrap().warnings, [unused]);
    logs.check("x := ?whihc+1 | max(x)", "_max=3");
}
