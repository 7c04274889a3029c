//! Routers as a program embeds them.

mod archives;
mod crashes;
mod publishing;
mod resources;
mod storage;

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use shiwake_bus::config::Config;
use shiwake_bus::fanout::{ErrorCode, Failure, Target, from_fn};
use shiwake_bus::{DeadLetters, Filter};

fn config(yaml: &str) -> Config {
    let mut config = Config::default();
    config.read("rules.yaml".as_ref(), yaml.as_bytes());
    config
}

/// The payloads that a target has taken.
#[derive(Clone, Default)]
struct Inbox(Arc<Mutex<Vec<String>>>);

impl Inbox {
    fn target(&self) -> impl Target + use<> {
        let inbox = self.clone();
        from_fn(move |message| {
            inbox.0.lock().push(String::from_utf8(message.payload().into()).unwrap());
            Ok(())
        })
    }

    fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.0.lock())
    }
}

fn down() -> impl Target {
    from_fn(|_| {
        Err(Failure::transient(ErrorCode::Timeout, "down").retry_after(Duration::from_hours(1)))
    })
}

/// Each as its code, rule and event.
fn letters(store: &DeadLetters) -> Vec<String> {
    let mut all = Vec::new();
    let listed = store.list(&Filter::default(), |letter, _| {
        let event = letter.event.map_or(&*letter.error_message, |event| event.get());
        all.push(format!("{} {} {event}", letter.error_code, letter.rule));
        Ok(())
    });
    listed.map(|()| all).unwrap()
}

async fn eventually(mut holds: impl FnMut() -> bool) {
    for _ in 0..6000 {
        if holds() {
            return;
        }
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    panic!("it never came to hold");
}
