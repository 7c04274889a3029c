//! Looking at the start of an input without using it up.

use std::io::{self, Cursor, ErrorKind, Read};

/// It reads only when asked for a byte that has not arrived, so it never holds up a live pipe for
/// more than the question needs.
pub(super) struct Head<R> {
    input: R,
    bytes: Vec<u8>,
    has_ended: bool,
}

const HEAD_BYTES: usize = 4096;

impl<R: Read> Head<R> {
    pub(super) fn new(input: R) -> Self {
        Self { input, bytes: Vec::new(), has_ended: false }
    }

    /// `None` past the end of the input, or of its head.
    pub(super) fn byte(&mut self, at: usize) -> io::Result<Option<u8>> {
        while (self.bytes.len()..HEAD_BYTES).contains(&at) && !self.has_ended {
            let mut buffer = [0; HEAD_BYTES];
            match self.input.read(&mut buffer) {
                Ok(0) => self.has_ended = true,
                Ok(len) => self.bytes.extend(&buffer[..len]),
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Ok(self.bytes.get(at).copied())
    }

    pub(super) fn has_at(&mut self, start: usize, expected: &[u8]) -> io::Result<bool> {
        for (at, &byte) in (start..).zip(expected) {
            if self.byte(at)? != Some(byte) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The bytes that have arrived so far.
    pub(super) fn seen(&self) -> &[u8] {
        &self.bytes
    }

    /// The whole input.
    pub(super) fn rewind(self) -> impl Read {
        // A terminal would wait for a second end of input.
        let rest = self.input.take(if self.has_ended { 0 } else { u64::MAX });
        Cursor::new(self.bytes).chain(rest)
    }
}
