//! The tags of buses and rules.

use serde::Deserialize;
use serde_json::{Value, json};
use shiwake_config::DEFAULT_BUS;

use super::{buses, done, rules};
use crate::Server;
use crate::wire::{ApiError, Result, Tag, Tags, check, parse_arn};

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Request {
    #[serde(rename = "ResourceARN")]
    resource_arn: Option<String>,
    tags: Option<Vec<Tag>>,
    tag_keys: Option<Vec<String>>,
}

/// A bus, and perhaps one of its rules.
fn resource<'a>(server: &Server, arn: Option<&'a str>) -> Result<(&'a str, Option<&'a str>)> {
    let text = check::required("resourceARN", arn)?;
    let arn = parse_arn(text)?;
    let bus = server.own(arn, "events", "event-bus/").map(|bus| (bus, None));
    let rule = server.own(arn, "events", "rule/").map(|path| match path.rsplit_once('/') {
        Some((bus, rule)) => (bus, Some(rule)),
        None => (DEFAULT_BUS, Some(path)),
    });
    bus.or(rule)
        .ok_or_else(|| ApiError::not_found(format!("{text} is not a bus or rule of this server.")))
}

fn change(
    server: &Server,
    arn: Option<&str>,
    change: impl FnOnce(&mut Tags) -> Result<()>,
) -> Result<Value> {
    match resource(server, arn)? {
        (bus, Some(rule)) => rules::change(server, Some(bus), rule, |rule| change(&mut rule.tags))?,
        (bus, None) => drop(buses::change(server, bus, |bus| change(&mut bus.tags))?),
    }
    done()
}

pub(super) fn list(server: &Server, request: Request) -> Result<Value> {
    let catalog = server.events.catalog.read();
    let tags = match resource(server, request.resource_arn.as_deref())? {
        (bus, Some(rule)) => &catalog.rule(bus, rule)?.tags,
        (bus, None) => &catalog.buses.get(bus)?.tags,
    };
    Ok(json!({"Tags": tags.to_list()}))
}

pub(super) fn add(server: &Server, request: Request) -> Result<Value> {
    let added = Tags::from_list(check::required("tags", request.tags)?)?;
    change(server, request.resource_arn.as_deref(), |tags| tags.add(added))
}

pub(super) fn remove(server: &Server, request: Request) -> Result<Value> {
    let keys = check::required("tagKeys", request.tag_keys)?;
    change(server, request.resource_arn.as_deref(), |tags| {
        tags.remove(&keys);
        Ok(())
    })
}
