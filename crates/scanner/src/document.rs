//! A text that has been scanned.

use crate::text::Text;
use crate::{EventError, Item, Scanner, Value, View};

/// A text and its index. It borrows the scanner until the next text.
#[derive(Debug)]
pub struct Document<'a> {
    bytes: &'a [u8],
    scanner: &'a mut Scanner,
}

impl<'a> Document<'a> {
    #[inline]
    pub(crate) fn new(bytes: &'a [u8], scanner: &'a mut Scanner) -> Self {
        Self { bytes, scanner }
    }

    /// The root object. After [`Scanner::scan_trusted`], it has only the members scanned so far.
    #[inline]
    pub fn root(&self) -> Value<'_> {
        Value::root(self)
    }

    /// The text that was scanned.
    #[inline]
    pub fn bytes(&self) -> &'a [u8] {
        self.bytes
    }

    /// Indexes more of a trusted text. Returns false if there was no more.
    #[inline]
    pub fn scan_more(&mut self) -> Result<bool, EventError> {
        if self.scanner.is_finished() {
            return Ok(false);
        }
        self.scanner.advance_trusted(self.bytes).map(|()| true)
    }

    /// The item after the last member of the root that has been scanned to its end.
    #[inline]
    pub fn end(&self) -> Item {
        Item(self.scanner.whole_items())
    }

    /// Low-level access to what has been scanned.
    #[inline(always)]
    pub fn view(&self) -> View<'_> {
        View {
            text: Text { bytes: self.bytes, tail: &self.scanner.tail },
            tape: &self.scanner.tape,
        }
    }
}
