//! Parameters, lookup files, saved queries, several folders, `explain` and `fields`.

use serde_json::{Value, json};

use crate::Sandbox;

const LOGS: &str = "user=ann ms=5\nuser=bob ms=70\nuser=ann ms=9\n";

#[test]
fn a_parameter_is_a_value_and_never_query_text() {
    let sandbox = Sandbox::with(LOGS);
    let count = |query, params: &[&str]| {
        let options: Vec<&str> =
            params.iter().flat_map(|param| ["--param", param]).chain(["-o", "csv"]).collect();
        sandbox.search(query, &options).lines().last().unwrap().to_owned()
    };
    assert_eq!(count("user=?who | count()", &["who=ann"]), "2");
    assert_eq!(count("user=?who | count()", &["who=x OR user=ann"]), "0");
    assert_eq!(count("in(user, values=?who) | count()", &["who=ann", "who=bob"]), "3");
    sandbox.run(&["search", "repo", "user=?who"]).failure(2, &["who"]);
}

#[test]
fn files_and_queries_are_stored_used_listed_and_removed() {
    let sandbox = Sandbox::with(LOGS);
    let file = "\u{feff}user;team\r\nann;red\r\n";
    sandbox.write("teams.csv", file);
    sandbox.run(&["files", "put", "repo", "teams.csv"]).success();
    sandbox
        .run(&["queries", "put", "repo", "by team", "match(teams.csv, field=user) | groupBy(team)"])
        .success();
    assert_eq!(sandbox.search("$\"by team\"()", &["-o", "csv"]), "team,_count\nred,2\n");
    assert_eq!(sandbox.run(&["files", "get", "repo", "teams.csv"]).success().text(), file);
    assert!(sandbox.run(&["queries", "list", "repo"]).success().text().contains("by team"));

    sandbox.run(&["queries", "put", "repo", "slip", "gruopBy(x)"]).failure(2, &["groupBy"]);
    sandbox.run(&["files", "delete", "repo", "teams.csv"]).success();
    sandbox.run(&["files", "delete", "repo", "teams.csv"]).failure(1, &["no lookup file"]);
    sandbox.run(&["search", "repo", "$\"by team\"()"]).failure(2, &["no lookup file `teams.csv`"]);
}

#[test]
fn a_search_spans_folders_named_in_any_of_three_ways() {
    let sandbox = Sandbox::new();
    sandbox.write("a.log", LOGS);
    for repo in ["logs/web-1", "logs/web-2", "logs/db", "odd"] {
        sandbox.run(&["ingest", repo, "a.log"]).success();
    }
    sandbox.run(&["config", "logs/*", "retention=1d"]).failure(2, &["takes one"]);
    std::fs::rename(sandbox.path("odd"), sandbox.path("odd,name")).unwrap();
    sandbox.write("logs/web-notes.txt", "not a repository");
    let search = |repos| sandbox.run(&["search", repos, "groupBy(#repo)", "-o", "csv"]);
    for repos in ["logs/web-*", "logs/web-1,web-2", "logs/web-2,logs/web-1"] {
        assert_eq!(search(repos).success().text(), "#repo,_count\nweb-1,3\nweb-2,3\n");
    }
    assert_eq!(search("odd,name").success().text(), "#repo,_count\n\"odd,name\",3\n");
    search("logs/db,gone").failure(1, &["`gone`", "no such repository"]);
}

#[test]
fn explain_needs_no_repository_to_check_a_query() {
    let sandbox = Sandbox::with(LOGS);
    let parse = |query| sandbox.run(&["explain", "--parse-only", query]);
    parse("$saved() | user=?who | match(some.csv, field=user) | join({a=1}, field=a)").success();
    parse("ipLocation(client)").failure(2, &["ipLocation"]);
    parse("/a(?=b)/").failure(2, &["look"]);

    let explained =
        sandbox.run(&["explain", "repo", "user=ann | groupBy(ms)", "-o", "json"]).success().text();
    let explained: Value = serde_json::from_str(&explained).unwrap();
    assert_eq!(
        (&explained["steps"][0]["step"], &explained["estimate"]["events_matched"]),
        (&json!("user=ann"), &json!(2))
    );
    let text = sandbox.run(&["explain", "repo", "usre=ann"]).success();
    assert!(text.text().contains("1 of 1 blocks") && text.stderr.contains("did you mean `user`"));
}

#[test]
fn fields_lists_counts_ranges_and_top_values() {
    let sandbox = Sandbox::with(LOGS);
    let listed = sandbox.run(&["fields", "repo", "-o", "json"]).success().text();
    let fields: Vec<Value> =
        listed.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let field = |name: &str| fields.iter().find(|field| field["name"] == name).unwrap();
    assert_eq!([&field("ms")["min"], &field("ms")["max"], &field("ms")["distinct"]], [5, 70, 3]);
    assert_eq!(field("user")["top"][0], json!({"value": "ann", "count": 2}));
    let cut = sandbox.run(&["fields", "repo", "--limit", "1"]).success();
    assert!(cut.text().lines().count() == 2 && cut.stderr.contains("leaves out"));
}
