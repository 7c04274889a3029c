//! Turning a user's file into UTF-8.

use std::io::Read;

use encoding_rs_io::DecodeReaderBytesBuilder;

/// Drops a byte order mark, and converts UTF-16 that starts with one. Other bytes pass unchanged,
/// so that invalid UTF-8 is reported later and not replaced here.
///
/// ```
/// let text = std::io::read_to_string(shiwake_config::decode(&b"\xff\xfe{\0}\0"[..]))?;
/// assert_eq!(text, "{}");
/// # Ok::<(), std::io::Error>(())
/// ```
pub fn decode<R: Read>(input: R) -> impl Read {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input)
}
