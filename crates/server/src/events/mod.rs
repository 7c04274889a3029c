//! The EventBridge API.
//!
//! Each operation but `PutEvents` runs on a blocking thread, under the lock of the [`Catalog`]. One
//! that changes something checks everything, stores the change, and then tells the router. So a refusal
//! changes nothing, and a reply holds for the very next event and across a crash.

mod archives;
mod buses;
mod catalog;
mod connections;
mod credentials;
mod destinations;
mod files;
mod partners;
mod permissions;
mod put;
mod replays;
mod rules;
mod table;
mod tags;
mod targets;

use std::time::Duration;

use axum::body::Bytes;
use axum::extract::{FromRequest, Request, State};
use axum::response::{IntoResponse, Response};
use parking_lot::RwLock;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::Server;
use crate::wire::{self, ApiError, Code, Json, Page, Result};
use catalog::Catalog;
pub(crate) use catalog::load;
pub(crate) use files::plan;

/// How often archives and partner sources are looked at for what has expired.
const UPKEEP: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(crate) struct Events {
    catalog: RwLock<Catalog>,
    publishers: put::Publishers,
}

pub(crate) async fn call(State(server): State<Server>, request: Request) -> Result<Response> {
    let target = request.headers().get("x-amz-target").cloned();
    let body = Bytes::from_request(request, &()).await.map_err(ApiError::internal)?;
    let target = target.as_ref().and_then(|target| target.to_str().ok()).unwrap_or_default();
    match target.strip_prefix("AWSEvents.").unwrap_or_default() {
        "PutEvents" => put::put_events(&server, body.into()).await,
        "PutPartnerEvents" => put::put_partner_events(&server, body.into()).await,
        name => {
            let unknown = format!("There is no operation {target:?}.");
            let run =
                operation(name).ok_or_else(|| ApiError::new(Code::UnknownOperation, unknown))?;
            let reply = server.blocking(move |server| run(server, &body)).await?;
            Ok(Json::without_nulls(reply).into_response())
        }
    }
}

type Operation = Box<dyn Fn(&Server, &[u8]) -> Result<Value> + Send>;

fn operation(name: &str) -> Option<Operation> {
    fn of<R: DeserializeOwned + 'static>(run: fn(&Server, R) -> Result<Value>) -> Operation {
        Box::new(move |server, body| run(server, wire::parse(body)?))
    }
    Some(match name {
        "TestEventPattern" => of(rules::test_pattern),

        "CreateEventBus" => of(buses::create),
        "DescribeEventBus" => of(buses::describe),
        "UpdateEventBus" => of(buses::update),
        "DeleteEventBus" => of(buses::delete),
        "ListEventBuses" => of(buses::list),
        "PutPermission" => of(permissions::put),
        "RemovePermission" => of(permissions::remove),

        "PutRule" => of(rules::put),
        "DescribeRule" => of(rules::describe),
        "DeleteRule" => of(rules::delete),
        "ListRules" => of(rules::list),
        "EnableRule" => of(rules::enable),
        "DisableRule" => of(rules::disable),

        "PutTargets" => of(targets::put),
        "RemoveTargets" => of(targets::remove),
        "ListTargetsByRule" => of(targets::list),
        "ListRuleNamesByTarget" => of(targets::list_rules),

        "ListTagsForResource" => of(tags::list),
        "TagResource" => of(tags::add),
        "UntagResource" => of(tags::remove),

        "CreateConnection" => of(connections::create),
        "DescribeConnection" => of(connections::describe),
        "UpdateConnection" => of(connections::update),
        "DeauthorizeConnection" => of(connections::deauthorize),
        "DeleteConnection" => of(connections::delete),
        "ListConnections" => of(connections::list),

        "CreateApiDestination" => of(destinations::create),
        "DescribeApiDestination" => of(destinations::describe),
        "UpdateApiDestination" => of(destinations::update),
        "DeleteApiDestination" => of(destinations::delete),
        "ListApiDestinations" => of(destinations::list),

        "CreateArchive" => of(archives::create),
        "DescribeArchive" => of(archives::describe),
        "UpdateArchive" => of(archives::update),
        "DeleteArchive" => of(archives::delete),
        "ListArchives" => of(archives::list),

        "StartReplay" => of(replays::start),
        "DescribeReplay" => of(replays::describe),
        "CancelReplay" => of(replays::cancel),
        "ListReplays" => of(replays::list),

        "CreatePartnerEventSource" => of(partners::create),
        "DescribePartnerEventSource" => of(partners::describe_for_partner),
        "DeletePartnerEventSource" => of(partners::delete),
        "ListPartnerEventSources" => of(partners::list_for_partner),
        "ListPartnerEventSourceAccounts" => of(partners::list_accounts),
        "ActivateEventSource" => of(partners::activate),
        "DeactivateEventSource" => of(partners::deactivate),
        "DescribeEventSource" => of(partners::describe),
        "ListEventSources" => of(partners::list),
        _ => return None,
    })
}

