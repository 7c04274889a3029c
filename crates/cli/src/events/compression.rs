//! gzip and zstd, told by their first bytes.
//!
//! The libraries' own readers drop what they had decoded in the call that meets damage. That may be
//! thousands of good events, so [`Decompressed`] drives the decoders itself.

use std::io::{self, BufRead, BufReader, ErrorKind, Read};
use std::path::Path;

use flate2::{Decompress, FlushDecompress};
use zstd::stream::raw::{self, Operation};

use super::head::Head;

/// It is cleared for each file, and exports often come as thousands of small ones.
const BUFFER_BYTES: usize = 32 << 10;

/// Firehose may compress what CloudWatch Logs has compressed already.
const MOST_LAYERS: usize = 2;

/// Files that would otherwise give a flood of invalid events, by their first bytes.
const UNREADABLE: [(&[u8], &str); 10] = [
    (b"PK\x03\x04", "a zip archive; unpack it first"),
    (b"BZh", "compressed with bzip2; pipe it through bzcat"),
    (b"\xfd7zXZ", "compressed with xz; pipe it through xzcat"),
    (b"\x04\x22\x4d\x18", "compressed with lz4; pipe it through lz4cat"),
    (b"PAR1", "Parquet, not JSON"),
    (b"\xff\xfe\0\0", "UTF-32; save it as UTF-8"),
    (b"{\0", NO_MARK),
    (b"[\0", NO_MARK),
    (b"\0{", NO_MARK),
    (b"\0[", NO_MARK),
];
const NO_MARK: &str = "UTF-16 with no byte order mark; save it as UTF-8";

/// `input`, decompressed if it is compressed.
pub(super) fn unpack<'a>(input: impl Read + Send + 'a) -> io::Result<impl Read + Send + 'a> {
    let mut head = Head::new(Box::new(input) as Box<dyn Read + Send + 'a>);
    for _ in 0..MOST_LAYERS {
        head = Head::new(if head.has_at(0, b"\x1f\x8b")? {
            Box::new(Decompressed::new(head.rewind(), Gzip::new()))
        } else if head.has_at(0, b"\x28\xb5\x2f\xfd")? || head.has_at(0, b"\x50\x2a\x4d\x18")? {
            Box::new(Decompressed::new(head.rewind(), Zstd::new()?))
        } else {
            break;
        });
    }
    let unreadable = |what| io::Error::new(ErrorKind::InvalidData, format!("this is {what}"));
    for (start, what) in UNREADABLE {
        if head.has_at(0, start)? {
            return Err(unreadable(what));
        }
    }
    if matches!(head.seen().get(257..263), Some(b"ustar\0" | b"ustar ")) && head.seen().contains(&0)
    {
        return Err(unreadable("a tar archive; unpack it first"));
    }
    Ok(head.rewind())
}

/// `path` without the extension that a compressor adds.
pub(super) fn inner_name(path: &Path) -> &Path {
    let extension = path.extension().unwrap_or_default();
    match ["gz", "gzip", "zst", "zstd"].iter().any(|known| extension.eq_ignore_ascii_case(known)) {
        true => path.file_stem().map_or(path, Path::new),
        false => path,
    }
}

trait Decoder {
    const NAME: &str;

    fn step(&mut self, input: &[u8], output: &mut [u8]) -> Step;

    /// Whether the input may end here. A file may hold many streams, one after another.
    fn is_between_streams(&self) -> bool;
}

#[derive(Default)]
struct Step {
    read: usize,
    written: usize,
    damage: Option<String>,
}

struct Decompressed<R, D> {
    input: BufReader<R>,
    decoder: D,
    offset: u64,
    /// Held back until the output before it has been given out.
    damage: Option<String>,
}

impl<R: Read, D: Decoder> Decompressed<R, D> {
    fn new(input: R, decoder: D) -> Self {
        let input = BufReader::with_capacity(BUFFER_BYTES, input);
        Self { input, decoder, offset: 0, damage: None }
    }

    fn error(&self, what: &str) -> io::Error {
        let message = format!("after {} bytes of {} data: {what}", self.offset, D::NAME);
        io::Error::new(ErrorKind::InvalidData, message)
    }
}

impl<R: Read, D: Decoder> Read for Decompressed<R, D> {
    fn read(&mut self, output: &mut [u8]) -> io::Result<usize> {
        let mut filled = 0;
        while filled < output.len() && self.damage.is_none() {
            let step = self.decoder.step(self.input.buffer(), &mut output[filled..]);
            self.input.consume(step.read);
            self.offset += step.read as u64;
            filled += step.written;
            self.damage = step.damage;
            if step.read + step.written > 0 || self.damage.is_some() {
                continue;
            }
            // Reading more may block, so what is ready goes first.
            if filled > 0 {
                break;
            }
            if self.input.fill_buf()?.is_empty() {
                return match self.decoder.is_between_streams() {
                    true => Ok(0),
                    false => Err(self.error("the file is cut short")),
                };
            }
        }
        match &self.damage {
            Some(cause) if filled == 0 => Err(self.error(&format!("cannot decompress: {cause}"))),
            _ => Ok(filled),
        }
    }
}

/// `None` between members.
struct Gzip(Option<Decompress>);

impl Gzip {
    fn new() -> Self {
        Self(None)
    }
}

impl Decoder for Gzip {
    const NAME: &str = "gzip";

    fn step(&mut self, input: &[u8], output: &mut [u8]) -> Step {
        const WINDOW_BITS: u8 = 15;
        if self.0.is_none() && input.is_empty() {
            return Step::default();
        }
        let member = self.0.get_or_insert_with(|| Decompress::new_gzip(WINDOW_BITS));
        let (read, written) = (member.total_in(), member.total_out());
        let status = member.decompress(input, output, FlushDecompress::None);
        let (read, written) = (member.total_in() - read, member.total_out() - written);
        if matches!(status, Ok(flate2::Status::StreamEnd)) {
            self.0 = None;
        }
        let damage = status.err().map(|error| error.message().unwrap_or("corrupt data").into());
        Step { read: read as usize, written: written as usize, damage }
    }

    fn is_between_streams(&self) -> bool {
        self.0.is_none()
    }
}

/// A call that fails does not say what it wrote. So each call gets one block at most, and none if
/// output is still waiting.
struct Zstd {
    decoder: raw::Decoder<'static>,
    /// The bytes of the next block and of the header after it. Zero between frames.
    wanted: usize,
    may_hold_output: bool,
}

impl Zstd {
    fn new() -> io::Result<Self> {
        Ok(Self { decoder: raw::Decoder::new()?, wanted: 0, may_hold_output: false })
    }
}

impl Decoder for Zstd {
    const NAME: &str = "zstd";

    fn step(&mut self, input: &[u8], output: &mut [u8]) -> Step {
        const BLOCK_HEADER: usize = 3;
        let most = self.wanted.saturating_sub(BLOCK_HEADER).max(1);
        let len = if self.may_hold_output { 0 } else { input.len().min(most) };
        match self.decoder.run_on_buffers(&input[..len], output) {
            Ok(raw::Status { remaining, bytes_read: read, bytes_written: written }) => {
                self.may_hold_output = written == output.len();
                if read + written > 0 {
                    self.wanted = remaining;
                }
                Step { read, written, damage: None }
            }
            Err(error) => Step { damage: Some(error.to_string()), ..Step::default() },
        }
    }

    fn is_between_streams(&self) -> bool {
        self.wanted == 0
    }
}
