//! Why rules were refused.

use std::fmt;

use shiwake_compiler::PatternError;

/// All that is wrong with some rules. It displays a line for each.
///
/// ```
/// let error = shiwake_runtime::RuleSet::compile([("s3", r#"{"source":"aws.s3"}"#)]).unwrap_err();
/// assert_eq!(error.to_string(), r#"rule "s3": source: a value needs [ ] around it; write ["aws.s3"]"#);
/// ```
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct CompileError(Vec<RuleError>);

impl CompileError {
    pub(crate) fn check(mut errors: Vec<RuleError>) -> Result<(), Self> {
        errors.sort_by_key(RuleError::index);
        if errors.is_empty() { Ok(()) } else { Err(Self(errors)) }
    }

    /// One or more errors, in the order of the rules.
    pub fn errors(&self) -> &[RuleError] {
        &self.0
    }
}

impl fmt::Display for CompileError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines: Vec<String> = self.0.iter().map(RuleError::to_string).collect();
        f.write_str(&lines.join("\n"))
    }
}

/// One thing that is wrong with one rule.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("rule {name:?}: {kind}")]
pub struct RuleError {
    index: usize,
    name: Box<str>,
    kind: RuleErrorKind,
}

/// The cause of a [`RuleError`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum RuleErrorKind {
    /// The pattern is invalid.
    #[error(transparent)]
    Pattern(PatternError),
    /// An earlier rule has the same name.
    #[error("an earlier rule has this name; rename one of them")]
    DuplicateName {
        /// That rule's position, counted from 0.
        first: usize,
    },
}

impl RuleError {
    pub(crate) fn new(index: usize, name: &str, kind: RuleErrorKind) -> Self {
        Self { index, name: name.into(), kind }
    }

    /// The position of the rule, or of the change, counted from 0.
    pub fn index(&self) -> usize {
        self.index
    }

    /// The rule's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The cause.
    pub fn kind(&self) -> &RuleErrorKind {
        &self.kind
    }
}
