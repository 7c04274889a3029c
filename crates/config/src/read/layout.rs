//! Telling the forms of a rules file apart.

use std::path::Path;

use super::DOCUMENT_KEYS;

/// How much of a file is looked at.
pub(super) const HEAD_BYTES: u64 = 4096;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Layout {
    Lines,
    Json,
    Yaml,
}

impl Layout {
    /// By the extension, and else by how the text starts: `.json` is often used for lines, and a
    /// pipe has no name.
    pub(super) fn of(path: &Path, head: &[u8]) -> Self {
        match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("yaml" | "yml") => return Self::Yaml,
            Some("jsonl" | "ndjson") => return Self::Lines,
            _ => {}
        }
        let head = String::from_utf8_lossy(head);
        let first = head.trim_start().lines().next().unwrap_or_default().trim_end();
        let starts_with_key = |text: &str, end: char| {
            DOCUMENT_KEYS
                .iter()
                .filter_map(|key| text.strip_prefix(key))
                .any(|rest| rest.starts_with(end))
        };
        let first_key =
            first.strip_prefix('{').and_then(|rest| rest.trim_start().strip_prefix('"'));
        if first == "{"
            || first.starts_with('[')
            || first_key.is_some_and(|key| starts_with_key(key, '"'))
        {
            Self::Json
        } else if first.starts_with(['#', '-', '%']) || starts_with_key(first, ':') {
            Self::Yaml
        } else {
            Self::Lines
        }
    }
}
