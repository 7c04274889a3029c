//! `Format::Auto`: telling lines from JSON by the first value.
//!
//! | The input starts with | Format |
//! |---|---|
//! | `[`, then `{`, `]` or a newline | JSON |
//! | an object over several lines, or one with another on its line | JSON |
//! | any other object | lines |
//! | a broken object | JSON if `}{"` follows on its line, or the next is indented or starts with `"` |
//! | anything else, such as a line of a log | lines |

use memchr::memchr;
use shiwake_scanner::{Isa, Split};

use super::Format;
use super::extent::Extent;
use super::window::{Window, is_space};

/// It leaves the input for the framer that it picks, but for a first event that would have to wait.
pub(super) struct Detector {
    isa: Isa,
    stage: Stage,
    /// How far into the window the stage has looked. In `Object`, where the object starts.
    at: usize,
}

enum Stage {
    Start,
    AfterBracket,
    Object(Extent),
    /// The first line holds a whole object, which ends at `end`.
    AfterObject {
        start: usize,
        end: usize,
    },
    /// The first object has been emitted, and its line goes on.
    AfterEvent,
    BrokenLine,
    SecondLine,
}

impl Detector {
    pub(super) fn new(isa: Isa) -> Self {
        Self { isa, stage: Stage::Start, at: 0 }
    }

    /// `None` if it takes more input to tell.
    pub(super) fn detect(&mut self, window: &mut Window) -> Option<Format> {
        let (visible, too_large) = window.within_limit();
        if let Some(format) = self.look(visible, window.ended && !too_large) {
            return Some(format);
        }
        if let Stage::AfterObject { start, end } = self.stage {
            // In either format this object is the first event, and a live pipe wants its result.
            window.skip(start);
            window.emit(end - start);
            (self.stage, self.at) = (Stage::AfterEvent, 0);
            return self.detect(window);
        }
        if too_large { Some(Format::Json) } else { window.ended.then_some(Format::Lines) }
    }

    fn look(&mut self, bytes: &[u8], ended: bool) -> Option<Format> {
        let is_blank = |byte| is_space(byte) && byte != b'\n';
        loop {
            self.stage = match &mut self.stage {
                Stage::Start => match self.pass(bytes, is_space)? {
                    b'[' => {
                        self.at += 1;
                        Stage::AfterBracket
                    }
                    b'{' => Stage::Object(Extent::starting_with(b'{', self.isa)?),
                    _ => return Some(Format::Lines),
                },
                Stage::AfterBracket => {
                    return Some(json_if(b"{]\n".contains(&self.pass(bytes, is_blank)?)));
                }
                Stage::Object(extent) => {
                    let start = self.at;
                    let (len, whole) = match extent.measure(&bytes[start..], ended) {
                        Split::End(len) => (len, true),
                        Split::Broken(len) => (len, false),
                        Split::Open(_) => return None,
                    };
                    let newline = memchr(b'\n', &bytes[start..start + len]);
                    self.at += newline.unwrap_or(len);
                    match (whole, newline) {
                        (true, Some(_)) => return Some(Format::Json),
                        (true, None) => Stage::AfterObject { start, end: self.at },
                        (false, _) => Stage::BrokenLine,
                    }
                }
                Stage::AfterObject { .. } => {
                    return (self.pass(bytes, is_blank)? == b'\n').then_some(Format::Lines);
                }
                Stage::AfterEvent => {
                    return Some(json_if(self.pass(bytes, is_blank)? == b'{'));
                }
                Stage::BrokenLine => loop {
                    match bytes[self.at..] {
                        [b'\n', ..] => break Stage::SecondLine,
                        [b'}', b'{', b'"', ..] => return Some(Format::Json),
                        [] | [b'}'] | [b'}', b'{'] => return None,
                        _ => self.at += 1,
                    }
                },
                Stage::SecondLine => {
                    let first = self.pass(bytes, |byte| byte == b'\n' || byte == b'\r')?;
                    return Some(json_if(is_space(first) || first == b'"'));
                }
            };
        }
    }

    /// Passes the bytes that `skips` accepts, and returns the one after them.
    fn pass(&mut self, bytes: &[u8], skips: impl Fn(u8) -> bool) -> Option<u8> {
        self.at += bytes[self.at..].iter().take_while(|&&byte| skips(byte)).count();
        bytes.get(self.at).copied()
    }
}

fn json_if(condition: bool) -> Format {
    if condition { Format::Json } else { Format::Lines }
}
