//! Writes texts as templates, a template id for each text, and a stream for each slot.
//!
//! The directory, which [`Patterns`](super::patterns::Patterns) reads, is a count and then lists:
//!
//! ```text
//! for each template   how many texts use it; how many slots it has; its length
//! for each slot       0 for a variable, or one more than the column's number
//! for each variable   its alphabet; its head's length × 2, plus 1 if timed; its body's length
//! the templates, end to end
//! ```

use super::cluster::{Cluster, words};
use super::cut::{Drafts, Filler, SLOT};
use super::distinct::Distinct;
use super::encode::{Encoded, encode};
use crate::alphabet::Alphabet;
use crate::codec::{codes, put_varint};
use crate::compressor::Compressor;

pub(crate) struct Templates {
    /// The directory in the head, and the ids in the body.
    pub directory: Encoded,
    /// The variables' streams, end to end.
    pub variables: Encoded,
}

#[derive(Clone, Copy)]
enum Piece<'a> {
    Text(&'a [u8]),
    /// A word that the cluster has made a variable.
    Word(&'a [u8]),
    Slot(Filler),
}

/// Takes a draft apart, given which of its words vary.
fn pieces<'a>(drafts: &'a Drafts, id: u32, varying: u64, mut each: impl FnMut(Piece<'a>)) {
    let draft = drafts.get(id);
    let mut fillers = draft.fillers();
    let considered = 64 - varying.leading_zeros() as usize;
    let words = words(draft.text, drafts.cut).take(considered).enumerate();
    let varying_words = words.filter(|(at, _)| varying >> at & 1 == 1).map(|(_, word)| Some(word));
    let mut from = 0;
    for word in varying_words.chain([None]) {
        let until = word.as_ref().map_or(draft.text.len(), |word| word.start);
        for (index, text) in draft.text[from..until].split(|&byte| byte == SLOT).enumerate() {
            if index > 0 {
                each(Piece::Slot(fillers.next().expect("a tag for each slot")));
            }
            each(Piece::Text(text));
        }
        if let Some(word) = word {
            from = word.end;
            each(Piece::Word(&draft.text[word]));
        }
    }
}

/// Every variable's text, ordered by template, then slot, then text.
struct Sorted<'a> {
    ids: Vec<u32>,
    variables: Vec<&'a [u8]>,
    /// The rows' times, ordered by template.
    times: Vec<i64>,
}

impl<'a> Sorted<'a> {
    fn new(drafts: &'a Drafts, clusters: &[Cluster], times: Option<&[i64]>) -> Self {
        // For each variable of each draft: its own word, or none to take the next that was cut out.
        let mut words = Vec::new();
        let mut plans = vec![(0, 0..0); drafts.len()];
        let mut cursors = Vec::new();
        let (mut variable_count, mut text_count) = (0, 0);
        for (template, cluster) in clusters.iter().enumerate() {
            for &id in &cluster.drafts {
                let start = words.len();
                pieces(drafts, id, cluster.varying, |piece| match piece {
                    Piece::Word(word) => words.push(Some(word)),
                    Piece::Slot(Filler::Variable) => words.push(None),
                    Piece::Text(_) | Piece::Slot(Filler::Column(_)) => {}
                });
                plans[id as usize] = (template, start..words.len());
            }
            cursors.push((variable_count, text_count, cluster.count));
            variable_count += plans[cluster.drafts[0] as usize].1.len() * cluster.count;
            text_count += cluster.count;
        }

        let mut sorted = Self {
            ids: Vec::with_capacity(text_count),
            variables: vec![&[]; variable_count],
            times: vec![0; times.map_or(0, <[i64]>::len)],
        };
        let mut cut_out = drafts.variables.iter().copied();
        for (index, &id) in drafts.ids.iter().enumerate() {
            let (template, plan) = &plans[id as usize];
            let (variable_at, time_at, stride) = &mut cursors[*template];
            for (slot, word) in words[plan.clone()].iter().enumerate() {
                let text = word.or_else(|| cut_out.next()).expect("a variable for each slot");
                sorted.variables[*variable_at + slot * *stride] = text;
            }
            if let Some(times) = times {
                sorted.times[*time_at] = times[index];
            }
            *variable_at += 1;
            *time_at += 1;
            sorted.ids.push(*template as u32);
        }
        sorted
    }
}

impl Templates {
    pub fn encode(
        drafts: Drafts,
        clusters: &[Cluster],
        times: Option<&[i64]>,
        compressor: Compressor,
    ) -> Self {
        let sorted = Sorted::new(&drafts, clusters, times);
        let (mut texts_left, mut times_left) = (&sorted.variables[..], &sorted.times[..]);
        let [mut counts, mut slots, mut lengths, mut fillers, mut alphabets, mut heads, mut bodies] =
            std::array::from_fn(|_| Vec::<u32>::new());
        let first_draft_bytes = |cluster: &Cluster| drafts.get(cluster.drafts[0]).text.len();
        let mut text = Vec::with_capacity(clusters.iter().map(first_draft_bytes).sum());
        let mut variables = Encoded::default();
        for cluster in clusters {
            let (text_start, slot_start) = (text.len(), fillers.len());
            let times = times_left.split_off(..cluster.count);
            pieces(&drafts, cluster.drafts[0], cluster.varying, |piece| match piece {
                Piece::Text(piece) => text.extend_from_slice(piece),
                Piece::Slot(Filler::Column(column)) => {
                    text.push(SLOT);
                    fillers.push(u32::from(column) + 1);
                }
                Piece::Word(_) | Piece::Slot(Filler::Variable) => {
                    let texts =
                        texts_left.split_off(..cluster.count).expect("sorted for this slot");
                    let list = Distinct::of(drafts.arena, texts);
                    if list.entries.len() == 1 && !texts[0].contains(&SLOT) {
                        return text.extend_from_slice(texts[0]);
                    }
                    let stream = encode(&list, times, drafts.cut.next(), compressor.cold());
                    text.push(SLOT);
                    fillers.push(0);
                    alphabets.push(stream.alphabet.0);
                    heads.push(stream.head.len() as u32 * 2 + u32::from(stream.timed));
                    bodies.push(stream.body.len() as u32);
                    variables.append(&stream);
                }
            });
            counts.push(cluster.count as u32);
            slots.push((fillers.len() - slot_start) as u32);
            lengths.push((text.len() - text_start) as u32);
        }

        let mut directory = Encoded { alphabet: Alphabet::of(&text), ..Encoded::default() };
        let mut lists = Vec::new();
        put_varint(clusters.len() as u64, &mut lists);
        for list in [counts, slots, lengths, fillers, alphabets, heads, bodies] {
            codes::put(&list, Compressor::default(), &mut lists);
        }
        // The text may be most of the block, so it is moved up and not copied.
        text.reserve_exact(lists.len());
        text.splice(..0, lists);
        directory.head = text;
        codes::put(&sorted.ids, compressor, &mut directory.body);
        Self { directory, variables }
    }
}
