//! The loop that each thread of a stream runs.

use std::io::{self, Read};
use std::sync::Mutex;

use super::event::{Event, Place};
use super::lines::without_cr;
use super::order::InOrder;
use super::position::Locator;
use super::source::{CHUNK_BYTES, Chunk, Source};
use super::window::Frame;
use crate::Matcher;

/// A batch grows with its matches, which the size of a chunk does not bound. One that holds this
/// many is delivered before its chunk goes on.
const BATCH_MATCHES: usize = 1 << 16;

/// What the threads of one run share.
pub(super) struct Job<R, F, B, D> {
    pub(super) source: Mutex<Source<R>>,
    pub(super) record: F,
    pub(super) batches: InOrder<B, D>,
}

/// What one thread owns.
pub(super) struct Worker<T> {
    matcher: Matcher<T>,
    chunk: Chunk,
}

impl<T> Worker<T> {
    pub(super) fn new(matcher: Matcher<T>) -> Self {
        Self { matcher, chunk: Chunk::default() }
    }

    /// Works until the input ends or the run is stopped. Calls `on_progress` each time it has read
    /// as much as a full chunk holds.
    pub(super) fn work<R, F, B, D>(&mut self, job: &Job<R, F, B, D>, mut on_progress: impl FnMut())
    where
        R: Read,
        F: Fn(Event<'_, T>, &mut B),
        B: Default,
        D: FnMut(&mut B) -> io::Result<()>,
    {
        let _guard = job.batches.stop_on_panic();
        let mut batch = B::default();
        let mut bytes_read = 0;
        while job
            .source
            .lock()
            .is_ok_and(|mut source| !job.batches.is_stopped() && source.fill(&mut self.chunk))
        {
            bytes_read += self.chunk.filled;
            if bytes_read >= CHUNK_BYTES {
                bytes_read = 0;
                on_progress();
            }
            self.match_chunk(job, &mut batch);
            job.batches.hand_in(self.chunk.turn, &mut batch);
        }
    }

    fn match_chunk<R, F, B, D>(&mut self, job: &Job<R, F, B, D>, batch: &mut B)
    where
        F: Fn(Event<'_, T>, &mut B),
        B: Default,
        D: FnMut(&mut B) -> io::Result<()>,
    {
        let chunk = &mut self.chunk;
        let mut locator = Locator::new(chunk.position);
        let mut matches = 0;
        for (frame, number) in chunk.frames.drain(..).zip(chunk.first_event..) {
            let (range, refusal) = match frame {
                Frame::Event(range) => (range, None),
                Frame::Invalid(invalid) => (0..0, Some(invalid)),
            };
            let (buffer, start, len) = (&chunk.buffer[..], range.start, range.len());
            let bytes = &buffer[range];
            let event = Event {
                number,
                bytes,
                json: refusal.map_or(Ok(without_cr(bytes)), Err),
                place: Place { buffer, locator: &mut locator, start, len },
                matcher: &mut self.matcher,
                matches: &mut matches,
            };
            (job.record)(event, batch);
            if matches >= BATCH_MATCHES {
                matches = 0;
                job.batches.hand_in_part(chunk.turn, batch);
            }
        }
    }
}
