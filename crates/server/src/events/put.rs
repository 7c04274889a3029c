//! `PutEvents` and `PutPartnerEvents`. `PutEvents` takes no lock that a change of resources holds.

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::HashMap;

use axum::response::{IntoResponse, Response};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize, Serializer};
use shiwake_bus::{Entry, EntryError, Publisher, Staged};
use shiwake_config::BusKind;
use shiwake_fanout::EventId;
use simd_json::Buffers;

use super::{buses, partners};
use crate::Server;
use crate::wire::{Api, ApiError, Code, Epoch, Json, Result, check};

const MAX_TOTAL_BYTES: usize = 1 << 20;
/// What a `Time` counts for.
const TIME_BYTES: usize = 14;
/// A request nests four deep. Unknown members are passed over by recursion.
const MAX_DEPTH: usize = 32;
/// The parser's buffers grow to fit, so those for larger bodies are not kept.
const LARGEST_BUFFERED: usize = 256 << 10;

/// Idle publishers, by bus. One is busy only while it matches, so there are no more than threads.
#[derive(Default)]
pub(super) struct Publishers(Mutex<HashMap<String, Vec<Publisher>>>);

impl Publishers {
    fn stage(&self, server: &Server, bus: &str, entries: &[Entry<'_>]) -> Result<Staged> {
        let idle = self.0.lock().get_mut(bus).and_then(Vec::pop);
        let mut publisher = idle.map_or_else(|| server.router.publisher(bus), Ok)?;
        let staged = publisher.stage(entries)?;
        let mut all = self.0.lock();
        match all.get_mut(bus) {
            Some(idle) => idle.push(publisher),
            None => drop(all.insert(bus.into(), vec![publisher])),
        }
        Ok(staged)
    }

    pub(super) fn forget(&self, bus: &str) {
        self.0.lock().remove(bus);
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Request<'a> {
    #[serde(borrow)]
    entries: Option<Vec<RequestEntry<'a>>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct RequestEntry<'a> {
    source: Option<&'a str>,
    detail_type: Option<&'a str>,
    detail: Option<&'a str>,
    resources: Option<Vec<&'a str>>,
    time: Option<Epoch>,
    event_bus_name: Option<&'a str>,
}

/// The entries of a call, borrowed from its body. Each has its `bus` as it was given.
fn parse(body: &mut [u8], most: usize) -> Result<Vec<Entry<'_>>> {
    thread_local!(static BUFFERS: RefCell<Buffers> = Buffers::with_max_depth(0, MAX_DEPTH).into());
    let parsed = match body.trim_ascii_start() {
        [] => Ok(Request { entries: None }),
        _ if body.len() > LARGEST_BUFFERED => {
            let mut buffers = Buffers::with_max_depth(body.len(), MAX_DEPTH);
            simd_json::serde::from_slice_with_buffers(body, &mut buffers)
        }
        _ => BUFFERS
            .with_borrow_mut(|buffers| simd_json::serde::from_slice_with_buffers(body, buffers)),
    };
    let request = parsed.map_err(|error| ApiError::new(Code::Serialization, error))?;
    let entries = check::required("entries", request.entries)?;
    check::count("entries", entries.len(), 1..=most)?;

    let mut total = 0;
    let entries = entries.into_iter().zip(1..).map(|(entry, place)| {
        let texts = [entry.source, entry.detail_type, entry.detail].map(Option::unwrap_or_default);
        let resources = entry.resources.unwrap_or_default();
        for resource in &resources {
            check::length(format_args!("entries.{place}.member.resources"), *resource, 0..=2048)?;
        }
        total += texts.iter().chain(&resources).map(|text| text.len()).sum::<usize>();
        total += entry.time.map_or(0, |_| TIME_BYTES);
        let [source, detail_type, detail] = texts;
        Ok(Entry {
            resources: resources.into_iter().map(Cow::from).collect(),
            time: entry.time.map(|Epoch(time)| time),
            bus: entry.event_bus_name.map(Cow::from),
            ..Entry::new(source, detail_type, detail)
        })
    });
    let entries = entries.collect::<Result<_>>()?;
    if total >= MAX_TOTAL_BYTES {
        return Err(ApiError::invalid(
            "Total size of the entries in the request is over the limit.",
        ));
    }
    Ok(entries)
}

#[derive(Serialize)]
#[serde(rename_all = "PascalCase")]
struct Reply {
    failed_entry_count: usize,
    entries: Vec<Outcome>,
}

#[derive(Clone, Serialize)]
#[serde(untagged, rename_all_fields = "PascalCase")]
enum Outcome {
    Accepted {
        #[serde(serialize_with = "as_text")]
        event_id: EventId,
    },
    Failed {
        error_code: &'static str,
        error_message: String,
    },
}

fn as_text<S: Serializer>(id: &EventId, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(str::from_utf8(&id.to_ascii()).unwrap_or_default())
}

impl From<Result<EventId, EntryError>> for Outcome {
    fn from(result: Result<EventId, EntryError>) -> Self {
        let error = match result {
            Ok(event_id) => return Self::Accepted { event_id },
            Err(error) => error,
        };
        let error_message = match &error {
            EntryError::Missing(member) => {
                format!("Parameter {member} is not valid. Reason: {member} is a required argument.")
            }
            EntryError::MalformedDetail(_) | EntryError::PastLimits(_) => {
                "Detail is malformed.".into()
            }
            EntryError::ReservedSource => {
                "Not authorized for the source. See the server's --allow-aws-sources.".into()
            }
            other => other.to_string(),
        };
        Self::Failed { error_code: error.code(), error_message }
    }
}

impl From<ApiError> for Outcome {
    fn from(ApiError { code, message }: ApiError) -> Self {
        let error_code = match code {
            Code::Internal | Code::Unavailable => "InternalFailure",
            code => code.spelt(Api::Events).0,
        };
        Self::Failed { error_code, error_message: message }
    }
}

/// Entries that follow each other and are for one bus: how many, and how far they have come.
type Run = (usize, Result<Staged>);

/// All runs are written before any is waited for, so they share a sync.
async fn reply(runs: Vec<Run>) -> Result<Response> {
    let (mut entries, is_single) = (Vec::with_capacity(10), runs.len() == 1);
    for (count, staged) in runs {
        let results = match staged {
            Ok(staged) => staged.synced().await.map_err(ApiError::from),
            Err(error) => Err(error),
        };
        match results {
            Ok(results) => entries.extend(results.into_iter().map(Outcome::from)),
            // SDKs retry a call by themselves, and never an entry.
            Err(error) if is_single && !matches!(error.code, Code::NotFound | Code::Other(_)) => {
                return Err(error);
            }
            Err(error) => entries.extend(std::iter::repeat_n(error.into(), count)),
        }
    }
    let failed = entries.iter().filter(|entry| matches!(entry, Outcome::Failed { .. }));
    Ok(Json(Reply { failed_entry_count: failed.count(), entries }).into_response())
}

pub(super) async fn put_events(server: &Server, mut body: Vec<u8>) -> Result<Response> {
    let entries = parse(&mut body, 10)?;
    let runs = entries.chunk_by(|a, b| a.bus == b.bus).map(|run| {
        let bus = buses::name(server, run[0].bus.as_deref());
        if BusKind::of(bus) == Some(BusKind::Partner) {
            let code = Code::Other("NotAuthorizedForSourceException");
            return (
                run.len(),
                Err(ApiError::new(code, "Only PutPartnerEvents feeds a partner's bus.")),
            );
        }
        (run.len(), server.events.publishers.stage(server, bus, run))
    });
    let runs = runs.collect();
    drop(entries);
    drop(body);
    reply(runs).await
}

pub(super) async fn put_partner_events(server: &Server, mut body: Vec<u8>) -> Result<Response> {
    let stage = move |server: &Server| {
        let entries = parse(&mut body, 20)?;
        let runs = entries.chunk_by(|a, b| a.source == b.source).map(|run| {
            let source = &run[0].source;
            let is_open = partners::check_is_active(server, source);
            (run.len(), is_open.and_then(|()| server.events.publishers.stage(server, source, run)))
        });
        Ok(runs.collect())
    };
    reply(server.blocking(stage).await?).await
}
