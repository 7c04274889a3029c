//! Events held in memory.

use std::ops::Range;

use anyhow::Result;
use shiwake_runtime::Matcher;

/// Events back to back in one buffer, a line each, as a reader of JSON Lines would hold them.
#[derive(Clone, Debug, Default)]
pub struct Events {
    text: Vec<u8>,
    lines: Vec<Range<usize>>,
}

impl Events {
    /// Adds an event at the end.
    pub fn push(&mut self, event: &[u8]) {
        let start = self.text.len();
        self.text.extend_from_slice(event);
        self.lines.push(start..self.text.len());
        self.text.push(b'\n');
    }

    /// The events, in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        self.lines.iter().map(|line| &self.text[line.clone()])
    }

    /// How many events there are.
    pub fn count(&self) -> usize {
        self.lines.len()
    }

    /// All the events as JSON Lines.
    pub fn text(&self) -> &[u8] {
        &self.text
    }

    /// The size of the average event, without its newline.
    pub fn mean_bytes(&self) -> f64 {
        (self.text.len() - self.count()) as f64 / self.count() as f64
    }

    /// A copy of the first `count` events.
    pub fn head(&self, count: usize) -> Self {
        self.iter().take(count).collect()
    }

    /// The sum of `step` over the events.
    pub fn tally(&self, step: impl FnMut(&[u8]) -> Result<usize>) -> Result<usize> {
        self.iter().map(step).sum()
    }

    /// The number of matches over all the events.
    pub fn matches(&self, matcher: &mut Matcher) -> Result<usize> {
        self.tally(|event| Ok(matcher.matches(event)?.len()))
    }
}

impl<E: AsRef<[u8]>> FromIterator<E> for Events {
    fn from_iter<I: IntoIterator<Item = E>>(source: I) -> Self {
        let mut events = Self::default();
        for event in source {
            events.push(event.as_ref());
        }
        events
    }
}
