//! What moves to the filter, what is read, and the query's side of the cost guard.

use kerf_query::Placement::{Aggregate, Events, Filter, FilterAndEvents, Rows};
use kerf_query::{Plan, hint};
use kerf_segment::Mask;

use crate::harness::Logs;

fn plan(query: &str) -> Plan {
    Plan::compile(query).unwrap()
}

#[test]
fn filters_move_past_steps_that_leave_their_fields_alone() {
    let plan = plan(
        r"x := a + 1 | b=1 | x=2 | c=/id-(?<n>\d)/ | parseJson(d, prefix=p) | e=1 | pe=1 | top(n) | f=1",
    );
    let placements: Vec<_> = plan.steps().iter().map(|(_, placement)| *placement).collect();
    assert_eq!(
        placements,
        [Events, Filter, Events, FilterAndEvents, Events, Filter, Events, Aggregate, Rows]
    );
    assert_eq!(plan.filter_needs().fields, ["b", "e", "c"]);
    assert_eq!(plan.pruning()[0], "`b`: bloom filters and summaries rule out blocks");
    assert_eq!(plan.stored_fields(), ["a", "b", "c", "d", "e"].map(Into::into));
    assert_eq!(hint("stauts", ["state", "status"].into_iter()), "; did you mean `status`?");
    assert_eq!(
        hint("status", ["state", "http.status"].into_iter()),
        "; did you mean `http.status`?"
    );
}

#[test]
fn only_named_columns_are_read() {
    let needs = plan("a=1 | select([b, c])").row_needs();
    assert!(needs.fields == ["b", "c"] && !needs.everything);
    let needs = plan("a=1 | table([b, c])").aggregate_needs();
    assert!(needs.fields == ["b", "c"] && !needs.everything);
    assert!(plan("x := 1").row_needs().everything);
}

#[test]
fn the_share_that_passes_comes_from_the_summaries() {
    let logs = Logs::in_blocks((0..1001).map(|i| (i, format!("l=l{} n={i} id=x{i}", i % 4))), 1);
    for (query, expected) in
        [("l=l1", 0.25), ("n>900", 0.1), ("l!=l1 n<500", 0.375), ("id=x7", 0.001), ("other=*", 0.0)]
    {
        let share = plan(query).passing_share(logs.blocks()[0].info(), &|_| Some(1001)).unwrap();
        assert!((share - expected).abs() < 0.0005, "{query}: {share}");
    }
}

#[test]
fn the_guard_stops_within_a_block() {
    let logs = Logs::new((0..500).map(|i| format!("k={} id=x{i}", i % 2)));
    let refusal = |query| {
        let mut partial = plan(query).start(&logs.context);
        logs.blocks().iter().find_map(|block| {
            partial.absorb(block, &Mask::all(block.rows())).unwrap();
            partial.check_groups(200).err()
        })
    };
    let limit = refusal("groupBy([k, id])").unwrap();
    assert_eq!((limit.groups, &*limit.widest_field, limit.fields.len()), (300, "id", 2));
    assert!(refusal("groupBy(k, function=[count(as=n), groupBy(id, limit=5)])").is_some());
    for query in
        ["groupBy(id, limit=max)", "top(id)", "groupBy(k, function=count(id, distinct=true))"]
    {
        assert_eq!(refusal(query), None, "{query}");
    }
    assert_eq!(plan("groupBy([k, id])").guarded_keys(), Some(vec!["k", "id"]));
    assert_eq!(plan("lower(id, as=id) | groupBy(id)").guarded_keys(), None);
}
