//! Framing of `Format::Json`: values one after another, and arrays of them.
//!
//! An event ends where its braces balance. Most faults leave them balanced, and are the matcher's to
//! find. A fault that puts the count in doubt is reported here, and [`Recovery`] finds the next event.

use std::mem;

use shiwake_scanner::{Isa, Scanner, Split};

use super::extent::Extent;
use super::position::Locator;
use super::recover::{Found, Indent, Layout, Recovery};
use super::window::Window;
use super::wrapper::{Pause, Wrapper};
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
    /// Set if the values are wrappers, not events.
    wrapper: Option<Box<Wrapper>>,
    /// Set for the array of a wrapper: the layout of the wrappers.
    outer: Option<Layout>,
}

#[derive(Default)]
enum State {
    #[default]
    BetweenValues,
    InValue(Extent),
    InWrapper,
    /// In a value that has been refused for its size.
    Dropping(Extent),
    Recovering(Box<(Recovery, InvalidEvent)>),
    /// A wrapper's array was cut short, and the window starts with the next wrapper.
    AtNextWrapper,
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
            wrapper: None,
            outer: None,
        }
    }

    /// Takes each value for a wrapper, whose array holds the events.
    pub(super) fn unwrapping(wrapper: Wrapper, isa: Isa) -> Self {
        Self { wrapper: Some(Box::new(wrapper)), ..Self::new(isa) }
    }

    /// For the array of a wrapper, from after its `[`. `layout` is that of the wrappers.
    pub(super) fn in_wrapper(isa: Isa, layout: Layout) -> Self {
        Self {
            place: Place::ArrayStart,
            indent: Indent::MID_LINE,
            outer: Some(layout),
            ..Self::new(isa)
        }
    }

    /// Makes ready for another text.
    pub(super) fn restart(&mut self) {
        *self = Self { wrapper: self.wrapper.take(), ..Self::new(self.isa) };
    }

    pub(super) fn cut(&mut self, window: &mut Window) {
        while self.step(window) {}
    }

    /// Cuts up to the `]` of a wrapper's array.
    pub(super) fn cut_array(&mut self, window: &mut Window) -> Result<(), Pause> {
        while self.place != Place::TopLevel {
            if !self.step(window) {
                let is_over = window.ended || matches!(self.state, State::AtNextWrapper);
                return Err(if is_over { Pause::Done } else { Pause::NeedsInput });
            }
        }
        Ok(())
    }

    #[inline]
    fn step(&mut self, window: &mut Window) -> bool {
        match mem::take(&mut self.state) {
            State::BetweenValues => self.between_values(window),
            State::InValue(extent) => self.in_value(window, extent),
            State::InWrapper => self.in_wrapped_value(window),
            State::Dropping(extent) => self.drop_value(window, extent),
            State::Recovering(recovering) => self.recover(window, recovering),
            State::AtNextWrapper => false,
        }
    }

    // Each step sets the next state, and returns false if it needs more input.

    fn between_values(&mut self, window: &mut Window) -> bool {
        let Some((byte, indent)) = self.indent.next_token(window) else {
            if window.ended && self.place != Place::TopLevel {
                refuse(window, "the text ends before the `]` of its array of events");
            }
            return false;
        };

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
                return self.break_here(window, syntax(NO_COMMA));
            }
            refuse(window, NO_COMMA);
            if let Some(outer) = self.outer
                && indent.is_some_and(|indent| outer.fits(indent) && self.margin != Some(indent))
            {
                self.state = State::AtNextWrapper;
                return false;
            }
        }
        let Some(extent) = Extent::starting_with(first, self.isa) else {
            let cause = format!("expected an event, found `{}`", char::from(first));
            return self.break_here(window, syntax(&cause));
        };
        if first == b'{' {
            self.margin = indent.or(self.margin);
        }
        if self.place != Place::TopLevel {
            self.place = Place::Element;
        }
        match &mut self.wrapper {
            Some(wrapper) if first == b'{' => {
                wrapper.begin(window);
                self.in_wrapped_value(window)
            }
            _ => self.in_value(window, extent),
        }
    }

    fn in_wrapped_value(&mut self, window: &mut Window) -> bool {
        let layout = self.layout();
        let Some(wrapper) = &mut self.wrapper else { return true };
        match wrapper.cut(window, layout) {
            Pause::NeedsInput => {
                self.state = State::InWrapper;
                false
            }
            Pause::Done => true,
            Pause::Broken(kind) => self.break_here(window, kind),
        }
    }

    #[inline]
    fn in_value(&mut self, window: &mut Window, mut extent: Extent) -> bool {
        let (visible, too_large) = window.within_limit();
        match extent.measure(visible, window.ended && !too_large) {
            Split::End(len) if len <= window.limits.max_bytes => window.emit(len),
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
                self.break_here(window, syntax("the oversized event is broken here"))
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
            Ok(_) => (syntax("the event is broken"), broken_at),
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
        let recovery = Recovery::new(self.layout(), self.outer, &rest[..search_from], skipping);
        self.state = State::Recovering(Box::new((recovery, InvalidEvent::new(kind, position))));
        true
    }

    /// Reports a fault at the start of the window, and looks for the next event from there.
    fn break_here(&mut self, window: &mut Window, kind: EventErrorKind) -> bool {
        let recovery = Recovery::new(self.layout(), self.outer, &[], false);
        let invalid = InvalidEvent::new(kind, window.locate(0));
        self.state = State::Recovering(Box::new((recovery, invalid)));
        true
    }

    fn layout(&self) -> Layout {
        match self.place {
            Place::TopLevel => Layout::TopLevel { margin: self.margin.unwrap_or(0) },
            _ => Layout::Array { margin: self.margin },
        }
    }

    fn recover(&mut self, window: &mut Window, mut search: Box<(Recovery, InvalidEvent)>) -> bool {
        let found = search.0.find_next(window);
        if found.is_none() && !window.ended {
            self.state = State::Recovering(search);
            return false;
        }
        let (recovery, invalid) = *search;
        let resumes_at = (found.is_some() || window.is_line).then(|| window.locate(0));
        window.refuse(invalid.with_skipped(recovery.skipped(resumes_at)));
        if self.place != Place::TopLevel {
            self.place = Place::Comma;
        }
        if found == Some(Found::Wrapper) {
            self.state = State::AtNextWrapper;
        }
        found == Some(Found::Event)
    }
}

pub(super) fn syntax(cause: &str) -> EventErrorKind {
    EventErrorKind::Syntax(cause.into())
}

pub(super) fn refuse(window: &mut Window, cause: &str) {
    let position = window.locate(0);
    window.refuse(InvalidEvent::new(syntax(cause), position));
}
