//! The seven operations on pipes. The three on tags share their path with Scheduler's.

use std::time::Duration;

use axum::Router;
use axum::extract::State;
use axum::routing::{get, post};
use serde_json::{Value, json};
use shiwake_config::ArnParts;
use tokio::task::JoinHandle;

use super::definition::{DELETED, Definition, RUNNING, STOPPED, Stored};
use super::registry::{self, Compiled, Entries, Entry};
use crate::Server;
use crate::wire::{ApiError, Body, Epoch, Json, Name, Page, Query, Result, Tags, check};

/// A reply waits this long for its change to settle, so that most callers need not poll.
const PATIENCE: Duration = Duration::from_secs(5);
const MAX_NAME: usize = 64;
const MAX_REASON: usize = 512;
const STATES: [&str; 15] = [
    RUNNING,
    STOPPED,
    "CREATING",
    "UPDATING",
    "DELETING",
    "STARTING",
    "STOPPING",
    "CREATE_FAILED",
    "UPDATE_FAILED",
    "START_FAILED",
    "STOP_FAILED",
    "DELETE_FAILED",
    "CREATE_ROLLBACK_FAILED",
    "DELETE_ROLLBACK_FAILED",
    "UPDATE_ROLLBACK_FAILED",
];

type Reply = Result<Json<Value>>;

pub(crate) fn routes() -> Router<Server> {
    Router::new()
        .route("/v1/pipes", get(list))
        .route("/v1/pipes/{name}", post(create).get(describe).put(update).delete(delete))
        .route("/v1/pipes/{name}/start", post(start))
        .route("/v1/pipes/{name}/stop", post(stop))
}

async fn create(
    State(server): State<Server>,
    Name(name): Name,
    Body(request): Body<Definition>,
) -> Reply {
    request.check()?;
    let stored = Stored::new(Definition::create(request)?, Epoch(server.now()));
    change(server, name, move |server, name, entries| {
        if entries.contains_key(name) {
            return Err(ApiError::conflict(format!("Pipe {name} already exists.")));
        }
        let (settings, pipe) = registry::check(server, name, &stored)?;
        registry::store(server, name, &stored)?;
        let entry = Entry::new(stored, false, Ok(Compiled::new(settings, pipe)));
        Ok(Some(entries.entry(name.into()).or_insert(entry).settle(server, name, "CREATING")))
    })
    .await
}

async fn update(
    State(server): State<Server>,
    Name(name): Name,
    Body(request): Body<Definition>,
) -> Reply {
    request.check()?;
    change(server, name, move |server, name, entries| {
        let entry = own(name, entries)?;
        let mut stored = Stored { modified: Epoch(server.now()), ..entry.stored.clone() };
        stored.definition.update(request)?;
        let (settings, pipe) = registry::check(server, name, &stored)?;
        registry::store(server, name, &stored)?;
        (entry.stored, entry.compiled) = (stored, Ok(Compiled::new(settings, pipe)));
        Ok(Some(entry.settle(server, name, "UPDATING")))
    })
    .await
}

async fn delete(State(server): State<Server>, Name(name): Name) -> Reply {
    change(server, name, |server, name, entries| {
        if find(name, entries)?.desired() == DELETED {
            return Ok(None);
        }
        desire(server, name, own(name, entries)?, (DELETED, "DELETING"))
    })
    .await
}

async fn start(State(server): State<Server>, Name(name): Name) -> Reply {
    change(server, name, |server, name, entries| {
        let entry = alive(name, entries)?;
        entry.compiled.as_ref().map_err(ApiError::clone)?;
        desire(server, name, entry, (RUNNING, "STARTING"))
    })
    .await
}

async fn stop(State(server): State<Server>, Name(name): Name) -> Reply {
    change(server, name, |server, name, entries| {
        desire(server, name, alive(name, entries)?, (STOPPED, "STOPPING"))
    })
    .await
}

