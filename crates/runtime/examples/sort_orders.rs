//! Picks queues and a partition key for each event, with one scan of its text.
//!
//! Run it with `cargo run -p shiwake-runtime --example sort_orders`.

use std::error::Error;

use shiwake_runtime::RuleSet;

const EVENTS: [&str; 4] = [
    r#"{"detail":{"tenant":"north","total":250,"country":"JP"}}"#,
    r#"{"detail":{"tenant":"south","total":12,"country":"DE"}}"#,
    r#"{"detail":{"tenant":"south","total":30,"country":"US"}}"#,
    r#"{"detail":{"tenant":"north","total":}}"#,
];

fn main() -> Result<(), Box<dyn Error>> {
    // Each rule carries a value of the caller's: here, the name of a queue.
    let rules = RuleSet::builder().compile_with_values([
        ("big", r#"{"detail":{"total":[{"numeric":[">",100]}]}}"#, "review"),
        ("abroad", r#"{"detail":{"country":[{"anything-but":"US"}]}}"#, "customs"),
    ])?;

    // Threads share the rules. Each keeps a matcher of its own, which reuses its buffers.
    let mut matcher = rules.matcher();
    for event in EVENTS {
        match matcher.evaluate(event.as_bytes()) {
            Ok(view) => {
                let queues: Vec<&str> = view.values().copied().collect();
                let tenant = view.field("detail.tenant").and_then(|value| value.as_str());
                println!("{}: {queues:?}", tenant.unwrap_or_default());
            }
            Err(error) => println!("refused at byte {}: {error}", error.offset()),
        }
    }
    Ok(())
}
