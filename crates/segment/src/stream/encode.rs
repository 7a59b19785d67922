//! Chooses the smallest cheap encoding for a list of texts, and writes it.

use hashbrown::HashTable;

use super::cut::{Cut, Drafts};
use super::hex::Hex;
use super::spelling::Spelling;
use super::templates::Templates;
use super::{Header, cluster};
use crate::alphabet::Alphabet;
use crate::codec::{codes, integers, put_record};
use crate::number::{gather, power_of_ten};
use crate::strings::quick_hash;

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

/// The distinct texts of a list, and which of them each text is.
pub(crate) struct Distinct<'a> {
    pub entries: Vec<&'a [u8]>,
    pub counts: Vec<u32>,
    pub codes: Vec<u32>,
}

impl<'a> Distinct<'a> {
    pub fn of(texts: &[&'a [u8]]) -> Self {
        let mut table: HashTable<u32> = HashTable::with_capacity(texts.len());
        let (mut entries, mut counts) = (Vec::<&[u8]>::new(), Vec::new());
        let code = |&text: &&'a [u8]| {
            let entry = |code: &u32| entries[*code as usize];
            let found = table.entry(
                quick_hash(text),
                |code| entry(code) == text,
                |code| quick_hash(entry(code)),
            );
            let code = *found.or_insert(entries.len() as u32).get();
            match counts.get_mut(code as usize) {
                Some(count) => *count += 1,
                None => {
                    entries.push(text);
                    counts.push(1);
                }
            }
            code
        };
        let codes = texts.iter().map(code).collect();
        Self { entries, counts, codes }
    }

    /// The entries in the order that makes the codes smallest, and those codes.
    fn packed(&self) -> (Vec<&'a [u8]>, Vec<u8>) {
        let mut order: Vec<u32> = (0..self.entries.len() as u32).collect();
        order.sort_by_key(|&code| std::cmp::Reverse(self.counts[code as usize]));
        let mut ranks = vec![0; order.len()];
        (0..).zip(&order).for_each(|(rank, &code)| ranks[code as usize] = rank);
        let mut commonest_first = Vec::new();
        codes::put(&gather(&ranks, &self.codes), &mut commonest_first);
        // In the order first seen, the code of a new entry costs nothing: it is one more than the last.
        if self.entries.len() * 32 > self.codes.len() {
            let mut as_seen = Vec::new();
            codes::put(&self.codes, &mut as_seen);
            if as_seen.len() <= commonest_first.len() {
                return (self.entries.clone(), as_seen);
            }
        }
        (gather(&self.entries, &order), commonest_first)
    }
}

/// Encodes `texts`, which are not empty. `times` are those of their rows, if they have rows, and
/// `cut` is the first that has not been tried on them.
pub(crate) fn encode(
    texts: &[&[u8]],
    distinct: &Distinct,
    times: Option<&[i64]>,
    cut: Option<Cut>,
) -> Encoded {
    let entries = distinct.entries.len();
    if entries == 1 {
        return Encoded::new(&Header::Constant(texts[0]), Alphabet::of(texts[0]));
    }
    let integers = Spelling::fit(&distinct.entries)
        .map(|(spelling, values)| integers(spelling, gather(&values, &distinct.codes), times));
    let dictionary = |(entries, codes): (Vec<&[u8]>, Vec<u8>)| {
        let header =
            Header::Dictionary { entries: entries.len() as u32, code_bytes: codes.len() as u32 };
        let mut encoded = Encoded { body: codes, ..Encoded::new(&header, Alphabet::default()) };
        let spelled = Spelling::fit(&entries)
            .map(|(spelling, values)| self::integers(spelling, values, None));
        encoded.append(&spelled.unwrap_or_else(|| text(&entries, None, cut)));
        encoded
    };
    let direct = match integers {
        Some(integers) if entries * 4 > texts.len() => return integers,
        Some(integers) => integers,
        None if entries * 16 <= texts.len() => return dictionary(distinct.packed()),
        None => text(texts, times, cut),
    };
    if entries * 10 > texts.len() * 9 {
        return direct;
    }
    // Encoding the entries is the slow part, so first see whether their share leaves room for the codes.
    let packed = distinct.packed();
    if packed.1.len() + direct.cost() * entries.min(texts.len()) / texts.len() > direct.cost() {
        return direct;
    }
    std::cmp::min_by_key(direct, dictionary(packed), Encoded::cost)
}

