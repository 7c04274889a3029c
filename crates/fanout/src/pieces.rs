//! Writing events from where they lie, without gathering them first.

use std::io::{self, ErrorKind, IoSlice, Write};

/// Adds `part` of `buffer`, joined to the last piece if it follows that: large pieces write faster.
#[inline]
pub(crate) fn add_piece<'a>(pieces: &mut Vec<&'a [u8]>, part: &'a [u8], buffer: &'a [u8]) {
    if let Some(last) = pieces.last_mut()
        && last.as_ptr_range().end == part.as_ptr()
        && let Some(start) = last.as_ptr().addr().checked_sub(buffer.as_ptr().addr())
    {
        *last = &buffer[start..start + last.len() + part.len()];
    } else {
        pieces.push(part);
    }
}

/// `part` of `buffer`, and the byte after it.
#[inline]
pub(crate) fn with_next_byte<'a>(part: &[u8], buffer: &'a [u8]) -> Option<&'a [u8]> {
    let start = part.as_ptr().addr().checked_sub(buffer.as_ptr().addr())?;
    buffer.get(start..=start + part.len())
}

/// [`Write::write_all`] for text in pieces.
///
/// # Errors
///
/// The first of `out`'s. Some of the text may have been written.
pub fn write_pieces(mut out: impl Write, mut pieces: &mut [IoSlice<'_>]) -> io::Result<()> {
    while !pieces.is_empty() {
        match out.write_vectored(pieces) {
            Ok(0) => return Err(ErrorKind::WriteZero.into()),
            Ok(written) => IoSlice::advance_slices(&mut pieces, written),
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}
