//! Prints an automaton as an indented tree.

use std::fmt::{self, Display, Formatter};

use super::{Automaton, ConditionId, Index, NodeId, Path, PathId, Probe};
use crate::quoted;

impl Automaton {
    /// The automaton as a tree, with each rule shown as `rule_name` of its number.
    pub fn display<N: Display>(&self, rule_name: impl Fn(u32) -> N) -> impl Display {
        fmt::from_fn(move |f| self.write_node(f, self.root, 0, &|rule| rule_name(rule).to_string()))
    }

    fn write_node(
        &self,
        f: &mut Formatter<'_>,
        id: NodeId,
        indent: usize,
        name: &dyn Fn(u32) -> String,
    ) -> fmt::Result {
        let node = self.node(id);
        for guard in node.guards() {
            writeln!(f, "{:indent$}require {}", "", self.describe(guard))?;
        }
        for check in node.checks() {
            write!(f, "{:indent$}match {}", "", name(check.rule))?;
            for (index, condition) in check.remaining().enumerate() {
                write!(
                    f,
                    " {} {}",
                    if index == 0 { "if" } else { "and" },
                    self.describe(condition)
                )?;
            }
            writeln!(f)?;
        }
        for probe in node.probes {
            let (title, mut edges) = self.edges(probe);
            writeln!(f, "{:indent$}{title}", "")?;
            edges.sort_unstable();
            for shared in edges.chunk_by(|a, b| a.0 == b.0) {
                let labels: Vec<&str> = shared.iter().map(|(_, label)| &**label).collect();
                writeln!(f, "{:indent$}  {}:", "", labels.join(", "))?;
                self.write_node(f, shared[0].0, indent + 4, name)?;
            }
        }
        Ok(())
    }

    fn edges(&self, probe: &Probe) -> (String, Vec<(NodeId, String)>) {
        let probe = match probe {
            Probe::Leaves(probe) => probe,
            Probe::Keys(probe) => {
                let children = self.paths.iter().skip(1).filter(|path| path.parent == probe.path);
                let edge =
                    |path: &Path| Some((probe.select(path.hash)?, quoted(&path.key).to_string()));
                let title = format!("by the keys of {}", self.path_name(probe.path));
                return (title, children.filter_map(edge).collect());
            }
            Probe::Sieve(sieve) => {
                let paths: Vec<_> =
                    sieve.meshes.iter().map(|mesh| self.path_name(mesh.path)).collect();
                let edges = sieve.nodes.iter().map(|&node| (node, self.sifted(node)));
                return (format!("sift by {}", paths.join(", ")), edges.collect());
            }
        };
        let exact = probe.literals.table.iter().map(|(literal, node)| (*node, literal.to_string()));
        let mut edges: Vec<_> = exact.collect();
        edges.extend(probe.absent.map(|node| (node, "absent".into())));
        for index in &probe.indexes {
            match index {
                Index::Tests(tests) => {
                    edges.extend(tests.iter().map(|(test, node)| (*node, test.to_string())))
                }
                Index::Pieces(pieces) | Index::FoldedPieces(pieces) => {
                    let case = if matches!(index, Index::Pieces(_)) { "" } else { " in any case" };
                    edges.extend(pieces.table.iter().map(|(piece, node)| {
                        (*node, format!("{} {}{case}", piece.anchor, quoted(&piece.text)))
                    }));
                }
                Index::Intervals(intervals) => {
                    edges.extend(intervals.edges().map(|(cell, node)| {
                        let (first, end) =
                            (cell.index << cell.shift, (cell.index + 1) << cell.shift);
                        (node, format!("{:?} segments {first}..{end}", intervals.grid.domain))
                    }))
                }
            }
        }
        (format!("by {}", self.path_name(probe.path)), edges)
    }

    /// The conditions that are settled on the way to a sieve's node.
    fn sifted(&self, node: NodeId) -> String {
        let settled = self.node(node).checks().flat_map(|check| {
            let all = self.alternatives.get(check.alternative).iter();
            all.filter(move |&&id| check.remaining().all(|other| other != id))
        });
        settled.map(|&id| self.describe(id)).collect::<Vec<_>>().join(" and ")
    }

    fn describe(&self, id: ConditionId) -> String {
        let condition = self.condition(id);
        let absent = condition.allows_absence.then(|| "absent".to_string());
        let matchers: Vec<String> =
            condition.test.parts().iter().map(ToString::to_string).chain(absent).collect();
        format!("{} [{}]", self.path_name(condition.path), matchers.join(", "))
    }

    fn path_name(&self, id: PathId) -> String {
        let ancestors = std::iter::successors(Some(id), |&id| Some(self.path(id).parent));
        let keys: Vec<String> = ancestors
            .take_while(|&id| id != PathId::ROOT)
            .map(|id| quoted(&self.path(id).key).to_string())
            .collect();
        keys.iter().rev().fold("$".into(), |name, key| name + "." + &key[1..key.len() - 1])
    }
}
