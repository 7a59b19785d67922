/// Appends values of any width, low bit first.
pub(super) struct BitWriter<'a> {
    out: &'a mut Vec<u8>,
    pending: u64,
    pending_bits: u32,
}

impl<'a> BitWriter<'a> {
    pub fn new(out: &'a mut Vec<u8>) -> Self {
        Self { out, pending: 0, pending_bits: 0 }
    }

    /// Appends the low `width` bits of `value`.
    #[inline]
    pub fn push(&mut self, value: u32, width: u32) {
        self.pending |= (u64::from(value) & ((1 << width) - 1)) << self.pending_bits;
        self.pending_bits += width;
        if self.pending_bits >= 32 {
            self.out.extend((self.pending as u32).to_le_bytes());
            (self.pending, self.pending_bits) = (self.pending >> 32, self.pending_bits - 32);
        }
    }

    /// Pads the last byte with zeros.
    pub fn finish(self) {
        self.out.extend(&self.pending.to_le_bytes()[..self.pending_bits.div_ceil(8) as usize]);
    }
}
