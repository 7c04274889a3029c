//! The five operations on schedules.

use std::collections::BTreeMap;
use std::io;

use axum::extract::State;
use serde_json::{Value, json};
use shiwake_config::DEFAULT_GROUP;
use shiwake_scheduler::MAX_NAME;

use super::document::{Document, Request, STATES};
use super::{Reply, change, groups, listing, look};
use crate::Server;
use crate::wire::{ApiError, Body, Epoch, Name, Query, Result, check};

type FromFiles = BTreeMap<String, Document>;

pub(super) fn key(group: &str, name: &str) -> String {
    format!("{group}/{name}")
}

fn arn(server: &Server, key: &str) -> String {
    server.arn("scheduler", format_args!("schedule/{key}"))
}

fn missing(name: &str) -> ApiError {
    ApiError::not_found(format!("Schedule {name} does not exist."))
}

fn find(server: &Server, files: &FromFiles, group: &str, name: &str) -> Result<Option<Document>> {
    check::name("name", name, MAX_NAME)?;
    groups::find(server, group)?;
    let key = key(group, name);
    let stored = server.schedules.scheduler.document(&key)?;
    Ok(stored.as_deref().map(Document::read).transpose()?.or_else(|| files.get(&key).cloned()))
}

fn check_is_writable(files: &FromFiles, group: &str, name: &str) -> Result<()> {
    if files.contains_key(&key(group, name)) {
        let message = format!("Schedule {name} comes from a file, and cannot be changed here.");
        return Err(ApiError::conflict(message));
    }
    Ok(())
}

pub(super) async fn create(State(server): State<Server>, name: Name, body: Body<Request>) -> Reply {
    change(server, |server| put(server, name, body, false)).await
}

pub(super) async fn update(State(server): State<Server>, name: Name, body: Body<Request>) -> Reply {
    change(server, |server| put(server, name, body, true)).await
}

fn put(
    server: &Server,
    Name(name): Name,
    Body(request): Body<Request>,
    is_update: bool,
) -> Result<Value> {
    request.check()?;
    let now = server.now();
    let definition = request
        .definition(&server.router, |id, arn, options| server.targets.slot(id, arn, options))
        .and_then(|definition| definition.when.check_future(now).map(|()| definition))
        .map_err(|fault| request.refusal(fault))?;

    let files = server.schedules.from_files.lock();
    let created = match (find(server, &files, request.group(), &name)?, is_update) {
        (None, false) => Epoch(now),
        (Some(old), true) => old.created,
        (None, true) => return Err(missing(&name)),
        (Some(_), false) => {
            return Err(ApiError::conflict(format!("Schedule {name} already exists.")));
        }
    };
    check_is_writable(&files, request.group(), &name)?;
    let key = key(request.group(), &name);
    let document = serde_json::to_vec(&Document::new(created, Epoch(now), request));
    server.schedules.scheduler.put(
        &key,
        definition,
        Some(document.map_err(ApiError::internal)?),
    )?;
    Ok(json!({"ScheduleArn": arn(server, &key)}))
}

pub(super) async fn get(State(server): State<Server>, Name(name): Name, query: Query) -> Reply {
    look(server, move |server| {
        let group = query.get("groupName").unwrap_or(DEFAULT_GROUP);
        let found = find(server, &server.schedules.from_files.lock(), group, &name)?;
        let Document { created, modified, request, .. } = found.ok_or_else(|| missing(&name))?;
        let mut reply = json!(request.with_defaults());
        reply["Arn"] = arn(server, &key(group, &name)).into();
        reply["Name"] = name.into();
        (reply["CreationDate"], reply["LastModificationDate"]) = (json!(created), json!(modified));
        Ok(reply)
    })
    .await
}

pub(super) async fn delete(State(server): State<Server>, Name(name): Name, query: Query) -> Reply {
    change(server, move |server| {
        let group = query.get("groupName").unwrap_or(DEFAULT_GROUP);
        let files = server.schedules.from_files.lock();
        find(server, &files, group, &name)?.ok_or_else(|| missing(&name))?;
        check_is_writable(&files, group, &name)?;
        server.schedules.scheduler.remove(&key(group, &name))?;
        Ok(json!({}))
    })
    .await
}

pub(super) async fn list(State(server): State<Server>, query: Query) -> Reply {
    look(server, move |server| {
        let ((page, name_prefix), state) = (listing(&query)?, query.get("State"));
        check::one_of("state", state, &STATES)?;
        let groups = match query.get("ScheduleGroup") {
            Some(group) => groups::find(server, group).map(|_| vec![group.into()])?,
            None => groups::names(server)?,
        };
        // Group by group, so that a prefix of the name is a prefix of the key.
        let mut prefixes = Vec::from_iter(groups.iter().map(|group| key(group, name_prefix)));
        prefixes.sort_unstable();
        let is_wanted =
            |document: &Document| state.is_none_or(|only| only == document.request.state());
        let summary = |key: &str, document: &Document| summary(server, key, document);

        let stored = prefixes
            .iter()
            .flat_map(|prefix| server.schedules.scheduler.documents(prefix, page.after()));
        let stored = stored.map(|stored| {
            let (key, document) = stored?;
            let document = Document::read(&document)?;
            io::Result::Ok(is_wanted(&document).then(|| (key.clone(), summary(&key, &document))))
        });
        let stored = stored.filter_map(Result::transpose).take(page.lookahead());
        let mut found = stored.collect::<io::Result<BTreeMap<_, _>>>()?;

        let files = server.schedules.from_files.lock();
        let from_files = prefixes.iter().flat_map(|prefix| page.rest(&files, Some(prefix)));
        let from_files =
            from_files.filter(|(_, document)| is_wanted(document)).take(page.lookahead());
        found.extend(from_files.map(|(key, document)| (key.into(), summary(key, document))));
        let (schedules, token) = page.take(found.into_iter());
        Ok(json!({"Schedules": schedules, "NextToken": token}))
    })
    .await
}

fn summary(server: &Server, key: &str, document: &Document) -> Value {
    let Document { created, modified, request, .. } = document;
    json!({
        "Arn": arn(server, key),
        "Name": key.rsplit('/').next(),
        "GroupName": request.group(),
        "State": request.state(),
        "CreationDate": created,
        "LastModificationDate": modified,
        "Target": {"Arn": request.target.as_ref().map(|target| &target.arn)},
    })
}
