//! Finding the next event after one whose quotes or braces cannot be trusted.
//!
//! Resuming at the next `{` would pass off parts of the broken event as events. So a `{` counts only
//! where the layout shows that it is not nested:
//!
//! - At the top level: first on its line, indented no deeper than the events before it, and not after
//!   `,`, `:` or `[`. Or in `}{"`, which is how events meet when nothing separates them.
//! - In an array: first on its line, and indented exactly as the elements before it.
//!
//! In the array of a wrapper, the search also ends at a `{` that the same rules mark as a wrapper.

use super::window::{Window, is_space};
use super::{Position, Skipped};

/// Where the broken event stands. `margin` is the indentation of events there.
#[derive(Clone, Copy)]
pub(super) enum Layout {
    TopLevel { margin: usize },
    Array { margin: Option<usize> },
}

impl Layout {
    /// Whether a `{` that is first on its line stands where this layout's values do.
    pub(super) fn fits(self, indent: usize) -> bool {
        match self {
            Self::TopLevel { margin } => indent <= margin,
            Self::Array { margin } => margin == Some(indent),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Found {
    Event,
    Wrapper,
}

pub(super) struct Recovery {
    layout: Layout,
    /// The layout of the wrappers, if the broken event is in one.
    outer: Option<Layout>,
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
    pub(super) fn new(
        mut layout: Layout,
        outer: Option<Layout>,
        broken: &[u8],
        skipping: bool,
    ) -> Self {
        let mut indent = Indent::MID_LINE;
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
        Self { layout, outer, indent, previous: None, previous_token: None, skipping }
    }

    /// Consumes the window up to the next event or wrapper. `None` if neither has arrived.
    pub(super) fn find_next(&mut self, window: &mut Window) -> Option<Found> {
        while let Some((&byte, after)) = window.rest().split_first() {
            if byte == b'{' {
                let outer = self.outer.map(|layout| (layout, Found::Wrapper));
                for (layout, found) in [(self.layout, Found::Event)].into_iter().chain(outer) {
                    match self.starts_value(&layout, after.first()) {
                        Some(true) => return Some(found),
                        None if !window.ended => return None,
                        _ => {}
                    }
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
        None
    }

    /// What the search passed over, given where it found an event.
    pub(super) fn skipped(&self, next_event: Option<Position>) -> Option<Skipped> {
        self.skipping.then(|| next_event.map_or(Skipped::ToTheEnd, Skipped::Until))
    }

    /// Judges a `{`. `None` if that takes the byte after it, and there is none yet.
    fn starts_value(&self, layout: &Layout, next: Option<&u8>) -> Option<bool> {
        match (layout, self.indent.width()) {
            (Layout::TopLevel { .. }, Some(indent)) => Some(
                layout.fits(indent) && !matches!(self.previous_token, Some(b',' | b':' | b'[')),
            ),
            (Layout::TopLevel { .. }, None) if self.previous == Some(b'}') => {
                next.map(|&next| next == b'"')
            }
            (Layout::Array { .. }, Some(indent)) => Some(layout.fits(indent)),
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
    pub(super) const MID_LINE: Self = Self(None);

    fn pass(&mut self, byte: u8) {
        self.0 = match byte {
            b'\n' => Some(0),
            _ if is_space(byte) => self.0.map(|width| width + 1),
            _ => None,
        };
    }

    /// Consumes whitespace and, if a token follows, returns its first byte and its indentation.
    pub(super) fn next_token(&mut self, window: &mut Window) -> Option<(u8, Option<usize>)> {
        let spaces = window.rest().iter().take_while(|&&byte| is_space(byte));
        window.skip(spaces.inspect(|&&byte| self.pass(byte)).count());
        Some((*window.rest().first()?, self.0.take()))
    }

    /// `None` once the line has something besides whitespace.
    fn width(&self) -> Option<usize> {
        self.0
    }
}
