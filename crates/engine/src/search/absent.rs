//! Warns of the fields that a query reads and no event in range has, which are mostly slips of the pen.

use std::collections::BTreeSet;

use kerf_catalog::Store;
use kerf_query::hint;
use kerf_segment::{BlockInfo, Probe};

use super::filters::passing_blocks;
use super::prune::{Candidate, blocks_of};
use super::scan::Scanner;
use crate::Result;
use crate::view::Listed;

/// The blocks in which a field is first looked for, and the segments in which a filter's word is checked.
const SAMPLE: usize = 4;
/// Each field that the sample lacks costs a read of every filter pack.
const MAX_PROBED_FIELDS: usize = 16;

fn add_names<'a>(
    names: &mut BTreeSet<String>,
    blocks: impl IntoIterator<Item = &'a Candidate>,
) -> Result<()> {
    for block in blocks {
        names.extend(block.info()?.field_names().counts.into_keys().map(str::to_owned));
    }
    Ok(())
}

fn may_have(info: &BlockInfo, field: &str) -> bool {
    let names = info.field_names();
    names.has_rare || names.counts.contains_key(field)
}

/// Usually the candidates' own footers show every field, and nothing more is read. `trip` is the first that
/// could follow the catalog.
pub(super) async fn warnings<S: Store>(
    scanner: &Scanner<'_, S>,
    segments: &[Vec<Listed>],
    candidates: &[Candidate],
    trip: u32,
) -> Result<Vec<String>> {
    let mut fields: Vec<&str> = scanner.plan.stored_fields().iter().map(|name| &**name).collect();
    fields.retain(|&name| name != "#repo");
    let mut names = BTreeSet::new();
    for candidate in candidates.iter().rev().take(SAMPLE) {
        if fields.is_empty() {
            break;
        }
        add_names(&mut names, [candidate])?;
        fields.retain(|&field| !names.contains(field));
    }
    let all = || {
        segments
            .iter()
            .enumerate()
            .flat_map(|(member, own)| own.iter().map(move |listed| (member, listed)))
    };
    let has_tag = |field: &str| {
        field.starts_with('#')
            && all().any(|(_, it)| it.entry.meta.tags.may_match(&Probe::Has(field.into())))
    };
    fields.retain(|field| !has_tag(field));
    let Some((member, newest)) =
        all().max_by_key(|(_, listed)| listed.entry.meta.max_time).filter(|_| !fields.is_empty())
    else {
        return Ok(Vec::new());
    };
    if names.is_empty() {
        add_names(
            &mut names,
            blocks_of(scanner, member, newest, trip).await?.iter().rev().take(SAMPLE),
        )?;
        fields.retain(|&field| !names.contains(field));
    }

    let mut warnings = Vec::new();
    for field in fields.into_iter().take(MAX_PROBED_FIELDS) {
        if !is_anywhere(scanner, segments, field, trip).await? {
            let hint =
                hint(field, names.iter().map(String::as_str).chain(scanner.plan.own_fields()));
            warnings.push(format!(
                "no event in this time range has the field `{}`{hint}",
                field.escape_debug()
            ));
        }
    }
    Ok(warnings)
}

/// A filter passes a block now and then by chance, so a few that do are checked against their footers.
async fn is_anywhere<S: Store>(
    scanner: &Scanner<'_, S>,
    segments: &[Vec<Listed>],
    field: &str,
    trip: u32,
) -> Result<bool> {
    let (probe, mut checked) = (Probe::Has(field.into()), 0);
    for (member, own) in segments.iter().enumerate() {
        let own: Vec<&Listed> =
            own.iter().filter(|listed| listed.entry.meta.tags.may_match(&probe)).collect();
        let passing = passing_blocks(
            &scanner.reader,
            member,
            &own,
            &probe,
            scanner.resources.memory_bytes,
            trip,
        )
        .await?;
        for (listed, passing) in
            own.into_iter().zip(passing).rev().filter(|(_, blocks)| blocks.any())
        {
            checked += 1;
            if checked > SAMPLE * 2 {
                return Ok(true);
            }
            for block in blocks_of(scanner, member, listed, trip + 1).await? {
                if passing.get(block.block) && may_have(&block.info()?, field) {
                    return Ok(true);
                }
            }
        }
    }
    Ok(false)
}
