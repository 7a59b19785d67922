//! Collapsing equal rows into one with a weight, so that counting by a small field is one pass over its codes.

use kerf_segment::{Keys, Mask, bits_where};

use super::{Inputs, LEFT_OUT};

/// Neighbouring rows often share a code. Counting them apart keeps each from waiting for the last.
const LANES: usize = 4;
/// Up to this many codes are counted in a pass each, which SIMD makes quicker than one for all.
const FEW_CODES: usize = 8;
/// Collapsing pays when it leaves at most this share of the rows.
const MIN_ROWS_PER_VALUE: usize = 8;

/// `inputs`, which has at most one key, with a row for each value in each bucket if that is far fewer rows.
pub(super) fn collapsed(mut inputs: Inputs<'_>) -> Inputs<'_> {
    let Some((holders, keys)) = inputs.keys.first_mut() else {
        if !inputs.buckets.is_empty() {
            let weights =
                inputs.buckets.iter_mut().map(|(_, rows)| std::mem::replace(rows, 1) as u32);
            inputs.weights = Some(weights.collect());
            inputs.rows = inputs.buckets.len();
        }
        return inputs;
    };
    let mut whole = [(LEFT_OUT, inputs.rows)];
    let runs = if inputs.buckets.is_empty() { &mut whole[..] } else { &mut inputs.buckets[..] };
    let most_values = inputs.rows / MIN_ROWS_PER_VALUE / runs.len();
    let weights = match keys {
        Keys::Coded { codes, entries } if entries.len() <= most_values => {
            let (kept, weights) = tally(codes, entries.len(), |code| code, holders, runs);
            *codes = kept.into_iter().map(|code| code as u32).collect();
            Some(weights)
        }
        Keys::Integers { values, .. } => {
            if let Some((min, spread)) = narrow_range(values, most_values) {
                let (kept, weights) =
                    tally(values, spread, |value| (value - min) as u32, holders, runs);
                *values = kept.into_iter().map(|code| min + code as i64).collect();
                Some(weights)
            } else {
                bursts(values, holders, runs)
            }
        }
        Keys::Coded { codes, .. } => bursts(codes, holders, runs),
    };
    let Some(weights) = weights else { return inputs };
    Inputs { rows: weights.len(), weights: Some(weights), ..inputs }
}

/// The same for many values, if they come in bursts and in one bucket: a row for each burst.
fn bursts<T: Copy + Eq>(
    values: &mut Vec<T>,
    holders: &mut Mask,
    runs: &mut [(u32, usize)],
) -> Option<Vec<u32>> {
    let [(_, rows)] = runs else { return None };
    let starts = Mask::run_starts(values);
    if starts.count() * 3 >= values.len() * 2 {
        return None;
    }
    *values = starts.pick(values);
    let weights;
    (*holders, weights) = run_lengths(&starts, *rows);
    *rows = weights.len();
    Some(weights)
}

/// The weight of each run, and last of those of the `rows` that are in none; and which of these are runs.
pub(super) fn run_lengths(starts: &Mask, rows: usize) -> (Mask, Vec<u32>) {
    let mut edges = starts.rows();
    let runs = edges.len();
    edges.push(starts.len() as u32);
    edges.extend((starts.len() < rows).then_some(rows as u32));
    let weights: Vec<u32> = edges.iter().zip(&edges[1..]).map(|(start, end)| end - start).collect();
    (Mask::range(weights.len(), 0..runs), weights)
}

/// The least of `values` and how many integers they span, if that is at most `most`.
fn narrow_range(values: &[i64], most: usize) -> Option<(i64, usize)> {
    let (mut min, mut max) = (*values.first()?, *values.first()?);
    for chunk in values.chunks(256) {
        chunk.iter().for_each(|&value| (min, max) = (min.min(value), max.max(value)));
        if max.abs_diff(min) >= most as u64 {
            return None;
        }
    }
    Some((min, (max - min) as usize + 1))
}

/// The codes that each run holds and the weights of the new rows. `holders` and `runs` come to describe those.
fn tally<T: Copy>(
    mut values: &[T],
    code_count: usize,
    code: impl Fn(T) -> u32,
    holders: &mut Mask,
    runs: &mut [(u32, usize)],
) -> (Vec<usize>, Vec<u32>) {
    let (mut codes, mut weights, mut holds) = (Vec::new(), Vec::new(), Vec::new());
    let mut counts = vec![[0u32; LANES]; code_count];
    let mut start = 0;
    for (_, rows) in runs {
        let (run, later) = values.split_at(holders.count_in(start..start + *rows));
        if code_count <= FEW_CODES {
            let (pieces, rest) = run.as_chunks::<64>();
            for piece in pieces {
                // As bytes, of which a vector compares the most. Their order does not matter, so shifts can pack them.
                let word = |at: usize| {
                    (0..4).fold(0, |word, part| word | code(piece[at + 16 * part]) << (8 * part))
                };
                let bytes: [[u8; 4]; 16] = std::array::from_fn(|at| u32::to_le_bytes(word(at)));
                for (wanted, lanes) in (0..).zip(&mut counts) {
                    let bytes = &bytes.as_flattened().as_chunks::<64>().0[0];
                    lanes[0] += bits_where(bytes, |byte| byte == wanted).count_ones();
                }
            }
            rest.iter().for_each(|&value| counts[code(value) as usize][0] += 1);
        } else {
            let (groups, odd) = run.as_chunks::<LANES>();
            for group in groups {
                (0..LANES).for_each(|lane| counts[code(group[lane]) as usize][lane] += 1);
            }
            odd.iter().for_each(|&value| counts[code(value) as usize][0] += 1);
        }

        let first_row = weights.len();
        for (code, lanes) in counts.iter_mut().enumerate() {
            let count: u32 = std::mem::take(lanes).iter().sum();
            if count > 0 {
                codes.push(code);
                weights.push(count);
            }
        }
        holds.resize(weights.len(), true);
        if run.len() < *rows {
            weights.push((*rows - run.len()) as u32);
            holds.push(false);
        }
        (values, start) = (later, start + *rows);
        *rows = weights.len() - first_row;
    }
    *holders = Mask::from_values(&holds, |&holds| holds);
    (codes, weights)
}
