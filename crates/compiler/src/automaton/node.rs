//! Nodes, packed into one array of words so that entering one costs a single cache miss.
//!
//! ```text
//! node    first probe | probes | guards | words of checks | guard… | check…
//! check   rule | alternative | conditions | condition…
//! ```

use super::{AlternativeId, Automaton, ConditionId, NodeId, Probe};

/// A view of one node.
#[derive(Clone, Copy, Debug)]
pub struct Node<'a> {
    guards: &'a [u32],
    checks: &'a [u32],
    /// The reads that lead on from here.
    pub probes: &'a [Probe],
}

/// An alternative that matches if its remaining conditions hold.
#[derive(Clone, Copy, Debug)]
pub struct Check<'a> {
    /// The number of its rule.
    pub rule: u32,
    /// The alternative.
    pub alternative: AlternativeId,
    remaining: &'a [u32],
}

impl Automaton {
    /// Asks for a node's memory, ahead of entering it.
    #[inline(always)]
    pub fn prefetch(&self, id: NodeId) {
        let start = self.words.as_ptr().wrapping_add(id.index()).cast::<u8>();
        (0..3).for_each(|line| shiwake_scanner::prefetch(start.wrapping_add(64 * line)));
    }

    /// A node.
    #[inline(always)]
    pub fn node(&self, id: NodeId) -> Node<'_> {
        let (header, body) =
            self.words[id.index()..].split_first_chunk().expect("a node starts with its header");
        let [first_probe, probes, guards, checks] = header.map(|word| word as usize);
        let (guards, checks) = body[..guards + checks].split_at(guards);
        Node { guards, checks, probes: &self.probes[first_probe..first_probe + probes] }
    }
}

impl<'a> Node<'a> {
    /// Conditions that must all hold for anything at or under this node to match.
    #[inline(always)]
    pub fn guards(self) -> impl Iterator<Item = ConditionId> {
        self.guards.iter().copied().map(ConditionId)
    }

    /// The alternatives to test directly, in the order of their rules.
    #[inline(always)]
    pub fn checks(self) -> impl Iterator<Item = Check<'a>> {
        let mut words = self.checks;
        std::iter::from_fn(move || {
            let (&[rule, alternative, count], rest) = words.split_first_chunk()?;
            let remaining;
            (remaining, words) = rest.split_at(count as usize);
            Some(Check { rule, alternative: AlternativeId(alternative), remaining })
        })
    }
}

impl Check<'_> {
    /// The conditions that the way here has not settled, the likeliest to fail first.
    #[inline(always)]
    pub fn remaining(self) -> impl Iterator<Item = ConditionId> {
        self.remaining.iter().copied().map(ConditionId)
    }
}

/// Packs nodes.
#[derive(Default)]
pub(crate) struct NodeWriter {
    pub(crate) words: Vec<u32>,
    pub(crate) probes: Vec<Probe>,
}

impl NodeWriter {
    /// Starts a node. Its checks must follow before the next node starts.
    pub(crate) fn node(&mut self, guards: &[ConditionId], probes: Vec<Probe>) -> NodeId {
        let id = NodeId::new(self.words.len());
        self.words
            .extend([self.probes.len(), probes.len(), guards.len(), 0].map(|count| count as u32));
        self.words.extend(guards.iter().map(|guard| guard.0));
        self.probes.extend(probes);
        id
    }

    pub(crate) fn check(
        &mut self,
        node: NodeId,
        rule: u32,
        alternative: AlternativeId,
        remaining: &[ConditionId],
    ) {
        self.words.extend([rule, alternative.0, remaining.len() as u32]);
        self.words.extend(remaining.iter().map(|condition| condition.0));
        self.words[node.index() + 3] += 3 + remaining.len() as u32;
    }
}
