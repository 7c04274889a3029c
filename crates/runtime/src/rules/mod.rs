//! Compiled rules.

mod builder;
mod error;
mod layer;
mod table;

use std::fmt;
use std::sync::Arc;

use shiwake_scanner::Limits;

pub use builder::Builder;
pub use error::{CompileError, RuleError, RuleErrorKind};
pub(crate) use layer::{Layer, Program};
pub(crate) use table::{Table, Threads};

/// Names a rule in the version of the rules that returned it. Ids sort in the order of the rules.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RuleId(pub(crate) u32);

impl RuleId {
    /// The rule's position, counted from 0. In a [live](crate::LiveRuleSet) set, removed rules may
    /// leave gaps.
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// Compiled rules, each with a name and a value `T`. Immutable, and cheap to clone.
///
/// The methods that take a [`RuleId`] may panic if it came from another set or version.
pub struct RuleSet<T = ()>(pub(crate) Arc<Version<T>>);

pub(crate) struct Version<T> {
    settings: Builder,
    /// Oldest first. A set that has not been changed has one.
    layers: Vec<Layer<T>>,
    /// The layers' own, side by side and free of `T`, so that the walk is compiled once.
    programs: Vec<Program>,
    /// All ids are lower.
    id_bound: u32,
}

impl RuleSet {
    /// Compiles pairs of a name and a pattern's text, with the default settings.
    ///
    /// # Errors
    /// Each invalid pattern and each repeated name.
    pub fn compile(
        rules: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>,
    ) -> Result<Self, CompileError> {
        Self::builder().compile(rules)
    }

    /// Starts from the default settings.
    pub fn builder() -> Builder {
        Builder::default()
    }
}

impl<T> RuleSet<T> {
    pub(crate) fn from_layers(settings: Builder, layers: Vec<Layer<T>>, id_bound: u32) -> Self {
        let programs = layers.iter().map(|layer| layer.program.clone()).collect();
        Self(Arc::new(Version { settings, layers, programs, id_bound }))
    }

    pub(crate) fn from_table(settings: Builder, table: Table<T>) -> Self {
        let id_bound = table.len();
        Self::from_layers(settings, vec![Layer::new(table, None)], id_bound)
    }

    /// The number of rules.
    pub fn len(&self) -> usize {
        self.layers().iter().map(Layer::len).sum()
    }

    /// Whether there are no rules.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// All rules, in order.
    pub fn ids(&self) -> impl Iterator<Item = RuleId> {
        (0..self.0.id_bound).map(RuleId).filter(|&id| self.find(id).is_some())
    }

    /// The rule with a name.
    pub fn id(&self, name: &str) -> Option<RuleId> {
        self.layers().iter().find_map(|layer| layer.program.id(layer.table.find(name)?))
    }

    /// A rule's name.
    #[inline]
    pub fn name(&self, id: RuleId) -> &str {
        let (table, number) = self.locate(id);
        table.name(number)
    }

    /// A rule's pattern, as it was given.
    pub fn pattern(&self, id: RuleId) -> &str {
        let (table, number) = self.locate(id);
        table.pattern(number)
    }

    /// A rule's value.
    #[inline]
    pub fn value(&self, id: RuleId) -> &T {
        let (table, number) = self.locate(id);
        table.value(number)
    }

    /// The limits on an event.
    pub fn limits(&self) -> Limits {
        self.0.settings.limits
    }

    /// The bytes of heap that it holds, with the rules' names and text, but not what values own.
    pub fn memory_usage(&self) -> usize {
        self.layers().iter().map(Layer::memory_usage).sum()
    }

    /// The automaton, as an indented tree for people to read. The form may change.
    pub fn automaton(&self) -> impl fmt::Display {
        fmt::from_fn(|f| self.layers().iter().try_for_each(|layer| layer.print(f)))
    }

    pub(crate) fn settings(&self) -> &Builder {
        &self.0.settings
    }

    #[inline(always)]
    pub(crate) fn layers(&self) -> &[Layer<T>] {
        &self.0.layers
    }

    #[inline(always)]
    pub(crate) fn programs(&self) -> &[Program] {
        &self.0.programs
    }

    #[inline(always)]
    pub(crate) fn id_bound(&self) -> usize {
        self.0.id_bound as usize
    }

    #[inline]
    fn find(&self, id: RuleId) -> Option<(&Table<T>, u32)> {
        self.layers().iter().find_map(|layer| Some((&*layer.table, layer.number(id)?)))
    }

    #[inline]
    fn locate(&self, id: RuleId) -> (&Table<T>, u32) {
        self.find(id).expect("a RuleId belongs to the version of the rules that returned it")
    }
}

impl<T> Clone for RuleSet<T> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<T> fmt::Debug for RuleSet<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RuleSet").field("len", &self.len()).finish_non_exhaustive()
    }
}
