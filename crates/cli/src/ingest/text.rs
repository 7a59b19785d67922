//! An input's bytes as UTF-8 text: inflated and transcoded, with word of when a slow one keeps us waiting.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::ops::ControlFlow;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use kerf_engine::Limits;
use kerf_intake::{InflateError, Inflater, Transcoder};

use super::Input;
use crate::failure::{Failure, Result};
use crate::progress::Progress;

const READ_BYTES: usize = 128 << 10;
const QUEUED_READS: usize = 8;
const TICK: Duration = Duration::from_millis(50);

/// What comes next from an input.
pub enum Next<'a> {
    Text(&'a [u8]),
    /// A pipe's writer has been waited for this long.
    Wait(Duration),
}

/// Whether to read on.
pub type Take<'a> = &'a mut dyn FnMut(Next) -> Result<ControlFlow<()>>;

/// An open input. A regular file stays the same one if it is rotated meanwhile.
pub struct Text<'a> {
    input: &'a Input,
    file: File,
    is_regular: bool,
}

impl<'a> Text<'a> {
    pub fn open(input: &'a Input) -> Result<Self> {
        let open = || {
            let file = input.open()?;
            Ok(Self { input, is_regular: file.metadata()?.is_file(), file })
        };
        open().map_err(|error: io::Error| Failure::of(input, error))
    }

    /// Gives `take` the text, from the start if it is a file's. If it is an archive that is cut off, that is every
    /// whole line before the cut, and the error is returned.
    pub fn read(
        &mut self,
        progress: Option<&Progress>,
        take: Take,
    ) -> Result<Option<InflateError>> {
        let (input, failure) = (self.input, |error| Failure::of(self.input, error));
        let mut decoder = Decoder {
            input,
            inflater: Inflater::new(Limits::NATIVE.window_bytes),
            transcoder: Transcoder::default(),
            tail: Vec::new(),
        };
        let mut push = |bytes: &[u8], take: Take| {
            progress.inspect(|progress| progress.add(bytes.len() as u64));
            decoder.push(bytes, take)
        };
        if self.is_regular {
            if input.is_file() {
                self.file.rewind().map_err(failure)?;
            }
            let mut buffer = vec![0; READ_BYTES];
            loop {
                let length = self.file.read(&mut buffer).map_err(failure)?;
                if let ControlFlow::Break(cut) = push(&buffer[..length], take)? {
                    return Ok(cut);
                }
            }
        }
        let reads = read_aside(self.file.try_clone().map_err(failure)?);
        loop {
            let started = Instant::now();
            let read = reads.recv_timeout(TICK);
            // The reader has no cause to stop a pipe.
            let _ = take(Next::Wait(started.elapsed()))?;
            let bytes = match read {
                Ok(bytes) => bytes.map_err(failure)?,
                Err(RecvTimeoutError::Timeout) => continue,
                Err(RecvTimeoutError::Disconnected) => Vec::new(),
            };
            if let ControlFlow::Break(cut) = push(&bytes, take)? {
                return Ok(cut);
            }
        }
    }
}

/// As many of an input's lines as fit in `most_bytes`.
pub fn first_lines(input: &Input, most_bytes: usize) -> Result<String> {
    let mut bytes = Vec::new();
    Text::open(input)?.read(None, &mut |next| {
        if let Next::Text(piece) = next {
            bytes.extend_from_slice(piece);
        }
        Ok(if bytes.len() > most_bytes {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        })
    })?;
    let mut text = String::from_utf8_lossy(&bytes).into_owned();
    if text.len() > most_bytes {
        let end = text.floor_char_boundary(most_bytes);
        text.truncate(text[..end].rfind('\n').unwrap_or(end));
    }
    Ok(text)
}

/// Reads on a thread, since a read of a pipe cannot time out.
fn read_aside(mut file: File) -> mpsc::Receiver<io::Result<Vec<u8>>> {
    let (sender, reads) = mpsc::sync_channel(QUEUED_READS);
    std::thread::spawn(move || {
        let mut buffer = vec![0; READ_BYTES];
        loop {
            let read = file.read(&mut buffer).map(|length| buffer[..length].to_vec());
            let is_last = read.as_ref().map_or(true, Vec::is_empty);
            if sender.send(read).is_err() || is_last {
                return;
            }
        }
    });
    reads
}

struct Decoder<'a> {
    input: &'a Input,
    inflater: Inflater,
    transcoder: Transcoder,
    /// An archive's last line so far, which may turn out to be cut off.
    tail: Vec<u8>,
}

impl Decoder<'_> {
    /// Takes the next bytes, or none at the end.
    fn push(&mut self, bytes: &[u8], take: Take) -> Result<ControlFlow<Option<InflateError>>> {
        self.inflater.push(bytes);
        loop {
            match self.inflater.advance() {
                Ok(true) => {}
                Ok(false) if !bytes.is_empty() => return Ok(ControlFlow::Continue(())),
                Ok(false) => break,
                Err(cut @ InflateError::Truncated { .. }) => {
                    return Ok(ControlFlow::Break(Some(cut)));
                }
                Err(error) => return Err(Failure::of(self.input, error)),
            }
            let text = self.transcoder.push(self.inflater.piece(), false);
            let is_held =
                self.inflater.is_archive() && self.tail.len() < Limits::NATIVE.event_bytes;
            let whole = if is_held {
                text.iter().rposition(|&byte| byte == b'\n').map_or(0, |at| at + 1)
            } else {
                text.len()
            };
            if whole > 0 {
                let tail = std::mem::take(&mut self.tail);
                if take(Next::Text(&tail))?.is_break()
                    || take(Next::Text(&text[..whole]))?.is_break()
                {
                    return Ok(ControlFlow::Break(None));
                }
            }
            self.tail.extend_from_slice(&text[whole..]);
        }
        self.tail.extend_from_slice(&self.transcoder.push(&[], true));
        take(Next::Text(&self.tail)).map(|_| ControlFlow::Break(None))
    }
}
