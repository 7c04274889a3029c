//! Regular expressions.
//!
//! Each comes with an *outline*: a wildcard of the literal text that all its matches have. The index
//! of pieces files it under that, so an expression runs only on the few strings that may fit.

mod outline;
mod positions;

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use regex_automata::meta::{Config, Regex};
use regex_automata::nfa::thompson::WhichCaptures;
use regex_syntax::hir::{Class, Hir, HirKind, Look};

use super::{Test, Wildcard};
use crate::HeapSize;
use outline::Outliner;
use positions::Positions;

/// Parsing has no limit of its own, and `\w` alone takes kilobytes.
const MAX_SOURCE_BYTES: usize = 8192;
/// The `regex` crate's default.
const MAX_COMPILED_BYTES: usize = 10 << 20;
/// Up to this many branches of an outermost `|` become tests of their own, each with its outline.
const MOST_BRANCHES: usize = 8;
/// In a longer string, searching for the outline first pays.
const SHORT_TEXT: usize = 512;

#[derive(Debug)]
pub(crate) struct Expression {
    source: Box<str>,
    /// Which part of the source it is, if that was split.
    branch: Option<usize>,
    positions: Option<Positions>,
    regex: Regex,
    pub(crate) outline: Wildcard,
    /// An outline of the string's folded form, if that says more.
    pub(crate) folded_outline: Option<Wildcard>,
}

impl Expression {
    /// Tests of which one accepts a string if `source` is found in it. An error gives the cause.
    pub(crate) fn compile(source: &str) -> Result<Vec<Test>, String> {
        if source.len() > MAX_SOURCE_BYTES {
            return Err(format!("it is longer than {MAX_SOURCE_BYTES} bytes"));
        }
        let hir = regex_syntax::parse(source).map_err(|error| match error {
            regex_syntax::Error::Parse(error) => error.kind().to_string(),
            regex_syntax::Error::Translate(error) => error.kind().to_string(),
            other => other.to_string(),
        })?;
        match ungrouped(&hir).kind() {
            HirKind::Alternation(branches) if branches.len() <= MOST_BRANCHES => {
                let numbered = branches.iter().enumerate();
                numbered.map(|(branch, hir)| Self::test(source, Some(branch), hir)).collect()
            }
            _ => Ok(vec![Self::test(source, None, &hir)?]),
        }
    }

    fn test(source: &str, branch: Option<usize>, hir: &Hir) -> Result<Test, String> {
        let body = Body::of(hir);
        let (outline, is_exact) = Outliner::outline(&body, false);
        if is_exact {
            return Ok(outline.into());
        }
        let config = Config::new()
            .nfa_size_limit(Some(MAX_COMPILED_BYTES))
            .which_captures(WhichCaptures::Implicit)
            .dfa(false)
            .onepass(false)
            // The outline has done a prefilter's work.
            .auto_prefilter(outline.longest_piece() == 0);
        let regex = Regex::builder().configure(config).build_from_hir(hir).map_err(|_| {
            format!("it compiles to more than {} MiB; lower its counts", MAX_COMPILED_BYTES >> 20)
        })?;
        let folded_outline = Some(Outliner::outline(&body, true).0)
            .filter(|folded| folded.longest_piece() > outline.longest_piece());
        let (source, positions) = (source.into(), Positions::new(&body));
        Ok(Test::Expression(Arc::new(Self {
            source,
            branch,
            positions,
            regex,
            outline,
            folded_outline,
        })))
    }

    #[inline(never)]
    pub(crate) fn accepts(&self, text: &[u8]) -> bool {
        match &self.positions {
            Some(positions) if text.len() <= SHORT_TEXT && text.is_ascii() => {
                positions.accepts(text)
            }
            _ => self.outline.accepts(text) && self.regex.is_match(text),
        }
    }

    /// A short string that it is likely to accept.
    pub(crate) fn example(&self) -> String {
        let mut text = Vec::new();
        if let Ok(hir) = regex_syntax::parse(&self.source) {
            let branch = self.branch.and_then(|branch| ungrouped(&hir).kind().subs().get(branch));
            write_example(branch.unwrap_or(&hir), &mut text);
        }
        String::from_utf8_lossy(&text).into()
    }
}

/// An expression without the `^` and `$` around it.
struct Body<'h> {
    parts: &'h [Hir],
    is_at_start: bool,
    is_at_end: bool,
}

impl<'h> Body<'h> {
    fn of(hir: &'h Hir) -> Self {
        let parts = match ungrouped(hir).kind() {
            HirKind::Concat(parts) => parts,
            _ => std::slice::from_ref(hir),
        };
        let after_start = parts.strip_prefix(&[Hir::look(Look::Start)]);
        let parts = after_start.unwrap_or(parts);
        let before_end = parts.strip_suffix(&[Hir::look(Look::End)]);
        let (is_at_start, is_at_end) = (after_start.is_some(), before_end.is_some());
        Self { parts: before_end.unwrap_or(parts), is_at_start, is_at_end }
    }
}

fn ungrouped(hir: &Hir) -> &Hir {
    match hir.kind() {
        HirKind::Capture(group) => ungrouped(&group.sub),
        _ => hir,
    }
}

fn write_example(hir: &Hir, text: &mut Vec<u8>) {
    match hir.kind() {
        HirKind::Literal(literal) => text.extend(&literal.0),
        HirKind::Class(class) => {
            // The first members of a class tend to be control characters.
            let readable = members(class).take(128).find(char::is_ascii_alphanumeric);
            text.extend(String::from_iter(readable.or_else(|| members(class).next())).bytes());
        }
        HirKind::Repetition(repetition) if repetition.min > 0 => {
            let start = text.len();
            write_example(&repetition.sub, text);
            let once = text.split_off(start);
            text.extend(once.repeat(repetition.min as usize));
        }
        HirKind::Capture(group) => write_example(&group.sub, text),
        HirKind::Concat(parts) => parts.iter().for_each(|part| write_example(part, text)),
        HirKind::Alternation(branches) => write_example(&branches[0], text),
        HirKind::Empty | HirKind::Look(_) | HirKind::Repetition(_) => {}
    }
}

fn members(class: &Class) -> Box<dyn Iterator<Item = char> + '_> {
    match class {
        Class::Unicode(class) => Box::new(class.iter().flat_map(|run| run.start()..=run.end())),
        Class::Bytes(class) => {
            Box::new(class.iter().flat_map(|run| run.start()..=run.end()).map(char::from))
        }
    }
}

impl PartialEq for Expression {
    fn eq(&self, other: &Self) -> bool {
        (&self.source, self.branch) == (&other.source, other.branch)
    }
}

impl Eq for Expression {}

impl Hash for Expression {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (&self.source, self.branch).hash(state);
    }
}

impl HeapSize for Expression {
    fn heap_size(&self) -> usize {
        let outlines: usize =
            self.folded_outline.iter().chain([&self.outline]).map(HeapSize::heap_size).sum();
        let positions = self.positions.as_ref().map_or(0, Positions::heap_size);
        size_of::<Self>() + positions + self.source.len() + self.regex.memory_usage() + outlines
    }
}

impl fmt::Display for Expression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "regex {:?}", self.source)?;
        self.branch.iter().try_for_each(|branch| write!(f, " (branch {})", branch + 1))
    }
}
