//! `shiwake graph`.

use anyhow::{Result, ensure};
use shiwake_analysis::Graph;

use crate::args::{Drawing, GraphArgs};
use crate::console::Console;

pub(super) fn run(args: &GraphArgs, console: &Console) -> Result<()> {
    let config = args.reading.read(&args.rules);
    let graph = Graph::new(&config, &args.reading.home());
    args.reading.check(config, console)?;
    ensure!(!graph.nodes.is_empty(), "the files hold nothing to draw");
    match args.format {
        _ if args.json => console.print((serde_json::to_string(&graph)? + "\n").as_bytes()),
        Drawing::Mermaid => console.print(graph.mermaid().to_string().as_bytes()),
        Drawing::Dot => console.print(graph.dot().to_string().as_bytes()),
    }
    Ok(())
}
