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
        ("timeChart(timezone=\"Europe/Berlin\")", 11, "does not take `timezone`"),
        ("percentile(a, percentiles=[101])", 28, "from 0 to 100"),
        ("sort([a, b, c], order=[asc, desc])", 24, "one for each"),
        ("sort([a, a])", 10, "listed twice"),
        ("[count(), count(a)]", 11, "two columns are named `_count`"),
        ("x := groupBy(a)", 1, "does not take `as`"),
        ("!count()", 1, "cannot be negated"),
        ("count() | text", 11, "free text cannot follow"),
        ("count() | tail(1)", 11, "goes by `@timestamp`"),
        ("count() | timeChart()", 11, "needs `@timestamp`"),
        ("/(?<n>.)/ | top(n)", 17, "named group"),
        ("/(?<n>.)/ n=1", 11, "named group"),
        ("a | parseJson()", 5, "`parseJson` is not supported"),
        ("x := a + 1", 1, "not supported"),
        ("case { a; * }", 1, "not supported"),
        ("a match { 1 => b }", 1, "not supported"),
        ("a=?p", 3, "not supported"),
        ("$saved()", 1, "not supported"),
        ("groupBy(a, function={b | count()})", 21, "not supported"),
        ("groupBy(a, function=tail(1))", 21, "not supported"),
    ] {
        let error = Plan::compile(query).err().expect(query);
        assert!(error.column() == column && error.message().contains(message), "{error}");
    }
}

#[test]
fn no_text_panics() {
    let pieces: Vec<&str> =
        r#"( ) [ ] { } | " \ / // /* */ = != := =~ => < ? $ , ; * - ! é 连 1 1e a
        (?< > \p or not like case match count( groupBy( sort( limit= function="#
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