fn desire(
    server: &Server,
    name: &str,
    entry: &mut Entry,
    (state, transition): (&str, &'static str),
) -> Result<Option<JoinHandle<()>>> {
    if entry.desired() == state {
        return Ok(None);
    }
    let mut stored = Stored { modified: Epoch(server.now()), ..entry.stored.clone() };
    stored.definition.desired_state = Some(state.into());
    if !entry.is_from_file {
        registry::store(server, name, &stored)?;
    }
    entry.stored = stored;
    Ok(Some(entry.settle(server, name, transition)))
}

/// Makes a change, gives it a little time to settle, and replies with the pipe's state.
async fn change(
    server: Server,
    name: String,
    make: impl FnOnce(&Server, &str, &mut Entries) -> Result<Option<JoinHandle<()>>> + Send + 'static,
) -> Reply {
    check::name("name", &*name, MAX_NAME)?;
    let key = name.clone();
    let made = server.blocking(move |server| {
        let entries = &mut *server.pipes.entries.lock();
        let settling = make(server, &key, entries)?;
        Ok((settling, status(server, &key, find(&key, entries)?)))
    });
    let (settling, at_first) = made.await?;
    if let Some(settling) = settling {
        drop(tokio::time::timeout(PATIENCE, settling).await);
    }
    let now = server.pipes.entries.lock().get(&name).map(|entry| status(&server, &name, entry));
    Ok(Json(now.unwrap_or(at_first)))
}

async fn describe(State(server): State<Server>, Name(name): Name) -> Reply {
    check::name("name", &*name, MAX_NAME)?;
    let entries = &mut *server.pipes.entries.lock();
    let entry = find(&name, entries)?;
    let mut all = json!(entry.stored.definition);
    extend(&mut all, summary(&server, &name, entry));
    Ok(Json::without_nulls(all))
}

async fn list(State(server): State<Server>, query: Query) -> Reply {
    let page = Page::new("limit", query.number("Limit")?, query.get("NextToken"))?;
    let [prefix, desired, current, source, target] =
        ["NamePrefix", "DesiredState", "CurrentState", "SourcePrefix", "TargetPrefix"]
            .map(|it| query.get(it));
    check::one_of("desiredState", desired, &[RUNNING, STOPPED])?;
    check::one_of("currentState", current, &STATES)?;
    let starts = |arn: &Option<String>, prefix: Option<&str>| {
        arn.as_deref().unwrap_or_default().starts_with(prefix.unwrap_or_default())
    };
    let is_selected = |(_, entry): &(&str, &Entry)| {
        desired.is_none_or(|state| state == entry.desired())
            && current.is_none_or(|state| state == entry.state())
            && starts(&entry.stored.definition.source, source)
            && starts(&entry.stored.definition.target, target)
    };
    let entries = server.pipes.entries.lock();
    let selected = page.rest(&entries, prefix).filter(is_selected);
    let (pipes, token) =
        page.take(selected.map(|(name, entry)| (name, summary(&server, name, entry))));
    Ok(Json::without_nulls(json!({"Pipes": pipes, "NextToken": token})))
}

/// Runs `change` on the tags of a resource, and stores them if they have changed. It may block.
pub(crate) fn with_tags<T>(
    server: &Server,
    arn: ArnParts<'_>,
    change: impl FnOnce(&mut Tags) -> Result<T>,
) -> Result<T> {
    let name = server.own(arn, "pipes", "pipe/").ok_or_else(|| not_found(arn.resource))?;
    let entries = &mut *server.pipes.entries.lock();
    let mut stored = find(name, entries)?.stored.clone();
    let tags = stored.definition.tags.get_or_insert_default();
    let (before, result) = (tags.clone(), change(tags)?);
    if *tags != before {
        let entry = own(name, entries)?;
        registry::store(server, name, &stored)?;
        entry.stored = stored;
    }
    Ok(result)
}

fn status(server: &Server, name: &str, entry: &Entry) -> Value {
    json!({
        "Arn": server.arn("pipes", format_args!("pipe/{name}")),
        "Name": name,
        "DesiredState": entry.desired(),
        "CurrentState": entry.state(),
        "CreationTime": entry.stored.created,
        "LastModifiedTime": entry.stored.modified,
    })
}

fn summary(server: &Server, name: &str, entry: &Entry) -> Value {
    let Definition { source, enrichment, target, .. } = &entry.stored.definition;
    let reason = entry.reason().map(|reason| String::from_iter(reason.chars().take(MAX_REASON)));
    let mut all = json!({"Source": source, "Enrichment": enrichment, "Target": target, "StateReason": reason});
    extend(&mut all, status(server, name, entry));
    all
}

fn extend(object: &mut Value, more: Value) {
    if let (Value::Object(members), Value::Object(more)) = (object, more) {
        members.extend(more);
    }
}

fn find<'a>(name: &str, entries: &'a mut Entries) -> Result<&'a mut Entry> {
    entries.get_mut(name).ok_or_else(|| not_found(name))
}

fn alive<'a>(name: &str, entries: &'a mut Entries) -> Result<&'a mut Entry> {
    let entry = Some(find(name, entries)?).filter(|entry| entry.desired() != DELETED);
    entry.ok_or_else(|| ApiError::conflict(format!("Pipe {name} is being deleted.")))
}

fn own<'a>(name: &str, entries: &'a mut Entries) -> Result<&'a mut Entry> {
    let entry = Some(alive(name, entries)?).filter(|entry| !entry.is_from_file);
    entry.ok_or_else(|| ApiError::conflict(format!("Pipe {name} is managed by a rules file.")))
}

fn not_found(name: &str) -> ApiError {
    ApiError::not_found(format!("Pipe {name} does not exist."))
}
