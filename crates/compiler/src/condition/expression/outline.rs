//! The literal text that all matches of an expression have.

use regex_syntax::hir::{Class, Hir, HirKind};

use super::{Body, members};
use crate::condition::{Wildcard, folded};

/// Collects the runs of literal text in an expression, with a star for all else.
pub(super) struct Outliner {
    folds: bool,
    /// As in a wildcard, but the last is still growing.
    pieces: Vec<Vec<u8>>,
    /// Whether the wildcard accepts nothing that the expression does not.
    is_exact: bool,
}

impl Outliner {
    /// The wildcard, and whether it is exact. If it `folds`, it is for the string's folded form.
    pub(super) fn outline(body: &Body<'_>, folds: bool) -> (Wildcard, bool) {
        let mut outliner = Self { folds, pieces: vec![Vec::new()], is_exact: true };
        if !body.is_at_start {
            outliner.star();
        }
        body.parts.iter().for_each(|part| outliner.add(part));
        if !body.is_at_end {
            outliner.star();
        }
        let pieces = outliner.pieces.into_iter().map(Into::into).collect();
        (Wildcard { pieces }, outliner.is_exact)
    }

    fn add(&mut self, hir: &Hir) {
        match hir.kind() {
            HirKind::Empty => {}
            HirKind::Literal(literal) if self.folds => self.text(&folded(&literal.0)),
            HirKind::Literal(literal) => self.text(&literal.0),
            HirKind::Capture(group) => self.add(&group.sub),
            HirKind::Concat(parts) => parts.iter().for_each(|part| self.add(part)),
            HirKind::Look(_) => self.is_exact = false,
            HirKind::Class(class) if let Some(letter) = self.one_letter(class) => {
                self.text(&letter);
                self.is_exact = false;
            }
            other => {
                if let HirKind::Repetition(repetition) = other
                    && repetition.min > 0
                {
                    self.add(&repetition.sub);
                }
                self.star();
                self.is_exact = false;
            }
        }
    }

    /// The folded form that all members of a class share, as those of `(?i)k` do.
    fn one_letter(&self, class: &Class) -> Option<Vec<u8>> {
        let mut forms = members(class).map(|member| folded(member.to_string().as_bytes()));
        let first = self.folds.then(|| forms.next())??;
        forms.all(|form| form == first).then_some(first)
    }

    fn text(&mut self, text: &[u8]) {
        self.pieces.last_mut().expect("there is always a piece").extend(text);
    }

    fn star(&mut self) {
        if !matches!(&self.pieces[..], [_, .., last] if last.is_empty()) {
            self.pieces.push(Vec::new());
        }
    }
}
