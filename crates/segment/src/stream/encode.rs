//! Chooses the smallest cheap encoding for a list of texts, and writes it.

use super::cut::{Cut, Drafts};
use super::distinct::Distinct;
use super::hex::Hex;
use super::lazy::each_in_unit;
use super::spelling::Spelling;
use super::templates::Templates;
use super::{Header, cluster};
use crate::alphabet::Alphabet;
use crate::arena::Arena;
use crate::codec::{codes, integers, put_record};
use crate::compressor::Compressor;
use crate::number::{gather, power_of_ten};

/// Fewer texts than this are not worth cutting.
const MIN_CUT: usize = 8;

/// A stream as bytes: structure and text in the head, packed numbers in the body.
#[derive(Default)]
pub(crate) struct Encoded {
    pub head: Vec<u8>,
    pub body: Vec<u8>,
    pub alphabet: Alphabet,
    /// Whether reading it needs the time of each text's row.
    pub timed: bool,
}

impl Encoded {
    fn new(header: &Header, alphabet: Alphabet) -> Self {
        let mut encoded = Self { alphabet, ..Self::default() };
        put_record(header, &mut encoded.head);
        encoded
    }

    pub fn append(&mut self, other: &Self) {
        self.head.extend_from_slice(&other.head);
        self.body.extend_from_slice(&other.body);
        self.alphabet = self.alphabet | other.alphabet;
        self.timed |= other.timed;
    }

    /// About its size once stored: LZ4 halves a head, and does nothing for a body.
    fn cost(&self) -> usize {
        self.head.len() / 2 + self.body.len()
    }
}

/// Encodes a list of texts, which is not empty. `times` are those of their rows, if they have rows,
/// and `cut` is the first that has not been tried on them.
pub(crate) fn encode(
    list: &Distinct,
    times: Option<&[i64]>,
    cut: Option<Cut>,
    compressor: Compressor,
) -> Encoded {
    let (texts, entries) = (list.codes.len(), list.entries.len());
    if let [only] = list.entries[..] {
        return Encoded::new(&Header::Constant(only), Alphabet::of(only));
    }
    let dictionary = |(entries, codes): (Vec<&[u8]>, Vec<u8>)| {
        let header =
            Header::Dictionary { entries: entries.len() as u32, code_bytes: codes.len() as u32 };
        let mut encoded = Encoded { body: codes, ..Encoded::new(&header, Alphabet::default()) };
        let spelled = Spelling::fit(&entries)
            .map(|(spelling, values)| integers(spelling, values, None, compressor.cold()));
        encoded.append(
            &spelled.unwrap_or_else(|| text(list.arena, &entries, None, cut, compressor.cold())),
        );
        encoded
    };
    // Only compaction has the time to try both forms wherever either could win.
    let sure_share = if compressor.is_high() { 16 } else { 3 };
    let direct = match Spelling::fit(&list.entries) {
        Some((spelling, values)) => {
            let direct = integers(spelling, gather(&values, &list.codes), times, compressor);
            // Integers are the quickest to compare and to group by, so they stay unless they are few.
            if entries * 8 > texts {
                return direct;
            }
            direct
        }
        None if entries * sure_share <= texts => return dictionary(list.packed(compressor)),
        // Repeated ids are a dictionary whatever they cost, since each is mostly random.
        None if entries * 2 <= texts
            && Hex::fit(&list.entries[..entries.min(64)])
                .is_some_and(|(hex, _)| hex.bytes_each() >= 8) =>
        {
            return dictionary(list.packed(compressor));
        }
        None => text(list.arena, &list.texts(), times, cut, compressor),
    };
    // Encoding the entries is the slow part, so first see whether their share leaves room for the
    // codes, which take most of a byte each.
    let leaves_room = |code_bytes: usize| {
        code_bytes as u64 * (texts as u64) < direct.cost() as u64 * (texts - entries) as u64
    };
    let is_unlikely = !compressor.is_high() && entries * 2 > texts;
    if is_unlikely || !leaves_room(if entries * 2 > texts { texts / 2 } else { 0 }) {
        return direct;
    }
    let packed = list.packed(compressor);
    if !leaves_room(packed.1.len()) {
        return direct;
    }
    std::cmp::min_by_key(direct, dictionary(packed), Encoded::cost)
}

