//! The live tail: a reply that never ends, with a line of JSON for each piece of news.

use std::future::ready;

use axum::body::Body as Stream;
use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use futures_util::{StreamExt, stream};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::time::{Instant, sleep};

use super::sighting::Progress;
use super::tap::Attached;
use super::watcher::{News, Selection, TICK, Watcher};
use crate::Server;
use crate::wire::{ApiError, Body, Empty, Json, Result};

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Filter {
    /// The tail to change.
    tail: u64,
    bus: Option<String>,
    pattern: Option<String>,
    unmatched: bool,
}

impl Filter {
    async fn compile(self, server: &Server) -> Result<Selection> {
        let Self { bus, pattern, unmatched, .. } = self;
        let compile = move |server: &Server| {
            let rules =
                pattern.map(|pattern| server.router.engine().compile([("filter", pattern)]));
            let rules =
                rules.transpose().map_err(|error| ApiError::invalid(error.errors()[0].kind()))?;
            let pattern = rules.map(|rules| rules.matcher().into());
            Ok(Selection { bus, only_unmatched: unmatched, pattern })
        };
        server.blocking(compile).await
    }
}

#[derive(Default, Serialize)]
struct Line {
    /// In the first line: the number by which to change the filter.
    #[serde(skip_serializing_if = "Option::is_none")]
    tail: Option<u64>,
    events: Vec<Value>,
    progress: Vec<Progress>,
    /// After a change of filter: the ids of the events so far that pass it, or `"all"`.
    #[serde(skip_serializing_if = "Option::is_none")]
    selected: Option<Value>,
    /// Once a second, which also keeps a proxy from closing the connection.
    #[serde(skip_serializing_if = "Option::is_none")]
    pulse: Option<Pulse>,
}

#[derive(Serialize)]
struct Pulse {
    /// Events a second, on all buses.
    rate: f64,
    /// Whether some that the page may have wanted went by unseen.
    sampling: bool,
}

struct Tail {
    server: Server,
    attached: Attached,
    last_pulse: Instant,
    events_then: u64,
    has_skipped: bool,
}

fn events_so_far(server: &Server) -> u64 {
    server.router.counts().iter().map(|(_, counts)| counts.events).sum()
}

impl Tail {
    /// `None` once the server is stopping.
    async fn next(mut self) -> Option<(Line, Self)> {
        loop {
            self.server.stopping.run_until_cancelled(sleep(TICK)).await?;
            let News { events, progress, has_skipped, reselected } =
                self.attached.watcher.take_news();
            self.has_skipped |= has_skipped;
            let pulse = self.pulse();
            if events.is_empty() && progress.is_empty() && reselected.is_none() && pulse.is_none() {
                continue;
            }
            let events = events.iter().map(|seen| seen.describe(&self.server.targets)).collect();
            let selected = reselected.map(|(selection, all)| {
                if let Selection { bus: None, only_unmatched: false, pattern: None } = *selection {
                    return "all".into();
                }
                let selected = all.iter().filter(|seen| selection.selects(seen));
                selected.map(|seen| seen.id.to_string()).collect()
            });
            return Some((Line { tail: None, events, progress, selected, pulse }, self));
        }
    }

    fn pulse(&mut self) -> Option<Pulse> {
        let seconds = Some(self.last_pulse.elapsed().as_secs_f64()).filter(|&past| past >= 1.0)?;
        let events = events_so_far(&self.server);
        // A bus that is deleted takes its count with it.
        let rate = events.saturating_sub(self.events_then) as f64 / seconds;
        (self.last_pulse, self.events_then) = (Instant::now(), events);
        Some(Pulse { rate, sampling: std::mem::take(&mut self.has_skipped) })
    }
}

pub(super) async fn open(
    State(server): State<Server>,
    Body(filter): Body<Filter>,
) -> Result<impl IntoResponse> {
    let selection = filter.compile(&server).await?;
    let attached = server.tap.attach(|number| Watcher::new(number, selection))?;
    let first = Line { tail: Some(attached.watcher.number), ..Line::default() };
    let (last_pulse, events_then) = (Instant::now(), events_so_far(&server));
    let tail = Tail { server, attached, last_pulse, events_then, has_skipped: false };
    let lines = stream::once(ready(first)).chain(stream::unfold(tail, Tail::next));
    let lines = lines.map(|line| serde_json::to_string(&line).map(|json| json + "\n"));
    // nginx would hold the lines back until it had a buffer full.
    let unbuffered = [("x-accel-buffering", "no")];
    Ok(([(CONTENT_TYPE, "application/jsonl")], unbuffered, Stream::from_stream(lines)))
}

/// A tail outlives its filters, so that it still follows the deliveries of earlier events.
pub(super) async fn filter(
    State(server): State<Server>,
    Body(filter): Body<Filter>,
) -> Result<Json<Empty>> {
    let watcher = server.tap.find(filter.tail);
    let watcher = watcher.ok_or_else(|| ApiError::not_found("That tail has ended."))?;
    watcher.select(filter.compile(&server).await?);
    Ok(Json(Empty {}))
}
