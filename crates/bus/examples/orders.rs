//! A bus inside a program: one rule feeds a channel, and another writes every event to a file.
//!
//! ```sh
//! cargo run -p shiwake-bus --no-default-features --example orders
//! ```

use shiwake_bus::config::{ALL_EVENTS, Config, Rule};
use shiwake_bus::{Entry, Router, fanout};

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = tempfile::tempdir()?;
    let audit_log = folder.path().join("audit.jsonl");

    // `config.load(path)` would read the same from a file.
    let mut config = Config::default();
    config
        .push(Rule::new("big", r#"{"detail":{"total":[{"numeric":[">",100]}]}}"#).to("app:review"));
    config.push(Rule::new("audit", ALL_EVENTS).to(&format!("file:{}", audit_log.display())));

    let (review, mut to_review) = fanout::channel(64);
    let router =
        Router::on_disk(folder.path().join("data")).target("review", review).open(config)?;

    let orders = [r#"{"total":250}"#, r#"{"total":7}"#, r#"{"total":"#];
    let entries = orders.map(|detail| Entry::new("shop", "Order Placed", detail));
    for result in router.publisher("default")?.publish(&entries).await? {
        match result {
            Ok(id) => println!("accepted as {id}"),
            Err(refusal) => println!("refused: {refusal}"),
        }
    }

    router.drain().await;
    router.close().await?;
    while let Ok(message) = to_review.try_recv() {
        println!("to review: {}", str::from_utf8(&message.payload)?);
    }
    println!("audited: {} events", std::fs::read_to_string(audit_log)?.lines().count());
    Ok(())
}
