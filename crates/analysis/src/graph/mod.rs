//! Where events can flow, as a graph.

mod dot;
mod mermaid;

use hashbrown::{HashMap, HashSet};
use serde::Serialize;
use shiwake_compiler::{PathId, Patterns};
use shiwake_config::{Config, Pipe, Rule, Target};
use shiwake_fanout::remote;
use shiwake_runtime::Dialect;

use crate::Home;

/// Sources, pipes, schedules, buses, rules and targets. It holds no URL's secrets.
///
/// ```
/// use shiwake_analysis::{Graph, Home};
/// use shiwake_config::{Config, Rule};
///
/// let mut config = Config::default();
/// config.push(Rule::new("s3", r#"{"source":["aws.s3"]}"#).to("stdout:"));
/// let graph = Graph::new(&config, &Home::default());
/// assert_eq!((graph.nodes.len(), graph.edges.len()), (4, 3));
/// assert!(graph.mermaid().to_string().starts_with("flowchart LR"));
/// ```
#[derive(Clone, Debug, Default, Serialize)]
pub struct Graph {
    /// Edges name these by their positions.
    pub nodes: Vec<Node>,
    /// Each comes once.
    pub edges: Vec<Edge>,
}

/// Something that events pass.
#[derive(Clone, Debug, Serialize)]
pub struct Node {
    /// What it is.
    pub kind: NodeKind,
    /// Its name or address.
    pub label: String,
    /// False for a rule, schedule or pipe that is switched off.
    pub enabled: bool,
}

/// What a [`Node`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum NodeKind {
    /// A `source` that rules name, or a queue or stream that only pipes read.
    Source,
    /// A pipe.
    Pipe,
    /// A schedule.
    Schedule,
    /// A bus.
    Bus,
    /// A rule.
    Rule,
    /// An address that is delivered to.
    Target,
}

/// A way from one node to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Edge {
    /// Where it starts.
    pub from: usize,
    /// Where it ends.
    pub to: usize,
    /// What takes it.
    pub kind: EdgeKind,
}

/// What takes an [`Edge`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum EdgeKind {
    /// Events, on their usual way.
    Events,
    /// Deliveries that have failed for good.
    DeadLetters,
    /// A pipe's call for more data.
    Enrichment,
}

impl Graph {
    /// Draws all that `config` holds, be it valid or not.
    pub fn new(config: &Config, home: &Home) -> Self {
        let mut builder = Builder {
            graph: Self::default(),
            home,
            shared: HashMap::new(),
            edges: HashSet::new(),
            patterns: Patterns::new(Dialect::Extended),
        };
        for bus in config.buses() {
            builder.shared(NodeKind::Bus, bus, || bus.into());
        }
        config.rules().iter().for_each(|rule| builder.rule(rule));
        for schedule in config.schedules() {
            let label = format!("{}: {}", schedule.name, schedule.expression);
            let node = builder.node(NodeKind::Schedule, label, schedule.enabled);
            builder.deliver(node, &schedule.target);
        }
        config.pipes().for_each(|pipe| builder.pipe(pipe));
        builder.graph
    }
}

impl Node {
    /// Its label as a drawing shows it, before that language's own escapes.
    fn caption(&self) -> impl Iterator<Item = char> {
        let printable = self.label.chars().map(|c| if c.is_control() { '\u{fffd}' } else { c });
        printable.chain(if self.enabled { "" } else { " (disabled)" }.chars())
    }
}

impl EdgeKind {
    fn caption(self) -> Option<&'static str> {
        match self {
            Self::Events => None,
            Self::DeadLetters => Some("dead letters"),
            Self::Enrichment => Some("enrichment"),
        }
    }
}

struct Builder<'a> {
    graph: Graph,
    home: &'a Home,
    /// The nodes that many may name.
    shared: HashMap<(NodeKind, String), usize>,
    edges: HashSet<Edge>,
    patterns: Patterns,
}

impl Builder<'_> {
    fn rule(&mut self, rule: &Rule) {
        let bus = self.shared(NodeKind::Bus, rule.bus(), || rule.bus().into());
        for name in self.sources(&rule.pattern) {
            let source = self.shared(NodeKind::Source, &name, || name.clone());
            self.edge(source, bus, EdgeKind::Events);
        }
        let node = self.node(NodeKind::Rule, rule.name.to_string(), rule.enabled);
        self.edge(bus, node, EdgeKind::Events);
        rule.targets.iter().for_each(|target| self.deliver(node, target));
    }

    /// The exact values that a pattern has for `source`.
    fn sources(&mut self, pattern: &str) -> Vec<String> {
        let lists = self.patterns.push_outlined(pattern).map(|outline| outline.lists);
        let is_source = |path: PathId| self.patterns.keys(path) == ["source"];
        let lists = lists.iter().flatten().filter(|list| is_source(list.path));
        lists.flat_map(|list| self.patterns.condition(list.condition).strings()).collect()
    }

    fn pipe(&mut self, pipe: &Pipe) {
        let source = self.address(NodeKind::Source, &pipe.from);
        let node = self.node(NodeKind::Pipe, pipe.name.to_string(), pipe.enabled);
        self.edge(source, node, EdgeKind::Events);
        self.send(node, pipe.enrichment.as_ref().map(|stage| &*stage.to), EdgeKind::Enrichment);
        self.send(node, Some(&pipe.target.to), EdgeKind::Events);
        self.send(node, pipe.source.dead_letter_queue.as_deref(), EdgeKind::DeadLetters);
    }

    fn deliver(&mut self, from: usize, target: &Target) {
        self.send(from, Some(&target.to), EdgeKind::Events);
        self.send(from, target.options().dead_letter_queue.as_deref(), EdgeKind::DeadLetters);
    }

    fn send(&mut self, from: usize, address: Option<&str>, kind: EdgeKind) {
        if let Some(to) = address.map(|address| self.address(NodeKind::Target, address)) {
            self.edge(from, to, kind);
        }
    }

    /// One address is one node, whether it is read or written. It is a target if anything writes to it.
    fn address(&mut self, kind: NodeKind, address: &str) -> usize {
        if let Some(bus) = self.home.bus(address) {
            return self.shared(NodeKind::Bus, bus, || bus.into());
        }
        let count = self.graph.nodes.len();
        let node = self.shared(NodeKind::Target, address, || remote::label(address));
        if node == count || kind == NodeKind::Target {
            self.graph.nodes[node].kind = kind;
        }
        node
    }

    fn shared(&mut self, kind: NodeKind, name: &str, label: impl FnOnce() -> String) -> usize {
        let next = self.graph.nodes.len();
        match *self.shared.entry((kind, name.into())).or_insert(next) {
            node if node == next => self.node(kind, label(), true),
            node => node,
        }
    }

    fn node(&mut self, kind: NodeKind, label: String, enabled: bool) -> usize {
        self.graph.nodes.push(Node { kind, label, enabled });
        self.graph.nodes.len() - 1
    }

    fn edge(&mut self, from: usize, to: usize, kind: EdgeKind) {
        let edge = Edge { from, to, kind };
        self.graph.edges.extend(self.edges.insert(edge).then_some(edge));
    }
}
