//! Framing of `Format::Json`: values one after another, and arrays of them.
//!
//! An event ends where its braces balance. Most faults leave them balanced, and are the matcher's to
//! find. A fault that puts the count in doubt is reported here, and [`Recovery`] finds the next event.

use std::mem;

use shiwake_scanner::{Isa, Scanner, Split};

use super::extent::Extent;
use super::position::Locator;
use super::recover::{Indent, Layout, Recovery};
use super::window::{Window, is_space};
use super::{InvalidEvent, Position};
use crate::EventErrorKind;

pub(super) struct Json {
    isa: Isa,
    state: State,
    place: Place,
    indent: Indent,
    /// The indentation of the last event that was first on its line.
    margin: Option<usize>,
    /// The furthest place at which an event was found broken.
    furthest_break: Position,
}

#[derive(Default)]
enum State {
    #[default]
    BetweenValues,
    InValue(Extent),
    /// In a value that has been refused for its size.
    Dropping(Extent),
    Recovering(Recovery, InvalidEvent),
}

/// What came last, outside any event.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    TopLevel,
    ArrayStart,
    Element,
    Comma,
}

impl Json {
    pub(super) fn new(isa: Isa) -> Self {
        Self {
            isa,
            state: State::default(),
            place: Place::TopLevel,
            indent: Indent::default(),
            margin: None,
            furthest_break: Position::default(),
        }
    }

    pub(super) fn cut(&mut self, window: &mut Window) {
        loop {
            let went_on = match mem::take(&mut self.state) {
                State::BetweenValues => self.between_values(window),
                State::InValue(extent) => self.in_value(window, extent),
                State::Dropping(extent) => self.drop_value(window, extent),
                State::Recovering(recovery, invalid) => self.recover(window, recovery, invalid),
            };
            if !went_on {
                return;
            }
        }
    }

    // Each step sets the next state, and returns false if it needs more input.

    fn between_values(&mut self, window: &mut Window) -> bool {
        let spaces = window.rest().iter().take_while(|&&byte| is_space(byte));
        window.skip(spaces.inspect(|&&byte| self.indent.pass(byte)).count());
        let Some(&byte) = window.rest().first() else {
            if window.ended && self.place != Place::TopLevel {
                refuse(window, "the input ends before the `]` of its array of events");
            }
            return false;
        };
        let indent = self.indent.width();
        self.indent.pass(byte);

        self.place = match (self.place, byte) {
            (Place::TopLevel, b'[') => {
                self.margin = None;
                Place::ArrayStart
            }
            (Place::Element, b',') => Place::Comma,
            (Place::ArrayStart | Place::Element, b']') => Place::TopLevel,
            (Place::ArrayStart | Place::Comma, b',') => {
                refuse(window, "expected an event, found `,`");
                Place::Comma
            }
            (Place::Comma, b']') => {
                refuse(window, "expected an event after `,`, found `]`");
                Place::TopLevel
            }
            _ => return self.begin_value(window, byte, indent),
        };
        window.skip(1);
        true
    }

    fn begin_value(&mut self, window: &mut Window, first: u8, indent: Option<usize>) -> bool {
        const NO_COMMA: &str = "expected `,` or `]` after an event";
        if self.place == Place::Element {
            if first != b'{' {
                return self.break_here(window, NO_COMMA);
            }
            refuse(window, NO_COMMA);
        }
        let Some(extent) = Extent::starting_with(first, self.isa) else {
            let cause = format!("expected an event, found `{}`", char::from(first));
            return self.break_here(window, &cause);
        };
        if first == b'{' {
            self.margin = indent.or(self.margin);
        }
        if self.place != Place::TopLevel {
            self.place = Place::Element;
        }
        self.in_value(window, extent)
    }

