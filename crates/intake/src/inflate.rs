//! gzip and zstd, known by their first bytes, and inflated a little at a time so that a small input cannot
//! demand much memory. Any other bytes pass as they are.

use flate2::{Decompress, FlushDecompress, Status};
use structured_zstd::decoding::{ContentChecksum, FrameDecoder};

const PIECE_BYTES: usize = 128 << 10;
const DEFLATE_WINDOW_BITS: u8 = 15;
/// The longest header of a zstd frame, which must be in hand before one is started.
const HEADER_BYTES: usize = 18;

/// Why an archive gave no more.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum InflateError {
    /// It ends in the middle. What it has given is good.
    #[error("the archive is cut off after {read_bytes} bytes, which inflate to {inflated_bytes}")]
    Truncated {
        /// Its length.
        read_bytes: u64,
        /// How much it has given.
        inflated_bytes: u64,
    },
    /// What it has given may be wrong too.
    #[error("the archive cannot be read past byte {read_bytes} ({reason})")]
    Damaged {
        /// About where the fault is.
        read_bytes: u64,
        /// What the decoder says.
        reason: String,
    },
}

/// A compression that is known by its first bytes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names say it")]
pub enum Archive {
    Gzip,
    Zstd,
}

impl Archive {
    /// That of bytes which start like these.
    pub fn of(start: &[u8]) -> Option<Archive> {
        match start {
            [0x1f, 0x8b, 0x08, ..] => Some(Archive::Gzip),
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
                Some(Archive::Zstd)
            }
            _ => None,
        }
    }
}

enum State {
    Start {
        is_deflate: bool,
    },
    Plain,
    Flate(Box<Decompress>),
    Zstd(Box<FrameDecoder>),
    /// In a zstd frame that holds no data, with this many bytes to go.
    Skipping(usize),
    BetweenMembers,
}

/// Inflates one stream.
pub struct Inflater {
    state: State,
    window_bytes: u64,
    input: Vec<u8>,
    /// How much of `input` has been used.
    used_bytes: usize,
    has_ended: bool,
    /// Its first `made_bytes` are the piece. The rest is kept, since clearing it again for each small member is slow.
    output: Vec<u8>,
    made_bytes: usize,
    /// That of the last zstd frame.
    spare: Option<Box<FrameDecoder>>,
    read_bytes: u64,
    inflated_bytes: u64,
}

impl Inflater {
    /// One that refuses a zstd frame which needs a window of over `window_bytes`.
    pub fn new(window_bytes: u64) -> Self {
        Self {
            state: State::Start { is_deflate: false },
            window_bytes,
            input: Vec::new(),
            used_bytes: 0,
            has_ended: false,
            output: Vec::new(),
            made_bytes: 0,
            spare: None,
            read_bytes: 0,
            inflated_bytes: 0,
        }
    }

    /// The same, for a stream that is said to be DEFLATE, which its bytes do not show.
    pub fn expecting_deflate(self) -> Self {
        Self { state: State::Start { is_deflate: true }, ..self }
    }

    /// Takes the next piece. An empty one ends the stream.
    pub fn push(&mut self, piece: &[u8]) {
        self.input.drain(..std::mem::take(&mut self.used_bytes));
        self.input.extend_from_slice(piece);
        self.has_ended = piece.is_empty();
    }

    /// Whether the stream has turned out to be compressed.
    pub fn is_archive(&self) -> bool {
        !matches!(self.state, State::Start { .. } | State::Plain)
    }

    /// What the last [`advance`](Self::advance) made.
    pub fn piece(&self) -> &[u8] {
        &self.output[..self.made_bytes]
    }

    /// Makes the next [`piece`](Self::piece). Returns `false` if it has used up its input.
    pub fn advance(&mut self) -> Result<bool, InflateError> {
        self.made_bytes = 0;
        while self.made_bytes == 0 {
            let read_bytes = self.read_bytes;
            let Some(used) =
                self.step().map_err(|reason| InflateError::Damaged { read_bytes, reason })?
            else {
                let is_whole = matches!(self.state, State::Plain | State::BetweenMembers)
                    && self.used_bytes == self.input.len();
                let read_bytes = read_bytes + (self.input.len() - self.used_bytes) as u64;
                let truncated =
                    InflateError::Truncated { read_bytes, inflated_bytes: self.inflated_bytes };
                return if self.has_ended && !is_whole { Err(truncated) } else { Ok(false) };
            };
            self.used_bytes += used;
            self.read_bytes += used as u64;
        }
        self.inflated_bytes += self.made_bytes as u64;
        Ok(true)
    }

