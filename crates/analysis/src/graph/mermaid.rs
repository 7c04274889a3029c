//! A graph as a Mermaid flowchart.

use std::fmt::{self, Write};

use super::{Edge, Graph, NodeKind};

impl Graph {
    /// A Mermaid flowchart.
    pub fn mermaid(&self) -> impl fmt::Display {
        fmt::from_fn(|f| {
            writeln!(f, "flowchart LR")?;
            for (id, node) in self.nodes.iter().enumerate() {
                let (open, close) = brackets(node.kind);
                writeln!(f, "  n{id}{open}\"{}\"{close}", escaped(node.caption()))?;
            }
            for Edge { from, to, kind } in &self.edges {
                match kind.caption() {
                    Some(text) => writeln!(f, "  n{from} -. {text} .-> n{to}")?,
                    None => writeln!(f, "  n{from} --> n{to}")?,
                }
            }
            Ok(())
        })
    }
}

/// Mermaid finds HTML, Markdown, formulas and icons in a label, so few signs may stand as they are.
fn escaped(caption: impl Iterator<Item = char>) -> String {
    let (mut text, mut previous) = (String::new(), None);
    for character in caption {
        let is_safe = match character {
            // Markdown's lists and headings start with digits and signs.
            _ if text.is_empty() => character.is_alphabetic(),
            ':' => {
                !text.ends_with("fa")
                    && !text[..text.floor_char_boundary(text.len() - 1)].ends_with("fa")
            }
            '_' => previous.is_some_and(char::is_alphanumeric),
            _ => character.is_alphanumeric() || " .,-/()".contains(character),
        };
        match is_safe {
            true => text.push(character),
            false => write!(text, "#{};", u32::from(character)).expect("a String takes any text"),
        }
        previous = Some(character);
    }
    // An empty label is a syntax error.
    if text.is_empty() { " ".into() } else { text }
}

fn brackets(kind: NodeKind) -> (&'static str, &'static str) {
    match kind {
        NodeKind::Source => ("([", "])"),
        NodeKind::Pipe => (">", "]"),
        NodeKind::Schedule => ("[/", "/]"),
        NodeKind::Bus => ("[(", ")]"),
        NodeKind::Rule => ("{{", "}}"),
        NodeKind::Target => ("[", "]"),
    }
}
