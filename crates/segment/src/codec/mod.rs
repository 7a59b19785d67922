//! Lists of integers as bytes, in three layers: a plain [`list`], [`codes`] that exploit order and
//! repetition, and 64-bit [`integers`]. No list records its own length; its owner knows it.

mod bits;
pub(crate) mod codes;
pub(crate) mod integers;
mod list;
mod opened;
mod packed;
mod symbols;

pub(crate) use self::opened::Opened;
use crate::error::{MALFORMED, Result};

pub(crate) fn put_varint(value: u64, out: &mut Vec<u8>) {
    let mut buffer = [0; 10];
    out.extend_from_slice(postcard::to_slice(&value, &mut buffer).expect("a u64 fits ten bytes"));
}

/// Appends a length and then the bytes.
pub(crate) fn put_text(text: &[u8], out: &mut Vec<u8>) {
    put_varint(text.len() as u64, out);
    out.extend_from_slice(text);
}

/// Appends a value as postcard.
pub(crate) fn put_record(record: &impl serde::Serialize, out: &mut Vec<u8>) {
    postcard::to_io(record, out).expect("plain data always serialises to memory");
}

/// Reads bytes in order, and fails rather than pass their end.
pub(crate) struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self(bytes)
    }

    pub fn rest(&self) -> &'a [u8] {
        self.0
    }

    pub fn take(&mut self, len: usize) -> Result<&'a [u8]> {
        self.0.split_off(..len).ok_or(MALFORMED)
    }

    pub fn record<T: serde::Deserialize<'a>>(&mut self) -> Result<T> {
        let (record, rest) = postcard::take_from_bytes(self.0).map_err(|_| MALFORMED)?;
        self.0 = rest;
        Ok(record)
    }

    /// A length or a count.
    pub fn size(&mut self) -> Result<usize> {
        Ok(self.record::<u32>()? as usize)
    }

    /// What [`put_text`] wrote.
    pub fn text(&mut self) -> Result<&'a [u8]> {
        self.record()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Mask;
    use crate::compressor::Compressor;
    use crate::number::gather;
    use crate::zstd::Encoder;

    fn sample(rng: &mut fastrand::Rng) -> Vec<i64> {
        let (bits, style) = (rng.u32(0..64), rng.u8(0..6));
        let step = [1, 1000][rng.usize(0..2)];
        let mut values = vec![rng.i64(..) >> rng.u32(0..64)];
        for index in 0..rng.usize(0..700) {
            let fresh = (rng.i64(..) >> bits).wrapping_mul(step);
            values.push(match style {
                0 => fresh,
                1 => values[index].wrapping_add(fresh & 0xff),
                2 if rng.u8(..) > 40 => values[index - rng.usize(0..=index.min(20))],
                3 if rng.u8(..) > 5 => values[index],
                4 => rng.i64(0..) >> rng.u32(40..64),
                _ => [i64::MIN, i64::MAX, fresh, 0][rng.usize(0..4)],
            });
        }
        values.split_off(rng.usize(0..2))
    }

    #[test]
    fn any_integers_round_trip() {
        let encoder = Encoder::default();
        let high = Compressor::new(Some(&encoder));
        for seed in 0..3000 {
            let compressor = [Compressor::default(), high, high.cold()][seed as usize % 3];
            let values = sample(&mut fastrand::Rng::with_seed(seed));
            let narrow: Vec<u32> = values.iter().map(|&value| value as u32).collect();
            let mut bytes = Vec::new();
            integers::put(&values, compressor, &mut bytes);
            codes::put(&narrow, compressor, &mut bytes);
            let (count, mut rng) = (values.len(), fastrand::Rng::with_seed(seed));
            let picks: Vec<u32> = (0..count.min(20)).map(|_| rng.u32(..count as u32)).collect();
            let mut reader = Reader::new(&bytes);
            let picked = integers::read_at(&mut reader, count, &picks);
            assert_eq!(picked, Ok(gather(&values, &picks)), "seed {seed}");
            let opened = codes::open(&mut reader, count).unwrap();
            assert_eq!(opened.at(&picks), gather(&narrow, &picks), "seed {seed}");

            let mut reader = Reader::new(&bytes);
            assert_eq!(integers::read(&mut reader, values.len()), Ok(values), "seed {seed}");
            assert_eq!(codes::read(&mut reader, narrow.len()), Ok(narrow), "seed {seed}");
            assert!(reader.rest().is_empty());
        }
    }

    #[test]
    fn packed_codes_are_found_as_unpacked_ones_are() {
        for seed in 0..500 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let (limit, skew) = (rng.u32(1..300), rng.i32(1..12));
            let code = |_| (rng.f64().powi(skew) * f64::from(limit)) as u32;
            let values: Vec<u32> = (0..seed * 3).map(code).collect();
            let share = [0.0, 0.01, 0.1, 0.5, 1.0][rng.usize(..5)];
            let wanted = Mask::from_fn(limit as usize, |_| rng.f64() < share);
            let mut bytes = Vec::new();
            codes::put(&values, Compressor::default(), &mut bytes);
            let opened = codes::open(&mut Reader::new(&bytes), values.len()).unwrap();
            let expected = Mask::from_fn(values.len(), |at| wanted.get(values[at] as usize));
            assert_eq!(opened.among(&wanted), expected, "seed {seed}");
            assert_eq!(wanted.gather(&values), expected, "seed {seed}");
        }
    }

    #[test]
    fn a_list_that_searches_read_takes_zstd_only_for_a_large_saving() {
        let (encoder, mut rng) = (Encoder::default(), fastrand::Rng::with_seed(1));
        let high = Compressor::new(Some(&encoder));
        let sizes = |values: Vec<u32>| {
            [Compressor::default(), high, high.cold()].map(|compressor| {
                let mut bytes = Vec::new();
                codes::put(&values, compressor, &mut bytes);
                bytes.len()
            })
        };
        let [packed, hot, cold] = sizes((0..9000).map(|_| rng.u32(0..700)).collect());
        assert!(hot == packed && cold < packed);
        let cycle: Vec<u32> = (0..300).map(|_| rng.u32(0..100)).collect();
        let [packed, hot, _] = sizes(cycle.repeat(30));
        assert!(hot * 10 < packed);
    }

    #[test]
    fn regular_lists_cost_almost_nothing() {
        let size = |value: fn(i64) -> i64| {
            let mut bytes = Vec::new();
            integers::put(
                &(0..10_000).map(value).collect::<Vec<_>>(),
                Compressor::default(),
                &mut bytes,
            );
            bytes.len()
        };
        assert!(size(|i| 1_700_000_000_000 + i * 250) < 32);
        assert!(size(|i| (i / 1000) * 7919 % 1000) < 80);
        assert!(size(|i| if i == 77 { 1 << 40 } else { 3 }) < 48);
    }
}
