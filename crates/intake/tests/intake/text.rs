//! The fields of plain text and of access logs.

use crate::{T, assert_fields, one};

#[test]
fn pairs_are_found_in_logfmt_and_in_prose() {
    assert_fields(
        r#"msg="said \"hi\" a=b" url=/p?x=1&y=2 user= dry n=3"#,
        "logfmt",
        &[("msg", r#"said "hi" a=b"#), ("url", "/p?x=1&y=2"), ("user", ""), ("n", "3")],
    );
    assert_fields(
        "closed (age=0) {code=0,x=1}",
        "text",
        &[("age", "0"), ("code", "0"), ("x", "1")],
    );
    assert_fields(
        "ids=1,2, f=g(1) who='a b' q=\"open",
        "logfmt",
        &[("ids", "1,2"), ("f", "g(1)"), ("who", "a b"), ("q", "\"open")],
    );
    assert_fields("bid = 1 a==b /p?x=1 --flag=2 1=1 #tag=x @id=y", "text", &[]);
}

#[test]
fn the_level_is_the_first_one_near_the_start() {
    let lines = [
        ("[2026-03-04 05:06:07,500] TRACE an ERROR", "TRACE"),
        ("2026-03-04 05:06:07 CET:10.0.0.1(5):me@db:[14]:FATAL:  no", "FATAL"),
        ("2026/03/04 05:06:07 [error] 7#7: open()", "error"),
        ("2026-03-04T05:06:07Z\twarn\tslow", "warn"),
        ("\x1b[2m2026-03-04T05:06:07Z\x1b[0m \x1b[31mERROR\x1b[0m disk", "ERROR"),
        ("2026-03-04 05:06:07 WARN battery level=5", "WARN"),
        ("[warn] 2026-03-04 05:06:07 an ERROR", "warn"),
        ("E0304 05:06:07.123456       1 a.go:1] INFO", "ERROR"),
        ("[Wed Mar 04 05:06:07.1 2026] [core:error] no", "error"),
        ("[2026-03-04 05:06:07] production.ERROR: no", "ERROR"),
        ("WARNING:root:careful", "WARNING"),
    ];
    lines.into_iter().for_each(|(line, level)| assert_fields(line, "text", &[("level", level)]));
    assert_fields("level=info got ERROR", "logfmt", &[("level", "info")]);
    assert_fields("2026-03-04 05:06:07 db=x LOG: up", "text", &[("db", "x"), ("level", "LOG")]);
    assert_fields("2026-03-04 05:06:07 no error in ERROR_CODE or Level.INFO", "text", &[]);
    assert_fields(&format!("{} ERROR", "long ".repeat(30)), "text", &[]);
}

#[test]
fn only_the_first_line_of_an_event_gives_fields() {
    assert_fields("2026-03-04 05:06:07 up n=1\r\n  call(n=n) ERROR", "text", &[("n", "1")]);
}

#[test]
fn a_combined_access_line_gives_every_field() {
    let line = r#"192.0.2.1 - ann lee [04/Mar/2026:00:06:07 -0500] "GET /a b?x=1 HTTP/1.1" 200 51 "http://r/" "x \"y\"" rt=0.5 status=9"#;
    assert_fields(
        line,
        "accesslog",
        &[
            ("client", "192.0.2.1"),
            ("user", "ann lee"),
            ("method", "GET"),
            ("url", "/a b?x=1"),
            ("protocol", "HTTP/1.1"),
            ("status", "200"),
            ("bytes", "51"),
            ("referrer", "http://r/"),
            ("user_agent", r#"x "y""#),
            ("rt", "0.5"),
        ],
    );
    assert_eq!(one(line).time, T);
}

#[test]
fn an_access_line_may_lack_its_request_its_headers_or_its_last_quote() {
    let start = "2001:db8::7 - - [04/Mar/2026:00:06:07 -0500]";
    let common = [("client", "2001:db8::7"), ("user", "-"), ("status", "400"), ("bytes", "-")];
    assert_fields(&format!(r#"{start} "" 400 -"#), "accesslog", &common);
    assert_fields(
        &format!(r#"{start} "\x16\x03 \x01" 400 - "-" "cut sho"#),
        "accesslog",
        &[&common[..], &[("referrer", "-"), ("user_agent", "cut sho")]].concat(),
    );
}

#[test]
fn a_column_before_the_client_is_the_virtual_host_and_more_are_not_misread() {
    let line = r#"host:80 192.0.2.1 - - [04/Mar/2026:00:06:07 -0500] "GET / HTTP/1.1" 200 5"#;
    let fields = one(line).fields;
    assert_eq!(
        [&fields["vhost"], &fields["client"], &fields["status"]],
        ["host:80", "192.0.2.1", "200"]
    );
    assert_eq!(one(&line.replace("host:80", "192.0.2.9,")).fields["client"], "192.0.2.9");
    assert_fields(&format!("a b {line}"), "text", &[]);
}
