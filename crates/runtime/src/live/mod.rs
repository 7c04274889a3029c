//! Rules that change while other threads match.

mod layers;

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use arc_swap::{ArcSwap, Cache};
use shiwake_compiler::Patterns;

use crate::rules::Version;
use crate::{CompileError, Matcher, RuleError, RuleErrorKind, RuleSet};

/// One change to a [`LiveRuleSet`].
#[derive(Clone, Debug)]
pub struct Change<T = ()> {
    name: Box<str>,
    /// The new pattern and value, or none to remove the rule.
    rule: Option<(Box<str>, T)>,
}

impl<T> Change<T> {
    /// Adds a rule after all others, or replaces the one with this name where it stands.
    pub fn put(name: &str, pattern: &str, value: T) -> Self {
        Self { name: name.into(), rule: Some((pattern.into(), value)) }
    }

    /// Removes a rule, if there is one with this name.
    pub fn remove(name: &str) -> Self {
        Self { name: name.into(), rule: None }
    }
}

/// Rules that any thread can change while others match. Clones share the rules.
///
/// Readers never block, and each event sees one whole version. A change compiles only a small
/// automaton of recent rules; a background thread merges those into the large one.
///
/// ```
/// use shiwake_runtime::{LiveRuleSet, RuleSet};
///
/// let live = LiveRuleSet::new(RuleSet::compile([("s3", r#"{"source":["aws.s3"]}"#)])?);
/// let mut reader = live.matcher();
/// let event = br#"{"source":"aws.ec2"}"#;
/// assert!(reader.current().matches(event)?.is_empty());
///
/// live.put("ec2", r#"{"source":["aws.ec2"]}"#, ())?;
/// assert!(reader.current().evaluate(event)?.names().eq(["ec2"]));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct LiveRuleSet<T = ()>(Arc<Shared<T>>);

struct Shared<T> {
    current: Arc<ArcSwap<Version<T>>>,
    /// Held to replace `current`.
    writer: Mutex<Writer<T>>,
    /// Held through a merge, so that there is one at a time.
    merger: Mutex<()>,
}

struct Writer<T> {
    /// The changes since the merge under way took its snapshot.
    missed: Option<Vec<Change<T>>>,
    has_merge_thread: bool,
}

impl<T> LiveRuleSet<T> {
    /// Starts from compiled rules, and keeps their settings.
    pub fn new(rules: RuleSet<T>) -> Self {
        Self(Arc::new(Shared {
            current: Arc::new(ArcSwap::new(rules.0)),
            writer: Mutex::new(Writer { missed: None, has_merge_thread: false }),
            merger: Mutex::new(()),
        }))
    }

    /// The rules as they are now. Later changes do not touch it.
    pub fn snapshot(&self) -> RuleSet<T> {
        RuleSet(self.0.current.load_full())
    }

    /// A validating matcher that follows the changes.
    pub fn matcher(&self) -> LiveMatcher<T> {
        self.follow(self.snapshot().matcher())
    }

    /// A [trusting](RuleSet::trusting_matcher) matcher that follows the changes.
    pub fn trusting_matcher(&self) -> LiveMatcher<T> {
        self.follow(self.snapshot().trusting_matcher())
    }

    fn follow(&self, matcher: Matcher<T>) -> LiveMatcher<T> {
        LiveMatcher { latest: Cache::new(Arc::clone(&self.0.current)), matcher }
    }
}

