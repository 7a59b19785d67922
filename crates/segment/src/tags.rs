//! A segment's tags, as a few hashes for its catalog entry.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::{Probe, SortSmall};

/// What an entry spends on tags. Past this, the tag with the most values stops listing them.
const MAX_HASHES: usize = 96;

fn is_tag(name: &str) -> bool {
    name.starts_with('#')
}

fn name_hash(name: &str) -> u16 {
    xxh3_64(name.as_bytes()) as u16
}

fn value_hash(name: u16, value: &[u8]) -> u16 {
    xxh3_64_with_seed(value, name.into()) as u16
}

/// Stands for every value of a tag that has too many to list.
fn any_value_hash(name: u16) -> u16 {
    !name
}

/// The tags that a segment may have. `None` if it has too many to say.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tags(Option<Vec<u16>>);

impl Tags {
    /// Whether an event with some of these tags could hold what `probe` asks for.
    pub fn may_match(&self, probe: &Probe) -> bool {
        let Some(hashes) = &self.0 else { return true };
        let has = |hash| hashes.binary_search(&hash).is_ok();
        match probe {
            Probe::All(probes) => probes.iter().all(|probe| self.may_match(probe)),
            Probe::Any(probes) => probes.iter().any(|probe| self.may_match(probe)),
            Probe::Has(name) if is_tag(name) => has(name_hash(name)),
            Probe::Equals(name, value) if is_tag(name) => {
                let name = name_hash(name);
                has(value_hash(name, value)) || has(any_value_hash(name))
            }
            _ => true,
        }
    }
}

/// Each tag's values, of which one more than could be listed are kept.
#[derive(Debug, Clone, Default)]
pub(crate) struct TagsBuilder(BTreeMap<u16, BTreeSet<u16>>);

impl TagsBuilder {
    /// Notes a field, if it is a tag.
    pub fn add<'a>(&mut self, name: &str, values: impl Iterator<Item = &'a [u8]>) {
        if is_tag(name) {
            let name = name_hash(name);
            self.add_hashes(name, values.map(|value| value_hash(name, value)));
        }
    }

    pub fn merge(&mut self, other: &Self) {
        other.0.iter().for_each(|(&name, values)| self.add_hashes(name, values.iter().copied()));
    }

    fn add_hashes(&mut self, name: u16, mut values: impl Iterator<Item = u16>) {
        let held = self.0.entry(name).or_default();
        while held.len() <= MAX_HASHES
            && let Some(value) = values.next()
        {
            held.insert(value);
        }
    }

    pub fn finish(self) -> Tags {
        let Some(mut room) = MAX_HASHES.checked_sub(self.0.len() * 2) else { return Tags(None) };
        let mut tags: Vec<_> = self.0.into_iter().collect();
        tags.sort_small(|(_, values)| values.len());
        let mut hashes = BTreeSet::new();
        for (name, values) in tags {
            hashes.insert(name);
            match (room + 1).checked_sub(values.len()) {
                Some(left) => {
                    room = left;
                    hashes.extend(values);
                }
                None => hashes.extend([any_value_hash(name)]),
            }
        }
        Tags(Some(hashes.into_iter().collect()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tag_with_many_values_costs_the_others_nothing() {
        let many: Vec<String> = (0..5000).map(|number| format!("r{number}")).collect();
        let mut builder = TagsBuilder::default();
        builder.add("#request", many.iter().map(String::as_bytes));
        builder.add("#host", [&b"web1"[..], b"web2"].into_iter());
        builder.add("level", [&b"INFO"[..]].into_iter());
        let tags = builder.finish();
        let has =
            |name: &str, value: &str| tags.may_match(&Probe::Equals(name.into(), value.into()));

        assert!(many.iter().all(|value| has("#request", value)));
        assert!(has("#host", "web2") && !has("#host", "web3") && !has("#zone", "web1"));
        assert!(has("level", "ERROR") && !tags.may_match(&Probe::Has("#zone".into())));
        assert_eq!(tags.0.unwrap().len(), 5);
    }
}
