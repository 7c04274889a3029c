//! An event as a tree whose leaves know their paths.

use crate::{Invalid, Json};

/// The keys from the root, each with a dot before it. The leading dot keeps the root apart from
/// the empty key.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Path(String);

impl Path {
    pub(crate) fn join(&self, key: &str) -> Self {
        Self(format!("{}.{key}", self.0))
    }

    pub(crate) fn keys(&self) -> Vec<&str> {
        self.0.split('.').skip(1).collect()
    }
}

/// A valid event.
#[derive(Clone, Debug)]
pub struct Event {
    json: Json,
    pub(crate) root: Node,
}

impl Event {
    /// Reads exactly one JSON object.
    pub fn parse(bytes: &[u8]) -> Result<Self, Invalid> {
        let json = Json::parse_object(bytes)?;
        let root = Node::new(&json, Path::default());
        Ok(Self { json, root })
    }

    /// The object as it was read.
    pub fn json(&self) -> &Json {
        &self.json
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Node {
    Leaf(Path, Json),
    /// An object's members; or an array's leaf elements, and then the group of its others.
    Members(Vec<Node>),
    /// All the object and array elements of one array.
    Group(Vec<Node>),
}

impl Node {
    pub(crate) fn new(value: &Json, path: Path) -> Self {
        match value {
            Json::Object(members) => {
                let nodes = members.iter().map(|(key, value)| Self::new(value, path.join(key)));
                Self::Members(nodes.collect())
            }
            Json::Array(elements) => {
                let (mut members, mut group) = (Vec::new(), Vec::new());
                for element in elements {
                    match Self::new(element, path.clone()) {
                        leaf @ Self::Leaf(..) => members.push(leaf),
                        container => group.push(container),
                    }
                }
                members.push(Self::Group(group));
                Self::Members(members)
            }
            leaf => Self::Leaf(path, leaf.clone()),
        }
    }

    pub(crate) fn any_leaf<'a>(
        &'a self,
        test: &mut impl FnMut(&'a Path, &'a Json) -> bool,
    ) -> bool {
        match self {
            Self::Leaf(path, leaf) => test(path, leaf),
            Self::Members(nodes) | Self::Group(nodes) => {
                nodes.iter().any(|node| node.any_leaf(test))
            }
        }
    }
}
