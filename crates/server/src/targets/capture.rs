//! What the targets that cannot be called would have received.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use axum::extract::State;
use serde::Serialize;
use shiwake_fanout::{Message, Parameters, Target, from_fn};
use tokio::sync::watch;

use crate::Server;
use crate::wire::{ApiError, Empty, Json, Query, Result};

/// Past this, the oldest deliveries are forgotten.
const MAX_BYTES: usize = 64 << 20;
const LARGEST_PAGE: usize = 1000;
const LONGEST_WAIT_SECONDS: u64 = 60;

#[derive(Default)]
pub(super) struct Captured(watch::Sender<Deliveries>);

#[derive(Default)]
struct Deliveries {
    kept: VecDeque<Arc<Delivery>>,
    bytes: usize,
    count: u64,
    forgotten: u64,
}

#[derive(Serialize)]
struct Delivery {
    number: u64,
    arn: Arc<str>,
    bus: String,
    rule: String,
    target: String,
    event_id: String,
    payload: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    key: Option<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    headers: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    path: Vec<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    query: BTreeMap<String, String>,
}

impl Delivery {
    fn new(number: u64, arn: &Arc<str>, message: &Message<'_>) -> Self {
        let Parameters { key, headers, path, query, .. } = message.parameters().clone();
        Self {
            number,
            arn: Arc::clone(arn),
            bus: message.slot.bus.into(),
            rule: message.slot.rule.into(),
            target: message.slot.target.into(),
            event_id: message.event.id.to_string(),
            payload: String::from_utf8_lossy(message.payload()).into(),
            key,
            headers: headers.into_iter().collect(),
            path,
            query: query.into_iter().collect(),
        }
    }

    fn bytes(&self) -> usize {
        let named = self.headers.iter().chain(&self.query).flat_map(|(name, value)| [name, value]);
        let texts = [&self.bus, &self.rule, &self.target, &self.event_id, &self.payload];
        let texts = texts.into_iter().chain(&self.key).chain(&self.path).chain(named);
        size_of::<Self>() + texts.map(String::len).sum::<usize>()
    }
}

impl Captured {
    pub(super) fn target(self: &Arc<Self>, arn: &str) -> impl Target {
        let (captured, arn) = (Arc::clone(self), Arc::from(arn));
        from_fn(move |message| {
            captured.0.send_modify(|all| {
                all.count += 1;
                let delivery = Delivery::new(all.count, &arn, message);
                all.bytes += delivery.bytes();
                all.kept.push_back(delivery.into());
                while let Some(oldest) = all.kept.pop_front_if(|_| all.bytes > MAX_BYTES) {
                    all.bytes -= oldest.bytes();
                    all.forgotten += 1;
                }
            });
            Ok(())
        })
    }
}

#[derive(Serialize)]
pub(crate) struct Listing {
    deliveries: Vec<Arc<Delivery>>,
    forgotten: u64,
}

fn captured(server: &Server) -> Result<&watch::Sender<Deliveries>> {
    let is_on = server.targets.reach.capture;
    let off = || ApiError::not_found("Nothing is captured. Start the server with --capture.");
    is_on.then_some(&server.targets.captured.0).ok_or_else(off)
}

pub(crate) async fn list_captured(
    State(server): State<Server>,
    query: Query,
) -> Result<Json<Listing>> {
    let mut updates = captured(&server)?.subscribe();
    let mut after = query.number("after")?.unwrap_or(0);
    let wanted = query.number("count")?.unwrap_or(0).min(LARGEST_PAGE);
    let wait = Duration::from_secs(query.number("wait")?.unwrap_or(5).min(LONGEST_WAIT_SECONDS));
    let filters = ["arn", "bus", "rule", "target"].map(|name| query.get(name));
    let is_selected = |delivery: &&Arc<Delivery>| {
        let values = [&*delivery.arn, &delivery.bus, &delivery.rule, &delivery.target];
        filters.iter().zip(values).all(|(filter, value)| filter.is_none_or(|only| only == value))
    };

    let mut listing = Listing { deliveries: Vec::new(), forgotten: 0 };
    let enough = updates.wait_for(|all| {
        let new = all.kept.range(all.kept.partition_point(|delivery| delivery.number <= after)..);
        let room = LARGEST_PAGE - listing.deliveries.len();
        listing.deliveries.extend(new.filter(is_selected).take(room).cloned());
        (listing.forgotten, after) = (all.forgotten, after.max(all.count));
        listing.deliveries.len() >= wanted
    });
    drop(server.stopping.run_until_cancelled(tokio::time::timeout(wait, enough)).await);
    Ok(Json(listing))
}

pub(crate) async fn clear_captured(State(server): State<Server>) -> Result<Json<Empty>> {
    captured(&server)?
        .send_modify(|all| *all = Deliveries { count: all.count, ..Default::default() });
    Ok(Json(Empty {}))
}
