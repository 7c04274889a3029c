//! A graph in Graphviz's language.

use std::fmt::{self, Write};

use super::{Edge, Graph, NodeKind};

impl Graph {
    /// Input for Graphviz's `dot`.
    pub fn dot(&self) -> impl fmt::Display {
        fmt::from_fn(|f| {
            writeln!(f, "digraph {{\n  rankdir=LR")?;
            for (id, node) in self.nodes.iter().enumerate() {
                let style = if node.enabled { "" } else { ", style=dashed" };
                write!(f, "  n{id} [shape={}{style}, label=\"", shape(node.kind))?;
                node.caption().try_for_each(|character| match character {
                    '"' | '\\' => write!(f, "\\{character}"),
                    '&' => f.write_str("&amp;"),
                    _ => f.write_char(character),
                })?;
                writeln!(f, "\"]")?;
            }
            for Edge { from, to, kind } in &self.edges {
                match kind.caption() {
                    Some(text) => writeln!(f, "  n{from} -> n{to} [style=dashed, label={text:?}]")?,
                    None => writeln!(f, "  n{from} -> n{to}")?,
                }
            }
            writeln!(f, "}}")
        })
    }
}

fn shape(kind: NodeKind) -> &'static str {
    match kind {
        NodeKind::Source => "ellipse",
        NodeKind::Pipe => "cds",
        NodeKind::Schedule => "parallelogram",
        NodeKind::Bus => "cylinder",
        NodeKind::Rule => "hexagon",
        NodeKind::Target => "box",
    }
}
