//! Whether one alternative matches an event, by trying every way in which it could.
//!
//! Each condition is either *wanted* (some leaf must be accepted) or, if its list has
//! `{"exists":false}`, *absent*. The wanted conditions are dealt out down the tree until each has
//! reached a leaf. Among the object and array elements of one array, a single element must take
//! them all, and the other elements are ruled out. No absent path may occur in what is left.

use crate::{
    event::{Event, Node, Path},
    matcher::Matcher,
    pattern::Alternative,
};

#[derive(Clone, Copy)]
struct Condition<'a> {
    path: &'a Path,
    list: &'a [Matcher],
}

impl Condition<'_> {
    fn accepts_a_leaf_in(self, node: &Node) -> bool {
        node.any_leaf(&mut |path, leaf| {
            path == self.path && self.list.iter().any(|matcher| matcher.accepts(leaf))
        })
    }

    fn allows_absence(self) -> bool {
        self.list.iter().any(|m| matches!(m, Matcher::Exists(false)))
    }
}

pub(crate) fn matches(alternative: &Alternative, event: &Event) -> bool {
    const WANTED: usize = 0;
    const ABSENT: usize = 1;
    let conditions = alternative.iter().map(|(path, list)| Condition { path, list });
    can_deal(
        &conditions.collect::<Vec<_>>(),
        2,
        |condition, class| match class {
            WANTED => condition.accepts_a_leaf_in(&event.root),
            _ => condition.allows_absence(),
        },
        |classes| holds(&event.root, &classes[WANTED], &classes[ABSENT]),
    )
}

fn holds(node: &Node, wanted: &[Condition], absent: &[Condition]) -> bool {
    if wanted.is_empty() {
        return !node.any_leaf(&mut |path, _| absent.iter().any(|c| c.path == path));
    }
    match node {
        Node::Leaf(..) => matches!(wanted, [only] if only.accepts_a_leaf_in(node)),
        Node::Group(elements) => elements.iter().any(|element| holds(element, wanted, absent)),
        Node::Members(members) => can_deal(
            wanted,
            members.len(),
            |condition, member| condition.accepts_a_leaf_in(&members[member]),
            |shares| members.iter().zip(shares).all(|(member, share)| holds(member, share, absent)),
        ),
    }
}

/// Whether the conditions can be dealt into `hands` shares, each to a hand that `can_take` it,
/// so that the shares are `good`.
fn can_deal<'a>(
    conditions: &[Condition<'a>],
    hands: usize,
    can_take: impl Fn(Condition, usize) -> bool,
    good: impl Fn(&[Vec<Condition<'a>>]) -> bool,
) -> bool {
    let mut takers = Vec::new();
    for &condition in conditions {
        let able: Vec<usize> = (0..hands).filter(|&hand| can_take(condition, hand)).collect();
        if able.is_empty() {
            return false;
        }
        takers.push(able);
    }
    // A deal is a number with one digit for each condition, which names its taker.
    let deals = takers.iter().map(Vec::len).fold(1, usize::saturating_mul);
    (0..deals).any(|mut deal| {
        let mut shares = vec![Vec::new(); hands];
        for (&condition, able) in conditions.iter().zip(&takers) {
            shares[able[deal % able.len()]].push(condition);
            deal /= able.len();
        }
        good(&shares)
    })
}