    /// How much input it used. `None` if it can do nothing without more.
    fn step(&mut self) -> Result<Option<usize>, String> {
        let input = &self.input[self.used_bytes..];
        let (used, is_finished) = match &mut self.state {
            State::Start { .. } | State::BetweenMembers => return self.start_member(),
            State::Plain if input.is_empty() => return Ok(None),
            State::Plain => {
                std::mem::swap(&mut self.input, &mut self.output);
                self.input.clear();
                self.made_bytes = self.output.len();
                return Ok(Some(0));
            }
            State::Flate(decoder) => {
                let (before, made_before) = (decoder.total_in(), decoder.total_out());
                self.output.resize(PIECE_BYTES, 0);
                let status = decoder.decompress(input, &mut self.output, FlushDecompress::None);
                self.made_bytes = (decoder.total_out() - made_before) as usize;
                (
                    (decoder.total_in() - before) as usize,
                    status.map_err(|error| error.to_string())? == Status::StreamEnd,
                )
            }
            State::Zstd(decoder) => {
                self.output.resize(PIECE_BYTES, 0);
                let (used, written) = decoder
                    .decode_from_to(input, &mut self.output)
                    .map_err(|error| error.to_string())?;
                self.made_bytes = written;
                (used, decoder.is_finished() && decoder.can_collect() == 0)
            }
            State::Skipping(left) => {
                let used = input.len().min(*left);
                *left -= used;
                (used, *left == 0)
            }
        };
        if is_finished
            && let State::Zstd(decoder) = std::mem::replace(&mut self.state, State::BetweenMembers)
        {
            self.spare = Some(decoder);
        }
        Ok((used > 0 || is_finished || self.made_bytes > 0).then_some(used))
    }

    fn start_member(&mut self) -> Result<Option<usize>, String> {
        let mut input = &self.input[self.used_bytes..];
        let (length, is_short) = (input.len(), input.len() < HEADER_BYTES);
        let may_be_archive = matches!(
            input,
            [] | [0x1f, ..] | [0x28, 0xb5, ..] | [0x28 | 0x50..=0x5f] | [0x50..=0x5f, 0x2a, ..]
        );
        let is_plain = matches!(self.state, State::Start { is_deflate: false }) && !may_be_archive;
        if is_short && !self.has_ended && !is_plain {
            return Ok(None);
        }
        self.state = match (Archive::of(input), &self.state, input) {
            (Some(Archive::Gzip), ..) => {
                State::Flate(Decompress::new_gzip(DEFLATE_WINDOW_BITS).into())
            }
            (Some(Archive::Zstd), _, [0x28, ..]) => {
                let mut decoder = self.spare.take().unwrap_or_else(|| FrameDecoder::new().into());
                decoder.set_content_checksum(ContentChecksum::Verify);
                match decoder
                    .set_max_window_size(self.window_bytes)
                    .and_then(|()| decoder.reset(&mut input))
                {
                    Err(_) if is_short => return Ok(None),
                    started => started.map_err(|error| error.to_string())?,
                }
                State::Zstd(decoder)
            }
            (Some(Archive::Zstd), _, &[_, _, _, _, a, b, c, d, ..]) => {
                State::Skipping((u32::from_le_bytes([a, b, c, d]) as usize).saturating_add(8))
            }
            (None, State::Start { is_deflate: true }, &[first, second, ..]) => {
                // HTTP means zlib's wrapping by the name, and many clients send none.
                let is_wrapped = first & 0x0f == 8 && u16::from_be_bytes([first, second]) % 31 == 0;
                State::Flate(Decompress::new(is_wrapped).into())
            }
            (None, State::Start { .. }, _) => State::Plain,
            // Tapes and some uploads are padded.
            (None, _, [0, ..]) => {
                return Ok(Some(input.iter().take_while(|&&byte| byte == 0).count()));
            }
            _ if length < 8 => return Ok(None),
            _ => return Err("something else follows its end".into()),
        };
        Ok(Some(length - input.len()))
    }
}
