//! Schedule groups, and their tags.

use std::io;

use axum::extract::State;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use shiwake_bus::Durability;
use shiwake_config::{ArnParts, DEFAULT_GROUP};
use shiwake_scheduler::MAX_NAME;

use super::{Reply, change, listing, look, schedules};
use crate::Server;
use crate::wire::{ApiError, Body, Epoch, Name, Query, Result, Tag, Tags, check};

const TABLE: &str = "scheduler.groups.1";

#[derive(Deserialize, Serialize)]
pub(super) struct Group {
    created: Epoch,
    tags: Tags,
}

impl Group {
    fn store(&self, server: &Server, name: &str, durability: Durability) -> io::Result<()> {
        server.resources.put(TABLE, name, serde_json::to_vec(self)?, durability)
    }

    fn describe(&self, server: &Server, name: &str) -> Value {
        json!({
            "Arn": arn(server, name),
            "Name": name,
            "State": "ACTIVE",
            "CreationDate": self.created,
            "LastModificationDate": self.created,
        })
    }
}

fn arn(server: &Server, name: &str) -> String {
    server.arn("scheduler", format_args!("schedule-group/{name}"))
}

fn missing(name: &str) -> ApiError {
    ApiError::not_found(format!("Schedule group {name} does not exist."))
}

pub(super) fn find(server: &Server, name: &str) -> Result<Group> {
    check::name("groupName", name, MAX_NAME)?;
    let stored = server.resources.get(TABLE, name)?.ok_or_else(|| missing(name))?;
    serde_json::from_slice(&stored).map_err(ApiError::internal)
}

pub(super) fn names(server: &Server) -> io::Result<Vec<String>> {
    server.resources.scan(TABLE, "", None).map(|stored| Ok(stored?.0)).collect()
}

/// Makes a group unless it exists, and returns whether it has. The caller holds the lock.
pub(super) fn add(server: &Server, name: &str, tags: Tags) -> io::Result<bool> {
    let is_new = server.resources.get(TABLE, name)?.is_none();
    if is_new {
        Group { created: Epoch(server.now()), tags }.store(server, name, Durability::Written)?;
    }
    Ok(is_new)
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Request {
    tags: Option<Vec<Tag>>,
}

pub(super) async fn create(
    State(server): State<Server>,
    Name(name): Name,
    Body(request): Body<Request>,
) -> Reply {
    check::name("name", &*name, MAX_NAME)?;
    let tags = Tags::from_list(request.tags.unwrap_or_default())?;
    change(server, move |server| {
        let _changing = server.schedules.from_files.lock();
        match add(server, &name, tags)? {
            true => Ok(json!({"ScheduleGroupArn": arn(server, &name)})),
            false => Err(ApiError::conflict(format!("Schedule group {name} already exists."))),
        }
    })
    .await
}

pub(super) async fn get(State(server): State<Server>, Name(name): Name) -> Reply {
    look(server, move |server| Ok(find(server, &name)?.describe(server, &name))).await
}

pub(super) async fn delete(State(server): State<Server>, Name(name): Name) -> Reply {
    if name == DEFAULT_GROUP {
        return Err(ApiError::invalid("The default schedule group cannot be deleted."));
    }
    change(server, move |server| {
        let files = server.schedules.from_files.lock();
        find(server, &name)?;
        let prefix = schedules::key(&name, "");
        if files.keys().any(|key| key.starts_with(&prefix)) {
            let message = format!("Schedule group {name} has schedules that come from a file.");
            return Err(ApiError::conflict(message));
        }
        // The group goes last, so a crash leaves no schedule without one.
        server.schedules.scheduler.remove_group(&name)?;
        server.resources.delete(TABLE, &name, Durability::Written)?;
        Ok(json!({}))
    })
    .await
}

pub(super) async fn list(State(server): State<Server>, query: Query) -> Reply {
    look(server, move |server| {
        let (page, prefix) = listing(&query)?;
        let found = server.resources.scan(TABLE, prefix, page.after()).map(|stored| {
            let (name, group) = stored?;
            let description = serde_json::from_slice::<Group>(&group)?.describe(server, &name);
            Ok((name, description))
        });
        let found = found.take(page.lookahead()).collect::<io::Result<Vec<_>>>()?;
        let (groups, token) = page.take(found.into_iter());
        Ok(json!({"ScheduleGroups": groups, "NextToken": token}))
    })
    .await
}

/// Runs `change` on the tags of a resource, and stores them if they have changed. It may block.
pub(crate) fn with_tags<T>(
    server: &Server,
    arn: ArnParts<'_>,
    change: impl FnOnce(&mut Tags) -> Result<T>,
) -> Result<T> {
    let not_a_group = || ApiError::invalid("Only schedule groups have tags.");
    let name = arn.resource.strip_prefix("schedule-group/").ok_or_else(not_a_group)?;
    server.own(arn, "scheduler", "schedule-group/").ok_or_else(|| missing(name))?;
    let _changing = server.schedules.from_files.lock();
    let mut group = find(server, name)?;
    let before = group.tags.clone();
    let outcome = change(&mut group.tags)?;
    if group.tags != before {
        group.store(server, name, Durability::Synced)?;
    }
    Ok(outcome)
}
