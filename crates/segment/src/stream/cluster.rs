//! Finds the words that vary. A name or a status has no digit, so each value of it makes another
//! draft; drafts that differ in a few words are joined here into one template.

use std::ops::Range;

use hashbrown::HashMap;

use super::cut::{Cut, Drafts, SLOT};
use crate::SortSmall;
use crate::arena::Arena;
use crate::interner::quick_hash;
use crate::word::Bits;

/// Only this many words at the start of a draft may become slots.
const MAX_WORDS: usize = 64;
/// A draft is compared with at most this many clusters, so the work is linear.
const MAX_COMPARED: usize = 48;
/// Within one token, as in `oak-table-7`, this many words may vary even if that is all of them.
const TOKEN_WORDS: usize = 3;

/// Drafts that share a template.
pub(crate) struct Cluster {
    pub drafts: Vec<u32>,
    /// The number of texts.
    pub count: usize,
    /// Which words are slots, by position.
    pub varying: u64,
}

/// The words of a draft that may become slots.
pub(crate) fn words(text: &[u8], cut: Cut) -> impl Iterator<Item = Range<usize>> {
    // Each bit is a place where a word starts or ends.
    let (mut base, mut edges, mut was_in_word) = (0, 0u64, false);
    let mut next_edge = move || {
        while edges == 0 {
            let rest = text.get(base..)?;
            let inside = Arena(text).bits::<64>(rest, |byte| (byte != SLOT) & cut.joins(byte));
            edges = inside ^ (inside << 1 | u64::from(was_in_word));
            (base, was_in_word) = (base + 64, inside >> 63 == 1);
        }
        let edge = base - 64 + edges.trailing_zeros() as usize;
        edges &= edges - 1;
        Some(edge)
    };
    std::iter::from_fn(move || Some(next_edge()?..next_edge()?)).take(MAX_WORDS)
}

/// The clusters of `drafts`, commonest first.
pub(crate) fn clusters(drafts: &Drafts) -> Vec<Cluster> {
    let alone = |id: u32| Cluster {
        drafts: vec![id],
        count: drafts.usage[id as usize].count as usize,
        varying: 0,
    };
    let mut clusters = Vec::new();
    if drafts.len() < 3 || !matches!(drafts.cut, Cut::Tokens | Cut::Words) {
        clusters.extend((0..drafts.len() as u32).map(alone));
    } else {
        let outlines = Outlines::of(drafts);
        for cluster in outlines.join_similar(drafts) {
            if outlines.repays(&cluster, drafts) {
                clusters.push(cluster);
            } else {
                clusters.extend(cluster.drafts.into_iter().map(alone));
            }
        }
    }
    clusters.sort_small(|cluster| std::cmp::Reverse(cluster.count));
    clusters
}

/// Each draft as its *outline*, which is all of it but its words, and a hash of each word.
struct Outlines {
    outline_ids: Vec<u32>,
    word_hashes: Vec<u32>,
    word_starts: Vec<usize>,
}

impl Outlines {
    fn of(drafts: &Drafts) -> Self {
        let mut distinct = crate::Interner::new();
        let mut all =
            Self { outline_ids: Vec::new(), word_hashes: Vec::new(), word_starts: vec![0] };
        let mut outline = Vec::new();
        for (id, usage) in drafts.usage.iter().enumerate() {
            let draft = drafts.get(id as u32);
            outline.clear();
            outline.extend_from_slice(&draft.tags.len().to_le_bytes());
            outline.extend_from_slice(draft.tags);
            // Keep apart drafts whose variables are of different kinds: each kind has its own encoding.
            let examples =
                &drafts.variables[usage.first_variable as usize..][..draft.variable_count()];
            outline.extend(examples.iter().map(|example| kind_of(example)));
            let mut copied = 0;
            for word in words(draft.text, drafts.cut) {
                outline.extend_from_slice(&draft.text[copied..word.start]);
                // No draft holds a digit, so one can stand for any word.
                outline.push(b'0');
                copied = word.end;
                all.word_hashes.push(quick_hash(&draft.text[word]) as u32);
            }
            outline.extend_from_slice(&draft.text[copied..]);
            all.outline_ids.push(distinct.intern(&outline));
            all.word_starts.push(all.word_hashes.len());
        }
        all
    }

