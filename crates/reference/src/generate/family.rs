//! The kinds of scenario. The engine picks its indexes by what the rules look like, and its
//! strategy by what the event looks like, so each family leans one way.

use super::{Operator, values::Values};
use crate::Dialect;

/// A kind of rule set, with events to suit it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    /// Every operator and kind of value, on a few plain keys.
    Mixed,
    /// Nested and mixed arrays of two values, where only the same-element rule decides.
    Arrays,
    /// As `Arrays`, with repeated and dotted keys that put one path into several arrays.
    Ambiguous,
    /// Keys that are empty, long, dotted, repeated, non-ASCII or in need of escapes.
    OddKeys,
    /// Arrays of up to 150 leaves or objects.
    LongArrays,
    /// As `LongArrays`, with repeated and dotted keys and short arrays inside the long ones.
    LongAmbiguous,
    /// Arrays inside arrays, a dozen deep.
    DeepArrays,
    /// Nested records with optional members, and patterns that name most of them.
    Records,
    /// Every operator on two optional members of one array's elements.
    Columns,
    /// Lists of up to 120 matchers.
    LongLists,
    /// Hundreds of distinct paths.
    ManyPaths,
    /// Dozens of paths under one key, which may be repeated, dotted or an array.
    WideDetail,
    /// Events of many kilobytes, with long strings.
    LargeEvents,
    /// As `Mixed`, with the operators of the `extended` dialect too.
    Extended,
    /// Every rule on the same two paths, with one operator.
    Pile(Operator),
}

impl Family {
    /// Every family of the `aws` dialect, with a pile for each operator.
    pub fn all() -> Vec<Self> {
        use Family::*;
        let arrays = [Arrays, Ambiguous, LongArrays, LongAmbiguous, DeepArrays, Records, Columns];
        let others = [Mixed, OddKeys, LongLists, ManyPaths, WideDetail, LargeEvents];
        [&arrays[..], &others, &Operator::ALL.map(Pile)].concat()
    }

    /// The families of the `extended` dialect.
    pub fn extended() -> Vec<Self> {
        [&[Self::Extended][..], &Operator::EXTENSIONS.map(Self::Pile)].concat()
    }

    /// The dialect that its patterns need.
    pub fn dialect(self) -> Dialect {
        if Self::extended().contains(&self) { Dialect::Extended } else { Dialect::Aws }
    }

