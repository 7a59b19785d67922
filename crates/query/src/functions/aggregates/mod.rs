//! Functions that need all their input.

mod avg;
mod collect;
mod count;
mod distinct;
mod extreme;
mod field_stats;
mod group_by;
mod head_tail;
mod percentile;
mod pick;
mod pipe;
mod sankey;
mod sketch;
pub(super) mod sort;
pub(super) mod stats;
mod std_dev;
mod sum;
mod time_chart;
mod top;

use super::{Arguments, Build, Function};

pub(super) const ALL: &[&Function] = &[
    &avg::AVG,
    &time_chart::BUCKET,
    &collect::COLLECT,
    &count::COUNT,
    &field_stats::FIELD_STATS,
    &group_by::GROUP_BY,
    &head_tail::HEAD,
    &extreme::MAX,
    &extreme::MIN,
    &percentile::PERCENTILE,
    &extreme::RANGE,
    &sankey::SANKEY,
    &pick::SELECT_FROM_MAX,
    &pick::SELECT_FROM_MIN,
    &pick::SELECT_LAST,
    &sort::SORT,
    &stats::STATS,
    &std_dev::STD_DEV,
    &sum::SUM,
    &sort::TABLE,
    &head_tail::TAIL,
    &time_chart::TIME_CHART,
    &top::TOP,
];
