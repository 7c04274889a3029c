//! The settings of a rule set.

use shiwake_compiler::Dialect;
use shiwake_scanner::{Isa, Limits};

use super::{CompileError, RuleSet, Table, Threads};

/// Settings with which to compile rules.
///
/// ```
/// use shiwake_runtime::RuleSet;
///
/// let rules = RuleSet::builder().max_depth(2).compile([("any", r#"{"a":[{"exists":true}]}"#)])?;
/// assert!(rules.matcher().matches(br#"{"a":[[1]]}"#).is_err());
/// # Ok::<(), shiwake_runtime::CompileError>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Builder {
    pub(crate) dialect: Dialect,
    pub(crate) limits: Limits,
    pub(crate) isa: Isa,
}

impl Default for Builder {
    fn default() -> Self {
        Self { dialect: Dialect::default(), limits: Limits::default(), isa: Isa::best() }
    }
}

impl Builder {
    /// The pattern language. The default is [`Dialect::Aws`].
    pub fn dialect(self, dialect: Dialect) -> Self {
        Self { dialect, ..self }
    }

    /// What [`dialect`](Self::dialect) has set.
    pub fn language(&self) -> Dialect {
        self.dialect
    }

    /// The largest event. The default is 64 MiB.
    pub fn max_event_bytes(self, max_bytes: usize) -> Self {
        Self { limits: Limits { max_bytes, ..self.limits }, ..self }
    }

    /// The deepest nesting of objects and arrays in an event. The default is 1,000.
    pub fn max_depth(self, max_depth: usize) -> Self {
        Self { limits: Limits { max_depth, ..self.limits }, ..self }
    }

    /// The vector instructions to scan with. The default is the fastest that the CPU has.
    pub fn isa(self, isa: Isa) -> Self {
        Self { isa, ..self }
    }

    /// Compiles pairs of a name and a pattern's text. Many rules compile on the current rayon pool.
    ///
    /// # Errors
    /// Each invalid pattern and each repeated name.
    pub fn compile(
        &self,
        rules: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>,
    ) -> Result<RuleSet, CompileError> {
        self.compile_with_values(rules.into_iter().map(|(name, pattern)| (name, pattern, ())))
    }

    /// The same, with a value of the caller's for each rule.
    ///
    /// # Errors
    /// Each invalid pattern and each repeated name.
    pub fn compile_with_values<T>(
        &self,
        rules: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>, T)>,
    ) -> Result<RuleSet<T>, CompileError> {
        let table = Table::compile(rules, self.dialect, Threads::Pool)?;
        Ok(RuleSet::from_table(self.clone(), table))
    }
}
