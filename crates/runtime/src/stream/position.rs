//! Lines and bytes, as messages give them.

use std::fmt;

use memchr::{memchr_iter, memrchr};

/// A place in an input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    /// The line, from 1.
    pub line: u64,
    /// The byte of that line, from 1.
    pub byte: u64,
}

impl Default for Position {
    fn default() -> Self {
        Self { line: 1, byte: 1 }
    }
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}, byte {}", self.line, self.byte)
    }
}

/// Turns rising offsets in one buffer into positions. It reads no byte twice, so a buffer full of
/// errors takes linear time.
pub(super) struct Locator {
    offset: usize,
    position: Position,
}

impl Locator {
    pub(super) fn new(start: Position) -> Self {
        Self { offset: 0, position: start }
    }

    pub(super) fn locate(&mut self, buffer: &[u8], offset: usize) -> Position {
        let passed = &buffer[self.offset..offset];
        match memrchr(b'\n', passed) {
            Some(last) => {
                self.position.line += memchr_iter(b'\n', passed).count() as u64;
                self.position.byte = (passed.len() - last) as u64;
            }
            None => self.position.byte += passed.len() as u64,
        }
        self.offset = offset;
        self.position
    }

    /// Moves to `offset`, which the caller knows to start the next line.
    pub(super) fn begin_line(&mut self, offset: usize) {
        self.offset = offset;
        self.position = Position { line: self.position.line + 1, byte: 1 };
    }
}
