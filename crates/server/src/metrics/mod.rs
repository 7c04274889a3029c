//! Prometheus metrics.
//!
//! What a request or a delivery must count is here. The rest is read from the router at each scrape.

mod failures;
mod scrape;

use std::sync::Arc;
use std::time::Duration;

use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use jiff::Timestamp;
use parking_lot::RwLock;
use prometheus_client::encoding::text;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;
use shiwake_fanout::{
    DeadLetter, Destination, Event, Message, Observer, Outcomes, Route, SlotName,
};

use crate::Server;
use crate::wire::{Api, ApiError, Result};
pub(crate) use scrape::Table;

const PREFIX: &str = "shiwake";

type Labels<V, const N: usize> = [(&'static str, V); N];
type RuleCounter = Family<Labels<String, 2>, Counter>;

pub(crate) struct Metrics {
    /// Its names start with `shiwake_`. Each part of the server adds its own.
    pub(crate) registry: RwLock<Registry>,
    requests: Family<Labels<&'static str, 1>, Histogram>,
    errors: Family<Labels<&'static str, 2>, Counter>,
    deliveries: Family<Labels<String, 1>, Histogram>,
    by_rule: Option<ByRule>,
}

#[derive(Default)]
struct ByRule {
    matches: RuleCounter,
    deliveries: RuleCounter,
    retries: RuleCounter,
    dead_letters: RuleCounter,
}

fn rule_labels(bus: &str, rule: &str) -> Labels<String, 2> {
    [("bus", bus.into()), ("rule", rule.into())]
}

/// From 100 µs to 100 s.
fn seconds() -> Histogram {
    Histogram::new(exponential_buckets(0.0001, 2.0, 21))
}

impl Metrics {
    pub(crate) fn new(by_rule: bool) -> Self {
        let metrics = Self {
            registry: RwLock::new(Registry::with_prefix(PREFIX)),
            requests: Family::new_with_constructor(seconds),
            errors: Family::default(),
            deliveries: Family::new_with_constructor(seconds),
            by_rule: by_rule.then(ByRule::default),
        };
        let mut registry = metrics.registry.write();
        registry.register("request_seconds", "From head to reply", metrics.requests.clone());
        registry.register("request_errors", "Refused and failed requests", metrics.errors.clone());
        registry.register(
            "delivery_seconds",
            "From arrival to delivery",
            metrics.deliveries.clone(),
        );
        if let Some(ByRule { matches, deliveries, retries, dead_letters }) = &metrics.by_rule {
            registry.register("rule_matches", "Events that matched", matches.clone());
            registry.register("rule_deliveries", "Messages that targets took", deliveries.clone());
            registry.register("rule_retries", "Attempts planned after a failure", retries.clone());
            registry.register("rule_dead_letters", "Final failures", dead_letters.clone());
        }
        drop(registry);
        metrics
    }

    pub(crate) fn note_request(&self, api: Api, error: Option<&'static str>, time: Duration) {
        let api = ("api", if api == Api::Own { "other" } else { api.service() });
        self.requests.get_or_create(&[api]).observe(time.as_secs_f64());
        if let Some(code) = error {
            self.errors.get_or_create(&[api, ("code", code)]).inc();
        }
    }

    pub(crate) fn forget_bus(&self, bus: &str) {
        self.deliveries.remove(&[("bus", bus.into())]);
    }

    pub(crate) fn forget_rule(&self, bus: &str, rule: &str) {
        if let Some(ByRule { matches, deliveries, retries, dead_letters }) = &self.by_rule {
            for family in [matches, deliveries, retries, dead_letters] {
                family.remove(&rule_labels(bus, rule));
            }
        }
    }

    fn count(&self, family: fn(&ByRule) -> &RuleCounter, bus: &str, rule: &str) {
        if let Some(by_rule) = &self.by_rule {
            family(by_rule).get_or_create(&rule_labels(bus, rule)).inc();
        }
    }
}

impl Observer for Metrics {
    fn matched(&self, bus: &str, _: Event<'_>, routes: &mut dyn Iterator<Item = &Arc<Route>>) {
        if self.by_rule.is_some() {
            routes.for_each(|route| self.count(|all| &all.matches, bus, &route.rule));
        }
    }

    fn attempted(
        &self,
        _: &Destination,
        batch: &[Message<'_>],
        outcomes: &Outcomes,
        now: Timestamp,
    ) {
        let mut last = None;
        for (_, message) in
            batch.iter().enumerate().filter(|(index, _)| outcomes.of(*index).is_ok())
        {
            let SlotName { bus, rule, .. } = message.slot;
            last.take_if(|(last_bus, _)| *last_bus != bus);
            let (_, histogram) = last.get_or_insert_with(|| {
                (bus, self.deliveries.get_or_create_owned(&[("bus", bus.into())]))
            });
            histogram.observe(now.duration_since(message.event.arrival).as_secs_f64().max(0.0));
            self.count(|all| &all.deliveries, bus, rule);
        }
    }

    fn postponed(&self, slot: SlotName<'_>) {
        self.count(|all| &all.retries, slot.bus, slot.rule);
    }

    fn gave_up(&self, letter: &DeadLetter<'_>) {
        self.count(|all| &all.dead_letters, letter.slot.bus, letter.slot.rule);
    }
}

pub(crate) fn start(server: &Server) {
    tokio::spawn(server.stopping.clone().run_until_cancelled_owned(failures::log(server.clone())));
}

pub(crate) async fn show(State(server): State<Server>) -> Result<impl IntoResponse> {
    let encode = |server: &Server| {
        let (mut body, mut now) = (String::new(), Registry::with_prefix(PREFIX));
        now.register_collector(Box::new(scrape::Scrape::of(server)));
        text::encode_registry(&mut body, &server.metrics.registry.read())
            .and_then(|()| text::encode(&mut body, &now))
            .map(|()| body)
            .map_err(ApiError::internal)
    };
    let kind = "application/openmetrics-text; version=1.0.0; charset=utf-8";
    Ok(([(CONTENT_TYPE, kind)], server.blocking(encode).await?))
}
