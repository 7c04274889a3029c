//! Ending a read on request.

use std::io::{self, Read};
use std::sync::atomic::{AtomicBool, Ordering};

/// Fails once `flag` is set. To a stream that is any failed read: the events before it are delivered,
/// and its position is reported.
pub(super) struct Stoppable<'a, R> {
    pub(super) input: R,
    pub(super) flag: Option<&'a AtomicBool>,
}

impl<R: Read> Read for Stoppable<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.flag.is_some_and(|flag| flag.load(Ordering::Relaxed)) {
            return Err(io::Error::other("stopped reading here"));
        }
        self.input.read(buffer)
    }
}