    pub(super) fn shape(self) -> Shape {
        let mixed = Shape {
            keys: keys("a b c d e"),
            root_keys: None,
            repeats_keys: false,
            members: (2, 5),
            elements: (0, 3),
            inner_elements: (0, 3),
            depth: 3,
            leaf_percent: 55,
            values: Values::Any,
            operators: Operator::ALL.to_vec(),
            conditions: 4,
            list_length: 3,
        };
        let arrays = Shape {
            keys: keys("a b c"),
            members: (2, 4),
            depth: 4,
            leaf_percent: 30,
            values: Values::Below(2),
            operators: vec![Operator::Exact, Operator::Exact, Operator::Exists],
            list_length: 2,
            ..mixed.clone()
        };
        match self {
            Self::Mixed => mixed,
            Self::Extended => {
                Shape { operators: [&Operator::ALL[..], &Operator::EXTENSIONS].concat(), ..mixed }
            }
            Self::Arrays => arrays,
            Self::Ambiguous => {
                Shape { keys: keys("a a a b b a.a a.b b.a"), repeats_keys: true, ..arrays }
            }
            Self::OddKeys => {
                Shape { keys: odd_keys(), repeats_keys: true, members: (2, 8), depth: 2, ..mixed }
            }
            Self::LongArrays => Shape {
                elements: (25, 150),
                depth: 2,
                values: Values::Below(60),
                operators: vec![
                    Operator::Exact,
                    Operator::Range,
                    Operator::AnythingBut,
                    Operator::Exists,
                ],
                ..arrays
            },
            Self::LongAmbiguous => Shape {
                root_keys: Some(keys("a a a.a a.b")),
                keys: keys("a a b a.b"),
                repeats_keys: true,
                elements: (10, 40),
                depth: 4,
                leaf_percent: 60,
                values: Values::Below(25),
                conditions: 3,
                ..Self::LongArrays.shape()
            },
            Self::DeepArrays => Shape {
                keys: keys("a b"),
                members: (1, 2),
                elements: (1, 2),
                inner_elements: (1, 2),
                depth: 16,
                leaf_percent: 15,
                ..arrays
            },
            Self::Records => Shape {
                root_keys: Some(keys("a")),
                keys: keys("a b c d"),
                members: (3, 7),
                elements: (2, 6),
                leaf_percent: 70,
                values: Values::Below(3),
                conditions: 7,
                ..arrays
            },
            Self::Columns => Shape {
                root_keys: Some(keys("r")),
                keys: keys("a b"),
                members: (1, 3),
                elements: (2, 6),
                depth: 2,
                conditions: 2,
                ..mixed
            },
            Self::WideDetail => Shape {
                root_keys: Some(keys("detail detail detail detail.k0")),
                keys: (0..60).map(|n| format!("k{n}")).chain(keys("k0.k1 k1.k0")).collect(),
                repeats_keys: true,
                members: (2, 12),
                depth: 2,
                leaf_percent: 90,
                values: Values::Below(3),
                ..arrays
            },
            Self::LongLists => Shape { depth: 1, conditions: 2, list_length: 120, ..mixed },
            Self::ManyPaths => Shape {
                keys: (0..300).map(|n| format!("field{n}")).collect(),
                members: (5, 40),
                depth: 1,
                leaf_percent: 85,
                ..mixed
            },
            Self::LargeEvents => Shape {
                keys: keys("a b c d e f g h"),
                members: (5, 9),
                values: Values::Bulky,
                ..mixed
            },
            Self::Pile(operator) => Shape {
                keys: keys("a b"),
                members: (2, 5),
                depth: 1,
                leaf_percent: 80,
                values: operator.natural_values(),
                operators: vec![operator],
                conditions: 2,
                list_length: 2,
                ..mixed
            },
        }
    }
}

/// The settings that make a family.
#[derive(Clone)]
pub(super) struct Shape {
    pub(super) keys: Vec<String>,
    /// If set, the root has only a few members, with these keys, and none is a leaf.
    pub(super) root_keys: Option<Vec<String>>,
    pub(super) repeats_keys: bool,
    /// The least and most members drawn for an object.
    pub(super) members: (usize, usize),
    /// The least and most elements of an array.
    pub(super) elements: (usize, usize),
    /// The same inside another array. Long arrays of long arrays would cost too much.
    pub(super) inner_elements: (usize, usize),
    /// How many objects and arrays may nest below the root.
    pub(super) depth: usize,
    /// How often a value that could be an object or an array is a leaf.
    pub(super) leaf_percent: u32,
    pub(super) values: Values,
    pub(super) operators: Vec<Operator>,
    /// The most conditions in a pattern, besides those in a `$or`.
    pub(super) conditions: usize,
    /// The most matchers in a list.
    pub(super) list_length: usize,
}

fn keys(words: &str) -> Vec<String> {
    words.split(' ').map(str::to_owned).collect()
}

fn odd_keys() -> Vec<String> {
    let mut keys = keys("a a b a.b a. .a . a..b A é 鍵 😀 \" \\ / \n \0 a\0 \u{fffd} prefix $or.a");
    keys.extend([String::new(), String::new(), " ".to_owned()]);
    // Pairs that a comparison of only the ends, or of only one word or vector, would confuse.
    for half in [3, 4, 8, 16, 40] {
        let padding = "k".repeat(half);
        keys.extend(["x", "y"].map(|middle| format!("{padding}{middle}{padding}")));
    }
    keys
}
