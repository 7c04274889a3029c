//! The local dead letters, a page at a time.

use std::cmp::Reverse;
use std::collections::{BTreeMap, VecDeque};
use std::io;

use axum::extract::State;
use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;
use serde_json::{Value, json};
use shiwake_bus::{Filter, Letter};

use super::excerpt::Excerpt;
use super::in_turn;
use crate::Server;
use crate::wire::{Body, Json, Result};

const PAGE: usize = 50;
const MOST_TARGETS: usize = 100;
const MOST_EVENT_BYTES: usize = 64 << 10;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Selection {
    /// A bus, a rule and a target's id.
    slot: Option<[String; 3]>,
    /// To list: the page ends before this position among the selected letters, from 0.
    before: Option<usize>,
    /// To redrive: only the letter of this event.
    id: Option<String>,
    /// To redrive: none that is newer than this, since nobody has seen those.
    newest: Option<Timestamp>,
}

pub(super) async fn list(
    State(server): State<Server>,
    Body(Selection { slot, before, .. }): Body<Selection>,
) -> Result<Json<Value>> {
    let list = move |server: &Server| {
        let mut counts = BTreeMap::<[String; 3], usize>::new();
        let (mut page, mut selected, mut redrivable, mut newest) = (VecDeque::new(), 0, 0, None);
        server.router.dead_letters().list(&Filter::default(), |letter, line| {
            let name = [&letter.bus, &letter.rule, &letter.target].map(ToString::to_string);
            if slot.as_ref().is_none_or(|only| *only == name) {
                if before.is_none_or(|before| selected < before) {
                    page.drain(..page.len().saturating_sub(PAGE - 1));
                    page.push_back(line.to_vec());
                }
                selected += 1;
                redrivable += usize::from(letter.event.is_some());
                newest = newest.max(Some(letter.time));
            }
            *counts.entry(name).or_default() += 1;
            Ok(())
        })?;
        let letters = page.iter().rev().map(|line| serde_json::from_slice(line).map(describe));
        let letters: Vec<_> = letters.collect::<Result<_, _>>().map_err(io::Error::from)?;
        let total: usize = counts.values().sum();
        let mut targets = Vec::from_iter(counts);
        targets.sort_by_key(|(name, count)| (Some(name) != slot.as_ref(), Reverse(*count)));
        targets.truncate(MOST_TARGETS);
        targets.sort_by_key(|(_, count)| Reverse(*count));
        Ok(json!({
            "total": total,
            "targets": targets,
            "selected": selected,
            "redrivable": redrivable,
            "newest": newest,
            "end": before.unwrap_or(selected).min(selected),
            "pageSize": PAGE,
            "letters": letters,
        }))
    };
    in_turn(&server, list).await.map(Json)
}

fn describe(letter: Letter<'_>) -> Value {
    let text = letter.event.map(|event| event.get());
    let text = text.or(letter.text.as_deref()).or(letter.base64.as_deref()).unwrap_or_default();
    json!({
        "id": letter.id,
        "time": letter.time.as_millisecond(),
        "slot": [letter.bus, letter.rule, letter.target],
        "destination": letter.destination,
        "code": letter.error_code,
        "message": letter.error_message,
        "retries": letter.retry_attempts,
        "exhausted": letter.exhausted_retry_condition,
        "redrivable": letter.event.is_some(),
        "event": Excerpt::new(text.as_bytes(), MOST_EVENT_BYTES),
    })
}

pub(super) async fn redrive(
    State(server): State<Server>,
    Body(Selection { slot, id, newest, .. }): Body<Selection>,
) -> Result<Json<Value>> {
    let [bus, rule, target] = slot.map_or_else(Default::default, |slot| slot.map(Some));
    let just_after = |time: Timestamp| time.checked_add(SignedDuration::from_nanos(1)).ok();
    let filter = Filter { bus, rule, target, id, since: None, until: newest.and_then(just_after) };
    Ok(Json(json!({"redriven": server.router.redrive(&filter).await?})))
}
