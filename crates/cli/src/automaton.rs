//! `shiwake automaton`.

use anyhow::Result;
use bytesize::ByteSize;
use shiwake_runtime::RuleSet;

use crate::args::RuleArgs;
use crate::console::Console;
use crate::rules;

pub(crate) fn run(args: &RuleArgs, console: &Console) -> Result<()> {
    let (config, bus) = rules::load(args);
    let rules =
        rules::compile_bus(config, &bus, &rules::with_dialect(args, RuleSet::builder()), console)?;
    let automaton = rules.automaton().to_string();
    let bytes = rules.memory_usage();
    let totals =
        format!("rules: {}\nmemory: {bytes} bytes ({})", rules.len(), ByteSize(bytes as u64));
    console.print(format!("{}\n\n{totals}\n", automaton.trim_end()).as_bytes());
    Ok(())
}
