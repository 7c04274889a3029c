//! Event buses.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use shiwake_config::{BusKind, Cause, DEFAULT_BUS};

use super::catalog::Owner;
use super::table::Row;
use super::{Listing, Named, done, part, partners, revise};
use crate::Server;
use crate::wire::{ApiError, Epoch, Result, Tag, Tags, check};

#[derive(Clone, Default, Deserialize, Serialize)]
pub(super) struct Bus {
    description: Option<String>,
    kms_key: Option<String>,
    dead_letter_config: Option<Value>,
    log_config: Option<Value>,
    pub(super) policy: Option<String>,
    pub(super) tags: Tags,
    created: Epoch,
    modified: Epoch,
    #[serde(skip)]
    pub(super) owner: Owner,
}

impl Row for Bus {
    const TABLE: &str = "events.buses.1";
    const KIND: &str = "Event bus";
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Request {
    name: Option<String>,
    event_source_name: Option<String>,
    description: Option<String>,
    kms_key_identifier: Option<String>,
    dead_letter_config: Option<serde_json::Map<String, Value>>,
    log_config: Option<serde_json::Map<String, Value>>,
    tags: Option<Vec<Tag>>,
}

impl Bus {
    pub(super) fn new(server: &Server, owner: Owner) -> Self {
        let now = Epoch(server.now());
        Self { created: now, modified: now, owner, ..Self::default() }
    }

    fn revise(&mut self, request: Request) -> Result<()> {
        check::length("description", request.description.as_deref(), 0..=512)?;
        check::length("kmsKeyIdentifier", request.kms_key_identifier.as_deref(), 0..=2048)?;
        revise(&mut self.description, request.description);
        revise(&mut self.kms_key, request.kms_key_identifier);
        let sections = [
            (&mut self.dead_letter_config, request.dead_letter_config),
            (&mut self.log_config, request.log_config),
        ];
        for (old, new) in sections {
            if let Some(new) = new {
                *old = (!new.is_empty()).then_some(new.into());
            }
        }
        Ok(())
    }

    fn describe(&self, server: &Server, name: &str) -> Value {
        json!({
            "Name": name,
            "Arn": arn(server, name),
            "Description": self.description,
            "KmsKeyIdentifier": self.kms_key,
            "DeadLetterConfig": self.dead_letter_config,
            "LogConfig": self.log_config,
            "Policy": self.policy,
            "CreationTime": self.created,
            "LastModifiedTime": self.modified,
            "ManagedBy": self.owner.managed_by(),
        })
    }
}

pub(super) fn arn(server: &Server, name: &str) -> String {
    server.arn("events", format_args!("event-bus/{name}"))
}

/// The name of a bus that is given by name, by ARN or not at all.
pub(super) fn name<'a>(server: &Server, given: Option<&'a str>) -> &'a str {
    match given {
        Some(arn) if arn.starts_with("arn:") => server.router.local_bus(arn).unwrap_or(arn),
        _ => given.unwrap_or(DEFAULT_BUS),
    }
}

/// Changes a bus through the API, and returns its description.
pub(super) fn change(
    server: &Server,
    name: &str,
    change: impl FnOnce(&mut Bus) -> Result<()>,
) -> Result<Value> {
    let buses = &mut server.events.catalog.write().buses;
    let mut bus = buses.get(name)?.clone();
    bus.owner.check_is_writable(Bus::KIND, name)?;
    change(&mut bus)?;
    (bus.modified, bus.owner) = (Epoch(server.now()), Owner::Api);
    let description = bus.describe(server, name);
    buses.put(server, name, bus)?;
    Ok(description)
}

pub(super) fn stop(server: &Server, name: &str) {
    server.router.remove_bus(name);
    server.events.publishers.forget(name);
    server.metrics.forget_bus(name);
}

const SETTINGS: [&str; 4] = ["Description", "KmsKeyIdentifier", "DeadLetterConfig", "LogConfig"];

pub(super) fn create(server: &Server, mut request: Request) -> Result<Value> {
    let name = check::required("name", request.name.take())?;
    check::length("name", &*name, 1..=256)?;
    let kind =
        BusKind::of(&name).ok_or_else(|| ApiError::invalid(Cause::BusName((*name).into())))?;
    if request.event_source_name.as_ref() != (kind == BusKind::Partner).then_some(&name) {
        let message = "A partner's bus, and no other, has an EventSourceName, equal to its Name.";
        return Err(ApiError::invalid(message));
    }
    let tags = Tags::from_list(request.tags.take().unwrap_or_default())?;
    let mut bus = Bus { tags, ..Bus::new(server, Owner::Api) };
    bus.revise(request)?;
    let mut reply = part(bus.describe(server, &name), &SETTINGS);
    reply["EventBusArn"] = arn(server, &name).into();

    let mut catalog = server.events.catalog.write();
    catalog.buses.check_is_free(&name)?;
    if kind == BusKind::Partner {
        partners::set_active(server, &mut catalog, &name, true)?;
    }
    catalog.buses.put(server, &name, bus)?;
    server.router.add_bus(&name)?;
    catalog.rebind(server, &[arn(server, &name)]).map(|()| reply)
}

pub(super) fn describe(server: &Server, request: Named) -> Result<Value> {
    let name = name(server, request.name.as_deref());
    Ok(server.events.catalog.read().buses.get(name)?.describe(server, name))
}

pub(super) fn update(server: &Server, mut request: Request) -> Result<Value> {
    let given = request.name.take();
    let description = change(server, name(server, given.as_deref()), |bus| bus.revise(request))?;
    Ok(part(description, &[&SETTINGS[..], &["Name", "Arn"]].concat()))
}

pub(super) fn delete(server: &Server, request: Named) -> Result<Value> {
    let given = check::required("name", request.name)?;
    let name = name(server, Some(&given));
    if name == DEFAULT_BUS {
        return Err(ApiError::invalid("Cannot delete event bus default."));
    }
    let mut catalog = server.events.catalog.write();
    let Some(bus) = catalog.buses.rows.get(name) else { return done() };
    bus.owner.check_is_writable(Bus::KIND, name)?;
    if catalog.has_rules(name) {
        return Err(ApiError::invalid("EventBus can't be deleted since it has rules."));
    }
    partners::release(server, &mut catalog, name)?;
    catalog.buses.delete(server, name)?;
    stop(server, name);
    done()
}

pub(super) fn list(server: &Server, request: Listing) -> Result<Value> {
    let buses = &server.events.catalog.read().buses.rows;
    request.reply("EventBuses", buses, |name, bus| Some(bus.describe(server, name)))
}