    #[inline]
    fn in_value(&mut self, window: &mut Window, mut extent: Extent) -> bool {
        let rest = window.rest();
        // Looking no further than the limit makes the verdict the same for reads of any size.
        let limit = window.limits.max_bytes;
        let visible = &rest[..rest.len().min(limit.saturating_add(1))];
        let too_large = visible.len() > limit;
        match extent.measure(visible, window.ended && !too_large) {
            Split::End(len) if len <= limit => window.emit(len),
            Split::End(len) => {
                window.refuse_as_too_large();
                window.skip(len);
            }
            Split::Broken(at) => return self.diagnose(window, at),
            Split::Open(_) if too_large => {
                window.refuse_as_too_large();
                self.state = State::Dropping(extent);
            }
            Split::Open(_) => {
                self.state = State::InValue(extent);
                return false;
            }
        }
        true
    }

    fn drop_value(&mut self, window: &mut Window, mut extent: Extent) -> bool {
        match extent.measure(window.rest(), window.ended) {
            Split::End(len) => {
                window.skip(len);
                true
            }
            Split::Broken(at) => {
                window.skip(at);
                self.break_here(window, "the oversized event is broken here")
            }
            Split::Open(len) => {
                window.skip(len);
                extent.forget_passed();
                self.state = State::Dropping(extent);
                false
            }
        }
    }

    /// Finds the first fault of a value that is known to have one at or before `broken_at`.
    #[cold]
    fn diagnose(&mut self, window: &mut Window, broken_at: usize) -> bool {
        let rest = window.rest();
        let value = rest.get(..=broken_at).unwrap_or_else(|| rest.trim_ascii_end());
        let value = &value[..value.len().min(window.limits.max_bytes)];
        let (kind, fault_at) = match Scanner::with(window.limits, self.isa).scan(value) {
            Err(error) => (error.kind().clone(), error.offset().min(broken_at)),
            Ok(_) => (EventErrorKind::Syntax("the event is broken".into()), broken_at),
        };

        // The next event may start at the fault, before `broken_at`. Going back there each time
        // could take quadratic time, so no byte is gone back over twice.
        let may_go_back = window.locate(0) >= self.furthest_break;
        let position = window.locate(fault_at);
        let break_position = Locator::new(position).locate(&rest[fault_at..], broken_at - fault_at);
        self.furthest_break = self.furthest_break.max(break_position);
        let may_be_event = fault_at > 0 && rest.get(fault_at) == Some(&b'{');
        let after_fault = (fault_at + usize::from(!may_be_event)).min(broken_at);
        let search_from = if may_go_back { after_fault } else { broken_at };

        window.skip(search_from);
        let skipping = !rest[after_fault..search_from].trim_ascii().is_empty();
        let recovery = Recovery::new(self.layout(), &rest[..search_from], skipping);
        self.state = State::Recovering(recovery, InvalidEvent::new(kind, position));
        true
    }

    /// Reports a fault at the start of the window, and looks for the next event from there.
    fn break_here(&mut self, window: &mut Window, cause: &str) -> bool {
        let recovery = Recovery::new(self.layout(), &[], false);
        self.state = State::Recovering(recovery, syntax_error(window, cause));
        true
    }

    fn layout(&self) -> Layout {
        match self.place {
            Place::TopLevel => Layout::TopLevel { margin: self.margin.unwrap_or(0) },
            _ => Layout::Array { margin: self.margin },
        }
    }

    fn recover(
        &mut self,
        window: &mut Window,
        mut recovery: Recovery,
        invalid: InvalidEvent,
    ) -> bool {
        let found = recovery.find_next_event(window);
        if !found && !window.ended {
            self.state = State::Recovering(recovery, invalid);
            return false;
        }
        let skipped = recovery.skipped(found.then(|| window.locate(0)));
        window.refuse(invalid.with_skipped(skipped));
        if self.place != Place::TopLevel {
            self.place = Place::Comma;
        }
        found
    }
}

fn syntax_error(window: &mut Window, cause: &str) -> InvalidEvent {
    InvalidEvent::new(EventErrorKind::Syntax(cause.into()), window.locate(0))
}

fn refuse(window: &mut Window, cause: &str) {
    let invalid = syntax_error(window, cause);
    window.refuse(invalid);
}
