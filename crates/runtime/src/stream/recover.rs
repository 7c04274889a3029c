//! Finding the next event after one whose quotes or braces cannot be trusted.
//!
//! Resuming at the next `{` would pass off parts of the broken event as events. So a `{` counts only
//! where the layout shows that it is not nested:
//!
//! - At the top level: first on its line, indented no deeper than the events before it, and not after
//!   `,`, `:` or `[`. Or in `}{"`, which is how events meet when nothing separates them.
//! - In an array: first on its line, and indented exactly as the elements before it.

use super::window::{Window, is_space};
use super::{Position, Skipped};

/// Where the broken event stands. `margin` is the indentation of events there.
pub(super) enum Layout {
    TopLevel { margin: usize },
    Array { margin: Option<usize> },
}

pub(super) struct Recovery {
    layout: Layout,
    indent: Indent,
    /// The last byte passed over.
    previous: Option<u8>,
    /// The last byte passed over that is not whitespace.
    previous_token: Option<u8>,
    /// More than whitespace has been passed over since the fault.
    skipping: bool,
}

impl Recovery {
    /// `broken` is the part of the event before the place where the search starts.
    pub(super) fn new(mut layout: Layout, broken: &[u8], skipping: bool) -> Self {
        let mut indent = Indent(None);
        for &byte in broken {
            // If members stand at the margin too, indentation says nothing about nesting.
            if let Layout::Array { margin } = &mut layout
                && !is_space(byte)
                && indent.width() == *margin
                && byte != b'}'
            {
                *margin = None;
            }
            indent.pass(byte);
        }
        Self { layout, indent, previous: None, previous_token: None, skipping }
    }

    /// Consumes the window up to the next event. False if none has arrived.
    pub(super) fn find_next_event(&mut self, window: &mut Window) -> bool {
        while let Some((&byte, after)) = window.rest().split_first() {
            if byte == b'{' {
                match self.starts_event(after.first()) {
                    Some(true) => return true,
                    None if !window.ended => return false,
                    _ => {}
                }
            }
            self.indent.pass(byte);
            self.previous = Some(byte);
            if !is_space(byte) {
                self.previous_token = Some(byte);
                self.skipping = true;
            }
            window.skip(1);
        }
        false
    }

    /// What the search passed over, given where it found an event.
    pub(super) fn skipped(&self, next_event: Option<Position>) -> Option<Skipped> {
        self.skipping.then(|| next_event.map_or(Skipped::ToTheEnd, Skipped::Until))
    }

    /// Judges a `{`. `None` if that takes the byte after it, and there is none yet.
    fn starts_event(&self, next: Option<&u8>) -> Option<bool> {
        match (&self.layout, self.indent.width()) {
            (Layout::TopLevel { margin }, Some(indent)) => {
                Some(indent <= *margin && !matches!(self.previous_token, Some(b',' | b':' | b'[')))
            }
            (Layout::TopLevel { .. }, None) if self.previous == Some(b'}') => {
                next.map(|&next| next == b'"')
            }
            (Layout::Array { margin }, Some(indent)) => Some(Some(indent) == *margin),
            (_, None) => Some(false),
        }
    }
}

/// Follows how far the current line is indented.
pub(super) struct Indent(Option<usize>);

impl Default for Indent {
    fn default() -> Self {
        Self(Some(0))
    }
}

impl Indent {
    pub(super) fn pass(&mut self, byte: u8) {
        self.0 = match byte {
            b'\n' => Some(0),
            _ if is_space(byte) => self.0.map(|width| width + 1),
            _ => None,
        };
    }

    /// `None` once the line has something besides whitespace.
    pub(super) fn width(&self) -> Option<usize> {
        self.0
    }
}
