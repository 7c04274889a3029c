//! Showing users' text.

use std::fmt::{self, Display, Write};

/// Shows `text` with its control characters escaped, so that a terminal does not obey them.
///
/// ```
/// assert_eq!(shiwake_compiler::printable("a\nb").to_string(), r"a\nb");
/// ```
pub fn printable(text: impl Display) -> impl Display {
    fmt::from_fn(move |f| write!(Escaping(f), "{text}"))
}

struct Escaping<W>(W);

impl<W: Write> Write for Escaping<W> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        for run in text.split_inclusive(char::is_control) {
            let plain = run.trim_end_matches(char::is_control);
            write!(self.0, "{plain}{}", run[plain.len()..].escape_default())?;
        }
        Ok(())
    }
}