fn integers(spelling: Spelling, mut values: Vec<i64>, times: Option<&[i64]>) -> Encoded {
    // A value that tells the row's own time, in some unit and zone, is kept as the difference.
    let time_unit = times.and_then(|times| {
        let two_days = 2 * 86_400 * power_of_ten(9);
        let middle = values.len() / 2;
        let near = |&unit: &u8| {
            values[middle].abs_diff(times[middle] / power_of_ten(unit))
                <= (two_days / power_of_ten(unit)) as u64
        };
        let unit = (0..=9).find(near)?;
        let differences: Vec<i64> = values
            .iter()
            .zip(times)
            .map(|(value, time)| value.wrapping_sub(time.div_euclid(power_of_ten(unit))))
            .collect();
        (integers::relative_size(&differences) < integers::relative_size(&values)).then(|| {
            values = differences;
            unit
        })
    });
    let alphabet = spelling.alphabet();
    let mut encoded = Encoded::new(&Header::Integers { spelling, time_unit }, alphabet);
    encoded.timed = time_unit.is_some();
    integers::put(&values, &mut encoded.body);
    encoded
}

fn text(texts: &[&[u8]], times: Option<&[i64]>, cut: Option<Cut>) -> Encoded {
    if let Some((hex, digits)) = Hex::fit(texts) {
        let alphabet = hex.alphabet();
        return Encoded { body: digits, ..Encoded::new(&Header::Hex(hex), alphabet) };
    }
    let plain_cost = texts.iter().map(|text| text.len() + 1).sum::<usize>() / 2;
    match patterns(texts, times, cut) {
        Some(patterns) if patterns.cost() < plain_cost => patterns,
        _ => plain(texts),
    }
}

fn patterns(texts: &[&[u8]], times: Option<&[i64]>, mut cut: Option<Cut>) -> Option<Encoded> {
    if texts.len() < MIN_CUT {
        return None;
    }
    if texts.iter().all(|text| {
        text.len() > 3 && text.iter().all(|byte| byte.is_ascii_hexdigit() || *byte == b'-')
    }) {
        cut = cut.and(Some(Cut::Length));
    }
    let mut all_drafts =
        std::iter::successors(cut, |cut| cut.next()).map(|cut| Drafts::of(texts, cut));
    let drafts = all_drafts.find(|drafts| !drafts.is_trivial())?;
    let clusters = cluster::clusters(&drafts);
    if clusters.len() * 2 > texts.len() {
        return None;
    }
    let Templates { directory, variables } = Templates::encode(drafts, &clusters, times);
    let header = Header::Patterns {
        directory_bytes: directory.head.len() as u32,
        id_bytes: directory.body.len() as u32,
    };
    let mut encoded = Encoded::new(&header, Alphabet::default());
    encoded.append(&directory);
    encoded.append(&variables);
    Some(encoded)
}

fn plain(texts: &[&[u8]]) -> Encoded {
    let mut encoded = Encoded::new(&Header::Plain, Alphabet::default());
    codes::put(&texts.iter().map(|text| text.len() as u32).collect::<Vec<_>>(), &mut encoded.head);
    let start = encoded.head.len();
    encoded.head.reserve(texts.iter().map(|text| text.len()).sum());
    texts.iter().for_each(|text| encoded.head.extend_from_slice(text));
    encoded.alphabet = Alphabet::of(&encoded.head[start..]);
    encoded
}