fn integers(
    spelling: Spelling,
    mut values: Vec<i64>,
    times: Option<&[i64]>,
    compressor: Compressor,
) -> Encoded {
    // A value that tells the row's own time, in some unit and zone, is kept as the difference.
    let time_unit = times.and_then(|times| {
        let two_days = 2 * 86_400 * power_of_ten(9);
        let middle = values.len() / 2;
        let near = |&unit: &u8| {
            values[middle].abs_diff(times[middle] / power_of_ten(unit))
                <= (two_days / power_of_ten(unit)) as u64
        };
        let unit = (0..=9).find(near)?;
        let mut differences = values.clone();
        each_in_unit(&mut differences, times, power_of_ten(unit), i64::wrapping_sub);
        (integers::relative_size(&differences) < integers::relative_size(&values)).then(|| {
            values = differences;
            unit
        })
    });
    let alphabet = spelling.alphabet();
    let mut encoded = Encoded::new(&Header::Integers { spelling, time_unit }, alphabet);
    encoded.timed = time_unit.is_some();
    integers::put(&values, compressor, &mut encoded.body);
    encoded
}

fn text(
    arena: Arena,
    texts: &[&[u8]],
    times: Option<&[i64]>,
    cut: Option<Cut>,
    compressor: Compressor,
) -> Encoded {
    if let Some((hex, digits)) = Hex::fit(texts) {
        let alphabet = hex.alphabet();
        return Encoded { body: digits, ..Encoded::new(&Header::Hex(hex), alphabet) };
    }
    let plain_cost = texts.iter().map(|text| text.len() + 1).sum::<usize>() / 2;
    match patterns(arena, texts, times, cut, compressor) {
        Some(patterns) if patterns.cost() < plain_cost => patterns,
        _ => plain(texts),
    }
}

fn patterns(
    arena: Arena,
    texts: &[&[u8]],
    times: Option<&[i64]>,
    mut cut: Option<Cut>,
    compressor: Compressor,
) -> Option<Encoded> {
    if texts.len() < MIN_CUT {
        return None;
    }
    if texts.iter().all(|text| {
        text.len() > 3 && text.iter().all(|byte| byte.is_ascii_hexdigit() || *byte == b'-')
    }) {
        cut = cut.and(Some(Cut::Length));
    }
    let mut all_drafts =
        std::iter::successors(cut, |cut| cut.next()).map(|cut| Drafts::of(arena, texts, cut));
    let drafts = all_drafts.find(|drafts| !drafts.is_trivial())?;
    let clusters = cluster::clusters(&drafts);
    if clusters.len() * 2 > texts.len() {
        return None;
    }
    let Templates { directory, variables } =
        Templates::encode(drafts, &clusters, times, compressor);
    let header = Header::Patterns {
        directory_bytes: directory.head.len() as u32,
        id_bytes: directory.body.len() as u32,
    };
    let mut encoded = Encoded::new(&header, Alphabet::default());
    encoded.head.reserve_exact(directory.head.len() + variables.head.len());
    encoded.append(&directory);
    encoded.append(&variables);
    Some(encoded)
}

fn plain(texts: &[&[u8]]) -> Encoded {
    let mut encoded = Encoded::new(&Header::Plain, Alphabet::default());
    codes::put(
        &texts.iter().map(|text| text.len() as u32).collect::<Vec<_>>(),
        Compressor::default(),
        &mut encoded.head,
    );
    let start = encoded.head.len();
    encoded.head.reserve(texts.iter().map(|text| text.len()).sum());
    texts.iter().for_each(|text| encoded.head.extend_from_slice(text));
    encoded.alphabet = Alphabet::of(&encoded.head[start..]);
    encoded
}
