//! Finding the end of one JSON value of any kind, as its bytes arrive.

use shiwake_scanner::{Isa, Split, Splitter};

use super::window::is_space;

pub(super) struct Extent {
    shape: Shape,
    /// How many bytes of the value need no second look.
    passed: usize,
}

/// Only objects are events. The others are measured so that each is refused alone.
enum Shape {
    Brackets(Splitter),
    String { escaped: bool },
    Word,
}

impl Extent {
    /// `None` if `first` is punctuation that starts no value.
    #[inline]
    pub(super) fn starting_with(first: u8, isa: Isa) -> Option<Self> {
        let (shape, passed) = match first {
            b'{' => (Shape::Brackets(Splitter::object(isa)), 0),
            b'[' => (Shape::Brackets(Splitter::array(isa)), 0),
            b'"' => (Shape::String { escaped: false }, 1),
            b'}' | b']' | b',' | b':' => return None,
            _ => (Shape::Word, 1),
        };
        Some(Self { shape, passed })
    }

    /// Looks on through `value`, which starts where it did in the last call. `ended` says that no
    /// input follows it.
    #[inline]
    pub(super) fn measure(&mut self, value: &[u8], ended: bool) -> Split {
        let fresh = &value[self.passed..];
        let split = match &mut self.shape {
            Shape::Brackets(splitter) => splitter.split(fresh),
            Shape::String { escaped } => split_string(fresh, escaped),
            Shape::Word => split_word(fresh, ended),
        };
        match split {
            Split::End(len) => Split::End(self.passed + len),
            Split::Broken(at) => Split::Broken(self.passed + at),
            Split::Open(_) if ended => Split::Broken(value.len()),
            Split::Open(len) => {
                self.passed += len;
                Split::Open(self.passed)
            }
        }
    }

    /// Notes that the next call's `value` will lack the bytes that `Split::Open` counted.
    pub(super) fn forget_passed(&mut self) {
        self.passed = 0;
    }
}

fn split_string(bytes: &[u8], escaped: &mut bool) -> Split {
    for (at, &byte) in bytes.iter().enumerate() {
        match byte {
            b'\n' => return Split::Broken(at),
            b'"' if !*escaped => return Split::End(at + 1),
            _ => *escaped = byte == b'\\' && !*escaped,
        }
    }
    Split::Open(bytes.len())
}

fn split_word(bytes: &[u8], ended: bool) -> Split {
    let stops = |byte: &u8| is_space(*byte) || b",]{}[\":".contains(byte);
    match bytes.iter().position(stops) {
        // Most likely the tail of an event whose head is missing.
        Some(at) if b"}[\":".contains(&bytes[at]) => Split::Broken(at),
        Some(at) => Split::End(at),
        None if ended => Split::End(bytes.len()),
        None => Split::Open(bytes.len()),
    }
}