/// Starts the work that no request waits for.
pub(crate) fn start(server: &Server) {
    replays::resume(server);
    let server = server.clone();
    tokio::spawn(server.stopping.clone().run_until_cancelled_owned(async move {
        loop {
            // A failure has been logged, and the next round tries again.
            drop(
                server
                    .blocking(|server| archives::expire(server).and(partners::expire(server)))
                    .await,
            );
            tokio::time::sleep(UPKEEP).await;
        }
    }));
}

/// A request that only names a resource.
#[derive(Deserialize)]
struct Named {
    #[serde(rename = "Name", alias = "ArchiveName", alias = "ReplayName")]
    name: Option<String>,
}

/// A request for a list. Each reads the filters that it has.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Listing {
    limit: Option<i64>,
    next_token: Option<String>,
    name_prefix: Option<String>,
    event_bus_name: Option<String>,
    #[serde(alias = "ConnectionState")]
    state: Option<String>,
    /// The resource whose parts are listed.
    #[serde(rename = "Rule", alias = "EventSourceName")]
    parent: Option<String>,
    /// The resource that those listed must refer to.
    #[serde(rename = "EventSourceArn", alias = "ConnectionArn", alias = "TargetArn")]
    arn: Option<String>,
}

impl Listing {
    fn page(&self) -> Result<Page> {
        Page::new("limit", self.limit, self.next_token.as_deref())
    }

    /// The reply, from the rows for which `show` has something. `member` names its array.
    fn reply<T>(
        &self,
        member: &str,
        rows: &std::collections::BTreeMap<String, T>,
        show: impl Fn(&str, &T) -> Option<Value>,
    ) -> Result<Value> {
        let page = self.page()?;
        let rest = page.rest(rows, self.name_prefix.as_deref());
        let (items, token) =
            page.take(rest.filter_map(|(name, row)| Some((name, show(name, row)?))));
        Ok(serde_json::json!({member: items, "NextToken": token}))
    }

    fn selects(&self, state: &str, arn: &str) -> bool {
        self.state.as_deref().is_none_or(|only| only == state)
            && self.arn.as_deref().is_none_or(|only| only == arn)
    }
}

/// The reply with nothing to say.
fn done() -> Result<Value> {
    Ok(Value::Object(Default::default()))
}

/// Only these members of a description.
fn part(mut description: Value, members: &[&str]) -> Value {
    if let Some(all) = description.as_object_mut() {
        all.retain(|name, _| members.contains(&&**name));
    }
    description
}

/// For an update: a member that is left out is kept, and an empty one is cleared.
fn revise(old: &mut Option<String>, new: Option<String>) {
    if let Some(new) = new {
        *old = Some(new).filter(|text| !text.is_empty());
    }
}

/// Tells a resource from an earlier one of its name.
fn new_id() -> shiwake_fanout::EventId {
    shiwake_bus::EventIds::random().nth(0)
}
