//! The local dead letters, a page at a time.

use std::cmp::Reverse;
use std::collections::{BTreeMap, VecDeque};

use axum::extract::State;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use shiwake_bus::{Filter, Letter};

use super::excerpt::Excerpt;
use super::in_turn;
use crate::Server;
use crate::wire::{Body, Json, Result};

const PAGE: usize = 50;
const MOST_TARGETS: usize = 100;
const MOST_EVENT_BYTES: usize = 64 << 10;

/// A bus, a rule and a target's id.
type Slot = [String; 3];

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Selection {
    slot: Option<Slot>,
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
        let mut counts = BTreeMap::<Slot, usize>::new();
        let (mut page, mut selected, mut redrivable, mut newest) = (VecDeque::new(), 0, 0, None);
        server.router.dead_letters().list(&Filter::default(), |letter, _| {
            let name = [&letter.bus, &letter.rule, &letter.target].map(ToString::to_string);
            if slot.as_ref().is_none_or(|only| *only == name) {
                if before.is_none_or(|before| selected < before) {
                    page.drain(..page.len().saturating_sub(PAGE - 1));
                    page.push_back(Shown::of(letter, name.clone()));
                }
                selected += 1;
                redrivable += usize::from(letter.event.is_some());
                newest = newest.max(Some(letter.time));
            }
            *counts.entry(name).or_default() += 1;
            Ok(())
        })?;
        page.make_contiguous().reverse();
        let total: usize = counts.values().sum();
        let mut targets = Vec::from_iter(counts);
        // The chosen target must stay in the menu, however few its letters.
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
            "letters": page,
        }))
    };
    in_turn(&server, list).await.map(Json)
}

#[derive(Serialize)]
struct Shown {
    id: String,
    time: i64,
    slot: Slot,
    destination: String,
    code: String,
    message: String,
    retries: u16,
    exhausted: Option<String>,
    redrivable: bool,
    event: Excerpt,
}

impl Shown {
    fn of(letter: &Letter<'_>, slot: Slot) -> Self {
        let text = letter.event.map(|event| event.get());
        let text = text.or(letter.text.as_deref()).or(letter.base64.as_deref());
        Self {
            id: letter.id.to_string(),
            time: letter.time.as_millisecond(),
            slot,
            destination: letter.destination.to_string(),
            code: letter.error_code.to_string(),
            message: letter.error_message.to_string(),
            retries: letter.retry_attempts,
            exhausted: letter.exhausted_retry_condition.as_deref().map(String::from),
            redrivable: letter.event.is_some(),
            event: Excerpt::new(text.unwrap_or_default().as_bytes(), MOST_EVENT_BYTES),
        }
    }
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
