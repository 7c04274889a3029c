//! Objects that hold an array of events, such as CloudTrail's `{"Records":[…]}`.
//!
//! A wrapper may be larger than memory, so it is read token by token. Only the objects on the way
//! to the array are entered. Every other value is checked whole, and passed over.

use std::sync::Arc;

use shiwake_scanner::{Isa, Scanner, Split};

use super::extent::Extent;
use super::json::{Json, refuse, syntax};
use super::recover::{Indent, Layout};
use super::window::Window;
use super::{InvalidEvent, Position};
use crate::{EventErrorKind, Limits};

pub(super) struct Wrapper {
    /// Keys joined by dots.
    path: Arc<str>,
    isa: Isa,
    scanner: Scanner,
    /// A key or value, made into an object for the scanner.
    scratch: Vec<u8>,
    next: Next,
    /// For each open object, how many bytes of `path` lead to it.
    open: Vec<usize>,
    /// The key or value that has partly arrived.
    token: Option<Extent>,
    indent: Indent,
    start: Position,
    has_array: bool,
}

enum Next {
    KeyOrEnd,
    Key,
    Colon(Member),
    Value(Member),
    Events(Json),
    CommaOrEnd,
}

/// What a key says about its value.
#[derive(Clone, Copy)]
enum Member {
    Array,
    /// An object that this many bytes of the path lead to.
    OnTheWay(usize),
    Other,
}

/// Why [`Wrapper::cut`] returned.
pub(super) enum Pause {
    NeedsInput,
    /// The wrapper has ended, or has been given up at the start of the next.
    Done,
    /// The wrapper is broken at the start of the window.
    Broken(EventErrorKind),
}

impl Wrapper {
    pub(super) fn new(path: Arc<str>, limits: Limits, isa: Isa) -> Self {
        let room_for_scratch = Limits { max_bytes: usize::MAX, ..limits };
        Self {
            path,
            isa,
            scanner: Scanner::with(room_for_scratch, isa),
            scratch: Vec::new(),
            next: Next::KeyOrEnd,
            open: Vec::new(),
            token: None,
            indent: Indent::MID_LINE,
            start: Position::default(),
            has_array: false,
        }
    }

    /// Consumes the `{` of a wrapper.
    pub(super) fn begin(&mut self, window: &mut Window) {
        (self.next, self.token, self.has_array) = (Next::KeyOrEnd, None, false);
        (self.start, self.indent) = (window.locate(0), Indent::MID_LINE);
        self.open.clear();
        self.open.push(0);
        window.skip(1);
    }

    /// Emits the events that have arrived. `layout` tells where the next wrapper would start.
    pub(super) fn cut(&mut self, window: &mut Window, layout: Layout) -> Pause {
        loop {
            if let Err(pause) = self.step(window, layout) {
                return pause;
            }
        }
    }

    fn step(&mut self, window: &mut Window, layout: Layout) -> Result<(), Pause> {
        if let Next::Events(events) = &mut self.next {
            events.cut_array(window)?;
            self.next = Next::CommaOrEnd;
        }
        let (byte, indent) = match self.indent.next_token(window) {
            Some(token) => token,
            None if window.ended => return Err(broken("the text ends before the wrapper's `}`")),
            None => return Err(Pause::NeedsInput),
        };
        if byte == b'{'
            && !matches!(self.next, Next::Value(_))
            && indent.is_some_and(|indent| layout.fits(indent))
        {
            refuse(window, "the wrapper before this one lacks its `}`");
            return Err(Pause::Done);
        }
        let len;
        (self.next, len) = match (&self.next, byte) {
            (Next::KeyOrEnd | Next::CommaOrEnd, b'}') => return self.close(window),
            (Next::KeyOrEnd | Next::Key, b'"') => {
                let (len, member) = self.check_token(window, b"{", b":0}")?;
                (Next::Colon(member), len)
            }
            (Next::KeyOrEnd | Next::Key, _) => return Err(broken("expected a key")),
            (&Next::Colon(member), b':') => (Next::Value(member), 1),
            (Next::Colon(_), _) => return Err(broken("expected `:`")),
            (Next::Value(Member::Array), b'[') => {
                self.has_array = true;
                (Next::Events(Json::in_wrapper(self.isa, layout)), 1)
            }
            (&Next::Value(Member::OnTheWay(passed)), b'{') => {
                self.open.push(passed);
                (Next::KeyOrEnd, 1)
            }
            (Next::Value(_), _) => (Next::CommaOrEnd, self.check_token(window, b"{\"\":", b"}")?.0),
            (_, b',') => (Next::Key, 1),
            _ => return Err(broken("expected `,` or `}`")),
        };
        window.skip(len);
        Ok(())
    }

    fn close(&mut self, window: &mut Window) -> Result<(), Pause> {
        window.skip(1);
        self.open.pop();
        self.next = Next::CommaOrEnd;
        if !self.open.is_empty() {
            return Ok(());
        }
        if !self.has_array {
            let cause = format_args!("this object has no array at {:?}", self.path);
            window.refuse(InvalidEvent::other(cause, self.start));
        }
        Err(Pause::Done)
    }

    /// Validates the key or value that starts the window, which `before` and `after` make into an
    /// object. Returns its length, and what that object's key says.
    fn check_token(
        &mut self,
        window: &mut Window,
        before: &[u8],
        after: &[u8],
    ) -> Result<(usize, Member), Pause> {
        let (text, too_large) = window.within_limit();
        let extent = self.token.take().or_else(|| Extent::starting_with(text[0], self.isa));
        let mut extent = extent.ok_or_else(|| broken("expected value"))?;
        let len = match extent.measure(text, window.ended && !too_large) {
            Split::End(len) => len,
            // Here a number or literal may end at a `}`.
            Split::Broken(at) if !b"{[\"".contains(&text[0]) => at,
            Split::Broken(at) => text.len().min(at + 1),
            Split::Open(_) if too_large => {
                let limit = window.limits.max_bytes;
                return Err(Pause::Broken(EventErrorKind::TooLarge { limit }));
            }
            Split::Open(_) => {
                self.token = Some(extent);
                return Err(Pause::NeedsInput);
            }
        };

        self.scratch.clear();
        for part in [before, &text[..len], after] {
            self.scratch.extend_from_slice(part);
        }
        let document = self.scanner.scan(&self.scratch).map_err(|error| {
            window.skip(error.offset().saturating_sub(before.len()).min(len - 1));
            Pause::Broken(error.kind().clone())
        })?;
        let key = document.root().members().next().map(|(key, _)| key).unwrap_or_default();
        let passed = self.open.last().copied().unwrap_or_default();
        let member = match self.path[passed..].strip_prefix(&*key) {
            Some("") => Member::Array,
            Some(rest) if rest.starts_with('.') => Member::OnTheWay(passed + key.len() + 1),
            _ => Member::Other,
        };
        Ok((len, member))
    }
}

fn broken(cause: &str) -> Pause {
    Pause::Broken(syntax(cause))
}
