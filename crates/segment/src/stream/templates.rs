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

use std::ops::Range;

use super::cluster::{Cluster, words};
use super::cut::{Cut, Drafts, Filler, SLOT};
use super::distinct::Distinct;
use super::encode::{Encoded, encode};
use crate::alphabet::Alphabet;
use crate::codec::{codes, put_varint};
use crate::compressor::Compressor;
use crate::number::gather;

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
    Word,
    Slot(Filler),
}

fn varying_places(text: &[u8], cut: Cut, varying: u64) -> impl Iterator<Item = Range<usize>> {
    let words = words(text, cut).take(64 - varying.leading_zeros() as usize).enumerate();
    words.filter(move |(at, _)| varying >> at & 1 == 1).map(|(_, word)| word)
}

/// Takes a draft apart, given which of its words vary.
fn pieces<'a>(drafts: &'a Drafts, id: u32, varying: u64, mut each: impl FnMut(Piece<'a>)) {
    let draft = drafts.get(id);
    let mut fillers = draft.fillers();
    let mut from = 0;
    for word in varying_places(draft.text, drafts.cut, varying).map(Some).chain([None]) {
        let until = word.as_ref().map_or(draft.text.len(), |word| word.start);
        for (index, text) in draft.text[from..until].split(|&byte| byte == SLOT).enumerate() {
            if index > 0 {
                each(Piece::Slot(fillers.next().expect("a tag for each slot")));
            }
            each(Piece::Text(text));
        }
        if let Some(word) = word {
            from = word.end;
            each(Piece::Word);
        }
    }
}

/// The texts, ordered by template.
struct Sorted<'a> {
    /// The template of each, in their own order.
    ids: Vec<u32>,
    /// Which of its cluster's drafts each has.
    members: Vec<u32>,
    times: Vec<i64>,
    /// What was cut out of them, ordered by template, then slot, then text.
    variables: Vec<&'a [u8]>,
}

impl<'a> Sorted<'a> {
    fn new(drafts: &Drafts<'a>, clusters: &[Cluster], times: Option<&[i64]>) -> Self {
        struct Cursor {
            variable: usize,
            text: usize,
            slots: usize,
            texts: usize,
        }
        let (mut places, mut cursors) = (vec![(0, 0); drafts.len()], Vec::new());
        let (mut variable, mut text) = (0, 0);
        for (template, cluster) in (0..).zip(clusters) {
            (0..).zip(&cluster.drafts).for_each(|(at, &id)| places[id as usize] = (template, at));
            let (slots, texts) = (drafts.get(cluster.drafts[0]).variable_count(), cluster.count);
            cursors.push(Cursor { variable, text, slots, texts });
            (variable, text) = (variable + slots * texts, text + texts);
        }

        let (mut members, mut variables) = (vec![0; text], vec![&[][..]; variable]);
        let (mut own_times, mut cut_out) =
            (vec![0; times.map_or(0, <[i64]>::len)], &drafts.variables[..]);
        let sort = |(index, &id): (usize, &u32)| {
            let (template, member) = places[id as usize];
            let cursor = &mut cursors[template as usize];
            let own = cut_out.split_off(..cursor.slots).expect("a variable for each slot");
            for (slot, &text) in own.iter().enumerate() {
                variables[cursor.variable + slot * cursor.texts] = text;
            }
            if let Some(times) = times {
                own_times[cursor.text] = times[index];
            }
            members[cursor.text] = member;
            (cursor.variable, cursor.text) = (cursor.variable + 1, cursor.text + 1);
            template
        };
        let ids = drafts.ids.iter().enumerate().map(sort).collect();
        Self { ids, members, times: own_times, variables }
    }
}

/// For each of a cluster's varying words, that word in each of its drafts.
fn varying_words<'a>(drafts: &'a Drafts, cluster: &Cluster) -> Vec<Vec<&'a [u8]>> {
    let mut all = vec![Vec::new(); cluster.varying.count_ones() as usize];
    for text in cluster.drafts.iter().map(|&id| drafts.get(id).text) {
        let varying = varying_places(text, drafts.cut, cluster.varying);
        all.iter_mut().zip(varying).for_each(|(words, place)| words.push(&text[place]));
    }
    all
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
        let mut members_left = &sorted.members[..];
        let [mut counts, mut slots, mut lengths, mut fillers, mut alphabets, mut heads, mut bodies] =
            std::array::from_fn(|_| Vec::<u32>::new());
        let first_draft_bytes = |cluster: &Cluster| drafts.get(cluster.drafts[0]).text.len();
        let mut text = Vec::with_capacity(clusters.iter().map(first_draft_bytes).sum());
        let mut variables = Encoded::default();
        for cluster in clusters {
            let (text_start, slot_start) = (text.len(), fillers.len());
            let times = times_left.split_off(..cluster.count);
            let members = members_left.split_off(..cluster.count).expect("sorted for this cluster");
            let mut words = varying_words(&drafts, cluster).into_iter();
            pieces(&drafts, cluster.drafts[0], cluster.varying, |piece| match piece {
                Piece::Text(piece) => text.extend_from_slice(piece),
                Piece::Slot(Filler::Column(column)) => {
                    text.push(SLOT);
                    fillers.push(u32::from(column) + 1);
                }
                Piece::Word | Piece::Slot(Filler::Variable) => {
                    let list = if let Piece::Word = piece {
                        let words = words.next().expect("listed for this slot");
                        let list = Distinct::of(drafts.arena, &words);
                        Distinct { codes: gather(&list.codes, members), ..list }
                    } else {
                        let texts = texts_left.split_off(..cluster.count);
                        let sample = if compressor.is_high() { 0 } else { cluster.count / 4 };
                        Distinct::unless_unlike(
                            drafts.arena,
                            texts.expect("sorted for this slot"),
                            sample,
                        )
                    };
                    if let [only] = list.entries[..]
                        && !only.contains(&SLOT)
                    {
                        return text.extend_from_slice(only);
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
