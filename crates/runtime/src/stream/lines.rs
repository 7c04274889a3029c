//! Framing of `Format::Lines`.

use memchr::{memchr, memchr_iter};

use super::json::Json;
use super::window::{Window, is_space};

#[derive(Default)]
pub(super) struct Lines {
    /// How many bytes of the unfinished line are known to hold no newline.
    searched: usize,
    /// The unfinished line has been refused for its size, and is dropped as it arrives.
    dropping: bool,
}

impl Lines {
    pub(super) fn cut(&mut self, window: &mut Window) {
        // `skip_newline` counts on from the line that was last located.
        window.locate(0);
        let (bytes, searched) = (window.rest(), self.searched);
        let mut start = 0;
        for newline in memchr_iter(b'\n', &bytes[searched..]) {
            let end = searched + newline;
            self.take(window, &bytes[start..end]);
            window.skip_newline();
            self.dropping = false;
            start = end + 1;
        }

        let unfinished = &bytes[start..];
        if window.ended || self.dropping || is_too_large(window, unfinished) {
            self.take(window, unfinished);
            self.dropping = true;
        }
        self.searched = window.rest().len();
    }

    #[inline]
    fn take(&self, window: &mut Window, line: &[u8]) {
        if self.dropping {
            window.skip(line.len());
        } else if is_too_large(window, line) {
            window.refuse_as_too_large();
            window.skip(line.len());
        } else if line.iter().copied().all(is_space) {
            window.skip(line.len());
        } else {
            window.emit(line.len());
        }
    }
}

/// A wrapper on each line. A line may be larger than memory, so it is cut as it arrives.
pub(super) struct WrappedLines {
    line: Json,
    /// How many bytes of the window are known to hold no newline.
    searched: usize,
}

impl WrappedLines {
    pub(super) fn new(line: Json) -> Self {
        Self { line, searched: 0 }
    }

    pub(super) fn cut(&mut self, window: &mut Window) {
        while let Some(newline) = memchr(b'\n', &window.rest()[self.searched..]) {
            window.cut_line(self.searched + newline, |line| self.line.cut(line));
            self.line.restart();
            self.searched = 0;
        }
        self.line.cut(window);
        self.searched = window.rest().len();
    }
}

fn is_too_large(window: &Window, line: &[u8]) -> bool {
    without_cr(line).len() > window.limits.max_bytes
}

/// The CR of a CRLF does not count toward the size limit.
pub(super) fn without_cr(line: &[u8]) -> &[u8] {
    line.strip_suffix(b"\r").unwrap_or(line)
}
