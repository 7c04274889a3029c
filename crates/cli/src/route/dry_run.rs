//! `route --dry-run`: a line for each delivery that would be made.

use std::collections::HashMap;
use std::io::Write;
use std::sync::Arc;

use anyhow::Result;
use jiff::Timestamp;
use serde_json::Value as Json;
use serde_json::value::RawValue;
use shiwake_bus::{EventIds, Router};
use shiwake_fanout::{Event, Route, Slot, append_on_one_line};
use shiwake_runtime::{Evaluation, Matcher};

use crate::console::Console;
use crate::events::Events;
use crate::report::describe_invalid;

type Matchers = HashMap<String, Matcher<Arc<Route>>>;

#[derive(Default)]
struct Batch {
    lines: Lines,
    /// For the buses that events are forwarded to.
    matchers: Matchers,
}

#[derive(Default)]
struct Lines {
    out: Vec<u8>,
    messages: Vec<String>,
}

pub(super) fn run(
    router: &Router,
    bus: &str,
    events: &mut Events<'_>,
    console: &Console,
) -> Result<()> {
    let ids = EventIds::random();
    events.run(
        &router.rules(bus)?,
        |event, file, Batch { lines, matchers }: &mut Batch| {
            let number = event.number();
            let accepted =
                Event::new(event.json().unwrap_or_default(), ids.nth(number), Timestamp::now());
            match event.evaluate() {
                Ok(found) => lines.add(number, accepted, &found, router, Some(matchers)),
                Err(invalid) => lines.messages.push(describe_invalid(number, &invalid, file)),
            }
        },
        |Batch { lines, .. }| {
            if !lines.messages.is_empty() {
                console.fail(lines.messages.drain(..));
            }
            console.print(&lines.out);
            lines.out.clear();
            Ok(())
        },
    )?;
    Ok(())
}

impl Lines {
    /// `matchers` is `None` for an event that has been forwarded already.
    fn add(
        &mut self,
        number: u64,
        event: Event<'_>,
        found: &Evaluation<'_, Arc<Route>>,
        router: &Router,
        mut matchers: Option<&mut Matchers>,
    ) {
        for (route, slot) in
            found.values().flat_map(|route| route.slots.iter().map(move |slot| (route, slot)))
        {
            let next_bus = slot.destination.label().strip_prefix("bus:");
            let prepare = slot.prepare.as_ref();
            let prepared = prepare.map(|prepare| {
                prepare.prepare(found.root(), event, route.name(slot), &route.rule_arn)
            });
            let refusal = match prepared.transpose() {
                Err(failure) => failure.to_string(),
                Ok(_) if next_bus.is_some() && matchers.is_none() => {
                    "it has been forwarded once already".into()
                }
                Ok(prepared) => {
                    let payload = prepared.and_then(|prepared| prepared.payload);
                    self.write(number, route, slot, payload.as_deref().unwrap_or(event.bytes));
                    if let Some((bus, matchers)) = next_bus.zip(matchers.as_deref_mut())
                        && let Ok(rules) = router.rules(bus)
                        && let Ok(found) = matchers
                            .entry(bus.into())
                            .or_insert_with(|| rules.matcher())
                            .evaluate(event.bytes)
                    {
                        self.add(number, event, &found, router, None);
                    }
                    continue;
                }
            };
            let (rule, target) = (&route.rule, &slot.id);
            self.messages.push(format!("event {number}: rule {rule:?}: target {target:?}: would be a dead letter: {refusal}"));
        }
    }

    fn write(&mut self, number: u64, route: &Route, slot: &Slot, payload: &[u8]) {
        let [bus, rule, target, to] =
            [&route.bus, &*route.rule, &slot.id, slot.destination.label()].map(Json::from);
        let out = &mut self.out;
        let head = write!(
            out,
            r#"{{"event":{number},"bus":{bus},"rule":{rule},"target":{target},"to":{to},"#
        );
        head.expect("a vector takes any write");
        // The quoted lines of a text template are not one JSON value.
        if payload.starts_with(b"\"") && serde_json::from_slice::<&RawValue>(payload).is_err() {
            out.extend(
                format!(r#""text":{}"#, Json::from(String::from_utf8_lossy(payload))).as_bytes(),
            );
        } else {
            out.extend_from_slice(br#""payload":"#);
            append_on_one_line(out, payload.trim_ascii());
        }
        out.extend_from_slice(b"}\n");
    }
}
