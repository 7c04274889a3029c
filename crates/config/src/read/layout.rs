//! Telling the syntaxes of a rules file apart.

use std::io::{self, BufRead};
use std::path::Path;

use crate::paths::extension;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Layout {
    Lines,
    Json,
    Yaml,
}

/// Reads up to the end of the second line that is not blank.
pub(super) fn read_head(input: &mut impl BufRead) -> io::Result<Vec<u8>> {
    let (mut head, mut lines) = (Vec::new(), 0);
    while lines < 2 {
        let start = head.len();
        if input.read_until(b'\n', &mut head)? == 0 {
            break;
        }
        lines += usize::from(!head[start..].trim_ascii().is_empty());
    }
    Ok(head)
}

/// Why a file cannot be read at all, if its start shows that.
pub(super) fn obstacle(path: &Path, head: &[u8]) -> Option<&'static str> {
    match head.trim_ascii_start() {
        _ if extension(path) == "tf" => {
            Some("Terraform's source is not read; give the output of `terraform show -json`")
        }
        [b'`', b'`', b'`', ..] => Some("it starts with a Markdown fence; remove the lines of ```"),
        [b'/', b'/' | b'*', ..] => Some("it starts with a comment, which JSON cannot have"),
        text if text.iter().take(16).any(|&byte| byte < b'\t') => {
            Some("it is not UTF-8 text; unpack it if it is compressed, or save it as UTF-8")
        }
        _ => None,
    }
}

impl Layout {
    /// By the extension, and else by how the text starts: `.json` is often used for lines, and a
    /// pipe has no name.
    pub(super) fn of(path: &Path, head: &[u8]) -> Self {
        let mut lines = head
            .split(|&byte| byte == b'\n')
            .map(<[u8]>::trim_ascii)
            .filter(|line| !line.is_empty());
        let (first, second) = (lines.next().unwrap_or_default(), lines.next());
        let goes_on = |second: &[u8]| {
            first.last().is_some_and(|last| b"{[,:".contains(last))
                || b"\"}],:".contains(&second[0])
        };
        let key_end = first.iter().position(|byte| !byte.is_ascii_alphanumeric() && *byte != b'-');
        let starts_with_key = key_end.is_some_and(|end| end > 0 && first[end] == b':');
        match (extension(path).as_str(), first) {
            ("yaml" | "yml", _) => Self::Yaml,
            (_, b"{" | [b'[', ..]) => Self::Json,
            // Its lines end with a lone CR.
            (_, [b'{', ..]) if first.contains(&b'\r') => Self::Json,
            ("jsonl" | "ndjson", _) => Self::Lines,
            (_, [b'{', ..]) if second.is_none_or(goes_on) => Self::Json,
            (_, [b'#' | b'-' | b'%', ..]) => Self::Yaml,
            _ if starts_with_key => Self::Yaml,
            _ => Self::Lines,
        }
    }
}