    fn words(&self, draft: u32) -> &[u32] {
        &self.word_hashes[self.word_starts[draft as usize]..self.word_starts[draft as usize + 1]]
    }

    /// Puts each draft in the cluster of its outline that shares most words with it, if that is half.
    fn join_similar(&self, drafts: &Drafts) -> Vec<Cluster> {
        let mut clusters: Vec<Cluster> = Vec::new();
        let always_varying = if drafts.cut == Cut::Words { TOKEN_WORDS } else { 1 };
        let mut by_outline: HashMap<u32, Vec<usize>> = HashMap::new();
        for (id, usage) in (0..).zip(&drafts.usage) {
            let words = self.words(id);
            let candidates = by_outline.entry(self.outline_ids[id as usize]).or_default();
            let varying_with = |(place, &index): (usize, &usize)| {
                let cluster = &clusters[index];
                let pairs = words.iter().zip(self.words(cluster.drafts[0])).enumerate();
                (
                    place,
                    pairs.fold(cluster.varying, |varying, (at, (a, b))| {
                        varying | u64::from(a != b) << at
                    }),
                )
            };
            let best = candidates
                .iter()
                .enumerate()
                .map(varying_with)
                .min_by_key(|(_, varying)| varying.count_ones());
            let most_varying = (words.len() / 2).max(always_varying);
            let index = match best {
                Some((place, varying)) if varying.count_ones() as usize <= most_varying => {
                    let index = candidates.remove(place);
                    clusters[index].varying = varying;
                    index
                }
                _ => {
                    clusters.push(Cluster { drafts: Vec::new(), count: 0, varying: 0 });
                    clusters.len() - 1
                }
            };
            candidates.insert(0, index);
            candidates.truncate(MAX_COMPARED);
            clusters[index].drafts.push(id);
            clusters[index].count += usage.count as usize;
        }
        clusters
    }

    /// Whether one template with more slots is smaller than a template for each draft.
    fn repays(&self, cluster: &Cluster, drafts: &Drafts) -> bool {
        let first = drafts.get(cluster.drafts[0]);
        // Hashes that agree are not proof, and a wrong guess here would change an event.
        let fixed = |id: u32| {
            let text = drafts.get(id).text;
            let fixed = words(text, drafts.cut)
                .enumerate()
                .filter(|(at, _)| cluster.varying >> at & 1 == 0);
            fixed.map(move |(_, word)| &text[word])
        };
        if cluster.drafts.len() < 2
            || !cluster.drafts[1..].iter().all(|&id| fixed(id).eq(fixed(cluster.drafts[0])))
        {
            return false;
        }
        let (texts, members) = (cluster.count as f32, cluster.drafts.len() as f32);
        let slot_bits = |at: usize| {
            let mut hashes: Vec<u64> =
                cluster.drafts.iter().map(|&id| self.words(id)[at].into()).collect();
            hashes.sort_unstable();
            hashes.dedup();
            texts * (hashes.len() as f32).log2() + hashes.len() as f32 * 40.0 + 64.0
        };
        let template_bits = (first.text.len() * 2 + first.tags.len() * 32 + 40) as f32;
        let apart_bits = (members - 1.0) * template_bits + texts * members.log2() * 0.75;
        Bits(cluster.varying).map(slot_bits).sum::<f32>() < apart_bits
    }
}

fn kind_of(variable: &[u8]) -> u8 {
    if variable.len() >= 8 && variable.iter().all(|byte| byte.is_ascii_hexdigit() || *byte == b'-')
    {
        variable.len() as u8
    } else {
        u8::from(variable.iter().any(u8::is_ascii_alphabetic))
    }
}