impl<T: Clone + Send + Sync + 'static> LiveRuleSet<T> {
    /// Adds a rule after all others, or replaces the one with this name where it stands.
    ///
    /// # Errors
    /// If the pattern is invalid. Nothing changes then.
    pub fn put(&self, name: &str, pattern: &str, value: T) -> Result<(), CompileError> {
        self.apply([Change::put(name, pattern, value)])
    }

    /// Removes a rule. Returns whether there was one with this name.
    pub fn remove(&self, name: &str) -> bool {
        self.commit(vec![Change::remove(name)]).id(name).is_some()
    }

    /// Makes changes in order, as one: an event sees all of them or none.
    ///
    /// # Errors
    /// Each invalid pattern. Nothing changes then.
    pub fn apply(&self, changes: impl IntoIterator<Item = Change<T>>) -> Result<(), CompileError> {
        let changes: Vec<_> = changes.into_iter().collect();
        let mut patterns = Patterns::new(self.snapshot().settings().dialect);
        let errors = changes.iter().enumerate().filter_map(|(index, change)| {
            let error = patterns.push(&change.rule.as_ref()?.0).err()?;
            Some(RuleError::new(index, &change.name, RuleErrorKind::Pattern(error)))
        });
        CompileError::check(errors.collect())?;
        self.commit(changes);
        Ok(())
    }

    /// Merges all changes into one automaton now, for the best speed and the least memory. Readers
    /// and writers go on meanwhile.
    pub fn compact(&self) {
        self.merge(|_| Some(0));
    }

    /// Makes valid changes, and returns the version before them.
    fn commit(&self, changes: Vec<Change<T>>) -> RuleSet<T> {
        let mut writer = lock(&self.0.writer);
        let before = self.snapshot();
        let after = layers::change(&before, &changes);
        let needs_merge = layers::first_to_merge(&after).is_some();
        self.0.current.store(after.0);
        if let Some(missed) = &mut writer.missed {
            missed.extend(changes);
        }
        if needs_merge && !writer.has_merge_thread {
            let live = self.clone();
            let thread = std::thread::Builder::new().name("shiwake-merge".into());
            // Without the thread the rules are still right, and the next change tries again.
            writer.has_merge_thread = thread.spawn(move || live.merge_until_tidy()).is_ok();
        }
        before
    }

    fn merge_until_tidy(&self) {
        loop {
            self.merge(layers::first_to_merge);
            let mut writer = lock(&self.0.writer);
            if layers::first_to_merge(&self.snapshot()).is_none() {
                writer.has_merge_thread = false;
                return;
            }
        }
    }

    /// Merges the layers from the one that `first` names, then makes the changes that came meanwhile.
    fn merge(&self, first: fn(&RuleSet<T>) -> Option<usize>) {
        let _turn = lock(&self.0.merger);
        let mut writer = lock(&self.0.writer);
        let before = self.snapshot();
        let Some(first) = first(&before) else { return };
        writer.missed = Some(Vec::new());
        drop(writer);

        let merged = layers::merge(&before, first);
        let mut writer = lock(&self.0.writer);
        let missed = writer.missed.take().unwrap_or_default();
        self.0.current.store(layers::change(&merged, &missed).0);
    }
}

/// Each change is published in one step, so a panic leaves nothing half done.
fn lock<S>(state: &Mutex<S>) -> MutexGuard<'_, S> {
    state.lock().unwrap_or_else(PoisonError::into_inner)
}

impl<T> Clone for LiveRuleSet<T> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<T> fmt::Debug for LiveRuleSet<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("LiveRuleSet").field(&self.snapshot()).finish()
    }
}

/// One thread's matcher of a [`LiveRuleSet`]. It holds the version that it last used.
pub struct LiveMatcher<T = ()> {
    latest: Cache<Arc<ArcSwap<Version<T>>>, Arc<Version<T>>>,
    matcher: Matcher<T>,
}

impl<T> LiveMatcher<T> {
    /// The matcher, with every change made so far. Its [`rules`](Matcher::rules) are the version
    /// that its ids belong to.
    #[inline]
    pub fn current(&mut self) -> &mut Matcher<T> {
        let latest = self.latest.load();
        if !Arc::ptr_eq(latest, &self.matcher.rules.0) {
            self.matcher.rules = RuleSet(Arc::clone(latest));
        }
        &mut self.matcher
    }
}

impl<T> fmt::Debug for LiveMatcher<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("LiveMatcher").field(self.matcher.rules()).finish()
    }
}
