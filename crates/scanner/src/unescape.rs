//! Decodes the escapes of a JSON string.

/// Decodes `content`, a string without its quotes, into the start of `out`, and returns the length.
/// Half a surrogate pair reads as U+FFFD. The escapes must have been validated, or the text is unspecified.
///
/// ```
/// let mut out = [0; 9];
/// let len = shiwake_scanner::unescape(br"a\n\u00e9", &mut out);
/// assert_eq!(&out[..len], "a\né".as_bytes());
/// ```
///
/// # Panics
/// If `out` is shorter than `content`.
pub fn unescape(mut content: &[u8], out: &mut [u8]) -> usize {
    let mut len = 0;
    loop {
        let byte = match content {
            [b'\\', b'u', _, _, _, _, ..] => {
                let character;
                (character, content) = code_point(content);
                len += character.encode_utf8(&mut out[len..]).len();
                continue;
            }
            [b'\\', name, rest @ ..] => {
                content = rest;
                match name {
                    b'b' => 0x08,
                    b'f' => 0x0c,
                    b'n' => b'\n',
                    b'r' => b'\r',
                    b't' => b'\t',
                    itself => *itself,
                }
            }
            [byte, rest @ ..] => {
                content = rest;
                *byte
            }
            [] => return len,
        };
        out[len] = byte;
        len += 1;
    }
}

/// Reads one `\uXXXX`, or two if they are a surrogate pair.
#[inline]
fn code_point(content: &[u8]) -> (char, &[u8]) {
    let (code, len) = match (code_unit(content), code_unit(&content[6..])) {
        (Some(high @ 0xd800..0xdc00), Some(low @ 0xdc00..0xe000)) => {
            (Some(0x10000 + ((high - 0xd800) << 10) + (low - 0xdc00)), 12)
        }
        (unit, _) => (unit, 6),
    };
    (code.and_then(char::from_u32).unwrap_or(char::REPLACEMENT_CHARACTER), &content[len..])
}

#[inline]
fn code_unit(content: &[u8]) -> Option<u32> {
    let digits: &[u8; 4] = content.strip_prefix(b"\\u")?.first_chunk()?;
    // Bit 6 tells a letter from a decimal digit.
    let value = |digit: u8| u32::from((digit & 0xf) + 9 * (digit >> 6 & 1));
    Some(digits.iter().fold(0, |unit, &digit| unit << 4 | value(digit)))
}
