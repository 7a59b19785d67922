//! One stream, from bytes to frames.

use crate::frame::{Framer, HEAD_BYTES};
use crate::{Frame, NotText, Rules, Survey, Tally, Transcoder};

/// How much of a stream is held back while no date has shown its order.
const MAX_HELD_BYTES: usize = 4 << 20;

/// Holds a stream's start until a [`Survey`] has seen enough of it, and then frames it.
pub struct Reader {
    transcoder: Transcoder,
    stage: Stage,
    /// How much of the text still to come is to give no event.
    skipped_bytes: u64,
}

enum Stage {
    Surveying(Box<Survey>, Vec<u8>),
    Framing(Box<Framer>),
}

impl Reader {
    /// A reader that splits events longer than `max_event_bytes` into parts. `source` is their `@source`.
    pub fn new(rules: Rules, source: Option<String>, max_event_bytes: usize) -> Self {
        let stage =
            Stage::Surveying(Survey::new(rules, source, max_event_bytes).into(), Vec::new());
        Self { transcoder: Transcoder::default(), stage, skipped_bytes: 0 }
    }

    /// The same reader, for a stream whose first `bytes` of UTF-8 were read once before, as if it ended there.
    pub fn skipping(self, bytes: u64) -> Self {
        Self { skipped_bytes: bytes, ..self }
    }

    /// Takes the next bytes, which may end anywhere, and emits the events that they complete.
    pub fn push(&mut self, piece: &[u8], mut emit: impl FnMut(&Frame)) -> Result<(), NotText> {
        let text = self.transcoder.push(piece, false);
        self.take(&text, &mut emit)
    }

    /// Stops looking ahead, so that a slow stream's events do not wait.
    pub fn hurry(&mut self, mut emit: impl FnMut(&Frame)) -> Result<(), NotText> {
        match &self.stage {
            Stage::Surveying(survey, _) if survey.awaits_row() => Ok(()),
            _ => self.start_framing(&mut emit),
        }
    }

    /// The same, and emits an event that waits for a continuation: the stream has fallen silent.
    pub fn pause(&mut self, mut emit: impl FnMut(&Frame)) -> Result<(), NotText> {
        self.hurry(&mut emit)?;
        if self.skipped_bytes == 0
            && let Stage::Framing(framer) = &mut self.stage
        {
            framer.pause(&mut emit);
        }
        Ok(())
    }

    /// Ends the stream and emits what is left. Says what it left out.
    pub fn finish(mut self, mut emit: impl FnMut(&Frame)) -> Result<Tally, NotText> {
        let text = self.transcoder.push(&[], true);
        self.take(&text, &mut emit)?;
        self.start_framing(&mut emit)?;
        let Stage::Framing(mut framer) = self.stage else { return Ok(Tally::default()) };
        if self.skipped_bytes == 0 {
            framer.drain(&mut emit);
        }
        Ok(framer.tally)
    }

    /// An offset in the UTF-8 text before which every event has been emitted, and after which none has.
    pub fn settled_bytes(&self) -> Option<u64> {
        match &self.stage {
            Stage::Framing(framer) if self.skipped_bytes == 0 => framer.settled_bytes(),
            _ => None,
        }
    }

    fn take(&mut self, mut text: &[u8], emit: &mut dyn FnMut(&Frame)) -> Result<(), NotText> {
        match &mut self.stage {
            Stage::Surveying(survey, held) => {
                held.extend_from_slice(text);
                if survey.push(text)? || held.len() >= MAX_HELD_BYTES {
                    self.start_framing(emit)?;
                }
            }
            Stage::Framing(framer) => {
                if self.skipped_bytes > 0 {
                    let skipped;
                    (skipped, text) =
                        text.split_at(self.skipped_bytes.min(text.len() as u64) as usize);
                    self.skipped_bytes -= skipped.len() as u64;
                    framer.push(skipped, &mut |_| {});
                    if self.skipped_bytes > 0 {
                        return Ok(());
                    }
                    framer.drain(&mut |_| {});
                    framer.tally = Tally::default();
                }
                framer.push(text, emit);
            }
        }
        Ok(())
    }

    fn start_framing(&mut self, emit: &mut dyn FnMut(&Frame)) -> Result<(), NotText> {
        let Stage::Surveying(survey, held) = &mut self.stage else { return Ok(()) };
        if held.is_empty() {
            return Ok(());
        }
        let (framer, held) = (survey.framer()?, std::mem::take(held));
        self.stage = Stage::Framing(framer.into());
        // In pieces, or the framer would keep a buffer of that size.
        held.chunks(HEAD_BYTES).try_for_each(|piece| self.take(piece, emit))
    }
}
